"""The formats of affect data that `groupwork inspect` describes."""

from pathlib import Path
from typing import Any

import numpy as np

from groupwork.affect.readers import bromp
from groupwork.affect.readers.devices import read_sensor_files
from groupwork.affect.readers.folder import describe_affect_folder
from groupwork.affect.readers.skeleton import DEFAULT_FPS
from groupwork.affect.sessions import Recording
from groupwork.data.words import listing
from groupwork.formats.readers import Describer, Evidence


def describe_sensor_files(path: Path) -> dict[str, Any] | None:
    """What `inspect` says of a file or folder. Samples and duration are skin conductance's, if any."""
    raw = read_sensor_files([path])
    parts: list[Recording | bromp.ObservationFile] = [*raw.recordings, *raw.observed]
    if not parts:
        return None
    signals = [(name, signal) for recording in raw.recordings for name, signal in recording.signals.items()]
    kinds = [recording.format for recording in raw.recordings] + ["bromp"] * len(raw.observed)
    description: dict[str, Any] = {"format": listing(dict.fromkeys(kinds))}
    notes = [note for part in (*parts, *(signal for _, signal in signals)) for note in part.notes]
    if raw.recordings:
        main = "eda" if "eda" in dict(signals) else next((name for name, _ in signals), None)
        readings: dict[tuple[str, str], list[Any]] = {}
        for _, signal in sorted(signals, key=lambda pair: pair[0] != main):
            for channel, unit, values in zip(signal.channels, signal.units, signal.values.T, strict=True):
                readings.setdefault((channel, unit), []).append(values[~np.isnan(values)])
        starts = [r.started_at.isoformat() for r in raw.recordings if r.started_at and r.signals]
        description |= {
            "samples": sum(len(signal) for name, signal in signals if name == main),
            "duration_s": sum(signal.duration_s for name, signal in signals if name == main),
            "started_at": min(starts, default=None),
            "sessions": list(dict.fromkeys(r.session for r in raw.recordings if r.session)),
            "marks": sum(len(recording.marks_s) for recording in raw.recordings),
            "channels": [_describe_channel(*key, np.concatenate(values)) for key, values in readings.items()],
        }
        if any(recording.guessed_rate for recording in raw.recordings):
            notes.append(f"The frames have no times. The duration assumes {DEFAULT_FPS:g} a second.")
    if raw.observed:
        labels, counts = np.unique(
            [n for part in raw.observed for n in part.rows["label"]], return_counts=True
        )
        description |= {
            "observers": list(dict.fromkeys(name for part in raw.observed for name in part.rows["observer"])),
            "students": len({name for part in raw.observed for name in part.rows["session"]}),
            "observations": int(counts.sum()),
            "labels": [{"name": str(a), "observations": int(n)} for a, n in zip(labels, counts, strict=True)],
        }
    return description | {"notes": list(dict.fromkeys(notes))}


def _describe_channel(name: str, unit: str, values: np.ndarray[Any, Any]) -> dict[str, Any]:
    return {
        "name": name,
        "unit": unit,
        "mean": float(values.mean()) if len(values) else None,
        "samples": len(values),
    }


DESCRIBERS = [
    Describer("affect folder", describe_affect_folder, Evidence.SIGNATURE),
    Describer(
        "sensor file",
        lambda path: describe_sensor_files(path) if path.is_file() else None,
        Evidence.SIGNATURE,
    ),
    Describer(
        "sensor folder", lambda path: describe_sensor_files(path) if path.is_dir() else None, Evidence.LAYOUT
    ),
]

"""One reader over the raw files of wearables, skeleton trackers and field observers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from groupwork.affect.readers import bromp, embraceplus, empatica, kinect, openpose, qsensor, shimmer
from groupwork.affect.readers.skeleton import USUAL_FPS, Tracking
from groupwork.data.errors import Faults, InputError
from groupwork.data.sessions import Recording
from groupwork.data.words import listing
from groupwork.formats.readers import Evidence, Reader, choose_reader
from groupwork.formats.tables.reader import SUFFIXES, Sheet, read_sheets

FORMATS = "Q-Sensor, Empatica E4, EmbracePlus, Shimmer, Kinect, OpenPose or BROMP"


@dataclass(eq=False)
class Raw:
    """What some files held, and which of them were in none of the formats."""

    recordings: list[Recording] = field(default_factory=list)
    observed: list[bromp.Observed] = field(default_factory=list)
    unknown: list[Path] = field(default_factory=list)


def _readers(tracking: Tracking) -> list[Reader[Sheet, Sequence[Recording | bromp.Observed]]]:
    return [
        Reader("Q-Sensor", qsensor.is_qsensor, qsensor.read_qsensor),
        Reader("Empatica E4", empatica.is_empatica, empatica.read_empatica),
        Reader("Shimmer", shimmer.is_shimmer, shimmer.read_shimmer, Evidence.COLUMNS),
        Reader("BROMP", bromp.is_bromp, bromp.read_bromp, Evidence.COLUMNS),
        Reader("Kinect v2", kinect.is_kinect_v2, partial(kinect.read_kinect_v2, tracking=tracking)),
        Reader(
            "Kinect table",
            partial(kinect.is_kinect_table, tracking=tracking),
            partial(kinect.read_kinect_table, tracking=tracking),
            Evidence.LAYOUT,
        ),
    ]


def read_body(paths: Sequence[Path], tracking: Tracking | None = None) -> Raw:
    """Read files, and folders to any depth. All faults are reported together."""
    raw, faults, tracking = Raw(), Faults(), tracking or Tracking()
    clips: dict[tuple[Path, str], list[Path]] = {}
    resolved = cache(Path.resolve)  # A video's many frames share a folder.
    for path in {(resolved(path.parent), path.name): path for path in _files(paths)}.values():
        with faults.gather():
            clip = openpose.clip_of(path)
            if (clip in clips and path.suffix.lower() == ".json") or openpose.is_openpose(path):
                clips.setdefault(clip, []).append(path)
            elif found := _read(path, tracking):
                raw.recordings += [part for part in found if isinstance(part, Recording)]
                raw.observed += [part for part in found if isinstance(part, bromp.Observed)]
            else:
                raw.unknown.append(path)
    for frames in clips.values():
        with faults.gather():
            raw.recordings.append(openpose.read_openpose(frames, tracking))
    faults.raise_any()
    return raw


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        inside = (p for p in sorted(path.rglob("*")) if p.is_file() and not p.name.startswith((".", "~")))
        yield from inside if path.is_dir() else [path]


def _read(path: Path, tracking: Tracking) -> Sequence[Recording | bromp.Observed]:
    if path.suffix.lower() == ".zip":
        return empatica.read_empatica_zip(path)
    if embraceplus.is_embraceplus(path):
        return embraceplus.read_embraceplus(path)
    found: list[Recording | bromp.Observed] = []
    for sheet in read_sheets(path) if path.suffix.lower() in SUFFIXES else []:
        if reader := choose_reader(_readers(tracking), sheet, sheet.name):
            found += reader.read(sheet, path)
    return found


def describe_body(path: Path) -> dict[str, Any] | None:
    """What `inspect` says of a file or folder. Samples and duration are skin conductance's, if any."""
    raw = read_body([path])
    parts: list[Recording | bromp.Observed] = [*raw.recordings, *raw.observed]
    if not parts:
        return None
    signals = [(name, signal) for recording in raw.recordings for name, signal in recording.signals.items()]
    kinds = [recording.format for recording in raw.recordings] + ["bromp"] * len(raw.observed)
    found: dict[str, Any] = {"format": listing(dict.fromkeys(kinds))}
    notes = [note for part in (*parts, *(signal for _, signal in signals)) for note in part.notes]
    if raw.recordings:
        main = "eda" if "eda" in dict(signals) else next((name for name, _ in signals), None)
        readings: dict[tuple[str, str], list[Any]] = {}
        for _, signal in sorted(signals, key=lambda pair: pair[0] != main):
            for channel, unit, values in zip(signal.channels, signal.units, signal.values.T, strict=True):
                readings.setdefault((channel, unit), []).append(values[~np.isnan(values)])
        starts = [r.started_at.isoformat() for r in raw.recordings if r.started_at and r.signals]
        found |= {
            "samples": sum(len(signal) for name, signal in signals if name == main),
            "duration_s": sum(signal.duration_s for name, signal in signals if name == main),
            "started_at": min(starts, default=None),
            "sessions": list(dict.fromkeys(r.session for r in raw.recordings if r.session)),
            "marks": sum(len(recording.marks_s) for recording in raw.recordings),
            "channels": [_channel(*key, np.concatenate(values)) for key, values in readings.items()],
        }
        if any(recording.guessed_rate for recording in raw.recordings):
            notes.append(f"The frames have no times. The duration assumes {USUAL_FPS:g} a second.")
    if raw.observed:
        labels, counts = np.unique(
            [n for part in raw.observed for n in part.rows["label"]], return_counts=True
        )
        found |= {
            "observers": list(dict.fromkeys(name for part in raw.observed for name in part.rows["observer"])),
            "students": len({name for part in raw.observed for name in part.rows["session"]}),
            "observations": int(counts.sum()),
            "labels": [{"name": str(a), "observations": int(n)} for a, n in zip(labels, counts, strict=True)],
        }
    return found | {"notes": list(dict.fromkeys(notes))}


def _channel(name: str, unit: str, values: np.ndarray[Any, Any]) -> dict[str, Any]:
    return {
        "name": name,
        "unit": unit,
        "mean": float(values.mean()) if len(values) else None,
        "samples": len(values),
    }

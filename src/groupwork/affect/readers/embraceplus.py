"""Empatica EmbracePlus raw data: Avro files, each with about a quarter of an hour of every sensor."""

import io
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from groupwork.affect.sessions import CONDUCTANCE, Recording
from groupwork.data.errors import InputError
from groupwork.data.signal import ACCELERATION, STANDARD_GRAVITY, Signal
from groupwork.formats.tables.timestamps import from_unix
from groupwork.formats.text import read_bytes

MAX_BYTES = 20_000_000
# The sensors with one channel, and their units. Each keeps its name as the modality's and the channel's.
_UNITS = {"eda": CONDUCTANCE, "temperature": "°C", "bvp": ""}
# A longer wait between two systolic peaks means that beats were missed.
_MAX_BEAT_INTERVAL_S = 2.0


def is_embraceplus(path: Path) -> bool:
    return path.suffix.lower() == ".avro"


def read_embraceplus(path: Path) -> list[Recording]:
    """The recordings in one Avro file. The participant's id in the file names the session."""
    import fastavro
    from fastavro.schema import SchemaParseException

    data = read_bytes(path, MAX_BYTES)
    try:
        records = list(fastavro.reader(io.BytesIO(data)))
    except (ValueError, EOFError, LookupError, TypeError, zlib.error, MemoryError, SchemaParseException):
        raise InputError(f"{path.name} is cut off, or is not an Avro file. Download it again.") from None
    try:
        return [_recording(record, path) for record in records]
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, ZeroDivisionError):
        raise InputError(
            f"{path.name} is an Avro file, but does not hold an EmbracePlus's raw data. "
            "Use the files in the folder raw_data of Empatica's download."
        ) from None


def _recording(record: Any, path: Path) -> Recording:
    """One record's sensors, on a clock that reads 0 when the first of them began."""
    raw, session = record["rawData"], record["enrollment"]["participantID"].strip() or None
    # Each modality's Unix times, channels and unit. A sensor that was switched off has empty lists.
    sensors: dict[str, tuple[np.ndarray[Any, Any], Mapping[str, ArrayLike], str]] = {}
    for name, unit in _UNITS.items():
        if values := raw[name]["values"]:
            sensors[name] = _sample_times(raw[name], len(values), path), {name: values}, unit
    if (motion := raw["accelerometer"])["x"]:
        factor = _g_per_count(motion["imuParams"], record["schemaVersion"]) * STANDARD_GRAVITY
        axes = {axis: np.multiply(motion[axis], factor) for axis in "xyz"}
        sensors["acc"] = _sample_times(motion, len(motion["x"]), path), axes, ACCELERATION
    peaks_s = np.divide(raw["systolicPeaks"]["peaksTimeNanos"], 1e9)
    intervals_s = np.diff(peaks_s)
    if (beats := (intervals_s > 0) & (intervals_s <= _MAX_BEAT_INTERVAL_S)).any():
        sensors["ibi"] = peaks_s[1:][beats], {"ibi": intervals_s[beats]}, "s"
    tags_s = [micros / 1e6 for micros in raw["tags"]["tagsTimeMicros"]]
    start_s = float(min([*(times[0] for times, _, _ in sensors.values()), *tags_s], default=0))
    signals = {
        name: Signal.of(times - start_s, channels, unit, name=path.name)
        for name, (times, channels, unit) in sensors.items()
    }
    marks_s = tuple(tag_s - start_s for tag_s in tags_s)
    notes = () if signals else (f"{path.name} holds no readings.",)
    return Recording(path, "embraceplus", signals, from_unix(start_s), session, marks_s, notes=notes)


def _sample_times(sensor: Mapping[str, Any], samples: int, path: Path) -> np.ndarray[Any, Any]:
    """The Unix time of each of a sensor's samples, from its start in microseconds and its rate."""
    start_s, rate_hz = sensor["timestampStart"] / 1e6, sensor["samplingFrequency"]
    if not (rate_hz > 0 and from_unix(start_s)):
        raise InputError(f"{path.name} has readings with no start time or rate. Download it again.")
    return np.asarray(start_s + np.arange(samples) / rate_hz)


def _g_per_count(parameters: Mapping[str, float], version: Mapping[str, int]) -> float:
    """The accelerometer's scale. Schema 6.5 states it; earlier ones give a physical and a digital range."""
    if (version["major"], version["minor"]) >= (6, 5):
        return parameters["conversionFactor"]
    physical_range = parameters["physicalMax"] - parameters["physicalMin"]
    return physical_range / (parameters["digitalMax"] - parameters["digitalMin"])

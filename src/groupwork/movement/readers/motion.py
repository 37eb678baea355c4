"""Reading any phone recording as x, y and z in m/s², with z at +9.81 when the phone lies face up."""

import zipfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path, PurePosixPath

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.signal import Signal
from groupwork.data.words import column_key, listing
from groupwork.formats.archive import Archive
from groupwork.formats.readers import Evidence, Reader, choose_reader
from groupwork.formats.tables.reader import SUFFIXES, Sheet, parse_sheets, parsing_once
from groupwork.formats.text import read_bytes
from groupwork.movement.readers import sensor_logger
from groupwork.movement.readers.acceleration import NO_GRAVITY, Conventions, NotMotionError
from groupwork.movement.readers.samples import describe_samples, read_samples, samples_file
from groupwork.movement.readers.table import find_layout, phyphox_starts, read_motion_table

Members = dict[str, Callable[[], list[Sheet]]]
"""The tables of an export, by their names in lower case with no suffix."""
_LOGGER_FILES = (*sensor_logger.SENSORS, sensor_logger.GRAVITY, sensor_logger.METADATA)
_MAX_TABLES = 50


def read_motion(path: Path, conventions: Conventions | None = None, *, linear: bool = False) -> Signal:
    """The acceleration in a file, zip or folder. Readings without gravity are refused unless `linear`."""
    signal = _read(path, conventions or Conventions())
    if NO_GRAVITY in signal.notes and not linear:
        advice = {
            "phyphox": 'In phyphox, record with "Acceleration with g".',
            "sensor-logger": "Give the whole export, with Gravity.csv and Metadata.csv.",
        }.get(signal.format, "Record acceleration with gravity; or, if these numbers are in g, say --unit g.")
        raise InputError(f"{path.name}: {NO_GRAVITY} {advice}")
    return signal


def describe_motion(path: Path) -> dict[str, object] | None:
    """What `inspect` shows of a phone recording or of labelled samples; None for anything else."""
    if samples_file(path) if path.is_dir() else path.stem.lower() == "samples":
        return describe_samples(read_samples(path))
    try:
        return read_motion(path, linear=True).summary()
    except NotMotionError:
        return None


def _read(path: Path, conventions: Conventions) -> Signal:
    with parsing_once():
        if reader := choose_reader(READERS, path, path.name):
            return reader.read(path, conventions)
    raise NotMotionError(f"{path.name} is not a table, a zip or a JSON file, so it is no phone recording.")


def _read_export(path: Path, conventions: Conventions) -> Signal:
    """Read a folder or zip: Sensor Logger's if it has that app's files, else whichever table fits best."""
    members = _folder_members(path) if path.is_dir() else _zip_members(path)
    if any(name in members for name in _LOGGER_FILES):
        return sensor_logger.read_sensor_logger(_logger_tables(members), path.name, conventions)
    sheets = [sheet for name in list(members)[:_MAX_TABLES] for sheet in members[name]()]
    return _read_best_sheet(sheets, path.name, conventions)


def _read_logger_json(path: Path, conventions: Conventions) -> Signal:
    tables = sensor_logger.json_tables(read_bytes(path), path.name)
    return sensor_logger.read_sensor_logger(tables, path.name, conventions)


def _is_table(path: Path) -> bool:
    """A missing file counts, so that reading it says that it is missing."""
    return path.suffix.lower() in SUFFIXES or not path.exists()


def _is_logger_table(path: Path) -> bool:
    if not _is_table(path):
        return False
    stem, rows = path.stem.lower(), _sheets(path)[0].top()
    if not rows:
        return stem in sensor_logger.SENSORS
    if stem == sensor_logger.METADATA and "appVersion" in rows[0]:
        return True
    return any({"time", "seconds_elapsed"} <= set(map(column_key, row)) for row in rows[:20])


def _read_logger_table(path: Path, conventions: Conventions) -> Signal:
    """Read one of Sensor Logger's CSV files, with the gravity and metadata that lie beside it."""
    stem, sheets = path.stem.lower(), _sheets(path)
    if stem not in sensor_logger.SENSORS:
        raise InputError(
            f"{path.name} is part of a Sensor Logger export, but is not named for an accelerometer. "
            "Give the whole folder or zip, or TotalAcceleration.csv or Accelerometer.csv under its own name."
        )
    tables = _logger_tables(_folder_members(path.parent) | {stem: lambda: sheets})
    return sensor_logger.read_sensor_logger(tables, path.name, conventions, stem)


def _read_table(path: Path, conventions: Conventions) -> Signal:
    """Read one table. An unzipped phyphox export's pauses are read from beside it."""
    pauses = path.parent / "meta" / "time.csv"
    unzipped = path.stem.lower() in ("raw data", "accelerometer") and pauses.is_file()
    return _read_best_sheet(_sheets(path) + (_sheets(pauses) if unzipped else []), path.name, conventions)


READERS: list[Reader[Path, Signal]] = [
    Reader("folder or zip", lambda path: path.is_dir() or path.suffix.lower() == ".zip", _read_export),
    Reader("Sensor Logger JSON", lambda path: path.suffix.lower() == ".json", _read_logger_json),
    Reader("Sensor Logger table", _is_logger_table, _read_logger_table, Evidence.COLUMNS),
    Reader("table", _is_table, _read_table, Evidence.WEAK),
]


def _read_best_sheet(sheets: list[Sheet], name: str, conventions: Conventions) -> Signal:
    """Read the sheet whose columns most surely hold acceleration with gravity. A tie is refused."""
    found = [(sheet, layout) for sheet in sheets if (layout := find_layout(sheet))]
    # An experiment's other sensors may have tables of x, y and z too.
    for kind in ("g-force", "acceleration", "plain", "linear"):
        matches = [(sheet, layout) for sheet, layout in found if layout.kind == kind]
        if len(matches) > 1:
            names = listing(sheet.name for sheet, _ in matches)
            raise InputError(f"{name} holds more than one recording: {names}. Give one at a time.")
        if matches:
            return read_motion_table(
                *matches[0], conventions, phyphox_starts([s for s in sheets if s is not matches[0][0]])
            )
    titles = listing(filter(None, sheets[0].top()[0]), 10) if sheets and sheets[0].top() else ""
    raise NotMotionError(
        f"{name} has no columns of time and of acceleration in x, y and z. "
        + (f"It begins: {titles}." if titles else "It is empty.")
    )


def _logger_tables(members: Members) -> sensor_logger.Tables:
    """Sensor Logger's tables, each parsed when it is first asked for."""

    @cache
    def table(sensor: str) -> pl.DataFrame | None:
        return sensor_logger.sheet_table(sensor, members[sensor]()[0]) if sensor in members else None

    return table


def _sheets(path: Path) -> list[Sheet]:
    return parse_sheets(read_bytes(path), path.name)


def _folder_members(folder: Path) -> Members:
    files = sorted([*folder.glob("*"), *folder.glob("meta/time.csv")])
    return {file.stem.lower(): partial(_sheets, file) for file in files if file.suffix.lower() == ".csv"}


def _zip_members(path: Path) -> Members:
    def sheets(entry: zipfile.ZipInfo) -> list[Sheet]:
        return parse_sheets(archive.read(entry), f"{path.name}, {entry.filename}")

    archive = Archive(read_bytes(path), path.name)
    members: Members = {}
    for entry in archive.parts:
        name = PurePosixPath(entry.filename.lower())
        if name.suffix == ".csv" and not name.name.startswith("."):
            if name.stem in members:
                raise InputError(
                    f"{path.name} holds more than one {name.name}. Give one recording at a time."
                )
            members[name.stem] = partial(sheets, entry)
    return members

"""Empatica E4 exports: a table for each sensor, named after it, loose or in a zip file."""

import re
from pathlib import Path, PurePath

import numpy as np
import polars as pl

from groupwork.affect.sessions import CONDUCTANCE, Recording, check_sessions
from groupwork.data.errors import InputError
from groupwork.data.signal import ACCELERATION, STANDARD_GRAVITY, Signal
from groupwork.formats.archive import Archive
from groupwork.formats.tables.reader import SUFFIXES, Sheet, parse_sheets
from groupwork.formats.tables.timestamps import check_times, from_unix
from groupwork.formats.tables.values import parse_numbers
from groupwork.formats.text import read_bytes

# Each file's modality, channels, unit, and the factor to that unit.
_SENSORS = {
    "eda": ("eda", ["eda"], CONDUCTANCE, 1.0),
    "acc": ("acc", ["x", "y", "z"], ACCELERATION, STANDARD_GRAVITY / 64),
    "temp": ("temperature", ["temperature"], "°C", 1.0),
    "bvp": ("bvp", ["bvp"], "", 1.0),
    "hr": ("hr", ["hr"], "bpm", 1.0),
    "ibi": ("ibi", ["t_s", "ibi"], "s", 1.0),
    "tags": ("", ["time"], "", 1.0),
}
_UNIX_TIME = r"[12]\d{9}([.,]\d*)?|[12][.,]\d+e\+?0?9"
_RATES = (1, 2, 4, 8, 16, 32, 64)
_ROUNDED_TIME = r"^\d[.,]\d{0,8}[eE]"
_DATE = r"\d{4}-\d\d-\d\d[ tT]\d\d:\d\d:\d\d(\.\d+)?"


def sensor_of(name: str) -> str | None:
    """The sensor that a file such as EDA.csv or tags_S02.csv is named after."""
    return next(
        (word for word in re.findall(r"[a-z]+", PurePath(name).stem.lower()) if word in _SENSORS), None
    )


def is_empatica(sheet: Sheet) -> bool:
    """Whether the sheet is named after an E4 sensor and starts as its files do.

    An empty file counts for tags and heartbeats, since the export leaves it empty where there were none.
    """
    if not sheet.top():
        return sensor_of(sheet.name) in ("tags", "ibi")
    numbers = all(re.fullmatch(r"[-\d.,]*", cell) for row in sheet.top()[1:4] for cell in row)
    return bool(
        sensor_of(sheet.name) and (_start_time_row(sheet) is not None or (numbers and _has_rate(sheet)))
    )


def _has_rate(sheet: Sheet) -> bool:
    """Whether one of the first two rows holds an E4's sampling rate."""
    return any(re.fullmatch(r"(4|32|64)([.,]0+)?", row[0]) for row in sheet.top()[:2])


def _start_time_row(sheet: Sheet) -> int | None:
    """The row that holds the start time, below any title; None if a row of column titles comes first."""
    for position, row in enumerate(sheet.top()[:10]):
        if re.fullmatch(f"{_UNIX_TIME}|{_DATE}", row[0].lower()):
            return position
        if any(row[1:]):
            break
    return None


def read_empatica(sheet: Sheet, path: Path, session: str | None = None) -> list[Recording]:
    """One sensor's file: a row with the start time, a row with the rate, and then the readings."""
    sensor = sensor_of(sheet.name) or ""
    modality, channels, unit, factor = _SENSORS[sensor]
    own_name = re.sub(rf"(?i)(?<![a-z]){sensor}(?![a-z])", "", PurePath(sheet.name).stem).strip(" _-")
    session = session or own_name or path.resolve().parent.name
    if not len(sheet.cells):
        return [Recording(path, "empatica-e4", {}, None, session)]
    if (first := _start_time_row(sheet)) is None:
        raise InputError(f"{sheet.name} does not give an E4's start time in its first row. Export it again.")
    rows = sheet.cells.slice(first)
    cells = rows.select(c for c in rows if c.null_count() < len(c))
    if cells.width != len(channels) + 1:
        raise InputError(
            f"{sheet.name} has {cells.width - 1} columns where an E4 writes {len(channels)}. "
            "Use the file as it was exported; a spreadsheet may have split it at decimal commas."
        )
    cells = cells.rename(dict(zip(cells.columns[1:], channels, strict=True)))
    if sensor == "tags":
        tags = _unix_times(cells, sheet.name)
        check_times(np.array(tags), cells["_row"].to_numpy(), sheet.name)
        return [
            Recording(path, "empatica-e4", {}, from_unix(tags[0]), session, tuple(t - tags[0] for t in tags))
        ]
    started_at = from_unix(_unix_times(cells.head(1), sheet.name)[0])
    table = parse_numbers(cells.slice(1), channels, sheet.name)
    if sensor == "ibi":
        t_s, table = table["t_s"].to_numpy(), table.drop("t_s")
        check_times(t_s, table["_row"].to_numpy(), sheet.name)
    else:
        if not len(table) or (rate := table[channels[0]][0] or 0) not in _RATES:
            raise InputError(
                f"{sheet.name} does not give the sampling rate in its second row. Export it again."
            )
        for row in table["_row"].filter(table["_row"].diff(-1) < -2).head(1):
            raise InputError(
                f"{sheet.name}, row {row + 1}: an E4's rows have no times, so these empty ones could move "
                "all that follows. Write NA in each if readings were deleted, or else remove them."
            )
        t_s, table = np.arange(len(table) - 1) / rate, table.slice(1)
    if not len(table):
        return [
            Recording(
                path, "empatica-e4", {}, started_at, session, notes=(f"{sheet.name} holds no readings.",)
            )
        ]
    values = table.select(pl.exclude("_row") * factor).to_dict()
    return [
        Recording(
            path,
            "empatica-e4",
            {modality: Signal.of(t_s, values, unit, name=sheet.name)},
            started_at,
            session,
        )
    ]


def _unix_times(cells: pl.DataFrame, name: str) -> list[float]:
    """The first column's times. Some public sets have them as dates, in UTC."""
    times = cells.to_series(1)
    for row in cells["_row"].filter(times.str.contains(_ROUNDED_TIME)).head(1):
        raise InputError(
            f"{name}, row {row}: a spreadsheet has rounded this time. Use the file as it was exported."
        )
    dates = times.str.replace("[tT]", " ").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False)
    seconds = (dates.dt.epoch("us") / 1e6).cast(pl.String).fill_null(times).alias("time")
    return parse_numbers(cells.select("_row", seconds), ["time"], name)["time"].drop_nulls().to_list()


def read_empatica_zip(path: Path) -> list[Recording]:
    """The E4 tables in a zip file, if it has any. Each folder in it is a session."""
    archive, found = Archive(read_bytes(path), path.name), []
    check_sessions(len({PurePath(part.filename).parent for part in archive.parts}), path.name)
    for part in sorted(archive.parts, key=lambda part: PurePath(part.filename)):
        name = PurePath(part.filename)
        if name.suffix.lower() not in SUFFIXES or not sensor_of(name.name) or name.name.startswith("."):
            continue
        if is_empatica(sheet := parse_sheets(archive.read(part), name.name)[0]):
            found += read_empatica(sheet, path, name.parent.name or path.stem)
    return found

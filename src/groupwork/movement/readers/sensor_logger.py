"""Sensor Logger's exports: a table for each sensor, or one JSON file of them all."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np
import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.signal import STANDARD_GRAVITY, Signal
from groupwork.formats.tables.reader import Sheet
from groupwork.formats.tables.timestamps import check_times, from_unix
from groupwork.formats.tables.values import parse_numbers
from groupwork.movement.readers.acceleration import (
    AXES,
    Conventions,
    NotMotionError,
    complete_rows,
    is_gravity,
    standardised,
    static_acceleration,
)

TOTAL, LINEAR, RAW = "totalacceleration", "accelerometer", "accelerometeruncalibrated"
GRAVITY, METADATA = "gravity", "metadata"
SENSORS = (TOTAL, LINEAR, RAW)
COLUMNS = ("time", "seconds_elapsed", *AXES)
_FACTS = ("platform", "standardisation")
_PAIRED_S = 0.15
Tables = Callable[[str], pl.DataFrame | None]
"""From a sensor's name to its table, or None if it is missing or empty."""


def sheet_table(sensor: str, sheet: Sheet) -> pl.DataFrame | None:
    if not len(sheet.cells):
        return None
    if sensor == METADATA:
        return sheet.table(dict.fromkeys(_FACTS, ()), ["platform"])
    table = sheet.table(dict.fromkeys(COLUMNS, ()), COLUMNS)
    return table if len(table) else None


def json_tables(data: bytes, name: str) -> Tables:
    wanted = {**dict.fromkeys((*SENSORS, GRAVITY), COLUMNS), METADATA: _FACTS}
    rows: dict[str, list[tuple[object, ...]]] = {}
    numbers = count(1)

    def keep(record: dict[str, object]) -> None:
        """Other sensors' records, which are most of a file, are dropped as they are parsed."""
        sensor, number = str(record.get("sensor")).lower(), next(numbers)
        if keys := wanted.get(sensor):
            rows.setdefault(sensor, []).append((number, *map(record.get, keys)))

    @cache
    def table(sensor: str) -> pl.DataFrame | None:
        if sensor not in rows:
            return None
        row, *columns = zip(*rows[sensor], strict=True)
        texts = ([cell if cell is None else str(cell) for cell in column] for column in columns)
        return pl.DataFrame(
            [row, *texts], {"_row": pl.Int64, **dict.fromkeys(wanted[sensor], pl.String)}, orient="col"
        )

    try:
        # An export is one list of flat records. Many lists would take many times the memory of their text.
        if data.count(b"[") <= 1 + data.count(b"{"):
            json.loads(data, object_hook=keep)
    except (ValueError, RecursionError):
        raise NotMotionError(f"{name} is cut off, or is not JSON. Export it again.") from None
    if not rows:
        raise NotMotionError(f"{name} is not a Sensor Logger export with acceleration in it.")
    return table


def read_sensor_logger(
    tables: Tables, name: str, conventions: Conventions, only: str | None = None
) -> Signal:
    """Acceleration with gravity, from the sensor `only` or else the best that was recorded."""

    def read(sensor: str) -> Signal | None:
        table = tables(sensor) if only in (None, sensor) or sensor == GRAVITY else None
        return None if table is None else _signal(table, name)

    if total := read(TOTAL):
        return standardised(total, 1, True, name)
    linear = read(LINEAR)
    if linear and (gravity := read(GRAVITY)):
        return standardised(add_gravity(linear, gravity), _sign(tables, name, conventions), True, name)
    if raw := read(RAW):
        # Gravity is in these readings, so their size tells g from m/s²; and only an iPhone writes g.
        if is_gravity(static_acceleration(raw) * STANDARD_GRAVITY):
            note = "The readings are in g, as only an iPhone writes them, so their signs were reversed."
            return standardised(replace(raw, notes=(*raw.notes, note)), -STANDARD_GRAVITY, True, name)
        return standardised(raw, 1, True, name)
    if linear:
        note = "Sensor Logger keeps gravity in Gravity.csv: put that file and Metadata.csv beside this one."
        sign = (
            1 if tables(METADATA) is None and not conventions.platform else _sign(tables, name, conventions)
        )
        return standardised(replace(linear, notes=(*linear.notes, note)), sign, False, name)
    raise InputError(
        f"{name} {'is empty' if only else 'holds no acceleration'}. Give the whole export, recorded with "
        "Accelerometer and Gravity switched on."
    )


def add_gravity(linear: Signal, gravity: Signal) -> Signal:
    """Each reading plus the nearest reading of gravity. One that has none near it becomes missing."""
    nearest = np.interp(linear.t_s, gravity.t_s, np.arange(len(gravity))).round().astype(np.intp)
    paired = np.abs(gravity.t_s[nearest] - linear.t_s) <= _PAIRED_S
    return replace(linear, values=np.where(paired[:, None], linear.values + gravity.values[nearest], np.nan))


def _signal(table: pl.DataFrame, name: str) -> Signal:
    table = parse_numbers(parse_numbers(table, ["time"], name), COLUMNS[1:], name)
    # A sensor's first row can be a leftover from long before the recording.
    table = table.filter(pl.col("seconds_elapsed") > -1)
    check_times(table["seconds_elapsed"].to_numpy(), table["_row"].to_numpy(), name)
    starts = (table["time"] / 1e9 - table["seconds_elapsed"]).drop_nulls().to_numpy()
    # A spreadsheet rounds nanoseconds to the nearest few hours, and then the rows disagree about the start.
    started_at = from_unix(float(np.median(starts))) if len(starts) and np.ptp(starts) < 0.5 else None
    readings = {axis: table[axis] for axis in AXES}
    signal = Signal.of(
        table["seconds_elapsed"], readings, name=name, format="sensor-logger", started_at=started_at
    )
    return complete_rows(signal, name)


def _sign(tables: Tables, name: str, conventions: Conventions) -> int:
    metadata = tables(METADATA)
    facts = metadata.row(0, named=True) if metadata is not None and len(metadata) else {}
    platform = facts.get("platform") or conventions.platform
    if not platform:
        raise InputError(
            f"{name} has no Metadata.csv beside it, and an iPhone's signs are the reverse of Android's. "
            "Give the whole export, or say --platform ios or --platform android."
        )
    standardised = str(facts.get("standardisation") or "false").lower()
    if not Conventions(platform=str(platform)).is_ios or standardised in ("true", "1"):
        return 1
    if standardised not in ("false", "0"):
        raise InputError(
            f'{name}: "standardisation" in Metadata.csv is "{standardised}". Write true or false.'
        )
    return -1

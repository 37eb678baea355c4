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
    static_acceleration,
    to_si_units,
)

TOTAL, LINEAR, RAW = "totalacceleration", "accelerometer", "accelerometeruncalibrated"
GRAVITY, METADATA = "gravity", "metadata"
SENSORS = (TOTAL, LINEAR, RAW)
COLUMNS = ("time", "seconds_elapsed", *AXES)
_METADATA_FIELDS = ("platform", "standardisation")
_MAX_PAIRING_S = 0.15
Tables = Callable[[str], pl.DataFrame | None]
"""From a sensor's name to its table, or None if it is missing or empty."""


def sheet_table(sensor: str, sheet: Sheet) -> pl.DataFrame | None:
    """The needed columns of one sensor's CSV file, or None if it is empty."""
    if not len(sheet.cells):
        return None
    if sensor == METADATA:
        return sheet.table(dict.fromkeys(_METADATA_FIELDS, ()), ["platform"])
    table = sheet.table(dict.fromkeys(COLUMNS, ()), COLUMNS)
    return table if len(table) else None


def json_tables(data: bytes, name: str) -> Tables:
    """The sensors' tables from the JSON export, which is one list of all their records."""
    wanted = {**dict.fromkeys((*SENSORS, GRAVITY), COLUMNS), METADATA: _METADATA_FIELDS}
    rows: dict[str, list[tuple[object, ...]]] = {}
    numbers = count(1)

    def keep(record: dict[str, object]) -> None:
        """Collect the wanted sensors' records. The rest, which are most of a file, are dropped at once."""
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
        return None if table is None else _sensor_signal(table, name)

    if total := read(TOTAL):
        return to_si_units(total, 1, True, name)
    linear = read(LINEAR)
    if linear and (gravity := read(GRAVITY)):
        return to_si_units(add_gravity(linear, gravity), _sign(tables, name, conventions), True, name)
    if raw := read(RAW):
        # Gravity is in these readings, so their size tells g from m/s²; and only an iPhone writes g.
        if is_gravity(static_acceleration(raw) * STANDARD_GRAVITY):
            note = "The readings are in g, as only an iPhone writes them, so their signs were reversed."
            return to_si_units(replace(raw, notes=(*raw.notes, note)), -STANDARD_GRAVITY, True, name)
        return to_si_units(raw, 1, True, name)
    if linear:
        note = "Sensor Logger keeps gravity in Gravity.csv: put that file and Metadata.csv beside this one."
        sign = (
            1 if tables(METADATA) is None and not conventions.platform else _sign(tables, name, conventions)
        )
        return to_si_units(replace(linear, notes=(*linear.notes, note)), sign, False, name)
    raise InputError(
        f"{name} {'is empty' if only else 'holds no acceleration'}. Give the whole export, recorded with "
        "Accelerometer and Gravity switched on."
    )


def add_gravity(linear: Signal, gravity: Signal) -> Signal:
    """Each reading plus the nearest reading of gravity. One that has none near it becomes missing."""
    nearest = np.interp(linear.t_s, gravity.t_s, np.arange(len(gravity))).round().astype(np.intp)
    paired = np.abs(gravity.t_s[nearest] - linear.t_s) <= _MAX_PAIRING_S
    return replace(linear, values=np.where(paired[:, None], linear.values + gravity.values[nearest], np.nan))


def _sensor_signal(table: pl.DataFrame, name: str) -> Signal:
    """One sensor's table as a signal in its own unit, with its clock start if that is intact."""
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
    """1, or -1 for an iPhone's export that was not standardised to Android's signs."""
    metadata = tables(METADATA)
    fields = metadata.row(0, named=True) if metadata is not None and len(metadata) else {}
    platform = fields.get("platform") or conventions.platform
    if not platform:
        raise InputError(
            f"{name} has no Metadata.csv beside it, and an iPhone's signs are the reverse of Android's. "
            "Give the whole export, or say --platform ios or --platform android."
        )
    standardised = str(fields.get("standardisation") or "false").lower()
    if not Conventions(platform=str(platform)).is_ios or standardised in ("true", "1"):
        return 1
    if standardised not in ("false", "0"):
        raise InputError(
            f'{name}: "standardisation" in Metadata.csv is "{standardised}". Write true or false.'
        )
    return -1

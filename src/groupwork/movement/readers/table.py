"""Acceleration in one table: phyphox's, Physics Toolbox's, or anyone's columns of time, x, y and z."""

import re
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats, Mask
from groupwork.data.errors import InputError
from groupwork.data.signal import STANDARD_GRAVITY, Signal
from groupwork.formats.tables.reader import Sheet, column_key
from groupwork.formats.tables.timestamps import check_times, from_unix
from groupwork.formats.tables.values import parse_numbers, parse_times
from groupwork.movement.readers.acceleration import AXES, Conventions, to_si_units, unit_factor

_ACCELERATION = r"acc|accel|acceleration|accelerometer|beschleunigung|aceleraci.n|acc.l.ration|acelera..o"
# Patterns for the axes' titles. A table is read by the first that fits, so those with gravity come first.
_AXIS_PATTERNS = {
    "g-force": r"g_?f(?:orce)?_?{axis}",
    "acceleration": rf"(?:total_)?(?:{_ACCELERATION})_?{{axis}}|{{axis}}_?(?:{_ACCELERATION})",
    "plain": r"a?_?{axis}(?:_axis)?",
    "linear": rf"(?:lineare?|user)_?(?:{_ACCELERATION})_?{{axis}}",
}
_TIME = re.compile(r"(?:t|time|timestamp|datetime|elapsed|seconds|zeit|tiempo|temps|tempo)(?:_(\w+))?")
_SECONDS_PER_UNIT = {
    "s": 1.0,
    "sec": 1.0,
    "seconds": 1.0,
    "elapsed": 1.0,
    "ms": 1e-3,
    "us": 1e-6,
    "μs": 1e-6,
    "ns": 1e-9,
}
_TIME_OF_DAY = r"^([1-9]|\d[1-9]|[12]0):\d\d:\d\d([.,]\d+)?$|^\d\d?:\d\d:\d\d:\d+$"
_IDENTITY_COLUMNS = ("subject", "recording", "person", "student", "participant", "device", "sensor")


@dataclass(frozen=True)
class Layout:
    """Which titles hold the time and the three axes, and the axes' unit if they state one."""

    kind: str
    time: str
    axes: tuple[str, ...]
    unit: str

    @property
    def format(self) -> str:
        if self.kind == "g-force":
            return "physics-toolbox"
        titles = f"{column_key(self.time)} {column_key(self.axes[0])}"
        return "phyphox" if re.fullmatch(r"time_s (linear_)?acceleration_x_m_s_2", titles) else "table"


def find_layout(sheet: Sheet) -> Layout | None:
    """The layout of the first row that titles a time and three axes of acceleration, if there is one."""
    for titles in sheet.top():
        # Outside Unicode, the ² of m/s² may be read as any other sign.
        keys = {column_key(re.sub(r"m/s[^\0-\x7f](?=\)|$)", "m/s2", title[:80])): title for title in titles}
        times = [key for key in keys if (m := _TIME.fullmatch(key)) and m[1] in (None, *_SECONDS_PER_UNIT)]
        for kind, pattern in _AXIS_PATTERNS.items() if times else ():
            found = [_find_axis(keys, pattern.format(axis=axis)) for axis in AXES]
            if all(found) and len({axis[1] for axis in found}) == 1:
                time = max(times, key=lambda key: "_" in key)
                return Layout(kind, keys[time], tuple(axis[0] for axis in found), found[0][1])
    return None


def _find_axis(keys: dict[str, str], pattern: str) -> tuple[str, ...]:
    """The first title that fits the pattern, with its unit or ""; an empty tuple if none does."""
    for key, title in keys.items():
        if (match := re.fullmatch(rf"(?:{pattern})(?:_(\w+))?", key)) and (
            not match[1] or unit_factor(match[1])
        ):
            return title, match[1] or ""
    return ()


def read_motion_table(
    sheet: Sheet, layout: Layout, conventions: Conventions, starts: pl.DataFrame | None = None
) -> Signal:
    """Read the sheet's acceleration in m/s², by the columns that `layout` names.

    `starts` has phyphox's `experiment` and `system` time for each press of its start button, which turn its
    pauses into gaps.
    """
    titles = [layout.time, *layout.axes]
    table = sheet.table(dict.fromkeys([*titles, *_IDENTITY_COLUMNS], ()), titles)
    for column in set(_IDENTITY_COLUMNS) & set(table.columns):
        if table[column].drop_nulls().n_unique() > 1:
            raise InputError(
                f'{sheet.name} holds more than one "{column}". To find movements in it, save one recording '
                "to a file. To train on it, give it the columns of samples.parquet."
            )
    factor = STANDARD_GRAVITY if layout.kind == "g-force" else unit_factor(layout.unit) or conventions.factor
    gravity = {"g-force": True, "linear": False}.get(layout.kind, conventions.has_gravity)
    if factor is None and titles == ["t_s", *AXES]:
        factor = 1.0  # The columns of samples.parquet.
    if factor is None:
        raise InputError(
            f'{sheet.name} does not say the unit of "{layout.axes[0]}". Put it in the three titles, as in '
            f'"{layout.axes[0]} (m/s²)"; or give --unit m/s2 or --unit g to `movement import` or `predict`.'
        )
    if layout.format != "phyphox" and conventions.is_ios:  # phyphox turns the signs itself.
        factor = -factor
    table = parse_numbers(table, layout.axes, sheet.name)
    t_s, started_at = _parse_time_column(table, layout.time, sheet.name)
    xyz, notes = table.select(layout.axes).to_numpy(), []
    check_times(t_s, table["_row"].to_numpy(), sheet.name)
    if layout.kind == "g-force":
        is_new = _new_readings(t_s, xyz)
        t_s, xyz = t_s[is_new], xyz[is_new]
    if starts is not None and len(starts):
        experiment, system = starts["experiment"].to_numpy(), starts["system"].to_numpy()
        press = (np.searchsorted(experiment, t_s, side="right") - 1).clip(0)
        t_s = t_s - experiment[press] + (system[press] - system[0])
        started_at = from_unix(system[0])
    elif layout.format == "phyphox":
        notes.append(
            "phyphox leaves pauses out of its times. If this was paused, use the whole zip or Excel export."
        )
    readings = dict(zip(AXES, xyz.T, strict=True))
    signal = Signal.of(
        t_s, readings, name=sheet.name, format=layout.format, started_at=started_at, notes=notes
    )
    return to_si_units(signal, factor, gravity, sheet.name)


def phyphox_starts(sheets: list[Sheet]) -> pl.DataFrame | None:
    """The presses of the start button, from meta/time.csv or the sheet "Metadata Time"."""
    wanted = {"event": (), "experiment": ("experiment time",), "system": ("system time",)}
    for sheet in sheets:
        if sheet.header(wanted, list(wanted)) is not None:
            table = parse_numbers(sheet.table(wanted, list(wanted)), ["experiment", "system"], sheet.name)
            return table.filter(pl.col("event").str.to_uppercase() == "START").drop_nulls()
    return None


def _new_readings(t_s: Floats, xyz: Floats) -> Mask:
    """Which of Physics Toolbox's rows are real readings of the accelerometer.

    It repeats the last reading whenever another sensor reports, and writes zeros until the first. A phone
    that lies still repeats too, so one repeat is kept every 0.15 s, lest that look like a gap.
    """
    changed = (np.diff(xyz, axis=0, prepend=np.nan) != 0).any(axis=1)
    held_s = t_s - t_s[np.maximum.accumulate(np.where(changed, np.arange(len(t_s)), 0))]
    has_begun = np.logical_or.accumulate((xyz != 0).any(axis=1))
    return np.asarray(has_begun & (changed | (np.diff(np.floor(held_s / 0.15), prepend=0) != 0)))


def _parse_time_column(table: pl.DataFrame, title: str, name: str) -> tuple[Floats, datetime | None]:
    """Seconds from the recording's start, and the clock time then if the column tells it."""
    column = table[title]
    if column.dtype == pl.String and column.head(20).str.contains(r"^\d{4}-\d\d-\d\d[ T]").any():
        zoned = column.head(20).str.contains(r"(Z|[+-]\d\d:?\d\d)$").any()
        try:
            column = column.str.to_datetime(time_zone="UTC" if zoned else None)
        except pl.exceptions.PolarsError:
            raise InputError(
                f'{name}: "{title}" has a date that cannot be read. Write each as 2026-03-02 10:05:00.250.'
            ) from None
    if isinstance(column.dtype, pl.Datetime) and column.count():
        unix = column.dt.epoch("us").to_numpy() / 1e6
        return unix - np.nanmin(unix), from_unix(np.nanmin(unix)) if column.dtype.time_zone else None
    is_time_of_day = column.dtype == pl.Time
    if column.dtype == pl.String and column.head(20).str.contains(_TIME_OF_DAY).any():
        is_time_of_day, table = (
            True,
            table.with_columns(pl.col(title).str.replace(r"(:\d\d:\d\d):(\d+)$", "${1}.${2}")),
        )
    t = parse_times(table, [title], name)[title].to_numpy()
    known = t[~np.isnan(t)]
    if len(known) < 2:
        raise InputError(f"{name} holds fewer than two readings. Check that the sensor was switched on.")
    unit = _SECONDS_PER_UNIT.get(column_key(title).rpartition("_")[2])
    step = float(np.median(np.diff(np.unique(known / 2)))) * 2 if known.min() < known.max() else 0
    for unit_s in [unit] if unit else (1, 1e-3, 1e-6, 1e-9):
        if step * unit_s < 1 and (started_at := from_unix(known[0] * unit_s)):
            return (t - known[0]) * unit_s, started_at
    if unit is None and step >= 0.5 and not is_time_of_day:
        raise InputError(
            f'{name}: "{title}" rises by {step:g} a row, in a unit that it does not say. '
            f'Rename it "{title} (s)", "{title} (ms)" or "{title} (ns)".'
        )
    if is_time_of_day:  # The clock goes on past midnight.
        return (t - known[0] + 3600) % 86_400 - 3600, None
    return t * (unit or 1), None

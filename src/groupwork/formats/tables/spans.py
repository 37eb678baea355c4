"""The columns that say when something starts and ends, in whichever unit their titles give."""

from collections.abc import Sequence

import polars as pl

from groupwork.data.errors import InputError
from groupwork.formats.tables.values import HOURS_OR_MINUTES, parse_times

_STEMS = {
    "start": ["start", "begin", "onset", "start time", "begin time"],
    "end": ["end", "stop", "finish", "end time", "stop time"],
    "duration": ["duration"],
}
_UNITS = {
    "s": (1.0, ["s", "", "sec", "secs", "seconds", "mm ss", "m ss", "hh mm ss", "h mm ss", "min sec"]),
    "ms": (0.001, ["ms", "msec", "milliseconds"]),
    "min": (60.0, ["min", "mins", "minute", "minutes"]),
}
SPAN_TITLES = {
    f"{side}_{unit}": [f"{stem} {word}" for stem in stems for word in words]
    for side, stems in _STEMS.items()
    for unit, (_, words) in _UNITS.items()
}
STARTS = [name for name in SPAN_TITLES if name.startswith("start")]
_EARLIEST_TIME_OF_DAY_S = 5 * 3600


def in_seconds(table: pl.DataFrame, name: str, kept: Sequence[str] = ("start", "end")) -> pl.DataFrame:
    """Replace the columns of `SPAN_TITLES`, in whichever unit, by start_s and end_s in seconds.

    A missing end is worked out from the duration. `kept` says which of start, end and duration to return, and
    `name` is the file's, for messages.
    """
    given = {}
    for side in _STEMS:
        if unit := next((unit for unit in _UNITS if f"{side}_{unit}" in table), None):
            given[side] = f"{side}_{unit}", _UNITS[unit][0]
    if "start" in given and "end" in given and given["start"][1] == given["end"][1]:
        table = _settle_decimal_mark(table, given["start"][0], given["end"][0])
    times = parse_times(table, [column for column, _ in given.values()], name)
    seconds = {}
    for side, (column, scale) in given.items():
        seconds[side] = times[column]
        if scale != 1 and not table[column].dtype.is_temporal():
            # 1:30 is 90 seconds, whatever the title says.
            clocks = table[column].cast(pl.String).str.contains(":", literal=True).fill_null(False)
            seconds[side] = times[column].zip_with(clocks, (times[column] * scale).round(6))
    if "start" in seconds and "duration" in seconds:
        seconds.setdefault("end", seconds["start"] + seconds["duration"])
    found = (seconds[side].alias(f"{side}_s") for side in kept if side in seconds)
    return table.drop(*(c for c in SPAN_TITLES if c in table)).with_columns(found)


def _settle_decimal_mark(table: pl.DataFrame, start: str, end: str) -> pl.DataFrame:
    """Resolve whether "1.200" is 1200 or 1.2, where a row shows it: one that ends at 600 cannot start at
    1200.

    Such numbers then get a fourth decimal, which `parse_times` can read in only one way.
    """
    if table[start].dtype != pl.String or table[end].dtype != pl.String:
        return table
    starts = table[start].filter(table[end].str.len_bytes() <= 3)
    ends = table[end].filter(table[end].str.len_bytes() <= 3).cast(pl.Int64, strict=False)
    for mark in ".,":
        marked = rf"^(\d{{1,3}}[{mark}]\d{{3}})$"
        decimal = starts.str.extract(marked).str.replace(",", ".").cast(pl.Float64, strict=False)
        if decimal.is_between(1, ends).any():
            return table.with_columns(pl.col(start, end).str.replace(marked, "${1}0"))
    return table


def check_clocks(given: pl.DataFrame, spans: pl.DataFrame, name: str) -> None:
    """Refuse clock times that cannot be counted from a task's start. `spans` is `in_seconds` of `given`."""
    late = spans["start_s"] >= _EARLIEST_TIME_OF_DAY_S
    start = given[next(column for column in STARTS if column in given)]
    if not late.any() or start.dtype.is_numeric() or start.dtype == pl.Duration:
        return
    text = start.cast(pl.String)
    if not text.filter(late).str.contains(":").all():
        return
    if late.all():
        raise InputError(
            f'{name}, row {given["_row"][0]}: "{text[0].split()[-1]}" looks like a time of day. '
            "Give the times from the task's start, in seconds or as 1:05."
        )
    if (spans["start_s"].filter(late) % 60 == 0).all():  # A spreadsheet saves 12:30 as 12:30:00.
        raise InputError(f"{name}: {HOURS_OR_MINUTES}")

"""The four tables of a study: events, ratings, tasks and members."""

import re

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.study import REQUIRED, TABLES
from groupwork.data.words import listing
from groupwork.formats.tables.dates import iso_dates
from groupwork.formats.tables.reader import Sheet
from groupwork.formats.tables.spans import SPAN_TITLES, STARTS, check_clocks, in_seconds
from groupwork.formats.tables.values import parse_numbers, parse_times

TITLES: dict[str, list[str]] = {
    "group": ["team", "group id", "group name"],
    "task": ["activity", "task id", "task name"],
    "student": [
        "participant",
        "pupil",
        "name",
        "student id",
        "student name",
        "students",
        "speaker",
        "member",
    ],
    "layer": [],
    "code": ["value", "role", "behaviour", "behavior"],
    **SPAN_TITLES,
    "quality": ["rating"],
    "coder": ["rater", "annotator", "observer"],
    "modality": [],
}
_DURATIONS = {name: titles for name, titles in SPAN_TITLES.items() if name.startswith("duration")}
_FURTHER = {"events": SPAN_TITLES, "tasks": _DURATIONS}
_IDENTIFYING_COLUMNS = {
    "events": [["student", "code", start] for start in STARTS],
    "ratings": [["group", "task", "quality"]],
    "tasks": [["group", "task", c] for c in ("duration_s", "started_at", "media", "offset_s")],
    "members": [["group", "student"]],
}


def _wanted(kind: str) -> dict[str, list[str]]:
    """The columns of the table `kind`, each with its other titles."""
    return {name: TITLES.get(name, []) for name in TABLES[kind]} | _FURTHER.get(kind, {})


def has_columns_of(kind: str, sheet: Sheet) -> bool:
    """Whether a sheet has the columns that mark it as the table `kind`."""
    return any(sheet.header(_wanted(kind), columns) is not None for columns in _IDENTIFYING_COLUMNS[kind])


def is_events(sheet: Sheet) -> bool:
    """Whether a sheet has students, codes and start times.

    A start in an unknown unit counts too, so that the table is refused with a message and not passed over.
    """
    position = sheet.header(_wanted("events"), ["student", "code"])
    if position is None:
        return False
    timed = any(re.match(r"start|begin|onset", title, re.IGNORECASE) for title in sheet.top()[position])
    return timed or has_columns_of("events", sheet)


def read_study_table(kind: str, sheet: Sheet) -> pl.DataFrame:
    """One of the four tables. Events may lack group and task, and every table keeps its other columns."""
    required = REQUIRED[kind] if kind != "events" else ["student", "code"]
    table = sheet.table(_wanted(kind), required, others=True)
    if sheet.titles:  # A typed file, whose cells have not been tidied.
        numbers = {*SPAN_TITLES, "_row", "confidence", "offset_s"}
        table = table.with_columns(
            _as_text(c) for c in table if c.name not in numbers or c.dtype == pl.String
        )
        table = table.filter(pl.any_horizontal(pl.exclude("_row").is_not_null()))
    if kind == "tasks":
        if "started_at" in table and (dates := iso_dates(table["started_at"].drop_nulls())):
            table = table.with_columns(pl.col("started_at").replace(dates))
        return parse_times(in_seconds(table, sheet.name, ["duration"]), ["offset_s"], sheet.name)
    if kind != "events":
        return table
    given, table = table, in_seconds(parse_numbers(table, ["confidence"], sheet.name), sheet.name)
    if missing := [f'"{c}"' for c in ("start_s", "end_s") if c not in table]:
        titles = sheet.top()[sheet.header(_wanted(kind), required) or 0]
        raise InputError(
            f"{sheet.name} has no column {listing(missing)}. "
            f"Its titles are: {listing(filter(None, titles), 15)}. "
            'Give times in seconds, minutes or milliseconds, under titles such as "start_s" or "end (min)".'
        )
    check_clocks(given, table, sheet.name)
    return table


def _as_text(column: pl.Series) -> pl.Series:
    """A typed column as text. The id 7 may be stored as the float 7.0, and an empty cell as NaN."""
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Duration:
        return column.dt.to_string()
    return column.cast(pl.String).str.strip_chars().replace("", None)

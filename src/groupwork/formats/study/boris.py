"""BORIS's aggregated and tabular exports."""

import polars as pl

from groupwork.data.errors import Faults
from groupwork.data.words import normalise_name
from groupwork.formats.tables.reader import Sheet
from groupwork.formats.tables.values import parse_times

_SHARED = {"observation": ["Observation id"], "student": ["Subject"], "code": ["Behavior", "Behaviour"]}
MAX_MODIFIERS = 50
# A behaviour may have several sets of modifiers. Newer versions give each set a column.
_MODIFIERS: dict[str, list[str]] = {
    title: [] for title in ("modifiers", *(f"modifier_{n}" for n in range(1, MAX_MODIFIERS + 1)))
}
_AGGREGATED = {
    **_SHARED,
    "type": ["Behavior type"],
    "start_s": ["Start (s)"],
    "end_s": ["Stop (s)"],
    **_MODIFIERS,
    "comment": ["Comment start"],
}
_TABULAR = {**_SHARED, "time": [], "status": ["Behavior type"], **_MODIFIERS, "comment": []}
_TEXT = pl.concat_str(
    pl.col("^(modifier.*|comment)$"), pl.lit(None, pl.String), separator="; ", ignore_nulls=True
)


def is_aggregated(sheet: Sheet) -> bool:
    """Whether this is the aggregated export, which has a row for each event."""
    titled = sheet.header(_AGGREGATED, ["student", "code", "type", "start_s", "end_s"]) is not None
    return titled or _type_column_without_header(sheet) is not None


def is_tabular(sheet: Sheet) -> bool:
    """Whether this is the tabular export, which has a row for each start and each stop."""
    return sheet.header(_TABULAR, ["student", "code", "time", "status"]) is not None


def read_aggregated(sheet: Sheet) -> pl.DataFrame:
    """Events with `_name`, the observation's id, in place of group and task."""
    if (at := _type_column_without_header(sheet)) is None:
        rows = sheet.table(_AGGREGATED, ["student", "code", "start_s", "end_s"])
    else:
        columns = {
            "observation": 0,
            "student": at - 4,
            "code": at - 3,
            "modifiers": at - 1,
            "start_s": at + 1,
            "end_s": at + 2,
        }
        titles = next(i for i, row in enumerate(sheet.top()) if row[at])
        rows = sheet.cells.slice(titles).select(
            "_row", *(pl.nth(i + 1).alias(name) for name, i in columns.items())
        )
    return _events(parse_times(rows, ["start_s", "end_s"], sheet.name), None)


def read_tabular(sheet: Sheet) -> pl.DataFrame:
    """As `read_aggregated`, with each START paired with the STOP of the same subject and modifiers."""
    rows = parse_times(sheet.table(_TABULAR, ["student", "code", "time", "status"]), ["time"], sheet.name)
    identifying = [column for column in (*_SHARED, *_MODIFIERS) if column in rows]
    faults, ends = Faults(), {}
    running: dict[tuple[str, ...], int] = {}
    for row in rows.iter_rows(named=True):
        status, place = normalise_name(row["status"] or "").upper(), f"{sheet.name}, row {row['_row']}"
        key = tuple(normalise_name(row[column] or "") for column in identifying)
        if status == "POINT":
            ends[row["_row"]] = row["time"]
        elif status == "START":
            ends[row["_row"]], running[key] = None, row["_row"]
        elif status != "STOP":
            faults.append(
                f'{place}: the status "{status}" is not START, STOP or POINT. Export the file again.'
            )
        elif key in running:
            ends[running.pop(key)] = row["time"]
        else:
            faults.append(f'{place}: "{row["code"]}" stops but never started. Add its START in BORIS.')
    rows = rows.filter(pl.col("_row").is_in(list(ends))).with_columns(
        start_s="time", end_s=pl.Series(list(ends.values()), dtype=pl.Float64)
    )
    for number, code in rows.filter(pl.col("end_s").is_null()).select("_row", "code").iter_rows():
        faults.append(f'{sheet.name}, row {number}: "{code}" starts but never stops. Add its STOP in BORIS.')
    faults.raise_any()
    preamble = (row[1] for row in sheet.top() if normalise_name(row[0]) == "observation id")
    return _events(rows, next(preamble, None))


def _type_column_without_header(sheet: Sheet) -> int | None:
    """Some versions write no header. The column that holds only STATE and POINT then places the others."""
    rows = [row for row in sheet.top() if sum(map(bool, row)) > 2]
    candidates = range(5, len(rows[0]) - 2) if rows else ()
    return next((i for i in candidates if all(row[i] in ("STATE", "POINT") for row in rows)), None)


def _events(rows: pl.DataFrame, observation: str | None) -> pl.DataFrame:
    name = pl.col("observation") if "observation" in rows else pl.lit(observation, pl.String)
    student = pl.col("student").fill_null("No focal subject")
    return rows.select("_row", student, "code", "start_s", "end_s", text=_TEXT.replace("", None), _name=name)

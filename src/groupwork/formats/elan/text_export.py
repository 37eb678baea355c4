"""ELAN's tab-delimited exports: long (a row for each annotation) and wide (a column for each tier)."""

import re
from itertools import product
from pathlib import PureWindowsPath

import numpy as np
import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.formats.elan.tiers import Document, Tier
from groupwork.formats.tables.reader import Sheet, column_key
from groupwork.formats.tables.values import parse_times

# The words before the dash are in the language of ELAN's interface; the format after it is not.
_TIME_TITLE = re.compile(r".+[ _]-[ _](hh:mm:ss\.ms|ss\.msec|msec)", re.IGNORECASE)
_TIME_CELL = re.compile(r"(\d{1,9}:){0,2}\d{1,15}([.,]\d+)?")
_NUMBER = re.compile(r"[-+\d.,:eE ]+")
_EAF = r"(?i)\.eaf$"


def is_long(sheet: Sheet) -> bool:
    """Whether this is the export with no header and a row for each annotation."""
    return _long_layout(sheet) is not None


def is_wide(sheet: Sheet) -> bool:
    """Whether this is the export with columns of times and then a column for each tier."""
    return _wide_header(sheet) is not None


def read_long(sheet: Sheet) -> list[Document]:
    """Read a long export, checking that the start, end and duration of each row add up."""
    layout = _long_layout(sheet)
    assert layout is not None
    titles, start, formats, value = layout
    cells = sheet.cells.slice(titles)

    def column(i: int) -> pl.Expr:
        return pl.nth(i + 1) if i + 1 < cells.width else pl.lit(None, pl.String)

    rows = cells.select(
        "_row",
        tier=column(0).fill_null(""),
        participant=column(1) if start > 1 else pl.lit(None, pl.String),
        annotator=column(2) if start > 2 else pl.lit(None, pl.String),
        start=column(start),
        end=column(start + formats),
        length=column(start + 2 * formats) if value == start + 3 * formats else pl.lit(None, pl.String),
        value=column(value).fill_null(""),
        file=pl.when(column(value + 1).str.contains(_EAF)).then(column(value + 1)),
    )
    rows = _parse_row_times(rows, sheet.name)
    in_seconds = formats > 1 or cells.select(column(start).str.contains(r":|[.,]\d{3}$").all()).item()
    in_ms = not in_seconds and _in_milliseconds(rows, sheet.name)
    mismatch = (pl.col("end") - pl.col("start") - pl.col("length")).abs()
    Faults(
        f"{sheet.name}, row {row}: the start, the end and the duration do not add up. Export the file again."
        for row in rows.filter(mismatch > (2 if in_ms else 0.0021))["_row"]
    ).raise_any()
    return _documents(rows.with_columns(pl.col("start", "end") / (1000 if in_ms else 1)), sheet.name)


def _in_milliseconds(rows: pl.DataFrame, name: str) -> bool:
    """Whether an export's only time format is milliseconds. A spreadsheet saves 60.000 seconds as 60."""
    start, end = rows["start"].to_numpy(), rows["end"].to_numpy()
    if (start % 1).any() or (end % 1).any():
        return False
    if end.max() <= 7200 and np.median(end - start) <= 300:
        raise InputError(
            f"{name} has times up to {end.max():g}, which could be seconds or milliseconds. "
            "Export it again with hh:mm:ss.ms ticked, or use the .eaf file."
        )
    return True


def read_wide(sheet: Sheet) -> list[Document]:
    """Read a wide export. An annotation that is repeated over several rows counts once."""
    position = _wide_header(sheet)
    assert position is not None
    titles, body = sheet.top()[position], sheet.below(position)
    times = {i: match[1].lower() for i, title in enumerate(titles) if (match := _TIME_TITLE.fullmatch(title))}
    unit = next(iter(times.values()))
    # ELAN writes begin, end and duration in that order. English titles also tell if columns were moved.
    order = {"begin": 0, "end": 1, "duration": 2}
    own = [i for i in times if times[i] == unit]
    start, end, *_ = sorted(own, key=lambda i: order.get(column_key(titles[i]).partition("_")[0], 0))
    files = [i for i in range(len(titles)) if body.to_series(i + 1).str.contains(_EAF).mean() == 1]
    tiers = {title: i for i, title in enumerate(titles) if title and i not in times and i not in files}
    if not tiers:
        raise InputError(f"{sheet.name} has times but no tiers. Export it again with the tiers ticked.")
    rows = body.select(
        "_row",
        start=pl.nth(start + 1),
        end=pl.nth(end + 1),
        file=pl.nth(files[0] + 1) if files else pl.lit(None, pl.String),
    )
    rows = _parse_row_times(rows, sheet.name)
    if unit == "msec":
        for row in rows.filter((pl.col("start") % 1 > 0) | (pl.col("end") % 1 > 0))["_row"][:1]:
            raise InputError(
                f"{sheet.name}, row {row}: milliseconds are whole numbers. Save them without separators."
            )
        rows = rows.with_columns(pl.col("start", "end") / 1000)
    rows = pl.concat(
        rows.with_columns(tier=pl.lit(title), value=body.to_series(i + 1)).drop_nulls("value")
        for title, i in tiers.items()
    )
    # The export repeats an annotation on every row that it spans.
    earlier_end = pl.col("end").cum_max().shift().over("file", "tier", "value")
    rows = rows.sort("start", "end", descending=[False, True]).filter(
        (pl.col("end") > earlier_end).fill_null(True)
    )
    return _documents(rows.with_columns(participant=None, annotator=None), sheet.name, list(tiers))


def _wide_header(sheet: Sheet) -> int | None:
    """The position of the first row that has two titles of times in one format."""
    for position, row in enumerate(sheet.top()):
        units = [match[1].lower() for title in row if (match := _TIME_TITLE.fullmatch(title))]
        if units and units.count(units[0]) > 1:
            return position
    return None


def _long_layout(sheet: Sheet) -> tuple[int, int, int, int] | None:
    """How many title rows there are, the start's column, the number of time formats and the value's column.

    The layout is the first whose times add up on most rows.
    """
    top = sheet.top()
    titles = next((i for i, row in enumerate(top) if sum(map(bool, row)) > 2), len(top))
    rows = top[titles:]
    if sheet.titles or not all(row[0] for row in rows) or all(_NUMBER.fullmatch(row[0]) for row in rows):
        return None
    numbers = np.array([[_cell_as_number(cell) for cell in row[:12]] for row in rows])
    for quantities, formats, first in product((3, 2), (3, 2, 1), (2, 1, 3)):
        value = first + quantities * formats
        if value > numbers.shape[1] or np.isnan(numbers[0, first:value]).all():
            continue
        times = numbers[:, first:value].reshape(-1, quantities, formats)
        own, length = times[..., :1], times[:, 1, 0] - times[:, 0, 0]
        # Every further format gives the same time, in seconds or in milliseconds.
        alike = np.minimum(np.abs(times - own), np.abs(times / 1000 - own)).max(axis=(1, 2)) <= 0.0021
        mismatch = np.abs(length - times[:, 2, 0]) if quantities == 3 else 0
        fits = alike & (length >= 0) & (mismatch <= np.where((own % 1).any(axis=(1, 2)), 0.0021, 2))
        # Without a duration to check against, only a table with no other kind of row will do.
        if fits.mean() >= (0.5 if quantities == 3 else 1) and length[fits].max() > 0:
            return titles, first, formats, value
    return None


def _cell_as_number(cell: str) -> float:
    """A number, or a clock time in seconds; NaN for any other text."""
    if not _TIME_CELL.fullmatch(cell):
        return np.nan
    return sum(float(part) * 60**i for i, part in enumerate(reversed(cell.replace(",", ".").split(":"))))


def _parse_row_times(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    rows = parse_times(rows, ["start", "end", "length"], name)
    untimed = rows.filter(pl.col("start").is_null() | pl.col("end").is_null())["_row"]
    Faults(f"{name}, row {row}: a time is missing. Export the file again." for row in untimed).raise_any()
    return rows


def _documents(rows: pl.DataFrame, name: str, order: list[str] | None = None) -> list[Document]:
    """A document for each ELAN file that went into the export."""
    documents = []
    for (file,), part in (rows.partition_by("file", as_dict=True) or {(None,): rows}).items():
        found = part.partition_by("tier", "participant", "annotator", as_dict=True)
        tiers = [
            Tier(
                tier, t["start"].to_numpy(), t["end"].to_numpy(), t["value"].to_list(), participant, annotator
            )
            for (tier, participant, annotator), t in found.items()
        ]
        if order:
            by_name = {tier.name: tier for tier in tiers}
            tiers = [by_name.get(title) or Tier(title, np.empty(0), np.empty(0), []) for title in order]
        documents.append(
            Document(f"{name} ({file})" if file else name, PureWindowsPath(file or name).stem, tiers)
        )
    return documents

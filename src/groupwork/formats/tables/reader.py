"""The one table reader: CSV, TSV, Excel, ODS and Parquet, as people really save them.

Cells stay text, so `007`, `NA` and `None` are what they say. `tables.values` turns them into numbers.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.data.words import column_key as column_key
from groupwork.data.words import listing
from groupwork.formats.tables.delimited import split_cells
from groupwork.formats.tables.parquet import read_parquet
from groupwork.formats.text import decode, read_bytes

if TYPE_CHECKING:
    from groupwork.formats.tables.workbook_reader import Worksheet

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", *WORKBOOKS)
HEADER_ROWS = 200
_DECIMAL = re.compile(r"-?\d++[.,]\d++(?:[eE][-+]?\d++)?")
Wanted = Mapping[str, Sequence[str]]
"""The columns to look for: each one's name, and the other titles that it may have."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows of a table that are not blank, with its header not yet picked out.

    `cells` has `_row`, the number that a spreadsheet would show, then a column for each of the file's:
    stripped text, or null where empty. A Parquet file keeps its types, and its header is in `titles`.
    A merged cell's value stands in each of its rows; in `spread` it stands in each of its columns too.
    `widths` says how many cells each row of a text file has.
    """

    name: str
    cells: pl.DataFrame
    tab: str | None = None
    titles: tuple[str, ...] | None = None
    spread: pl.DataFrame | None = None
    widths: pl.Series | None = None
    hidden: bool = False

    def top(self) -> list[tuple[str, ...]]:
        """The first rows, where a header or a preamble could be, with "" for an empty cell."""
        return list(self._first_rows)

    @cached_property
    def _first_rows(self) -> list[tuple[str, ...]]:
        return (
            [self.titles] if self.titles else self.cells.head(HEADER_ROWS).drop("_row").fill_null("").rows()
        )

    @cached_property
    def _title_keys(self) -> list[set[str]]:
        """The titles in each of the first rows. A number with decimals is none."""
        return [
            {column_key(cell[:200]) for cell in set(row) if not _DECIMAL.fullmatch(cell)}
            for row in self._first_rows
        ]

    def header(self, wanted: Wanted, required: Sequence[str]) -> int | None:
        """The position in `top()` of the first row that has all the required titles."""
        needed = [{column_key(title) for title in (name, *wanted.get(name, ()))} for name in required]
        for position, (row, keys) in enumerate(zip(self._first_rows, self._title_keys, strict=True)):
            if all(keys & titles for titles in needed) and _find_columns(row, wanted).keys() >= set(required):
                return position
        return None

    def table(self, wanted: Wanted, required: Sequence[str], others: bool = False) -> pl.DataFrame:
        """The rows below the header, with `_row` and whichever `wanted` columns there are.

        `wanted` gives each column's other titles. With `others`, every further titled column is kept too.
        """
        top, position = self.top(), self.header(wanted, required)
        if not top:
            raise InputError(f"{self.name} is empty.")
        if position is None:
            raise InputError(self.lacking(wanted, required))
        titles = top[position]
        columns = _find_columns(titles, wanted)
        nested = {i for i, kind in enumerate(self.cells.dtypes[1:]) if kind.is_nested()}
        for i in nested & set(columns.values()):
            raise InputError(f'{self.name}: "{titles[i]}" holds lists or records. Give each row one value.')
        if others:
            taken = {*columns.values(), *nested}
            columns |= {t: i for i, t in enumerate(titles) if t and i not in taken and t != "_row"}
        keys = Counter(column_key(title) for title in titles)
        twice = [
            titles[i] for i in columns.values() if keys[column_key(titles[i])] > 1 and column_key(titles[i])
        ]
        if twice:
            raise InputError(f'{self.name} has more than one column "{twice[0]}". Rename or remove one.')
        body = self.below(position)
        return body.select("_row", *(pl.nth(i + 1).alias(name) for name, i in columns.items()))

    def lacking(self, wanted: Wanted, required: Sequence[str]) -> str:
        """The message for a sheet that has no row with all the required titles."""
        likeliest = max(self.top(), key=lambda row: len(_find_columns(row, wanted)))
        missing = [f'"{name}"' for name in required if name not in _find_columns(likeliest, wanted)]
        return (
            f"{self.name} has no column {listing(missing)}. Its titles are: "
            f"{listing(filter(None, likeliest), 15)}. Add or rename the column."
        )

    def below(self, position: int) -> pl.DataFrame:
        """The rows under a header, less any that repeat it, as where two tables were pasted together."""
        if self.titles:
            return self.cells
        titles = self.top()[position]
        repeats = pl.all_horizontal(
            pl.nth(i + 1).eq_missing(title) for i, title in enumerate(titles) if title
        )
        body = self.cells.slice(position + 1).filter(~repeats)
        width = len(titles) if self.widths is None else self.widths[self.cells["_row"][position] - 1]
        if width > 1 and (beyond := body.columns[width + 1 :]):
            Faults(
                f"{self.name}, row {row}: it has more cells than there are titles. If a number or a text "
                'holds the mark that separates cells, put it in "quotes". Or add the missing title.'
                for row in body.filter(pl.any_horizontal(pl.col(beyond).is_not_null()))["_row"]
            ).raise_any()
        return body


def _find_columns(titles: Sequence[str], wanted: Wanted) -> dict[str, int]:
    """The position among `titles` of each wanted column that is there, under its name or an alias."""
    keys = {column_key(title[:200]): i for i, title in reversed(list(enumerate(titles))) if title}
    found: dict[str, int] = {}
    for name, aliases in wanted.items():
        known = [keys[key] for key in map(column_key, (name, *aliases)) if key in keys]
        if free := [i for i in known if i not in found.values()]:
            found[name] = free[0]
    return found


def read_table(path: Path, wanted: Wanted, required: Sequence[str], others: bool = False) -> pl.DataFrame:
    """`Sheet.table` of a file's first sheet that has the required columns."""
    sheets = read_sheets(path)
    fitting = (sheet for sheet in sheets if sheet.header(wanted, required) is not None)
    return next(fitting, sheets[0]).table(wanted, required, others)


_PARSED = ContextVar[dict[tuple[bytes, str], list[Sheet] | InputError] | None]("parsed tables", default=None)


@contextmanager
def parsing_once() -> Iterator[None]:
    """Within this block a table is parsed or refused only once, however many readers ask for it."""
    outer = _PARSED.get()
    token = _PARSED.set({} if outer is None else outer)
    try:
        yield
    finally:
        _PARSED.reset(token)


def read_sheets(path: Path) -> list[Sheet]:
    """`parse_sheets` of the file at `path`."""
    return parse_sheets(read_bytes(path), path.name)


def parse_sheets(data: bytes, name: str) -> list[Sheet]:
    """The sheets of a workbook, hidden ones last, or the one sheet of any other table.

    `name` ends in the file's suffix.
    """
    if (parsed := _PARSED.get()) is None:
        return _parse_by_suffix(data, name)
    if (data, name) not in parsed:
        parsed.clear()  # Only the latest is kept, so that a folder's tables do not fill the memory.
        try:
            parsed[data, name] = _parse_by_suffix(data, name)
        except InputError as refusal:
            parsed[data, name] = refusal
    if isinstance(sheets := parsed[data, name], InputError):
        raise sheets
    return list(sheets)


def _parse_by_suffix(data: bytes, name: str) -> list[Sheet]:
    suffix = Path(name).suffix.lower()
    if suffix in WORKBOOKS:
        from groupwork.formats.tables.workbook_reader import read_worksheets

        sheets = [_workbook_sheet(tab, name) for tab in read_worksheets(data, name)]
        sheets.sort(key=lambda sheet: sheet.hidden)
        return sheets if len(sheets) == 1 else [replace(s, name=f'{name}, sheet "{s.tab}"') for s in sheets]
    if suffix == ".parquet":
        return [_parquet_sheet(data, name)]
    text = decode(data, name)
    cells, widths = split_cells(text, name)
    cells = _strip_and_number_rows(cells)
    if re.search(r"'[=+\-@]", text):  # The quote is what keeps text from being a formula in a spreadsheet.
        cells = cells.with_columns(pl.exclude("_row").str.replace(r"^'('*[=+\-@])", "$1"))
    return [Sheet(name, cells, widths=widths)]


def _strip_and_number_rows(cells: pl.DataFrame) -> pl.DataFrame:
    """Add `_row`, strip the cells, make empty ones null, and drop blank rows."""
    if not cells.width:
        return pl.DataFrame(schema={"_row": pl.Int64, "0": pl.String})
    text = pl.all().str.strip_chars().replace("", None)
    numbered = cells.select(text).select(pl.int_range(1, pl.len() + 1).alias("_row"), pl.all())
    return numbered.filter(pl.any_horizontal(pl.exclude("_row").is_not_null()))


def _workbook_sheet(tab: "Worksheet", name: str) -> Sheet:
    """A worksheet as a Sheet, with each merged cell's value copied to the cells that it covers."""
    cells = _strip_and_number_rows(tab.cells)
    if not tab.merged:
        return Sheet(name, cells, tab.name, hidden=tab.hidden)
    # Each cell's source, as a position among all cells, column after column.
    own = np.arange(tab.cells.height * tab.cells.width, dtype=np.uint32).reshape(tab.cells.shape, order="F")
    down, both = own.copy(), own.copy()
    for rows, columns in tab.merged:
        down[rows, columns.start] = both[rows, columns] = own[rows.start, columns.start]
    values, kept = pl.concat(tab.cells.get_columns()).str.strip_chars().replace("", None), cells["_row"] - 1
    filled, spread = (
        cells.with_columns(
            values.gather(at).alias(c) for c, at in zip(tab.cells.columns, source[kept].T, strict=True)
        )
        for source in (down, both)
    )
    return Sheet(name, filled, tab.name, spread=spread, hidden=tab.hidden)


def _parquet_sheet(data: bytes, name: str) -> Sheet:
    table = read_parquet(data, name)
    columns = (pl.nth(i).alias(str(i)) for i in range(table.width))
    return Sheet(
        name, table.select(pl.int_range(1, pl.len() + 1).alias("_row"), *columns), None, tuple(table.columns)
    )

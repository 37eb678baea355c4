"""A class list, pasted or from a file, as rows of text."""

import csv
import io
import re
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from groupwork.classroom.store.roster import MAX_STUDENTS, TOO_MANY
from groupwork.data.errors import InputError
from groupwork.formats.tables.reader import Sheet, parse_sheets

# A list may have several rows for a student, such as one for each guardian.
MAX_ROWS = 2 * MAX_STUDENTS
MAX_COLUMNS = 200


class Row(NamedTuple):
    """A row that is not blank. `number` is the one that a spreadsheet shows, and an empty cell is ""."""

    number: int
    cells: tuple[str, ...]

    def cell(self, column: int | None) -> str:
        """The text in a column, or "" if there is no such column."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return list(filter(None, self.cells))


@dataclass(frozen=True)
class ListTable:
    """One sheet of a class list. `typed_commas`: it was typed with a comma and a space between cells."""

    name: str
    rows: list[Row]
    typed_commas: bool = False

    @property
    def columns(self) -> range:
        """The positions of its columns."""
        return range(max(len(row.cells) for row in self.rows))


def pasted_tables(text: str) -> list[ListTable]:
    """Read pasted text. Cells that were copied from a spreadsheet have tabs between them."""
    if "\t" not in text.strip():
        return file_tables(text.encode(), "The list")
    lines = csv.reader(io.StringIO(text, newline=None), delimiter="\t")
    rows = [Row(n, tuple(cell.strip() for cell in line[:MAX_COLUMNS])) for n, line in enumerate(lines, 1)]
    rows = [row for row in rows if row.filled]
    if len(rows) > MAX_ROWS:
        raise InputError(TOO_MANY)
    return [ListTable("The list", rows)]


def file_tables(data: bytes, name: str) -> list[ListTable]:
    """Read a CSV file or a workbook. Hidden sheets are read only if there are no others."""
    sheets = [sheet for sheet in parse_sheets(data, name) if len(sheet.cells)] if data.strip() else []
    sheets = [sheet for sheet in sheets if not sheet.hidden] or sheets
    if not sheets:
        raise InputError("There are no names. Paste them, one on each line, or choose a file.")
    if not (sheets := [sheet for sheet in sheets if len(sheet.cells) <= MAX_ROWS]):
        raise InputError(TOO_MANY)
    typed_commas = bool(re.search(rb",\0? ", data)) and b'"' not in data
    return [ListTable(sheet.tab or name, _rows(sheet), typed_commas and not sheet.tab) for sheet in sheets]


def _rows(sheet: Sheet) -> list[Row]:
    columns = sheet.cells.columns[1 : MAX_COLUMNS + 1]
    cells = sheet.cells.select("_row", pl.col(columns).cast(pl.String).fill_null(""))
    return [Row(number, tuple(texts)) for number, *texts in cells.iter_rows()]

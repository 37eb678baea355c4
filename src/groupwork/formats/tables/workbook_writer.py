"""Writing tables as an .xlsx file, with XlsxWriter."""

import io
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from typing import Any

import polars as pl

from groupwork.data.errors import InputError

EXCEL_MAX_ROWS, EXCEL_MAX_CHARACTERS = 1_048_575, 32_767


def workbook_bytes(tables: Mapping[str, pl.DataFrame]) -> bytes:
    """An .xlsx file with a sheet for each table. What is not a number is text, and never a formula."""
    from xlsxwriter import Workbook

    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # The same tables give the same bytes.
        bold = book.add_format({"bold": True})
        for name, table in tables.items():
            columns = [_excel_values(column, name) for column in table]
            _fill(book.add_worksheet(name), columns, bold)
    return buffer.getvalue()


def _excel_values(column: pl.Series, table_name: str) -> pl.Series:
    """Finite numbers or text, with null for an empty cell."""
    if column.dtype == pl.Float32:  # By way of text, so that 0.1 does not become 0.10000000149.
        column = column.cast(pl.String).cast(pl.Float64)
    if column.dtype.is_float():
        column = column.set(~column.is_finite(), None)
    elif not column.dtype.is_numeric():
        column = column.cast(pl.String)
    too_long = column.dtype == pl.String and (column.str.len_chars() > EXCEL_MAX_CHARACTERS).any()
    if too_long or len(column) > EXCEL_MAX_ROWS:
        raise InputError(f'"{table_name}" has more rows or longer text than Excel can hold. Save it as CSV.')
    return column


def _fill(sheet: Any, columns: list[pl.Series], title_format: Any) -> None:
    sheet.freeze_panes(1, 0)
    for position, column in enumerate(columns):
        sheet.set_column(position, position, max(12, len(column.name) + 2))
        _write_text(sheet, 0, position, column.name, title_format)
        write = partial(_write_text, sheet) if column.dtype == pl.String else sheet.write_number
        for row, value in enumerate(column.to_list(), 1):
            if value is not None:
                write(row, position, value)


def _write_text(sheet: Any, row: int, column: int, text: str, cell_format: Any = None) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text, cell_format)

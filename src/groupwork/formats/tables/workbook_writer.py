"""Tables as an .xlsx file. XlsxWriter makes the workbook; the cells are filled in a column at a time."""

import io
import re
import zipfile
from collections.abc import Mapping
from datetime import datetime

import polars as pl

from groupwork.data.errors import InputError

_MOST_ROWS, _MOST_CHARACTERS = 1_048_575, 32_767
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    chr(n): f"_x{n:04X}_" for n in (*range(32), 0xFFFE, 0xFFFF) if chr(n) not in "\t\n"
}


def workbook_bytes(tables: Mapping[str, pl.DataFrame]) -> bytes:
    """An .xlsx file with a sheet for each table. What is not a number is text, and never a formula."""
    tables = {
        name: table.with_columns(column.cast(pl.String) for column in table if not column.dtype.is_numeric())
        for name, table in tables.items()
    }
    # The titles come first, since the empty workbook has numbered them already.
    texts = [pl.Series([title for table in tables.values() for title in table.columns], dtype=pl.String)]
    for name, table in tables.items():
        own = [
            column.drop_nulls().unique(maintain_order=True) for column in table if column.dtype == pl.String
        ]
        if len(table) > _MOST_ROWS or any((text.str.len_chars() > _MOST_CHARACTERS).any() for text in own):
            raise InputError(f'"{name}" has more rows or longer text than Excel can hold. Save it as CSV.')
        texts += own
    shared = pl.concat(texts).unique(maintain_order=True)
    sheets = {f"xl/worksheets/sheet{n}.xml": table for n, table in enumerate(tables.values(), 1)}

    buffer = io.BytesIO()
    with zipfile.ZipFile(_titled(tables)) as empty, zipfile.ZipFile(buffer, "w") as full:
        for part in empty.infolist():
            xml = empty.read(part).decode()
            if part.filename in sheets:
                xml = _filled(xml, sheets[part.filename], shared)
            elif part.filename == "xl/sharedStrings.xml":
                xml = f"{xml[: xml.index(' count=')]}>{_items(shared)}</sst>"
            full.writestr(part, xml, zipfile.ZIP_DEFLATED, compresslevel=2)
    return buffer.getvalue()


def _titled(tables: Mapping[str, pl.DataFrame]) -> io.BytesIO:
    """The workbook with its titles and no rows."""
    from xlsxwriter import Workbook

    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # The same tables give the same bytes.
        bold = book.add_format({"bold": True})
        for name, table in tables.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for j, title in enumerate(table.columns):
                sheet.set_column(j, j, max(12, len(title) + 2))
                sheet.write_string(0, j, title, bold)
    return buffer


def _items(texts: pl.Series) -> str:
    escaped = texts.str.replace_all("_(x[0-9a-fA-F]{4})", "_x005F_$1").str.replace_many(_ESCAPES)
    return "".join('<si><t xml:space="preserve">' + escaped + "</t></si>")


def _filled(sheet: str, table: pl.DataFrame, shared: pl.Series) -> str:
    """A sheet's XML with the table's rows below its titles. A text is its number among the `shared` ones."""
    if table.is_empty():
        return sheet
    letters = re.findall(r'<c r="([A-Z]+)1"', sheet)
    row = pl.lit(pl.int_range(2, len(table) + 2, eager=True).cast(pl.String))
    cells = []
    for letter, column in zip(letters, table, strict=True):
        if column.dtype == pl.String:
            kind, values = ' t="s"', column.cast(pl.Enum(shared)).to_physical()
        else:
            kind, values = "", column.set(~column.is_finite(), None) if column.dtype.is_float() else column
        cells.append(pl.format(f'<c r="{letter}{{}}"{kind}><v>{{}}</v></c>', row, pl.lit(values)))
    rows = pl.select(pl.format('<row r="{}">{}</row>', row, pl.concat_str(cells, ignore_nulls=True)))
    sheet = re.sub(r'<dimension ref="[^"]*"', f'<dimension ref="A1:{letters[-1]}{len(table) + 1}"', sheet)
    return sheet.replace("</sheetData>", "".join(rows.to_series()) + "</sheetData>")

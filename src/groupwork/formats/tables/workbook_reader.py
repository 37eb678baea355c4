"""Reading a workbook's cells as text.

fastexcel reads the cells. It gives three things as empty that are not, and this module deals with them:
formulas' errors and the times of an .ods file become text, and formulas with no result are refused.
"""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import polars as pl
from lxml import etree

from groupwork.data.errors import InputError
from groupwork.formats.archive import Archive
from groupwork.formats.tables.limits import check_shape
from groupwork.formats.tables.sheet_layout import (
    Block,
    SheetLayout,
    ods_layouts,
    shared_text_lengths,
    xlsx_layout,
)
from groupwork.formats.text import check_size

_ODS_CONTENT = "content.xml"
_XLSX_ERROR = re.compile(rb'(<c [^>]*)t="e"')
_ODS_TIME = re.compile(rb'office:value-type="time" office:time-value="(-?)PT(\d+)H(\d+)M([\d.]+)S"')
_ODS_ERROR = re.compile(rb' office:string-value=""(?=[^>]*value-type="error")')
_NO_RESULT = re.compile(rb'<c (?![^>]*t="str")[^>]*+><f[^>]*?(?:/>|>[^<]*+</f>)(?:<v ?/>|<v></v>)?</c>')
Parts = Mapping[str, bytes]


@dataclass(frozen=True, eq=False)
class Worksheet:
    """One sheet, from its first row. `merged` has the rows and columns of each merged cell."""

    name: str
    cells: pl.DataFrame
    merged: list[Block]
    hidden: bool


def read_worksheets(data: bytes, name: str) -> Iterator[Worksheet]:
    """The sheets of an .xlsx, .xls or .ods file. `name` is the file's, for messages."""
    import fastexcel

    try:
        data, layouts = _check_and_patch(data, name) if zipfile.is_zipfile(io.BytesIO(data)) else (data, [])
        book = fastexcel.read_excel(data)
        for number, sheet_name in enumerate(book.sheet_names):
            sheet = book.load_sheet(sheet_name, header_row=None, skip_rows=0, dtypes="string")
            left = sheet.selected_columns[0].absolute_index if sheet.width else 0
            merged = [
                (rows, slice(columns.start - left, columns.stop - left))
                for rows, columns in (layouts[number].merged if layouts else ())
                if 0 <= rows.start < sheet.height and 0 <= columns.start - left < sheet.width
            ]
            yield Worksheet(sheet_name, sheet.to_polars(), merged, sheet.visible != "visible")
    except InputError:
        raise
    except (fastexcel.FastExcelError, RuntimeError, SyntaxError, LookupError, ValueError, AttributeError):
        raise InputError(
            f"{name} is not a workbook that can be read. Open it and save it again as .xlsx."
        ) from None


def _check_and_patch(data: bytes, name: str) -> tuple[bytes, list[SheetLayout]]:
    """Check a zipped workbook's limits. Returns it with errors and times as text, and its sheets' layouts."""
    archive = Archive(data, name)
    parts = {part.filename: archive.read(part) for part in archive.parts}
    if xml := parts.get(_ODS_CONTENT, b""):
        layouts = list(ods_layouts(xml))
        timed = _ODS_TIME.sub(rb'office:value-type="date" office:date-value="1899-12-31 \1\2:\3:\4"', xml)
        patched = {_ODS_CONTENT: _ODS_ERROR.sub(b"", timed)} if timed != xml or b'"error"' in xml else {}
    else:
        paths = _sheet_paths(parts)
        texts = next((parts[path] for path in parts if path.lower().endswith("sharedstrings.xml")), b"")
        text_lengths = shared_text_lengths(texts)
        layouts = [xlsx_layout(parts[path], text_lengths) for path in paths]
        _check_calculated([parts[path] for path in paths], parts["xl/workbook.xml"], name)
        patched = {p: _XLSX_ERROR.sub(rb'\1t="str"', parts[p]) for p in paths if b't="e"' in parts[p]}
    _check_limits(layouts, sum(map(len, parts.values())), name)
    if not patched:
        return data, layouts
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as copy:
        for path, content in (parts | patched).items():
            copy.writestr(path, content)
    return buffer.getvalue(), layouts


def _check_limits(layouts: Sequence[SheetLayout], unpacked_size: int, name: str) -> None:
    """The limits on cells and text hold for all the sheets together."""
    cells = 0
    for layout in layouts:
        cells += layout.height * layout.width
        check_shape(name, cells // max(layout.width, 1), layout.width, unpacked_size)
    check_size(f"{name}, unpacked,", sum(layout.text_size for layout in layouts))


def _sheet_paths(parts: Parts) -> list[str]:
    """The part of an .xlsx file that holds each sheet, in the order of their tabs."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    book, links = (
        etree.fromstring(parts[f"xl/{p}"], parser) for p in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    targets = {link.get("Id"): str(PurePosixPath("/xl", link.get("Target", "")))[1:] for link in links}
    by_lower_case = {path.replace("\\", "/").lower(): path for path in parts}
    ids = (
        str(value)
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if str(key).endswith("}id")
    )
    return [by_lower_case[targets[link].lower()] for link in ids]


def _check_calculated(sheets: list[bytes], book: bytes, name: str) -> None:
    """A program that writes formulas leaves their results empty, or 0, for a spreadsheet to fill in."""
    sheets = [xml for xml in sheets if b"</f>" in xml]
    zeros = all(xml.count(b"</f>") == xml.count(b"</f><v>0</v>") for xml in sheets)
    if (sheets and zeros and b'fullCalcOnLoad="1"' in book) or any(map(_NO_RESULT.search, sheets)):
        raise InputError(f"{name} has formulas that were never calculated. Open it, recalculate and save it.")

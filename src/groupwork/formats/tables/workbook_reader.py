"""A workbook's cells as text. fastexcel reads them; this adds what it would give as empty."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

import polars as pl
from lxml import etree

from groupwork.data.errors import InputError
from groupwork.formats.archive import Archive
from groupwork.formats.tables.limits import ODS_CONTENT, check_workbook, column_number, ods_cells, ods_rows

_ERROR = re.compile(rb'(<c [^>]*)t="e"')
_ODS_TIME = re.compile(rb'office:value-type="time" office:time-value="(-?)PT(\d+)H(\d+)M([\d.]+)S"')
_ODS_ERROR = re.compile(rb' office:string-value=""(?=[^>]*value-type="error")')
_NO_RESULT = re.compile(rb'<c (?![^>]*t="str")[^>]*+><f[^>]*?(?:/>|>[^<]*+</f>)(?:<v ?/>|<v></v>)?</c>')
_MERGED = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})"')
Block = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class Tab:
    """One sheet, from its first row. `merged` has the rows and columns of each merged cell."""

    name: str
    cells: pl.DataFrame
    merged: list[Block]
    hidden: bool


def read_tabs(data: bytes, name: str) -> Iterator[Tab]:
    import fastexcel

    try:
        data, merged = _prepared(data, name) if zipfile.is_zipfile(io.BytesIO(data)) else (data, {})
        book = fastexcel.read_excel(data)
        for number, tab in enumerate(book.sheet_names):
            sheet = book.load_sheet(tab, header_row=None, skip_rows=0, dtypes="string")
            left = sheet.selected_columns[0].absolute_index if sheet.width else 0
            blocks = [
                (rows, slice(columns.start - left, columns.stop - left))
                for rows, columns in merged.get(number, ())
                if rows.start < sheet.height and 0 <= columns.start - left < sheet.width
            ]
            yield Tab(tab, sheet.to_polars(), blocks, sheet.visible != "visible")
    except (fastexcel.FastExcelError, RuntimeError, etree.XMLSyntaxError, KeyError):
        raise InputError(
            f"{name} is not a workbook that can be read. Open it and save it again as .xlsx."
        ) from None


def _prepared(data: bytes, name: str) -> tuple[bytes, dict[int, list[Block]]]:
    """The workbook with its errors and ODS times as text, and each sheet's merged cells."""
    archive = Archive(data, name)
    parts = {part.filename: archive.read(part) for part in archive.parts}
    check_workbook(parts, name)
    if xml := parts.get(ODS_CONTENT, b""):
        merged = dict(enumerate(_ods_merged(xml)))
        timed = _ODS_TIME.sub(rb'office:value-type="date" office:date-value="1899-12-31 \1\2:\3:\4"', xml)
        mended = {ODS_CONTENT: _ODS_ERROR.sub(b"", timed)} if timed != xml or b'"error"' in xml else {}
    else:
        paths = _sheet_paths(parts)
        _check_calculated([parts[path] for path in paths], parts["xl/workbook.xml"], name)
        merged = {number: _xlsx_merged(parts[path]) for number, path in enumerate(paths)}
        mended = {p: _ERROR.sub(rb'\1t="str"', parts[p]) for p in paths if b't="e"' in parts[p]}
    if not mended:
        return data, merged
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as copy:
        for path, content in (parts | mended).items():
            copy.writestr(path, content)
    return buffer.getvalue(), merged


def _sheet_paths(parts: Mapping[str, bytes]) -> list[str]:
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    book, links = (
        etree.fromstring(parts[f"xl/{p}"], parser) for p in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    targets = {link.get("Id"): str(PurePosixPath("/xl", link.get("Target", "")))[1:] for link in links}
    spelt = {path.replace("\\", "/").lower(): path for path in parts}
    ids = (
        str(value)
        for sheet in book.iterfind("{*}sheets/{*}sheet")
        for key, value in sheet.items()
        if str(key).endswith("}id")
    )
    return [spelt[targets[link].lower()] for link in ids]


def _check_calculated(sheets: list[bytes], book: bytes, name: str) -> None:
    """A program that writes formulas leaves their results empty, or 0, for a spreadsheet to fill in."""
    sheets = [xml for xml in sheets if b"</f>" in xml]
    zeros = all(xml.count(b"</f>") == xml.count(b"</f><v>0</v>") for xml in sheets)
    if (sheets and zeros and b'fullCalcOnLoad="1"' in book) or any(map(_NO_RESULT.search, sheets)):
        raise InputError(f"{name} has formulas that were never calculated. Open it, recalculate and save it.")


def _xlsx_merged(xml: bytes) -> list[Block]:
    return [
        (slice(int(top) - 1, int(bottom)), slice(column_number(left) - 1, column_number(right)))
        for left, top, right, bottom in _MERGED.findall(xml, max(xml.rfind(b"sheetData>"), 0))
    ]


def _ods_merged(xml: bytes) -> Iterator[list[Block]]:
    for rows in ods_rows(xml):
        blocks = []
        for top, bottom, row in rows:
            for left, _, cell in ods_cells(row) if b'-spanned="' in row else ():
                if spans := dict(re.findall(rb'-(rows|columns)-spanned="(\d{1,9})', cell)):
                    down, across = (int(spans.get(side, 1)) for side in (b"rows", b"columns"))
                    blocks.append((slice(top, max(bottom, top + down)), slice(left, left + across)))
        yield blocks

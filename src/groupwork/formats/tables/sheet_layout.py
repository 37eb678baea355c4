"""The size and merged cells of a workbook's sheets, read with lxml before any cell is loaded.

fastexcel loads a sheet as a full rectangle, and ends the whole process if that does not fit in memory. So
the limits must be checked first. It does not report merged cells either.
"""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lxml import etree
from xlsxwriter.utility import xl_cell_to_rowcol

Block = tuple[slice, slice]
"""The rows and columns of a merged cell, counted from 0."""

_FILLED_CELL_PLACES = etree.XPath("*[*]/@r", smart_strings=False)
_SHARED_TEXT_NUMBERS = etree.XPath("*[@t='s']/*/text()", smart_strings=False)
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_SHORT_TEXT = 200


@dataclass
class SheetLayout:
    """`height` and `width` reach to the last filled cell. `text_size` counts a shared text in each cell."""

    height: int = 0
    width: int = 0
    text_size: int = 0
    merged: list[Block] = field(default_factory=list)


def shared_text_lengths(xml: bytes) -> list[int]:
    """The length of each text that an .xlsx file stores once; [] if none is long enough to matter."""
    lengths = [sum(map(len, item.itertext())) for item in _elements(xml, "{*}si")] if xml else []
    return lengths if max(lengths, default=0) > _SHORT_TEXT else []


def xlsx_layout(xml: bytes, text_lengths: Sequence[int]) -> SheetLayout:
    """Measure one sheet of an .xlsx file. `text_lengths` is from `shared_text_lengths`."""
    layout, row_number, column_letters = SheetLayout(), 0, set[str]()
    for element in _elements(xml, "{*}row", "{*}mergeCell"):
        if corners := element.get("ref"):
            (top, left), (bottom, right) = (xl_cell_to_rowcol(corners.split(":")[i]) for i in (0, -1))
            layout.merged.append((slice(top, bottom + 1), slice(left, right + 1)))
            continue
        row_number = int(element.get("r", row_number + 1))
        if not len(element):
            continue
        places: Any = _FILLED_CELL_PLACES(element)
        if places:
            column_letters.update([place.rstrip("0123456789") for place in places])
            layout.height = max(layout.height, xl_cell_to_rowcol(places[-1])[0] + 1)
        elif any(map(len, element)):  # Cells need not state their places.
            layout.height, layout.width = max(layout.height, row_number), max(layout.width, len(element))
        if text_lengths:
            numbers: Any = _SHARED_TEXT_NUMBERS(element)
            layout.text_size += sum(text_lengths[int(number)] for number in numbers if number.isdigit())
    layout.width = max([layout.width, *(xl_cell_to_rowcol(f"{name}1")[1] + 1 for name in column_letters)])
    return layout


def ods_layouts(xml: bytes) -> Iterator[SheetLayout]:
    """Measure each sheet of an .ods file, in which a row or cell says how often it repeats."""
    layout, top = SheetLayout(), 0
    for element in _elements(xml, f"{_ODS_TABLE}table-row", f"{_ODS_TABLE}table"):
        if element.tag == f"{_ODS_TABLE}table":
            yield layout
            layout, top = SheetLayout(), 0
            continue
        left, rows = 0, _ods_count(element, "rows-repeated")
        for cell in element:
            right = left + _ods_count(cell, "columns-repeated")
            if cell.get(_ODS_VALUE_TYPE):
                layout.height, layout.width = top + rows, max(layout.width, right)
            down, across = _ods_count(cell, "rows-spanned"), _ods_count(cell, "columns-spanned")
            if down > 1 or across > 1:
                layout.merged.append((slice(top, top + max(rows, down)), slice(left, left + across)))
            left = right
        top += rows


def _ods_count(element: Any, what: str) -> int:
    return int(element.get(f"{_ODS_TABLE}number-{what}", 1))


def _elements(xml: bytes, *tags: str) -> Iterator[Any]:
    """Each element with one of the tags, which is then dropped so that the tree stays small."""
    for _, element in etree.iterparse(io.BytesIO(xml), tag=tags, resolve_entities=False, no_network=True):
        yield element
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]

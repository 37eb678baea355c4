"""How large a table may be, and how large a workbook would be once its sheets are laid out."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.words import count
from groupwork.formats.text import MAX_BYTES, check_size

MAX_ROWS, MAX_COLUMNS, MAX_TABLE_CELLS = 15_000_000, 5_000, 60_000_000
SPARSE_CELLS = 2_000_000
ODS_CONTENT = "content.xml"
Shape = tuple[int, int]
Placed = tuple[int, int, bytes]


def check_shape(name: str, height: int, width: int, size: int = MAX_BYTES) -> None:
    """Empty cells take memory too, so a table of `size` bytes may not span far more cells than that."""
    if height > MAX_ROWS or width > MAX_COLUMNS or height * width > MAX_TABLE_CELLS:
        raise InputError(
            f"{name} has {count(height, 'row')} and {count(width, 'column')}; the limits are "
            f"{MAX_COLUMNS:,} columns, {MAX_ROWS:,} rows and {MAX_TABLE_CELLS:,} cells. "
            "Split it up, or delete stray cells."
        )
    if height * width > _most_cells(size):
        raise InputError(
            f"{name} spans over {SPARSE_CELLS:,} cells, nearly all of them empty. "
            "Delete the stray cells far to the right or far down."
        )


def _most_cells(size: int) -> int:
    return min(MAX_TABLE_CELLS, max(SPARSE_CELLS, 4 * size))


def check_workbook(parts: Mapping[str, bytes], name: str) -> None:
    """A sheet is read as a full rectangle, and a text that is stored once is copied into all its cells."""
    lengths: list[int] = []
    cells, text, size = 0, 0, sum(map(len, parts.values()))
    for path, xml in sorted(parts.items(), key=lambda part: "sharedstrings" not in part[0].lower()):
        if "sharedstrings" in path.lower():
            lengths = list(map(len, xml.split(b"</si>")))
            continue
        for height, width in _ods_shapes(xml) if path == ODS_CONTENT else _xlsx_shapes(xml):
            cells += height * width
            check_shape(name, cells // width, width, size)
        # Only a text that is much longer than the cell that refers to it can add much.
        if (longest := max(lengths, default=0)) > 200 and text + longest * xml.count(
            b't="s"'
        ) > MAX_BYTES // 10:
            used = Counter(re.findall(rb't="s"[^<]{0,99}<v>(\d{1,9})<', xml))
            text += sum(lengths[int(i)] * n for i, n in used.items() if int(i) < len(lengths))
            check_size(f"{name}, unpacked,", text)


def column_number(letters: bytes) -> int:
    """A is 1, and AA is 27."""
    return sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))


def _xlsx_shapes(xml: bytes) -> Iterator[Shape]:
    """Counts a sheet as at least A to Z wide, so that only unusual cells need a look."""
    if b"sheetData" not in xml:
        return
    text = pl.Series([xml.decode(errors="replace")])

    def found(pattern: str, part: str) -> list[str]:
        """A part of each place that fits, unless its cell is only formatted and so closes its own tag."""
        places: pl.Series = text.str.extract_all(f' r="{pattern}"[^>/]*>')[0]
        return places.str.extract(part, 0).unique().to_list()

    widths = [column_number(letters.encode()) for letters in found("[A-Z]{2,3}[0-9]*", "[A-Z]+")]
    heights = []
    if unplaced := text.str.contains("<c(?:[/>]| [^r])")[0]:  # Cells need not state their places.
        rows = xml.partition(b"</sheetData")[0].split(b"<row")[1:]
        widths, heights = widths + [row.count(b"<c") for row in rows], [len(rows)]
    width = max([26, *widths])
    # Only a row's number with as many digits as the limit can matter.
    digits = len(str(_most_cells(len(xml)) // width))
    heights += map(int, found(f"[A-Z]{{{int(not unplaced)},3}}[0-9]{{{digits},10}}", "[0-9]+"))
    yield max([1, *heights]), width


def _ods_shapes(xml: bytes) -> Iterator[Shape]:
    """The empty rows and cells at the end, often a million, do not count."""
    for rows in ods_rows(xml):
        height, width = 0, 1
        for _, bottom, row in rows:
            if (last := row.rfind(b"office:value-type")) >= 0:
                height = bottom
                width = max([width, *(right for _, right, _ in ods_cells(row[: row.find(b">", last)]))])
        yield height, width


def ods_rows(xml: bytes) -> Iterator[Iterator[Placed]]:
    """The rows of each sheet."""
    return (
        _placed(re.split(rb"<table:table-row(?!-|s)", sheet)[1:]) for sheet in xml.split(b"<table:table ")[1:]
    )


def ods_cells(row: bytes) -> Iterator[Placed]:
    return _placed(re.split(rb"<table:(?:covered-)?table-cell", row)[1:])


def _placed(elements: list[bytes]) -> Iterator[Placed]:
    """Each row or cell, after where it starts and ends: it says how often it repeats."""
    at = 0
    for element in elements:
        found = re.match(rb'[^>]*?-repeated="(\d{1,18})', element)
        yield at, (at := at + (int(found[1]) if found else 1)), element

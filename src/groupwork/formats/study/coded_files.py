"""Reading one file of coded observations, in whichever of the supported formats it is."""

import mimetypes
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.study import REQUIRED, TABLES
from groupwork.data.words import listing, normalise_name
from groupwork.formats.elan import text_export
from groupwork.formats.elan.eaf import read_eaf
from groupwork.formats.elan.tiers import Document
from groupwork.formats.readers import Evidence, Reader, UnknownFormatError, choose_reader
from groupwork.formats.study import boris, grid, tables
from groupwork.formats.study.draft_table import STAMP
from groupwork.formats.tables.reader import SUFFIXES, Sheet, read_sheets
from groupwork.formats.text import encoding_notes

ELAN_SUFFIXES = (".eaf", ".etf")
SIDE_TABLES = ("ratings", "tasks", "members")
USE_LISTEN = "To rate a transcript or a recording, use `groupwork listen`."
_TALK_SUFFIXES = (".vtt", ".srt", ".docx", ".m4a", ".flac", ".ogg", ".mkv", ".webm")


@dataclass(frozen=True, eq=False)
class Part:
    """What a file, or one sheet of a workbook, holds.

    Attributes:
        format: The name of its reader, or "unknown".
        file: Its name in messages.
        name: What its group and task are read from, if its contents do not give them.
        documents: Its tiered annotations, if it comes from ELAN.
        tables: Its tables, under the names that a study gives them.
        unread: Titles of columns that were left out.
        further: Titles of the user's own columns of events, which are kept.
        notes: What had to be guessed in reading it.
    """

    format: str = "unknown"
    file: str = ""
    name: str = ""
    documents: list[Document] = field(default_factory=list)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    further: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _read_grid(sheet: Sheet) -> Part:
    events, ratings, unread = grid.read_grid(sheet)
    return Part(tables={"events": events} | ({} if ratings is None else {"ratings": ratings}), unread=unread)


def _read_events(sheet: Sheet) -> Part:
    events = tables.read_study_table("events", sheet).drop(STAMP, strict=False)
    further = [column for column in events.columns[1:] if column not in TABLES["events"]]
    return Part(tables={"events": events}, further=further)


def _read_side_table(kind: str, sheet: Sheet) -> Part:
    return Part(tables={kind: tables.read_study_table(kind, sheet)})


def _is_side_table(kind: str, sheet: Sheet) -> bool:
    """Side tables may have further columns, so a table of ratings is one even if it also lists students."""
    return kind == next((name for name in SIDE_TABLES if tables.has_columns_of(name, sheet)), None)


SheetReader = Reader[Sheet, Part]
READERS: list[SheetReader] = [
    Reader(
        "boris-aggregated", boris.is_aggregated, lambda s: Part(tables={"events": boris.read_aggregated(s)})
    ),
    Reader("boris-tabular", boris.is_tabular, lambda s: Part(tables={"events": boris.read_tabular(s)})),
    Reader("elan-wide", text_export.is_wide, lambda s: Part(documents=text_export.read_wide(s))),
    Reader("events", tables.is_events, _read_events, Evidence.COLUMNS),
    Reader("grid", grid.is_grid, _read_grid, Evidence.LAYOUT),
    Reader(
        "elan-long", text_export.is_long, lambda s: Part(documents=text_export.read_long(s)), Evidence.WEAK
    ),
    *(
        Reader(kind, partial(_is_side_table, kind), partial(_read_side_table, kind), Evidence.WEAK)
        for kind in SIDE_TABLES
    ),
]
_BY_NAME = {reader.name: reader for reader in READERS}


def read_coded_file(path: Path, name: str | None = None) -> list[Part]:
    """Read a file, giving a part for each sheet. `name` is what messages call it.

    A sheet that no reader recognises has the format "unknown". If all are so, UnknownFormatError is raised.
    """
    name, suffix = name or path.name, path.suffix.lower()
    if suffix in ELAN_SUFFIXES:
        document = read_eaf(path, name)
        return [Part(suffix[1:], name, document.name, [document])]
    if suffix not in SUFFIXES and path.exists():
        media_type = mimetypes.guess_type(path)[0] or ""
        if suffix in _TALK_SUFFIXES or media_type.startswith(("audio/", "video/")):
            raise UnknownFormatError(f"{name} holds no codes. {USE_LISTEN}")
        raise UnknownFormatError(
            f"{name} is not a kind of file that is read here. "
            f"Codes come in {', '.join(ELAN_SUFFIXES + SUFFIXES)}."
        )
    with encoding_notes() as notes:
        sheets = [sheet for sheet in read_sheets(path) if len(sheet.cells) or sheet.titles]
    if not sheets:
        raise UnknownFormatError(f"{name} is empty.")
    readers = _sheet_readers([sheet for sheet in sheets if not sheet.hidden], path.stem)
    if not readers:
        raise UnknownFormatError(" ".join([_unknown_format_message(sheets[0], name), *notes]))
    return [replace(_read_sheet(s, readers.get(s), path, len(readers) > 1), notes=notes) for s in sheets]


def _sheet_readers(sheets: Sequence[Sheet], file_stem: str) -> dict[Sheet, SheetReader]:
    """The reader of each sheet that has one. A sheet of notes beside a table changes nothing."""
    readers = {sheet: reader for sheet in sheets if (reader := _reader_for(sheet, _table_name(sheet, "")))}
    table_name = normalise_name(file_stem)
    if len(readers) > 1 or table_name not in TABLES:
        return readers
    # A file called "ratings", say, holds that table: on the sheet most like one, whatever its faults.
    titled = [sheet for sheet in sheets if sheet.header(tables.TITLES, REQUIRED[table_name]) is not None]
    likeliest = [*readers, *titled, *sheets][:1]
    return {s: reader for s in likeliest if (reader := _reader_for(s, _table_name(s, file_stem)))}


def _table_name(sheet: Sheet, file_stem: str) -> str:
    """The study's table that a sheet, or else its file, is named after; "" if none."""
    names = (normalise_name(sheet.tab or ""), normalise_name(file_stem))
    return next((name for name in names if name in TABLES), "")


def _reader_for(sheet: Sheet, table_name: str) -> SheetReader | None:
    """A sheet named after a side table is that table. One named "events" may hold codes in any format."""
    if table_name in SIDE_TABLES:
        return _BY_NAME[table_name]
    reader = choose_reader(READERS, sheet, sheet.name)
    if table_name == "events" and (reader is None or reader.name in SIDE_TABLES):
        return _BY_NAME["events"]
    return reader


def _read_sheet(sheet: Sheet, reader: SheetReader | None, path: Path, one_of_several: bool) -> Part:
    if reader is None:
        return Part(file=f"{sheet.name} (hidden)" if sheet.hidden else sheet.name, name=path.stem)
    if path.suffix.lower() == ".xls" and reader.name in ("grid", *TABLES) and _has_empty_cells(sheet):
        raise InputError(
            f"{sheet.name} has empty cells, which in the old .xls format cannot be told from merged cells "
            "and formulas' errors. Save it as .xlsx."
        )
    if one_of_several:
        name = _table_name(sheet, "") or f"{path.stem}/{sheet.tab}"
    else:
        name = _table_name(sheet, path.stem) or path.stem
    return replace(reader.read(sheet), format=reader.name, file=sheet.name, name=name)


def _has_empty_cells(sheet: Sheet) -> bool:
    """Whether there are empty cells below the header, which is taken to be the fullest of the first rows."""
    filled = [sum(map(bool, row)) for row in sheet.top()]
    return any(sheet.cells.slice(filled.index(max(filled))).null_count().row(0))


def _unknown_format_message(sheet: Sheet, name: str) -> str:
    """Names the missing column if the sheet is nearly a table of events, and else lists the formats."""
    needed = REQUIRED["events"]
    if any(sheet.header(tables.TITLES, rest) is not None for rest in combinations(needed, len(needed) - 1)):
        has_speech = sheet.header(tables.TITLES, ["text"]) is not None
        return " ".join([sheet.lacking(tables.TITLES, needed), *([USE_LISTEN] if has_speech else [])])
    return (
        f"{name} is not an ELAN or BORIS export, a grid of students by minutes, or a table with the "
        "columns group, task, student, code, start_s and end_s. "
        f"It begins: {listing((cell[:40] for cell in sheet.top()[0] if cell), 12)}. {USE_LISTEN}"
    )

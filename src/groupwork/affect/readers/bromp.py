"""BROMP field observations: the HART app's own files, and tables with its column titles."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import polars as pl

from groupwork.affect.readers.modality_table import with_checked_times
from groupwork.data.errors import InputError
from groupwork.data.words import column_key, count
from groupwork.formats.tables.reader import Sheet
from groupwork.formats.tables.timestamps import from_unix
from groupwork.formats.tables.values import parse_numbers

_SYNONYMS = {
    "session": ("studentid", "student_id", "student"),
    "msoffsetfromstart": ("ms_offset_from_start",),
    "t_s": (),
    "label": ("affect",),
    "observer": ("coder", "username"),
    "subject": (),
}
_NOT_CODED = ["na", "n/a", "?"]
_PAPERS_NAMES = {"concentrating": "engaged", "concentration": "engaged", "engaged concentration": "engaged"}


@dataclass(frozen=True, eq=False)
class ObservationFile:
    """One file's observations.

    Attributes:
        rows: `session, t_s, label, observer`, and `subject` if the file has it.
        started_at: The time of day at which `t_s` was 0, if the file says.
    """

    path: Path
    rows: pl.DataFrame
    started_at: datetime | None = None
    notes: tuple[str, ...] = ()


def _split_hart_header(sheet: Sheet) -> tuple[Sheet, dict[str, str]]:
    """A HART file's table of observations, and the header fields above it. Other sheets pass unchanged.

    HART begins each line of titles with a marker, so the values below stand one column to the left.
    """
    top = sheet.top()
    marked = {column_key(row[0][:200]): i for i, row in reversed(list(enumerate(top[:-1])))}
    if (data := marked.get("file_data_key")) is None:
        return sheet, {}
    head = marked.get("file_header_key")
    header = {} if head is None else dict(zip(map(column_key, top[head][1:]), top[head + 1], strict=False))
    cells = sheet.cells.slice(data + 1)
    for row in cells.filter(pl.nth(1).str.contains(r"(?i)^file (header|data) key"))["_row"].head(1):
        raise InputError(f"{sheet.name}, row {row}: a second HART file begins here. Save each by itself.")
    return replace(sheet, cells=cells, titles=(*top[data][1:], "")), header


def _required_columns(sheet: Sheet) -> list[str] | None:
    """The sheet's columns of student, affect and time, if it has all three."""
    options = (["session", "label", time] for time in ("msoffsetfromstart", "t_s"))
    return next((titles for titles in options if sheet.header(_SYNONYMS, titles) is not None), None)


def is_bromp(sheet: Sheet) -> bool:
    return _required_columns(_split_hart_header(sheet)[0]) is not None


def read_bromp(sheet: Sheet, path: Path) -> list[ObservationFile]:
    """The observations, with labels in lower case. If the file names no observer, its own name serves."""
    sheet, header = _split_hart_header(sheet)
    table = sheet.table(_SYNONYMS, _required_columns(sheet) or [])
    label = pl.col("label").cast(pl.String).str.normalize("NFKC").str.to_lowercase().str.strip_chars(". ")
    coded = table.with_columns(label.replace(_PAPERS_NAMES)).filter(~label.is_in(_NOT_CODED))
    if not len(coded):
        raise InputError(f"{sheet.name} has no observation with an affect. Check its affect column.")
    if "msoffsetfromstart" in coded:
        # Milliseconds are whole, so 60.123 is a spreadsheet's way to write 60123.
        ms = pl.col("msoffsetfromstart").cast(pl.String)
        has_thousands_mark = ms.str.contains(r"^[1-9]\d{0,2}([.,\s]\d{3})+$")
        coded = coded.with_columns(
            pl.when(has_thousands_mark).then(ms.str.replace_all(r"\D", "")).otherwise(ms)
        )
        coded = parse_numbers(coded, ["msoffsetfromstart"], sheet.name)
        for row in coded.filter(pl.col("msoffsetfromstart").is_null())["_row"].head(1):
            raise InputError(
                f'{sheet.name}, row {row}: "msoffsetfromstart" is empty. Fill it in or remove the row.'
            )
        coded = coded.with_columns(t_s=pl.col("msoffsetfromstart") / 1000)
    observer = pl.col("observer").cast(pl.String) if "observer" in coded else pl.lit(None, pl.String)
    rows = with_checked_times(coded, sheet.name).select(
        "session",
        "t_s",
        "label",
        observer.fill_null(header.get("username") or sheet.tab or path.stem).alias("observer"),
        pl.col("^subject$").cast(pl.String),
    )
    note = f"{sheet.name}: left out {count(len(table) - len(coded), 'row')} with no affect coded."
    # It is NTPFAIL where the phone could not reach a time server.
    start = re.search(r"\d{13}$", header.get("ntptimestamp_ms", ""))
    return [
        ObservationFile(
            path,
            rows,
            from_unix(int(start[0]) / 1000) if start else None,
            (note,) if len(coded) < len(table) else (),
        )
    ]

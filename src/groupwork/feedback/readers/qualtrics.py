"""Qualtrics exports, recognised by their structure so that the survey's language does not matter.

An export has up to three header rows, and people delete any of them, and any of the columns:

    StartDate                 Q2                       short names, never translated (V1, V2, ... if legacy)
    Anfangsdatum              Was gefällt dir?         titles, in the survey's language
    {"ImportId":"startDate"}  {"ImportId":"QID2_TEXT"} import ids, only in current CSV and TSV files
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from groupwork.feedback.readers.columns import Column, Content, Survey, columns_below, is_no_comment
from groupwork.formats.readers import Reader
from groupwork.formats.tables.reader import Sheet

_HEADER_ROWS = 10
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:\s*["']([^"']*)""")
# The short names and import ids of what Qualtrics itself records about a response.
_METADATA = re.compile(
    r"(start|end|recorded)Date|status|IPAddress|progress|duration( \(in seconds\))?|finished"
    r"|response(Id|Set)|_recordId|recipient(LastName|FirstName|Email)|external(Data)?Reference"
    r"|location(Latitude|Longitude|Accuracy)|distributionChannel|userLanguage|V([1-9]|10)",
    re.IGNORECASE,
)
# Unlike "Status" or "Progress", these are no titles that a person would give a column.
_DISTINCTIVE = {"StartDate", "EndDate", "RecordedDate", "ResponseId", "ResponseID", "IPAddress"}
_NUMBERED = re.compile(r"(\d+_)?(Q|QID|V)\d+([._#]\w+)*")
_NUMBER_DATE_OR_ID = re.compile(r"[\d\W]*\d[\d\W]*(T[\d\W]+Z?|[AP]M)?|R_\w+")


class _Header(NamedTuple):
    """The positions in `Sheet.top()` of the header rows. One row may serve as both names and titles."""

    names: int
    titles: int
    import_ids: int | None = None


def _find_header(sheet: Sheet) -> _Header | None:
    top = sheet.top()
    for position, row in enumerate(top[1:_HEADER_ROWS], 1):
        if any(map(_IMPORT_ID.match, row)):
            return _Header(max(position - 2, 0), position - 1, position)
    for position, names in enumerate(top[:_HEADER_ROWS]):
        is_distinctive = bool(_DISTINCTIVE & set(names))
        if is_distinctive or any(map(_NUMBERED.fullmatch, names)):
            if _starts_with_titles(names, top[position + 1 :]):
                return _Header(position, position + 1)
            return _Header(position, position) if is_distinctive else None
    return None


def _starts_with_titles(names: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first of the rows under the short names holds titles, and not the first response.

    It does if it is all words, and stands above a column of numbers, dates or ids. With no such column,
    each of its cells must end as a question does.
    """
    if len(rows) < 2:
        return False
    # A question may have any title, even a number, so Qualtrics's own columns decide where there are some.
    named = [i for i, name in enumerate(names) if name in _DISTINCTIVE or name == "V1"]
    named = named or [i for i, name in enumerate(names) if name]
    first, responses = rows[0], rows[1:]
    if any(is_no_comment(first[i]) or _NUMBER_DATE_OR_ID.fullmatch(first[i]) for i in named):
        return False
    answers = ([row[i] for row in responses if row[i]] for i in named)
    if any(given and all(map(_NUMBER_DATE_OR_ID.fullmatch, given)) for given in answers):
        return True
    titles = [re.sub(r"<[^<>]*>|&nbsp;", "", first[i]).strip() for i in named]
    return all(title.endswith(("?", ":", "\uff1f", "\u061f")) for title in titles)


def read_qualtrics(sheet: Sheet, wanted: Sequence[str]) -> Survey:
    """The export's columns under their titles, each marked with what its import id or short name says."""
    header = _find_header(sheet)
    assert header is not None
    top = sheet.top()
    columns = columns_below(sheet, header.titles, skip=int(header.import_ids is not None))
    for column in columns:
        name = top[header.names][column.number - 1]
        import_id = header.import_ids and _IMPORT_ID.match(top[header.import_ids][column.number - 1])
        _declare(column, import_id[1] if import_id else name)
        column.short_name = name
    names = {name for name in top[header.names] if name}
    if header.import_ids is None and header.titles != header.names and not names & {*_DISTINCTIVE, "V1"}:
        row = sheet.cells["_row"][header.titles]
        return Survey(columns, notes=(f"{sheet.name}: row {row} was read as the questions, not as answers.",))
    return Survey(columns)


def _declare(column: Column, key: str) -> None:
    """Mark a column as metadata or as a text box, going by its import id or else its short name."""
    if key.lower() in ("responseid", "_recordid"):
        column.title = "Response ID"  # In any language, this is the column of ids.
    # Text iQ adds columns such as QID2_TEXT_eae5a8Topics, and _DO is the order in which options were shown.
    if _METADATA.fullmatch(key) or re.search(r"_TEXT_\w+$|_DO(_\d+)?$", key):
        column.declared = Content.METADATA
    elif key.endswith("_TEXT"):
        column.declared = Content.COMMENTS


LAYOUT: Reader[Sheet, Survey] = Reader(
    "Qualtrics export", lambda sheet: _find_header(sheet) is not None, read_qualtrics
)

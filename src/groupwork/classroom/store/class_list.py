"""A class list, pasted or from a file."""

import re
from collections import Counter

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.words import listing, normalise_name
from groupwork.formats.study.tables import TITLES
from groupwork.formats.tables.reader import Sheet, parse_sheets

MAX_STUDENTS = 500
MAX_NAME = 80
_TITLES = {
    "first": ["first name", "firstname", "given name", "forename", "preferred name"],
    "last": ["last name", "lastname", "family name", "surname"],
    "student name": ["full name", "pupil name", "name", "names", "student", "students", "pupil", "pupils"],
    "group": [*TITLES["group"], "table"],
}
_BULLET = re.compile(r"^(?:\d{1,3}[.)]|[-*\u2022])\s+")
_HEADING = re.compile(r"^(?:class|period|year|grade)\b|\b(?:class list|roster)\b", re.I)
_NOBODY = re.compile(r"\W*|(?:grand )?total(?: students| pupils)?\W*\d*", re.I)
_GROUP = re.compile(r"(?:group|team|table)(?:\b|\d)", re.I)
_NO_GROUP = re.compile(r"\W*|n/?a|nan|absent|#[A-Z/0]+[!?]?", re.I)
_ERROR_CELL = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")
Entry = tuple[str, str | None]


def clean_name(name: str, what: str = "name") -> str:
    name = name.replace("\u2019", "'")  # Phones and word processors curl the mark in O'Neil.
    name = " ".join("".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in name).split())
    if not name:
        raise InputError(f"The {what} is empty. Fill it in.")
    if len(name) > MAX_NAME:
        raise InputError(f'The {what} "{name[:30]}..." is over {MAX_NAME} characters long. Shorten it.')
    return name


def read_class_list(data: bytes, file_name: str) -> list[Entry]:
    """Each student's name, and group if the list has a column of them."""
    sheets = [sheet for sheet in parse_sheets(data, file_name) if len(sheet.cells)] if data.strip() else []
    sheets = [sheet for sheet in sheets if not sheet.hidden] or sheets
    if any(len(sheet.cells) > 2 * MAX_STUDENTS for sheet in sheets):
        raise InputError(f"A class holds up to {MAX_STUDENTS} students. Split the list.")
    titled = [entries for sheet in sheets if (entries := _titled(sheet)) is not None]
    if len(titled or sheets) > 1:
        raise InputError(f"{file_name} has lists on several sheets. Paste the names of one class instead.")
    entries = titled[0] if titled else _untitled(sheets[0].cells) if sheets else []
    entries = [(name, group) for name, group in entries if not _NOBODY.fullmatch(name)]
    groups = {normalise_name(group): _group(group) for _, group in reversed(entries) if group}
    entries = [
        (clean_name(_BULLET.sub("", name)), group and groups[normalise_name(group)])
        for name, group in entries
    ]
    if failed := next((found[0] for name, _ in entries if (found := _ERROR_CELL.search(name))), None):
        raise InputError(f'{file_name} has "{failed}" in place of a name. Mend that cell\'s formula.')
    if not entries:
        raise InputError("There are no names. Paste them, one on each line, or choose a file.")
    times = Counter(normalise_name(name) for name, _ in entries)
    if twice := {normalise_name(name): f'"{name}"' for name, _ in entries if times[normalise_name(name)] > 1}:
        raise InputError(
            f"The list has {listing(twice.values())} more than once. Add an initial to tell them apart."
        )
    return entries


def _group(name: str) -> str | None:
    if number := re.fullmatch(r"(\d{1,9})(?:[.,]0*)?", name):
        return f"Group {int(number[1])}"
    return None if _NO_GROUP.fullmatch(name) else clean_name(name.rstrip(":."), "group")


def _titled(sheet: Sheet) -> list[Entry] | None:
    """The list under a row of titles, or None if there is no such row."""
    for required in (["first"], ["student name"], ["last"]):
        if (position := sheet.header(_TITLES, required)) is None:
            continue
        if sum(map(bool, sheet.top()[position])) == 1:  # One title may stand over "Surname, First name".
            return _untitled(sheet.below(position), one_each=True)
        rows = sheet.table(_TITLES, required).cast(pl.String).iter_rows(named=True)
        return [(_whole_name(row), row.get("group")) for row in rows]
    return None


def _whole_name(row: dict[str, str | None]) -> str:
    """A column called "Name" holds the whole name, or the part that no other column has."""
    first, name, last = (row.get(part) or "" for part in ("first", "student name", "last"))
    if first and last:
        return f"{first} {last}"
    return name if set((first + last).split()) <= set(name.split()) else f"{first} {name} {last}".strip()


def _untitled(cells: pl.DataFrame, one_each: bool = False) -> list[Entry]:
    table = cells.drop("_row").rows()
    rows = [[str(cell) for cell in row if cell] for row in table]
    if rows and not one_each and _HEADING.search(rows[0][0]):
        table, rows = table[1:], rows[1:]
    if len(rows) > 1 and len(rows[0]) > 1 and all(map(_GROUP.match, rows[0])):  # A column for each group.
        return [
            (name, group) for group, *names in zip(*table, strict=True) for name in names if name and group
        ]
    entries: list[Entry] = []
    heading = None
    for row in rows:
        if _GROUP.match(row[0]):  # "Group 1" above its names, or "Group 1: Ann, Bo".
            heading, _, first = row[0].partition(":")
            names = [first.strip(), *row[1:]] if first else [_one_name(row[1:], listed=False)]
            entries += [(name, heading) for name in names]
        elif len(rows) == 1 and len(row) != 2 and not one_each:
            entries += [(name, None) for name in row]
        else:
            group = next((cell for cell in row if _GROUP.match(cell)), heading)
            listed = (len(rows) > 1 or one_each) and not heading
            entries.append((_one_name([cell for cell in row if cell != group], listed), group))
    return entries


def _one_name(row: list[str], listed: bool) -> str:
    """The name among a row's numbers and addresses. Two cells are one name if `listed`."""
    words = [cell for cell in row if "@" not in cell and re.search(r"[^\W\d]", cell)]
    if len(words) > 2 or (len(words) == 2 and not listed):
        raise InputError(
            f'"{", ".join(row)}" could be one student or several. Put one name on each line, '
            'or add a first row with a title for each column, and "Name" above the names.'
        )
    return " ".join(words or row[:1])

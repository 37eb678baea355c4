"""The first guess at a class list's layout. The teacher sees what it gives, and can change it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from groupwork.classroom.preparation.list_tables import ListTable, Row
from groupwork.data.words import column_key

GROUP_NAME = re.compile(r"(?:group|team|table)(?:\b|\d)", re.I)
LETTER = re.compile(r"[^\W\d_]")
RELATIVES = {"guardian", "parent", "carer", "contact", "mother", "father"}
_NOT_THE_STUDENT = RELATIVES | {
    *("teacher", "tutor", "user", "login", "class", "course", "school", "section", "middle"),
    *("reg", "registration", "year", "form", "age", "ethnic", "teaching"),
}
_IDENTIFIERS = {"id", "upn", "uln", "email", "mail", "admission"}
_GROUPS = {"group", "groups", "team", "teams", "table", "gruppe", "groupe", "grupo"}
_FIRST_NAMES = {"firstname", "forename", "forenames", "vorname", "prénom", "nombre"}
_SURNAMES = {"lastname", "surname", "nachname", "nom", "apellido", "apellidos"}
_STUDENTS = {"student", "students", "pupil", "pupils", "learner", "learners", "child", "participant"}
_GENDERS = {"m", "f", "x", "male", "female", "boy", "girl"}
_TITLE_ROWS = 30


@dataclass(frozen=True)
class Layout:
    """Which columns of a table hold what. Columns count from 0, and None is no column.

    Attributes:
        name: The whole name or, if there is a `surname`, the first name.
        preferred: What a student is called, where that is not their first name.
        fill_down: An empty group cell means the group above.
        every_cell: Each cell is a student, and a group's name heads a row or a column. No column is used.
    """

    name: int | None = None
    surname: int | None = None
    preferred: int | None = None
    group: int | None = None
    fill_down: bool = False
    every_cell: bool = False


def title_words(title: str) -> set[str]:
    """The words of a column's title, in lower case."""
    return set(column_key(title[:100]).split("_"))


def title_meaning(title: str) -> str | None:
    """What a column with this title holds: "first", "surname", "whole", "preferred", "group" or "id"."""
    words = title_words(title)
    if len(words) > 4 or words & _NOT_THE_STUDENT or re.search(r"\d|:.", title):
        return None
    if words & _GROUPS:
        return None if "id" in words else "group"
    if words & _IDENTIFIERS:
        return "id"
    named = bool(words & {"name", "names", "fullname"})
    first = words & _FIRST_NAMES or (named and words & {"first", "given"})
    surname = words & _SURNAMES or (named and words & {"last", "family"})
    if (first and surname) or words == {"last", "first"}:
        return "whole"
    if surname:
        return "surname"
    if words & {"nickname", "known"} or ((named or first) and words & {"preferred", "chosen"}):
        return "preferred"
    if first:
        return "first"
    return "whole" if named or words <= _STUDENTS else None


def title_row(table: ListTable) -> Row | None:
    """The row that titles a column of names. Of several, the one with the most titles that are known."""
    meanings = {row: set(map(title_meaning, row.filled)) - {None} for row in table.rows[:_TITLE_ROWS]}
    titled = [row for row, found in meanings.items() if found - {"group", "id"}]
    return max(titled, key=lambda row: len(meanings[row]), default=None)


def student_sheet(tables: Sequence[ListTable]) -> int:
    """The position of the first sheet with a column titled as names, or else of the longest."""
    titled = (position for position, table in enumerate(tables) if title_row(table))
    return next(titled, max(range(len(tables)), key=lambda position: len(tables[position].rows)))


def guess_layout(table: ListTable) -> Layout:
    """Go by the titles if there are any, and otherwise by what the cells hold."""
    titles = title_row(table)
    body = [row for row in table.rows if not titles or row.number > titles.number]
    if titles and len(titles.filled) > 1:
        layout = _by_titles(titles, body)
    else:  # One title may stand over "Surname, First name".
        layout = _by_content(table, body, one_each=bool(titles))
    groups = [row.cell(layout.group) for row in body if row.cell(layout.name)]
    written = list(filter(None, groups))
    once_each = 1 < len(set(written)) == len(written) <= len(groups) / 2 and bool(groups[0])
    return replace(layout, fill_down=once_each)


def _by_titles(titles: Row, body: list[Row]) -> Layout:
    candidates = defaultdict(list)
    for column, title in enumerate(titles.cells):
        meaning, cells = title_meaning(title), [row.cell(column) for row in body]
        if used := sum(bool(cell if meaning == "group" else LETTER.search(cell)) for cell in cells):
            # Of two columns with the same meaning, the fuller wins, and then one that says "name".
            candidates[meaning].append((-used, "name" not in title_words(title), column))
    best = {meaning: min(found)[-1] for meaning, found in candidates.items()}
    first, surname, whole = (best.get(meaning) for meaning in ("first", "surname", "whole"))
    if whole is not None and None in (first, surname):
        # "Name" holds the whole name, or the part that no other column has.
        part = surname if first is None else first
        contained = sum(row.cell(part).casefold() in row.cell(whole).casefold() for row in body)
        if contained > len(body) / 2:
            first, surname = whole, None
        elif first is None:
            first = whole
        else:
            surname = whole
    preferred = best.get("preferred")
    if first is None:
        first, preferred = preferred, None
    return Layout(first, surname, preferred, best.get("group"))


def _by_content(table: ListTable, body: list[Row], one_each: bool) -> Layout:
    # Where students have e-mail addresses, the rows with none are headings or totals.
    rows = [row for row in body if any("@" in cell for cell in row.cells)]
    has_addresses = bool(rows)
    rows = rows or [row for row in body if len(row.filled) > 1]
    if len(rows) < len(body) / 2 and not has_addresses:
        rows = body
    cells = {c: found for c in table.columns if (found := [row.cell(c) for row in rows if row.cell(c)])}
    cells = {column: found for column, found in cells.items() if len(found) >= len(rows) / 2}
    names = [column for column, found in cells.items() if _could_be_names(found)]
    headed = [row for row in body if GROUP_NAME.match(row.filled[0])]
    if any(len(row.filled) == 1 or ":" in row.filled[0] or names_groups(row) for row in headed):
        return Layout(every_cell=True)
    if has_addresses:  # What follows the addresses is marks.
        last = min(c for c in table.columns if any("@" in row.cell(c) for row in rows))
        names = [column for column in names if column < last] or names
        cells = {c: found for c, found in cells.items() if c < last or all(map(GROUP_NAME.match, found))}
    groups = [c for c, found in cells.items() if set(names) - {c} and _could_be_groups(found)]
    group = groups[-1] if groups else None
    names = [column for column in names if column != group]
    if len(names) > 2 and not (one_each or has_addresses or groups):
        return Layout(every_cell=True)
    if not names:  # Group names in the first column, each written once, or nothing but numbers.
        return Layout(next(iter(cells), None))
    if headed and group is None:
        group = headed[0].cells.index(headed[0].filled[0])
    if len(names) == 1:
        return Layout(names[0], group=group)
    # Google Classroom's sheet of marks has no titles over its surnames and first names.
    from_classroom = any(cell.casefold() == "class average" for row in body for cell in row.cells)
    first, surname = names[1::-1] if table.typed_commas or from_classroom else names[:2]
    return Layout(first, surname, group=group)


def names_groups(row: Row) -> bool:
    """Whether a row has the names of several groups, each over its column."""
    return len(row.filled) > 1 and all(map(GROUP_NAME.match, row.filled))


def _could_be_names(cells: list[str]) -> bool:
    names = [c for c in cells if LETTER.search(c) and "@" not in c and not GROUP_NAME.match(c)]
    return len(names) > len(cells) / 2 and not _are_genders(cells)


def _could_be_groups(cells: list[str]) -> bool:
    repeats = 1 < len(set(cells)) <= len(cells) * 2 / 3
    return all(map(GROUP_NAME.match, cells)) or (repeats and not _are_genders(cells))


def _are_genders(cells: list[str]) -> bool:
    return {cell.casefold() for cell in cells} <= _GENDERS

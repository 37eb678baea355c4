"""What each row of a class list comes to under a layout: a student, or the reason for leaving it out."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from groupwork.classroom.preparation.list_layout import (
    GROUP_NAME,
    LETTER,
    RELATIVES,
    Layout,
    names_groups,
    title_meaning,
    title_row,
    title_words,
)
from groupwork.classroom.preparation.list_tables import ListTable, Row
from groupwork.data.words import normalise_name

_BULLET = re.compile(r"^(?:\d{1,3}[.)]|[-*\u2022])\s+")
_NOT_A_NAME = re.compile(
    r"(?:class|period|year|grade|page) \d|(?:grand )?total\b|(?:printed|number of|class average)\b"
    r"|.*\b(?:class list|roster)\b|(?:date|points|points possible|test student|open classroom)$|.*:",
    re.I,
)
_NO_GROUP = re.compile(r"\W*|n/?a|nan|absent|no groups?|#[A-Z/0]+[!?]?", re.I)
_ERROR_CELL = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")
_NOT_A_STUDENT = "Does not look like a student"


@dataclass(frozen=True)
class Line:
    """A row of the list, or a cell of one, as the teacher checks it.

    Attributes:
        row: The row's number in the file.
        left_out: Why it is not taken for a student; None if it is.
        caution: What she has to mend before the list can be saved.
    """

    row: int
    name: str
    group: str = ""
    left_out: str | None = None
    caution: str | None = None


def read_lines(table: ListTable, layout: Layout) -> list[Line]:
    """A line for each row, or each cell, so that nothing is dropped unseen."""
    titles = title_row(table)
    above = [row for row in table.rows if titles and row.number <= titles.number]
    body, heads = table.rows[len(above) :], {row.cells for row in above}
    lines = [_left_out(row, "The titles" if row == titles else "Above the titles") for row in above]
    lines += [_left_out(row, "The titles again") for row in body if row.cells in heads]
    body = [row for row in body if row.cells not in heads]
    lines += _cell_lines(body) if layout.every_cell else _row_lines(body, layout)
    return _mark_repeats(sorted(lines, key=lambda line: line.row), table, titles)


def as_in_class(lines: list[Line], class_names: Collection[str]) -> list[Line]:
    """Spell names as the class does, where only the order differs: "Wei Chen" for its "Chen, Wei"."""

    def words(name: str) -> tuple[str, ...]:
        return tuple(sorted(normalise_name(name).replace(",", " ").split()))

    listed, known = {normalise_name(line.name) for line in lines}, set(map(normalise_name, class_names))
    unlisted = {words(name): name for name in class_names if normalise_name(name) not in listed}
    return [
        line
        if normalise_name(line.name) in known
        else replace(line, name=unlisted.get(words(line.name), line.name))
        for line in lines
    ]


def group_name(text: str) -> str:
    """A group as it was written, with "2" as "Group 2" and a blank that was written out as ""."""
    if number := re.fullmatch(r"(\d{1,9})(?:[.,]0*)?", text := text.strip()):
        return f"Group {int(number[1])}"
    return "" if _NO_GROUP.fullmatch(text) else text.rstrip(":.")


def _left_out(row: Row, reason: str) -> Line:
    return Line(row.number, " ".join(row.filled)[:80], left_out=reason)


def _line(row: Row, name: str, group: str) -> Line:
    name = " ".join(_BULLET.sub("", name).split())
    if _ERROR_CELL.search(name):
        return Line(row.number, name, group_name(group), caution="A formula has failed here. Type the name.")
    if not re.search(r"\w", name) or _NOT_A_NAME.match(name):
        return Line(row.number, name[:80], left_out=_NOT_A_STUDENT)
    return Line(row.number, name, group_name(group))


def _cell_lines(rows: list[Row]) -> Iterator[Line]:
    """Names under "Group 1", after "Group 1:", or in a column for each group."""
    heading, over_columns = "", None
    for row in rows:
        if names_groups(row):
            over_columns = row
            continue
        for column, cell in enumerate(row.cells):
            if GROUP_NAME.match(cell):
                heading, _, cell = cell.partition(":")
                over_columns = None
            for name in filter(str.strip, cell.split(",") if ":" in row.filled[0] else [cell]):
                line = _line(row, name, over_columns.cell(column) if over_columns else heading)
                yield line if LETTER.search(name) else replace(line, left_out=_NOT_A_STUDENT)


def _row_lines(rows: list[Row], layout: Layout) -> Iterator[Line]:
    full = [row for row in rows if len(row.filled) > 1]
    is_table = len(full) > len(rows) / 2
    addresses = [row.number for row in rows if any("@" in cell for cell in row.cells)]
    # A blank row after the last full one ends the table.
    numbers = {row.number for row in rows}
    end = next(n for n in range(full[-1].number, rows[-1].number + 2) if n not in numbers) if full else 0
    heading = above = ""
    for row in rows:
        name, alone = _whole_name(row, layout), len(row.filled) == 1
        if alone and GROUP_NAME.match(row.filled[0]):
            heading = above = row.filled[0]
            yield _left_out(row, "The name of a group")
        elif not name:
            yield _left_out(row, "No name")
        elif is_table and alone and (row.number > end or re.search(r"\d", name)):
            yield _left_out(row, _NOT_A_STUDENT)
        elif addresses and row.number < addresses[0] and _has_half_a_name(row, layout):
            yield _left_out(row, _NOT_A_STUDENT)  # Such as the dates and points over a table of marks.
        else:
            above = row.cell(layout.group) or above
            yield _line(row, name, above if layout.fill_down else row.cell(layout.group) or heading)


def _has_half_a_name(row: Row, layout: Layout) -> bool:
    return layout.surname is not None and not (row.cell(layout.name) and row.cell(layout.surname))


def _whole_name(row: Row, layout: Layout) -> str:
    """The student's name, with the first or preferred name first."""
    first, surname, preferred = (row.cell(c) for c in (layout.name, layout.surname, layout.preferred))
    if layout.surname is None:
        first, surname = split_name(first)
    if preferred and not surname and " " not in preferred:
        surname = first.partition(" ")[2]
    if preferred and surname and preferred.casefold().endswith(f" {surname.casefold()}"):
        return preferred
    return f"{preferred or first} {surname}".strip()


def split_name(name: str) -> tuple[str, str]:
    """The first name and surname in "Chen, Wei" or "CHEN Wei". Any other name comes back whole, with ""."""
    if name.count(",") == 1 and not re.search(r", *(?:Jr|Sr|II|III)\.?$", name):
        surname, first = name.split(",")
        return first.strip(), surname.strip()
    words = name.split()
    capitals = list(takewhile(str.isupper, words))
    # Two capitals may be initials, as in "AJ Smith".
    if 0 < len(capitals) < len(words) and len(LETTER.findall("".join(capitals))) > 2:
        return " ".join(words[len(capitals) :]), " ".join(capitals)
    return name, ""


def _mark_repeats(lines: list[Line], table: ListTable, titles: Row | None) -> list[Line]:
    """Leave out a student's further rows, and point out two students of one name."""
    named = list(enumerate(titles.cells)) if titles else []
    identifiers = [column for column, title in named if title_meaning(title) == "id"]
    row_per_relative = any(title_words(title) & RELATIVES for _, title in named)
    ids = {row.number: [row.cell(column) for column in identifiers] for row in table.rows}
    earlier: dict[str, list[int]] = {}
    marked = []
    for line in lines:
        if not line.left_out:
            namesakes = earlier.setdefault(normalise_name(line.name), [])
            same = [row for row in namesakes if ids[row] == ids[line.row]]
            if same and (any(ids[line.row]) or row_per_relative):
                line = replace(line, left_out=f"The same student as row {same[0]}")
            elif namesakes:
                line = replace(line, caution=f"Row {namesakes[0]} has this name too. Add an initial.")
            namesakes.append(line.row)
        marked.append(line)
    return marked

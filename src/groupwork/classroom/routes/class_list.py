"""A class list: reading it, showing what was read, and saving what the teacher has checked."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Query, Request, UploadFile
from pydantic import BeforeValidator
from starlette.responses import Response

from groupwork.classroom.preparation.list_layout import Layout, guess_layout, student_sheet, title_row
from groupwork.classroom.preparation.list_lines import as_in_class, group_name, read_lines
from groupwork.classroom.preparation.list_tables import ListTable, file_tables, pasted_tables
from groupwork.classroom.room import Room
from groupwork.classroom.routes.dependencies import TheForm, TheRoom
from groupwork.classroom.routes.pages import go_to, page
from groupwork.classroom.store import roster
from groupwork.data.errors import InputError
from groupwork.data.words import normalise_name
from groupwork.formats.text import encoding_notes

router = APIRouter(prefix="/class-lists")
Text = Annotated[str, Form()]
Column = Annotated[int | None, BeforeValidator(lambda text: text or None), Query()]


@dataclass(frozen=True)
class Draft:
    """A list that was read and is not saved yet. It is for the class `class_id`, or else a new one."""

    tables: list[ListTable]
    notes: list[str]
    class_name: str
    class_id: str

    def table(self, sheet: int) -> ListTable:
        """The sheet at that position, or the last."""
        return self.tables[max(0, min(sheet, len(self.tables) - 1))]


def _draft(room: TheRoom, key: str) -> Draft:
    if draft := room.short_term.get(key, Draft):
        return draft
    raise InputError("This list is saved already, or has waited over an hour. See your classes.")


TheDraft = Annotated[Draft, Depends(_draft)]


@router.post("")
def read_list(
    room: TheRoom, name: Text = "", class_id: Text = "", names: Text = "", file: UploadFile | None = None
) -> Response:
    with encoding_notes() as notes:
        if not (file and file.filename):
            tables = pasted_tables(names)
        elif names.strip():
            raise InputError("There are pasted names and a file. Use one at a time.")
        else:
            tables = file_tables(file.file.read(), file.filename)
    class_name = room.db.get("classes", class_id)["name"] if class_id else name.strip() or "My class"
    return go_to(f"/class-lists/{room.short_term.put(Draft(tables, notes, class_name, class_id))}")


@router.get("/{key}")
def check_list(
    request: Request, room: TheRoom, key: str, draft: TheDraft, sheet: int | None = None
) -> Response:
    sheet = student_sheet(draft.tables) if sheet is None else sheet
    table = draft.table(sheet)
    layout, titles = guess_layout(table), title_row(table)
    columns = {}
    for column in table.columns:
        # A column with no title is known by its first few cells.
        if cells := [row.cell(column)[:30] for row in table.rows if row.cell(column)]:
            columns[column] = (titles and titles.cell(column)[:60]) or f"{'; '.join(cells[:2])}..."
    shown: dict[str, Any] = {"key": key, "sheet": sheet, "layout": layout, "columns": columns}
    return page(request, "class_list.html", **shown, **_lines(room, draft, table, layout))


@router.get("/{key}/lines")
def read_again(
    request: Request,
    room: TheRoom,
    draft: TheDraft,
    sheet: int,
    name: Column = None,
    surname: Column = None,
    preferred: Column = None,
    group: Column = None,
    fill_down: bool = False,
    every_cell: bool = False,
) -> Response:
    """The part of the page that follows from the columns which she has chosen."""
    layout = Layout(name, surname, preferred, group, fill_down, every_cell)
    return page(request, "class_list_lines.html", **_lines(room, draft, draft.table(sheet), layout))


def _lines(room: Room, draft: Draft, table: ListTable, layout: Layout) -> dict[str, Any]:
    with room.db.read() as connection:
        names = [student.name for student in roster.students_of(connection, draft.class_id).values()]
    lines, known = as_in_class(read_lines(table, layout), names), set(map(normalise_name, names))
    return {
        "draft": draft,
        "students": [line for line in lines if not line.left_out],
        "left_out": [line for line in lines if line.left_out],
        "groups": {normalise_name(line.group) for line in lines if line.group and not line.left_out},
        "known": {line.name for line in lines if normalise_name(line.name) in known},
    }


@router.post("/{key}")
def save_list(room: TheRoom, key: str, draft: TheDraft, form: TheForm) -> Response:
    """Save the ticked lines of the page, as she has left them."""
    ticked = [name.removeprefix("keep-") for name in form if name.startswith("keep-") and form[name] == "on"]
    entries = [(form.get(f"name-{n}", ""), group_name(form.get(f"group-{n}", "")) or None) for n in ticked]
    if not entries:
        raise InputError("Nobody is ticked. Choose the column with the names, or tick the students.")
    if draft.class_id:
        room.db.get("classes", draft.class_id)
        with room.db.write() as connection:
            said = " ".join(roster.add_students(connection, draft.class_id, entries))
        path = f"/classes/{draft.class_id}/students?said={room.short_term.put(said)}"
    else:
        path = f"/classes/{roster.create_class(room.db, draft.class_name, entries)}"
    room.short_term.forget(key)
    return go_to(path)

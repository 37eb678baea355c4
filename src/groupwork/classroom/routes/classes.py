"""Classes, their students, and starting an activity."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, UploadFile
from starlette.responses import Response

from groupwork.classroom.routes.dependencies import TheRoom
from groupwork.classroom.routes.pages import go_to, page
from groupwork.classroom.simulation import start_simulated_lesson
from groupwork.classroom.store import lessons, roster
from groupwork.classroom.store.activities import HOLD_S, start_lesson
from groupwork.classroom.store.class_list import Entry, read_class_list
from groupwork.classroom.store.rubrics import all_rubrics
from groupwork.data.errors import InputError
from groupwork.data.words import natural_key

router = APIRouter()
Text = Annotated[str, Form()]
Ticked = Annotated[bool, Form()]


def _entries(names: str, file: UploadFile | None) -> list[Entry]:
    if not (file and file.filename):
        return read_class_list(names.encode(), "The list")
    if names.strip():
        raise InputError("There are pasted names and a file. Use one at a time.")
    return read_class_list(file.file.read(), file.filename)


@router.get("/")
def home(request: Request, room: TheRoom) -> Response:
    classes = room.db.rows(
        "SELECT *, (SELECT count(*) FROM students WHERE class_id = c.id) AS students, "
        "(SELECT id FROM activities WHERE class_id = c.id ORDER BY started_at DESC) AS latest FROM classes c"
    )
    latest = {c["id"]: lessons.load_lesson(room.db, c["latest"]) for c in classes if c["latest"]}
    return page(
        request, "home.html", classes=sorted(classes, key=lambda c: natural_key(c["name"])), latest=latest
    )


@router.post("/try")
def try_it(room: TheRoom) -> Response:
    return go_to(f"/activities/{start_simulated_lesson(room.db)}/board")


@router.post("/classes")
def create_class(
    room: TheRoom, name: Text = "", names: Text = "", file: UploadFile | None = None
) -> Response:
    return go_to(
        f"/classes/{roster.create_class(room.db, name.strip() or 'My class', _entries(names, file))}"
    )


@router.get("/classes/{class_id}")
def show_class(request: Request, room: TheRoom, class_id: str) -> Response:
    about = room.db.get("classes", class_id)
    with room.db.read() as connection:
        students = roster.students_of(connection, class_id)
    activities = room.db.rows(
        "SELECT * FROM activities WHERE class_id = ? ORDER BY started_at DESC", class_id
    )
    last = lessons.load_lesson(room.db, activities[0]["id"]) if activities else None
    seating = {s.id: s.listed_group for s in students.values() if s.listed_group}
    if last:
        seating = {student: last.groups[group].name for student, group in last.seats.items() if group}
    numbered = (f"Group {n}" for n in range(1, len(students) // 2 + 2))
    return page(
        request,
        "class.html",
        about=about,
        students=students.values(),
        activities=activities,
        last=last,
        seating=seating,
        group_names=sorted({*seating.values(), *numbered}, key=natural_key),
        rubrics=all_rubrics(room.db),
        hold_s=last.hold_s if last else HOLD_S,
    )


@router.post("/classes/{class_id}/activities")
def start_activity(
    room: TheRoom,
    class_id: str,
    student: Annotated[list[str], Form()],
    group: Annotated[list[str], Form()],
    rubric: Text = "",
    name: Text = "",
    hold_s: Annotated[float, Form()] = HOLD_S,
    rate_first: Ticked = False,
) -> Response:
    """`student` and `group` are parallel lists. `rubric` is a rubric's id, a slash, and a layer's name."""
    room.db.get("classes", class_id)
    if len(student) != len(group):
        raise InputError("Each student needs a group, or to be marked absent. Reload the page.")
    first_id, first = next(iter(all_rubrics(room.db).items()))
    rubric_id, _, layer = (rubric or f"{first_id}/{next(iter(first.layers))}").partition("/")
    seating = dict(zip(student, group, strict=True))
    activity_id = start_lesson(
        room.db, class_id, name.strip() or "Activity", seating, rubric_id, layer, hold_s, rate_first
    )
    return go_to(f"/activities/{activity_id}/observe")


@router.get("/classes/{class_id}/students")
def show_students(request: Request, room: TheRoom, class_id: str) -> Response:
    with room.db.read() as connection:
        students = roster.students_of(connection, class_id).values()
    return page(request, "students.html", about=room.db.get("classes", class_id), students=students)


@router.post("/classes/{class_id}/students")
def add_students(room: TheRoom, class_id: str, names: Text = "", file: UploadFile | None = None) -> Response:
    room.db.get("classes", class_id)
    entries = _entries(names, file)
    with room.db.write() as connection:
        roster.add_students(connection, class_id, entries)
    return go_to(f"/classes/{class_id}/students")


@router.post("/students/{student_id}")
def change_student(
    room: TheRoom,
    student_id: str,
    name: Annotated[str | None, Form()] = None,
    exempt: Annotated[bool | None, Form()] = None,
    unrecorded: Annotated[bool | None, Form()] = None,
) -> Response:
    """Change the fields that are sent, and no others."""
    if name is None and exempt is None and unrecorded is None:
        raise InputError("The name is empty. Fill it in.")
    student = roster.Student(**room.db.get("students", student_id))
    roster.change_student(room.db, student, name, exempt, unrecorded)
    return go_to(f"/classes/{student.class_id}/students")


@router.post("/students/{student_id}/delete")
def delete_student(room: TheRoom, student_id: str) -> Response:
    return go_to(f"/classes/{room.db.delete('students', student_id)['class_id']}/students")


@router.post("/classes/{class_id}/delete")
def delete_class(room: TheRoom, class_id: str) -> Response:
    room.db.delete("classes", class_id)
    return go_to("/")

"""Classes, their students, and starting an activity."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import Response

from groupwork.classroom.preparation.plan import ORIGINS, Origin, Plan, load_plan, save_plan
from groupwork.classroom.routes.dependencies import TheRoom
from groupwork.classroom.routes.pages import go_to, page
from groupwork.classroom.simulation import start_simulated_lesson
from groupwork.classroom.store import lessons, roster
from groupwork.classroom.store.activities import HOLD_S, start_lesson
from groupwork.classroom.store.rubrics import all_rubrics
from groupwork.data.errors import InputError
from groupwork.data.words import natural_key

router = APIRouter()
Text = Annotated[str, Form()]
Texts = Annotated[list[str], Form()]
Ticked = Annotated[bool, Form()]


@router.get("/")
def home(request: Request, room: TheRoom) -> Response:
    classes = room.db.rows(
        "SELECT *, (SELECT count(*) FROM students WHERE class_id = c.id) AS students FROM classes c"
    )
    classes.sort(key=lambda about: natural_key(about["name"]))
    return page(request, "home.html", classes=classes, running=lessons.running_activities(room.db))


@router.post("/try")
def try_it(room: TheRoom) -> Response:
    return go_to(f"/activities/{start_simulated_lesson(room.db)}/board")


@router.get("/classes/{class_id}")
def show_class(request: Request, room: TheRoom, class_id: str) -> Response:
    about = room.db.get("classes", class_id)
    with room.db.read() as connection:
        students = roster.students_of(connection, class_id)
    activities = room.db.rows(
        "SELECT * FROM activities WHERE class_id = ? ORDER BY started_at DESC", class_id
    )
    last = lessons.load_lesson(room.db, activities[0]["id"]) if activities else None
    plan, seating, placed = load_plan(room.db, class_id, students, last)
    numbered = (f"Group {n}" for n in range(1, len(students) // 2 + 2))
    return page(
        request,
        "class.html",
        about=about,
        students=students.values(),
        activities=activities,
        running=[row for row in lessons.running_activities(room.db) if row["class_id"] == class_id],
        plan=plan,
        seating=seating,
        placed=placed,
        origins=ORIGINS,
        today=date.today(),
        group_names=sorted({*filter(None, seating.values()), *numbered}, key=natural_key),
        rubrics=all_rubrics(room.db),
    )


@router.post("/classes/{class_id}")
def rename_class(room: TheRoom, class_id: str, name: Text = "", term: Text = "") -> Response:
    roster.rename_class(room.db, class_id, name, term)
    return go_to(f"/classes/{class_id}")


def _seating(students: list[str], groups: list[str]) -> dict[str, str]:
    if len(students) != len(groups):
        raise InputError("Each student needs a group, or to be marked absent. Reload the page.")
    return dict(zip(students, groups, strict=True))


@router.post("/classes/{class_id}/plan")
def prepare_activity(
    room: TheRoom,
    class_id: str,
    student: Texts,
    group: Texts,
    origin: Annotated[Origin, Form()],
    name: Text = "",
    day: Annotated[date | None, Form()] = None,
    size: Annotated[int, Form()] = 4,
    rubric: Text = "",
    hold_s: Annotated[float, Form(allow_inf_nan=False)] = HOLD_S,
    rate_first: Ticked = False,
) -> Response:
    """Keep the form that starts an activity as it now stands."""
    room.db.get("classes", class_id)
    plan = Plan(
        name=name, day=day, size=size, rubric=rubric, hold_s=hold_s, rate_first=rate_first, origin=origin
    )
    save_plan(room.db, class_id, plan, _seating(student, group))
    return Response(status_code=204)


@router.post("/classes/{class_id}/activities")
def start_activity(
    room: TheRoom,
    class_id: str,
    student: Texts,
    group: Texts,
    rubric: Text = "",
    name: Text = "",
    hold_s: Annotated[float, Form()] = HOLD_S,
    rate_first: Ticked = False,
) -> Response:
    """`student` and `group` are parallel lists. `rubric` is a rubric's id, a slash, and a layer's name."""
    room.db.get("classes", class_id)
    first_id, first = next(iter(all_rubrics(room.db).items()))
    rubric_id, _, layer = (rubric or f"{first_id}/{next(iter(first.layers))}").partition("/")
    seating = _seating(student, group)
    activity_id = start_lesson(
        room.db, class_id, name.strip() or "Activity", seating, rubric_id, layer, hold_s, rate_first
    )
    return go_to(f"/activities/{activity_id}/observe")


@router.get("/classes/{class_id}/students")
def show_students(request: Request, room: TheRoom, class_id: str, said: str = "") -> Response:
    """`said` is the key under which a class list left word of what it changed."""
    with room.db.read() as connection:
        students = roster.students_of(connection, class_id).values()
    about, outcome = room.db.get("classes", class_id), room.short_term.get(said, str)
    return page(request, "students.html", about=about, students=students, said=outcome)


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

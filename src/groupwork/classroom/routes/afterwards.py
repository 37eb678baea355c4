"""After a lesson: the report, the students' cards and the class's progress."""

import time
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import Response

from groupwork.classroom.after.progress import steps
from groupwork.classroom.after.review import assess_lesson, dismissed, edit_card, lesson_cards
from groupwork.classroom.room import TheLesson, TheRoom
from groupwork.classroom.routes.pages import download, page, report_page
from groupwork.classroom.store.lessons import LONGEST_S, class_lessons, mark_seen
from groupwork.classroom.store.taps import late_taps
from groupwork.data.errors import InputError
from groupwork.formats.output import file_name

router = APIRouter()
ACTIVITY = "/activities/{activity_id}"
# A student who missed the last activity keeps the role suggested by one of the few before it.
ROLES_FROM = 3
Words = Annotated[str, Form(max_length=1000)]


@router.get(ACTIVITY + "/afterwards")
def afterwards(request: Request, room: TheRoom, lesson: TheLesson, added: int = 0) -> Response:
    """`added` is the number of codes that a paper sheet has just brought."""
    return page(
        request,
        "afterwards.html",
        lesson=lesson,
        last_at=lesson.started_at + LONGEST_S,
        now=time.time(),
        late=late_taps(room.db, lesson),
        added=added,
    )


@router.get(ACTIVITY + "/report")
def report(room: TheRoom, lesson: TheLesson, save: bool = False) -> Response:
    room.learner.refit()
    assessment = assess_lesson(room, lesson)
    rated = {task.group for task in assessment.tasks if task.quality}
    mark_seen(room.db, [group for group in lesson.groups.values() if group.name in rated])
    handouts = list(lesson_cards(room.db, lesson, assessment).values())
    # Dismissing ends the advice about a student, but the card keeps its next step.
    if spared := dismissed(lesson):
        assessment = assess_lesson(room, lesson, spared)
    html = assessment.html(handouts)
    return download(html, f"{file_name(lesson.name)}-report.html") if save else report_page(html)


@router.get(ACTIVITY + "/cards")
def cards(request: Request, room: TheRoom, lesson: TheLesson) -> Response:
    return page(
        request, "cards.html", lesson=lesson, cards=lesson_cards(room.db, lesson, assess_lesson(room, lesson))
    )


@router.post(ACTIVITY + "/cards/{student_id}")
def change_card(
    room: TheRoom, lesson: TheLesson, student_id: str, strength: Words = "", next_step: Words = ""
) -> Response:
    edit_card(room.db, lesson, student_id, strength, next_step)
    return Response(status_code=204)


@router.get("/classes/{class_id}/progress")
def progress(request: Request, room: TheRoom, class_id: str) -> Response:
    room.db.get("classes", class_id)
    history = steps(room.db, room.learner, class_lessons(room.db, class_id))
    if not history:
        raise InputError("This class has had no activity yet. Start one first.")
    roles: dict[str, str | None] = {}
    for lesson in [step.lesson for step in history if step.roles][-ROLES_FROM:]:
        roles |= {
            s: card.role for s, card in lesson_cards(room.db, lesson, assess_lesson(room, lesson)).items()
        }
    bases: dict[tuple[str, str | None], list[str]] = {}
    for lesson in (step.lesson for step in reversed(history)):
        model = room.learner.model(lesson)
        basis = room.learner.basis(lesson), model.caution if model else None
        bases.setdefault(basis, []).append(lesson.name)
    return page(request, "progress.html", history=history, roles=roles, bases=bases)

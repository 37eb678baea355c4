"""After a lesson: the report, the students' cards and the class's progress."""

import time
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import JSONResponse, Response

from groupwork.classroom.after.cards import edit_card, is_blank, lesson_cards
from groupwork.classroom.after.progress import next_roles, summarise
from groupwork.classroom.after.report import lesson_report
from groupwork.classroom.routes.dependencies import TheLesson, TheRoom
from groupwork.classroom.routes.pages import download, page, report_page
from groupwork.classroom.store.activities import has_live_records
from groupwork.classroom.store.lessons import LONGEST_S, class_lessons
from groupwork.classroom.store.taps import late_taps
from groupwork.data.errors import InputError
from groupwork.formats.output import file_name

router = APIRouter()
ACTIVITY = "/activities/{activity_id}"
Words = Annotated[str, Form(max_length=1000)]


@router.get(ACTIVITY + "/afterwards")
def afterwards(
    request: Request,
    room: TheRoom,
    lesson: TheLesson,
    added: int | None = None,
    replaced: int = 0,
    rated: int = 0,
) -> Response:
    """After a paper sheet, the query counts the codes `added` and `replaced` and the groups `rated`."""
    return page(
        request,
        "afterwards.html",
        lesson=lesson,
        last_at=lesson.started_at + LONGEST_S,
        now=time.time(),
        late=late_taps(room.db, lesson),
        observed_live=has_live_records(room.db, lesson),
        added=added,
        replaced=replaced,
        rated=rated,
    )


@router.get(ACTIVITY + "/report")
def report(room: TheRoom, lesson: TheLesson, save: bool = False) -> Response:
    room.teacher_models.refit()
    html = lesson_report(room.db, room.teacher_models, lesson, room.extensions)
    name = file_name(f"{lesson.class_name} {lesson.name}")
    here = f"/activities/{lesson.id}"
    links = {"Back to the activity": f"{here}/afterwards", "Save this report": f"{here}/report?save=true"}
    return download(html, f"{name}-report.html") if save else report_page(html, links)


@router.get(ACTIVITY + "/cards")
def cards(request: Request, room: TheRoom, lesson: TheLesson) -> Response:
    found = lesson_cards(room.db, lesson)
    unwritten = [card.student for card in found.values() if is_blank(card)]
    return page(request, "cards.html", lesson=lesson, cards=found, unwritten=unwritten)


@router.post(ACTIVITY + "/cards/{student_id}")
def change_card(
    room: TheRoom, lesson: TheLesson, student_id: str, strength: Words = "", next_step: Words = ""
) -> Response:
    """Answers with the card's words, so that the page can fill an emptied box with the app's."""
    card = edit_card(room.db, lesson, student_id, strength, next_step)
    return JSONResponse({"strength": card.strength, "next_step": card.next_step or ""})


@router.get("/classes/{class_id}/progress")
def progress(request: Request, room: TheRoom, class_id: str) -> Response:
    room.db.get("classes", class_id)
    room.teacher_models.refit()
    history = summarise(room.db, room.teacher_models, class_lessons(room.db, class_id))
    if not history:
        raise InputError("This class has had no activity yet. Start one first.")
    bases: dict[tuple[str, str | None], list[str]] = {}
    for lesson in (summary.lesson for summary in reversed(history)):
        model = room.teacher_models.model(lesson)
        basis = room.teacher_models.basis(lesson), model.caution if model else None
        bases.setdefault(basis, []).append(lesson.name)
    return page(request, "progress.html", history=history, roles=next_roles(room.db, history), bases=bases)

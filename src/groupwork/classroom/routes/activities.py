"""Running an activity: moves and absences, the paper sheet, ending it."""

import time
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, UploadFile
from starlette.responses import Response

from groupwork.classroom.after import paper
from groupwork.classroom.routes.dependencies import TheLesson, TheRoom
from groupwork.classroom.routes.pages import download, go_to, page
from groupwork.classroom.routes.uploads import saved
from groupwork.classroom.store import activities
from groupwork.classroom.store.lessons import LONGEST_S
from groupwork.classroom.store.taps import late_taps
from groupwork.data.errors import InputError
from groupwork.formats.output import file_name
from groupwork.formats.tables.workbook_writer import workbook_bytes

router = APIRouter(prefix="/activities/{activity_id}")
Minutes = Annotated[int, Query(ge=1, le=120)]


@router.get("/groups")
def groups(request: Request, lesson: TheLesson) -> Response:
    return page(request, "groups.html", lesson=lesson)


@router.post("/groups")
def add_group(room: TheRoom, lesson: TheLesson) -> Response:
    activities.add_group(room.db, lesson)
    return go_to(f"/activities/{lesson.id}/groups")


@router.post("/seats/{student_id}")
def move(room: TheRoom, lesson: TheLesson, student_id: str, group: Annotated[str, Form()] = "") -> Response:
    activities.move(room.db, lesson, student_id, group or None)
    return go_to(f"/activities/{lesson.id}/groups")


@router.post("/end")
def end(room: TheRoom, lesson: TheLesson) -> Response:
    activities.set_end(room.db, lesson, lesson.until())
    room.refit_soon()
    return go_to(f"/activities/{lesson.id}/afterwards")


@router.post("/extend")
def extend(room: TheRoom, lesson: TheLesson) -> Response:
    """Move the end, so that the taps which were made after it count."""
    if late := late_taps(room.db, lesson):
        end_at = min(late[-1].at + lesson.hold_s, time.time(), lesson.started_at + LONGEST_S)
        activities.set_end(room.db, lesson, end_at)
    return go_to(f"/activities/{lesson.id}/afterwards")


@router.post("/reopen")
def reopen(room: TheRoom, lesson: TheLesson) -> Response:
    activities.set_end(room.db, lesson, None)
    return go_to(f"/activities/{lesson.id}/observe")


@router.post("/name")
def rename(room: TheRoom, lesson: TheLesson, name: Annotated[str, Form()] = "") -> Response:
    activities.rename_lesson(room.db, lesson, name)
    return go_to(f"/activities/{lesson.id}/afterwards")


@router.post("/date")
def set_date(room: TheRoom, lesson: TheLesson, started: Annotated[datetime, Form()]) -> Response:
    """Say when an activity that was observed on paper took place."""
    if not 2000 <= started.year < 3000:
        raise InputError(f"The year {started.year} cannot be right. Give all four of its digits.")
    activities.set_start(room.db, lesson, started.timestamp())
    return go_to(f"/activities/{lesson.id}/afterwards")


@router.post("/delete")
def delete(room: TheRoom, activity_id: str) -> Response:
    return go_to(f"/classes/{room.db.delete('activities', activity_id)['class_id']}")


@router.get("/sheet")
def sheet(request: Request, lesson: TheLesson, minutes: Minutes = 20, printing: bool = False) -> Response:
    return page(request, "sheet.html", lesson=lesson, minutes=minutes, printing=printing)


@router.get("/sheet.xlsx")
def sheet_workbook(lesson: TheLesson, minutes: Minutes = 20) -> Response:
    """The paper sheet as a grid to type into."""
    book = workbook_bytes({"sheet": paper.blank_grid(lesson, minutes)})
    return download(book, f"{file_name(lesson.name)}-sheet.xlsx")


@router.post("/sheet")
def add_sheet(room: TheRoom, lesson: TheLesson, file: UploadFile) -> Response:
    with saved(room.scratch, [file]) as [path]:
        typed = paper.read_sheet(room.db, lesson, path)
    replaced = paper.add_sheet(room.db, lesson, typed)
    room.refit_soon()
    outcome = f"added={len(typed.boxes)}&replaced={replaced}&rated={len(typed.ratings)}"
    return go_to(f"/activities/{lesson.id}/afterwards?{outcome}")

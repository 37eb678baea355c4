"""Running an activity: moves and absences, the paper sheet, ending it."""

import time
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, UploadFile
from starlette.responses import Response

from groupwork.classroom.after import paper
from groupwork.classroom.room import TheLesson, TheRoom
from groupwork.classroom.routes.pages import download, go_to, page
from groupwork.classroom.routes.uploads import saved
from groupwork.classroom.store import lessons
from groupwork.classroom.store.taps import late_taps
from groupwork.formats.output import file_name
from groupwork.formats.study.source import read_study
from groupwork.formats.tables.workbook_writer import workbook_bytes

router = APIRouter(prefix="/activities/{activity_id}")
Minutes = Annotated[int, Query(ge=1, le=120)]


@router.get("/groups")
def groups(request: Request, lesson: TheLesson) -> Response:
    return page(request, "groups.html", lesson=lesson)


@router.post("/groups")
def add_group(room: TheRoom, lesson: TheLesson) -> Response:
    lessons.add_group(room.db, lesson)
    return go_to(f"/activities/{lesson.id}/groups")


@router.post("/seats/{student_id}")
def move(room: TheRoom, lesson: TheLesson, student_id: str, group: Annotated[str, Form()] = "") -> Response:
    lessons.move(room.db, lesson, student_id, group or None)
    return go_to(f"/activities/{lesson.id}/groups")


@router.post("/end")
def end(room: TheRoom, lesson: TheLesson) -> Response:
    room.db.run("UPDATE activities SET ended_at = ? WHERE id = ?", lesson.until(time.time()), lesson.id)
    room.learner.refit_soon()
    return go_to(f"/activities/{lesson.id}/afterwards")


@router.post("/extend")
def extend(room: TheRoom, lesson: TheLesson) -> Response:
    """Move the end, so that the taps which were made after it count."""
    if late := late_taps(room.db, lesson):
        end_at = min(late[-1].at + lesson.hold_s, time.time(), lesson.started_at + lessons.LONGEST_S)
        room.db.run("UPDATE activities SET ended_at = ? WHERE id = ?", end_at, lesson.id)
    return go_to(f"/activities/{lesson.id}/afterwards")


@router.post("/reopen")
def reopen(room: TheRoom, lesson: TheLesson) -> Response:
    room.db.run("UPDATE activities SET ended_at = NULL WHERE id = ?", lesson.id)
    return go_to(f"/activities/{lesson.id}/observe")


@router.post("/delete")
def delete(room: TheRoom, activity_id: str) -> Response:
    return go_to(f"/classes/{room.delete('activities', activity_id)['class_id']}")


@router.get("/sheet")
def sheet(request: Request, lesson: TheLesson, minutes: Minutes = 20) -> Response:
    return page(request, "sheet.html", lesson=lesson, minutes=minutes)


@router.get("/sheet.xlsx")
def sheet_workbook(lesson: TheLesson, minutes: Minutes = 20) -> Response:
    """The paper sheet as a grid to type into."""
    book = workbook_bytes({"sheet": paper.blank_grid(lesson, minutes)})
    return download(book, f"{file_name(lesson.name)}-sheet.xlsx")


@router.post("/sheet")
def add_sheet(room: TheRoom, lesson: TheLesson, file: UploadFile) -> Response:
    with saved(room.scratch, [file]) as paths:
        added = paper.add_sheet(room.db, lesson, read_study(paths, lesson.rubric))
    room.learner.refit_soon()
    return go_to(f"/activities/{lesson.id}/afterwards?added={added}")

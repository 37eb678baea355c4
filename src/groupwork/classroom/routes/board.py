"""The board, the evidence behind it, and the teacher's own judgement."""

import time
from collections import defaultdict
from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse, Response

from groupwork.classroom.after.talk_agreement import talk_agreement
from groupwork.classroom.extension import Note
from groupwork.classroom.live.board_view import board_view
from groupwork.classroom.live.talk_view import talk_view
from groupwork.classroom.room import Room
from groupwork.classroom.routes.dependencies import TheLesson, TheRoom
from groupwork.classroom.routes.pages import page
from groupwork.classroom.store import teacher_input
from groupwork.classroom.teacher_model import FEWEST_RATINGS

router = APIRouter()
ACTIVITY = "/activities/{activity_id}"
GROUP = ACTIVITY + "/groups/{group_id}"
# With no news, the board still moves on: taps run out and visits age.
QUIET_S = 2


@router.get(ACTIVITY + "/board")
def board(request: Request, lesson: TheLesson) -> Response:
    codes = {name: asdict(button) for name, button in lesson.buttons.items()}
    return page(request, "board.html", lesson=lesson, codes=codes)


@router.get(ACTIVITY + "/board.json")
async def board_update(room: TheRoom, activity_id: str, after: int = -1, names: bool = True) -> Response:
    """The board. Given the `version` of the last answer as `after`, it waits for news first."""
    await room.wait_for_news(after, QUIET_S)
    return await run_in_threadpool(_update, room, activity_id, names, room.version)


def _update(room: Room, activity_id: str, names: bool, version: int) -> Response:
    board = room.boards[activity_id]
    with board.lock:
        now = time.time()
        board.update(now)
        notes: dict[str, list[Note]] = defaultdict(list)
        for find_notes in filter(None, (extension.notes for extension in room.extensions)):
            for group_id, found in find_notes(room.db, board.lesson, now).items():
                notes[group_id] += found
        view = board_view(board, now, notes, names)
        return JSONResponse(view | {"version": -1 if board.behind else version})


@router.get(GROUP)
def evidence(request: Request, room: TheRoom, activity_id: str, group_id: str) -> Response:
    """The page Why?: a group's rating as on the board, its reasons and what was observed."""
    board = room.boards[activity_id]
    with board.lock:
        now = time.time()
        group, lesson = board.update_group(now, group_id), board.lesson
        monitor, rating = board.monitors[group_id], board.app_rating(group)
        teacher_input.mark_seen(room.db, [group] if rating else [])
        return page(
            request,
            "evidence.html",
            lesson=lesson,
            group=group,
            task=monitor.task,
            observed=monitor.observed,
            talk=monitor.talk and talk_view(monitor.talk, now, everything=True),
            rating=rating,
            basis=room.teacher_models.basis(lesson),
            caution=board.model.caution if board.model else None,
            elapsed_s=max(lesson.until(now) - lesson.started_at, 1),
        )


@router.post(GROUP + "/rating")
def rate(
    room: TheRoom,
    lesson: TheLesson,
    group_id: str,
    quality: Annotated[str, Form()] = "",
    change_id: Annotated[str | None, Form(max_length=64)] = None,
    age_s: Annotated[float, Form(ge=0, le=1e9)] = 0,
) -> Response:
    teacher_input.rate_group(room.db, lesson, lesson.group(group_id), quality or None, change_id, age_s)
    if lesson.over():  # During a lesson, a new model would move the other groups' ratings under her eyes.
        room.refit_soon()
    return Response(status_code=204)


@router.post(GROUP + "/unveil")
def unveil(room: TheRoom, lesson: TheLesson, group_id: str) -> Response:
    room.db.run("UPDATE groups SET unveiled = 1 WHERE id = ?", lesson.group(group_id).id)
    return Response(status_code=204)


@router.post(GROUP + "/advice")
def reply(
    room: TheRoom,
    lesson: TheLesson,
    group_id: str,
    words: Annotated[str, Form(max_length=2000)],
    accepted: Annotated[bool, Form()],
    student: Annotated[str, Form()] = "",
) -> Response:
    """Accept or dismiss advice. With no `student`, it was for the whole group."""
    teacher_input.reply_to_advice(room.db, lesson.group(group_id), student or None, words, accepted)
    return Response(status_code=204)


@router.post(GROUP + "/advice/{reply_id}/undo")
def undo_reply(room: TheRoom, lesson: TheLesson, group_id: str, reply_id: str) -> Response:
    teacher_input.undo_reply(room.db, lesson.group(group_id), reply_id)
    return Response(status_code=204)


@router.get("/agreement")
def agreement(request: Request, room: TheRoom) -> Response:
    fits, talk = room.teacher_models.refit(), talk_agreement(room.db)
    return page(request, "agreement.html", fits=fits, fewest=FEWEST_RATINGS, talk=talk)

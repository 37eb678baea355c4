"""The observer's page, for the teacher and for the holder of a group's link."""

import time
from collections.abc import Iterable
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, Request
from starlette.responses import JSONResponse, Response

from groupwork.classroom.observations import counts_until
from groupwork.classroom.room import Room
from groupwork.classroom.routes.dependencies import TheLesson, TheLink, TheRoom
from groupwork.classroom.routes.pages import go_to, page
from groupwork.classroom.store.lessons import Group, Lesson, load_lesson
from groupwork.classroom.store.links import TEACHER, Link
from groupwork.classroom.store.taps import CORRECTED, PAPER, SentTap, correct_tap, observer_of, read_taps

router = APIRouter()
LINK = "/link/observer/{token}"
RECENT_TAPS = 30
MAX_BATCH = 500


@router.post("/taps")
@router.post(LINK + "/taps")
async def receive_taps(
    room: TheRoom, link: TheLink, taps: Annotated[list[SentTap], Body(embed=True, max_length=MAX_BATCH)]
) -> Response:
    """Answers once the taps are on disk. All that are not `refused` may be forgotten by the device."""
    return JSONResponse({"refused": await room.taps.store(link, taps)})


@router.get("/time")
@router.get(LINK + "/time")
async def server_time() -> Response:
    return JSONResponse({"now": time.time()})


def _state(room: Room, link: Link, lesson: Lesson, groups: Iterable[Group]) -> dict[str, Any]:
    """All that an observer is told: the names in these groups and the observer's own recent taps.

    A student's taps from before `since`, when they last joined the group, have run out.
    """
    now, shown = time.time(), []
    for group in groups:
        taps = read_taps(
            room.db,
            "group_id = ? AND observer = ? AND at <= ? ORDER BY at DESC LIMIT ?",
            *(group.id, observer_of(link), now, RECENT_TAPS),
        )
        shown.append(
            {
                "id": group.id,
                "name": group.name,
                "students": [
                    {"id": student.id, "name": student.name, "since": group.stays[student.id][-1].start_at}
                    for student in group.present
                ],
                "taps": [
                    {"id": t.id, "group": group.id, "student": t.student_id, "code": t.code, "at": t.at}
                    | {"revision": t.revision, "locked": t.revision >= CORRECTED}
                    for t in taps
                ],
            }
            | ({"own_rating": group.own_rating} if link.kind == TEACHER else {})
        )
    return {
        "now": now,
        "link": None if link.kind == TEACHER else link.id,
        "started_at": lesson.started_at,
        "ended_at": lesson.until(now) if lesson.over(now) else None,
        "hold_s": lesson.hold_s if lesson.scheme.kind == "state" else 0,
        "codes": [asdict(button) for button in lesson.buttons.values()],
        "groups": shown,
    }


@router.get("/activities/{activity_id}/observe")
def observe(request: Request, room: TheRoom, link: TheLink, lesson: TheLesson) -> Response:
    return page(
        request, "observe.html", lesson=lesson, state=_state(room, link, lesson, lesson.groups.values())
    )


@router.get("/activities/{activity_id}/state")
def teacher_state(room: TheRoom, link: TheLink, lesson: TheLesson) -> Response:
    return JSONResponse(_state(room, link, lesson, lesson.groups.values()))


@router.get(LINK + "/")
def observe_by_link(request: Request, room: TheRoom, link: TheLink) -> Response:
    lesson = load_lesson(room.db, link.activity_id)
    state = _state(room, link, lesson, [lesson.group(link.group_id)])
    return page(request, "observe.html", lesson=lesson, state=state)


@router.get(LINK + "/state")
def link_state(room: TheRoom, link: TheLink) -> Response:
    lesson = load_lesson(room.db, link.activity_id)
    return JSONResponse(_state(room, link, lesson, [lesson.group(link.group_id)]))


@router.get("/activities/{activity_id}/groups/{group_id}/taps")
def list_taps(request: Request, room: TheRoom, lesson: TheLesson, group_id: str, start: int = 0) -> Response:
    """A group's taps, the latest first and 100 to a page, less the boxes of sheets that were replaced."""
    group, start = lesson.group(group_id), min(max(start, 0), 10**9)
    taps = read_taps(
        room.db,
        "group_id = ? AND at <= ? AND (code NOT NULL OR observer != ? OR revision) "
        "ORDER BY at DESC LIMIT 101 OFFSET ?",
        *(group.id, max(time.time(), lesson.until()), PAPER, start),
    )
    taps.reverse()
    earlier = start + 100 if len(taps) > 100 else None
    elsewhere = {tap.id for tap in taps if tap.code and counts_until(lesson, tap) is None}
    return page(
        request,
        "taps.html",
        lesson=lesson,
        group=group,
        taps=taps[:100],
        elsewhere=elsewhere,
        earlier=earlier,
    )


@router.post("/activities/{activity_id}/taps/{tap_id}")
def correct(room: TheRoom, lesson: TheLesson, tap_id: str, code: Annotated[str, Form()] = "") -> Response:
    tap = room.db.get("taps", tap_id)
    correct_tap(room.db, lesson, tap_id, code or None)
    return go_to(f"/activities/{lesson.id}/groups/{tap['group_id']}/taps")

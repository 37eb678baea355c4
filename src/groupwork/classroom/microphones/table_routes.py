"""What a table's link opens: its page, and where that sends its sound. It shows nothing of any rating."""

import time
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse, Response

from groupwork.classroom.microphones.service import Service, TheService
from groupwork.classroom.microphones.table import IDLE_S, LONGEST_STEP_S, Chunk
from groupwork.classroom.room import Room
from groupwork.classroom.routes.dependencies import TheLink, TheRoom
from groupwork.classroom.routes.observe import server_time
from groupwork.classroom.routes.pages import page
from groupwork.classroom.store.database import Database, NotFoundError
from groupwork.classroom.store.lessons import Group, Lesson, load_lesson
from groupwork.classroom.store.links import Link
from groupwork.classroom.store.microphones import TABLE, settings_of, without_consent
from groupwork.classroom.store.talk import touch
from groupwork.classroom.store.taps import CLOCK_SLACK_S
from groupwork.classroom.table_talk import read_table_talk
from groupwork.data.errors import InputError
from groupwork.recording.audio import RATE, Samples

router = APIRouter(prefix=f"/link/{TABLE}/{{token}}")
router.get("/time")(server_time)
Device = Annotated[str, Query(max_length=64)]
# The status of an answer that tells the page to switch its microphone off.
STOP = 409


def _closed(db: Database, lesson: Lesson, group: Group) -> str | None:
    """Why the table may not be heard now, in words that single nobody out; None if it may."""
    if lesson.over():
        return "The activity has ended. The microphone is off."
    if not settings_of(db, lesson.id).turned_on:
        return "Your teacher has turned the microphones off."
    if without_consent(db, lesson, group) or not group.present:
        return "The microphone is not used at this table just now."
    return None


def _open_table(room: Room, link: Link) -> tuple[Lesson, Group]:
    lesson = load_lesson(room.db, link.activity_id)
    group = lesson.group(link.group_id)
    if reason := _closed(room.db, lesson, group):
        raise HTTPException(STOP, reason)
    return lesson, group


async def _samples(request: Request) -> Samples:
    """A request's body, which is held in memory only."""
    body = await request.body()
    if len(body) % 2 or not 0 < len(body) <= 2 * RATE * LONGEST_STEP_S:
        raise InputError(f"Send up to {LONGEST_STEP_S:.0f} seconds of 16-bit mono sound at {RATE:,} Hz.")
    samples: Samples = np.frombuffer(body, "<i2") / np.float32(2**15)
    return samples


def _state(room: Room, service: Service, link: Link) -> dict[str, Any]:
    """All that a table is told: who sits there, whose voices are known, and perhaps its balance of talk."""
    lesson = load_lesson(room.db, link.activity_id)
    group, settings = lesson.group(link.group_id), settings_of(room.db, lesson.id)
    closed, table = _closed(room.db, lesson, group), service.listener.existing_table(group.id)
    talk = read_table_talk(room.db, lesson, group) if settings.show_balance and not closed else None
    participation = talk.discussion.participation if talk else None
    shares = {speaker.student: speaker.share for speaker in participation.speakers} if participation else {}
    known = table.enrolled_ids if table else []
    students = [
        {
            "id": student.id,
            "name": student.name,
            "known": student.id in known,
            "share": shares.get(student.name),
        }
        for student in group.present
    ]
    return {
        "closed": closed,
        "students": [] if closed else students,
        "keeps": bool(settings.keep_transcripts),
    }


@router.get("/")
def table_page(request: Request, room: TheRoom, link: TheLink) -> Response:
    return page(request, "table.html", name=load_lesson(room.db, link.activity_id).group(link.group_id).name)


@router.get("/state")
def state(room: TheRoom, service: TheService, link: TheLink) -> Response:
    return JSONResponse(_state(room, service, link))


@router.post("/sound")
async def receive_sound(
    request: Request,
    room: TheRoom,
    service: TheService,
    link: TheLink,
    device: Device,
    at: Annotated[float, Query(allow_inf_nan=False)],
) -> Response:
    """`at` is the server's time at the first sample."""
    samples, now = await _samples(request), time.time()
    lesson, group = _open_table(room, link)
    if not lesson.started_at - CLOCK_SLACK_S <= at <= now + CLOCK_SLACK_S:
        raise InputError("The sound's time is before the activity or in the future.")
    table = service.listener.existing_table(group.id) or await run_in_threadpool(
        service.listener.table, lesson, group
    )
    if table.device not in (None, device) and not table.idle:
        raise HTTPException(STOP, "Another device is listening at this table. Pause that one first.")
    # A page with no connection does not hear of moves, so who sat at the table then is not certain.
    outdated = at < now - IDLE_S and room.db.rows(
        "SELECT 1 FROM seats WHERE activity_id = ? AND at > ? AND student_id IN "
        "(SELECT student_id FROM seats WHERE group_id = ?)",
        *(lesson.id, max(at, lesson.started_at), group.id),
    )
    if not outdated and at >= lesson.started_at:
        table.receive(Chunk(at - lesson.started_at, samples), device)
    request.state.quiet = True
    return Response(status_code=204)


@router.post("/voices/{student_id}")
async def enrol(
    request: Request, room: TheRoom, service: TheService, link: TheLink, student_id: str
) -> Response:
    """Learn a student's voice from the sentence in the body."""
    samples = await _samples(request)
    lesson, group = _open_table(room, link)
    if student_id not in [student.id for student in group.present]:
        raise NotFoundError("student")
    table = await run_in_threadpool(service.listener.table, lesson, group)
    if not await run_in_threadpool(table.enrol, student_id, samples):
        raise InputError("Too little was heard. Tap your name again, and speak up from your seat.")
    request.state.quiet = True
    return Response(status_code=204)


@router.post("/pause")
def pause(room: TheRoom, service: TheService, link: TheLink, device: Device) -> Response:
    _, group = _open_table(room, link)
    table = service.listener.existing_table(group.id)
    if table is None or table.device in (None, device):
        if table:
            table.paused = True
        with room.db.write(edit=False) as connection:
            touch(connection, group.id, "paused")
    return Response(status_code=204)

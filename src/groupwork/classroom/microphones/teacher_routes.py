"""The teacher's Microphones page, and her reviews of the moments that the board points out."""

import time
from dataclasses import replace
from math import inf
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import JSONResponse, Response

from groupwork.classroom.after.talk_agreement import comparison_table
from groupwork.classroom.live.talk_view import microphone_status
from groupwork.classroom.microphones.export import transcript_table
from groupwork.classroom.microphones.models import NO_EXTRA
from groupwork.classroom.microphones.service import Service, TheService
from groupwork.classroom.microphones.simulation import start_simulated_listening
from groupwork.classroom.room import Room
from groupwork.classroom.routes.access import full_link
from groupwork.classroom.routes.dependencies import TheLesson, TheRoom
from groupwork.classroom.routes.pages import download, go_to, page
from groupwork.classroom.store import links, microphones, talk
from groupwork.classroom.store.database import NotFoundError, insert
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.microphones import TABLE, settings_of, store_settings
from groupwork.classroom.table_talk import read_table_talk
from groupwork.data.errors import InputError
from groupwork.data.words import listing
from groupwork.formats.output import file_name, table_bytes

router = APIRouter()
PAGE = "/activities/{activity_id}/microphones"
GROUP = "/activities/{activity_id}/groups/{group_id}"
LINK_S = 4 * links.HOUR_S
LONGEST_TOPIC = 5000
Ticked = Annotated[bool | None, Form()]
Seconds = Annotated[float, Form(ge=0, le=1e6)]


def back_to_microphones(lesson: Lesson) -> Response:
    """Send the browser to the activity's Microphones page."""
    return go_to(f"/activities/{lesson.id}/microphones")


def _tables(room: Room, service: Service, lesson: Lesson) -> list[dict[str, str]]:
    """A line on each table's microphone."""
    now, stored, lines = time.time(), talk.microphones_of(room.db, lesson.id), []
    for group in lesson.groups.values():
        if status := microphone_status(room.db, lesson, group, stored.get(group.id), now):
            text, table = status["text"], service.listener.existing_table(group.id)
            # The class scans its codes from this page, so it must not say who has refused.
            if microphones.without_consent(room.db, lesson, group):
                text += " See Consent to microphones, above."
            elif table and (unknown := [s.name for s in group.present if s.id not in table.enrolled_ids]):
                text += f" Voices not known yet: {listing(unknown)}."
            lines.append({"name": group.name, "text": text})
    return lines


@router.get(PAGE)
def microphones_page(request: Request, room: TheRoom, service: TheService, lesson: TheLesson) -> Response:
    models, heard = service.models, talk.microphones_of(room.db, lesson.id)
    tokens = {link.group_id: room.token_of(link) for link in links.of_activity(room.db, lesson.id, TABLE)}
    return page(
        request,
        "microphones.html",
        lesson=lesson,
        settings=settings_of(room.db, lesson.id),
        consenting=microphones.consenting_ids(room.db, lesson.class_id),
        no_extra=None if models.installed else NO_EXTRA,
        missing=models.missing() if models.installed else [],
        models=models,
        address=room.address,
        urls={key: full_link(request, room, TABLE, token) for key, token in tokens.items() if token},
        recordings=service.recordings.of_activity(lesson.id),
        heard=[group for group in lesson.groups.values() if group.id in heard],
        longest_topic=LONGEST_TOPIC,
    )


@router.get(PAGE + "/state")
def state(room: TheRoom, service: TheService, lesson: TheLesson) -> Response:
    """What changes while the page is open. `busy` counts the jobs whose end calls for a new page."""
    files = [r for r in service.recordings.of_activity(lesson.id) if not (r.said or r.failure)]
    return JSONResponse(
        {
            "tables": _tables(room, service, lesson),
            "progress": {recording.id: recording.done for recording in files},
            "busy": len(files) + service.models.fetching,
        }
    )


@router.post(PAGE + "/models")
def fetch_models(service: TheService, lesson: TheLesson) -> Response:
    service.models.fetch()
    return back_to_microphones(lesson)


@router.post(PAGE + "/topic")
def set_topic(
    room: TheRoom, lesson: TheLesson, topic: Annotated[str, Form(max_length=2 * LONGEST_TOPIC)] = ""
) -> Response:
    store_settings(room.db, lesson, replace(settings_of(room.db, lesson.id), topic=topic.strip()))
    return Response(status_code=204)


@router.post(PAGE + "/settings")
def change_settings(
    room: TheRoom, lesson: TheLesson, show_balance: Ticked = None, keep_transcripts: Ticked = None
) -> Response:
    """Change the settings that are sent, and no others."""
    settings = settings_of(room.db, lesson.id)
    if show_balance is not None:
        settings = replace(settings, show_balance=show_balance)
    if keep_transcripts is not None:
        settings = replace(settings, keep_transcripts=keep_transcripts)
    store_settings(room.db, lesson, settings)
    if keep_transcripts is False:
        for group in lesson.groups.values():
            _keep_only_quotes(room, lesson, group)
    return Response(status_code=204)


def _keep_only_quotes(room: Room, lesson: Lesson, group: Group) -> None:
    """Erase a table's words, apart from the quotes behind the moments that wait for a review."""
    heard = read_table_talk(room.db, lesson, group)
    quoted = [u.id for moment in heard.word_moments for u in moment.quoted] if heard else []
    with room.db.overwrite() as connection:
        talk.erase_words(connection, group.id, except_ids=quoted)
        talk.erase_expired_words(connection)


@router.post(PAGE + "/consent")
def set_consent(
    room: TheRoom, lesson: TheLesson, given: Annotated[bool, Form()], student: Annotated[str, Form()] = ""
) -> Response:
    """Record one student's consent or its withdrawal. With no `student`, the whole class has consented."""
    if student not in lesson.students and (student or not given):
        raise NotFoundError("student")
    microphones.set_consent(
        room.db, [lesson.students[student]] if student else lesson.students.values(), given
    )
    return Response(status_code=204) if student else back_to_microphones(lesson)


@router.post(PAGE + "/on")
def turn_on(room: TheRoom, service: TheService, lesson: TheLesson) -> Response:
    """Turn microphones on, and make a code for each table that has none to show."""
    if lesson.over():
        raise InputError("This activity has ended. Start a new one to use microphones.")
    service.models.check()
    store_settings(room.db, lesson, replace(settings_of(room.db, lesson.id), turned_on=True))
    shown = {link.group_id for link in links.of_activity(room.db, lesson.id, TABLE) if room.token_of(link)}
    for group_id in (key for key in lesson.groups if key not in shown):
        room.issue_link(TABLE, LINK_S, activity_id=lesson.id, group_id=group_id)
    return back_to_microphones(lesson)


@router.post(PAGE + "/off")
def turn_off(room: TheRoom, lesson: TheLesson) -> Response:
    store_settings(room.db, lesson, replace(settings_of(room.db, lesson.id), turned_on=False))
    return back_to_microphones(lesson)


@router.get(PAGE + "/transcript")
def transcript(room: TheRoom, lesson: TheLesson) -> Response:
    content = table_bytes(transcript_table(room.db, lesson), ".csv")
    return download(content, f"{file_name(lesson.name)}-talk.csv")


@router.post(GROUP + "/talk/delete")
def delete_talk(room: TheRoom, lesson: TheLesson, group_id: str) -> Response:
    with room.db.erase() as connection:
        talk.erase_talk(connection, lesson.group(group_id).id, -inf, inf)
        connection.execute("DELETE FROM microphones WHERE group_id = ?", [group_id])
    return back_to_microphones(lesson)


@router.post(GROUP + "/moments")
def review_moment(
    room: TheRoom,
    lesson: TheLesson,
    group_id: str,
    kind: Annotated[talk.MomentKind, Form()],
    start_s: Seconds,
    end_s: Seconds,
    confirmed: Annotated[bool, Form()],
) -> Response:
    """Confirm or reject a moment. Either way, its words are erased."""
    group, review = lesson.group(group_id), {"kind": kind, "start_s": start_s, "end_s": end_s}
    with room.db.write(edit=False) as connection:
        # A second answer to the same moment replaces the first.
        connection.execute(
            "DELETE FROM reviews WHERE group_id = ? AND kind = ? AND start_s = ?", [group.id, kind, start_s]
        )
        insert(connection, "reviews", group_id=group.id, confirmed=confirmed, **review)
        talk.touch(connection, group.id)
    # The moment may have gone on while she read it, so its quotes need not lie within her times.
    if not settings_of(room.db, lesson.id).keep_transcripts:
        _keep_only_quotes(room, lesson, group)
    return Response(status_code=204)


@router.post(GROUP + "/moments/{review_id}/undo")
def undo_review(room: TheRoom, lesson: TheLesson, group_id: str, review_id: str) -> Response:
    with room.db.write(edit=False) as connection:
        connection.execute("DELETE FROM reviews WHERE id = ? AND group_id = ?", [review_id, group_id])
        talk.touch(connection, lesson.group(group_id).id)
    return go_to(f"/activities/{lesson.id}/groups/{group_id}")


@router.get("/agreement/talk")
def export_comparisons(room: TheRoom) -> Response:
    return download(table_bytes(comparison_table(room.db), ".csv"), "taps-and-talk.csv")


@router.post("/try/microphones")
def try_it(room: TheRoom) -> Response:
    return go_to(f"/activities/{start_simulated_listening(room.db)}/board")

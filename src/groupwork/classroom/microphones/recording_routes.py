"""Adding a recording or transcript to an activity, and naming its voices."""

from contextlib import ExitStack
from typing import Annotated

from fastapi import APIRouter, Form, Request, UploadFile
from starlette.responses import Response

from groupwork.classroom.microphones.recordings import NOT_A_STUDENT, UNNAMED
from groupwork.classroom.microphones.service import TheService
from groupwork.classroom.microphones.teacher_routes import back_to_microphones
from groupwork.classroom.routes.dependencies import TheLesson, TheRoom
from groupwork.classroom.routes.pages import go_to, page
from groupwork.classroom.routes.uploads import saved
from groupwork.classroom.store.database import NotFoundError
from groupwork.data.words import normalise_name

router = APIRouter(prefix="/activities/{activity_id}/recordings")
MAX_RECORDING_BYTES = 4_000_000_000


@router.post("", max_body_size=MAX_RECORDING_BYTES)
def add_recording(
    room: TheRoom,
    service: TheService,
    lesson: TheLesson,
    file: UploadFile,
    group: Annotated[str, Form()],
    start_min: Annotated[float, Form(ge=0, le=240)] = 0,
) -> Response:
    with ExitStack() as upload:
        [path] = upload.enter_context(saved(room.scratch, [file]))
        service.recordings.add(lesson, lesson.group(group), path, 60 * start_min, upload)
    return back_to_microphones(lesson)


@router.get("/{recording_id}")
def voices_page(request: Request, service: TheService, lesson: TheLesson, recording_id: str) -> Response:
    recording = service.recordings.find(lesson.id, recording_id)
    if not recording.said:
        return back_to_microphones(lesson)
    group = lesson.group(recording.group_id)
    ids = {normalise_name(student.name): student.id for student in group.members}
    voices = [
        {
            "name": name,
            "talk_s": sum(u.end_s - u.start_s for u in said),
            "example": max((u.text or "" for u in said), key=len),
            "has_sample": name in recording.samples,
            "guess": ids.get(normalise_name(name)),
        }
        for name, said in recording.voices.items()
    ]
    return page(
        request,
        "voices.html",
        lesson=lesson,
        group=group,
        recording=recording,
        voices=voices,
        unnamed=UNNAMED,
        not_a_student=NOT_A_STUDENT,
    )


@router.get("/{recording_id}/samples/{number}")
def voice_sample(service: TheService, activity_id: str, recording_id: str, number: int) -> Response:
    from groupwork.recording.excerpts import MEDIA_TYPE

    recording = service.recordings.find(activity_id, recording_id)
    voice = dict(enumerate(recording.voices)).get(number)
    if voice not in recording.samples:
        raise NotFoundError("voice")
    return Response(recording.samples[voice], media_type=MEDIA_TYPE)


@router.post("/{recording_id}")
def name_voices(
    room: TheRoom,
    service: TheService,
    lesson: TheLesson,
    recording_id: str,
    whose: Annotated[list[str], Form()],
) -> Response:
    """`whose` has an answer for each voice, in the page's order."""
    recording = service.recordings.find(lesson.id, recording_id)
    service.recordings.store(lesson, recording, dict(zip(recording.voices, whose, strict=False)))
    room.refit_soon()
    if service.recordings.of_activity(lesson.id):
        return back_to_microphones(lesson)
    return go_to(f"/activities/{lesson.id}/groups/{recording.group_id}")


@router.post("/{recording_id}/discard")
def discard(service: TheService, lesson: TheLesson, recording_id: str) -> Response:
    service.recordings.discard(service.recordings.find(lesson.id, recording_id))
    return back_to_microphones(lesson)

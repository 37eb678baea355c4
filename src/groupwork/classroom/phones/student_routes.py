"""What a student's link opens: the page that asks for agreement, and where the phone sends its motion."""

import time
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Form, Request
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.responses import JSONResponse, PlainTextResponse, Response

from groupwork.classroom.phones import consent, sensor_logger, storage
from groupwork.classroom.phones.receiver import ClosedError, Delivery, receiver_of
from groupwork.classroom.phones.summary import phones_of
from groupwork.classroom.routes.dependencies import TheLink, TheRoom
from groupwork.classroom.routes.observe import server_time
from groupwork.classroom.routes.pages import page, refusal
from groupwork.classroom.store.lessons import load_lesson
from groupwork.data.errors import InputError

router = APIRouter()
LINK = f"/link/{storage.KIND}/{{token}}/"
MOST_READINGS = 6000


class Batch(BaseModel):
    """Rows of the server's time, then x, y and z as the browser gave them."""

    model_config = ConfigDict(allow_inf_nan=False)

    readings: list[tuple[float, float, float, float]] = Field(max_length=MOST_READINGS)


async def receive_readings(request: Request) -> Response:
    """A plain route, since a class sends a hundred of these a second."""
    try:
        rows = np.array(Batch.model_validate_json(await request.body()).readings).reshape(-1, 4)
    except ValidationError:
        raise InputError(f'Send "readings": up to {MOST_READINGS} rows of time, x, y and z.') from None
    return await _deliver(request, Delivery(request.state.link, rows[:, 0], rows[:, 1:]))


router.add_route(LINK + "readings", receive_readings, methods=["POST"])
router.get(LINK + "time")(server_time)


@router.post(LINK + "push")
async def receive_push(request: Request, room: TheRoom, link: TheLink) -> Response:
    try:
        message = sensor_logger.Message.model_validate_json(await request.body())
    except ValidationError:
        raise InputError(
            'This is not a message from Sensor Logger: it needs a "payload" of readings.'
        ) from None
    pushed = sensor_logger.pushed_readings(message)
    at = receiver_of(room).clocks[link.id].corrected(message.session, pushed.at, time.time())
    return await _deliver(request, Delivery(link, at, pushed.xyz, pushed.native, pushed.at))


def push_refusal(request: Request, message: str) -> Response | None:
    """Sensor Logger shows a server's text to the student only if it comes with the status 499."""
    link = request.scope.get("state", {}).get("link")
    if link and link.kind == storage.KIND and request.scope["path"].endswith("/push"):
        return PlainTextResponse(message, 499)
    return None


async def _deliver(request: Request, delivery: Delivery) -> Response:
    try:
        answer: dict[str, Any] = await receiver_of(request.app.state.room).deliver(delivery)
    except ClosedError as error:
        return refusal(request, 409, str(error))
    request.state.quiet = not delivery.news
    return JSONResponse(answer)


@router.get(LINK)
def phone_page(request: Request, room: TheRoom, link: TheLink) -> Response:
    activity, student_id = receiver_of(room).activity(link.activity_id or ""), link.student_id or ""
    activity.check(student_id)
    phone, name = (
        phones_of(room.db, activity.lesson).get(student_id),
        activity.lesson.students[student_id].name,
    )
    return page(
        request,
        "phone.html",
        name=name,
        activity=activity.lesson.name,
        phone=phone,
        phone_id=storage.phone_id(link.activity_id, student_id),
    )


@router.post(LINK + "agree")
def agree(room: TheRoom, link: TheLink, ios: Annotated[bool, Form()] = False) -> Response:
    activity = receiver_of(room).activity(link.activity_id or "")
    activity.check(link.student_id or "")
    if activity.lesson.over():
        raise InputError("The activity has ended. Nothing more is recorded.")
    consent.agree(room.db, activity.lesson, link.student_id or "", ios)
    return Response(status_code=204)


@router.post(LINK + "stop")
def stop(room: TheRoom, link: TheLink, age_s: Annotated[float, Form(ge=0, le=1e9)] = 0) -> Response:
    """`age_s` says how long ago the student pressed Stop, which may have been with no connection."""
    consent.stop(room.db, load_lesson(room.db, link.activity_id), link.student_id or "", time.time() - age_s)
    return Response(status_code=204)


@router.post(LINK + "delete")
def delete(room: TheRoom, link: TheLink) -> Response:
    lesson = load_lesson(room.db, link.activity_id)
    if link.student_id in phones_of(room.db, lesson):
        consent.delete_student_data(room.db, lesson, link.student_id or "")
    return Response(status_code=204)

"""The teacher's Phones page: turning phones on, links, the guided recording and the model."""

import time
from collections import Counter
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, UploadFile
from starlette.responses import JSONResponse, Response

from groupwork.classroom.phones import consent, guided_recording, models, storage, summary
from groupwork.classroom.phones.receiver import receiver_of
from groupwork.classroom.room import Room
from groupwork.classroom.routes.access import full_link
from groupwork.classroom.routes.dependencies import TheLesson, TheRoom
from groupwork.classroom.routes.pages import download, go_to, page, zipped
from groupwork.classroom.store import links
from groupwork.classroom.store.database import NotFoundError
from groupwork.classroom.store.lessons import Lesson
from groupwork.data.errors import InputError
from groupwork.formats.output import file_name, table_bytes
from groupwork.movement.labels import CASUAL, COMMUNICATIVE, OTHER
from groupwork.movement.readers.samples import FILE, as_samples

router = APIRouter(prefix="/activities/{activity_id}/phones")
LINK_S = 4 * links.HOUR_S
MAX_MODEL_BYTES = 20_000_000


def _back(lesson: Lesson) -> Response:
    return go_to(f"/activities/{lesson.id}/phones")


def _open_for_phones(room: Room, lesson: Lesson) -> None:
    if lesson.over():
        raise InputError("This activity has ended. Start a new one to use phones.")
    if not consent.turned_on(room.db, lesson.id):
        raise InputError("Phones are off. Turn them on first.")


def _state(room: Room, lesson: Lesson) -> dict[str, Any]:
    now, phones = time.time(), summary.phones_of(room.db, lesson)
    take = guided_recording.running(guided_recording.takes_of(room.db, lesson.id), lesson)
    present = [student for group in lesson.groups.values() for student in group.present]
    return {
        "cue": take and take.cue(lesson),
        "students": [{"name": s.name, "status": summary.status(phones.get(s.id), now)} for s in present],
    }


@router.get("")
def phones_page(request: Request, room: TheRoom, lesson: TheLesson) -> Response:
    from groupwork.movement.methods.recogniser import recalls  # The app starts without scikit-learn.

    activity = receiver_of(room).activity(lesson.id)
    phones = summary.phones_of(room.db, lesson)
    earlier = room.db.rows(
        "SELECT label FROM takes t JOIN activities a ON a.id = t.activity_id WHERE class_id = ?",
        lesson.class_id,
    )
    return page(
        request,
        "phones.html",
        lesson=lesson,
        on=activity.on,
        address=room.address,
        sets={"Communicative": COMMUNICATIVE, "Casual": CASUAL, "Ordinary work": [OTHER]},
        recorded=Counter(row["label"] for row in earlier),
        takes=activity.takes,
        model=activity.model,
        recalls=recalls(activity.model) if activity.model else [],
        with_data=[student for student in lesson.students.values() if student.id in phones],
        refit_notice=guided_recording.refit_notice(room.db, lesson.class_id),
    )


@router.get("/state")
def state(room: TheRoom, lesson: TheLesson) -> Response:
    return JSONResponse(_state(room, lesson))


@router.post("")
def turn(room: TheRoom, lesson: TheLesson, on: Annotated[bool, Form()] = False) -> Response:
    (consent.turn_on if on else consent.turn_off)(room.db, lesson)
    return _back(lesson)


def _tokens(room: Room, lesson: Lesson) -> dict[str | None, str]:
    """The token of each student's latest link, where that can still be shown, by student id."""
    issued = links.of_activity(room.db, lesson.id, storage.KIND)
    return {link.student_id: token for link in issued if (token := room.token_of(link))}


@router.post("/links")
def make_links(room: TheRoom, lesson: TheLesson) -> Response:
    """Make a link for each student who has none."""
    _open_for_phones(room, lesson)
    tokens = _tokens(room, lesson)
    for student in (student for group in lesson.groups.values() for student in group.present):
        if student.id not in tokens:
            room.issue_link(storage.KIND, LINK_S, activity_id=lesson.id, student_id=student.id)
    return go_to(f"/activities/{lesson.id}/phones/links")


@router.get("/links")
def show_links(request: Request, room: TheRoom, lesson: TheLesson) -> Response:
    urls = {
        key: full_link(request, room, storage.KIND, token) for key, token in _tokens(room, lesson).items()
    }
    return page(request, "phone_links.html", lesson=lesson, urls=urls, address=room.address)


@router.post("/students/{student_id}/delete")
def delete_student_data(room: TheRoom, lesson: TheLesson, student_id: str) -> Response:
    consent.delete_student_data(room.db, lesson, student_id)
    return _back(lesson)


@router.post("/takes")
def record(room: TheRoom, lesson: TheLesson, label: Annotated[str, Form()]) -> Response:
    _open_for_phones(room, lesson)
    if all(student["status"] != "sending" for student in _state(room, lesson)["students"]):
        raise InputError("No phone is sending yet. Let the students scan their codes and agree first.")
    guided_recording.start_take(room.db, lesson, label)
    return _back(lesson)


@router.post("/takes/{take_id}/discard")
def discard(room: TheRoom, lesson: TheLesson, take_id: str) -> Response:
    room.db.run("DELETE FROM takes WHERE id = ? AND activity_id = ?", take_id, lesson.id)
    return _back(lesson)


@router.post("/train")
def train(room: TheRoom, lesson: TheLesson) -> Response:
    guided_recording.train(room.db, lesson.class_id)
    return _back(lesson)


@router.post("/model", max_body_size=MAX_MODEL_BYTES)
def add_model(room: TheRoom, lesson: TheLesson, file: UploadFile) -> Response:
    content = file.file.read()
    models.open_model(content, room.scratch)
    models.keep_model(room.db, lesson.class_id, content)
    return _back(lesson)


@router.get("/model")
def save_model(room: TheRoom, lesson: TheLesson) -> Response:
    if (file := models.model_file(room.db, lesson.class_id)) is None:
        raise NotFoundError("model")
    return download(file, "movement.safetensors")


@router.get("/samples")
def save_samples(room: TheRoom, lesson: TheLesson) -> Response:
    return download(
        table_bytes(guided_recording.guided_samples(room.db, lesson.class_id)[0], ".parquet"), FILE
    )


@router.get("/readings")
def save_readings(room: TheRoom, lesson: TheLesson, pseudonymise: bool = False) -> Response:
    """A table for each student, in the activity's own time, as `movement predict` and `import` read it."""
    files = {}
    for number, (student_id, phone) in enumerate(sorted(summary.phones_of(room.db, lesson).items()), 1):
        if signal := storage.stored_signal(room.db, phone["id"]):
            name = "student" if pseudonymise else file_name(lesson.students[student_id].name)
            table = as_samples(signal, "", "", "").drop("subject", "recording", "label")
            files[f"{name}-{number}.csv"] = table_bytes(table, ".csv")
    if not files:
        raise InputError("No readings are stored for this activity.")
    return download(zipped(files), "phone-readings.zip")


@router.post("/readings/delete")
def delete_readings(room: TheRoom, lesson: TheLesson) -> Response:
    guided_recording.erase_lesson_readings(room.db, lesson)
    return _back(lesson)

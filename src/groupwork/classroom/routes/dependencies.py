"""What a route can ask for as a parameter: the running app, the link that let the request in, the lesson."""

from typing import Annotated

from fastapi import Depends, Request

from groupwork.classroom.room import Room
from groupwork.classroom.store.lessons import Lesson, load_lesson
from groupwork.classroom.store.links import Link


async def _room(request: Request) -> Room:
    room: Room = request.app.state.room
    return room


async def _link(request: Request) -> Link:
    link: Link = request.state.link
    return link


async def _form(request: Request) -> dict[str, str]:
    # A class list has three fields for each row, which is more than a form may have by default.
    form = await request.form(max_fields=20_000)
    return {name: value for name, value in form.items() if isinstance(value, str)}


TheForm = Annotated[dict[str, str], Depends(_form)]
TheRoom = Annotated[Room, Depends(_room)]
TheLink = Annotated[Link, Depends(_link)]


def _lesson(room: TheRoom, activity_id: str) -> Lesson:
    return load_lesson(room.db, activity_id)


TheLesson = Annotated[Lesson, Depends(_lesson)]

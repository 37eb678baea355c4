"""Signing in, and the links that the teacher hands out."""

import time
from collections import Counter
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import Response

from groupwork.classroom.room import Room
from groupwork.classroom.routes.dependencies import TheLesson, TheLink, TheRoom
from groupwork.classroom.routes.pages import go_to, page
from groupwork.classroom.store import links

router = APIRouter()
DEVICE_LINK_S = 300


def full_link(request: Request, room: Room, kind: str, token: str) -> str:
    """A link as another device opens it."""
    return (room.address or str(request.base_url).rstrip("/")) + links.link_path(kind, token)


@router.get("/link/signin/{token}/")
def sign_in(request: Request, room: TheRoom, link: TheLink) -> Response:
    if link.expires_at - time.time() <= DEVICE_LINK_S:  # A code on a screen may have been seen by others.
        room.db.run("DELETE FROM links WHERE id = ?", link.id)
    response, token = go_to("/"), links.issue(room.db, links.TEACHER, links.SESSION_S)
    secure = request.url.scheme == "https"
    response.set_cookie(room.cookie, token, max_age=links.SESSION_S, httponly=True, secure=secure)
    return response


@router.get("/activities/{activity_id}/observers")
def observers(request: Request, room: TheRoom, lesson: TheLesson) -> Response:
    """The links in use. Each has a number within its group, on its code and beside its Withdraw."""
    numbers, in_use = Counter[str](), []
    for link in links.of_activity(room.db, lesson.id, links.OBSERVER):
        group = lesson.group(link.group_id)
        numbers[group.id] += 1
        token = room.token_of(link)
        url = token and full_link(request, room, links.OBSERVER, token)
        if link.works:
            in_use.append({"link": link, "title": f"{group.name}, link {numbers[group.id]}", "url": url})
    return page(request, "observers.html", lesson=lesson, in_use=in_use, address=room.address)


@router.post("/activities/{activity_id}/observers")
def add_observers(
    room: TheRoom,
    lesson: TheLesson,
    group: Annotated[str, Form()] = "",
    hours: Annotated[float, Form(gt=0, le=24)] = 2,
) -> Response:
    """Make a link for one group, or for each."""
    for chosen in [lesson.group(group)] if group else lesson.groups.values():
        room.issue_link(links.OBSERVER, hours * links.HOUR_S, activity_id=lesson.id, group_id=chosen.id)
    return go_to(f"/activities/{lesson.id}/observers")


@router.post("/activities/{activity_id}/links/{link_id}/revoke")
def revoke(room: TheRoom, activity_id: str, link_id: str) -> Response:
    links.withdraw(room.db, activity_id, link_id)
    return go_to(f"/activities/{activity_id}/observers")

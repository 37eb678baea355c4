"""The Devices page: letting other devices in, their address, signing them in and out, and quitting."""

import time
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.background import BackgroundTask
from starlette.responses import JSONResponse, Response

from groupwork.classroom.lan import LOOPBACK, own_addresses
from groupwork.classroom.room import Room
from groupwork.classroom.routes.access import DEVICE_LINK_S, full_link
from groupwork.classroom.routes.dependencies import TheLink, TheRoom
from groupwork.classroom.routes.pages import go_to, page, unlinked_page
from groupwork.classroom.store import lessons, links

router = APIRouter()
# A link of this kind opens one page, which says that the device got through.
CHECK = "check"


@router.get("/devices")
def devices(request: Request, room: TheRoom) -> Response:
    return _devices(request, room, None)


@router.post("/devices")
def add_device(request: Request, room: TheRoom) -> Response:
    token = links.issue(room.db, links.SIGN_IN, DEVICE_LINK_S)
    return _devices(request, room, full_link(request, room, links.SIGN_IN, token))


def _devices(request: Request, room: Room, url: str | None) -> Response:
    signed_in = room.db.rows(
        "SELECT 1 FROM links WHERE kind = ? AND expires_at > ?", links.TEACHER, time.time()
    )
    check = room.address and full_link(request, room, CHECK, links.issue(room.db, CHECK, links.HOUR_S))
    return page(
        request,
        "devices.html",
        url=url,
        check=check,
        network=room.network,
        adapters=own_addresses(),
        signed_in=len(signed_in),
    )


@router.post("/devices/on")
async def turn_on(request: Request, room: TheRoom, microphones_of: Annotated[str, Form()] = "") -> Response:
    """`microphones_of` is the activity to whose Microphones page the teacher goes back."""
    back = microphones_of and f"/activities/{lessons.load_lesson(room.db, microphones_of).id}/microphones"
    # The same port each time, since a device keeps its waiting taps by address and port.
    await room.network.turn_on(request.app, request.scope["server"][1] + 1)
    return go_to(back or "/devices")


@router.post("/devices/off")
async def turn_off(room: TheRoom) -> Response:
    room.network.turn_off()
    return go_to("/devices")


@router.post("/devices/address")
def choose_address(
    room: TheRoom, listed: Annotated[str, Form()] = "", typed: Annotated[str, Form()] = ""
) -> Response:
    room.network.choose(typed.strip() or listed)
    return go_to("/devices")


@router.get("/link/check/{token}/")
def check(request: Request, room: TheRoom) -> Response:
    client = request.client.host if request.client else LOOPBACK[0]
    elsewhere = client not in (*LOOPBACK, *own_addresses())
    if elsewhere and request.url.hostname == room.network.host:
        room.network.reached_by = client
    return page(request, "device_check.html", elsewhere=elsewhere)


@router.get("/devices/reached")
async def reached(room: TheRoom) -> Response:
    return JSONResponse({"by": room.network.reached_by})


@router.post("/devices/sign-out-others")
def sign_out_others(room: TheRoom, link: TheLink) -> Response:
    room.db.run("DELETE FROM links WHERE kind IN (?, ?) AND id != ?", links.TEACHER, links.SIGN_IN, link.id)
    return go_to("/devices")


@router.post("/devices/sign-out")
def sign_out(room: TheRoom, link: TheLink) -> Response:
    room.db.run("DELETE FROM links WHERE id = ?", link.id)
    response = go_to("/")
    response.delete_cookie(room.cookie)
    return response


@router.get("/quit")
def ask_to_quit(request: Request, room: TheRoom) -> Response:
    return page(request, "quit.html", running=lessons.running_activities(room.db))


@router.post("/quit")
def quit_app(request: Request, room: TheRoom) -> Response:
    response = unlinked_page(request, "stopped.html")
    response.background = BackgroundTask(room.stop)
    return response

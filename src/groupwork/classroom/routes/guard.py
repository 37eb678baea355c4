"""The check that every request passes before any route, or any of its body, is read."""

import logging
import re
import traceback

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from groupwork.classroom.room import Room
from groupwork.classroom.routes.pages import go_to, refusal
from groupwork.classroom.store import links
from groupwork.classroom.store.database import DISK_FULL, disk_full

HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
}
_READING = ("GET", "HEAD")
_LINK = re.compile(r"/link/([^/]+)/([^/]+)/")
_log = logging.getLogger("groupwork.classroom")


class Guard:
    """Paths under `/link/KIND/TOKEN/` need that link. Every other path needs the teacher's cookie."""

    def __init__(self, app: ASGIApp, room: Room) -> None:
        self.app, self.room = app, room

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request, started = Request(scope), False

        async def send_safely(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                # A route whose write is no news for the boards sets `request.state.quiet`.
                wrote = request.method not in _READING and message["status"] < 400
                if wrote and not getattr(request.state, "quiet", False):
                    self.room.announce()
            await send(message)

        try:
            await (self._refuse(request) or self.app)(scope, receive, send_safely)
        except Exception as error:
            # An error's own message may quote a name or a token, so only its kind and place are logged.
            _log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            if not started:
                message = DISK_FULL if disk_full(error) else "Something went wrong on the laptop. Try again."
                await refusal(request, 500, message)(scope, receive, send_safely)
        return None

    def _refuse(self, request: Request) -> Response | None:
        """The refusal or redirection that a request gets, or None if it may pass."""
        headers, host = request.headers, request.headers.get("host", "")
        if re.sub(r":\d+$", "", host).lower() not in self.room.network.hosts:
            return refusal(request, 403, "Open the app at the address that it shows under Devices.")
        own = f"{request.scope['scheme']}://{host}"
        foreign = headers.get("origin", own) != own or headers.get("sec-fetch-site") in (
            "cross-site",
            "same-site",
        )
        if foreign and request.method not in _READING:
            return refusal(request, 403, "Another site may not make changes here.")
        cookie = request.cookies.get(self.room.cookie, "")
        if named := _LINK.match(request.scope["path"]):
            link = links.find(self.room.db, named[1], named[2]) if named[1] != links.TEACHER else None
            status, message = 403, "This link has run out or was withdrawn. Ask the teacher for a new one."
            if named[1] == links.SIGN_IN:
                session = links.find(self.room.db, links.TEACHER, cookie)
                if session and session.works:  # A bookmark or an old tab, in a browser that is signed in.
                    return go_to("/")
                message = "This sign-in link has run out. Start the app again for a new one."
        else:
            link = links.find(self.room.db, links.TEACHER, cookie)
            status, message = (
                401,
                "To sign in, start groupwork again on the laptop. For a tablet, see Devices there.",
            )
        request.state.link = link
        if link is None or not link.works:
            return refusal(request, status, message)
        request.state.root = named[0] if named else "/"
        return None

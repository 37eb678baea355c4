"""The web application: its routes, limits and error pages."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from groupwork.classroom import transcripts
from groupwork.classroom.extension import Extension
from groupwork.classroom.microphones.extension import MICROPHONES
from groupwork.classroom.phones.extension import PHONES
from groupwork.classroom.room import Room
from groupwork.classroom.routes import (
    access,
    activities,
    afterwards,
    board,
    class_list,
    classes,
    devices,
    dropped,
    files,
    observe,
    rubrics,
)
from groupwork.classroom.routes.guard import Guard
from groupwork.classroom.routes.pages import refusal
from groupwork.classroom.store.database import DISK_FULL, NotFoundError, disk_full
from groupwork.data.errors import InputError

EXTENSIONS: list[Extension] = [MICROPHONES, PHONES, transcripts.EXTENSION]

# The routes that take files have limits of their own.
MAX_BODY_BYTES = 2_000_000


def create_app(room: Room) -> FastAPI:
    """The application that serves a room."""
    # On Windows these come from the registry, where other programs may have made them text/plain.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        max_body_size=MAX_BODY_BYTES,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.room = room
    app.add_middleware(Guard, room=room)
    for part in (
        observe,
        board,
        access,
        devices,
        classes,
        class_list,
        activities,
        afterwards,
        files,
        dropped,
        rubrics,
    ):
        app.include_router(part.router)
    for extension in room.extensions:
        app.include_router(extension.router)
    static = StaticFiles(directory=Path(__file__).with_name("static"))
    app.mount("/static", static)
    app.mount("/link/{kind}/{token}/static", static)
    for kind in (InputError, RequestValidationError, HTTPException, ModuleNotFoundError):
        app.add_exception_handler(kind, _explain)
    return app


async def _explain(request: Request, error: Exception) -> Response:
    """Turn a refusal that a route raised into a message for people."""
    if isinstance(error, RequestValidationError):
        faults = [f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors()[:5]]
        return refusal(request, 422, " ".join(["Something is missing or wrong.", *faults]))
    if isinstance(error, ModuleNotFoundError):  # The download has no reader of Parquet files.
        return refusal(request, 400, f"This needs {error.name}, which this copy of the app does not have.")
    if disk_full(error.__cause__):  # An upload is put on disk as it is parsed.
        return refusal(request, 500, DISK_FULL)
    if isinstance(error, HTTPException):
        messages = {
            404: str(NotFoundError()),
            413: "That is more than the app takes at once. Send a smaller file.",
        }
        return refusal(request, error.status_code, messages.get(error.status_code, error.detail))
    return refusal(request, 404 if isinstance(error, NotFoundError) else 400, str(error))

"""What listening holds while the app runs, and its starting and stopping."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from sqlite3 import OperationalError
from typing import Annotated

from fastapi import Depends, FastAPI, Request
from starlette.concurrency import run_in_threadpool

from groupwork.classroom.microphones.listener import Listener
from groupwork.classroom.microphones.models import SpeechModels
from groupwork.classroom.microphones.recordings import Recordings
from groupwork.classroom.room import Room
from groupwork.classroom.store.microphones import tidy

_TIDY_EVERY_S, _CHECK_EVERY_S = 3600, 2


@dataclass(frozen=True)
class Service:
    """The speech models, the live tables, and the files on their way in."""

    models: SpeechModels
    listener: Listener
    recordings: Recordings


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    """Keep a `Service` in the app's state for as long as it runs."""
    room: Room = app.state.room
    loop, models = asyncio.get_running_loop(), SpeechModels()
    listener = Listener(room.db, models, lambda: loop.call_soon_threadsafe(room.announce))
    app.state.microphones = service = Service(models, listener, Recordings(room.db, models))
    housekeeping = asyncio.create_task(_keep_house(room, service))
    try:
        yield
    finally:
        housekeeping.cancel()
        # Ctrl-C would cut short anything that was awaited here, and leave a recording on the disk.
        service.recordings.close()
        service.listener.close()


async def _keep_house(room: Room, service: Service) -> None:
    """Words expire, and consent is withdrawn, whether or not anyone opens a page."""
    while True:
        for _ in range(_TIDY_EVERY_S // _CHECK_EVERY_S):
            await asyncio.sleep(_CHECK_EVERY_S)
            service.recordings.discard_unwanted()
        with suppress(OperationalError):  # A full disk may have room in an hour.
            await run_in_threadpool(tidy, room.db)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.microphones
    return service


TheService = Annotated[Service, Depends(_service)]

"""What a running app holds: the private folder, its database, the boards and the fitted models."""

import asyncio
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from groupwork.classroom.extension import Extension
from groupwork.classroom.live.board import Boards
from groupwork.classroom.store.database import Database, disk_full
from groupwork.classroom.store.lessons import Lesson, load_lesson
from groupwork.classroom.store.links import Link
from groupwork.classroom.store.taps import TapWriter
from groupwork.classroom.teacher_model import Learner
from groupwork.data.errors import InputError

DATABASE = "classroom.sqlite3"


def private_folder(named: Path) -> Path:
    """The folder for the app's files, closed to other users. One that holds other files gets a subfolder."""
    try:
        shared = named.is_dir() and not (named / DATABASE).exists() and any(named.iterdir())
        folder = named / "groupwork-classroom" if shared else named
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise InputError(f"{named} cannot be used: {error.strerror}. Choose another folder.") from None
    return folder


class Room:
    """`address` is where other devices reach the app, or None if they cannot."""

    def __init__(self, folder: Path, extensions: Sequence[Extension] = ()) -> None:
        self.folder, self.extensions = private_folder(folder), extensions
        self.address: str | None = None
        self.db = Database(self.folder / DATABASE)
        # SQLite's lock works on every system, and ends with the process however that ends.
        self._lock = sqlite3.connect(self.folder / "lock", timeout=0, check_same_thread=False)
        try:
            self._lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            self._lock.close()
            self.db.close()
            if disk_full(error):
                raise
            raise InputError(
                f"The app is already running on {self.folder}. Use that one, or stop it."
            ) from None
        self.scratch = self.folder / "groupwork-uploads"
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()
        # Browsers share cookies between the ports of a host, so each folder has its own.
        self.cookie = "groupwork-" + sha256(bytes(self.folder.resolve())).hexdigest()[:8]
        self.taps = TapWriter(self.db)
        self.learner = Learner(self.db)
        self.boards = Boards(self.db, self.learner)
        self.version = 0
        self._news = asyncio.Event()

    def announce(self) -> None:
        """Wake the boards. The app does so after every successful write. Call it from the event loop."""
        self.version += 1
        self._news.set()
        self._news = asyncio.Event()

    async def wait_for_news(self, version: int, seconds: float) -> None:
        if version == self.version:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), seconds)

    def delete(self, table: str, row_id: str) -> sqlite3.Row:
        """Delete a row for good, with all that belongs to it and all that was learned from it."""
        row = self.db.get(table, row_id)
        with self.db.erase() as connection:
            connection.execute(f"DELETE FROM {table} WHERE id = ?", [row_id])
        self.learner.refit_soon()
        return row

    def close(self) -> None:
        self.learner.close()
        self.db.close()
        self._lock.close()


async def _room(request: Request) -> Room:
    room: Room = request.app.state.room
    return room


async def _link(request: Request) -> Link:
    link: Link = request.state.link
    return link


TheRoom = Annotated[Room, Depends(_room)]
TheLink = Annotated[Link, Depends(_link)]


def _lesson(room: TheRoom, activity_id: str) -> Lesson:
    return load_lesson(room.db, activity_id)


TheLesson = Annotated[Lesson, Depends(_lesson)]

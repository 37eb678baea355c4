"""What a running app holds: the private folder, its database, the boards and the fitted models."""

import asyncio
import logging
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from groupwork.classroom.extension import Extension
from groupwork.classroom.live.board import Boards
from groupwork.classroom.network import Network
from groupwork.classroom.running_app import claim
from groupwork.classroom.short_term import ShortTermStore
from groupwork.classroom.store import links
from groupwork.classroom.store.backup import Restored
from groupwork.classroom.store.database import DATABASE, Database
from groupwork.classroom.store.taps import TapWriter
from groupwork.classroom.teacher_model import TeacherModels
from groupwork.data.errors import InputError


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
    """Everything that the routes share.

    Attributes:
        network: Whether and where other devices reach the app.
        stop: Ends the server that serves this room.
        scratch: A private folder for uploads, emptied at each start.
        cookie: The name of the teacher's cookie.
        short_term: What one page leaves for the next, such as a class list that is still to be checked.
        last_restore: What the latest restore skipped, for the page that follows it.
        version: Counts the changes that the boards should hear of.
    """

    def __init__(self, folder: Path, extensions: Sequence[Extension] = ()) -> None:
        self.folder, self.extensions = private_folder(folder), extensions
        self._lock = claim(self.folder)
        try:
            self.db = Database(self.folder / DATABASE)
        except BaseException:
            self._lock.close()
            raise
        self.network = Network(self.folder)
        self.stop: Callable[[], None] = lambda: None
        self.scratch = self.folder / "groupwork-uploads"
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()
        # Browsers share cookies between the ports of a host, so each folder has its own.
        self.cookie = "groupwork-" + sha256(bytes(self.folder.resolve())).hexdigest()[:8]
        self.taps = TapWriter(self.db)
        self.teacher_models = TeacherModels(self.db)
        self.boards = Boards(self.db, self.teacher_models)
        self._background = ThreadPoolExecutor(1)
        self.short_term = ShortTermStore()
        self.db.after_erase = self._after_erase
        self._tokens: dict[str, str] = {}
        self.last_restore: Restored | None = None
        self.version = 0
        self._news = asyncio.Event()

    @property
    def address(self) -> str | None:
        """Where other devices reach the app, or None if they cannot."""
        return self.network.address

    def announce(self) -> None:
        """Wake the boards. The app does so after every successful write. Call it from the event loop."""
        self.version += 1
        self._news.set()
        self._news = asyncio.Event()

    async def wait_for_news(self, version: int, seconds: float) -> None:
        """Return once there is a change that `version` lacks, or after `seconds`."""
        if version == self.version:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), seconds)

    def issue_link(self, kind: str, lasts_s: float, **scope: str) -> None:
        """Make a link for a group or student. Its token stays in memory, so that a page can show it again."""
        token = links.issue(self.db, kind, lasts_s, **scope)
        self._tokens[links.token_hash(token)] = token

    def token_of(self, link: links.Link) -> str | None:
        """The token of a link that works and was made since the app started."""
        return self._tokens.get(link.token_hash) if link.works else None

    def _after_erase(self) -> None:
        self.short_term.clear()
        self.refit_soon()

    def refit_soon(self) -> None:
        """In the background, fit again every model whose data has changed."""
        self._background.submit(self._refit)

    def _refit(self) -> None:
        try:
            self.teacher_models.refit()
            for extension in self.extensions:
                if extension.refit:
                    extension.refit(self.db)
        except Exception as error:  # Its message may quote a name, so only its kind is logged.
            logging.getLogger("groupwork.classroom").error("A refit failed: %s", type(error).__name__)

    def close(self) -> None:
        self._background.shutdown(cancel_futures=True)
        self.db.close()
        self._lock.close()

"""One app to a folder: claiming it, and signing in to the app that has claimed it."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from groupwork.classroom.store import links
from groupwork.classroom.store.database import DATABASE, MIGRATIONS, Database, disk_full
from groupwork.data.errors import InputError
from groupwork.formats.output import write_private_file

SIGN_IN_S = 12 * links.HOUR_S
# After a double click, the first start may still be on its way.
WAIT_S = 30
_WHEREABOUTS = "running.json"


class AlreadyRunningError(InputError):
    """Another process has the folder."""

    def __init__(self, folder: Path) -> None:
        super().__init__(f"The app is already running on {folder}. Use that one, or stop it.")
        self.folder = folder


def claim(folder: Path) -> sqlite3.Connection:
    """Keep other starts out of the folder until the connection that is returned is closed."""
    # SQLite's lock works on every system, and ends with the process however that ends.
    lock = sqlite3.connect(folder / "lock", timeout=0, check_same_thread=False)
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        if disk_full(error):
            raise
        raise AlreadyRunningError(folder) from None
    (folder / _WHEREABOUTS).unlink(missing_ok=True)
    return lock


def publish_origin(folder: Path, origin: str) -> None:
    """Tell later starts where this app listens. Nothing secret is written."""
    write_private_file(folder / _WHEREABOUTS, json.dumps({"origin": origin, "schema": _schema()}).encode())


def sign_in_link(db: Database, origin: str) -> str:
    """A new link that signs the teacher in."""
    return origin + links.link_path(links.SIGN_IN, links.issue(db, links.SIGN_IN, SIGN_IN_S))


def link_to_running_app(folder: Path) -> str:
    """A sign-in link for the app that has the folder. Whoever may write to its database may sign in."""
    path, deadline = folder / _WHEREABOUTS, time.monotonic() + WAIT_S
    while not path.exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    running = json.loads(path.read_bytes()) if path.exists() else {}
    if running.get("schema") != _schema():  # Opening its database would migrate it under that app.
        raise InputError(f"Another version of the app is running on {folder}. Quit that one first.")
    with closing(Database(folder / DATABASE)) as db:
        return sign_in_link(db, running["origin"])


def _schema() -> int:
    return len(list(MIGRATIONS.glob("*.sql")))

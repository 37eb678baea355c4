"""The record of which files groupwork wrote, and the lock that lets one run write at a time.

Both live in the user's state folder, so that nothing is left beside the outputs. The record holds only a
one-way hash of each file's name and contents together: no names, paths or dates. A folder of results may
therefore be moved, while a renamed copy or an edited file counts as the user's own.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Literal

from groupwork.data.errors import InputError

STATE_VARIABLE = "GROUPWORK_STATE"
LOCK_TIMEOUT_S = 600
Purpose = Literal["result", "update"]
"""A later result may replace a "result". An "update" is a file that runs add to, and is never replaced."""


def state_folder() -> Path:
    """$GROUPWORK_STATE, or the system's usual folder for an application's state. It is made if need be."""
    from platformdirs import user_state_path

    folder = Path(os.environ.get(STATE_VARIABLE) or user_state_path("groupwork", appauthor=False))
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


@contextmanager
def write_lock() -> Iterator[None]:
    """Wait until no other run of this user's is writing. The system frees the lock of a killed run."""
    from filelock import FileLock, Timeout

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(state_folder() / "write.lock", timeout=LOCK_TIMEOUT_S))
        except Timeout:
            raise InputError(
                "Another groupwork command is still writing. Let it end, and try again."
            ) from None
        except OSError:
            pass  # With a read-only home there is no lock, but a clash is still noticed before writing.
        yield


def remember(files: Iterable[tuple[Path, bytes, Purpose]]) -> None:
    """Record files as groupwork's. If the record cannot be written, they will count as the user's."""
    with suppress(OSError, sqlite3.Error), closing(_connect()) as record, record:
        record.executemany("INSERT OR IGNORE INTO written VALUES (?)", ([_key(*file)] for file in files))


def is_unchanged_output(path: Path, content: bytes, purpose: Purpose = "result") -> bool:
    """Whether groupwork once wrote exactly this content to a file of this name."""
    with suppress(OSError, sqlite3.Error), closing(_connect()) as record:
        key = _key(path, content, purpose)
        return record.execute("SELECT 1 FROM written WHERE hash = ?", [key]).fetchone() is not None
    return False


def _key(path: Path, content: bytes, purpose: Purpose) -> bytes:
    return sha256(sha256(content).digest() + os.fsencode(f"{purpose}/{path.name.casefold()}")).digest()


def _connect() -> sqlite3.Connection:
    record = sqlite3.connect(state_folder() / "written.sqlite", timeout=30)
    record.execute("CREATE TABLE IF NOT EXISTS written (hash BLOB PRIMARY KEY) WITHOUT ROWID")
    return record

"""The SQLite file: one writer, any number of readers, and migrations."""

import errno
import secrets
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from groupwork.data.errors import InputError

DATABASE = "classroom.sqlite3"
MIGRATIONS = Path(__file__).with_name("migrations")
APPLICATION_ID = 0x67727077
CHECKPOINT_S = 1.0
DISK_FULL = "The laptop's disk is full or failing. What was saved before is safe. Make room, and try again."


class NotFoundError(InputError):
    """An id that names nothing, as after a deletion."""

    def __init__(self, what: str = "page") -> None:
        super().__init__(f"That {what} is not here. It may have been deleted.")


def disk_full(error: BaseException | None) -> bool:
    """Whether a write failed for want of room. SQLite cannot always tell that from other faults of a disk."""
    if isinstance(error, sqlite3.OperationalError):
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def new_id() -> str:
    """A random id, so that rows from a backup or a late tap can never meet a reused one."""
    return secrets.token_hex(8)


def insert(connection: sqlite3.Connection, table: str, **values: Any) -> str:
    """Add a row with a new id, and return the id."""
    values = {"id": new_id(), **values}
    marks = ", ".join(f":{name}" for name in values)
    connection.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", values)
    return str(values["id"])


def migrate(connection: sqlite3.Connection, name: str) -> None:
    """Run the scripts that the database has not had, each whole or not at all."""
    scripts = sorted(MIGRATIONS.glob("*.sql"))
    version, owner, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and owner != APPLICATION_ID:
        raise InputError(f"{name} was not made by groupwork. Choose another.")
    if version > len(scripts):
        raise InputError(f"{name} was made by a newer groupwork. Upgrade to open it.")
    for number, script in enumerate(scripts[version:], version + 1):
        connection.executescript(
            f"BEGIN; {script.read_text(encoding='utf-8')}; "
            f"PRAGMA user_version = {number}; PRAGMA application_id = {APPLICATION_ID}; COMMIT;"
        )


class Database:
    """The app's SQLite file.

    `edits` and `erasures` count changes, so that what is kept in memory knows when to reload.
    `after_erase` is called after each erasure, so that what was learned from the rows can be renewed.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.edits, self.erasures = path, 0, 0
        self.after_erase: Callable[[], None] = lambda: None
        self._lock, self._checkpoint_lock = threading.RLock(), threading.Lock()
        self._readers: list[sqlite3.Connection] = []
        path.touch(mode=0o600)
        self._writer = self._connect()
        try:
            # FULL makes a commit wait for the disk; secure_delete overwrites what is deleted.
            self._writer.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                "PRAGMA secure_delete = ON;"
            )
            migrate(self._writer, str(path))
        except (sqlite3.DatabaseError, InputError) as error:
            self._writer.close()
            if isinstance(error, InputError) or disk_full(error):
                raise
            raise InputError(
                f"{path} cannot be opened ({error}). Start with a new folder and restore a backup there."
            ) from None
        self._written, self._closing = threading.Event(), threading.Event()
        self._checkpoints = threading.Thread(target=self._keep_in_one_file, daemon=True)
        self._checkpoints.start()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=30, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        connection.execute("PRAGMA fullfsync = ON")  # Without it, macOS does not wait for the disk.
        return connection

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A connection that sees one moment of the database and never waits for the writer."""
        try:
            connection = self._readers.pop()
        except IndexError:
            connection = self._connect()
        connection.execute("BEGIN")
        try:
            yield connection
        finally:
            connection.rollback()
            self._readers.append(connection)

    def rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        """The rows that a query gives."""
        with self.read() as connection:
            return connection.execute(query, values).fetchall()

    def get(self, table: str, row_id: str) -> sqlite3.Row:
        """The row with this id. An unknown id raises `NotFoundError`."""
        for row in self.rows(f"SELECT * FROM {table} WHERE id = ?", row_id):
            return row
        raise NotFoundError

    @contextmanager
    def write(self, edit: bool = True) -> Iterator[sqlite3.Connection]:
        """One transaction, on disk when the block ends. Streams of records, such as taps, are no `edit`."""
        with self._lock:
            with self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                yield self._writer
            self.edits += edit
            self._written.set()

    def _keep_in_one_file(self) -> None:
        """Copy each change from SQLite's log into the file itself, a moment later so that no tap waits."""
        while not self._closing.is_set() and self._written.wait() and not self._closing.wait(CHECKPOINT_S):
            self._written.clear()
            # On a full disk the changes stay safe in the log, and the next write tries again.
            with self._checkpoint_lock, suppress(sqlite3.Error), closing(self._connect()) as connection:
                [(_, logged, copied)] = connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
                if copied < logged:  # A reader was in the way.
                    self._written.set()

    def run(self, statement: str, *values: Any) -> None:
        """Write with one statement."""
        with self.write() as connection:
            connection.execute(statement, values)

    @contextmanager
    def erase(self) -> Iterator[sqlite3.Connection]:
        """A `write` after which no trace of deleted rows is left in the file or its log."""
        with self._lock:
            with self.write() as connection:
                yield connection
            self.erasures += 1
            # The rows are already overwritten, so a disk with no room for a new copy is no reason to fail.
            with suppress(sqlite3.OperationalError):
                self._writer.execute("VACUUM")
            self._empty_log()
        self.after_erase()

    @contextmanager
    def overwrite(self) -> Iterator[sqlite3.Connection]:
        """A `write` that leaves no trace of the values it replaces. Unlike `erase`, it refits nothing."""
        with self._lock:
            with self.write(edit=False) as connection:
                yield connection
            self._empty_log()

    def _empty_log(self) -> None:
        with self._checkpoint_lock:  # SQLite skips a checkpoint while another is running.
            self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def delete(self, table: str, row_id: str) -> sqlite3.Row:
        """Erase a row with all that belongs to it, and return it."""
        row = self.get(table, row_id)
        with self.erase() as connection:
            connection.execute(f"DELETE FROM {table} WHERE id = ?", [row_id])
        return row

    def close(self) -> None:
        self._closing.set()
        self._written.set()
        self._checkpoints.join()
        with self._lock:
            for connection in (*self._readers, self._writer):
                connection.close()

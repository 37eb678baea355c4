"""A backup as one SQLite file, and bringing back what it holds."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from groupwork.classroom.store.database import Database, disk_full, migrate
from groupwork.classroom.store.roster import erase_unrecorded, unused_name
from groupwork.classroom.store.rubrics import stored_rubric
from groupwork.data.errors import InputError


def back_up(db: Database, scratch: Path) -> Iterator[bytes]:
    """Everything but the links, which would let the holder of an old one in again."""
    pieces = _copy(db, scratch)
    return chain([next(pieces)], pieces)  # A copy that cannot be made fails here, before any of it is sent.


def _copy(db: Database, scratch: Path) -> Iterator[bytes]:
    with TemporaryDirectory(dir=scratch) as folder:
        path = Path(folder) / "backup"
        with db.read() as source, closing(sqlite3.connect(path, isolation_level=None)) as copy:
            source.backup(copy)
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON; DELETE FROM links;")
        with path.open("rb") as file:
            while piece := file.read(2**20):
                yield piece


def restore(db: Database, path: Path, name: str) -> None:
    """Add whatever the backup at `path` has and the app lacks. Nothing that is here is replaced."""
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as backup:
            backup.execute("PRAGMA trusted_schema = OFF")
            if not _tables(backup):
                raise sqlite3.DatabaseError
            migrate(backup, name)
            if backup.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError
            with db.erase() as connection:
                _merge(backup, connection)
    except (sqlite3.DatabaseError, ValueError) as error:
        if isinstance(error, InputError) or disk_full(error):
            raise
        raise InputError(f"{name} is damaged, or is not a groupwork backup. Nothing was changed.") from None


def _tables(connection: sqlite3.Connection) -> list[str]:
    rows = connection.execute(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    )
    return [name for (name,) in rows]


def _merge(backup: sqlite3.Connection, connection: sqlite3.Connection) -> None:
    if set(_tables(connection)) - set(_tables(backup)):
        raise sqlite3.DatabaseError
    connection.execute("PRAGMA defer_foreign_keys = ON")
    for table in _tables(connection):
        if table != "links":
            columns = [f'"{row["name"]}"' for row in connection.execute(f"PRAGMA table_info({table})")]
            connection.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))}) ON CONFLICT DO NOTHING",
                backup.execute(f"SELECT {', '.join(columns)} FROM {table}"),
            )
    for (settings,) in connection.execute("SELECT settings FROM rubrics").fetchall():
        stored_rubric(settings)
    # A name that was deleted may have been given out again since.
    for table in ("students", "activities"):
        taken: dict[str, list[str]] = defaultdict(list)
        for row in connection.execute(f"SELECT id, class_id, name FROM {table} ORDER BY rowid").fetchall():
            name = unused_name(row["name"], taken[row["class_id"]])
            taken[row["class_id"]].append(name)
            if name != row["name"]:
                connection.execute(f"UPDATE {table} SET name = ? WHERE id = ?", [name, row["id"]])
    erase_unrecorded(connection)

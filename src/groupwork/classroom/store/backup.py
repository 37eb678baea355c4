"""A backup as one SQLite file, and bringing back what it holds."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from groupwork.classroom.store.database import Database, disk_full, migrate
from groupwork.classroom.store.roster import erase_unrecorded, unused_name
from groupwork.classroom.store.rubrics import stored_rubric
from groupwork.classroom.store.talk import erase_quotes
from groupwork.data.errors import InputError
from groupwork.data.words import count

# The records that a teacher can change: for each table its key, those columns, and her words for a row.
_CHANGEABLE = {
    "classes": ("id", "name", ("class's name", "classes' names")),
    "students": (
        "id",
        "name, exempt, unrecorded",
        ("student's name or settings", "students' names or settings"),
    ),
    "activities": (
        "id",
        "name, started_at, ended_at",
        ("activity's name or times", "activities' names or times"),
    ),
    "taps": ("id", "code", ("tap", "taps")),
    "cards": ("activity_id, student_id", "strength, next_step", ("card", "cards")),
    "movement_models": ("class_id", "id", ("movement model", "movement models")),
}


@dataclass(frozen=True)
class Restored:
    """What a restore did besides adding records.

    Attributes:
        skipped: What the backup has in another version than the app, which was kept, such as "2 taps".
        never_record: The names of the students whose Never record was taken over from the backup.
    """

    skipped: list[str]
    never_record: list[str]


def back_up(db: Database, scratch: Path) -> Iterator[bytes]:
    """The backup's bytes.

    It has everything but the links, which would let the holder of an old one in, and the quotes, which would
    outlive their week there.
    """
    pieces = _copy(db, scratch)
    return chain([next(pieces)], pieces)  # A copy that cannot be made fails here, before any of it is sent.


def _copy(db: Database, scratch: Path) -> Iterator[bytes]:
    with TemporaryDirectory(dir=scratch) as folder:
        path = Path(folder) / "backup"
        with db.read() as source, closing(sqlite3.connect(path, isolation_level=None)) as copy:
            source.backup(copy)
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON; DELETE FROM links;")
            erase_quotes(copy)
        with path.open("rb") as file:
            while piece := file.read(2**20):
                yield piece


def restore(db: Database, path: Path, name: str) -> Restored:
    """Add whatever the backup at `path` has and the app lacks. `name` is the file's, for messages.

    Nothing that is here is replaced, with one exception: the backup's Never record applies unless the
    teacher has unticked it since.
    """
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as backup:
            backup.execute("PRAGMA trusted_schema = OFF")
            if not _tables(backup):
                raise sqlite3.DatabaseError
            migrate(backup, name)
            if backup.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError
            with db.erase() as connection:
                if set(_tables(connection)) - set(_tables(backup)):
                    raise sqlite3.DatabaseError
                never_record = _apply_never_record(backup, connection)
                skipped = _differences(backup, connection)
                _add_missing(backup, connection)
                return Restored(skipped, never_record)
    except (sqlite3.DatabaseError, ValueError) as error:
        if isinstance(error, InputError) or disk_full(error):
            raise
        raise InputError(f"{name} is damaged, or is not a groupwork backup. Nothing was changed.") from None


def _tables(connection: sqlite3.Connection) -> list[str]:
    rows = connection.execute(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    )
    return [name for (name,) in rows]


def _apply_never_record(backup: sqlite3.Connection, connection: sqlite3.Connection) -> list[str]:
    names = []
    for student in backup.execute("SELECT id, unrecorded_changed_at FROM students WHERE unrecorded"):
        changed = connection.execute(
            "UPDATE students SET unrecorded = 1, unrecorded_changed_at = :at "
            "WHERE id = :id AND NOT unrecorded AND unrecorded_changed_at <= :at RETURNING name",
            dict(zip(("id", "at"), student, strict=True)),
        )
        names += [name for (name,) in changed]
    return names


def _differences(backup: sqlite3.Connection, connection: sqlite3.Connection) -> list[str]:
    found = []
    for table, (key, columns, nouns) in _CHANGEABLE.items():
        marks = [", ".join("?" * len(names.split(","))) for names in (key, columns)]
        differs = f"SELECT 1 FROM {table} WHERE ({key}) = ({marks[0]}) AND ({columns}) IS NOT ({marks[1]})"
        rows = backup.execute(f"SELECT {key}, {columns} FROM {table}")
        if number := sum(connection.execute(differs, row).fetchone() is not None for row in rows):
            found.append(count(number, *nouns))
    return found


def _add_missing(backup: sqlite3.Connection, connection: sqlite3.Connection) -> None:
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

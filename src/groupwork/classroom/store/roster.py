"""Classes and their students."""

import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass

from groupwork.classroom.store.class_list import MAX_STUDENTS, Entry, clean_name
from groupwork.classroom.store.database import Database, insert
from groupwork.data.errors import InputError
from groupwork.data.words import natural_key, normalise_name


@dataclass(frozen=True)
class Student:
    """`listed_group` is the group on the class list, `exempt` is No advice and `unrecorded` Never record."""

    id: str
    class_id: str
    name: str
    listed_group: str | None
    exempt: bool
    unrecorded: bool
    unrecorded_changed_at: float


def students_of(connection: sqlite3.Connection, class_id: str) -> dict[str, Student]:
    """A class's students by id, in the order of their names."""
    rows = connection.execute("SELECT * FROM students WHERE class_id = ?", [class_id])
    return {row["id"]: Student(**row) for row in sorted(rows, key=lambda row: natural_key(row["name"]))}


def unused_name(name: str, taken: Sequence[str]) -> str:
    """`name`, with a number after it if it is taken."""
    used = set(map(normalise_name, taken))
    choices = (name, *(f"{name} ({number})" for number in range(2, len(used) + 2)))
    return next(choice for choice in choices if normalise_name(choice) not in used)


def create_class(db: Database, name: str, entries: Sequence[Entry], simulated: bool = False) -> str:
    """Add a class with its students, and return its id."""
    with db.write() as connection:
        class_id = insert(connection, "classes", name=clean_name(name, "class name"), simulated=simulated)
        add_students(connection, class_id, entries)
    return class_id


def add_students(connection: sqlite3.Connection, class_id: str, entries: Sequence[Entry]) -> None:
    """Add those who are not in the class yet."""
    known = {normalise_name(student.name) for student in students_of(connection, class_id).values()}
    new = [entry for entry in entries if normalise_name(entry[0]) not in known]
    if len(known) + len(new) > MAX_STUDENTS:
        raise InputError(f"A class holds up to {MAX_STUDENTS} students. Split the list.")
    for name, group in new:
        insert(connection, "students", class_id=class_id, name=name, listed_group=group)


def change_student(
    db: Database,
    student: Student,
    name: str | None = None,
    exempt: bool | None = None,
    unrecorded: bool | None = None,
) -> None:
    """Change only what is given, so that a page that is out of date cannot undo another's change."""
    with db.erase() if unrecorded else db.write() as connection:
        if name is not None:
            name, others = clean_name(name), students_of(connection, student.class_id).values()
            if any(normalise_name(s.name) == normalise_name(name) and s.id != student.id for s in others):
                raise InputError(f'The class already has a "{name}". Add an initial to tell them apart.')
        connection.execute(
            "UPDATE students SET name = coalesce(?, name), exempt = coalesce(?, exempt), "
            "unrecorded = coalesce(?, unrecorded), "
            "unrecorded_changed_at = coalesce(?, unrecorded_changed_at) WHERE id = ?",
            [name, exempt, unrecorded, None if unrecorded is None else time.time(), student.id],
        )
        erase_unrecorded(connection)


def erase_unrecorded(connection: sqlite3.Connection) -> None:
    """Of students who are never to be recorded, keep only the name and the seat."""
    tables = connection.execute(
        'SELECT t.name, k."from" FROM sqlite_schema t, pragma_foreign_key_list(t.name) k '
        "WHERE t.type = 'table' AND k.\"table\" = 'students' AND t.name != 'seats'"
    ).fetchall()
    for table, column in tables:
        connection.execute(
            f"DELETE FROM {table} WHERE {column} IN (SELECT id FROM students WHERE unrecorded)"
        )

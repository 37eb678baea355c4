"""Classes and their students."""

import sqlite3
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from groupwork.classroom.store.database import Database, insert
from groupwork.data.errors import InputError
from groupwork.data.words import count, listing, natural_key, normalise_name

MAX_STUDENTS = 500
MAX_NAME = 80
TOO_MANY = f"A class holds up to {MAX_STUDENTS} students. Split the list."
# A student's name, and their group on the class list if it gives one.
Entry = tuple[str, str | None]


@dataclass(frozen=True)
class Student:
    """A student of a class.

    Attributes:
        listed_group: The group on the class list.
        exempt: The setting No advice.
        unrecorded: The setting Never record.
        planned_group: The group for the next activity: "" if absent, and None if none is prepared.
    """

    id: str
    class_id: str
    name: str
    listed_group: str | None
    exempt: bool
    unrecorded: bool
    unrecorded_changed_at: float
    planned_group: str | None


def clean_name(name: str, what: str = "name") -> str:
    """A name with plain spaces and apostrophes. One that is empty or too long is refused, as a `what`."""
    name = name.replace("\u2019", "'")  # Phones and word processors curl the mark in O'Neil.
    name = " ".join("".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in name).split())
    if not name:
        raise InputError(f"The {what} is empty. Fill it in.")
    if len(name) > MAX_NAME:
        raise InputError(f'The {what} "{name[:30]}..." is over {MAX_NAME} characters long. Shorten it.')
    return name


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


def rename_class(db: Database, class_id: str, name: str, term: str) -> None:
    """Set a class's name, and its year or term, which may be empty."""
    term = clean_name(term, "year or term") if term.strip() else ""
    db.run(
        "UPDATE classes SET name = ?, term = ? WHERE id = ?", clean_name(name, "class name"), term, class_id
    )


def add_students(connection: sqlite3.Connection, class_id: str, entries: Sequence[Entry]) -> list[str]:
    """Add those who are new, and give everyone their group on the list. Returns sentences that say so."""
    entries = _checked(entries)
    known = {normalise_name(student.name): student for student in students_of(connection, class_id).values()}
    added, regrouped, unchanged = [], [], []
    for name, group in entries:
        if (student := known.get(normalise_name(name))) is None:
            insert(
                connection, "students", class_id=class_id, name=name, listed_group=group, planned_group=group
            )
            added.append(name)
        elif group and group != student.planned_group:
            connection.execute(
                "UPDATE students SET listed_group = :group, planned_group = :group WHERE id = :id",
                {"group": group, "id": student.id},
            )
            regrouped.append(f"{student.name} ({group})")
        else:
            unchanged.append(student.name)
    if len(known) + len(added) > MAX_STUDENTS:
        raise InputError(TOO_MANY)
    if sum(bool(group) for _, group in entries) > (len(known) + len(added)) / 2:
        connection.execute(
            "UPDATE classes SET plan = json_set(plan, '$.origin', 'list') WHERE id = ?", [class_id]
        )
    sentences = [f"Added {count(len(added), 'student')}: {listing(added)}." if added else "Nobody was added."]
    if regrouped:
        sentences.append(f"In the list's group for the next activity: {listing(regrouped)}.")
    if unchanged:
        sentences.append(
            f"Already in the class: {listing(unchanged)}. "
            "To add another student of the same name, add an initial."
        )
    return sentences


def _checked(entries: Sequence[Entry]) -> list[Entry]:
    """The entries with clean names, and each group spelled as it first was. A name given twice is refused."""
    groups = {normalise_name(group): clean_name(group, "group") for _, group in reversed(entries) if group}
    entries = [
        (clean_name(name), groups[normalise_name(group)] if group else None) for name, group in entries
    ]
    times = Counter(normalise_name(name) for name, _ in entries)
    if twice := {normalise_name(name): f'"{name}"' for name, _ in entries if times[normalise_name(name)] > 1}:
        raise InputError(
            f"The list has {listing(twice.values())} more than once. Add an initial to tell them apart."
        )
    return entries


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

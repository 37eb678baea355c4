"""Whether a table may be heard: the teacher's settings for an activity, and each student's consent."""

import sqlite3
import time
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from functools import lru_cache

from groupwork.classroom.store.database import Database, insert
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.roster import Student
from groupwork.classroom.store.talk import erase_expired_words, touch

# The kind of link that opens a table's page.
TABLE = "table"
# A student's latest row of consent. SQLite takes the other columns from the row that has the maximum.
_LATEST_CONSENTS = "SELECT student_id, given, max(at) AS at FROM microphone_consents GROUP BY student_id"


@dataclass(frozen=True)
class Settings:
    """The teacher's choices for one activity.

    Attributes:
        turned_on: Whether the tables' microphones may send sound. Recordings can be added without it.
        topic: The task, in her words.
        show_balance: Whether a table's page shows the group its shares of talk.
        keep_transcripts: Whether all words are stored, and not only the quotes behind moments.
    """

    turned_on: bool = False
    topic: str = ""
    show_balance: bool = False
    keep_transcripts: bool = False


def settings_of(db: Database, activity_id: str) -> Settings:
    """An activity's settings. By default everything is off."""
    return _settings_of(db, activity_id, db.edits)


@lru_cache(maxsize=16)
def _settings_of(db: Database, activity_id: str, _edits: int) -> Settings:
    for _, *values in db.rows("SELECT * FROM listening WHERE activity_id = ?", activity_id):
        return Settings(*values)
    return Settings()


def store_settings(db: Database, lesson: Lesson, settings: Settings) -> None:
    """Store the settings. Turning microphones off withdraws the tables' links."""
    with db.write() as connection:
        connection.execute(
            "INSERT OR REPLACE INTO listening VALUES (?, ?, ?, ?, ?)", [lesson.id, *astuple(settings)]
        )
        if not settings.turned_on:
            connection.execute(
                "UPDATE links SET withdrawn_at = ? WHERE activity_id = ? AND kind = ?",
                [time.time(), lesson.id, TABLE],
            )


def consenting_ids(db: Database, class_id: str) -> frozenset[str]:
    """The ids of a class's students who may be heard."""
    return _consenting_ids(db, class_id, db.edits)


@lru_cache(maxsize=16)
def _consenting_ids(db: Database, class_id: str, _edits: int) -> frozenset[str]:
    rows = db.rows(
        f"SELECT s.id FROM students s JOIN ({_LATEST_CONSENTS}) c ON c.student_id = s.id "
        "WHERE s.class_id = ? AND c.given AND NOT s.unrecorded",
        class_id,
    )
    return frozenset(row["id"] for row in rows)


def without_consent(db: Database, lesson: Lesson, group: Group, ever: bool = False) -> list[Student]:
    """Those who may not be heard and who sit in the group or, with `ever`, sat in it at any time."""
    seated = {student_id for student_id, group_id in lesson.seats.items() if group_id == group.id}
    if ever:
        seated = {row[0] for row in db.rows("SELECT student_id FROM seats WHERE group_id = ?", group.id)}
    unheard = seated - consenting_ids(db, lesson.class_id)
    return [student for student in lesson.students.values() if student.id in unheard]


def set_consent(db: Database, students: Iterable[Student], given: bool) -> None:
    """Record that these students may be heard, or that they may not, which erases their talk."""
    with db.write() if given else db.erase() as connection:
        for student in students:
            if not student.unrecorded:
                insert(connection, "microphone_consents", student_id=student.id, given=given, at=time.time())
        _erase_without_consent(connection)


def tidy(db: Database) -> None:
    """Erase the words that have expired, and any talk that a restore brought back against a withdrawal."""
    if db.rows("SELECT 1 FROM microphones LIMIT 1"):
        with db.overwrite() as connection:
            _erase_without_consent(connection)
            erase_expired_words(connection)


def _erase_without_consent(connection: sqlite3.Connection) -> None:
    withdrawals = connection.execute(
        f"SELECT student_id, at FROM ({_LATEST_CONSENTS}) WHERE NOT given "
        "UNION ALL SELECT id, unrecorded_changed_at FROM students WHERE unrecorded"
    ).fetchall()
    for student_id, at in withdrawals:
        changed = [
            *connection.execute("DELETE FROM heard WHERE student_id = ? RETURNING group_id", [student_id]),
            *connection.execute(
                "DELETE FROM utterances WHERE student_id = ? RETURNING group_id", [student_id]
            ),
            # An unknown speaker may have been this student.
            *connection.execute(
                "UPDATE utterances SET text = NULL WHERE student_id IS NULL AND text NOT NULL "
                "AND stored_at <= ? AND group_id IN (SELECT group_id FROM seats WHERE student_id = ?) "
                "RETURNING group_id",
                [at, student_id],
            ),
        ]
        for group_id in {row[0] for row in changed}:
            touch(connection, group_id)

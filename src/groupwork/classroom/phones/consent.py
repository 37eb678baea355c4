"""Whether a phone may be recorded: the teacher turns phones on, and each student agrees and may stop."""

import sqlite3
import time

import numpy as np

from groupwork.classroom.phones.storage import KIND, erase_since, phone_id
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Lesson
from groupwork.data.arrays import Floats, Mask


def turned_on(db: Database, activity_id: str) -> bool:
    """Whether the teacher has turned phones on for this activity."""
    return bool(db.rows("SELECT 1 FROM phone_activities WHERE activity_id = ?", activity_id))


def turn_on(db: Database, lesson: Lesson) -> None:
    """Let the students of this activity agree."""
    db.run("INSERT OR IGNORE INTO phone_activities VALUES (?)", lesson.id)


def turn_off(db: Database, lesson: Lesson) -> None:
    """Withdraw the phones' links. If she turns them on again, everyone must agree anew."""
    now = time.time()
    with db.write() as connection:
        connection.execute("DELETE FROM phone_activities WHERE activity_id = ?", [lesson.id])
        connection.execute(
            "UPDATE links SET withdrawn_at = ? WHERE activity_id = ? AND kind = ?", [now, lesson.id, KIND]
        )
        for (phone,) in connection.execute(
            "SELECT id FROM phones WHERE activity_id = ?", [lesson.id]
        ).fetchall():
            _pause(connection, phone, now)


def agree(db: Database, lesson: Lesson, student_id: str, ios: bool) -> None:
    """From now on the student's readings are stored."""
    phone, now = phone_id(lesson.id, student_id), time.time()
    with db.write() as connection:
        connection.execute(
            "INSERT INTO phones (id, activity_id, student_id, ios, agreed_at) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET ios = excluded.ios, stopped = 0",
            [phone, lesson.id, student_id, ios, now],
        )
        connection.execute(
            "UPDATE phone_pauses SET until_at = ? WHERE phone_id = ? AND until_at IS NULL", [now, phone]
        )


def stop(db: Database, lesson: Lesson, student_id: str, pressed_at: float) -> None:
    """The student pressed Stop at that time. Whatever was stored of the time since then is erased."""
    phone = phone_id(lesson.id, student_id)
    with db.write() as connection:
        _pause(connection, phone, pressed_at)
    erase_since(db, phone, pressed_at - lesson.started_at)


def delete_student_data(db: Database, lesson: Lesson, student_id: str) -> None:
    """Erase a student's agreement, readings and movements in this activity, and any model made from them."""
    with db.erase() as connection:
        connection.execute("DELETE FROM phones WHERE id = ?", [phone_id(lesson.id, student_id)])


def while_stopped(connection: sqlite3.Connection, phone: str, at: Floats) -> Mask:
    """Which of these times lie between one of the student's Stops and the next agreement."""
    stopped = np.zeros(len(at), bool)
    pauses = connection.execute("SELECT from_at, until_at FROM phone_pauses WHERE phone_id = ?", [phone])
    for from_at, until_at in pauses:
        stopped |= (at >= from_at) & (at < (until_at or np.inf))
    return stopped


def _pause(connection: sqlite3.Connection, phone: str, from_at: float) -> None:
    connection.execute("UPDATE phones SET stopped = 1 WHERE id = ?", [phone])
    connection.execute(
        "INSERT OR REPLACE INTO phone_pauses SELECT id, ?, NULL FROM phones WHERE id = ?", [from_at, phone]
    )

"""Who has agreed, and their readings, in the database."""

import time
from math import inf

import numpy as np

from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Lesson
from groupwork.data.arrays import Floats
from groupwork.data.signal import ACCELERATION, Signal
from groupwork.movement.readers.acceleration import AXES

KIND = "phone"
MOST_ACCELERATION = 327.0
_READING = np.dtype([("ms", "<i4"), ("xyz", "<i2", 3)])


def phone_id(activity_id: str | None, student_id: str | None) -> str:
    return f"{activity_id}{student_id}"


def turned_on(db: Database, activity_id: str) -> bool:
    return bool(db.rows("SELECT 1 FROM phone_activities WHERE activity_id = ?", activity_id))


def turn(db: Database, lesson: Lesson, on: bool) -> None:
    """Turning phones off withdraws their links, and everyone must agree anew."""
    with db.write() as connection:
        if on:
            connection.execute("INSERT OR IGNORE INTO phone_activities VALUES (?)", [lesson.id])
        else:
            connection.execute("DELETE FROM phone_activities WHERE activity_id = ?", [lesson.id])
            connection.execute("DELETE FROM links WHERE activity_id = ? AND kind = ?", [lesson.id, KIND])
            connection.execute("UPDATE phones SET stopped = 1 WHERE activity_id = ?", [lesson.id])


def agree(db: Database, lesson: Lesson, student_id: str, ios: bool) -> None:
    db.run(
        "INSERT INTO phones (id, activity_id, student_id, ios, agreed_at) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET ios = excluded.ios, stopped = 0",
        *(phone_id(lesson.id, student_id), lesson.id, student_id, ios, time.time()),
    )


def pack(t_s: Floats, xyz: Floats) -> bytes:
    packed = np.empty(len(t_s), _READING)
    packed["ms"] = np.rint(t_s * 1000)
    packed["xyz"] = np.rint(xyz.clip(-MOST_ACCELERATION, MOST_ACCELERATION) * 100)
    return packed.tobytes()


def stored_signal(db: Database, phone: str, start_s: float = -inf, end_s: float = inf) -> Signal | None:
    """A phone's readings between two times of its activity, if it has any."""
    rows = db.rows(
        "SELECT packed FROM readings WHERE phone_id = ? AND first_s < ? AND last_s >= ?",
        phone,
        end_s,
        start_s,
    )
    found = np.frombuffer(b"".join(row[0] for row in rows), _READING)
    found = found[np.argsort(found["ms"], kind="stable")]
    found = found[(found["ms"] >= start_s * 1000) & (found["ms"] < end_s * 1000)]
    if not len(found):
        return None
    return Signal.of(found["ms"] / 1000, dict(zip(AXES, found["xyz"].T / 100, strict=True)), ACCELERATION)

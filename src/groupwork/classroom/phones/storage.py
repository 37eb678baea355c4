"""Phones' readings in the database."""

from math import inf

import numpy as np

from groupwork.classroom.store.database import Database
from groupwork.data.arrays import Floats
from groupwork.data.signal import ACCELERATION, Signal
from groupwork.movement.readers.acceleration import AXES

# The kind of link that a student's phone gets.
KIND = "phone"
# The largest reading that fits the stored form, in m/s².
MOST_ACCELERATION = 327.0
_READING = np.dtype([("ms", "<i4"), ("xyz", "<i2", 3)])


def phone_id(activity_id: str | None, student_id: str | None) -> str:
    """The id of one student's phone in one activity."""
    return f"{activity_id}{student_id}"


def pack(t_s: Floats, xyz: Floats) -> bytes:
    """Readings as they are stored: times (n,) in seconds, and accelerations (n, 3) in m/s²."""
    packed = np.empty(len(t_s), _READING)
    packed["ms"] = np.rint(t_s * 1000)
    packed["xyz"] = np.rint(xyz.clip(-MOST_ACCELERATION, MOST_ACCELERATION) * 100)
    return packed.tobytes()


def erase_since(db: Database, phone: str, since_s: float) -> None:
    """Erase a phone's readings from a time of its activity on, and the movements that were found in them."""
    later = "FROM readings WHERE phone_id = ? AND last_s >= ?"
    if not db.rows(f"SELECT 1 {later}", phone, since_s):
        return
    with db.erase() as connection:
        for (packed,) in connection.execute(f"DELETE {later} RETURNING packed", [phone, since_s]).fetchall():
            readings = np.frombuffer(packed, _READING)
            if len(kept := readings[readings["ms"] < since_s * 1000]):
                times_s = [int(kept["ms"].min()) / 1000, int(kept["ms"].max()) / 1000]
                connection.execute(
                    "INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?)", [phone, *times_s, kept.tobytes()]
                )
        connection.execute("DELETE FROM movements WHERE phone_id = ? AND end_s > ?", [phone, since_s])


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

"""What is stored of a table's talk: when it was heard, its utterances, and the teacher's reviews.

Times that end in `_s` are seconds from the activity's start. `table_talk.py` works out what they mean.
"""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from groupwork.classroom.store.database import Database, insert

# Quotes that the teacher has not reviewed are erased after this long.
QUOTES_KEPT_S = 7 * 24 * 3600
# Two stretches of heard time are one if no more than this lies between them.
_SEAM_S = 0.3
# An utterance with words that are kept only for a while.
_IS_QUOTE = (
    "text NOT NULL AND group_id NOT IN "
    "(SELECT id FROM groups JOIN listening USING (activity_id) WHERE keep_transcripts)"
)
# "unclear": the voices cannot be told apart. "muted": no sound at all. "overloaded": sound was dropped.
State = Literal["listening", "unclear", "muted", "overloaded", "paused", "recording"]
MomentKind = Literal["hostile", "off_topic", "dominant", "silent"]


class StoredUtterance(NamedTuple):
    """A stretch of speech. `student_id` is None for an unknown speaker, and `words` until transcribed.

    The judgements are those of `judge_utterances`, and are None unless English words were found.
    """

    id: str
    student_id: str | None
    start_s: float
    end_s: float
    words: int | None = None
    english: bool | None = None
    code: str | None = None
    gives_reason: bool | None = None
    p_off_topic: float | None = None
    p_hostile: float | None = None
    text: str | None = None


class Review(NamedTuple):
    """The teacher confirmed or rejected the moment of this kind at this time."""

    id: str
    kind: MomentKind
    start_s: float
    end_s: float
    confirmed: bool

    def covers(self, start_s: float, end_s: float) -> bool:
        """Whether it overlaps that time."""
        return self.start_s < end_s and start_s < self.end_s


class Microphone(NamedTuple):
    """A table's last `state`, the time of it, and a `serial` that rises whenever its talk changes."""

    state: State | None
    at: float
    serial: int


def microphones_of(db: Database, activity_id: str) -> dict[str, Microphone]:
    """The activity's tables that have ever been heard or paused, by group id."""
    rows = db.rows(
        "SELECT m.* FROM microphones m JOIN groups g ON g.id = m.group_id WHERE activity_id = ?", activity_id
    )
    return {group_id: Microphone(*values) for group_id, *values in rows}


def touch(connection: sqlite3.Connection, group_id: str, state: State | None = None) -> None:
    """Note that a table's talk has changed and, if one is given, its microphone's state."""
    connection.execute(
        "INSERT INTO microphones VALUES (:group, :state, :now, 1) ON CONFLICT DO UPDATE SET "
        "serial = serial + 1, state = coalesce(:state, state), at = iif(:state IS NULL, at, :now)",
        {"group": group_id, "state": state, "now": time.time()},
    )


def add_heard(
    connection: sqlite3.Connection, group_id: str, student_ids: Iterable[str], start_s: float, end_s: float
) -> None:
    """Note that the table was heard for this time, and that these students' voices were known."""
    for student_id in (None, *student_ids):
        continued = connection.execute(
            "UPDATE heard SET end_s = ? WHERE group_id = ? AND student_id IS ? AND abs(end_s - ?) <= ?",
            [end_s, group_id, student_id, start_s, _SEAM_S],
        )
        if not continued.rowcount:
            insert(
                connection, "heard", group_id=group_id, student_id=student_id, start_s=start_s, end_s=end_s
            )


def store_utterances(
    connection: sqlite3.Connection, group_id: str, utterances: Iterable[StoredUtterance]
) -> None:
    """Add utterances, or replace those with the same ids."""
    columns, now = ("group_id", "stored_at", *StoredUtterance._fields), time.time()
    connection.executemany(
        f"INSERT OR REPLACE INTO utterances ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})",
        ((group_id, now, *utterance) for utterance in utterances),
    )


def erase_talk(connection: sqlite3.Connection, group_id: str, start_s: float, end_s: float) -> None:
    """Erase a table's utterances and reviews in this time, and count it as not heard."""
    overlapping = "WHERE group_id = ? AND start_s < ? AND end_s > ? RETURNING *"
    for table in ("utterances", "reviews", "heard"):
        erased = connection.execute(
            f"DELETE FROM {table} {overlapping}", [group_id, end_s, start_s]
        ).fetchall()
    for row in erased:
        for first_s, last_s in ((row["start_s"], start_s), (end_s, row["end_s"])):
            if first_s < last_s:
                whose = {"group_id": group_id, "student_id": row["student_id"]}
                insert(connection, "heard", **whose, start_s=first_s, end_s=last_s)
    touch(connection, group_id)


def update_words(connection: sqlite3.Connection, utterances: Iterable[StoredUtterance]) -> None:
    """Store the text and judgements of those of the utterances that have not been deleted."""
    columns = StoredUtterance._fields[StoredUtterance._fields.index("words") :]
    connection.executemany(
        f"UPDATE utterances SET {', '.join(f'{name} = :{name}' for name in columns)} WHERE id = :id",
        (utterance._asdict() for utterance in utterances),
    )


def erase_words(connection: sqlite3.Connection, group_id: str, except_ids: Sequence[str]) -> None:
    """Erase the text of a table's utterances, apart from those with these ids."""
    connection.execute(
        "UPDATE utterances SET text = NULL WHERE group_id = ? AND text NOT NULL "
        "AND id NOT IN (SELECT value FROM json_each(?))",
        [group_id, json.dumps(except_ids)],
    )


def erase_quotes(connection: sqlite3.Connection) -> None:
    """Erase all words, except where the teacher keeps transcripts."""
    connection.execute(f"UPDATE utterances SET text = NULL WHERE {_IS_QUOTE}")


def erase_expired_words(connection: sqlite3.Connection) -> None:
    """Erase the words that are a week old or were reviewed, except where the teacher keeps transcripts."""
    erased = connection.execute(
        f"UPDATE utterances AS u SET text = NULL WHERE {_IS_QUOTE} "
        "AND (stored_at < ? OR EXISTS (SELECT 1 FROM reviews r WHERE r.group_id = u.group_id "
        "AND kind IN ('hostile', 'off_topic') AND r.start_s <= u.start_s AND u.end_s <= r.end_s)) "
        "RETURNING group_id",
        [time.time() - QUOTES_KEPT_S],
    ).fetchall()
    for group_id in {row[0] for row in erased}:
        touch(connection, group_id)


def read_utterances(connection: sqlite3.Connection, group_id: str) -> list[StoredUtterance]:
    """A table's utterances in order of start."""
    # As one row: a thread gives way at every row, which is slow while another is at work.
    [(text,)] = connection.execute(
        f"SELECT json_group_array(json_array({', '.join(StoredUtterance._fields)})) "
        "FROM (SELECT * FROM utterances WHERE group_id = ? ORDER BY start_s, end_s)",
        [group_id],
    )
    return list(map(StoredUtterance._make, json.loads(text)))


def read_heard(connection: sqlite3.Connection, group_id: str) -> list[tuple[str | None, float, float]]:
    """(student id, start_s, end_s) for each stretch of a known voice; with None, of the table as a whole."""
    rows = connection.execute("SELECT student_id, start_s, end_s FROM heard WHERE group_id = ?", [group_id])
    return list(map(tuple, rows))


def read_reviews(connection: sqlite3.Connection, group_id: str) -> list[Review]:
    """The teacher's reviews of a table's moments, in order of time."""
    rows = connection.execute(
        f"SELECT {', '.join(Review._fields)} FROM reviews WHERE group_id = ? ORDER BY start_s", [group_id]
    )
    return list(map(Review._make, rows))

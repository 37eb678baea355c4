"""Storing what the teacher makes of a group: her own ratings, and her replies to advice."""

import time
from collections.abc import Iterable

from groupwork.classroom.store.database import Database, NotFoundError, insert, new_id
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.data.errors import choose


def rate_group(
    db: Database,
    lesson: Lesson,
    group: Group,
    quality: str | None,
    rating_id: str | None = None,
    age_s: float = 0,
) -> None:
    """Store the teacher's own rating; None takes it back.

    A rating that waited on a device comes with its age, and with an id so that it is stored only once.
    """
    quality = choose(quality, lesson.rubric.quality, "a rating") if quality else None
    db.run(
        "INSERT OR IGNORE INTO judgements SELECT ?, id, ?, NOT seen, ? FROM groups WHERE id = ?",
        *(rating_id or new_id(), quality, time.time() - age_s, group.id),
    )


def mark_seen(db: Database, groups: Iterable[Group]) -> None:
    """Call before the app's rating of these groups is shown: her later ratings are no fair test of it."""
    if unseen := [[group.id] for group in groups if not group.seen]:
        with db.write() as connection:
            connection.executemany("UPDATE groups SET seen = 1 WHERE id = ?", unseen)


def reply_to_advice(db: Database, group: Group, student_id: str | None, words: str, accepted: bool) -> None:
    """Store that she accepted or dismissed words for a student or, with no student, for the whole group."""
    if student_id is not None and student_id not in group.stays:
        raise NotFoundError("student")
    reply = {"student_id": student_id, "words": words, "accepted": accepted, "at": time.time()}
    with db.write() as connection:
        insert(connection, "replies", group_id=group.id, **reply)


def undo_reply(db: Database, group: Group, reply_id: str) -> None:
    """Take back one reply, such as a dismissal."""
    db.run("DELETE FROM replies WHERE id = ? AND group_id = ?", reply_id, group.id)

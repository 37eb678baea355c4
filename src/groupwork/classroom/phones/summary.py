"""What the phones found, for the board and for reports and exports."""

import sqlite3
from collections import defaultdict

import polars as pl

from groupwork.classroom.extension import Note
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Lesson
from groupwork.data.words import count, listing
from groupwork.movement.labels import CASUAL, LAYER, STATIONARY, paper_name

# A phone that has sent nothing for this long is quiet.
QUIET_S = 10
RECENT_S = 120
_OF_ACTIVITY = "group_id IN (SELECT id FROM groups WHERE activity_id = ?)"


def status(phone: sqlite3.Row | None, now: float) -> str:
    """A phone's state in a word or two. None stands for a student who has not agreed."""
    if phone is None:
        return "not joined"
    if phone["stopped"]:
        return "stopped"
    return "quiet" if now - (phone["heard_at"] or phone["agreed_at"]) > QUIET_S else "sending"


def phones_of(db: Database, lesson: Lesson) -> dict[str, sqlite3.Row]:
    """The phones of the students who have agreed, by student id."""
    return {
        row["student_id"]: row for row in db.rows("SELECT * FROM phones WHERE activity_id = ?", lesson.id)
    }


def board_notes(db: Database, lesson: Lesson, now: float) -> dict[str, list[Note]]:
    """The board's lines on each group's movements and quiet phones, by group id."""
    notes: dict[str, list[Note]] = defaultdict(list)
    if not (phones := phones_of(db, lesson)):
        return notes
    found = defaultdict(list)
    for row in db.rows(
        "SELECT group_id, code, count(*) AS total, sum(end_s > ?) AS recent, min(proven) AS proven "
        f"FROM movements WHERE {_OF_ACTIVITY} GROUP BY group_id, code",
        *(lesson.until(now) - lesson.started_at - RECENT_S, lesson.id),
    ):
        if paper_name(row["code"]) not in (STATIONARY, *CASUAL):
            found[row["group_id"]].append(row)
    modelled = db.rows("SELECT 1 FROM movement_models WHERE class_id = ?", lesson.class_id)
    for group in lesson.groups.values():
        states = [(student.name, status(phones.get(student.id), now)) for student in group.present]
        if found[group.id] or (modelled and any(state == "sending" for _, state in states)):
            notes[group.id].append(Note(_movements(found[group.id])))
        if not lesson.over(now) and (quiet := [name for name, state in states if state == "quiet"]):
            gone = count(len(quiet), "phone has", "phones have")
            notes[group.id] += [
                Note(f"{gone} gone quiet."),
                # A Stop that was pressed with no connection looks the same, so nobody is to be chased.
                Note(
                    f"{listing(quiet)} may have locked the phone, lost the Wi-Fi or chosen to stop.",
                    personal=True,
                ),
            ]
    return notes


def _movements(rows: list[sqlite3.Row]) -> str:
    if not rows:
        return "Movement: nothing communicative found yet."
    recent = sorted((row for row in rows if row["recent"]), key=lambda row: -row["recent"])
    lately = ", ".join(f"{row['code']} {row['recent']}" for row in recent[:4]) or "none"
    doubt = (
        "" if all(row["proven"] for row in rows) else " The model has not proved itself: do not rely on this."
    )
    return f"Movement, last 2 min: {lately} ({sum(row['total'] for row in rows)} in all).{doubt}"


def lesson_events(db: Database, lesson: Lesson) -> pl.DataFrame:
    """Movements as events, less those of an unproven model: they would travel without its warning."""
    rows = db.rows(
        "SELECT group_id, student_id, code, start_s, end_s, round(confidence, 3) FROM movements "
        f"JOIN phones p ON p.id = phone_id WHERE proven AND {_OF_ACTIVITY} ORDER BY start_s",
        lesson.id,
    )
    schema = dict.fromkeys(["group_id", "student_id", "code"], pl.String)
    times = dict.fromkeys(["start_s", "end_s", "confidence"], pl.Float64)
    events = pl.DataFrame([tuple(row) for row in rows], {**schema, **times}, orient="row")
    return events.with_columns(
        pl.col("start_s", "end_s").round(3), layer=pl.lit(LAYER), source=pl.lit("model")
    )

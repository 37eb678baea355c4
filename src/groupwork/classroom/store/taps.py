"""Taps: storing each exactly once, correcting them, and reading them back."""

import asyncio
import json
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import LONGEST_S, Lesson
from groupwork.classroom.store.links import TEACHER, Link
from groupwork.classroom.store.rubrics import stored_rubric
from groupwork.data.errors import choose

# A device's estimate of the server's clock is a little off, so a tap may seem to precede the start.
CLOCK_SLACK_S = 5
# The teacher's corrections are numbered above any that a device can send.
CORRECTED = 1_000_000
# The observer of the taps that stand for the boxes of a paper sheet.
PAPER = "paper"


class SentTap(BaseModel):
    """A tap as a device sends it.

    A correction has the same `id`, a higher `revision` and the time `revised_at`. An undo is one with no
    `code`. `link` is the id of the link under which it was made, which a newer link may deliver.
    """

    model_config = ConfigDict(allow_inf_nan=False)

    id: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    group: str = Field(max_length=64)
    student: str = Field(max_length=64)
    code: str | None = Field(max_length=1000)
    at: float
    revision: int = Field(0, ge=0, lt=CORRECTED)
    revised_at: float | None = None
    link: str | None = Field(None, max_length=64)


class Tap(NamedTuple):
    """A stored tap. Taps sort by time. `observations.py` decides whether one counts, and for how long."""

    at: float
    id: str
    group_id: str
    student_id: str
    observer: str
    code: str | None
    revision: int
    serial: int
    lasts_s: float | None = None


def next_serial(connection: sqlite3.Connection, activity_id: str) -> int:
    """The number for an activity's next new or changed tap, by which the board reads only what is new."""
    [(last,)] = connection.execute("SELECT max(serial) FROM taps WHERE activity_id = ?", [activity_id])
    return int(last or 0) + 1


def observer_of(link: Link) -> str:
    """Who is tapping: the teacher on any of her devices, or else the holder of one link."""
    return TEACHER if link.kind == TEACHER else link.id


@dataclass(eq=False)
class _Delivery:
    link: Link
    taps: Sequence[SentTap]
    refused: dict[str, str] | None = None


class TapWriter:
    """Taps that arrive while the disk is busy share the next commit, so a slow disk builds no queue."""

    def __init__(self, db: Database) -> None:
        self._db, self._turn = db, asyncio.Lock()
        self._waiting: list[_Delivery] = []

    async def store(self, link: Link, taps: Sequence[SentTap]) -> dict[str, str]:
        """Put taps on disk. Returns the reason for each that can never be stored, by its id."""
        own = _Delivery(link, taps)
        self._waiting.append(own)
        async with self._turn:
            while own.refused is None:
                # If a shared commit failed, each of its deliveries tries again in its own turn.
                batch, self._waiting = list(dict.fromkeys([own, *self._waiting])), []
                await run_in_threadpool(self._commit, batch)
        return own.refused

    def _commit(self, batch: list[_Delivery]) -> None:
        with self._db.write(edit=False) as connection:
            refused = [{t.id: why for t in d.taps if (why := _store(connection, d.link, t))} for d in batch]
        for delivery, reasons in zip(batch, refused, strict=True):
            delivery.refused = reasons


def _store(connection: sqlite3.Connection, link: Link, tap: SentTap) -> str | None:
    """Store a tap or its correction, or return the reason why not."""
    if link.kind != TEACHER and tap.group != link.group_id:
        return "This link is for another group."
    about = connection.execute(
        "SELECT a.id, a.layer, a.started_at, a.ended_at, r.settings FROM seats s "
        "JOIN students p ON p.id = s.student_id JOIN activities a ON a.id = s.activity_id "
        "JOIN rubrics r ON r.id = a.rubric_id "
        "WHERE s.student_id = ? AND s.group_id = ? AND NOT p.unrecorded",
        [tap.student, tap.group],
    ).fetchone()
    if about is None:
        return "The student is not being recorded in this group."
    if tap.code is not None and tap.code not in stored_rubric(about["settings"]).layers[about["layer"]].codes:
        return "The rubric has no such code."
    now = time.time()
    if not about["started_at"] - CLOCK_SLACK_S <= tap.at <= now + CLOCK_SLACK_S:
        return "Its time is before the activity or in the future."
    if link.kind != TEACHER:
        end_at = about["ended_at"] or about["started_at"] + LONGEST_S
        if reason := _beyond_link(connection, link, tap, end_at, now):
            return reason
    connection.execute(
        "INSERT INTO taps VALUES (:id, :activity, :group, :student, :observer, :code, :at, :revision, "
        ":serial, NULL) ON CONFLICT (id) DO UPDATE "
        "SET code = excluded.code, revision = excluded.revision, serial = excluded.serial "
        "WHERE excluded.revision > revision AND excluded.group_id = group_id "
        f"AND (observer = '{TEACHER}') = (excluded.observer = '{TEACHER}')",
        tap.model_dump()
        | {
            "activity": about["id"],
            "serial": next_serial(connection, about["id"]),
            "observer": observer_of(link),
            "at": max(about["started_at"], min(tap.at, now)),
        },
    )
    return None


def _beyond_link(
    connection: sqlite3.Connection, link: Link, tap: SentTap, end_at: float, now: float
) -> str | None:
    """Why an observer had no right to make this tap or correction, or None."""
    made_at = (tap.revised_at or now) if tap.revision else tap.at
    # A tap that does not name its link, and is older than this one, may be from any of the group's.
    withdrawn = connection.execute(
        "SELECT 1 FROM links WHERE group_id = :group AND withdrawn_at <= :at "
        "AND (id = :link OR (:link IS NULL AND :at < :issued_at))",
        {"group": tap.group, "at": made_at, "link": tap.link, "issued_at": link.issued_at},
    )
    if withdrawn.fetchone():
        return "It was made after its link was withdrawn."
    if tap.revision and made_at > end_at:
        # A tap that was itself made after the end can still be taken back.
        earlier = connection.execute("SELECT 1 FROM taps WHERE id = ? AND at <= ?", [tap.id, end_at])
        if earlier.fetchone():
            return "The activity has ended, so only the teacher can change a tap."
    return None


def correct_tap(db: Database, lesson: Lesson, tap_id: str, code: str | None) -> None:
    """The teacher's correction of anyone's tap; with no code it no longer counts."""
    code = choose(code, lesson.scheme.codes, "a code") if code else None
    with db.write(edit=False) as connection:
        connection.execute(
            f"UPDATE taps SET code = :code, revision = max(revision + 1, {CORRECTED}), "
            "serial = :serial WHERE id = :id AND activity_id = :activity",
            {"code": code, "id": tap_id, "activity": lesson.id, "serial": next_serial(connection, lesson.id)},
        )


def read_taps(db: Database, condition: str, *values: object) -> list[Tap]:
    """The taps that meet an SQL condition, the earliest first."""
    # As one row: a thread gives way at every row, which is slow while another is fitting a model.
    [(text,)] = db.rows(
        f"SELECT json_group_array(json_array({', '.join(Tap._fields)})) "
        f"FROM (SELECT * FROM taps WHERE {condition})",
        *values,
    )
    return sorted(map(Tap._make, json.loads(text)))


def late_taps(db: Database, lesson: Lesson) -> list[Tap]:
    """The taps made after the end, on devices that had not heard of it. They do not count."""
    if not lesson.over() or lesson.simulated:
        return []
    return read_taps(db, "activity_id = ? AND at > ? AND code NOT NULL", lesson.id, lesson.until())

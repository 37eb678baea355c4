"""Taps: storing each exactly once, and the spans of time that they stand for."""

import asyncio
import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool

from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.links import TEACHER, Link
from groupwork.classroom.store.rubrics import stored_rubric
from groupwork.data.errors import choose

# A device's estimate of the server's clock is a little off, so a tap may seem to precede the start.
CLOCK_SLACK_S = 5
# The teacher's corrections are numbered above any that a device can send.
CORRECTED = 1_000_000
# The observer of the taps that stand for the boxes of a paper sheet.
PAPER = "paper"
_NEXT_SERIAL = "(SELECT coalesce(max(serial), 0) + 1 FROM taps WHERE activity_id = :activity)"


class SentTap(BaseModel):
    """A correction has the same `id` and a higher `revision`. An undo is one with no `code`."""

    model_config = ConfigDict(allow_inf_nan=False)

    id: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    group: str = Field(max_length=64)
    student: str = Field(max_length=64)
    code: str | None = Field(max_length=1000)
    at: float
    revision: int = Field(0, ge=0, lt=CORRECTED)


class Tap(NamedTuple):
    at: float
    id: str
    group_id: str
    student_id: str
    observer: str
    code: str | None
    revision: int
    serial: int
    lasts_s: float | None = None


class Span(NamedTuple):
    """Times are seconds from the activity's start."""

    student_id: str
    observer: str
    code: str
    start_s: float
    end_s: float


def observer_of(link: Link) -> str:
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
    if link.kind != TEACHER and tap.group != link.group_id:
        return "This link is for another group."
    about = connection.execute(
        "SELECT a.id, a.layer, a.started_at, r.settings FROM seats s "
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
    connection.execute(
        "INSERT INTO taps VALUES (:id, :activity, :group, :student, :observer, :code, :at, :revision, "
        f"{_NEXT_SERIAL}, NULL) ON CONFLICT (id) DO UPDATE "
        "SET code = excluded.code, revision = excluded.revision, serial = excluded.serial "
        "WHERE excluded.revision > revision AND excluded.group_id = group_id "
        f"AND (observer = '{TEACHER}') = (excluded.observer = '{TEACHER}')",
        tap.model_dump()
        | {
            "activity": about["id"],
            "observer": observer_of(link),
            "at": max(about["started_at"], min(tap.at, now)),
        },
    )
    return None


def correct_tap(db: Database, lesson: Lesson, tap_id: str, code: str | None) -> None:
    """The teacher's correction of anyone's tap; with no code it no longer counts."""
    code = choose(code, lesson.scheme.codes, "a code") if code else None
    with db.write(edit=False) as connection:
        connection.execute(
            f"UPDATE taps SET code = :code, revision = max(revision + 1, {CORRECTED}), "
            f"serial = {_NEXT_SERIAL} WHERE id = :id AND activity_id = :activity",
            {"code": code, "id": tap_id, "activity": lesson.id},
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


def spans(lesson: Lesson, group: Group, taps: Iterable[Tap], until: float) -> list[Span]:
    """What a group's taps say of the time up to `until`. The rest was not observed.

    A tap counts for its own `lasts_s` or the lesson's `hold_s`, or until its observer taps that student
    again or the student moves away. In an event layer it is a moment.
    """
    hold_s = lesson.hold_s if lesson.scheme.kind == "state" else 0
    members = {student.id for student in group.members}
    found: list[list[Any]] = []
    latest: dict[tuple[str, str], list[Any]] = {}
    for at, _, _, student, observer, code, _, _, lasts_s in sorted(taps):
        if code is None or at > until or student not in members:
            continue
        end = at + (hold_s and (lasts_s or hold_s))
        if student in group.left:
            end = min([end, *(moved for moved in group.left[student] if moved > at)])
        before = latest.get((student, observer))
        if hold_s and before and before[4] >= at:
            before[4] = end if before[2] == code else at
            if before[2] == code:
                continue
        latest[student, observer] = span = [student, observer, code, at, end]
        found.append(span)
    zero = lesson.started_at
    timed = (
        Span(student, observer, code, round(at - zero, 3), round(min(end, until) - zero, 3))
        for student, observer, code, at, end in found
    )
    return [span for span in timed if span.end_s > span.start_s or not hold_s]

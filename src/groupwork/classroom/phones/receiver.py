"""Where readings arrive. All that are waiting share one write to disk and one call of the model."""

import asyncio
import sqlite3
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from starlette.concurrency import run_in_threadpool

from groupwork.classroom.phones import consent, guided_recording, storage
from groupwork.classroom.phones.models import Models
from groupwork.classroom.phones.sensor_logger import PhoneClock
from groupwork.classroom.room import Room
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Lesson, load_lesson
from groupwork.classroom.store.links import Link
from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError
from groupwork.movement.events.live import Stream
from groupwork.movement.events.rule import EventRule
from groupwork.movement.windows import WINDOW_S, Windows

if TYPE_CHECKING:  # It brings scikit-learn, which the app starts without.
    from groupwork.movement.methods.recogniser import Recogniser

CLOCK_SLACK_S = 5
MOST_HZ = 1000
# Deliveries wait this long for others to share their write.
GATHER_S = 0.05
# The unfinished windows of a phone that has been silent for this long are dropped.
FORGET_S = 600


class ClosedError(InputError):
    """This phone is not being recorded, so it should stop sending."""


@dataclass
class Activity:
    """What is known of an activity until the next edit."""

    lesson: Lesson
    on: bool
    takes: list[guided_recording.Take]
    model: "Recogniser | None"

    def check(self, student_id: str) -> None:
        """Raise `ClosedError` unless the student may be recorded."""
        student, group_id = self.lesson.students.get(student_id), self.lesson.seats.get(student_id)
        if not self.on:
            raise ClosedError("Your teacher has turned phones off. Nothing is being recorded.")
        if student is None or student.unrecorded or group_id is None:
            raise ClosedError("You are not being recorded in this activity. Ask your teacher.")


@dataclass
class Delivery:
    """Readings as a phone sent them: times on the server's clock, and x, y, z in m/s².

    `native` readings have the phone's own signs, which on an iPhone are reversed. `phone_at` has the times
    by the phone's own clock, where those were corrected. The receiver fills in `outcome`, and `news` if a
    movement was found.
    """

    link: Link
    at: Floats
    xyz: Floats
    native: bool = True
    phone_at: Floats | None = None
    outcome: dict[str, Any] | InputError = field(default_factory=dict)
    news: bool = False


@dataclass
class _Window:
    delivery: Delivery
    phone: str
    group_id: str
    start_s: float
    values: Windows


class Receiver:
    """Stores the readings of all phones, and recognises movements in them as they arrive."""

    def __init__(self, db: Database, scratch: Path) -> None:
        self.db, self.models = db, Models(db, scratch)
        self.clocks: defaultdict[str, PhoneClock] = defaultdict(PhoneClock)
        self._waiting: list[Delivery] = []
        self._next: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._activities: dict[str, Activity] = {}
        self._edits = db.edits
        self._streams: dict[str, Stream] = {}
        self._last_delivery_at: dict[str, float] = {}

    def activity(self, activity_id: str) -> Activity:
        """An activity with its takes and model, read once for each edit of the database."""
        if self._edits != self.db.edits:
            self._edits, self._activities = self.db.edits, {}
        known = self._activities
        if activity_id not in known:
            lesson = load_lesson(self.db, activity_id)
            on, takes = (
                consent.turned_on(self.db, activity_id),
                guided_recording.takes_of(self.db, activity_id),
            )
            known[activity_id] = Activity(lesson, on, takes, self.models.of(lesson.class_id))
        return known[activity_id]

    async def deliver(self, delivery: Delivery) -> dict[str, Any]:
        """Returns what to tell the phone, once its readings are on disk."""
        self._waiting.append(delivery)
        self._next = self._next or asyncio.create_task(self._flush())
        await asyncio.shield(self._next)
        if isinstance(delivery.outcome, InputError):
            raise delivery.outcome
        return delivery.outcome

    async def _flush(self) -> None:
        await asyncio.sleep(GATHER_S)
        async with self._turn:
            deliveries, self._waiting, self._next = self._waiting, [], None
            await run_in_threadpool(self._process, deliveries)

    def _process(self, deliveries: list[Delivery]) -> None:
        now = time.time()
        windows: dict[str, list[_Window]] = defaultdict(list)
        with self.db.write(edit=False) as connection:
            for delivery in deliveries:
                try:
                    activity = self.activity(delivery.link.activity_id or "")
                    windows[activity.lesson.id] += self._store(connection, activity, delivery, now)
                except InputError as error:
                    delivery.outcome = error
            for activity_id, found in windows.items():
                self._recognise(connection, self.activity(activity_id), found)
        for phone in [phone for phone, at in self._last_delivery_at.items() if at < now - FORGET_S]:
            del self._last_delivery_at[phone], self._streams[phone]

    def _store(
        self, connection: sqlite3.Connection, activity: Activity, delivery: Delivery, now: float
    ) -> list[_Window]:
        lesson, student_id = activity.lesson, delivery.link.student_id or ""
        activity.check(student_id)
        phone = storage.phone_id(lesson.id, student_id)
        row = connection.execute("SELECT * FROM phones WHERE id = ? AND NOT stopped", [phone]).fetchone()
        if row is None:
            raise ClosedError("Nothing is recorded until you agree. Open your link and agree first.")
        take = guided_recording.running(activity.takes, lesson)
        delivery.outcome = {"cue": take and take.cue(lesson)}
        if len(delivery.at) and delivery.at.max() > now + CLOCK_SLACK_S:
            raise InputError("These readings are dated in the future. Check the phone's clock.")
        end_at = lesson.until(now) if lesson.over(now) else now + CLOCK_SLACK_S
        kept = (delivery.at >= row["agreed_at"] - 1) & (delivery.at <= end_at)
        # A message that comes late looks like one from a slow clock, so both readings of its time count.
        for at in (delivery.at, delivery.phone_at):
            if at is not None:
                kept &= ~consent.while_stopped(connection, phone, at)
        if not kept.any():
            if lesson.over(now):
                raise ClosedError("The activity has ended. Nothing more is recorded.")
            return []
        if row["received"] + kept.sum() > MOST_HZ * (now - row["agreed_at"] + CLOCK_SLACK_S):
            raise InputError(f"The app takes up to {MOST_HZ} readings a second. Choose a lower rate.")
        t_s = delivery.at[kept] - lesson.started_at
        xyz = delivery.xyz[kept] * (-1 if row["ios"] and delivery.native else 1)
        xyz = xyz.clip(-storage.MOST_ACCELERATION, storage.MOST_ACCELERATION)
        # A delivery that was sent again, because its answer was lost, has the same first and last times.
        values = [phone, float(t_s.min()), float(t_s.max()), storage.pack(t_s, xyz)]
        if not connection.execute("INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?)", values).rowcount:
            return []
        connection.execute(
            "UPDATE phones SET received = received + ?, heard_at = ? WHERE id = ?", [len(t_s), now, phone]
        )
        if phone not in self._streams or not row["received"]:
            self._streams[phone] = Stream()
        self._last_delivery_at[phone] = now
        return [
            _Window(delivery, phone, group.id, start_s, window)
            for start_s, window in self._streams[phone].add(t_s, xyz)
            if (group := lesson.group_at(student_id, lesson.started_at + max(start_s, 0)))
            # Movements made on cue are no part of the group's work.
            and not any(take.start_s - WINDOW_S < start_s < take.end_s for take in activity.takes)
        ]

    def _recognise(self, connection: sqlite3.Connection, activity: Activity, windows: list[_Window]) -> None:
        if activity.model is None or not windows:
            return
        model, proven = activity.model, activity.model.caution is None
        rule = EventRule.for_model(model)
        votes = rule.votes(model, np.stack([window.values for window in windows]))
        for window, vote in zip(windows, votes, strict=True):
            if found := self._streams[window.phone].tracker.add(window.start_s, vote, rule):
                connection.execute(
                    "INSERT INTO movements VALUES (?, ?, ?, ?, ?, ?, ?) "
                    "ON CONFLICT DO UPDATE SET end_s = excluded.end_s, confidence = excluded.confidence",
                    [
                        window.phone,
                        found.start_s,
                        found.end_s,
                        window.group_id,
                        found.code,
                        found.confidence,
                        proven,
                    ],
                )
                window.delivery.news |= found.is_new


_RECEIVERS: WeakKeyDictionary[Room, Receiver] = WeakKeyDictionary()


def receiver_of(room: Room) -> Receiver:
    """The running app's one receiver."""
    return _RECEIVERS.get(room) or _RECEIVERS.setdefault(room, Receiver(room.db, room.scratch))

"""The board's state: each group of a lesson, kept rated and advised as taps arrive."""

import threading
import time
from collections import OrderedDict, defaultdict

from groupwork.classroom.live.group_monitor import RATE_EVERY_S, GroupMonitor
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Group, load_lesson
from groupwork.classroom.store.microphones import settings_of
from groupwork.classroom.store.talk import Microphone, microphones_of
from groupwork.classroom.store.taps import Tap, read_taps
from groupwork.classroom.table_talk import read_table_talk
from groupwork.classroom.teacher_model import TeacherModels
from groupwork.collaboration.models.rater import Rater

# One update rates and advises for about this long. What is left waits for the next.
BUDGET_S = 0.02
BOARDS_KEPT = 8


class Board:
    """One lesson's groups. Hold `lock` from `update` until its results have been read.

    `monitors` and `microphones` have each group's by its id, and `behind` says that the last update ran
    out of time.
    """

    def __init__(self, db: Database, teacher_models: TeacherModels, activity_id: str) -> None:
        self.db, self.teacher_models, self.lock = db, teacher_models, threading.Lock()
        self.lesson = load_lesson(db, activity_id)
        self.model: Rater | None = None
        self.microphones: dict[str, Microphone] = {}
        self.behind = False
        self._forget_taps()

    def _forget_taps(self) -> None:
        self.monitors: defaultdict[str, GroupMonitor] = defaultdict(GroupMonitor)
        self._serial = 0
        self._future_taps: list[Tap] = []

    def update(self, now: float, budget_s: float = BUDGET_S) -> None:
        """Take in what is new, then rate and advise for about `budget_s`."""
        self._catch_up(now)
        due = [group for group in self.lesson.groups.values() if self._due(group, now)]
        deadline, self.behind = time.perf_counter() + budget_s, True
        for group in sorted(due, key=lambda group: self.monitors[group.id].rated_at):
            self._rate(group, now)
            if time.perf_counter() > deadline:
                return
        for monitor in (monitor for monitor in self.monitors.values() if monitor.tip_due):
            monitor.advise(now)
            if time.perf_counter() > deadline:
                return
        self.behind = False

    def update_group(self, now: float, group_id: str) -> Group:
        """Bring one group's rating up to date, and leave the others and all advice to `update`."""
        self._catch_up(now)
        group = self.lesson.group(group_id)
        if self._due(group, now):
            self._rate(group, now)
        return group

    def _talk_version(self, group: Group, now: float) -> object:
        """A value that changes whenever the table's talk could read differently."""
        if (microphone := self.microphones.get(group.id)) is None:
            return None
        # A simulated lesson's talk is stored ahead of its time.
        tick = self.lesson.until(now) // RATE_EVERY_S if self.lesson.simulated else None
        return (
            microphone.serial,
            group,
            self.lesson.over(now),
            tick,
            settings_of(self.db, self.lesson.id).topic,
        )

    def _due(self, group: Group, now: float) -> bool:
        monitor = self.monitors[group.id]
        due = monitor.due(self.lesson, group, self.model, now)
        return due or monitor.talk_version != self._talk_version(group, now)

    def _rate(self, group: Group, now: float) -> None:
        monitor = self.monitors[group.id]
        if monitor.talk_version != (version := self._talk_version(group, now)):
            monitor.hear(read_table_talk(self.db, self.lesson, group, now), version)
        monitor.rate(self.lesson, group, self.model, now)

    def _catch_up(self, now: float) -> None:
        earlier, lesson = self.lesson, load_lesson(self.db, self.lesson.id)
        # A new date moves all taps, and a new end may cut some off.
        if (lesson.started_at, lesson.ended_at) != (earlier.started_at, earlier.ended_at):
            self._forget_taps()
        self.lesson, self.model = lesson, self.teacher_models.model(lesson)
        self.microphones = microphones_of(self.db, lesson.id)
        new = read_taps(self.db, "activity_id = ? AND serial > ?", lesson.id, self._serial)
        self._serial = max((tap.serial for tap in new), default=self._serial)
        # A simulated lesson's taps are stored ahead of their time, and a real one's may follow its end.
        taps, self._future_taps = {tap.id: tap for tap in [*self._future_taps, *new]}, []
        until, by_group = lesson.until(now), defaultdict[str, list[Tap]](list)
        for tap in taps.values():
            (self._future_taps if tap.at > until else by_group[tap.group_id]).append(tap)
        for group in lesson.groups.values():
            self.monitors[group.id].add_taps(lesson, group, by_group[group.id], now)

    def app_rating(self, group: Group) -> str | None:
        """The app's rating, if there is one and it does not wait for the teacher's."""
        task = self.monitors[group.id].task
        return None if task is None or self.lesson.hides_app_rating(group) else task.quality


class Boards:
    """The boards that were looked at last, by activity id. After a deletion or restore, all start afresh."""

    def __init__(self, db: Database, teacher_models: TeacherModels) -> None:
        self._db, self._teacher_models = db, teacher_models
        self._lock, self._erasures = threading.Lock(), db.erasures
        self._kept: OrderedDict[str, Board] = OrderedDict()

    def __getitem__(self, activity_id: str) -> Board:
        with self._lock:
            if self._erasures != self._db.erasures:
                self._erasures = self._db.erasures
                self._kept.clear()
            board = self._kept.pop(activity_id, None) or Board(self._db, self._teacher_models, activity_id)
            self._kept[activity_id] = board
            if len(self._kept) > BOARDS_KEPT:
                self._kept.popitem(last=False)
            return board

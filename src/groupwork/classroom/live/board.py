"""The board: a lesson's groups in order of need, in the words that the teacher reads."""

import threading
import time
from collections import OrderedDict, defaultdict
from dataclasses import asdict
from typing import Any

from groupwork.classroom.extension import Note
from groupwork.classroom.live.watch import ACCEPTED_S, Tip, Watch
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Group, Lesson, load_lesson, mark_seen
from groupwork.classroom.store.taps import Tap, late_taps, read_taps
from groupwork.classroom.teacher_model import Learner
from groupwork.collaboration.models.rater import Rater
from groupwork.data.words import count, listing

# One update rates and advises for about this long. What is left waits for the next.
BUDGET_S = 0.02
BOARDS_KEPT = 8
TOO_LITTLE = "Too little observed"
View = dict[str, Any]


class Board:
    """Hold `lock` from `update` until its results have been read."""

    def __init__(self, db: Database, learner: Learner, activity_id: str) -> None:
        self.db, self.learner, self.lock = db, learner, threading.Lock()
        self.lesson = load_lesson(db, activity_id)
        self.watches: defaultdict[str, Watch] = defaultdict(Watch)
        self.model: Rater | None = None
        self.behind = False
        self._serial = 0
        self._coming: list[Tap] = []

    def update(self, now: float, budget_s: float = BUDGET_S) -> None:
        """Take in what is new, then rate and advise for about `budget_s`."""
        lesson = self._catch_up(now)
        due = [g for g in lesson.groups.values() if self.watches[g.id].due(lesson, g, self.model, now)]
        deadline, self.behind = time.perf_counter() + budget_s, True
        for group in sorted(due, key=lambda group: self.watches[group.id].rated_at):
            self.watches[group.id].rate(lesson, group, self.model, now)
            if time.perf_counter() > deadline:
                return
        for watch in (watch for watch in self.watches.values() if watch.tip_due):
            watch.advise(lesson)
            if time.perf_counter() > deadline:
                return
        self.behind = False

    def update_group(self, now: float, group_id: str) -> Group:
        """Bring one group's rating up to date, and leave the others and all advice to `update`."""
        lesson = self._catch_up(now)
        group = lesson.group(group_id)
        if self.watches[group_id].due(lesson, group, self.model, now):
            self.watches[group_id].rate(lesson, group, self.model, now)
        return group

    def _catch_up(self, now: float) -> Lesson:
        self.lesson = lesson = load_lesson(self.db, self.lesson.id)
        new = read_taps(self.db, "activity_id = ? AND serial > ?", lesson.id, self._serial)
        self._serial = max((tap.serial for tap in new), default=self._serial)
        # A simulated lesson's taps are stored ahead of their time, and a real one's may follow its end.
        taps, self._coming = self._coming + new, []
        until = lesson.until(now)
        for tap in taps:
            if tap.at > until:
                self._coming.append(tap)
            else:
                self.watches[tap.group_id].take(tap, now)
        self.model = self.learner.model(lesson)
        return lesson

    def rating(self, group: Group) -> str | None:
        """The app's rating, if there is one and it does not wait for the teacher's."""
        task = self.watches[group.id].task
        return None if task is None or self.lesson.veiled(group) else task.quality

    def view(self, now: float, notes: dict[str, list[Note]], names: bool = True) -> View:
        """What the page shows. Without `names`, it holds nothing about any one student."""
        lesson = self.lesson
        groups = [group for group in lesson.groups.values() if group.members]
        mark_seen(self.db, [group for group in groups if self.rating(group)])
        cards = [self._card(group, now, notes.get(group.id, []), names) for group in groups]
        cards.sort(key=lambda card: (card["level"] is None, card["level"]))
        return {
            "over": lesson.over(now),
            "late": len(late_taps(self.db, lesson)),
            "headline": self._headline(cards),
            "visit": self._visit(groups, now),
            "basis": self.learner.basis(lesson),
            "caution": self.model.caution if self.model else None,
            "groups": cards,
        }

    def _card(self, group: Group, now: float, further: list[Note], names: bool) -> View:
        lesson, watch, app = self.lesson, self.watches[group.id], self.rating(group)
        rating, scale = group.own_rating or app, lesson.rubric.quality
        veiled = lesson.veiled(group) and watch.task is not None and watch.task.quality is not None
        alone = [
            student.name for student in group.present if student.id in watch.left_out and not student.exempt
        ]
        be = "have been" if lesson.over(now) else "be"
        left = f"seldom joined in while the others did, and may {be} left out"
        notes = [Note(f"{listing(alone)} {left}.", personal=True, alert=True)] if alone else []
        students = []
        for student in group.present if names else ():
            tap = watch.latest.get(student.id)
            fresh = tap is not None and now < tap.at + (tap.lasts_s or lesson.hold_s) and not lesson.over(now)
            students.append({"name": student.name, "code": tap and tap.code, "fresh": fresh})
        return {
            "id": group.id,
            "name": group.name,
            "level": scale.index(rating) if rating else None,
            "rating": rating or ("Your rating first" if veiled else self._unrated(watch)),
            "own_rating": group.own_rating,
            "app_rating": app,
            "veiled": veiled,
            "observed": self._observed(group, now),
            "taps": watch.counted,
            "tip": self._tip(group, now, names) if rating and rating != scale[-1] else None,
            "notes": [asdict(note) for note in (*notes, *further) if names or not note.personal],
            "students": students,
        }

    def _unrated(self, watch: Watch) -> str:
        if not (self.lesson.scheme.weights and self.lesson.rubric.quality) and self.model is None:
            return "No rating"
        return "Rating..." if watch.counted and watch.rated_at < 0 and self.behind else TOO_LITTLE

    def _observed(self, group: Group, now: float) -> str:
        watch, lesson = self.watches[group.id], self.lesson
        if watch.visited_at is None:
            return "Not visited" if lesson.over(now) else "Not visited yet"
        total = sum(watch.amounts.values())
        much = count(round(total), "event")
        if lesson.scheme.kind == "state":
            each_s = total / max(1, len(group.taking_part(watch.amounts)))
            elapsed = max(1, round((lesson.until(now) - lesson.started_at) / 60))
            much = f"Observed {round(each_s / 60) if each_s >= 60 else 'under 1'} of {elapsed} min"
        return much if lesson.over(now) else f"{much}; visited {_ago(now - watch.visited_at)}"

    def _tip(self, group: Group, now: float, names: bool) -> View | None:
        lesson, tip = self.lesson, self.watches[group.id].tip
        taken = [reply for reply in group.replies if reply.accepted and now < reply.at + ACCEPTED_S]
        if taken:
            tip = Tip(lesson.students[taken[-1].student_id], taken[-1].words)
        if tip is None or tip.student.id not in {s.id for s in group.present if not s.exempt}:
            return None
        if not taken and any(r.student_id == tip.student.id and not r.accepted for r in group.replies):
            return None
        who = tip.student.name if names else "one student"
        if lesson.over(now):
            return {"lead": f"Next time, you could say to {who}:", "words": tip.words, "student": None}
        return {
            "lead": f"You chose to say to {who}:" if taken else f"You could say to {who}:",
            "words": tip.words,
            "student": tip.student.id if names and not taken else None,
        }

    def _headline(self, cards: list[View]) -> str:
        rated = [card for card in cards if card["level"] is not None]
        if not rated and any(card["veiled"] for card in cards):
            return "Give your own rating, and the app will show its own."
        if not rated:
            return "No group was rated." if self.lesson.over() else "No group is rated yet."
        if 2 * rated[0]["level"] > len(self.lesson.rubric.quality) - 1:
            everyone = len(rated) == len(cards)
            if self.lesson.over():
                return "Every group did well." if everyone else "The rated groups did well."
            return "Every group is doing well." if everyone else "The rated groups are doing well."
        lowest = [card["name"] for card in rated if card["level"] == rated[0]["level"]]
        so_far = "" if len(rated) == len(cards) else ", of those rated"
        need = "may have needed" if self.lesson.over() else "may need"
        return f"{listing(lowest, 4)} {need} you most{so_far}."

    def _visit(self, groups: list[Group], now: float) -> str | None:
        waiting = [(self.watches[group.id].visited_at or 0, group) for group in groups if group.present]
        if self.lesson.over(now) or not waiting:
            return None
        at, group = min(waiting, key=lambda entry: entry[0])
        if not at:
            return f"{group.name} has not been visited yet."
        return f"{group.name} has waited longest: last visited {_ago(now - at)}." if now - at >= 60 else None


def _ago(seconds: float) -> str:
    return "just now" if seconds < 60 else f"{int(seconds // 60)} min ago"


class Boards:
    """The boards that were looked at last. After a deletion or a restore, all start afresh."""

    def __init__(self, db: Database, learner: Learner) -> None:
        self.db, self.learner = db, learner
        self._lock, self._erasures = threading.Lock(), db.erasures
        self._kept: OrderedDict[str, Board] = OrderedDict()

    def __getitem__(self, activity_id: str) -> Board:
        with self._lock:
            if self._erasures != self.db.erasures:
                self._erasures = self.db.erasures
                self._kept.clear()
            board = self._kept.pop(activity_id, None) or Board(self.db, self.learner, activity_id)
            self._kept[activity_id] = board
            if len(self._kept) > BOARDS_KEPT:
                self._kept.popitem(last=False)
            return board

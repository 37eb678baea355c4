"""One group as the board follows it: its latest taps, a steady rating, and one thing to say."""

import math
from dataclasses import dataclass, replace

from groupwork.api.assessment import assess_timeline
from groupwork.classroom.participation import amounts, left_out
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.roster import Student
from groupwork.classroom.store.taps import Span, Tap, spans
from groupwork.classroom.studies import timeline
from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.rating.task import RatedTask

# A tap that has just been made covers no time yet, so it cannot move the rating before the next turn.
RATE_EVERY_S = 5
# The shown rating moves only if it would also have moved at each of these earlier moments.
STEADY_S = (10, 20, 30)
TIP_LASTS_S = 60
ACCEPTED_S = 300


@dataclass(frozen=True)
class Tip:
    student: Student
    words: str


class Watch:
    """`task` is the assessment that is shown, or None before anything is observed."""

    def __init__(self) -> None:
        self.taps: dict[str, Tap] = {}
        self.latest: dict[str, Tap] = {}
        self.counted = 0
        self.task: RatedTask | None = None
        self.observed: list[Span] = []
        self.amounts: dict[str, float] = {}
        self.left_out: list[str] = []
        self.tip: Tip | None = None
        self.tip_due = False
        self._advisable: dict[str, Student] = {}
        self.rated_at = self._tip_at = -math.inf
        self._setting: object = None
        self._corrected = False

    @property
    def visited_at(self) -> float | None:
        return max((tap.at for tap in self.latest.values()), default=None)

    def take(self, tap: Tap, now: float) -> None:
        before, self.taps[tap.id] = self.taps.get(tap.id), tap
        self.counted += (tap.code is not None) - (before is not None and before.code is not None)
        self._corrected |= before is not None
        if before or tap.at < now - RATE_EVERY_S or self.task is None:
            self.rated_at = -math.inf
        if before:
            own = (t for t in self.taps.values() if t.student_id == tap.student_id and t.code)
            self.latest.pop(tap.student_id, None)
            tap = max(own, default=tap)
        if tap.code and tap >= self.latest.get(tap.student_id, tap):
            self.latest[tap.student_id] = tap

    def due(self, lesson: Lesson, group: Group, model: Rater | None, now: float) -> bool:
        """Whether `rate` has anything new to work with."""
        setting = (group.members, group.present, group.replies, lesson.over(now), lesson.ended_at, model)
        if setting != self._setting:
            self._setting, self.rated_at, self._tip_at = setting, -math.inf, -math.inf
        settled_at = min((self.visited_at or 0) + lesson.hold_s, lesson.until(now)) + max(STEADY_S)
        accepted_until = max((reply.at + ACCEPTED_S for reply in group.replies), default=0)
        return self.rated_at < min(max(settled_at, accepted_until), now - RATE_EVERY_S)

    def rate(self, lesson: Lesson, group: Group, model: Rater | None, now: float) -> None:
        spared = {
            reply.student_id for reply in group.replies if not reply.accepted or now < reply.at + ACCEPTED_S
        }
        open_to_advice = {s.name: s for s in group.present if not s.exempt and s.id not in spared}
        exempt = [student.name for student in group.members if student.name not in open_to_advice]

        def assessed(until: float) -> tuple[list[Span], RatedTask | None]:
            observed = spans(lesson, group, self.taps.values(), until)
            if not observed:
                return observed, None
            return observed, assess_timeline(
                timeline(lesson, group, observed, until), lesson.rubric, model, exempt
            )

        until, shown = lesson.until(now), _level(self.task)
        self.observed, task = assessed(until)
        level = _level(task)
        wavering = False
        if not (shown is None or level is None or level == shown or self._corrected or lesson.over(now)):
            earlier = (_level(assessed(until - back)[1]) for back in STEADY_S)
            wavering = any(then is None or (then - shown) * (level - shown) <= 0 for then in earlier)
        if not wavering:
            self.task, self._advisable = task, open_to_advice
            if level != shown or self._corrected or now >= self._tip_at + TIP_LASTS_S:
                self._tip_at, self.tip_due = now, True
        if self.tip and self.tip.student not in open_to_advice.values():
            self.tip = None
        self.amounts = {student: sum(own.values()) for student, own in amounts(self.observed).items()}
        self.left_out = left_out(lesson.scheme, self.observed)
        self.rated_at, self._corrected = now, False

    def advise(self, lesson: Lesson) -> None:
        """Choose the tip that `rate` has called for. That takes ten times as long as a rating."""
        self.tip, self.tip_due = self._choose_tip(lesson, self.task, self._advisable), False

    def _choose_tip(self, lesson: Lesson, task: RatedTask | None, students: dict[str, Student]) -> Tip | None:
        """From the advice on the whole activity, best something that a student was last seen doing."""
        advice = task.advice if task and students else None
        if not advice or not advice.changes:
            return None
        doing = [(name, self.latest[s.id].code) for name, s in students.items() if s.id in self.latest]
        current = [change for change in advice.changes if (change.student, change.old) in doing]
        codes = lesson.scheme.codes
        for name, code in () if current else doing:
            # The prompt of a code that is never suggested is about getting out of it.
            if code and not codes[code].suggest and (prompt := codes[code].prompt):
                return Tip(students[name], prompt)
        advice = replace(advice, changes=current or advice.changes)
        first = next(iter(advice.by_student.values()))[0]
        name, words = advice.prompt or (first.student, f"Could you try the part of {first.new}?")
        return Tip(students[name], words)


def _level(task: RatedTask | None) -> int | None:
    return task.level if task else None

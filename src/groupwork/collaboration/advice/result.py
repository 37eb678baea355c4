"""Advice that has been checked by rating the changed task, in at most three sentences."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from groupwork.collaboration.advice.edits import Change, Edit, apply_edits
from groupwork.collaboration.advice.search import search
from groupwork.collaboration.durations import length, stretch
from groupwork.collaboration.models.rater import Rater
from groupwork.data.timeline import Timeline
from groupwork.data.words import clock, listing

# From a model, a timeline, a layer, a target level and the students who may change, to edits.
AdviceMethod = Callable[[Rater, Timeline, str, int, Collection[int]], list[Edit]]
STUDENTS_NAMED = 3


@dataclass(frozen=True, eq=False)
class Advice:
    """`level` is the rating now, and `reached` the rating of `after`, the timeline with the changes made.

    For a student in `disputed`, most coders already saw what is asked for, over most of the changes.
    """

    scale: tuple[str, ...]
    level: int
    target: int
    reached: int
    after: Timeline
    changes: list[Change] = field(default_factory=list)
    disputed: frozenset[str] = frozenset()

    @cached_property
    def by_student(self) -> dict[str, list[Change]]:
        """Each student's changes, the student with the most to change first."""
        students: dict[str, list[Change]] = {}
        for change in self.changes:
            students.setdefault(change.student, []).append(change)
        return dict(sorted(students.items(), key=lambda item: -sum(map(self._size, item[1]))))

    @property
    def prompt(self) -> tuple[str, str] | None:
        """The student to speak to first and what to say, if the rubric has words for it."""
        for student, changes in self.by_student.items() if self.target > self.level else ():
            codes = self.after.tracks[changes[0].layer].layer.codes
            old, new = (codes[name] for name in self._mostly(changes))
            # The prompt of a code that is never suggested is about getting out of it.
            if words := (None if old.suggest else old.prompt) or new.prompt:
                return student, words
        return None

    @cached_property
    def sentences(self) -> list[str]:
        now, target, reached = (f'"{self.scale[level]}"' for level in (self.level, self.target, self.reached))
        if self.target == self.level:
            return [
                f"The group is already at {now}{', the top rating' * (self.level + 1 == len(self.scale))}."
            ]
        missed = f"No realistic changes were found that would take this task to {target}."
        if not self.changes:
            return [missed]
        better, students = self.target > self.level, list(self.by_student.items())
        wishes = [self._wish(student, changes) for student, changes in students[:STUDENTS_NAMED]]
        if rest := [student for student, _ in students[STUDENTS_NAMED:]]:
            wishes.append(f"{listing(rest)} changed too")
        joined = "; ".join(wishes[:-1]) + "; and " * (len(wishes) > 1) + wishes[-1]
        sentences = [f"The rating might {'rise' if better else 'fall'} to {reached} if {joined}."]
        if (self.reached < self.target) if better else (self.reached > self.target):
            sentences.insert(0, missed)
        if self.prompt:
            sentences.append('You could try saying to {}: "{}"'.format(*self.prompt))
        return sentences

    def _is_state(self, change: Change) -> bool:
        return self.after.tracks[change.layer].layer.kind == "state"

    def _size(self, change: Change) -> float:
        return change.end_s - change.start_s if self._is_state(change) else 1.0

    def _mostly(self, changes: Sequence[Change]) -> tuple[str, str]:
        """The code that most of the changes lead to, and the commonest that those replace."""
        old, new = Counter[str](), Counter[str]()
        for change in changes:
            new[change.new] += self._size(change)  # type: ignore[assignment]
        for change in changes:
            old[change.old] += self._size(change) * (change.new == new.most_common(1)[0][0])  # type: ignore[assignment]
        return old.most_common(1)[0][0], new.most_common(1)[0][0]

    def _wish(self, student: str, changes: Sequence[Change]) -> str:
        old, new = self._mostly(changes)
        mostly_new = "mostly " * any(change.new != new for change in changes)
        mostly_old = "mostly " * (not mostly_new and any(change.old != old for change in changes))
        swap = f'{mostly_new}"{new}" instead of {mostly_old}"{old}"'
        swap += ", on which the coders differ" * (student in self.disputed)
        who = student if len(self.after.students) > 1 else "the group"
        if not self._is_state(changes[0]):
            when = listing(dict.fromkeys(clock(change.start_s) for change in changes), 3)
            times = {1: "once", 2: "twice"}.get(len(changes), f"{len(changes)} times")
            return f"{who} had {swap} {times} (at {when})"
        spans: list[list[float]] = []
        for change in changes:
            if spans and change.start_s - spans[-1][1] < 1:
                spans[-1][1] = change.end_s
            else:
                spans.append([change.start_s, change.end_s])
        when = listing((stretch(*span) for span in spans), 3)
        return f"{who} spent {length(sum(map(self._size, changes)))} ({when}) in {swap}"


def advise(
    model: Rater,
    timeline: Timeline,
    target: int | None = None,
    students: Collection[str] | None = None,
    layers: Sequence[str] = (),
    finder: AdviceMethod = search,
) -> Advice:
    """Advice toward a level, by default one up, that changes only `students` and one of the `layers`.

    By default those are the model's layers that have weights, else all of them, the most important first.
    """
    scale, level = tuple(model.labels_.tolist()), int(model.rate([timeline]).levels[0])
    target = min(level + 1, len(scale) - 1) if target is None else target
    best = Advice(scale, level, target, level, timeline)
    seats = [i for i, name in enumerate(timeline.students) if students is None or name in students]
    usable = [name for name in model.layers_ if name in timeline.tracks and (name in layers or not layers)]
    weighted = [name for name in usable if timeline.tracks[name].layer.weights]
    sign = 1 if target > level else -1
    for layer in sorted(weighted or usable, key=model.importance, reverse=True):
        if sign * best.reached >= sign * target:
            break
        if edits := finder(model, timeline, layer, target, seats):
            after, changes = apply_edits(timeline, layer, edits)
            reached = int(model.rate([after]).levels[0])
            if sign * reached > sign * best.reached:
                best = Advice(
                    scale, level, target, reached, after, changes, _disputed(timeline, layer, edits)
                )
    return best


def _disputed(timeline: Timeline, layer: str, edits: Sequence[Edit]) -> frozenset[str]:
    track, balance = timeline.tracks[layer], dict.fromkeys(timeline.students, 0.0)
    for edit in edits if track.coders > 1 and track.layer.kind == "state" else ():
        seen = track.cells[edit.student, edit.first : edit.stop]
        balance[timeline.students[edit.student]] += 2 * seen[:, edit.code].sum() - seen.sum()
    return frozenset(student for student, lead in balance.items() if lead > 0)

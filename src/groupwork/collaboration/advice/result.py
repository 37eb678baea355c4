"""Advice that has been checked by rating the changed task, in at most three sentences."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from groupwork.collaboration.advice.edits import Change, Edit, apply_edits
from groupwork.collaboration.advice.search import search
from groupwork.collaboration.advice.wording import WHOLE_GROUP_ADDRESS, Situation, is_most_of_group, wordings
from groupwork.collaboration.durations import length, stretch
from groupwork.collaboration.models.rater import Rater
from groupwork.data.timeline import Timeline
from groupwork.data.words import clock, listing

# Takes a model, a timeline, a layer, a target level and the students who may change. Returns edits.
AdviceMethod = Callable[[Rater, Timeline, str, int, Collection[int]], list[Edit]]
MAX_STUDENTS_NAMED = 3


@dataclass(frozen=True, eq=False)
class Advice:
    """Changes to a task that would give it another rating. Levels are places on `scale`, 0 the worst.

    Attributes:
        level: The task's rating as it was.
        target: The rating aimed for.
        reached: The rating of `after`, which is the timeline with the `changes` made.
        disputed: Students of whom most coders already saw what the changes ask for.
        drafted: Whether a model drafted the codes, so that the sentences accuse nobody outright.
        withheld: Whether no changes were sought, because the model has not beaten its controls.
        shared_code: The code in which most of the group spent most of their time, if there is one.
    """

    scale: tuple[str, ...]
    level: int
    target: int
    reached: int
    after: Timeline
    changes: list[Change] = field(default_factory=list)
    disputed: frozenset[str] = frozenset()
    shared_code: str | None = None
    drafted: bool = False
    withheld: bool = False

    @classmethod
    def withheld_for(cls, model: Rater, timeline: Timeline, level: int, target: int | None) -> "Advice":
        """Advice with no changes, whose sentence says that the model may give none."""
        scale = tuple(model.labels_.tolist())
        return cls(scale, level, _target(target, level, scale), level, timeline, withheld=True)

    @cached_property
    def by_student(self) -> dict[str, list[Change]]:
        """Each student's changes, the student with the most to change first."""
        students: dict[str, list[Change]] = {}
        for change in self.changes:
            students.setdefault(change.student, []).append(change)
        return dict(sorted(students.items(), key=lambda item: -sum(map(self._size, item[1]))))

    @cached_property
    def prompt(self) -> tuple[str, str] | None:
        """Whom to speak to first (a student, or "the group") and what to say, if the rubric has words."""
        for student, changes in self.by_student.items() if self.target > self.level else ():
            layer = self.after.tracks[changes[0].layer].layer
            seen, wanted = self._commonest_swap(changes)
            lasted_s = sum(change.end_s - change.start_s for change in changes if change.old == seen)
            if layer.kind == "state":  # Add the time that the changes leave as it was.
                cells = self.after.tracks[changes[0].layer].cells[self.after.students.index(student)]
                lasted_s += layer.step_s * float(cells[:, list(layer.codes).index(seen)].sum())
            # Tasks differ in where their first change lies, which spreads the wordings over a class.
            variant = int(changes[0].start_s // layer.step_s) + len(self.changes)
            for whole_group in (True, False) if seen == self.shared_code else (False,):
                if found := wordings(layer, Situation(seen, wanted, whole_group, lasted_s), variant=variant):
                    return WHOLE_GROUP_ADDRESS if whole_group else student, found[0]
        return None

    @cached_property
    def sentences(self) -> list[str]:
        """The advice for a teacher: what would change, what rating that gives, and one thing to say."""
        if self.withheld:
            return ["No advice, since the model has not been shown to beat its controls."]
        now, target, reached = (f'"{self.scale[level]}"' for level in (self.level, self.target, self.reached))
        if self.target == self.level:
            top = ", the top rating" if self.level + 1 == len(self.scale) else ""
            return [f"The group is already at {now}{top}."]
        missed = f"No realistic changes were found that would take this task to {target}."
        if not self.changes:
            return [missed]
        better, students = self.target > self.level, list(self.by_student.items())
        clauses = [self._clause(student, changes) for student, changes in students[:MAX_STUDENTS_NAMED]]
        if rest := [student for student, _ in students[MAX_STUDENTS_NAMED:]]:
            clauses.append(f"{listing(rest)} changed too")
        joined = f"{'; '.join(clauses[:-1])}; and {clauses[-1]}" if len(clauses) > 1 else clauses[0]
        sentences = [f"The rating might {'rise' if better else 'fall'} to {reached} if {joined}."]
        if (self.reached < self.target) if better else (self.reached > self.target):
            sentences.insert(0, missed)
        if self.prompt:
            sentences.append('You could try saying to {}: "{}"'.format(*self.prompt))
        return sentences

    def _is_state(self, change: Change) -> bool:
        return self.after.tracks[change.layer].layer.kind == "state"

    def _size(self, change: Change) -> float:
        """A span's seconds, or 1 for an event."""
        return change.end_s - change.start_s if self._is_state(change) else 1.0

    def _commonest_swap(self, changes: Sequence[Change]) -> tuple[str, str]:
        """(old, new): `new` is the code most asked for, and `old` the one that it most often replaces."""
        asked, replaced = defaultdict[str, float](float), defaultdict[str, float](float)
        for change in changes:
            asked[change.new] += self._size(change)
        new = max(asked, key=asked.__getitem__)
        for change in changes:
            replaced[change.old] += self._size(change) if change.new == new else 0
        return max(replaced, key=replaced.__getitem__), new

    def _clause(self, student: str, changes: Sequence[Change]) -> str:
        """One student's changes, worded to follow "The rating might rise if"."""
        old, new = self._commonest_swap(changes)
        mostly_new = "mostly " if any(change.new != new for change in changes) else ""
        mostly_old = "mostly " if not mostly_new and any(change.old != old for change in changes) else ""
        if self.drafted:
            mostly_old = f"what may have been {mostly_old}"
        swap = f'{mostly_new}"{new}" instead of {mostly_old}"{old}"'
        if student in self.disputed:
            swap += ", on which the coders differ"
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
    method: AdviceMethod = search,
) -> Advice:
    """Find advice toward the `target` level, by default one up, and check it by rating the changed task.

    Only `students` change, and only in one of the `layers`. Layers with weights are tried if there are any,
    else all that the model reads, the most important first, until one reaches the target.
    """
    scale, level = tuple(model.labels_.tolist()), int(model.rate([timeline]).levels[0])
    target = _target(target, level, scale)
    best = Advice(scale, level, target, level, timeline)
    changeable = [i for i, name in enumerate(timeline.students) if students is None or name in students]
    usable = [name for name in model.layers_ if name in timeline.tracks and (name in layers or not layers)]
    weighted = [name for name in usable if timeline.tracks[name].layer.weights]
    sign = 1 if target > level else -1
    for layer in sorted(weighted or usable, key=model.importance, reverse=True):
        if sign * best.reached >= sign * target:
            break
        if edits := method(model, timeline, layer, target, changeable):
            after, changes = apply_edits(timeline, layer, edits)
            reached = int(model.rate([after]).levels[0])
            if sign * reached > sign * best.reached:
                disputed = _disputed_students(timeline, layer, edits)
                shared_code = _shared_code(timeline, layer, changeable)
                best = Advice(scale, level, target, reached, after, changes, disputed, shared_code)
    return best


def _shared_code(timeline: Timeline, layer: str, students: Sequence[int]) -> str | None:
    """The code in which most of the group, counting only `students`, spent most of their time."""
    track = timeline.tracks[layer]
    amounts = track.cells[students].sum(axis=1)
    mostly_in = (2 * amounts > amounts.sum(axis=1, keepdims=True)).sum(axis=0)
    codes = zip(track.layer.codes, mostly_in, strict=True)
    return next((code for code, sharing in codes if is_most_of_group(sharing, track.students)), None)


def _target(target: int | None, level: int, scale: Sequence[str]) -> int:
    """The level asked for, or else one above `level` as far as the scale goes."""
    return min(level + 1, len(scale) - 1) if target is None else target


def _disputed_students(timeline: Timeline, layer: str, edits: Sequence[Edit]) -> frozenset[str]:
    """The students of whom most coders, over most of the edited time, already gave the code asked for."""
    track, balance = timeline.tracks[layer], dict.fromkeys(timeline.students, 0.0)
    for edit in edits if track.coders > 1 and track.layer.kind == "state" else ():
        seen = track.cells[edit.student, edit.first : edit.stop]
        balance[timeline.students[edit.student]] += 2 * seen[:, edit.code].sum() - seen.sum()
    return frozenset(student for student, lead in balance.items() if lead > 0)

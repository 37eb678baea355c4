"""Who sat where and what was seen: the one computation that every page and export reads.

Taps, talk and seats become spans, and spans become the timeline that is rated. No other module decides
whether a tap counts, for how long, or for which group.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from groupwork.api.assessment import assess_timeline
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.roster import Student
from groupwork.classroom.store.taps import PAPER, Tap, read_taps
from groupwork.classroom.table_talk import TableTalk, read_table_talk
from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.rating.task import RatedTask
from groupwork.data.intervals import intersection, union, without
from groupwork.data.left_out import Involvement, left_out_reasons
from groupwork.data.rubric import Layer
from groupwork.data.study import TALK_CODER
from groupwork.data.timeline import Timeline, Track, step_count
from groupwork.data.words import clock, normalise_name

# An activity that was left running is taken to have lasted at most this long after a group's last tap.
IDLE_S = 15 * 60
# "May be left out" looks back this far, and needs this much of a student and this share from the others.
LEFT_OUT_WINDOW_S, LEFT_OUT_LEAST_S, OTHERS_INVOLVED = 20 * 60, 120, 0.5
# What is left of a role from talk between two taps is dropped if it is shorter than this.
SLIVER_S = 1.0
# Seconds in each code or, in an event layer, the number of events.
Amounts = dict[str, float]


class Span(NamedTuple):
    """One observer saw one student in one code. Times are seconds from the activity's start.

    The observer of a role that was drafted from talk is `TALK_CODER`.
    """

    student_id: str
    observer: str
    code: str
    start_s: float
    end_s: float


class Move(NamedTuple):
    """A student joined or left a group, `at_s` seconds from the activity's start."""

    student: Student
    at_s: float
    joined: bool

    def __str__(self) -> str:
        return f"{self.student.name} {'joined' if self.joined else 'left'} at {clock(self.at_s)}"


def counts_until(lesson: Lesson, tap: Tap) -> float | None:
    """The time at which a tap runs out, unless its observer taps again; None if it does not count.

    A tap counts for the lesson's `hold_s`, and only while its student sits in the group that it was made
    for. A box of a paper sheet counts for its own length and for the group of its row. In an event layer
    either is a moment.
    """
    if tap.code is None:
        return None
    lasts_s = (tap.lasts_s or lesson.hold_s) if lesson.has_states else 0
    if tap.observer == PAPER:
        return tap.at + lasts_s
    stay = lesson.groups[tap.group_id].stay_at(tap.student_id, tap.at)
    return min(tap.at + lasts_s, stay.end_at) if stay else None


def spans_of(lesson: Lesson, taps: Iterable[Tap], until: float) -> list[Span]:
    """What one group's taps say of the time up to `until`, in order of start. The rest was not observed."""
    states = lesson.has_states
    counted: list[tuple[Tap, str]] = []
    ends: list[float] = []
    latest: dict[tuple[str, str], int] = {}
    for tap in sorted(taps):
        if tap.code is None or tap.at > until or (end := counts_until(lesson, tap)) is None:
            continue
        previous = latest.get((tap.student_id, tap.observer))
        if states and previous is not None and ends[previous] >= tap.at:
            if counted[previous][1] == tap.code:
                ends[previous] = end
                continue
            ends[previous] = tap.at
        latest[tap.student_id, tap.observer] = len(counted)
        counted.append((tap, tap.code))
        ends.append(end)
    zero = lesson.started_at
    spans = (
        Span(tap.student_id, tap.observer, code, round(tap.at - zero, 3), round(min(end, until) - zero, 3))
        for (tap, code), end in zip(counted, ends, strict=True)
    )
    return [span for span in spans if span.end_s > span.start_s or not states]


def talk_spans(talk: TableTalk, tapped: Sequence[Span], until_s: float) -> list[Span]:
    """The roles that talk gives up to `until_s`. Taps outrank them for the same student and time."""
    spans, so_far = [], np.array([[0, until_s]])
    for student_id, code, times in talk.roles:
        if own := [(span.start_s, span.end_s) for span in tapped if span.student_id == student_id]:
            times = without(times, union(*np.array(own).T))
        spans += [
            Span(student_id, TALK_CODER, code, start_s, end_s)
            for start_s, end_s in intersection(times, so_far).round(3).tolist()
            if end_s - start_s >= SLIVER_S
        ]
    return spans


@dataclass(frozen=True, eq=False)
class GroupObservations:
    """What was seen and heard of one group up to the time `until`, and all that follows from it."""

    lesson: Lesson
    group: Group
    spans: Sequence[Span]
    until: float
    talk: TableTalk | None = None

    @property
    def source(self) -> str | None:
        """What a rating of a group that was heard rests on: "talk", "taps" or "taps and talk"."""
        kinds = {"talk" if span.observer == TALK_CODER else "taps" for span in self.spans}
        return " and ".join(sorted(kinds, reverse=True)) if kinds and self.talk else None

    @property
    def confirmed_spans(self) -> list[Span]:
        """The spans that a student's card may rest on: none from words that may accuse them wrongly."""
        return [
            span
            for span in self.spans
            if not (self.talk and span.observer == TALK_CODER and self.talk.is_unconfirmed(*span[2:]))
        ]

    @cached_property
    def students(self) -> list[Student]:
        """Those who are in the group or were seen in it. Whoever left unobserved was never one of it."""
        ids = {span.student_id for span in self.spans} | {student.id for student in self.group.present}
        return [student for student in self.lesson.students.values() if student.id in ids]

    @cached_property
    def joined_s(self) -> dict[str, float]:
        """When each of `students` first sat in the group, by id, in seconds from the activity's start."""
        joined = {key: stays[0].start_at - self.lesson.started_at for key, stays in self.group.stays.items()}
        for span in (span for span in self.spans if span.observer == PAPER):
            joined[span.student_id] = min(joined.get(span.student_id, inf), span.start_s)
        return {student.id: round(joined[student.id], 3) for student in self.students}

    @property
    def moves(self) -> list[Move]:
        """Its students' comings and goings, in order of time.

        A group that was observed only on paper has none: its moves were made when the sheet was typed.
        """
        if {span.observer for span in self.spans} == {PAPER}:
            return []
        start = self.lesson.started_at
        moves = [
            Move(student, at - start, joined)
            for student in self.students
            for stay in self.group.stays.get(student.id, ())
            for at, joined in ((stay.start_at, True), (stay.end_at, False))
            if start < at <= self.until
        ]
        return sorted(moves, key=lambda move: move.at_s)

    @cached_property
    def duration_s(self) -> float:
        """The length of the task that is rated."""
        last_s = max((span.end_s for span in self.spans), default=0)
        duration_s = max(last_s, min(self.until - self.lesson.started_at, last_s + IDLE_S))
        if self.until == self.lesson.ended_at:
            return duration_s
        # A short task that was watched throughout is rated on less. One that has just begun is not short.
        return max(duration_s, 1.2 * self.lesson.rubric.rule.min_observed_s)

    @cached_property
    def timeline(self) -> Timeline | None:
        """The spans as the rating reads them, or None if there are none."""
        if not self.spans:
            return None
        layer, rows = self.lesson.scheme, {student.id: row for row, student in enumerate(self.students)}
        code_numbers = {code: number for number, code in enumerate(layer.codes)}
        student_ids, observers, codes, start_s, end_s = zip(*self.spans, strict=True)
        joined_s = np.array(list(self.joined_s.values()))
        track = Track(
            layer,
            len(rows),
            step_count(self.duration_s, layer.step_s),
            student=np.array([rows[student_id] for student_id in student_ids]),
            code=np.array([code_numbers[code] for code in codes]),
            start_s=np.array(start_s),
            end_s=np.array(end_s),
            coder=np.unique(observers, return_inverse=True)[1] if len(set(observers)) > 1 else None,
            joined_s=joined_s if joined_s.any() else None,
        )
        names = tuple(student.name for student in self.students)
        return Timeline(self.group.name, self.lesson.name, names, self.duration_s, {self.lesson.layer: track})

    def rate(self, model: Rater | None, spared_ids: Collection[str | None] = ()) -> RatedTask | None:
        """The rating by `model`, or else by the rubric's rule; None if nothing was seen.

        Its advice leaves alone the students with No advice, those about whom the teacher has dismissed
        advice, and `spared_ids`.
        """
        if self.timeline is None:
            return None
        spared = self.group.dismissed_ids.union(spared_ids)
        exempt = [student.name for student in self.students if student.exempt or student.id in spared]
        task = assess_timeline(self.timeline, self.lesson.rubric, model, exempt)
        return replace(task, drafts="talk") if self.source not in (None, "taps") else task

    @cached_property
    def amounts(self) -> dict[str, Amounts]:
        """What was seen of each student, by id. Where two observers saw one moment, each counts half."""
        return self._amounts_since(0)

    @cached_property
    def left_out(self) -> list[Student]:
        """The students in the group who have lately kept apart from it, while the others worked together.

        Talk names those who were hardly heard or answered, unless taps say enough of them.
        """
        if self.talk is None:
            return self._kept_apart
        tapped = replace(self, spans=[s for s in self.spans if s.observer != TALK_CODER], talk=None)
        seen = {key for key, amounts in tapped.amounts.items() if sum(amounts.values()) >= LEFT_OUT_LEAST_S}
        named = [*tapped.left_out, *(student for student in self.talk.left_out if student.id not in seen)]
        return [student for student in self.group.present if student in named]

    @property
    def _kept_apart(self) -> list[Student]:
        layer = self.lesson.scheme
        # In an event layer, a student who was not seen and one who took no part look alike.
        if layer.kind == "event" or not layer.weights or not self.spans:
            return []
        apart = _codes_apart(layer)
        recent = self._amounts_since(max(span.end_s for span in self.spans) - LEFT_OUT_WINDOW_S)
        students = [student for student in self.group.present if student.id in recent]
        involvements = []
        for amounts in (recent[student.id] for student in students):
            seen_s, apart_s = sum(amounts.values()), sum(amounts.get(code, 0) for code in apart)
            involvements.append(Involvement(1 - apart_s / seen_s, round(seen_s, 3) >= LEFT_OUT_LEAST_S))
        reasons = left_out_reasons(involvements, OTHERS_INVOLVED)
        return [student for student, why in zip(students, reasons, strict=True) if why and not student.exempt]

    def _amounts_since(self, since_s: float) -> dict[str, Amounts]:
        if self.timeline is None:
            return {}
        layer, cells = self.lesson.scheme, self.timeline.tracks[self.lesson.layer].cells
        totals = cells[:, max(0, ceil(since_s / layer.step_s) - 1) :].sum(axis=1)
        totals = totals * (layer.step_s if layer.kind == "state" else 1)
        return {
            student.id: {code: amount for code, amount in zip(layer.codes, row, strict=True) if amount}
            for student, row in zip(self.students, totals.round(6).tolist(), strict=True)
            if any(row)
        }


def _codes_apart(layer: Layer) -> list[str]:
    """The codes in which a student is apart from the group: those in the lower half of the range of weights.

    A code that another one `needs`, as calming a quarrel needs a quarrel, is a dealing with the others.
    """
    weights, spellings = layer.weights or [], layer.spellings()
    needed = {spellings[normalise_name(code.needs)] for code in layer.codes.values() if code.needs}
    middle = (min(weights) + max(weights)) / 2
    return [c for c, weight in zip(layer.codes, weights, strict=True) if weight < middle and c not in needed]


def observe_group(
    lesson: Lesson, group: Group, taps: Iterable[Tap], until: float, talk: TableTalk | None = None
) -> GroupObservations:
    """What a group's taps and talk say of it up to `until`."""
    spans = spans_of(lesson, taps, until)
    if talk:
        spans = sorted([*spans, *talk_spans(talk, spans, until - lesson.started_at)], key=lambda s: s.start_s)
    return GroupObservations(lesson, group, spans, until, talk)


def observe_lesson(db: Database, lesson: Lesson) -> list[GroupObservations]:
    """What has been seen so far of each group that anyone sat in."""
    until, taps = lesson.until(), {group_id: list[Tap]() for group_id in lesson.groups}
    for tap in read_taps(db, "activity_id = ?", lesson.id):
        taps[tap.group_id].append(tap)
    groups = (
        observe_group(lesson, group, taps[group.id], until, read_table_talk(db, lesson, group))
        for group in lesson.groups.values()
    )
    return [observed for observed in groups if observed.group.members or observed.spans]

"""Lessons in the forms that the analyses read: a timeline for the board, and a study for the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from groupwork.classroom.extension import Extension
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.links import TEACHER
from groupwork.classroom.store.taps import PAPER, Span, read_taps, spans
from groupwork.data.errors import InputError
from groupwork.data.study import EVENTS, MEMBERS, RATINGS, TASK, TASKS, Study
from groupwork.data.timeline import Timeline, Track, step_count
from groupwork.formats.study.source import build_study


def observations(db: Database, lesson: Lesson, until: float) -> Iterator[tuple[Group, list[Span]]]:
    for group in lesson.groups.values():
        yield group, spans(lesson, group, read_taps(db, "group_id = ?", group.id), until)


def _duration_s(lesson: Lesson, observed: Sequence[Span], until: float) -> float:
    """An activity that was left running is not stretched over the hours after its last tap."""
    duration_s = min(until - lesson.started_at, max(span.end_s for span in observed) + 900)
    # A short task that was watched throughout is rated on less. One that has only just begun is not short.
    return duration_s if lesson.ended_at else max(duration_s, 1.2 * lesson.rubric.rule.min_observed_s)


def timeline(lesson: Lesson, group: Group, observed: Sequence[Span], until: float) -> Timeline:
    """The timeline that `lesson_study` would give, without the cost of tables. `observed` is not empty."""
    index = {code: i for i, code in enumerate(lesson.scheme.codes)}
    students, observers, codes, start_s, end_s = zip(*observed, strict=True)
    members = group.taking_part(set(students))
    seat = {student.id: i for i, student in enumerate(members)}
    duration_s = _duration_s(lesson, observed, until)
    track = Track(
        lesson.scheme,
        len(seat),
        step_count(duration_s, lesson.scheme.step_s),
        np.array([seat[student] for student in students]),
        np.array([index[code] for code in codes]),
        np.array(start_s),
        np.array(end_s),
        np.unique(list(map(str, observers)), return_inverse=True)[1] if len(set(observers)) > 1 else None,
    )
    names = tuple(student.name for student in members)
    return Timeline(group.name, lesson.name, names, duration_s, {lesson.layer: track})


class StudyRows:
    """Gathers groups' work, task by task, for one study."""

    def __init__(self) -> None:
        self.rows: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self.further: list[pl.DataFrame] = []

    def add(
        self, lesson: Lesson, group: Group, observed: Sequence[Span], until: float, key: tuple[str, str]
    ) -> None:
        """`key` is the group's and the task's name in the study."""
        source = "simulated" if lesson.simulated else "human"
        members = group.taking_part({span.student_id for span in observed})
        self.rows["members"] += [(*key, student.name, student.name) for student in members]
        started = datetime.fromtimestamp(lesson.started_at).astimezone().isoformat(timespec="seconds")
        self.rows["tasks"].append((*key, _duration_s(lesson, observed, until) if observed else None, started))
        others = dict.fromkeys(span.observer for span in observed if span.observer not in (TEACHER, PAPER))
        coders = {link: f"observer {n}" for n, link in enumerate(others, 1)}
        self.rows["events"] += [
            (
                *key,
                lesson.students[student].name,
                lesson.layer,
                code,
                start_s,
                end_s,
                coders.get(observer, observer),
                source,
            )
            for student, observer, code, start_s, end_s in observed
        ]
        if group.own_rating:
            self.rows["ratings"].append((*key, group.own_rating, TEACHER, source))

    def study(self, lesson: Lesson) -> Study:
        columns = {
            "events": "group task student layer code start_s end_s coder source",
            "ratings": "group task quality coder source",
            "tasks": "group task duration_s started_at",
            "members": "group task student person",
        }
        types = EVENTS | RATINGS | TASKS | MEMBERS
        tables = {
            name: pl.DataFrame(self.rows[name], {c: types[c] for c in titles.split()}, orient="row")
            for name, titles in columns.items()
        }
        events = pl.concat([tables["events"], *self.further], how="diagonal_relaxed")
        if events.is_empty():
            raise InputError("Nothing has been observed yet. Tap a few roles on the Observe page first.")
        # An extension's events may go on long after the last tap.
        last = events.group_by(TASK).agg(pl.col("end_s").max())
        tasks = tables["tasks"].join(last, on=TASK, how="left", maintain_order="left")
        tables["tasks"] = tasks.with_columns(duration_s=pl.max_horizontal("duration_s", "end_s")).drop(
            "end_s"
        )
        return build_study(
            events, tables["ratings"], tables["tasks"], tables["members"], rubric=lesson.rubric
        )


def lesson_study(db: Database, lessons: Sequence[Lesson], extensions: Sequence[Extension] = ()) -> Study:
    """A study of one class's lessons, which share a rubric."""
    rows = StudyRows()
    for lesson in lessons:
        until = lesson.until()
        for group, observed in observations(db, lesson, until):
            rows.add(lesson, group, observed, until, (group.name, lesson.name))
        names = {student.id: student.name for student in lesson.students.values() if not student.unrecorded}
        for events in (extension.events(db, lesson) for extension in extensions if extension.events):
            if len(events):
                named = events.filter(pl.col("student_id").is_in(list(names))).with_columns(
                    group=pl.col("group_id").replace({g.id: g.name for g in lesson.groups.values()}),
                    task=pl.lit(lesson.name),
                    student=pl.col("student_id").replace(names),
                )
                rows.further.append(named.drop("group_id", "student_id"))
    return rows.study(lessons[0])

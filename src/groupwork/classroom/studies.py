"""Observations as a study: the tables that reports, exports and the fitting of a model read."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import polars as pl

from groupwork.classroom.extension import Extension
from groupwork.classroom.observations import GroupObservations, observe_lesson
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Lesson
from groupwork.classroom.store.links import TEACHER
from groupwork.classroom.store.taps import PAPER
from groupwork.data.rubric import Rubric
from groupwork.data.study import TABLES, TALK_CODER, TASK, Study
from groupwork.formats.study.source import build_study

_COLUMNS = {
    "events": [*TASK, "student", "layer", "code", "start_s", "end_s", "coder", "source"],
    "ratings": [*TASK, "quality", "coder", "source"],
    "tasks": [*TASK, "duration_s", "started_at"],
    "members": [*TASK, "student", "person", "joined_s"],
}


class StudyBuilder:
    """Gathers observations, a group and task at a time, for one study."""

    def __init__(self) -> None:
        self._rows: dict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self._further_events: list[pl.DataFrame] = []

    def add(self, observed: GroupObservations, group_name: str, task_name: str) -> None:
        """Add one group's work in one lesson, under the names that it is to have in the study."""
        lesson, key, rows = observed.lesson, (group_name, task_name), self._rows
        source = "simulated" if lesson.simulated else "human"
        rows["members"] += [
            (*key, student.name, student.name, observed.joined_s[student.id] or None)
            for student in observed.students
        ]
        started = datetime.fromtimestamp(lesson.started_at).astimezone().isoformat(timespec="seconds")
        rows["tasks"].append((*key, observed.duration_s if observed.spans else None, started))
        links = dict.fromkeys(
            s.observer for s in observed.spans if s.observer not in (TEACHER, PAPER, TALK_CODER)
        )
        coders = {link: f"observer {number}" for number, link in enumerate(links, 1)}
        for student_id, observer, code, start_s, end_s in observed.spans:
            student, coder = lesson.students[student_id].name, coders.get(observer, observer)
            drafted = observer == TALK_CODER and not lesson.simulated
            event = (student, lesson.layer, code, start_s, end_s, coder, "model" if drafted else source)
            rows["events"].append((*key, *event))
        if observed.group.own_rating:
            rows["ratings"].append((*key, observed.group.own_rating, TEACHER, source))

    def add_events(self, lesson: Lesson, events: pl.DataFrame) -> None:
        """Add an extension's events, in which `group_id` and `student_id` stand for the names."""
        names = {student.id: student.name for student in lesson.students.values() if not student.unrecorded}
        named = events.filter(pl.col("student_id").is_in(list(names))).with_columns(
            group=pl.col("group_id").replace({group.id: group.name for group in lesson.groups.values()}),
            task=pl.lit(lesson.name),
            student=pl.col("student_id").replace(names),
        )
        self._further_events.append(named.drop("group_id", "student_id"))

    def study(self, rubric: Rubric) -> Study | None:
        """The study, or None if it would have no events."""
        tables = {
            name: pl.DataFrame(self._rows[name], {c: TABLES[name][c] for c in columns}, orient="row")
            for name, columns in _COLUMNS.items()
        }
        events = pl.concat([tables["events"], *self._further_events], how="diagonal_relaxed")
        if events.is_empty():
            return None
        # An extension's events may go on long after the last tap.
        last = events.group_by(TASK).agg(pl.col("end_s").max())
        tasks = tables["tasks"].join(last, on=TASK, how="left", maintain_order="left")
        tasks = tasks.with_columns(duration_s=pl.max_horizontal("duration_s", "end_s")).drop("end_s")
        return build_study(events, tables["ratings"], tasks, tables["members"], rubric=rubric)


def lesson_study(
    db: Database, lessons: Sequence[Lesson], extensions: Sequence[Extension] = ()
) -> Study | None:
    """A study of one class's lessons that share a rubric, or None if nothing was recorded in them."""
    builder = StudyBuilder()
    for lesson in lessons:
        for observed in observe_lesson(db, lesson):
            builder.add(observed, observed.group.name, lesson.name)
        for extension in extensions:
            if extension.events and len(events := extension.events(db, lesson)):
                builder.add_events(lesson, events)
    return builder.study(lessons[0].rubric)

"""Events laid out in time steps: the arrays that every rating model reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from groupwork.data.active_coders import active_coders
from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError
from groupwork.data.rubric import Layer
from groupwork.data.study import ISO_DATE, TASK, Study
from groupwork.data.words import natural_key

MAX_CELLS = 20_000_000
POINT_S = 1.0


@dataclass(frozen=True, eq=False)
class Track:
    """One layer of one task, as parallel arrays with an entry for each event.

    `student` indexes the timeline's students and `code` the layer's codes. `steps` is the number of
    time steps in the task. Several codings are pooled, and `coder` then numbers each event's from 0.
    `joined_s` says when each student joined the group, and is None where all were there from the start.
    """

    layer: Layer
    students: int
    steps: int
    student: Ints
    code: Ints
    start_s: Floats
    end_s: Floats
    coder: Ints | None = None
    joined_s: Floats | None = None

    @property
    def coders(self) -> int:
        """How many codings are pooled."""
        return 1 if self.coder is None else int(self.coder.max()) + 1

    @cached_property
    def active_coder_counts(self) -> Ints:
        """For each event, how many coders were at work on that student then."""
        if self.coder is None:
            return np.ones(len(self.code), np.int64)
        found: Ints = active_coders(self.student, self.coder, self.start_s).sum(axis=1)
        return found

    @cached_property
    def step(self) -> Ints:
        """The step in which each event starts."""
        return np.minimum((self.start_s / self.layer.step_s + 1e-9).astype(np.int64), self.steps - 1)

    @cached_property
    def cells(self) -> Floats:
        """(students, steps, codes).

        In a state layer, the share of the step spent in each code: codes given for the same moment
        share it, and what is missing from 1 was not observed. In an event layer, the number of events
        that start in the step, averaged over the coders who were active.
        """
        cells = np.zeros((self.students, self.steps, len(self.layer.codes)))
        if self.layer.kind == "event":
            np.add.at(cells, (self.student, self.step, self.code), 1 / self.active_coder_counts)
            return cells
        student, start, end, shares = self.pieces
        step = np.minimum(((start + end) / 2 / self.layer.step_s).astype(np.int64), self.steps - 1)
        first = np.flatnonzero(np.diff(student * self.steps + step, prepend=-1))
        amounts = shares * ((end - start) / self.layer.step_s)[:, None]
        cells[student[first], step[first]] = np.add.reduceat(amounts, first)
        return cells

    @property
    def pieces(self) -> tuple[Ints, Floats, Floats, Floats]:
        """The observed time, cut at every step and wherever a code starts or ends.

        Returns each piece's student, start and end, and (pieces, codes) shares that sum to 1.
        """
        # Whole microseconds on one axis, student after student, so that a single sweep serves them all.
        stride = round(self.steps * self.layer.step_s * 1e6) + 1
        grid = np.rint(np.arange(self.steps + 1) * self.layer.step_s * 1e6).astype(np.int64)
        start, end = (
            np.minimum(np.rint(t * 1e6).astype(np.int64), stride - 1) + self.student * stride
            for t in (self.start_s, self.end_s)
        )
        edges = np.unique(
            np.concatenate([start, end, (np.arange(self.students)[:, None] * stride + grid).ravel()])
        )
        opens, closes = np.searchsorted(edges, start), np.searchsorted(edges, end)
        active = np.zeros((len(edges), len(self.layer.codes)))
        # Each coder has one vote, however many codes they gave for the moment.
        for own in [slice(None)] if self.coder is None else self.coder == np.arange(self.coders)[:, None]:
            given = np.zeros_like(active)
            np.add.at(given, (opens[own], self.code[own]), 1)
            np.add.at(given, (closes[own], self.code[own]), -1)
            np.cumsum(given, axis=0, out=given)
            active += given / np.maximum(given.sum(axis=1, keepdims=True), 1)
        total = active.sum(axis=1)
        seen = np.flatnonzero(total)
        student = edges[seen] // stride
        offset = student * stride
        return (
            student,
            (edges[seen] - offset) / 1e6,
            (edges[seen + 1] - offset) / 1e6,
            active[seen] / total[seen, None],
        )

    @property
    def observed(self) -> Floats:
        """For each student, the seconds observed in a state layer, or the number of events."""
        total: Floats = self.cells.sum(axis=(1, 2))
        return total * self.layer.step_s if self.layer.kind == "state" else total


@dataclass(frozen=True, eq=False)
class Timeline:
    """One group's one task, with a track for each layer that was coded.

    `memo` is a cache in which a model keeps its features of the tracks, across the folds of an evaluation.
    `seats` is the order in which a network seats the students, where that is not their order here.
    """

    group: str
    task: str
    students: tuple[str, ...]
    duration_s: float
    tracks: dict[str, Track]
    coder: str | None = None
    seats: tuple[int, ...] | None = None
    memo: dict[Any, Any] = field(default_factory=dict, repr=False)

    def with_track(self, name: str, track: Track) -> "Timeline":
        """A copy in which one layer has another track, as when advice tries out a change."""
        return replace(self, tracks={**self.tracks, name: track}, memo={})


def step_count(duration_s: float, step_s: float) -> int:
    """How many time steps cover a task. The last may be partial."""
    return max(1, int(np.ceil(duration_s / step_s - 1e-9)))


def build_timelines(study: Study, events: pl.DataFrame, by_coder: bool = False) -> list[Timeline]:
    """Lay out some of a study's `events`: a timeline for each task, or for each coder of each task.

    A task has the same students and length in all of its timelines, whichever events were chosen.
    In a layer with weights only primary codes count, since a student has one role at a time.
    """
    layers = study.rubric.layers
    states = [name for name, layer in layers.items() if layer.kind == "state"]
    point = pl.col("layer").is_in(states) & (pl.col("start_s") == pl.col("end_s"))
    end = (pl.col("end_s") + point * POINT_S).alias("end_s")
    index = pl.DataFrame(
        [(name, code, k) for name, layer in layers.items() for k, code in enumerate(layer.codes)],
        schema=["layer", "code", "k"],
        orient="row",
    )
    weighted = [name for name, layer in layers.items() if layer.weights]
    key = [*TASK, "coder"] if by_coder else TASK
    rows = (
        events.select(*TASK, "student", "layer", "code", "start_s", "end_s", "coder", "rank")
        .filter(pl.col("rank").ne_missing("secondary") | ~pl.col("layer").is_in(weighted))
        .join(index, on=["layer", "code"])
        .with_columns(end, number=pl.col("coder").fill_null("").rank("dense").over(*key, "layer") - 1)
        .sort(*key, "layer", "start_s", "student", "k")
    )
    runs = rows.group_by(*key, "layer", maintain_order=True).agg(
        n=pl.len(), coders=pl.col("coder").n_unique()
    )
    names, code = rows["student"].to_list(), rows["k"].to_numpy()
    start_s, end_s = rows["start_s"].to_numpy(), rows["end_s"].to_numpy()
    number = rows["number"].cast(pl.Int64).to_numpy()

    frames = dict(_students_and_durations(study, end))
    joined = {
        row[:3]: row[3]
        for row in study.members.filter(pl.col("joined_s") > 0)[*TASK, "student", "joined_s"].rows()
    }
    timelines: dict[tuple[str | None, ...], Timeline] = {}
    at = 0
    for group, task, *coder, name, n, coders in runs.iter_rows():
        students, duration_s = frames[group, task]
        timeline = timelines.setdefault(
            (group, task, *coder), Timeline(group, task, students, duration_s, {}, *coder)
        )
        steps = step_count(duration_s, layers[name].step_s)
        if (len(students) * steps + n) * len(layers[name].codes) > MAX_CELLS:
            raise InputError(
                f'Group "{group}", task "{task}" is too large: {len(students)} students, {steps:,} steps and '
                f'{n:,} events of "{name}". Check that times are in seconds, raise step_s in the rubric, '
                "or split the task."
            )
        student_number = {student: i for i, student in enumerate(students)}
        part = slice(at, at := at + n)
        student = np.array([student_number[s] for s in names[part]])
        columns = (student, code[part], start_s[part], end_s[part], number[part] if coders > 1 else None)
        joined_s = [joined.get((group, task, s), 0.0) for s in students]
        arrivals = np.array(joined_s) if any(joined_s) else None
        timeline.tracks[name] = Track(layers[name], len(students), steps, *columns, arrivals)
    task_order = _task_order(study)
    return sorted(
        timelines.values(),
        key=lambda t: (
            natural_key(t.group),
            task_order.get((t.group, t.task), 0),
            natural_key(t.task),
            natural_key(t.coder or ""),
        ),
    )


def _task_order(study: Study) -> dict[tuple[str, str], int]:
    """The order of a group's tasks, where all have an ISO date or a place in one recording."""
    started = pl.col("started_at").str.extract(f"{ISO_DATE}.*", 0).str.replace(" ", "T")
    one_recording = (pl.col("media").n_unique() == 1) & pl.col("offset_s").is_not_null().all()
    order = (
        pl.when(started.is_not_null().all())
        .then(pl.struct(started, "offset_s").rank("dense"))
        .when(one_recording)
        .then(pl.col("offset_s").rank("dense"))
    )
    known = study.tasks.select(*TASK, order=order.over("group")).drop_nulls()
    return {(group, task): place for group, task, place in known.iter_rows()}


def _students_and_durations(
    study: Study, end: pl.Expr
) -> Iterator[tuple[tuple[str, str], tuple[tuple[str, ...], float]]]:
    """For each (group, task): its students, listed members included, and its length in seconds."""
    stated = {(g, t): d for g, t, d in study.tasks.select(*TASK, "duration_s").drop_nulls().iter_rows()}
    listed: dict[tuple[str, str | None], list[str]] = {}
    for group, task, student in study.members.select(*TASK, "student").iter_rows():
        listed.setdefault((group, task), []).append(student)
    coded = study.events.group_by(TASK).agg(pl.col("student").unique(), end.max())
    for group, task, students, last_s in coded.iter_rows():
        members = listed.get((group, task)) or listed.get((group, None), [])
        names = sorted({*students, *members}, key=lambda name: (natural_key(name), name))
        yield (group, task), (tuple(names), max(last_s, stated.get((group, task), 0.0)))

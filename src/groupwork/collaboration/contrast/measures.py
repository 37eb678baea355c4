"""The measures that conditions are compared on, with a value for each task."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from groupwork.collaboration.coverage import shortfall
from groupwork.collaboration.rating.study import RatedStudy
from groupwork.data.arrays import Floats
from groupwork.data.rubric import Rule
from groupwork.data.study import TASK
from groupwork.data.timeline import Timeline, Track

# For one task: each measure's value by name. A measure that is not there was not observed.
TaskMeasures = dict[str, float]


def study_measures(rated: RatedStudy) -> dict[tuple[str, str], TaskMeasures]:
    """For each (group, task): its rating in steps of the scale, and the measures of each layer's codes.

    The rating is people's if the study has any, and else that of the rubric's rule.
    """
    dimension, people = rated.selection.scale(rated.study)[0], rated.selection.agreed(rated.study)
    by_rule = {(task.group, task.task): task.level for task in rated.tasks if task.level is not None}
    name = f"rating: {dimension}" if people else f"rating: {dimension}, by the rule"
    measures = {task: {name: level + 1.0} for task, level in sorted((people or by_rule).items())}
    for task in rated.tasks:
        of_codes = _code_measures(task.timeline, rated.study.rubric.rule)
        measures.setdefault((task.group, task.task), {}).update(of_codes)
    return measures


def task_facts(tasks: Sequence[tuple[str, str]], timelines: Sequence[Timeline]) -> pl.DataFrame:
    """A row for each of the tasks, with its `duration_s` and number of `students` if it has a timeline."""
    facts = {(t.group, t.task): (t.duration_s, len(t.students)) for t in timelines}
    schema = dict.fromkeys(TASK, pl.String) | {"duration_s": pl.Float64, "students": pl.Int64}
    return pl.DataFrame([(*task, *facts.get(task, (None, None))) for task in tasks], schema, orient="row")


def evenness(amounts: Sequence[float] | Floats) -> float:
    """Pielou's evenness of two or more students' amounts: 1 if all are equal, and 0 if one has it all."""
    shares = np.asarray(amounts) / np.sum(amounts)
    shares = shares[shares > 0]
    return float(-shares @ np.log(shares) / np.log(len(amounts)))


def _code_measures(timeline: Timeline, rule: Rule) -> Iterator[tuple[str, float]]:
    for layer, track in timeline.tracks.items():
        if track.layer.kind == "event":
            measures = _event_measures(track, timeline.duration_s)
        elif shortfall(track, timeline.duration_s, rule):
            continue
        else:
            measures = _state_measures(track)
        yield from ((f"{layer}: {name}", value) for name, value in measures)


def _event_measures(track: Track, duration_s: float) -> Iterator[tuple[str, float]]:
    """Each code's rate and share, and how evenly the events fall to the students."""
    by_student = track.cells.sum(axis=1)
    counts = dict(zip(track.layer.codes, by_student.sum(axis=0).tolist(), strict=True))
    if duration_s:
        yield from ((f"{code} per minute", 60 * n / duration_s) for code, n in counts.items())
    if total := sum(counts.values()):
        yield from ((f"share of {code}", n / total) for code, n in counts.items())
        if track.students > 1:
            yield "evenness", evenness(by_student.sum(axis=1))


def _state_measures(track: Track) -> Iterator[tuple[str, float]]:
    """Each code's share of the observed time, and how alike the students' shares are.

    Evenness is 1 minus the mean total variation distance between a student's shares and the group's.
    """
    by_student = track.cells.sum(axis=1)
    by_student = by_student[by_student.any(axis=1)]
    shares = by_student.sum(axis=0) / by_student.sum()
    yield from zip((f"share of {code}" for code in track.layer.codes), shares.tolist(), strict=True)
    if len(by_student) > 1:
        distances = np.abs(by_student / by_student.sum(axis=1, keepdims=True) - shares).sum(axis=1) / 2
        yield "evenness", 1 - float(distances.mean())

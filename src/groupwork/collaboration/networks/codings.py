"""Each coder's coding of a task as a case of its own, as in the papers."""

from dataclasses import replace

import numpy as np
import polars as pl

from groupwork.collaboration.models.cases import rated_cases, timeline_cases
from groupwork.data.selection import IS_CONSENSUS, IS_DRAFT, Selection
from groupwork.data.study import TASK, Study
from groupwork.data.timeline import Timeline, build_timelines
from groupwork.learning.cases import Cases


def coding_cases(study: Study, selection: Selection) -> Cases:
    """A case for each coder of each rated task, all with the task's agreed rating.

    A layer that a coder did not code is taken from the others. A task that no person coded stays one case.
    """
    pooled = rated_cases(study, selection)
    codings: dict[tuple[str, str], list[Timeline]] = {}
    for coding in build_timelines(study, selection.codings(study).filter(~IS_CONSENSUS, ~IS_DRAFT), True):
        codings.setdefault((coding.group, coding.task), []).append(coding)
    timelines, levels = [], []
    for task, level in zip(pooled.inputs, pooled.truth, strict=True):
        for coding in codings.get((task.group, task.task), [task]):
            timelines.append(replace(coding, tracks=task.tracks | coding.tracks, memo={}))
            levels.append(level)
    cases = timeline_cases(study, selection, timelines, levels)
    coders = pl.Series("coder", [timeline.coder for timeline in timelines], pl.String)
    return replace(cases, ids=cases.ids.with_columns(coders), notes=pooled.notes)


def with_shuffled_ratings(cases: Cases, seed: int) -> Cases:
    """The cases with the ratings shuffled among the tasks. A task's codings still share one."""
    task = cases.ids.select(pl.struct(TASK).rank("dense") - 1).to_series().to_numpy()
    levels = cases.truth[np.unique(task, return_index=True)[1]]
    return replace(cases, truth=np.random.default_rng(seed).permutation(levels)[task])

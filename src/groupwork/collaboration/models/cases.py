"""A study's rated tasks as cases to learn from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from groupwork.collaboration.coverage import without_sparse_layers
from groupwork.collaboration.models.controls import CODED_LAYERS, coded_layers_control, rating_controls
from groupwork.collaboration.timelines import empty_layer_notes, task_timelines
from groupwork.data.errors import InputError
from groupwork.data.pseudonyms import Pseudonyms
from groupwork.data.selection import Selection
from groupwork.data.study import RATINGS, TASK, TASKS, Study
from groupwork.data.timeline import Timeline
from groupwork.data.words import count
from groupwork.learning.cases import Cases
from groupwork.learning.estimator import as_inputs


class RatingCases(Cases):
    """Cases whose inputs are timelines."""

    def joined(self, test: Cases) -> Cases:
        # The test study needs this control's inputs even where all of its further tasks have the same layers.
        controls = test.controls | {CODED_LAYERS: coded_layers_control(list(test.inputs))}
        return super().joined(replace(test, controls=controls))


def rated_cases(study: Study, selection: Selection) -> Cases:
    """A case for each task that has an agreed rating and enough codes. Notes say what was left out."""
    agreed = selection.agreed(study)
    timelines = task_timelines(study, selection.for_rating(study).events(study))
    rated = [t for t in timelines if (t.group, t.task) in agreed]
    unrated = len(timelines) - len(rated)
    notes = [f"{count(unrated, 'task')} had no rating, and could not be learned from."] if unrated else []
    usable = [t for t in (without_sparse_layers(t, study.rubric.rule) for t in rated) if t.tracks]
    if len(usable) < len(rated):
        notes.append(
            f"Left out {count(len(rated) - len(usable), 'rated task')} of which too little was observed."
        )
        if not usable:
            raise InputError(
                f"{notes[-1]} For short tasks, lower min_observed_s, step_s or min_events in the rubric."
            )
    return timeline_cases(
        study, selection, usable, [agreed[t.group, t.task] for t in usable], notes + empty_layer_notes(usable)
    )


def timeline_cases(
    study: Study,
    selection: Selection,
    timelines: Sequence[Timeline],
    levels: Sequence[int],
    notes: Sequence[str] = (),
) -> Cases:
    """Cases from timelines and their levels, with the controls and the columns to hold out by."""
    dimension, scale = selection.scale(study)
    if not timelines:
        raise InputError(
            f'No coded task has a rating of "{dimension}". Add a ratings.csv with the columns group, task '
            f'and {dimension}, or a "{dimension}" tier to the ELAN files.'
        )
    ids = pl.DataFrame([(t.group, t.task) for t in timelines], TASK, orient="row")
    for table, known in ((study.ratings, RATINGS), (study.tasks, TASKS)):
        further = [c for c in table.columns if c not in (*known, *study.rubric.dimensions, *ids.columns)]
        first = table.group_by(TASK).agg(pl.col(further).drop_nulls().first())
        ids = ids.join(first, on=TASK, how="left", maintain_order="left")
    person = {(g, s): p for g, s, p in study.members.select("group", "student", "person").drop_nulls().rows()}
    return RatingCases(
        inputs=as_inputs(timelines),
        truth=np.array(levels, dtype=np.int64),
        labels=scale,
        ids=ids,
        unit="group",
        ordered=True,
        controls=rating_controls(timelines),
        people=[[person[t.group, s] for s in t.students if (t.group, s) in person] for t in timelines],
        simulated=study.simulated,
        notes=(*study.notes, *notes),
        pseudonyms=partial(_pseudonyms, study),
    )


def _pseudonyms(study: Study) -> dict[str, dict[str, str]]:
    names = Pseudonyms(study).names
    return {column: names[column] for column in TASK}

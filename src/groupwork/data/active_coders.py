"""Which coders were at work on a student when an event happened.

In an event layer a gap means that nothing happened. So the files do not say where a coder stopped, or which
students a coder was given, and that is inferred from the events. Counts are averaged only over active coders.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats, Ints, Mask

MIN_MISSED_EVENTS = 5
MARGIN_S = 5.0


def active_coders(student: Ints, coder: Ints, start_s: Floats) -> Mask:
    """An (events, coders) mask for one layer of one task. Students and coders are numbered from 0.

    A coder counts as active everywhere, with three exceptions: for a student of whom they have no events
    while another coder has five or more; before their first event or after their last, if another has five or
    more there; and for all other students, if they share none with any other coder.
    """
    coded_by = coder[:, None] == np.arange(coder.max() + 1)
    counts = np.zeros((student.max() + 1, coded_by.shape[1]))
    np.add.at(counts, (student, coder), 1)
    shares_no_student = ~(counts[(counts > 0).sum(axis=1) > 1] > 0).any(axis=0)
    active: Mask = (
        (counts > 0) | ((counts.max(axis=1, keepdims=True) < MIN_MISSED_EVENTS) & ~shares_no_student)
    )[student]
    for c, times in enumerate(start_s[mask] for mask in coded_by.T):
        for outside in (start_s < times.min() - MARGIN_S, start_s > times.max() + MARGIN_S):
            if np.bincount(coder[outside & active[:, c]], minlength=1).max() >= MIN_MISSED_EVENTS:
                active[outside, c] = False
    return active


def with_active_coders(events: pl.DataFrame, task: Sequence[str], student: str = "student") -> pl.DataFrame:
    """Add the column `active_coders`, a list of coders' names, to one layer's events.

    `task` names the columns that identify a task, and `student` the one that identifies a student.
    """
    several = pl.col("coder").n_unique().over(task) > 1
    parts = [events.filter(~several).with_columns(active_coders=pl.concat_list("coder"))]
    for rows in events.filter(several).partition_by(task):
        student_numbers, coder_numbers = (
            rows[c].rank("dense").fill_null(0).rank("dense").to_numpy() - 1 for c in (student, "coder")
        )
        active = active_coders(
            student_numbers.astype(np.int64), coder_numbers.astype(np.int64), rows["start_s"].to_numpy()
        )
        names = rows["coder"].unique().sort().to_list()
        lists = [[name for name, there in zip(names, row, strict=True) if there] for row in active.tolist()]
        parts.append(rows.with_columns(active_coders=pl.Series(lists, dtype=pl.List(rows["coder"].dtype))))
    return pl.concat(parts)

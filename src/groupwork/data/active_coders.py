"""Which coders were coding when an event happened.

A gap in an event layer means that nothing happened, so the files do not say where a coder stopped, or
which students a coder was given. It is judged from the events themselves.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats, Ints, Mask

MISSED = 5
SLACK_S = 5.0


def active_coders(student: Ints, coder: Ints, start_s: Floats) -> Mask:
    """(events, coders) for one layer of one task, whose coders are numbered from 0.

    A coder was watching unless another has five or more events for a student of whom this one has none,
    or before this one's first, or after the last. One who shares no student had only their own.
    """
    own = coder[:, None] == np.arange(coder.max() + 1)
    counts = np.zeros((student.max() + 1, own.shape[1]))
    np.add.at(counts, (student, coder), 1)
    apart = ~(counts[(counts > 0).sum(axis=1) > 1] > 0).any(axis=0)
    found: Mask = ((counts > 0) | ((counts.max(axis=1, keepdims=True) < MISSED) & ~apart))[student]
    for c, times in enumerate(start_s[mask] for mask in own.T):
        for outside in (start_s < times.min() - SLACK_S, start_s > times.max() + SLACK_S):
            if np.bincount(coder[outside & found[:, c]], minlength=1).max() >= MISSED:
                found[outside, c] = False
    return found


def with_active_coders(events: pl.DataFrame, task: Sequence[str], student: str = "student") -> pl.DataFrame:
    """One layer's events with `active_coders`, the list of coders who were watching each."""
    several = pl.col("coder").n_unique().over(task) > 1
    parts = [events.filter(~several).with_columns(active_coders=pl.concat_list("coder"))]
    for rows in events.filter(several).partition_by(task):
        seats, numbers = (
            rows[c].rank("dense").fill_null(0).rank("dense").to_numpy() - 1 for c in (student, "coder")
        )
        seen = active_coders(seats.astype(np.int64), numbers.astype(np.int64), rows["start_s"].to_numpy())
        names = rows["coder"].unique().sort().to_list()
        lists = [[name for name, there in zip(names, row, strict=True) if there] for row in seen.tolist()]
        parts.append(rows.with_columns(active_coders=pl.Series(lists, dtype=pl.List(rows["coder"].dtype))))
    return pl.concat(parts)

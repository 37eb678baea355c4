"""Putting one layer's events in order, as a sequence for each task."""

from dataclasses import replace

import polars as pl

from groupwork.data.selection import IS_CONSENSUS, IS_DRAFT, Selection
from groupwork.data.study import TASK, Study


def ordered_events(study: Study, selection: Selection, layer: str) -> pl.DataFrame:
    """A layer's primary codes in order of start. Those that start together keep the order of their rows.

    Where several coders coded the same students in a task, each coding is a sequence of its own.

    Returns:
        group, task, student, coder, code, start_s and end_s; the `sequence` as a number; and a `weight`,
        which is 1 divided by the number of sequences in the task.
    """
    events = replace(selection, layers=[layer]).events(study).filter(pl.col("rank").ne_missing("secondary"))
    # A consensus or corrections, and whatever fills their gaps, make up one coding.
    is_patched = (IS_CONSENSUS.any() | (IS_DRAFT.any() & ~IS_DRAFT.all())).over(TASK)
    shares_students = pl.col("coders_of_student").max().over(TASK) > 1
    events = events.with_columns(coders_of_student=pl.col("coder").n_unique().over(*TASK, "student"))
    events = events.with_columns(coding=pl.when(shares_students & ~is_patched).then("coder"))
    return events.sort(*TASK, "coding", "start_s", maintain_order=True).select(
        *TASK,
        *("student", "coder", "code", "start_s", "end_s"),
        sequence=pl.struct(*TASK, "coding").rle_id(),
        weight=1 / pl.col("coding").n_unique().over(TASK),
    )


def tied_share(events: pl.DataFrame) -> float:
    """The share of `ordered_events` that start at the same moment as the one before them."""
    tied = (pl.col("start_s").diff() == 0) & (pl.col("sequence").diff() == 0)
    return float(events.select(tied.sum() / pl.len()).item())

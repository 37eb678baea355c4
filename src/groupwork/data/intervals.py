"""Interval arithmetic on spans of time, in seconds: unions, gaps and overlaps.

The first functions take arrays of starts and ends. The last take a table with the columns `start_s` and
`end_s`, and treat each value of a key, such as each student, as a timeline of its own.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from groupwork.data.arrays import Floats, Ints, Mask

_MICROSECONDS = 1e6


def latest_earlier_end(end_s: ArrayLike) -> Floats:
    """For spans sorted by start: the latest end among the spans before each one (-inf for the first)."""
    return np.maximum.accumulate(np.append(-np.inf, end_s))[:-1]


def union(start_s: ArrayLike, end_s: ArrayLike, gap_s: float = 0) -> Floats:
    """The time that the spans cover, as sorted (n, 2) starts and ends that do not overlap.

    Spans that overlap, touch or lie at most `gap_s` apart are joined.
    """
    start, end = (np.asarray(times, dtype=np.float64) for times in (start_s, end_s))
    order = np.argsort(start, kind="stable")
    start, end = start[order], end[order]
    firsts = np.flatnonzero(start > latest_earlier_end(end) + gap_s)
    return np.column_stack([start[firsts], np.maximum.reduceat(end, firsts)])


def gaps(spans: Floats) -> Floats:
    """The (n - 1, 2) starts and ends of the time between the spans of a `union`."""
    return np.column_stack([spans[:-1, 1], spans[1:, 0]])


def intersection(first: Floats, second: Floats) -> Floats:
    """The time that two `union`s both cover. Its work grows with the product of their lengths."""
    start = np.maximum.outer(first[:, 0], second[:, 0])
    end = np.minimum.outer(first[:, 1], second[:, 1])
    return np.column_stack([start[start < end], end[start < end]])


def without(spans: Floats, removed: Floats) -> Floats:
    """The time that one `union` covers and another does not."""
    return intersection(spans, np.concatenate([[-np.inf], removed.ravel(), [np.inf]]).reshape(-1, 2))


def total_s(spans: Floats) -> float:
    """The summed length of (n, 2) starts and ends."""
    return float(np.diff(spans).sum())


def overlap_s(unions: Iterable[Floats]) -> float:
    """The time that two or more of the unions cover at once, as when several people speak together."""
    times = np.concatenate([np.empty((0, 2)), *unions]).ravel()
    order = np.argsort(times, kind="stable")
    open_spans = np.where(order % 2, -1, 1).cumsum()
    return float(np.diff(times[order])[open_spans[:-1] > 1].sum())


def already_covered_s(start_s: ArrayLike, end_s: ArrayLike, timeline: ArrayLike) -> Floats:
    """For each span, how many of its seconds an earlier span of the same timeline covers too.

    `timeline` has a label for each span, such as its student. The spans may be in any order.
    """
    start, end = _on_one_axis(start_s, end_s, np.unique(np.asarray(timeline), return_inverse=True)[1])
    order = np.argsort(start, kind="stable")
    covered = np.empty(len(start))
    covered[order] = np.minimum(end[order], latest_earlier_end(end[order])) - start[order]
    return np.maximum(covered, 0) / _MICROSECONDS


def already_covered_by_key_s(spans: pl.DataFrame, key: Sequence[str]) -> Floats:
    """`already_covered_s` for a table, with a timeline for each value of `key`."""
    return already_covered_s(spans["start_s"], spans["end_s"], spans.select(key).hash_rows())


def follows_gap(spans: pl.DataFrame, key: Sequence[str], gap_s: float = 0) -> Mask:
    """For a table sorted by `key` and start: whether each span is its key's first, or follows a gap.

    A gap is more than `gap_s` that no earlier span of that key covers.
    """
    timeline = spans.select(pl.struct(key).rle_id().cast(pl.Int64)).to_series().to_numpy()
    start, end = _on_one_axis(spans["start_s"], spans["end_s"], timeline)
    is_first = np.diff(timeline, prepend=-1) > 0
    result: Mask = is_first | (start > latest_earlier_end(end) + round(gap_s * _MICROSECONDS))
    return result


def union_by_key(spans: pl.DataFrame, key: Sequence[str], gap_s: float = 0) -> pl.DataFrame:
    """The `union` of each key's spans, as a sorted table of `key`, `start_s` and `end_s`."""
    spans = spans.select(*key, "start_s", "end_s").sort(*key, "start_s")
    runs = spans.with_columns(_run=follows_gap(spans, key, gap_s).cumsum())
    joined = runs.group_by("_run", maintain_order=True)
    return joined.agg(pl.col(*key, "start_s").first(), pl.col("end_s").max()).drop("_run")


def _on_one_axis(start_s: ArrayLike, end_s: ArrayLike, timeline: Ints) -> tuple[Floats, Floats]:
    """Whole microseconds, with timelines 0, 1, 2... laid end to end so that one sweep serves them all."""
    start, end = (np.rint(np.asarray(t, dtype=np.float64) * _MICROSECONDS) for t in (start_s, end_s))
    stride = end.max(initial=0) - start.min(initial=0) + 1
    return start + timeline * stride, end + timeline * stride

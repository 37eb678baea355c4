"""Statistics of many windows of a signal, in one pass over its samples."""

from functools import cached_property

import numpy as np

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.learning.metrics import ratio

_RATE_SAMPLES = 33
_MAX_AGE_STEPS = 1.5


def sampling_step(t_s: Floats) -> float:
    """The time between samples, taken from the first few so that live results never depend on later ones."""
    return float(np.median(np.diff(t_s[:_RATE_SAMPLES]))) if len(t_s) > 1 else 0.0


def rows_between(
    t_s: Floats, start_s: Floats, end_s: Floats, step_s: float | None = None
) -> tuple[Ints, Ints]:
    """The first row, and one past the last, of each window (start, end].

    A signal sampled more slowly than a window gives its latest row, unless the next one is overdue.
    """
    step = sampling_step(t_s) if step_s is None else step_s
    too_short = end_s - start_s < step
    start_s = np.where(too_short, end_s - _MAX_AGE_STEPS * step, start_s)
    first, stop = np.searchsorted(t_s, start_s, "right"), np.searchsorted(t_s, end_s, "right")
    return np.where(too_short, np.maximum(first, stop - 1), first), stop


class WindowStatistics:
    """The count, mean, variance, minimum and maximum of the rows `first[i]:stop[i]`, for every i.

    `values` is (samples, channels). NaN is skipped, and is the result where a window has no readings. The
    samples are cut into pieces at every window's edges, and each piece is reduced once, however many windows
    share it. Every statistic has the shape of `first`, then channels.
    """

    def __init__(self, values: Floats, first: Ints, stop: Ints) -> None:
        first, stop = np.broadcast_arrays(first, stop)
        self._values = np.ascontiguousarray(values.T)
        self._edges = np.unique(np.r_[0, first.ravel(), stop.ravel(), len(values)])
        self._first, self._stop = np.searchsorted(self._edges, first), np.searchsorted(self._edges, stop)
        self._missing = np.isnan(self._values)
        self._has_missing = bool(self._missing.any())

    def _sum_of_pieces(self, pieces: Floats) -> Floats:
        """Each window's total of (channels, pieces) sums, by a cumulative sum."""
        running = np.vstack([np.zeros(len(pieces)), pieces.T.cumsum(axis=0)])
        total: Floats = running[self._stop] - running[self._first]
        return total

    def _sum(self, values: Floats | Mask) -> Floats:
        return self._sum_of_pieces(np.add.reduceat(values, self._edges[:-1], axis=1, dtype=np.float64))

    @cached_property
    def count(self) -> Floats:
        """The number of readings that are not NaN."""
        rows = (self._edges[self._stop] - self._edges[self._first])[..., None]
        read: Floats = rows - (self._sum(self._missing) if self._has_missing else np.zeros(len(self._values)))
        return read

    @cached_property
    def _centred(self) -> tuple[Floats, Floats]:
        """Each channel's first reading, and the values less it: running sums then keep their precision."""
        origin = self._values[np.arange(len(self._values)), self._missing.argmin(axis=1)]
        centred = self._values - origin[:, None]
        if self._has_missing:
            centred[self._missing] = 0
        return origin, centred

    @cached_property
    def _centred_mean(self) -> Floats:
        return ratio(self._sum(self._centred[1]), self.count)

    @property
    def mean(self) -> Floats:
        return self._centred_mean + self._centred[0]

    @cached_property
    def variance(self) -> Floats:
        """The population variance, so a single reading has variance 0."""
        variance = ratio(self._sum(self._centred[1] ** 2), self.count) - self._centred_mean**2
        return np.where(self.count == 1, 0, np.maximum(variance, 0))

    @property
    def minimum(self) -> Floats:
        return self._extreme(np.fmin)

    @property
    def maximum(self) -> Floats:
        return self._extreme(np.fmax)

    def _extreme(self, reducer: np.ufunc) -> Floats:
        """A range minimum or maximum by a sparse table: two runs of 2ⁿ pieces cover any window."""
        runs = reducer.reduceat(self._values, self._edges[:-1], axis=1).T
        found = np.full((*self._first.shape, len(self._values)), np.nan)
        length, size = self._stop - self._first, 1
        while (length >= size).any():
            fits = (length >= size) & (length < 2 * size)
            found[fits] = reducer(runs[self._first[fits]], runs[self._stop[fits] - size])
            runs, size = reducer(runs[:-size], runs[size:]), 2 * size
        return found

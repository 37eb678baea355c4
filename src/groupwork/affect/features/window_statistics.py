"""Statistics of many windows of a signal, in one pass over its samples."""

from functools import cached_property

import numpy as np

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.learning.metrics import ratio

_RATE_SAMPLES = 33
_HELD_STEPS = 1.5


def sampling_step(t_s: Floats) -> float:
    """The device's time between samples, from its first few so that later ones cannot change it."""
    return float(np.median(np.diff(t_s[:_RATE_SAMPLES]))) if len(t_s) > 1 else 0.0


def rows_between(
    t_s: Floats, start_s: Floats, end_s: Floats, step_s: float | None = None
) -> tuple[Ints, Ints]:
    """The first row, and one past the last, of each window (start, end].

    A signal sampled more slowly than a window gives its latest row, unless the next one is overdue.
    """
    step = sampling_step(t_s) if step_s is None else step_s
    held = end_s - start_s < step
    start_s = np.where(held, end_s - _HELD_STEPS * step, start_s)
    first, stop = np.searchsorted(t_s, start_s, "right"), np.searchsorted(t_s, end_s, "right")
    return np.where(held, np.maximum(first, stop - 1), first), stop


class Windows:
    """The rows `first[i]:stop[i]` of (samples, channels) values. NaN is skipped, and given for no readings.

    The samples are cut at every window's edges and each piece is reduced once, however many windows share
    it. Every statistic has the shape of `first`, then channels.
    """

    def __init__(self, values: Floats, first: Ints, stop: Ints) -> None:
        first, stop = np.broadcast_arrays(first, stop)
        self._values = np.ascontiguousarray(values.T)
        self._edges = np.unique(np.r_[0, first.ravel(), stop.ravel(), len(values)])
        self._first, self._stop = np.searchsorted(self._edges, first), np.searchsorted(self._edges, stop)
        self._missing = np.isnan(self._values)
        self._gaps = bool(self._missing.any())

    def _over_pieces(self, pieces: Floats) -> Floats:
        running = np.vstack([np.zeros(len(pieces)), pieces.T.cumsum(axis=0)])
        total: Floats = running[self._stop] - running[self._first]
        return total

    def _sum(self, values: Floats | Mask) -> Floats:
        return self._over_pieces(np.add.reduceat(values, self._edges[:-1], axis=1, dtype=np.float64))

    @cached_property
    def count(self) -> Floats:
        rows = (self._edges[self._stop] - self._edges[self._first])[..., None]
        read: Floats = rows - (self._sum(self._missing) if self._gaps else np.zeros(len(self._values)))
        return read

    @cached_property
    def _centred(self) -> tuple[Floats, Floats]:
        """Each channel's first reading, and the values less it: running sums then keep their precision."""
        origin = self._values[np.arange(len(self._values)), self._missing.argmin(axis=1)]
        centred = self._values - origin[:, None]
        if self._gaps:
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
        """Of the readings themselves, so a single one has variance 0."""
        variance = ratio(self._sum(self._centred[1] ** 2), self.count) - self._centred_mean**2
        return np.where(self.count == 1, 0, np.maximum(variance, 0))

    @property
    def minimum(self) -> Floats:
        return self._extreme(np.fmin)

    @property
    def maximum(self) -> Floats:
        return self._extreme(np.fmax)

    def _extreme(self, pick: np.ufunc) -> Floats:
        """Any run of pieces is covered by two runs whose length is a power of two."""
        runs = pick.reduceat(self._values, self._edges[:-1], axis=1).T
        found = np.full((*self._first.shape, len(self._values)), np.nan)
        length, size = self._stop - self._first, 1
        while (length >= size).any():
            fits = (length >= size) & (length < 2 * size)
            found[fits] = pick(runs[self._first[fits]], runs[self._stop[fits] - size])
            runs, size = pick(runs[:-size], runs[size:]), 2 * size
        return found

"""Sliding windows from a phone that is still sending."""

from math import ceil, floor

import numpy as np

from groupwork.data.arrays import Floats
from groupwork.movement.events.rule import EventTracker
from groupwork.movement.windows import HOP, HOP_S, MAX_GAP_S, SAMPLES, STEP_S, WINDOW_S, Windows, resample

BUFFER_S = 30


class Stream:
    """One phone's latest readings. It gives each window once, as soon as the window is complete.

    Windows start at multiples of `HOP_S`. Readings may come out of order: a hole can be filled until a whole
    window has arrived after it. `tracker` joins this phone's windows into events.
    """

    def __init__(self) -> None:
        self.tracker = EventTracker()
        self._t_s, self._xyz = np.empty(0), np.empty((0, 3))
        self._next_window = 0

    def add(self, t_s: Floats, xyz: Floats) -> list[tuple[float, Windows]]:
        """Take some readings, and give the start and the (3, SAMPLES) of each window that they complete."""
        t_s, xyz = np.concatenate([self._t_s, t_s]), np.concatenate([self._xyz, xyz])
        if (t_s[1:] <= t_s[:-1]).any():
            t_s, order = np.unique(t_s, return_index=True)
            xyz = xyz[order]
        edges = [0, *(np.flatnonzero(t_s[1:] - t_s[:-1] > MAX_GAP_S) + 1).tolist(), len(t_s)]
        windows = []
        for run in map(slice, edges, edges[1:]):
            first = max(self._next_window, ceil(t_s[run.start] / HOP_S))
            count = floor((t_s[run.stop - 1] - WINDOW_S) / HOP_S) + 1 - first
            if count > 0:
                grid_s = first * HOP_S + np.arange((count - 1) * HOP + SAMPLES) * STEP_S
                even = resample(t_s[run], xyz[run], grid_s)
                windows += [((first + i) * HOP_S, even[:, i * HOP : i * HOP + SAMPLES]) for i in range(count)]
                self._next_window = first + count
        needed = np.searchsorted(t_s, max(self._next_window * HOP_S - MAX_GAP_S, t_s[-1] - BUFFER_S))
        self._t_s, self._xyz = t_s[needed:], xyz[needed:]
        return windows

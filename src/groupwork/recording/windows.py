"""Cutting sound that arrives in chunks of any length into the windows that segmentation takes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from groupwork.recording.audio import RATE, Samples
from groupwork.recording.segmentation import WINDOW


class Window(NamedTuple):
    """Sound that began at `start_s`. Its first `context` samples were in the window before, too."""

    samples: Samples
    start_s: float
    context: int


class WindowBuffer:
    """Gives a window for every `step` new samples of unbroken sound that began at `start_s`."""

    def __init__(self, step: int = WINDOW, start_s: float = 0.0) -> None:
        self._step, self._start_s = step, start_s
        self._held = np.zeros(0, np.float32)
        self._context = self._total = 0

    @property
    def end_s(self) -> float:
        """When the sound so far ends."""
        return self._start_s + self._total / RATE

    def add(self, samples: Samples) -> list[Window]:
        """The windows that these samples complete."""
        self._held = np.concatenate([self._held, samples], dtype=np.float32)
        self._total += len(samples)
        complete = []
        while len(self._held) - self._context >= self._step:
            complete.append(self._take(self._context + self._step))
        return complete

    def flush(self) -> list[Window]:
        """A last window for the samples that are still held, if there are any."""
        return [self._take(len(self._held))] if len(self._held) > self._context else []

    def _take(self, end: int) -> Window:
        start = max(0, end - WINDOW)
        start_s = self.end_s - (len(self._held) - start) / RATE
        window = Window(self._held[start:end], start_s, self._context - start)
        self._held, self._context = self._held[start:], end - start
        return window


def windows(chunks: Iterable[Samples], step: int = WINDOW) -> Iterator[Window]:
    """All of a recording's windows. By default they do not overlap."""
    buffer = WindowBuffer(step)
    for chunk in chunks:
        yield from buffer.add(chunk)
    yield from buffer.flush()

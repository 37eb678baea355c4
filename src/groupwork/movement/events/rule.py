"""From a stream of windows to events: the same rule for a whole recording and for a live phone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from groupwork.data.arrays import Floats, Ints
from groupwork.data.signal import Signal
from groupwork.movement import CONFIDENCE
from groupwork.movement.methods.recogniser import NOTHING, Recogniser
from groupwork.movement.windows import STEP_S, WINDOW_S, even_runs, segment_windows, sliding_windows

HOP = 26
HOP_S = HOP * STEP_S
AGREEING = 3
BRIDGE_S = 1.6
_BATCH = 4096


@dataclass(frozen=True)
class Movement:
    """`confidence` is the mean probability of the `windows` that claimed it."""

    code: str
    start_s: float
    end_s: float
    confidence: float
    windows: int = 1


class Joiner:
    """Takes windows' claims in time order. A movement counts once `AGREEING` windows in a row claim it.

    A window speaks for the `HOP_S` around its middle. A movement goes on through a lapse of up to `BRIDGE_S`.
    """

    def __init__(self) -> None:
        self._open: Movement | None = None

    def add(self, start_s: float, code: str | None, confidence: float) -> Movement | None:
        """The movement that the window starting at `start_s` confirms or lengthens, if any."""
        if code is None:
            return None
        from_s, last = start_s + (WINDOW_S - HOP_S) / 2, self._open
        lapse_s = BRIDGE_S if last and last.windows >= AGREEING else HOP_S / 2
        if last and last.code == code and from_s - last.end_s < lapse_s:
            mean = last.confidence + (confidence - last.confidence) / (last.windows + 1)
            self._open = replace(last, end_s=from_s + HOP_S, confidence=mean, windows=last.windows + 1)
        else:
            self._open = Movement(code, from_s, from_s + HOP_S, confidence)
        return self._open if self._open.windows >= AGREEING else None


def named(model: Recogniser, claimed: Ints, stated: Floats) -> Iterator[tuple[str | None, float]]:
    """Claims with their labels by name, and None for nothing."""
    for label, probability in zip(claimed.tolist(), stated.tolist(), strict=True):
        yield None if label == NOTHING else str(model.labels_[label]), probability


def find_movements(model: Recogniser, signal: Signal, confidence: float = CONFIDENCE) -> list[Movement]:
    """The movements in a recording of x, y and z, at the recording's own times."""
    joiner, found = Joiner(), {}
    for start_s, run in even_runs(signal):
        windows = sliding_windows(run, HOP)
        for at in range(0, len(windows), _BATCH):
            for i, claim in enumerate(named(model, *model.claims(windows[at : at + _BATCH], confidence)), at):
                if movement := joiner.add(start_s + i * HOP_S, *claim):
                    found[movement.start_s] = movement
    return list(found.values())


def label_segments(model: Recogniser, signal: Signal, segment_s: float, confidence: float) -> list[Movement]:
    """The paper's way with real group work: at most one movement for each segment, which it then fills."""
    spans, windows = segment_windows(signal, segment_s)
    spans = np.clip(spans, signal.t_s[0], signal.t_s[-1])
    claims = zip(spans.tolist(), named(model, *model.claims(windows, confidence)), strict=True)
    return [Movement(code, start_s, end_s, stated) for (start_s, end_s), (code, stated) in claims if code]

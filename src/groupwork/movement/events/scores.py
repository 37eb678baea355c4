"""How often a method reports a movement while someone does something that it was never taught."""

from collections import Counter
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.signal import Signal
from groupwork.learning.cases import Cases
from groupwork.learning.folds import inner_folds
from groupwork.learning.jobs.parallel import progress
from groupwork.movement import CONFIDENCE, SEGMENT_S
from groupwork.movement.events.rule import find_movements
from groupwork.movement.methods.recogniser import Recogniser
from groupwork.movement.readers.samples import recordings
from groupwork.movement.windows import STEP_S, WINDOW_S

ROUNDS = 4


@dataclass(frozen=True)
class FalseEvents:
    """What `predict` did on people held out.

    On movements held out too: `false_per_minute`, over `minutes`, and the `false_share` of the time that
    those events cover. On trained movements: the share of segments in which the right one was `found`, and
    the events of a wrong one, `wrong_per_minute`.
    """

    false_per_minute: float
    false_share: float
    minutes: float
    found: float
    wrong_per_minute: float

    def record(self) -> dict[str, float]:
        return asdict(self)

    def __str__(self) -> str:
        return (
            f"On movements and people held out from training ({self.minutes:.0f} minutes): "
            f"{self.false_per_minute:.2f} false events a minute, "
            f"covering {self.false_share:.0%} of the time.\n"
            f"On trained movements by people held out: {self.found:.0%} found, "
            f"and {self.wrong_per_minute:.2f} wrong events a minute."
        )


def false_events(
    method: Recogniser, cases: Cases, samples: pl.DataFrame, confidence: float = CONFIDENCE
) -> FalseEvents:
    """Each round holds out a share of the people and a share of the labels, and predicts whole recordings."""
    folds = inner_folds(cases.units, ROUNDS, method.seed)
    if not folds or len(cases.labels) < 3 or (len(cases.labels) == 3 and len(folds) < 3):
        raise InputError("Holding out movements and people needs at least four movements and two people.")
    signals = list(recordings(samples.filter(pl.col("label").is_in(cases.labels))))
    sums: Counter[str] = Counter()
    for number, (train, test) in progress(enumerate(folds), len(folds), "Holding out movements"):
        train = train[cases.truth[train] % len(folds) != number]
        if len(np.unique(cases.truth[train])) < 2:
            continue
        model = replace(method).fit(cases.inputs[train], cases.names[train], cases.units[train])
        people = set(cases.ids["subject"][test])
        for (subject, _, label), signal in signals:
            if subject in people:
                sums.update(_tally(model, signal, label, confidence))
    if not (sums["untrained_s"] and sums["trained_s"]):
        raise InputError("Too few people made the same movements to hold out both. Record more.")
    return FalseEvents(
        false_per_minute=60 * sums["false"] / sums["untrained_s"],
        false_share=sums["false_s"] / sums["untrained_s"],
        minutes=sums["untrained_s"] / 60,
        found=sums["found"] / sums["segments"],
        wrong_per_minute=60 * sums["wrong"] / sums["trained_s"],
    )


def _tally(model: Recogniser, signal: Signal, label: str, confidence: float) -> dict[str, float]:
    first_s, length_s = signal.t_s[0], signal.duration_s
    events = find_movements(model, _at_rest_around(signal) if length_s <= SEGMENT_S else signal, confidence)
    if label not in model.labels_:
        covered_s = min(sum(event.end_s - event.start_s for event in events), length_s)
        return {"untrained_s": length_s, "false": len(events), "false_s": covered_s}
    right = [event for event in events if event.code == label]
    starts = first_s + SEGMENT_S * np.arange(max(1, length_s // SEGMENT_S))
    found = sum(any(e.start_s < at + SEGMENT_S and e.end_s > at for e in right) for at in starts)
    return {"trained_s": length_s, "wrong": len(events) - len(right), "found": found, "segments": len(starts)}


def _at_rest_around(signal: Signal) -> Signal:
    """A clip of one movement with its ends held for half a window, so that windows can slide across it."""
    steps = np.arange(1, WINDOW_S / 2 / STEP_S) * STEP_S
    t_s = np.concatenate([signal.t_s[0] - steps[::-1], signal.t_s, signal.t_s[-1] + steps])
    return replace(signal, t_s=t_s, values=np.pad(signal.values, [(len(steps),) * 2, (0, 0)], mode="edge"))

"""The rule that turns classified windows into events. Saved recordings and live phones share it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from groupwork.data.errors import InputError
from groupwork.data.signal import Signal
from groupwork.movement import CONFIDENCE, FALSE_PER_HOUR
from groupwork.movement.labels import is_other
from groupwork.movement.windows import (
    HOP_S,
    WINDOW_S,
    Windows,
    resampled_runs,
    segment_windows,
    sliding_windows,
)

if TYPE_CHECKING:  # It brings scikit-learn, which the app starts without.
    from groupwork.movement.methods.recogniser import Recogniser

MIN_WINDOWS = 3
"""So many consecutive windows must vote for one movement before it can become an event."""
MAX_LAPSE_S = 1.6
"""An event goes on through a lapse in its votes of up to this long."""
_BATCH = 4096


class Vote(NamedTuple):
    """A window's most probable movement, with its probability and its strength."""

    label: str
    probability: float
    strength: float


class Movement(NamedTuple):
    """One event.

    Attributes:
        confidence: The mean probability of its windows.
        strength: The highest mean strength of any `MIN_WINDOWS` of its windows in a row.
        is_new: Whether the tracker reports it for the first time, and not as having grown longer.
    """

    code: str
    start_s: float
    end_s: float
    confidence: float
    strength: float
    is_new: bool = True


@dataclass(frozen=True)
class EventRule:
    """Which windows vote, and which runs of votes are reported.

    Attributes:
        confidence: The least probability with which a familiar window votes.
        threshold: The strength that an event must exceed somewhere. With none, every run of votes counts.
    """

    confidence: float = 0.0
    threshold: float | None = None

    @classmethod
    def for_model(
        cls, model: "Recogniser", false_per_hour: float | None = None, confidence: float | None = None
    ) -> Self:
        """The model's threshold for a rate of false events, or a least probability if one is given.

        A model with no thresholds from held-out people has only the second.
        """
        if false_per_hour is None:
            if confidence is None and model.curve_:
                return cls(threshold=model.curve_.at(FALSE_PER_HOUR).threshold)
            return cls(confidence=CONFIDENCE if confidence is None else confidence)
        if confidence is not None:
            raise InputError("Give only one of --false-per-hour and --confidence.")
        if not false_per_hour >= 0:
            raise InputError(f"--false-per-hour must be 0 or more, not {false_per_hour:g}.")
        if model.curve_ is None:
            raise InputError(
                "This model has no thresholds for --false-per-hour. Use --confidence, or train it again "
                "with the default method on two or more people."
            )
        return cls(threshold=model.curve_.at(false_per_hour).threshold)

    def votes(self, model: "Recogniser", windows: Windows) -> list[Vote | None]:
        """Each window's vote; None where it is unfamiliar, too improbable, or ordinary activity."""
        probabilities, familiar, strength = model.score_windows(windows)
        best, probability = probabilities.argmax(axis=1), probabilities.max(axis=1)
        other = np.array([is_other(label) for label in model.labels_])
        counted = familiar & (probability >= self.confidence) & ~other[best]
        votes = map(Vote, model.labels_[best].tolist(), probability.tolist(), strength.tolist())
        return [vote if counts else None for vote, counts in zip(votes, counted, strict=True)]

    def accepts(self, strength: float) -> bool:
        return self.threshold is None or strength > self.threshold


@dataclass
class _Run:
    """Votes for one label that follow each other."""

    label: str
    start_s: float
    end_s: float = 0.0
    windows: int = 0
    probability_sum: float = 0.0
    latest_strengths: list[float] = field(default_factory=list)
    strength: float = 0.0
    reported: bool = False

    def extend(self, from_s: float, vote: Vote) -> None:
        self.end_s = from_s + HOP_S
        self.windows += 1
        self.probability_sum += vote.probability
        self.latest_strengths = [*self.latest_strengths, vote.strength][-MIN_WINDOWS:]
        self.strength = max(self.strength, sum(self.latest_strengths) / MIN_WINDOWS)

    def continues_with(self, from_s: float, vote: Vote, max_lapse_s: float) -> bool:
        return vote.label == self.label and from_s - self.end_s < max_lapse_s


class EventTracker:
    """Joins one phone's votes, given in order of time, into events.

    A window stands for the `HOP_S` around its middle. Once a run of votes is strong enough at any point, all
    of it is reported, as in hysteresis thresholding.
    """

    def __init__(self) -> None:
        self._event: _Run | None = None
        self._candidate: _Run | None = None  # A run that has fewer than MIN_WINDOWS votes so far.

    def add(self, start_s: float, vote: Vote | None, rule: EventRule) -> Movement | None:
        """The event that the window starting at `start_s` confirms or lengthens, if any."""
        if vote is None:
            return None
        from_s = start_s + (WINDOW_S - HOP_S) / 2
        if self._event and self._event.continues_with(from_s, vote, MAX_LAPSE_S):
            run = self._event
        elif self._candidate and self._candidate.continues_with(from_s, vote, HOP_S / 2):
            run = self._candidate
        else:
            run = _Run(vote.label, from_s)
        run.extend(from_s, vote)
        if run.windows < MIN_WINDOWS:
            self._candidate = run
            # Under a threshold, doubtful windows vote too, so a stray vote does not end an event.
            if rule.threshold is None:
                self._event = None
            return None
        self._event, self._candidate = run, None
        if not rule.accepts(run.strength):
            return None
        is_new, run.reported = not run.reported, True
        confidence = run.probability_sum / run.windows
        return Movement(run.label, run.start_s, run.end_s, confidence, run.strength, is_new)


def window_batches(signal: Signal) -> Iterator[tuple[float, Windows]]:
    """A recording's sliding windows in batches, each with the time at which its first window starts."""
    for start_s, run in resampled_runs(signal):
        windows = sliding_windows(run)
        for first in range(0, len(windows), _BATCH):
            yield start_s + first * HOP_S, windows[first : first + _BATCH]


def find_movements(model: "Recogniser", signal: Signal, rule: EventRule) -> list[Movement]:
    """The events in a recording of x, y and z, at the recording's own times."""
    tracker, by_start = EventTracker(), {}
    for start_s, windows in window_batches(signal):
        for i, vote in enumerate(rule.votes(model, windows)):
            if movement := tracker.add(start_s + i * HOP_S, vote, rule):
                by_start[movement.start_s] = movement
    return list(by_start.values())


def label_segments(model: "Recogniser", signal: Signal, rule: EventRule, segment_s: float) -> list[Movement]:
    """The paper's way with real group work: at most one movement for each segment, which it then fills."""
    spans, windows = segment_windows(signal, segment_s)
    spans = np.clip(spans, signal.t_s[0], signal.t_s[-1])
    return [
        Movement(vote.label, start_s, end_s, vote.probability, vote.strength)
        for (start_s, end_s), vote in zip(spans.tolist(), rule.votes(model, windows), strict=True)
        if vote and rule.accepts(vote.strength)
    ]

"""Scoring a model's events against recordings that each hold one known movement."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from groupwork.data.signal import Signal
from groupwork.movement import SEGMENT_S
from groupwork.movement.events.rule import EventRule, Movement, find_movements
from groupwork.movement.labels import STATIONARY, is_other, paper_name
from groupwork.movement.methods.operating_curve import OperatingCurve
from groupwork.movement.methods.recogniser import Recogniser
from groupwork.movement.readers.samples import LabelledRecording
from groupwork.movement.windows import STEP_S, WINDOW_S


@dataclass
class EventScores:
    """Running totals over labelled recordings.

    Attributes:
        true_events, false_events: The events with their recording's label, and with any other.
        seconds: The length of all recordings.
        moving_seconds: The length of those of a movement, and not of ordinary activity.
        segments, segments_found: The latter's 6 s segments, and those that a true event touches.
            A clip of a single gesture is one segment.
    """

    true_events: list[Movement] = field(default_factory=list)
    false_events: list[Movement] = field(default_factory=list)
    seconds: float = 0.0
    moving_seconds: float = 0.0
    segments: int = 0
    segments_found: int = 0

    def add(self, model: Recogniser, recordings: Iterable[LabelledRecording], rule: EventRule) -> None:
        """Find the events in each recording as `predict` would, and count them."""
        for _, _, label, signal in recordings:
            is_clip = signal.duration_s <= SEGMENT_S
            events = find_movements(model, _padded(signal) if is_clip else signal, rule)
            true = [event for event in events if event.code == label]
            self.true_events += true
            # A clip's padding is truly still.
            self.false_events += [
                e for e in events if e.code != label and not (is_clip and paper_name(e.code) == STATIONARY)
            ]
            self.seconds += signal.duration_s
            if not is_other(label):
                starts = signal.t_s[0] + SEGMENT_S * np.arange(max(1, signal.duration_s // SEGMENT_S))
                self.moving_seconds += signal.duration_s
                self.segments += len(starts)
                self.segments_found += sum(
                    any(e.start_s < at + SEGMENT_S and e.end_s > at for e in true) for at in starts
                )

    @property
    def found(self) -> float:
        """The share of the segments in which the right movement was found."""
        return self.segments_found / self.segments

    @property
    def time_found(self) -> float:
        """The share of the time spent in movements that true events cover."""
        return min(_seconds(self.true_events) / self.moving_seconds, 1.0)

    @property
    def false_per_hour(self) -> float:
        return 3600 * len(self.false_events) / self.seconds

    @property
    def time_false(self) -> float:
        """The share of all time that false events cover."""
        return min(_seconds(self.false_events) / self.seconds, 1.0)

    def curve(self) -> OperatingCurve | None:
        """What each threshold would have kept of these events; None if no movement was recorded."""
        if not self.moving_seconds:
            return None
        lengths_s = np.array([event.end_s - event.start_s for event in self.true_events])
        return OperatingCurve.from_events(
            false_strengths=np.array([event.strength for event in self.false_events]),
            true_strengths=np.array([event.strength for event in self.true_events]),
            true_shares=lengths_s / max(self.moving_seconds, lengths_s.sum()),
            minutes=self.seconds / 60,
        )


def _seconds(events: list[Movement]) -> float:
    return sum(event.end_s - event.start_s for event in events)


def _padded(clip: Signal) -> Signal:
    """A clip of one movement with its ends held for half a window, so that windows can slide across it."""
    steps = np.arange(1, WINDOW_S / 2 / STEP_S) * STEP_S
    t_s = np.concatenate([clip.t_s[0] - steps[::-1], clip.t_s, clip.t_s[-1] + steps])
    return replace(clip, t_s=t_s, values=np.pad(clip.values, [(len(steps),) * 2, (0, 0)], mode="edge"))

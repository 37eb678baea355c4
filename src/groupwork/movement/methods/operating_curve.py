"""What a model found in the recordings of held-out people, at each threshold on an event's strength."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from groupwork.data.arrays import Floats
from groupwork.movement import FALSE_PER_HOUR

_MAX_POINTS = 60


class OperatingPoint(NamedTuple):
    """Keeping the events stronger than `threshold` gave `false_per_hour`, and covered `time_found`.

    `time_found` is the share of the time spent in movements that an event of the right label covered.
    """

    threshold: float
    false_per_hour: float
    time_found: float


@dataclass(frozen=True)
class OperatingCurve:
    """`points` run from no false events to all of them. They were measured on `minutes` of recordings."""

    points: tuple[OperatingPoint, ...]
    minutes: float

    @classmethod
    def from_events(
        cls, false_strengths: Floats, true_strengths: Floats, true_shares: Floats, minutes: float
    ) -> Self:
        """The curve of events that were found with no threshold at all.

        Args:
            false_strengths: The strength of each event with a wrong label.
            true_strengths: The strength of each event with the right label.
            true_shares: The share of all time spent in movements that each of the right ones covers.
            minutes: The length of the recordings.
        """
        ranked = np.append(np.sort(false_strengths)[::-1], 0.0)
        points = []
        for allowed in np.unique(np.geomspace(1, len(ranked), _MAX_POINTS).round().astype(int) - 1):
            strongest_refused = ranked[allowed]
            kept = true_strengths > strongest_refused
            # Any threshold up to the weakest event that is kept does the same here, so take the middle.
            # The last term bounds that range where nothing is kept, or only far stronger events are.
            weakest_kept = np.r_[true_strengths[kept], ranked[:allowed], 2 * strongest_refused + 1].min()
            point = (strongest_refused + weakest_kept) / 2, 60 * allowed / minutes, true_shares[kept].sum()
            points.append(OperatingPoint(*map(float, point)))
        return cls(tuple(points), minutes)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """The curve that `dataclasses.asdict` wrote into a model file."""
        points = tuple(OperatingPoint(*map(float, point)) for point in record["points"])
        if not points or points[0].false_per_hour:
            raise ValueError("its thresholds are incomplete")
        return cls(points, float(record["minutes"]))

    def at(self, false_per_hour: float) -> OperatingPoint:
        """The lowest threshold that gave no more than this rate of false events."""
        return [point for point in self.points if point.false_per_hour <= false_per_hour][-1]

    def describe(self, false_per_hour: float = FALSE_PER_HOUR) -> str:
        """What to expect at this rate, for the user."""
        return (
            f"The threshold is set for at most {false_per_hour:g} false events an hour. In "
            f"{self.minutes:.0f} minutes of people held out, the model then found "
            f"{self.at(false_per_hour).time_found:.0%} of the time spent in its movements. "
            "Activities that it was never taught cause more false events."
        )

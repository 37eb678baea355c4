"""How often a method reports a movement while someone does something that it was never taught."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.frames import Tabular
from groupwork.learning.folds import inner_folds
from groupwork.learning.jobs.parallel import progress
from groupwork.movement.cases import movement_cases
from groupwork.movement.events.rule import EventRule
from groupwork.movement.events.scores import EventScores
from groupwork.movement.events.thresholds import set_thresholds
from groupwork.movement.methods.kernel import KernelRecogniser
from groupwork.movement.methods.recogniser import Recogniser
from groupwork.movement.readers.samples import LabelledRecording

ROUNDS = 4


@dataclass(frozen=True)
class FalseEvents(Tabular):
    """What `predict` reported for people held out from training.

    Attributes:
        false_per_minute: Events a minute during movements that were held out from training too.
        false_share: The share of that time that those events cover.
        minutes: How long those movements lasted.
        found: The share of the trained movements' 6 s segments in which the right one was found.
        wrong_per_minute: Events a minute of a wrong label, during trained movements.
    """

    false_per_minute: float
    false_share: float
    minutes: float
    found: float
    wrong_per_minute: float

    def record(self) -> dict[str, float]:
        return asdict(self)

    def to_polars(self) -> pl.DataFrame:
        """One row, with a column for each attribute."""
        return pl.DataFrame([self.record()])

    def __str__(self) -> str:
        return (
            f"On movements and people held out from training ({self.minutes:.0f} minutes): "
            f"{60 * self.false_per_minute:.0f} false events an hour, "
            f"covering {self.false_share:.0%} of the time.\n"
            f"On trained movements by people held out: {self.found:.0%} found, "
            f"and {60 * self.wrong_per_minute:.0f} wrong events an hour."
        )


def count_false_events(
    method: Recogniser,
    recordings: Sequence[LabelledRecording],
    false_per_hour: float | None,
    confidence: float | None,
) -> FalseEvents:
    """In each round, train without a share of the people and of the labels, and predict those people."""
    subjects = np.array([recording.subject for recording in recordings])
    labels, label_numbers = np.unique([recording.label for recording in recordings], return_inverse=True)
    folds = inner_folds(subjects, ROUNDS, method.seed)
    if not folds or len(labels) < 3 or (len(labels) == 3 and len(folds) < 3):
        raise InputError("Holding out movements and people needs at least four movements and two people.")
    trained, untrained = EventScores(), EventScores()
    for number, (train, test) in progress(enumerate(folds), len(folds), "Holding out movements"):
        kept = [recordings[i] for i in train if label_numbers[i] % len(folds) != number]
        if len({recording.label for recording in kept}) < 2:
            continue
        cases = movement_cases(kept)
        model = replace(method, labels=cases.labels).fit(cases.inputs, cases.names, cases.units)
        if isinstance(model, KernelRecogniser) and confidence is None:
            set_thresholds(model, cases, kept)
        rule = EventRule.for_model(model, false_per_hour, confidence)
        for recording in (recordings[i] for i in test):
            (trained if recording.label in cases.labels else untrained).add(model, [recording], rule)
    if not (untrained.seconds and trained.segments):
        raise InputError("Too few people made the same movements to hold out both. Record more.")
    return FalseEvents(
        false_per_minute=untrained.false_per_hour / 60,
        false_share=untrained.time_false,
        minutes=untrained.seconds / 60,
        found=trained.found,
        wrong_per_minute=trained.false_per_hour / 60,
    )

"""Setting a model's thresholds from the events that it finds in the recordings of held-out people."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from groupwork.data.arrays import Ints
from groupwork.learning.cases import Cases
from groupwork.learning.folds import inner_folds
from groupwork.learning.jobs.parallel import progress
from groupwork.movement.adaptation import example_windows, split_examples
from groupwork.movement.events.rule import EventRule
from groupwork.movement.events.scores import EventScores
from groupwork.movement.methods.kernel import KernelRecogniser
from groupwork.movement.methods.recogniser import Recogniser
from groupwork.movement.readers.samples import LabelledRecording

MAX_FOLDS = 6
ENOUGH_S = 2 * 3600
"""No further people are held out once their recordings come to this long."""
EVERY_RUN = EventRule(threshold=0.0)
"""The rule that reports every run of votes, so that a threshold can be chosen among them afterwards."""
Model = TypeVar("Model", bound=Recogniser)


def held_out_people(
    refit: Callable[[Ints], Model], cases: Cases, recordings: Sequence[LabelledRecording], seed: int
) -> Iterator[tuple[Model, list[LabelledRecording]]]:
    """Each person's recordings, with a model that did not learn from them. `refit` takes rows of `cases`."""
    folds, seconds = inner_folds(cases.units, MAX_FOLDS, seed), 0.0
    for train, test in progress(folds, len(folds), "Setting the threshold"):
        if seconds >= ENOUGH_S or len(np.unique(cases.truth[train])) < 2:
            continue
        model = refit(train)
        for subject in cases.ids["subject"][test].unique(maintain_order=True):
            own = [recording for recording in recordings if recording.subject == subject]
            seconds += sum(recording.signal.duration_s for recording in own)
            yield model, own


def set_thresholds(model: KernelRecogniser, cases: Cases, recordings: Sequence[LabelledRecording]) -> None:
    """Give a model that was fitted on `cases` its operating curves: as it is, and adapted to a student.

    `recordings` are those that the cases were cut from. With only one person's, the model gets no curves.
    """

    def refit(rows: Ints) -> KernelRecogniser:
        return model.refitted(cases.inputs[rows], cases.truth[rows])

    plain, adapted = EventScores(), EventScores()
    for fold_model, own in held_out_people(refit, cases, recordings, model.seed):
        plain.add(fold_model, own, EVERY_RUN)
        examples, rest = split_examples(own)
        windows, y = example_windows(examples, cases.labels)
        if rest and len(y):
            adapted.add(fold_model.adapted(windows, y, every_label=True), rest, EVERY_RUN)
    model.curve_, model.adapted_curve_ = plain.curve(), adapted.curve()

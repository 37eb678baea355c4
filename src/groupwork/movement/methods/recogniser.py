"""The base class of the movement methods, which classify windows of acceleration."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.errors import InputError
from groupwork.learning.estimator import Estimator, Inputs
from groupwork.movement.methods.operating_curve import OperatingCurve
from groupwork.movement.windows import SAMPLES, Windows


class WindowScores(NamedTuple):
    """A method's view of some windows.

    Attributes:
        probabilities: (windows, labels), in the order of `labels_`.
        familiar: Whether each window resembles the training data. One that does not never joins an event.
        strength: How firmly each window belongs to its most probable label, on the method's own scale.
    """

    probabilities: Floats
    familiar: Mask
    strength: Floats


@dataclass(eq=False, kw_only=True)
class Recogniser(Estimator):
    """A movement method. Its inputs are `Windows`.

    Attributes:
        curve_: The thresholds that `train` measured on held-out people, if it did.
    """

    analysis = "movement"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.curve_: OperatingCurve | None = None

    @abstractmethod
    def _score_windows(self, windows: Windows) -> WindowScores:
        """Score one or more windows, whose shape has been checked."""

    def score_windows(self, X: Inputs) -> WindowScores:
        """The probabilities, familiarity and strength of any number of windows."""
        if not len(X):
            return WindowScores(np.empty((0, len(self.labels_))), np.empty(0, dtype=bool), np.empty(0))
        return self._score_windows(as_windows(X))

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        probabilities = self.score_windows(X).probabilities
        return probabilities.argmax(axis=1), probabilities


def margin(scores: Floats) -> Floats:
    """How far each row's highest score lies above its second highest."""
    return np.asarray(np.ptp(np.sort(scores, axis=1)[:, -2:], axis=1))


def recalls(model: Recogniser) -> list[tuple[str, int, str]]:
    """For each label: its name, its number of held-out windows, and the percentage classified correctly."""
    scores = model.held_out_ or {"labels": [], "confusion": []}
    rows = enumerate(zip(scores["labels"], scores["confusion"], strict=True))
    return [(label, sum(row), f"{row[i] / sum(row):.0%}") for i, (label, row) in rows if sum(row)]


def as_windows(X: Inputs) -> Windows:
    """An estimator's input as `Windows`. Any other shape, or a missing value, is refused."""
    if X.shape[1:] != (3, SAMPLES) or not np.isfinite(X).all():
        raise InputError(
            f"Movement methods take finite numbers in the shape (windows, 3, {SAMPLES}), not {X.shape}. "
            "Cut a recording with groupwork.movement.windows.segment_windows."
        )
    return np.asarray(X, dtype=np.float32)

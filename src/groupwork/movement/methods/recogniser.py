"""What every movement method can do: name a window's movement, or say nothing."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.errors import InputError
from groupwork.learning.estimator import Estimator, Inputs
from groupwork.movement import CONFIDENCE
from groupwork.movement.labels import OTHER, paper_name
from groupwork.movement.windows import SAMPLES, Windows

NOTHING = -1


@dataclass(eq=False, kw_only=True)
class Recogniser(Estimator):
    """A movement method. Its inputs are `Windows`."""

    analysis = "movement"

    @abstractmethod
    def _judge(self, windows: Windows) -> tuple[Floats, Mask]:
        """(windows, labels) probabilities, and whether each window is like those that were learned from."""

    def _judged(self, X: Inputs) -> tuple[Floats, Mask]:
        if not len(X):
            return np.empty((0, len(self.labels_))), np.empty(0, dtype=bool)
        return self._judge(checked(X))

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        probabilities, _ = self._judged(X)
        return probabilities.argmax(axis=1), probabilities

    def claims(self, windows: Windows, confidence: float = CONFIDENCE) -> tuple[Ints, Floats]:
        """Each window's label and its probability. The label is `NOTHING` if it is unfamiliar or in doubt."""
        probabilities, familiar = self._judged(windows)
        best, stated = probabilities.argmax(axis=1), probabilities.max(axis=1)
        ordinary = np.array([paper_name(label) == OTHER for label in self.labels_])
        return np.where(familiar & (stated >= confidence) & ~ordinary[best], best, NOTHING), stated


def recalls(model: Recogniser) -> list[tuple[str, int, str]]:
    """For each label: how many held-out cases had it, and the share of them that were named rightly."""
    scores = model.held_out_ or {"labels": [], "confusion": []}
    rows = enumerate(zip(scores["labels"], scores["confusion"], strict=True))
    return [(label, sum(row), f"{row[i] / sum(row):.0%}") for i, (label, row) in rows if sum(row)]


def checked(X: Inputs) -> Windows:
    if X.shape[1:] != (3, SAMPLES) or not np.isfinite(X).all():
        raise InputError(
            f"Movement methods take finite numbers in the shape (windows, 3, {SAMPLES}), not {X.shape}. "
            "Cut a recording with groupwork.movement.windows.segment_windows."
        )
    return np.asarray(X, dtype=np.float32)

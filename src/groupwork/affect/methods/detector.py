"""The base class of the affect methods."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from groupwork.affect.features.feature_rows import FeatureName, modalities_in, modalities_present
from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError
from groupwork.data.signal import Signal
from groupwork.learning import metrics
from groupwork.learning.estimator import Arrays, Estimator, Inputs

NOTHING = "nothing"


@dataclass(eq=False, kw_only=True)
class Detector(Estimator):
    """An affect method. Its inputs are the `FeatureRow`s that its own `extract_features` gives.

    Attributes:
        names_: The features that it was fitted on.
        arrays_: What it learned, as the model file stores it.
    """

    analysis = "affect"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.names_: list[FeatureName] = []
        self.arrays_: Arrays = {}

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        if len(labels := {*self.labels, *map(str, y)}) == 1:
            raise InputError(f'Every observation is "{labels.pop()}". A detector needs two or more labels.')
        return super().fit(X, y, groups)

    @abstractmethod
    def extract_features(self, signals: Mapping[str, Signal], t_s: Floats) -> Inputs:
        """The method's inputs at these times of one session, from that session's signals by modality."""

    @property
    @abstractmethod
    def time_scope(self) -> str:
        """A sentence for the user on which readings, past or future, a prediction may use."""

    def rested_on(self, inputs: Inputs) -> list[str]:
        """The modalities behind each prediction, such as "acc+eda"."""
        return rested_on(inputs, self.names_)

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return self.arrays_, {"features": self.names_}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.arrays_, self.names_ = arrays, [tuple(name) for name in facts["features"]]


def rested_on(inputs: Inputs, names: Sequence[FeatureName]) -> list[str]:
    """For each row, the modalities that have any of these features, as "acc+eda" or `NOTHING`."""
    present = modalities_present(inputs, names, modalities_in(names))
    return ["+".join(name for name in present if present[name][i]) or NOTHING for i in range(len(inputs))]


def _kappa(truth: Ints, predicted: Ints, labels: int) -> float:
    confusion = metrics.confusions(truth, predicted, labels, np.zeros_like(truth), 1)[0]
    return float(np.nan_to_num(metrics.kappa(confusion)))


def rare_label_weights(probabilities: Floats, y: Ints) -> Floats:
    """A weight for each label's probability, such that the largest product gives the best kappa.

    The most probable label would hardly ever be a rare one. The weights are a power of the labels' rarity.
    """
    labels = probabilities.shape[1]
    counts = np.bincount(y, minlength=labels)
    candidates = [np.where(counts > 0, counts.clip(1) ** -power, 0) for power in np.linspace(0, 1, 5)]
    return max(candidates, key=lambda weights: _kappa(y, (probabilities * weights).argmax(axis=1), labels))

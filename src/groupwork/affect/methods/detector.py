"""What every affect method offers, and the control that sees only the clock."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from groupwork.affect.features.moments import Name, modalities_in, modalities_read
from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError
from groupwork.data.signal import Signal
from groupwork.learning import metrics
from groupwork.learning.estimator import Arrays, Estimator, Inputs

NOTHING = "nothing"


@dataclass(eq=False, kw_only=True)
class Detector(Estimator):
    """A method whose inputs are the `Moment`s that its own `moments` gives."""

    analysis = "affect"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.names_: list[Name] = []
        self.arrays_: Arrays = {}

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        if len(labels := {*self.labels, *map(str, y)}) == 1:
            raise InputError(f'Every observation is "{labels.pop()}". A detector needs two or more labels.')
        return super().fit(X, y, groups)

    @abstractmethod
    def moments(self, signals: Mapping[str, Signal], t_s: Floats) -> Inputs:
        """The inputs for these times of one session."""

    @property
    @abstractmethod
    def sees(self) -> str:
        """What a prediction may draw on, in a sentence."""

    def rested_on(self, moments: Inputs) -> list[str]:
        """The modalities behind each prediction, such as "acc+eda"."""
        return rested_on(moments, self.names_)

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return self.arrays_, {"features": self.names_}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.arrays_, self.names_ = arrays, [tuple(name) for name in facts["features"]]


def rested_on(moments: Inputs, names: Sequence[Name]) -> list[str]:
    read = modalities_read(moments, names, modalities_in(names))
    return ["+".join(name for name in read if read[name][i]) or NOTHING for i in range(len(moments))]


def kappa_of(truth: Ints, predicted: Ints, labels: int) -> float:
    confusion = metrics.confusions(truth, predicted, labels, np.zeros_like(truth), 1)[0]
    return float(np.nan_to_num(metrics.kappa(confusion)))


def rare_label_boost(probabilities: Floats, y: Ints) -> Floats:
    """A factor for each label's probability, such that the largest product gives the best kappa.

    The most probable label would hardly ever be a rare one. The factors are a power of the labels' rarity.
    """
    labels = probabilities.shape[1]
    counts = np.bincount(y, minlength=labels)
    boosts = [np.where(counts > 0, counts.clip(1) ** -power, 0) for power in np.linspace(0, 1, 5)]
    return max(boosts, key=lambda boost: kappa_of(y, (probabilities * boost).argmax(axis=1), labels))


@dataclass(eq=False, kw_only=True)
class ElapsedTime(Estimator):
    """The labels that other sessions had at about the same time: the square root of their number, nearest."""

    method = "elapsed time"

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        order = np.argsort(X, kind="stable")
        counts = np.vstack([np.zeros(len(self.labels_)), np.eye(len(self.labels_))[y[order]].cumsum(axis=0)])
        self.arrays_ = {"t_s": X[order], "counts": counts}
        self.arrays_["boost"] = rare_label_boost(self._shares(X), y)

    def _shares(self, t_s: Floats) -> Floats:
        times, counts = self.arrays_["t_s"], self.arrays_["counts"]
        nearest = int(np.sqrt(len(times)))
        middles = (times[: len(times) - nearest] + times[nearest:]) / 2
        first = np.searchsorted(middles, t_s)
        # Observations made at one time are all in or all out.
        start, stop = (
            np.searchsorted(times, times[first]),
            np.searchsorted(times, times[first + nearest - 1], "right"),
        )
        shares: Floats = counts[stop] - counts[start] + counts[-1] / len(times)
        return metrics.ratio(shares, shares.sum(axis=1, keepdims=True))

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        shares = self._shares(X)
        return (shares * self.arrays_["boost"]).argmax(axis=1), shares

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return self.arrays_, {}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.arrays_ = arrays

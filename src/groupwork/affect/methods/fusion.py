"""The pipeline of Henderson, Rowe, Mott and Lester: a detector for each state, and three kinds of fusion."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, ClassVar, Literal

import numpy as np

from groupwork.affect.features.moments import Name, columns_of, matrix, modalities_in, moments_of, names_in
from groupwork.affect.features.paper import paper_features
from groupwork.affect.methods.detector import NOTHING, Detector
from groupwork.affect.methods.forward_selection import MOST_FEATURES, forward_selection
from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.signal import Signal
from groupwork.learning.estimator import Arrays, Estimator, Inputs
from groupwork.learning.folds import inner_folds
from groupwork.learning.methods.svm import KernelSVM
from groupwork.learning.metrics import ratio

SELECTION_FOLDS = 3
LEAST_READ = 0.95
_BINARY = ("0", "1")
# The tables' methods select from the same modality on the same folds again and again.
_selections: dict[bytes, list[int]] = {}
_SELECTIONS_KEPT = 4096


@dataclass(frozen=True, eq=False)
class Voter:
    """A classifier of one state on some of the features."""

    state: int
    columns: list[int]
    classifier: Estimator


@dataclass(eq=False, kw_only=True)
class EarlyFusion1(Detector):
    """Join the modalities' features, select up to `features` of them, and fit an RBF SVM.

    On one modality this is the paper's baseline. Two labels need one detector; with more, the most
    confident detector names the state.
    """

    method = "svm"
    fusion: ClassVar[Literal["before selection", "after selection", "votes"]] = "before selection"
    sees = "The paper's features: each prediction draws on the session up to its own time."

    features: int = MOST_FEATURES

    def moments(self, signals: Mapping[str, Signal], t_s: Floats) -> Inputs:
        return moments_of(signals, t_s, paper_features, live=True)

    def _classifier(self) -> Estimator:
        return KernelSVM(labels=_BINARY, seed=self.seed, max_iterations=100_000, calibration_folds=0)

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        prior = np.bincount(y, minlength=len(self.labels_)) / len(y)
        self.names_, values, complete = _complete_part(X)
        centre, spread = values.mean(axis=0), values.std(axis=0)
        scores, y, groups = (values - centre) / spread, y[complete], groups[complete]
        self.arrays_ = {"prior": prior, "centre": centre, "spread": spread}
        self.voters_: list[Voter] = []
        for state in [1] if len(self.labels_) == 2 else range(len(self.labels_)):
            positive = y == state
            if self.names_ and positive.any() and not positive.all():
                rows = cloned(positive, self.seed)
                for columns in self._selected(scores, positive, groups):
                    classifier = self._classifier().fit(
                        scores[rows][:, columns], positive[rows].astype(int), groups[rows]
                    )
                    self.voters_.append(Voter(state, columns, classifier))

    def _selected(self, scores: Floats, positive: Mask, groups: Inputs) -> list[list[int]]:
        """The columns of each of a state's classifiers."""
        pools = [columns_of(self.names_, modality) for modality in modalities_in(self.names_)]
        if self.fusion == "before selection":
            pools = [np.concatenate(pools)]
        units = np.unique(groups, return_inverse=True)[1]
        chosen = [pool[self._select(scores[:, pool], positive, units)].tolist() for pool in pools]
        return chosen if self.fusion == "votes" else [[column for part in chosen for column in part]]

    def _select(self, scores: Floats, positive: Mask, units: Ints) -> list[int]:
        given = (scores.astype(np.float32), positive, units, np.array([self.seed, self.features]))
        key = sha256(b"".join(array.tobytes() for array in given)).digest()
        if (found := _selections.get(key)) is None:
            if len(_selections) >= _SELECTIONS_KEPT:
                _selections.clear()
            folds = inner_folds(units if units.any() else np.arange(len(units)), SELECTION_FOLDS, self.seed)
            found = _selections[key] = forward_selection(scores, positive, folds, self.features)
        return found

    def _scores(self, X: Inputs) -> Floats:
        return ratio(matrix(X, self.names_) - self.arrays_["centre"], self.arrays_["spread"])

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        """A classifier that lacks a feature has no vote. With no vote, the labels' shares answer."""
        scores, shape = self._scores(X), (len(X), len(self.labels_))
        confidence, voted, fired = np.full(shape, 0.5), np.zeros(shape, bool), np.zeros(shape, bool)
        for voter in self.voters_:
            rows, state = _readable(scores, voter), voter.state
            answers, probabilities = voter.classifier.predict_with_proba(scores[rows][:, voter.columns])
            surer = np.abs(probabilities[:, 1] - 0.5) >= np.abs(confidence[rows, state] - 0.5)
            confidence[rows[surer], state], fired[rows[surer], state] = (
                probabilities[surer, 1],
                answers[surer],
            )
            voted[rows, state] = True
        if len(self.labels_) == 2:
            confidence[:, 0], voted[:, 0], fired[:, 0] = (
                1 - confidence[:, 1],
                voted[:, 1],
                voted[:, 1] & ~fired[:, 1],
            )
        stated = np.where(
            voted.any(axis=1, keepdims=True), voted * (confidence + 1e-12), self.arrays_["prior"]
        )
        stated /= stated.sum(axis=1, keepdims=True)
        return (stated + fired).argmax(axis=1), stated

    def rested_on(self, moments: Inputs) -> list[str]:
        scores = self._scores(moments)
        used: list[set[str]] = [set() for _ in moments]
        for voter in self.voters_:
            for row in _readable(scores, voter):
                used[row].update(self.names_[column][0] for column in voter.columns)
        return ["+".join(sorted(modalities)) or NOTHING for modalities in used]

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, facts = super().state()
        for i, voter in enumerate(self.voters_):
            arrays = arrays | {f"{i}/{name}": array for name, array in voter.classifier.state()[0].items()}
        return arrays, facts | {"voters": [(voter.state, voter.columns) for voter in self.voters_]}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        super().restore({name: array for name, array in arrays.items() if "/" not in name}, facts)
        self.voters_ = []
        for i, (state, columns) in enumerate(facts["voters"]):
            classifier, own = self._classifier(), f"{i}/"
            classifier.labels_ = np.array(_BINARY)
            classifier.restore({n.removeprefix(own): a for n, a in arrays.items() if n.startswith(own)}, {})
            self.voters_.append(Voter(state, columns, classifier))


@dataclass(eq=False, kw_only=True)
class EarlyFusion2(EarlyFusion1):
    """Select within each modality, then join what was selected."""

    method = "early-fusion-2"
    fusion = "after selection"


@dataclass(eq=False, kw_only=True)
class LateFusion(EarlyFusion1):
    """A classifier for each modality, of which the most confident answers."""

    method = "late-fusion"
    fusion = "votes"


def cloned(positive: Mask, seed: int) -> Ints:
    """Every row, with the minority's repeated until the classes are the same size."""
    fewer, more = sorted([np.flatnonzero(positive), np.flatnonzero(~positive)], key=len)
    return np.r_[more, np.resize(np.random.default_rng(seed).permutation(fewer), len(more))]  # type: ignore[no-any-return]


def _complete_part(moments: Inputs) -> tuple[list[Name], Floats, Mask]:
    """The features that vary and are nearly always there, their complete rows, and which rows those are."""
    names = names_in(moments)
    values = matrix(moments, names)
    kept = np.flatnonzero((~np.isnan(values)).mean(axis=0) >= LEAST_READ)
    complete = np.isnan(values[:, kept]).sum(axis=1) == 0
    if not complete.any():
        kept, complete = np.flatnonzero(~np.isnan(values).any(axis=0)), ~complete
    kept = kept[np.ptp(values[complete][:, kept], axis=0) > 0]
    return [names[j] for j in kept], values[complete][:, kept], complete


def _readable(scores: Floats, voter: Voter) -> Ints:
    return np.flatnonzero(~np.isnan(scores[:, voter.columns]).any(axis=1))

"""The pipeline of Henderson, Rowe, Mott and Lester: a detector for each state, and three kinds of fusion."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, ClassVar, Literal

import numpy as np

from groupwork.affect.features.feature_rows import (
    FeatureName,
    columns_of,
    feature_matrix,
    feature_names,
    feature_rows,
    modalities_in,
)
from groupwork.affect.features.paper import paper_features
from groupwork.affect.methods.detector import NOTHING, Detector
from groupwork.affect.methods.forward_selection import MAX_FEATURES, forward_selection
from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.signal import Signal
from groupwork.learning.estimator import Arrays, Estimator, Inputs
from groupwork.learning.folds import inner_folds
from groupwork.learning.methods.svm import KernelSVM
from groupwork.learning.metrics import ratio

SELECTION_FOLDS = 3
MIN_PRESENT_SHARE = 0.95
_BINARY = ("0", "1")
# The methods in `compare` select from the same modality on the same folds many times over.
_selection_cache: dict[bytes, list[int]] = {}
_MAX_CACHED_SELECTIONS = 4096


@dataclass(frozen=True, eq=False)
class StateClassifier:
    """A binary classifier of one state, on the features in `columns`."""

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
    time_scope = "The paper's features: each prediction draws on the session up to its own time."

    features: int = MAX_FEATURES

    def extract_features(self, signals: Mapping[str, Signal], t_s: Floats) -> Inputs:
        return feature_rows(signals, t_s, paper_features, live=True)

    def _classifier(self) -> Estimator:
        """A new binary classifier, not yet fitted."""
        return KernelSVM(labels=_BINARY, seed=self.seed, max_iterations=100_000, calibration_folds=0)

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        prior = np.bincount(y, minlength=len(self.labels_)) / len(y)
        self.names_, values, complete = _complete_cases(X)
        centre, spread = values.mean(axis=0), values.std(axis=0)
        z_scores, y, groups = (values - centre) / spread, y[complete], groups[complete]
        self.arrays_ = {"prior": prior, "centre": centre, "spread": spread}
        self.classifiers_: list[StateClassifier] = []
        for state in [1] if len(self.labels_) == 2 else range(len(self.labels_)):
            positive = y == state
            if self.names_ and positive.any() and not positive.all():
                rows = oversampled(positive, self.seed)
                for columns in self._selected_columns(z_scores, positive, groups):
                    classifier = self._classifier().fit(
                        z_scores[rows][:, columns], positive[rows].astype(int), groups[rows]
                    )
                    self.classifiers_.append(StateClassifier(state, columns, classifier))

    def _selected_columns(self, z_scores: Floats, positive: Mask, groups: Inputs) -> list[list[int]]:
        """The columns of each of a state's classifiers."""
        pools = [columns_of(self.names_, modality) for modality in modalities_in(self.names_)]
        if self.fusion == "before selection":
            pools = [np.concatenate(pools)]
        units = np.unique(groups, return_inverse=True)[1]
        chosen = [pool[self._cached_selection(z_scores[:, pool], positive, units)].tolist() for pool in pools]
        return chosen if self.fusion == "votes" else [[column for part in chosen for column in part]]

    def _cached_selection(self, z_scores: Floats, positive: Mask, units: Ints) -> list[int]:
        """Forward selection on inner folds of people, remembered by a hash of its arguments."""
        arguments = (z_scores.astype(np.float32), positive, units, np.array([self.seed, self.features]))
        key = sha256(b"".join(array.tobytes() for array in arguments)).digest()
        if (found := _selection_cache.get(key)) is None:
            if len(_selection_cache) >= _MAX_CACHED_SELECTIONS:
                _selection_cache.clear()
            folds = inner_folds(units if units.any() else np.arange(len(units)), SELECTION_FOLDS, self.seed)
            found = _selection_cache[key] = forward_selection(z_scores, positive, folds, self.features)
        return found

    def _z_scores(self, X: Inputs) -> Floats:
        """The inputs' features, standardised as in training."""
        return ratio(feature_matrix(X, self.names_) - self.arrays_["centre"], self.arrays_["spread"])

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        """For each state, the most confident classifier that has all its features decides.

        Where no classifier can, the probabilities are the labels' shares in training.
        """
        z_scores, shape = self._z_scores(X), (len(X), len(self.labels_))
        confidence, voted, detected = np.full(shape, 0.5), np.zeros(shape, bool), np.zeros(shape, bool)
        for member in self.classifiers_:
            rows, state = _complete_rows(z_scores, member), member.state
            answers, probabilities = member.classifier.predict_with_proba(z_scores[rows][:, member.columns])
            more_confident = np.abs(probabilities[:, 1] - 0.5) >= np.abs(confidence[rows, state] - 0.5)
            confidence[rows[more_confident], state], detected[rows[more_confident], state] = (
                probabilities[more_confident, 1],
                answers[more_confident],
            )
            voted[rows, state] = True
        if len(self.labels_) == 2:
            confidence[:, 0], voted[:, 0], detected[:, 0] = (
                1 - confidence[:, 1],
                voted[:, 1],
                voted[:, 1] & ~detected[:, 1],
            )
        combined = np.where(
            voted.any(axis=1, keepdims=True), voted * (confidence + 1e-12), self.arrays_["prior"]
        )
        combined /= combined.sum(axis=1, keepdims=True)
        return (combined + detected).argmax(axis=1), combined

    def rested_on(self, inputs: Inputs) -> list[str]:
        z_scores = self._z_scores(inputs)
        used: list[set[str]] = [set() for _ in inputs]
        for member in self.classifiers_:
            for row in _complete_rows(z_scores, member):
                used[row].update(self.names_[column][0] for column in member.columns)
        return ["+".join(sorted(modalities)) or NOTHING for modalities in used]

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, facts = super().state()
        for i, member in enumerate(self.classifiers_):
            arrays = arrays | {f"{i}/{name}": array for name, array in member.classifier.state()[0].items()}
        return arrays, facts | {"voters": [(member.state, member.columns) for member in self.classifiers_]}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        super().restore({name: array for name, array in arrays.items() if "/" not in name}, facts)
        self.classifiers_ = []
        for i, (state, columns) in enumerate(facts["voters"]):
            classifier, own = self._classifier(), f"{i}/"
            classifier.labels_ = np.array(_BINARY)
            classifier.restore({n.removeprefix(own): a for n, a in arrays.items() if n.startswith(own)}, {})
            self.classifiers_.append(StateClassifier(state, columns, classifier))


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


def oversampled(positive: Mask, seed: int) -> Ints:
    """The paper's "cloning": every row, with the minority's repeated until the classes are the same size."""
    minority, majority = sorted([np.flatnonzero(positive), np.flatnonzero(~positive)], key=len)
    return np.r_[majority, np.resize(np.random.default_rng(seed).permutation(minority), len(majority))]  # type: ignore[no-any-return]


def _complete_cases(inputs: Inputs) -> tuple[list[FeatureName], Floats, Mask]:
    """The features that vary and are nearly always there, their complete rows, and which rows those are."""
    names = feature_names(inputs)
    values = feature_matrix(inputs, names)
    kept = np.flatnonzero((~np.isnan(values)).mean(axis=0) >= MIN_PRESENT_SHARE)
    complete = np.isnan(values[:, kept]).sum(axis=1) == 0
    if not complete.any():
        kept, complete = np.flatnonzero(~np.isnan(values).any(axis=0)), ~complete
    kept = kept[np.ptp(values[complete][:, kept], axis=0) > 0]
    return [names[j] for j in kept], values[complete][:, kept], complete


def _complete_rows(z_scores: Floats, member: StateClassifier) -> Ints:
    """The rows that have every feature that this classifier needs."""
    return np.flatnonzero(~np.isnan(z_scores[:, member.columns]).any(axis=1))

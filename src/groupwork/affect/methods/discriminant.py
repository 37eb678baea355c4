"""The default method: a linear discriminant for each modality, on whichever features a case has.

A modality's features are modelled as jointly Gaussian, so a missing one is marginalised out exactly. Nothing
is imputed, and that a sensor was off is never itself a clue. scikit-learn's discriminant takes no missing
values, which is why this one is written out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from scipy.special import softmax

from groupwork.affect.features.baseline import baseline_features
from groupwork.affect.features.feature_rows import (
    columns_of,
    feature_matrix,
    feature_names,
    feature_rows,
    modalities_in,
)
from groupwork.affect.methods.detector import Detector, rare_label_weights
from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import choose
from groupwork.data.signal import Signal
from groupwork.learning.estimator import Arrays, Inputs
from groupwork.learning.folds import inner_folds
from groupwork.learning.metrics import ratio

MODES = {
    "after-the-fact": "After the fact: each prediction draws on the whole session, later readings included.",
    "live": "Live: each prediction draws only on readings made up to its own time.",
}
RIDGES = (0.1, 1.0)
INNER_FOLDS = 3
_MODALITY_WEIGHTS = np.geomspace(0.004, 2, 19)


@dataclass(eq=False, kw_only=True)
class AffectDetector(Detector):
    """Adds up the modalities' weighted log likelihoods.

    Inner folds of whole people choose each modality's ridge and weight, and how far rare labels are favoured.

    Args:
        mode: "after-the-fact" uses the whole session, and "live" only the readings up to each time.
    """

    method = "discriminant"

    mode: str = "after-the-fact"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.mode = choose(self.mode, MODES, "a mode")

    @property
    def time_scope(self) -> str:
        return MODES[self.mode]

    def extract_features(self, signals: Mapping[str, Signal], t_s: Floats) -> Inputs:
        live = self.mode == "live"
        return feature_rows(signals, t_s, partial(baseline_features, live=live), live)

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        names, labels = feature_names(X), len(self.labels_)
        values = feature_matrix(X, names)
        measured = (~np.isnan(values)).sum(axis=0) > 1
        self.names_, values = (
            [n for n, kept in zip(names, measured, strict=True) if kept],
            values[:, measured],
        )
        prior = np.bincount(y, minlength=labels) / len(y)
        # With one person, folds are blocks of time. Neighbouring blocks are alike, which flatters a little.
        blocks = np.arange(len(y)) * 4 * INNER_FOLDS // len(y)
        folds = inner_folds(groups, INNER_FOLDS, self.seed) or inner_folds(blocks, INNER_FOLDS, self.seed)
        parts = [values[:, columns] for columns in self._columns()]
        held_out = np.zeros((len(parts), len(RIDGES), len(y), labels))
        for (i, part), (train, test) in product(enumerate(parts), folds):
            gaussian = _fit_gaussian(part[train], y[train], labels)
            held_out[i][:, test] = [_log_likelihoods(gaussian, part[test], ridge) for ridge in RIDGES]
        ridges, modality_weights, log_likelihood = _choose_ridges_and_weights(held_out, prior, y)
        self.arrays_ = {
            "prior": prior,
            "ridges": np.array(RIDGES)[ridges],
            "trusts": modality_weights,
            "boost": rare_label_weights(_posterior(prior, log_likelihood), y),
        }
        for i, part in enumerate(parts):
            self.arrays_ |= {f"{i}/{name}": array for name, array in _fit_gaussian(part, y, labels).items()}

    def _columns(self) -> list[Ints]:
        """The columns of each modality's features."""
        return [columns_of(self.names_, modality) for modality in modalities_in(self.names_)]

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        arrays, values = self.arrays_, feature_matrix(X, self.names_)
        log_likelihood = np.zeros((len(X), len(self.labels_)))
        for i, columns in enumerate(self._columns()):
            gaussian = {name: arrays[f"{i}/{name}"] for name in ("centre", "means", "covariance")}
            log_likelihood += arrays["trusts"][i] * _log_likelihoods(
                gaussian, values[:, columns], arrays["ridges"][i]
            )
        probabilities = _posterior(arrays["prior"], log_likelihood)
        label_weights = np.where(log_likelihood.any(axis=1, keepdims=True), arrays["boost"], 1)
        return (probabilities * label_weights).argmax(axis=1), probabilities


def _choose_ridges_and_weights(held_out: Floats, prior: Floats, y: Ints) -> tuple[Ints, Floats, Floats]:
    """Choose each modality's ridge and weight by coordinate descent on the held-out log loss.

    `held_out` is (modalities, ridges, cases, labels) log likelihoods. Returns each modality's index into
    `RIDGES`, its weight, and the weighted sum over modalities.
    """
    ridges, modality_weights = np.zeros(len(held_out), np.int64), np.zeros(len(held_out))
    weighted = np.zeros((len(held_out), len(y), len(prior)))
    for i in [*range(len(held_out))] * 3:
        others = weighted.sum(axis=0) - weighted[i]
        choices = list(product(range(len(RIDGES)), _MODALITY_WEIGHTS))
        posteriors = (_posterior(prior, others + weight * held_out[i, ridge]) for ridge, weight in choices)
        ridges[i], modality_weights[i] = choices[
            np.argmax([np.log(p[np.arange(len(y)), y] + 1e-12).sum() for p in posteriors])
        ]
        weighted[i] = modality_weights[i] * held_out[i, ridges[i]]
    return ridges, modality_weights, weighted.sum(axis=0)


def _fit_gaussian(values: Floats, y: Ints, labels: int) -> Arrays:
    """Each label's mean and their pooled covariance. Every entry comes from the rows that have it."""
    present = ~np.isnan(values)
    centre = ratio(np.nansum(values, axis=0), present.sum(axis=0), 0)
    centred, one_hot = np.where(present, values - centre, 0), np.eye(labels)[y]
    # One pseudo-observation at the centre shrinks the mean of a label that has few readings.
    means = one_hot.T @ centred / (one_hot.T @ present + 1)
    residuals = np.where(present, centred - means[y], 0)
    pair_counts = present.T.astype(np.float32) @ present.astype(np.float32)
    eigenvalues, eigenvectors = np.linalg.eigh(residuals.T @ residuals / np.maximum(pair_counts, 1))
    # A pairwise covariance can have negative eigenvalues, so their signs are dropped.
    return {
        "centre": centre,
        "means": means,
        "covariance": (eigenvectors * np.abs(eigenvalues)) @ eigenvectors.T,
    }


def _log_likelihoods(gaussian: Arrays, values: Floats, ridge: float) -> Floats:
    """(cases, labels) log likelihoods, up to a constant, of the features that each case has."""
    means, missing = gaussian["means"], np.isnan(values)
    precision = np.linalg.inv(gaussian["covariance"] + ridge * np.eye(values.shape[1]))
    centred, full_weights = np.where(missing, 0, values - gaussian["centre"]), precision @ means.T
    by_pattern: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(missing):
        by_pattern.setdefault(pattern.tobytes(), []).append(row)
    log_likelihood = np.zeros((len(values), len(means)))
    for rows in by_pattern.values():
        if not (absent := missing[rows[0]]).all():
            # The inverse of the covariance without the missing features, by its Schur complement.
            weights = full_weights - precision[:, absent] @ np.linalg.solve(
                precision[np.ix_(absent, absent)], full_weights[absent]
            )
            log_likelihood[rows] = centred[rows] @ weights - (means.T * weights).sum(axis=0) / 2
    return log_likelihood


def _posterior(prior: Floats, log_likelihood: Floats) -> Floats:
    """(cases, labels) probabilities, by Bayes' rule."""
    with np.errstate(divide="ignore"):  # A label that never occurred has a prior of 0.
        return np.asarray(softmax(np.log(prior) + log_likelihood, axis=1))

"""The default method: a linear discriminant that uses whichever features each moment has.

It models a modality's features as jointly normal, so a missing one is left out exactly. Nothing is
filled in, and that a sensor was off is never itself a clue.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np

from groupwork.affect.features.baseline import person_features
from groupwork.affect.features.moments import columns_of, matrix, modalities_in, moments_of, names_in
from groupwork.affect.methods.detector import Detector, rare_label_boost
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
_TRUSTS = np.geomspace(0.004, 2, 19)


@dataclass(eq=False, kw_only=True)
class AffectDetector(Detector):
    """Inner folds of whole people choose each modality's ridge and weight, and the decision rule."""

    method = "discriminant"

    mode: str = "after-the-fact"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.mode = choose(self.mode, MODES, "a mode")

    @property
    def sees(self) -> str:
        return MODES[self.mode]

    def moments(self, signals: Mapping[str, Signal], t_s: Floats) -> Inputs:
        live = self.mode == "live"
        return moments_of(signals, t_s, partial(person_features, live=live), live)

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        names, labels = names_in(X), len(self.labels_)
        values = matrix(X, names)
        measured = (~np.isnan(values)).sum(axis=0) > 1
        self.names_, values = (
            [n for n, kept in zip(names, measured, strict=True) if kept],
            values[:, measured],
        )
        prior = np.bincount(y, minlength=labels) / len(y)
        # One person's session can only be cut into stretches, whose neighbours then flatter it a little.
        stretches = np.arange(len(y)) * 4 * INNER_FOLDS // len(y)
        folds = inner_folds(groups, INNER_FOLDS, self.seed) or inner_folds(stretches, INNER_FOLDS, self.seed)
        parts = [values[:, columns] for columns in self._columns()]
        held_out = np.zeros((len(parts), len(RIDGES), len(y), labels))
        for (i, part), (train, test) in product(enumerate(parts), folds):
            normal = _fit_normal(part[train], y[train], labels)
            held_out[i][:, test] = [_evidence(normal, part[test], ridge) for ridge in RIDGES]
        ridges, trusts, evidence = _weigh(held_out, prior, y)
        self.arrays_ = {
            "prior": prior,
            "ridges": np.array(RIDGES)[ridges],
            "trusts": trusts,
            "boost": rare_label_boost(_posterior(prior, evidence), y),
        }
        for i, part in enumerate(parts):
            self.arrays_ |= {f"{i}/{name}": array for name, array in _fit_normal(part, y, labels).items()}

    def _columns(self) -> list[Ints]:
        return [columns_of(self.names_, modality) for modality in modalities_in(self.names_)]

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        arrays, values = self.arrays_, matrix(X, self.names_)
        evidence = np.zeros((len(X), len(self.labels_)))
        for i, columns in enumerate(self._columns()):
            normal = {name: arrays[f"{i}/{name}"] for name in ("centre", "means", "covariance")}
            evidence += arrays["trusts"][i] * _evidence(normal, values[:, columns], arrays["ridges"][i])
        probabilities = _posterior(arrays["prior"], evidence)
        boost = np.where(evidence.any(axis=1, keepdims=True), arrays["boost"], 1)
        return (probabilities * boost).argmax(axis=1), probabilities


def _weigh(held_out: Floats, prior: Floats, y: Ints) -> tuple[Ints, Floats, Floats]:
    """Each modality's ridge and trust, in turn, by the log loss of their sum; and that sum.

    `held_out` is (modalities, ridges, cases, labels) evidence.
    """
    ridges, trusts = np.zeros(len(held_out), np.int64), np.zeros(len(held_out))
    weighed = np.zeros((len(held_out), len(y), len(prior)))
    for i in [*range(len(held_out))] * 3:
        others = weighed.sum(axis=0) - weighed[i]
        choices = list(product(range(len(RIDGES)), _TRUSTS))
        stated = (_posterior(prior, others + trust * held_out[i, ridge]) for ridge, trust in choices)
        ridges[i], trusts[i] = choices[
            np.argmax([np.log(p[np.arange(len(y)), y] + 1e-12).sum() for p in stated])
        ]
        weighed[i] = trusts[i] * held_out[i, ridges[i]]
    return ridges, trusts, weighed.sum(axis=0)


def _fit_normal(values: Floats, y: Ints, labels: int) -> Arrays:
    """Each label's mean and the covariance that they share, each entry from the rows that have it."""
    known = ~np.isnan(values)
    centre = ratio(np.nansum(values, axis=0), known.sum(axis=0), 0)
    centred, member = np.where(known, values - centre, 0), np.eye(labels)[y]
    # One imagined case at the centre keeps a label with a reading or two from claiming much.
    means = member.T @ centred / (member.T @ known + 1)
    residuals = np.where(known, centred - means[y], 0)
    together = known.T.astype(np.float32) @ known.astype(np.float32)
    sizes, axes = np.linalg.eigh(residuals.T @ residuals / np.maximum(together, 1))
    # Entries from different rows need not fit together; a negative variance is the sign of it.
    return {"centre": centre, "means": means, "covariance": (axes * np.abs(sizes)) @ axes.T}


def _evidence(normal: Arrays, values: Floats, ridge: float) -> Floats:
    """(cases, labels) log likelihoods, up to a constant, of the features that each case has."""
    means, missing = normal["means"], np.isnan(values)
    precision = np.linalg.inv(normal["covariance"] + ridge * np.eye(values.shape[1]))
    centred, whole = np.where(missing, 0, values - normal["centre"]), precision @ means.T
    alike: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(missing):
        alike.setdefault(pattern.tobytes(), []).append(row)
    evidence = np.zeros((len(values), len(means)))
    for rows in alike.values():
        if not (gone := missing[rows[0]]).all():
            # The inverse of the covariance without the missing features, by its Schur complement.
            weights = whole - precision[:, gone] @ np.linalg.solve(precision[np.ix_(gone, gone)], whole[gone])
            evidence[rows] = centred[rows] @ weights - (means.T * weights).sum(axis=0) / 2
    return evidence


def _posterior(prior: Floats, evidence: Floats) -> Floats:
    odds = prior * np.exp(np.maximum(evidence - evidence.max(axis=1, keepdims=True), -500))
    return odds / odds.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]

"""Scores from confusion matrices, and bootstrap intervals.

Each function takes a stack of matrices, (..., truth, predicted), so one call scores all 2,000 bootstrap
samples where scikit-learn's metrics would need a call for each. The tests check them against scikit-learn.
"""

import math
from statistics import NormalDist

import numpy as np

from groupwork.data.arrays import Floats, Ints

RESAMPLES = 2000
Z_95 = 1.96
Interval = tuple[float, float]


def ratio(numerator: Floats, denominator: Floats, undefined: float = np.nan) -> Floats:
    """Divide, giving `undefined` where the denominator is zero."""
    shape = np.broadcast_shapes(np.shape(numerator), np.shape(denominator))
    quotient: Floats = np.divide(
        numerator, denominator, out=np.full(shape, undefined, float), where=np.abs(denominator) > 1e-12
    )
    return quotient


def confusions(truth: Ints, predicted: Ints, labels: int, unit: Ints, units: int) -> Floats:
    """A confusion matrix for each unit, (units, truth, predicted), from each case's labels and unit."""
    counts = np.bincount((unit * labels + truth) * labels + predicted, minlength=units * labels * labels)
    return counts.reshape(units, labels, labels).astype(float)


def accuracy(confusion: Floats) -> Floats:
    """The share of cases on the diagonal."""
    return ratio(np.trace(confusion, axis1=-2, axis2=-1), confusion.sum(axis=(-2, -1)))


def kappa(confusion: Floats, power: int = 0) -> Floats:
    """Cohen's kappa; with linear weights for `power` 1, and quadratic for 2."""
    levels = np.arange(confusion.shape[-1])
    distance = np.abs(levels[:, None] - levels)
    cost = np.where(distance > 0, distance**power, 0.0)
    expected = ((confusion.sum(axis=-1) @ cost) * confusion.sum(axis=-2)).sum(axis=-1)
    return 1 - ratio((confusion * cost).sum(axis=(-2, -1)) * confusion.sum(axis=(-2, -1)), expected)


def label_scores(confusion: Floats) -> dict[str, Floats]:
    """Each label's precision, recall and F1, which are 0 where undefined."""
    hits, true, predicted = np.diagonal(confusion, axis1=-2, axis2=-1), confusion.sum(-1), confusion.sum(-2)
    return {
        "precision": ratio(hits, predicted, 0),
        "recall": ratio(hits, true, 0),
        "f1": ratio(2 * hits, true + predicted, 0),
    }


def summary(confusion: Floats, ordered: bool) -> dict[str, Floats]:
    """Accuracy, weighted precision, recall and F1, macro F1, kappa and, if `ordered`, quadratic kappa."""
    scores, true = label_scores(confusion), confusion.sum(-1)
    result = {"accuracy": accuracy(confusion)}
    result |= {
        f"weighted_{name}": ratio((values * true).sum(-1), true.sum(-1)) for name, values in scores.items()
    }
    result["macro_f1"] = ratio(scores["f1"].sum(-1), (true + confusion.sum(-2) > 0).sum(-1))
    result["kappa"] = kappa(confusion)
    return result | ({"quadratic_kappa": kappa(confusion, 2)} if ordered else {})


def auc_of_ranks(positive: Ints, rank: Ints, weight: Floats) -> float:
    """The area under the ROC curve, from dense ranks and case weights, so a bootstrap sorts only once."""
    positives, negatives = np.bincount(rank, weight * positive), np.bincount(rank, weight * (1 - positive))
    return float(ratio(positives @ (negatives.cumsum() - negatives / 2), positives.sum() * negatives.sum()))


def resamples(units: int, seed: int) -> Floats:
    """(resamples, units): how often each bootstrap sample draws each unit."""
    draws = np.random.default_rng(seed).multinomial(units, np.full(units, 1 / units), RESAMPLES)
    return draws.astype(float)


def small_sample_factor(units: int) -> float:
    """How much to widen a bootstrap of few units: a series for t / z, times Bessel's correction."""
    df = units - 1
    return (1 + 1.21 / df + 1.44 / df**2 + 1.3 / df**3 + 0.81 / df**4) * math.sqrt(units / df)


def interval(samples: Floats, units: int | None = None) -> Interval | None:
    """A bootstrap's 95% interval; None if most of its samples are undefined.

    The middle 95% is too narrow if few units were resampled. Given their number, this is the expanded
    percentile interval (Hesterberg, 2015), which reaches further into the tails.
    """
    defined = samples[np.isfinite(samples)]
    if 2 * len(defined) < len(samples) or not len(defined):
        return None
    tail = NormalDist().cdf(-Z_95 * (small_sample_factor(units) if units else 1))
    low, high = np.quantile(defined, [tail, 1 - tail])
    return float(low), float(high)


def number(value: Floats | float) -> float | None:
    """A score as a plain float, or None if it is undefined, since JSON has no NaN."""
    return float(value) if np.isfinite(value) else None

"""Cumulative-logit regression with normal priors: P(level <= j) = sigmoid(threshold[j] - score)."""

from dataclasses import dataclass

import numpy as np

from groupwork.data.arrays import Floats, Ints

# The weight of a log barrier that keeps the thresholds in order, even where a level never occurs.
_BARRIER = 0.1
THRESHOLD_SD = 2.0


@dataclass(frozen=True)
class OrdinalFit:
    """A fitted model, with the Laplace approximation to its posterior.

    Attributes:
        coefficients: One for each feature.
        thresholds: One between each two neighbouring levels, rising.
        evidence: The log marginal likelihood, by which priors are compared.
        precision: The posterior's precision matrix, over the coefficients and then the thresholds.
    """

    coefficients: Floats
    thresholds: Floats
    evidence: float
    precision: Floats


def sigmoid(x: Floats) -> Floats:
    """The logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def level_probabilities(scores: Floats, thresholds: Floats, variance: Floats | float = 0.0) -> Floats:
    """(cases, levels) probabilities. A score's `variance` flattens them, by MacKay's approximation."""
    width = np.sqrt(1 + np.pi / 8 * np.reshape(variance, (-1, 1)))
    return np.diff(sigmoid((thresholds - scores[:, None]) / width), axis=1, prepend=0, append=1)


def even_thresholds(levels: int) -> Floats:
    """The thresholds at which a score of 0 makes all levels equally likely."""
    share = np.arange(1, levels) / levels
    return np.log(share / (1 - share))


def fit_ordinal(X: Floats, y: Ints, mean: Floats, sd: Floats, start: Floats | None = None) -> OrdinalFit:
    """Find the posterior mode by Newton's method, halving a step until it lowers the loss.

    Args:
        X: (cases, features).
        y: Each case's level, from 0.
        mean: The prior mean of each coefficient, and then of each threshold.
        sd: Their prior standard deviations.
        start: Where to begin. By default, at the prior mean.
    """
    width, boundaries = X.shape[1], len(mean) - X.shape[1]
    # Times the parameters, these give the logits of P(level <= y) and of P(level < y).
    upper, lower = (np.hstack([-X, (y[:, None] - shift == np.arange(boundaries))]) for shift in (0, 1))
    gaps = np.hstack([np.zeros((boundaries - 1, width)), np.diff(np.eye(boundaries), axis=0)])
    precision = sd**-2.0

    def objective(w: Floats) -> tuple[float, Floats, Floats]:
        """The negative log posterior at `w`, with each case's P(level <= y) and P(level < y)."""
        high, low = np.where(y < boundaries, sigmoid(upper @ w), 1), np.where(y > 0, sigmoid(lower @ w), 0)
        if (gaps @ w <= 0).any() or (high <= low).any():
            return np.inf, high, low
        penalty = 0.5 * precision @ (w - mean) ** 2 - _BARRIER * np.log(gaps @ w).sum()
        return penalty - np.log(high - low).sum(), high, low

    w = mean if start is None else start
    loss, high, low = objective(w)
    for _ in range(50):
        likelihood = np.maximum(high - low, 1e-300)
        # The log likelihood's first derivatives by the two logits, and below them its second ones.
        a, b = high * (1 - high) / likelihood, low * (1 - low) / likelihood
        gradient = lower.T @ b - upper.T @ a + precision * (w - mean) - _BARRIER * gaps.T @ (1 / (gaps @ w))
        aa, bb, ab = a * (a - 1 + 2 * high), b * (b + 1 - 2 * low), -a * b
        # The coefficients enter both bounds alike, so their block needs one product and not four.
        hessian = np.empty((len(w), len(w)))
        hessian[:width, :width] = (X.T * (aa + bb + 2 * ab)) @ X
        up, down = upper[:, width:].T, lower[:, width:].T
        hessian[width:] = (up * aa + down * ab) @ upper + (up * ab + down * bb) @ lower
        hessian[:width, width:] = hessian[width:, :width].T
        hessian += np.diag(precision) + _BARRIER * (gaps.T / (gaps @ w) ** 2) @ gaps
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-7:
            break
        for size in 0.5 ** np.arange(30):
            if (trial := objective(w - size * step))[0] < loss:
                w, (loss, high, low) = w - size * step, trial
                break
        else:
            break
    evidence = 0.5 * (np.log(precision).sum() - np.linalg.slogdet(hessian)[1]) - loss
    return OrdinalFit(w[:width], w[width:], float(evidence), hessian)


def matched_cuts(scores: Floats, y: Ints, thresholds: Floats) -> Floats:
    """Cut points on the score that give each level about as often as people gave it.

    The most probable level would hardly ever be a rare one, and the rare low ratings are those that matter.
    With few cases, or for a level that never occurs, the cut stays near the model's threshold.
    Cases with the same score must share a level, and get the one at their middle rank.
    """
    below = (y[:, None] <= np.arange(len(thresholds))).sum(axis=0)
    support = np.minimum(below, len(y) - below)
    weight = support**2 / (support**2 + 9.0)
    distinct, counts = np.unique(scores.round(10), return_counts=True)
    middle_ranks = counts.cumsum() - (counts + 1) / 2
    quantiles = np.interp(below / len(y) * (len(y) - 1), middle_ranks, distinct)
    cuts: Floats = weight * quantiles + (1 - weight) * thresholds
    return np.maximum.accumulate(cuts)

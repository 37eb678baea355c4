"""Ridge regressions that come with held-out scores for their own training rows, and their calibration."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax

from groupwork.data.arrays import Floats, Ints
from groupwork.learning.folds import inner_folds

_PENALTIES = (0.1, 0.3, 1, 3, 10, 30)


@dataclass(frozen=True, eq=False)
class Linear:
    """(features, labels) weights and (labels,) bias."""

    weights: Floats
    bias: Floats

    def __call__(self, inputs: Any) -> Floats:
        return np.asarray(inputs @ self.weights + self.bias, np.float64)


def _merged(y: Ints, labels: int, same: Sequence[Hashable]) -> tuple[Ints, Ints, Floats]:
    """Repeats merged, so that no row is scored by its twin: the rows kept, each row's twin, mean labels."""
    numbers: dict[Hashable, int] = {}
    one = np.array([numbers.setdefault(key, len(numbers)) for key in same])
    counts = np.zeros((len(numbers), labels))
    np.add.at(counts, (one, y), 1)
    return np.unique(one, return_index=True)[1], one, counts / counts.sum(axis=1, keepdims=True)


def _principal(X: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues and eigenvectors of X'X, by way of XX' where that is smaller."""
    if len(X) >= X.shape[1]:
        return np.linalg.eigh(X.T @ X)
    values, left = np.linalg.eigh(X @ X.T)
    kept = values > 1e-6
    return values[kept], X.T @ left[:, kept] / np.sqrt(values[kept])


def dense_ridge(inputs: Any, y: Ints, labels: int, same: Sequence[Hashable]) -> tuple[Linear, Floats]:
    """The model and its leave-one-out scores, which choose the penalty. Rows equal in `same` are repeats."""
    first, one, targets = _merged(y, labels, same)
    X = np.asarray(inputs[first], np.float64)
    mean, spread, base = X.mean(axis=0), X.std(axis=0), targets.mean(axis=0)
    spread += 0.1 * spread.mean() + 1e-9
    X, targets = (X - mean) / spread, targets - base
    values, directions = _principal(X)
    turned = X @ directions
    squared, aligned, fits = turned**2, turned.T @ targets, []
    for penalty in _PENALTIES:
        shrink = 1 / (values + penalty * X.shape[1])
        leverage = squared @ shrink + 1 / len(X)
        residuals = (targets - turned @ (aligned * shrink[:, None])) / (1 - leverage).clip(1e-9)[:, None]
        fits.append((residuals, aligned * shrink[:, None]))
    residuals, weights = min(fits, key=lambda fit: np.square(fit[0]).sum())
    weights = directions @ weights / spread[:, None]
    return Linear(weights, -mean @ weights), (targets - residuals)[one]


def sparse_ridge(inputs: Any, y: Ints, labels: int, same: Sequence[Hashable]) -> tuple[Linear, Floats]:
    """As `dense_ridge`, for rows of length 1, with scores from five folds."""
    from sklearn.linear_model import Ridge

    first, one, targets = _merged(y, labels, same)
    used = np.unique(inputs.indices)
    X, targets = inputs[first][:, used].astype(np.float64), targets - targets.mean(axis=0)
    scores, weights = np.zeros_like(targets), np.zeros((inputs.shape[1], labels), np.float32)
    for train, test in inner_folds(np.arange(len(first)), 5, 0):
        scores[test] = Ridge().fit(X[train], targets[train]).predict(X[test])
    model = Ridge().fit(X, targets)
    weights[used] = model.coef_.T
    return Linear(weights, model.intercept_), scores[one]


def calibrate(views: list[Floats], y: Ints) -> Linear:
    """A multinomial logit from the views' held-out scores, side by side, to log probabilities.

    Its weights are drawn towards "a higher score makes that label likelier", the more so in a small set:
    with few rows, leaving one out lowers its own label's score, which a free fit would learn from.
    """
    from scipy.optimize import minimize

    X, labels = np.hstack(views), views[0].shape[1]
    truth, start = (
        np.eye(labels)[y],
        np.vstack([*[np.eye(labels) * 3 / len(views)] * len(views), np.zeros(labels)]),
    )
    X = np.column_stack([X, np.ones(len(X))])
    pull = 0.2 if len(y) >= 100 else 5.0

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(start.shape)
        logs, away = log_softmax(X @ weights, axis=1), weights - start
        value = -(truth * logs).sum() + pull * np.square(away).sum() / 2
        return value, (X.T @ (np.exp(logs) - truth) + pull * away).ravel()

    weights = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B").x.reshape(start.shape)
    return Linear(weights[:-1], weights[-1])

"""Ridge classifiers that come with held-out scores for their own training rows, and their calibration."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax

from groupwork.data.arrays import Floats, Ints
from groupwork.learning.folds import inner_folds

# Penalties to choose from, for each feature.
_PENALTIES = (0.1, 0.3, 1, 3, 10, 30)


@dataclass(frozen=True, eq=False)
class Linear:
    """A linear map with (features, labels) weights and a (labels,) bias."""

    weights: Floats
    bias: Floats

    def __call__(self, inputs: Any) -> Floats:
        return np.asarray(inputs @ self.weights + self.bias, np.float64)


def _merge_duplicates(y: Ints, n_labels: int, keys: Sequence[Hashable]) -> tuple[Ints, Ints, Floats]:
    """Merge the rows that share a key, so that no held-out row is scored by its own copy.

    Returns the first row with each key, each row's position among those, and their centred mean labels.
    """
    positions: dict[Hashable, int] = {}
    inverse = np.array([positions.setdefault(key, len(positions)) for key in keys])
    counts = np.zeros((len(positions), n_labels))
    np.add.at(counts, (inverse, y), 1)
    targets = counts / counts.sum(axis=1, keepdims=True)
    return np.unique(inverse, return_index=True)[1], inverse, targets - targets.mean(axis=0)


def dense_ridge(inputs: Any, y: Ints, n_labels: int, keys: Sequence[Hashable]) -> tuple[Linear, Floats]:
    """Fit on encodings. Returns the model and its leave-one-out scores, which also choose the penalty.

    Rows with equal `keys` are duplicates, and are left out together.
    """
    from sklearn.linear_model import RidgeCV

    first, inverse, targets = _merge_duplicates(y, n_labels, keys)
    X = np.asarray(inputs[first], np.float64)
    if len(X) < 2:
        return Linear(np.zeros((X.shape[1], n_labels)), np.zeros(n_labels)), targets[inverse]
    mean, scale = X.mean(axis=0), X.std(axis=0)
    scale += 0.1 * scale.mean() + 1e-9  # A feature that hardly varies is not blown up.
    alphas = [penalty * X.shape[1] for penalty in _PENALTIES]
    # With a scorer named, `cv_results_` holds the leave-one-out predictions and not their errors.
    ridge = RidgeCV(alphas, scoring="neg_mean_squared_error", store_cv_results=True)
    ridge.fit((X - mean) / scale, targets)
    weights = ridge.coef_.reshape(n_labels, -1).T / scale[:, None]
    held_out = ridge.cv_results_.reshape(len(X), n_labels, -1)[..., alphas.index(ridge.alpha_)]
    return Linear(weights, -mean @ weights), held_out[inverse]


def sparse_ridge(inputs: Any, y: Ints, n_labels: int, keys: Sequence[Hashable]) -> tuple[Linear, Floats]:
    """As `dense_ridge`, for TF-IDF rows of length 1. The held-out scores come from five folds."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import cross_val_predict

    first, inverse, targets = _merge_duplicates(y, n_labels, keys)
    used = np.unique(inputs.indices)
    X = inputs[first][:, used].astype(np.float64)
    folds = inner_folds(np.arange(len(first)), 5, 0)
    held_out = cross_val_predict(Ridge(), X, targets, cv=folds) if folds else np.zeros_like(targets)
    ridge, weights = Ridge().fit(X, targets), np.zeros((inputs.shape[1], n_labels), np.float32)
    weights[used] = ridge.coef_.reshape(n_labels, -1).T
    return Linear(weights, ridge.intercept_), held_out.reshape(-1, n_labels)[inverse]


def calibrate(views: list[Floats], y: Ints) -> Linear:
    """Fit a multinomial logistic regression from the views' held-out scores, side by side, to the labels.

    Its weights shrink towards "a higher score makes that label likelier" and not towards zero, which
    scikit-learn cannot do. With few rows, leaving one out lowers its own label's score, and a free fit
    would learn that backwards.
    """
    from scipy.optimize import minimize

    n_labels = views[0].shape[1]
    X = np.column_stack([*views, np.ones(len(y))])
    one_hot = np.eye(n_labels)[y]
    prior_mean = np.vstack([*[np.eye(n_labels) * 3 / len(views)] * len(views), np.zeros(n_labels)])
    penalty = 0.2 if len(y) >= 100 else 5.0

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(prior_mean.shape)
        log_probabilities, deviation = log_softmax(X @ weights, axis=1), weights - prior_mean
        loss = -(one_hot * log_probabilities).sum() + penalty * np.square(deviation).sum() / 2
        return loss, (X.T @ (np.exp(log_probabilities) - one_hot) + penalty * deviation).ravel()

    solution = minimize(loss_and_gradient, prior_mean.ravel(), jac=True, method="L-BFGS-B")
    weights = solution.x.reshape(prior_mean.shape)
    return Linear(weights[:-1], weights[-1])

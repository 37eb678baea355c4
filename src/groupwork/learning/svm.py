"""A kernel SVM that scikit-learn fits and plain arrays hold."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from groupwork.data.arrays import Floats, Ints
from groupwork.learning.estimator import Arrays, Estimator, Inputs
from groupwork.learning.folds import inner_folds

_KERNEL_CELLS = 4_000_000


@dataclass(eq=False, kw_only=True)
class KernelSVM(Estimator):
    """One-against-one SVMs on (cases, features), which are not rescaled here.

    The prediction is the SVMs' vote. Probabilities are a logistic regression on the decision values
    (Platt's method), taken from `calibration_folds` inner folds of whole groups, or with 0 from the
    training cases themselves. `gamma` is 1 / (features * variance) unless given; the polynomial kernel is
    (gamma x.y + 1) ** degree.
    """

    method = "svm"

    kernel: Literal["rbf", "poly", "linear"] = "rbf"
    C: float = 1.0
    gamma: float | None = None
    degree: int = 3
    balanced: bool = False
    tolerance: float = 1e-3
    max_iterations: int = -1
    calibration_folds: int = 3

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        from sklearn.linear_model import LogisticRegression

        X = np.asarray(X, dtype=float)
        self.arrays_ = self._solve(X, y)
        seen = len(self.arrays_["seen"])
        if seen < 2:
            return
        folds = inner_folds(groups, self.calibration_folds, self.seed) if self.calibration_folds > 1 else []
        values = np.empty((len(y), seen * (seen - 1) // 2))
        for train, test in folds or [(np.arange(0), np.arange(len(y)))]:
            # A fold that lacks a label has no SVM for that label's pairs, so the full model stands in.
            whole = len(np.unique(y[train])) == seen
            values[test] = self._decide(self._solve(X[train], y[train]) if whole else self.arrays_, X[test])
        platt = LogisticRegression(max_iter=1000, class_weight="balanced" if self.balanced else None)
        platt.fit(values, y)
        slopes, offsets = platt.coef_, platt.intercept_
        if seen == 2:
            slopes, offsets = np.vstack([0 * slopes, slopes]), np.r_[0, offsets]
        self.arrays_ |= {"platt_slopes": slopes.T, "platt_offsets": offsets}

    def _solve(self, X: Floats, y: Ints) -> Arrays:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import SVC

        seen = np.unique(y)
        if len(seen) < 2:
            return {"seen": seen}
        gamma = self.gamma or 1 / (X.shape[1] * X.var() or 1)
        svc = SVC(
            kernel=self.kernel,
            C=self.C,
            gamma=gamma,
            degree=self.degree,
            coef0=1,
            tol=self.tolerance,
            max_iter=self.max_iterations,
            class_weight="balanced" if self.balanced else None,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # Stopping there is what the caller asked.
            svc.fit(X, y)
        owner = np.repeat(np.arange(len(seen)), svc.n_support_)
        pairs = zip(*np.triu_indices(len(seen), 1), strict=True)
        weights = [svc.dual_coef_[j - 1] * (owner == i) + svc.dual_coef_[i] * (owner == j) for i, j in pairs]
        # scikit-learn's values favour the later label with two labels, and the earlier with more.
        sign = 1 if len(seen) == 2 else -1
        return {
            "seen": seen,
            "gamma": np.array([gamma]),
            "vectors": svc.support_vectors_,
            "weights": sign * np.column_stack(weights),
            "offsets": sign * svc.intercept_,
        }

    def _decide(self, arrays: Arrays, X: Floats) -> Floats:
        if len(arrays["seen"]) < 2:
            return np.zeros((len(X), 0))
        vectors, gamma = arrays["vectors"], arrays["gamma"][0]
        values = []
        for part in np.array_split(X, 1 + len(X) * len(vectors) // _KERNEL_CELLS):
            kernel = part @ vectors.T
            if self.kernel == "rbf":
                kernel = np.exp(gamma * (2 * kernel - (part**2).sum(1)[:, None] - (vectors**2).sum(1)))
            elif self.kernel == "poly":
                kernel = (gamma * kernel + 1) ** self.degree
            values.append(kernel @ arrays["weights"] + arrays["offsets"])
        return np.concatenate(values)

    def decision_function(self, X: Inputs) -> Floats:
        """(cases, pairs of labels seen in training): (0, 1), (0, 2), ... Above 0 favours the later one."""
        return self._decide(self.arrays_, np.asarray(X, dtype=float))

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        from scipy.special import softmax

        seen, values = self.arrays_["seen"], self.decision_function(X)
        earlier, later = np.triu_indices(len(seen), 1)
        votes = (np.where(values > 0, later, earlier)[:, :, None] == np.arange(len(seen))).sum(axis=1)
        probabilities = np.zeros((len(X), len(self.labels_)))
        probabilities[:, seen] = (
            softmax(values @ self.arrays_["platt_slopes"] + self.arrays_["platt_offsets"], axis=1)
            if len(seen) > 1
            else 1
        )
        return seen[votes.argmax(axis=1)], probabilities

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return self.arrays_, {}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.arrays_ = arrays

"""A kernel SVM that scikit-learn fits, stored as plain arrays so that a model file needs no pickle."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from groupwork.data.arrays import Floats, Ints
from groupwork.learning.estimator import Arrays, Estimator, Inputs
from groupwork.learning.folds import inner_folds

_MAX_KERNEL_CELLS = 4_000_000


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
        X = np.asarray(X, dtype=float)
        self.arrays_ = self._fit_svms(X, y)
        seen = len(self.arrays_["seen"])
        if seen < 2:
            return
        folds = inner_folds(groups, self.calibration_folds, self.seed) if self.calibration_folds > 1 else []
        values = np.empty((len(y), seen * (seen - 1) // 2))
        for train, test in folds or [(np.arange(0), np.arange(len(y)))]:
            # A fold that lacks a label has no SVM for that label's pairs, so the full model stands in.
            has_every_label = len(np.unique(y[train])) == seen
            values[test] = self._decision_values(
                self._fit_svms(X[train], y[train]) if has_every_label else self.arrays_, X[test]
            )
        platt = LogisticRegression(max_iter=1000, class_weight="balanced" if self.balanced else None)
        platt.fit(values, y)
        coefficients, offsets = platt.coef_, platt.intercept_
        if seen == 2:
            coefficients, offsets = np.vstack([0 * coefficients, coefficients]), np.r_[0, offsets]
        self.arrays_ |= {"platt_slopes": coefficients.T, "platt_offsets": offsets}

    def _fit_svms(self, X: Floats, y: Ints) -> Arrays:
        """Fit the SVMs. The array "seen" lists the labels that occur, and "weights" has a column a pair."""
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
        vector_label = np.repeat(np.arange(len(seen)), svc.n_support_)
        pairs = zip(*np.triu_indices(len(seen), 1), strict=True)
        weights = [
            svc.dual_coef_[j - 1] * (vector_label == i) + svc.dual_coef_[i] * (vector_label == j)
            for i, j in pairs
        ]
        # scikit-learn's values favour the later label with two labels, and the earlier with more.
        sign = 1 if len(seen) == 2 else -1
        return {
            "seen": seen,
            "gamma": np.array([gamma]),
            "vectors": svc.support_vectors_,
            "weights": sign * np.column_stack(weights),
            "offsets": sign * svc.intercept_,
        }

    def _decision_values(self, arrays: Arrays, X: Floats) -> Floats:
        """`decision_function` for the SVMs in `arrays`."""
        if len(arrays["seen"]) < 2 or not len(X):
            return np.zeros((len(X), len(arrays.get("offsets", ()))))
        vectors, values = arrays["vectors"], []
        settings = {"gamma": arrays["gamma"][0], "degree": self.degree, "coef0": 1}
        for part in np.array_split(X, 1 + len(X) * len(vectors) // _MAX_KERNEL_CELLS):
            kernel = pairwise_kernels(part, vectors, self.kernel, filter_params=True, **settings)
            values.append(kernel @ arrays["weights"] + arrays["offsets"])
        return np.concatenate(values)

    def decision_function(self, X: Inputs) -> Floats:
        """(cases, pairs of labels seen in training): (0, 1), (0, 2), ... Above 0 favours the later one."""
        return self._decision_values(self.arrays_, np.asarray(X, dtype=float))

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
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

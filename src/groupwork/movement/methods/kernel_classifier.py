"""The default method's classifier: a linear discriminant and a kernel ridge, whose scores are added.

The discriminant generalises best to new people where there are few to learn from, and the kernel where
there are many. The kernel's score also falls to zero far from the training data, which shows when a window
is unlike any known movement. scikit-learn does the fitting, and only plain arrays are kept.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.covariance import empirical_covariance, shrunk_covariance
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from groupwork.data.arrays import Floats, Ints
from groupwork.movement.methods.features import Features, kernel_weights

MAX_LANDMARKS = 1500
SHRINKAGE = 0.3
RIDGE_PENALTY = 0.1
DISCRIMINANT_WEIGHT = 0.03
_GAMMA = 0.5
_ABSENT_LABEL_BIAS = -1e9


@dataclass(frozen=True, eq=False)
class KernelClassifier:
    """The fitted arrays, under the names that they have in a model file.

    Attributes:
        mean, scale: (features,), which standardise the features.
        linear, bias: The discriminant's (features, labels) weights and (labels,) intercepts.
        landmarks: (landmarks, features), the standardised features of some training windows.
        kernel: (landmarks, labels), the weight of each landmark's RBF kernel.
    """

    mean: Features
    scale: Features
    linear: Features
    bias: Features
    landmarks: Features
    kernel: Features

    @classmethod
    def fit(cls, copies: Features, y: Ints, labels: int, seed: int) -> Self:
        """Fit on (copies, windows, features): the windows as recorded, then their augmented copies."""
        features = copies.reshape(-1, copies.shape[2])
        mean, scale = features.mean(axis=0), features.std(axis=0) + 1e-3
        features = (features - mean) / scale
        one_hot = np.eye(labels, dtype=np.float32)[np.tile(y, len(copies))]
        landmarks = features[np.random.default_rng(seed).permutation(len(y))[:MAX_LANDMARKS]]
        kernel = _fit_kernel_ridge(features, one_hot, landmarks)
        return cls(mean, scale, *_fit_discriminant(features, one_hot), landmarks, kernel)

    def decision_function(self, features: Features) -> tuple[Floats, Floats]:
        """Each window's (windows, labels) scores, and its familiarity from about 0 to 1.

        Familiarity is the kernel's score for the winning label, times the similarity to the nearest landmark.
        """
        features = (features - self.mean) / self.scale
        similarity = self._similarity(features)
        kernel_scores = (similarity @ self.kernel).astype(np.float64)
        scores = kernel_scores + DISCRIMINANT_WEIGHT * (features @ self.linear + self.bias)
        winning = kernel_scores[np.arange(len(scores)), scores.argmax(axis=1)]
        return scores, winning * similarity.max(axis=1)

    def with_examples(self, features: Features, y: Ints, discriminant_share: float) -> Self:
        """A classifier that also knows some further windows, with no need for the training data.

        The examples become landmarks, weighted by a kernel ridge on the errors that the present kernel makes
        on them. The discriminant cannot learn from them, so it keeps only `discriminant_share` of its weight.
        """
        features = (features - self.mean) / self.scale
        errors = np.eye(self.kernel.shape[1])[y] - self._similarity(features) @ self.kernel
        ridge = KernelRidge(RIDGE_PENALTY, kernel="rbf", gamma=_GAMMA).fit(_weighted(features), errors)
        return replace(
            self,
            linear=self.linear * discriminant_share,
            bias=self.bias * discriminant_share,
            landmarks=np.vstack([self.landmarks, features]),
            kernel=np.vstack([self.kernel, ridge.dual_coef_.astype(np.float32)]),
        )

    def _similarity(self, features: Features) -> Features:
        """The RBF kernel between standardised features and each landmark."""
        return np.asarray(rbf_kernel(_weighted(features), _weighted(self.landmarks), gamma=_GAMMA))


def _weighted(features: Features) -> Features:
    """Standardised features as the kernel sees them. Two random windows are then about √2 apart."""
    weights = kernel_weights()
    return np.asarray(features * (weights / np.linalg.norm(weights)))


def _fit_discriminant(features: Features, one_hot: Features) -> tuple[Features, Features]:
    """The weights and intercepts of a linear discriminant with shrinkage and equal priors.

    They equal those of scikit-learn's `LinearDiscriminantAnalysis`, whose solvers decompose the covariance
    and take most of a small model's training time. A Cholesky solve does not.
    """
    counts = one_hot.sum(axis=0)
    means = one_hot.T @ features / np.maximum(counts, 1)[:, None]
    within = empirical_covariance(features - one_hot @ means, assume_centered=True)
    # The small constant keeps the matrix invertible where a label's windows are all identical.
    covariance = shrunk_covariance(within, SHRINKAGE) + 1e-5 * np.eye(len(within), dtype=np.float32)
    weights = cho_solve(cho_factor(covariance), means.T)
    intercepts = np.where(counts > 0, -0.5 * (means * weights.T).sum(axis=1), _ABSENT_LABEL_BIAS)
    return weights.astype(np.float32), intercepts.astype(np.float32)


def _fit_kernel_ridge(features: Features, one_hot: Features, landmarks: Features) -> Features:
    """The (landmarks, labels) weights, by Nyström's method, whose cost is linear in the windows."""
    nystroem = Nystroem(gamma=_GAMMA, n_components=len(landmarks), random_state=0).fit(_weighted(landmarks))
    ridge = Ridge(RIDGE_PENALTY, fit_intercept=False, solver="cholesky", copy_X=False)
    ridge.fit(nystroem.transform(_weighted(features)), one_hot)
    weights = nystroem.normalization_.T @ np.atleast_2d(ridge.coef_).T
    return np.asarray(weights[np.argsort(nystroem.component_indices_)], dtype=np.float32)

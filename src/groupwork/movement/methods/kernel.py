"""The default method: a linear discriminant and a kernel ridge on the same features, with their votes added.

The discriminant carries best to new people where there are few to learn from, and the kernel where there are
many. The kernel's vote also falls to zero far from all that it has seen, which is how it can say nothing.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.learning.estimator import Arrays, Inputs
from groupwork.learning.folds import inner_folds
from groupwork.movement.methods.features import Features, emphasis, levelled, measure, smoothed, varied
from groupwork.movement.methods.recogniser import Recogniser, checked
from groupwork.movement.windows import Windows

LANDMARKS = 1500
SHRINKAGE, RIDGE, LINEAR_VOTE = 0.3, 0.1, 0.03
COPIES_UP_TO, MOST_COPIES = 6000, 2
CALIBRATION_WINDOWS = 2000
FAMILIAR_SHARE = 0.8
_BATCH = 2048


@dataclass(frozen=True, eq=False)
class _Voters:
    """Both classifiers' weights. `landmarks` are standardised features of some of the training windows."""

    mean: Features
    scale: Features
    linear: Features
    bias: Features
    landmarks: Features
    kernel: Features

    @classmethod
    def fit(cls, copies: Features, y: Ints, labels: int, seed: int) -> "_Voters":
        """`copies` is (copies, windows, features), the windows as recorded first."""
        from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

        features = copies.reshape(-1, copies.shape[2])
        mean, scale = features.mean(axis=0), features.std(axis=0) + 1e-3
        features = (features - mean) / scale
        targets = np.eye(labels, dtype=np.float32)[np.tile(y, len(copies))]
        counts = targets.sum(axis=0)

        centres = targets.T @ features / np.maximum(counts, 1)[:, None]
        within = (features.T @ features - (centres.T * counts) @ centres) / len(features)
        floor = SHRINKAGE * max(float(within.diagonal().mean()), 0.01)
        shrunk = (1 - SHRINKAGE) * within + floor * np.eye(len(within), dtype=np.float32)
        linear = cho_solve(cho_factor(shrunk, check_finite=False), centres.T, check_finite=False)
        bias = np.where(counts > 0, -0.5 * (centres * linear.T).sum(axis=1), -1e9).astype(np.float32)

        # Nyström's method: the cost grows with the windows, not with their square.
        landmarks = features[np.random.default_rng(seed).permutation(len(y))[:LANDMARKS]]
        identity = np.eye(len(landmarks), dtype=np.float32)
        root = cholesky(_likeness(landmarks, landmarks) + 0.01 * identity, lower=True, check_finite=False)
        gram, moments = RIDGE * identity, np.zeros((len(landmarks), labels), dtype=np.float32)
        for at in range(0, len(features), _BATCH):
            near = _likeness(features[at : at + _BATCH], landmarks)
            mapped = solve_triangular(root, near.T, lower=True, check_finite=False, overwrite_b=True)
            gram += mapped @ mapped.T
            moments += mapped @ targets[at : at + _BATCH]
        weights = cho_solve(cho_factor(gram, check_finite=False), moments, check_finite=False)
        return cls(
            mean, scale, linear, bias, landmarks, solve_triangular(root.T, weights, check_finite=False)
        )

    def votes(self, features: Features) -> tuple[Floats, Floats]:
        """(windows, labels) votes, and familiarity: the kernel's vote for the winner, times its nearness."""
        features = (features - self.mean) / self.scale
        near = _likeness(features, self.landmarks)
        kernel = (near @ self.kernel).astype(np.float64)
        votes = kernel + LINEAR_VOTE * (features @ self.linear + self.bias)
        return votes, kernel[np.arange(len(votes)), votes.argmax(axis=1)] * near.max(axis=1)


def _likeness(a: Features, b: Features) -> Features:
    """A Gaussian kernel as wide as the mean squared distance between two standardised windows."""
    weights = np.square(emphasis())
    weights /= 2 * weights.sum()
    exponent = a @ (2 * weights * b).T
    exponent -= (np.square(a) @ weights)[:, None]
    exponent -= np.square(b) @ weights
    return np.asarray(np.exp(exponent.clip(-30, 0, out=exponent), out=exponent))


@dataclass(eq=False, kw_only=True)
class KernelRecogniser(Recogniser):
    """With `any_orientation` the answer is the same however the phone is worn, at some cost in accuracy."""

    method = "kernel"

    any_orientation: bool = False

    def _prepared(self, windows: Windows) -> Windows:
        return levelled(smoothed(windows)) if self.any_orientation else smoothed(windows)

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        rng, windows = np.random.default_rng(self.seed), self._prepared(checked(X))
        copies = [
            windows,
            *(varied(windows, rng) for _ in range(min(MOST_COPIES, COPIES_UP_TO // len(y) + 1))),
        ]
        if self.any_orientation:
            # Which way along the main movement counts as forwards is often a toss-up.
            copies[1] = levelled(copies[1]) * np.array([[1], [-1], [-1]], dtype=np.float32)
        features = np.stack([measure(copy) for copy in copies])
        self.voters_ = _Voters.fit(features, y, len(self.labels_), self.seed)
        few = np.sort(rng.permutation(len(y))[:CALIBRATION_WINDOWS])
        self._calibrate(features[:, few], y[few], groups[few])

    def _calibrate(self, features: Features, y: Ints, groups: Inputs) -> None:
        """Learn from people held out how sure to be, and how unfamiliar a true movement can look."""
        self.sharpness_, self.familiar_from_ = 3.0, 0.4
        parts = []
        for train, test in inner_folds(groups, 2, self.seed):
            test = test[np.isin(y[test], y[train])]
            voters = _Voters.fit(features[:, train], y[train], len(self.labels_), self.seed)
            parts.append((*voters.votes(features[0, test]), y[test]))
        if not parts:
            return
        votes, likeness, truth = map(np.concatenate, zip(*parts, strict=True))
        if (right := votes.argmax(axis=1) == truth).any():
            choices = np.geomspace(0.05, 8, 30)
            true = (_softmax(votes * c)[np.arange(len(truth)), truth] for c in choices)
            self.sharpness_ = float(choices[np.argmax([np.log(p + 1e-3).mean() for p in true])])
            self.familiar_from_ = float(np.quantile(likeness[right], 1 - FAMILIAR_SHARE))

    def _judge(self, windows: Windows) -> tuple[Floats, Mask]:
        batches = (self._prepared(windows[at : at + _BATCH]) for at in range(0, len(windows), _BATCH))
        votes, likeness = map(
            np.concatenate, zip(*(self.voters_.votes(measure(b)) for b in batches), strict=True)
        )
        return _softmax(votes * self.sharpness_), likeness >= self.familiar_from_

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return asdict(self.voters_), {"sharpness": self.sharpness_, "familiar_from": self.familiar_from_}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.voters_ = _Voters(**arrays)
        if self.voters_.linear.shape != (len(emphasis()), len(self.labels_)):
            raise ValueError("its weights do not fit its features")
        self.sharpness_, self.familiar_from_ = float(facts["sharpness"]), float(facts["familiar_from"])


def _softmax(votes: Floats) -> Floats:
    odds = np.exp(votes - votes.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))

"""The role detector: logistic regression from a student's talk in a time step to their role in it."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import softmax

from groupwork.data.arrays import Floats, Ints
from groupwork.data.rubric import Rubric, builtin_rubric
from groupwork.data.study import TASK
from groupwork.data.transcript import Transcript
from groupwork.learning.estimator import Arrays, Estimator, Inputs
from groupwork.learning.folds import inner_folds
from groupwork.learning.ngrams import hashed_ngrams, inverse_frequency, tfidf
from groupwork.talk.roles.features import student_steps

# Each set includes those before it. With few coded groups, the richer ones only fit the coders' habits.
FEATURE_SETS = ("amount", "acts", "words")
# A richer set must gain this much kappa, divided by the root of the number of groups, as the noise is.
_MIN_KAPPA_GAIN = 0.15
_INNER_FOLDS = 4
_NGRAM_COLUMNS = 2**13
_NGRAM_WEIGHT = 6.0  # Standardised features are longer than a TF-IDF row, which is of length 1.
_IMPOSSIBLE = -1e4  # as a logit


@dataclass(eq=False, kw_only=True)
class RoleDetector(Estimator):
    """Gives each student a code in each time step. `X` holds `StudentStep` objects.

    Attributes:
        layer: The state layer that it learns, whose `step_s` is the length of a step.
        rubric: The rubric that the layer belongs to.
        features: One of `FEATURE_SETS`. By default it is chosen on inner folds of whole groups.
    """

    analysis: ClassVar[str] = "talk"
    method: ClassVar[str] = "roles"

    layer: str = "role"
    rubric: Rubric = field(default_factory=builtin_rubric)
    features: str | None = None

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        from sklearn.linear_model import LogisticRegression

        self.features_ = self.features or self._best_features(X, y, groups)
        dense = self._dense(X)
        self.arrays_: Arrays = {"mean": dense.mean(axis=0), "scale": dense.std(axis=0).clip(1e-3)}
        if self.features_ == "words":
            counts = hashed_ngrams([step.text for step in X], _NGRAM_COLUMNS)
            # An n-gram that occurs only once teaches nothing general, and may be a name.
            self.arrays_["idf"] = inverse_frequency(counts) * (counts.getnnz(axis=0) > 1)
        matrix, seen = self._matrix(X), np.unique(y)
        weights, bias = (
            np.zeros((len(self.labels_), matrix.shape[1])),
            np.full(len(self.labels_), _IMPOSSIBLE),
        )
        bias[seen] = 0
        if len(seen) > 1:
            regression = LogisticRegression(C=0.1, max_iter=500).fit(matrix, y)
            rows = seen[-len(regression.coef_) :]  # With two labels, only the second has weights.
            weights[rows], bias[rows] = regression.coef_, regression.intercept_
        self.arrays_ |= {"weights": weights.astype(np.float32), "bias": bias}

    def _best_features(self, X: Inputs, y: Ints, groups: Inputs) -> str:
        """The simplest feature set that no richer one clearly beats on held-out groups."""
        from sklearn.metrics import cohen_kappa_score

        folds, best, to_beat = inner_folds(groups, _INNER_FOLDS, self.seed), FEATURE_SETS[0], -np.inf
        for features in FEATURE_SETS if folds and len(np.unique(y)) > 1 else ():
            candidate, predicted = replace(self, features=features, labels=self.labels_.tolist()), y.copy()
            for train, test in folds:
                predicted[test] = candidate.fit(X[train], self.labels_[y[train]]).predict_with_proba(X[test])[
                    0
                ]
            if (kappa := cohen_kappa_score(y, predicted)) > to_beat:
                best, to_beat = features, kappa + _MIN_KAPPA_GAIN / len(np.unique(groups)) ** 0.5
        return best

    def _dense(self, X: Inputs) -> Floats:
        return np.array([np.r_[s.amount, s.acts] if self.features_ != "amount" else s.amount for s in X])

    def _matrix(self, X: Inputs) -> Any:
        scaled = (self._dense(X) - self.arrays_["mean"]) / self.arrays_["scale"]
        if self.features_ != "words":
            return scaled
        words = tfidf(hashed_ngrams([step.text for step in X], _NGRAM_COLUMNS), self.arrays_["idf"])
        return sparse.hstack([scaled, _NGRAM_WEIGHT * words], "csr")

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        if not len(X):
            return np.empty(0, np.int64), np.empty((0, len(self.labels_)))
        logits = self._matrix(X) @ self.arrays_["weights"].T + self.arrays_["bias"]
        probabilities = softmax(logits, axis=1)
        return probabilities.argmax(axis=1), probabilities

    def is_criticism(self) -> list[bool]:
        """For each label, whether the rubric weighs it below the middle one of its layer's codes."""
        layer = self.rubric.layers[self.layer]
        middle = np.median(layer.weights or [0])
        return [bool(layer.weights and (layer.codes[label].weight or 0) < middle) for label in self.labels_]

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return self.arrays_, {"features": self.features_}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.arrays_, self.features_ = arrays, facts["features"]


def role_events(detector: RoleDetector, transcript: Transcript) -> pl.DataFrame:
    """Each student's role in each time step of a transcript, by a trained detector.

    Members who never speak get roles too. But talk cannot tell thinking from idling or working alone, so a
    silent student gets no role in place of a critical one, and nobody gets one while the group hardly talks.

    Returns:
        Events by student and then time: group, task, student, layer, code, start_s, end_s and confidence.
    """
    rows, steps = student_steps(transcript, detector.rubric.layers[detector.layer].step_s)
    predicted, probabilities = detector.predict_with_proba(steps)
    events = rows.select(
        *TASK,
        "student",
        pl.lit(detector.layer).alias("layer"),
        pl.Series("code", detector.labels_[predicted].tolist(), pl.String),
        "start_s",
        "end_s",
        pl.Series("confidence", probabilities.max(axis=1).round(3)),
    )
    unfair = np.array([step.silent for step in steps], bool) & np.array(detector.is_criticism())[predicted]
    return events.filter(~unfair)

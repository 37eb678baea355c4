"""The method `svm`: the papers' baseline, which needs no PyTorch."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import PositiveFloat

from groupwork.collaboration.networks.encoded_rater import EncodedRater
from groupwork.collaboration.networks.representations import Histogram
from groupwork.data.arrays import Floats, Ints
from groupwork.learning.estimator import Arrays, Inputs
from groupwork.learning.methods.svm import KernelSVM

_STEP = 1e-6


@dataclass(eq=False, kw_only=True)
class SVMRater(EncodedRater):
    """An RBF support vector machine on histograms, sampled every `sample_s` seconds or exact."""

    method = "svm"
    papers_settings: ClassVar[dict[str, Any]] = {"sample_s": 0.1}

    sample_s: PositiveFloat | None = None
    C: PositiveFloat = 1.0
    balanced: bool = False

    @property
    def representation_(self) -> Histogram:
        return Histogram(self._layers, self.sample_s)

    def _new_svm(self) -> KernelSVM:
        return KernelSVM(labels=self.labels_.tolist(), C=self.C, balanced=self.balanced, seed=self.seed)

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        self._find_layers(list(X))
        histograms = np.concatenate([self.representation_.encode(timeline) for timeline in X])
        self.svm_ = self._new_svm().fit(histograms, self.labels_[y], groups)

    def _classify(self, encoded: Floats) -> tuple[Ints, Floats]:
        return self.svm_.predict_with_proba(encoded)

    def _score_gradient(self, encoded: Floats) -> Floats:
        """By finite differences, since the SVM has no autograd."""
        codes = encoded.shape[1]
        shifted = encoded[:, None] + _STEP * np.eye(codes + 1, codes)
        scores = self._ratings(*self._classify(shifted.reshape(-1, codes))).scores.reshape(-1, codes + 1)
        return (scores[:, :-1] - scores[:, -1:]) / _STEP

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        arrays, facts = super().state()
        return arrays | self.svm_.state()[0], facts

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        super().restore(arrays, facts)
        self.svm_ = self._new_svm()
        self.svm_.labels_ = self.labels_
        self.svm_.restore({name: array for name, array in arrays.items() if not name.startswith("mix ")}, {})

"""The default movement method: augmentation, features, the classifier and its calibration."""

from copy import copy
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from groupwork.data.arrays import Ints
from groupwork.learning.estimator import Arrays, Inputs
from groupwork.learning.folds import inner_folds
from groupwork.movement.methods.features import Features, extract_features, kernel_weights
from groupwork.movement.methods.kernel_classifier import KernelClassifier
from groupwork.movement.methods.operating_curve import OperatingCurve
from groupwork.movement.methods.preprocessing import augmented, downsampled, gravity_aligned
from groupwork.movement.methods.recogniser import Recogniser, WindowScores, as_windows, margin
from groupwork.movement.windows import Windows

MAX_WINDOWS_FOR_TWO_COPIES = 6000
MAX_CALIBRATION_WINDOWS = 2000
FAMILIAR_SHARE = 0.9
"""The share of held-out people's correctly classified windows that count as familiar."""
ALWAYS_FAMILIAR = 0.6
"""A familiarity that always suffices, or very uniform training data would shut out everyone else."""
ADAPTED_DISCRIMINANT_SHARE = 1 / 3
_BATCH = 2048


@dataclass(eq=False, kw_only=True)
class KernelRecogniser(Recogniser):
    """A `KernelClassifier` on features of the three axes.

    Args:
        any_orientation: Give the same answer however the phone is turned, at some cost in accuracy.

    Attributes:
        adapted_curve_: What `curve_` becomes once the model is adapted to a student.
        is_adapted_: Whether it has been.
    """

    method = "kernel"

    any_orientation: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.adapted_curve_: OperatingCurve | None = None
        self.is_adapted_ = False

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        rng = np.random.default_rng(self.seed)
        features = self._training_features(as_windows(X), rng)
        self.classifier_ = KernelClassifier.fit(features, y, len(self.labels_), self.seed)
        sample = np.sort(rng.permutation(len(y))[:MAX_CALIBRATION_WINDOWS])
        self._calibrate(features[:, sample], y[sample], groups[sample])

    def _preprocessed(self, windows: Windows) -> Windows:
        return gravity_aligned(downsampled(windows)) if self.any_orientation else downsampled(windows)

    def _training_features(self, windows: Windows, rng: np.random.Generator) -> Features:
        """(copies, windows, features): of the windows as recorded, and of one or two augmented copies."""
        windows = self._preprocessed(windows)
        extra = 2 if len(windows) <= MAX_WINDOWS_FOR_TWO_COPIES else 1
        copies = [windows, *(augmented(windows, rng) for _ in range(extra))]
        if self.any_orientation:
            # The sign of the main axis of movement is often a toss-up, so the model learns both.
            copies[1] = gravity_aligned(copies[1]) * np.array([[1], [-1], [-1]], dtype=np.float32)
        return np.stack([extract_features(part) for part in copies])

    def _calibrate(self, features: Features, y: Ints, groups: Inputs) -> None:
        """Set the softmax's temperature and the least familiarity, on two inner folds of people."""
        self.inverse_temperature_, self.min_familiarity_ = 3.0, 0.4
        parts = []
        for train, test in inner_folds(groups, 2, self.seed):
            if len(test := test[np.isin(y[test], y[train])]):
                classifier = KernelClassifier.fit(features[:, train], y[train], len(self.labels_), self.seed)
                parts.append((*classifier.decision_function(features[0, test]), y[test]))
        if not parts:
            return
        scores, familiarity, truth = map(np.concatenate, zip(*parts, strict=True))
        if (correct := scores.argmax(axis=1) == truth).any():
            candidates = np.geomspace(0.05, 8, 30)
            of_truth = (softmax(scores * c, axis=1)[np.arange(len(truth)), truth] for c in candidates)
            log_likelihoods = [np.log(p + 1e-3).mean() for p in of_truth]
            self.inverse_temperature_ = float(candidates[np.argmax(log_likelihoods)])
            usual = float(np.quantile(familiarity[correct], 1 - FAMILIAR_SHARE))
            self.min_familiarity_ = min(usual, ALWAYS_FAMILIAR)

    def refitted(self, windows: Windows, y: Ints) -> Self:
        """A copy fitted on these windows alone, with this model's temperature and least familiarity."""
        model, features = copy(self), self._training_features(windows, np.random.default_rng(self.seed))
        model.classifier_ = KernelClassifier.fit(features, y, len(self.labels_), self.seed)
        return model

    def adapted(self, windows: Windows, y: Ints, *, every_label: bool) -> Self:
        """A copy that also knows one student's own example windows.

        With examples of `every_label` that the student will make, the copy leans on them more, and takes the
        thresholds that were measured for adapted models. Otherwise it keeps this model's.
        """
        model, features = copy(self), self._training_features(windows, np.random.default_rng(self.seed))
        share = ADAPTED_DISCRIMINANT_SHARE if every_label else 1.0
        model.classifier_ = self.classifier_.with_examples(
            np.concatenate(features), np.tile(y, len(features)), share
        )
        model.curve_ = self.adapted_curve_ if every_label else self.curve_
        model.adapted_curve_, model.is_adapted_ = None, True
        return model

    def _score_windows(self, windows: Windows) -> WindowScores:
        batches = (self._preprocessed(windows[at : at + _BATCH]) for at in range(0, len(windows), _BATCH))
        parts = (self.classifier_.decision_function(extract_features(batch)) for batch in batches)
        scores, familiarity = map(np.concatenate, zip(*parts, strict=True))
        return WindowScores(
            probabilities=softmax(scores * self.inverse_temperature_, axis=1),
            familiar=familiarity >= self.min_familiarity_,
            strength=margin(scores) * familiarity,
        )

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return asdict(self.classifier_), {
            "sharpness": self.inverse_temperature_,
            "familiar_from": self.min_familiarity_,
            "curve": self.curve_ and asdict(self.curve_),
            "adapted_curve": self.adapted_curve_ and asdict(self.adapted_curve_),
            "adapted": self.is_adapted_,
        }

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.classifier_ = KernelClassifier(**arrays)
        if self.classifier_.linear.shape != (len(kernel_weights()), len(self.labels_)):
            raise ValueError("its weights do not fit its features")
        self.inverse_temperature_ = float(facts["sharpness"])
        self.min_familiarity_ = float(facts["familiar_from"])
        self.curve_, self.adapted_curve_ = (
            OperatingCurve.from_record(facts[key]) if facts.get(key) else None
            for key in ("curve", "adapted_curve")
        )
        self.is_adapted_ = bool(facts.get("adapted"))

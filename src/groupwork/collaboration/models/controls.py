"""The controls that a rating model must beat: predictors that do not look at what students did."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from groupwork.data.arrays import Floats, Ints
from groupwork.data.timeline import Timeline
from groupwork.learning.cases import Control
from groupwork.learning.controls import OrdinalRegression
from groupwork.learning.estimator import Inputs, as_inputs

LENGTH_AND_SIZE = "task length and group size"
CODED_LAYERS = "which layers were coded"


def rating_controls(timelines: Sequence[Timeline]) -> dict[str, Control]:
    """The controls for these tasks, by name. The coded layers are one only if tasks differ in them."""
    length_and_size = np.array([(np.log1p(t.duration_s), len(t.students)) for t in timelines])
    controls = {LENGTH_AND_SIZE: Control(OrdinalRegression(), length_and_size)}
    by_layers = coded_layers_control(timelines)
    return controls | {CODED_LAYERS: by_layers} if len(set(by_layers.inputs)) > 1 else controls


def coded_layers_control(timelines: Sequence[Timeline]) -> Control:
    """A control that sees only which layers have any code in each task.

    People often code a further layer only for the tasks that went badly. Its mere presence then gives the
    rating away, whatever its codes are.
    """
    coded = [frozenset(name for name, track in t.tracks.items() if len(track.code)) for t in timelines]
    meaning = (
        "Some layers have codes only in tasks with certain ratings, which gives the rating away. "
        "Code every layer in every task, or choose layers with --layer."
    )
    return Control(CodedLayersRegression(), as_inputs(coded), meaning)


@dataclass(eq=False, kw_only=True)
class CodedLayersRegression(OrdinalRegression):
    """Ordinal regression on an indicator for each layer. Each case of `X` is a set of layers' names."""

    def _indicators(self, X: Inputs) -> Floats:
        return np.array([[name in coded for name in self.layers_] for coded in X], dtype=float)

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        self.layers_ = sorted(frozenset().union(*X))
        super()._fit(self._indicators(X), y, groups)

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        return super().predict_with_proba(self._indicators(X))

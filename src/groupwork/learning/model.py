"""What every model has, whether it was fitted or is a rubric's rule. This imports no scikit-learn."""

from abc import ABC
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from groupwork.data.errors import InputError

Inputs = NDArray[Any]
"""A row, or one object, for each case."""
Arrays = dict[str, NDArray[Any]]
Basis = Literal["rubric", "fitted", "simulated"]


@dataclass(eq=False, kw_only=True)
class Model(ABC):  # noqa: B024
    """A model's settings, which are its dataclass fields, and what it rests on.

    `Estimator` adds fitting. The two are apart because importing scikit-learn takes about a second, which
    rating a study by its rubric's rule should not have to wait for.

    Attributes:
        labels: The labels in their own order, perhaps with some that never occur. By default, the data's.
        seed: The same data and seed give the same model.
        labels_: The labels of the fitted model. Its methods work in indices into these.
        basis_: Whether it rests on the "rubric", was "fitted" on real data, or on "simulated" data.
        held_out_: Its held-out scores, as `Evaluation.record` gives them, if it has been tested.
    """

    analysis: ClassVar[str] = ""
    method: ClassVar[str] = ""

    labels: Sequence[str] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        self.labels_: NDArray[np.str_]
        self.basis_: Basis = "fitted"
        self.held_out_: dict[str, Any] | None = None

    def settings(self) -> dict[str, Any]:
        """The model's settings by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def caution(self) -> str | None:
        """What must be said wherever this model's output is shown, if anything."""
        if self.basis_ == "rubric":
            return None
        if self.basis_ == "simulated":
            return "This model was fitted on simulated data, and says nothing of real people."
        if self.held_out_ is None:
            return "This model has not been tested on data that it has not seen. Do not rely on its answers."
        return None if self.held_out_["beats_controls"] else str(self.held_out_["verdict"])


def as_inputs(X: Any) -> Inputs:
    """An array that folds can index: numbers stay numbers, and anything else is held as objects."""
    if isinstance(X, np.ndarray):
        return X
    if not isinstance(X, Iterable) or isinstance(X, str):
        raise InputError(
            "X needs a row or an object for each case. To rate a study, use assess(study, model)."
        )
    items = list(X) if not hasattr(X, "to_numpy") else list(X.to_numpy())
    if items and isinstance(items[0], np.ndarray | list) and len({np.shape(item) for item in items}) == 1:
        return np.asarray(items)
    return np.fromiter(items, dtype=object, count=len(items))

"""The base of every method: scikit-learn's conventions, and state that a model file can hold."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError, suggest

Inputs = NDArray[Any]
Arrays = dict[str, NDArray[Any]]
Basis = Literal["rubric", "fitted", "simulated"]


@dataclass(eq=False, kw_only=True)
class Estimator(ABC):
    """A method. Its dataclass fields are its settings; what it learns ends in an underscore.

    `X` has a row, or one object, for each case. `y` holds labels by name. `labels` fixes their order,
    and may list some that never occur. A subclass works in indices into `labels_`.
    """

    analysis: ClassVar[str] = ""
    method: ClassVar[str] = ""

    labels: Sequence[str] = ()
    seed: int = 0

    def __post_init__(self) -> None:
        self.basis_: Basis = "fitted"
        self.held_out_: dict[str, Any] | None = None

    @abstractmethod
    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        """Learn. Any inner folds must keep the cases of one of the `groups` together."""

    @abstractmethod
    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        """Each case's predicted label as an index, and (cases, labels) probabilities."""

    @abstractmethod
    def state(self) -> tuple[Arrays, dict[str, Any]]:
        """What was learned, as arrays and as JSON values. No names and no words of students."""

    @abstractmethod
    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        """Take back what `state` gave."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        names = [str(label) for label in y]
        self.labels_ = np.array(list(self.labels) or self._own_labels() or sorted(set(names)))
        index = {str(label): i for i, label in enumerate(self.labels_)}
        for name in sorted(set(names) - set(index)):
            raise InputError(f'"{name}" is not one of the labels. {suggest(name, index)}')
        truth = np.array([index[name] for name in names], dtype=np.int64)
        self._fit(as_inputs(X), truth, np.arange(len(truth)) if groups is None else np.asarray(groups))
        return self

    def _own_labels(self) -> list[str]:
        """The labels that the settings imply where `labels` is empty."""
        return []

    def predict(self, X: Any) -> NDArray[np.str_]:
        answers = self._answer_fitted(X)[0]
        return self.labels_[answers]

    def predict_proba(self, X: Any) -> Floats:
        """(cases, classes), in the order of `classes_`."""
        return self._answer_fitted(X)[1][:, np.argsort(self.labels_)]

    @property
    def classes_(self) -> NDArray[np.str_]:
        """The labels in the order of the alphabet, which scikit-learn's scorers take for granted."""
        return np.sort(self.labels_)

    def _answer_fitted(self, X: Any) -> tuple[Ints, Floats]:
        if not hasattr(self, "labels_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("This model has not been fitted. Call fit first, or use train.")
        return self.predict_with_proba(as_inputs(X))

    def score(self, X: Any, y: Any) -> float:
        """Accuracy."""
        return float(np.mean(self.predict(X) == np.asarray(y)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        self.__dict__.update(replace(self, **settings).get_params())
        return self

    def __sklearn_tags__(self) -> Any:
        # Importing scikit-learn takes longer than most commands do, so it is no base class.
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    @property
    def caution(self) -> str | None:
        """What must be said wherever this model's output is shown."""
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

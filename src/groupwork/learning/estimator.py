"""The base class of every method: a scikit-learn classifier whose state a model file can hold."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError, suggest
from groupwork.learning.model import Arrays, Inputs, Model, as_inputs

__all__ = ["Arrays", "Estimator", "Inputs", "as_inputs"]


@dataclass(eq=False, kw_only=True)
class Estimator(Model, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A method that can be fitted, evaluated and saved.

    A subclass is a dataclass whose fields are its settings. It writes `_fit`, `predict_with_proba`, `state`
    and `restore`, and keeps what it learns in attributes that end in an underscore.
    """

    @abstractmethod
    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        """Learn from indices into `labels_`. Any inner folds must keep each of the `groups` together."""

    @abstractmethod
    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        """Each case's predicted label as an index into `labels_`, and (cases, labels) probabilities.

        The prediction may allow for rare labels, and so need not be the most probable one.
        """

    @abstractmethod
    def state(self) -> tuple[Arrays, dict[str, Any]]:
        """What was learned, as arrays and as JSON values, with no names and no words of students."""

    @abstractmethod
    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        """Set what was learned from the arrays and JSON values that `state` gave."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the model, and return it.

        Args:
            X: A row, or one object, for each case.
            y: Each case's label, by name.
            groups: Each case's group or person, which tuning never splits. By default each case is its own.
        """
        names = [str(label) for label in y]
        self.labels_ = np.array(list(self.labels) or self._own_labels() or sorted(set(names)))
        index = {str(label): i for i, label in enumerate(self.labels_)}
        if unknown := set(names) - set(index):
            raise InputError(f'"{min(unknown)}" is not one of the labels. {suggest(min(unknown), index)}')
        truth = np.array([index[name] for name in names], dtype=np.int64)
        self._fit(as_inputs(X), truth, np.arange(len(truth)) if groups is None else np.asarray(groups))
        return self

    def _own_labels(self) -> list[str]:
        """Hook: the labels that the other settings imply, such as a rubric's scale, if `labels` is empty."""
        return []

    def predict(self, X: Any) -> NDArray[np.str_]:
        """Each case's predicted label, by name."""
        check_is_fitted(self)
        return self.labels_[self.predict_with_proba(as_inputs(X))[0]]

    def predict_proba(self, X: Any) -> Floats:
        """(cases, classes) probabilities, in the order of `classes_`."""
        check_is_fitted(self)
        return self.predict_with_proba(as_inputs(X))[1][:, np.argsort(self.labels_)]

    @property
    def classes_(self) -> NDArray[np.str_]:
        """The labels in the order of the alphabet, which scikit-learn's scorers take for granted."""
        return np.sort(self.labels_)

    def set_params(self, **settings: Any) -> Self:
        """Change settings, and check them as the constructor does."""
        super().set_params(**settings)
        self.__dict__.update(replace(self).settings())
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

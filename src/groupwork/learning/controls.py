"""The simple models that controls use, and controls made from a column of the data, such as the task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError, choose
from groupwork.learning.cases import Cases, Control
from groupwork.learning.estimator import Arrays, Estimator, Inputs
from groupwork.learning.methods.ordinal import (
    THRESHOLD_SD,
    even_thresholds,
    fit_ordinal,
    level_probabilities,
    matched_cuts,
)

MOST_CATEGORIES = 30


def with_column_controls(cases: Cases, columns: str | Sequence[str]) -> Cases:
    """The cases with a further control for each of these columns of `cases.ids`."""
    controls = dict(cases.controls)
    for spelling in [columns] if isinstance(columns, str) else columns:
        column = choose(spelling, cases.ids.columns, "a column to use as a control")
        if column == cases.unit:
            raise InputError(
                f'"{column}" is held out, so the test cases have none of the values that a control could '
                "learn. Choose another column for --control."
            )
        controls[f'the column "{column}"'] = Control(
            OrdinalRegression() if cases.ordered else LogisticControl(),
            _column_features(cases.ids[column]),
            f'"{column}" alone predicts the labels, so the model may only have learned to recognise it.',
        )
    return replace(cases, controls=controls)


def _column_features(column: pl.Series) -> Floats:
    """(cases, features): the column as a number if it is one, and an indicator for each common value.

    A numeric column with many values gets no indicators. No label is seen here, so nothing leaks.
    """
    text = column.cast(pl.String).str.strip_chars()
    numbers = text.cast(pl.Float64, strict=False)
    is_numeric = numbers.is_finite().sum() == text.count() > 0
    features = [numbers.fill_null(strategy="mean").to_numpy()] if is_numeric else []
    if not is_numeric or text.n_unique() <= MOST_CATEGORIES:
        counts = text.drop_nulls().rename("value").value_counts().filter(pl.col("count") > 1)
        common = counts.sort("count", "value", descending=True)["value"].head(MOST_CATEGORIES)
        features += [text.eq_missing(value).to_numpy() for value in common]
    if not features or text.n_unique() < 2:
        raise InputError(
            f'"{column.name}" cannot be a control: it needs numbers that vary, or two or more values that '
            "recur. Choose another column for --control."
        )
    return np.column_stack(features).astype(float)


@dataclass(eq=False, kw_only=True)
class _ControlEstimator(Estimator):
    """A control is fitted on each fold and then dropped, so it has no model file."""

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        raise TypeError("A control is never saved.")

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        raise TypeError("A control is never saved.")


@dataclass(eq=False, kw_only=True)
class OrdinalRegression(_ControlEstimator):
    """Cumulative-logit regression on a few numeric columns, as a control for ratings."""

    method = "ordinal regression"

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        # A constant column gets an infinite spread, and so no weight.
        centre, spread = X.mean(axis=0), np.where(X.std(axis=0) > 1e-9, X.std(axis=0), np.inf)
        thresholds = even_thresholds(len(self.labels_))
        prior_sd = np.r_[np.ones(X.shape[1]), np.full(len(thresholds), THRESHOLD_SD)]
        fit = fit_ordinal((X - centre) / spread, y, np.r_[np.zeros(X.shape[1]), thresholds], prior_sd)
        self.coefficients_ = fit.coefficients / spread
        self.thresholds_ = fit.thresholds + centre @ self.coefficients_
        self.cuts_ = matched_cuts(X @ self.coefficients_, y, self.thresholds_)

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        scores = X @ self.coefficients_
        return np.searchsorted(self.cuts_, scores), level_probabilities(scores, self.thresholds_)


@dataclass(eq=False, kw_only=True)
class LogisticControl(_ControlEstimator):
    """Logistic regression with balanced classes, as a control for labels that have no order."""

    method = "logistic regression"

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        from sklearn.dummy import DummyClassifier
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        regression = LogisticRegression(class_weight="balanced", max_iter=1000)
        classifier = regression if len(np.unique(y)) > 1 else DummyClassifier()
        self.pipeline_ = make_pipeline(StandardScaler(), classifier).fit(X, y)

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        probabilities = np.zeros((len(X), len(self.labels_)))
        probabilities[:, self.pipeline_.classes_] = self.pipeline_.predict_proba(X)
        return probabilities.argmax(axis=1), probabilities

"""Factories for the detectors that have no typed functions yet. See `learning/experiment.py`."""

from collections.abc import Callable
from typing import Any

from groupwork.learning.experiment import Experiment, Method, Plan
from groupwork.learning.scores import Evaluation
from groupwork.reports.comparison import Comparison, compare_plan


def evaluating(experiment: Callable[..., Experiment[Method]]) -> Callable[..., Evaluation]:
    def evaluate(
        data: Any,
        method: str | None = None,
        *,
        hold_out: str | None = None,
        folds: int | None = None,
        jobs: int | None = None,
        test: Any = None,
        **options: Any,
    ) -> Evaluation:
        """Scores on units held out, or on `test`, beside controls. `options` are `experiment`'s."""
        first = experiment(data, method, **options)
        tested = None if test is None else experiment(test, method, **options | first.test_options).cases
        return first.evaluate(hold_out, folds, jobs, tested)

    return evaluate


def training(experiment: Callable[..., Experiment[Method]]) -> Callable[..., Method]:
    def train(
        data: Any,
        method: str | None = None,
        *,
        hold_out: str | None = None,
        folds: int | None = None,
        jobs: int | None = None,
        **options: Any,
    ) -> Method:
        """A model fitted on all the data, carrying its held-out scores. `options` are `experiment`'s."""
        return experiment(data, method, **options).train(hold_out, folds, jobs)[0]

    return train


def comparing(plan: Callable[..., Plan[Method]]) -> Callable[..., Comparison]:
    def compare(
        data: Any,
        *,
        hold_out: str | None = None,
        folds: int | None = None,
        jobs: int | None = None,
        **options: Any,
    ) -> Comparison:
        """Every method on the same folds. `options` are `plan`'s."""
        return compare_plan(plan(data, **options), hold_out, folds, jobs)

    return compare

"""`evaluate`, `train` and `compare` for an analysis, made from its `experiment` and its `plan`."""

from collections.abc import Callable
from typing import Any

from groupwork.data.extras import MissingExtraError
from groupwork.learning.experiment import Experiment, Method, Plan
from groupwork.learning.parallel import progress
from groupwork.learning.resume import resumable
from groupwork.learning.scores import Evaluation
from groupwork.reports.compared import Comparison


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
        tested = None if test is None else experiment(test, method, **options | first.reading).cases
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


@resumable()
def compare_plan(
    plan: Plan[Method], hold_out: str | None = None, folds: int | None = None, jobs: int | None = None
) -> Comparison:
    """Evaluate every row of the plan on the same folds. A builder that stands in two tables runs once."""
    done: dict[Callable[[], Experiment[Method]], Evaluation] = {}
    tables: dict[str, dict[str, Evaluation]] = {}
    left_out = {}
    rows = [(title, name, build) for title, own in plan.items() for name, build in own.items()]
    for title, name, build in progress(rows, len(rows), "Comparing", alike=False):
        try:
            if build not in done:
                done[build] = build().evaluate(hold_out, folds, jobs)
            tables.setdefault(title, {})[name] = done[build]
        except MissingExtraError as error:
            left_out[name] = str(error)
    if not tables:
        raise MissingExtraError(*dict.fromkeys(left_out.values()))
    return Comparison(tables, left_out)

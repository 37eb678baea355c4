"""Cross-validation, for every analysis: fit without some groups or people, then predict them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError
from groupwork.data.words import count
from groupwork.learning.cache import current_run, encoding_once
from groupwork.learning.cases import Cases
from groupwork.learning.folds import Fold, unit_folds
from groupwork.learning.jobs.parallel import on_cores, run_jobs
from groupwork.learning.jobs.resume import Checkpoint, resumable
from groupwork.learning.model import Inputs
from groupwork.learning.scores import MAJORITY, Evaluation

if TYPE_CHECKING:
    from groupwork.learning.estimator import Estimator

Method = TypeVar("Method", bound="Estimator")
FoldResult = tuple[Ints, Floats, Floats]
"""A fold's predictions, its probabilities, and the validation loss by which settings are chosen."""
FoldRunner = Callable[[Any, Inputs, Inputs, Ints, Fold], FoldResult]


@runtime_checkable
class Searching(Protocol):
    """A method whose `fit` keeps, of several settings, the one with the lowest `validation_loss_`.

    An evaluation makes the same choice, but runs each setting of each fold as a job of its own.
    """

    def candidates(self) -> Sequence["Estimator"]: ...


def fit_and_predict(
    method: "Estimator", inputs: Inputs, names: Inputs, units: Ints, fold: Fold
) -> FoldResult:
    """Fit a copy of the method on a fold's training cases, and predict its test cases."""
    train, test = fold
    fitted = replace(method).fit(inputs[train], names[train], units[train])
    return *fitted.predict_with_proba(inputs[test]), np.array([getattr(fitted, "validation_loss_", 0.0)])


@resumable()
@encoding_once()
def evaluate(
    estimator: "Estimator",
    cases: Cases,
    folds: int | None = None,
    jobs: int | None = None,
    runner: FoldRunner = fit_and_predict,
) -> Evaluation:
    """Cross-validate a method and each of its controls, on the same folds.

    Args:
        estimator: The method. It is copied for each fold, and stays as it is.
        cases: The labelled data, with its controls.
        folds: How many folds; see `outer_folds`.
        jobs: How many cores to use. By default the method's own `jobs` attribute if it has one, else all
            cores once the first folds have shown that this pays.
        runner: What runs one of the method's folds.
    """
    started = time.perf_counter()
    _check_labels(cases)
    splits = outer_folds(cases, folds, estimator.seed)
    tested = np.sort(np.concatenate([test for _, test in splits]))
    cross_validate = partial(_cross_validate, cases, splits, jobs)
    predicted, probabilities = cross_validate(estimator, cases.inputs, f"Testing {estimator.method}", runner)

    # One label for all folds: each fold's own would lean away from its test cases, and score below chance.
    trained_on = np.unique(np.concatenate([train for train, _ in splits]))
    commonest = np.full(len(tested), np.bincount(cases.truth[trained_on]).argmax())
    controls: dict[str, tuple[Ints, Floats | None]] = {MAJORITY: (commonest, None)}
    for name, control in cases.controls.items():
        controls[name] = cross_validate(control.estimator, control.inputs, name, fit_and_predict)

    by_default_unit = cases.held_out_by(cases.default_unit)
    units, overlaps = by_default_unit.units, _overlap_notes(by_default_unit, splits)
    leaked = sum(int(np.isin(units[test], units[train]).sum()) for train, test in splits)
    return Evaluation(
        method=estimator.method,
        cases=cases,
        tested=tested,
        predicted=predicted,
        probabilities=probabilities,
        controls=controls,
        folds=len(splits),
        seed=estimator.seed,
        notes=(*cases.notes, *overlaps.values()),
        people_overlap="person" in overlaps,
        leaked_share=leaked / len(tested),
        seconds=time.perf_counter() - started,
    )


def _cross_validate(
    cases: Cases,
    splits: list[Fold],
    jobs: int | None,
    method: "Estimator",
    inputs: Inputs,
    title: str,
    runner: FoldRunner,
) -> tuple[Ints, Floats]:
    """The held-out predictions and probabilities of one method or control, in the order of the cases."""
    method = replace(method, labels=cases.labels)
    candidates = method.candidates() if isinstance(method, Searching) else [method]
    data = (inputs, cases.names, cases.units)
    results = run_jobs(
        partial(_run_fold, current_run(), runner, *data),
        list(product(splits, candidates)),
        title,
        jobs or getattr(method, "jobs", None),
        Checkpoint(runner.__qualname__, method, data, splits),
    )
    best_of_each_fold = [
        min(results[start : start + len(candidates)], key=lambda result: result[2][0])
        for start in range(0, len(results), len(candidates))
    ]
    predicted, probabilities, _ = zip(*best_of_each_fold, strict=True)
    order = np.argsort(np.concatenate([test for _, test in splits]))
    return np.concatenate(predicted)[order], np.concatenate(probabilities)[order]


@resumable()
@encoding_once()
def train(
    estimator: Method, cases: Cases, folds: int | None = None, jobs: int | None = None
) -> tuple[Method, Evaluation | None]:
    """Evaluate a method, then fit it on all cases and give it the scores. One unit alone gets no scores."""
    if not len(cases.truth):
        _check_labels(cases)
    testable = len(np.unique(cases.units)) > 1 and len(np.unique(cases.truth)) > 1
    evaluation = evaluate(estimator, cases, folds, jobs) if testable else None
    with on_cores(jobs):
        model = replace(estimator, labels=cases.labels).fit(cases.inputs, cases.names, cases.units)
    model.basis_ = "simulated" if cases.simulated else "fitted"
    model.held_out_ = evaluation.record() if evaluation else None
    return model, evaluation


def outer_folds(cases: Cases, folds: int | None, seed: int) -> list[Fold]:
    """The data's own split if it has one and no folds are asked for, else folds of whole units."""
    if folds is None and "split" in cases.ids and cases.ids["split"].null_count() < len(cases.ids):
        test = cases.ids["split"].str.to_lowercase().eq_missing("test").to_numpy()
        if test.all() or not test.any():
            raise InputError(
                'The "split" column needs both "train" and "test" rows. Add them, or use --folds.'
            )
        return [(np.flatnonzero(~test), np.flatnonzero(test))]
    if len(np.unique(cases.units)) < 2:
        raise InputError(
            f"A held-out score needs labelled data from more than one {cases.unit}; there is only one."
        )
    # Training cases go in the order of their units, not of their names: the order matters to a network.
    return [
        (train[np.argsort(cases.units[train], kind="stable")], test)
        for train, test in unit_folds(cases.units, folds, seed)
    ]


def _check_labels(cases: Cases) -> None:
    if len(labels := np.unique(cases.names)) < 2:
        fault = f'Every case has the label "{labels[0]}"' if len(labels) else "No case has a label"
        raise InputError(f"{fault}. Learning needs examples of two or more labels.")


def _run_fold(
    run: str | None,
    runner: FoldRunner,
    inputs: Inputs,
    names: Inputs,
    units: Ints,
    job: tuple[Fold, "Estimator"],
) -> FoldResult:
    """One job, perhaps in a worker process, which joins the `run` so as to reuse its encodings."""
    fold, method = job
    with encoding_once(run):
        return runner(method, inputs, names, units, fold)


def _overlap_notes(cases: Cases, splits: list[Fold]) -> dict[str, str]:
    """A warning for units, and one for people, if any are on both sides of a split. Keyed by the noun."""
    members = {cases.unit: [[unit] for unit in cases.units.tolist()], "person": cases.people or []}
    notes = {}
    for noun, by_case in members.items():
        both = set()
        for train, test in splits if by_case else ():
            both |= {name for i in train for name in by_case[i]} & {name for i in test for name in by_case[i]}
        if both:
            who = count(len(both), noun, "people" if noun == "person" else None)
            notes[noun] = f"Both the training and the test data hold {who}, so the scores may be too high."
    return notes

"""The one evaluation loop: fit without some groups or people, then predict them."""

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
from groupwork.learning.jobs.resume import Finished, resumable
from groupwork.learning.model import Inputs
from groupwork.learning.scores import MAJORITY, Evaluation

if TYPE_CHECKING:
    from groupwork.learning.estimator import Estimator

Method = TypeVar("Method", bound="Estimator")
FoldResult = tuple[Ints, Floats, Floats]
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
    """A fold's predictions and probabilities, and the loss by which settings are chosen."""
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
    trial: FoldRunner = fit_and_predict,
) -> Evaluation:
    """Held-out predictions of the method and of each control, on the same folds.

    A method known to be slow has an attribute `jobs`, which takes the place of timing its first folds.
    """
    started = time.perf_counter()
    _check_labels(cases)
    splits = outer_folds(cases, folds, estimator.seed)
    tested = np.concatenate([test for _, test in splits])
    order, own = np.argsort(tested), cases.held_out_by(cases.default_unit)
    units, shared = own.units, _overlaps(own, splits)

    def held_out(
        method: "Estimator", inputs: Inputs, title: str, trial: FoldRunner = fit_and_predict
    ) -> tuple[Ints, Floats]:
        method = replace(method, labels=cases.labels)
        settings = method.candidates() if isinstance(method, Searching) else [method]
        data, items = (inputs, cases.names, cases.units), list(product(splits, settings))
        outcomes = run_jobs(
            partial(_job, current_run(), trial, *data),
            items,
            title,
            jobs or getattr(method, "jobs", None),
            Finished(trial.__qualname__, method, data, splits),
        )
        chosen = [
            min(outcomes[at : at + len(settings)], key=lambda outcome: outcome[2][0])
            for at in range(0, len(items), len(settings))
        ]
        predicted, probabilities, _ = zip(*chosen, strict=True)
        return np.concatenate(predicted)[order], np.concatenate(probabilities)[order]

    predicted, probabilities = held_out(estimator, cases.inputs, f"Testing {estimator.method}", trial)
    # One label for all folds: each fold's own would lean away from its test cases, and score below chance.
    trained_on = np.unique(np.concatenate([train for train, _ in splits]))
    controls = {MAJORITY: (np.full(len(tested), np.bincount(cases.truth[trained_on]).argmax()), None)}
    return Evaluation(
        method=estimator.method,
        cases=cases,
        tested=tested[order],
        predicted=predicted,
        probabilities=probabilities,
        controls=controls
        | {name: held_out(c.estimator, c.inputs, name) for name, c in cases.controls.items()},
        folds=len(splits),
        seed=estimator.seed,
        notes=(*cases.notes, *shared.values()),
        same_people="person" in shared,
        seen_before=sum(int(np.isin(units[test], units[train]).sum()) for train, test in splits)
        / len(tested),
        seconds=time.perf_counter() - started,
    )


@resumable()
@encoding_once()
def train(
    estimator: Method, cases: Cases, folds: int | None = None, jobs: int | None = None
) -> tuple[Method, Evaluation | None]:
    """The method fitted on all cases, carrying its held-out scores; with a single unit there are none."""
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
    if len(found := np.unique(cases.names)) < 2:
        held = f'Every case has the label "{found[0]}"' if len(found) else "No case has a label"
        raise InputError(f"{held}. Learning needs examples of two or more labels.")


def _job(
    run: str | None,
    trial: FoldRunner,
    inputs: Inputs,
    names: Inputs,
    units: Ints,
    item: tuple[Fold, "Estimator"],
) -> FoldResult:
    with encoding_once(run):
        return trial(item[1], inputs, names, units, item[0])


def _overlaps(cases: Cases, splits: list[Fold]) -> dict[str, str]:
    """What to say, by noun, where the same unit or person is on both sides of a split."""
    members = {cases.unit: [[unit] for unit in cases.units.tolist()], "person": cases.people or []}
    notes = {}
    for noun, of_case in members.items():
        both = set()
        for train, test in splits if of_case else ():
            both |= {name for i in train for name in of_case[i]} & {name for i in test for name in of_case[i]}
        if both:
            who = count(len(both), noun, "people" if noun == "person" else None)
            notes[noun] = f"Both the training and the test data hold {who}, so the scores may be too high."
    return notes

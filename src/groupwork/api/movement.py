"""Body movements from phones: training, scoring and comparing, and all else that the analysis offers."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from groupwork.api.workflows import comparing, evaluating, training
from groupwork.data.errors import InputError
from groupwork.data.words import listing
from groupwork.formats.study.source import File
from groupwork.learning.cases import Cases
from groupwork.learning.experiment import Experiment, Plan
from groupwork.learning.scores import Evaluation
from groupwork.movement import CONFIDENCE, SEGMENT_S
from groupwork.movement.cases import movement_cases
from groupwork.movement.evaluation import MovementEvaluation
from groupwork.movement.events import scores as untrained
from groupwork.movement.labels import LABEL_SETS, one_name_each, paper_name
from groupwork.movement.methods.recogniser import Recogniser
from groupwork.movement.methods.registry import METHODS, load_model
from groupwork.movement.prediction import Prediction, import_files, predict, read_motion
from groupwork.movement.readers.samples import checked_samples, read_samples

__all__ = [
    "METHODS",
    "Prediction",
    "compare",
    "evaluate",
    "experiment",
    "false_events",
    "grow",
    "import_files",
    "load_model",
    "plan",
    "predict",
    "read_motion",
    "train",
]

Data = File | pl.DataFrame
"""A folder with samples.parquet, such a table's file, or the table itself."""
Labels = str | Iterable[str] | None


class MovementExperiment(Experiment[Recogniser]):
    """Its evaluations show their confusion matrix."""

    def _with_tables(self, found: Evaluation) -> Evaluation:
        return MovementEvaluation.of(found)


def _samples(data: Data) -> pl.DataFrame:
    samples = checked_samples(data) if isinstance(data, pl.DataFrame) else read_samples(Path(data))
    return samples.with_columns(one_name_each(samples["label"]))


def _method(name: str | None, any_orientation: bool, seed: int) -> Recogniser:
    method = METHODS(name)(seed=seed)
    # The paper's methods see only the norm, which is the same at any angle.
    return method.set_params(any_orientation=any_orientation) if method.method == "kernel" else method


def experiment(
    data: Data,
    method: str | None = None,
    *,
    labels: Labels = None,
    any_orientation: bool = False,
    segment_s: float = SEGMENT_S,
    seed: int = 0,
) -> Experiment[Recogniser]:
    """A method with its data, ready to `evaluate()` or `train()`.

    `labels` is "communicative", "casual" or "all" for the paper's sets, or the labels to keep.
    """
    return MovementExperiment(
        _method(method, any_orientation, seed), movement_cases(_samples(data), labels, segment_s)
    )


def plan(
    data: Data, *, labels: Labels = None, segment_s: float = SEGMENT_S, seed: int = 0
) -> Plan[Recogniser]:
    """Every method, in a table for each of the paper's sets that the data has, or else in one."""
    samples = _samples(data)
    found = set(map(paper_name, samples["label"].unique()))
    sets = {
        f"{name.capitalize()} movements": name
        for name, members in LABEL_SETS.items()
        if found >= set(members)
    }
    tables: dict[str, Labels] = {"Movements": labels} if labels or not sets else {**sets}

    @cache
    def cases(title: str) -> Cases:
        return movement_cases(samples, tables[title], segment_s)

    def build(title: str, name: str, any_orientation: bool) -> Experiment[Recogniser]:
        return MovementExperiment(_method(name, any_orientation, seed), cases(title))

    rows = {"kernel": ("kernel", False), "kernel, any orientation": ("kernel", True)}
    rows["spectrum-cnn"] = ("spectrum-cnn", False)
    if samples["subject"].n_unique() > 11:  # With ten people to learn from, the ensemble is that one CNN.
        rows["spectrum-ensemble"] = ("spectrum-ensemble", False)
    return {title: {row: partial(build, title, *how) for row, how in rows.items()} for title in tables}


evaluate, train, compare = evaluating(experiment), training(experiment), comparing(plan)


def grow(
    model: Recogniser | File, data: Data, jobs: int | None = None
) -> tuple[Recogniser, Evaluation | None]:
    """The paper's ensemble with a further member for each batch of new people, scored on them held out."""
    model = model if isinstance(model, Recogniser) else load_model(model)
    if model.method == "kernel":
        raise InputError(
            "Only spectrum-cnn and spectrum-ensemble models grow. Train this one again on all the data."
        )
    from groupwork.movement.methods.spectrum import Growth, SpectrumCNN

    assert isinstance(model, SpectrumCNN)
    cases, known = movement_cases(_samples(data)), model.labels_.tolist()
    if set(cases.labels) != set(known):
        raise InputError(
            f"A new member needs the model's own labels, {listing(known, 12)}; "
            f"the new data has {listing(cases.labels, 12)}."
        )
    growth = Growth(**model.get_params(), earlier=tuple(model.members_))
    truth = np.array([known.index(label) for label in cases.labels])[cases.truth]
    note = "These scores hold only if the model's earlier members saw none of these people."
    cases = replace(cases, labels=tuple(known), truth=truth, notes=(*cases.notes, note))
    return MovementExperiment(growth, cases).train(jobs=jobs)


def false_events(
    data: Data,
    method: str | None = None,
    *,
    any_orientation: bool = False,
    confidence: float = CONFIDENCE,
    seed: int = 0,
) -> untrained.FalseEvents:
    """What `predict` reports on movements and people that are both held out from training."""
    samples = _samples(data)
    return untrained.false_events(
        _method(method, any_orientation, seed), movement_cases(samples), samples, confidence
    )

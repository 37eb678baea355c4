"""The experiments behind `train`, `evaluate`, `compare` and `grow`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, partial

import numpy as np
import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.words import listing, natural_key
from groupwork.learning.experiment import Experiment, Plan
from groupwork.learning.jobs.parallel import on_cores
from groupwork.learning.scores import Evaluation
from groupwork.movement import SEGMENT_S
from groupwork.movement.cases import movement_cases
from groupwork.movement.events.thresholds import set_thresholds
from groupwork.movement.labels import LABEL_SETS, LabelChoice, chosen_labels, paper_name
from groupwork.movement.methods.kernel import KernelRecogniser
from groupwork.movement.methods.recogniser import Recogniser
from groupwork.movement.methods.registry import METHODS
from groupwork.movement.readers.samples import LabelledRecording, labelled_recordings, recording_details

# With ten people to learn from and one held out, the paper's ensemble is a single CNN.
_MIN_PEOPLE_FOR_ENSEMBLE = 12


@dataclass(frozen=True, eq=False, repr=False)
class MovementEvaluation(Evaluation):
    """Held-out scores that also show their confusion matrix, as the paper does."""

    def further_tables(self) -> dict[str, tuple[list[str], list[list[str]]]]:
        counts = self.unit_confusions().sum(axis=0).astype(int).tolist()
        rows = [
            [
                f"{i + 1} {label}",
                *(str(n or ".") for n in row),
                f"{row[i] / sum(row):.0%}" if any(row) else "",
            ]
            for i, (label, row) in enumerate(zip(self.cases.labels, counts, strict=True))
        ]
        titles = ["Made", *(str(i + 1) for i in range(len(rows))), "Right"]
        return {"What each movement was taken for": (titles, rows)}


@dataclass(frozen=True, eq=False)
class MovementExperiment(Experiment[Recogniser]):
    """An experiment on windows. `recordings` are those that the windows were cut from."""

    recordings: Sequence[LabelledRecording] = ()

    def train(
        self, hold_out: str | None = None, folds: int | None = None, jobs: int | None = None
    ) -> tuple[Recogniser, Evaluation | None]:
        """The fitted model and its held-out scores. The default method's thresholds are set too."""
        model, evaluation = super().train(hold_out, folds, jobs)
        if isinstance(model, KernelRecogniser):
            with on_cores(jobs):
                set_thresholds(model, self.cases, self.recordings)
        if evaluation and model.curve_:
            evaluation = replace(evaluation, notes=(*evaluation.notes, model.curve_.describe()))
        return model, evaluation

    def _with_tables(self, found: Evaluation) -> Evaluation:
        return MovementEvaluation(**{field.name: getattr(found, field.name) for field in fields(Evaluation)})


def make_method(name: str | None, any_orientation: bool, seed: int) -> Recogniser:
    """An unfitted method. The paper's methods see only the norm, so orientation never matters to them."""
    method = METHODS(name)(seed=seed)
    return (
        replace(method, any_orientation=any_orientation) if isinstance(method, KernelRecogniser) else method
    )


def build_experiment(
    method: Recogniser, samples: pl.DataFrame, labels: LabelChoice = None, segment_s: float = SEGMENT_S
) -> MovementExperiment:
    """The method with the windows of the chosen labels' recordings."""
    kept = chosen_labels(sorted(samples["label"].unique(), key=natural_key), labels)
    samples = samples.filter(pl.col("label").is_in(kept))
    recordings = labelled_recordings(samples)
    cases = movement_cases(recordings, segment_s, recording_details(samples))
    return MovementExperiment(method, cases, recordings=recordings)


def comparison_plan(
    samples: pl.DataFrame, labels: LabelChoice, segment_s: float, seed: int
) -> Plan[Recogniser]:
    """Every method, in a table for each of the paper's label sets that the data has, or else in one."""
    present = set(map(paper_name, samples["label"].unique()))
    tables: dict[str, LabelChoice] = {
        f"{name.capitalize()} movements": name
        for name, members in LABEL_SETS.items()
        if present >= set(members)
    }
    if labels or not tables:
        tables = {"Movements": labels}

    @cache
    def table_data(title: str) -> MovementExperiment:
        return build_experiment(KernelRecogniser(), samples, tables[title], segment_s)

    def build(title: str, name: str, any_orientation: bool) -> MovementExperiment:
        return replace(table_data(title), estimator=make_method(name, any_orientation, seed))

    rows = {
        "kernel": ("kernel", False),
        "kernel, any orientation": ("kernel", True),
        "spectrum-cnn": ("spectrum-cnn", False),
    }
    if samples["subject"].n_unique() >= _MIN_PEOPLE_FOR_ENSEMBLE:
        rows["spectrum-ensemble"] = ("spectrum-ensemble", False)
    return {title: {row: partial(build, title, *how) for row, how in rows.items()} for title in tables}


def growth_experiment(model: Recogniser, samples: pl.DataFrame) -> MovementExperiment:
    """The experiment that keeps the members of the paper's ensemble, and adds more for these people."""
    if isinstance(model, KernelRecogniser):
        raise InputError(
            "Only spectrum-cnn and spectrum-ensemble models grow. Train this one again on all the data."
        )
    from groupwork.movement.methods.spectrum import GrowingEnsemble, SpectrumCNN

    assert isinstance(model, SpectrumCNN)
    cases, known = build_experiment(model, samples).cases, model.labels_.tolist()
    if set(cases.labels) != set(known):
        raise InputError(
            f"A new member needs the model's own labels, {listing(known, 12)}; "
            f"the new data has {listing(cases.labels, 12)}."
        )
    ensemble = GrowingEnsemble(**model.get_params(), earlier=tuple(model.members_))
    truth = np.array([known.index(label) for label in cases.labels])[cases.truth]
    note = "These scores hold only if the model's earlier members saw none of these people."
    cases = replace(cases, labels=tuple(known), truth=truth, notes=(*cases.notes, note))
    return MovementExperiment(ensemble, cases)

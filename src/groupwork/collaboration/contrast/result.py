"""The result of comparing conditions, and the steps that lead to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from groupwork.collaboration.contrast.comparisons import Comparisons
from groupwork.collaboration.contrast.design import Design, find_design
from groupwork.collaboration.contrast.estimation import (
    Difference,
)
from groupwork.collaboration.contrast.measures import TaskMeasures, study_measures, task_facts
from groupwork.collaboration.contrast.variance import variance_shares
from groupwork.collaboration.findings import SIMULATED, Findings, TextTable
from groupwork.collaboration.rating.drafts import draft_cautions
from groupwork.collaboration.rating.pipeline import rate_study
from groupwork.collaboration.rating.study import RatedStudy
from groupwork.data.errors import InputError, suggest
from groupwork.data.frames import ResultTable
from groupwork.data.pseudonyms import Pseudonyms
from groupwork.data.selection import IS_DRAFT, Selection
from groupwork.data.study import TASK, Study
from groupwork.data.words import count, listing, normalise_name, software
from groupwork.reports.charts import Chart


@dataclass(frozen=True, eq=False, repr=False)
class Contrast(Findings):
    """What `contrast` returns. `measures` lists each difference, and `design` says how it was tested."""

    title = "Do the conditions differ?"
    prefix = "contrast"

    rated: RatedStudy
    comparisons: Comparisons

    @property
    def design(self) -> Design:
        return self.comparisons.design

    @property
    def measures(self) -> list[Difference]:
        return self.comparisons.differences

    @property
    def summary(self) -> list[str]:
        return self.comparisons.sentences("measure")

    @property
    def cautions(self) -> list[str]:
        study, cautions = self.rated.study, []
        if study.simulated:
            cautions.append(SIMULATED)
        if any(name.endswith("by the rule") for name in self._ratings):
            cautions += draft_cautions([task.drafts for task in self.rated.tasks]) or [self.rated.rests_on]
        if self.rated.selection.events(study).select(IS_DRAFT.any()).item():
            cautions.append(
                "Some codes are a model's drafts, so a difference may be one in the model's errors."
            )
        return cautions + self.design.cautions

    @property
    def notes(self) -> list[str]:
        return [*self.rated.study.notes, *self.design.notes]

    @property
    def _ratings(self) -> list[str]:
        return [name for name in self.comparisons.values if name.startswith("rating: ")]

    @cached_property
    def _variance_shares(self) -> dict[str, dict[str, float | None]]:
        keys = ("between_classes", "between_groups")
        return {
            name: dict(zip(keys, variance_shares(self.design, values), strict=True))
            for name, values in self.comparisons.values.items()
        }

    def table(self) -> pl.DataFrame:
        """A row for each measure and condition, with the shares of variance between classes and groups."""
        shares = pl.DataFrame(
            [self._variance_shares[d.name] for d in self.measures], infer_schema_length=None
        )
        return ResultTable(self.comparisons.table().hstack(shares.cast(pl.Float64)))

    def to_polars(self) -> pl.DataFrame:
        """The same table as `table()`."""
        return self.table()

    def task_values(self) -> pl.DataFrame:
        """A row for each task, with its class, its condition and each measure: for a model of your own."""
        tasks = self.design.tasks if self.design.class_column else self.design.tasks.drop("class")
        return ResultTable(tasks.hstack(pl.DataFrame(self.comparisons.values).fill_nan(None)).sort(TASK))

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"differences": self.table(), "task-values": self.task_values()}

    def text_tables(self) -> list[TextTable]:
        tables = self.comparisons.text_tables("measure", self.measures)
        rows = [
            [name, *("" if share is None else f"{share:.0%}" for share in shares.values())]
            for name, shares in self._variance_shares.items()
        ]
        if any(any(row[1:]) for row in rows):
            note = "After the conditions' means are taken out. The rest lies between the tasks of one group."
            titles = ["Measure", "Between classes", "Between groups"]
            tables.append(TextTable("Where the variance lies", titles, rows, note))
        return tables

    def charts(self) -> dict[str, Chart]:
        return self.comparisons.charts(self._ratings)

    def methods_paragraph(self) -> str:
        kinds = dict.fromkeys(name.partition(": ")[0] for name in self.comparisons.values)
        rating = " Ratings were scored as equal steps from 1." if self._ratings else ""
        return (
            f"Conditions were compared on {count(len(self.comparisons.values), 'measure')} "
            f"({listing(kinds, 30)}) with {software()}.{rating} {self.comparisons.methods()} "
            "Shares of variance are method-of-moments estimates from a nested analysis of variance."
        )

    def record(self) -> dict[str, Any]:
        measures = [d.record() | self._variance_shares[d.name] for d in self.measures]
        simulated = self.rated.study.simulated
        return {**self.design.record(), "simulated": simulated, **self._prose(), "measures": measures}


def contrast_conditions(
    study: Study,
    by: str,
    selection: Selection,
    further: Mapping[tuple[str, str], TaskMeasures],
    *,
    reference: str | None = None,
    covariates: Sequence[str] = (),
    classes: str | None = None,
    unit: str | None = None,
    measures: Sequence[str] = (),
    pseudonymise: bool = False,
) -> Contrast:
    """Compare the conditions on the study's own measures and on `further` ones, such as those of talk.

    The other parameters are those of `groupwork.contrast`.
    """
    rated = rate_study(study, None, selection)
    by_task = study_measures(rated)
    for task, own in by_task.items():
        own.update(further.get(task, {}))
    tasks = task_facts(list(by_task), [task.timeline for task in rated.tasks])
    design = find_design(
        study, selection, tasks, by, reference=reference, covariates=covariates, classes=classes, unit=unit
    )
    rows = [by_task[task] for task in design.tasks.select(TASK).rows()]
    names = dict.fromkeys(name for row in rows for name in row)
    # A rating that defines the conditions, or is allowed for, cannot also be an outcome.
    circular = {f"rating: {column}" for column in (design.column, *design.covariate_names)}
    chosen = _chosen([name for name in names if name not in circular], measures)
    chosen.sort(key=lambda name: not name.startswith("rating: "))
    values = {name: np.array([row.get(name, np.nan) for row in rows]) for name in chosen}
    if pseudonymise:
        # Only what is shown is renamed, so that covariates and the talk keep their values.
        pseudonyms = Pseudonyms(study)
        design = design.pseudonymised(pseudonyms, keep_conditions=design.column in study.rubric.scales)
        rated = replace(rated, study=replace(study, notes=pseudonyms.study().notes))
    return Contrast(rated, Comparisons.of(design, values))


def _chosen(names: list[str], wanted: Sequence[str]) -> list[str]:
    """The measures whose names contain any of the `wanted` texts; all if there are none."""
    for text in wanted:
        if not any(normalise_name(text) in normalise_name(name) for name in names):
            raise InputError(f'No measure has "{text}" in its name. {suggest(text, names)}')
    return [n for n in names if not wanted or any(normalise_name(t) in normalise_name(n) for t in wanted)]

"""Checking the ratings of the rule, or of a model that is already fitted, against people's ratings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from groupwork.collaboration.agreement.measures import independent_codings, rating_agreement
from groupwork.collaboration.findings import SIMULATED, Findings, TextTable
from groupwork.collaboration.models.cases import timeline_cases
from groupwork.collaboration.rating.study import RatedStudy
from groupwork.collaboration.report.charts import confusion_chart
from groupwork.collaboration.report.summaries import confusion_table
from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError
from groupwork.data.frames import ResultTable
from groupwork.data.words import count, listing, software
from groupwork.learning.estimator import Arrays, Estimator, Inputs
from groupwork.learning.evaluation import evaluate
from groupwork.learning.scores import Evaluation, Score
from groupwork.reports.charts import Chart

SCORES = {"quadratic_kappa": "Quadratic kappa", "kappa": "Kappa", "accuracy": "Same rating"}


@dataclass(eq=False, kw_only=True)
class GivenRatings(Estimator):
    """A stand-in that learns nothing: each case of `X` is the level that it answers.

    It lets ratings that are already made go through the evaluation, with its controls and its bootstrap.
    """

    method = "given ratings"

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        pass

    def predict_with_proba(self, X: Inputs) -> tuple[Ints, Floats]:
        return X, np.eye(len(self.labels_))[X]

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return {}, {}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        pass


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Findings):
    """What `validate` returns: how well the ratings agree with people's, beside the controls."""

    title = "Do the ratings agree with people's?"
    prefix = "validation"

    rated: RatedStudy
    evaluation: Evaluation

    @property
    def scores(self) -> dict[str, Score]:
        """Quadratic kappa, kappa and accuracy, each with its 95% interval over groups or classes."""
        scores = self.evaluation.scores()
        return {key: scores[key] for key in SCORES}

    @property
    def beats_controls(self) -> bool:
        """Whether the ratings clearly beat chance and each control, on tasks new to any model."""
        return self.evaluation.beats_controls and not self._seems_fitted_here

    @cached_property
    def confusion(self) -> Ints:
        """(people's rating, this rating) counts of tasks, the worst rating first."""
        counts: Ints = self.evaluation.unit_confusions().sum(axis=0).astype(np.int64)
        return counts

    @cached_property
    def between_people(self) -> Score | None:
        """The quadratic kappa between the people themselves, if two or more rated the same tasks."""
        people = independent_codings(self.rated.study)[0]
        return rating_agreement(people, self.rated.selection, self.evaluation.seed).scores.get(
            "quadratic_kappa"
        )

    @property
    def _seems_fitted_here(self) -> bool:
        """Whether the model was fitted on as many tasks of each rating as are here. It stores no names."""
        held_out = self.rated.model and self.rated.model.held_out_
        return bool(
            held_out and np.array_equal(np.sum(held_out["confusion"], axis=1), self.confusion.sum(axis=1))
        )

    @property
    def _source(self) -> str:
        sources = {"rubric": "the rubric's rule", "talk": "the rubric's rule on roles drafted from talk"}
        return sources.get(self.rated.basis, "the model")

    @property
    def summary(self) -> list[str]:
        evaluation, confusion = self.evaluation, self.confusion
        gains = evaluation.gains
        verdict = f"clearly better than the controls ({'; '.join(gains)})"
        if lost := [name for name, gain in gains.items() if not gain.above_zero]:
            verdict = f"not clearly better than {' or '.join(lost)}, so do not rely on them yet"
        if self._seems_fitted_here:
            verdict = "no test of it, since it seems to have learned from these tasks"
        levels = np.arange(len(confusion))
        steps = levels - levels[:, None]
        same, near = (confusion[np.abs(steps) <= most].sum() / confusion.sum() for most in (0, 1))
        bias = float((confusion * steps).sum() / confusion.sum())
        sentences = [
            f"The ratings of {self._source} agree with people's at a quadratic kappa of "
            f"{self.scores['quadratic_kappa']}. That is {verdict}.",
            f"In {self._size}, the rating is the same for {same:.0%}, and within one step for {near:.0%}. "
            f"On average it is {abs(bias):.2f} steps {'higher' if bias > 0 else 'lower'} than people's.",
        ]
        if self.between_people and self.between_people.value is not None:
            return [*sentences, f"The people agree with each other at {self.between_people}."]
        return [*sentences, "With a second rater for some tasks, you would see how well people agree."]

    @property
    def _size(self) -> str:
        evaluation = self.evaluation
        return f"{count(len(evaluation.tested), 'task')} of {evaluation.units:,} {evaluation.unit_plural}"

    @property
    def cautions(self) -> list[str]:
        cautions = [SIMULATED] if self.rated.study.simulated else []
        if self._seems_fitted_here:
            cautions.append(
                "The model seems to have been fitted on these very tasks. Use other groups, or run "
                "`groupwork evaluate`."
            )
        elif self.rated.basis not in ("rubric", "talk"):
            cautions.append("This is a fair test only if the model was fitted on none of these groups.")
        return cautions

    @property
    def notes(self) -> list[str]:
        unrated = len(self.rated.people_ratings) - len(self.evaluation.tested)
        left_out = f"Left out {count(unrated, 'task')} that people rated, but {self._source} could not."
        return [*self.rated.study.notes, *([left_out] if unrated else [])]

    def table(self) -> pl.DataFrame:
        """A row for each score of the ratings and of each control, with its interval."""
        rows = [
            (control or self._source, key, score.value, *(score.interval or (None, None)))
            for control in (None, *self._controls)
            for key, score in self.evaluation.scores(control).items()
            if key in SCORES
        ]
        schema = {"ratings": pl.String, "statistic": pl.String}
        return ResultTable(rows, schema | dict.fromkeys(["value", "low", "high"], pl.Float64), orient="row")

    def to_polars(self) -> pl.DataFrame:
        """The same table as `table()`."""
        return self.table()

    @property
    def _controls(self) -> list[str]:
        return list(self.evaluation.cases.controls)

    def tables(self) -> dict[str, pl.DataFrame]:
        confusion = confusion_table(self.confusion, self.evaluation.cases.labels)
        tasks = self.evaluation.predictions().select("group", "task", people="truth", rated="predicted")
        return {"scores": self.table(), "confusion": confusion, "tasks": tasks}

    def text_tables(self) -> list[TextTable]:
        columns = [self.evaluation.scores(control) for control in (None, *self._controls)]
        rows = [[title, *(str(column[key]) for column in columns)] for key, title in SCORES.items()]
        titles = ["Score", "The ratings", *(f"Control: {name}" for name in self._controls)]
        note = f"Brackets hold 95% intervals over {self.evaluation.unit_plural}. Kappa is 0 by chance."
        scale = self.evaluation.cases.labels
        counts = [[name, *map(str, row)] for name, row in zip(scale, self.confusion.tolist(), strict=True)]
        return [
            TextTable("Agreement with people's ratings", titles, rows, note),
            TextTable(f"People's rating (rows) and that of {self._source}", ["People", *scale], counts),
        ]

    def charts(self) -> dict[str, Chart]:
        return {"confusion": confusion_chart(self.confusion, self.evaluation.cases.labels, "Tasks by rating")}

    def methods_paragraph(self) -> str:
        return (
            f'Ratings by {self._source} ({software()}, rubric "{self.rated.study.rubric.name}") were '
            "compared "
            f"with people's on {self._size}, with no fitting to these ratings. Agreement was quadratic "
            f"weighted kappa, {self.scores['quadratic_kappa']}, with a 95% bootstrap interval over "
            f"{self.evaluation.unit_plural}. The controls were chance, and cross-validated ordinal "
            f"regression on {' and on '.join(self._controls)}."
        )

    def record(self) -> dict[str, Any]:
        return {
            "basis": self.rated.basis,
            "simulated": self.rated.study.simulated,
            **{key: score.value for key, score in self.scores.items()},
            "intervals": {key: score.interval for key, score in self.scores.items()},
            "beats_controls": self.beats_controls,
            "between_people": self.between_people and self.between_people.value,
            "tasks": len(self.evaluation.tested),
            "units": self.evaluation.units,
            "labels": list(self.evaluation.cases.labels),
            "confusion": self.confusion.tolist(),
            **self._prose(),
        }


def validate_ratings(rated: RatedStudy, unit: str | None = None, seed: int = 0) -> Validation:
    """Score a rated study against its people's ratings. Intervals are over groups, or the column `unit`."""
    people = rated.people_ratings
    if not people:
        raise InputError(
            "There are no ratings by people to check against. Add a ratings.csv with the columns group, task "
            "and quality."
        )
    if rated.model is None:
        raise InputError(
            "The rubric's rule cannot rate these codes, so there is nothing to check. Pass a model with "
            "--model, or run `groupwork evaluate` to fit one on these ratings and score it."
        )
    scale, own_scale = rated.selection.scale(rated.study)[1], tuple(rated.model.labels_.tolist())
    if scale != own_scale:
        raise InputError(
            f"The model rates {listing(own_scale)}, but people rated {listing(scale)}. Use the same scale."
        )
    tasks = [task for task in rated.tasks if task.level is not None and (task.group, task.task) in people]
    if len({task.group for task in tasks}) < 2:
        raise InputError(
            "Fewer than two groups have both a rating by people and enough codes to be rated. Check that "
            "ratings.csv names groups and tasks as the codes do."
        )
    truth = [scale.index(people[task.group, task.task]) for task in tasks]
    cases = timeline_cases(rated.study, rated.selection, [task.timeline for task in tasks], truth)
    cases = replace(
        cases, inputs=np.array([task.level for task in tasks]), ids=cases.ids.drop("split", strict=False)
    )
    return Validation(rated, evaluate(GivenRatings(seed=seed), cases.held_out_by(unit), jobs=1))

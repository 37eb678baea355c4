"""A study's report: the class at a glance, each task, the students' cards, and the methods."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from groupwork.collaboration.agreement.result import Agreement, measure_agreement
from groupwork.collaboration.findings import save_for_paper
from groupwork.collaboration.models.ordinal import OrdinalModel
from groupwork.collaboration.rating.cards import Card
from groupwork.collaboration.rating.study import RatedStudy
from groupwork.collaboration.rating.task import RatedTask
from groupwork.collaboration.report import charts as study_charts
from groupwork.collaboration.report import strips
from groupwork.collaboration.report.descent_chart import descent_chart
from groupwork.collaboration.report.lesson import LessonDetails
from groupwork.collaboration.report.methods import methods_paragraph, methods_record
from groupwork.collaboration.report.section import ReportSection
from groupwork.collaboration.report.summaries import (
    Group,
    code_shares,
    confusion_table,
    in_order_of_need,
    tasks_by_group,
)
from groupwork.data.words import count, listing
from groupwork.learning.scores import TITLES, Score
from groupwork.reports.charts import Chart
from groupwork.reports.page import render
from groupwork.reports.timelines import Swatch, swatches, ticks

TIMELINES_SAVED = 12
# Files that one run may write and the next not.
_OPTIONAL_FILES = r"(timeline|descent)-\d+|coefficients|calibration|confusion|grad-cam|reasons|moments|advice"


@dataclass(frozen=True, eq=False)
class StudyReport:
    """The page, charts and tables of a rated study. `further_sections` gives other analyses' parts."""

    rated: RatedStudy
    cards: Sequence[Card]
    further_sections: Callable[[], Sequence[ReportSection]]
    lesson: LessonDetails | None = None

    def html(self) -> str:
        return render(
            "collaboration/templates/study.html",
            report=self,
            lesson=self.lesson,
            rated=self.rated,
            model=self.rated.model,
            strips=strips,
            ticks=ticks,
            agreement=self.agreement,
            sections=self.further_sections(),
        )

    def save(self, folder: Path) -> list[Path]:
        """Save the charts, with the lowest-scoring tasks' timelines, the tables and the methods paragraph."""
        tasks = self.rated.tasks
        if self.rated.ranks_groups:
            tasks = sorted(tasks, key=lambda task: (task.score is None, task.score))
        charts = self.charts | {
            f"timeline-{n}": self.task_chart(t) for n, t in enumerate(tasks[:TIMELINES_SAVED], 1)
        }
        charts |= {f"descent-{n}": chart for n, chart in enumerate(self.descents.values(), 1)}
        methods = {"methods": self.methods_paragraph}
        return save_for_paper(folder, charts, self._tables(), methods, self.rated.cautions, _OPTIONAL_FILES)

    def _tables(self) -> dict[str, pl.DataFrame]:
        """The tables behind the page, by the names of their files."""
        rated = self.rated
        tables = {"task-ratings": rated.table(), "agreement": self.agreement.table()}
        tables |= {f"codes-{name}": shares for name, shares in self.shares.items()}
        if rated.model:
            tables |= {"reasons": rated.reasons(), "moments": rated.moments(), "advice": rated.changes()}
        if rated.model and rated.model.held_out_:
            tables["confusion"] = confusion_table(np.array(rated.model.held_out_["confusion"]), self.scale)
        if self.coefficients is not None:
            tables["coefficients"] = self.coefficients
        if len(attention := rated.attention()):
            tables["grad-cam"] = attention
        return tables

    @cached_property
    def agreement(self) -> Agreement:
        return measure_agreement(self.rated.study, self.rated.selection)

    def task_chart(self, task: RatedTask) -> Chart:
        """The task's timeline in the layer that its advice changes, or else in its main layer."""
        layer = task.advice.changes[0].layer if task.advice and task.advice.changes else self.layers(task)[0]
        return study_charts.task_chart(task, layer, self.swatches[layer])

    @cached_property
    def descents(self) -> dict[RatedTask, Chart]:
        """The gradient method's figure, for the lowest-scoring tasks that it has advice for."""
        tasks = sorted(self.rated.tasks, key=lambda task: task.score or 0)
        charts = (
            (t, descent_chart(t.descent, self.scale, t.advice.target, f"{t.group}, {t.task}"))
            for t in tasks
            if t.descent and t.advice
        )
        return dict(islice(charts, TIMELINES_SAVED))

    @cached_property
    def scale(self) -> list[str]:
        """The ratings, worst first."""
        model = self.rated.model
        return model.labels_.tolist() if model else list(self.rated.selection.scale(self.rated.study)[1])

    @cached_property
    def groups(self) -> list[Group]:
        """The groups, the neediest first where the ratings may rank them."""
        groups = tasks_by_group(self.rated.tasks)
        if self.lesson:
            tasks = {group.name: group.tasks for group in groups}
            return in_order_of_need(
                [
                    Group(name, tasks.get(name, []), self.scale.index(rating) if rating else None)
                    for name, rating in self.lesson.teacher_ratings.items()
                ]
            )
        return in_order_of_need(groups) if self.rated.ranks_groups else groups

    @property
    def headline(self) -> str:
        """The commonest rating and, if a few groups stand out as the lowest, which."""
        tasks, rated = self.rated.tasks, [group for group in self.groups if group.level is not None]
        size = count(len(self.groups), "group")
        if self.has_several_tasks:
            size += f" and {count(len(tasks), 'task')}"
        if not rated:
            return f"This report describes {size}."
        levels = (
            [task.level for task in tasks] if self.has_several_tasks else [group.level for group in rated]
        )
        given = Counter(self.scale[level] for level in levels if level is not None)
        commonest = [f'"{name}"' for name in self.scale if given[name] == max(given.values())]
        cases = count(max(given.values()), "task" if self.has_several_tasks else "group")
        sentence = f"Of {size}, the commonest rating is {commonest[0]} ({cases})."
        if commonest[1:]:
            sentence = f"Of {size}, the commonest ratings are {listing(commonest)} ({cases} each)."
        lowest = [group.name for group in rated if group.level == rated[0].level]
        if 2 * len(lowest) > len(rated) or not self.rated.ranks_groups:
            return sentence
        rating = self.scale[rated[0].level or 0]
        usually = "usually " if self.has_several_tasks else ""
        return f'{sentence} Look first at {listing(lowest, 4)}, {usually}rated "{rating}".'

    @property
    def has_several_tasks(self) -> bool:
        """Whether any group has more than one task."""
        return len(self.rated.tasks) > len(self.groups)

    @cached_property
    def swatches(self) -> dict[str, list[Swatch]]:
        """For each layer, the colour and letters of each code."""
        layers = self.rated.study.rubric.layers
        return {name: swatches(layers[name], i) for i, name in enumerate(self.rated.layers)}

    def layers(self, task: RatedTask) -> list[str]:
        """The layers to draw: the main one and any that advice changes, or all for a group coded as one."""
        present = [name for name in self.rated.layers if name in task.timeline.tracks]
        changed = {change.layer for change in task.advice.changes} if task.advice else set()
        if self.lesson:
            return present
        return [n for n in present if n == present[0] or n in changed or len(task.timeline.students) == 1]

    @cached_property
    def shares(self) -> dict[str, pl.DataFrame]:
        """Each layer's codes against people's ratings or, without any, the report's own."""
        rated, timelines = self.rated, [task.timeline for task in self.rated.tasks]
        ratings = rated.people_ratings or {(t.group, t.task): t.quality for t in rated.tasks if t.quality}
        scale = rated.selection.scale(rated.study)[1] if rated.people_ratings else self.scale
        return {name: code_shares(timelines, name, ratings, scale) for name in rated.layers}

    @cached_property
    def coefficients(self) -> pl.DataFrame | None:
        model = self.rated.model
        return model.coefficients() if isinstance(model, OrdinalModel) and model.basis_ != "rubric" else None

    @cached_property
    def charts(self) -> dict[str, Chart]:
        """The charts of the whole study and of its model, by the names of their files."""
        charts, model = {}, self.rated.model
        for name, shares in self.shares.items():
            unit = "time" if self.rated.study.rubric.layers[name].kind == "state" else "events"
            charts[f"codes-{name}"] = study_charts.code_chart(name, unit, shares, self.swatches[name])
        if self.coefficients is not None and len(self.coefficients):
            charts["coefficients"] = study_charts.coefficient_chart(self.coefficients)
        if model and model.held_out_:
            charts["calibration"] = study_charts.calibration_chart(model.held_out_["calibration"])
            counts, title = (
                np.array(model.held_out_["confusion"]),
                "Held-out tasks by rating (confusion matrix)",
            )
            charts["confusion"] = study_charts.confusion_chart(counts, self.scale, title)
        return charts

    def held_out_rows(self, record: dict[str, Any]) -> list[list[object]]:
        """Rows of a model's held-out scores: the title, the model's, and each control's."""
        controls = [scores for name, scores in record["controls"].items() if name != "chance"]
        return [
            [title, str(Score(record[key], record["intervals"][key])), *(c.get(key) for c in controls)]
            for key, title in TITLES.items()
            if key in record
        ]

    @property
    def methods_record(self) -> list[tuple[str, object]]:
        return methods_record(self.rated)

    @property
    def methods_paragraph(self) -> str:
        return methods_paragraph(self.rated)

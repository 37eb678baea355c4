"""A study's report: the class at a glance, each task, the students' cards, and the methods."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.collaboration.agreement.result import Agreement, measure_agreement
from groupwork.collaboration.models.ordinal import OrdinalModel
from groupwork.collaboration.rating.cards import Card
from groupwork.collaboration.rating.study import RatedStudy
from groupwork.collaboration.rating.task import RatedTask
from groupwork.collaboration.report import charts as study_charts
from groupwork.collaboration.report import strips
from groupwork.collaboration.report.descent_chart import descent_chart
from groupwork.collaboration.report.lesson import LessonDetails
from groupwork.collaboration.report.section import ReportSection
from groupwork.collaboration.report.summaries import Group, code_shares, in_order_of_need, tasks_by_group
from groupwork.data.words import count, listing
from groupwork.formats.output import all_or_none, remove_earlier_results
from groupwork.learning.scores import TITLES, Score
from groupwork.reports.charts import Chart, save_figures
from groupwork.reports.page import render
from groupwork.reports.timelines import Swatch, swatches, ticks

TIMELINES_SAVED = 12
_OPTIONAL_FILES = re.compile(
    r"((timeline|descent)-\d+|coefficients|calibration)\.(svg|png|pdf)|(grad-cam|coefficients|reasons|moments|advice)\.csv"
)


@dataclass(frozen=True, eq=False)
class StudyReport:
    """The page, charts and tables of a rated study. `further_sections` gives other analyses' parts."""

    assessed: RatedStudy
    cards: Sequence[Card]
    further_sections: Callable[[], Sequence[ReportSection]]
    lesson: LessonDetails | None = None

    def html(self) -> str:
        return render(
            "collaboration/templates/study.html",
            report=self,
            lesson=self.lesson,
            a=self.assessed,
            model=self.assessed.model,
            strips=strips,
            ticks=ticks,
            agreement=self.agreement,
            sections=self.further_sections(),
        )

    def save(self, folder: Path) -> list[Path]:
        """The charts, with the timelines of the lowest-scoring tasks, and the tables behind the page."""
        assessed = self.assessed
        tables = {"task-ratings": assessed.table()} | {f"codes-{name}": t for name, t in self.shares.items()}
        if assessed.model:
            tables |= {
                "reasons": assessed.reasons(),
                "moments": assessed.moments(),
                "advice": assessed.changes(),
            }
        tables["agreement"] = self.agreement.table()
        if self.coefficients is not None:
            tables["coefficients"] = self.coefficients
        lowest = assessed.tasks
        if assessed.ranks_groups:
            lowest = sorted(lowest, key=lambda task: (task.score is None, task.score))
        timelines = {f"timeline-{n}": self.task_chart(t) for n, t in enumerate(lowest[:TIMELINES_SAVED], 1)}
        timelines |= {f"descent-{n}": chart for n, chart in enumerate(self.descents.values(), 1)}
        if len(attention := assessed.attention()):
            tables["grad-cam"] = attention
        stamp = " ".join(assessed.cautions)
        charts = {name: chart.with_caution(stamp) for name, chart in (self.charts | timelines).items()}
        if stamp:
            tables = {name: table.with_columns(caution=pl.lit(stamp)) for name, table in tables.items()}
        with all_or_none():
            saved = save_figures(folder, charts, tables)
            # What an earlier run left would pass for this one's, and may hold names.
            remove_earlier_results(path for path in folder.glob("*") if _OPTIONAL_FILES.fullmatch(path.name))
        return saved

    @cached_property
    def agreement(self) -> Agreement:
        return measure_agreement(self.assessed.study, self.assessed.selection)

    def task_chart(self, task: RatedTask) -> Chart:
        layer = task.advice.changes[0].layer if task.advice and task.advice.changes else self.layers(task)[0]
        return study_charts.task_chart(task, layer, self.looks[layer])

    @cached_property
    def descents(self) -> dict[RatedTask, Chart]:
        """The gradient method's figure, for the lowest-scoring tasks that it has advice for."""
        tasks = sorted(self.assessed.tasks, key=lambda task: task.score or 0)
        charts = (
            (t, descent_chart(t.descent, self.scale, t.advice.target, f"{t.group}, {t.task}"))
            for t in tasks
            if t.descent and t.advice
        )
        return dict(islice(charts, TIMELINES_SAVED))

    @cached_property
    def scale(self) -> list[str]:
        model = self.assessed.model
        return (
            model.labels_.tolist() if model else list(self.assessed.selection.scale(self.assessed.study)[1])
        )

    @cached_property
    def groups(self) -> list[Group]:
        """The groups, the neediest first where the ratings may rank them."""
        groups = tasks_by_group(self.assessed.tasks)
        if self.lesson:
            tasks = {group.name: group.tasks for group in groups}
            return in_order_of_need(
                [
                    Group(name, tasks.get(name, []), self.scale.index(rating) if rating else None)
                    for name, rating in self.lesson.teacher_ratings.items()
                ]
            )
        return in_order_of_need(groups) if self.assessed.ranks_groups else groups

    @property
    def headline(self) -> str:
        tasks, rated = self.assessed.tasks, [group for group in self.groups if group.level is not None]
        size = count(len(self.groups), "group") + f" and {count(len(tasks), 'task')}" * self.several
        if not rated:
            return f"This report describes {size}."
        levels = [task.level for task in tasks] if self.several else [group.level for group in rated]
        given = Counter(self.scale[level] for level in levels if level is not None)
        commonest = [f'"{name}"' for name in self.scale if given[name] == max(given.values())]
        cases = count(max(given.values()), "task" if self.several else "group")
        said = f"Of {size}, the commonest rating is {commonest[0]} ({cases})."
        if commonest[1:]:
            said = f"Of {size}, the commonest ratings are {listing(commonest)} ({cases} each)."
        lowest = [group.name for group in rated if group.level == rated[0].level]
        if 2 * len(lowest) > len(rated) or not self.assessed.ranks_groups:
            return said
        rating = self.scale[rated[0].level or 0]
        return f'{said} Look first at {listing(lowest, 4)}, {"usually " * self.several}rated "{rating}".'

    @property
    def several(self) -> bool:
        """Whether any group has more than one task."""
        return len(self.assessed.tasks) > len(self.groups)

    @cached_property
    def looks(self) -> dict[str, list[Swatch]]:
        layers = self.assessed.study.rubric.layers
        return {name: swatches(layers[name], i) for i, name in enumerate(self.assessed.layers)}

    def layers(self, task: RatedTask) -> list[str]:
        """The layers to draw: the main one and any that advice changes, or all for a group coded as one."""
        present = [name for name in self.assessed.layers if name in task.timeline.tracks]
        changed = {change.layer for change in task.advice.changes} if task.advice else set()
        if self.lesson:
            return present
        return [n for n in present if n == present[0] or n in changed or len(task.timeline.students) == 1]

    @cached_property
    def shares(self) -> dict[str, pl.DataFrame]:
        """Each layer's codes against people's ratings or, without any, the report's own."""
        assessed, timelines = self.assessed, [task.timeline for task in self.assessed.tasks]
        ratings = assessed.people_ratings or {
            (t.group, t.task): t.quality for t in assessed.tasks if t.quality
        }
        scale = assessed.selection.scale(assessed.study)[1] if assessed.people_ratings else self.scale
        return {name: code_shares(timelines, name, ratings, scale) for name in assessed.layers}

    @cached_property
    def coefficients(self) -> pl.DataFrame | None:
        model = self.assessed.model
        return model.coefficients() if isinstance(model, OrdinalModel) and model.basis_ != "rubric" else None

    @cached_property
    def charts(self) -> dict[str, Chart]:
        charts, model = {}, self.assessed.model
        for name, shares in self.shares.items():
            unit = "time" if self.assessed.study.rubric.layers[name].kind == "state" else "events"
            charts[f"codes-{name}"] = study_charts.code_chart(name, unit, shares, self.looks[name])
        if self.coefficients is not None and len(self.coefficients):
            charts["coefficients"] = study_charts.coefficient_chart(self.coefficients)
        if model and model.held_out_:
            charts["calibration"] = study_charts.calibration_chart(model.held_out_["calibration"])
        return charts

    def held_out(self, record: dict[str, Any]) -> list[list[object]]:
        """Rows of a model's held-out scores: the title, the model's, and each control's."""
        controls = [scores for name, scores in record["controls"].items() if name != "chance"]
        return [
            [title, str(Score(record[key], record["intervals"][key])), *(c.get(key) for c in controls)]
            for key, title in TITLES.items()
            if key in record
        ]

    @property
    def methods(self) -> list[tuple[str, object]]:
        """The settings and sample sizes that a methods section needs."""
        assessed, model = self.assessed, self.assessed.model
        study, selection, rule = assessed.study, assessed.selection, assessed.study.rubric.rule
        students = {(task.group, student) for task in assessed.tasks for student in task.timeline.students}
        layers = ((name, study.rubric.layers[name]) for name in assessed.layers)
        settings = (
            {k: v for k, v in model.settings().items() if k not in ("rubric", "labels")} if model else {}
        )
        return [
            ("Rubric", study.rubric.name),
            ("Rated", f"{selection.dimension}: {', '.join(self.scale)}"),
            (
                "Method",
                "none" if not model else "the rubric's rule" if model.basis_ == "rubric" else model.method,
            ),
            ("Settings", "; ".join(f"{key}: {value}" for key, value in settings.items()) or "none"),
            ("Layers", "; ".join(f"{name} ({x.kind}s, in steps of {x.step_s:g} s)" for name, x in layers)),
            ("Coder", selection.coder or "the consensus where there is one, else all coders averaged"),
            ("Modality", selection.modality or "audio+video where there is a choice"),
            ("Groups, tasks, students", f"{len(self.groups):,}, {len(assessed.tasks):,}, {len(students):,}"),
            ("Codes read", f"{len(study.events):,}"),
            (
                "Tasks rated here, and by people",
                f"{sum(not t.unrated for t in assessed.tasks):,}, {len(assessed.people_ratings):,}",
            ),
            (
                "Least for a rating",
                f"over half the students and {rule.min_observed_s:g} s each, or {rule.min_events} events",
            ),
        ]

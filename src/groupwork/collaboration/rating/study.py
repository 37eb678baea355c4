"""A study's rated tasks, with what the ratings rest on and the tables that they make."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.rating.cards import Card, student_cards
from groupwork.collaboration.rating.task import RatedTask
from groupwork.collaboration.timelines import quiet_notes
from groupwork.data.selection import Selection
from groupwork.data.study import WHOLE_GROUP, Study
from groupwork.data.words import count, listing, normalise_name

_TASK = {"group": pl.String, "task": pl.String}
_SPAN = {**_TASK, "student": pl.String, "layer": pl.String, "start_s": pl.Float64, "end_s": pl.Float64}


@dataclass(frozen=True, eq=False, repr=False)
class RatedStudy:
    """`model` is None where the rubric has no weights and no fitted model was given."""

    study: Study
    selection: Selection
    model: Rater | None
    tasks: list[RatedTask]

    @property
    def basis(self) -> str:
        return self.model.basis_ if self.model else "rubric"

    @property
    def rests_on(self) -> str:
        """What the ratings rest on or, if there are none, how to get them."""
        if self.model is None:
            if self.people_ratings:
                return (
                    "There are no ratings or advice yet, as the rubric has no weights for these codes. "
                    "This study has people's ratings: fit a model with `groupwork train`, "
                    "and pass it with --model."
                )
            return (
                "There are no ratings or advice, as the rubric has no weights for these codes. Give "
                "the codes weights, or rate some tasks yourself and run `groupwork train`."
            )
        if self.basis == "rubric":
            return (
                "Ratings follow the rubric's own rule, which has not been checked against people's ratings."
            )
        source = "simulated" if self.basis == "simulated" else "people's"
        return f'Ratings come from a model ("{self.model.method}") fitted on {source} ratings.'

    @property
    def cautions(self) -> list[str]:
        """What must be said wherever the ratings are shown."""
        made_up = "This study is simulated: it shows how the tool works, and is no evidence of accuracy."
        said = [made_up] * self.study.simulated
        if self.model and self.model.caution and not (said and self.basis == "simulated"):
            said.append(self.model.caution)
        scale = self.model.labels_.tolist() if self.model else []
        if other := [
            name for name in dict.fromkeys(self.people_ratings.values()) if scale and name not in scale
        ]:
            said.append(
                f"The model rates on its own scale ({listing(scale)}), so its ratings cannot be compared "
                f"with this study's ({listing(other)})."
            )
        return said

    @property
    def notes(self) -> list[str]:
        """What was left out, on the way in or from the ratings."""
        notes, rated = list(self.study.notes), [task for task in self.tasks if not task.unrated]
        if self.model and len(rated) < len(self.tasks):
            notes.append(f"Could not rate {count(len(self.tasks) - len(rated), 'task')}; each says why.")
        notes += quiet_notes(task.timeline for task in self.tasks)
        for layer in self.model.layers_ if self.model else ():
            if lacking := sum(layer not in task.timeline.tracks for task in rated):
                notes.append(f'Rated {count(lacking, "task")} without "{layer}": too little of it was coded.')
        if alone := sum(
            len(t.timeline.students) == 1 and normalise_name(t.timeline.students[0]) != WHOLE_GROUP
            for t in rated
        ):
            notes.append(
                f"In {count(alone, 'task')} only one name is coded. It is taken to stand for the group."
            )
        remarks = Counter(said for task in rated if task.model for said in task.model.remarks(task.timeline))
        notes += [f"In {count(tasks, 'task')}, {said}." for said, tasks in remarks.items()]
        if self.model and (unread := [name for name in self.layers if name not in self.model.layers_]):
            notes.append(f"Described, but no part of the rating: {listing(unread)}.")
        return notes

    @cached_property
    def layers(self) -> list[str]:
        """The layers that the tasks have: first those with weights, then the model's by importance."""
        model, layers = self.model, self.study.rubric.layers
        weight = {name: model.importance(name) for name in model.layers_} if model else {}
        present = [name for name in layers if any(name in task.timeline.tracks for task in self.tasks)]
        return sorted(
            present, key=lambda name: (name not in weight, not layers[name].weights, -weight.get(name, 0))
        )

    @cached_property
    def people_ratings(self) -> dict[tuple[str, str], str]:
        """The rating that people agreed on, for each task that they rated."""
        if self.selection.dimension not in self.study.rubric.scales and self.model:
            return {}
        scale = self.selection.scale(self.study)[1]
        return {task: scale[level] for task, level in self.selection.agreed(self.study).items()}

    def cards(self) -> list[Card]:
        """A card for each student who was observed, if the main layer has weights or strengths."""
        if not self.tasks:
            return []
        name, timelines = self.layers[0], [task.timeline for task in self.tasks]
        return student_cards(timelines, name, self.study.rubric.layers[name], self.tasks[0].wish.exempt)

    def table(self) -> pl.DataFrame:
        """A row for each task, with `p_RATING` columns where there are probabilities."""
        rows = [
            {
                **{
                    key: getattr(task, key)
                    for key in ("group", "task", "quality", "score", "basis", "observed")
                },
                "people": self.people_ratings.get((task.group, task.task)),
                "source": "simulated" if self.study.simulated else None,
                **{f"p_{name}": chance for name, chance in (task.probabilities or {}).items()},
            }
            for task in self.tasks
        ]
        table = pl.DataFrame(rows, infer_schema_length=None)
        return table.select(c for c in table if c.name in ("quality", "score") or c.null_count() < len(c))

    def reasons(self) -> pl.DataFrame:
        """Each feature's effect on each score. With the row for the reference, they add up to the score."""
        rows: list[tuple[object, ...]] = []
        for task in self.tasks:
            if why := task.explanation:
                rows.append((task.group, task.task, None, "reference", why.reference))
                rows += [(task.group, task.task, r.layer, r.feature, r.effect) for r in why.reasons]
        columns = {**_TASK, "layer": pl.String, "feature": pl.String, "effect": pl.Float64}
        return pl.DataFrame(rows, columns, orient="row")

    def moments(self) -> pl.DataFrame:
        """The effect on each score of each student's every step."""
        rows = []
        for task in self.tasks:
            for layer, effects in task.explanation.cells.items() if task.explanation else ():
                step_s, students = task.timeline.tracks[layer].layer.step_s, task.timeline.students
                for s, t in np.argwhere(effects).tolist():
                    span = t * step_s, min((t + 1) * step_s, task.timeline.duration_s)
                    rows.append((task.group, task.task, students[s], layer, *span, effects[s, t]))
        return pl.DataFrame(rows, {**_SPAN, "effect": pl.Float64}, orient="row")

    def attention(self) -> pl.DataFrame:
        """Grad-CAM's weight for each step of each task. Only the ResNet and the CNN have any."""
        rows = []
        for task in self.tasks:
            step_s, weights = task.attention or (0, ())
            for t, weight in enumerate(weights):
                span = t * step_s, min((t + 1) * step_s, task.timeline.duration_s)
                rows.append((task.group, task.task, *span, weight))
        return pl.DataFrame(
            rows, _TASK | dict.fromkeys(["start_s", "end_s", "weight"], pl.Float64), orient="row"
        )

    def changes(self) -> pl.DataFrame:
        """Every change that the advice suggests."""
        advised = ((task, change) for task in self.tasks if task.advice for change in task.advice.changes)
        rows = [(task.group, task.task, *change.record().values()) for task, change in advised]
        return pl.DataFrame(rows, {**_SPAN, "from": pl.String, "to": pl.String}, orient="row")

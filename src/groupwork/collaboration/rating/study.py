"""A study's rated tasks, with what the ratings rest on and the tables that they make."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.rating.cards import Card, student_cards
from groupwork.collaboration.rating.drafts import draft_cautions
from groupwork.collaboration.rating.task import RatedTask
from groupwork.collaboration.timelines import empty_layer_notes, task_timelines
from groupwork.data.frames import ResultTable
from groupwork.data.selection import IS_DRAFT, Selection
from groupwork.data.study import WHOLE_GROUP, Study
from groupwork.data.words import count, listing, normalise_name

SIMULATED = "This study is simulated: it shows how the tool works, and is no evidence of accuracy."
_TASK = {"group": pl.String, "task": pl.String}
_SPAN = {**_TASK, "student": pl.String, "layer": pl.String, "start_s": pl.Float64, "end_s": pl.Float64}


@dataclass(frozen=True, eq=False, repr=False)
class RatedStudy:
    """A study with a `RatedTask` for each task. `model` is None where neither a rule nor a model applies."""

    study: Study
    selection: Selection
    model: Rater | None
    tasks: list[RatedTask]

    @property
    def basis(self) -> str:
        """One of "rubric", "talk" (the rule, on any roles drafted from talk), "fitted" or "simulated"."""
        if any(task.basis == "talk" for task in self.tasks):
            return "talk"
        return self.model.basis_ if self.model else "rubric"

    @property
    def ranks_groups(self) -> bool:
        """Whether the ratings may put the groups in order of need, and come with advice."""
        return self.model is not None and self.model.reliable

    @property
    def rests_on(self) -> str:
        """What the ratings rest on or, if there are none, explanation not and how to get them."""
        if self.model is None:
            return self._why_unrated()
        if self.basis == "talk":
            return "Ratings follow the rubric's own rule, applied to roles that were drafted from talk."
        if self.basis == "rubric":
            return (
                "Ratings follow the rubric's own rule, which has not been checked against people's ratings."
            )
        source = "simulated" if self.basis == "simulated" else "people's"
        return f'Ratings come from a model ("{self.model.method}") fitted on {source} ratings.'

    def _why_unrated(self) -> str:
        dimension, scale = self.selection.scale(self.study)
        layers = self.selection.for_rating(self.study).layers
        mend = "Rate some tasks yourself and run `groupwork train`."
        if dimension != "quality":
            cause = f'the rubric\'s rule rates "quality" and not "{dimension}"'
        elif not scale:
            cause, mend = "the rubric lists no ratings", "Add them as `quality`, worst first."
        elif any(self.study.rubric.layers[name].weights for name in layers):
            cause = "the rule does not weigh single events that a model drafted"
            mend = f"To rate talk, run `groupwork listen` on the recording or transcript. Or {mend.lower()}"
        else:
            cause = "the rubric has no weights for these codes"
            mend = f"Give the codes weights, or {mend.lower()}"
        if self.people_ratings:
            mend = "This study has people's ratings: fit a model with `groupwork train`, "
            mend += "and pass it with --model."
        return f"There are no ratings or advice, as {cause}. {mend}"

    @property
    def cautions(self) -> list[str]:
        """What must be said wherever the ratings are shown or saved."""
        cautions = [SIMULATED] if self.study.simulated else []
        if self.model is None:
            return cautions
        if self.model.caution and not (self.study.simulated and self.basis == "simulated"):
            cautions.append(self.model.caution)
        if not self.model.reliable:
            cautions.append(
                "As the model has not beaten its controls, it ranks no groups and gives no advice."
            )
        cautions += draft_cautions([task.drafts for task in self.tasks])
        scale = self.model.labels_.tolist()
        if others := [name for name in dict.fromkeys(self.people_ratings.values()) if name not in scale]:
            cautions.append(
                f"The model rates on its own scale ({listing(scale)}), so its ratings cannot be compared "
                f"with this study's ({listing(others)})."
            )
        return cautions

    @property
    def notes(self) -> list[str]:
        """What was left out or assumed, in reading the study or in rating it."""
        notes, rated = list(self.study.notes), [task for task in self.tasks if not task.unrated]
        if self.model and len(rated) < len(self.tasks):
            notes.append(f"Could not rate {count(len(self.tasks) - len(rated), 'task')}; each says why.")
        notes += empty_layer_notes(task.timeline for task in self.tasks)
        for layer in self.model.layers_ if self.model else ():
            if lacking := sum(layer not in task.timeline.tracks for task in rated):
                notes.append(f'Rated {count(lacking, "task")} without "{layer}": too little of it was coded.')
        members = [task.timeline.students for task in rated]
        if alone := sum(len(names) == 1 and normalise_name(names[0]) != WHOLE_GROUP for names in members):
            notes.append(
                f"In {count(alone, 'task')} only one name is coded. It is taken to stand for the group."
            )
        remarks = Counter(text for task in rated if task.model for text in task.model.remarks(task.timeline))
        notes += [f"In {count(tasks, 'task')}, {text}." for text, tasks in remarks.items()]
        if self.model and (unread := [name for name in self.layers if name not in self.model.layers_]):
            notes.append(f"Described, but no part of the rating: {listing(unread)}.")
        return notes

    @cached_property
    def layers(self) -> list[str]:
        """The tasks' layers, the main one first: those rated, then those with weights, then by importance."""
        model, layers = self.model, self.study.rubric.layers
        importance = {name: model.importance(name) for name in model.layers_} if model else {}
        present = [name for name in layers if any(name in task.timeline.tracks for task in self.tasks)]
        return sorted(
            present,
            key=lambda name: (name not in importance, not layers[name].weights, -importance.get(name, 0)),
        )

    @cached_property
    def people_ratings(self) -> dict[tuple[str, str], str]:
        """The rating that people agreed on, for each task that they rated."""
        if self.selection.dimension not in self.study.rubric.scales and self.model:
            return {}
        scale = self.selection.scale(self.study)[1]
        return {task: scale[level] for task, level in self.selection.agreed(self.study).items()}

    def cards(self) -> list[Card]:
        """A card for each student who was observed, if the main layer has weights or strengths.

        A drafted code that advice never suggests, such as being off task, plays no part in a card.
        """
        if not self.tasks:
            return []
        name, timelines = self.layers[0], [task.timeline for task in self.tasks]
        layer, events = self.study.rubric.layers[name], self.selection.events(self.study).filter(layer=name)
        unwanted = [code for code, about in layer.codes.items() if not about.suggest]
        confirmed = events.filter(~(IS_DRAFT & pl.col("code").is_in(unwanted)))
        evidence = timelines
        if len(confirmed) < len(events):
            shown = {(t.group, t.task) for t in timelines if name in t.tracks}
            evidence = [t for t in task_timelines(self.study, confirmed) if (t.group, t.task) in shown]
        return student_cards(timelines, name, layer, self.tasks[0].options.exempt, evidence)

    def table(self) -> pl.DataFrame:
        """A row for each task, with `p_RATING` columns where there are probabilities, and any `caution`."""
        keys, caution = ("group", "task", "quality", "score", "basis", "observed"), " ".join(self.cautions)
        rows = [
            {
                **{key: getattr(task, key) for key in keys},
                "people": self.people_ratings.get((task.group, task.task)),
                "source": "simulated" if self.study.simulated else None,
                **{f"p_{name}": value for name, value in (task.probabilities or {}).items()},
                "caution": caution or None,
            }
            for task in self.tasks
        ]
        table = pl.DataFrame(rows, infer_schema_length=None)
        return ResultTable([c for c in table if c.name in ("quality", "score") or c.null_count() < len(c)])

    def reasons(self) -> pl.DataFrame:
        """Each feature's effect on each score. With the row for the reference, they add up to the score."""
        rows: list[tuple[object, ...]] = []
        for task in self.tasks:
            if explanation := task.explanation:
                rows.append((task.group, task.task, None, "reference", explanation.reference))
                rows += [(task.group, task.task, r.layer, r.feature, r.effect) for r in explanation.reasons]
        columns = {**_TASK, "layer": pl.String, "feature": pl.String, "effect": pl.Float64}
        return ResultTable(rows, columns, orient="row")

    def moments(self) -> pl.DataFrame:
        """A row for each student and time step that moved a score, with its `effect`."""
        rows = []
        for task in self.tasks:
            for layer, effects in task.explanation.cells.items() if task.explanation else ():
                step_s, students = task.timeline.tracks[layer].layer.step_s, task.timeline.students
                for s, t in np.argwhere(effects).tolist():
                    span = t * step_s, min((t + 1) * step_s, task.timeline.duration_s)
                    rows.append((task.group, task.task, students[s], layer, *span, effects[s, t]))
        return ResultTable(rows, {**_SPAN, "effect": pl.Float64}, orient="row")

    def attention(self) -> pl.DataFrame:
        """Grad-CAM's weight for each step of each task. Only the ResNet and the CNN have any."""
        rows = []
        for task in self.tasks:
            step_s, weights = task.attention or (0, ())
            for t, weight in enumerate(weights):
                span = t * step_s, min((t + 1) * step_s, task.timeline.duration_s)
                rows.append((task.group, task.task, *span, weight))
        return ResultTable(
            rows, _TASK | dict.fromkeys(["start_s", "end_s", "weight"], pl.Float64), orient="row"
        )

    def changes(self) -> pl.DataFrame:
        """Every change that the advice suggests."""
        advised = ((task, change) for task in self.tasks if task.advice for change in task.advice.changes)
        rows = [(task.group, task.task, *change.record().values()) for task, change in advised]
        return ResultTable(rows, {**_SPAN, "from": pl.String, "to": pl.String}, orient="row")

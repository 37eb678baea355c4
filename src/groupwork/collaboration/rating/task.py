"""One task's rating, with an explanation and advice that are worked out when first asked for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from groupwork.collaboration.advice.result import Advice, AdviceMethod, advise
from groupwork.collaboration.advice.search import search
from groupwork.collaboration.coverage import observed_share, shortfall, without_sparse_layers
from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.networks.descent import Descent, descend, gradient
from groupwork.collaboration.rating.drafts import DraftOrigin
from groupwork.collaboration.rating.explanation import Explanation, explain
from groupwork.data.arrays import Floats
from groupwork.data.rubric import Rule
from groupwork.data.timeline import Timeline
from groupwork.data.transcript import UNKNOWN_SPEAKER
from groupwork.data.words import listing

PLAUSIBLE_PROBABILITY = 0.8
MAX_UNSEEN_SHARE = 1 / 2


@dataclass(frozen=True, eq=False)
class AdviceOptions:
    """What advice aims for and what it may change.

    Attributes:
        target: The level to reach (0 is the worst); by default one above the task's own.
        students: The only students who may change; by default all.
        exempt: (group, student) pairs that advice and explanations leave alone.
        layers: The only layers that may change; by default any that the model reads.
        method: The search that finds the changes.
    """

    target: int | None = None
    students: Collection[str] | None = None
    exempt: Collection[tuple[str, str]] = ()
    layers: Sequence[str] = ()
    method: AdviceMethod = search


@dataclass(frozen=True, eq=False, repr=False)
class RatedTask:
    """One group's task and its rating.

    Attributes:
        level: The rating's place on the scale, where 0 is the worst. `quality` is its name.
        score: The number behind the rating. Higher is better.
        probabilities: Each rating's probability. The rubric's rule has none.
        unrated: Why there is no rating, in which case the three above are None.
        drafts: Where the codes that were rated came from, if a model drafted any of them.
    """

    timeline: Timeline
    model: Rater | None
    options: AdviceOptions
    level: int | None = None
    score: float | None = None
    probabilities: dict[str, float] | None = None
    unrated: str | None = None
    drafts: DraftOrigin | None = None

    @property
    def group(self) -> str:
        return self.timeline.group

    @property
    def task(self) -> str:
        return self.timeline.task

    @property
    def quality(self) -> str | None:
        """The rating by name."""
        return None if self.model is None or self.level is None else str(self.model.labels_[self.level])

    @property
    def basis(self) -> str:
        """One of "rubric", "talk" (the rule on roles drafted from talk), "fitted" or "simulated"."""
        basis = self.model.basis_ if self.model else "rubric"
        return "talk" if basis == "rubric" and self.drafts == "talk" else basis

    @property
    def observed(self) -> float | None:
        """The share of the students' time that was observed; None with event layers alone."""
        return observed_share(self.timeline)

    @property
    def plausible(self) -> list[str] | None:
        """The ratings that hold the middle 80% of the probability, widened to include the one given."""
        if self.probabilities is None or self.level is None:
            return None
        cumulative = np.cumsum(list(self.probabilities.values()))
        tail = (1 - PLAUSIBLE_PROBABILITY) / 2
        low, high = np.searchsorted(cumulative, [tail, 1 - tail])
        return list(self.probabilities)[min(low, self.level) : max(high, self.level) + 1]

    @property
    def verdict(self) -> str:
        """The rating in words, with the range of plausible ones where that is wider."""
        plausible = self.plausible or []
        if len(plausible) > 2:
            return f"{self.quality} (could be from {plausible[0]} to {plausible[-1]})"
        others = "".join(f" (could be {name})" for name in plausible if name != self.quality)
        return (self.quality or "not rated") + others

    @cached_property
    def explanation(self) -> Explanation | None:
        """What raised and what lowered the rating. An unreliable model's explanation names no student."""
        if self.model is None or self.unrated:
            return None
        exempt = [student for group, student in self.options.exempt if group == self.group]
        unnamed = exempt if self.model.reliable else self.timeline.students
        return replace(explain(self.model, self.timeline, unnamed), drafted=bool(self.drafts))

    @cached_property
    def advice(self) -> Advice | None:
        """The fewest changes that reach the target. An unreliable model's advice has none, and says why."""
        if self.model is None or self.level is None:
            return None
        options = self.options
        if not self.model.reliable:
            return Advice.withheld_for(self.model, self.timeline, self.level, options.target)
        advice = advise(
            self.model, self.timeline, options.target, self._changeable, options.layers, options.method
        )
        return replace(advice, drafted=bool(self.drafts))

    @cached_property
    def attention(self) -> tuple[float, Floats] | None:
        """A network's Grad-CAM: the length of a step in seconds, and each step's weight from 0 to 1."""
        return self.model.attention(self.timeline) if self.model and not self.unrated else None

    @cached_property
    def descent(self) -> Descent | None:
        """The path that gradient descent took to the advice, if that method was chosen and found any."""
        if self.options.method is not gradient or not (self.model and self.advice and self.advice.changes):
            return None
        students = [self.timeline.students.index(student) for student in self._changeable]
        return descend(self.model, self.timeline, self.advice.changes[0].layer, self.advice.target, students)

    @property
    def _changeable(self) -> list[str]:
        """The students whom advice may ask to change."""
        chosen = self.timeline.students if self.options.students is None else self.options.students
        return [
            student
            for student in self.timeline.students
            if student in chosen
            and student != UNKNOWN_SPEAKER
            and (self.group, student) not in self.options.exempt
        ]

    def record(self) -> dict[str, Any]:
        """The rating as JSON values."""
        keys = ["group", "task", "quality", "score", "basis", "probabilities", "plausible", "observed"]
        return {key: getattr(self, key) for key in [*keys, "unrated", "drafts"]}

    def __repr__(self) -> str:
        return f"<{self.group}, {self.task}: {self.quality or self.unrated}>"


def rate_tasks(
    model: Rater | None, timelines: Sequence[Timeline], rule: Rule, options: AdviceOptions
) -> list[RatedTask]:
    """Rate, in one batch, each task of which enough was observed. The others say why they are not rated."""
    if model is None:
        return [
            RatedTask(
                t,
                None,
                options,
                unrated="Not rated: its codes have no weights in the rubric, and no model was given.",
            )
            for t in timelines
        ]
    checked = (_check_ratable(model, timeline, rule) for timeline in timelines)
    tasks = [RatedTask(timeline, model, options, unrated=reason) for timeline, reason in checked]
    if ratable := [i for i, task in enumerate(tasks) if not task.unrated]:
        ratings, scale = model.rate([tasks[i].timeline for i in ratable]), model.labels_.tolist()
        for row, i in enumerate(ratable):
            probabilities = None
            if ratings.probabilities is not None:
                probabilities = dict(zip(scale, ratings.probabilities[row].tolist(), strict=True))
            level, score = int(ratings.levels[row]), float(ratings.scores[row])
            tasks[i] = replace(tasks[i], level=level, score=score, probabilities=probabilities)
    return tasks


def _check_ratable(model: Rater, timeline: Timeline, rule: Rule) -> tuple[Timeline, str | None]:
    """The timeline without the model's sparse layers, and the reason if it cannot be rated."""
    tracks = {name: timeline.tracks[name] for name in model.layers_ if name in timeline.tracks}
    kept = without_sparse_layers(replace(timeline, tracks=tracks), rule, model.basis_ == "rubric").tracks
    missing = sorted((name for name in model.layers_ if name not in kept), key=model.importance)
    if kept and model.can_rate_without(missing):
        if missing:
            others = {name: track for name, track in timeline.tracks.items() if name not in missing}
            timeline = replace(timeline, tracks=others)
        for codes, share in model.unseen_codes(timeline):
            if share > MAX_UNSEEN_SHARE:
                reason = f"Not rated: it is mostly {listing(codes)}, of which the model had no example."
                return timeline, reason
        return timeline, None
    if sparse := [name for name in missing if name in tracks]:
        layer = f' of "{sparse[-1]}"' if len(model.layers_) > 1 else ""
        lack = shortfall(tracks[sparse[-1]], timeline.duration_s, rule)
        return timeline, f"Too little observed{layer}: {lack}."
    return timeline, f"Too little observed: there are no codes of {listing(missing)}."

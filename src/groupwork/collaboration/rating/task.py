"""One task with its rating, and with reasons and advice that are worked out when asked for."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from groupwork.collaboration.advice.result import Advice, AdviceMethod, advise
from groupwork.collaboration.advice.search import search
from groupwork.collaboration.coverage import observed_share, ratable
from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.networks.descent import Descent, descend, gradient
from groupwork.collaboration.rating.explanation import Explanation, explain
from groupwork.data.arrays import Floats
from groupwork.data.rubric import Rule
from groupwork.data.timeline import Timeline
from groupwork.data.transcript import UNKNOWN_SPEAKER

PLAUSIBLE = 0.8


@dataclass(frozen=True, eq=False)
class AdviceOptions:
    """What advice should aim for and may touch. `exempt` holds (group, student) pairs to leave alone."""

    target: int | None = None
    students: Collection[str] | None = None
    exempt: Collection[tuple[str, str]] = ()
    layers: Sequence[str] = ()
    finder: AdviceMethod = search


@dataclass(frozen=True, eq=False, repr=False)
class RatedTask:
    """`level` (0 is the worst), `score` and `probabilities` are None where `unrated` says why."""

    timeline: Timeline
    model: Rater | None
    wish: AdviceOptions
    level: int | None = None
    score: float | None = None
    probabilities: dict[str, float] | None = None
    unrated: str | None = None

    @property
    def group(self) -> str:
        return self.timeline.group

    @property
    def task(self) -> str:
        return self.timeline.task

    @property
    def quality(self) -> str | None:
        return None if self.model is None or self.level is None else str(self.model.labels_[self.level])

    @property
    def basis(self) -> str:
        return self.model.basis_ if self.model else "rubric"

    @property
    def observed(self) -> float | None:
        """The share of the students' time that was observed; None with event layers alone."""
        return observed_share(self.timeline)

    @property
    def plausible(self) -> list[str] | None:
        """The run of ratings that holds the middle 80% of the probability, and the one given."""
        if self.probabilities is None or self.level is None:
            return None
        below = np.cumsum(list(self.probabilities.values()))
        low, high = np.searchsorted(below, [(1 - PLAUSIBLE) / 2, (1 + PLAUSIBLE) / 2])
        return list(self.probabilities)[min(low, self.level) : max(high, self.level) + 1]

    @property
    def verdict(self) -> str:
        """The rating in words, with the range of plausible ones where that is wider."""
        ends = self.plausible or []
        if len(ends) > 2:
            return f"{self.quality} (could be from {ends[0]} to {ends[-1]})"
        others = "".join(f" (could be {name})" for name in ends if name != self.quality)
        return (self.quality or "not rated") + others

    @cached_property
    def explanation(self) -> Explanation | None:
        spared = [student for group, student in self.wish.exempt if group == self.group]
        return explain(self.model, self.timeline, spared) if self.model and not self.unrated else None

    @cached_property
    def attention(self) -> tuple[float, Floats] | None:
        """A network's Grad-CAM: a step in seconds, and each step's weight from 0 to 1."""
        return self.model.attention(self.timeline) if self.model and not self.unrated else None

    @cached_property
    def descent(self) -> Descent | None:
        """The way that the gradient method took to its advice, if it was asked and found any."""
        if self.wish.finder is not gradient or not (self.model and self.advice and self.advice.changes):
            return None
        seats = [self.timeline.students.index(student) for student in self._changeable]
        return descend(self.model, self.timeline, self.advice.changes[0].layer, self.advice.target, seats)

    @property
    def _changeable(self) -> list[str]:
        asked = self.timeline.students if self.wish.students is None else self.wish.students
        people = (s for s in self.timeline.students if s != UNKNOWN_SPEAKER)
        return [s for s in people if s in asked and (self.group, s) not in self.wish.exempt]

    @cached_property
    def advice(self) -> Advice | None:
        if self.model is None or self.unrated:
            return None
        wish = self.wish
        return advise(self.model, self.timeline, wish.target, self._changeable, wish.layers, wish.finder)

    def record(self) -> dict[str, Any]:
        keys = (
            "group",
            "task",
            "quality",
            "score",
            "basis",
            "probabilities",
            "plausible",
            "observed",
            "unrated",
        )
        return {key: getattr(self, key) for key in keys}

    def __repr__(self) -> str:
        return f"<{self.group}, {self.task}: {self.quality or self.unrated}>"


def rate_tasks(
    model: Rater | None, timelines: Sequence[Timeline], rule: Rule, wish: AdviceOptions
) -> list[RatedTask]:
    """Rate each task of which enough was observed. With no model, none is rated."""
    if model is None:
        return [RatedTask(t, None, wish, unrated="There are no weights and no model.") for t in timelines]
    tasks = [
        RatedTask(t, model, wish, unrated=why) for t, why in (ratable(model, t, rule) for t in timelines)
    ]
    if ready := [i for i, task in enumerate(tasks) if not task.unrated]:
        rated, scale = model.rate([tasks[i].timeline for i in ready]), model.labels_.tolist()
        for row, i in enumerate(ready):
            stated = rated.probabilities
            chances = None if stated is None else dict(zip(scale, stated[row].tolist(), strict=True))
            level, score = int(rated.levels[row]), float(rated.scores[row])
            tasks[i] = RatedTask(tasks[i].timeline, model, wish, level, score, chances)
    return tasks

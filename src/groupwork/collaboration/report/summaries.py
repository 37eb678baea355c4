"""Summaries of rated tasks: which groups need help, and how the codes go with the ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median_low

import numpy as np
import polars as pl

from groupwork.collaboration.rating.task import RatedTask
from groupwork.data.arrays import Floats, Ints
from groupwork.data.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Group:
    """One group's tasks, in order. A `teacher_level` takes the place of their ratings."""

    name: str
    tasks: list[RatedTask]
    teacher_level: int | None = None

    @cached_property
    def rated(self) -> list[RatedTask]:
        return [task for task in self.tasks if not task.unrated]

    @property
    def level(self) -> int | None:
        """The usual rating: the lower median."""
        if self.teacher_level is not None:
            return self.teacher_level
        return median_low(task.level or 0 for task in self.rated) if self.rated else None

    @property
    def weakest(self) -> RatedTask | None:
        """The rated task with the lowest score."""
        return min(self.rated, key=lambda task: task.score or 0.0, default=None)

    def amounts(self, layer: str) -> dict[str, list[Floats | None]]:
        """For each student and task, the steps or events in each code; None where none were observed."""
        by_student: dict[str, list[Floats | None]] = {}
        for i, timeline in enumerate(task.timeline for task in self.tasks):
            if layer in timeline.tracks:
                for student, amounts in zip(
                    timeline.students, timeline.tracks[layer].cells.sum(axis=1), strict=True
                ):
                    by_student.setdefault(student, [None] * len(self.tasks))[i] = (
                        amounts if amounts.any() else None
                    )
        return by_student


def tasks_by_group(tasks: Sequence[RatedTask]) -> list[Group]:
    """The groups, in the order of their first task."""
    groups: dict[str, Group] = {}
    for task in tasks:
        groups.setdefault(task.group, Group(task.group, [])).tasks.append(task)
    return list(groups.values())


def in_order_of_need(groups: Sequence[Group]) -> list[Group]:
    """The lowest usual rating first, then the lowest mean score. Groups with no rating come last."""

    def need(group: Group) -> tuple[float, float]:
        score = fmean(task.score or 0.0 for task in group.rated) if group.rated else np.inf
        return np.inf if group.level is None else group.level, score

    return sorted(groups, key=need)


def code_shares(
    timelines: Sequence[Timeline], layer: str, ratings: Mapping[tuple[str, str], str], scale: Sequence[str]
) -> pl.DataFrame:
    """Each code's share of `all` that was observed, and of the tasks with each rating that occurs."""
    coded = [timeline for timeline in timelines if layer in timeline.tracks]
    amounts = np.array([timeline.tracks[layer].cells.sum(axis=(0, 1)) for timeline in coded])
    given = np.array([ratings.get((timeline.group, timeline.task)) for timeline in coded])
    parts = {"all": amounts} | {f"{r} ({n})": amounts[given == r] for r in scale if (n := (given == r).sum())}
    shares = {title: part.sum(axis=0) / max(part.sum(), 1e-12) for title, part in parts.items()}
    return pl.DataFrame({"code": list(coded[0].tracks[layer].layer.codes), **shares})


def confusion_table(counts: Ints, scale: Sequence[str]) -> pl.DataFrame:
    """A row for each of people's ratings, and a column `rated NAME` for each rating of the rule or model."""
    return pl.DataFrame({"people": scale} | {f"rated {name}": counts[:, k] for k, name in enumerate(scale)})

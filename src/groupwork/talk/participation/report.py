"""The report on talk: who took part and, where a coder has run, what kinds of things they said."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from groupwork.data.study import TASK, Study
from groupwork.reports.page import render
from groupwork.talk.participation.summary import Participation


@dataclass(frozen=True, eq=False)
class Coding:
    """What the report shows of a model's drafts in one layer. `review` has the least certain first."""

    drafts: Study
    layer: str
    review: pl.DataFrame
    caution: str

    @property
    def definitions(self) -> dict[str, str]:
        """The rubric's definition of each code that has one."""
        codes = self.drafts.rubric.layers[self.layer].codes
        return {name: code.definition for name, code in codes.items() if code.definition}

    @cached_property
    def _counts(self) -> Counter[tuple[str, ...]]:
        return Counter(self.drafts.events.select(*TASK, "student", "code").rows())

    def table(self, task: Participation) -> tuple[list[str], list[list[object]]]:
        """Titles and rows: how often each student got each code."""
        codes, students = (
            list(self.drafts.rubric.layers[self.layer].codes),
            [s.student for s in task.speakers],
        )
        rows = [
            [who, *(self._counts[task.group, task.task, who, code] for code in codes)] for who in students
        ]
        return ["Student", *codes], rows


def talk_page(tasks: list[Participation], notes: Sequence[str], coding: Coding | None = None) -> str:
    """The report's HTML, with a section on the draft codes if there are any."""
    return render("talk/templates/talk.html", participation=tasks, notes=notes, coding=coding)

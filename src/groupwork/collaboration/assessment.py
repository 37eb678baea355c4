"""The result of `assess` and `recommend`: a rated study that can print, report and save itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from groupwork.collaboration.rating.cards import Card
from groupwork.collaboration.rating.study import RatedStudy
from groupwork.collaboration.report.lesson import LessonDetails
from groupwork.collaboration.report.section import ReportSection
from groupwork.formats.study.source import File
from groupwork.learning.notebook import paragraphs
from groupwork.reports.reported import Reported

if TYPE_CHECKING:
    from groupwork.collaboration.report.page import StudyReport


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(RatedStudy, Reported):
    """What `assess` and `recommend` return. Each of `tasks` has a rating, an explanation and advice.

    `further_sections` gives the parts that other analyses add to the report. It runs only when one is made.
    """

    further_sections: Callable[[], Sequence[ReportSection]] = tuple

    def to_polars(self) -> pl.DataFrame:
        """The same table as `table()`: a row for each task."""
        return self.table()

    def record(self) -> dict[str, Any]:
        """The ratings and their reasons as JSON values."""
        tasks = [
            {**t.record(), "reasons": t.explanation.sentences if t.explanation else []} for t in self.tasks
        ]
        return {**self._heading(), "tasks": tasks}

    def advice_record(self) -> dict[str, Any]:
        """The advice as JSON values."""
        tasks = [
            {
                "group": task.group,
                "task": task.task,
                "quality": task.quality,
                "target": task.advice and task.advice.scale[task.advice.target],
                "reached": task.advice and task.advice.scale[task.advice.reached],
                "changes": [change.record() for change in task.advice.changes] if task.advice else [],
                "sentences": task.advice.sentences if task.advice else [task.unrated],
            }
            for task in self.tasks
        ]
        return {**self._heading(), "tasks": tasks}

    def _heading(self) -> dict[str, Any]:
        """What both records say of the study as a whole."""
        return {
            "basis": self.basis,
            "simulated": self.study.simulated,
            "rests_on": self.rests_on,
            "cautions": self.cautions,
            "notes": self.notes,
        }

    def html(self, cards: Sequence[Card] | None = None, lesson: LessonDetails | None = None) -> str:
        """The report as one self-contained page.

        `cards` take the place of those from `cards()`. With `lesson`, it is the classroom app's report.
        """
        return replace(self._report(cards), lesson=lesson).html()

    def save_figures(self, folder: File) -> list[Path]:
        """Save the charts (SVG, PNG, PDF), the tables (CSV, Excel, LaTeX) and the methods paragraph."""
        return self._report([]).save(Path(folder))

    def methods_paragraph(self) -> str:
        """A paragraph for a paper's methods section, with the real settings, sample sizes and cautions."""
        return " ".join([self._report([]).methods_paragraph, *self.cautions])

    def _report(self, cards: Sequence[Card] | None) -> "StudyReport":
        from groupwork.collaboration.report.page import StudyReport

        return StudyReport(self, self.cards() if cards is None else cards, self.further_sections)

    def _shown_table(self) -> pl.DataFrame:
        """The table without the column of cautions, which are printed above it."""
        return self.table().drop("caution", strict=False)

    def _repr_html_(self) -> str:
        return paragraphs(self.rests_on, *self.cautions) + self._shown_table()._repr_html_()

    def __repr__(self) -> str:
        with pl.Config(tbl_hide_column_data_types=True, tbl_hide_dataframe_shape=True):
            return "\n".join([self.rests_on, *self.cautions, str(self._shown_table())])

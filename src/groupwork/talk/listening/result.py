"""What `listen` returns: each task's discussion with its rating, and the ways to show and save them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.frames import ResultTable
from groupwork.data.rubric import Layer
from groupwork.data.study import TASK, Study
from groupwork.formats.output import write_new_files, write_table
from groupwork.formats.study.source import File
from groupwork.formats.study.writer import elan_files
from groupwork.learning.notebook import paragraphs
from groupwork.reports.reported import Reported
from groupwork.talk.listening.task import ListenedTask

FROM_TALK = (
    "Ratings come from talk alone, and have not been checked against teachers' ratings. "
    "A model judged the words, and it can be wrong."
)
NO_TOPIC = "The task was not given, so only everyday chatter could be recognised as off the topic."


@dataclass(frozen=True, eq=False, repr=False)
class Listening(Reported):
    """The result of `listen`.

    `tasks` has those with talk, and then any recordings without. `study` holds the roles and utterances as
    drafts, and is None if nobody was heard. `cautions` must be shown wherever the ratings are; `notes` say
    how the input was read.
    """

    tasks: list[ListenedTask]
    study: Study | None
    role_layer: Layer = field(repr=False)
    judged: pl.DataFrame = field(repr=False)
    cautions: Sequence[str] = (FROM_TALK,)
    notes: Sequence[str] = ()

    @property
    def neediest_first(self) -> list[ListenedTask]:
        """Tasks with a hostile moment, then others that need help, then the rest; lowest score first."""

        def need(task: ListenedTask) -> tuple[int, bool, float]:
            urgency = 0 if task.discussion.of_kind("hostile") else 1 if task.needs_help else 2
            return urgency, task.rating is None, task.score or 0

        return sorted(self.tasks, key=need)

    def utterances(self) -> pl.DataFrame:
        """A row for every stretch of speech, with its words, its code, `p_off_topic` and `p_hostile`."""
        columns = "start_s", "end_s", "text", "code", "p_off_topic", "p_hostile"
        return ResultTable(self.judged.select(*TASK, pl.col("student").alias("speaker"), *columns))

    def to_polars(self) -> pl.DataFrame:
        """A row for each task, with its rating and the one thing to say."""
        rows = [
            (t.group, t.task, t.quality, t.score, t.basis, t.unrated, next(iter(t.advice), None))
            for t in self.tasks
        ]
        columns = dict.fromkeys([*TASK, "quality", "score", "basis", "unrated", "advice"], pl.String)
        return ResultTable(pl.DataFrame(rows, columns | {"score": pl.Float64}, orient="row"))

    def record(self) -> dict[str, Any]:
        """Everything but the utterances, as JSON values."""
        tasks = [task.record() for task in self.tasks]
        return {"tasks": tasks, "cautions": list(self.cautions), "notes": list(self.notes)}

    def html(self) -> str:
        """The report as one page. From a recording, it holds a clip of each moment and each unnamed voice."""
        from groupwork.talk.listening.report import listening_page

        return listening_page(self.neediest_first, self.role_layer, self.cautions, self.notes)

    def save_utterances(self, path: File) -> Path:
        """Write `utterances()` as CSV, TSV, Excel or Parquet."""
        return write_table(self.utterances(), Path(path))

    def save_study(self, folder: File) -> list[Path]:
        """Write the study as ELAN files that link to the recordings, for a person to correct."""
        if self.study is None:
            raise InputError(f"There is no study to write. {self.tasks[0].unrated}")
        return write_new_files(Path(folder), elan_files(self.study))

    def _repr_html_(self) -> str:
        return paragraphs(*self.cautions) + self.to_polars()._repr_html_()

    def __repr__(self) -> str:
        lines = (
            f"{t.group}, {t.task}: {t.quality or t.unrated} {' '.join(t.advice[:1])}" for t in self.tasks
        )
        return "\n".join([*lines, *self.cautions])

"""Who took part in the talk. It needs no model."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from groupwork.data.study import TASK, Study
from groupwork.data.transcript import UTTERANCE_LAYER, study_transcript
from groupwork.reports.reported import Reported
from groupwork.talk.participation import turns
from groupwork.talk.participation.summary import Participation
from groupwork.talk.source import Talk, read_talk, require_utterances


@dataclass(frozen=True, eq=False)
class GroupTalk(Reported):
    """Who took part in each task's talk."""

    tasks: list[Participation]
    notes: tuple[str, ...] = ()

    def table(self) -> pl.DataFrame:
        """A row for each student in each task."""
        records = [task.record() for task in self.tasks]
        rows = [
            {"group": r["group"], "task": r["task"], **speaker} for r in records for speaker in r["speakers"]
        ]
        return pl.DataFrame(rows, infer_schema_length=None)

    def to_polars(self) -> pl.DataFrame:
        """The same table as `table()`."""
        return self.table()

    def record(self) -> dict[str, Any]:
        return {"tasks": [task.record() for task in self.tasks], "notes": list(self.notes)}

    def html(self) -> str:
        """The report, as one page that needs no other file."""
        from groupwork.talk.participation.report import talk_page

        return talk_page(self.tasks, self.notes)

    def _repr_html_(self) -> str:
        from groupwork.reports.page import render

        return render("talk/templates/participation.html", participation=self.tasks)

    def __repr__(self) -> str:
        return "\n".join(f"{task.group}, task {task.task}: {task.headline}" for task in self.tasks)


def participation(source: Talk) -> GroupTalk:
    """Talk time, turns, who answers whom, overlaps, silences and who is left out.

    See `read_talk` for options.
    """
    transcript = require_utterances(read_talk(source, words=False))
    return GroupTalk(turns.participation(transcript), transcript.notes)


def study_participation(study: Study) -> list[Participation]:
    """The participation in those tasks of a study that have talk.

    Free-text comments on other codes are not talk.
    """
    events = study.events
    spoken = [name for name in study.layers if study.rubric.layers[name].kind == "event"]
    mostly = pl.col("text").is_not_null().mean().over(*TASK, "layer") > 0.9
    talk = events.filter(pl.col("layer").is_in(spoken), mostly | (pl.col("layer") == UTTERANCE_LAYER))
    return turns.participation(study_transcript(replace(study, events=talk)))

"""The result of `talk participation`: who took part in each task."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from groupwork.data.study import TASK, Study
from groupwork.data.transcript import UTTERANCE_LAYER, study_transcript
from groupwork.reports.reported import Reported
from groupwork.talk.participation import turns
from groupwork.talk.participation.summary import Participation
from groupwork.talk.source import Talk, read_talk, require_utterances

ADULTS_TITLE = r"(?i)^(?:mrs?|ms|mx|miss|dr|prof|professor|teacher|frau|herr|mme|sra?)\b"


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
    """Measure talk time, turns, who answers whom, overlaps and silences, and find who may be left out.

    Args:
        source: Transcripts, recordings or a study, by path, or what `read_talk` returns. Use `read_talk`
            to name the group, add silent members or leave out the teacher.

    Returns:
        Each task's participation. `to_pandas()` has a row for each student, and `save_report` writes a page.

    Example:
        >>> talk.participation(talk.read_talk("group 3.vtt", ignore=["Ms Okafor"])).to_pandas()
    """
    transcript = require_utterances(read_talk(source, words=False))
    speakers = transcript.utterances["student"].unique(maintain_order=True)
    hints = [
        f'"{name}" is counted as a student. If this is the teacher, leave them out with --ignore.'
        for name in speakers.filter(speakers.str.contains(ADULTS_TITLE))
    ]
    return GroupTalk(turns.participation(transcript), (*transcript.notes, *hints))


def study_participation(study: Study) -> list[Participation]:
    """The participation in those tasks of a study that have talk.

    Free-text comments on other codes are not talk.
    """
    events = study.events
    event_layers = [name for name in study.layers if study.rubric.layers[name].kind == "event"]
    nearly_all_have_text = pl.col("text").is_not_null().mean().over(*TASK, "layer") > 0.9
    talk = events.filter(
        pl.col("layer").is_in(event_layers), nearly_all_have_text | (pl.col("layer") == UTTERANCE_LAYER)
    )
    return turns.participation(study_transcript(replace(study, events=talk)))

"""A transcript: who said what, and when."""

from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from groupwork.data.study import MEMBERS, TASK, Study

UNKNOWN_SPEAKER = "Unknown speaker"
UNCLEAR = "[unclear]"
UTTERANCE_LAYER = "utterance"
SPAN = [*TASK, "student", "start_s", "end_s"]
UTTERANCES = {
    **dict.fromkeys([*TASK, "student"], pl.String),
    "start_s": pl.Float64,
    "end_s": pl.Float64,
    "text": pl.String,
}
RECORDINGS = {**dict.fromkeys([*TASK, "student"], pl.String), "whole": pl.Boolean, "media": pl.String}
# A row for each task that was transcribed from sound.
AUDIO = {
    **dict.fromkeys(TASK, pl.String),
    "path": pl.String,  # The file to play, on the utterances' clock.
    "duration_s": pl.Float64,
    "language": pl.String,  # As heard or given, such as "en". Null where no words were transcribed.
    "voices_distinct": pl.Boolean,  # If not, describe the group and no student.
    "named": pl.Boolean,  # False if any speaker has a placeholder, such as "Speaker 1".
    "problem": pl.String,  # Null, or a sentence on why the task has no utterances: silence, music or noise.
}
# Where a file has no end times, a word lasts this long: 160 words a minute. No clock ticks in this unit,
# so estimated times can be told from measured ones even after they have been through a file.
WORD_S = 0.373
WORDS = pl.col("text").str.count_matches(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|\S+").fill_null(0)

COMMON_WORDS = frozenset(
    """a about all and are as at be because but by can could did do does don't for from get go got had
    has have he here here's how i i'm if in is it it's just know let's like me my need no not of ok
    okay on one or our right she should so that that's the then there there's they think this to was
    we were what when which who why will with would yeah yes you your""".split()  # noqa: SIM905
)


@dataclass(frozen=True, eq=False)
class Transcript:
    """`utterances` has the columns of `UTTERANCES`, in order of time within each task.

    `members` lists students who were there, whether or not they spoke. `ignored` has the utterances of those
    who were left out, such as the teacher. `recordings` says of each audio track whether it ran for the whole
    of the talk, and which file to play while correcting. `audio` describes the sound of each task that came
    from a recording, in the columns of `AUDIO`.
    """

    format: str
    utterances: pl.DataFrame
    members: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=MEMBERS))
    notes: tuple[str, ...] = ()
    ignored: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=UTTERANCES))
    recordings: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=RECORDINGS))
    audio: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=AUDIO))

    def tables(self) -> dict[str, pl.DataFrame]:
        names = ("utterances", "members", "ignored", "recordings", "audio")
        return {name: getattr(self, name) for name in names}

    def with_tables(self, tables: dict[str, Any]) -> "Transcript":
        return replace(self, **tables)

    def with_members(self, students: list[str]) -> "Transcript":
        """The transcript with these students present in each of its tasks."""
        named = pl.DataFrame({"student": students}, {"student": pl.String})
        added = self.utterances.select(TASK).unique(maintain_order=True).join(named, how="cross")
        return replace(self, members=pl.concat([self.members, added], how="diagonal"))

    def __repr__(self) -> str:
        said = self.utterances
        return f"<Transcript of {len(said):,} utterances by {said.n_unique(['group', 'student'])} speakers>"


def in_order(utterances: pl.DataFrame) -> pl.DataFrame:
    """Tasks in the order that they came, and each task's utterances by time."""
    first = pl.col("_at").min().over(TASK)
    return utterances.with_row_index("_at").sort(first, "start_s", "_at").select(*UTTERANCES)


def study_transcript(study: Study, speech: pl.DataFrame | None = None) -> Transcript:
    """The talk in a study, with any further `speech`.

    An utterance is one student's one span, whatever rows repeat it.
    """
    said = study.events.filter(pl.col("text").is_not_null() | (pl.col("layer") == UTTERANCE_LAYER))
    said = said if speech is None else pl.concat([said, speech], how="diagonal")
    once = said.group_by(SPAN, maintain_order=True).agg(pl.col("text").drop_nulls().first())
    return Transcript("study", in_order(once), study.members, study.notes)

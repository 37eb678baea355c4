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
# A row for each task of which more is known than its utterances.
TASK_DETAILS = {
    **dict.fromkeys(TASK, pl.String),
    "measured": pl.Boolean,  # False where the utterances' times are estimates.
    "topic": pl.String,  # What the group was asked to do, if the transcript says.
}
# Where a file has no end times, a word is taken to last this long: 160 words a minute.
WORD_S = 0.373
# The number of words in each row's text. Chinese and Japanese have about two characters to a word.
WORDS = pl.col("text").str.count_matches(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|\S+").fill_null(0)

COMMON_WORDS = frozenset(
    """a about all and are as at be because but by can could did do does don't for from get go got had
    has have he here here's how i i'm if in is it it's just know let's like me my need no not of ok
    okay on one or our right she should so that that's the then there there's they think this to was
    we were what when which who why will with would yeah yes you your""".split()  # noqa: SIM905
)


@dataclass(frozen=True, eq=False)
class Transcript:
    """The talk of one or more groups. Make one with `talk.read_talk`.

    Attributes:
        format: The kind of file that it came from, such as "vtt".
        utterances: The columns of `UTTERANCES`, in order of time within each task.
        members: Students who were there, whether or not they spoke.
        notes: What was inferred or left out in reading it. They may hold names.
        ignored: The utterances of speakers who were set aside, such as the teacher.
        recordings: For each audio track, whether it ran for the `whole` of the talk, and the file to play.
        audio: The columns of `AUDIO`, for each task that came from a recording.
        tasks: The columns of `TASK_DETAILS`, which `is_measured` and `topic` read.
    """

    format: str
    utterances: pl.DataFrame
    members: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=MEMBERS))
    notes: tuple[str, ...] = ()
    ignored: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=UTTERANCES))
    recordings: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=RECORDINGS))
    audio: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=AUDIO))
    tasks: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=TASK_DETAILS))

    def is_measured(self, group: str, task: str) -> bool:
        """Whether a task's times come from a clock. If not, its overlaps and silences mean nothing."""
        return bool(self.tasks.filter(group=group, task=task)["measured"].all())

    def topic(self, group: str, task: str) -> str | None:
        """What the group was asked to do, if the transcript says."""
        return next(iter(self.tasks.filter(group=group, task=task)["topic"]), None)

    def timed_utterances(self) -> pl.DataFrame:
        """The utterances with the events' column `timing`, so that a study remembers estimated times."""
        estimated = self.tasks.filter(~pl.col("measured")).select(*TASK, timing=pl.lit("estimated"))
        return self.utterances.join(estimated, on=TASK, how="left", maintain_order="left")

    def tables(self) -> dict[str, pl.DataFrame]:
        """All of its tables, by name."""
        names = ("utterances", "members", "ignored", "recordings", "audio", "tasks")
        return {name: getattr(self, name) for name in names}

    def with_tables(self, tables: dict[str, Any]) -> "Transcript":
        """A copy in which these tables replace those of the same names."""
        return replace(self, **tables)

    def with_members(self, students: list[str]) -> "Transcript":
        """The transcript with these students present in each of its tasks."""
        named = pl.DataFrame({"student": students}, {"student": pl.String})
        added = self.utterances.select(TASK).unique(maintain_order=True).join(named, how="cross")
        return replace(self, members=pl.concat([self.members, added], how="diagonal"))

    def __repr__(self) -> str:
        speakers = self.utterances.n_unique(["group", "student"])
        return f"<Transcript of {len(self.utterances):,} utterances by {speakers} speakers>"


def in_order(utterances: pl.DataFrame) -> pl.DataFrame:
    """Sort each task's utterances by start time, and keep the tasks in the order in which they came."""
    first = pl.col("_at").min().over(TASK)
    return utterances.with_row_index("_at").sort(first, "start_s", "_at").select(*UTTERANCES)


def study_transcript(study: Study, speech: pl.DataFrame | None = None) -> Transcript:
    """The talk in a study: its events that have text or are in the utterance layer, and any further `speech`.

    Rows with the same student, start and end are one utterance, since an utterance may have several codes.
    """
    rows = study.events.filter(pl.col("text").is_not_null() | (pl.col("layer") == UTTERANCE_LAYER))
    rows = rows if speech is None else pl.concat([rows, speech], how="diagonal")
    utterances = rows.group_by(SPAN, maintain_order=True).agg(pl.col("text").drop_nulls().first())
    if "topic" in study.tasks and "topic" not in rows:
        rows = rows.join(study.tasks.select(*TASK, "topic"), on=TASK, how="left", maintain_order="left")
    return Transcript(
        "study",
        in_order(utterances),
        study.members,
        study.notes,
        audio=_linked_audio(study.tasks.join(utterances, on=TASK, how="semi")),
        tasks=task_details(rows),
    )


def _linked_audio(tasks: pl.DataFrame) -> pl.DataFrame:
    """The `AUDIO` of those of a study's tasks that start with a recording that is on this computer."""
    from urllib.request import url2pathname

    linked = tasks.filter(pl.col("media").str.starts_with("file:///"), pl.col("offset_s").fill_null(0) == 0)
    rows = [
        {**row, "path": url2pathname(row["media"].removeprefix("file://")), "voices_distinct": True}
        for row in linked.select(*TASK, "duration_s", "media").iter_rows(named=True)
    ]
    return pl.DataFrame(rows, AUDIO)


def task_details(rows: pl.DataFrame) -> pl.DataFrame:
    """The `TASK_DETAILS` of a table of utterances, from its optional columns `timing` and `topic`.

    Without `timing`, times count as measured unless the lengths are placeholders: all the same and at most
    a second, as typed messages are given, or `WORD_S` a word, as in drafts that release 0.1 stored.
    """
    rows = rows.with_columns(pl.lit(None, pl.String).alias(c) for c in ("timing", "topic") if c not in rows)
    length, timing = pl.col("end_s") - pl.col("start_s"), pl.col("timing").drop_nulls()
    nominal = (length.max() - length.min() < 0.002) & (length.max() < 1.002)
    from_words = (length - WORDS * WORD_S).abs().max() < 0.002
    return rows.group_by(TASK, maintain_order=True).agg(
        measured=pl.when(timing.len() > 0)
        .then((timing == "measured").all())
        .otherwise(~(nominal | from_words)),
        topic=pl.col("topic").drop_nulls().first(),
    )

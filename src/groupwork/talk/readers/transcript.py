"""One reader for every kind of transcript: WebVTT, SRT, speaker-and-text tables and ELAN speech tiers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.data.similar_names import spelling_variants
from groupwork.data.study import MAX_TASK_S, TASK
from groupwork.data.transcript import SPAN, UNKNOWN_SPEAKER, WORD_S, WORDS, Transcript, in_order, task_details
from groupwork.data.words import count, normalise_name
from groupwork.formats.elan.eaf import read_eaf
from groupwork.formats.elan.naming import file_fields
from groupwork.formats.elan.tier_tables import ONLY_TASK
from groupwork.formats.study.tables import TITLES
from groupwork.formats.tables import reader as table
from groupwork.formats.tables.name_column import unify_spelling
from groupwork.formats.tables.spans import SPAN_TITLES, in_seconds
from groupwork.formats.text import decode, read_bytes, read_text
from groupwork.talk.readers import subtitles
from groupwork.talk.readers.speaker_labels import students_meant
from groupwork.talk.readers.speech_tiers import read_speech

_COLUMNS = {
    "speaker": ["speaker name", "speaker id", "student", *TITLES["student"], "who", "author", "user", "from"],
    "text": [
        "utterance",
        "transcript",
        "transcription",
        "message",
        "speech",
        "said",
        "content",
        "words",
        "dialogue",
    ],
    **SPAN_TITLES,
    "start_s": [*TITLES["start_s"], "time", "time s", "timestamp"],
    **{name: TITLES[name] for name in TASK},
    "code": [],
    "topic": [],
}
_REQUIRED = ["speaker", "text"]
_SLOWEST_WORD_S = 30


@dataclass(frozen=True)
class Names:
    """What the user says of a file that does not say it itself, and which ELAN tiers hold speech."""

    group: str | None = None
    task: str | None = None
    student: str | None = None
    tiers: Sequence[str] = ()

    def of(self, stem: str) -> dict[str, str]:
        """The group and task: as given, else as the name of the file or folder has them."""
        # "Teams meeting" is named after the program; it is not the meeting of a team called S.
        fields = {"group": stem} if "teams" in normalise_name(stem) else file_fields(stem, ()) or {}
        return {"group": self.group or fields["group"], "task": self.task or fields.get("task", ONLY_TASK)}


def is_transcript(path: Path) -> bool:
    """Whether a file is WebVTT, SRT, or a table of speakers and text that has no codes."""
    suffix = path.suffix.lower()
    if suffix not in table.SUFFIXES or not path.is_file():
        return suffix in subtitles.SUFFIXES
    if suffix == ".txt" and subtitles.has_timings(read_text(path)):
        return True
    return any(
        sheet.header(_COLUMNS, _REQUIRED) is not None and sheet.header(_COLUMNS, [*_REQUIRED, "code"]) is None
        for sheet in table.read_sheets(path)
    )


def read_transcript(path: Path, names: Names | None = None) -> Transcript:
    if path.suffix.lower() != ".eaf":
        return parse_transcript(read_bytes(path), path.name, names)
    names = names or Names()
    document = read_eaf(path)
    said, notes = read_speech(document, names.tiers)
    return _checked("eaf", said.with_row_index("_row", 1), path.name, "annotation", names, notes)


def parse_transcript(data: bytes, name: str, names: Names | None = None) -> Transcript:
    """A transcript from the bytes of a WebVTT, SRT or table file. `name` ends in the file's suffix."""
    names, suffix = names or Names(), Path(name).suffix.lower()
    text = decode(data, name) if suffix in (*subtitles.SUFFIXES, ".txt") else ""
    if suffix in subtitles.SUFFIXES or subtitles.has_timings(text):
        kind = "vtt" if suffix == ".vtt" or text.startswith("WEBVTT") else "srt"
        return _checked(kind, subtitles.read_subtitles(text, name), name, "line", names, [])
    sheets = table.parse_sheets(data, name) if suffix in table.SUFFIXES else []
    fitting = [sheet for sheet in sheets if sheet.header(_COLUMNS, _REQUIRED) is not None]
    required = ["text"] if names.student and not fitting else _REQUIRED
    fitting = fitting or [
        s for s in sheets[:1] if suffix != ".txt" or s.header(_COLUMNS, required) is not None
    ]
    if not fitting:
        raise InputError(
            f"{name} is not a kind of transcript that is read here. Bring a .vtt or .srt file (Teams and "
            "Zoom offer .vtt), a .csv or .xlsx table with the columns speaker and text, or an ELAN file."
        )
    said = in_seconds(fitting[0].table(_COLUMNS, required), fitting[0].name)
    said = said.with_columns(student=pl.col("speaker") if "speaker" in said else pl.lit(None, pl.String))
    said = said.drop(column.name for column in said if column.name.endswith("_s") and column.is_null().all())
    notes = [f"{sheet.name} was not read. Save each sheet as a file of its own." for sheet in fitting[1:]]
    return _checked("transcript-table", said, fitting[0].name, "row", names, notes)


def _checked(
    kind: str, said: pl.DataFrame, name: str, place: str, names: Names, notes: list[str]
) -> Transcript:
    said = said.with_columns(_tidy(pl.col("student", "text")))
    for column, value in names.of(Path(name.split(', sheet "')[0]).stem).items():
        # A spreadsheet often names a group only on its first row.
        given = pl.col(column).cast(pl.String).forward_fill() if column in said else pl.lit(None, pl.String)
        said = said.with_columns(_tidy(given.fill_null(value)).alias(column))
    if "topic" in said:  # It may stand on a row with no speech.
        topic = _tidy(pl.col("topic")).replace("", None)
        said = said.with_columns(topic=topic.drop_nulls().first().over(TASK))
    said = said.filter(pl.col("text") != "")
    if not len(said):
        raise InputError(f"{name} holds no speech: every {place} is empty.")
    said = said.with_columns(unify_spelling(said[column]) for column in (*TASK, "student"))
    said = _of_students(said)
    Faults(
        f'{name}: "{one}" and "{other}" seem to be one speaker. Use one spelling, or add their surnames.'
        for speakers in said.group_by("group", maintain_order=True).agg(
            pl.col("student").drop_nulls().unique()
        )["student"]
        for one, other in spelling_variants(speakers)
    ).raise_any()
    said = said.with_columns(pl.col("student").fill_null(names.student or UNKNOWN_SPEAKER))
    unnamed = int((said["student"] == UNKNOWN_SPEAKER).sum())
    if unnamed == len(said) and not names.student:
        raise InputError(
            f"{name} does not say who is speaking. "
            "Bring a transcript with speakers' names: in Teams and Zoom, "
            "each student must join from their own device. If it is all one student's speech, "
            "name them with --student."
        )
    if unnamed and names.student != UNKNOWN_SPEAKER:
        notes.append(
            f'{name}: {count(unnamed, "utterance")} had no single speaker, and went to "{UNKNOWN_SPEAKER}".'
        )
    said = _timed(said, name, place, notes)
    # A table of codes repeats an utterance for each of its codes.
    said = said.unique(SPAN if "code" in said else [*SPAN, "text"], keep="first", maintain_order=True)
    joined = said.group_by(SPAN, maintain_order=True).agg(pl.col("text").str.join(" "))
    return Transcript(kind, in_order(joined), notes=tuple(notes), tasks=task_details(said))


def _of_students(said: pl.DataFrame) -> pl.DataFrame:
    """A label such as "All" would count as a student who says little, and so seem to be left out."""
    labels = said.drop_nulls("student").group_by("group").agg(pl.col("student").unique())
    meant = {group: students_meant(own) for group, own in labels.rows()}
    rows = said.select("group", "student").iter_rows()
    students = [label and (meant[group][label] or UNKNOWN_SPEAKER) for group, label in rows]
    return said.with_columns(student=pl.Series(students, dtype=pl.String))


def _tidy(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.String).str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()


def _in_milliseconds(said: pl.DataFrame) -> bool:
    """Whisper's tables give milliseconds under the titles "start" and "end"."""
    start = pl.col("start_s")
    pace = (pl.col("end_s") - start) / WORDS if "end_s" in said else start.diff().abs().over(TASK) / WORDS
    slowest = _SLOWEST_WORD_S if "end_s" in said else 5 * _SLOWEST_WORD_S  # A chat may have long pauses.
    return bool(said.select((start % 1 == 0).all() & (pace.median() > slowest)).item())


def _timed(said: pl.DataFrame, name: str, place: str, notes: list[str]) -> pl.DataFrame:
    start, end, length = pl.col("start_s"), pl.col("end_s"), WORDS * WORD_S
    if "start_s" not in said:
        notes.append(f"{name} has no times. The ones shown are estimates from the number of words.")
        said = said.with_columns(start_s=(length.cum_sum().over(TASK) - length).round(6).abs(), end_s=None)
    elif _in_milliseconds(said) and place == "row":
        raise InputError(
            f"{name}: the times seem to be milliseconds, since in seconds a word would take half a minute "
            'or more. Title the columns "start_ms" and "end_ms".'
        )
    elif "end_s" not in said:
        notes.append(f"{name} has no end times. The ones shown are estimates from the number of words.")
        said = said.with_columns(end_s=None)
    if said["end_s"].is_null().all():
        said = said.with_columns(timing=pl.lit("estimated"))
    said = said.with_columns(end.cast(pl.Float64).fill_null((start + length).round(6)))
    faults = Faults()
    wrong = said.filter(~(start.is_between(0, end) & (end <= MAX_TASK_S)).fill_null(False))
    for row, begins, ends in wrong.select("_row", start, end).rows():
        if begins is None:
            fault = "the start time is empty. Fill it in, or remove the column of times."
        elif ends < begins:
            fault = (
                f"it ends at {ends:.10g} s, before it starts at {begins:.10g} s. Correct one of the times."
            )
        else:
            fault = (
                f"it runs from {begins:.10g} s to {ends:.10g} s. Times are seconds from 0 to {MAX_TASK_S:,}."
            )
        faults.append(f"{name}, {place} {row}: {fault}")
    faults.raise_any()
    return said

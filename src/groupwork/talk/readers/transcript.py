"""One reader for every kind of transcript: subtitles, dialogue, documents, tables and ELAN speech tiers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.data.study import MAX_TASK_S, TASK
from groupwork.data.transcript import SPAN, UNKNOWN_SPEAKER, WORD_S, WORDS, Transcript, in_order, task_details
from groupwork.data.words import column_key, count, normalise_name
from groupwork.formats.elan.eaf import read_eaf
from groupwork.formats.elan.naming import file_fields
from groupwork.formats.elan.tier_tables import ONLY_TASK
from groupwork.formats.study.tables import TITLES
from groupwork.formats.tables import reader as table
from groupwork.formats.tables.name_column import unify_spelling
from groupwork.formats.tables.spans import SPAN_TITLES, in_seconds
from groupwork.formats.text import check_size, decode, read_bytes
from groupwork.talk.readers import subtitles
from groupwork.talk.readers.cues import cue_rows
from groupwork.talk.readers.dialogue import dialogue_rows, split_turns
from groupwork.talk.readers.documents import MAX_DOCUMENT_BYTES, is_noscribe_page, noscribe_cues, word_text
from groupwork.talk.readers.speakers import with_students
from groupwork.talk.readers.speech_tiers import read_speech

DOCUMENT_SUFFIXES = (".docx", ".html", ".md")
_TEXT_SUFFIXES = (".txt", *DOCUMENT_SUFFIXES)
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
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")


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
    """Whether a file holds subtitles, dialogue, a noScribe page, or a table of talk that has no codes."""
    suffix = path.suffix.lower()
    if suffix not in (*table.SUFFIXES, *DOCUMENT_SUFFIXES) or not path.is_file():
        return suffix in subtitles.SUFFIXES
    try:
        text = _text_of(read_bytes(path, MAX_DOCUMENT_BYTES), path.name) if suffix in _TEXT_SUFFIXES else ""
        is_dialogue = suffix != ".html" and split_turns(text, path.name, tabs=False).is_convincing
    except InputError:
        text, is_dialogue = "", False
    if suffix in (".html", ".md"):
        return is_dialogue or is_noscribe_page(text)
    if is_dialogue or subtitles.has_timings(text):
        return True
    sheets = table.read_sheets(path) if suffix != ".docx" else _tables_in(text, path.name)
    return any(
        sheet.header(_COLUMNS, _REQUIRED) is not None and sheet.header(_COLUMNS, [*_REQUIRED, "code"]) is None
        for sheet in sheets
    )


def read_transcript(path: Path, names: Names | None = None) -> Transcript:
    """Read a transcript file of any kind. `names` fills in what the file does not say."""
    if path.suffix.lower() != ".eaf":
        return parse_transcript(read_bytes(path), path.name, names)
    names = names or Names()
    document = read_eaf(path)
    rows, notes = read_speech(document, names.tiers)
    return _checked("eaf", rows.with_row_index("_row", 1), path.name, "annotation", names, notes)


def parse_transcript(data: bytes, name: str, names: Names | None = None) -> Transcript:
    """A transcript from the bytes of any such file but an ELAN one. `name` ends in the file's suffix."""
    names, suffix = names or Names(), Path(name).suffix.lower()
    if suffix in table.SUFFIXES and suffix != ".txt":
        return _from_table(table.parse_sheets(data, name), names)
    text = _text_of(data, name) if suffix in (*subtitles.SUFFIXES, *_TEXT_SUFFIXES) else ""
    if suffix == ".html":
        if is_noscribe_page(text):
            rows, notes = cue_rows(noscribe_cues(text), name, always_continue=True)
            return _checked("noscribe", rows, name, "line", names, notes)
    elif suffix in subtitles.SUFFIXES or subtitles.has_timings(text):
        kind = "vtt" if suffix == ".vtt" or text.startswith("WEBVTT") else "srt"
        rows, notes = subtitles.read_subtitles(text, name)
        return _checked(kind, rows, name, "line", names, notes)
    elif sheets := [s for s in _tables_in(text, name) if s.header(_COLUMNS, _required(names, s)) is not None]:
        return _from_table(sheets, names)
    elif (dialogue := split_turns(text, name)).turns:
        rows, notes = dialogue_rows(dialogue, name)
        return _checked("dialogue", rows, name, "line", names, notes)
    raise InputError(
        f"{name} is not a kind of transcript that is read here. Bring subtitles (.vtt, .srt), lines of "
        '"Name: text" (.txt, .docx), a table with the columns speaker and text (.csv, .xlsx), '
        "or an ELAN file."
    )


def _text_of(data: bytes, name: str) -> str:
    if name.lower().endswith(".docx"):
        return word_text(data, name)
    check_size(name, len(data), MAX_DOCUMENT_BYTES)
    return _TERMINAL_COLOUR.sub("", decode(data, name))


def _tables_in(text: str, name: str) -> list[table.Sheet]:
    """A text read as a table, if a line near its top could be a row of titles."""
    top = [{column_key(cell) for cell in re.split(r"[\t,;]", line)} for line in text[:5000].split("\n")]
    titles = {column_key(title) for title in ("text", *_COLUMNS["text"])}
    if not any(len(cells) > 1 and cells & titles for cells in top):
        return []
    return [replace(sheet, name=name) for sheet in table.parse_sheets(text.encode(), f"{name}.txt")]


def _required(names: Names, sheet: table.Sheet) -> list[str]:
    """A table needs no column of speakers if the user says whose speech it is."""
    return ["text"] if names.student and sheet.header(_COLUMNS, _REQUIRED) is None else _REQUIRED


def _from_table(sheets: list[table.Sheet], names: Names) -> Transcript:
    sheet, *others = [sheet for sheet in sheets if sheet.header(_COLUMNS, _REQUIRED) is not None] or sheets[
        :1
    ]
    rows = in_seconds(sheet.table(_COLUMNS, _required(names, sheet)), sheet.name)
    rows = rows.with_columns(student=pl.col("speaker") if "speaker" in rows else pl.lit(None, pl.String))
    rows = rows.drop(column.name for column in rows if column.name.endswith("_s") and column.is_null().all())
    notes = [f"{other.name} was not read. Save each sheet as a file of its own." for other in others]
    return _checked("transcript-table", rows, sheet.name, "row", names, notes)


def _checked(
    kind: str, rows: pl.DataFrame, name: str, place: str, names: Names, notes: list[str]
) -> Transcript:
    """Tidy and check what a reader found, and make a transcript of it.

    Args:
        kind: The format's name.
        rows: `_row`, student and text, and any of group, task, start_s, end_s and topic.
        name: The file's name, for messages.
        place: What `_row` counts, such as "line".
        names: What the user says of the file.
        notes: The reader's notes.
    """
    rows = rows.with_columns(_tidy(pl.col("student", "text")))
    for column, value in names.of(Path(name.split(', sheet "')[0]).stem).items():
        # A spreadsheet often names a group only on its first row.
        given = pl.col(column).cast(pl.String).forward_fill() if column in rows else pl.lit(None, pl.String)
        rows = rows.with_columns(_tidy(given.fill_null(value)).alias(column))
    if "topic" in rows:  # It may stand on a row with no speech.
        topic = _tidy(pl.col("topic")).replace("", None)
        rows = rows.with_columns(topic=topic.drop_nulls().first().over(TASK))
    rows = rows.filter(pl.col("text") != "")
    if not len(rows):
        raise InputError(f"{name} holds no speech: every {place} is empty.")
    rows = rows.with_columns(unify_spelling(rows[column]) for column in (*TASK, "student"))
    rows, joined_names = with_students(rows, name)
    notes = [*notes, *joined_names]
    rows = rows.with_columns(pl.col("student").fill_null(names.student or UNKNOWN_SPEAKER))
    unnamed = int((rows["student"] == UNKNOWN_SPEAKER).sum())
    if unnamed == len(rows) and not names.student:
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
    rows = _with_times(rows, name, place, notes)
    # A table of codes repeats an utterance for each of its codes.
    distinct = rows.unique(SPAN if "code" in rows else [*SPAN, "text"], keep="first", maintain_order=True)
    if "code" not in rows and len(distinct) < len(rows):
        notes.append(f"{name}: left out {count(len(rows) - len(distinct), 'exact repeat')} of an utterance.")
    joined = distinct.group_by(SPAN, maintain_order=True).agg(pl.col("text").str.join(" "))
    return Transcript(kind, in_order(joined), notes=tuple(notes), tasks=task_details(rows))


def _tidy(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.String).str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()


def _in_milliseconds(rows: pl.DataFrame) -> bool:
    """Whether speech is so slow that the times must be milliseconds, as in Whisper's tables."""
    start = pl.col("start_s")
    pace = (pl.col("end_s") - start) / WORDS if "end_s" in rows else start.diff().abs().over(TASK) / WORDS
    slowest = _SLOWEST_WORD_S if "end_s" in rows else 5 * _SLOWEST_WORD_S  # A chat may have long pauses.
    return bool(rows.select((start % 1 == 0).all() & (pace.median() > slowest)).item())


def _with_times(rows: pl.DataFrame, name: str, place: str, notes: list[str]) -> pl.DataFrame:
    """Estimate the times that the file lacks, adding to `notes` if so, and refuse impossible ones."""
    start, end, length = pl.col("start_s"), pl.col("end_s"), WORDS * WORD_S
    if "start_s" not in rows:
        notes.append(f"{name} has no times. The ones shown are estimates from the number of words.")
        rows = rows.with_columns(start_s=(length.cum_sum().over(TASK) - length).round(6).abs(), end_s=None)
    elif place == "row" and _in_milliseconds(rows):
        raise InputError(
            f"{name}: the times seem to be milliseconds, since in seconds a word would take half a minute "
            'or more. Title the columns "start_ms" and "end_ms".'
        )
    elif "end_s" not in rows:
        notes.append(f"{name} has no end times. The ones shown are estimates from the number of words.")
        rows = rows.with_columns(end_s=None)
    if rows["end_s"].is_null().all():
        rows = rows.with_columns(timing=pl.lit("estimated"))
    rows = rows.with_columns(end.cast(pl.Float64).fill_null((start + length).round(6)))
    faults = Faults()
    wrong = rows.filter(~(start.is_between(0, end) & (end <= MAX_TASK_S)).fill_null(False))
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
    return rows

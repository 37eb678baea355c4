"""Transcripts as plain lines: typed `Name: text`, and those of Teams, Word, Zoom, Otter, Meet and noScribe.

There are two layouts. In one, a heading gives the speaker and the time, and the words stand below it. In the
other, each turn opens with its speaker's name, and any times stand beside the name or on lines of their own.
"""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from groupwork.data.transcript import WORD_S, WORDS
from groupwork.data.words import clock, count
from groupwork.formats.text import check_size
from groupwork.talk.readers.cues import ROWS, SOUND
from groupwork.talk.readers.speaker_labels import is_name, split_interjections
from groupwork.talk.readers.subtitles import MAX_BYTES

_CLOCK = r"(?:\d{1,2}:)?\d{1,3}:[0-5]\d(?:[.,]\d{1,3})?"
_TIME = rf"[\[(]?(?P<time>{_CLOCK})(?: ?(?P<half>[AP]M))?(?: ?[-\u2013] ?{_CLOCK})?[\])]?"
_NAME = r"(?P<name>[^\s:\uff1a?!\"\[][^:\uff1a?!\"\t]{0,79}?)"
_COLON = r" ?(?::(?:\s|$)|:(?=[^\W\d])|\uff1a)"
_ZOOM_HEADING = re.compile(rf"\[(?P<name>[^\[\]]{{1,80}})\] {_TIME}")
_HEADINGS = [
    _ZOOM_HEADING,
    re.compile(rf"{_NAME}\s{{1,9}}{_TIME}"),  # Teams and Otter
    re.compile(rf"{_TIME}\s{{1,9}}{_NAME}"),  # Word
]
_OPENINGS = [
    re.compile(rf"{_TIME}[\s\-\u2013]{{1,9}}{_NAME}{_COLON}"),
    re.compile(rf"{_NAME} ?(?=[\[(]){_TIME}{_COLON}"),
    re.compile(rf"{_NAME}{_COLON}\s{{0,9}}(?=[\[(]){_TIME}"),
    re.compile(rf"(?:[-*\u2013\u2022]\s{{0,9}})?{_NAME}{_COLON}"),  # The turns may be a bulleted list.
    re.compile(rf"(?:{_TIME}\t)?{_NAME}\t"),
    re.compile(r"\[(?P<name>[^\[\]:]{1,80})\]:?\s(?=\S)"),
]
_LINE_NUMBER = re.compile(r"\(?(\d{1,5})[.)]?(?:\s+|$)")
_TIME_LINE = re.compile(_TIME)
# Times within the words, as noScribe and f4 put them, and Markdown's marks for bold text and headings.
INLINE_TIME = re.compile(rf"\[{_CLOCK}\]|#\d\d:\d\d:\d\d-\d#")
_MARKDOWN = re.compile(r"\*\*|^#{1,6} ")
_PROGRAMS_OWN = re.compile(
    r"Transcribed (?:by https://otter\.ai|with noScribe.*)|[^:]{1,80} (?:started|stopped) transcription"
    r"|(?:Transcription|Meeting) ended after [\d:]+\W*|\W?This editable transcript was computer generated.*"
)
# Before the first turn, these open a line about the file and name no speaker.
_FIELDS = re.compile(
    r"(?i)(?:date|time|start|duration|length|title|topic|task|subject|lesson|activity|class|group|team"
    r"|school|room|location|participants|attendees|present|speakers|students|language|keywords"
    r"|audio(?: file)?|file|recording|meeting|session|transcript|transcriber|transcribed by|key|notes?|\(.*)"
)
_DATE = re.compile(r"\b(?:19|20)\d\d\b|^[\W\d]*$")  # It has a year, or no letter.
_LATEST_FIRST_TIME_S = 3 * 3600  # A later first time is a time of day.
_MIN_RISING_SHARE = 0.9
_DAY_S = 86_400


@dataclass
class Turn:
    """One speaker's lines, with the number of the first and the time that the file gives for it, if any."""

    line: int
    speaker: str | None
    start_s: float | None
    lines: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Dialogue:
    """A text split into turns.

    Attributes:
        turns: The turns, in the file's order.
        skipped: The lines before the first turn.
        sounds: How many lines, such as "(laughter)", had no words.
        time_of_day: Whether the times are read off a wall clock.
    """

    turns: list[Turn]
    skipped: list[str]
    sounds: int
    time_of_day: bool

    @property
    def is_convincing(self) -> bool:
        """Whether this is surely a transcript: speakers take turns, or every turn has a time."""
        speakers = Counter(turn.speaker for turn in self.turns if turn.speaker)
        timed = all(turn.start_s is not None for turn in self.turns)
        return bool(speakers) and (timed or 1 < len(speakers) < len(self.turns))


def split_turns(text: str, name: str, tabs: bool = True) -> Dialogue:
    """Find the turns in a text, in whichever of the two layouts has more of them.

    Without `tabs`, lines with a tab are passed over, since they may be the rows of any table.
    """
    check_size(name, len(text), MAX_BYTES)
    stripped = (_MARKDOWN.sub("", line).replace("\xa0", " ").strip() for line in text.split("\n"))
    lines = {n: line for n, line in enumerate(stripped, 1) if line and not _PROGRAMS_OWN.fullmatch(line)}
    lines = _unnumbered({number: line for number, line in lines.items() if tabs or "\t" not in line})
    labels = max(_labels(lines, _HEADINGS, whole=True), _labels(lines, _OPENINGS, whole=False), key=len)
    turns, skipped, sounds, pending_s = list[Turn](), [], 0, None
    for number, line in lines.items():
        label = labels.get(number)
        if label and (turns or not _FIELDS.fullmatch(label["name"])):
            turns.append(
                Turn(number, label["name"].strip(), _seconds(label, pending_s), [line[label.end() :]])
            )
            pending_s = None
        elif time := _TIME_LINE.fullmatch(line):
            pending_s = _seconds(time)
        elif not turns:
            skipped.append(line)
        elif SOUND.fullmatch(line):
            sounds += 1
        elif pending_s is not None:
            # Where headings name each speaker, a heading with only a time is by an unknown one.
            speaker = None if labels[turns[0].line].re in _HEADINGS else turns[-1].speaker
            turns.append(Turn(number, speaker, pending_s, [line]))
            pending_s = None
        else:
            turns[-1].lines.append(line)
    first_s = next((turn.start_s for turn in turns if turn.start_s is not None), 0)
    is_zoom = any(label.re is _ZOOM_HEADING for label in labels.values())
    return Dialogue(turns, skipped, sounds, is_zoom or first_s > _LATEST_FIRST_TIME_S)


def _unnumbered(lines: dict[int, str]) -> dict[int, str]:
    """The lines without the running numbers that researchers give them, which would pass for part of a name.

    Numbers count as running if nearly all rise, and most of the turns open with one.
    """
    marks = {at: mark for at, line in lines.items() if (mark := _LINE_NUMBER.match(line))}
    if len(marks) < 3 or (np.diff([int(mark[1]) for mark in marks.values()]) > 0).mean() < _MIN_RISING_SHARE:
        return lines
    rest = {at: line[marks[at].end() :] if at in marks else line for at, line in lines.items()}
    openings = _labels(rest, _OPENINGS, whole=False)
    if 2 * len(openings.keys() & marks.keys()) <= len(openings):
        return lines
    return {at: line for at, line in rest.items() if line}


def _labels(lines: dict[int, str], patterns: list[re.Pattern[str]], whole: bool) -> dict[int, re.Match[str]]:
    """The patterns' matches that hold a name, by line number. They take a `whole` line, or its start."""
    found = {}
    for number, line in lines.items():
        matches = (pattern.fullmatch(line) if whole else pattern.match(line) for pattern in patterns)
        if match := next(filter(None, matches), None):
            found[number] = match
    if whole and found:  # A file keeps to one kind of heading, so "Meet at 10:30" in another kind is speech.
        usual = Counter(match.re for match in found.values()).most_common(1)[0][0]
        found = {number: match for number, match in found.items() if match.re is usual}
    seen = Counter(match["name"] for match in found.values())
    names = {name for name, times in seen.items() if is_name(name, times) and not _DATE.search(name)}
    return {number: match for number, match in found.items() if match["name"] in names}


def _seconds(match: re.Match[str], default: float | None = None) -> float | None:
    fields = match.groupdict()
    if not fields.get("time"):
        return default
    parts = [float(part) for part in fields["time"].replace(",", ".").split(":")]
    if fields["half"]:  # "1:05 PM" has hours and minutes.
        parts = [parts[0] % 12 + 12 * (fields["half"] == "PM"), *parts[1:], 0][:3]
    return sum(part * 60.0**power for power, part in enumerate(reversed(parts)))


def dialogue_rows(dialogue: Dialogue, name: str) -> tuple[pl.DataFrame, list[str]]:
    """The turns as rows of `_row`, student, text and, if the file has any times, start_s; and notes."""
    rows = []
    for turn in dialogue.turns:
        own, others = split_interjections(INLINE_TIME.sub(" ", " ".join(turn.lines)))
        rows.append((turn.line, turn.speaker, turn.start_s, None, own))
        rows += [(turn.line, who, None, None, text) for who, text, _, _ in others]
    table, notes = pl.DataFrame(rows, ROWS, orient="row").drop("end_s"), []
    if dialogue.skipped:
        lines = count(len(dialogue.skipped), "line")
        notes.append(f'{name}: left out {lines} before the first speaker, from "{dialogue.skipped[0][:60]}".')
    if wordless := dialogue.sounds + sum(not row[-1] for row in rows):
        notes.append(f"{name}: left out {count(wordless, 'line')} with no words.")
    if table["start_s"].is_null().all():
        return table.drop("start_s"), notes
    if dialogue.time_of_day:
        first_s = table["start_s"].drop_nulls()[0]
        # The first hour before the first line counts as its start, and anything earlier as the next day.
        table = table.with_columns(((pl.col("start_s") - first_s + 3600) % _DAY_S - 3600).clip(0))
        notes.append(f"{name} gives times of day. They are counted from the first, {clock(first_s)}.")
    if untimed := table["start_s"].null_count():
        notes.append(f"{name}: {count(untimed, 'turn')} had no time, and got one from the times around.")
    return table.with_columns(start_s=_interpolated_starts(table)), notes


def _interpolated_starts(table: pl.DataFrame) -> pl.Series:
    """Fill in missing start times, by spreading the words between two known times evenly."""
    spoken_s = table.select((WORDS.clip(1).cum_sum() - WORDS.clip(1)) * WORD_S).to_series().to_numpy()
    known = table["start_s"].is_not_null().to_numpy()
    # Outside the known times this offset stays as it is, so that words come at the usual pace.
    offset_s = np.interp(spoken_s, spoken_s[known], table["start_s"].to_numpy()[known] - spoken_s[known])
    return pl.Series((spoken_s + offset_s).clip(0).round(3))

"""WebVTT and SRT, as Teams, Zoom, Whisper and subtitle tools write them."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from groupwork.data.errors import Faults, InputError
from groupwork.formats.text import check_size
from groupwork.talk.readers.speaker_labels import Spoken, split_speakers

SUFFIXES = (".vtt", ".srt")
MAX_BYTES = 20_000_000  # A day of talk takes 2 MB.
_TIME = r"(?:(\d{1,4}):)?(\d{1,3}):([0-5]?\d)(?:[.,](\d{1,9}))?"
# A word processor turns the arrow into a dash or a symbol.
_ARROW = r"(?:[-\u2013\u2014]{1,2} ?(?:>|&gt;)|[\u2192\u27f6\uf0e0])"
_TIMING = re.compile(rf"\[?{_TIME}\s{{0,9}}{_ARROW}\s{{0,9}}{_TIME}\]?(\s.*)?")
_MEANT_AS_TIMING = re.compile(
    rf"(?!NOTE\s)\S{{0,9}}\d:\d\S{{0,20}}\s{{0,9}}{_ARROW}|\S{{1,30}}\s?-->\s?\d+:\d|[\d:]{{3,12}}[.,]\d{{3}}\W{{1,9}}\d+:\d"
)
_SETTINGS = re.compile(r"(?:\s+(?:vertical|line|position|size|align|region|[XY][12]):\S+)*", re.IGNORECASE)
_UNPADDED = re.compile(r"^\d{1,2}:\d:\d{1,2}\.\d{1,3} -->", re.MULTILINE)
_NOT_A_CUE = re.compile(r"(?:WEBVTT|NOTE)(?:\s|$)|(?:STYLE|REGION)\n")
_VOICE = re.compile(r"<v(?:\.[^\s<>]{1,100})?\s([^<>]{0,200})>", re.IGNORECASE)
_MARKUP = re.compile(
    r"<rt>[^<>]{0,200}</rt>|</?(?:[vcibu]|ruby|rt)(?:\.[^\s<>]{0,200})?>|</?(?:lang|font)(?:[.\s][^<>]{0,200})?>"
    r"|<[\d:.]{5,20}>|\{\\an\d\}",
    re.IGNORECASE,
)
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")  # in what was copied from a terminal
_SOUND = re.compile(r"\[[^\]]*\]|\([^)]*\)|\W*")
_TEAMS_PART = re.compile(r"(\S+/\d+)-\d+")
_ID = re.compile(r"\d+|[\da-f-]{36}|\S+/\d+-\d+")
_PART_GAP_S = 0.5
_SCHEMA = {
    "_row": pl.Int64,
    "student": pl.String,
    "start_s": pl.Float64,
    "end_s": pl.Float64,
    "text": pl.String,
}


class _Cue(NamedTuple):
    line: int
    id: str
    start_s: float
    end_s: float
    text: str
    speaker: str | None = None


def has_timings(text: str) -> bool:
    return any(_TIMING.fullmatch(line.strip()) for line in text[:5000].split("\n"))


def read_subtitles(text: str, name: str) -> pl.DataFrame:
    """A row for each utterance: `_row`, student (null where none is named), start_s, end_s and text."""
    check_size(name, len(text), MAX_BYTES)
    cues = list(_cues(text, name))
    if not cues:
        raise InputError(
            f'{name} has no timed lines, such as "00:00:04.000 --> 00:00:08.500". '
            "Download the transcript again."
        )
    if "<u>" in text:
        cues = _without_highlights(cues)
    # Where the file marks voices, a colon is only ever part of what was said.
    if _VOICE.search(text):
        parts = [_voices(cue.text) for cue in cues]
    else:
        parts = split_speakers([list(filter(None, map(_plain, cue.text.split("\n")))) for cue in cues])
    spoken = [
        cue._replace(speaker=who, text=said)
        for cue, own in zip(cues, parts, strict=True)
        for who, said in own
        if said and (who or not _SOUND.fullmatch(said))
    ]
    rows = [(cue.line, cue.speaker, cue.start_s, cue.end_s, cue.text) for cue in _joined(spoken)]
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _cues(text: str, name: str) -> Iterator[_Cue]:
    lines = [line.strip().lstrip("\ufeff") for line in _COLOUR.sub("", text).split("\n")]
    timed = [i for i, line in enumerate(lines) if ":" in line and _MEANT_AS_TIMING.match(line)]
    # Teams once wrote each part of a time as a bare number, so that 0:0:2.90 is 2.090 s.
    unpadded = bool(_UNPADDED.search(text))
    faults, latest = Faults(), 0.0
    for at, following in zip(timed, [*timed[1:], len(lines) + 1], strict=False):
        timing = _TIMING.fullmatch(lines[at])
        if timing is None:
            faults.append(
                f'{name}, line {at + 1}: "{lines[at][:80]}" is not a pair of times. '
                'Write them as "00:00:04.000 --> 00:00:08.500".'
            )
            continue
        start, end = _seconds(timing.groups()[:4], unpadded), _seconds(timing.groups()[4:8], unpadded)
        above = [line for line in lines[max(at - 9, 0) : at] if line]
        if latest > end and (above[-1:] == ["1"] or any(line.startswith("WEBVTT") for line in above[-2:])):
            faults.append(
                f"{name}, line {at + 1}: a second transcript begins here, and its times start again. "
                "Save each as a file of its own."
            )
        latest = start
        beside = "" if _SETTINGS.fullmatch(timing[9] or "") else timing[9].strip()
        said = _said([*filter(None, [beside]), *lines[at + 1 : following]], following < len(lines))
        yield _Cue(at + 1, above[-1] if above else "", start, end, said)
    faults.raise_any()


def _said(body: list[str], followed: bool) -> str:
    """The lines after a cue's times, less comments and the next cue's name."""
    blocks = [block.strip() for block in "\n".join(body).split("\n\n")]
    blocks = [b for i, b in enumerate(blocks) if b and not ((i or not body[0]) and _NOT_A_CUE.match(b))]
    lines = "\n".join(blocks).split("\n")
    if followed and len(body) > 1 and blocks:
        apart = body[-1] == blocks[-1] and not body[-2] and (len(blocks) > 1 or not body[0])
        if apart or (len(lines) > 1 and _ID.fullmatch(lines[-1]) and (body[-1] or not body[0])):
            lines.pop()
    return "\n".join(lines)


def _seconds(parts: tuple[str | None, ...], unpadded: bool) -> float:
    hours, minutes, seconds, fraction = (part or "0" for part in parts)
    fraction = fraction.zfill(3) if unpadded else fraction
    return round(int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}"), 6)


def _plain(text: str) -> str:
    return " ".join(html.unescape(_MARKUP.sub("", text)).split())


def _voices(text: str) -> list[Spoken]:
    parts = ["", *_VOICE.split(text)]
    return [(_plain(who) or None, _plain(said)) for who, said in zip(parts[::2], parts[1::2], strict=True)]


def _without_highlights(cues: list[_Cue]) -> list[_Cue]:
    """Whisper can repeat a cue for each of its words, with that word underlined."""
    kept, earlier = list[_Cue](), ""
    for cue in cues:
        words = _plain(cue.text)
        if kept and words == earlier and abs(cue.start_s - kept[-1].end_s) < 0.002:
            kept[-1] = kept[-1]._replace(end_s=cue.end_s)
        else:
            kept.append(cue)
        earlier = words
    return kept


def _joined(cues: list[_Cue]) -> list[_Cue]:
    """Teams cuts a long utterance into cues 15-0, 15-1 and so on, often in mid-sentence."""
    joined: list[list[_Cue]] = []
    open_parts: dict[tuple[str, str | None], list[_Cue]] = {}
    for cue in cues:
        part = _TEAMS_PART.fullmatch(cue.id[:200])
        earlier = open_parts.get((part[1], cue.speaker)) if part else None
        if earlier and earlier[-1].id != cue.id and abs(cue.start_s - earlier[-1].end_s) <= _PART_GAP_S:
            earlier.append(cue)
            continue
        joined.append([cue])
        if part:
            open_parts[part[1], cue.speaker] = joined[-1]
    return [own[0]._replace(end_s=own[-1].end_s, text=" ".join(c.text for c in own)) for own in joined]

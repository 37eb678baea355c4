"""WebVTT and SRT, as Teams, Zoom, Whisper, noScribe and subtitle tools write them."""

import re

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.study import MAX_TASK_S
from groupwork.data.transcript import WORD_S
from groupwork.formats.text import check_size
from groupwork.talk.readers.cues import Cue, cue_rows

SUFFIXES = (".vtt", ".srt")
MAX_BYTES = 20_000_000  # A day of talk takes 2 MB.
# Hours, minutes, seconds and a fraction. Bare seconds need the fraction, so that "2 --> 4" stays speech.
_TIME = r"(?:(?:(\d{1,4}):)?(\d{1,3}):(?=[0-5]?\d(?!\d))|(?=\d{1,5}[.,]\d))(\d{1,5})(?:[.,](\d{1,9}))?"
# A word processor turns the arrow into a dash or a symbol.
_ARROW = r"(?:[-\u2013\u2014]{1,2} ?(?:>|&gt;)|[\u2192\u27f6\uf0e0])"
_TIMING = re.compile(rf"\[?{_TIME}\s{{0,9}}{_ARROW}\s{{0,9}}{_TIME}\]?(\s.*)?")
# A line of times, sound or damaged.
_MEANT_AS_TIMING = re.compile(
    rf"(?!NOTE\s)\S{{0,9}}\d(?::\d|[.,]\d{{3}})\S{{0,20}}\s{{0,9}}{_ARROW}|\S{{1,30}}\s?-->\s?\d+:\d"
    r"|[\d:]{3,12}[.,]\d{3}\W{1,9}\d+:\d"
)
_ONLY_AN_ARROW = re.compile(r"\S{0,30} ?--> ?\S{0,30}")
_SETTINGS = re.compile(r"(?:\s+(?:vertical|line|position|size|align|region|[XY][12]):\S+)*", re.IGNORECASE)
_UNPADDED = re.compile(r"^\d{1,2}:\d:\d{1,2}\.\d{1,3} -->", re.MULTILINE)
_NOT_A_CUE = re.compile(r"(?:WEBVTT|NOTE)(?:\s|$)|(?:STYLE|REGION)\n")
_ID = re.compile(r"\d+|[\da-f-]{36}|\S+/\d+-\d+")
_MAX_NOTED_CUES = 5


def has_timings(text: str) -> bool:
    """Whether a line near the start of the text is a cue's pair of times."""
    lines = [line.strip() for line in text[:5000].split("\n")]
    return any(_MEANT_AS_TIMING.match(line) and _TIMING.fullmatch(line) for line in lines)


def read_subtitles(text: str, name: str) -> tuple[pl.DataFrame, list[str]]:
    """The utterances in WebVTT or SRT text, in the columns of `cues.ROWS`, and notes on the file."""
    check_size(name, len(text), MAX_BYTES)
    lines = [line.strip().lstrip("\ufeff") for line in text.split("\n")]
    timed = _timing_lines(lines)
    if not timed:
        raise InputError(
            f'{name} has no timed lines, such as "00:00:04.000 --> 00:00:08.500". '
            "Download the transcript again."
        )
    # Teams once wrote each part of a time as a bare number, so that 0:0:2.90 is 2.090 s.
    cues, faults = _cues(lines, timed, name, unpadded=bool(_UNPADDED.search(text)))
    if 2 * len(faults) > len(cues):
        raise InputError(
            f'{faults[0]} Most cues are like that. Write times as "00:00:04.000 --> 00:00:08.500".'
        )
    notes = [f"{fault} Its words are kept, with estimated times." for fault in faults[:_MAX_NOTED_CUES]]
    if len(faults) > _MAX_NOTED_CUES:
        notes.append(f"{name}: so are those of {len(faults) - _MAX_NOTED_CUES:,} more cues with bad times.")
    if untimed := _cue_text(["", *lines[: timed[0]]], followed=True):
        notes.append(
            f'{name}: the text before the first times was not read: "{" ".join(untimed.split())[:80]}".'
        )
    rows, more = cue_rows(cues, name)
    return rows, notes + more


def _timing_lines(lines: list[str]) -> list[int]:
    """The indices of the lines that hold a cue's times, or stand where those would and have their arrow."""
    found, expects_text = [], False
    for at, line in enumerate(lines):
        if line:
            is_timing = bool(_MEANT_AS_TIMING.match(line)) or (
                not expects_text and "" in lines[max(at - 2, 0) : at] and bool(_ONLY_AN_ARROW.fullmatch(line))
            )
            expects_text = is_timing
            if is_timing:
                found.append(at)
    return found


def _cues(lines: list[str], timed: list[int], name: str, unpadded: bool) -> tuple[list[Cue], list[str]]:
    """Every cue, and a sentence on each whose times were bad and so have been estimated from its words."""
    cues, faults = list[Cue](), []
    for at, following in zip(timed, [*timed[1:], len(lines) + 1], strict=True):
        timing, place = _TIMING.fullmatch(lines[at]), f"{name}, line {at + 1}"
        beside = "" if not timing or _SETTINGS.fullmatch(timing[9] or "") else timing[9].strip()
        text = _cue_text([*filter(None, [beside]), *lines[at + 1 : following]], following < len(lines))
        above = [line for line in lines[max(at - 9, 0) : at] if line]
        start, end = (_seconds(timing.groups()[i : i + 4], unpadded) if timing else -1.0 for i in (0, 4))
        if not 0 <= start <= end <= MAX_TASK_S:
            fault = "ends before it starts" if end < start else "is not a usable pair of times"
            if max(start, end) > MAX_TASK_S:
                fault += f": a time must be from 0 to {MAX_TASK_S:,.0f} seconds"
            faults.append(f'{place}: "{lines[at][:80]}" {fault}.')
            last_start, last_end = (cues[-1].start_s, cues[-1].end_s) if cues else (0.0, 0.0)
            # Of two times in the wrong order, the one that best follows the last cue is taken as the start.
            plausible = [time for time in (start, end) if last_start <= time <= MAX_TASK_S]
            start = min(plausible, default=last_end)
            end = round(start + WORD_S * len(text.split()), 6)
        elif cues and cues[-1].start_s > end and _opens_a_file(above):
            raise InputError(
                f"{place}: a second transcript begins here, and its times start again. "
                "Save each as a file of its own."
            )
        cues.append(Cue(at + 1, above[-1] if above else "", start, end, text))
    return cues, faults


def _opens_a_file(above: list[str]) -> bool:
    """Whether the lines above a cue's times are those that begin an SRT or WebVTT file."""
    return above[-1:] == ["1"] or any(line.startswith("WEBVTT") for line in above[-2:])


def _cue_text(body: list[str], followed: bool) -> str:
    """The lines after a cue's times, without comments and, if another cue follows, without its identifier."""
    blocks = [block.strip() for block in "\n".join(body).split("\n\n")]
    blocks = [b for i, b in enumerate(blocks) if b and not ((i or not body[0]) and _NOT_A_CUE.match(b))]
    lines = "\n".join(blocks).split("\n")
    if followed and len(body) > 1 and blocks:
        stands_alone = body[-1] == blocks[-1] and not body[-2] and (len(blocks) > 1 or not body[0])
        is_id = _ID.fullmatch(lines[-1]) and ((len(lines) > 1 and body[-1]) or not body[0])
        if stands_alone or is_id:
            lines.pop()
    return "\n".join(lines)


def _seconds(parts: tuple[str | None, ...], unpadded: bool) -> float:
    hours, minutes, seconds, fraction = (part or "0" for part in parts)
    fraction = fraction.zfill(3) if unpadded else fraction
    return round(int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}"), 6)

"""Cues, the timed pieces of a subtitle file or a noScribe page, and how they become utterances."""

import html
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from groupwork.data.words import count, listing
from groupwork.talk.readers.speaker_labels import Spoken, split_interjections, split_speakers

# What each reader of text gives: `_row` is the line, and `student` is null where nobody is named.
ROWS = {"_row": pl.Int64, "student": pl.String, "start_s": pl.Float64, "end_s": pl.Float64, "text": pl.String}
# Text with no words, such as "[BLANK_AUDIO]" or "(laughter)".
SOUND = re.compile(r"\[[^\]]*\]|\([^)]*\)|\W*")
_VOICE = re.compile(r"<v(?:\.[^\s<>]{1,100})?\s([^<>]{0,200})>", re.IGNORECASE)
_MARKUP = re.compile(
    r"<rt>[^<>]{0,200}</rt>|</?(?:[vcibu]|ruby|rt)(?:\.[^\s<>]{0,200})?>|</?(?:lang|font)(?:[.\s][^<>]{0,200})?>"
    r"|<[\d:.]{5,20}>|\{\\an\d\}",
    re.IGNORECASE,
)
_NEW_SPEAKER = re.compile(r">>|- |<v\s", re.IGNORECASE)
_TEAMS_PART = re.compile(r"(\S+/\d+)-\d+")
_TEAMS_PART_GAP_S = 0.5
_MIN_UNNAMED_SHARE, _MAX_REPEATED_SHARE = 0.2, 0.1


class Cue(NamedTuple):
    """A piece of timed text, with the line on which its times stand and its identifier, if it has one."""

    line: int
    id: str
    start_s: float
    end_s: float
    text: str
    speaker: str | None = None


def cue_rows(cues: list[Cue], name: str, always_continue: bool = False) -> tuple[pl.DataFrame, list[str]]:
    """The utterances in a file's cues, in the columns of `ROWS`, and notes on what was inferred or left out.

    Args:
        cues: The cues in the file's order. Their text may hold WebVTT's markup.
        name: The file's name, for notes.
        always_continue: Whether the format is known to name a speaker only at a change.
    """
    if any("<u>" in cue.text for cue in cues):
        cues = _without_highlights(cues)
    # Where the file marks voices, a colon is only ever part of what was said.
    if any(_VOICE.search(cue.text) for cue in cues):
        parts = [_voices(cue.text) for cue in cues]
    else:
        parts = split_speakers([list(filter(None, map(_plain, cue.text.split("\n")))) for cue in cues])
    parts = [
        [(who, text) for who, text in own if text and (who or not SOUND.fullmatch(text))] for own in parts
    ]
    notes = []
    if wordless := [str(cue.line) for cue, own in zip(cues, parts, strict=True) if not own]:
        notes.append(
            f"{name}: left out {count(len(wordless), 'cue')} with no words (line {listing(wordless)})."
        )
    continues = always_continue or _names_only_at_changes([own[0][0] for own in parts if own])
    spoken, speaker, continued = [], None, 0
    for cue, own in zip(cues, parts, strict=True):
        for who, text in own:
            if who or not continues or _NEW_SPEAKER.match(cue.text):
                speaker = who
            continued += bool(speaker and not who)
            spoken += _with_interjections(cue._replace(speaker=speaker, text=text))
    if continued and not always_continue:
        notes.append(
            f"{name} names a speaker only at a change, so {count(continued, 'cue')} with no name "
            "went to the last speaker."
        )
    rows = [(cue.line, cue.speaker, cue.start_s, cue.end_s, cue.text) for cue in _join_teams_parts(spoken)]
    return pl.DataFrame(rows, ROWS, orient="row"), notes


def _names_only_at_changes(speakers: Sequence[str | None]) -> bool:
    """Whether many cues have no name, and a name is hardly ever given twice running.

    Teams and Zoom name every cue that they can, so there a cue with no name is by an unknown speaker.
    """
    names = list(filter(None, speakers))
    repeated = sum(one == other for one, other in pairwise(names))
    many_unnamed = len(speakers) - len(names) >= _MIN_UNNAMED_SHARE * len(speakers)
    return many_unnamed and repeated <= _MAX_REPEATED_SHARE * len(names)


def _plain(text: str) -> str:
    """The text without markup, on one line."""
    return " ".join(html.unescape(_MARKUP.sub("", text)).split())


def _voices(text: str) -> list[Spoken]:
    """Split a cue at its `<v Name>` tags. Any text before the first has no speaker."""
    parts = ["", *_VOICE.split(text)]
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return [(_plain(who).lstrip("/") or None, _plain(words)) for who, words in pairs]


def _with_interjections(cue: Cue) -> list[Cue]:
    """The cue and the remarks that others make within it, each timed by its place in the text."""
    own, others = split_interjections(cue.text)
    length_s = cue.end_s - cue.start_s
    remarks = [
        Cue(
            cue.line,
            "",
            round(cue.start_s + a * length_s, 3),
            round(cue.start_s + b * length_s, 3),
            text,
            who,
        )
        for who, text, a, b in others
    ]
    return [cue._replace(text=own), *remarks] if own else remarks


def _without_highlights(cues: list[Cue]) -> list[Cue]:
    """Join the copies of a cue that Whisper can write, one for each word, with that word underlined."""
    kept, earlier = list[Cue](), ""
    for cue in cues:
        words = _plain(cue.text)
        if kept and words == earlier and abs(cue.start_s - kept[-1].end_s) < 0.002:
            kept[-1] = kept[-1]._replace(end_s=cue.end_s)
        else:
            kept.append(cue)
        earlier = words
    return kept


def _join_teams_parts(cues: list[Cue]) -> list[Cue]:
    """Join the cues 15-0, 15-1 and so on, into which Teams cuts a long utterance, often in mid-sentence."""
    joined: list[list[Cue]] = []
    open_parts: dict[tuple[str, str | None], list[Cue]] = {}
    for cue in cues:
        part = _TEAMS_PART.fullmatch(cue.id[:200])
        earlier = open_parts.get((part[1], cue.speaker)) if part else None
        if earlier and earlier[-1].id != cue.id and abs(cue.start_s - earlier[-1].end_s) <= _TEAMS_PART_GAP_S:
            earlier.append(cue)
            continue
        joined.append([cue])
        if part:
            open_parts[part[1], cue.speaker] = joined[-1]
    return [own[0]._replace(end_s=own[-1].end_s, text=" ".join(c.text for c in own)) for own in joined]

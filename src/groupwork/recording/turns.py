"""Speaker turns: what diarisation gives, and what transcription takes."""

import re
from collections.abc import Iterable
from typing import NamedTuple

MAX_SPEAKERS = 12
PAUSE_S = 0.6
SHORTEST_S = 0.2
LONGEST_S = 20.0


class Turn(NamedTuple):
    """One speaker's stretch of speech, in seconds on the recording's clock."""

    speaker: str
    start_s: float
    end_s: float


def placeholder(number: int) -> str:
    """The name of a speaker who has not been named, counted from 1."""
    return f"Speaker {number}"


def is_placeholder(name: str) -> bool:
    return bool(re.fullmatch(r"\s*speaker\s+\d+\s*", name, re.IGNORECASE))


def join_turns(pieces: Iterable[Turn]) -> list[Turn]:
    """Each speaker's pieces joined across short pauses, in order of start.

    A turn longer than `LONGEST_S` is cut at its widest pause, and one shorter than `SHORTEST_S` is dropped.
    """
    groups: list[list[Turn]] = []
    last: Turn | None = None
    for piece in sorted(pieces):
        if last and last.speaker == piece.speaker and piece.start_s - last.end_s < PAUSE_S:
            if piece.end_s <= last.end_s:
                continue
            groups[-1].append(piece)
        else:
            groups.append([piece])
        last = piece
    turns = []
    while groups:
        group = groups.pop()
        speaker, start_s, end_s = group[0].speaker, group[0].start_s, group[-1].end_s
        if end_s - start_s > LONGEST_S and len(group) > 1:
            cut = _widest_pause(group)
            groups += [group[:cut], group[cut:]]
        elif end_s - start_s >= SHORTEST_S:
            turns.append(Turn(speaker, round(start_s, 3), round(end_s, 3)))
    return sorted(turns, key=lambda turn: (turn.start_s, turn.speaker))


def _widest_pause(pieces: list[Turn]) -> int:
    """The position of the piece that follows the widest pause. In a tie, the one nearest the middle."""
    return max(
        range(1, len(pieces)),
        key=lambda i: (round(pieces[i].start_s - pieces[i - 1].end_s, 1), -abs(2 * i - len(pieces))),
    )

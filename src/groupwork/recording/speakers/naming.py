"""Naming a recording's speakers from a transcript of it."""

from collections.abc import Sequence

import numpy as np

from groupwork.data.intervals import overlap_s, union
from groupwork.recording.turns import Turn

_MAJORITY = 0.6


def names_from_transcript(turns: Sequence[Turn], named: Sequence[Turn]) -> dict[str, str]:
    """A name for each speaker who mostly speaks when that name does, and the other way round.

    The transcript may cover only part of the recording. A name that stands for several voices, as that of a
    shared laptop does, is given to none.
    """
    speakers, names = ({name: _spans(own, name) for name, _, _ in own} for own in (turns, named))
    shared = np.array([[overlap_s([a, b]) for b in names.values()] for a in speakers.values()])
    if not shared.size:
        return {}
    matched = shared > _MAJORITY * np.maximum(shared.sum(axis=0), shared.sum(axis=1)[:, None])
    return {list(speakers)[i]: list(names)[j] for i, j in np.argwhere(matched)}


def _spans(turns: Sequence[Turn], speaker: str) -> np.ndarray:
    return union(*np.array([turn[1:] for turn in turns if turn.speaker == speaker]).T)

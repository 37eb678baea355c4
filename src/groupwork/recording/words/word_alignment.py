"""Giving each of Whisper's timed words to a turn."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from groupwork.data.arrays import Floats

_HALF_A_WORD_S = 0.15
# What a change of turn costs, in seconds of mistiming, after the end of a sentence, a clause, or any word.
_AFTER_SENTENCE, _AFTER_CLAUSE, _AFTER_WORD = 0.02, 0.15, 0.5


class Word(NamedTuple):
    """A word with the space before it and the punctuation after it."""

    text: str
    end_s: float


def group_tokens(pieces: Sequence[str]) -> list[tuple[int, int, int]]:
    """For each word: where its tokens start and end, and its last one that is not punctuation."""
    # Scripts from Thai onwards in Unicode are mostly written without spaces, and may break anywhere.
    starts = [
        i
        for i, piece in enumerate(pieces)
        if not i or piece[:1] == " " or (piece.isalpha() and piece > "\u0e00")
    ]
    return [
        (start, end, max((i for i in range(start, end) if any(map(str.isalnum, pieces[i]))), default=start))
        for start, end in pairwise([*starts, len(pieces)])
    ]


def assign_words(words: Sequence[Word], spans: Sequence[tuple[float, float]]) -> list[str]:
    """Each span's text. Words go to the span that they fall in or near, seldom changing in mid-sentence."""
    texts = [""] * len(spans)
    if not words:
        return texts
    start_s, end_s = np.array(spans).T
    at_s = np.array([word.end_s - _HALF_A_WORD_S for word in words])[:, None]
    costs = np.maximum(start_s - at_s, at_s - end_s).clip(0)
    # Where turns overlap, Whisper mostly follows the one that goes on longer.
    costs += 0.01 / (end_s - start_s + 0.5)
    for word, span in zip(words, viterbi(costs, [_change_cost(word) for word in words[:-1]]), strict=True):
        texts[span] += word.text
    return texts


def viterbi(costs: Floats, change_costs: Sequence[float]) -> list[int]:
    """A column for each row, at the least total cost. Changing column after row i adds change_costs[i]."""
    total, origins = costs[0], []
    for row, change in zip(costs[1:], change_costs, strict=True):
        stays = total <= total.min() + change
        origins.append(np.where(stays, np.arange(len(row)), total.argmin()))
        total = np.minimum(total, total.min() + change) + row
    path = [int(total.argmin())]
    for origin in reversed(origins):
        path.append(int(origin[path[-1]]))
    return path[::-1]


def _change_cost(word: Word) -> float:
    if word.text.endswith((".", "?", "!", "\u3002")):
        return _AFTER_SENTENCE
    return _AFTER_CLAUSE if word.text.endswith(",") else _AFTER_WORD

"""Utterances as the detectors read them: plain words, and sentence embeddings of those."""

import re
from collections.abc import Sequence

from groupwork.data.transcript import UNCLEAR
from groupwork.learning.cache import Vectors
from groupwork.learning.text import encode_texts, unit_length

_WORD = re.compile(r"\w+(?:['*]+\w+)?")
_HESITATIONS = frozenset(["um", "uh", "er", "erm", "mm", "hmm"])


def plain_words(text: str | None) -> str:
    """Lower-case words with no punctuation or hesitations, since transcribers differ in all three."""
    text = (text or "").replace(UNCLEAR, "").replace("\u2019", "'").lower()
    return " ".join(word for word in _WORD.findall(text) if word not in _HESITATIONS)


def embed(texts: Sequence[str]) -> Vectors:
    """(texts, 384) sentence embeddings of length 1, so that a dot product is a cosine similarity."""
    return unit_length(encode_texts(texts))

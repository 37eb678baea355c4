"""What a coder sees of an utterance: its words, its form, and the words just before and after it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import polars as pl

from groupwork.data.study import TASK
from groupwork.learning.cache import Vectors
from groupwork.learning.estimator import Inputs

SHORT_WORDS = 4
_LEAD = r"^(?:(?:so|and|but|okay|ok|well|um|uh|oh|then|wait|hey|alright|also|or|yeah|now|hmm|guys) )*"
_START = r"^(?:oh |ah |um |uh |well )?"
_AUXILIARY = (
    r"(?:is|are|am|was|were|do|does|did|can|could|should|shall|would|will|have|has"
    r"|(?:is|are|do|does|did|ca|could|should|would|wo)n't)"
)
_PERSON = r"(?:i|you|u|we|they|he|she|anyone|anybody|everyone|everybody|someone|somebody|y'all)"
_THING = (
    r"(?:is|are|was|does|did|would|should|will|isn't|doesn't|wouldn't) (?:it|that|this|there|the|these|those)"
)
_QUESTION_WORD = r"(?:what|what's|whats|which|who|who's|why|how|where|where's)"
# Cue phrases for the methods "context" and "cues". Users' model files hold a weight for each, in this order,
# so they must not change. The ready coder has a list of its own, in phrases.py.
CUES = {
    "opens with a verb": rf"{_LEAD}(?:{_AUXILIARY} {_PERSON}|{_THING})\b",
    "opens with a question word": rf"{_LEAD}{_QUESTION_WORD}\b",
    "verb before subject": rf"\b{_AUXILIARY} {_PERSON}\b",
    "question word and verb": rf"\b{_QUESTION_WORD} (?:\w+ )?(?:{_AUXILIARY}|about)\b",
    "invitation": r"\b(?:anyone|anybody|any|thoughts)\b",
    "yes": rf"{_START}(?:yes|yeah|yea|yep|yup|ya|sure|right|exactly|true|correct|agreed?|same"
    r"|mhm|uh huh|definitely|absolutely)\b",
    "okay": rf"{_START}(?:ok|okay|k|alright|all right|cool|fine|good|great|perfect|got it|gotcha)\b",
    "approval": r"\b(?:(?<!n't )(?<!not )agreed?|sounds (?:good|great|right|like a)|makes sense|me too"
    r"|(?:good|great) (?:idea|point)|(?:you're|that's|you are) (?:right|true|correct)|i think so|works for me"
    r"|let's do (?:it|that))\b",
    "no": rf"{_START}(?:no|nope|nah|not really)\b(?! (?:problem|worries|idea))",
    "objection": r"\b(?:disagree|(?:don't|do not|dont) (?:think|agree)|wrong|not (?:right|true|correct))\b",
    "courtesy": r"\b(?:hi|hello|hey|bye|goodbye|thanks|thank|sorry|welcome|lol|haha\w*|oops|whoops"
    r"|my bad|no problem|no worries|good luck|good job|nice|wow|gosh|god)\b",
    "filler": r"^(?:(?:oh|ah|um+|uh+|hm+|huh|well|so|and)\b ?)+$",
    "proposal": r"\b(?:i think|maybe|we (?:should|could|can|need|have to)|let's|i would|i'd|i'll|i will"
    r"|going to|gonna|need to)\b",
    "reason": r"\b(?:because|since|if|so that|means|then)\b",
}
_CUES = [re.compile(pattern) for pattern in CUES.values()]
_MAX_CHARACTERS = 2000
_MIN_QUESTION_SHARE = 0.04


@dataclass(frozen=True, slots=True)
class Utterance:
    """An utterance's text with its context. A coder never sees the neighbours' codes.

    Attributes:
        before, after: The texts of the previous and the next utterance in the task, or "".
        same_before, same_after: Whether the same student said those.
        punctuated: Whether the task's transcript marks questions, so that a missing mark is evidence.
    """

    text: str
    before: str = ""
    after: str = ""
    same_before: bool = False
    same_after: bool = False
    punctuated: bool = False


def in_context(utterances: pl.DataFrame) -> Inputs:
    """An `Utterance` for each row of a transcript's table."""
    text, student = pl.col("text").fill_null("").str.head(_MAX_CHARACTERS), pl.col("student")
    rows = utterances.select(
        text,
        *(text.shift(by, fill_value="").over(TASK).alias(f"text {by}") for by in (1, -1)),
        *(student.eq_missing(student.shift(by).over(TASK)).alias(f"same {by}") for by in (1, -1)),
        punctuated=text.str.contains("?", literal=True).mean().over(TASK) > _MIN_QUESTION_SHARE,
    )
    return np.fromiter((Utterance(*row) for row in rows.iter_rows()), dtype=object, count=len(rows))


def as_utterances(inputs: Inputs) -> list[Utterance]:
    """The inputs as `Utterance` objects. A plain string becomes an utterance with no neighbours."""
    return [item if isinstance(item, Utterance) else Utterance(str(item)) for item in inputs]


def lengths(texts: Sequence[str], most: float = np.inf) -> Vectors:
    """(texts, 3): the log of the word count, capped at `most`; whether it is 1; and whether it is up to 3."""
    words = np.array([len(text.split()) for text in texts])
    return np.column_stack([np.log1p(words.clip(0, most)) - 2, words == 1, words <= 3]).astype(np.float32)


def question_marks(texts: Sequence[str]) -> Vectors:
    """(texts, 2): whether a text has a question mark, and whether it ends with one."""
    return np.array([("?" in text, text.endswith("?")) for text in texts], np.float32).reshape(-1, 2)


def cues(texts: Sequence[str]) -> Vectors:
    """Whether each of `CUES` occurs, and whether it does so in a short utterance.

    Punctuation plays no part.
    """
    found = np.array([_cues_in(text) for text in texts], np.float32).reshape(-1, len(_CUES))
    short = np.array([len(text.split()) <= SHORT_WORDS for text in texts], dtype=bool)
    return np.hstack([found, found * short[:, None]])


@lru_cache(maxsize=2**15)  # Every fold reads the same texts.
def _cues_in(text: str) -> tuple[bool, ...]:
    plain = " ".join(re.findall(r"[\w']+", text.lower().replace("\u2019", "'")))
    return tuple(cue.search(plain) is not None for cue in _CUES)


def with_boundaries(texts: Sequence[str]) -> list[str]:
    """The texts between two marker words, so that word pairs show how an utterance opens and closes."""
    return [f"_opens {text} _closes" for text in texts]

"""The ready coder: five codes for utterances in English, which need no coding of one's own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from groupwork.data.arrays import Floats
from groupwork.data.rubric import Code, Layer, Rubric, builtin_rubric
from groupwork.data.transcript import COMMON_WORDS, UTTERANCE_LAYER
from groupwork.learning.cache import Vectors
from groupwork.learning.ngrams import hashed_ngrams
from groupwork.talk.coding import features
from groupwork.talk.coding.coder import Coder
from groupwork.talk.coding.features import Utterance

WEIGHTS = Path(__file__).with_name("ready_coder.safetensors")
# No code has a weight, so the rubric's rule gives no rating: talk cannot show who is off-task or in conflict.
CODES = {
    "Contribute": Code(
        definition="Offers an idea, a fact, a reason or a plan.",
        prompt="What is one idea that you could share with your group?",
        strength="You shared your ideas with your group.",
        colour="#0072B2",
    ),
    "Ask": Code(
        definition="Asks the others something.",
        prompt="Could you ask someone what they think, and why?",
        strength="You asked your group questions.",
        colour="#E69F00",
    ),
    "Agree": Code(
        definition="Accepts what another has said.",
        prompt="When you agree with an idea, could you say so, and say why?",
        colour="#009E73",
    ),
    "Disagree": Code(
        definition="Objects to what another has said, or answers no. This is not conflict.",
        prompt="If you see it differently, could you say so, and give your reason?",
        colour="#CC79A7",
    ),
    "Other": Code(
        definition="Greetings, thanks, jokes and fragments. This is not off-task.",
        suggest=False,
        colour="#BBBBBB",
    ),
}
CAUTION = (
    "The ready coder learned from adults speaking and typing English, and has not been tested on children. "
    "On talk from a task that it had not learned from, "
    "it agreed with people's codes on five to seven utterances in ten."
)
_QUESTION_MARK = 4.0
_ENGLISH_SHARE = 0.15


@dataclass(eq=False, kw_only=True)
class CueCoder(Coder):
    """Leans on how a thing is said and little on what it is about, so that it carries to other tasks.

    It uses no sentence encoder: one learns a task's topics, which mislead elsewhere.
    """

    method: ClassVar[str] = "cues"
    ngram_weight: ClassVar[float] = 0.3

    def _dense(self, said: list[Utterance]) -> Vectors:
        texts = [one.text for one in said]
        return np.hstack([features.lengths(texts, 12), features.cues(texts)])

    def _counts(self, said: list[Utterance]) -> list[Any]:
        return [hashed_ngrams(features.framed([one.text.replace("?", "") for one in said]))]


@dataclass(eq=False, kw_only=True)
class ReadyCoder(CueCoder):
    """`CueCoder` for the ready codes. Some transcripts have no question marks, so their weight is fixed."""

    method: ClassVar[str] = "ready"

    layer: str = UTTERANCE_LAYER
    balance: float = 0.5
    credit: str = ""

    def _scores(self, said: list[Utterance]) -> Floats:
        asked = features.question_marks([one.text for one in said])[:, :1]
        scores: Floats = super()._scores(said) + _QUESTION_MARK * asked * (self.labels_ == "Ask")
        return scores

    @property
    def caution(self) -> str:
        return CAUTION


def ready_rubric() -> Rubric:
    """The ready codes, with the built-in ratings for users to give."""
    scale = {
        key: getattr(builtin_rubric(), key) for key in ("quality", "quality_aliases", "quality_definitions")
    }
    return Rubric(name="Talk", layers={UTTERANCE_LAYER: Layer(kind="event", codes=CODES)}, **scale)


def is_english(texts: list[str]) -> bool:
    """False where there is enough text to tell, and few of its words are the commonest English ones."""
    words = [word.strip(".,?!") for text in texts for word in text.lower().replace("\u2019", "'").split()]
    too_little = sum(map(len, words)) < 150
    return too_little or sum(word in COMMON_WORDS for word in words) >= _ENGLISH_SHARE * len(words)

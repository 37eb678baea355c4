"""The ready coder: six dialogue acts for utterances in English, with no coding of one's own."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats, Ints
from groupwork.data.rubric import Code, Layer, Rubric, builtin_rubric
from groupwork.data.transcript import COMMON_WORDS, UTTERANCE_LAYER
from groupwork.learning.estimator import Arrays, Inputs
from groupwork.learning.model_file import load_model
from groupwork.talk.coding.coder import Coder, CueCoder
from groupwork.talk.coding.features import Utterance, as_utterances, in_context, question_marks
from groupwork.talk.coding.phrases import GIVES_REASON, normalised, phrase_features

WEIGHTS = Path(__file__).with_name("ready_coder.safetensors")
# No code has a weight, so the rubric's rule gives no rating from these codes alone.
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
        definition="Accepts or acknowledges what another has said.",
        prompt="When you agree with an idea, could you say so, and say why?",
        colour="#009E73",
    ),
    "Disagree": Code(
        definition="Objects to what another has said, or answers no. This is not conflict.",
        prompt="If you see it differently, could you say so, and give your reason?",
        colour="#CC79A7",
    ),
    "Steer": Code(
        definition="Organises the group: says what to do next, shares out jobs or brings someone in.",
        prompt="Could you suggest the group's next step, or ask someone who has not spoken?",
        strength="You helped your group to organise its work.",
        colour="#56B4E9",
    ),
    "Other": Code(
        definition="Greetings, thanks, jokes and fragments. This is not off-task.",
        suggest=False,
        colour="#BBBBBB",
    ),
}
CAUTION = (
    "The ready coder learned mostly from adults speaking and typing English, and has not been tested on "
    "children. On talk from a task that it had not learned from, "
    "it agreed with people's codes on six or seven utterances in ten."
)
_MIN_ENGLISH_SHARE = 0.15
_MIN_LETTERS_TO_TELL = 150


@dataclass(eq=False, kw_only=True)
class ReadyCoder(Coder):
    """A network with one hidden layer, over phrases that mean the same whatever the task is about.

    It uses no sentence encoder: one learns the training tasks' subjects, which mislead on other tasks.
    `benchmarks/ready_coder.py` fits the weights that ship. `credit` names the data that they came from.
    """

    method: ClassVar[str] = "phrases"

    layer: str = UTTERANCE_LAYER
    credit: str = ""

    def _fit(self, X: Inputs, y: Ints, groups: Inputs) -> None:
        from sklearn.neural_network import MLPClassifier

        network = MLPClassifier((64,), alpha=0.15, learning_rate_init=0.002, random_state=self.seed)
        features = phrase_features(as_utterances(X))
        # Large batches in the last epochs steady the weights.
        for batch_size in [256] * 5 + [4096] * 3:
            network.set_params(batch_size=min(batch_size, len(y)))
            network.partial_fit(features, y, classes=np.arange(len(self.labels_)))
        names = ["hidden", "output", "hidden_bias", "output_bias"]
        self.weights_: Arrays = dict(zip(names, [*network.coefs_, *network.intercepts_], strict=True))

    def _logits(self, utterances: list[Utterance]) -> Floats:
        weights = self.weights_
        hidden = (phrase_features(utterances) @ weights["hidden"] + weights["hidden_bias"]).clip(0)
        logits: Floats = (hidden @ weights["output"] + weights["output_bias"]).astype(float)
        return logits

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        return self.weights_, {}

    def restore(self, arrays: Arrays, facts: dict[str, Any]) -> None:
        self.weights_ = arrays

    @property
    def caution(self) -> str:
        return CAUTION


@dataclass(eq=False, kw_only=True)
class FiveCodeCoder(CueCoder):
    """Opens model files of the ready coder of release 0.1, which had no code for steering."""

    method: ClassVar[str] = "ready"
    question_mark_weight: ClassVar[float] = 4.0

    credit: str = ""

    def _logits(self, utterances: list[Utterance]) -> Floats:
        asked = question_marks([one.text for one in utterances])[:, :1] * (self.labels_ == "Ask")
        logits: Floats = super()._logits(utterances) + self.question_mark_weight * asked
        return logits

    @property
    def caution(self) -> str:
        return "This is an earlier ready coder, which has not been tested on children."


@cache
def ready_coder() -> ReadyCoder:
    """The ready coder with the weights that ship in the package."""
    return load_model(WEIGHTS, ReadyCoder.analysis, lambda _: ReadyCoder)


def ready_codes(utterances: pl.DataFrame) -> pl.DataFrame:
    """What each utterance does, by the ready coder. It needs no download and no extra.

    Args:
        utterances: A transcript's utterances in order of time, with group, task, student and text.

    Returns:
        A row for each utterance: `code`, the most probable of `CODES`; the probabilities `p_Contribute`,
        `p_Ask`, `p_Agree`, `p_Disagree`, `p_Steer` and `p_Other`; and `gives_reason`, which is true where
        a word such as "because" occurs. An utterance with no words is `Other`.
    """
    coder = ready_coder()
    predicted, probabilities = coder.predict_with_proba(in_context(utterances))
    text = normalised(pl.col("text").fill_null(""))
    return utterances.select(
        pl.Series("code", coder.labels_[predicted].tolist(), pl.String),
        *(
            pl.Series(f"p_{code}", column)
            for code, column in zip(coder.labels_, probabilities.T, strict=True)
        ),
        gives_reason=text.str.contains(GIVES_REASON),
    )


def ready_rubric() -> Rubric:
    """A rubric with the ready codes as its one layer, and the built-in ratings for users to give."""
    scale = {
        key: getattr(builtin_rubric(), key) for key in ("quality", "quality_aliases", "quality_definitions")
    }
    return Rubric(name="Talk", layers={UTTERANCE_LAYER: Layer(kind="event", codes=CODES)}, **scale)


def is_english(texts: list[str]) -> bool:
    """Whether common English words make up a fair share of the texts. Too little text counts as English."""
    words = [word.strip(".,?!") for text in texts for word in text.lower().replace("\u2019", "'").split()]
    too_little = sum(map(len, words)) < _MIN_LETTERS_TO_TELL
    return too_little or sum(word in COMMON_WORDS for word in words) >= _MIN_ENGLISH_SHARE * len(words)

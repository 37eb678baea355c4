"""The ready classifier of sentences: kernel ridge regression on the model-written examples.

`fitting.py` fits it once, and the result ships as classifier.safetensors. That file holds the examples'
encodings, so that no user has to compute them, and each output's dual coefficients.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from groupwork.data.arrays import Mask
from groupwork.data.words import normalise_name
from groupwork.feedback.tagging import features
from groupwork.feedback.tagging.direction import contradicts
from groupwork.feedback.tagging.features import Views
from groupwork.feedback.tagging.themes import BUILT_IN
from groupwork.feedback.tagging.training_examples import named_changes, read_examples
from groupwork.learning.cache import Vectors
from groupwork.learning.estimator import Arrays
from groupwork.learning.text import unit_length

WEIGHTS_FILE = Path(__file__).with_name("classifier.safetensors")
# Scores run from about 0 to 1. docs/benchmarks/feedback.md says how these thresholds were chosen.
THEME_THRESHOLD, REQUEST_THRESHOLD, CHANGE_THRESHOLD = 0.37, 0.6, 0.3
POSSIBLE_CONCERN_THRESHOLD, CONCERN_THRESHOLD = 0.3, 0.55
# These are always of concern, even where they are probably a figure of speech.
_GRAVE_PHRASE = re.compile(
    r"\b((kill|hurt|harm|cut|hang|starv|unaliv)t?(e|e?d|ing)? my ?self|kms|(i'?m|i am|feel\w*|felt) suicidal"
    r"|(want(s|ed|ing)? to|wanna) (die|be dead)|better off dead|wish(ed)? i (was|were) dead"
    r"|(end|tak|took)(e|en|ed|ing)? (it all|my (own )?life)(?! (skills|experience))"
    r"|(\w+n'?t|not|no longer) (want to|wanna) (live|be alive|exist)(?! (in|on|at|near|with))"
    r"|(he|she|they|dad|mum|mom|father|mother|teacher) (beats?|hits?|punch\w*|chok\w*) me(?! (to|with|over))"
    r"|(\w+n'?t|not|never) (feel|felt) safe|^(please |some(one|body) )*help me( please)?(?=\W*$)"
    r"|(rap|molest|grop|stalk)(e?s|ed|ing) me|(was|been|got) (raped|molested|groped|sexually \w+))\b"
)


@dataclass(frozen=True, eq=False)
class SentenceScores:
    """What the classifier makes of some sentences. A margin above 0 means yes.

    Attributes:
        theme_margins: (sentences, themes), in the order of `themes.BUILT_IN`.
        request_margins: Whether each sentence asks for something.
        changes: The named change that each sentence is about, if any, whether or not it asks for it.
        is_concern: Whether each may tell of harm, distress, unfair treatment or a barrier to access.
        vectors: Their `features.topic_vectors`.
    """

    theme_margins: Vectors
    request_margins: Vectors
    changes: list[str | None]
    is_concern: Mask
    vectors: Vectors


def classify(texts: Sequence[str]) -> SentenceScores:
    """Score English sentences that have been through `text.spell_out`. Give a few thousand at a time."""
    if not texts:
        none = np.zeros((0, len(BUILT_IN)), np.float32)
        return SentenceScores(none, none[:, 0], [], np.zeros(0, bool), features.topic_vectors([]))
    weights, examples = _load()
    views = {view: _encode(view, texts) for view in ("topic", "intent")} | {
        "words": features.word_vectors(texts)
    }
    similarities = features.cosines(views, examples)
    subject, statement = (features.rbf_kernel(name, similarities) for name in ("subject", "statement"))
    is_concern = np.array([has_grave_phrase(text) for text in texts])
    possible = np.flatnonzero(statement @ weights["possible_concern"] > POSSIBLE_CONCERN_THRESHOLD)
    if len(possible):
        closer = {view: rows[possible] for view, rows in similarities.items()}
        closer |= features.cosines(
            {"nuance": _encode("nuance", [texts[i] for i in possible.tolist()])}, examples
        )
        is_concern[possible] |= features.rbf_kernel("close", closer) @ weights["concern"] > CONCERN_THRESHOLD
    theme_scores = subject @ weights["themes"]
    return SentenceScores(
        theme_scores - THEME_THRESHOLD,
        statement @ weights["request"] - REQUEST_THRESHOLD,
        _best_changes(texts, subject @ weights["changes"], theme_scores),
        is_concern,
        views["topic"],
    )


def _encode(view: str, texts: Sequence[str]) -> Vectors:
    return standardise(view, features.encode_view(view, texts), _load()[0])


def _best_changes(texts: Sequence[str], change_scores: Vectors, theme_scores: Vectors) -> list[str | None]:
    """Each sentence's likeliest change, among those whose theme it is at least close to having."""
    names, keys = list(named_changes()), list(BUILT_IN)
    columns = [keys.index(key) for key in named_changes().values()]
    scores = np.where(theme_scores[:, columns] > CHANGE_THRESHOLD, change_scores, 0)
    best = []
    for text, row in zip(texts, scores, strict=True):
        likely = (names[i] for i in np.argsort(-row)[:2] if row[i] > CHANGE_THRESHOLD)
        best.append(next((name for name in likely if not contradicts(text, name)), None))
    return best


def has_grave_phrase(text: str) -> bool:
    """Whether a text speaks outright of its writer's self-harm, danger or assault."""
    return bool(_GRAVE_PHRASE.search(normalise_name(text)))


def standardise(view: str, encodings: Vectors, weights: Arrays) -> Vectors:
    """Scale encodings to length 1. Flan-T5's dimensions differ widely in size, so they are z-scored first."""
    if view == "intent":
        encodings = np.divide(encodings - weights["intent_mean"], weights["intent_std"], dtype=np.float32)
    return unit_length(encodings)


def example_views(weights: Arrays) -> Views:
    """The examples' views, from the 8-bit encodings that the file holds."""
    views = {view: unit_length(weights[view].astype(np.float32)) for view in features.ENCODERS}
    return views | {"words": features.word_vectors([example.text for example in read_examples()])}


@cache
def _load() -> tuple[Arrays, Views]:
    weights = load_file(WEIGHTS_FILE)
    return weights, example_views(weights)

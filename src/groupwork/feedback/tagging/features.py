"""The views of a sentence that the ready classifier compares: three encodings, and its words."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from groupwork.feedback.tagging.training_examples import read_examples
from groupwork.feedback.text import PROMPT, TEXT_ENCODER
from groupwork.learning.cache import Vectors
from groupwork.learning.ngrams import hashed_ngrams, inverse_frequency, tfidf
from groupwork.learning.text import MINILM, encode_texts, unit_length

MPNET = "sentence-transformers/all-mpnet-base-v2"
# Each encoded view's model and prompt. MiniLM knows best what a sentence is about, and Flan-T5 whether it
# asks or tells. MPNet is four times as slow as either, so it reads only what may be of concern.
ENCODERS = {"topic": (MINILM, ""), "intent": (TEXT_ENCODER, PROMPT), "nuance": (MPNET, "")}
# Each kernel's weight on each view: for what a sentence is about, for what it does, and for a closer look.
KERNELS = {
    "subject": {"topic": 0.55, "intent": 0.1, "words": 0.35},
    "statement": {"topic": 0.8, "intent": 0.8, "words": 0.4},
    "close": {"topic": 0.32, "intent": 0.32, "words": 0.16, "nuance": 1.2},
}

Views = Mapping[str, Any]
"""By the view's name, a dense or sparse matrix with a row of length 1 for each sentence."""


def encode_view(view: str, texts: Sequence[str]) -> Vectors:
    """The raw encodings of one of the `ENCODERS`."""
    model, prompt = ENCODERS[view]
    return encode_texts(texts, model, prompt=prompt)


def topic_vectors(texts: Sequence[str]) -> Vectors:
    """Unit vectors whose dot product says how alike in meaning two texts are."""
    return unit_length(encode_view("topic", texts))


def word_vectors(texts: Sequence[str]) -> Any:
    """TF-IDF of the words and word pairs that occur in the examples, as a sparse matrix."""
    return tfidf(hashed_ngrams(texts), _example_idf())


@cache
def _example_idf() -> Vectors:
    return inverse_frequency(hashed_ngrams([example.text for example in read_examples()]))


def cosines(first: Views, second: Views) -> dict[str, Vectors]:
    """For each view of `first`, the (first, second) cosine similarities."""
    from sklearn.utils.extmath import safe_sparse_dot

    return {view: safe_sparse_dot(rows, second[view].T, dense_output=True) for view, rows in first.items()}


def rbf_kernel(name: str, similarities: Mapping[str, Vectors]) -> Vectors:
    """One of the `KERNELS`, from `cosines`. Between unit vectors, 1 - cosine is half the squared distance."""
    distance = sum(weight * (1 - similarities[view]) for view, weight in KERNELS[name].items())
    return np.exp(-distance, dtype=np.float32)

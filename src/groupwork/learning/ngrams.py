"""Text as TF-IDF of hashed n-grams. The columns are hashes, so a model fitted on them holds no words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from groupwork.learning.cache import Vectors

NGRAM_COLUMNS = 2**16
# Words, with "?", "!" and each emoji as words too.
_WORD_NGRAMS = {
    "token_pattern": r"\w+(?:'\w+)?|[?!]|[\u2600-\u27bf\U0001f300-\U0001faff]",
    "ngram_range": (1, 2),
}
_CHARACTER_NGRAMS = {"analyzer": "char_wb", "ngram_range": (2, 5)}


def hashed_ngrams(texts: Sequence[str], columns: int = NGRAM_COLUMNS, characters: bool = False) -> Any:
    """A sparse (texts, columns) matrix of 1 + log(count): of words and word pairs, or 2 to 5 `characters`."""
    if not len(texts):
        return csr_matrix((0, columns), dtype=np.float32)
    ngrams = _CHARACTER_NGRAMS if characters else _WORD_NGRAMS
    hashing = HashingVectorizer(
        n_features=columns, alternate_sign=False, norm=None, dtype=np.float32, **ngrams
    )
    # A lone surrogate cannot be hashed, and phones type a curly apostrophe.
    counts = hashing.transform(
        text.encode(errors="replace").decode().replace("\u2019", "'") for text in texts
    )
    counts.data = 1 + np.log(counts.data)
    return counts


def inverse_frequency(counts: Any) -> Vectors:
    """Each column's inverse document frequency in the training rows, or 0 for one that never occurs there."""
    weights: Vectors = TfidfTransformer().fit(counts).idf_ * (counts.getnnz(axis=0) > 0)
    return weights.astype(np.float32)


def tfidf(counts: Any, weights: Vectors) -> Any:
    """`hashed_ngrams` weighted by `inverse_frequency`, with rows of length 1."""
    transformer = TfidfTransformer()
    transformer.idf_ = weights
    return transformer.transform(counts) if all(counts.shape) else counts

"""Learning from a user's corrections of themes and requests.

What is learned is a linear shift of the ready classifier's margins. So a few corrections change only the
sentences that resemble them, and the model file holds no word or encoding of any student.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.words import count
from groupwork.learning.cache import Vectors
from groupwork.learning.estimator import Arrays
from groupwork.learning.folds import inner_folds
from groupwork.learning.ngrams import hashed_ngrams

_WORD_COLUMNS = 2**13
_PENALTY = 0.1
# A corrected sentence is moved to this margin, on the right side of 0.
_TARGET_MARGIN = 0.15


@dataclass(frozen=True, eq=False)
class Corrections:
    """Shifts of the margins of each of the `themes` and, in the last column, of being a request.

    Attributes:
        themes: The built-in themes, then any that the user made up.
        weights: (features, themes + 1), for `correction_features`.
        summary: How many corrections there were and how well they carry over to other comments.
    """

    themes: tuple[str, ...]
    weights: Vectors
    summary: str

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        """The arrays and the JSON values to add to a model file."""
        facts = {"themes": list(self.themes), "summary": self.summary}
        return {"corrections": self.weights}, {"corrections": facts}

    @classmethod
    def restore(cls, arrays: Arrays, facts: dict[str, Any]) -> Self | None:
        """The corrections in a model file, or None if it has none."""
        if "corrections" not in facts:
            return None
        return cls(
            tuple(facts["corrections"]["themes"]), arrays["corrections"], facts["corrections"]["summary"]
        )


def correction_features(texts: Sequence[str], vectors: Vectors) -> Any:
    """A sparse matrix of the sentences' topic vectors beside their hashed words, each half of length 1."""
    from scipy import sparse
    from sklearn.preprocessing import normalize

    return sparse.hstack([sparse.csr_matrix(vectors), normalize(hashed_ngrams(texts, _WORD_COLUMNS))], "csr")


def learn_corrections(
    themes: Sequence[str], features: Any, margins: Floats, comment_of: Ints, truth: Floats
) -> Corrections | None:
    """Learn from the comments whose tags differ from the ready classifier's. None if no comment's do.

    Args:
        themes: The names of all the columns of `margins` and `truth` but the last, which is for requests.
        features: The sentences' `correction_features`.
        margins: (sentences, tags), from the ready classifier.
        comment_of: Each sentence's comment, as a row of `truth`.
        truth: (comments, tags): 1 or 0 as the user has it, or NaN where she has not said.
    """

    def is_wrong(sentence_margins: Floats) -> Mask:
        tagged = _best_by_comment(sentence_margins, comment_of, len(truth)) > 0
        wrong: Mask = (tagged != truth) & ~np.isnan(truth)
        return wrong

    corrected = is_wrong(margins)
    if not corrected.any():
        return None
    held_out = margins.copy()
    for train, test in inner_folds(comment_of, 5, 0):
        held_out[test] += features[test] @ _fit_shift(
            features[train], margins[train], comment_of[train], truth
        )
    still_wrong = is_wrong(held_out)
    summary = (
        f"Themes and requests follow {count(int(corrected.sum()), 'correction')}. On comments held out from "
        f"learning, the model made {(corrected & ~still_wrong).sum():,} of them by itself, and changed "
        f"{count(int((still_wrong & ~corrected).sum()), 'tag')} that you had left alone."
    )
    return Corrections(tuple(themes), _fit_shift(features, margins, comment_of, truth), summary)


def _best_by_comment(margins: Floats, comment_of: Ints, n_comments: int) -> Floats:
    """(comments, tags): a comment has a tag if any of its sentences does, so it takes their best margin."""
    best = np.full((n_comments, margins.shape[1]), -np.inf)
    np.maximum.at(best, comment_of, margins)
    return best


def _fit_shift(features: Any, margins: Floats, comment_of: Ints, truth: Floats) -> Vectors:
    """Ridge regression towards the change that each sentence's margin needs, which for most is none.

    The user tags comments and not sentences. A tag that she removed is wrong for every sentence that had it,
    and one that she added is taken to belong to the sentence that came closest.
    """
    from sklearn.linear_model import Ridge

    best, wanted = _best_by_comment(margins, comment_of, len(truth))[comment_of], truth[comment_of]
    added = (wanted == 1) & (best <= 0)
    raised, lowered = added & (margins == best), (wanted == 0) & (margins > 0)
    shifts = np.select([raised, lowered], [_TARGET_MARGIN - margins, -_TARGET_MARGIN - margins], 0)
    # Nothing is known of the other sentences of a comment that gained a tag.
    sample_weights = np.where(np.isnan(wanted) | (added & ~raised), 0.0, 1.0)
    weights = np.zeros((features.shape[1], margins.shape[1]), np.float32)
    for tag in np.flatnonzero(shifts.any(axis=0)):
        ridge = Ridge(_PENALTY, fit_intercept=False).fit(features, shifts[:, tag], sample_weights[:, tag])
        weights[:, tag] = ridge.coef_
    return weights

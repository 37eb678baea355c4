"""Grouping sentences that no listed theme or named change covers, by their topic vectors."""

import re
from collections.abc import Sequence

import numpy as np

from groupwork.data.arrays import Ints
from groupwork.data.words import normalise_name
from groupwork.learning.cache import Vectors

# Cosine similarities: between sentences that say the same, and on average within one topic.
_SAME_MEANING, _SAME_TOPIC = 0.7, 0.4
_MAX_CENTRES, _BLOCK = 2000, 4096


def paraphrase_groups(vectors: Vectors, max_groups: int) -> list[Ints]:
    """Groups of two or more rows that say much the same, the largest first. Other rows are in no group.

    The row with the most close neighbours takes them as its group, and so on among the rest. Only a sample
    of rows may be a centre, which keeps the time linear.
    """
    if not len(vectors):
        return []
    centres = np.arange(0, len(vectors), len(vectors) // _MAX_CENTRES + 1)
    blocks = (vectors[start : start + _BLOCK] for start in range(0, len(vectors), _BLOCK))
    is_near = np.hstack([vectors[centres] @ block.T >= _SAME_MEANING for block in blocks])
    sizes, groups = is_near.sum(axis=1), list[Ints]()
    while len(groups) < max_groups and sizes.max() >= 2:
        members = np.flatnonzero(is_near[sizes.argmax()])
        groups.append(members)
        sizes -= is_near[:, members].sum(axis=1)
        is_near[:, members] = False
        sizes[np.isin(centres, members)] = 0
    return groups


def most_typical_first(vectors: Vectors, rows: Ints) -> Ints:
    """The rows in order of their closeness to their own mean."""
    closeness = vectors[rows] @ vectors[rows].mean(axis=0)
    return rows[np.argsort(-closeness.round(5), kind="stable")]


def topic_words(texts: Sequence[str], vectors: Vectors, min_rows: int) -> dict[str, Ints]:
    """Words that could name a topic, with their rows. Those whose sentences are many and alike come first."""
    rows_with: dict[str, list[int]] = {}
    for row, text in enumerate(texts):
        for word in sorted(set(re.findall(r"[^\W\d_]{3,}", normalise_name(text))) - _STOP_WORDS):
            rows_with.setdefault(word, []).append(row)
    scores = {}
    for word, rows in rows_with.items():
        if (n := len(rows)) >= min_rows:
            # The mean cosine over all pairs, from the length of the vectors' sum.
            cohesion = (np.square(vectors[rows].sum(axis=0)).sum() - n) / (n * (n - 1))
            if cohesion >= _SAME_TOPIC:
                scores[word] = n * float(cohesion)
    return {word: np.array(rows_with[word]) for word in sorted(scores, key=scores.__getitem__, reverse=True)}


# Words that name no topic: those of grammar, and praise or blame of the course as a whole.
_STOP_WORDS = frozenset(
    """
    the this that these those you your she her hers him his himself herself its our they them their who whom
    what which when where why how here there and but nor yet because although though while unless until than
    then also too very much many more most less least few some any all each every both other others another
    such same own one two first last only even ever never always often sometimes again still not about above
    after against around before between during for from into off onto out over through under with within
    without down are was were been being has have had having can cannot could may might must shall should
    will would isn wasn aren weren won wouldn couldn get gets give gives take took come see well however
    someone something anyone anything everyone everything nothing else enough almost please name hope met
    forward far study interesting
    favourite favorite favourites hands helped helps help knowledge people things time semester year
    pretty quite bit actually little especially specially extremely super able got going say said feel felt
    good great best better bad worst excellent awesome amazing nice wonderful terrible horrible awful love
    loved like liked enjoy enjoyed hate really overall course courses class classes module subject lecture
    lectures lecturer lecturers lesson lessons series teacher teachers teaching teach teaches taught
    professor professors prof instructor sir madam guy man lady person student students thank thanks lot
    lots think just did does don didn doesn recommend highly definitely useful helpful learn learned learnt
    learning way knows make makes need want taking
    """.split()  # noqa: SIM905
)

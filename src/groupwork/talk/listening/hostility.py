"""Whether each utterance insults, threatens or shuts out someone. Only its words are judged."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from groupwork.data.arrays import Floats
from groupwork.learning.cache import Vectors
from groupwork.learning.ngrams import hashed_ngrams
from groupwork.talk.listening.weights import logistic_weights

LETTER_NGRAM_COLUMNS = 2**14
# These word lists are features beside the embedding. The fit decides how much each counts.
_SWEARING = re.compile(
    r"\b(\w*f+u+c*k\w*|fck\w*|\w*shit\w*|bitch\w*|cunt\w*|dick(head)?s?|cocks?|pricks?|twats?|wank\w*|bastards?"
    r"|(dumb|jack)?(ass|arse)(hole)?s?|piss\w*|sluts?|whores?|puss(y|ies)|tits?|fag(got)?s?|nigg\w*|retard(ed|s)?"
    r"|bollocks|stfu|tossers?|douche\w*|\w+\*+\w+)\b"
)
_INSULT = re.compile(
    r"\b(stupid\w*|idiot\w*|dumb\w*|moron\w*|losers?|useless|pathetic|worthless|hopeless|ugly|fat|freaks?|weirdo"
    r"|creep|liar|lazy|thick|annoying|sucks?|hate|jerk|fools?|dummy|rubbish|trash|garbage|crap\w*"
    r"|shut (up|your|it)|disgusting|brainless|clueless|smelly|stink\w*)\b"
)
_SEXUAL = re.compile(r"\b(sex\w*|horny|naked|nudes?|penis|vagina|boobs?|porn\w*|blowjob|anal|cum|rape\w*)\b")
_SECOND_PERSON = re.compile(r"\b(you|your|youre|u|ur|yourself)\b")


def hostility_features(texts: Sequence[str], embeddings: Vectors) -> Any:
    """A sparse matrix: each text's embedding, its letter n-grams, and which kinds of rude word it has."""
    from sklearn.preprocessing import normalize

    swearing, insult, sexual, addressed = (
        np.array([bool(pattern.search(text)) for text in texts], np.float32)
        for pattern in (_SWEARING, _INSULT, _SEXUAL, _SECOND_PERSON)
    )
    rude = np.column_stack([swearing, insult, sexual, swearing * addressed, insult * addressed])
    letters = normalize(hashed_ngrams(texts, LETTER_NGRAM_COLUMNS, characters=True))
    return sparse.hstack([sparse.csr_matrix(embeddings), letters, rude], format="csr")


def hostile_probabilities(texts: Sequence[str], embeddings: Vectors) -> Floats:
    """The probability that each of the `plain_words` texts is hostile; 0 for one with no words."""
    coefficients, intercept = logistic_weights("hostility")
    probabilities = expit(hostility_features(texts, embeddings) @ coefficients + intercept)
    return np.where([bool(text) for text in texts], probabilities, 0.0)

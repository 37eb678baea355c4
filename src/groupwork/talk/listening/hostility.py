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
    r"\b(stupid\w*|idiot\w*|dumb\w*|moron\w*|losers?|useless|pathetic|worthless|hopeless|ugly|freaks?|weirdo"
    r"|creep|liar|(you|you're|so|too) (fat|thick|lazy)|annoying|sucks?|hate|jerk|fools?|dummy"
    r"|rubbish|trash|garbage|crap\w*"
    r"|shut (up|your|it)|disgusting|brainless|clueless|smelly|stink\w*)\b"
)
_SEXUAL = re.compile(r"\b(sex\w*|horny|naked|nudes?|penis|vagina|boobs?|porn\w*|blowjob|anal|cum|rape\w*)\b")
_SECOND_PERSON = re.compile(r"\b(you|your|youre|u|ur|yourself)\b")

# Two kinds of sentence matter too much to be left to a fit on a few thousand examples.
# A threat, or shutting someone out, is reported even if it is said once and calmly.
_GRAVE = re.compile(
    r"\b((i'll|i will|i'm (going to|gonna)|we'll|we're (going to|gonna)) (\w+ )?"
    r"((kill|stab|shoot|hurt|hit|punch|kick|slap|smack|strangle|batter) you|beat you up"
    r"|(break|smash) your (face|head|nose|neck|arms?|legs?|fingers|teeth))"
    r"|(kill|hang) yourself|kys|(go and|hope you) die|drop dead"
    r"|go back to (your (own )?country|where you came from)"
    r"|(nobody|no one) (even )?(likes you|wants you(?! to))|every(body|one) hates you"
    r"|(you have|you've got|s?he has|s?he's got) no friends)\b"
)
# These words are no attack by the speaker: denial, self-blame, protest, quotation or praise.
_DISOWNED = re.compile(
    r"\b((you're|i'm) not|i'm( so| such| really)?) (an? )?"
    r"(stupid|dumb|idiot|useless|thick|ugly|rubbish|loser)"
    r"|\b((stop|quit) (calling|saying|telling)|(don't|can't|shouldn't|why did you) (call|say)"
    r"|(called|calls) (me|her|him)|my line is|then (i|you) say"
    r"|(someone|somebody|s?he|they|bully|bullies) (might |would )?(says?|said)).*"
    r"|\b(fucking|bloody|damn) (genius|brilliant|amazing|awesome|good|legend)"
)
GRAVE_PROBABILITY, DISOWNED_PROBABILITY = 0.97, 0.2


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
    for i, text in enumerate(texts):
        own_words = _DISOWNED.sub("", text)
        if _GRAVE.search(own_words):
            probabilities[i] = max(probabilities[i], GRAVE_PROBABILITY)
        elif own_words != text and not _INSULT.search(own_words):
            probabilities[i] = min(probabilities[i], DISOWNED_PROBABILITY)
    return np.where([bool(text) for text in texts], probabilities, 0.0)

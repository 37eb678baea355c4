"""Whether each utterance has left the task.

Three kinds of evidence add up as log-odds: whether it sounds like chatter in any lesson, how like the task
it is, and what the utterances near it in time and in meaning were about.
"""

import re

import numpy as np
from scipy.special import expit, logit

from groupwork.data.arrays import Floats, Ints
from groupwork.learning.cache import Vectors
from groupwork.talk.listening.text import embed, plain_words
from groupwork.talk.listening.weights import logistic_weights

# Log-odds for each unit of cosine similarity to the task, and the similarity that says nothing either way.
SIMILARITY_WEIGHT, NEUTRAL_SIMILARITY = 12.0, 0.1
# Log-odds for each unit of log(1 + words): remarks on the task tend to be longer than asides.
LENGTH_WEIGHT, NEUTRAL_WORDS = 0.5, 5
# The chance that a group stays on, or off, the topic from one utterance to the next.
PERSISTENCE = 0.9
# No one utterance may sway the others by more than these log-odds.
MOST_INFLUENCE = 4.0
# Utterances are compared in meaning with at least this many before and after them.
NEIGHBOURS = 200


def off_topic_probabilities(embeddings: Vectors, words: Ints, topic: str | None) -> Floats:
    """For one task's utterances in order: the probability that each is off the topic.

    Args:
        embeddings: (utterances, width), from `embed`.
        words: How many words each utterance has.
        topic: The task, in a sentence or a page. Without it, only chatter is recognised.
    """
    coefficients, intercept = logistic_weights("chatter")
    own = embeddings @ coefficients + intercept
    own -= LENGTH_WEIGHT * (np.log1p(words.clip(max=2 * NEUTRAL_WORDS)) - np.log1p(NEUTRAL_WORDS))
    if topic and (parts := _topic_parts(topic)):
        own -= SIMILARITY_WEIGHT * ((embeddings @ embed(parts).T).max(axis=1) - NEUTRAL_SIMILARITY)
    own = np.where(words > 0, own, 0.0)
    # "Yeah" and "OK" belong to whatever is being discussed, so they say little of their neighbours.
    influence = own.clip(-MOST_INFLUENCE, MOST_INFLUENCE) * np.minimum(words / NEUTRAL_WORDS, 1)
    probabilities: Floats = expit(own + _from_similar(embeddings, influence) + _from_adjacent(influence / 2))
    return probabilities


def _topic_parts(topic: str) -> list[str]:
    """The whole task and each of its longer sentences, as an utterance may be about any one of them."""
    sentences = [plain_words(sentence) for sentence in re.split(r"(?<=[.?!])\s+|\n+", topic)]
    parts = [plain_words(topic), *(sentence for sentence in sentences if len(sentence.split()) >= 5)]
    return list(dict.fromkeys(filter(None, parts)))


def _from_similar(embeddings: Vectors, log_odds: Floats) -> Floats:
    """Each utterance's kernel-weighted mean of the others' log-odds, shrunk to 0 where none is like it.

    This is how the words that a group itself brings to a task come to count as on the topic.
    """
    result = np.zeros(len(log_odds))
    for first in range(0, len(log_odds), NEIGHBOURS):
        block, around = (
            slice(first, first + NEIGHBOURS),
            slice(max(first - NEIGHBOURS, 0), first + 2 * NEIGHBOURS),
        )
        similarity = embeddings[block] @ embeddings[around].T
        # An utterance is no evidence for itself, and nor are its repetitions.
        kernel = np.exp(8 * similarity - 3) * (similarity < 0.999)
        result[block] = kernel @ log_odds[around] / (kernel.sum(axis=1) + 1)
    return result


def _from_adjacent(log_odds: Floats) -> Floats:
    """What earlier and later utterances add to each one: the messages of a two-state hidden Markov model."""
    forward, backward = np.zeros((2, len(log_odds)))
    for messages, evidence in ((forward, log_odds), (backward[::-1], log_odds[::-1])):
        for i in range(1, len(evidence)):
            off = expit(messages[i - 1] + evidence[i - 1])
            messages[i] = logit(off * PERSISTENCE + (1 - off) * (1 - PERSISTENCE))
    total: Floats = forward + backward
    return total

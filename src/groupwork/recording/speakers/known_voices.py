"""Telling enrolled voices apart in a noisy room, where clustering finds the noise as readily as the voices.

Each segment goes to the enrolled speaker whose centroid is nearest by cosine similarity. The centroids start
from the samples and then learn from the talk, by a few rounds of expectation-maximisation.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from groupwork.data.arrays import Ints
from groupwork.recording.segments import Segment, column
from groupwork.recording.speakers.background import is_noisy_room
from groupwork.recording.speakers.clustering import Clusters, cluster_segments
from groupwork.recording.speakers.segment_table import centred_features, nearby_pairs

_ROUNDS, _INVERSE_TEMPERATURE = 3, 10.0
# How much a segment's fit counts toward that of the others in its run of speech.
_RUN_WEIGHT = 0.5
# Brings margins of cosine similarity to the scale of clustering's, by which `voices_distinct` judges them.
_MARGIN_SCALE = 2.0
_USUAL_S, _TOUCHING_S = 1.3, 0.03


def classify_known_voices(segments: Sequence[Segment], speakers: int | None, enrolled: Ints) -> Clusters:
    """The default `Clusterer`, which classifies the talk of a table at which everyone has enrolled.

    It cannot keep out a visitor's voice. So in a quiet room, or while a speaker has no sample, the work is
    left to `cluster_segments`.
    """
    known, samples = int(enrolled.max(initial=-1)) + 1, len(enrolled)
    if known < 2 or known != speakers or not is_noisy_room(segments):
        return cluster_segments(segments, speakers, enrolled)
    weight = (column(segments, "alone_s") / _USUAL_S).clip(0.05)
    features, same_run = centred_features(segments, weight), _same_run(segments, samples)
    i, j = same_run.nonzero()
    run_similarity = csr_array((np.einsum("ij,ij->i", features[i], features[j]), (i, j)), same_run.shape)
    members = np.zeros((len(segments), known))
    members[np.arange(samples), enrolled] = 1
    for _ in range(_ROUNDS):
        weights = members * weight[:, None]
        centroids = weights.T @ features
        # A segment and its run are left out of the centroids, or a wrong guess would confirm itself.
        cosine = (features @ centroids.T - weights - run_similarity @ weights) / np.linalg.norm(
            centroids, axis=1
        )
        fit = cosine * weight.clip(max=1)[:, None]
        fit += _RUN_WEIGHT * (same_run @ fit)
        members[samples:] = softmax(_INVERSE_TEMPERATURE * fit[samples:], axis=1) ** 2
    labels, ranked = fit.argmax(axis=1), np.sort(fit, axis=1)
    labels[:samples] = enrolled
    return Clusters(labels, _MARGIN_SCALE * (ranked[:, -1] - ranked[:, -2]))


def _same_run(segments: Sequence[Segment], samples: int) -> csr_array:
    """(segments, segments): 1 for two parts of one unbroken run of talk, even across the end of a window."""
    start_s, end_s, window_s, voice, run_s = (
        column(segments, name) for name in ("start_s", "end_s", "window_s", "voice", "run_s")
    )
    i, j = nearby_pairs(len(segments))
    touching = np.minimum(np.abs(start_s[i] - end_s[j]), np.abs(start_s[j] - end_s[i])) < _TOUCHING_S
    one_run = (voice[i] == voice[j]) & (run_s[i] == run_s[j])
    linked = np.where(window_s[i] == window_s[j], one_run, touching) & (np.minimum(i, j) >= samples)
    return csr_array((np.ones(linked.sum()), (i[linked], j[linked])), (len(segments), len(segments)))

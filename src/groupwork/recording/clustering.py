"""Clustering: which segments are the same speaker, and which are not the group's talk at all.

Segments are first split into too many clusters. Then two steps alternate: each segment moves to the cluster
that it fits best, and the two most alike clusters are merged, until all that remain differ clearly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.special import softmax

from groupwork.data.arrays import Floats, Ints
from groupwork.recording.segment_table import SegmentTable
from groupwork.recording.segments import Segment
from groupwork.recording.turns import MAX_SPEAKERS

OUTSIDE = -1
_FIRST_CLUSTERS = 10
_MOST_LINKED = 1500  # segments, since linkage takes memory by their square
_LEAST_WEIGHT = 1.5  # About two seconds of speech
_RUN, _LOCAL, _CLASH = 0.06, 0.1, 0.1
_DIFFERENT, _EXPECTED, _STRANGER = 0.5, -0.5, 4.0
_FLOOR = 0.2
_W = np.array([1.8, 3.4, 2.8, 1.1, -0.85, -1.9, -2.0, 2.0])


@dataclass(frozen=True, eq=False)
class Clusters:
    """For each segment: its speaker, counted from 0, or `OUTSIDE`; and by what margin it fits them best."""

    labels: Ints
    margins: Floats


class Clusterer(Protocol):
    def __call__(self, segments: Sequence[Segment], speakers: int | None, enrolled: Ints) -> Clusters:
        """Find at most `speakers`. The first segments are known to be of the speakers in `enrolled`."""


def cluster_segments(segments: Sequence[Segment], speakers: int | None, enrolled: Ints) -> Clusters:
    """The default `Clusterer`. Enrolled speakers keep their numbers, and others follow them."""
    table = SegmentTable(segments)
    known = int(enrolled.max(initial=-1)) + 1
    labels = _first_clusters(table, enrolled, (speakers or 0) + known)
    while True:
        labels, margins = _reassign(table, labels, enrolled)
        count = int(labels.max()) + 1
        if count < 2 or count == known:
            break
        difference = _differences(table, labels)
        difference[:known, :known] = np.inf
        keep, merge = sorted(np.unravel_index(difference.argmin(), difference.shape))
        too_many = count > (speakers or MAX_SPEAKERS)
        threshold = _STRANGER if too_many else _EXPECTED if speakers else _DIFFERENT
        if difference[keep, merge] > threshold:
            break
        labels[labels == merge] = keep
    return Clusters(_without_strangers(table, labels, speakers or MAX_SPEAKERS, known), margins)


def _first_clusters(table: SegmentTable, enrolled: Ints, expected: int) -> Ints:
    labels, known = np.full(len(table), OUTSIDE), enrolled.max(initial=-1) + 1
    clear = np.flatnonzero(table.weight[len(enrolled) :]) + len(enrolled)
    clear = clear[:: max(1, -(-len(clear) // _MOST_LINKED))]
    labels[clear] = known
    if len(clear) > 3:
        count = min(max(_FIRST_CLUSTERS, expected + 4), max(2, len(clear) // 3))
        labels[clear] += fcluster(linkage(table.features[clear], "ward"), count, "maxclust") - 1
    labels[: len(enrolled)] = enrolled
    return labels


def _reassign(table: SegmentTable, labels: Ints, enrolled: Ints) -> tuple[Ints, Floats]:
    """Move each segment to its best cluster, with its neighbours' help. Tiny clusters are dissolved."""
    for _ in range(2):
        weights = np.bincount(labels[labels >= 0], table.weight[labels >= 0], minlength=1)
        weights[enrolled] = np.inf
        members = labels[:, None] == np.flatnonzero(weights >= min(_LEAST_WEIGHT, weights.max()))
        fit = -table.distances(members) * table.evidence[:, None]
        votes = softmax(10 * fit, axis=1) * table.evidence[:, None]
        same, other = table.same_voice @ votes, table.other_voice @ votes
        fit += _RUN * (table.same_run @ votes) / (table.same_run @ table.evidence + 0.3)[:, None]
        fit += _LOCAL * (same - other) / (same + other + 1) - _CLASH * (table.overlap @ votes)
        labels = fit.argmax(axis=1)
        labels[: len(enrolled)] = enrolled
    ranked = np.sort(fit, axis=1)
    margins = ranked[:, -1] - ranked[:, -2] if fit.shape[1] > 1 else np.full(len(fit), np.inf)
    labels = np.unique(labels, return_inverse=True)[1]
    return np.where(table.distant(labels), OUTSIDE, labels), margins


def _pair_features(table: SegmentTable, labels: Ints) -> Floats:
    members = (labels[:, None] == np.arange(labels.max() + 1)) * table.weight[:, None]
    inverse = 1 / (members.sum(axis=0) + 1e-3)
    noise = inverse[:, None] + inverse + _FLOOR
    voice, voice_spread = table.separation(table.embeddings, members)
    seat, seat_spread = table.separation(table.cepstra, members)
    sure = members * table.confidence[:, None] ** 4
    same, other = sure.T @ (table.same_voice @ sure), sure.T @ (table.other_voice @ sure)
    run = members.T @ (table.same_run @ members)
    return np.stack(
        [
            np.log(voice / voice_spread / noise + 1e-3),
            np.log(voice / noise + 1e-3),
            np.log(seat / seat_spread / noise + 1e-3),
            other / (other + same + 1),
            same / (other + same + 1),
            run / (np.minimum.outer(run.diagonal(), run.diagonal()) + run + 1),
            np.log(noise - _FLOOR + 0.05),
            np.ones_like(noise),
        ],
        axis=-1,
    )


def _differences(table: SegmentTable, labels: Ints) -> Floats:
    """(clusters, clusters): roughly the log odds that two clusters are different people."""
    difference: Floats = _pair_features(table, labels) @ _W
    np.fill_diagonal(difference, np.inf)
    return difference


def _without_strangers(table: SegmentTable, labels: Ints, speakers: int, known: int) -> Ints:
    """Keep the enrolled and, up to `speakers`, those who are heard most."""
    heard = np.bincount(labels[labels >= 0], table.weight[labels >= 0], minlength=known)
    heard[:known] = np.inf
    kept = np.sort(np.argsort(-heard, kind="stable")[: max(speakers, known)])
    return np.where(np.isin(labels, kept), np.searchsorted(kept, labels), OUTSIDE)

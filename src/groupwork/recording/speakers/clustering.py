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

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.recording.segments import Segment
from groupwork.recording.speakers.background import distant_clusters, visiting_clusters
from groupwork.recording.speakers.brief_voices import with_brief_voices
from groupwork.recording.speakers.segment_table import SegmentTable, separation
from groupwork.recording.turns import MAX_SPEAKERS

OUTSIDE = -1
_FIRST_CLUSTERS = 10
_MOST_LINKED = 1500  # segments, since linkage takes memory by their square
_LEAST_WEIGHT = 1.5  # About two seconds of speech
# How far a segment is drawn to the speaker of its run and of its local voice, and from one that it overlaps.
_RUN_PULL, _VOICE_PULL, _OVERLAP_PUSH = 0.06, 0.1, 0.1
# The log odds above which two clusters stay apart: usually, when that many speakers are expected, and when
# there are too many.
_DIFFERENT, _EXPECTED, _STRANGER = 0.0, -1.0, 4.0
# A speaker's voice drifts, so however long two clusters are, their centroids differ by this much variance.
_DRIFT = 0.2
_MOST_EVIDENCE = 30  # segments. Beyond that, a long recording would split one speaker's postures and moods.


@dataclass(frozen=True, eq=False)
class Clusters:
    """For each segment: its speaker, counted from 0, or `OUTSIDE`; and by what margin it fits them best."""

    labels: Ints
    margins: Floats


class Clusterer(Protocol):
    def __call__(self, segments: Sequence[Segment], speakers: int | None, enrolled: Ints) -> Clusters:
        """Find at most `speakers`. The first segments are known to be of the speakers in `enrolled`."""


def cluster_segments(segments: Sequence[Segment], speakers: int | None, enrolled: Ints) -> Clusters:
    """A `Clusterer` that finds the voices. Enrolled speakers keep their numbers, and others follow them."""
    table = SegmentTable(segments)
    known = int(enrolled.max(initial=-1)) + 1
    labels = _first_clusters(table, enrolled, (speakers or 0) + known)
    while True:
        labels, margins = _reassign(table, labels, enrolled)
        count = int(labels.max()) + 1
        if count < 2 or count == known:
            break
        difference = _log_odds_different(table, labels)
        difference[:known, :known] = np.inf
        keep, merge = sorted(np.unravel_index(difference.argmin(), difference.shape))
        too_many = count - _outsiders(table, labels, speakers, known).sum() > (speakers or MAX_SPEAKERS)
        threshold = _STRANGER if too_many else _EXPECTED if speakers else _DIFFERENT
        if difference[keep, merge] > threshold:
            break
        labels[labels == merge] = keep
    labels = _without_strangers(table, labels, speakers, known)
    return Clusters(labels if known else with_brief_voices(table, labels, speakers), margins)


def _first_clusters(table: SegmentTable, enrolled: Ints, expected: int) -> Ints:
    """Too many clusters, by Ward's linkage. Unclear segments are left for `_reassign`."""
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
        fit += _RUN_PULL * (table.same_run @ votes) / (table.same_run @ table.evidence + 0.3)[:, None]
        fit += _VOICE_PULL * (same - other) / (same + other + 1) - _OVERLAP_PUSH * (table.overlap @ votes)
        labels = fit.argmax(axis=1)
        labels[: len(enrolled)] = enrolled
    ranked = np.sort(fit, axis=1)
    margins = ranked[:, -1] - ranked[:, -2] if fit.shape[1] > 1 else np.full(len(fit), np.inf)
    return np.unique(labels, return_inverse=True)[1], margins


def _log_odds_different(table: SegmentTable, labels: Ints) -> Floats:
    """(clusters, clusters): the log odds that two clusters are different people.

    The weights are a logistic regression's, on the merges proposed in mixed meetings and real clips.
    """
    members = (labels[:, None] == np.arange(labels.max() + 1)) * table.weight[:, None]
    inverse = 1 / members.sum(axis=0).clip(1e-3, _MOST_EVIDENCE)
    uncertainty = inverse[:, None] + inverse + _DRIFT
    voice, voice_variance = separation(table.embeddings, members)
    seat, seat_variance = separation(table.cepstra, members)
    sure = members * table.confidence[:, None] ** 4
    same, other = sure.T @ (table.same_voice @ sure), sure.T @ (table.other_voice @ sure)
    run = members.T @ (table.same_run @ members)
    centroids = members.T @ table.features / (members.sum(axis=0) + 1)[:, None]
    log_odds: Floats = (
        15.14
        + 5.2 * np.log(voice / uncertainty + 1e-3)
        + 2.16 * np.log(seat / seat_variance / uncertainty + 1e-3)
        - 8.6 * (centroids @ centroids.T)
        # In noise, and in wide clusters that are mixtures, voices that differ lie closer together.
        + 2.58 * np.log(voice_variance)
        - 0.38 * np.clip(np.median(table.decay_db), 8.5, 11)
        + (2.6 * other - 2.0 * same) / (other + same + 1)
        - 0.44 * run / (np.minimum.outer(run.diagonal(), run.diagonal()) + run + 1)
        - 1.16 * np.log(uncertainty - _DRIFT / 2)
    )
    np.fill_diagonal(log_odds, np.inf)
    return log_odds


def _outsiders(table: SegmentTable, labels: Ints, speakers: int | None, known: int) -> Mask:
    """The clusters of other tables and of visitors. One that `speakers` has room for is no visitor."""
    measures = (table.level_db, table.decay_db, labels, table.weight + 1e-3)
    outside = distant_clusters(*measures, table.allowance_db)
    if (~outside).sum() > (speakers or 0):
        outside |= visiting_clusters(*measures)
    outside[:known] = False
    return outside


def _without_strangers(table: SegmentTable, labels: Ints, speakers: int | None, known: int) -> Ints:
    """Keep the enrolled and, up to `speakers`, the near clusters that are heard most."""
    heard = np.bincount(labels, table.weight)
    heard[:known] = np.inf
    ranked = np.argsort(-heard, kind="stable")
    near = ranked[~_outsiders(table, labels, speakers, known)[ranked]]
    kept = np.sort(near[: max(speakers or MAX_SPEAKERS, known)])
    return np.where(np.isin(labels, kept), np.searchsorted(kept, labels), OUTSIDE)

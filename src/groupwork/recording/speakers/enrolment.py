"""Enrolment: naming speakers from a few seconds of each voice."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.optimize import linear_sum_assignment

from groupwork.data.arrays import Floats, Ints
from groupwork.recording.audio import Samples
from groupwork.recording.segments import CLEAR_S, Segment, SpeakerModels, column
from groupwork.recording.speakers.clustering import OUTSIDE, Clusterer, Clusters
from groupwork.recording.speakers.segment_table import embedding_scale
from groupwork.recording.windows import windows

Voices = Mapping[str, Sequence[Segment]]
# Squared distances between centroids. Another microphone or room adds to all of them alike.
_SAME_MICROPHONE, _SAME_VOICE, _NEVER_SAME = 0.12, 0.22, 0.45
_ABOVE_OTHERS = 0.1
_VISITOR_SHARE = 0.1


def voice_segments(chunks: Iterable[Samples], models: SpeakerModels) -> list[Segment]:
    """The clear segments of a sample in which one person speaks close to the microphone."""
    segments = [segment for window in windows(chunks) for segment in models.segments(*window)]
    clear = [segment for segment in segments if segment.alone_s >= CLEAR_S] or segments
    loudest_db = max((segment.level_db for segment in clear), default=0)
    return [segment for segment in clear if segment.level_db > loudest_db - 8]


def match_voices(segments: Sequence[Segment], labels: Ints, voices: Voices) -> tuple[dict[int, str], bool]:
    """The name of each cluster that matches a sample, and whether the samples seem from this microphone."""
    found, distances = _distances(segments, labels, voices)
    rows, columns = linear_sum_assignment(distances.clip(max=_NEVER_SAME))
    matched, names = distances[rows, columns], {}
    for k, (i, j) in enumerate(zip(rows, columns, strict=True)):
        usual = np.median(np.delete(matched, k)) if len(matched) > 1 else 0
        if matched[k] < np.clip(usual + _ABOVE_OTHERS, _SAME_VOICE, _NEVER_SAME):
            names[found[i]] = list(voices)[j]
    return names, bool(names) and bool(np.median(matched) < _SAME_MICROPHONE)


def cluster_with_voices(
    segments: Sequence[Segment], speakers: int | None, voices: Voices, cluster: Clusterer
) -> Clusters:
    """Cluster with the samples as seeds, so that the first labels are the voices', in their order."""
    # Each sample gets windows of its own, or it would seem to have been heard beside the others.
    samples = [
        replace(segment, window_s=segment.window_s - 1e6 * number)
        for number, own in enumerate(voices.values(), 1)
        for segment in own
    ]
    enrolled = np.array([label for label, own in enumerate(voices.values()) for _ in own], int)
    clusters = cluster([*samples, *segments], speakers, enrolled)
    return Clusters(clusters.labels[len(samples) :], clusters.margins[len(samples) :])


def settle_unmatched(
    segments: Sequence[Segment], labels: Ints, names: Mapping[int, str], voices: Voices, speakers: int | None
) -> Ints:
    """The labels, where a cluster with no name joins a voice that it is like, or is left out as a visitor.

    One that talks much, or for whom `speakers` has room, stays: it is a student who gave no sample.
    """
    labels, alone_s = labels.copy(), column(segments, "alone_s")
    by_name, everyone_enrolled = (
        {name: label for label, name in names.items()},
        len(voices) >= (speakers or 2),
    )
    for label, distances in zip(*_distances(segments, labels, voices), strict=True):
        nearest, own = list(voices)[distances.argmin()], labels == label
        if label in names:
            continue
        if distances.min() < _SAME_MICROPHONE and nearest in by_name:
            labels[own] = by_name[nearest]
        elif (
            everyone_enrolled
            and len(by_name) == len(voices)
            and alone_s[own].sum() < _VISITOR_SHARE * alone_s.sum()
        ):
            labels[own] = OUTSIDE
    return labels


def _distances(segments: Sequence[Segment], labels: Ints, voices: Voices) -> tuple[list[int], Floats]:
    """The clusters' labels, and (clusters, voices) squared distances."""
    found = [label for label in np.unique(labels).tolist() if label != OUTSIDE]
    samples = np.array([_centroid(own) for own in voices.values()])
    centroids = [_centroid(list(compress(segments, labels == label))) for label in found]
    distances = np.array([np.square(samples - centroid).sum(axis=1) for centroid in centroids])
    return found, distances.reshape(len(found), len(voices)) * embedding_scale(segments) ** 2


def _centroid(segments: Sequence[Segment]) -> Floats:
    centroid: Floats = np.average(column(segments, "embedding"), 0, column(segments, "alone_s") + 0.01)
    return centroid

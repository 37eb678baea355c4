"""A recording's segments as arrays, with the distances and neighbourhoods that clustering needs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.recording.segments import CLEAR_S, Segment, column
from groupwork.recording.speakers.background import quiet_room_allowance_db

_USUAL_S = 1.3
_CEPSTRUM_SHARE, _CEPSTRAL_COEFFICIENTS = 0.55, 300
_MOST_IN_A_WINDOW = 30
_FAR = 9.0
_USUAL_SPREAD, _SPREAD_TOLERANCE = 0.33, 1.6


class SegmentTable:
    """Segments in order of time, as rows.

    Attributes:
        weight: A row's part in its cluster's centroid: about 1, or 0 if it is too short or overlapped.
        evidence: How much its own sound says of its speaker, from 0 to 1.
        features: Its `centred_features`.
        same_voice: Sparse (rows, rows): the pairs in one window that segmentation heard as one voice.
        other_voice: Those that it heard as different voices.
        same_run: Those of `same_voice` with no pause between them.
        overlap: The share of a row that a clearer row covers at the same time.
    """

    def __init__(self, segments: Sequence[Segment]) -> None:
        alone_s = column(segments, "alone_s")
        size, clear = alone_s.clip(0.15) / _USUAL_S, alone_s >= min(CLEAR_S, alone_s.max())
        self.weight, self.evidence = size * clear, size.clip(max=1)
        self.confidence = column(segments, "confidence")
        self.embeddings = column(segments, "embedding") * embedding_scale(segments)
        cepstra = column(segments, "cepstrum")
        cepstra = (cepstra - cepstra[clear].mean(axis=0)) / (cepstra[clear].std(axis=0) + 1e-6)
        self.cepstra = cepstra / (np.linalg.norm(cepstra, axis=1, keepdims=True) + 1e-6)
        self.allowance_db = quiet_room_allowance_db(segments)
        self.level_db, self.decay_db = column(segments, "level_db"), column(segments, "decay_db")
        self.same_voice, self.other_voice, self.same_run, self.overlap = _neighbours(segments, size)
        self.features = centred_features(segments, self.weight + 0.01)

    def __len__(self) -> int:
        return len(self.weight)

    def distances(self, members: Mask) -> Floats:
        """(rows, clusters) squared distances to the centroids, in units of the variance within clusters.

        A row is left out of its own cluster's centroid, and a small cluster's uncertainty is subtracted, so
        that neither draws rows by chance.
        """
        weights = members * self.weight[:, None]
        _, squared, variance = _to_centroids(self.features, weights)
        total = weights.sum(axis=0) + 1e-6
        rest = (total - weights).clip(1e-3)
        return np.where(rest > 0.01, squared * (total / rest) ** 2 / variance - 1 / rest, _FAR)


def centred_features(segments: Sequence[Segment], weight: Floats) -> Floats:
    """Embeddings and cepstra side by side, of length 1. Centring takes out the noise that they share."""
    cepstra = column(segments, "cepstrum")[:, :_CEPSTRAL_COEFFICIENTS]
    parts = []
    for vectors, share in (
        (column(segments, "embedding"), 1 - _CEPSTRUM_SHARE),
        (cepstra / (cepstra.std(axis=0) + 1e-6), _CEPSTRUM_SHARE),
    ):
        centred = vectors - np.average(vectors, axis=0, weights=weight)
        parts.append(np.sqrt(share) * centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9))
    return np.hstack(parts)


def embedding_scale(segments: Sequence[Segment]) -> float:
    """The factor that brings another speaker model's distances into the range of the built-in one's.

    It compares neighbouring segments of one run of speech, which are nearly always one speaker's.
    """
    distances = [
        np.square(a.embedding - b.embedding).sum()
        for a, b in pairwise(segments)
        if (a.run_s, a.voice) == (b.run_s, b.voice) and min(a.alone_s, b.alone_s) >= CLEAR_S
    ]
    ratio = float(np.median(distances)) / _USUAL_SPREAD if len(distances) > 2 else 1.0
    return 1.0 if 1 / _SPREAD_TOLERANCE**2 < ratio < _SPREAD_TOLERANCE else max(ratio, 1e-6) ** -0.5


def separation(vectors: Floats, weights: Floats) -> tuple[Floats, float]:
    """The squared distances between clusters' centroids, and the variance within the clusters."""
    centroids, _, variance = _to_centroids(vectors, weights)
    return np.square(centroids[:, None] - centroids).sum(axis=2), variance


def _to_centroids(vectors: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
    """For (rows, clusters) weights: the centroids, each row's squared distances, and the pooled variance."""
    centroids = (weights / (weights.sum(axis=0) + 1e-6)).T.astype(vectors.dtype) @ vectors
    squared = np.einsum("ij,ij->i", vectors, vectors)[:, None] - 2 * (vectors @ centroids.T)
    squared += np.square(centroids).sum(axis=1)
    variance = (squared * weights).sum() / max(np.count_nonzero(weights) - weights.shape[1], 1)
    return centroids, squared, max(float(variance), 1e-6)


def nearby_pairs(rows: int) -> tuple[Ints, Ints]:
    """The pairs of different rows that are close enough in order to be of one window."""
    i, j = np.indices((rows, 2 * _MOST_IN_A_WINDOW + 1)).reshape(2, -1)
    j = j + i - _MOST_IN_A_WINDOW
    valid = (j >= 0) & (j < rows) & (i != j)
    return i[valid], j[valid]


def _neighbours(segments: Sequence[Segment], size: Floats) -> list[csr_array]:
    start_s, end_s, window_s, voice, run_s = (
        column(segments, name) for name in ("start_s", "end_s", "window_s", "voice", "run_s")
    )
    rows = len(segments)
    i, j = nearby_pairs(rows)
    together = window_s[i] == window_s[j]
    i, j = i[together], j[together]
    same = voice[i] == voice[j]
    shared_s = np.minimum(end_s[i], end_s[j]) - np.maximum(start_s[i], start_s[j])
    covered = shared_s.clip(0) / (end_s - start_s)[i] * (size[j] > size[i])
    return [
        csr_array((values.astype(float), (i, j)), (rows, rows))
        for values in (same, ~same, same & (run_s[i] == run_s[j]), covered)
    ]

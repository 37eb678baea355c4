"""A recording's segments as arrays, with the distances and neighbourhoods that clustering needs."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.recording.segments import Segment

_USUAL_S, _CLEAR_S = 1.3, 0.6
_CEPSTRUM_WEIGHT = 0.28
_MOST_IN_A_WINDOW = 40
_GATE, _GC, _OV = 6.0, 0.95, 0.7


class SegmentTable:
    def __init__(self, segments: Sequence[Segment]) -> None:
        def column(name: str) -> Floats:
            return np.array([getattr(segment, name) for segment in segments])

        self.start_s, self.end_s, self.alone_s = column("start_s"), column("end_s"), column("alone_s")
        self.confidence, self.level_db = column("confidence"), column("level_db")
        size = self.alone_s.clip(0.15) / _USUAL_S
        clear = self.alone_s >= min(_CLEAR_S, self.alone_s.max())
        loud = np.percentile(self.level_db[clear], 70)
        self.faint = (self.level_db < loud - _GATE) & (self.confidence < _GC)
        self.faint |= (self.alone_s < 0.4) & (self.confidence < _OV) & ~clear
        clear &= ~self.faint
        self.weight, self.evidence = size * clear, size.clip(max=1)
        self.embeddings, cepstra = column("embedding"), column("cepstrum")
        cepstra = (cepstra - cepstra[clear].mean(axis=0)) / (cepstra[clear].std(axis=0) + 1e-6)
        self.cepstra = cepstra / (np.linalg.norm(cepstra, axis=1, keepdims=True) + 1e-6)
        self.features = np.hstack([self.embeddings, _CEPSTRUM_WEIGHT * self.cepstra])

        # Segments come in order of time, so those of one window are close together.
        i, j = np.indices((len(self), 2 * _MOST_IN_A_WINDOW + 1)).reshape(2, -1)
        j = j + i - _MOST_IN_A_WINDOW
        window_s, voice, run_s = column("window_s"), column("voice"), column("run_s")
        together = (j >= 0) & (j < len(self)) & (i != j) & (window_s[i] == window_s[j % len(self)])
        i, j = i[together], j[together]
        same = voice[i] == voice[j]
        shared_s = np.minimum(self.end_s[i], self.end_s[j]) - np.maximum(self.start_s[i], self.start_s[j])
        covered = shared_s.clip(0) / (self.end_s - self.start_s)[i] * (size[j] > size[i])
        self.same_voice, self.other_voice, self.same_run, self.overlap = (
            csr_array((values.astype(float), (i, j)), (len(self), len(self)))
            for values in (same, ~same, same & (run_s[i] == run_s[j]), covered)
        )

    def __len__(self) -> int:
        return len(self.start_s)

    def distances(self, members: Mask) -> Floats:
        """(segments, clusters) squared distances to the centroids, in units of the spread within clusters."""
        weights = members * self.weight[:, None]
        squared, spread = _to_centroids(self.features, weights)[1:]
        total = weights.sum(axis=0) + 1e-6
        rest = (total - weights).clip(1e-3)
        return np.where(rest > 0.01, squared * (total / rest) ** 2 / spread - 1 / rest, 9.0)

    def separation(self, vectors: Floats, weights: Floats) -> tuple[Floats, float]:
        centroids, _, spread = _to_centroids(vectors, weights)
        return np.square(centroids[:, None] - centroids).sum(axis=2), spread

    def distant(self, labels: Ints) -> Mask:
        return self.faint


def _to_centroids(vectors: Floats, weights: Floats) -> tuple[Floats, Floats, float]:
    centroids = (weights / (weights.sum(axis=0) + 1e-6)).T.astype(vectors.dtype) @ vectors
    squared = np.einsum("ij,ij->i", vectors, vectors)[:, None] - 2 * vectors @ centroids.T
    squared += np.square(centroids).sum(axis=1)
    spread = (squared * weights).sum() / max(np.count_nonzero(weights) - weights.shape[1], 1)
    return centroids, squared, max(float(spread), 1e-6)

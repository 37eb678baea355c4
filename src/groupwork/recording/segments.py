"""Short segments of one voice each: all that is kept of the sound, and what clustering works on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.recording.audio import RATE, Samples
from groupwork.recording.embedding import Ge2eEncoder, SpeakerEncoder, long_term_cepstrum
from groupwork.recording.segmentation import PyannoteSegmenter, Segmenter, runs
from groupwork.recording.spectrogram import HOP, decay_db, levels_db

STEP_S = HOP / RATE
CLEAR_S = 0.6  # A segment that is alone for less than this says little about its voice.
_SHORTEST, _LONGEST, _ENOUGH_ALONE = 12, 160, 40  # steps


@dataclass(frozen=True, eq=False, slots=True)
class Segment:
    """At most 1.6 s of one voice.

    Attributes:
        window_s: When the window that it was found in began.
        voice: Which of that window's local voices it is.
        run_s: When the unbroken run of speech that it is part of began.
        alone_s: How much of it nobody else speaks in.
        confidence: The segmentation's mean probability for it.
        level_db: Its level when loud, in dB below full scale.
        decay_db: How sharply its sounds end. See `decay_db`.
        floor_db: The level in its window's pauses.
    """

    start_s: float
    end_s: float
    window_s: float
    voice: int
    run_s: float
    alone_s: float
    confidence: float
    level_db: float
    decay_db: float
    embedding: Samples = field(repr=False)
    cepstrum: Samples = field(repr=False)
    floor_db: float


@dataclass(frozen=True, eq=False)
class SpeakerModels:
    """The two networks of diarisation. They keep no state, so many recordings and threads can share them."""

    segmenter: Segmenter = field(default_factory=PyannoteSegmenter)
    encoder: SpeakerEncoder = field(default_factory=Ge2eEncoder)

    def segments(self, window: Samples, window_s: float, context: int = 0) -> list[Segment]:
        """The segments in a window that began at `window_s`, apart from its first `context` samples."""
        activity = self.segmenter(window)
        speaking = activity.speaking.copy()
        speaking[: context // HOP] = False
        steps = window[: len(speaking) * HOP].reshape(-1, HOP)
        alone = speaking.sum(axis=1) == 1
        pieces = [
            (start, end, voice, run_start)
            for voice, own in enumerate(speaking.T)
            for run_start, run_end in runs(own).tolist()
            for start, end in _pieces(run_start, run_end)
        ]
        pieces.sort()
        clips = [_clearest(steps[start:end], alone[start:end]) for start, end, _, _ in pieces]
        if not clips:
            return []
        embeddings, floor_db = self.encoder(clips), float(np.percentile(levels_db(window), 15))
        return [
            Segment(
                start_s=window_s + start * STEP_S,
                end_s=window_s + end * STEP_S,
                window_s=window_s,
                voice=voice,
                run_s=window_s + run_start * STEP_S,
                alone_s=float(alone[start:end].sum()) * STEP_S,
                confidence=float(activity.probability[start:end, voice].mean()),
                level_db=float(np.percentile(levels_db(clip), 90)),
                decay_db=decay_db(steps[start:end].ravel()),
                embedding=embedding,
                cepstrum=long_term_cepstrum(clip),
                floor_db=floor_db,
            )
            for (start, end, voice, run_start), clip, embedding in zip(pieces, clips, embeddings, strict=True)
        ]


def column(segments: Sequence[Segment], name: str) -> Floats:
    """One attribute of every segment, as an array."""
    return np.array([getattr(segment, name) for segment in segments])


def _pieces(start: int, end: int) -> list[tuple[int, int]]:
    """A run of steps in equal pieces, each short enough to hold only one speaker."""
    if end - start < _SHORTEST:
        return []
    edges: Ints = np.linspace(start, end, -(-(end - start) // _LONGEST) + 1).astype(int)
    return list(pairwise(edges.tolist()))


def _clearest(steps: Samples, alone: Mask) -> Samples:
    """A piece's samples without those that another voice covers, unless too few would be left."""
    clip = (steps[alone] if alone.sum() >= _ENOUGH_ALONE else steps).ravel()
    centred: Samples = clip - clip.mean()
    return centred

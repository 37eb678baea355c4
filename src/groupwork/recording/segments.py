"""Short segments of one voice each: all that is kept of the sound, and what clustering works on."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from groupwork.data.arrays import Ints
from groupwork.recording.audio import RATE, Samples
from groupwork.recording.embedding import Ge2eEncoder, SpeakerEncoder, long_term_cepstrum
from groupwork.recording.segmentation import PyannoteSegmenter, Segmenter, runs
from groupwork.recording.spectrogram import HOP

STEP_S = HOP / RATE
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
    """

    start_s: float
    end_s: float
    window_s: float
    voice: int
    run_s: float
    alone_s: float
    confidence: float
    level_db: float
    embedding: Samples = field(repr=False)
    cepstrum: Samples = field(repr=False)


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
        found, clips = [], []
        for voice, own in enumerate(speaking.T):
            for run_start, run_end in runs(own).tolist():
                for start, end in _pieces(run_start, run_end):
                    clean = alone[start:end]
                    clip = steps[start:end][clean] if clean.sum() >= _ENOUGH_ALONE else steps[start:end]
                    clips.append(clip.ravel() - clip.mean())
                    start_s, end_s, run_s = (window_s + step * STEP_S for step in (start, end, run_start))
                    confidence = float(activity.probability[start:end, voice].mean())
                    found.append(
                        (start_s, end_s, window_s, voice, run_s, float(clean.sum()) * STEP_S, confidence)
                    )
        segments = [
            Segment(*facts, float(np.percentile(levels_db(clip), 90)), embedding, long_term_cepstrum(clip))
            for facts, clip, embedding in zip(found, clips, self.encoder(clips) if clips else (), strict=True)
        ]
        return sorted(segments, key=lambda segment: segment.start_s)


def levels_db(samples: Samples) -> Samples:
    """The level of every 20 ms, in dB below full scale, with hum and rumble turned down."""
    emphasised = samples[1:] - np.float32(0.85) * samples[:-1]
    frames = emphasised[: len(emphasised) // (2 * HOP) * 2 * HOP].reshape(-1, 2 * HOP)
    levels: Samples = 10 * np.log10(frames.var(axis=1) + 1e-12)
    return levels


def _pieces(start: int, end: int) -> list[tuple[int, int]]:
    """A run of steps in equal pieces, each short enough to hold only one speaker."""
    if end - start < _SHORTEST:
        return []
    edges: Ints = np.linspace(start, end, -(-(end - start) // _LONGEST) + 1).astype(int)
    return list(pairwise(edges.tolist()))

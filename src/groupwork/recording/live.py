"""Diarisation of a live microphone, with the stages that serve files."""

from collections import deque
from itertools import compress

import numpy as np
from scipy.optimize import linear_sum_assignment

from groupwork.data.arrays import Ints
from groupwork.recording.audio import RATE, Samples
from groupwork.recording.diarisation import named_turns, voices_distinct
from groupwork.recording.segments import Segment, SpeakerModels
from groupwork.recording.speakers.background import is_background, is_too_noisy, nobody_is_near
from groupwork.recording.speakers.clustering import OUTSIDE, Clusterer
from groupwork.recording.speakers.enrolment import cluster_with_voices, voice_segments
from groupwork.recording.speakers.known_voices import classify_known_voices
from groupwork.recording.turns import Turn, placeholder
from groupwork.recording.windows import Window, WindowBuffer

_REMEMBERED = 250  # segments, or about five minutes of talk
_JITTER_S = 0.25
_LEAST_SAMPLE_S = 1.0


class LiveDiariser:
    """Who is speaking at one table. It keeps at most 20 s of sound, and writes nothing to disk.

    One thread at a time may use it. Tables share `models`, and so can run in threads side by side.

    Args:
        models: The segmentation and embedding stages.
        speakers: How many sit at the table, if known. It may be changed at any time.
        step_s: How much sound is gathered before it is analysed, up to 10. At 5, turns come twice as soon
            for about 1.7 times the work.
        cluster: The clustering stage.

    Attributes:
        voices_distinct: Whether, lately, the voices differ enough to say anything of one speaker.

    Example:
        >>> table = LiveDiariser(SpeakerModels(), speakers=4)
        >>> table.enrol("Ana", her_sentence)
        >>> for speaker, start_s, end_s in table.feed(samples, at_s=12.0): ...
    """

    def __init__(
        self,
        models: SpeakerModels,
        speakers: int | None = None,
        step_s: float = 10.0,
        cluster: Clusterer = classify_known_voices,
    ) -> None:
        if not 1 <= step_s <= 10:
            raise ValueError(f"step_s must be from 1 to 10, not {step_s}.")
        self.speakers, self.voices_distinct = speakers, False
        self._models, self._cluster, self._step = models, cluster, round(step_s * RATE)
        self._buffer = WindowBuffer(self._step)
        self._voices: dict[str, list[Segment]] = {}
        self._recent: deque[Segment] = deque(maxlen=_REMEMBERED)
        self._placeholders = np.zeros(0, int)  # Each recent segment's number, or 0 if it has none.

    @property
    def enrolled(self) -> list[str]:
        """The names whose voices are known."""
        return list(self._voices)

    def enrol(self, name: str, samples: Samples) -> bool:
        """Learn a voice from a sentence or two at this microphone. False if too little speech was heard."""
        segments = voice_segments([samples], self._models)
        if enough := sum(segment.end_s - segment.start_s for segment in segments) >= _LEAST_SAMPLE_S:
            self._voices[name] = segments
        return enough

    def forget(self, name: str) -> None:
        """Drop a voice, and the recent talk that may hold it."""
        self._voices.pop(name, None)
        self._recent.clear()
        self._placeholders = np.zeros(0, int)

    def feed(self, samples: Samples, at_s: float) -> list[Turn]:
        """Add mono samples at 16 kHz that began at `at_s`, and get the turns of any step that they complete.

        Turns are final, and end where their step does: `join_turns` joins them. A speaker who has not
        enrolled has a `placeholder`. Sound that does not follow on from the last is taken as a new start.
        """
        turns = []
        if abs(at_s - self._buffer.end_s) > _JITTER_S:
            turns = self.flush()
            self._buffer = WindowBuffer(self._step, at_s)
        return turns + self._turns(self._buffer.add(samples))

    def flush(self) -> list[Turn]:
        """The turns in sound that is still held, as when the microphone is paused."""
        return self._turns(self._buffer.flush())

    def _turns(self, windows: list[Window]) -> list[Turn]:
        return [turn for window in windows for turn in self._assign(self._models.segments(*window))]

    def _assign(self, new: list[Segment]) -> list[Turn]:
        """Cluster the new segments together with the recent ones and the enrolled voices."""
        if not new:
            return []
        # The samples show how loud this table's own speech is, even before the group has begun.
        samples = [segment for own in self._voices.values() for segment in own]
        new = list(compress(new, ~is_background([*samples, *self._recent, *new])[-len(new) :]))
        if not new or is_too_noisy(new) or (not samples and nobody_is_near([*self._recent, *new])):
            return []
        self._recent.extend(new)
        recent = list(self._recent)
        clusters = cluster_with_voices(recent, self.speakers, self._voices, self._cluster)
        self.voices_distinct = voices_distinct(recent, clusters, self.speakers or len(self._voices))
        labels = clusters.labels
        numbers = self._number(labels, np.pad(self._placeholders, (0, len(new)))[-len(labels) :])
        names = dict(enumerate(self._voices)) | {label: placeholder(n) for label, n in numbers.items()}
        return named_turns(new, labels[-len(new) :], names)

    def _number(self, labels: Ints, before: Ints) -> dict[int, int]:
        """A number for each cluster that is nobody enrolled: if it can, the one that its segments had."""
        unnamed = [n for n in dict.fromkeys(labels.tolist()) if n != OUTSIDE and n >= len(self._voices)]
        size = max(len(unnamed), before.max()) + 1
        shared = np.array([np.bincount(before[labels == n], minlength=size)[1:] for n in unnamed], float)
        shared = shared.reshape(len(unnamed), size - 1) - 1e-3 * np.arange(size - 1)
        numbers = {unnamed[i]: int(j) + 1 for i, j in zip(*linear_sum_assignment(-shared), strict=True)}
        self._placeholders = np.array([numbers.get(label, 0) for label in labels.tolist()])
        return numbers

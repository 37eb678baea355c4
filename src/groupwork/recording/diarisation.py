"""Diarisation of a whole recording from one microphone: who spoke when."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from groupwork.data.arrays import Floats, Ints
from groupwork.recording.audio import RATE, Samples
from groupwork.recording.segments import Segment, SpeakerModels, column
from groupwork.recording.speakers.background import is_background, is_noisy_room, is_too_noisy, nobody_is_near
from groupwork.recording.speakers.clustering import OUTSIDE, Clusterer, Clusters
from groupwork.recording.speakers.enrolment import cluster_with_voices, match_voices, settle_unmatched
from groupwork.recording.speakers.known_voices import classify_known_voices
from groupwork.recording.spectrogram import levels_db
from groupwork.recording.threads import map_in_threads, single_threaded_numpy
from groupwork.recording.turns import Turn, join_turns, placeholder
from groupwork.recording.windows import Window, windows

SILENCE = "The recording is silent. Check that the microphone was on and not covered."
NO_SPEECH = "No talk was found in the recording, only music or noise. Check that it is the right file."
TOO_NOISY = (
    "The recording is too noisy or distant to follow the group's talk. Put the microphone closer to them."
)
_SILENT_DB = -60.0
_LEAST_SPEECH_S = 0.5
_CLEAR_MARGIN, _CLEAR_SHARE = 0.15, 0.75


@dataclass(frozen=True)
class Diarisation:
    """Who spoke when.

    Attributes:
        turns: The group's turns, in order of start. They may overlap.
        duration_s: The length of the sound.
        voices_distinct: Whether the voices differ enough to say anything of one speaker.
        outside_s: Speech that was left out as another table's or a visitor's.
        problem: Why there are no turns, as a sentence.
    """

    turns: list[Turn]
    duration_s: float
    voices_distinct: bool = False
    outside_s: float = 0.0
    problem: str | None = None


@single_threaded_numpy()
def diarise(
    chunks: Iterable[Samples],
    models: SpeakerModels,
    speakers: int | None = None,
    voices: Mapping[str, Sequence[Segment]] | None = None,
    cluster: Clusterer = classify_known_voices,
) -> Diarisation:
    """Find who spoke when in sound that comes in chunks of any length. Only its segments are kept.

    Args:
        chunks: Mono samples at 16 kHz, as from `stream_audio`.
        models: The segmentation and embedding stages.
        speakers: How many sat at the table. Fewer may be found, since some may not speak.
        voices: A sample of each speaker by name, from `voice_segments`. Others get a `placeholder`.
        cluster: The clustering stage.
    """
    segments, duration_s, loudest_db = [], 0.0, -np.inf
    for found, end_s, level_db in map_in_threads(partial(_analyse, models), windows(chunks)):
        segments += found
        duration_s, loudest_db = end_s, max(loudest_db, level_db)
    if sum(segment.end_s - segment.start_s for segment in segments) < _LEAST_SPEECH_S:
        return Diarisation([], duration_s, problem=SILENCE if loudest_db < _SILENT_DB else NO_SPEECH)
    return assign_speakers(segments, duration_s, speakers, voices or {}, cluster)


def assign_speakers(
    segments: Sequence[Segment],
    duration_s: float,
    speakers: int | None,
    voices: Mapping[str, Sequence[Segment]],
    cluster: Clusterer = classify_known_voices,
) -> Diarisation:
    """The second half of `diarise`: from segments to named turns."""
    heard_s = _durations(segments).sum()
    segments = list(compress(segments, ~is_background(segments)))
    if is_too_noisy(segments) or nobody_is_near(segments):
        return Diarisation([], duration_s, problem=TOO_NOISY)
    clusters = cluster(segments, speakers, np.zeros(0, int))
    names: dict[int, str] = {}
    if voices:
        names, same_microphone = match_voices(segments, clusters.labels, voices)
        seeded = cluster_with_voices(segments, speakers, voices, cluster)
        # Noise can mix the first clusters so that no sample fits them, though the seeded ones fit well.
        if same_microphone or match_voices(segments, seeded.labels, voices)[1]:
            clusters, names = seeded, dict(enumerate(voices))
        labels = settle_unmatched(segments, clusters.labels, names, voices, speakers)
        clusters = replace(clusters, labels=labels)
    unnamed = [label for label in dict.fromkeys(clusters.labels.tolist()) if label not in (*names, OUTSIDE)]
    names |= {label: placeholder(number) for number, label in enumerate(unnamed, 1)}
    turns = named_turns(segments, clusters.labels, names)
    if not turns:
        return Diarisation([], duration_s, problem=TOO_NOISY)
    outside_s = heard_s - _durations(segments)[clusters.labels != OUTSIDE].sum()
    return Diarisation(
        turns, duration_s, voices_distinct(segments, clusters, speakers or len(voices)), float(outside_s)
    )


def named_turns(segments: Sequence[Segment], labels: Ints, names: Mapping[int, str]) -> list[Turn]:
    """The turns of the segments whose labels have names."""
    pairs = zip(segments, labels.tolist(), strict=True)
    return join_turns(Turn(names[label], s.start_s, s.end_s) for s, label in pairs if label in names)


def voices_distinct(segments: Sequence[Segment], clusters: Clusters, expected: int | None) -> bool:
    """Whether most of the group's speech fits one speaker clearly better than any other.

    In noise, two voices can pass for one. So there, all the `expected` speakers must have been found too.
    """
    own = clusters.labels != OUTSIDE
    weights = column(segments, "alone_s") * own
    if weights[clusters.margins > _CLEAR_MARGIN].sum() <= _CLEAR_SHARE * weights.sum():
        return False
    if not is_noisy_room(list(compress(segments, weights > 0))):
        return True
    return bool(expected and len(np.unique(clusters.labels[own])) >= expected)


def _analyse(models: SpeakerModels, window: Window) -> tuple[list[Segment], float, float]:
    """A window's segments, when it ends, and its highest level."""
    end_s = window.start_s + len(window.samples) / RATE
    return models.segments(*window), end_s, float(levels_db(window.samples).max(initial=-np.inf))


def _durations(segments: Sequence[Segment]) -> Floats:
    return np.array([segment.end_s - segment.start_s for segment in segments])

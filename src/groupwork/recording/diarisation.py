"""Diarisation of a whole recording from one microphone: who spoke when."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from groupwork.data.arrays import Floats, Ints
from groupwork.recording.audio import RATE, Samples
from groupwork.recording.clustering import OUTSIDE, Clusterer, Clusters, cluster_segments
from groupwork.recording.segments import Segment, SpeakerModels, levels_db
from groupwork.recording.threads import map_in_threads
from groupwork.recording.turns import Turn, join_turns, placeholder
from groupwork.recording.windows import Window, windows

SILENCE = "The recording is silent. Check that the microphone was on and not covered."
NO_SPEECH = "No talk was found in the recording, only music or noise. Check that it is the right file."
TOO_NOISY = "The recording is too noisy to follow the group's talk. Put the microphone closer to them."
_SILENT_DB = -60.0
_LEAST_SPEECH_S = 0.5
_CLEAR_MARGIN, _CLEAR_SHARE = 0.15, 0.6
_SAME_VOICE = 0.3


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


def diarise(
    chunks: Iterable[Samples],
    models: SpeakerModels,
    speakers: int | None = None,
    voices: Mapping[str, Sequence[Segment]] | None = None,
    cluster: Clusterer = cluster_segments,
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
    cluster: Clusterer = cluster_segments,
) -> Diarisation:
    """The second half of `diarise`: from segments to named turns."""
    clusters = cluster(segments, speakers or len(voices) or None, np.zeros(0, int))
    names = _match_voices(segments, clusters.labels, voices) if voices else {}
    unnamed = [label for label in dict.fromkeys(clusters.labels.tolist()) if label not in (*names, OUTSIDE)]
    names |= {label: placeholder(number) for number, label in enumerate(unnamed, 1)}
    turns = named_turns(segments, clusters.labels, names)
    if not turns:
        return Diarisation([], duration_s, problem=TOO_NOISY)
    outside_s = _durations(segments)[clusters.labels == OUTSIDE].sum()
    return Diarisation(turns, duration_s, voices_distinct(segments, clusters), float(outside_s))


def voice_segments(chunks: Iterable[Samples], models: SpeakerModels) -> list[Segment]:
    """The clear segments of a sample in which one person speaks close to the microphone."""
    segments = [segment for window in windows(chunks) for segment in models.segments(*window)]
    clear = [segment for segment in segments if segment.alone_s >= 0.6] or segments
    loudest_db = max((segment.level_db for segment in clear), default=0)
    return [segment for segment in clear if segment.level_db > loudest_db - 8]


def named_turns(segments: Sequence[Segment], labels: Ints, names: Mapping[int, str]) -> list[Turn]:
    """The turns of the segments whose labels have names."""
    pairs = zip(segments, labels.tolist(), strict=True)
    return join_turns(Turn(names[label], s.start_s, s.end_s) for s, label in pairs if label in names)


def voices_distinct(segments: Sequence[Segment], clusters: Clusters) -> bool:
    """Whether most of the group's speech fits one speaker clearly better than any other."""
    weights = np.array([segment.alone_s for segment in segments]) * (clusters.labels != OUTSIDE)
    return bool(weights[clusters.margins > _CLEAR_MARGIN].sum() > _CLEAR_SHARE * weights.sum())


def _analyse(models: SpeakerModels, window: Window) -> tuple[list[Segment], float, float]:
    """A window's segments, when it ends, and its highest level."""
    end_s = window.start_s + len(window.samples) / RATE
    return models.segments(*window), end_s, float(levels_db(window.samples).max(initial=-np.inf))


def _durations(segments: Sequence[Segment]) -> Floats:
    return np.array([segment.end_s - segment.start_s for segment in segments])


def _centroid(segments: Iterable[Segment]) -> Floats:
    embeddings, weights = zip(*((s.embedding, s.alone_s + 0.01) for s in segments), strict=True)
    centroid: Floats = np.average(embeddings, axis=0, weights=weights)
    return centroid


def _match_voices(
    segments: Sequence[Segment], labels: Ints, voices: Mapping[str, Sequence[Segment]]
) -> dict[int, str]:
    found = [label for label in np.unique(labels).tolist() if label != OUTSIDE]
    if not found:
        return {}
    centroids = np.array([_centroid(segments[i] for i in np.flatnonzero(labels == label)) for label in found])
    samples = np.array([_centroid(own) for own in voices.values()])
    distances = np.square(centroids[:, None] - samples).sum(axis=2)
    return {found[i]: list(voices)[j] for i, j in zip(*linear_sum_assignment(distances), strict=True)}

"""Short parts of a recording for people to listen to: the moments in a report, and a sample of each voice."""

import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from groupwork.data.intervals import union
from groupwork.recording.audio import RATE, Samples, cut, ffmpeg, stream_audio
from groupwork.recording.threads import map_in_threads

MEDIA_TYPE = "audio/mpeg"


def mp3_excerpts(path: Path, spans: Sequence[tuple[float, float]]) -> list[bytes]:
    """An MP3 of each (start_s, end_s), at 3 kB a second. The file is read once, and nothing is written."""
    order = sorted(range(len(spans)), key=spans.__getitem__)
    clips = cut(stream_audio(path), [spans[i] for i in order])
    encoded = dict(zip(order, map_in_threads(to_mp3, clips), strict=True))
    return [encoded[i] for i in range(len(spans))]


def to_mp3(samples: Samples) -> bytes:
    """The sound as an MP3, which every browser plays, turned up to a usual loudness."""
    louder = samples * np.float32(0.9 / max(np.abs(samples).max(initial=0), 0.01))
    command = ffmpeg("-f", "f32le", "-ar", str(RATE), "-i", "pipe:0", "-b:a", "24k", "-f", "mp3", "pipe:1")
    return subprocess.run(command, input=louder.tobytes(), capture_output=True, check=True).stdout


def sample_spans(
    turns: Iterable[tuple[str, float, float]], seconds: float = 6.0
) -> dict[str, tuple[float, float]]:
    """For each speaker in (speaker, start_s, end_s): the middle of their longest stretch of speaking alone.

    One who is never alone gets their longest turn. No span is longer than `seconds`.
    """
    turns, spans = list(turns), {}
    for speaker in dict.fromkeys(name for name, _, _ in turns):
        own = [(start, end) for name, start, end in turns if name == speaker]
        others = union(*np.array([turn[1:] for turn in turns if turn[0] != speaker]).reshape(-1, 2).T)
        free = np.concatenate([[-np.inf], others.ravel(), [np.inf]]).reshape(-1, 2)
        alone = [
            (max(start, a), min(end, b))
            for start, end in own
            for a, b in free[(free[:, 0] < end) & (free[:, 1] > start)].tolist()
        ]
        start, end = max(alone or own, key=lambda span: span[1] - span[0])
        excess = max(0.0, end - start - seconds) / 2
        spans[speaker] = (round(start + excess, 3), round(end - excess, 3))
    return spans

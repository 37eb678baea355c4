"""When each student speaks: voice activity on their track, less their neighbours' voices."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import starmap
from typing import Any

import numpy as np

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.extras import require
from groupwork.data.words import clock, listing
from groupwork.recording.audio import RATE, Samples
from groupwork.recording.crosstalk import FRAME, FRAME_S, frame_power, own_speech, start_frames

PAUSE_S = 0.6
SHORTEST_S = 0.2
LONGEST_S = 25.0
_WHOLE = 0.8
_PAD_S = 0.1
_PIECE, _LEAD_IN = 320, 32  # frames
_PIECES_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Voice:
    """A student's utterances on the group's clock, on which their track began at `start_s`.

    Unless the track is `whole`, much of the group's talk went by while it was not running.
    """

    student: str
    start_s: float
    whole: bool
    spans: list[tuple[float, float]]

    @property
    def clip_lengths(self) -> list[int]:
        return [round((end - start + 2 * _PAD_S) * RATE) for start, end in self.spans]

    def clips(self, track: Samples) -> Iterator[Samples]:
        for (start, _), length in zip(self.spans, self.clip_lengths, strict=True):
            first = max(0, round((start - _PAD_S - self.start_s) * RATE))
            yield track[first : first + length].copy()  # A view would keep the whole track in memory.


def find_voices(tracks: Iterable[tuple[str, Samples]]) -> tuple[list[Voice], list[str]]:
    """Each student's utterances, and notes on what the user should check."""
    names, powers, activity = zip(*starmap(_measured, tracks), strict=True)
    starts, aligned = start_frames(list(powers))
    ends = [start + len(power) for start, power in zip(starts, powers, strict=True)]
    power, voiced = np.zeros((len(names), max(ends))), np.zeros((len(names), max(ends)), dtype=bool)
    for i, (start, end) in enumerate(zip(starts, ends, strict=True)):
        power[i, start:end], voiced[i, start:end] = powers[i], activity[i]
    own = own_speech(power, voiced, list(names))
    talk = own.sum(axis=0) > 0
    whole = [talk[start:end].sum() >= _WHOLE * talk.sum() for start, end in zip(starts, ends, strict=True)]
    voices = [
        Voice(name, starts[i] * FRAME_S, bool(whole[i]), _utterances(own[i], power[i]))
        for i, name in enumerate(names)
    ]
    notes = []
    if late := [f"{voice.student} at {clock(voice.start_s)}" for voice in voices if voice.start_s >= 1]:
        notes.append(
            f"The recorders began at different times, and were lined up by their sound: {listing(late)}."
        )
    if early := [name for name, end in zip(names, ends, strict=True) if (max(ends) - end) * FRAME_S > 10]:
        assumed = "" if aligned else " The tracks were taken to start together; if they did not, trim them."
        notes.append(f"Some tracks end early, and talk may be missing from them: {listing(early)}.{assumed}")
    if silent := [voice.student for voice in voices if not voice.spans]:
        notes.append(
            f"No speech of their own was found for {listing(silent)}. Check that the microphone worked, "
            "and that the track is a student's and not the room's."
        )
    return voices, notes


def _measured(name: str, samples: Samples) -> tuple[str, Floats, Mask]:
    return name, frame_power(samples), voice_activity(samples)


@cache
def _detector() -> Any:
    torch = require("torch", "speech")
    threads = torch.get_num_threads()
    silero = require("silero_vad", "speech")
    torch.set_num_threads(threads)  # Importing it sets one thread for the whole process.
    with warnings.catch_warnings():
        for category in (DeprecationWarning, FutureWarning):  # It ships as TorchScript.
            warnings.simplefilter("ignore", category)
        return silero.load_silero_vad()


def voice_activity(samples: Samples) -> Mask:
    """Whether Silero's detector hears a voice, anyone's, in each frame."""
    torch, detector = require("torch", "speech"), _detector()
    frames = -(-len(samples) // FRAME)
    scale = 0.5 / max(float(np.percentile(np.abs(samples[::16]), 99.9)), 0.005)
    piece, lead = _PIECE * FRAME, _LEAD_IN * FRAME
    found = []
    for first in range(0, len(samples), _PIECES_AT_ONCE * piece):
        part = samples[max(0, first - lead) : first + _PIECES_AT_ONCE * piece]
        part = np.pad(part, (0 if first else lead, 0))
        part = (np.pad(part, (0, (lead - len(part)) % piece)) * scale).clip(-1, 1)
        # The detector takes a frame at a time, so ten-second pieces run side by side, a second early.
        pieces = torch.from_numpy(part).unfold(0, lead + piece, piece)
        heard, sounding = (
            torch.zeros(len(pieces), _PIECE),
            pieces.any(dim=1),
        )  # A call's track is mostly mute.
        if sounding.any():
            with torch.inference_mode():
                heard[sounding] = detector.audio_forward(pieces[sounding], RATE)[:, _LEAD_IN:]
        found.append(heard.numpy())
    voiced: Mask = np.concatenate(found).ravel()[:frames] > 0.35
    voiced[:-2] |= voiced[2:]  # It reacts a little late.
    return voiced


def _runs(mask: Mask) -> Ints:
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _utterances(own: Mask, power: Floats) -> list[tuple[float, float]]:
    """Runs of speech, joined across short pauses, and cut at a quiet frame if too long for Whisper."""
    joined: list[list[int]] = []
    for start, end in _runs(own).tolist():
        if end - start < 3:
            continue
        if joined and (start - joined[-1][1]) * FRAME_S < PAUSE_S:
            joined[-1][1] = end
        else:
            joined.append([start, end])
    spans, longest = [], int(LONGEST_S / FRAME_S)
    for start, end in joined:
        while end - start > longest:
            cut = start + longest // 2 + int(power[start + longest // 2 : start + longest - 32].argmin())
            spans.append((start, cut))
            start = cut
        if own[start:end].sum() * FRAME_S >= SHORTEST_S:
            spans.append((start, end))
    return [(round(start * FRAME_S, 3), round(end * FRAME_S, 3)) for start, end in spans]

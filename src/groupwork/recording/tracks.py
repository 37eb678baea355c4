"""Diarisation of separate tracks: a student speaks where their track has a voice that is no neighbour's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from groupwork.data.arrays import Floats, Mask
from groupwork.data.words import clock, listing
from groupwork.recording.audio import Samples
from groupwork.recording.crosstalk import FRAME, FRAME_S, frame_power, own_speech, start_frames
from groupwork.recording.segmentation import WINDOW, Segmenter, runs
from groupwork.recording.spectrogram import HOP
from groupwork.recording.threads import map_in_threads
from groupwork.recording.turns import LONGEST_S, Turn, join_turns
from groupwork.recording.windows import Window, windows

_WHOLE = 0.8
_SHORTEST_RUN = 3  # frames


@dataclass(frozen=True, eq=False)
class Track:
    """A student's turns on the group's clock, on which their track ran from `start_s` to `end_s`.

    Unless the track is `whole`, much of the group's talk went by while it was not running.
    """

    student: str
    start_s: float
    end_s: float
    whole: bool
    turns: list[Turn]


def diarise_tracks(
    sounds: Mapping[str, Iterable[Samples]], segmenter: Segmenter
) -> tuple[list[Track], list[str]]:
    """Each student's turns, from the chunks of their track; and notes on what the user should check."""
    names = list(sounds)
    powers, activity = zip(*(_measure(chunks, segmenter) for chunks in sounds.values()), strict=True)
    starts, aligned = start_frames(list(powers))
    ends = [start + len(power) for start, power in zip(starts, powers, strict=True)]
    power, voiced = np.zeros((len(names), max(ends))), np.zeros((len(names), max(ends)), dtype=bool)
    for i, (start, end) in enumerate(zip(starts, ends, strict=True)):
        power[i, start:end], voiced[i, start:end] = powers[i], activity[i]
    own = own_speech(power, voiced, names)
    talk = own.sum(axis=0) > 0
    whole = [talk[start:end].sum() >= _WHOLE * talk.sum() for start, end in zip(starts, ends, strict=True)]
    tracks = [
        Track(name, starts[i] * FRAME_S, ends[i] * FRAME_S, bool(whole[i]), _turns(name, own[i], power[i]))
        for i, name in enumerate(names)
    ]
    notes = []
    if late := [f"{track.student} at {clock(track.start_s)}" for track in tracks if track.start_s >= 1]:
        notes.append(
            f"The recorders began at different times, and were lined up by their sound: {listing(late)}."
        )
    if early := [name for name, end in zip(names, ends, strict=True) if (max(ends) - end) * FRAME_S > 10]:
        assumed = "" if aligned else " The tracks were taken to start together; if they did not, trim them."
        notes.append(f"Some tracks end early, and talk may be missing from them: {listing(early)}.{assumed}")
    if silent := [track.student for track in tracks if not track.turns]:
        notes.append(
            f"No speech of their own was found for {listing(silent)}. Check that the microphone worked, "
            "and that the track is a student's and not the room's."
        )
    return tracks, notes


def _measure(chunks: Iterable[Samples], segmenter: Segmenter) -> tuple[Floats, Mask]:
    """Each frame's power, and whether anyone's voice is heard in it."""

    def analyse(window: Window) -> tuple[Floats, Mask]:
        voiced = np.append(segmenter(window.samples).speaking.any(axis=1), False)
        new = window.samples[window.context :]
        steps = (window.context + np.arange(FRAME // 2, len(new) + FRAME // 2, FRAME)) // HOP
        return frame_power(new), voiced.take(steps, mode="clip")

    powers, voiced = zip(*map_in_threads(analyse, windows(chunks, WINDOW // FRAME * FRAME)), strict=True)
    return np.concatenate(powers), np.concatenate(voiced)


def _turns(student: str, own: Mask, power: Floats) -> list[Turn]:
    """Runs of speech as turns. One that is too long for a turn is cut at a quiet frame."""
    pieces, longest = [], int(LONGEST_S / FRAME_S)
    for start, end in runs(own).tolist():
        while end - start > longest:
            cut = start + longest // 2 + int(power[start + longest // 2 : start + longest - 32].argmin())
            pieces.append((start, cut))
            start = cut
        if end - start >= _SHORTEST_RUN:
            pieces.append((start, end))
    return join_turns(Turn(student, start * FRAME_S, end * FRAME_S) for start, end in pieces)

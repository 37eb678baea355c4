"""Segmentation: when each voice speaks within ten seconds of sound, overlaps included.

The voices are local to their window. Clustering decides later which of them are the same person.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.ndimage import uniform_filter1d

from groupwork.data.arrays import Ints, Mask
from groupwork.learning.pretrained import model_files
from groupwork.recording.audio import RATE, Samples
from groupwork.recording.onnx_model import OnnxModel
from groupwork.recording.spectrogram import HOP, decay_db

PYANNOTE = "onnx-community/pyannote-segmentation-3.0"
WINDOW = 10 * RATE
_WEIGHTS = "onnx/model.onnx"
# Which of three voices speak in each of the model's classes: nobody, one of them, or a pair.
_POWERSET = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)
_FIRST_FRAME, _FRAME_STEP = 495, 270  # samples
_SMOOTHING, _NOISY_SMOOTHING = 15, 51  # steps
_SILENCE = 0.6  # The probability of silence from which a step is not speech
_NOISY_DECAY_DB = 10.3


@dataclass(frozen=True, eq=False)
class Activity:
    """Whether each local voice speaks, and the probability of it, as (steps of 10 ms, voices)."""

    speaking: Mask
    probability: Samples


class Segmenter(Protocol):
    def __call__(self, window: Samples) -> Activity:
        """The activity in at most `WINDOW` samples."""


class PyannoteSegmenter:
    """pyannote's segmentation 3.0 (Plaquet and Bredin, 2023), by its name on the hub or from a folder."""

    def __init__(self, name: str = PYANNOTE) -> None:
        self._model = OnnxModel(model_files(name, _WEIGHTS, extra="speech") / _WEIGHTS)

    def __call__(self, window: Samples) -> Activity:
        steps, peak = len(window) // HOP, np.abs(window).max(initial=0)
        if not (peak and steps):  # A muted microphone, or most of a call's track.
            return Activity(np.zeros((steps, 3), bool), np.zeros((steps, 3), np.float32))
        scaled = np.pad(window / peak, (0, max(0, RATE - len(window))))
        frames = np.rint((np.arange(steps) * HOP - _FIRST_FRAME) / _FRAME_STEP).astype(int)
        classes = np.exp(self._model(scaled[None, None])[0]).take(frames, axis=0, mode="clip")
        speech = window[: steps * HOP].reshape(-1, HOP)[classes[:, 0] < 0.5].ravel()
        # In a noisy room the model wavers between voices, and a second one is mostly another table's.
        noisy = len(speech) > RATE and decay_db(speech) < _NOISY_DECAY_DB
        classes = uniform_filter1d(classes, _NOISY_SMOOTHING if noisy else _SMOOTHING, axis=0)
        # How many speak is decided first, since the model is often surer of that than of who they are.
        count = (classes[:, 0] < _SILENCE).astype(int)
        if not noisy:
            count += classes[:, 4:].sum(axis=1) > 0.5
        probability = classes @ _POWERSET
        return Activity((-probability).argsort().argsort() < count[:, None], probability)


def runs(mask: Mask) -> Ints:
    """The (start, end) positions of each run of true values."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)

"""Embedding: a vector for a second or two of one voice, which is similar for the same speaker.

Embeddings identify a person, so they are kept in memory only.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import scipy.fft

from groupwork.data.errors import InputError
from groupwork.data.extras import require
from groupwork.learning.pretrained import model_files
from groupwork.recording.audio import RATE, Samples
from groupwork.recording.onnx_model import OnnxModel
from groupwork.recording.spectrogram import mel_filters, power_spectrogram

_GE2E_FRAMES = 160
_GE2E_POWER = 120.0  # A frame's mean total power, at which speech is at -24 dBFS.
_GE2E_WARP = 1.17
_FBANK_BANDS = 80


class SpeakerEncoder(Protocol):
    def __call__(self, clips: Sequence[Samples]) -> Samples:
        """(clips, dimensions) embeddings of unit length."""


def load_speaker_encoder(name: str | Path | None = None) -> SpeakerEncoder:
    """The built-in encoder, or the one in an ONNX file: a path, or "owner/model/file.onnx" on the hub."""
    if name is None:
        return Ge2eEncoder()
    path = Path(name)
    if path.suffix != ".onnx" or not (path.is_file() or (len(path.parts) > 2 and not path.is_absolute())):
        raise InputError(
            f'The speaker model "{name}" was not found. Give the path of an .onnx file, or its place on '
            "Hugging Face as owner/model/file.onnx."
        )
    if not path.is_file():
        file = "/".join(path.parts[2:])
        path = model_files("/".join(path.parts[:2]), file, extra="speech") / file
    return OnnxEncoder(path)


class Ge2eEncoder:
    """Resemblyzer's GE2E network (Wan et al., 2018), which comes with this package."""

    def __init__(self) -> None:
        self._model = OnnxModel(Path(__file__).with_name("ge2e.onnx"))
        # It learnt from adults. Lowering all frequencies by a seventh separates children's voices far better.
        filters = mel_filters(40)
        bins = np.arange(len(filters))
        self._filters = np.array(
            [np.interp(bins / _GE2E_WARP, bins, band) for band in filters.T], np.float32
        ).T

    def __call__(self, clips: Sequence[Samples]) -> Samples:
        by_frame = _unit(self._model(np.stack([self._mel(clip) for clip in clips])))
        # The outputs are sparse and not negative; the root keeps a few large ones from deciding all.
        return _unit(np.sqrt(by_frame[:, _GE2E_FRAMES // 2 :].mean(axis=1)))

    def _mel(self, clip: Samples) -> Samples:
        """The clip's mel power at one loudness, repeated to the length that the network was trained on."""
        power = power_spectrogram(clip)
        mel: Samples = power @ self._filters * (_GE2E_POWER / (power.sum(axis=1).mean() + 1e-12))
        return mel[np.arange(_GE2E_FRAMES) % len(mel)]


class OnnxEncoder:
    """A speaker model that takes samples at 16 kHz, or 80 Kaldi filter banks as WeSpeaker's models do."""

    def __init__(self, path: Path) -> None:
        self._model = OnnxModel(path)
        try:
            usable = bool(np.isfinite(self([np.sin(np.arange(RATE, dtype=np.float32))])).all())
        except Exception:  # ONNX Runtime's errors share no narrower class.
            usable = False
        if not usable:
            raise InputError(
                f"{path.name} is not a speaker model that can be used. It must have one input: samples at "
                f"16 kHz, or (batch, frames, {_FBANK_BANDS}) filter banks, as WeSpeaker's models do."
            )

    def __call__(self, clips: Sequence[Samples]) -> Samples:
        return _unit(np.stack([self._model(self._input(clip)).ravel() for clip in clips]))

    def _input(self, clip: Samples) -> Samples:
        clip, shape = np.resize(clip, max(len(clip), RATE)), self._model.input_shape
        if shape[-1] != _FBANK_BANDS:
            return clip.reshape(*[1] * (len(shape) - 1), -1)
        fbank = require("kaldi_native_fbank", "speech")
        options = fbank.FbankOptions()
        options.mel_opts.num_bins, options.frame_opts.dither = _FBANK_BANDS, 0
        online = fbank.OnlineFbank(options)
        online.accept_waveform(RATE, (clip * 2**15).tolist())
        frames = np.stack([online.get_frame(i) for i in range(online.num_frames_ready)])
        centred: Samples = frames - frames.mean(axis=0)
        return centred[None]


def long_term_cepstrum(clip: Samples) -> Samples:
    """The shape of a clip's average spectrum, which carries the echo of the speaker's seat."""
    power = power_spectrogram(clip, 1024, 320)[:, 6:-32]  # From 100 Hz to 7.5 kHz
    weights = np.sqrt(power.sum(axis=1)) + 1e-12
    spectrum = weights @ np.log(power + power.mean() * 1e-7 + 1e-20) / weights.sum()
    cepstrum: Samples = scipy.fft.dct(spectrum, norm="ortho")[1:]
    return cepstrum


def _unit(vectors: Samples) -> Samples:
    scaled: Samples = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-9))
    return scaled

"""Spectrograms, as the speaker encoder and Whisper read them, and measures of level and echo."""

from functools import cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from groupwork.data.extras import require
from groupwork.recording.audio import RATE, Samples

HOP = RATE // 100
FRAME = RATE // 40


def power_spectrogram(samples: Samples, frame: int = FRAME, hop: int = HOP) -> Samples:
    """(frames, frequencies) power under a Hann window. Frame i is centred on sample i * hop."""
    frames = sliding_window_view(np.pad(samples, frame // 2), frame)[:-1:hop]
    spectrum = scipy.fft.rfft(frames * np.hanning(frame + 1)[:-1].astype(np.float32))
    power: Samples = np.square(spectrum.real) + np.square(spectrum.imag)
    return power


@cache
def mel_filters(bands: int) -> Samples:
    """(frequencies, bands) weights that turn a `power_spectrogram` into Slaney's mel bands."""
    fbank = require("kaldi_native_fbank", "speech")
    mel, frames = fbank.MelBanksOptions(), fbank.FrameExtractionOptions()
    mel.num_bins, mel.low_freq, mel.is_librosa, frames.round_to_power_of_two = bands, 0, True, False
    return np.array(fbank.MelBanks(mel, frames, 1.0).get_matrix(), np.float32).T


def levels_db(samples: Samples) -> Samples:
    """The level of every 20 ms, in dB below full scale, with hum and rumble turned down."""
    emphasised = samples[1:] - np.float32(0.85) * samples[:-1]
    frames = emphasised[: len(emphasised) // (2 * HOP) * 2 * HOP].reshape(-1, 2 * HOP)
    levels: Samples = 10 * np.log10(frames.var(axis=1) + 1e-12)
    return levels


def decay_db(samples: Samples) -> float:
    """How far the level falls in 50 ms at its steepest, averaged over mel bands.

    A room's echo fills the gaps in distant speech, which gives about 8 dB, as steady noise does. Speech near
    the microphone gives 10 dB or more, however softly it is spoken.
    """
    levels = 10 * np.log10(power_spectrogram(samples) @ mel_filters(24)[:, 2:] + 1e-14)
    return float(np.percentile(levels[:-5] - levels[5:], 95, axis=0).mean())

"""Cutting acceleration of any sampling rate into windows of one size. No window crosses a gap."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError
from groupwork.data.signal import Signal
from groupwork.movement import SEGMENT_S

Windows = NDArray[np.float32]
"""(windows, 3, SAMPLES): x, y and z in m/s², with gravity."""

WINDOW_S = 4.096
SAMPLES = 208  # Just over 50 Hz, so the spectrum reaches 25 Hz; and it halves evenly four times.
STEP_S = WINDOW_S / SAMPLES
HOP = 26
"""The samples from the start of one sliding window to the start of the next."""
HOP_S = HOP * STEP_S
MIN_CLIP_S = 1.0
"""The shortest recording of a single movement that is used."""
MAX_GAP_S = 0.35
"""A longer wait between two readings is a gap."""
_MAX_OVERSAMPLING = 40
_HANN = np.hanning(SAMPLES)


def resample(t_s: Floats, xyz: Floats, grid_s: Floats) -> Windows:
    """The (samples, 3) readings of one gapless run, as (3, grid) at the times `grid_s`, `STEP_S` apart.

    Before the first reading and after the last, those readings are repeated.
    """
    factor = round(STEP_S * (len(t_s) - 1) / (t_s[-1] - t_s[0])) if len(t_s) > 1 else 1
    if factor < 2:
        return np.array([np.interp(grid_s, t_s, axis) for axis in xyz.T], dtype=np.float32)
    # A fast sensor is low-pass filtered first, or its vibrations would alias into the movements' band.
    factor = min(factor, _MAX_OVERSAMPLING)
    lags = np.arange(-6 * factor, 6 * factor + 1)
    taps = np.sinc(lags / factor) * np.hamming(len(lags))
    fine_s = grid_s[0] + np.arange(lags[0], (len(grid_s) - 1) * factor + lags[-1] + 1) * (STEP_S / factor)
    axes = (np.convolve(np.interp(fine_s, t_s, axis), taps / taps.sum(), "valid")[::factor] for axis in xyz.T)
    return np.array(list(axes), dtype=np.float32)


def resampled_runs(signal: Signal, min_length_s: float = WINDOW_S) -> Iterator[tuple[float, Windows]]:
    """Each gapless run of at least `min_length_s`: when it starts, and its (3, samples) at the windows' rate.

    A run shorter than a window is centred in one.
    """
    for run in signal.runs(MAX_GAP_S):
        t_s = signal.t_s[run]
        length_s = t_s[-1] - t_s[0]
        if length_s >= min_length_s:
            start_s = float(t_s[0] - max(WINDOW_S - length_s, 0) / 2)
            grid_s = start_s + np.arange(max(int(length_s / STEP_S) + 1, SAMPLES)) * STEP_S
            yield start_s, resample(t_s, signal.values[run], grid_s)


def sliding_windows(run: Windows) -> Windows:
    """A view of a resampled run as overlapping windows, `HOP` samples apart."""
    return sliding_window_view(run, SAMPLES, axis=1)[:, ::HOP].transpose(1, 0, 2)


def segment_windows(signal: Signal, segment_s: float = SEGMENT_S) -> tuple[Floats, Windows]:
    """The (segments, 2) start and end of each segment, and the window within it that holds most movement.

    A clip of a single movement may be shorter than a window. In a longer recording, runs that short are
    left out.
    """
    if not WINDOW_S <= segment_s <= 3600:
        raise InputError(f"A segment must last from {WINDOW_S} s to an hour, not {segment_s:g} s.")
    is_clip = signal.duration_s < max(segment_s, SEGMENT_S) and len(signal.runs(MAX_GAP_S)) == 1
    size, spans, windows = round(segment_s / STEP_S), [], []
    for start_s, run in resampled_runs(signal, MIN_CLIP_S if is_clip else WINDOW_S):
        for first in range(0, run.shape[1] - SAMPLES + 1, size):
            segment = run[:, first : first + size]
            spans.append((start_s + first * STEP_S, start_s + (first + segment.shape[1]) * STEP_S))
            windows.append(_most_active_window(segment))
    return np.reshape(spans, (-1, 2)), np.array(windows, dtype=np.float32).reshape(-1, 3, SAMPLES)


def _most_active_window(segment: Windows) -> Windows:
    """The window with the most Hann-weighted energy, which puts a short movement in its middle."""
    energy = np.square(segment - segment.mean(axis=1, keepdims=True)).sum(axis=0)
    first = int(np.correlate(energy, _HANN).argmax())
    return segment[:, first : first + SAMPLES]

"""The default method's 800 features of a downsampled window.

They describe the pose, the spread and shape of the movement, its spectrum, and how the axes move together.
Stored models depend on their order and their exact values.
"""

from functools import cache
from itertools import combinations, combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from groupwork.movement.methods.preprocessing import LENGTH
from groupwork.movement.windows import Windows

Features = NDArray[np.float32]
Block = tuple[float, Features]
"""One kind of feature: its weight in the kernel, and its values with a row for each window."""

# The first bin of each frequency band; a bin is 0.244 Hz wide.
_BANDS = [1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 34]
_COHERENCE_BANDS = [1, 3, 6, 12, 24]
_BINS = 42
_AUTOCORRELATION_LAGS = np.array([1, 2, 3, 4, 6, 8, 11, 14, 18, 23, 29, 36, 45, 56])
_TAPER = np.sqrt(np.hanning(LENGTH)).astype(np.float32)
_BATCH = 256


def extract_features(windows: Windows) -> Features:
    """(windows, features), from (windows, 3, LENGTH) accelerations."""
    batches = (_blocks(windows[at : at + _BATCH]) for at in range(0, len(windows), _BATCH))
    return np.vstack([np.hstack([b.reshape(len(b), -1) for _, b in blocks]) for blocks in batches])


@cache
def kernel_weights() -> Features:
    """How much each feature counts in the distance between two windows."""
    blocks = _blocks(np.ones((1, 3, LENGTH), dtype=np.float32))
    return np.concatenate([np.full(block.size, weight, dtype=np.float32) for weight, block in blocks])


def _blocks(xyz: Windows) -> list[Block]:
    """Every kind of feature. The acceleration's norm is a fourth channel."""
    n = len(xyz)
    channels = np.concatenate([xyz, np.sqrt(np.square(xyz).sum(axis=1, keepdims=True))], axis=1)
    mean = channels.mean(axis=2, keepdims=True)
    centred, jerk = channels - mean, np.diff(channels, prepend=channels[..., :1])
    pose = _quantiles(channels, 9)
    spread = np.concatenate([pose - mean, _quantiles(jerk, 9), _quantiles(np.diff(jerk), 7)], axis=2)
    # These two stay the same when a device is worn upside down or on the other arm.
    tilt = _quantiles(np.abs(_mean_pooled(xyz, 2)), 7)
    products = np.hstack([mean[:, i] * mean[:, j] for i, j in combinations_with_replacement(range(3), 2)])
    rms = np.sqrt(np.square(centred[:, :3]).mean(axis=2).sum(axis=1))[:, None, None] + 0.02
    envelope = _mean_pooled(np.abs(jerk), 4)
    return [
        (3, pose),
        (4, tilt),
        (4, products),
        (1, np.arcsinh(spread * 20)),
        (2, _quantiles(np.log(envelope[:, :3] + 0.005), 7)),
        (0.7, np.log(_mean_pooled(envelope, 2) + 0.01)),
        (0.6, _mean_pooled(centred, 4) / rms),
        # The quantiles within each quarter of the window.
        (1, _quantiles(channels.reshape(n, 4, 4, -1), 4)),
        (1, np.arcsinh(_quantiles(jerk.reshape(n, 4, 4, -1), 4) * 3)),
        (1, _difference_statistics(channels)),
        *_spectral_blocks(centred),
    ]


def _spectral_blocks(centred: Windows) -> list[Block]:
    """Absolute and relative band power, each pair of channels' coherency, and autocorrelation."""
    real, imaginary, padded, to_lags = _fourier_matrices()
    flat, shape = centred.reshape(-1, LENGTH), (len(centred), 4, -1)
    spectrum = (flat @ real + 1j * (flat @ imaginary)).reshape(shape)
    power = np.square(spectrum.real) + np.square(spectrum.imag)
    band_power = np.add.reduceat(power, _BANDS, axis=2)
    wide_power = np.add.reduceat(power, _COHERENCE_BANDS, axis=2) + 1e-4
    i, j = np.array(list(combinations(range(4), 2))).T
    coherency = np.add.reduceat(spectrum[:, i] * spectrum[:, j].conj(), _COHERENCE_BANDS, axis=2)
    coherency /= np.sqrt(wide_power[:, i] * wide_power[:, j])
    autocovariance = (np.square(flat @ padded) @ to_lags).reshape(shape)
    return [
        (1, np.log(band_power + 0.003)),
        (0.6, np.sqrt(band_power / (band_power.sum(axis=2, keepdims=True) + 1e-4))),
        (1, coherency.real),
        (1, coherency.imag),
        (0.6, autocovariance[..., 1:] / (autocovariance[..., :1] + 1e-4)),
    ]


@cache
def _fourier_matrices() -> list[Features]:
    """Fourier transforms as matrices, which on windows this short are faster than an FFT.

    They are the tapered transform's real and imaginary parts, a zero-padded transform, and the inverse that
    takes its power to the autocovariance at each lag.
    """
    tapered = np.fft.rfft(np.diag(_TAPER))[:, :_BINS]
    padded = np.fft.rfft(np.eye(LENGTH), 160)[:, :64]
    inverse = np.cos(2 * np.pi * np.outer(np.arange(64), [0, *_AUTOCORRELATION_LAGS]) / 160) / 80
    parts = tapered.real, tapered.imag, np.hstack([padded.real, padded.imag]), np.vstack([inverse, inverse])
    return [np.ascontiguousarray(part, dtype=np.float32) for part in parts]


def _difference_statistics(channels: Windows) -> Features:
    """Of the first and second differences at four time scales: RMS, mean sign, peakedness and skewness."""
    statistics = []
    for scale in (1, 2, 4, 8):
        first = np.diff(_mean_pooled(channels, scale))
        for steps in (first, np.diff(first)):
            mean = np.full(steps.shape[2], 1 / steps.shape[2], dtype=np.float32)
            squares = steps * steps
            rms = np.sqrt(squares @ mean) + 1e-3
            mean_sign = (steps / (np.abs(steps) + 1e-3)) @ mean
            skewness = np.arcsinh((squares * steps) @ mean / (rms * rms * rms))
            statistics += [np.log(rms), mean_sign, np.abs(steps) @ mean / rms, skewness]
    return np.stack(statistics, axis=2)


def _mean_pooled(values: Windows, size: int) -> Windows:
    """The mean of each `size` samples in turn, along the last axis."""
    if size == 1:
        return values
    return (values.reshape(-1, size) @ np.full(size, 1 / size, np.float32)).reshape(*values.shape[:-1], -1)


def _quantiles(values: Windows, count: int) -> Windows:
    """`count` evenly spaced quantiles along the last axis, from the minimum to the maximum."""
    return np.sort(values)[..., np.linspace(0, values.shape[-1] - 1, count).round().astype(np.intp)]

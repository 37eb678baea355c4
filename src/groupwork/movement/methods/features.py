"""What the default method measures in a window: pose, spread, rhythm, shape and how axes move together."""

from functools import cache
from itertools import combinations, combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from groupwork.movement.windows import SAMPLES, STEP_S, Windows

Features = NDArray[np.float32]

# Body movements lie below this. Leaving out the rest makes a 20 Hz watch and a 500 Hz phone look alike.
CUTOFF_HZ = 10.0
_LENGTH = SAMPLES // 2
_BANDS = [1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 34]  # Each band's first bin; a bin is 0.244 Hz.
_WIDE_BANDS = [1, 3, 6, 12, 24]
_LAST_BIN = 42
_LAGS = np.array([1, 2, 3, 4, 6, 8, 11, 14, 18, 23, 29, 36, 45, 56])
_TAPER = np.sqrt(np.hanning(_LENGTH)).astype(np.float32)
_BATCH = 256


def smoothed(windows: Windows) -> Windows:
    """Windows of half as many samples, with nothing above the cutoff."""
    return (windows.reshape(-1, SAMPLES) @ _low_pass()).reshape(-1, 3, _LENGTH)


@cache
def _low_pass() -> Features:
    apart = np.arange(SAMPLES)[:, None] - (2 * np.arange(_LENGTH) + 0.5)
    taps = np.sinc(2 * CUTOFF_HZ * STEP_S * apart) * np.cos(np.pi * np.clip(apart / 16, -0.5, 0.5)) ** 2
    return np.asarray(taps / taps.sum(axis=0), dtype=np.float32)


def levelled(windows: Windows) -> Windows:
    """Each window in axes of its own: along gravity, along its main sideways movement, and across both.

    The result is the same however the device was turned.
    """
    mean = windows.mean(axis=2, keepdims=True, dtype=np.float64)
    up = mean / np.maximum(np.linalg.norm(mean, axis=1, keepdims=True), 1e-9)
    sideways = windows - up * (up.mT @ windows)
    main = np.linalg.eigh(sideways @ sideways.mT)[1][:, :, 2:]
    along = main.mT @ sideways
    main *= np.where((along * along * along).sum(axis=2, keepdims=True) < 0, -1, 1)
    axes = np.concatenate([up, main, np.cross(up, main, axis=1)], axis=2)
    return np.asarray(axes.mT @ windows, dtype=np.float32)


def varied(windows: Windows, rng: np.random.Generator) -> Windows:
    """The windows as other people might have made them: at another angle, pace, moment and strength."""
    n = len(windows)
    # A small turn about a random axis, by Cayley's formula.
    skew = np.cross(rng.normal(0, 0.1, (n, 1, 3)), np.eye(3))
    turned = np.linalg.solve(np.eye(3) - skew, np.eye(3) + skew).astype(np.float32) @ windows
    middle = _LENGTH / 2
    at = (np.arange(_LENGTH) - middle) * rng.lognormal(0, 0.15, (n, 1, 1)) + rng.normal(
        middle, 4.5, (n, 1, 1)
    )
    at = at.clip(0, _LENGTH - 1.001)
    before, part = at.astype(np.intp), (at % 1).astype(np.float32)
    before = before + _LENGTH * np.arange(3 * n).reshape(n, 3, 1)
    paced = turned.take(before) * (1 - part) + turned.take(before + 1) * part
    mean = paced.mean(axis=2, keepdims=True)
    return np.asarray(mean + (paced - mean) * rng.lognormal(0, 0.2, (n, 1, 1)), dtype=np.float32)


def measure(windows: Windows) -> Features:
    """(windows, features) of smoothed windows."""
    batches = (_blocks(windows[at : at + _BATCH]) for at in range(0, len(windows), _BATCH))
    return np.vstack([np.hstack([b.reshape(len(b), -1) for _, b in blocks]) for blocks in batches])


@cache
def emphasis() -> Features:
    """How much each feature counts when two windows are compared."""
    blocks = _blocks(np.ones((1, 3, _LENGTH), dtype=np.float32))
    return np.concatenate([np.full(block.size, weight, dtype=np.float32) for weight, block in blocks])


def _blocks(xyz: Windows) -> list[tuple[float, Features]]:
    """Each kind of feature with its emphasis. The norm is a fourth channel."""
    n = len(xyz)
    raw = np.concatenate([xyz, np.sqrt(np.square(xyz).sum(axis=1, keepdims=True))], axis=1)
    mean = raw.mean(axis=2, keepdims=True)
    moving, change = raw - mean, np.diff(raw, prepend=raw[..., :1])
    pose = _quantiles(raw, 9)
    spread = np.concatenate([pose - mean, _quantiles(change, 9), _quantiles(np.diff(change), 7)], axis=2)
    # These two stay the same when a device is worn upside down or on the other arm.
    tilt = _quantiles(np.abs(_pooled(xyz, 2)), 7)
    products = np.hstack([mean[:, i] * mean[:, j] for i, j in combinations_with_replacement(range(3), 2)])
    size = np.sqrt(np.square(moving[:, :3]).mean(axis=2).sum(axis=1))[:, None, None] + 0.02
    effort = _pooled(np.abs(change), 4)
    return [
        (3, pose),
        (4, tilt),
        (4, products),
        (1, np.arcsinh(spread * 20)),
        (2, _quantiles(np.log(effort[:, :3] + 0.005), 7)),
        (0.7, np.log(_pooled(effort, 2) + 0.01)),
        (0.6, _pooled(moving, 4) / size),
        (1, _quantiles(raw.reshape(n, 4, 4, -1), 4)),
        (1, np.arcsinh(_quantiles(change.reshape(n, 4, 4, -1), 4) * 3)),
        (1, _roughness(raw)),
        *_rhythm(moving),
    ]


def _rhythm(moving: Windows) -> list[tuple[float, Features]]:
    """Power by band, each pair of channels' coherence and phase, and autocorrelation."""
    real, imaginary, padded, lagged = _transforms()
    flat, shape = moving.reshape(-1, _LENGTH), (len(moving), 4, -1)
    spectrum = (flat @ real + 1j * (flat @ imaginary)).reshape(shape)
    power = np.square(spectrum.real) + np.square(spectrum.imag)
    bands, wide = np.add.reduceat(power, _BANDS, axis=2), np.add.reduceat(power, _WIDE_BANDS, axis=2) + 1e-4
    i, j = np.array(list(combinations(range(4), 2))).T
    shared = np.add.reduceat(spectrum[:, i] * spectrum[:, j].conj(), _WIDE_BANDS, axis=2)
    shared /= np.sqrt(wide[:, i] * wide[:, j])
    echoes = (np.square(flat @ padded) @ lagged).reshape(shape)
    return [
        (1, np.log(bands + 0.003)),
        (0.6, np.sqrt(bands / (bands.sum(axis=2, keepdims=True) + 1e-4))),
        (1, shared.real),
        (1, shared.imag),
        (0.6, echoes[..., 1:] / (echoes[..., :1] + 1e-4)),
    ]


@cache
def _transforms() -> list[Features]:
    """Fourier transforms as matrices, which on windows this short are faster than an FFT."""
    tapered = np.fft.rfft(np.diag(_TAPER))[:, :_LAST_BIN]
    padded = np.fft.rfft(np.eye(_LENGTH), 160)[:, :64]
    lagged = np.cos(2 * np.pi * np.outer(np.arange(64), [0, *_LAGS]) / 160) / 80
    parts = tapered.real, tapered.imag, np.hstack([padded.real, padded.imag]), np.vstack([lagged, lagged])
    return [np.ascontiguousarray(part, dtype=np.float32) for part in parts]


def _roughness(raw: Windows) -> Features:
    """At four time scales, the size, lopsidedness and spikiness of the first and second differences."""
    found = []
    for scale in (1, 2, 4, 8):
        first = np.diff(_pooled(raw, scale))
        for steps in (first, np.diff(first)):
            mean = np.full(steps.shape[2], 1 / steps.shape[2], dtype=np.float32)
            squares = steps * steps
            size = np.sqrt(squares @ mean) + 1e-3
            rising = (steps / (np.abs(steps) + 1e-3)) @ mean
            skew = np.arcsinh((squares * steps) @ mean / (size * size * size))
            found += [np.log(size), rising, np.abs(steps) @ mean / size, skew]
    return np.stack(found, axis=2)


def _pooled(values: Windows, size: int) -> Windows:
    if size == 1:
        return values
    return (values.reshape(-1, size) @ np.full(size, 1 / size, np.float32)).reshape(*values.shape[:-1], -1)


def _quantiles(values: Windows, count: int) -> Windows:
    return np.sort(values)[..., np.linspace(0, values.shape[-1] - 1, count).round().astype(np.intp)]

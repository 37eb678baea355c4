"""What the default method does to windows before it measures them: filtering, rotating and augmenting."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from groupwork.movement.windows import SAMPLES, STEP_S, Windows

# Body movements lie below this. Leaving out the rest makes a 20 Hz watch and a 500 Hz phone look alike.
CUTOFF_HZ = 10.0
LENGTH = SAMPLES // 2
"""The samples in a window once it is downsampled."""


def downsampled(windows: Windows) -> Windows:
    """The windows low-pass filtered at `CUTOFF_HZ`, with `LENGTH` samples each."""
    return (windows.reshape(-1, SAMPLES) @ _decimation_matrix()).reshape(-1, 3, LENGTH)


@cache
def _decimation_matrix() -> NDArray[np.float32]:
    """(SAMPLES, LENGTH): each column is a Hann-windowed sinc filter, centred on one output sample."""
    offsets = np.arange(SAMPLES)[:, None] - (2 * np.arange(LENGTH) + 0.5)
    taps = np.sinc(2 * CUTOFF_HZ * STEP_S * offsets) * np.cos(np.pi * np.clip(offsets / 16, -0.5, 0.5)) ** 2
    return np.asarray(taps / taps.sum(axis=0), dtype=np.float32)


def gravity_aligned(windows: Windows) -> Windows:
    """Each window rotated into its own axes: gravity, its main horizontal movement, and across both.

    The result is the same however the device was turned.
    """
    mean = windows.mean(axis=2, keepdims=True, dtype=np.float64)
    up = mean / np.maximum(np.linalg.norm(mean, axis=1, keepdims=True), 1e-9)
    horizontal = windows - up * (up.mT @ windows)
    principal = np.linalg.eigh(horizontal @ horizontal.mT)[1][:, :, 2:]
    # An eigenvector's sign is arbitrary, so it is chosen to make the movement's skewness positive.
    along = principal.mT @ horizontal
    principal *= np.where((along * along * along).sum(axis=2, keepdims=True) < 0, -1, 1)
    axes = np.concatenate([up, principal, np.cross(up, principal, axis=1)], axis=2)
    return np.asarray(axes.mT @ windows, dtype=np.float32)


def augmented(windows: Windows, rng: np.random.Generator) -> Windows:
    """Downsampled windows as other people might have made them: rotated, time-warped, shifted and scaled."""
    n = len(windows)
    # A small rotation about a random axis, by Cayley's formula.
    skew = np.cross(rng.normal(0, 0.1, (n, 1, 3)), np.eye(3))
    rotated = np.linalg.solve(np.eye(3) - skew, np.eye(3) + skew).astype(np.float32) @ windows
    speed, centre = rng.lognormal(0, 0.15, (n, 1, 1)), rng.normal(LENGTH / 2, 4.5, (n, 1, 1))
    positions = ((np.arange(LENGTH) - LENGTH / 2) * speed + centre).clip(0, LENGTH - 1.001)
    # Linear interpolation of all windows at once, by indices into the flattened array.
    fraction = (positions % 1).astype(np.float32)
    before = positions.astype(np.intp) + LENGTH * np.arange(3 * n).reshape(n, 3, 1)
    warped = rotated.take(before) * (1 - fraction) + rotated.take(before + 1) * fraction
    mean = warped.mean(axis=2, keepdims=True)
    return np.asarray(mean + (warped - mean) * rng.lognormal(0, 0.2, (n, 1, 1)), dtype=np.float32)

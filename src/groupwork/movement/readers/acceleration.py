"""What the readers of phone motion share: units, and telling whether gravity is in the readings."""

import re
from dataclasses import dataclass, replace

import numpy as np

from groupwork.data.errors import InputError, choose
from groupwork.data.signal import ACCELERATION, STANDARD_GRAVITY, Signal
from groupwork.data.words import normalise_name

AXES = ("x", "y", "z")
UNITS = {"m/s2": 1.0, "g": STANDARD_GRAVITY, "mg": STANDARD_GRAVITY / 1000}
MAX_ACCELERATION = 2000.0
NO_GRAVITY = (
    "Gravity has been taken out of these readings (linear acceleration), so no movement model can use them."
)


class NotMotionError(InputError):
    """A file that holds no phone's acceleration."""


@dataclass(frozen=True)
class Conventions:
    """What the user says about a recording whose file does not say it.

    Attributes:
        unit: "m/s2", "g" or "mg".
        gravity: "included" or "removed".
        platform: "android", or "ios", whose signs are reversed.
    """

    unit: str | None = None
    gravity: str | None = None
    platform: str | None = None

    @property
    def factor(self) -> float | None:
        """The factor from the stated unit to m/s², if a unit is stated."""
        if self.unit is None:
            return None
        return unit_factor(self.unit) or UNITS[choose(self.unit, UNITS, "a unit of acceleration")]

    @property
    def is_ios(self) -> bool:
        return choose(self.platform or "android", ("android", "ios"), "a platform") == "ios"

    @property
    def has_gravity(self) -> bool | None:
        if self.gravity is None:
            return None
        return choose(self.gravity, ("included", "removed"), "a choice for --gravity") == "included"


def unit_factor(unit: str) -> float | None:
    """The factor to m/s² from a unit as people spell it; None if it is no unit of acceleration."""
    spelling = re.sub(r"[\s^_*]", "", normalise_name(unit))
    return UNITS.get("m/s2" if spelling in ("ms2", "ms-2", "ms\u22122", "m/s/s", "mps2") else spelling)


def static_acceleration(signal: Signal) -> float:
    """The median norm of each second's mean acceleration. Movement averages out of it, but gravity stays."""
    first = np.unique(np.floor(signal.t_s - signal.t_s[0]), return_index=True)[1]
    means = np.add.reduceat(signal.values, first) / np.diff(first, append=len(signal))[:, None]
    return float(np.median(np.linalg.norm(means, axis=1)))


def is_gravity(static: float) -> bool:
    """Whether a static acceleration in m/s² is about 1 g."""
    return 0.6 < static / STANDARD_GRAVITY < 1.6


def complete_rows(signal: Signal, name: str) -> Signal:
    """The samples that have all three axes."""
    kept = ~np.isnan(signal.values).any(axis=1)
    if not kept.any():
        raise InputError(f"{name} has no row with all of x, y and z. Export the recording again.")
    return signal if kept.all() else replace(signal, t_s=signal.t_s[kept], values=signal.values[kept])


def to_si_units(signal: Signal, factor: float, gravity: bool | None, name: str) -> Signal:
    """The readings times `factor`, in m/s², checked against whether they should include `gravity`.

    `gravity` is what the file or the user says, or None. A signal without it gets the note `NO_GRAVITY`.
    """
    signal = complete_rows(signal, name)
    if (largest := float(np.abs(signal.values).max()) * abs(factor)) > MAX_ACCELERATION:
        raise InputError(
            f"{name} holds a reading of {largest:,.6g} m/s², which no phone can measure. "
            "Check its unit (--unit) and its decimal marks."
        )
    signal = replace(signal, values=signal.values * factor, units=(ACCELERATION,) * 3)
    static = static_acceleration(signal)
    weightless = static < 0.3 * STANDARD_GRAVITY
    evidence = f"its readings settle at {static:.2f} m/s², where gravity alone gives 9.81"
    if gravity is None and not is_gravity(static) and not static < 0.05 * STANDARD_GRAVITY:
        raise InputError(
            f"{name} does not say whether gravity is in it, and {evidence}. "
            "Check the unit (--unit), or say --gravity included or --gravity removed."
        )
    if gravity and (weightless or static > 3 * STANDARD_GRAVITY):
        raise InputError(f"{name} should include gravity, but {evidence}. Check its unit (--unit).")
    if gravity is False or weightless:
        return replace(signal, notes=(*signal.notes, NO_GRAVITY))
    return signal

"""What the skeleton formats share: the paper's three joints as a posture signal."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError, choose
from groupwork.data.sessions import JOINTS
from groupwork.data.signal import Signal
from groupwork.data.words import listing

USUAL_FPS = 30.0


@dataclass(frozen=True)
class Tracking:
    """What a skeleton file may not say.

    `joints` gives, for any of head, top_skull and center_shoulder, the recorder's name or number for it.
    `person` counts from 1, left to right in the first frame with anyone in it.
    """

    fps: float | None = None
    joints: Mapping[str, str] = field(default_factory=dict)
    person: int | None = None

    def __post_init__(self) -> None:
        if self.fps is not None and not 0 < self.fps <= 1000:
            raise InputError(f"{self.fps:g} is not a frame rate. Give the frames in a second, such as 30.")

    @property
    def named(self) -> dict[str, str]:
        return {choose(joint, JOINTS, "one of the joints"): name for joint, name in self.joints.items()}

    def numbered(self, points: int, file: str) -> dict[str, int]:
        for joint, number in self.named.items():
            if not (number.isdecimal() and int(number) < points):
                raise InputError(
                    f'{file} numbers its joints from 0 to {points - 1}, so "{number}" cannot be '
                    f"{joint}. Give a number."
                )
        return {joint: int(number) for joint, number in self.named.items()}


def posture(t_s: Floats, joints: Mapping[str, Floats], unit: str, file: str) -> Signal:
    """`joints` holds (frames, 2 or 3) positions, NaN or zeros where untracked. Those frames stay, as NaN."""
    channels = {
        f"{joint}_{axis}": np.where((joints[joint] == 0).all(axis=1), np.nan, column)
        for joint in JOINTS
        if joint in joints
        for axis, column in zip("xyz", joints[joint].T, strict=False)
    }
    absent = [joint for joint in JOINTS if joint not in joints]
    notes = [f"The skeleton has no {listing(absent)}, so those features are left out."] * bool(absent)
    # A channel that is always read keeps the frames in which nobody was tracked.
    signal = Signal.of(t_s, {**channels, "frame": np.ones(len(t_s))}, unit, name=file, notes=notes)
    return replace(
        signal, values=signal.values[:, :-1], channels=signal.channels[:-1], units=signal.units[:-1]
    )

"""What the skeleton formats share: the paper's three joints as a posture signal."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from groupwork.affect.sessions import JOINTS
from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError, choose
from groupwork.data.signal import Signal
from groupwork.data.words import listing

DEFAULT_FPS = 30.0


@dataclass(frozen=True)
class SkeletonOptions:
    """What the user says about skeleton files that do not say it themselves.

    Attributes:
        fps: Frames a second.
        joints: For any of head, top_skull and center_shoulder, the recorder's name or number for it.
        person: Whom to follow, from 1 at the left of the first frame with anyone in it.
    """

    fps: float | None = None
    joints: Mapping[str, str] = field(default_factory=dict)
    person: int | None = None

    def __post_init__(self) -> None:
        if self.fps is not None and not 0 < self.fps <= 1000:
            raise InputError(f"{self.fps:g} is not a frame rate. Give the frames in a second, such as 30.")

    @property
    def named(self) -> dict[str, str]:
        """`joints`, with its keys checked and spelt as the paper's."""
        return {choose(joint, JOINTS, "one of the joints"): name for joint, name in self.joints.items()}

    def numbered(self, points: int, file: str) -> dict[str, int]:
        """`joints` as numbers, for a format that has `points` joints and no names for them."""
        for joint, number in self.named.items():
            if not (number.isdecimal() and int(number) < points):
                raise InputError(
                    f'{file} numbers its joints from 0 to {points - 1}, so "{number}" cannot be '
                    f"{joint}. Give a number."
                )
        return {joint: int(number) for joint, number in self.named.items()}


def posture_signal(t_s: Floats, joints: Mapping[str, Floats], unit: str, file: str) -> Signal:
    """A signal with a channel for each joint's coordinate, such as `head_x`.

    `joints` holds (frames, 2 or 3) positions, NaN or zeros where untracked. Those frames stay, as NaN.
    """
    channels = {
        f"{joint}_{axis}": np.where((joints[joint] == 0).all(axis=1), np.nan, column)
        for joint in JOINTS
        if joint in joints
        for axis, column in zip("xyz", joints[joint].T, strict=False)
    }
    absent = [joint for joint in JOINTS if joint not in joints]
    notes = [f"The skeleton has no {listing(absent)}, so those features are left out."] if absent else []
    # `Signal.of` drops empty rows, so a dummy channel keeps the frames in which nobody was tracked.
    signal = Signal.of(t_s, {**channels, "frame": np.ones(len(t_s))}, unit, name=file, notes=notes)
    return replace(
        signal, values=signal.values[:, :-1], channels=signal.channels[:-1], units=signal.units[:-1]
    )

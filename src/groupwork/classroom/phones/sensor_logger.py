"""The messages that Sensor Logger pushes to a web address."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError
from groupwork.data.signal import Signal
from groupwork.movement.readers.acceleration import AXES
from groupwork.movement.readers.sensor_logger import GRAVITY, LINEAR, TOTAL, add_gravity

SAME_CLOCK_S = 3


class Record(BaseModel):
    """One reading of the sensor `name`, at `time` nanoseconds since 1970 by the phone's clock."""

    name: str
    time: int = Field(0, ge=0, lt=2**63)
    values: Any = None


class Message(BaseModel):
    """One push. `session` is the same for all pushes of one recording."""

    session: str = Field("", alias="sessionId", max_length=200)
    payload: list[Record]


@dataclass(frozen=True)
class Pushed:
    """Acceleration with gravity at the phone's Unix times. `native` is as in `Delivery`."""

    at: Floats
    xyz: Floats
    native: bool


def pushed_readings(message: Message) -> Pushed:
    """The accelerations in a message. Other sensors' readings are dropped."""
    total, linear, gravity = (_sensor(message, name) for name in (TOTAL, LINEAR, GRAVITY))
    signal = total or (add_gravity(linear, gravity) if linear and gravity else None)
    if signal is None:
        if linear and linear.duration_s > 0.15:
            raise InputError("Switch on Gravity as well as Accelerometer in Sensor Logger.")
        return Pushed(np.empty(0), np.empty((0, 3)), True)
    whole = ~np.isnan(signal.values).any(axis=1)
    return Pushed(signal.t_s[whole], signal.values[whole], total is None)


def _sensor(message: Message, name: str) -> Signal | None:
    records = sorted((r for r in message.payload if r.name.lower() == name), key=lambda record: record.time)
    try:
        readings = {axis: np.array([r.values[axis] for r in records], dtype=np.float64) for axis in AXES}
        return Signal.of([r.time / 10**9 for r in records], readings) if records else None
    except (TypeError, KeyError, ValueError, OverflowError):
        raise InputError(f'Each "{name}" reading needs "values" with the numbers x, y and z.') from None


class PhoneClock:
    """A clock that is about right is trusted. Another is set by the first message of each recording."""

    def __init__(self) -> None:
        self.session: str | None = None
        self.offset_s = 0.0

    def corrected(self, session: str, at: Floats, now: float) -> Floats:
        """The phone's times `at` on the server's clock, for a message that arrived `now`."""
        if len(at):
            behind_s = now - float(at.max())
            # A first message that was slow to arrive shows itself when later ones would lie in the future.
            if session != self.session or behind_s < self.offset_s - SAME_CLOCK_S:
                self.session, self.offset_s = session, behind_s if abs(behind_s) > SAME_CLOCK_S else 0.0
        return at + self.offset_s

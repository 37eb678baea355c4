"""Sensor sessions: each modality's signal, and the labels that observers gave."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.signal import Signal
from groupwork.data.study import Columns
from groupwork.data.words import count, listing

CONDUCTANCE = "µS"
MAX_SESSIONS = 1000
OBSERVATIONS: Columns = {"session": pl.String, "t_s": pl.Float64, "label": pl.String}
JOINTS = ("head", "top_skull", "center_shoulder")
_JOINT_SPELLINGS = {
    "head": "head",
    "topskull": "top_skull",
    "topofskull": "top_skull",
    "headtop": "top_skull",
    "centershoulder": "center_shoulder",
    "shouldercenter": "center_shoulder",
    "shouldercentre": "center_shoulder",
    "spineshoulder": "center_shoulder",
}


def check_sessions(sessions: int, name: str) -> None:
    if sessions > MAX_SESSIONS:
        raise InputError(f"{name} has {sessions:,} sessions; the limit is {MAX_SESSIONS:,}. Split it up.")


def joint_of(channel: str) -> str | None:
    """Which of the paper's three joints a channel such as `Shoulder_Center_X` is a coordinate of."""
    letters = re.sub(r"[\W_]", "", channel.casefold())
    return _JOINT_SPELLINGS.get(letters[:-1]) if letters.endswith(("x", "y", "z")) else None


@dataclass(frozen=True, eq=False)
class Sessions:
    """`signals[session][modality]`, on the session's own clock, and a row for each observation.

    `observations` has `session, t_s, label` and any further columns, such as `subject` and `observer`.
    A channel's unit is `CONDUCTANCE` where it is skin conductance in microsiemens.
    """

    signals: dict[str, dict[str, Signal]]
    observations: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=OBSERVATIONS))
    notes: tuple[str, ...] = ()

    @property
    def modalities(self) -> list[str]:
        return sorted({modality for signals in self.signals.values() for modality in signals})

    def __repr__(self) -> str:
        return (
            f"<{count(len(self.signals), 'session')} of {listing(self.modalities)}, "
            f"{count(len(self.observations), 'observation')}>"
        )


@dataclass(frozen=True, eq=False)
class Recording:
    """What one device wrote of one person: a signal for each modality, all on the device's clock.

    `started_at` is the time of day at which that clock read 0, if the file says; `marks_s` are button
    presses. `session` is whose it is, where the format says. `guessed_rate` marks frames with no times.
    """

    path: Path
    format: str
    signals: dict[str, Signal]
    started_at: datetime | None = None
    session: str | None = None
    marks_s: tuple[float, ...] = ()
    guessed_rate: bool = False
    notes: tuple[str, ...] = ()

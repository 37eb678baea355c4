"""A sensor's recording: named channels with units over time, with its gaps kept as gaps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError, choose
from groupwork.data.words import clock, count, listing

ACCELERATION = "m/s²"
STANDARD_GRAVITY = 9.80665
GAP_S, GAP_STEPS = 0.25, 3.5
RESTART_S = 1.0
_MAX_READING = 1e30


@dataclass(frozen=True, eq=False)
class Signal:
    """`values` is (samples, channels), NaN where a reading is missing. Make one with `Signal.of`.

    `t_s` rises strictly, and `started_at` is the clock time at which it was 0, if known. `restarts_s` lists
    the times from which the device's clock had started again: how long it stood still before each is unknown.
    `notes` says what was left out or interpreted on the way in.
    """

    t_s: Floats
    values: Floats
    channels: tuple[str, ...]
    units: tuple[str, ...]
    format: str = "table"
    started_at: datetime | None = None
    restarts_s: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        t_s: ArrayLike,
        channels: Mapping[str, ArrayLike],
        units: str | Mapping[str, str] = "",
        *,
        name: str = "The recording",
        format: str = "table",
        started_at: datetime | None = None,
        notes: Sequence[str] = (),
    ) -> Self:
        """Readings in the order that the device wrote them. `name` is the file's, for messages.

        Rows with no time or no reading are dropped, slightly late rows are put in order, and rows of one time
        are averaged. Where time jumps back by over a second, the rest is placed after what came before.
        """
        t = np.asarray(t_s, dtype=np.float64)
        values = np.column_stack([np.asarray(column, dtype=np.float64) for column in channels.values()])
        values[~np.isfinite(values)] = np.nan
        check_readings(values, name)
        kept = np.isfinite(t) & ~np.isnan(values).all(axis=1)
        if not kept.any():
            raise InputError(f"{name} holds no readings. Check that the sensor was switched on.")
        if not kept.all():
            t, values = t[kept], values[kept]
        t, restarts = _join_restarts(t)
        if restarts:
            notes = [
                *notes,
                f"The clock started again {count(len(restarts), 'time')}, first at {clock(restarts[0])}.",
            ]
        unit = dict.fromkeys(channels, units) if isinstance(units, str) else units
        named = tuple(channels), tuple(unit.get(channel, "") for channel in channels)
        return cls(*_average_equal_times(t, values), *named, format, started_at, restarts, tuple(notes))

    def __len__(self) -> int:
        return len(self.t_s)

    def __getitem__(self, channel: str) -> Floats:
        return self.values[:, self._index(channel)]

    def _index(self, channel: str) -> int:
        return self.channels.index(choose(channel, self.channels, "a channel of this recording"))

    def select(self, *channels: str) -> Self:
        """These channels, in this order, at the times when any of them has a reading."""
        columns = [self._index(channel) for channel in channels]
        values = self.values[:, columns]
        kept = ~np.isnan(values).all(axis=1)
        units = tuple(self.units[i] for i in columns)
        return replace(self, t_s=self.t_s[kept], values=values[kept], channels=channels, units=units)

    def between(self, start_s: float, end_s: float) -> Self:
        """The samples from `start_s` up to but not including `end_s`, at their own times."""
        part = slice(*np.searchsorted(self.t_s, [start_s, end_s]))
        return replace(self, t_s=self.t_s[part], values=self.values[part])

    @property
    def duration_s(self) -> float:
        """The time from the first sample to the last."""
        return float(self.t_s[-1] - self.t_s[0]) if len(self) else 0.0

    @cached_property
    def step_s(self) -> float:
        """The usual time between samples; 0 with fewer than two."""
        return float(np.median(np.diff(self.t_s))) if len(self) > 1 else 0.0

    @property
    def fingerprint(self) -> str:
        """The same for two copies of the readings, whatever their times or names."""
        return sha256(self.values.astype(np.float32).tobytes()).hexdigest()

    def runs(self, gap_s: float | None = None) -> list[slice]:
        """The stretches of samples with no gap or restart inside. Nothing may be interpolated between two.

        A gap is a wait of over `gap_s`: by default three and a half usual steps, or 0.25 s if that is more.
        """
        gap_s = max(GAP_S, GAP_STEPS * self.step_s) if gap_s is None else gap_s
        after_gaps = np.flatnonzero(np.diff(self.t_s) > gap_s) + 1
        edges = sorted(
            {0, *after_gaps.tolist(), *np.searchsorted(self.t_s, self.restarts_s).tolist(), len(self)}
        )
        return list(map(slice, edges, edges[1:]))

    def summary(self) -> dict[str, Any]:
        """What `inspect` says of a signal, as JSON values."""
        read = (~np.isnan(self.values)).sum(axis=0)
        means = np.nansum(self.values, axis=0) / np.maximum(read, 1)
        return {
            "format": self.format,
            "samples": len(self),
            "duration_s": self.duration_s,
            "rate_hz": 1 / self.step_s if self.step_s else None,
            "gaps": max(len(self.runs()) - 1, 0),
            "started_at": self.started_at and self.started_at.isoformat(),
            "channels": [
                {"name": name, "unit": unit, "mean": float(mean) if n else None}
                for name, unit, mean, n in zip(self.channels, self.units, means, read, strict=True)
            ],
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        size = f"{count(len(self), 'sample')} over {clock(self.duration_s)}"
        return f"<Signal of {listing(self.channels)}: {size}>"


def check_readings(values: Floats, name: str) -> None:
    """Refuse numbers whose squares would overflow."""
    if (values > _MAX_READING).any() or (values < -_MAX_READING).any():
        raise InputError(f"{name} holds a reading beyond {_MAX_READING:g}, which no sensor gives. Remove it.")


def _join_restarts(t: Floats) -> tuple[Floats, tuple[float, ...]]:
    """Make times rise where the clock jumped back: each later part begins a second after the one before.

    Returns the new times, and the time at which each such part begins.
    """
    steps = np.diff(t, prepend=t[0])
    restarted = steps < -RESTART_S
    if not restarted.any():
        return t, ()
    t = t + np.cumsum(np.where(restarted, RESTART_S - steps, 0))
    return t, tuple(np.minimum.reduceat(t, np.flatnonzero(restarted)).tolist())


def _average_equal_times(t: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Sort the samples by time, and average those that share one."""
    if (np.diff(t) > 0).all():
        return t, values
    order = np.argsort(t, kind="stable")
    times, first = np.unique(t[order], return_index=True)
    read = np.add.reduceat(~np.isnan(values[order]), first, dtype=np.float64)
    sums = np.add.reduceat(np.nan_to_num(values[order]), first)
    return times, np.divide(sums, read, out=np.full_like(sums, np.nan), where=read > 0)

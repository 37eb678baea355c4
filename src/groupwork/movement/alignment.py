"""Placing a phone's recording on a task's clock, and finding which parts of the task it covers."""

from dataclasses import dataclass
from datetime import datetime
from math import isfinite
from typing import Any

import polars as pl

from groupwork.data.errors import InputError, choose
from groupwork.data.signal import Signal
from groupwork.data.study import MAX_TASK_S, Study
from groupwork.data.words import clock, count
from groupwork.movement.windows import MAX_GAP_S, WINDOW_S

_SLOW_HZ = 15
# A recording whose times begin later than this may be counting from the task's start or from its own.
_AMBIGUOUS_START_S = 60


@dataclass(frozen=True)
class AlignedRecording:
    """A recording and its place in a task.

    Attributes:
        signal: The readings, at the recording's own times.
        offset_s: The task's time at which the recording's own time was 0.
        until_s: When the task ends, or the longest that a task may last.
        recorded: The spans of the task in which the phone could be read.
        notes: What was left out, and why.
    """

    signal: Signal
    offset_s: float
    until_s: float
    recorded: list[tuple[float, float]]
    notes: tuple[str, ...]


def find_task(study: Study, group: str, task: str) -> dict[str, Any]:
    """The row of the study's tasks with these names, which must have a `started_at`."""
    tasks = study.tasks.drop_nulls("started_at")
    for column, name in (("group", group), ("task", task)):
        match = choose(name, tasks[column].unique().sort(), f'a {column} with a "started_at" in the study')
        tasks = tasks.filter(pl.col(column) == match)
    return tasks.row(0, named=True)


def align(
    signal: Signal, offset_s: float | None, started_at: datetime | str | None, duration_s: float | None
) -> AlignedRecording:
    """Place a recording by `started_at`, the clock time at which the task began, or else by `offset_s`."""
    offset_s = _given_offset(signal, offset_s) if started_at is None else _clock_offset(signal, started_at)
    notes, until_s = list(signal.notes), duration_s or MAX_TASK_S
    if signal.restarts_s:
        notes.append(
            f"All after {clock(signal.restarts_s[0])} of the recording was left out, since its time in "
            "the task is unknown. Save that part as a file of its own, and give its --offset."
        )
        signal = signal.between(signal.t_s[0], signal.restarts_s[0])
    first, last = (clock(float(t_s) + offset_s) for t_s in signal.t_s[[0, -1]])
    runs = [(signal.t_s[run.start], signal.t_s[run.stop - 1]) for run in signal.runs(MAX_GAP_S)]
    spans = [(float(a + offset_s), float(b + offset_s)) for a, b in runs if b - a >= WINDOW_S]
    if not spans:
        raise InputError(
            f"The recording has no {WINDOW_S} s without a gap: it holds {count(len(signal), 'reading')} over "
            f"{signal.duration_s:.1f} s. Record for longer, with the screen on, at 20 Hz or more."
        )
    recorded = [(max(a, 0), min(b, until_s)) for a, b in spans if b > 0 and a < until_s]
    if not recorded:
        raise InputError(
            f"The recording would run from {first} to {last} of the task, which is outside it. "
            "Check the offset, or the task's start and its time zone."
        )
    if (lost_s := signal.duration_s - sum(b - a for a, b in spans)) >= 1:
        notes.append(f"Gaps in the recording hide {clock(float(lost_s))}. No movement is reported there.")
    if recorded != spans:
        notes.append(f"The recording runs from {first} to {last}; the part outside the task was left out.")
    if signal.step_s > 1 / _SLOW_HZ:
        notes.append(f"With only {1 / signal.step_s:.0f} readings a second, quick movements may be missed.")
    return AlignedRecording(signal, offset_s, until_s, recorded, tuple(notes))


def _given_offset(signal: Signal, offset_s: float | None) -> float:
    """The task's time at the recording's time 0, from the task's time at its first reading."""
    if offset_s is not None and not isfinite(offset_s):
        raise InputError(f"--offset must be a number of seconds, not {offset_s}.")
    first_s = float(signal.t_s[0])
    if abs(first_s) < _AMBIGUOUS_START_S:
        return offset_s or 0.0
    if offset_s is None:
        raise InputError(
            f"This recording's times begin at {first_s:.10g} s. Say how far into the task that was: "
            f"--offset 0 if the two began together, or --offset {first_s:.10g} if they are the task's times."
        )
    return offset_s - first_s


def _clock_offset(signal: Signal, started_at: datetime | str) -> float:
    """The task's time at the recording's time 0, from the clock time at which the task began."""
    try:
        start = datetime.fromisoformat(started_at.strip()) if isinstance(started_at, str) else started_at
    except ValueError:
        raise InputError(
            f'"{started_at}" is not a date and time. Write the task\'s start as 2026-03-02T10:05:00+01:00.'
        ) from None
    if signal.started_at is None:
        raise InputError(
            "This recording does not say at what time of day it began. Give the app's whole export, "
            "or align it with --offset."
        )
    if start.tzinfo is None:
        raise InputError(
            f"The task's start, {start:%Y-%m-%d %H:%M:%S}, has no time zone, and the recording began at "
            f"{signal.started_at:%Y-%m-%d %H:%M:%S} UTC. Add the zone, as in {start:%Y-%m-%dT%H:%M:%S}+01:00."
        )
    return (signal.started_at - start).total_seconds()

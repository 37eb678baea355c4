"""A recording's movements, placed on a student's timeline."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.signal import Signal
from groupwork.data.study import EVENTS, MAX_TASK_S
from groupwork.data.words import clock, count
from groupwork.movement.events.rule import Movement, find_movements, label_segments
from groupwork.movement.labels import LAYER
from groupwork.movement.methods.recogniser import Recogniser
from groupwork.movement.windows import LONGEST_WAIT_S, WINDOW_S

_COLUMNS = ("group", "task", "student", "layer", "code", "start_s", "end_s", "source", "confidence")
_SLOW_HZ = 15
_LATE_S = 60


@dataclass(frozen=True, eq=False, repr=False)
class Detected:
    """`events` has a study's columns, and `place` their group, task and student.

    `recorded` lists the spans in which the phone could be read.
    """

    events: pl.DataFrame
    place: dict[str, str]
    recorded: list[tuple[float, float]]
    model: Recogniser
    notes: tuple[str, ...] = field(kw_only=True)

    @property
    def summary(self) -> str:
        recorded_s = sum(end_s - start_s for start_s, end_s in self.recorded)
        moving_s = float((self.events["end_s"] - self.events["start_s"]).sum())
        return (
            f"Found {count(len(self.events), 'movement')} in {clock(recorded_s)} of recording. "
            f"For {max(1 - moving_s / recorded_s, 0):.0%} of that time the model says nothing."
        )

    def totals(self) -> list[tuple[str, int, str]]:
        """Each movement that was found, how often, and for how long in all."""
        totals = self.events.group_by("code").agg(pl.len(), (pl.col("end_s") - pl.col("start_s")).sum())
        return [(code, times, clock(round(seconds))) for code, times, seconds in totals.sort("code").rows()]

    def record(self) -> dict[str, Any]:
        return {
            "events": self.events.to_dicts(),
            "recorded": self.recorded,
            "basis": self.model.basis_,
            "caution": self.model.caution,
            "notes": list(self.notes),
        }


def given_offset(signal: Signal, offset_s: float | None) -> float:
    """The time in the task when the recording's own time was 0, from the time when it began.

    Times that begin late may be the task's own, or may count from when the device was switched on.
    """
    first_s = float(signal.t_s[0])
    if abs(first_s) < _LATE_S:
        return offset_s or 0.0
    if offset_s is None:
        raise InputError(
            f"This recording's times begin at {first_s:.10g} s. Say how far into the task that was: "
            f"--offset 0 if the two began together, or --offset {first_s:.10g} if they are the task's times."
        )
    return offset_s - first_s


def clock_offset(signal: Signal, started_at: datetime | str) -> float:
    """The time in a task that began at `started_at` when the recording's own time was 0."""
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


def detect(
    model: Recogniser,
    signal: Signal,
    place: dict[str, str],
    offset_s: float,
    duration_s: float | None,
    confidence: float,
    segment_s: float | None,
) -> Detected:
    """`place` is the group, task and student. What lies outside the task is left out."""
    notes, until_s = list(signal.notes), duration_s or MAX_TASK_S
    if signal.restarts_s:
        notes.append(
            f"All after {clock(signal.restarts_s[0])} of the recording was left out, since its time in "
            "the task is unknown. Save that part as a file of its own, and give its --offset."
        )
        signal = signal.between(signal.t_s[0], signal.restarts_s[0])
    whole = [clock(float(t_s) + offset_s) for t_s in signal.t_s[[0, -1]]]
    spans = [(signal.t_s[run.start], signal.t_s[run.stop - 1]) for run in signal.runs(LONGEST_WAIT_S)]
    spans = [(float(a + offset_s), float(b + offset_s)) for a, b in spans if b - a >= WINDOW_S]
    if not spans:
        raise InputError(
            f"The recording has no {WINDOW_S} s without a gap: it holds {count(len(signal), 'reading')} over "
            f"{signal.duration_s:.1f} s. Record for longer, with the screen on, at 20 Hz or more."
        )
    recorded = [(max(a, 0), min(b, until_s)) for a, b in spans if b > 0 and a < until_s]
    if not recorded:
        raise InputError(
            f"The recording would run from {whole[0]} to {whole[1]} of the task, which is outside it. "
            "Check the offset, or the task's start and its time zone."
        )
    if (lost_s := signal.duration_s - sum(b - a for a, b in spans)) >= 1:
        notes.append(f"Gaps in the recording hide {clock(float(lost_s))}. No movement is reported there.")
    if recorded != spans:
        notes.append(
            f"The recording runs from {whole[0]} to {whole[1]}; the part outside the task was left out."
        )
    if signal.step_s > 1 / _SLOW_HZ:
        notes.append(f"With only {1 / signal.step_s:.0f} readings a second, quick movements may be missed.")
    if segment_s is None:
        found = find_movements(model, signal, confidence)
    else:
        found = label_segments(model, signal, segment_s, confidence)
    events = _events(found, place, offset_s, until_s, "simulated" if model.basis_ == "simulated" else "model")
    return Detected(events, place, recorded, model, notes=tuple(notes))


def _events(
    found: list[Movement], place: dict[str, str], offset_s: float, until_s: float, source: str
) -> pl.DataFrame:
    rows = [{**place, "layer": LAYER, **vars(movement), "source": source} for movement in found]
    events = pl.DataFrame(rows, {column: EVENTS[column] for column in _COLUMNS})
    times = (pl.col("start_s", "end_s") + offset_s).clip(0, until_s).round(3)
    return events.with_columns(times, pl.col("confidence").round(3)).filter(
        pl.col("end_s") > pl.col("start_s")
    )

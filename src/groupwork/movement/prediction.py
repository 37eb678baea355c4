"""The movements found in one recording, as events on a student's timeline."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import polars as pl

from groupwork.data.study import EVENTS
from groupwork.data.words import clock, count
from groupwork.formats.study.draft_table import add_drafts
from groupwork.formats.study.source import File
from groupwork.movement import FALSE_PER_HOUR
from groupwork.movement.alignment import AlignedRecording
from groupwork.movement.events.no_events import explain_no_events
from groupwork.movement.events.rule import EventRule, Movement, find_movements, label_segments
from groupwork.movement.labels import LAYER
from groupwork.movement.methods.recogniser import Recogniser, recalls
from groupwork.reports.detector_result import DetectorResult

_COLUMNS = ("group", "task", "student", "layer", "code", "start_s", "end_s", "source", "confidence")
# A model that found less than this share of held-out people's movements says so as a caution.
_LOW_TIME_FOUND = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(DetectorResult):
    """The movements in one recording.

    Attributes:
        events: A row for each movement, with the columns of a study's events.
        who: The events' `group`, `task` and `student`.
        recorded: The spans of the task in which the phone could be read, in seconds.
        model: The model that found them.
        fingerprint: A hash of the readings, which tells these drafts from another recording's.
        why_empty: The reason that there are no events, if there are none.
    """

    events: pl.DataFrame
    who: dict[str, str]
    recorded: list[tuple[float, float]]
    model: Recogniser
    fingerprint: str
    why_empty: str | None

    @property
    def summary(self) -> str:
        recorded_s = sum(end_s - start_s for start_s, end_s in self.recorded)
        if self.why_empty:
            return f"Found no movement in {clock(recorded_s)} of recording. {self.why_empty}"
        moving_s = float((self.events["end_s"] - self.events["start_s"]).sum())
        return (
            f"Found {count(len(self.events), 'movement')} in {clock(recorded_s)} of recording. "
            f"For {max(1 - moving_s / recorded_s, 0):.0%} of that time the model says nothing."
        )

    def totals(self) -> list[tuple[str, int, str]]:
        """Each movement that was found, how often, and for how long in all."""
        totals = self.events.group_by("code").agg(pl.len(), (pl.col("end_s") - pl.col("start_s")).sum())
        return [(code, times, clock(round(seconds))) for code, times, seconds in totals.sort("code").rows()]

    def to_polars(self) -> pl.DataFrame:
        """The same table as `events`."""
        return self.events

    def record(self) -> dict[str, Any]:
        return {
            "events": self.events.to_dicts(),
            "recorded": self.recorded,
            "basis": self.model.basis_,
            "caution": self.caution,
            "why_empty": self.why_empty,
            "notes": list(self.notes),
        }

    def pseudonymised(self) -> Self:
        """The same events, of "Student 1" in "Group 1" and "Task 1"."""
        who = {column: f"{column.title()} 1" for column in self.who}
        events = self.events.with_columns(pl.lit(name).alias(column) for column, name in who.items())
        return replace(self, events=events, who=who, is_pseudonymised=True)

    def save(self, path: File) -> Path:
        """Add the events to a table. Other students' and other recordings' drafts stay in it."""
        inputs = {(*self.who.values(), LAYER): self.fingerprint}
        return add_drafts(self.events, Path(path), inputs, pseudonymised=self.is_pseudonymised)

    def html(self) -> str:
        """The report: a timeline of the movements, and how far to trust the model."""
        from groupwork.movement.chart import timeline_chart
        from groupwork.reports.page import render

        return render(
            "movement/templates/movement.html",
            prediction=self,
            chart=timeline_chart(self.events, self.recorded),
            scores=self.model.held_out_,
            recalls=recalls(self.model),
        )

    def _notebook_body(self) -> str:
        from groupwork.movement.chart import timeline_chart

        return str(timeline_chart(self.events, self.recorded).__html__())


def predict_movements(
    model: Recogniser,
    recording: AlignedRecording,
    who: dict[str, str],
    *,
    fingerprint: str,
    false_per_hour: float | None,
    confidence: float | None,
    segment_s: float | None,
) -> Prediction:
    """Find the movements in a recording, and keep those that lie within the task."""
    rule, signal = EventRule.for_model(model, false_per_hour, confidence), recording.signal
    if segment_s is None:
        movements = find_movements(model, signal, rule)
    else:
        movements = label_segments(model, signal, rule, segment_s)
    events = _event_table(movements, recording, who, "simulated" if model.basis_ == "simulated" else "model")
    why_empty = None
    if events.is_empty():
        outside = "All that the model found lies outside the task. Check the offset, or the task's start."
        why_empty = outside if movements else explain_no_events(model, signal, rule)
    cautions, notes = [model.caution], recording.notes
    if model.curve_ and rule.threshold is not None:
        rate = FALSE_PER_HOUR if false_per_hour is None else false_per_hour
        notes = (*notes, model.curve_.describe(rate))
        if model.curve_.at(rate).time_found < _LOW_TIME_FOUND:
            cautions.append(
                "This model missed most of the movements of people held out from its training, "
                "so do not read a lack of events as a lack of movement."
            )
    caution = " ".join(filter(None, cautions)) or None
    return Prediction(
        events, who, recording.recorded, model, fingerprint, why_empty, caution=caution, notes=notes
    )


def _event_table(
    movements: list[Movement], recording: AlignedRecording, who: dict[str, str], source: str
) -> pl.DataFrame:
    """The movements as rows of a study's events, on the task's clock and cut to its length."""
    rows = [{**who, "layer": LAYER, **movement._asdict(), "source": source} for movement in movements]
    events = pl.DataFrame(rows, {column: EVENTS[column] for column in _COLUMNS})
    times = (pl.col("start_s", "end_s") + recording.offset_s).clip(0, recording.until_s).round(3)
    events = events.with_columns(times, pl.col("confidence").round(3))
    return events.filter(pl.col("end_s") > pl.col("start_s"))

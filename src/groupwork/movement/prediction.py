"""Phones' recordings: reading them, importing them with labels, and finding the movements in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from math import isfinite
from pathlib import Path
from typing import Self

import polars as pl

from groupwork.data.errors import InputError, choose
from groupwork.data.signal import Signal
from groupwork.formats.study.draft_table import add_drafts
from groupwork.formats.study.source import File, Source, read_study
from groupwork.movement import CONFIDENCE
from groupwork.movement.detected import Detected, clock_offset, detect, given_offset
from groupwork.movement.importing import import_recordings, recording_name
from groupwork.movement.labels import LAYER
from groupwork.movement.methods.recogniser import Recogniser
from groupwork.movement.methods.registry import load_model
from groupwork.movement.readers import motion
from groupwork.movement.readers.motion import Stated
from groupwork.reports.detector_result import DetectorResult


def read_motion(
    path: File, *, unit: str | None = None, gravity: str | None = None, platform: str | None = None
) -> Signal:
    """A phone's recording as x, y and z in m/s², with gravity. The options say what the file does not."""
    return motion.read_motion(Path(path), Stated(unit, gravity, platform))


def import_files(
    files: Sequence[File],
    out: File,
    *,
    subject: str | None = None,
    label: str | None = None,
    spans: File | None = None,
    unit: str | None = None,
    gravity: str | None = None,
    platform: str | None = None,
) -> pl.DataFrame:
    """Add recordings to the labelled samples in the folder `out`, and give back all that it then holds."""
    paths, stated = [Path(file) for file in files], Stated(unit, gravity, platform)
    return import_recordings(paths, Path(out), subject, label, Path(spans) if spans else None, stated)


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Detected, DetectorResult):
    """A recording's movements. `fingerprint` tells its drafts from another recording's."""

    fingerprint: str

    def to_polars(self) -> pl.DataFrame:
        """The same table as `events`."""
        return self.events

    def pseudonymised(self) -> Self:
        place = {kind: f"{kind.title()} 1" for kind in self.place}
        events = self.events.with_columns(pl.lit(name).alias(kind) for kind, name in place.items())
        return replace(self, events=events, place=place, is_pseudonymised=True)

    def save(self, path: File) -> Path:
        """Add the events to a table. Other students' and other recordings' drafts stay in it."""
        inputs = {(*self.place.values(), LAYER): self.fingerprint}
        return add_drafts(self.events, Path(path), inputs, pseudonymised=self.is_pseudonymised)

    def html(self) -> str:
        from groupwork.movement.report import movement_report

        return movement_report(self)

    def _notebook_body(self) -> str:
        from groupwork.movement.report import timeline_chart

        return str(timeline_chart(self).__html__())


def predict(
    recording: Signal | File,
    model: Recogniser | File,
    *,
    group: str = "1",
    task: str = "1",
    student: str | None = None,
    offset_s: float | None = None,
    started_at: datetime | str | None = None,
    study: Source | None = None,
    confidence: float = CONFIDENCE,
    segment_s: float | None = None,
    **stated: str | None,
) -> Prediction:
    """A recording's movements as events of one student, by default named after the file.

    One of three things aligns it: `offset_s`, the time in the task when the recording began; `started_at`,
    the clock time when the task began; or a `study` that has that time. With none, both began together.
    With `segment_s`, each segment of that length gets one movement or none, as in the paper.
    `stated` are `read_motion`'s options.
    """
    if sum(given is not None for given in (offset_s, started_at, study)) > 1:
        raise InputError("Give only one of --offset, --started-at and --study.")
    if offset_s is not None and not isfinite(offset_s):
        raise InputError(f"--offset must be a number of seconds, not {offset_s}.")
    model = model if isinstance(model, Recogniser) else load_model(model)
    if isinstance(recording, Signal):
        signal, name = recording.select("x", "y", "z"), "1"
    else:
        signal, name = read_motion(recording, **stated), recording_name(Path(recording))
    place = {
        "group": group.strip() or "1",
        "task": task.strip() or "1",
        "student": (student or "").strip() or name,
    }
    duration_s = None
    if study is not None:
        row = _task_of(study, group, task).row(0, named=True)
        place |= {"group": row["group"], "task": row["task"]}
        started_at, duration_s = row["started_at"], row["duration_s"]
    offset_s = given_offset(signal, offset_s) if started_at is None else clock_offset(signal, started_at)
    found = detect(model, signal, place, offset_s, duration_s, confidence, segment_s)
    return Prediction(**vars(found), fingerprint=signal.fingerprint, caution=model.caution)


def _task_of(study: Source, group: str, task: str) -> pl.DataFrame:
    tasks = read_study(study).tasks.drop_nulls("started_at")
    for column, name in (("group", group), ("task", task)):
        known = tasks[column].unique().sort()
        tasks = tasks.filter(
            pl.col(column) == choose(name, known, f'a {column} with a "started_at" in the study')
        )
    return tasks

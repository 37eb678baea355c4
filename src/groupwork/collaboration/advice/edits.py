"""Applying edits to a track, and listing the spans and events that they really changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from groupwork.data.timeline import Timeline, Track


@dataclass(frozen=True, order=True)
class Edit:
    """A request to recode, by indices into the timeline's students, steps and codes.

    In a state layer: a student's observed time from step `first` up to `stop` becomes `code`.
    In an event layer: one event of the code `old` that starts in step `first` does.
    """

    student: int
    first: int
    stop: int
    code: int
    old: int = -1


@dataclass(frozen=True)
class Change:
    """An observed span or a single event, with its code before and after."""

    student: str
    layer: str
    start_s: float
    end_s: float
    old: str
    new: str

    def record(self) -> dict[str, Any]:
        place = {"student": self.student, "layer": self.layer, "start_s": self.start_s, "end_s": self.end_s}
        return {**place, "from": self.old, "to": self.new}


# Student, start, end, old code and new code.
_Span = tuple[int, float, float, int, int]


def apply_edits(timeline: Timeline, layer: str, edits: Sequence[Edit]) -> tuple[Timeline, list[Change]]:
    """The timeline with the edits made, and the changes that they come to."""
    track = timeline.tracks[layer]
    after, spans = (_recode_time if track.layer.kind == "state" else _recode_events)(track, sorted(edits))
    codes = list(track.layer.codes)
    changes = [
        Change(timeline.students[s], layer, a, b, codes[old], codes[new]) for s, a, b, old, new in spans
    ]
    return timeline.with_track(layer, after), changes


def _recode_time(track: Track, edits: Sequence[Edit]) -> tuple[Track, list[_Span]]:
    """Edit a state layer. Time that nobody observed stays unobserved."""
    step_s = track.layer.step_s
    wanted, touched = np.full((track.students, track.steps), -1), [edit.student for edit in edits]
    for edit in edits:
        wanted[edit.student, edit.first : edit.stop] = edit.code

    # Cut each event at the steps that it crosses, so that the recoded time is exactly what was observed.
    last = np.clip(np.ceil(track.end_s / step_s - 1e-9).astype(np.int64) - 1, track.step, track.steps - 1)
    parts = np.where(np.isin(track.student, touched), last - track.step + 1, 1)
    row = np.repeat(np.arange(len(parts)), parts)
    nth = np.arange(len(row)) - np.repeat(np.cumsum(parts) - parts, parts)
    student, step = track.student[row], track.step[row] + nth
    after = replace(
        track,
        student=student,
        coder=None if track.coder is None else track.coder[row],
        code=np.where(wanted[student, step] >= 0, wanted[student, step], track.code[row]),
        start_s=np.where(nth == 0, track.start_s[row], step * step_s),
        end_s=np.where(nth == parts[row] - 1, track.end_s[row], (step + 1) * step_s),
    )

    student, start, end, shares = track.pieces
    new = wanted[student, np.minimum(((start + end) / 2 / step_s).astype(np.int64), track.steps - 1)]
    others = shares * (np.arange(shares.shape[1]) != new[:, None])
    changed = (new >= 0) & others.any(axis=1)
    spans: list[_Span] = []
    columns = (column[changed].tolist() for column in (student, start, end, others.argmax(axis=1), new))
    for s, a, b, old, code in zip(*columns, strict=True):
        if spans and (spans[-1][0], *spans[-1][2:]) == (s, a, old, code):
            a = spans.pop()[1]
        spans.append((s, a, b, old, code))
    return after, spans


def _recode_events(track: Track, edits: Sequence[Edit]) -> tuple[Track, list[_Span]]:
    """Edit an event layer, one event for each edit."""
    code, spans = track.code.copy(), []
    for edit in edits:
        alike = (track.student == edit.student) & (track.step == edit.first) & (track.code == edit.old)
        rows = np.flatnonzero(alike & (code == edit.old))
        if len(rows) and track.coder is not None:
            # One event has a row from each coder who saw it.
            rows = rows[np.sort(np.unique(track.coder[rows], return_index=True)[1])]
        if len(rows := rows[: track.coders]):
            code[rows] = edit.code
            when = float(track.start_s[rows].min()), float(track.end_s[rows].max())
            spans.append((edit.student, *when, edit.old, edit.code))
    return replace(track, code=code), sorted(spans)

"""Timelines as strips of coloured, lettered blocks, drawn in HTML since a report may have hundreds."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from markupsafe import Markup, escape

from groupwork.collaboration.advice.edits import Change
from groupwork.collaboration.report.lesson import SeatChange
from groupwork.data.arrays import Floats
from groupwork.data.timeline import Timeline, Track
from groupwork.reports.timelines import Swatch

Run = tuple[int, float, float, int]


def runs(track: Track) -> list[Run]:
    """(student, start, end, code) for each event, or each stretch with the same commonest code."""
    if track.layer.kind == "event":
        columns = [track.student, track.start_s, track.end_s, track.code]
    else:
        student, start, end, shares = track.pieces
        code = shares.argmax(axis=1)
        continues = (student[1:] == student[:-1]) & (code[1:] == code[:-1]) & (start[1:] == end[:-1])
        first, last = np.r_[True, ~continues][: len(code)], np.r_[~continues, True][: len(code)]
        columns = [student[first], start[first], end[last], code[first]]
    return list(zip(*(column.tolist() for column in columns), strict=True))


def code_rows(
    timeline: Timeline,
    layer: str,
    swatches: Sequence[Swatch],
    changes: Iterable[Change] = (),
    seat_changes: Iterable[SeatChange] = (),
) -> list[str]:
    """Each student's row as HTML, with any `changes` outlined and a dashed line where a student moved."""
    rows, scale = [[""] for _ in timeline.students], 100 / max(timeline.duration_s, 1e-9)
    marks = [f"class={swatch.style}>{escape(swatch.letters)}</i>" for swatch in swatches]
    is_events = timeline.tracks[layer].layer.kind == "event"

    def place(start: float, end: float) -> str:
        return f"left:{start * scale:.3g}%" + ("" if is_events else f";width:{(end - start) * scale:.3g}%")

    for student, start, end, code in runs(timeline.tracks[layer]):
        rows[student].append(f"<i style={place(start, end)} {marks[code]}")
    for change in (change for change in changes if change.layer == layer):
        rows[timeline.students.index(change.student)].append(
            f"<u style={place(change.start_s, change.end_s)}></u>"
        )
    for moved in seat_changes:
        rows[timeline.students.index(moved.student)].append(
            f"<b style=left:{min(moved.at_s * scale, 100):.3g}%></b>"
        )
    return [Markup("".join(row)) for row in rows]


def effect_rows(effects: Floats, step_s: float, duration_s: float, plus: str = "+") -> list[str]:
    """Each student's row as HTML: a plus or a minus for each run of steps, the darker the larger."""
    grades = np.rint(3 * effects / max(np.abs(effects).max(), 1e-12)).astype(int)
    width, rows = 100 * step_s / max(duration_s, 1e-9), []
    for row in grades:
        edges = np.flatnonzero(np.diff(row, prepend=9, append=9)).tolist()
        cells = (
            f"<i style=left:{a * width:.3g}%;width:{min(b * width, 100) - a * width:.3g}% "
            f"class=e{row[a]}>{plus if row[a] > 0 else '&minus;'}</i>"
            for a, b in pairwise(edges)
            if row[a]
        )
        rows.append(Markup("".join(cells)))
    return list(rows)


def share_bar(amounts: Floats, swatches: Sequence[Swatch]) -> Markup:
    """One bar, split among the codes."""
    shares = np.rint(100 * amounts / max(amounts.sum(), 1e-12)).astype(int).tolist()
    parts = zip(shares, swatches, strict=True)
    return Markup(
        "".join(
            f"<i style=flex:{n} class={swatch.style}>{escape(swatch.letters) if n >= 25 else ''}</i>"
            for n, swatch in parts
            if n
        )
    )

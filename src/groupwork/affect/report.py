"""The affect pages: what each session covers, and a detector's timeline."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from groupwork.affect.sessions import Sessions
from groupwork.data.words import natural_key
from groupwork.reports.charts import INK, MUTED, PALETTE, Chart
from groupwork.reports.page import render

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Style = Mapping[str, Any]
ROWS_A_CHART, WIDTH = 30, 6.4
_MAX_BARS = 500
_STATE_STYLES: dict[str, Style] = {
    "usable": {"facecolor": PALETTE[0]},
    "flat": {"facecolor": PALETTE[1], "hatch": "--"},
    "detached": {"facecolor": PALETTE[5], "hatch": "xx"},
    "untracked": {"facecolor": PALETTE[3], "hatch": "//"},
    "missing": {"facecolor": "#e4e7eb"},
}
_HATCHES = ("", "///", "...", "\\\\\\", "xx", "--", "oo")


def coverage_page(
    summary: str,
    sessions: Sessions,
    coverage: pl.DataFrame,
    table: tuple[list[str], list[list[str]]],
    notice: str,
) -> str:
    """The HTML page of an import, with a chart for every `ROWS_A_CHART` modalities of its sessions."""
    names = sorted({*sessions.signals, *sessions.observations["session"]}, key=natural_key)
    observed = set(sessions.observations["session"].unique())
    pages: list[list[tuple[str, str]]] = [[]]
    for name in names:
        lanes = list(sessions.modalities) if name in sessions.signals else []
        if name in observed:
            lanes.append("observations")
        if pages[-1] and len(pages[-1]) + len(lanes) > ROWS_A_CHART:
            pages.append([])
        pages[-1] += [(name, lane) for lane in lanes]
    charts = [
        Chart(
            _title("What is covered", [name for name, _ in rows]),
            partial(_draw_coverage, rows, coverage, sessions.observations),
            (WIDTH, 1.1 + 0.22 * len(rows)),
        )
        for rows in pages
    ]
    return render(
        "affect/templates/affect_coverage.html",
        summary=summary,
        charts=charts,
        table=table,
        notes=sessions.notes,
        notice=notice,
    )


def timeline_charts(events: pl.DataFrame, labels: list[str]) -> list[Chart]:
    """Charts with a row for each session, whose colour is the prediction and whose height its probability."""
    named = pl.col("student") if events["task"].n_unique() == 1 else pl.format("{}, {}", "student", "task")
    sessions = {
        str(key[0]): part
        for key, part in events.with_columns(name=named).partition_by("name", as_dict=True).items()
    }
    names, charts = sorted(sessions, key=natural_key), []
    for at in range(0, len(names), ROWS_A_CHART):
        shown = {name: sessions[name] for name in names[at : at + ROWS_A_CHART]}
        size = (WIDTH, 1.3 + 0.3 * len(shown) + 0.2 * (len(labels) // 5))
        charts.append(
            Chart(_title("The model's answers", list(shown)), partial(_draw_timeline, shown, labels), size)
        )
    return charts


def prediction_page(
    summary: str, events: pl.DataFrame, labels: list[str], caution: str | None, basis: list[str], notice: str
) -> str:
    """The HTML page of a prediction."""
    sensors = events["rested_on"].value_counts().sort("count", "rested_on", descending=True).rows()
    return render(
        "affect/templates/affect_timeline.html",
        summary=summary,
        charts=timeline_charts(events, labels),
        sensors=sensors,
        caution=caution,
        basis=basis,
        notice=notice,
    )


def _title(what: str, names: Sequence[str]) -> str:
    return f"{what} for {' to '.join(dict.fromkeys([names[0], names[-1]]))}."


def _draw_coverage(
    rows: list[tuple[str, str]], coverage: pl.DataFrame, observations: pl.DataFrame, figure: "Figure"
) -> None:
    """Draw a lane for each (session, modality) in `rows`; observations get a tick each."""
    axes, drawn = figure.subplots(), set()
    for y, (session, lane) in enumerate(rows):
        if lane == "observations":
            minutes = observations.filter(session=session)["t_s"].to_numpy() / 60
            axes.vlines(minutes, y - 0.3, y + 0.3, INK, linewidth=0.7)
        own = _thinned(coverage.filter(session=session, modality=lane))
        for (state,), part in own.partition_by("state", as_dict=True).items():
            bars = [(start / 60, (end - start) / 60) for start, end in part.select("start_s", "end_s").rows()]
            axes.broken_barh(bars, (y - 0.4, 0.8), edgecolor="white", linewidth=0, **_STATE_STYLES[state])
            drawn.add(state)
        if y and session != rows[y - 1][0]:
            axes.axhline(y - 0.5, color=MUTED, linewidth=0.5)
    _label_axes(
        figure,
        axes,
        [f"{_shortened(s)}: {lane}" for s, lane in rows],
        {s: style for s, style in _STATE_STYLES.items() if s in drawn},
    )


def _thinned(stretches: pl.DataFrame) -> pl.DataFrame:
    """At most `_MAX_BARS` stretches. A flickering sensor has more than a chart can show, so it is sampled."""
    if len(stretches) <= _MAX_BARS:
        return stretches
    edges = np.linspace(stretches["start_s"][0], stretches["end_s"][-1], _MAX_BARS + 1)
    at = np.random.default_rng(0).uniform(edges[:-1], edges[1:])
    sampled = stretches[np.searchsorted(stretches["end_s"].to_numpy(), at)]
    return sampled.with_columns(start_s=edges[:-1], end_s=edges[1:])


def _draw_timeline(sessions: Mapping[str, pl.DataFrame], labels: list[str], figure: "Figure") -> None:
    from matplotlib.collections import PolyCollection

    axes = figure.subplots()
    styles: dict[str, Style] = {
        label: {"facecolor": PALETTE[i % len(PALETTE)], "hatch": _HATCHES[i % len(_HATCHES)]}
        for i, label in enumerate(labels)
    }
    bars: dict[str, list[Any]] = {}
    for y, events in enumerate(sessions.values()):
        # One outline for each run of an answer is far quicker to draw than a bar for each window.
        follows = (pl.col("code") == pl.col("code").shift()) & (pl.col("start_s") == pl.col("end_s").shift())
        numbered = events.with_columns(run=follows.not_().fill_null(True).cum_sum())
        for run in numbered.partition_by("run"):
            x = run.select("start_s", "end_s").to_numpy().ravel() / 60
            tops = np.column_stack([x, y + 0.42 - 0.84 * run["confidence"].to_numpy().repeat(2)])
            bars.setdefault(run["code"][0], []).append([(x[0], y + 0.42), *tops, (x[-1], y + 0.42)])
    for code, corners in bars.items():
        axes.add_collection(PolyCollection(corners, edgecolor="white", linewidth=0, **styles[code]))
    axes.autoscale_view()
    _label_axes(figure, axes, [_shortened(name) for name in sessions], styles)


def _shortened(name: str) -> str:
    return name if len(name) <= 20 else f"{name[:9]}…{name[-10:]}"


def _label_axes(figure: "Figure", axes: "Axes", rows: list[str], styles: Mapping[str, Style]) -> None:
    """Name the rows and the time axis, and add the legend."""
    from matplotlib.patches import Patch

    axes.set_yticks(range(len(rows)), rows, fontsize=9)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="Minutes from the session's start")
    axes.margins(x=0.005)
    if styles:
        keys = [Patch(edgecolor="white", linewidth=0, **style) for style in styles.values()]
        figure.legend(keys, [_shortened(name) for name in styles], loc="outside upper left", ncols=5)

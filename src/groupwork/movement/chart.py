"""The chart of when each movement was found in a recording."""

from typing import TYPE_CHECKING

import polars as pl

from groupwork.data.words import clock
from groupwork.reports.charts import PALETTE, Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def timeline_chart(events: pl.DataFrame, recorded: list[tuple[float, float]]) -> Chart:
    """A row of bars for each movement, below a row for the spans that were `recorded`."""
    by_code = events.sort("code").partition_by("code")

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.broken_barh([(a, b - a) for a, b in recorded], (-0.2, 0.4), color="#BBBBBB")
        for row, own in enumerate(by_code, 1):
            spans = [(a, b - a) for a, b in own.select("start_s", "end_s").rows()]
            colour = PALETTE[(row - 1) % len(PALETTE)]
            axes.broken_barh(spans, (row - 0.35, 0.7), facecolor=colour, edgecolor=colour, linewidth=0.5)
        axes.set_yticks(
            range(len(by_code) + 1), ["Phone recording", *(own["code"][0][:40] for own in by_code)]
        )
        axes.set_ylim(len(by_code) + 0.6, -0.6)
        axes.locator_params("x", steps=[1, 1.2, 3, 6, 10], integer=True, nbins=8)
        axes.xaxis.set_major_formatter(lambda seconds, _: clock(float(seconds)))
        axes.set_xlabel("Time in the task")

    return Chart("When each movement was found", draw, (6.4, 1.2 + 0.35 * len(by_code)))

"""The report on one recording's movements."""

from typing import TYPE_CHECKING

from groupwork.data.words import clock
from groupwork.movement.detected import Detected
from groupwork.movement.methods.recogniser import recalls
from groupwork.reports.charts import PALETTE, Chart
from groupwork.reports.page import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def timeline_chart(detected: Detected) -> Chart:
    found = detected.events.sort("code").partition_by("code")

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.broken_barh([(a, b - a) for a, b in detected.recorded], (-0.2, 0.4), color="#BBBBBB")
        for row, events in enumerate(found, 1):
            spans = [(a, b - a) for a, b in events.select("start_s", "end_s").rows()]
            colour = PALETTE[(row - 1) % len(PALETTE)]
            axes.broken_barh(spans, (row - 0.35, 0.7), facecolor=colour, edgecolor=colour, linewidth=0.5)
        axes.set_yticks(
            range(len(found) + 1), ["Phone recording", *(events["code"][0][:40] for events in found)]
        )
        axes.set_ylim(len(found) + 0.6, -0.6)
        axes.locator_params("x", steps=[1, 1.2, 3, 6, 10], integer=True, nbins=8)
        axes.xaxis.set_major_formatter(lambda seconds, _: clock(float(seconds)))
        axes.set_xlabel("Time in the task")

    return Chart("When each movement was found", draw, (6.4, 1.2 + 0.35 * len(found)))


def movement_report(detected: Detected) -> str:
    chart, model = timeline_chart(detected), detected.model
    return render(
        "movement/templates/movement.html",
        detected=detected,
        chart=chart,
        scores=model.held_out_,
        recalls=recalls(model),
    )

"""The papers' figure of a gradient descent toward another rating."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

from groupwork.collaboration.networks.descent import Descent
from groupwork.reports.charts import INK, Chart

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def descent_chart(descent: Descent, scale: Sequence[str], target: int, task: str) -> Chart:
    """Each rating's probability, and the loss, at each step of the descent toward the `target` level."""

    def draw(figure: "Figure") -> None:
        from matplotlib.ticker import MaxNLocator

        probability_axes, loss_axes = figure.subplots(1, 2, sharex=True)
        dashes = cycle(["--", ":", "-.", (0, (5, 1, 1, 1, 1, 1))])
        lines = [
            probability_axes.plot(path, linestyle="-" if level == target else next(dashes), clip_on=False)[0]
            for level, path in enumerate(descent.probabilities.T)
        ]
        loss_axes.plot(descent.losses, color=INK)
        probability_axes.set(title="Probability of each rating", xlabel="Step", ylim=(0, 1))
        loss_axes.set(title="Loss", xlabel="Step", ylim=(0, None))
        loss_axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        figure.legend(lines, scale, loc="outside lower center", ncols=3, fontsize=9, title=task[:60])

    return Chart(f'The way toward "{scale[target]}", before rounding to one code each', draw, (7, 3.2))

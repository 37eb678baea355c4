"""The charts of sequences: a diagram of transitions, their matrix, and the network of co-occurrences."""

from collections.abc import Collection, Mapping
from textwrap import fill, shorten
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from groupwork.collaboration.contrast.estimation import ALPHA
from groupwork.data.arrays import Floats
from groupwork.reports.charts import INK, MUTED, RAISES, Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_NODES = 10
MAX_ARROWS = 20
MAX_MATRIX_CODES = 16
# For each code to draw, in the rubric's order: its share of the events, and its colour.
Nodes = Mapping[str, tuple[float, str]]
IS_SIGNIFICANT = (pl.col("p_adjusted") < ALPHA).fill_null(False)
IS_ABOVE_CHANCE = IS_SIGNIFICANT & (pl.col("count") > pl.col("expected"))


def _commonest(nodes: Nodes, most: int) -> tuple[Nodes, str]:
    """At most so many of the nodes, and words for a title if any were left out."""
    kept = sorted(nodes, key=lambda code: -nodes[code][0])[:most]
    note = f" (the {most} commonest of {len(nodes)} codes)" if len(nodes) > most else ""
    return {code: node for code, node in nodes.items() if code in kept}, note


def _draw_nodes(axes: "Axes", nodes: Nodes, ringed: Collection[str] = ()) -> dict[str, Floats]:
    """Draw the codes on a circle, with areas that grow with their shares, and return their places.

    The labels of the `ringed` codes leave room for a ring.
    """
    angles = np.pi / 2 - 2 * np.pi * np.arange(len(nodes)) / len(nodes)
    places = dict(zip(nodes, np.column_stack([np.cos(angles), np.sin(angles)]), strict=True))
    for code, (share, colour) in nodes.items():
        (x, y), label_radius = places[code], 1.42 if code in ringed else 1.16
        axes.scatter(x, y, _diameter(share) ** 2, colour, edgecolors="white", zorder=3)
        label = f"{fill(shorten(code.replace('/', '/ '), 40), 18)}\n({share:.0%} of codes)"
        across = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
        down = "center" if abs(y) < 0.75 else "bottom" if y > 0 else "top"
        axes.text(x * label_radius, y * label_radius, label, ha=across, va=down, fontsize=9)
    axes.set(xlim=(-2.2, 2.2), ylim=(-1.75, 1.75), aspect="equal")
    axes.axis("off")
    return places


def _diameter(share: float) -> float:
    """A node's diameter in points."""
    return float(np.sqrt(120 + 1600 * share))


def transition_diagram(transitions: pl.DataFrame, nodes: Nodes) -> Chart:
    """Arrows for each code's likeliest successor, and for the transitions that are most above chance."""
    nodes, cut = _commonest(nodes, MAX_NODES)
    is_drawn = pl.col("from").is_in(list(nodes)) & pl.col("to").is_in(list(nodes))
    likeliest = pl.col("probability").rank("ordinal", descending=True).over("from") == 1
    arrows = transitions.with_columns(likeliest=likeliest, above=IS_ABOVE_CHANCE).filter(
        is_drawn, pl.col("likeliest") | pl.col("above")
    )
    arrows = arrows.sort("likeliest", "probability", descending=True, maintain_order=True).head(MAX_ARROWS)

    def draw(figure: "Figure") -> None:
        from matplotlib.lines import Line2D
        from matplotlib.patches import Circle, FancyArrowPatch

        axes = figure.subplots()
        places = _draw_nodes(axes, nodes, arrows.filter(pl.col("from") == pl.col("to"))["to"].to_list())
        for first, second, probability, above in arrows.select("from", "to", "probability", "above").rows():
            colour, width, dashes = (
                RAISES if above else MUTED,
                0.8 + 5 * probability,
                "-" if above else (0, (2, 1)),
            )
            start, end = places[first], places[second]
            if first == second:
                axes.add_patch(Circle(tuple(start * 1.16), 0.14, fill=False, ec=colour, lw=width, ls=dashes))
                label_at = start * 1.3
            else:
                # Arrows that run clockwise bend inward and the others are straight, so two never coincide.
                bend = 0.25 if start[0] * end[1] - start[1] * end[0] < 1e-9 else 0.0
                arrow = FancyArrowPatch(
                    tuple(start),
                    tuple(end),
                    connectionstyle=f"arc3,rad={bend}",
                    arrowstyle="-|>",
                    mutation_scale=14,
                    shrinkA=_diameter(nodes[first][0]) / 2,
                    shrinkB=_diameter(nodes[second][0]) / 2 + 3,
                    color=colour,
                    lw=width,
                    ls=dashes,
                )
                axes.add_patch(arrow)
                # The label goes on the curve near its start, where fewer arrows meet.
                control = (start + end) / 2 + bend * np.array([end[1] - start[1], start[0] - end[0]])
                t = 0.36
                label_at = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end
            box = {"fc": "white", "ec": "none", "pad": 0.8}
            x, y = label_at
            axes.text(x, y, f"{probability:.0%}", ha="center", va="center", fontsize=8, bbox=box)
        key = [Line2D([], [], color=RAISES, lw=2), Line2D([], [], color=MUTED, lw=2, ls=(0, (2, 1)))]
        names = ["More often than chance", "The likeliest next code, but not clearly above chance"]
        figure.legend(key, names, loc="outside lower center", ncols=2, fontsize=9)

    return Chart(f"What comes next, and how often{cut}. A ring is a code that repeats", draw, (8, 6.6))


def transition_matrix(transitions: pl.DataFrame, nodes: Nodes) -> Chart:
    """Every transition's probability, with a plus or minus where it is clearly above or below chance."""
    nodes, cut = _commonest(nodes, MAX_MATRIX_CODES)
    place = {code: i for i, code in enumerate(nodes)}
    mark = pl.when(IS_ABOVE_CHANCE).then(pl.lit("+")).when(IS_SIGNIFICANT).then(pl.lit("\u2212"))
    cells = transitions.select("from", "to", "probability", mark.fill_null("")).rows()

    def draw(figure: "Figure") -> None:
        axes, values = figure.subplots(), np.full((len(place), len(place)), np.nan)
        darkest = max(cell[2] for cell in cells if cell[0] in place)
        for first, second, probability, sign in cells:
            if first in place and second in place:
                values[place[first], place[second]] = probability
                axes.text(
                    place[second],
                    place[first],
                    f"{100 * probability:.0f}{sign}",
                    color="white" if probability > 0.6 * darkest else INK,
                    fontsize=9,
                    fontweight="bold" if sign else "normal",
                    ha="center",
                    va="center",
                    in_layout=False,
                )
        axes.imshow(values, cmap="Blues", vmin=0, vmax=darkest, aspect="auto")
        labels = [code[:32] for code in place]
        axes.set_xticks(range(len(place)), labels, rotation=35, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(place)), labels)
        axes.set(xlabel="Then", ylabel="First")

    title = f"What follows each code, in percent{cut}. + is clearly above chance, and \u2212 below"
    return Chart(title, draw, (4 + 0.42 * len(place), 2 + 0.34 * len(place)))


def cooccurrence_network(links: pl.DataFrame, nodes: Nodes, window: int) -> Chart:
    """A line between each two codes, as thick as their share of the connections."""
    nodes, cut = _commonest(nodes, MAX_NODES)
    among = links.filter(pl.col("code").is_in(list(nodes)), pl.col("other").is_in(list(nodes)))
    rows = among.sort("share").select("code", "other", "share").rows()

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        places = _draw_nodes(axes, nodes)
        axes.set(xlim=(-2, 2), ylim=(-1.5, 1.5))
        for code, other, share in rows:
            strength = share / rows[-1][2]
            x, y = np.column_stack([places[code], places[other]])
            axes.plot(x, y, color=INK, linewidth=0.2 + 9 * strength, alpha=0.2 + 0.5 * strength)

    return Chart(
        f"Codes within {window} events of each other{cut}. A thicker line is more often", draw, (7, 5.3)
    )

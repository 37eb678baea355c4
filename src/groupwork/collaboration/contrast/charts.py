"""The charts of a contrast: every group's values, and the effect sizes with their intervals."""

from collections.abc import Mapping, Sequence
from textwrap import fill, shorten
from typing import TYPE_CHECKING

import numpy as np

from groupwork.collaboration.contrast.design import Design
from groupwork.collaboration.contrast.estimation import Difference, group_means
from groupwork.data.arrays import Floats
from groupwork.reports.charts import INK, MUTED, PALETTE, RAISES, Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PANELS = 12
MAX_EFFECTS = 30
# With more groups than this, their dots are drawn as pixels, which keeps SVG and PDF files small.
MAX_VECTOR_GROUPS = 200


def groups_chart(design: Design, measures: Mapping[str, Floats], of_all: int) -> Chart:
    """A panel for each measure with a dot for each group. `of_all` is how many measures were compared."""
    columns = min(len(measures), 4 if len(design.conditions) <= 3 else 2)
    rows = -(-len(measures) // columns)

    def draw(figure: "Figure") -> None:
        for place, (name, values) in enumerate(measures.items(), 1):
            axes = figure.add_subplot(rows, columns, place)
            _draw_groups(axes, design, group_means(design, values[:, None])[..., 0])
            axes.set_title(fill(shorten(name, 75), 110 // max(columns, 2)), fontsize=9)

    marks = ", each diamond a class," if design.unit == "class" else ","
    shown = f" ({len(measures)} of {of_all} measures)" if len(measures) < of_all else ""
    title = f"Each dot is a group{marks} and the bar is the mean{shown}"
    return Chart(title, draw, (min(10, 1.5 + 3 * columns), 0.3 + 2.3 * rows))


def _draw_groups(axes: "Axes", design: Design, means: Floats) -> None:
    """Draw (groups, conditions) means. A group that had several conditions is joined by a line."""
    from matplotlib.collections import LineCollection

    many = design.groups > MAX_VECTOR_GROUPS
    jitter = np.random.default_rng(0).permutation(np.linspace(-0.22, 0.22, design.groups))
    x = np.arange(len(design.conditions)) + jitter[:, None]
    if design.within:
        paths = [path[~np.isnan(path[:, 1])] for path in np.stack([x, means], axis=2)]
        axes.add_collection(LineCollection(paths, colors=MUTED, linewidths=0.5, alpha=0.5, rasterized=many))
    for place, values in enumerate(means.T):
        observed, colour = ~np.isnan(values), PALETTE[place % len(PALETTE)]
        axes.scatter(
            x[:, place], values, 5 if many else 16, colour, alpha=0.4 if many else 0.8, lw=0, rasterized=many
        )
        units = values[observed]
        if design.unit == "class":
            classes = design.class_of_group[observed]
            units = np.array([units[classes == number].mean() for number in np.unique(classes)])
            axes.scatter(np.full(len(units), place + 0.36), units, 18, "white", marker="D", edgecolors=INK)
        if len(units):
            axes.hlines(units.mean(), place - 0.28, place + 0.28, color=INK, linewidth=2)
    axes.set_xticks(range(len(design.conditions)), [fill(name[:36], 12) for name in design.conditions])
    axes.set_xlim(-0.5, len(design.conditions) - 0.5)
    axes.tick_params(labelsize=8)
    axes.locator_params(axis="y", nbins=4)


def effects_chart(differences: Sequence[Difference], of_all: int) -> Chart:
    """A forest plot of differences that have effect sizes. A filled dot is significant after correction."""
    several = len({d.condition for d in differences}) > 1
    against = f'"{differences[0].reference[:30]}"'

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        for row, d in enumerate(differences):
            colour = RAISES if d.found else MUTED
            axes.plot(d.effect_interval or (), [row, row], color=colour)
            axes.plot([d.effect_size or 0], [row], "o", color=colour, mfc=colour if d.found else "white")
        labels = [d.name[:60] + (f" ({d.condition[:20]})" if several else "") for d in differences]
        axes.set_yticks(range(len(differences)), labels, fontsize=9)
        axes.set_ylim(len(differences) - 0.5, -0.5)
        axes.axvline(0, color=INK, linewidth=0.8)
        higher = "higher" if several else f'higher in "{differences[0].condition[:30]}"'
        axes.set_xlabel(f"Hedges' g. Right of 0 is {higher} than in {against}")

    shown = f" ({len(differences)} of {of_all})" if len(differences) < of_all else ""
    title = f"Effect sizes with 95% intervals{shown}. A filled dot is significant after Holm's correction"
    return Chart(title, draw, (9, 0.9 + 0.24 * len(differences)))

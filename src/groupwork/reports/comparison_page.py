"""The page and charts of a comparison of methods."""

from functools import partial
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from groupwork.learning.comparison import ComparedMethods, Row
from groupwork.learning.scores import TITLES
from groupwork.reports.charts import LOWERS, MUTED, PALETTE, RAISES, Chart
from groupwork.reports.page import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HATCHES = ("", "///", "...", "xxx", "\\\\\\", "++")


def comparison_page(comparison: ComparedMethods) -> str:
    """The comparison as one self-contained HTML page."""
    charts = comparison_charts(comparison)
    return render(
        "reports/templates/comparison.html",
        comparison=comparison,
        sections=_sections(comparison),
        charts=charts,
    )


def comparison_charts(comparison: ComparedMethods) -> dict[str, Chart]:
    """A chart for each section: the kappas of a single table, or the weighted F1 of several side by side."""
    charts = {}
    for section, titles in _sections(comparison).items():
        tables = {title.removeprefix(f"{section}: "): comparison.rows(title) for title in titles}
        rows = comparison.rows(titles[0])
        first = rows[0].evaluation
        cautions = {"simulated data": first.cases.simulated, "optimistic": first.optimistic}
        label_suffix = "".join(f" ({caution})" for caution, applies in cautions.items() if applies)
        if len(titles) > 1:
            size = (7, 1.2 + len(rows) * (0.15 + 0.17 * len(titles)))
            charts[section] = Chart(
                "Weighted F1 in each setting", partial(_draw_bars, tables, label_suffix), size
            )
        else:
            title = f"{TITLES[first.headline]}, with 95% intervals"
            charts[section] = Chart(
                title, partial(_draw_kappas, rows, label_suffix), (7, 0.9 + 0.3 * len(rows))
            )
    return charts


def _sections(comparison: ComparedMethods) -> dict[str, list[str]]:
    """The tables' titles by section. Those titled "SECTION: SETTING" share one; any other has its own."""
    sections: dict[str, list[str]] = {}
    for title in comparison.tables:
        sections.setdefault(title.rpartition(": ")[0] or title, []).append(title)
    return {name if len(titles) > 1 else titles[0]: titles for name, titles in sections.items()}


def _draw_kappas(rows: list[Row], label_suffix: str, figure: "Figure") -> None:
    axes, headline = figure.subplots(), rows[0].evaluation.headline
    for position, row in enumerate(rows):
        score = row.scores[headline]
        colour = MUTED if row.control else LOWERS if row.evaluation.optimistic else RAISES
        axes.plot(score.interval or (), [position] * len(score.interval or ()), color=colour)
        axes.plot(
            np.nan if score.value is None else score.value,
            position,
            "s" if row.control else "o",
            color=colour,
        )
    axes.axvline(0, color=MUTED, linewidth=0.8, linestyle=":")
    axes.set_yticks(range(len(rows)), [row.name for row in rows])
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"{TITLES[headline]}; 0 is chance{label_suffix}")


def _draw_bars(tables: dict[str, list[Row]], label_suffix: str, figure: "Figure") -> None:
    axes, height = figure.subplots(), 0.8 / len(tables)
    names = list(dict.fromkeys(row.name for rows in tables.values() for row in rows))
    for nth, (setting, rows) in enumerate(tables.items()):
        places = [names.index(row.name) - 0.4 + (nth + 0.5) * height for row in rows]
        pooled = ((row.scores["weighted_f1"].value or 0, 0) for row in rows)
        means, stds = zip(
            *(r.spreads.get("weighted_f1", p) for r, p in zip(rows, pooled, strict=True)), strict=True
        )
        axes.barh(
            places,
            means,
            height,
            xerr=stds if any(stds) else None,
            label=setting,
            color=PALETTE[nth % len(PALETTE)],
            hatch=_HATCHES[nth % len(_HATCHES)],
            edgecolor="white",
            error_kw={"linewidth": 0.8},
        )
    has_spreads = any(row.spreads for rows in tables.values() for row in rows)
    spread = ", mean ± standard deviation" if has_spreads else ""
    axes.set_yticks(range(len(names)), [fill(name, 30) for name in names])
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xlabel=f"Weighted F1{spread}{label_suffix}")
    figure.legend(loc="outside upper right", ncols=min(len(tables), 3))

"""The charts of a study's report."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from groupwork.collaboration.rating.task import RatedTask
from groupwork.collaboration.report.strips import runs
from groupwork.data.arrays import Ints
from groupwork.data.timeline import Timeline
from groupwork.reports.charts import INK, LOWERS, MUTED, RAISES, Chart
from groupwork.reports.timelines import Swatch

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_BARS = 25


def _truncate(text: str, most: int = 55) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def code_chart(layer: str, unit: str, shares: pl.DataFrame, swatches: list[Swatch]) -> Chart:
    """Bars of each code's share and, from the columns after `code` and `all`, its share in each rating."""
    shown = shares.sort("all", descending=True, maintain_order=True).head(MAX_BARS)
    ratings, colour = shown.columns[2:], {swatch.name: swatch.colour for swatch in swatches}

    def draw(figure: "Figure") -> None:
        axes = figure.subplots(
            1, 1 + bool(ratings), sharey=True, squeeze=False, width_ratios=[1, 1.9][: 1 + bool(ratings)]
        )[0]
        rows = np.arange(len(shown))
        bars = axes[0].barh(rows, shown["all"], color=[colour[code] for code in shown["code"]])
        axes[0].bar_label(bars, fmt="{:.0%}", padding=2)
        axes[0].set(xticks=[], title="All tasks", xmargin=0.25)
        axes[0].set_yticks(rows, [_truncate(code, 35) for code in shown["code"]])
        axes[0].spines["bottom"].set_visible(False)
        if ratings:
            values = shown.select(ratings).to_numpy()
            axes[1].imshow(values, cmap="Blues", aspect="auto", vmin=0)
            axes[1].set_title("By rating")
            axes[1].set_xticks(
                range(len(ratings)), [_truncate(r, 36).replace(" ", "\n") for r in ratings], fontsize=8
            )
            for (i, j), value in np.ndenumerate(values):
                ink = "white" if value > 0.6 * values.max() else INK
                axes[1].text(j, i, f"{value:.0%}", ha="center", va="center", color=ink, in_layout=False)
        axes[0].set_ylim(len(shown) - 0.5, -0.5)

    return Chart(
        f'Share of {unit} in each code of "{layer}"', draw, (9 if ratings else 6, 1.1 + 0.27 * len(shown))
    )


def coefficient_chart(table: pl.DataFrame) -> Chart:
    """Bars of a fitted model's largest coefficients, with their intervals."""
    shown = table.head(15)

    def draw(figure: "Figure") -> None:
        axes, rows = figure.subplots(), np.arange(len(shown))
        axes.barh(
            rows, shown["effect"], color=[RAISES if effect > 0 else LOWERS for effect in shown["effect"]]
        )
        axes.hlines(rows, shown["low"].to_numpy(), shown["high"].to_numpy(), color=INK, linewidth=1)
        axes.axvline(0, color=MUTED)
        axes.set_yticks(rows, [_truncate(feature, 70) for feature in shown["feature"]])
        axes.set_xlabel("Effect on the score of one standard deviation")
        axes.invert_yaxis()

    return Chart("The features that count most", draw, (9, 1 + 0.27 * len(shown)))


def confusion_chart(counts: Ints, scale: Sequence[str], title: str) -> Chart:
    """A matrix of how many tasks had each rating from people (rows) and from the rule or model."""

    def draw(figure: "Figure") -> None:
        axes, labels = figure.subplots(), [_truncate(name, 30) for name in scale]
        axes.imshow(counts, cmap="Blues", vmin=0, aspect="auto")
        for (row, column), n in np.ndenumerate(counts):
            ink = "white" if n > 0.6 * counts.max() else INK
            axes.text(column, row, str(n), ha="center", va="center", color=ink, in_layout=False)
        axes.set_xticks(range(len(scale)), labels, rotation=30, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(scale)), labels)
        axes.set(xlabel="Rating given here", ylabel="People's rating")

    return Chart(title, draw, (3.4 + 0.5 * len(scale), 1.9 + 0.4 * len(scale)))


def calibration_chart(bands: list[tuple[float, float, int]]) -> Chart:
    """How often a stated probability came true, from (mean stated, share true, size) for each band."""

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color=MUTED, linestyle="--")
        axes.plot([band[0] for band in bands], [band[1] for band in bands], marker="o", clip_on=False)
        for stated, true, size in bands:
            axes.annotate(f"n = {size}", (stated, true), (6, -10), textcoords="offset points", fontsize=8)
        axes.set(xlabel="Probability stated", ylabel="How often it was right", xlim=(0, 1), ylim=(0, 1))

    return Chart("Calibration on held-out groups", draw, (4.6, 3.6))


def task_chart(task: RatedTask, layer: str, swatches: list[Swatch]) -> Chart:
    """A task's timeline, the steps that mattered, and the timeline with the advice taken."""
    explanation, advice, timeline = task.explanation, task.advice, task.timeline
    after = advice if advice and advice.changes else None
    panels, minutes = 1 + bool(explanation) + bool(after), timeline.duration_s / 60

    def codes(axes: "Axes", shown: Timeline, title: str) -> None:
        from matplotlib.collections import PolyCollection

        boxes, colours = [], []
        for student, start, end, code in runs(shown.tracks[layer]):
            swatch, left, width = swatches[code], start / 60, max((end - start) / 60, minutes / 150)
            top, bottom = student - 0.4, student + 0.4
            boxes.append([(left, top), (left + width, top), (left + width, bottom), (left, bottom)])
            colours.append(swatch.colour)
            if width > minutes / 30:
                middle = left + width / 2, student
                axes.text(
                    *middle, swatch.letters, color=swatch.ink, ha="center", va="center", in_layout=False
                )
        axes.add_collection(PolyCollection(boxes, facecolors=colours, edgecolors="white", linewidths=0.3))
        axes.set_title(title)

    def draw(figure: "Figure") -> None:
        from matplotlib.patches import Patch

        axes = figure.subplots(panels, sharex=True, sharey=True, squeeze=False)[:, 0]
        name = f"{_truncate(task.group, 25)}, {_truncate(task.task, 25)}"
        codes(axes[0], timeline, f"{name}, as observed: {task.quality or 'not rated'}")
        if explanation:
            effects = explanation.moments(layer)
            end, most = (
                effects.shape[1] * timeline.tracks[layer].layer.step_s / 60,
                np.abs(effects).max() or 1,
            )
            extent = (0, end, len(effects) - 0.5, -0.5)
            image = axes[1].imshow(effects, "RdBu", vmin=-most, vmax=most, aspect="auto", extent=extent)
            figure.colorbar(image, ax=axes[1], label="Effect", pad=0.01)
            axes[1].set_title("The minutes that mattered")
        if task.attention:
            step_s, weights = task.attention
            attention_axes = axes[0].inset_axes((0, -0.16, 1, 0.12), sharex=axes[0])
            attention_axes.imshow(
                weights[None],
                "Purples",
                vmin=0,
                vmax=1,
                aspect="auto",
                extent=(0, len(weights) * step_s / 60, 1, 0),
            )
            attention_axes.set_yticks([0.5], ["Grad-CAM"])
            attention_axes.tick_params(labelbottom=False)
        if after:
            codes(axes[-1], after.after, f"With the suggested changes: {after.scale[after.reached]}")
        axes[-1].set(xlabel="Minutes", xlim=(0, minutes or 1), ylim=(len(timeline.students) - 0.5, -0.5))
        axes[-1].set_yticks(
            range(len(timeline.students)), [_truncate(name, 20) for name in timeline.students]
        )
        key = [
            Patch(color=swatch.colour, label=f"{swatch.letters}: {_truncate(swatch.name, 35)}")
            for swatch in swatches[:MAX_BARS]
        ]
        figure.legend(handles=key, loc="outside lower center", ncols=3, fontsize=8)

    height = 0.8 + panels * (0.45 + 0.28 * len(timeline.students)) + 0.07 * min(len(swatches), MAX_BARS)
    return Chart(f"{task.group}, {task.task}", draw, (8, height))

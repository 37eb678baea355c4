"""Several methods' held-out scores, side by side."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import polars as pl

from groupwork.data.frames import ResultTable, Tabular
from groupwork.data.words import count, software
from groupwork.learning import metrics
from groupwork.learning.scores import TITLES, Evaluation, Score

WEIGHTED = {"weighted_precision": "Precision", "weighted_recall": "Recall", "weighted_f1": "F1"}
_HEADINGS = TITLES | WEIGHTED


@dataclass(frozen=True, eq=False)
class Row:
    """A method's line in a table or, with `control`, the line of one of its controls."""

    name: str
    evaluation: Evaluation
    control: str | None = None

    @cached_property
    def scores(self) -> dict[str, Score]:
        return self.evaluation.scores(self.control)

    @cached_property
    def spreads(self) -> dict[str, tuple[float, float]]:
        """The weighted scores' mean and standard deviation over units; none if a unit is one case."""
        evaluation = self.evaluation
        if not 2 <= evaluation.units <= len(evaluation.tested) / 2:
            return {}
        predicted = evaluation.controls[self.control][0] if self.control else None
        by_unit = metrics.summary(evaluation.unit_confusions(predicted), ordered=False)
        return {key: (float(by_unit[key].mean()), float(by_unit[key].std())) for key in WEIGHTED}

    @property
    def beats_controls(self) -> bool | None:
        """None for a control, and for a row that was not held out."""
        return None if self.control or self.evaluation.optimistic else self.evaluation.beats_controls

    def text(self) -> dict[str, str]:
        """The row's cells by column title, as they are shown."""
        cells = {"Method": self.name}
        for key in (*WEIGHTED, "macro_f1", "auc", self.evaluation.headline):
            if key in self.spreads:
                cells[_HEADINGS[key]] = "{:.2f} ± {:.2f}".format(*self.spreads[key])
            elif key in self.scores:
                with_interval = key in ("auc", self.evaluation.headline)
                cells[_HEADINGS[key]] = str(
                    self.scores[key] if with_interval else Score(self.scores[key].value)
                )
        words = {True: "yes", False: "no", None: "" if self.control else "not held out"}
        return cells | {"Beats controls": words[self.beats_controls]}

    def numbers(self) -> dict[str, Any]:
        """The row's scores and their intervals by column name, unrounded."""
        numbers: dict[str, Any] = {
            "method": self.name,
            "beats_controls": self.beats_controls,
            "optimistic": self.evaluation.optimistic,
            "simulated": self.evaluation.cases.simulated,
        }
        for key, score in self.scores.items():
            low, high = score.interval or (None, None)
            numbers |= {key: score.value, f"{key}_low": low, f"{key}_high": high}
        for key, (mean, std) in self.spreads.items():
            numbers |= {f"{key}_mean": mean, f"{key}_std": std}
        return numbers


@dataclass(frozen=True, eq=False, repr=False)
class ComparedMethods(Tabular):
    """The evaluations of several methods, arranged in tables.

    Attributes:
        tables: By table title and row name, each evaluation.
        left_out: By row name, why it could not be run.
    """

    tables: dict[str, dict[str, Evaluation]]
    left_out: dict[str, str]

    def rows(self, title: str) -> list[Row]:
        """A table's methods, then the controls of its first."""
        rows = [Row(name, evaluation) for name, evaluation in self.tables[title].items()]
        first = rows[0].evaluation
        return rows + [
            Row(f"control: {name}", first, name) for name in first.controls if not first.optimistic
        ]

    def table(self, title: str) -> pl.DataFrame:
        """One table as text."""
        return ResultTable(pl.DataFrame([row.text() for row in self.rows(title)]).fill_null(""))

    def scores(self) -> pl.DataFrame:
        """Every table's rows as numbers: pooled scores with `_low` and `_high`, and `_mean` and `_std`."""
        rows = [{"table": title, **row.numbers()} for title in self.tables for row in self.rows(title)]
        return ResultTable(rows, infer_schema_length=None)

    def to_polars(self) -> pl.DataFrame:
        """The same table as `scores()`."""
        return self.scores()

    def caption(self, title: str) -> str:
        """How a table's figures were made."""
        row = self.rows(title)[0]
        first = row.evaluation
        spread = f", as mean ± standard deviation over {first.unit_plural}" if row.spreads else ""
        caption = (
            f"{count(len(first.tested), 'case')} from {first.units:,} {first.unit_plural}, in "
            f"{count(first.folds, 'fold')}. Precision, recall and F1 are weighted by label{spread}. "
            "Brackets hold 95% intervals of scores over all cases."
        )
        if first.optimistic:
            caption += (
                f" The epoch was picked on the test {first.cases.unit}, so these are no held-out scores:"
                " the rows for shuffled ratings show what that yields from noise."
            )
        if first.cases.simulated:
            caption += " The data is simulated."
        return caption

    @property
    def verdict(self) -> str:
        """What the first table shows, in a sentence or two."""
        rows = [row for row in self.rows(next(iter(self.tables))) if not row.control]
        first = rows[0].evaluation
        unseen = f"On {first.unit_plural} that they have not seen"
        best = max(rows, key=lambda row: row.scores[first.headline].value or 0)
        if winners := sum(bool(row.beats_controls) for row in rows):
            verdict = (
                f"{unseen}, {winners} of {count(len(rows), 'method')} beat the controls. The highest "
                f'{TITLES[first.headline].lower()} is that of "{best.name}": {best.scores[first.headline]}. '
                "Gaps smaller than the intervals are noise."
            )
        else:
            verdict = (
                f"{unseen}, none of the methods clearly beats the controls. Do not rely on their answers."
            )
        if first.cases.simulated:
            verdict += " The data is simulated, so this is no evidence of accuracy."
        return verdict

    def methods_paragraph(self) -> str:
        """How the methods of the first table were compared, for a paper's methods section."""
        title = next(iter(self.tables))
        return (
            f"These methods were compared on the same folds with {software()}: "
            f"{'; '.join(self.tables[title])}. There were {self.caption(title)} {self.verdict}"
        )

    @property
    def notes(self) -> list[str]:
        """What was left out, and what else bears on the scores."""
        notes = [
            f"Left out: {'; '.join(name for name, reason in self.left_out.items() if reason == why)}. {why}"
            for why in dict.fromkeys(self.left_out.values())
        ]
        from_evaluations = (note for rows in self.tables.values() for e in rows.values() for note in e.notes)
        return notes + list(dict.fromkeys(from_evaluations))

    def pseudonymised(self) -> Self:
        """The same tables, without the notes and identifiers that may hold names."""
        tables = {
            title: {n: e.pseudonymised() for n, e in rows.items()} for title, rows in self.tables.items()
        }
        return replace(self, tables=tables)

    def record(self) -> dict[str, Any]:
        """The comparison as JSON values, as `--json` prints it."""
        tables = {
            title: {
                row.name: {
                    **row.evaluation.record(),
                    "over_units": row.spreads,
                    "seconds": row.evaluation.seconds,
                }
                for row in self.rows(title)
                if not row.control
            }
            for title in self.tables
        }
        return {"verdict": self.verdict, "tables": tables, "left_out": self.left_out, "notes": self.notes}

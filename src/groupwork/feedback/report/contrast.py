"""Two terms or courses side by side: how many students of each praise, criticise or ask for each thing."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from groupwork.data.frames import Tabular
from groupwork.feedback.report.findings import Findings

# Benjamini and Hochberg's false discovery rate, over all the rows of one comparison.
FALSE_DISCOVERY_RATE = 0.05
_MIN_STUDENTS = 3


@dataclass(frozen=True, eq=False)
class Side:
    """One term or course: the rows of `posts` at `positions`, or all of them, and the table's findings."""

    name: str
    posts: pl.DataFrame
    findings: Findings
    positions: frozenset[int] | None = None

    def count_students(self, positions: Iterable[int]) -> int:
        """How many rows of the spreadsheet hold those of these comments that are on this side."""
        own = [i for i in positions if self.positions is None or i in self.positions]
        return self.posts.select("course", "row")[own].n_unique()

    def comments_by_measure(self) -> dict[str, list[int]]:
        """The comments that count towards each row of the comparison."""
        measures = {
            "Wrote something positive": self.posts["predicted"].eq_missing("positive").arg_true().to_list(),
            "Wrote something negative": self.posts["predicted"].eq_missing("negative").arg_true().to_list(),
            "Asked for something": self.posts["request"].arg_true().to_list(),
        }
        for theme in self.findings.themes:
            for label, verb in (
                () if theme.is_discovered else (("positive", "Praised"), ("negative", "Criticised"))
            ):
                measures[f"{verb} \u201c{theme.name}\u201d"] = [
                    m.post for m in theme.mentions if m.label == label
                ]
        for change in self.findings.changes:
            if change.name:
                measures[f"Asked for \u201c{change.name}\u201d"] = [
                    mention.post for mention in change.mentions
                ]
        return measures

    @property
    def questions(self) -> set[str | None]:
        """The questions that this side's students answered."""
        questions = self.posts["question"]
        return set(questions if self.positions is None else questions.gather(list(self.positions)))


@dataclass(frozen=True, eq=False)
class Contrast(Tabular):
    """A comparison of two terms or courses.

    Attributes:
        names: The two sides.
        students: How many students of each wrote a comment that was read.
        table: For each `measure`, the students of the `first` and `second` side who count towards it,
            Fisher's `p`, `p_adjusted` for the number of measures, and whether the gap `is_clear` of chance.
            The clearest gaps come first.
        same_questions: Whether both sides were asked the same questions.
    """

    names: tuple[str, str]
    students: tuple[int, int]
    table: pl.DataFrame
    same_questions: bool

    @property
    def summary(self) -> str:
        """The clearest differences, in a sentence."""
        clear = self.table.filter("is_clear").head(3)
        if clear.is_empty():
            return (
                f"No difference between {self.names[0]} and {self.names[1]} is larger than chance could give."
            )
        gaps = (
            f"{measure} ({first / self.students[0]:.0%} against {second / self.students[1]:.0%})"
            for measure, first, second in clear.select("measure", "first", "second").iter_rows()
        )
        return f"The clearest differences between {self.names[0]} and {self.names[1]}: {'; '.join(gaps)}."

    def to_polars(self) -> pl.DataFrame:
        """A row for each measure."""
        return self.table


def contrast(first: Side, second: Side) -> Contrast:
    """Test each measure by Fisher's exact test. The unit is the student, who may answer several questions."""
    from scipy.stats import false_discovery_control, fisher_exact

    sides = (first, second)
    totals = [side.count_students(side.posts["predicted"].is_not_null().arg_true()) for side in sides]
    comments = [side.comments_by_measure() for side in sides]
    rows = []
    for measure in comments[0] | comments[1]:
        counts = [
            side.count_students(own.get(measure, ())) for side, own in zip(sides, comments, strict=True)
        ]
        if sum(counts) >= _MIN_STUDENTS:
            p = fisher_exact([counts, [totals[0] - counts[0], totals[1] - counts[1]]]).pvalue
            rows.append((measure, *counts, p))
    table = pl.DataFrame(rows, {"measure": str, "first": int, "second": int, "p": float}, orient="row")
    table = table.with_columns(p_adjusted=pl.Series(false_discovery_control(table["p"]), dtype=pl.Float64))
    table = table.with_columns(is_clear=pl.col("p_adjusted") < FALSE_DISCOVERY_RATE)
    return Contrast(
        (first.name, second.name),
        (totals[0], totals[1]),
        table.sort("p", maintain_order=True),
        first.questions == second.questions,
    )

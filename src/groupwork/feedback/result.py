"""Students' comments once they are read: the table, its summary and the report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.data.words import count, listing
from groupwork.feedback.report.findings import Findings, find
from groupwork.feedback.sentiment.labelling import NO_COMMENT
from groupwork.feedback.sentiment.model import Reader
from groupwork.feedback.tagging.themes import Theme
from groupwork.formats.output import write_table
from groupwork.reports.detector_result import DetectorResult


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(DetectorResult):
    """`table` has a row for each post. Themes and requests are worked out when first asked for."""

    name: str
    table: pl.DataFrame
    model: Reader
    themes: Sequence[Theme]

    @cached_property
    def findings(self) -> Findings:
        return find(self.table, self.model, self.themes)

    @property
    def counts(self) -> dict[str, int]:
        """How many posts have each label."""
        return {str(label): int((self.table["predicted"] == label).sum()) for label in self.model.labels_}

    @property
    def summary(self) -> str:
        read, blank = sum(self.counts.values()), int((self.table["status"] == NO_COMMENT).sum())
        labels = listing((f"{n:,} {label}" for label, n in reversed(self.counts.items())), 20)
        said = [
            f"Of {count(read, 'comment')}, the model reads {labels}." if read else "No comment got a label."
        ]
        if unread := len(self.table) - read - blank:
            said.append(f"{count(unread, 'more answer' if read else 'answer')} could not be read.")
        if blank:
            said.append(
                f"{count(blank, 'answer was', 'answers were')} blank or said only \u201cnone\u201d "
                "or the like."
            )
        return " ".join(said)

    def pseudonymise(self) -> "Prediction":
        """A version whose files hold no comment, picture, id or course name."""
        return replace(self, is_pseudonymised=True)

    @property
    def shown(self) -> pl.DataFrame:
        """The table as it is written."""
        if not self.is_pseudonymised:
            return self.table
        numbered = (
            pl.col(name).replace(
                {
                    old: f"{name.title()} {i}"
                    for i, old in enumerate(self.table[name].drop_nulls().unique(maintain_order=True), 1)
                }
            )
            for name in ("course", "question")
        )
        return self.table.drop("id", "text", "image").with_columns(numbered)

    def to_polars(self) -> pl.DataFrame:
        """A row for each post, as `save` writes it."""
        return self.shown

    def record(self) -> dict[str, Any]:
        """The counts as JSON values."""
        return {
            "method": self.model.method,
            "posts": len(self.table),
            "predicted": self.counts,
            "status": dict(sorted(self.table["status"].value_counts().rows())),
            "read_first": self.table["read_first"].count(),
            "caution": self.caution,
            "notes": [] if self.is_pseudonymised else list(self.notes),
        }

    def html(self) -> str:
        """The report, as one page that needs no other file."""
        from groupwork.feedback.report.page import feedback_page

        private = self.is_pseudonymised
        return feedback_page(
            None if private else self.name,
            self.shown,
            self.findings,
            list(self.counts),
            self.summary,
            self.caution,
            () if private else self.notes,
        )

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the table, as .csv, .tsv, .xlsx or .parquet."""
        return write_table(self.shown, Path(path))

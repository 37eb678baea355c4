"""What `feedback.predict` returns: a row for each comment, what they add up to, and the report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from groupwork.data.errors import InputError, choose
from groupwork.data.frames import ResultTable
from groupwork.data.words import count, listing, natural_key
from groupwork.feedback.posts import Feedback
from groupwork.feedback.read_first import reason_to_read
from groupwork.feedback.report.contrast import Contrast, Side, contrast
from groupwork.feedback.report.findings import Findings, summarise
from groupwork.feedback.sentences import Sentences, read_sentences
from groupwork.feedback.sentiment.labelling import NO_COMMENT, label_posts
from groupwork.feedback.sentiment.model import SentimentModel
from groupwork.feedback.tagging.themes import Theme
from groupwork.formats.output import write_table
from groupwork.reports.detector_result import DetectorResult


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(DetectorResult):
    """Students' comments with their sentiment, themes, requests and concerns.

    Attributes:
        name: The name of the file that they came from.
        table: A row for each post. docs/feedback.md lists the columns.
        sentences: The comments' sentences, from which the themes and requests come.
        model: The model that read them.
        against: The comments of another term or course, to compare these with.
        between: Two courses within the table, to compare with each other.
    """

    name: str
    table: pl.DataFrame
    sentences: Sentences
    model: SentimentModel
    against: "Prediction | None" = None
    between: Sequence[str] = ()

    @cached_property
    def findings(self) -> Findings:
        """The themes, and the changes that students ask for."""
        return summarise(self.table, self.sentences, self.model)

    @cached_property
    def contrast(self) -> Contrast | None:
        """The comparison with `against`, or `between` two courses. None if there is neither."""
        if other := self.against:
            names = [self.name, other.name]
            if self.is_pseudonymised or self.name == other.name:
                names = ["These comments", "The other file"]
            return contrast(
                Side(names[0], self.table, self.findings), Side(names[1], other.table, other.findings)
            )
        sides = []
        for course in self.between:
            positions = self.table["course"].eq_missing(course).arg_true()
            name = self.to_polars()["course"][positions[0]]
            sides.append(Side(name, self.table, self.findings, frozenset(positions)))
        return contrast(*sides) if sides else None

    @property
    def counts(self) -> dict[str, int]:
        """How many posts have each label."""
        return {str(label): int((self.table["predicted"] == label).sum()) for label in self.model.labels_}

    @property
    def summary(self) -> str:
        """How many comments have each label, and how many have none."""
        read, blank = sum(self.counts.values()), int((self.table["status"] == NO_COMMENT).sum())
        labels = listing((f"{n:,} {label}" for label, n in reversed(self.counts.items())), 20)
        parts = [
            f"Of {count(read, 'comment')}, the model reads {labels}." if read else "No comment got a label."
        ]
        if unread := len(self.table) - read - blank:
            parts.append(f"{count(unread, 'more answer' if read else 'answer')} could not be read.")
        if blank:
            answers = count(blank, "answer was", "answers were")
            parts.append(f"{answers} blank or said only \u201cnone\u201d or the like.")
        return " ".join(parts)

    def pseudonymise(self) -> "Prediction":
        """A version whose files hold no comment, picture, id or course name."""
        return replace(self, is_pseudonymised=True)

    def to_polars(self) -> pl.DataFrame:
        """A row for each post, as `save` writes it."""
        if not self.is_pseudonymised:
            return self.table

        def numbered(column: str) -> pl.Expr:
            names = self.table[column].drop_nulls().unique(maintain_order=True)
            return pl.col(column).replace({old: f"{column.title()} {i}" for i, old in enumerate(names, 1)})

        return self.table.drop("id", "text", "image").with_columns(numbered("course"), numbered("question"))

    def record(self) -> dict[str, Any]:
        """The counts as JSON values. They hold no student's words."""
        return {
            "method": self.model.method,
            "posts": len(self.table),
            "predicted": self.counts,
            "status": dict(sorted(self.table["status"].value_counts().rows())),
            "requests": self.table["request"].sum(),
            "concerns": self.table["concern"].sum(),
            "read_first": self.table["read_first"].count(),
            "changes": [
                {"name": c.name, "theme": c.theme, "comments": len(c.mentions), "students": c.students}
                for c in self.findings.changes
                if c.name
            ],
            "themes": [
                {"name": t.name, "comments": len(t.mentions), "requests": t.requests, "labels": t.counts}
                for t in self.findings.themes
                if not t.is_discovered
            ],
            "contrast": self.contrast
            and {
                "names": list(self.contrast.names),
                "students": list(self.contrast.students),
                "measures": self.contrast.table.to_dicts(),
            },
            "caution": self.caution,
            "notes": [] if self.is_pseudonymised else list(self.notes),
        }

    def html(self) -> str:
        """The report, as one page that needs no other file."""
        from groupwork.feedback.report.page import feedback_page

        return feedback_page(
            self.to_polars(),
            self.findings,
            self.contrast,
            concerns=self.sentences.concerns,
            labels=list(self.counts),
            summary=self.summary,
            caution=self.caution,
            name=None if self.is_pseudonymised else self.name,
            notes=() if self.is_pseudonymised else self.notes,
        )

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the table, as .csv, .tsv, .xlsx or .parquet."""
        return write_table(self.to_polars(), Path(path))


def predict_feedback(
    feedback: Feedback,
    model: SentimentModel,
    themes: Sequence[Theme],
    against: Feedback | None = None,
    between: Sequence[str] = (),
) -> Prediction:
    """Label and tag every post. A table with exactly two courses compares them, unless `against` is given."""
    if against and between:
        raise InputError("Compare either with another file (--against) or two courses (--between), not both.")
    between = () if against else _courses_to_compare(feedback, between)
    table = label_posts(feedback, model)
    sentences = read_sentences(table, model, themes)
    other = predict_feedback(against, model, themes) if against else None
    notes = [*feedback.notes, *feedback.picture_faults]
    if other:
        notes += other.notes
        if flagged := len(other.sentences.concerns):
            notes.append(
                f"{other.name} has {count(flagged, 'comment')} of concern. Its own report shows them."
            )
    cautions = [
        model.caution,
        model.picture_caution if any(post.image for post in feedback.posts) else None,
    ]
    return Prediction(
        feedback.name,
        ResultTable(_with_tags(table, sentences).with_columns(read_first=reason_to_read())),
        sentences,
        model,
        other,
        between,
        caution=" ".join(filter(None, cautions)) or None,
        notes=tuple(notes),
    )


def _courses_to_compare(feedback: Feedback, named: Sequence[str]) -> list[str]:
    courses = sorted(feedback.table["course"].drop_nulls().unique(), key=natural_key)
    if not named:
        return courses if len(courses) == 2 else []
    if not courses:
        raise InputError(f"{feedback.name} names no courses. Name the column of them with --course-column.")
    chosen = list(dict.fromkeys(choose(name, courses, f"a course in {feedback.name}") for name in named))
    if len(chosen) != 2:
        raise InputError("Name two different courses to compare.")
    return chosen


def _with_tags(table: pl.DataFrame, sentences: Sentences) -> pl.DataFrame:
    """The table with `themes`, `request` and `concern`. A comment has whatever any of its sentences has."""
    themes: list[list[str]] = [[] for _ in range(len(table))]
    asking = set()
    for post, names, is_request in sentences.tagged().select("post", "themes", "request").iter_rows():
        themes[post] += names
        if is_request:
            asking.add(post)
    position = pl.int_range(pl.len())
    return table.with_columns(
        themes=pl.Series([";".join(dict.fromkeys(names)) or None for names in themes], dtype=pl.String),
        request=position.is_in(list(asking)),
        concern=position.is_in(list(sentences.concerns)),
    )

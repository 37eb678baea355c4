"""Moodle Feedback's "Export to Excel": a date and counts, then each question with its answers under it."""

from collections.abc import Sequence

import polars as pl

from groupwork.data.words import normalise_name
from groupwork.feedback.readers.columns import Column, Survey, without_html
from groupwork.formats.readers import Reader
from groupwork.formats.tables.reader import Sheet

_TITLES = ["label", "question", "responses"]


def _find_header(sheet: Sheet) -> int | None:
    """The position of the row of titles, which comes after the date and the counts."""
    starts = [[normalise_name(cell) for cell in row[:3]] for row in sheet.top()[:6]]
    return starts.index(_TITLES) if _TITLES in starts[2:] else None


def read_analysis(sheet: Sheet, wanted: Sequence[str]) -> Survey:
    """A column for each question that is not a multiple choice. Answers are not linked by student."""
    header = _find_header(sheet)
    assert header is not None
    questions = (
        sheet.cells.slice(header + 1)
        .select(
            row="_row",
            item=pl.nth(2).is_not_null().cum_sum(),
            title=pl.nth(2).forward_fill(),
            answer=pl.nth(3),
            # A multiple choice has its options side by side, with counts under them.
            has_options=pl.nth(min(4, sheet.cells.width - 1)).is_not_null() & (sheet.cells.width > 4),
        )
        .filter(pl.col("item") > 0, ~pl.col("has_options").any().over("item"))
        .partition_by("item")
    )
    columns = [
        Column(number, without_html(question["title"][0]), question["answer"], question["row"])
        for number, question in enumerate(questions, 1)
    ]
    return Survey(columns, has_row_per_student=False)


LAYOUT: Reader[Sheet, Survey] = Reader(
    "Moodle Feedback analysis", lambda sheet: _find_header(sheet) is not None, read_analysis
)

"""The report on students' comments."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import polars as pl

from groupwork.data.words import natural_key
from groupwork.feedback.posts import SENTIMENTS
from groupwork.feedback.read_first import (
    CONCERN,
    CRITICAL,
    DISAGREES,
    REASONS,
    UNREAD,
    UNSURE,
)
from groupwork.feedback.report.findings import Findings, Recurring
from groupwork.feedback.sentiment.labelling import NO_COMMENT
from groupwork.feedback.tagging.concern import words_of_concern
from groupwork.reports.charts import LOWERS, PALETTE, RAISES, ink_on
from groupwork.reports.page import render

# How many of each reason's comments are in view; the next are folded away, and the rest are in the table.
_IN_VIEW = {CONCERN: 25, CRITICAL: 5, DISAGREES: 3, UNREAD: 3, UNSURE: 3}
_FOLDED = 50
_WHY = {
    CONCERN: (
        "Found by their words, or by likeness to example sentences, so many are harmless. "
        "They are left out of the themes and requests."
    ),
    CRITICAL: "The model is surest that these are complaints, and they say why.",
    DISAGREES: "The words point one way and the picture another, as in irony.",
    UNREAD: (
        "These are in another language, have no words, or rest on a picture. Their words are in no count."
    ),
    UNSURE: "Often mixed comments. Their labels are little better than guesses.",
}


def feedback_page(
    name: str | None,
    table: pl.DataFrame,
    findings: Findings,
    labels: Sequence[str],
    summary: str,
    caution: str | None,
    notes: Sequence[str],
) -> str:
    """`table` is a table of predictions. Without its `text` column, the page holds no student's words."""
    quoting = "text" in table
    fixed = dict(zip(SENTIMENTS, (LOWERS, "#c9ced6", RAISES), strict=True))
    colours = {label: fixed.get(label, PALETTE[(i + 1) % len(PALETTE)]) for i, label in enumerate(labels)}
    themes = [theme for theme in findings.themes if quoting or theme.listed]
    rows = table.to_dicts()
    return render(
        "feedback/report/templates/feedback.html",
        name=name,
        summary=summary,
        caution=caution,
        notes=notes,
        quoting=quoting,
        rows=rows,
        colours=colours,
        ink_on=ink_on,
        overall=_counts(rows),
        splits=_splits(rows),
        themes=themes,
        praised=_most(themes, "positive"),
        criticised=_most(themes, "negative"),
        courses={theme.name: _courses(theme, rows) for theme in themes},
        requests=findings.requests,
        wanted=[asked for asked in findings.requests if asked.theme and asked.posts >= 2][:3],
        asking=len(findings.asking),
        attention=_attention(table),
        concern=CONCERN,
        words_of_concern=words_of_concern,
    )


def _counts(rows: list[dict[str, Any]]) -> Counter[str | None]:
    return Counter(row["predicted"] for row in rows if row["status"] != NO_COMMENT)


def _splits(rows: list[dict[str, Any]]) -> dict[str, dict[str, Counter[str | None]]]:
    """Counts by course, by question, and by question within each course, where there is more than one."""

    def by(column: str, among: list[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
        parts: dict[str, list[dict[str, Any]]] = {}
        for row in among:
            parts.setdefault(row[column] or f"No {column} given", []).append(row)
        return (
            dict(sorted(parts.items(), key=lambda part: natural_key(part[0])))
            if column == "course"
            else parts
        )

    courses, questions = by("course", rows), by("question", rows)
    tables = {"By course": courses, "By question": questions}
    if len(courses) > 1 and len(questions) > 1:
        tables |= {f"{course}, by question": by("question", among) for course, among in courses.items()}
    return {
        title: {part: _counts(among) for part, among in parts.items()}
        for title, parts in tables.items()
        if len(parts) > 1
    }


def _most(themes: list[Recurring], label: str) -> list[Recurring]:
    often = [theme for theme in themes if theme.listed and theme.counts.get(label, 0) >= 2]
    return sorted(often, key=lambda theme: -theme.counts[label])[:3]


def _courses(theme: Recurring, rows: list[dict[str, Any]]) -> list[tuple[str, int]]:
    return Counter(filter(None, (rows[post]["course"] for post in theme.posts))).most_common(4)


def _attention(table: pl.DataFrame) -> list[dict[str, Any]]:
    """Each reason's comments, the plainest cases first. None of concern is left off the page."""
    order = {
        CRITICAL: pl.col("uncertainty"),
        DISAGREES: -pl.col("disagreement"),
        UNSURE: -pl.col("uncertainty"),
    }
    sections = []
    for reason in REASONS:
        key = order.get(reason, pl.col("predicted").ne_missing("negative"))
        rows = table.filter(pl.col("read_first") == reason).sort(key, maintain_order=True)
        listed = rows if reason == CONCERN else rows.head(_FOLDED)
        if len(rows):
            sections.append(
                {
                    "reason": reason,
                    "why": _WHY[reason],
                    "total": len(rows),
                    "first": listed.head(_IN_VIEW[reason]).to_dicts(),
                    "more": listed.slice(_IN_VIEW[reason]).to_dicts(),
                }
            )
    return sections

"""The report on students' comments, as one web page."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from groupwork.data.words import natural_key
from groupwork.feedback.read_first import CONCERN, CRITICAL, DISAGREES, REASONS, UNREAD, UNSURE
from groupwork.feedback.report.contrast import Contrast
from groupwork.feedback.report.findings import Findings, Mention, ThemeSummary
from groupwork.feedback.sentiment.labelling import NO_COMMENT
from groupwork.feedback.sentiment.model import SENTIMENTS
from groupwork.reports.charts import LOWERS, PALETTE, RAISES, ink_on
from groupwork.reports.page import render

Row = dict[str, Any]
_TOP_CHANGES = 3
# How many of each reason's comments are in view, and how many in all are on the page. The table has the rest.
_IN_VIEW = {CONCERN: 25, CRITICAL: 3, DISAGREES: 3, UNREAD: 3, UNSURE: 0}
_MAX_LISTED = 50
_EXPLANATIONS = {
    CONCERN: "The model found these by their meaning, and some will be harmless. They are in no theme.",
    CRITICAL: "The model is surest that these are complaints, and they say why.",
    DISAGREES: "The words point one way and the picture another, as in irony.",
    UNREAD: "These are in another language, have no words, or rest on a picture. They are in no theme.",
    UNSURE: "Often mixed comments. Their labels are little better than guesses.",
}


def feedback_page(
    table: pl.DataFrame,
    findings: Findings,
    contrast: Contrast | None,
    *,
    concerns: Mapping[int, Sequence[str]],
    labels: Sequence[str],
    summary: str,
    caution: str | None,
    name: str | None,
    notes: Sequence[str],
) -> str:
    """Render a table of predictions. Without its `text` column, the page holds no student's words."""
    quoting = "text" in table
    rows = table.with_row_index("post").to_dicts()
    fixed = dict(zip(SENTIMENTS, (LOWERS, "#c9ced6", RAISES), strict=True))
    themes = [theme for theme in findings.themes if quoting or not theme.is_discovered]
    changes = [change for change in findings.changes if quoting or change.name]
    questions = table["question"].drop_nulls().unique(maintain_order=True).to_list()
    return render(
        "feedback/report/templates/feedback.html",
        name=name,
        summary=summary,
        caution=caution,
        notes=notes,
        quoting=quoting,
        rows=rows,
        colours={label: fixed.get(label, PALETTE[(i + 1) % len(PALETTE)]) for i, label in enumerate(labels)},
        ink_on=ink_on,
        questions={question: number for number, question in enumerate(questions, 1)},
        has_courses=table["course"].n_unique() > 1,
        overall=_label_counts(rows),
        breakdowns=_breakdowns(rows),
        requests=table["request"].sum(),
        changes=changes,
        top_changes=[change for change in changes if change.students > 1][:_TOP_CHANGES],
        themes=themes,
        theme_numbers={theme.name: number for number, theme in enumerate(themes, 1)},
        without_theme=findings.without_theme,
        praised=_most_often(themes, "positive"),
        criticised=_most_often(themes, "negative"),
        contrast=contrast,
        read_first=_read_first(table.with_row_index("post")),
        concern=CONCERN,
        concerns=concerns,
        by_question=lambda mentions: _by_question(mentions, rows, questions),
        highlighted=_highlighted,
    )


def _label_counts(rows: list[Row]) -> Counter[str | None]:
    """The comments by label, with None for those that were not read."""
    return Counter(row["predicted"] for row in rows if row["status"] != NO_COMMENT)


def _breakdowns(rows: list[Row]) -> dict[str, dict[str, Counter[str | None]]]:
    """Label counts by course, by question, and by question within each course, where there are several."""

    def grouped(column: str, among: list[Row]) -> dict[str, list[Row]]:
        groups: dict[str, list[Row]] = {}
        for row in among:
            groups.setdefault(row[column] or f"No {column} given", []).append(row)
        return groups

    courses = dict(sorted(grouped("course", rows).items(), key=lambda item: natural_key(item[0])))
    questions = grouped("question", rows)
    tables = {"By course": courses, "By question": questions}
    if len(courses) > 1 and len(questions) > 1:
        tables |= {f"{course}, by question": grouped("question", among) for course, among in courses.items()}
    return {
        title: {name: _label_counts(among) for name, among in groups.items()}
        for title, groups in tables.items()
        if len(groups) > 1
    }


def _most_often(themes: list[ThemeSummary], label: str) -> list[ThemeSummary]:
    """The three listed themes that have this label most often, and at least twice."""
    often = [theme for theme in themes if not theme.is_discovered and theme.counts.get(label, 0) >= 2]
    return sorted(often, key=lambda theme: -theme.counts[label])[:3]


def _by_question(
    mentions: Iterable[Mention], rows: list[Row], questions: list[str]
) -> dict[str | None, list[Mention]]:
    """The mentions under their questions, with requests first and then complaints."""
    groups: dict[str | None, list[Mention]] = {question: [] for question in [*questions, None]}
    for mention in sorted(mentions, key=lambda m: (not m.is_request, m.label != "negative")):
        groups[rows[mention.post]["question"]].append(mention)
    return {question: group for question, group in groups.items() if group}


def _highlighted(text: str, sentences: Sequence[str]) -> list[tuple[str, bool]]:
    """A comment in pieces, each with whether it is one of these sentences. None is, if they are all of it."""
    pieces, rest = [], text
    for sentence in sentences:
        before, match, after = rest.partition(sentence)
        if match:
            pieces += [(before, False), (match, True)]
            rest = after
    pieces.append((rest, False))
    has_more = any(any(map(str.isalpha, piece)) for piece, is_marked in pieces if not is_marked)
    return pieces if has_more else [(text, False)]


def _read_first(table: pl.DataFrame) -> list[dict[str, Any]]:
    """Each reason's comments, the plainest cases first. None of concern is left off the page."""
    orders = {
        CRITICAL: pl.col("uncertainty"),
        DISAGREES: -pl.col("disagreement"),
        UNSURE: -pl.col("uncertainty"),
    }
    sections = []
    for reason in REASONS:
        order = orders.get(reason, pl.col("predicted").ne_missing("negative"))
        rows = table.filter(pl.col("read_first") == reason).sort(order, maintain_order=True)
        listed = rows if reason == CONCERN else rows.head(_MAX_LISTED)
        if len(rows):
            sections.append(
                {
                    "reason": reason,
                    "explanation": _EXPLANATIONS[reason],
                    "total": len(rows),
                    "in_view": listed.head(_IN_VIEW[reason]).to_dicts(),
                    "folded": listed.slice(_IN_VIEW[reason]).to_dicts(),
                }
            )
    return sections

"""A table of comments with each one's sentiment, or the reason that it has none."""

import numpy as np
import polars as pl

from groupwork.feedback.posts import Feedback, Post
from groupwork.feedback.questions import implied_label, own_words
from groupwork.feedback.read_first import SURE, reasons_to_read
from groupwork.feedback.readers.survey_columns import is_no_comment
from groupwork.feedback.sentiment.model import Reader
from groupwork.feedback.text import language, spelled_out, unstretched

READ, PICTURE_ONLY, NO_COMMENT = "read", "picture only", "no comment"
OTHER_LANGUAGE, NO_WORDS, NOT_READ = "other language", "no words", "not read"
BY_QUESTION = "by question"


def predict_posts(feedback: Feedback, model: Reader) -> pl.DataFrame:
    """A row for each post. `predicted` is null where `status` says that nothing could be read."""
    texts = list(map(own_words, feedback.table["question"], (post.text for post in feedback.posts)))
    of_text = {text: _text_status(text, model) for text in set(texts)}
    statuses, shown = [], []
    for post, text, named in zip(feedback.posts, texts, feedback.table["image"], strict=True):
        status, picture = of_text[text], post.image if model.reads_pictures else None
        shown.append(Post(unstretched(text) if status == READ else "", picture))
        if status == NO_COMMENT and named:
            status = READ if picture else NOT_READ
        statuses.append(PICTURE_ONLY if picture and status != READ else status)
    rows = [i for i, post in enumerate(shown) if post.text or post.image]
    reading = model.read([shown[i] for i in rows])

    def column(values: np.ndarray) -> pl.Series:
        found = pl.Series(values)
        return (
            pl.Series([None] * len(shown), dtype=found.dtype).scatter(rows, found)
            if rows
            else found.extend_constant(None, len(shown))
        )

    table = feedback.table.drop("label", "split").with_columns(
        status=pl.Series(statuses, dtype=pl.String),
        predicted=column(model.labels_[reading.predicted]),
        uncertainty=column(reading.uncertainty.round(4)),
        disagreement=column(reading.disagreement.round(4)),
        **{
            f"p_{label}": column(reading.probabilities[:, i].round(4))
            for i, label in enumerate(model.labels_)
        },
    )
    if {"negative", "positive"} <= set(model.labels_):
        table = _heeding_questions(table, model.labels_.tolist())
    return table.with_columns(reasons_to_read(table))


def _heeding_questions(table: pl.DataFrame, labels: list[str]) -> pl.DataFrame:
    """Bare answers take their question's label. The model's numbers, of the answer alone, are dropped."""

    def label(question: str | None, text: str, status: str, predicted: str, doubt: float) -> str | None:
        if status != READ and not (status == NO_COMMENT and "nothing" in text.lower()):
            return None
        if status == READ and own_words(question, text) != text:
            return None
        found = implied_label(question, text, predicted == "negative" and doubt <= SURE)
        return found if found in labels else None

    rows = table.select("question", pl.col("text").fill_null(""), "status", "predicted", "uncertainty")
    implied = pl.Series([label(*row) for row in rows.iter_rows()], dtype=pl.String)
    bare = pl.lit(implied).is_not_null() & pl.col("image").is_null()
    numbers = ["uncertainty", "disagreement", *(f"p_{name}" for name in labels)]
    return table.with_columns(
        *(pl.when(~bare).then(pl.col(name)) for name in numbers),
        status=pl.when(bare).then(pl.lit(BY_QUESTION)).otherwise("status"),
        predicted=pl.when(bare).then(implied).otherwise("predicted"),
    )


def _text_status(text: str, model: Reader) -> str:
    if is_no_comment(text):
        return NO_COMMENT
    if not model.reads_text:
        return NOT_READ
    found = language(spelled_out(text))
    return NO_WORDS if found is None else READ if found in model.languages_ else OTHER_LANGUAGE

"""Give each post of a table its sentiment, or a status that says why it has none."""

from typing import Any

import polars as pl
from numpy.typing import NDArray

from groupwork.feedback.posts import Feedback, Post
from groupwork.feedback.questions import implied_label, without_nothing_to_change
from groupwork.feedback.readers.columns import is_no_comment
from groupwork.feedback.readers.survey import TRAINING_COLUMNS
from groupwork.feedback.sentiment.model import SentimentModel
from groupwork.feedback.text import detect_language, spell_out, unstretch

# The values of the column `status`. docs/feedback.md explains them.
READ, BY_QUESTION, PICTURE_ONLY, NO_COMMENT = "read", "by question", "picture only", "no comment"
OTHER_LANGUAGE, NO_WORDS, NOT_READ = "other language", "no words", "not read"
# At this uncertainty or less, a label counts as clear.
CONFIDENT = 0.2


def label_posts(feedback: Feedback, model: SentimentModel) -> pl.DataFrame:
    """The posts' table with `status`, `predicted`, `uncertainty`, `disagreement` and each `p_LABEL`.

    `predicted` is null where nothing could be read.
    """
    questions, image_names = feedback.table["question"], feedback.table["image"]
    texts = list(map(without_nothing_to_change, questions, (post.text for post in feedback.posts)))
    text_status = {text: _text_status(text, model) for text in set(texts)}
    statuses, readable = [], {}
    for position, (post, text, image_name) in enumerate(zip(feedback.posts, texts, image_names, strict=True)):
        status, picture = text_status[text], post.image if model.reads_pictures else None
        if status == READ or picture:
            readable[position] = Post(unstretch(text) if status == READ else "", picture)
        if status == NO_COMMENT and image_name:
            status = READ if picture else NOT_READ
        statuses.append(PICTURE_ONLY if picture and status != READ else status)
    sentiments = model.predict_in_detail(readable.values())

    def with_gaps(values: NDArray[Any]) -> pl.Series:
        """The readable posts' values in their own rows, and null in the rest."""
        given = pl.Series(values)
        empty = given.clear(len(texts))
        return empty.scatter(list(readable), given) if readable else empty

    probabilities = zip(model.labels_, sentiments.probabilities.T, strict=True)
    table = feedback.table.drop(TRAINING_COLUMNS).with_columns(
        status=pl.Series(statuses, dtype=pl.String),
        predicted=with_gaps(model.labels_[sentiments.predicted]),
        uncertainty=with_gaps(sentiments.uncertainty.round(4)),
        disagreement=with_gaps(sentiments.disagreement.round(4)),
        **{f"p_{label}": with_gaps(column.round(4)) for label, column in probabilities},
    )
    if {"negative", "positive"} <= set(model.labels_):
        return _with_implied_labels(table, model.labels_.tolist())
    return table


def _with_implied_labels(table: pl.DataFrame, labels: list[str]) -> pl.DataFrame:
    """Give each bare answer, such as "The exams", the label that its question implies.

    The model's numbers for such an answer describe it without its question, so they are dropped.
    """

    def label(question: str | None, text: str, status: str, predicted: str, uncertainty: float) -> str | None:
        if status != READ and not (status == NO_COMMENT and "nothing" in text.lower()):
            return None
        if status == READ and without_nothing_to_change(question, text) != text:
            return None
        implied = implied_label(question, text, predicted == "negative" and uncertainty <= CONFIDENT)
        return implied if implied in labels else None

    rows = table.select("question", pl.col("text").fill_null(""), "status", "predicted", "uncertainty")
    implied = pl.Series([label(*row) for row in rows.iter_rows()], dtype=pl.String)
    is_bare = pl.lit(implied).is_not_null() & pl.col("image").is_null()
    numbers = ["uncertainty", "disagreement", *(f"p_{name}" for name in labels)]
    return table.with_columns(
        *(pl.when(~is_bare).then(pl.col(name)) for name in numbers),
        status=pl.when(is_bare).then(pl.lit(BY_QUESTION)).otherwise("status"),
        predicted=pl.when(is_bare).then(implied).otherwise("predicted"),
    )


def _text_status(text: str, model: SentimentModel) -> str:
    if is_no_comment(text):
        return NO_COMMENT
    if not model.reads_text:
        return NOT_READ
    language = detect_language(spell_out(text))
    if language is None:
        return NO_WORDS
    return READ if language in model.languages_ else OTHER_LANGUAGE

"""Why a person should read a comment, and not leave it to the counts."""

import polars as pl

from groupwork.feedback.sentiment.labelling import BY_QUESTION, CONFIDENT, NO_COMMENT, READ

CONCERN = "May be about safety, distress, fair treatment or access"
CRITICAL = "Clearly negative, with detail"
DISAGREES = "Text and picture disagree"
UNREAD = "Could not be read by the model"
UNSURE = "The model is unsure"
_MIN_DETAIL_WORDS, _MIN_DISAGREEMENT, _MIN_UNCERTAINTY = 12, 0.5, 0.55

# Each reason's test on the table of predictions, the weightiest first.
REASONS = {
    CONCERN: pl.col("concern"),
    CRITICAL: (pl.col("predicted") == "negative")
    & (pl.col("uncertainty") <= CONFIDENT)
    & (pl.col("text").str.count_matches(r"\S+") >= _MIN_DETAIL_WORDS),
    DISAGREES: pl.col("disagreement") >= _MIN_DISAGREEMENT,
    UNREAD: ~pl.col("status").is_in([READ, BY_QUESTION, NO_COMMENT]),
    UNSURE: pl.col("uncertainty") >= _MIN_UNCERTAINTY,
}


def reason_to_read() -> pl.Expr:
    """Each row's weightiest reason, or null."""
    return pl.coalesce(pl.when(test).then(pl.lit(reason)) for reason, test in REASONS.items())

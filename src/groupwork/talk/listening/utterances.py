"""What each utterance does, and whether it may be off the topic or hostile."""

from dataclasses import dataclass, fields

import numpy as np
import polars as pl

from groupwork.data.study import TASK
from groupwork.talk.listening.text import embed, plain_words

JUDGEMENTS = {
    "code": pl.String,
    "confidence": pl.Float64,
    "gives_reason": pl.Boolean,
    "p_off_topic": pl.Float64,
    "p_hostile": pl.Float64,
}
# With fewer words than this, an utterance ("yeah, that one") has no subject of its own.
FEWEST_WORDS = 4


@dataclass(frozen=True, slots=True)
class Utterance:
    """One row of `judge_utterances`. The judgements are None where no words were found or understood.

    One that is not `transcribed` was passed over, as when live microphones' words are sampled.
    """

    student: str
    start_s: float
    end_s: float
    text: str | None
    code: str | None
    gives_reason: bool | None
    p_off_topic: float | None
    p_hostile: float | None
    words: int
    transcribed: bool = True

    @property
    def has_content(self) -> bool:
        return self.words >= FEWEST_WORDS


def judge_utterances(utterances: pl.DataFrame, topics: dict[tuple[str, str], str | None]) -> pl.DataFrame:
    """Add the `JUDGEMENTS` to English utterances, which are in order of time within each task.

    `topics` has each (group, task)'s assignment, if it is known. An utterance with no words gets nulls.
    """
    # These bring SciPy and scikit-learn, which the classroom app starts without.
    from groupwork.talk.coding.ready import ready_codes
    from groupwork.talk.listening.hostility import hostile_probabilities
    from groupwork.talk.listening.off_topic import off_topic_probabilities

    if utterances.is_empty():
        return unjudged(utterances)
    texts = [plain_words(text) for text in utterances["text"]]
    embeddings, words = embed(texts), np.array([len(text.split()) for text in texts])
    off_topic = np.zeros(len(texts))
    for group, task, rows in utterances.with_row_index().group_by(TASK).agg("index").iter_rows():
        off_topic[rows] = off_topic_probabilities(embeddings[rows], words[rows], topics.get((group, task)))
    judged = utterances.with_columns(
        *ready_codes(utterances).select(
            "code", "gives_reason", confidence=pl.max_horizontal("^p_.*$").round(3)
        ),
        p_off_topic=off_topic.round(4),
        p_hostile=hostile_probabilities(texts, embeddings).round(4),
    )
    has_words = pl.Series(words > 0)
    return judged.select(*utterances.columns, *(pl.when(has_words).then(pl.col(name)) for name in JUDGEMENTS))


def unjudged(utterances: pl.DataFrame) -> pl.DataFrame:
    """The utterances with empty `JUDGEMENTS`, for talk that the text models cannot read."""
    return utterances.with_columns(pl.lit(None, kind).alias(name) for name, kind in JUDGEMENTS.items())


def as_utterances(judged: pl.DataFrame) -> list[Utterance]:
    """The rows of `judge_utterances` or `unjudged` as objects."""
    rows = judged.select(
        field.name for field in fields(Utterance) if field.name not in ("words", "transcribed")
    )
    return [
        Utterance(**row, words=len(plain_words(row["text"]).split())) for row in rows.iter_rows(named=True)
    ]

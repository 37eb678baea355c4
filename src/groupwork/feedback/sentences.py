"""A table of comments as sentences, each with its sentiment, themes and request.

Sentences are read one by one, since "Great labs. Unfair exam." says two things.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats
from groupwork.feedback.questions import asks_for_change, without_nothing_to_change
from groupwork.feedback.readers.columns import is_no_comment
from groupwork.feedback.sentiment.labelling import BY_QUESTION, NO_COMMENT, READ
from groupwork.feedback.sentiment.model import SentimentModel
from groupwork.feedback.tagging.classifier import classify, has_grave_phrase
from groupwork.feedback.tagging.corrections import correction_features
from groupwork.feedback.tagging.features import topic_vectors
from groupwork.feedback.tagging.themes import BUILT_IN, Theme, matches_table
from groupwork.feedback.tagging.training_examples import named_changes
from groupwork.feedback.text import ENGLISH, detect_language, spell_out, split_sentences, unstretch
from groupwork.learning.cache import Vectors

_BATCH = 4096
# The margin of a tag that a rule gives. A user's corrections can still outweigh it.
_RULE_MARGIN = 0.2
# A theme that the classifier does not know starts this far below its threshold, plus a little for being
# close to the theme's name. That little decides which sentence of a corrected comment is about the theme.
_UNKNOWN_MARGIN, _NAME_WEIGHT = -0.3, 0.1


@dataclass(frozen=True, eq=False)
class Sentences:
    """The sentences that count towards themes and requests, and the comments of concern, which do not.

    Attributes:
        table: A row for each sentence. `post` is its comment's position in the table of posts. `text` is as
            written and `spelled` as the encoders get it. `label` is its sentiment, and `change`
            is the named change that it is about, if any.
        themes: The themes that were looked for.
        margins: (sentences, themes + 1), above 0 where a sentence has a theme or, in the last column, is a
            request.
        vectors: The sentences' topic vectors.
        concerns: By position, each comment of concern, with the sentences that made it so.
    """

    table: pl.DataFrame
    themes: Sequence[Theme]
    margins: Floats
    vectors: Vectors
    concerns: dict[int, list[str]]

    def tagged(self) -> pl.DataFrame:
        """The table with `themes`, a list of names, and `request`. Only a request keeps its `change`."""
        has, names = self.margins > 0, np.array([theme.name for theme in self.themes])
        themes = [names[row].tolist() for row in has[:, :-1]]
        # A change is listed under its theme, so a sentence that was corrected out of that theme has none.
        changes = [
            change if change and is_request and BUILT_IN[named_changes()[change]] in own else None
            for change, is_request, own in zip(self.table["change"], has[:, -1], themes, strict=True)
        ]
        return self.table.with_columns(
            themes=pl.Series(themes, dtype=pl.List(pl.String)),
            request=pl.Series(has[:, -1]),
            change=pl.Series(changes, dtype=pl.String),
        )


def read_sentences(posts: pl.DataFrame, model: SentimentModel, themes: Sequence[Theme]) -> Sentences:
    """Split and tag the English comments in a table from `label_posts`. `themes` start with the built-in."""
    table = _split(posts)
    # A batch at a time, since encodings and kernels take far more memory than the results.
    batches = [_read_batch(batch, model, themes) for batch in list(table.iter_slices(_BATCH)) or [table]]
    tables, margins, vectors = zip(*batches, strict=True)
    table = pl.concat(tables)
    concerns: dict[int, list[str]] = {
        # This also finds a few words that were taken for another language.
        post: []
        for post, text in enumerate(posts["text"])
        if text and has_grave_phrase(text)
    }
    for post, text in table.filter("is_concern").select("post", "text").iter_rows():
        concerns.setdefault(post, []).append(text)
    counted = (table["is_read"] & ~table["post"].is_in(list(concerns))).to_numpy()
    table = table.filter(counted).select("post", "text", "spelled", "label", "change")
    return Sentences(table, themes, np.vstack(margins)[counted], np.vstack(vectors)[counted], concerns)


def _split(posts: pl.DataFrame) -> pl.DataFrame:
    rows = []
    answered = posts.with_row_index().filter(pl.col("status") != NO_COMMENT, pl.col("text").is_not_null())
    columns = answered.select("index", "text", "question", "status", "predicted")
    for post, text, question, status, predicted in columns.iter_rows():
        rest = without_nothing_to_change(question, text)
        if detect_language(spell_out(rest)) != ENGLISH:
            continue
        is_read, is_prompted = status in (READ, BY_QUESTION), asks_for_change(question) and rest == text
        implied = predicted if status == BY_QUESTION else None
        rows += [
            (post, sentence, spell_out(unstretch(sentence)), is_read, is_prompted, implied)
            for sentence in split_sentences(rest)
            if not is_no_comment(sentence)
        ]
    schema = {"post": int, "text": str, "spelled": str, "is_read": bool, "is_prompted": bool, "label": str}
    return pl.DataFrame(rows, schema, orient="row")


def _read_batch(
    table: pl.DataFrame, model: SentimentModel, themes: Sequence[Theme]
) -> tuple[pl.DataFrame, Floats, Vectors]:
    """The table with each sentence's sentiment, change and concern; their margins; and their vectors."""
    texts = table["spelled"].to_list()
    scores, sentiments = classify(texts), model.predict_in_detail(texts)
    table = table.with_columns(
        label=pl.col("label").fill_null(pl.Series(model.labels_[sentiments.predicted], dtype=pl.String)),
        change=pl.Series(scores.changes, dtype=pl.String),
        is_concern=pl.Series(scores.is_concern),
    )
    names = [theme.name for theme in themes]
    to_own_names = scores.vectors @ topic_vectors(names[len(BUILT_IN) :]).T
    margins = np.column_stack(
        [scores.theme_margins, _UNKNOWN_MARGIN + _NAME_WEIGHT * to_own_names, scores.request_margins]
    ).astype(float)
    by_rule = np.zeros(margins.shape, bool)
    # Under "What could be improved?", anything but praise is a request.
    by_rule[:, -1] = (table["is_prompted"] & (table["label"] != "positive")).to_numpy()
    for row in np.flatnonzero(by_rule[:, -1] | (margins[:, -1] > 0)):
        if change := scores.changes[row]:
            by_rule[row, list(BUILT_IN).index(named_changes()[change])] = True
    margins[by_rule] = margins[by_rule].clip(min=_RULE_MARGIN)
    if model.corrections_ and texts:
        columns = [*map(names.index, model.corrections_.themes), -1]
        margins[:, columns] += correction_features(texts, scores.vectors) @ model.corrections_.weights
    for column, theme in enumerate(themes):
        margins[matches_table(theme, table["text"].to_list(), scores.vectors), column] = _RULE_MARGIN
    return table, margins, scores.vectors

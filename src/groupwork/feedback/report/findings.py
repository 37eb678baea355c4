"""What a set of comments adds up to: its themes, and the changes that students ask for.

Every count is of comments, and comes from the same tagged sentences as the table's columns.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from groupwork.data.arrays import Ints
from groupwork.feedback.report.clustering import most_typical_first, paraphrase_groups, topic_words
from groupwork.feedback.sentences import Sentences
from groupwork.feedback.sentiment.model import SentimentModel
from groupwork.feedback.tagging.themes import BUILT_IN
from groupwork.feedback.tagging.training_examples import named_changes

_MAX_DISCOVERED_THEMES, _MAX_UNNAMED_CHANGES = 5, 20


@dataclass(frozen=True)
class Mention:
    """What one comment says on one theme or change.

    Attributes:
        post: The comment's position in the table of predictions.
        sentences: Its sentences on the subject.
        label: Their sentiment. Praise with blame counts as neutral.
        is_request: Whether any of them asks for something.
    """

    post: int
    sentences: tuple[str, ...]
    label: str
    is_request: bool


@dataclass(frozen=True)
class ThemeSummary:
    """A theme's comments. A theme that `is_discovered` is on no list, and is named by a word of theirs."""

    name: str
    mentions: tuple[Mention, ...]
    action: str | None = None
    is_discovered: bool = False

    @property
    def posts(self) -> tuple[int, ...]:
        """The comments' positions in the table of predictions."""
        return tuple(mention.post for mention in self.mentions)

    @property
    def counts(self) -> dict[str, int]:
        """How many of the comments have each label, going by what they say on this theme."""
        return dict(Counter(mention.label for mention in self.mentions))

    @property
    def requests(self) -> int:
        """How many of the comments ask for something on this theme."""
        return sum(mention.is_request for mention in self.mentions)


@dataclass(frozen=True)
class Change:
    """One thing that students ask for.

    Attributes:
        name: Such as "Slow down". None if the requests only resemble each other, and so need a quote.
        theme: The theme that all the requests have, if there is one.
        mentions: The comments that ask for it, the most typical first.
        students: How many rows of the spreadsheet they come from. One row may answer several questions.
    """

    name: str | None
    theme: str | None
    mentions: tuple[Mention, ...]
    students: int


@dataclass(frozen=True, eq=False)
class Findings:
    """The `themes` and `changes`, the commonest first, and the comments that have no theme."""

    themes: list[ThemeSummary]
    changes: list[Change]
    without_theme: ThemeSummary


def summarise(posts: pl.DataFrame, sentences: Sentences, model: SentimentModel) -> Findings:
    """Gather the sentences of a table of predictions by theme and by change."""
    table = sentences.tagged()
    has_theme = sentences.margins[:, :-1] > 0
    themes = [
        ThemeSummary(theme.name, _mentions(table.filter(column)), theme.action)
        for theme, column in zip(sentences.themes, has_theme.T, strict=True)
        if column.any()
    ]
    no_theme = np.flatnonzero(~has_theme.any(axis=1))
    themes += [
        ThemeSummary(f"\u201c{word}\u201d", _mentions(table[rows]), is_discovered=True)
        for word, rows in _discover_topics(sentences, no_theme, model).items()
    ]
    placed = list({post for theme in themes for post in theme.posts})
    return Findings(
        sorted(themes, key=lambda theme: -len(theme.mentions)),
        _changes(posts, table, sentences),
        ThemeSummary("No theme", _mentions(table.filter(~pl.col("post").is_in(placed)))),
    )


def _mentions(sentences: pl.DataFrame) -> tuple[Mention, ...]:
    """One mention for each comment among these tagged sentences, in their order."""
    comments = sentences.group_by("post", maintain_order=True).agg("text", "label", pl.col("request").any())
    return tuple(
        Mention(post, tuple(texts), _overall_label(set(labels)), is_request)
        for post, texts, labels, is_request in comments.iter_rows()
    )


def _overall_label(labels: set[str]) -> str:
    polar = labels - {"neutral"}
    return "neutral" if not polar or polar == {"negative", "positive"} else min(polar)


def _changes(posts: pl.DataFrame, table: pl.DataFrame, sentences: Sentences) -> list[Change]:
    """The named changes that anyone asks for, and other requests that several comments make."""
    student_of = posts.select("course", "row").rows()

    def change(name: str | None, theme: str | None, rows: Ints) -> Change:
        typical = table[most_typical_first(sentences.vectors, rows)]
        # A good quote is neither a fragment nor a page, and says what it wants.
        is_awkward = ~pl.col("text").str.len_chars().is_between(20, 200)
        mentions = _mentions(typical.sort(is_awkward, maintain_order=True))
        return Change(name, theme, mentions, len({student_of[mention.post] for mention in mentions}))

    changes = [
        change(name, BUILT_IN[key], rows)
        for name, key in named_changes().items()
        if len(rows := np.flatnonzero(table["change"].eq_missing(name)))
    ]
    unnamed = np.flatnonzero(table["request"] & table["change"].is_null())
    for group in paraphrase_groups(sentences.vectors[unnamed], _MAX_UNNAMED_CHANGES):
        shared = np.flatnonzero((sentences.margins[unnamed[group], :-1] > 0).all(axis=0))
        candidate = change(None, sentences.themes[shared[0]].name if len(shared) else None, unnamed[group])
        if candidate.students > 1:
            changes.append(candidate)
    return sorted(changes, key=lambda change: (-change.students, -len(change.mentions)))


def _discover_topics(sentences: Sentences, rows: Ints, model: SentimentModel) -> dict[str, Ints]:
    """Topics that recur among these rows of sentences, each as the word that names it and its rows."""
    post_of = sentences.table["post"].to_numpy()
    min_comments = max(3, len(np.unique(post_of)) // 200)
    texts = sentences.table["text"].gather(rows).to_list()
    candidates = dict(islice(topic_words(texts, sentences.vectors[rows], min_comments).items(), 100))
    # A word that is praise or blame on its own, such as "brilliant", is no topic.
    probabilities = model.predict_in_detail(candidates).probabilities
    polarity = probabilities[:, np.isin(model.labels_, ["negative", "positive"])].max(axis=1, initial=0)
    topics, is_taken = {}, np.zeros(len(rows), bool)
    for (word, own), polar in zip(candidates.items(), polarity, strict=True):
        if polar < 0.75 and is_taken[own].mean() < 0.5 and len(set(post_of[rows[own]])) >= min_comments:
            is_taken[own] = True
            topics[word] = rows[own]
    return dict(islice(topics.items(), _MAX_DISCOVERED_THEMES))

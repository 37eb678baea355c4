"""What a set of comments comes to: recurring themes, and what students ask for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from groupwork.data.arrays import Ints, Mask
from groupwork.feedback.questions import asks_for_change, own_words
from groupwork.feedback.read_first import CONCERN, is_request
from groupwork.feedback.readers.survey_columns import is_no_comment
from groupwork.feedback.sentiment.labelling import BY_QUESTION, READ
from groupwork.feedback.sentiment.model import Reader
from groupwork.feedback.tagging import themes as topics
from groupwork.feedback.tagging.themes import Theme
from groupwork.feedback.text import sentences, spelled_out
from groupwork.learning.cache import Vectors

FEWEST = 2
_OWN_THEMES, _REQUESTS, _QUOTES = 5, 50, 2


@dataclass(frozen=True)
class Quote:
    """A sentence, and the position of its comment in the table of predictions."""

    text: str
    post: int


@dataclass(frozen=True)
class Recurring:
    """A theme's comments. `counts` and `typical` go by the label of what each says on this theme."""

    name: str
    posts: tuple[int, ...]
    counts: dict[str, int]
    typical: dict[str, list[Quote]]
    requests: int
    action: str | None = None
    listed: bool = True


@dataclass(frozen=True)
class Requests:
    """What is asked for on one theme, or on none. Each of the `alike` asks for much the same thing."""

    theme: str | None
    posts: int
    alike: list[list[Quote]]


@dataclass(frozen=True, eq=False)
class Findings:
    """Themes and requests, the commonest first. `asking` has the position of every comment with a request."""

    themes: list[Recurring]
    requests: list[Requests]
    asking: frozenset[int]


@dataclass(frozen=True, eq=False)
class _Sentences:
    quotes: list[Quote]
    vectors: Vectors
    labels: list[str]
    sure: Mask
    asks: Mask
    themes: list[int]

    def one_each(self, rows: Ints) -> list[int]:
        """The first of the rows from each comment."""
        first: dict[int, int] = {}
        for row in rows.tolist():
            first.setdefault(self.quotes[row].post, row)
        return list(first.values())

    def flaws(self, row: int) -> tuple[bool, bool, bool]:
        """A quote should show its label plainly, keep to one theme, and be neither a fragment nor a page."""
        return not self.sure[row], self.themes[row] > 1, not 30 <= len(self.quotes[row].text) <= 220

    def requests(self, theme: str | None, rows: Ints) -> Requests:
        groups = topics.alike_groups(self.vectors[rows], 1, _REQUESTS)
        alike = [[self.quotes[row] for row in self.one_each(rows[group])] for group in groups]
        return Requests(theme, len(self.one_each(rows)), sorted(alike, key=len, reverse=True))

    def recurring(self, theme: Theme, rows: Ints, listed: bool) -> Recurring:
        said: dict[int, set[str]] = {}
        for row in rows.tolist():
            said.setdefault(self.quotes[row].post, set()).add(self.labels[row])
        typical = {}
        for label in sorted({self.labels[row] for row in rows}):
            own = topics.most_typical(self.vectors, rows[[self.labels[row] == label for row in rows]])
            different = {
                self.quotes[row].text.casefold(): self.quotes[row] for row in sorted(own, key=self.flaws)[:20]
            }
            typical[label] = list(different.values())[:_QUOTES]
        asking = {self.quotes[row].post for row in rows if self.asks[row]}
        counts = Counter(map(_overall, said.values()))
        return Recurring(theme.name, tuple(said), dict(counts), typical, len(asking), theme.action, listed)


def _overall(labels: set[str]) -> str:
    """One label for a comment's sentences on a theme: praise with blame is mixed, which counts as neutral."""
    leaning = labels - {"neutral"}
    return "neutral" if not leaning or leaning == {"negative", "positive"} else min(leaning)


def find(table: pl.DataFrame, model: Reader, themes: Sequence[Theme]) -> Findings:
    """Sentences are read one by one, since "Great labs. Unfair exam." says two things.

    Comments of concern are left out, so that none is shown as typical or as a request.
    """
    read = table.with_row_index().filter(
        pl.col("status").is_in([READ, BY_QUESTION]), pl.col("read_first").ne_missing(CONCERN)
    )
    implied = dict(read.filter(status=BY_QUESTION).select("index", "predicted").iter_rows())
    quotes, prompted = [], []
    for post, text, question in read.select("index", "text", "question").iter_rows():
        said = own_words(question, text or "")
        own = [Quote(sentence, post) for sentence in sentences(said) if not is_no_comment(sentence)]
        quotes += own
        prompted += [asks_for_change(question) and said == text] * len(own)
    texts = [quote.text for quote in quotes]
    vectors = topics.meanings([spelled_out(text) for text in texts])
    has = topics.match_themes(texts, vectors, themes)
    own_topics = _unlisted(quotes, vectors, np.flatnonzero(~has.any(axis=1)), model, max(3, len(read) // 200))
    worded, prompt = np.array([is_request(text) for text in texts], bool), np.array(prompted, bool)
    # Reading is the slow part, so a sentence that the findings cannot show goes without a label.
    shown = np.unique(np.hstack([np.flatnonzero(has.any(axis=1) | worded | prompt), *own_topics.values()]))
    reading = model.read([texts[row] for row in shown])
    labels, sure = np.full(len(texts), "", object), np.zeros(len(texts), bool)
    for row, label in zip(shown, model.labels_[reading.predicted].tolist(), strict=True):
        labels[row] = implied.get(quotes[row].post, label)
    sure[shown] = reading.uncertainty < 0.25
    # "I wish she taught all my classes" is praise.
    praise = labels == "positive"
    asks = (worded & ~(sure & praise)) | (prompt & ~praise)
    found = _Sentences(quotes, vectors, labels.tolist(), sure, asks, has.sum(axis=1).tolist())

    recurring = [found.recurring(theme, np.flatnonzero(has[:, i]), True) for i, theme in enumerate(themes)]
    recurring += [
        found.recurring(Theme(f"\u201c{word}\u201d"), rows, False) for word, rows in own_topics.items()
    ]
    kept = [theme for theme in recurring if len(theme.posts) >= (1 if theme.action else FEWEST)]
    asking = np.flatnonzero(asks)
    # A request on several themes stands once, under the one whose name it is most like.
    names = topics.meanings([theme.name for theme in themes])
    home = np.where(has.any(axis=1), np.where(has, vectors @ names.T, -1).argmax(axis=1), -1)
    requests = [
        found.requests(themes[i].name if i >= 0 else None, asking[home[asking] == i])
        for i in np.unique(home[asking])
    ]
    return Findings(
        sorted(kept, key=lambda theme: -len(theme.posts)),
        sorted(requests, key=lambda asked: (asked.theme is None, -asked.posts)),
        frozenset(quotes[row].post for row in asking),
    )


def _unlisted(
    quotes: list[Quote], vectors: Vectors, rest: Ints, model: Reader, fewest: int
) -> dict[str, Ints]:
    """Topics that recur among the sentences without a theme, each as its word and its rows."""
    texts = [quotes[row].text for row in rest]
    words = dict(islice(topics.recurring_words(texts, vectors[rest], fewest).items(), 100))
    # A word that is praise or blame on its own, such as "brilliant", is no topic.
    reading, taken = model.read(words), np.zeros(len(rest), bool)
    leaning = reading.probabilities[:, np.isin(model.labels_, ["negative", "positive"])].max(
        axis=1, initial=0
    )
    named = {}
    for (word, rows), lean in zip(words.items(), leaning, strict=True):
        if (
            lean < 0.75
            and taken[rows].mean() < 0.5
            and len({quotes[row].post for row in rest[rows]}) >= fewest
        ):
            taken[rows] = True
            named[word] = rest[rows]
    return dict(islice(named.items(), _OWN_THEMES))

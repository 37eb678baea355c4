"""Training on a user's table: sentiment from `label`, and corrections from `themes` and `request`."""

from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
import polars as pl

from groupwork.data.arrays import Floats
from groupwork.data.errors import Faults, InputError
from groupwork.data.words import normalise_name
from groupwork.feedback.posts import Feedback, Post
from groupwork.feedback.readers.columns import is_no_comment
from groupwork.feedback.sentences import read_sentences
from groupwork.feedback.sentiment.cases import sentiment_cases
from groupwork.feedback.sentiment.labelling import label_posts
from groupwork.feedback.sentiment.model import SentimentModel
from groupwork.feedback.sentiment.stacked import Stacked
from groupwork.feedback.tagging.corrections import Corrections, correction_features, learn_corrections
from groupwork.feedback.tagging.themes import BUILT_IN, MAX_THEMES, full_name, read_themes
from groupwork.learning.cases import Cases
from groupwork.learning.estimator import as_inputs
from groupwork.learning.experiment import Experiment
from groupwork.learning.scores import Evaluation

_YES_OR_NO = dict.fromkeys(("true", "yes", "y", "1", "x"), 1) | dict.fromkeys(("false", "no", "n", "0"), 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class FeedbackExperiment(Experiment[SentimentModel]):
    """An experiment on sentiment, whose `train` also learns any corrections of themes and requests."""

    feedback: Feedback

    def train(
        self, hold_out: str | None = None, folds: int | None = None, jobs: int | None = None
    ) -> tuple[SentimentModel, Evaluation | None]:
        """With corrections but no `label`, the model reads sentiment as the ready one does."""
        corrections = _learn_from(self.feedback)
        if len(self.cases.truth):
            model, evaluation = super().train(hold_out, folds, jobs)
        elif corrections:
            settings = {
                name: getattr(self.estimator, name) for name in ("encoder", "picture_encoder", "modality")
            }
            model, evaluation = Stacked(**settings).fit_starter_examples(), None
        else:
            raise InputError(
                f"{self.feedback.name} has nothing to learn from. Correct some of its themes or requests, or "
                'add a column "label" with positive, neutral or negative in the rows that you have read.'
            )
        model.corrections_ = corrections
        if corrections and evaluation:
            evaluation = replace(evaluation, notes=(*evaluation.notes, corrections.summary))
        return model, evaluation


def feedback_experiment(model: SentimentModel, feedback: Feedback) -> FeedbackExperiment:
    """A table with themes or requests needs no labels of sentiment, and then has no cases of it."""
    table = feedback.table
    if table["label"].count() or not (table["themes"].count() or table["request"].count()):
        return FeedbackExperiment(model, sentiment_cases(feedback), feedback=feedback)
    ids = pl.DataFrame(schema={"post": pl.String})
    return FeedbackExperiment(
        model, Cases(as_inputs([]), np.zeros(0, int), (), ids, "post"), feedback=feedback
    )


def _learn_from(feedback: Feedback) -> Corrections | None:
    """Compare the rows that have `themes` or `request` with what the ready model gives them."""
    table = feedback.table.filter(pl.any_horizontal(pl.col("themes", "request").is_not_null()))
    if table.is_empty():
        return None
    names, truth = _read_tags(table, feedback.name)
    ready = Stacked().fit_starter_examples()
    posts = label_posts(Feedback(feedback.name, table, [Post(text or "") for text in table["text"]]), ready)
    sentences = read_sentences(posts, ready, read_themes(learned=names))
    if sentences.table.is_empty():
        return None
    # Comments that are blank, of concern or not in English have no sentences here, and teach nothing.
    comments, comment_of = np.unique(sentences.table["post"].to_numpy(), return_inverse=True)
    features = correction_features(sentences.table["spelled"].to_list(), sentences.vectors)
    return learn_corrections(names, features, sentences.margins, comment_of, truth[comments])


def _read_tags(table: pl.DataFrame, file_name: str) -> tuple[list[str], Floats]:
    """The themes' names, built-in ones first, and the `truth` that `learn_corrections` takes."""
    names = {normalise_name(name): name for name in BUILT_IN.values()}
    faults, themes_of, requests = Faults(), [], []
    for row, themes, request in table.select("row", "themes", "request").iter_rows():
        own = set()
        for name in _split_themes(themes or ""):
            key = normalise_name(name)
            if key not in names and (meant := _misspelt(key)):
                faults.append(f'{file_name}, row {row}: "{name}" is not a theme. Did you mean "{meant}"?')
            own.add(names.setdefault(key, name))
        if request and normalise_name(request) not in _YES_OR_NO:
            faults.append(f'{file_name}, row {row}: the request "{request}" is not true or false.')
        themes_of.append(own)
        requests.append(_YES_OR_NO.get(normalise_name(request or ""), np.nan))
    faults.raise_any()
    if len(names) > MAX_THEMES:
        raise InputError(f'{file_name} has {len(names):,} themes; the limit is {MAX_THEMES}. Check "themes".')
    has_themes = np.array([[name in own for name in names.values()] for own in themes_of], float)
    if not table["themes"].count():  # The table corrects requests alone.
        has_themes[:] = np.nan
    return list(names.values()), np.column_stack([has_themes, requests])


def _split_themes(cell: str) -> list[str]:
    """The names in a cell. People also put commas between them, though one built-in name has a comma."""
    names = []
    for part in cell.replace("\n", ";").split(";"):
        pieces = [full_name(piece) for piece in part.split(",")]
        names += pieces if set(pieces) & set(BUILT_IN.values()) else [part.strip()]
    return [name for name in names if not is_no_comment(name)]


def _misspelt(key: str) -> str | None:
    """The built-in theme whose name, or first word, is a slip of the pen away."""
    spellings = {normalise_name(form): name for name in BUILT_IN.values() for form in (name, name.split()[0])}
    return next((spellings[close] for close in get_close_matches(key, spellings, 1, 0.85)), None)

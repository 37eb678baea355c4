"""Student feedback: how comments feel, what they are about, and which to read first."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

from groupwork.data.errors import InputError
from groupwork.data.words import count
from groupwork.feedback.posts import Feedback, Post, feedback_cases, read_feedback
from groupwork.feedback.result import Prediction
from groupwork.feedback.sentiment.labelling import predict_posts
from groupwork.feedback.sentiment.model import MODALITIES, Reader
from groupwork.feedback.sentiment.stacked import Stacked
from groupwork.feedback.tagging.themes import read_themes
from groupwork.learning.experiment import Experiment, Methods, Plan, checked_settings, run_evaluation
from groupwork.learning.scores import Evaluation
from groupwork.reports.comparison import Comparison, compare_plan

__all__ = [
    "Post",
    "Prediction",
    "compare",
    "evaluate",
    "experiment",
    "load_model",
    "plan",
    "predict",
    "read",
    "ready_model",
    "train",
]

Place = str | PathLike[str]
METHODS: Methods[Reader] = Methods(
    "feedback",
    {
        "stacked": "feedback.sentiment.stacked:Stacked",
        "fusion": "feedback.sentiment.fusion:Fusion",
        "concatenate": "feedback.sentiment.fusion:Concatenation",
        "average": "feedback.sentiment.fusion:Average",
    },
)
load_model = METHODS.load


def read(
    data: Place | Feedback,
    columns: Sequence[str] = (),
    course: str | None = None,
    any_image_path: bool = False,
) -> Feedback:
    """The posts in a table or survey export. `columns` and `course` name columns where that is unclear."""
    if not isinstance(data, str | PathLike | Feedback):
        raise InputError(
            "Give the path of a table. For a list of comments, use ready_model().predict(comments)."
        )
    columns = [columns] if isinstance(columns, str) else columns
    return data if isinstance(data, Feedback) else read_feedback(Path(data), columns, course, any_image_path)


def ready_model(**settings: Any) -> Reader:
    """The default method, fitted on the built-in examples alone."""
    return Stacked(**settings).ready()


def experiment(data: Place | Feedback, method: str | None = None, **settings: Any) -> Experiment[Reader]:
    """A method with `settings`, such as `encoder` or `regions`, and a table's labelled posts."""
    return Experiment(_estimator(method, settings), feedback_cases(read(data)))


def _estimator(method: str | None, settings: dict[str, Any]) -> Reader:
    kind = METHODS(method)
    return kind(**checked_settings(kind, settings))


def plan(data: Place | Feedback, **settings: Any) -> Plan[Reader]:
    """The paper's experiments. Those that need pictures or hashtags are left out where the data has none."""
    cases = feedback_cases(read(data))
    pictures = any(post.image for post in cases.inputs)
    texts, hashtags = (any(mark in post.text and post.text for post in cases.inputs) for mark in ("", "#"))
    usual = {"modality": "both", "share": 1.0, "regions": 4}

    @cache
    def builder(method: str, *changes: tuple[str, Any]) -> Callable[[], Experiment[Reader]]:
        return lambda: Experiment(_estimator(method, settings | dict(changes)), cases)

    def row(method: str = "fusion", **changes: Any) -> Callable[[], Experiment[Reader]]:
        return builder(
            method, *((name, value) for name, value in changes.items() if usual.get(name) != value)
        )

    methods = list(METHODS.names)
    tables = {"Methods": {method: row(method) for method in methods}}
    if pictures and texts:
        tables |= {f"Modality: {only}": {m: row(m, modality=only) for m in methods} for only in MODALITIES}
    for share in (0.5, 0.75, 1.0):
        tables[f"Share of the training data: {share:.0%}"] = {m: row(m, share=share) for m in methods}
    if pictures:
        tables["Key regions"] = {count(n, "region"): row(regions=n) for n in (1, 2, 4, 6, 8)}
    parts = ["hashtags", "gate"] * hashtags + ["objects", "scene"] * pictures + ["shared", "private"]
    tables["Parts switched off"] = {"whole model": row()} | {f"without {p}": row(without=(p,)) for p in parts}
    return tables


def train(
    data: Place | Feedback,
    method: str | None = None,
    *,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> Reader:
    """Fit a model of sentiment on your labels, and score it on held-out posts.

    Args:
        data: A table with `text` and `label`, or what `read` made of one.
        method: "stacked" (the default), "fusion", "concatenate" or "average".
        hold_out: A column, such as "course", whose values are held out whole. By default, texts are.
        folds: How many folds. By default the table's `split`, else one for each text up to 25, else 10.
        jobs: How many cores to use. By default all, where that pays.
        **settings: The method's own settings, such as `encoder`, `regions` or `seed`.

    Example:
        >>> feedback.predict("spring.xlsx", feedback.train("labelled.csv"))
    """
    return experiment(data, method, **settings).train(hold_out, folds, jobs)[0]


def evaluate(
    data: Place | Feedback,
    method: str | None = None,
    *,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    test: Place | Feedback | None = None,
    control: str | Sequence[str] = (),
    **settings: Any,
) -> Evaluation:
    """Score a sentiment method on posts that it has not seen, beside controls.

    Args:
        data: A table with `text` and `label`, or what `read` made of one.
        method: "stacked" (the default), "fusion", "concatenate" or "average".
        hold_out: A column, such as "course", whose values are held out whole. By default, texts are.
        folds: How many folds. By default the table's `split`, else one for each text up to 25, else 10.
        jobs: How many cores to use. By default all, where that pays.
        test: A second table to score on, in place of cross-validation.
        control: Columns, such as "question", that each serve as a further control.
        **settings: The method's own settings, such as `encoder`, `regions` or `seed`.

    Example:
        >>> feedback.evaluate("labelled.csv", hold_out="course").verdict
    """
    build = partial(experiment, method=method, **settings)
    return run_evaluation(build, data, test=test, hold_out=hold_out, folds=folds, jobs=jobs, control=control)


def compare(
    data: Place | Feedback,
    *,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> Comparison:
    """Score every sentiment method on the same folds, as in the paper's tables.

    Args:
        data: A table with `text` and `label`, or what `read` made of one.
        hold_out: A column, such as "course", whose values are held out whole. By default, texts are.
        folds: How many folds. By default the table's `split`, else one for each text up to 25, else 10.
        jobs: How many cores to use. By default all, where that pays.
        **settings: The method's own settings, such as `encoder`, `regions` or `seed`.

    Example:
        >>> feedback.compare("labelled.csv").save("tables.html")
    """
    return compare_plan(plan(data, **settings), hold_out, folds, jobs)


def predict(
    data: Place | Feedback, model: Place | Reader | None = None, themes: Place | None = None
) -> Prediction:
    """Each comment's sentiment, from `model` or the ready one. `themes` is the path of a table of them."""
    listed, feedback = read_themes(Path(themes) if themes else None), read(data)
    reader = model if isinstance(model, Reader) else load_model(model) if model else ready_model()
    notes = [*feedback.notes, *feedback.picture_faults]
    pictures = any(post.image for post in feedback.posts)
    caution = " ".join(filter(None, [reader.caution, reader.picture_caution if pictures else None])) or None
    table = predict_posts(feedback, reader)
    return Prediction(feedback.name, table, reader, listed, caution=caution, notes=tuple(notes))

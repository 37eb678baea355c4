"""Student feedback: how comments feel, what they are about, what they ask for, and which to read first."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from groupwork.data.errors import InputError
from groupwork.feedback.posts import Feedback, Post, read_feedback
from groupwork.feedback.result import Prediction, predict_feedback
from groupwork.feedback.sentiment.cases import sentiment_cases
from groupwork.feedback.sentiment.methods import METHODS, build_model, paper_plan
from groupwork.feedback.sentiment.model import SentimentModel
from groupwork.feedback.sentiment.picture_encoders import SIGLIP
from groupwork.feedback.sentiment.stacked import Stacked
from groupwork.feedback.tagging.themes import read_themes
from groupwork.feedback.text import TEXT_ENCODER
from groupwork.feedback.training import feedback_experiment
from groupwork.formats.study.source import File
from groupwork.learning.experiment import Experiment, Plan, run_evaluation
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


def predict(
    data: File | Feedback,
    model: File | SentimentModel | None = None,
    themes: File | None = None,
    *,
    against: File | Feedback | None = None,
    between: Sequence[str] = (),
) -> Prediction:
    """Find each comment's sentiment, themes, request and concern. This needs no training.

    Args:
        data: The path of a table or survey export, or what `read` made of one.
        model: A model from `train`, or its path. By default, the ready model.
        themes: The path of a table with the columns `theme`, `action` and `words`.
        against: The comments of another term or course, to compare these with.
        between: Two courses in `data` to compare. If it has exactly two, they are compared anyway.

    Returns:
        The result: see `table`, `findings`, `contrast`, `save(path)`, `save_report(path)` and `to_pandas()`.

    Example:
        >>> found = feedback.predict("spring.xlsx", against="autumn.xlsx")
        >>> [(change.name, change.students) for change in found.findings.changes[:3]]
    """
    posts, other = read(data), read(against) if against else None
    if not isinstance(model, SentimentModel):
        model = load_model(model) if model else ready_model()
    learned = model.corrections_.themes if model.corrections_ else ()
    listed = read_themes(Path(themes) if themes else None, learned)
    return predict_feedback(posts, model, listed, other, [between] if isinstance(between, str) else between)


def read(
    data: File | Feedback,
    columns: Sequence[str] = (),
    course: str | None = None,
    any_image_path: bool = False,
) -> Feedback:
    """Read the posts in a table or survey export, saying which columns to use where that is unclear.

    Args:
        data: The path of a CSV, TSV, XLSX or Parquet file.
        columns: The columns of comments, each by its title, the start of its title, or its number.
        course: The column that names the course or term.
        any_image_path: Also open pictures outside the table's folder.

    Returns:
        The posts, which every other function here takes in place of a path. See `table` and `notes`.

    Example:
        >>> feedback.predict(feedback.read("survey.csv", ["What should we change"], course="Term"))
    """
    if isinstance(data, Feedback):
        return data
    if not isinstance(data, str | PathLike):
        raise InputError(
            "Give the path of a table. For a list of comments, use ready_model().predict(comments)."
        )
    return read_feedback(
        Path(data), [columns] if isinstance(columns, str) else columns, course, any_image_path
    )


def ready_model(
    *, encoder: str = TEXT_ENCODER, picture_encoder: str = SIGLIP, modality: str = "both"
) -> SentimentModel:
    """Fit the default sentiment method on the built-in, model-written examples alone.

    Args:
        encoder: The text encoder's name on Hugging Face, or its folder.
        picture_encoder: The picture encoder's name or folder. It must be a SigLIP model.
        modality: "both", or "text" or "picture" to ignore the other.

    Returns:
        A scikit-learn classifier of strings or `Post`s, as positive, neutral or negative.

    Example:
        >>> feedback.ready_model().predict(["The labs were great", "The lectures went too fast"])
    """
    return Stacked(encoder=encoder, picture_encoder=picture_encoder, modality=modality).fit_starter_examples()


def load_model(path: File) -> SentimentModel:
    """Read a model of feedback.

    Args:
        path: A file made by `feedback train` or by `save_model`. Reading it runs no code.

    Returns:
        The model, with its held-out scores and any corrections of themes and requests.

    Example:
        >>> feedback.load_model("feedback.safetensors").predict(["Too much homework"])
    """
    return METHODS.load(path)


def train(
    data: File | Feedback,
    method: str | None = None,
    *,
    encoder: str | None = None,
    picture_encoder: str | None = None,
    modality: str | None = None,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    seed: int = 0,
    **settings: Any,
) -> SentimentModel:
    """Learn from your labels of sentiment, and from your corrections of themes and requests.

    Args:
        data: A table with `text`, and any of `label`, `themes` and `request`, or what `read` made of one.
        method: For sentiment: "stacked" (the default), "fusion", "concatenate" or "average".
        encoder: The text encoder's name on Hugging Face, or its folder.
        picture_encoder: The picture encoder's name or folder.
        modality: "both" (the default), or "text" or "picture" to ignore the other.
        hold_out: A column, such as "course", whose values are held out whole. By default, texts are.
        folds: How many folds. By default the table's `split`, else one for each text up to 25, else 10.
        jobs: How many cores to use. By default all, where that pays.
        seed: The same input and seed give the same result.
        **settings: A fusion method's own settings, such as `regions=2` or `without=["gate"]`.

    Returns:
        The model. Its `held_out_` has the scores, and `caution` says if it should not be relied on.

    Example:
        >>> feedback.predict("spring.xlsx", feedback.train("corrected.xlsx"))
    """
    built = experiment(
        data,
        method,
        encoder=encoder,
        picture_encoder=picture_encoder,
        modality=modality,
        seed=seed,
        **settings,
    )
    return built.train(hold_out, folds, jobs)[0]


def evaluate(
    data: File | Feedback,
    method: str | None = None,
    *,
    encoder: str | None = None,
    picture_encoder: str | None = None,
    modality: str | None = None,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    test: File | Feedback | None = None,
    control: str | Sequence[str] = (),
    seed: int = 0,
    **settings: Any,
) -> Evaluation:
    """Score a sentiment method on posts that it has not seen, beside controls.

    Args:
        data: A table with `text` and `label`, or what `read` made of one.
        method: "stacked" (the default), "fusion", "concatenate" or "average".
        encoder: The text encoder's name on Hugging Face, or its folder.
        picture_encoder: The picture encoder's name or folder.
        modality: "both" (the default), or "text" or "picture" to ignore the other.
        hold_out: A column, such as "course", whose values are held out whole. By default, texts are.
        folds: How many folds. By default the table's `split`, else one for each text up to 25, else 10.
        jobs: How many cores to use. By default all, where that pays.
        test: A second table to score on, in place of cross-validation.
        control: Columns, such as "question", that each serve as a further control for the method to beat.
        seed: The same input and seed give the same result.
        **settings: A fusion method's own settings, such as `regions=2` or `without=["gate"]`.

    Returns:
        The scores with their intervals: see `verdict`, `beats_controls`, `predictions()` and `to_pandas()`.

    Example:
        >>> feedback.evaluate("labelled.csv", "fusion", hold_out="course").verdict
    """
    build = partial(
        experiment,
        method=method,
        encoder=encoder,
        picture_encoder=picture_encoder,
        modality=modality,
        seed=seed,
        **settings,
    )
    return run_evaluation(build, data, test=test, hold_out=hold_out, folds=folds, jobs=jobs, control=control)


def compare(
    data: File | Feedback,
    *,
    encoder: str | None = None,
    picture_encoder: str | None = None,
    hold_out: str | None = None,
    folds: int | None = None,
    jobs: int | None = None,
    seed: int = 0,
) -> Comparison:
    """Score every sentiment method on the same folds, as in the paper's tables.

    To compare two terms or courses, see `against` and `between` in `predict`.

    Args:
        data: A table with `text` and `label`, or what `read` made of one.
        encoder: The text encoder's name on Hugging Face, or its folder.
        picture_encoder: The picture encoder's name or folder.
        hold_out: A column, such as "course", whose values are held out whole. By default, texts are.
        folds: How many folds. By default the table's `split`, else one for each text up to 25, else 10.
        jobs: How many cores to use. By default all, where that pays.
        seed: The same input and seed give the same result.

    Returns:
        The tables: see `verdict`, `to_pandas()`, `save(path)` and `save_figures(folder)`.

    Example:
        >>> feedback.compare("labelled.csv").save("tables.html")
    """
    tables = plan(data, encoder=encoder, picture_encoder=picture_encoder, seed=seed)
    return compare_plan(tables, hold_out, folds, jobs)


def experiment(
    data: File | Feedback,
    method: str | None = None,
    *,
    encoder: str | None = None,
    picture_encoder: str | None = None,
    modality: str | None = None,
    seed: int = 0,
    **settings: Any,
) -> Experiment[SentimentModel]:
    """Pair a method with a table's labelled posts, without fitting it.

    Args:
        data, method, encoder, picture_encoder, modality, seed, **settings: As for `train`.

    Returns:
        The `estimator` and the `cases`, which scikit-learn's own tools can take.

    Example:
        >>> built = feedback.experiment("labelled.csv")
        >>> built.estimator.fit(built.cases.inputs, built.cases.names)
    """
    shared = {"encoder": encoder, "picture_encoder": picture_encoder, "modality": modality, "seed": seed}
    return feedback_experiment(build_model(method, shared | settings), read(data))


def plan(
    data: File | Feedback, *, encoder: str | None = None, picture_encoder: str | None = None, seed: int = 0
) -> Plan[SentimentModel]:
    """List the experiments that `compare` would run, without running them.

    Args:
        data, encoder, picture_encoder, seed: As for `compare`.

    Returns:
        By each table's title and row's name, a function that builds that row's experiment.

    Example:
        >>> feedback.plan("labelled.csv")["Methods"]["fusion"]().evaluate()
    """
    settings = {"encoder": encoder, "picture_encoder": picture_encoder, "seed": seed}
    return paper_plan(sentiment_cases(read(data)), settings)

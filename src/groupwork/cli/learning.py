"""`train`, `evaluate` and `compare`, once for all five analyses."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from groupwork.cli.options import Figures, Json, Pseudonymise, taking
from groupwork.cli.output import say, say_json, say_table, warn

if TYPE_CHECKING:
    from groupwork.learning.experiment import Experiment, Plan
    from groupwork.learning.scores import Evaluation

HoldOut = Annotated[str | None, Option(metavar="COLUMN", help="Hold out by this column, such as class.")]
Folds = Annotated[int | None, Option(help="By default one unit at a time up to 25, else 10 folds.")]
Jobs = Annotated[int | None, Option(min=1, help="How many cores to use. By default all, where it pays.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the folds on this Dask scheduler, which gets the data.")
]
Tables = Annotated[
    list[Path] | None, Option(help="Write the tables to this .html, .csv or .tex file. May be repeated.")
]


def add_learning_commands(
    app: typer.Typer,
    experiment: Callable[..., "Experiment[Any]"],
    plan: Callable[..., "Plan[Any]"] | None = None,
) -> None:
    """Add the commands. Both functions take `data` and the analysis's own options, annotated for typer."""
    app.command()(taking(experiment)(train))
    app.command()(taking(experiment)(evaluate))
    if plan:
        app.command()(taking(plan)(compare))


def train(
    experiment: "partial[Experiment[Any]]",
    out: Annotated[Path, Option(help="The model file to write.")],
    hold_out: HoldOut = None,
    folds: Folds = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Fit a model on labelled data, and save it with its held-out scores."""
    from groupwork.learning.experiment import save_model
    from groupwork.learning.jobs.cluster import on_cluster
    from groupwork.learning.model_file import check_model_path

    _protect_inputs(experiment, out)
    check_model_path(out)
    with on_cluster(cluster):
        model, evaluation = experiment().train(hold_out, folds, jobs)
    save_model(model, out)
    if json:
        record = _record(evaluation) if evaluation else {"method": model.method}
        say_json({**record, "model": str(out), "caution": model.caution})
    elif evaluation:
        say_evaluation(evaluation)
    else:
        say(model.caution)
    warn(f"Saved the model as {out}")


def evaluate(
    experiment: "partial[Experiment[Any]]",
    hold_out: HoldOut = None,
    folds: Folds = None,
    test: Annotated[Path | None, Option(help="Score on this second data set.")] = None,
    control: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Also test against this column alone, such as task. May be repeated."),
    ] = None,
    predictions: Annotated[Path | None, Option(help="Write every held-out case to this table.")] = None,
    pseudonymise: Pseudonymise = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Score a method on groups or people that it has not seen, beside controls."""
    import polars as pl

    from groupwork.formats.output import check_replaceable, protect_inputs, table_bytes, write_table
    from groupwork.learning.jobs.cluster import on_cluster

    _protect_inputs(experiment, predictions)
    protect_inputs([test], predictions)
    check_replaceable(predictions)
    if predictions:
        table_bytes(pl.DataFrame(), predictions.suffix)  # A wrong ending is refused now, not after the run.
    with on_cluster(cluster):
        built = experiment()
        test_cases = experiment(data=test, **built.test_options).cases if test else None
        evaluation = built.evaluate(hold_out, folds, jobs, test_cases, control or ())
    evaluation = evaluation.pseudonymised() if pseudonymise else evaluation
    if predictions:
        table = evaluation.predictions()
        # The order of rows could give away the order of names.
        write_table(table.sort(evaluation.cases.ids.columns) if pseudonymise else table, predictions)
    if json:
        say_json(_record(evaluation))
    else:
        say_evaluation(evaluation)


def compare(
    plan: "partial[Plan[Any]]",
    hold_out: HoldOut = None,
    folds: Folds = None,
    report: Tables = None,
    figures: Figures = None,
    pseudonymise: Pseudonymise = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Score every method side by side, as in the paper's tables."""
    from groupwork.formats.output import all_or_none
    from groupwork.learning.jobs.cluster import on_cluster
    from groupwork.learning.jobs.resume import resumable
    from groupwork.reports.comparison import compare_plan, format_of

    _protect_inputs(plan, *report or (), figures)
    for path in report or ():
        format_of(path)
    # If a file cannot be written, the finished folds are still there for the next try.
    with on_cluster(cluster), resumable(), all_or_none():
        comparison = compare_plan(plan(), hold_out, folds, jobs)
        comparison = comparison.pseudonymised() if pseudonymise else comparison
        saved = [f"Saved the tables as {comparison.save(path)}" for path in report or ()]
        if figures:
            saved.append(f"Saved {len(comparison.save_figures(figures))} figures and tables in {figures}")
    if json:
        say_json(comparison.record())
    else:
        say(comparison.verdict, "")
        for title in comparison.tables:
            table = comparison.table(title)
            say(title)
            say_table(table.columns, table.rows())
            say(comparison.caption(title), "")
        say(*comparison.notes)
    warn(*saved)


def say_evaluation(evaluation: "Evaluation") -> None:
    """Print an evaluation's tables, verdict and notes."""
    say(evaluation.summary, "")
    say_table(*evaluation.table())
    for title, table in evaluation.further_tables().items():
        say("", title)
        say_table(*table)
    say("", evaluation.verdict, *evaluation.notes)


def _record(evaluation: "Evaluation") -> dict[str, Any]:
    return {**evaluation.record(), "seconds": evaluation.seconds, "notes": list(evaluation.notes)}


def _protect_inputs(source: "partial[Any]", *outputs: Path | None) -> None:
    """Refuse outputs that would replace any path among the command's own options."""
    from groupwork.formats.output import protect_inputs

    protect_inputs([value for value in source.keywords.values() if isinstance(value, Path)], *outputs)

"""The commands that rate collaboration: assess, recommend, train, evaluate, compare."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from groupwork.cli.learning import add_learning_commands
from groupwork.cli.options import (
    Figures,
    Json,
    ModelFile,
    Pseudonymise,
    ReportFile,
    RubricFile,
    Seed,
    StudyPath,
    named_values,
    taking,
)
from groupwork.cli.output import say, say_json, warn

if TYPE_CHECKING:
    from groupwork.collaboration.advice.result import Advice
    from groupwork.collaboration.assessment import Assessment
    from groupwork.collaboration.models.estimators import RaterEstimator
    from groupwork.collaboration.rating.explanation import Explanation
    from groupwork.collaboration.rating.task import RatedTask
    from groupwork.data.selection import Selection
    from groupwork.data.study import Study
    from groupwork.learning.experiment import Experiment, Plan

# Reads the study and the selection that the command line names.
Chosen = partial["tuple[Study, Selection]"]
Papers = Annotated[
    bool, Option("--papers", help="Use the papers' full settings and searches. Networks then take hours.")
]
EachCoder = Annotated[bool, Option("--each-coder", help="Make each coder's coding a case of its own.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change one of the method's settings. May be repeated."),
]


def add_commands(app: typer.Typer) -> None:
    app.command()(taking(assessment)(assess))
    app.command()(taking(assessment)(recommend))
    add_learning_commands(app, experiment, plan)


def chosen(
    data: StudyPath,
    layer: Annotated[
        list[str] | None, Option(metavar="NAME", help="Use this layer only. May be repeated.")
    ] = None,
    coder: Annotated[
        str | None, Option(metavar="NAME", help="Use this coder's codes, not everyone's.")
    ] = None,
    modality: Annotated[
        str | None, Option(metavar="NAME", help="Use the codes of this modality, such as video.")
    ] = None,
    rating_modality: Annotated[
        str | None, Option(metavar="NAME", help="Use the ratings of this modality.")
    ] = None,
    dimension: Annotated[
        str, Option(metavar="NAME", help="Which of the rubric's rating dimensions to use.")
    ] = "quality",
    rubric: RubricFile = None,
    **reading: Any,
) -> "tuple[Study, Selection]":
    from groupwork.data.selection import Selection
    from groupwork.formats.study.source import read_study

    selection = Selection(tuple(layer or ()), coder, modality, rating_modality, dimension)
    return read_study(data, rubric, **reading), selection


@taking(chosen)
def experiment(
    chosen: Chosen,
    method: Annotated[
        str | None, Option(metavar="NAME", help="ordinal (the default), svm, mlp, resnet or cnn.")
    ] = None,
    papers: Papers = False,
    each_coder: EachCoder = False,
    settings: Settings = None,
    seed: Seed = 0,
    **reading: Any,
) -> "Experiment[RaterEstimator]":
    from groupwork.api import collaboration
    from groupwork.collaboration.methods import METHODS
    from groupwork.learning.experiment import checked_settings

    given = checked_settings(METHODS(method), {"seed": seed, **named_values(settings)})
    study, selection = chosen(**reading)
    return collaboration.experiment(study, method, selection, papers=papers, each_coder=each_coder, **given)


@taking(chosen)
def plan(
    chosen: Chosen,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only this method, beside the default. May be repeated."),
    ] = None,
    papers: Papers = False,
    each_coder: EachCoder = False,
    optimistic: Annotated[
        bool,
        Option("--optimistic", help="Add the papers' figure, with the epoch picked on the test group."),
    ] = False,
    seed: Seed = 0,
) -> "Plan[RaterEstimator]":
    from groupwork.api import collaboration_comparison

    return collaboration_comparison.plan(
        *chosen(),
        methods=method or (),
        papers=papers,
        each_coder=each_coder,
        optimistic=optimistic,
        seed=seed,
    )


@taking(chosen)
def assessment(
    chosen: Chosen, model: ModelFile = None, pseudonymise: Pseudonymise = False, **advice_options: Any
) -> "Assessment":
    from groupwork.api import assessment
    from groupwork.collaboration.methods import METHODS

    rater = METHODS.load(model) if model else None
    study, selection = chosen(fallback=rater.rubric if rater else None)
    rates = rater or assessment.exported_model(chosen.keywords["data"], selection)
    return assessment.recommend(study, rates, selection, pseudonymise=pseudonymise, **advice_options)


def assess(
    assessment: "partial[Assessment]", report: ReportFile = None, figures: Figures = None, json: Json = False
) -> None:
    """Rate each task, and say what raised and what lowered the rating."""
    result = _saved(assessment, report, figures)
    if json:
        say_json(result.record())
        return
    say(result.rests_on, *result.cautions)
    for task in result.tasks if result.model else ():
        _say_task(task, task.explanation)
    warn(*result.notes)


def recommend(
    assessment: "partial[Assessment]",
    target: Annotated[str | None, Option(metavar="QUALITY", help="By default, one rating up.")] = None,
    student: Annotated[
        list[str] | None, Option(metavar="NAME", help="Change only this student. May be repeated.")
    ] = None,
    method: Annotated[str, Option(metavar="search|gradient", help="How to find the changes.")] = "search",
    report: ReportFile = None,
    figures: Figures = None,
    json: Json = False,
) -> None:
    """Suggest the fewest realistic changes that would give each task another rating."""
    result = _saved(
        partial(assessment, target=target, students=student or (), method=method), report, figures
    )
    if json:
        say_json(result.advice_record())
        return
    say(result.rests_on, *result.cautions)
    if result.ranks_groups:
        for task in result.tasks:
            _say_task(task, task.advice)
        say("", "These are suggestions that would change the rating. They are not proven causes.")
    warn(*result.notes)


def _say_task(task: "RatedTask", said: "Explanation | Advice | None") -> None:
    lines = said.sentences if said else [str(task.unrated)]
    say("", f"{task.group}, {task.task}: {task.verdict}", *(f"  {line}" for line in lines))


def _saved(assessment: "partial[Assessment]", report: Path | None, figures: Path | None) -> "Assessment":
    from groupwork.formats.output import all_or_none, protect_inputs

    protect_inputs([assessment.keywords[name] for name in ("data", "model", "rubric")], report, figures)
    result = assessment()
    with all_or_none():
        saved = [f"Saved the report as {result.save_report(report)}"] if report else []
        if figures:
            saved.append(f"Saved {len(result.save_figures(figures))} figures and tables in {figures}")
    warn(*saved)
    return result

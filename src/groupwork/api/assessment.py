"""Rating a study's tasks, with reasons and advice."""

from collections.abc import Collection, Sequence
from functools import partial
from os import PathLike
from pathlib import Path

from groupwork.collaboration.assessment import Assessment
from groupwork.collaboration.methods import METHODS
from groupwork.collaboration.models.ordinal import OrdinalModel
from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.rating.pipeline import rate_study
from groupwork.collaboration.rating.task import AdviceOptions, RatedTask, rate_tasks
from groupwork.collaboration.report.section import ReportSection
from groupwork.data.rubric import Rubric
from groupwork.data.selection import Selection
from groupwork.data.study import Study
from groupwork.data.timeline import Timeline
from groupwork.formats.study.source import File, Source, read_study
from groupwork.talk.participation.result import GroupTalk, study_participation

# The classroom app exports the teacher's model under this name, beside the study that it rated.
APP_MODEL = "app-model.safetensors"


def assess(
    study: Source,
    model: Rater | File | None = None,
    selection: Selection | None = None,
    *,
    exempt: Collection[tuple[str, str]] = (),
    pseudonymise: bool = False,
) -> Assessment:
    """Rate every task of a study, and say what raised and what lowered each rating.

    Args:
        study: A study, the path of one, or a data frame of events.
        model: A model from `train`, or the path of its file. Without one, the rubric's rule rates, or
            in an export of the classroom app the model that the app used.
        selection: The layers, coder, modality and rating dimension to use.
        exempt: (group, student) pairs whom advice and explanations leave alone.
        pseudonymise: Replace names, and drop free text and media paths.

    Returns:
        Each task's rating, explanation and advice toward the next rating up, with tables and a report.

    Example:
        >>> result = groupwork.assess("demo/study")
        >>> print(result.tasks[0].quality, result.tasks[0].explanation.sentences)
        >>> result.save_report("report.html")
    """
    return recommend(study, model, selection, exempt=exempt, pseudonymise=pseudonymise)


def recommend(
    study: Source,
    model: Rater | File | None = None,
    selection: Selection | None = None,
    *,
    target: str | None = None,
    students: Sequence[str] = (),
    exempt: Collection[tuple[str, str]] = (),
    method: str = "search",
    pseudonymise: bool = False,
) -> Assessment:
    """Rate every task, and find the fewest realistic changes that would give it another rating.

    A model that has not beaten its controls gives no advice.

    Args:
        study: A study, the path of one, or a data frame of events.
        model: A model from `train`, or the path of its file. Without one, the rubric's rule rates, or
            in an export of the classroom app the model that the app used.
        selection: The layers, coder, modality and rating dimension to use. A model reads all the layers
            that it was fitted on, so with one the selected layers only say what advice may change.
        target: The rating to reach; by default one above each task's own.
        students: The only students who may change. Tasks with none of them are left out.
        exempt: (group, student) pairs whom advice and explanations leave alone.
        method: "search", or "gradient" for the papers' gradient descent, which needs a network.
        pseudonymise: Replace names, and drop free text and media paths.

    Returns:
        The same as `assess`, with the advice in each task's `advice` and in `changes()`.

    Example:
        >>> result = groupwork.recommend("demo/study", target="Effective", students=["S2"])
        >>> print(result.changes())
    """
    model = model if model is not None else exported_model(study, selection)
    rater = model if model is None or isinstance(model, Rater) else METHODS.load(model)
    rated = rate_study(
        read_study(study, fallback=rater.rubric if rater else None),
        rater,
        selection or Selection(),
        target=target,
        students=students,
        exempt=exempt,
        method=method,
        pseudonymise=pseudonymise,
    )
    talk_section = partial(_talk_sections, rated.study)
    return Assessment(rated.study, rated.selection, rated.model, rated.tasks, talk_section)


def assess_timeline(
    timeline: Timeline, rubric: Rubric, model: Rater | None = None, exempt: Collection[str] = ()
) -> RatedTask:
    """Rate one task that is already laid out in time steps, such as a lesson in progress.

    Args:
        timeline: The task.
        rubric: Gives the rule, and how much must be observed for a rating.
        model: A model from `train`. Without one, the rubric's rule rates.
        exempt: The names of students whom advice and explanations leave alone.

    Returns:
        The task's rating, explanation and advice.
    """
    options = AdviceOptions(exempt={(timeline.group, student) for student in exempt})
    model = model or OrdinalModel.rule(rubric, list(timeline.tracks))
    return rate_tasks(model, [timeline], rubric.rule, options)[0]


def exported_model(study: Source, selection: Selection | None = None) -> Path | None:
    """Find the model that the classroom app exported with a study.

    Args:
        study: A study's folder, or a file in it.
        selection: What is to be rated. The app's model serves no other layers or dimension than its own.

    Returns:
        The path of the model's file, or None if there is none to use.
    """
    if not isinstance(study, str | PathLike) or (
        selection and (selection.layers or selection.dimension != "quality")
    ):
        return None
    path = (Path(study) if Path(study).is_dir() else Path(study).parent) / APP_MODEL
    return path if path.is_file() else None


def _talk_sections(study: Study) -> list[ReportSection]:
    """The report's section on who took part in the talk, if the study holds any."""
    talk = study_participation(study)
    return [ReportSection("participation", "Talk", GroupTalk(talk)._repr_html_())] if talk else []

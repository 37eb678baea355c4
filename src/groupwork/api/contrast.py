"""Comparing a study's conditions on its ratings, codes and talk."""

from collections.abc import Sequence

from groupwork.collaboration.contrast.measures import TaskMeasures, evenness
from groupwork.collaboration.contrast.result import Contrast, contrast_conditions
from groupwork.data.selection import Selection
from groupwork.formats.study.source import Source, read_study
from groupwork.talk.participation.result import study_participation
from groupwork.talk.participation.summary import Participation


def contrast(
    study: Source,
    by: str,
    selection: Selection | None = None,
    *,
    reference: str | None = None,
    covariates: Sequence[str] = (),
    classes: str | None = None,
    unit: str | None = None,
    measures: Sequence[str] = (),
    pseudonymise: bool = False,
) -> Contrast:
    """Test whether conditions, or before and after, differ in rating, codes, evenness and talk.

    Args:
        study: A study, the path of one, or a data frame of events.
        by: The column that holds the conditions, in any of the study's tables. "task" compares tasks.
        selection: The layers, coder, modality and rating dimension to use.
        reference: The condition that the others are compared with. By default it is one called control,
            baseline, before or pre, or else the first in order.
        covariates: Columns to allow for. "duration_s" and "students" need no column.
        classes: The column that holds each group's class, if it has no usual title such as "class".
        unit: "group" or "class". By default it is the class if whole classes had each condition.
        measures: Keep only measures with one of these texts in their name. Fewer measures give more power.
        pseudonymise: Show numbers in place of the names of groups, tasks, students, classes and conditions.

    Returns:
        Each difference with its interval, effect size and adjusted p-value, with charts and a report.

    Example:
        >>> result = groupwork.contrast("my-study", by="condition", covariates=["pretest"])
        >>> result.to_pandas()
    """
    opened = read_study(study)
    return contrast_conditions(
        opened,
        by,
        selection or Selection(),
        {(talk.group, talk.task): _talk_measures(talk) for talk in study_participation(opened)},
        reference=reference,
        covariates=[covariates] if isinstance(covariates, str) else covariates,
        classes=classes,
        unit=unit,
        measures=[measures] if isinstance(measures, str) else measures,
        pseudonymise=pseudonymise,
    )


def _talk_measures(talk: Participation) -> TaskMeasures:
    """One task's talk as measures. Those that need times are left out where times were only estimated."""
    measures: TaskMeasures = {}
    shares = [speaker.share for speaker in talk.speakers]
    if len(shares) > 1 and max(shares) > 0:
        measures |= {"evenness": evenness(shares), "largest share": max(shares)}
    if talk.measured and (seconds := talk.end_s - talk.start_s):
        measures |= {
            "words per minute": 60 * sum(speaker.words for speaker in talk.speakers) / seconds,
            "turns per minute": 60 * sum(speaker.turns for speaker in talk.speakers) / seconds,
            "share of time in overlap": talk.overlap_s / seconds,
            "share of time in silence": talk.silence_s / seconds,
        }
    return {f"talking: {name}": value for name, value in measures.items()}

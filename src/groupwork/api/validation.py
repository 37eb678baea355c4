"""Checking the ratings against those of a school's or lab's own raters."""

from groupwork.api.assessment import assess
from groupwork.collaboration.models.rater import Rater
from groupwork.collaboration.validation import Validation, validate_ratings
from groupwork.data.selection import Selection
from groupwork.formats.study.source import File, Source


def validate(
    study: Source,
    model: Rater | File | None = None,
    selection: Selection | None = None,
    *,
    hold_out: str | None = None,
    seed: int = 0,
    pseudonymise: bool = False,
) -> Validation:
    """Measure how well the ratings that `assess` gives agree with people's ratings of the same tasks.

    Nothing is fitted to people's ratings but the controls. To fit a model and score it, use `evaluate`.

    Args:
        study: A study with codes or drafted roles, and with people's ratings; or the path of one.
        model: A model that was fitted on other groups, or the path of its file. Without one, the rubric's
            rule is checked.
        selection: The layers, coder, modality and rating dimension to use.
        hold_out: A column, such as "class", whose values are the independent units in place of groups.
        seed: Seeds the bootstrap that gives the intervals.
        pseudonymise: Replace names, and drop free text and media paths.

    Returns:
        Kappas with intervals beside the controls, a confusion matrix, and how well people agree.

    Example:
        >>> print(groupwork.validate("demo/study"))
    """
    return validate_ratings(assess(study, model, selection, pseudonymise=pseudonymise), hold_out, seed)

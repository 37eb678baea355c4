"""Finding what follows what in a study's groups."""

from dataclasses import replace

from groupwork.collaboration.sequences.result import Sequences, analyse_sequences
from groupwork.data.selection import Selection
from groupwork.formats.study.source import Source, read_study


def sequences(
    study: Source,
    layer: str | None = None,
    selection: Selection | None = None,
    *,
    lag: int = 1,
    window: int = 4,
    scope: str | None = None,
    by: str | None = None,
    reference: str | None = None,
    classes: str | None = None,
    unit: str | None = None,
    pseudonymise: bool = False,
) -> Sequences:
    """Find which codes follow which, and which occur close together, beyond chance.

    Args:
        study: A study, the path of one, or a data frame of events.
        layer: The layer of codes; by default the rubric's first that is coded.
        selection: The coder and modality to use.
        lag: How many events later the second code comes.
        window: Codes within this many events of each other occur together.
        scope: Which transitions to describe, draw and compare: those of the whole "group", only those
            "between" two students, or those "within" one student's own codes. Tables hold all three.
            By default "group", or "within" for states that often start together, as roles by the minute do.
        by: A column of conditions, or "quality", to compare on each transition.
        reference: With `by`, the condition that the others are compared with.
        classes: With `by`, the column that holds each group's class, if it has no usual title.
        unit: With `by`, "group" or "class". By default it is the class if whole classes had each condition.
        pseudonymise: Show numbers in place of the names of groups, tasks, students, classes and conditions.

    Returns:
        Transition probabilities with intervals and tests, co-occurrences, charts, a report and exports.

    Example:
        >>> result = groupwork.sequences("my-study", "move", by="quality")
        >>> result.transitions("between").to_pandas()
    """
    selection = selection or Selection()
    return analyse_sequences(
        read_study(study),
        replace(selection, layers=[layer]) if layer else selection,
        lag=lag,
        window=window,
        scope=scope,
        by=by,
        reference=reference,
        classes=classes,
        unit=unit,
        pseudonymise=pseudonymise,
    )

"""How far a study's coders agree."""

from groupwork.collaboration.agreement.result import TOLERANCE_S, Agreement, measure_agreement
from groupwork.data.selection import Selection
from groupwork.formats.study.source import Source, read_study


def agreement(
    study: Source,
    selection: Selection | None = None,
    *,
    step_s: float | None = None,
    tolerance_s: float = TOLERANCE_S,
    seed: int = 0,
) -> Agreement:
    """Measure how far two or more people agree on a study's ratings and codes.

    Drafts by models and the coder named "consensus" are left out.

    Args:
        study: A study, the path of one, or a data frame of events.
        selection: The layers, modality and rating dimension to compare. Its `coder` is ignored.
        step_s: State layers are compared in time steps of this many seconds; by default the rubric's.
        tolerance_s: Two coders' events are paired if they start within this many seconds.
        seed: Seeds the bootstrap that gives the intervals.

    Returns:
        Agreement on the ratings (`quality`) and on each of the `layers`, with 95% intervals.

    Example:
        >>> result = groupwork.agreement("demo/study")
        >>> print(result.layers["role"].scores["krippendorff_alpha"])
    """
    return measure_agreement(read_study(study), selection, step_s=step_s, tolerance_s=tolerance_s, seed=seed)

"""Three made-up groups, which show how a rubric that is being edited would rate."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from groupwork.api.assessment import assess
from groupwork.classroom.preparation.rubric_edits import CodeRow
from groupwork.data.rubric import Layer, Rubric
from groupwork.data.selection import Selection
from groupwork.formats.study.source import build_study

# Each student's code, as a place among the codes from the most helpful (0) to the least (6).
SAMPLES = {"Group A": (0, 1, 1, 3), "Group B": (1, 1, 3, 5), "Group C": (3, 5, 5, 6)}
_LAST_PLACE = 6
_STEPS = 10


@dataclass(frozen=True)
class SampleGroup:
    """A group whose students each keep to one of `codes` throughout. With no rule, it has no rating."""

    name: str
    codes: list[str]
    quality: str | None
    score: float | None


def rate_samples(rubric: Rubric, layer: str, rows: Sequence[CodeRow], before: Layer) -> list[SampleGroup]:
    """Rate the samples. Their codes go by the weights `before` the edit, so that a change shows."""

    def helpfulness(row: CodeRow) -> float:
        weight = before.codes[row.was].weight if row.was in before.codes else None
        return (row.weight or 0) if weight is None else weight

    ranked = [row.name for row in sorted(rows, key=helpfulness, reverse=True)]
    groups = {
        name: [ranked[round(place / _LAST_PLACE * (len(ranked) - 1))] for place in places]
        for name, places in SAMPLES.items()
    }
    step_s = rubric.layers[layer].step_s
    events = pl.DataFrame(
        [
            (group, "Sample", f"Student {seat}", layer, code, step * step_s, (step + 1) * step_s)
            for group, codes in groups.items()
            for seat, code in enumerate(codes, 1)
            for step in range(_STEPS)
        ],
        ["group", "task", "student", "layer", "code", "start_s", "end_s"],
        orient="row",
    )
    # The samples are rated however much the rubric asks to be observed.
    rule = rubric.rule.model_copy(update={"min_observed_s": 0, "min_events": 1})
    study = build_study(events, rubric=rubric.model_copy(update={"rule": rule}))
    tasks = assess(study, selection=Selection([layer])).tasks
    return [SampleGroup(task.group, groups[task.group], task.quality, task.score) for task in tasks]

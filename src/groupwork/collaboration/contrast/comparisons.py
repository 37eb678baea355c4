"""Differences between conditions on a set of measures, as sentences, tables and charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np
import polars as pl

from groupwork.collaboration.contrast import charts
from groupwork.collaboration.contrast.design import Design
from groupwork.collaboration.contrast.estimation import (
    Difference,
    check_separable,
    estimate_differences,
)
from groupwork.collaboration.findings import TextTable, p_text
from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError
from groupwork.data.words import count, listing
from groupwork.reports.charts import Chart

MAX_NAMED = 5
# By Cohen's convention, an effect of this many standard deviations is large.
LARGE_EFFECT = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class Comparisons:
    """Differences between the conditions of a design. `values` has each measure for each of its tasks."""

    design: Design
    values: dict[str, Floats]
    differences: list[Difference]

    @classmethod
    def of(cls, design: Design, values: dict[str, Floats]) -> "Comparisons":
        """Compare the conditions on the measures, and keep those that could be compared."""
        differences = estimate_differences(design, values)
        if not differences:
            raise InputError(f'No measure varies between tasks that have a value of "{design.column}".')
        check_separable(design, differences)
        return cls(design, {d.name: values[d.name] for d in differences}, differences)

    @cached_property
    def strongest_first(self) -> list[Difference]:
        return sorted(self.differences, key=lambda d: 2 if d.p is None else d.p)

    def sentences(self, noun: str) -> list[str]:
        """What differs, the design, and what could have been detected. `noun` names one measure."""
        design, tested = self.design, [d for d in self.differences if d.p is not None]
        if not tested:
            need = (
                "A test needs at least two in each condition; with fewer, no difference can be detected, "
                "however large."
            )
            return [
                f"There are too few {'classes' if design.unit == 'class' else 'groups'} to tell whether "
                f'"{design.column}" makes a difference. {need}',
                design.description,
            ]
        found = [d for d in self.strongest_first if d.found]
        measures, after = count(len(self.values), noun), "after correcting for their number"
        sentences = [f'None of the {measures} clearly differs by "{design.column}", {after}.']
        if len(self.values) == 1:
            verb = "differs" if found else "does not clearly differ"
            sentences = [f'The {noun} {verb} by "{design.column}".']
        elif found:
            differing = len({d.name for d in found})
            verb = "differs" if differing == 1 else "differ"
            sentences = [f'Of {measures}, {differing} {verb} by "{design.column}", {after}.']
        sentences += [
            f'{d.name} is {"higher" if d.difference > 0 else "lower"} in "{d.condition}" than in '
            f'"{d.reference}", by {_number(abs(d.difference))} '
            f"({_interval(sorted(np.abs(d.interval or ())))}; adjusted p {_p_clause(d)})."
            for d in found[:MAX_NAMED]
        ]
        return [*sentences, design.description, *self._power(noun)]

    def _power(self, noun: str) -> list[str]:
        sizes = [d.detectable / d.sd for d in self.differences if d.detectable and d.sd]
        if not sizes:
            return []
        sentence = (
            f"With this many units, a typical {noun} had to differ by {median(sizes):.1f} standard "
            "deviations to be detected 8 times in 10."
        )
        if median(sizes) > LARGE_EFFECT:
            sentence += " Even a large effect could have been missed: finding none is no evidence of none."
        return [sentence]

    def table(self) -> pl.DataFrame:
        """A row for each `Difference`, with the ends of its intervals in columns of their own."""
        rows = [
            (
                *(d.name, d.condition, d.reference, d.units, d.df, d.mean, d.reference_mean, d.difference),
                *(*(d.interval or (None, None)), d.p, d.p_adjusted),
                *(d.effect_size, *(d.effect_interval or (None, None)), d.detectable),
            )
            for d in self.differences
        ]
        numbers = ["mean", "reference_mean", "difference", "low", "high", "p", "p_adjusted"]
        numbers += ["effect_size", "effect_low", "effect_high", "detectable"]
        schema = dict.fromkeys(["name", "condition", "reference"], pl.String) | {
            "units": pl.Int64,
            "df": pl.Int64,
        }
        return pl.DataFrame(rows, schema | dict.fromkeys(numbers, pl.Float64), orient="row")

    def text_tables(self, noun: str, differences: Sequence[Difference]) -> list[TextTable]:
        """A table for each condition against the reference, with the `differences` in their order."""
        reference, *others = self.design.conditions
        note = (
            "Brackets hold 95% intervals, which are not corrected. Adjusted p is after Holm's correction; "
            "* marks those under 0.05. Detectable is the difference that had an 80% chance to be found."
        )
        return [
            TextTable(
                f'"{condition}" against "{reference}"',
                [
                    noun.title(),
                    reference,
                    condition,
                    "Difference",
                    "Hedges' g",
                    "p",
                    "Adjusted p",
                    "Detectable",
                ],
                [_text_row(d) for d in differences if d.condition == condition],
                note,
            )
            for condition in others
        ]

    def methods(self) -> str:
        """Sentences for a methods section, on the design and the tests."""
        design = self.design
        averaged = "within groups and then within classes" if design.unit == "class" else "within groups"
        test = "paired differences" if design.within else "those means"
        terms = [*(["class"] if design.blocked else []), *design.covariate_names]
        classes = f" in {design.classes} classes" if design.class_column else ""
        tests = sum(d.p is not None for d in self.differences)
        return (
            f"The comparison rests on {count(len(design.tasks), 'task')} of {count(design.groups, 'group')}"
            f"{classes}. {design.description} Tasks were averaged {averaged}, and each condition was "
            "compared "
            f'with "{design.conditions[0]}" by least squares on {test}'
            f"{f', adjusting for {listing(terms, 30)}' if terms else ''}. Two-sided t tests and 95% "
            "confidence intervals used the larger of the classical and the HC2 standard error, and p-values "
            f"were adjusted by Holm's method over {count(tests, 'test')}. Effect sizes are Hedges' g, "
            "standardised by the pooled standard deviation of group means."
        )

    def charts(self, always: Sequence[str] = ()) -> dict[str, Chart]:
        """The groups' values and the effect sizes, for the measures in `always` and the clearest others."""
        ranked = sorted(self.strongest_first, key=lambda d: d.name not in always)
        panels = list(dict.fromkeys(d.name for d in ranked))[: charts.MAX_PANELS]
        shown = {name: values for name, values in self.values.items() if name in panels}
        result = {"groups": charts.groups_chart(self.design, shown, len(self.values))}
        if effects := [d for d in ranked if d.effect_interval][: charts.MAX_EFFECTS]:
            in_order = [d for d in self.differences if d in effects]
            result["effects"] = charts.effects_chart(in_order, len(self.differences))
        return result


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.{1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3}f}"


def _interval(ends: Sequence[float]) -> str:
    return " to ".join(map(_number, ends))


def _p_clause(difference: Difference) -> str:
    text = p_text(difference.p_adjusted)
    return text if text.startswith("<") else f"= {text}"


def _text_row(d: Difference) -> list[str]:
    effect = "" if d.effect_size is None else f"{d.effect_size:.2f}"
    if d.effect_interval:
        effect += " ({:.2f} to {:.2f})".format(*d.effect_interval)
    return [
        d.name,
        _number(d.reference_mean),
        _number(d.mean),
        _number(d.difference) + (f" ({_interval(d.interval)})" if d.interval else ""),
        effect,
        p_text(d.p),
        p_text(d.p_adjusted) + (" *" if d.found else ""),
        _number(d.detectable),
    ]

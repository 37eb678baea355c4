"""Differences between conditions, by least squares on one mean for each independent unit.

Tasks are averaged within groups, and groups within classes where those are the unit. In a balanced design
this gives the estimate and test of a mixed model with Satterthwaite's degrees of freedom, and unlike that
model it cannot fail to converge with a handful of units.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from math import comb
from typing import Any

import numpy as np
from scipy.special import nctdtrinc, stdtr, stdtrit
from statsmodels.regression.linear_model import OLS

from groupwork.collaboration.contrast.design import Design
from groupwork.data.arrays import Floats, Ints
from groupwork.data.errors import InputError
from groupwork.data.words import listing

ALPHA = 0.05
POWER = 0.8
Interval = tuple[float, float]


@dataclass(frozen=True)
class Difference:
    """One measure in `condition`, minus the same measure in `reference`.

    Attributes:
        mean: The mean over units in `condition`, and `reference_mean` that in `reference`.
        difference: Their difference, after allowing for classes and covariates.
        units: How many groups or classes it rests on.
        sd: The standard deviation between groups of the same condition.
        interval: The 95% interval. It and what follows are None where there are too few units for a test.
        p_adjusted: The p-value after Holm's correction for all the differences tested.
        effect_size: Hedges' g, which is the difference in units of `sd`.
        detectable: The difference that had an 80% chance to be found, after that correction.
    """

    name: str
    condition: str
    reference: str
    mean: float
    reference_mean: float
    difference: float
    units: int
    sd: float | None
    se: float | None = None
    df: int | None = None
    interval: Interval | None = None
    p: float | None = None
    p_adjusted: float | None = None
    effect_size: float | None = None
    effect_interval: Interval | None = None
    detectable: float | None = None

    @property
    def found(self) -> bool:
        """Whether the difference is significant after the correction."""
        return self.p_adjusted is not None and self.p_adjusted < ALPHA

    def record(self) -> dict[str, Any]:
        """The difference as JSON values."""
        return asdict(self)


def estimate_differences(design: Design, measures: Mapping[str, Floats]) -> list[Difference]:
    """Compare each condition with the reference on each measure, and correct for the number of tests.

    A measure has a value for each of the design's tasks, NaN where it was not observed. A comparison is left
    out if the measure never varies in it, or was not observed on both sides.
    """
    differences: list[Difference] = []
    for name, values in measures.items():
        means = group_means(design, np.column_stack([values, design.covariates]))
        compared = (_compare(design, name, means, c) for c in range(1, len(design.conditions)))
        differences += filter(None, compared)
    tested = [i for i, difference in enumerate(differences) if difference.p is not None]
    adjusted = holm([differences[i].p or 0.0 for i in tested])
    for i, p in zip(tested, adjusted, strict=True):
        df, se = differences[i].df, differences[i].se
        noncentrality = nctdtrinc(df, 1 - POWER, stdtrit(df, 1 - ALPHA / len(tested) / 2))
        differences[i] = replace(differences[i], p_adjusted=p, detectable=float(noncentrality * se))
    return differences


def holm(p_values: list[float]) -> list[float]:
    """The p-values after Holm's correction, in the same order."""
    # statsmodels has this too, but collects garbage in each call, which takes longer than all of the tests.
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1)).clip(max=1)
    return list(map(float, adjusted[np.argsort(order)]))


def group_means(design: Design, values: Floats) -> Floats:
    """(groups, conditions, columns) means of (tasks, columns) values, over tasks with a first column."""
    observed = ~np.isnan(values[:, 0])
    cell = (design.group * len(design.conditions) + design.condition)[observed]
    means = _means_by(cell, values[observed], design.groups * len(design.conditions))
    return means.reshape(design.groups, len(design.conditions), -1)


def _means_by(index: Ints, values: Floats, size: int) -> Floats:
    """(size, columns): the mean of the rows that have each index; NaN where there are none."""
    sums, counts = np.zeros((size, values.shape[1])), np.bincount(index, minlength=size)
    np.add.at(sums, index, values)
    means: Floats = sums / np.where(counts, counts, np.nan)[:, None]
    return means


def _compare(design: Design, name: str, means: Floats, condition: int) -> Difference | None:
    """One measure's difference between a condition and the reference, from the `group_means`."""
    observed = ~np.isnan(means[:, [0, condition], 0])
    if design.within:
        observed &= observed.all(axis=1, keepdims=True)
    sides = [means[observed[:, 0], 0], means[observed[:, 1], condition]]
    if not observed.any(axis=0).all() or np.ptp(np.concatenate(sides)[:, 0]) < 1e-12:
        return None
    sd_df = len(sides[0]) + len(sides[1]) - 2
    sd = float(np.sqrt(sum(side[:, 0].var() * len(side) for side in sides) / max(sd_df, 1)))
    classes = [design.class_of_group[own] for own in observed.T]
    if design.unit == "class":
        sides = [
            _means_by(c, side, design.classes)[np.unique(c)] for c, side in zip(classes, sides, strict=True)
        ]

    if design.within:
        rows, treated, blocks = sides[1] - sides[0], np.ones(len(sides[0])), None
    else:
        rows, treated = np.concatenate(sides), np.repeat([0.0, 1.0], [len(side) for side in sides])
        blocks = np.concatenate(classes) if design.blocked else np.zeros(len(rows), np.int64)
    reference_mean, mean = (float(side[:, 0].mean()) for side in sides)
    plain = Difference(
        name=name,
        condition=design.conditions[condition],
        reference=design.conditions[0],
        mean=mean,
        reference_mean=reference_mean,
        difference=mean - reference_mean,
        units=len(rows),
        sd=sd if sd > 1e-12 else None,
    )
    if min(map(len, sides)) < 2 or not (fit := _least_squares(rows, treated, blocks)):
        return plain
    difference, se, df = fit
    if se < 1e-9 * np.abs(rows[:, 0]).max(initial=1):
        # The units do not vary at all, as with a coarse rating. Only the exact permutation test applies.
        arrangements = (
            2 ** min(len(rows), 60) if design.within else comb(min(len(rows), 60), min(*map(len, sides), 30))
        )
        se = abs(difference / stdtrit(df, min(1 / arrangements, 0.49)))
    return _with_test(replace(plain, difference=difference), se, df, sd_df) if se else plain


def _least_squares(rows: Floats, treated: Floats, blocks: Ints | None) -> tuple[float, float, int] | None:
    """Regress the first column of `rows` on `treated` and on the other columns, which are covariates.

    Each of the `blocks` gets an intercept, by taking its means out. The standard error is the larger of the
    classical one and HC2, which allows for unequal variances but is erratic with few units.

    Returns:
        The coefficient of `treated`, its standard error and the degrees of freedom. None if no degrees of
        freedom are left, or the blocks and covariates fix `treated` entirely.
    """
    table, leverage, df = np.column_stack([rows[:, 0], treated, rows[:, 1:]]), np.zeros(len(rows)), len(rows)
    if blocks is not None:
        _, block, sizes = np.unique(blocks, return_inverse=True, return_counts=True)
        table -= _means_by(block, table, len(sizes))[block]
        leverage, df = 1 / sizes[block], df - len(sizes)
    # An orthonormal basis of the covariates drops those that are constant or repeat one another.
    sizes = np.abs(rows[:, 1:]).max(axis=0, initial=1e-12)
    basis, singular_values, _ = np.linalg.svd(table[:, 2:] / sizes, full_matrices=False)
    covariates = basis[:, singular_values > 1e-8]
    unexplained = table[:, 1] - covariates @ (covariates.T @ table[:, 1])
    df -= 1 + covariates.shape[1]
    if df < 1 or np.abs(unexplained).max() < 1e-8:
        return None
    model = OLS(table[:, 0], np.column_stack([table[:, 1], covariates]), hasconst=False)
    model.df_resid = df
    fit = model.fit()
    leverage += (model.exog * model.pinv_wexog.T).sum(axis=1)
    hc2 = np.sqrt(model.pinv_wexog[0] ** 2 @ (fit.resid**2 / np.maximum(1 - leverage, 1e-8)))
    return float(fit.params[0]), float(max(fit.bse[0], hc2)), df


def _with_test(result: Difference, se: float, df: int, sd_df: int) -> Difference:
    """The difference with its t test, its interval and Hedges' g. `sd_df` belongs to `result.sd`."""
    critical = float(stdtrit(df, 1 - ALPHA / 2))
    interval = (result.difference - critical * se, result.difference + critical * se)
    p = float(2 * stdtr(df, -abs(result.difference) / se))
    result = replace(result, se=float(se), df=df, interval=(float(interval[0]), float(interval[1])), p=p)
    if result.sd is None:
        return result
    # The interval of the t statistic's noncentrality, which excludes 0 exactly when the test is significant.
    low, high = nctdtrinc(df, [1 - ALPHA / 2, ALPHA / 2], result.difference / se) * se / result.sd
    g = (1 - 3 / (4 * sd_df - 1)) * result.difference / result.sd
    return replace(result, effect_size=g, effect_interval=(float(low), float(high)) if low < high else None)


def check_separable(design: Design, differences: list[Difference]) -> None:
    """Refuse covariates that leave nothing to test, where the same data could be tested without them."""
    if design.covariate_names and min(design.units.values()) > 1 and all(d.p is None for d in differences):
        raise InputError(
            f'"{design.column}" cannot be told apart from {listing(design.covariate_names)}: either they '
            "always go together, or there are too few units for so many covariates. Use fewer covariates."
        )

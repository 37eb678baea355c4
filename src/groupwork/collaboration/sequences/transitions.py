"""Lag sequential analysis: how often each code follows each other one, and whether that is beyond chance."""

from typing import Literal

import numpy as np
import polars as pl
from scipy.special import ndtri, stdtr, stdtrit
from statsmodels.stats.proportion import proportion_confint

from groupwork.collaboration.contrast.estimation import ALPHA, holm
from groupwork.data.arrays import Floats
from groupwork.data.study import TASK

Scope = Literal["group", "between", "within"]
SCOPES: dict[Scope, str] = {
    "group": "in the whole group",
    "between": "from one student to another",
    "within": "within one student's own codes",
}
CELL = ["from", "to"]
# Fewer groups than this give no interval and no test.
MIN_GROUPS = 3
FITTING_ROUNDS = 100
IS_REPEAT = pl.col("from") == pl.col("to")


def task_transitions(events: pl.DataFrame, scope: Scope, lag: int, can_repeat: bool = True) -> pl.DataFrame:
    """For each task and pair of codes: the `count` of transitions, and the count `expected` by chance.

    Chance is the task's own codes in random order; for the scope "within", each student's own. So groups
    that merely differ in their mix of codes show no pattern.

    Args:
        events: From `ordered_events`.
        scope: Which pairs count. "between" is those of the whole group's sequence that change student.
        lag: How many events later the second code comes.
        can_repeat: Whether a code can follow itself. If not, chance is quasi-independence at lag 1. At other
            lags there is no simple expectation, and `expected` is 0.
    """
    chain = ["sequence", "student"] if scope == "within" else ["sequence"]
    later = pl.col("code", "student").shift(-lag).over(chain).name.prefix("next_")
    pairs = events.with_columns(later).drop_nulls("next_code")
    if scope == "between":
        pairs = pairs.filter(pl.col("student") != pl.col("next_student"))
    observed = pairs.group_by(*chain, pl.col("code").alias("from"), to="next_code").agg(
        count=pl.sum("weight")
    )

    codes = events.group_by(*chain, "code").agg(n=pl.len().cast(pl.Float64))
    chains = pairs.group_by(*TASK, *chain).agg(pairs=pl.sum("weight"))
    first = codes.with_columns(total=pl.sum("n").over(chain)).join(chains, on=chain).rename({"code": "from"})
    cells = first.join(codes.rename({"code": "to", "n": "n_to"}), on=chain)
    cells = cells.join(observed, on=[*chain, *CELL], how="left").with_columns(pl.col("count").fill_null(0))
    orders = pl.col("n") * (pl.col("n_to") - IS_REPEAT)
    expected = pl.col("pairs") * orders / (pl.col("total") * (pl.col("total") - 1))
    if not can_repeat:
        expected = pl.lit(pl.Series(_quasi_independence(cells, chain)) if lag == 1 else 0.0)
    return cells.with_columns(expected=expected).group_by(*TASK, *CELL).agg(pl.sum("count", "expected"))


def codes_can_repeat(events: pl.DataFrame, scope: Scope) -> bool:
    """Whether the coding lets a code follow itself. It does not where a span lasts until the state changes.

    Every change of code would then seem more common than in a random order. A few repeats, after gaps, are
    allowed for.
    """
    seen, expected = (
        task_transitions(events, scope, 1).filter(IS_REPEAT).select(pl.sum("count", "expected")).row(0)
    )
    return bool(seen >= expected / 4)


def _quasi_independence(cells: pl.DataFrame, chain: list[str]) -> Floats:
    """Expected counts with each chain's own margins of changes, by iterative proportional fitting.

    Repeats take no part, and are expected as often as they were seen.
    """
    is_change, count = ~cells.select(IS_REPEAT).to_series().to_numpy(), cells["count"].to_numpy()
    margins = [cells.select(pl.struct(*chain, side).rank("dense")).to_series().to_numpy() for side in CELL]
    totals = [np.bincount(margin, count * is_change) for margin in margins]
    expected = is_change.astype(float)
    for _ in range(FITTING_ROUNDS):
        for margin, total in zip(margins, totals, strict=True):
            expected *= (total / np.maximum(np.bincount(margin, expected), 1e-300))[margin]
    return np.where(is_change, expected, count)


def transition_table(by_task: pl.DataFrame, codes: list[str]) -> pl.DataFrame:
    """Pool `task_transitions`: a row for each pair of `codes` whose first is ever followed by anything.

    Returns:
        from, to and count; `probability` with its interval `low` to `high`; Haberman's adjusted residual
        `z`; and `expected`, with `p` and `p_adjusted` for the test of count against it over groups.
    """
    by_group = by_task.group_by("group", *CELL).agg(pl.sum("count", "expected"))
    excess = pl.col("count") - pl.col("expected")
    tests = by_group.group_by(CELL).agg(
        pl.sum("expected"), excess_squares=(excess**2).sum(), informative=(pl.col("expected") > 0).sum()
    )
    names = pl.Series(codes, dtype=pl.String)
    grid = names.to_frame("from").join(names.to_frame("to"), how="cross", maintain_order="left_right")
    table = clustered_shares(grid, by_group, "from").join(tests, on=CELL, how="left", maintain_order="left")
    table = table.with_columns(pl.col(tests.columns[2:]).fill_null(0)).rename({"share": "probability"})

    total, row, column = pl.sum("count"), pl.sum("count").over("from"), pl.sum("count").over("to")
    independent = row * column / total
    variance = independent * (1 - row / total) * (1 - column / total)
    z = pl.when(variance > 1e-9).then((pl.col("count") - independent) / variance.sqrt())
    p = pl.Series("p", _p_values(table), pl.Float64).fill_nan(None)
    adjusted = p.clone().scatter(p.is_not_null().arg_true(), holm(p.drop_nulls().to_list()))
    return table.select(
        *CELL, "count", "probability", "low", "high", z.alias("z"), "expected", p, p_adjusted=adjusted
    )


def _p_values(table: pl.DataFrame) -> Floats:
    """A t test over groups of whether observed minus expected is 0; NaN with too few groups.

    The variance is at least that of a Poisson count. Otherwise a rare pair that is never seen would seem
    certain to be avoided, since every group falls short of its expectation by a like sliver.
    """
    count, expected, squares, groups = (
        table.select("count", "expected", "excess_squares", "informative").to_numpy().T
    )
    groups = np.where(groups >= MIN_GROUPS, groups, np.nan)
    between_groups = (squares - (count - expected) ** 2 / groups) * groups / (groups - 1)
    variance = np.maximum(between_groups, np.maximum(expected, count))
    p: Floats = 2 * stdtr(groups - 1, -np.abs(count - expected) / np.sqrt(variance))
    return p


def clustered_shares(cells: pl.DataFrame, by_group: pl.DataFrame, within: str | None) -> pl.DataFrame:
    """The `cells` with their pooled `count`, its `share`, and a 95% interval over groups, `low` to `high`.

    The interval is Wilson's at the effective sample size, which the share's cluster-robust variance gives,
    and which is cut further for few groups as Korn and Graubard propose.

    Args:
        cells: The (from, to) pairs to report. Those whose total is 0 are dropped.
        by_group: group, from, to and count.
        within: Shares are of the total with the same value in this column, or with None of the whole.
    """
    part = (pl.col(within) if within else pl.lit("")).alias("part")
    totals = by_group.group_by("group", part).agg(n=pl.sum("count")).filter(pl.col("n") > 0)
    margins = totals.group_by("part").agg(
        total=pl.sum("n"), n_squares=(pl.col("n") ** 2).sum(), groups=pl.len()
    )
    sums = (
        by_group.with_columns(part)
        .join(totals, on=["group", "part"])
        .group_by(CELL)
        .agg(
            pl.sum("count"),
            squares=(pl.col("count") ** 2).sum(),
            products=(pl.col("count") * pl.col("n")).sum(),
        )
    )
    table = cells.with_columns(part).join(margins, on="part", maintain_order="left")
    table = table.join(sums, on=CELL, how="left", maintain_order="left")
    table = table.with_columns(pl.col("count", "squares", "products").fill_null(0))
    count, squares, products, total, n_squares, groups = (
        table[name].cast(pl.Float64).to_numpy()
        for name in ("count", "squares", "products", "total", "n_squares", "groups")
    )
    share, groups = count / total, np.where(groups >= MIN_GROUPS, groups, np.nan)
    variance = (squares - 2 * share * products + share**2 * n_squares) / total**2 * groups / (groups - 1)
    binomial = share * (1 - share) / total
    design_effect = np.maximum(variance / np.where(binomial > 1e-15, binomial, np.inf), 1)
    effective = total / design_effect * (ndtri(ALPHA / 2) / stdtrit(groups - 1, ALPHA / 2)) ** 2
    low, high = proportion_confint(share * effective, effective, ALPHA, method="wilson")
    return table.select(*CELL, "count", share=share, low=pl.Series(low), high=pl.Series(high)).fill_nan(None)

"""How much of a measure's variance lies between classes, between groups, and within groups."""

import numpy as np

from groupwork.collaboration.contrast.design import Design
from groupwork.data.arrays import Floats, Ints


def variance_shares(design: Design, values: Floats) -> tuple[float | None, float | None]:
    """The shares of the variance between classes, and between groups of one class, given the condition.

    They are the method-of-moments estimates of a nested analysis of variance, and never below 0. The first is
    None without classes, and the second where no group has two tasks.
    """
    observed = ~np.isnan(values)
    y, condition, group = values[observed], design.condition[observed], design.group[observed]
    y = y - (np.bincount(condition, y) / np.maximum(np.bincount(condition), 1))[condition]
    # Conditions that differ between groups are strata, whose sums add up. That keeps the estimates unbiased.
    stratum = np.zeros_like(condition) if design.within else condition
    of_class = design.class_of_group[group] * len(design.conditions) + stratum
    levels = [
        np.unique(level, return_inverse=True)[1] for level in (stratum, of_class, group, np.arange(len(y)))
    ]

    # A level's fitted sum of squares has an expectation that is linear in the three variance components.
    squares = np.diff([np.sum(np.bincount(level, y) ** 2 / np.bincount(level)) for level in levels])
    expected = np.diff([[_moment(level, random) for random in levels[1:]] for level in levels], axis=0)
    estimable = np.diag(expected) > 1e-9
    components = np.zeros(3)
    components[estimable] = np.linalg.solve(expected[np.ix_(estimable, estimable)], squares[estimable]).clip(
        0
    )
    if components.sum() < 1e-18:
        return None, None
    between_classes, between_groups, _ = (components / components.sum()).tolist()
    return between_classes if estimable[0] else None, between_groups if estimable[1:].all() else None


def _moment(level: Ints, random: Ints) -> float:
    """How much of a `random` effect's variance the fitted sum of squares of a `level` is expected to hold."""
    _, first, shared = np.unique(level * len(level) + random, return_index=True, return_counts=True)
    return float(np.sum(shared**2 / np.bincount(level)[level[first]]))

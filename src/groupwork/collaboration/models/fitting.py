"""Fitting the default model's coefficients, with the rubric's rule as the prior where there is one."""

from collections.abc import Mapping

import numpy as np

from groupwork.collaboration.models.features import Features
from groupwork.collaboration.models.rule import WeightRule
from groupwork.data.arrays import Floats, Ints
from groupwork.learning.estimator import Arrays
from groupwork.learning.ordinal import (
    THRESHOLD_SD,
    OrdinalFit,
    even_thresholds,
    fit_ordinal,
    matched_cuts,
    sigmoid,
)

# For each family: the prior's width compared with that of the shares, and how much such a feature is
# taken to vary between tasks until there are tasks enough to tell.
FAMILIES = {
    "share": (1.0, 0.15),
    "unevenness": (0.5, 0.1),
    "spread": (0.3, 0.02),
    "trend": (0.3, 0.03),
    "together": (0.15, 0.02),
    "count": (0.5, 0.7),
    "dominance": (1.0, 0.15),
}
PRIOR_TASKS = 3
WIDTHS = 0.02 * 2.0 ** np.arange(6)
USUAL_WIDTH = 0.15
ODDS_AGAINST = 3
LOG_ODDS_PER_LEVEL = 3.2
RULE_THRESHOLD_SD = 1.2

Layout = Mapping[str, tuple[Features, slice]]


def fit_features(values: Floats, y: Ints, levels: int, layout: Layout, rule: WeightRule | None) -> Arrays:
    """The arrays of an `OrdinalRater`, from (tasks, features) values, NaN where a layer is missing."""
    centre = np.nanmean(values, axis=0)
    departures = np.nan_to_num(values - centre)
    scale, widths = _scales(departures, layout)
    varying = np.flatnonzero(departures.std(axis=0) > 1e-9)

    # The columns of `basis` turn the fitted terms into coefficients: one for each feature, and the rule.
    basis, mean = np.diag(1 / scale)[:, varying], np.zeros(len(varying))
    thresholds, fixed_sd = even_thresholds(levels), np.full(levels - 1, THRESHOLD_SD)
    if rule:
        own = np.zeros(len(centre))
        for name in rule.weights:
            ruled = rule.coefficients(name)
            own[layout[name][1]][: len(ruled)] = ruled / len(rule.weights)
        steepness = LOG_ODDS_PER_LEVEL * levels / rule.span
        basis, mean = np.column_stack([basis, own * steepness]), np.append(mean, 1.0)
        thresholds = steepness * (rule.cuts - rule.middle - own @ centre)
        fixed_sd = np.r_[0.4, np.full(levels - 1, RULE_THRESHOLD_SD)]

    fit = _likeliest(departures @ basis, y, np.r_[mean, thresholds], widths[varying], fixed_sd)
    coefficients = basis @ fit.coefficients
    belief = 1.0 if rule else _belief(fit, y, thresholds, fixed_sd)
    cuts = belief * matched_cuts(departures @ coefficients, y, fit.thresholds) + (1 - belief) * fit.thresholds
    # One more row for the thresholds' mean, since their doubt is doubt about the score too.
    terms = np.zeros((len(centre) + 1, len(fit.precision)))
    terms[:-1, : len(mean)], terms[-1, len(mean) :] = basis, -1 / (levels - 1)
    return {
        "coefficients": coefficients,
        "centre": centre,
        "scale": scale,
        "varying": varying,
        "reference": np.array(0.0),
        "thresholds": fit.thresholds,
        "cuts": cuts,
        "covariance": terms @ np.linalg.solve(fit.precision, terms.T),
    }


def _belief(fit: OrdinalFit, y: Ints, thresholds: Floats, sd: Floats) -> float:
    """The probability that the codes say anything about the ratings.

    Matched cuts spread even the faintest scores over all ratings, which would dress up noise as a finding.
    """
    nothing = fit_ordinal(np.empty((len(y), 0)), y, thresholds, sd)
    return float(sigmoid(np.array(fit.evidence - nothing.evidence - np.log(ODDS_AGAINST))))


def _scales(departures: Floats, layout: Layout) -> tuple[Floats, Floats]:
    """Each feature's spread, raised toward its family's so that rare codes count less, and its prior."""
    tasks, variance = len(departures), departures.var(axis=0)
    widths = np.empty(len(variance))
    for features, place in layout.values():
        for family, at in features.families.items():
            widths[place][at], typical = FAMILIES[family]
            own = variance[place][at]
            own[:] = (tasks * (own + own.mean() / 4) + PRIOR_TASKS * typical**2) / (tasks + PRIOR_TASKS)
    return np.sqrt(variance), widths


def _likeliest(X: Floats, y: Ints, mean: Floats, widths: Floats, fixed_sd: Floats) -> OrdinalFit:
    """The fit under the penalty that makes the training ratings likeliest, found by loosening it stepwise."""
    best, support = None, -np.inf
    for width in WIDTHS:
        start = best and np.r_[best.coefficients, best.thresholds]
        fit = fit_ordinal(X, y, mean, np.r_[widths * width, fixed_sd], start)
        found = fit.evidence - 0.5 * np.log(width / USUAL_WIDTH) ** 2
        if best and found < support:
            return best
        best, support = fit, found
    return fit

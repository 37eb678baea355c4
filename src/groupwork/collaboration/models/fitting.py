"""Fitting the default model: Bayesian ordinal regression, centred on the rubric's rule where there is one.

A study may have thousands of features and a few dozen tasks. Ratings say nothing about directions in which
no task varies, so the regression is fitted on an orthonormal basis of the tasks' own directions. The result
is exactly that of the full regression, at a cost that grows in proportion to the number of features.
"""

from collections.abc import Mapping

import numpy as np

from groupwork.collaboration.models.features import Features
from groupwork.collaboration.models.rule import WeightRule
from groupwork.data.arrays import Floats, Ints
from groupwork.learning.methods.ordinal import (
    THRESHOLD_SD,
    OrdinalFit,
    even_thresholds,
    fit_ordinal,
    matched_cuts,
    sigmoid,
)
from groupwork.learning.model import Arrays, Inputs

# For each family of features: its prior's standard deviation relative to that of the shares, and how much
# such a feature is taken to vary between tasks until there are enough tasks to tell.
FAMILIES = {
    "share": (1.0, 0.15),
    "unevenness": (0.5, 0.1),
    "spread": (0.3, 0.02),
    "trend": (0.3, 0.03),
    "together": (0.15, 0.02),
    "count": (0.5, 0.7),
    "dominance": (1.0, 0.15),
}
# That assumed variation counts as much as this many tasks.
PRIOR_TASKS = 3
# The standard deviations tried for the shares' prior, and the centre of a log-normal hyperprior on them.
PRIOR_SDS = 0.02 * 2.0 ** np.arange(6)
TYPICAL_PRIOR_SD = 0.15
ODDS_AGAINST_SIGNAL = 3
# The prior around the rule: how steep it is, and how far its slope and thresholds may move.
LOG_ODDS_PER_LEVEL = 3.2
RULE_SLOPE_SD = 0.4
RULE_THRESHOLD_SD = 1.2

# For each layer: its features, and their place among the columns.
Layout = Mapping[str, tuple[Features, slice]]


def fit_features(
    values: Floats, y: Ints, groups: Inputs, levels: int, layout: Layout, rule: WeightRule | None
) -> Arrays:
    """Fit the arrays of an `OrdinalRater`.

    Args:
        values: (tasks, features), NaN where a task lacks a layer.
        y: Each task's level, of `levels` in all.
        groups: Each task's group. Tasks of one group do not count as independent in `standard_errors`.
        layout: Which columns belong to which layer.
        rule: The rubric's rule, on which the prior is centred.

    Returns:
        The arrays by name. The posterior covariance of the coefficients and, last, of the thresholds' mean
        is `diag(prior_variance) + loadings @ covariance @ loadings.T`.
    """
    centre = np.nanmean(values, axis=0)
    departures = np.nan_to_num(values - centre)
    scale, relative_sd = _feature_scales(departures, layout)
    is_varying = departures.std(axis=0) > 1e-9
    whitening = is_varying * relative_sd / scale
    directions = np.linalg.qr((departures * whitening)[:, is_varying].T)[0]
    rank = directions.shape[1]

    # The columns of `basis` turn the fitted terms into coefficients: one for each direction, and the rule.
    basis, mean = np.zeros((len(centre), rank)), np.zeros(rank)
    basis[is_varying] = whitening[is_varying, None] * directions
    thresholds, fixed_sd = even_thresholds(levels), np.full(levels - 1, THRESHOLD_SD)
    if rule:
        rule_coefficients = np.zeros(len(centre))
        for name in rule.weights:
            leading = rule.coefficients(name)
            rule_coefficients[layout[name][1]][: len(leading)] = leading / len(rule.weights)
        steepness = LOG_ODDS_PER_LEVEL * levels / rule.span
        basis, mean = np.column_stack([basis, rule_coefficients * steepness]), np.append(mean, 1.0)
        thresholds = steepness * (rule.cuts - rule.middle - rule_coefficients @ centre)
        fixed_sd = np.r_[RULE_SLOPE_SD, np.full(levels - 1, RULE_THRESHOLD_SD)]

    X = departures @ basis
    fit, prior_sd = _fit_by_evidence(X, y, np.r_[mean, thresholds], rank, fixed_sd)
    coefficients = basis @ fit.coefficients
    signal = 1.0 if rule else _signal_probability(fit, y, thresholds, fixed_sd)
    cuts = signal * matched_cuts(departures @ coefficients, y, fit.thresholds) + (1 - signal) * fit.thresholds

    # One more row for the thresholds' mean, since doubt about it is doubt about the score too.
    loadings = np.zeros((len(centre) + 1, len(fit.precision)))
    loadings[:-1, : len(mean)], loadings[-1, len(mean) :] = basis, -1 / (levels - 1)
    # Every direction starts with its prior variance, and in the fitted ones the posterior's replaces it.
    prior_variance = np.r_[whitening * prior_sd, 0] ** 2
    replaced = np.diag(np.r_[np.full(rank, prior_sd**2), np.zeros(len(fixed_sd))])
    posterior = np.linalg.inv(fit.precision).astype(np.float64)
    clustered = _cluster_robust(fit, posterior, X, y, groups, np.r_[np.full(rank, prior_sd), fixed_sd])
    variances = [((loadings @ (c - replaced)) * loadings).sum(axis=1) for c in (posterior, clustered)]
    return {
        "coefficients": coefficients,
        "centre": centre,
        "scale": scale,
        "varying": np.flatnonzero(is_varying),
        "reference": np.array(0.0),
        "thresholds": fit.thresholds,
        "cuts": cuts,
        "prior_variance": prior_variance,
        "loadings": loadings,
        "covariance": posterior - replaced,
        "standard_errors": np.sqrt((prior_variance + np.maximum(*variances)).clip(0))[:-1],
        "groups": np.array(len(np.unique(groups))),
    }


def _cluster_robust(
    fit: OrdinalFit, posterior: Floats, X: Floats, y: Ints, groups: Inputs, prior_sd: Floats
) -> Floats:
    """The sandwich covariance of the fitted terms and thresholds, with whole groups as the independent units.

    The prior's precision joins the groups' score vectors in the middle, so that the doubt which shrinkage
    hides is kept. With independent tasks this is about the posterior covariance.
    """
    scores, edges = X @ fit.coefficients, np.r_[-np.inf, fit.thresholds, np.inf]
    upper, lower = sigmoid(edges[y + 1] - scores), sigmoid(edges[y] - scores)
    likelihood, one_hot = np.maximum(upper - lower, 1e-300), np.eye(len(edges))[:, 1:-1]
    by_threshold = (
        one_hot[y + 1] * (upper * (1 - upper))[:, None] - one_hot[y] * (lower * (1 - lower))[:, None]
    )
    gradients = np.hstack([X * (upper + lower - 1)[:, None], by_threshold / likelihood[:, None]])
    names, group = np.unique(groups, return_inverse=True)
    by_group = np.zeros((len(names), gradients.shape[1]))
    np.add.at(by_group, group, gradients)
    middle = by_group.T @ by_group * len(names) / max(len(names) - 1, 1) + np.diag(prior_sd**-2.0)
    covariance: Floats = posterior @ middle @ posterior
    return covariance


def _signal_probability(fit: OrdinalFit, y: Ints, thresholds: Floats, sd: Floats) -> float:
    """The posterior probability that the codes say anything about the ratings.

    Matched cuts spread even the faintest scores over all ratings, which would dress up noise as a finding.
    So they are used only as far as this probability goes.
    """
    null_fit = fit_ordinal(np.empty((len(y), 0)), y, thresholds, sd)
    return float(sigmoid(np.array(fit.evidence - null_fit.evidence - np.log(ODDS_AGAINST_SIGNAL))))


def _feature_scales(departures: Floats, layout: Layout) -> tuple[Floats, Floats]:
    """Each feature's scale for standardising, and the relative standard deviation of its prior.

    The scale is the feature's own standard deviation, raised toward its family's so that rare codes count
    less.
    """
    tasks, variance = len(departures), departures.var(axis=0)
    relative_sd = np.empty(len(variance))
    for features, columns in layout.values():
        for family, members in features.families.items():
            relative_sd[columns][members], typical = FAMILIES[family]
            raised = variance[columns][members] + variance[columns][members].mean() / 4
            variance[columns][members] = (tasks * raised + PRIOR_TASKS * typical**2) / (tasks + PRIOR_TASKS)
    return np.sqrt(variance), relative_sd


def _fit_by_evidence(
    X: Floats, y: Ints, mean: Floats, rank: int, fixed_sd: Floats
) -> tuple[OrdinalFit, float]:
    """The fit with the highest marginal likelihood, and the prior standard deviation of its `rank` terms.

    The prior is widened step by step, until the evidence falls.
    """
    fits: list[tuple[OrdinalFit, float]] = []
    best = -np.inf
    for prior_sd in PRIOR_SDS.tolist():
        start = np.r_[fits[-1][0].coefficients, fits[-1][0].thresholds] if fits else None
        fit = fit_ordinal(X, y, mean, np.r_[np.full(rank, prior_sd), fixed_sd], start)
        evidence = fit.evidence - 0.5 * np.log(prior_sd / TYPICAL_PRIOR_SD) ** 2
        if evidence < best:
            break
        fits.append((fit, prior_sd))
        best = evidence
    return fits[-1]

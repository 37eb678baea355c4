"""How far coders agree: percent agreement, the kappas, Krippendorff's alpha and the ICC.

Every statistic is a function of sums over clusters (groups, say), so a bootstrap is one matrix product.
Arrays of results have a row for the data as it is, then a row for each bootstrap sample.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from groupwork.data.arrays import Floats, Ints
from groupwork.learning import metrics
from groupwork.learning.metrics import Z_95, interval, number, ratio, small_sample_factor
from groupwork.learning.scores import FEWEST_UNITS, Score

Scores = dict[str, Score]
Samples = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Codings:
    """Which `label` each `coder` gave each `unit`, sorted by unit and then coder.

    Units are numbered from 0, and each has two or more codings. `weight` says how many like units each one
    stands for, and `cluster`, numbered from 0, which units are resampled together.
    """

    unit: Ints
    coder: Ints
    label: Ints
    weight: Floats
    cluster: Ints
    labels: int
    ordered: bool = False

    @cached_property
    def size(self) -> Ints:
        """How many coders each unit has."""
        return np.bincount(self.unit)

    def pairs(self) -> Iterator[tuple[tuple[int, int], Ints, Ints, Ints]]:
        """Each two coders, with the units that they share and the labels that each gave them."""
        gaps = range(1, int(self.size.max()))
        matches = [np.flatnonzero(self.unit[gap:] == self.unit[:-gap]) for gap in gaps]
        one = np.concatenate(matches)
        other = one + np.repeat(gaps, [len(rows) for rows in matches])
        coders = int(self.coder.max()) + 1
        pair = self.coder[one] * coders + self.coder[other]
        order = pair.argsort(kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(pair[order])) + 1):
            a, b = one[rows], other[rows]
            yield divmod(int(pair[rows[0]]), coders), self.unit[a], self.label[a], self.label[b]


@dataclass(frozen=True)
class Agreement:
    """The scores of all coders, of each two (with their shared units), and of each label against the rest.

    With more than two coders, percent agreement and Cohen's kappas are means over the pairs, weighted by
    what each pair shares. A label's `agreement` is the chance that a second coder gives it where one did.
    """

    overall: Scores
    pairs: dict[tuple[int, int], tuple[float, Scores]]
    labels: dict[int, tuple[float, Scores]]
    icc_form: str | None = None


class _BootstrapSums:
    """Weighted counts of the codings, for the data itself and then for each bootstrap sample of clusters."""

    def __init__(self, codings: Codings, seed: int | None) -> None:
        self.codings, self.clusters = codings, int(codings.cluster.max()) + 1
        self.draws = np.ones((1, self.clusters))
        if seed is not None and self.clusters >= FEWEST_UNITS:
            self.draws = np.vstack([self.draws, metrics.resamples(self.clusters, seed)])

    def by_cluster(self, unit: Ints, bin_: Ints | int, bins: int, amount: Floats | float = 1.0) -> Floats:
        """(clusters, bins): each unit's `amount`, added to its bin."""
        weight = self.codings.weight[unit] * amount
        cell = self.codings.cluster[unit] * bins + bin_
        return np.bincount(cell, weight, self.clusters * bins).reshape(-1, bins).astype(float)

    def __call__(self, unit: Ints, bin_: Ints | int, bins: int, amount: Floats | float = 1.0) -> Floats:
        """(samples, bins): each unit's `amount`, added to its bin."""
        table = self.by_cluster(unit, bin_, bins, amount)
        used = table.any(axis=1)
        sums: Floats = self.draws[:, used] @ table[used]
        return sums

    def tally(self, unit: Ints, a: Ints, b: Ints, amount: Floats) -> Floats:
        """(3, samples, labels): how often the first coder, the second and both gave each label."""
        labels = self.codings.labels
        return np.array(
            [self(unit, x, labels, w) for x, w in ((a, amount), (b, amount), (a, amount * (a == b)))]
        )

    def confusion(self, unit: Ints, a: Ints, b: Ints, amount: Floats) -> Floats:
        """(samples, labels, labels): how often the first coder gave one label and the second another."""
        labels = self.codings.labels
        return self(unit, a * labels + b, labels * labels, amount).reshape(-1, labels, labels)


def measure(codings: Codings, seed: int | None = 0) -> Agreement:
    """All the statistics that apply, with 95% intervals unless `seed` is None."""
    sums = _BootstrapSums(codings, seed)
    pairs = {}
    means: dict[str, Floats] = {}
    # Percent agreement counts each pair of codings once, Fleiss each unit, and Krippendorff each coding.
    pooled = np.zeros((3, 3, len(sums.draws), codings.labels))
    coincidences = np.zeros((len(sums.draws), *[codings.labels * codings.ordered] * 2))
    for pair, unit, a, b in codings.pairs():
        size = codings.size[unit].astype(float)
        amounts = (np.ones(len(unit)), 1 / (size * (size - 1)), 1 / (size - 1))
        tallies = np.array([sums.tally(unit, a, b, amount) for amount in amounts])
        pooled += tallies
        pair_samples = {"cohen_kappa": _kappa(tallies[0])} | _pooled_scores(*[tallies[0]] * 3)
        if codings.ordered:
            confusion = sums.confusion(unit, a, b, amounts[0])
            coincidences += sums.confusion(unit, a, b, amounts[2])
            pair_samples["krippendorff_alpha"][:, 0] = _ordinal_alpha(confusion)
            pair_samples["linear_kappa"], pair_samples["quadratic_kappa"] = (
                metrics.kappa(confusion, p)[:, None] for p in (1, 2)
            )
        shared = tallies[0, 0].sum(axis=1, keepdims=True)
        for name in {"cohen_kappa", "linear_kappa", "quadratic_kappa"} & set(pair_samples):
            defined = np.array([np.nan_to_num(pair_samples[name]), np.isfinite(pair_samples[name])])
            means[name] = means.get(name, 0.0) + defined * shared
        clusters = int(np.count_nonzero(np.bincount(codings.cluster[unit])))
        pairs[pair] = (
            float(shared[0, 0]),
            _scores(pair_samples, 0, clusters, len(unit), _chance_disagreement(tallies[0])[0]),
        )

    samples = _pooled_scores(*pooled) | {name: ratio(*means[name]) for name in sorted(means)}
    form = None
    if codings.ordered:
        samples["krippendorff_alpha"][:, 0] = _ordinal_alpha(coincidences)
        form, single, mean = _icc(sums)
        samples |= {"icc": single[:, None], "icc_of_mean": mean[:, None]}
    label_counts = sums.by_cluster(codings.unit, codings.label, codings.labels)
    chance = _chance_disagreement(pooled[0])
    units = np.bincount(np.unique(codings.unit * codings.labels + codings.label) % codings.labels)
    labels = {
        k: (
            float(column.sum()),
            _scores(samples, k + 1, int(np.count_nonzero(column)), units[k], chance[k + 1]),
        )
        for k, column in enumerate(label_counts.T)
        if column.any()
    }
    return Agreement(_scores(samples, 0, sums.clusters, len(codings.size), chance[0]), pairs, labels, form)


def _scores(statistics: Samples, column: int, clusters: int, units: int, chance: float) -> Scores:
    """Each statistic's value and interval, for all labels together (`column` 0) or for one (1 + its index).

    `chance` is how often coders would differ by chance alone.
    """
    disagreement = 1 - float(statistics["agreement"][0, column])
    fewest, most = _wilson(disagreement, units)
    scores = {}
    for name, samples in statistics.items():
        if column >= samples.shape[1]:
            continue
        value = number(samples[0, column])
        bootstrap = interval(samples[1:, column]) if clusters >= FEWEST_UNITS else None
        if value is None or bootstrap is None:
            scores[name] = Score(value)
            continue
        # A bootstrap cannot draw what was never seen: four groups that agree give 1 to 1. So the interval
        # also spans what the count of disagreements allows, each costing what those seen have cost.
        full_cost = 1 if name == "agreement" else 1 / chance
        cost = (1 - value) / disagreement if disagreement > 1e-9 else full_cost
        low, high = (value + (end - value) * small_sample_factor(clusters) for end in bootstrap)
        low = min(low, value - max((most - disagreement) * cost, _wilson(0, units)[1] * full_cost))
        high = max(high, value + (disagreement - fewest) * cost)
        scores[name] = Score(
            value, (max(low, 0.0 if name == "agreement" else min(value, -1.0)), min(high, 1.0))
        )
    return scores


def _wilson(share: float, n: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `n`."""
    added = Z_95**2 / n
    half = math.sqrt(max(added * share * (1 - share), 0) + added**2 / 4)
    return (share + added / 2 - half) / (1 + added), (share + added / 2 + half) / (1 + added)


def _chance_disagreement(tally: Floats) -> list[float]:
    """How often a second coder would differ by chance: in all, and where the first gave each label."""
    share = (tally[0, 0] + tally[1, 0]) / (2 * tally[0, 0].sum())
    return [float(1 - share @ share), *(1 - share).tolist()]


def _with_total(by_label: Floats) -> Floats:
    """(samples, 1 + labels): the sum over labels, and then each label."""
    return np.hstack([by_label.sum(axis=1, keepdims=True), by_label])


def _kappa(tally: Floats) -> Floats:
    """(samples, 1 + labels): 1 - observed / expected disagreement, in all and then for each label."""
    first, second, both = tally
    n = first.sum(axis=1, keepdims=True)
    expected = ratio(first * (n - second) + second * (n - first), n, 0)
    return 1 - ratio(_with_total(first + second - 2 * both), _with_total(expected.round(9)))


def _pooled_scores(by_pair: Floats, by_unit: Floats, by_coding: Floats) -> Samples:
    """Percent agreement, Fleiss's kappa and Krippendorff's alpha, which treat the coders as alike."""
    pairwise, fleiss, alpha = (
        np.array([a + b, a + b, 2 * both]) for a, b, both in (by_pair, by_unit, by_coding)
    )
    n = alpha[0].sum(axis=1, keepdims=True)
    return {
        "agreement": ratio(_with_total(pairwise[2]), _with_total(pairwise[0])),
        "fleiss_kappa": _kappa(fleiss),
        "krippendorff_alpha": 1 - (1 - _kappa(alpha)) * ratio(n - 1, n),
    }


def _ordinal_alpha(confusion: Floats) -> Floats:
    """Krippendorff's ordinal distance between two labels is the squared gap between their mid-ranks."""
    coincidences = confusion + confusion.swapaxes(1, 2)
    label_counts = coincidences.sum(axis=1)
    rank = label_counts.cumsum(axis=1) - label_counts / 2
    distance = (rank[:, :, None] - rank[:, None]) ** 2
    expected = np.einsum("si,sj,sij->s", label_counts, label_counts, distance)
    return 1 - ratio((label_counts.sum(axis=1) - 1) * (coincidences * distance).sum(axis=(1, 2)), expected)


def _icc(sums: _BootstrapSums) -> tuple[str, Floats, Floats]:
    """Absolute agreement of one coder, and of the coders' mean (Shrout and Fleiss, 1979).

    The two-way form needs every coder to have rated every unit; otherwise the one-way form applies.
    """
    codings = sums.codings
    x, size = codings.label.astype(float), codings.size.astype(float)
    row, units = np.bincount(codings.unit, x), np.arange(len(size))
    amounts = np.array([size**0, size, size**2, row, row**2 / size, np.bincount(codings.unit, x**2)])
    n, total, sizes_squared, sum_, rows, squares = (sums(units, 0, 1, a)[:, 0] for a in amounts)
    between, within = ratio(rows - sum_**2 / total, n - 1), (squares - rows) / (total - n)
    k = ratio(total - sizes_squared / total, n - 1)
    coders, coder = np.unique(codings.coder, return_inverse=True)
    crossed = bool((size == len(coders)).all())
    error = within
    if crossed:
        columns = (sums(codings.unit, coder, len(coders), x) ** 2).sum(axis=1) / n - sum_**2 / total
        error = ratio(squares - rows - columns, (n - 1) * (k - 1))
    of_units = (between - error) / k
    # The ICC of a mean is a share of a variance, so it has no meaning where that is estimated below zero.
    of_mean = ratio(of_units, np.maximum(of_units + within / k, 0).round(9))
    return "two-way" if crossed else "one-way", ratio(of_units, (of_units + within).round(9)), of_mean

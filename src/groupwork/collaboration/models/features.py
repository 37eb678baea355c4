"""The default model's features: readable summaries of one layer that ignore the order of the students."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from groupwork.data.arrays import Floats, Ints
from groupwork.data.rubric import Layer

MAX_PAIRED_CODES = 10
_TINY = 1e-12


@dataclass(frozen=True)
class Feature:
    """`family` is one of those that `Features` lists; `codes` are the none, one or two that it is about."""

    family: str
    codes: tuple[str, ...] = ()


class _Totals:
    """Sums over (variants, students, steps, codes) cells, which several features share.

    Variants only move time or events between codes, so `amount`, what each (student, step) holds in all,
    is the same for each. `departure` is each student's share of each code minus the group's, `lateness`
    weighs each step by its distance from the mean time, and `pairs` counts pairs of students within steps.
    """

    def __init__(self, cells: Floats) -> None:
        self.amount = cells[0].sum(axis=2)
        self.total = max(float(self.amount.sum()), _TINY)
        self.by_student = self.amount.sum(axis=1)
        by_step = self.amount.sum(axis=0)
        steps = len(by_step)
        student_codes = np.ones(steps) @ cells
        self.counts = student_codes.sum(axis=1)
        self.share = self.counts / self.total
        seen = self.by_student[:, None] > 0
        self.departure = seen * (
            student_codes / np.maximum(self.by_student, _TINY)[:, None] - self.share[:, None]
        )
        time = (np.arange(steps) + 0.5) / steps
        self.lateness = (time - time @ by_step / self.total) / self.total
        self.pairs = max(float(by_step @ by_step - (self.amount**2).sum()), 0.0)

    def excess(self, cells: Floats) -> Floats:
        """What each cell holds beyond what it would if it had the whole task's mix of codes."""
        excess: Floats = cells - self.amount[:, :, None] * self.share[:, None, None]
        return excess


@dataclass(frozen=True, eq=False)
class Features:
    """A layer's features, in these families:

    share: of the observed time, or of the events, in each code.
    unevenness: the variance over students of their mean weight, if the codes have weights.
    dominance: in an event layer, from 0 where all students are equally active toward 1 where one is.
    spread: the variance over students of their share of each code.
    trend: how much later than the rest each code comes.
    together: how much more than by chance two students show two codes in the same step.
    count: in an event layer, the log number of each code.
    """

    layer: Layer

    @cached_property
    def _weights(self) -> Floats | None:
        return np.array(self.layer.weights) if self.layer.weights else None

    @cached_property
    def key(self) -> tuple[float, ...]:
        """What the values depend on besides the cells, for use in a cache key."""
        return tuple(self.layer.weights or ())

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints]:
        """A large scheme has too many pairs to learn from, so there each code is paired with itself only."""
        codes = np.arange(len(self.layer.codes))
        return np.triu_indices(len(codes)) if len(codes) <= MAX_PAIRED_CODES else (codes, codes)

    @cached_property
    def listed(self) -> list[Feature]:
        """The features, in the order of their values."""
        codes, events = list(self.layer.codes), self.layer.kind == "event"
        features = [Feature("share", (code,)) for code in codes]
        if self._weights is not None:
            features.append(Feature("unevenness"))
        if events:
            features.append(Feature("dominance"))
        features += [Feature(family, (code,)) for family in ("spread", "trend") for code in codes]
        features += [Feature("together", (codes[a], codes[b])) for a, b in zip(*self._pairs, strict=True)]
        return features + [Feature("count", (code,)) for code in codes if events]

    @cached_property
    def families(self) -> dict[str, slice]:
        """Where each family lies among the features."""
        names = [feature.family for feature in self.listed]
        return {name: slice(names.index(name), names.index(name) + names.count(name)) for name in set(names)}

    def values(self, cells: Floats, width: int | None = None) -> Floats:
        """(variants, features) values. With a `width`, only that many leading features are computed."""
        totals = _Totals(cells)
        student_weight = totals.by_student / totals.total
        columns = [totals.share]
        if self._weights is not None:
            columns.append(((totals.departure @ self._weights) ** 2 @ student_weight)[:, None])
        if self.layer.kind == "event":
            concentration = float(student_weight @ student_weight) * len(student_weight)
            columns.append(np.full((len(cells), 1), 1 - 1 / max(concentration, 1)))
        if width is not None and width <= self.families["spread"].start:
            return np.hstack(columns)[:, :width]
        columns += [student_weight @ totals.departure**2, (totals.lateness @ cells).sum(axis=1)]
        excess = totals.excess(cells)
        by_step, flat = excess.sum(axis=1), excess.reshape(len(cells), -1, cells.shape[3])
        products = by_step.mT @ by_step - flat.mT @ flat
        columns.append(products[:, *self._pairs] * (1 / totals.pairs if totals.pairs > 1e-9 else 0))
        if self.layer.kind == "event":
            columns.append(np.log1p(totals.counts))
        return np.hstack(columns)[:, :width]

    def gradient(self, cells: Floats, coefficients: Floats) -> Floats:
        """The gradient of `values @ coefficients`, for moves between the codes of a cell."""
        totals = _Totals(cells)
        weight_of = {
            name: coefficients[at] for name, at in self.families.items() if at.start < len(coefficients)
        }
        per_student = np.zeros_like(totals.departure) + weight_of["share"]
        if self._weights is not None:
            per_student += (
                2 * weight_of["unevenness"] * (totals.departure @ self._weights)[..., None] * self._weights
            )
        if "spread" not in weight_of:
            return np.broadcast_to(per_student[:, :, None] / totals.total, cells.shape)
        per_student = (per_student + 2 * weight_of["spread"] * totals.departure) / totals.total
        if "count" in weight_of:
            per_student += (weight_of["count"] / (1 + totals.counts))[:, None]
        gradient: Floats = per_student[:, :, None] + totals.lateness[:, None] * weight_of["trend"]
        if totals.pairs > 1e-9:
            pair_weights = np.zeros((cells.shape[3],) * 2)
            pair_weights[self._pairs] = weight_of["together"] / totals.pairs
            excess = totals.excess(cells)
            direct = (excess.sum(axis=1, keepdims=True) - excess) @ (pair_weights + pair_weights.T)
            through_mix = np.tensordot(direct, totals.amount, ((1, 2), (0, 1))) / totals.total
            gradient += direct - through_mix[:, None, None]
        return gradient

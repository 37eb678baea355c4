"""What a teacher could say of one layer of a task, as numbers that ignore who is who."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from groupwork.data.arrays import Floats, Ints
from groupwork.data.rubric import Layer

MOST_PAIRED_CODES = 10
_TINY = 1e-12


@dataclass(frozen=True)
class Feature:
    """`family` is one of those that `Features` lists; `codes` are the none, one or two that it is about."""

    family: str
    codes: tuple[str, ...] = ()


class _Totals:
    """Sums of (variants, students, steps, codes) cells. All variants have the same amount in each cell."""

    def __init__(self, cells: Floats) -> None:
        self.amount = cells[0].sum(axis=2)
        self.total = max(float(self.amount.sum()), _TINY)
        self.of_student = self.amount.sum(axis=1)
        of_step = self.amount.sum(axis=0)
        steps = len(of_step)
        own = np.ones(steps) @ cells
        self.counts = own.sum(axis=1)
        self.share = self.counts / self.total
        seen = self.of_student[:, None] > 0
        self.departure = seen * (own / np.maximum(self.of_student, _TINY)[:, None] - self.share[:, None])
        time = (np.arange(steps) + 0.5) / steps
        self.lateness = (time - time @ of_step / self.total) / self.total
        self.pairs = max(float(of_step @ of_step - (self.amount**2).sum()), 0.0)

    def excess(self, cells: Floats) -> Floats:
        """What each cell holds beyond the task's own mix."""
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
        """All that the values depend on besides the cells."""
        return tuple(self.layer.weights or ())

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints]:
        """A large scheme has too many pairs to learn from, so there each code is paired with itself only."""
        codes = np.arange(len(self.layer.codes))
        return np.triu_indices(len(codes)) if len(codes) <= MOST_PAIRED_CODES else (codes, codes)

    @cached_property
    def listed(self) -> list[Feature]:
        codes, events = list(self.layer.codes), self.layer.kind == "event"
        features = [Feature("share", (code,)) for code in codes]
        features += [Feature("unevenness")] * (self._weights is not None) + [Feature("dominance")] * events
        features += [Feature(family, (code,)) for family in ("spread", "trend") for code in codes]
        features += [Feature("together", (codes[a], codes[b])) for a, b in zip(*self._pairs, strict=True)]
        return features + [Feature("count", (code,)) for code in codes] * events

    @cached_property
    def families(self) -> dict[str, slice]:
        """Where each family lies among the features."""
        names = [feature.family for feature in self.listed]
        return {name: slice(names.index(name), names.index(name) + names.count(name)) for name in set(names)}

    def values(self, cells: Floats, width: int | None = None) -> Floats:
        """(variants, features). With a `width`, work on the features past it is saved where it can be."""
        sums = _Totals(cells)
        part = sums.of_student / sums.total
        found = [sums.share]
        if self._weights is not None:
            found.append(((sums.departure @ self._weights) ** 2 @ part)[:, None])
        if self.layer.kind == "event":
            found.append(np.full((len(cells), 1), 1 - 1 / max(float(part @ part) * len(part), 1)))
        if width is not None and width <= self.families["spread"].start:
            return np.hstack(found)[:, :width]
        found += [part @ sums.departure**2, (sums.lateness @ cells).sum(axis=1)]
        excess = sums.excess(cells)
        of_step, flat = excess.sum(axis=1), excess.reshape(len(cells), -1, cells.shape[3])
        products = of_step.mT @ of_step - flat.mT @ flat
        found.append(products[:, *self._pairs] * (1 / sums.pairs if sums.pairs > 1e-9 else 0))
        if self.layer.kind == "event":
            found.append(np.log1p(sums.counts))
        return np.hstack(found)[:, :width]

    def gradient(self, cells: Floats, coefficients: Floats) -> Floats:
        """The gradient of `values @ coefficients`, for moves between the codes of a cell."""
        sums = _Totals(cells)
        of = {name: coefficients[at] for name, at in self.families.items() if at.start < len(coefficients)}
        per_student = np.zeros_like(sums.departure) + of["share"]
        if self._weights is not None:
            per_student += 2 * of["unevenness"] * (sums.departure @ self._weights)[..., None] * self._weights
        if "spread" not in of:
            return np.broadcast_to(per_student[:, :, None] / sums.total, cells.shape)
        per_student = (per_student + 2 * of["spread"] * sums.departure) / sums.total
        if "count" in of:
            per_student += (of["count"] / (1 + sums.counts))[:, None]
        slopes: Floats = per_student[:, :, None] + sums.lateness[:, None] * of["trend"]
        if sums.pairs > 1e-9:
            both = np.zeros((cells.shape[3],) * 2)
            both[self._pairs] = of["together"] / sums.pairs
            excess = sums.excess(cells)
            direct = (excess.sum(axis=1, keepdims=True) - excess) @ (both + both.T)
            through_mix = np.tensordot(direct, sums.amount, ((1, 2), (0, 1))) / sums.total
            slopes += direct - through_mix[:, None, None]
        return slopes

"""What raised and what lowered a rating: by feature, and by student and step."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from groupwork.collaboration.durations import stretch
from groupwork.collaboration.models.rater import Rater, Reason
from groupwork.data.arrays import Floats
from groupwork.data.timeline import Timeline
from groupwork.data.words import listing

BATCH_CELLS = 2_000_000
WORTH_SAYING = 0.15
AS_COSTLY = 0.9


@dataclass(frozen=True, eq=False)
class Explanation:
    """The score is `reference` plus the reasons' effects, and equally `reference` plus all of `cells`.

    `reasons` come largest first. `cells` has (students, steps) effects for each layer. The sentences
    single out nobody who is `spared`.
    """

    timeline: Timeline
    reference: float
    reasons: list[Reason]
    cells: dict[str, Floats]
    spared: Collection[str] = ()

    @property
    def main_layer(self) -> str:
        """The layer whose cells moved the score most."""
        return max(self.cells, key=lambda name: np.abs(self.cells[name]).sum())

    def moments(self, layer: str) -> Floats:
        """(students, steps): the effects of all layers together, in the steps of one of them."""
        grid, total = self.timeline.tracks[layer], np.zeros_like(self.cells[layer])
        for name, effects in self.cells.items():
            middles = (np.arange(effects.shape[1]) + 0.5) * self.timeline.tracks[name].layer.step_s
            np.add.at(
                total.T, np.minimum((middles / grid.layer.step_s).astype(int), grid.steps - 1), effects.T
            )
        return total

    @cached_property
    def sentences(self) -> list[str]:
        largest = abs(self.reasons[0].effect) if self.reasons else 0.0
        sentences = []
        for sign, verb in ((1, "raised"), (-1, "lowered")):
            phrases = dict.fromkeys(
                r.phrase for r in self.reasons if sign * r.effect > WORTH_SAYING * largest
            )
            if phrases:
                sentences.append(f"What {verb} the rating most: {listing(list(phrases)[:2])}.")
        return sentences + self._worst_stretch() or ["Nothing sets this task apart from a middling one."]

    def _worst_stretch(self) -> list[str]:
        """One student's run of steps that cost most, by enough to mention and more than any other's."""
        track, effects = self.timeline.tracks[self.main_layer], self.cells[self.main_layer]
        low = np.pad(effects < min(0.3 * effects.min(), -1e-12), ((0, 0), (1, 1)))
        students, edges = np.nonzero(np.diff(low, axis=1))
        runs = zip(students[::2], edges[::2], edges[1::2], strict=True)
        costs = sorted((effects[s, a:b].sum(), s, a, b) for s, a, b in runs)
        if not costs:
            return []
        cost, student, first, last = costs[0]
        rivalled = any(other <= AS_COSTLY * cost for other, s, _, _ in costs if s != student)
        if (
            rivalled
            or self.timeline.students[student] in self.spared
            or -cost <= 0.04 * np.abs(effects).sum()
        ):
            return []
        code = list(track.layer.codes)[track.cells[student, first:last].sum(axis=0).argmax()]
        step_s = track.layer.step_s
        when = stretch(first * step_s, min(last * step_s, self.timeline.duration_s))
        who = f" for {self.timeline.students[student]}" * (track.students > 1)
        return [f'The stretch that cost most was {when}{who}, mostly "{code}".']


def explain(model: Rater, timeline: Timeline, spared: Collection[str] = ()) -> Explanation:
    """Integrated gradients, from a task in which every observed cell holds the model's usual mix."""
    own = model.reasons(timeline)
    reference, reasons = own or (float(model.rate([timeline]).scores[0]), [])
    cells = {}
    for layer in filter(timeline.tracks.__contains__, model.layers_):
        track = timeline.tracks[layer]
        amount = track.cells.sum(axis=2)
        usual = amount[..., None] * model.baseline_mix(layer)
        if (effects := model.attributions(timeline, layer, usual)) is None:
            slopes = _mean_slopes(model, timeline, layer, usual, 6 if own else 24)
            effects = track.cells * (slopes - (slopes @ model.baseline_mix(layer))[..., None])
        if own:
            whole = sum(reason.effect for reason in reasons if reason.layer == layer)
        else:
            whole = float(
                np.diff(model.rate_cells(timeline, layer, np.array([usual, track.cells])).scores)[0]
            )
            reference -= whole
        # What belongs to no one cell, such as how much the group said in all, is shared among them.
        among = track.cells if amount.any() else np.ones_like(track.cells)
        effects += (whole - effects.sum()) * among / among.sum()
        cells[layer] = effects.sum(axis=2)
        if not own:
            by_code = zip(track.layer.codes, effects.sum(axis=(0, 1)).tolist(), strict=True)
            reasons += [Reason(layer, f'"{c}"', e, f'the moments of "{c}"') for c, e in by_code if e]
    return Explanation(timeline, reference, sorted(reasons, key=lambda r: -abs(r.effect)), cells, spared)


_nodes = cache(np.polynomial.legendre.leggauss)


def _mean_slopes(model: Rater, timeline: Timeline, layer: str, start: Floats, points: int) -> Floats:
    """The gradient, averaged along the straight line from `start` to the task as it was."""
    nodes, weights = _nodes(points)
    way, mean = timeline.tracks[layer].cells - start, np.zeros_like(start)
    for part in np.array_split(np.arange(points), min(points, 1 + points * start.size // BATCH_CELLS)):
        along = start + (nodes[part, None, None, None] + 1) / 2 * way
        mean += np.tensordot(weights[part] / 2, model.gradient(timeline, layer, along), 1)
    return mean

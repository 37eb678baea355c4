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
# A reason is mentioned from this fraction of the largest effect.
MIN_MENTIONED_EFFECT = 0.15
# No student is singled out if another's worst stretch cost this fraction as much.
RIVAL_COST = 0.9


@dataclass(frozen=True, eq=False)
class Explanation:
    """A task's score, split up in two ways: by feature, and by student and time step.

    Attributes:
        reference: The score to start from. Adding all `reasons`, or else all `cells`, gives the task's.
        reasons: Each feature's effect, the largest first.
        cells: For each layer, the (students, steps) effects.
        unnamed: Students whom the sentences never single out.
        drafted: Whether a model drafted the codes, so that the sentences accuse nobody outright.
    """

    timeline: Timeline
    reference: float
    reasons: list[Reason]
    cells: dict[str, Floats]
    unnamed: Collection[str] = ()
    drafted: bool = False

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
        """The largest reasons in each direction, and the stretch of time that cost most."""
        largest = abs(self.reasons[0].effect) if self.reasons else 0.0
        sentences = []
        for sign, verb in ((1, "raised"), (-1, "lowered")):
            phrases = dict.fromkeys(
                r.phrase for r in self.reasons if sign * r.effect > MIN_MENTIONED_EFFECT * largest
            )
            if phrases:
                sentences.append(f"What {verb} the rating most: {listing(list(phrases)[:2])}.")
        return sentences + self._costliest_stretch() or ["Nothing sets this task apart from a middling one."]

    def _costliest_stretch(self) -> list[str]:
        """A sentence on the student and run of steps that lowered the score most, if one stands out."""
        track, effects = self.timeline.tracks[self.main_layer], self.cells[self.main_layer]
        low = np.pad(effects < min(0.3 * effects.min(), -1e-12), ((0, 0), (1, 1)))
        students, edges = np.nonzero(np.diff(low, axis=1))
        runs = zip(students[::2], edges[::2], edges[1::2], strict=True)
        costs = sorted((effects[s, a:b].sum(), s, a, b) for s, a, b in runs)
        if not costs:
            return []
        cost, student, first, last = costs[0]
        rivalled = any(other <= RIVAL_COST * cost for other, s, _, _ in costs if s != student)
        if (
            rivalled
            or self.timeline.students[student] in self.unnamed
            or -cost <= 0.04 * np.abs(effects).sum()
        ):
            return []
        code = list(track.layer.codes)[track.cells[student, first:last].sum(axis=0).argmax()]
        step_s = track.layer.step_s
        when = stretch(first * step_s, min(last * step_s, self.timeline.duration_s))
        who = f" for {self.timeline.students[student]}" if track.students > 1 else ""
        what = "which may have been" if self.drafted else "mostly"
        return [f'The stretch that cost most was {when}{who}, {what} "{code}".']


def explain(model: Rater, timeline: Timeline, unnamed: Collection[str] = ()) -> Explanation:
    """Explain a task's score by integrated gradients.

    The baseline is the same task with the model's baseline mix of codes in every observed cell. A model
    without readable features gets a reason for each code instead.
    """
    readable = model.reasons(timeline)
    reference, reasons = readable or (float(model.rate([timeline]).scores[0]), [])
    cells = {}
    for layer in filter(timeline.tracks.__contains__, model.layers_):
        track = timeline.tracks[layer]
        amount = track.cells.sum(axis=2)
        baseline = amount[..., None] * model.baseline_mix(layer)
        if (effects := model.attributions(timeline, layer, baseline)) is None:
            gradient = _mean_gradient(model, timeline, layer, baseline, 6 if readable else 24)
            effects = track.cells * (gradient - (gradient @ model.baseline_mix(layer))[..., None])
        if readable:
            layer_effect = sum(reason.effect for reason in reasons if reason.layer == layer)
        else:
            layer_effect = float(
                np.diff(model.rate_cells(timeline, layer, np.array([baseline, track.cells])).scores)[0]
            )
            reference -= layer_effect
        # What belongs to no one cell, such as how much the group said in all, is shared among them.
        spread_over = track.cells if amount.any() else np.ones_like(track.cells)
        effects += (layer_effect - effects.sum()) * spread_over / spread_over.sum()
        cells[layer] = effects.sum(axis=2)
        if not readable:
            by_code = zip(track.layer.codes, effects.sum(axis=(0, 1)).tolist(), strict=True)
            reasons += [Reason(layer, f'"{c}"', e, f'the moments of "{c}"') for c, e in by_code if e]
    return Explanation(timeline, reference, sorted(reasons, key=lambda r: -abs(r.effect)), cells, unnamed)


_gauss_legendre = cache(np.polynomial.legendre.leggauss)


def _mean_gradient(model: Rater, timeline: Timeline, layer: str, start: Floats, points: int) -> Floats:
    """The gradient averaged over the straight path from `start` to the task, by Gauss-Legendre quadrature."""
    nodes, weights = _gauss_legendre(points)
    path, mean = timeline.tracks[layer].cells - start, np.zeros_like(start)
    for part in np.array_split(np.arange(points), min(points, 1 + points * start.size // BATCH_CELLS)):
        points_on_path = start + (nodes[part, None, None, None] + 1) / 2 * path
        mean += np.tensordot(weights[part] / 2, model.gradient(timeline, layer, points_on_path), 1)
    return mean

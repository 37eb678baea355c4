"""A bounded, deterministic beam search for the fewest moves that reach a rating."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from groupwork.collaboration.advice.edits import Edit
from groupwork.collaboration.advice.moves import Moves
from groupwork.collaboration.models.rater import Rater
from groupwork.data.arrays import Floats
from groupwork.data.timeline import Timeline

MAX_MOVES = 300
CELLS_PER_ROUND = 16_000
# The search runs in lanes, which differ in how strongly they favour moves that lengthen a span. The first
# lane has the whole beam, and the others are greedy. They run together, since a batch costs little more.
CONTIGUITY_WEIGHTS = np.array([1e-7, 3.0, 0.5])
EXTRA_MOVES_FOR_FEWER_SPANS = 0.1


@dataclass(frozen=True, eq=False)
class _BeamSearch:
    """Levels and scores are multiplied by `sign`, so that more is always nearer to the `target`."""

    model: Rater
    timeline: Timeline
    layer: str
    moves: Moves
    sign: int
    target: int

    def run(self, level: int, score: float, beam: int, tries: int) -> list[tuple[int, Floats]]:
        """For each lane, the level nearest to the target that it reached, and the first moves that did.

        Each round, the gradient picks `tries` moves for each of the `beam` best variants, and the model rates
        them all.
        """
        moves, sign, codes = self.moves, self.sign, len(self.moves.track.layer.codes)
        lane = hashes = np.arange(len(CONTIGUITY_WEIGHTS) if moves.states else 1)
        cells = moves.track.cells[None].repeat(len(lane), axis=0)
        taken, scores = np.zeros((len(lane), len(moves.student), codes)), np.full(len(lane), score)
        move_hashes = np.random.default_rng(0).integers(2**62, size=taken[0].size)
        reached, best, move_limit = np.full(len(lane), level), list(taken), MAX_MOVES
        for made in range(1, MAX_MOVES + 1):
            priorities = self._priorities(cells, taken, CONTIGUITY_WEIGHTS[lane])
            ranked = np.argsort(-priorities, axis=1, kind="stable")[:, :tries]
            is_tried = np.isfinite(priorities[np.arange(len(lane))[:, None], ranked])
            is_tried[lane > 0, 1:] = False
            parent, move = is_tried.nonzero()[0], ranked[is_tried]
            # The same moves in another order are the same variant.
            distinct = np.sort(np.unique(hashes[parent] + move_hashes[move], return_index=True)[1])
            if not len(distinct):
                break
            parent, move = parent[distinct], move[distinct]
            unit, code = np.divmod(move, codes)
            cells, lane = moves.apply(cells[parent], unit, code), lane[parent]
            rated = self.model.rate_cells(self.timeline, self.layer, cells)
            new_scores, levels = (sign * rated.scores).round(10), np.minimum(sign * rated.levels, self.target)
            kept = np.lexsort((-new_scores, -levels))
            kept = kept[((new_scores > scores[parent] + 1e-9) | (levels > reached[lane]))[kept]]
            kept = kept[(lane[kept] > 0) | (np.cumsum(lane[kept] == 0) <= beam)]
            taken = taken[parent[kept]]
            taken[np.arange(len(kept)), unit[kept], code[kept]] += 1
            for at, variant in enumerate(kept.tolist()):
                if levels[variant] > reached[lane[variant]]:
                    reached[lane[variant]], best[lane[variant]] = levels[variant], taken[at]
                    if levels[variant] == self.target:
                        move_limit = min(move_limit, _move_allowance(made))
            unfinished = reached[lane[kept]] < self.target
            if made >= move_limit or not unfinished.any():
                break
            kept, taken = kept[unfinished], taken[unfinished]
            cells, scores, lane = cells[kept], new_scores[kept], lane[kept]
            hashes = hashes[parent[kept]] + move_hashes[move[kept]]
        return list(zip(reached.tolist(), best, strict=True))

    def _priorities(self, cells: Floats, taken: Floats, contiguity: Floats) -> Floats:
        """(variants, moves): how much each move is worth trying; minus infinity where it is not allowed."""
        moves, gradient = self.moves, self.model.gradient(self.timeline, self.layer, cells)
        allowed, gains = moves.allowed(cells, taken), moves.gains(gradient) * (self.sign * moves.tie_breaker)
        contiguity_bonus = (
            np.abs(gains) * (moves.adjacent_sum(taken) > 0)
            + moves.adjacent_sum(np.maximum(gains, 0) * allowed) / 20
        )
        priorities = np.where(allowed, gains + contiguity[:, None, None] * contiguity_bonus, -np.inf)
        return priorities.reshape(len(cells), -1)


def _move_allowance(fewest: float) -> int:
    """The most moves that a solution may have to be preferred for having fewer spans."""
    return int(fewest * (1 + EXTRA_MOVES_FOR_FEWER_SPANS))


def search(
    model: Rater, timeline: Timeline, layer: str, target: int, students: Collection[int]
) -> list[Edit]:
    """Find the fewest edits to those students that reach the target level, or else come nearest to it."""
    track = timeline.tracks[layer]
    now = model.rate_cells(timeline, layer, track.cells[None])
    level, sign = int(now.levels[0]), 1 if target > now.levels[0] else -1
    moves = Moves(track, students, sign > 0, model.known_codes(layer))
    if target == level or not len(moves.student):
        return []
    width = min(max(CELLS_PER_ROUND // track.cells.size, 8), 192)
    beam = max(width // 16, 1)
    beam_search = _BeamSearch(model, timeline, layer, moves, sign, sign * target)
    lanes = beam_search.run(sign * level, sign * float(now.scores[0]), beam, width // beam)
    furthest = max(reached for reached, _ in lanes)
    solutions = sorted((taken for reached, taken in lanes if reached == furthest), key=np.sum)
    shortest = [taken for taken in solutions if taken.sum() <= _move_allowance(solutions[0].sum())]
    return moves.edits(min(shortest, key=moves.spans))

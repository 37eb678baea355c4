"""A bounded, deterministic beam search for the fewest moves that reach a rating."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from groupwork.collaboration.advice.edits import Edit
from groupwork.collaboration.advice.moves import Moves
from groupwork.collaboration.models.rater import Rater
from groupwork.data.arrays import Floats
from groupwork.data.timeline import Timeline

MOST_MOVES = 300
CELLS_PER_ROUND = 16_000
# How strongly each lane favours moves that lengthen a span. The first has the beam, and the others one
# variant each. They run together, since a round costs little more for a few more variants.
PULLS = np.array([1e-7, 3.0, 0.5])
TIDYING_ALLOWANCE = 0.1


@dataclass(frozen=True, eq=False)
class _Search:
    """Levels and scores are multiplied by `sign`, so that more is always nearer to the `target`."""

    model: Rater
    timeline: Timeline
    layer: str
    moves: Moves
    sign: int
    target: int

    def run(self, level: int, score: float, beam: int, tries: int) -> list[tuple[int, Floats]]:
        """For each lane, the level nearest to the target that it reached, and the first moves that did.

        Each round, the slopes pick `tries` moves for each of the `beam` best variants, and the model rates
        them all.
        """
        moves, sign, codes = self.moves, self.sign, len(self.moves.track.layer.codes)
        lane = keys = np.arange(len(PULLS) if moves.states else 1)
        cells = moves.track.cells[None].repeat(len(lane), axis=0)
        taken, scores = np.zeros((len(lane), len(moves.student), codes)), np.full(len(lane), score)
        marks = np.random.default_rng(0).integers(2**62, size=taken[0].size)
        reached, best, most = np.full(len(lane), level), list(taken), MOST_MOVES
        for made in range(1, MOST_MOVES + 1):
            promise = self._promise(cells, taken, PULLS[lane])
            ranked = np.argsort(-promise, axis=1, kind="stable")[:, :tries]
            worth = np.isfinite(promise[np.arange(len(lane))[:, None], ranked])
            worth[lane > 0, 1:] = False
            parent, move = worth.nonzero()[0], ranked[worth]
            # The same moves in another order are the same variant.
            fresh = np.sort(np.unique(keys[parent] + marks[move], return_index=True)[1])
            if not len(fresh):
                break
            parent, move = parent[fresh], move[fresh]
            unit, code = np.divmod(move, codes)
            cells, lane = moves.apply(cells[parent], unit, code), lane[parent]
            rated = self.model.rate_cells(self.timeline, self.layer, cells)
            found, levels = (sign * rated.scores).round(10), np.minimum(sign * rated.levels, self.target)
            kept = np.lexsort((-found, -levels))
            kept = kept[((found > scores[parent] + 1e-9) | (levels > reached[lane]))[kept]]
            kept = kept[(lane[kept] > 0) | (np.cumsum(lane[kept] == 0) <= beam)]
            taken = taken[parent[kept]]
            taken[np.arange(len(kept)), unit[kept], code[kept]] += 1
            for at, own in enumerate(kept.tolist()):
                if levels[own] > reached[lane[own]]:
                    reached[lane[own]], best[lane[own]] = levels[own], taken[at]
                    if levels[own] == self.target:
                        most = min(most, _tolerated(made))
            going = reached[lane[kept]] < self.target
            if made >= most or not going.any():
                break
            kept, taken = kept[going], taken[going]
            cells, scores, lane = cells[kept], found[kept], lane[kept]
            keys = keys[parent[kept]] + marks[move[kept]]
        return list(zip(reached.tolist(), best, strict=True))

    def _promise(self, cells: Floats, taken: Floats, pulls: Floats) -> Floats:
        """(variants, moves): how much each move is worth trying; minus infinity where it is not allowed."""
        moves, slopes = self.moves, self.model.gradient(self.timeline, self.layer, cells)
        allowed, gains = moves.allowed(cells, taken), moves.gains(slopes) * (self.sign * moves.plainness)
        near = np.abs(gains) * (moves.beside(taken) > 0) + moves.beside(np.maximum(gains, 0) * allowed) / 20
        return np.where(allowed, gains + pulls[:, None, None] * near, -np.inf).reshape(len(cells), -1)


def _tolerated(fewest: float) -> int:
    """As few moves, or one more in ten, may come in fewer spans."""
    return int(fewest * (1 + TIDYING_ALLOWANCE))


def search(
    model: Rater, timeline: Timeline, layer: str, target: int, students: Collection[int]
) -> list[Edit]:
    """Edits to those students that bring the rating to the target, or else as near to it as was found."""
    track = timeline.tracks[layer]
    now = model.rate_cells(timeline, layer, track.cells[None])
    level, sign = int(now.levels[0]), 1 if target > now.levels[0] else -1
    moves = Moves(track, students, sign > 0, model.known_codes(layer))
    if target == level or not len(moves.student):
        return []
    width = min(max(CELLS_PER_ROUND // track.cells.size, 8), 192)
    beam = max(width // 16, 1)
    seek = _Search(model, timeline, layer, moves, sign, sign * target)
    lanes = seek.run(sign * level, sign * float(now.scores[0]), beam, width // beam)
    furthest = max(reached for reached, _ in lanes)
    ways = sorted((taken for reached, taken in lanes if reached == furthest), key=np.sum)
    return moves.edits(min((way for way in ways if way.sum() <= _tolerated(ways[0].sum())), key=moves.spans))

"""The changes that advice may make to a track, within the rubric's limits."""

from collections.abc import Collection

import numpy as np

from groupwork.collaboration.advice.edits import Edit
from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.timeline import Track
from groupwork.data.words import normalise_name

MOST_BLOCKS = 60


class Moves:
    """A move gives a new code to one unit, which is a student's observed step or a single event.

    In a task of more than 60 steps, a unit of a state layer is a block of steps. Alike events of one step
    are one unit with a `supply` above 1. A search holds, for each of its variants, the `cells` and the
    (units, codes) number of moves `taken`. Only codes that the model has `learned` are asked for.
    """

    def __init__(self, track: Track, students: Collection[int], better: bool, learned: Mask) -> None:
        self.track, self.states = track, track.layer.kind == "state"
        cells = track.cells * np.array([s in students for s in range(track.students)])[:, None, None]
        self._size = -(-track.steps // MOST_BLOCKS) if self.states else 1
        if self.states:
            padded = np.zeros((track.students, track.steps + -track.steps % self._size, cells.shape[2]))
            padded[:, : track.steps] = cells
            blocks = padded.reshape(track.students, -1, self._size, cells.shape[2])
            self.student, self._block = np.nonzero(blocks.any(axis=(2, 3)))
            self._old = np.full(len(self.student), -1)
            self._removed, self.supply = blocks[self.student, self._block], np.ones(len(self.student))
        else:
            self.student, self._block, self._old = np.nonzero(cells)
            held = cells[self.student, self._block, self._old]
            self.supply = np.ceil(held - 1e-9)
            self._removed = (np.eye(cells.shape[2])[self._old] * (held / self.supply)[:, None])[:, None]
        self._steps = np.minimum(self._block[:, None] * self._size + np.arange(self._size), track.steps - 1)
        self._mass = self._removed.sum(axis=2)
        self._sensible = self._sensible_moves(better) & learned
        self._shown_above = np.maximum(track.cells.sum(axis=2) / 2 * self.states - 1e-9, 1e-9)
        self._whose = (self.student[:, None] == np.arange(track.students)).astype(float)
        codes, spellings = track.layer.codes, track.layer.spellings()
        open_codes = [(k, c) for k, c in enumerate(codes.values()) if self._sensible[:, k].any()]
        self._at_most = {k: c.at_most for k, c in open_codes if c.at_most}
        self._needs = {
            k: list(codes).index(spellings[normalise_name(c.needs)]) for k, c in open_codes if c.needs
        }
        # Between codes that help alike, ask for the one that anyone may take at any time.
        self.plainness = np.array([1 - 1e-6 * bool(c.at_most or c.needs) for c in codes.values()])
        follows = (np.diff(self.student) == 0) & (np.diff(self._block) == 1) & self.states
        self._follows = follows[:, None]

    def _sensible_moves(self, better: bool) -> Mask:
        """Advice never asks for a code that the rubric rules out, nor for a worse one than was seen."""
        layer, held = self.track.layer, self._removed.sum(axis=1)
        sensible: Mask = held < held.sum(axis=1, keepdims=True) - 1e-9
        if better:
            sensible &= [code.suggest for code in layer.codes.values()]
        if layer.weights:
            rise = np.array(layer.weights) - (held @ layer.weights / held.sum(axis=1))[:, None]
            sensible &= rise >= -1e-9 if better else rise <= 1e-9
        return sensible

    def allowed(self, cells: Floats, taken: Floats) -> Mask:
        """(variants, units, codes): the moves that are still open."""
        allowed: Mask = self._sensible & (taken.sum(axis=2) < self.supply)[..., None]
        for k, most in self._at_most.items():
            asked = taken[..., k] @ self._whose > 0
            free = asked[:, self.student] | (asked.sum(axis=1, keepdims=True) < most)
            allowed[..., k] &= free & (self._others(cells, k) < most).all(axis=2)
        for k, needed in self._needs.items():
            allowed[..., k] &= ((self._others(cells, needed) > 0) | (self._mass == 0)).all(axis=2)
            # Nor may a later move take away what an earlier one needed.
            for variant, unit in zip(*taken[..., k].nonzero(), strict=True):
                relied_on = (self._block == self._block[unit]) & self._removed[..., needed].any(axis=1)
                allowed[variant, relied_on] = False
        return allowed

    def _others(self, cells: Floats, code: int) -> Ints:
        """(variants, units, steps of a unit): how many other students show the code then."""
        shows = cells[..., code] > self._shown_above
        others: Ints = (shows.sum(axis=1, keepdims=True) - shows)[:, self.student[:, None], self._steps]
        return others

    def gains(self, slopes: Floats) -> Floats:
        """(variants, units, codes): what each move would add to the score if the slopes held."""
        at = slopes[:, self.student[:, None], self._steps]
        lost = np.einsum("vusk,usk->vu", at, self._removed)
        gains: Floats = np.einsum("vusk,us->vuk", at, self._mass) - lost[..., None]
        return gains

    def apply(self, cells: Floats, unit: Ints, code: Ints) -> Floats:
        """Make one move in each variant of `cells`, in place."""
        change, variant = -self._removed[unit], np.arange(len(unit))
        change[variant, :, code] += self._mass[unit]
        np.add.at(cells, (variant[:, None], self.student[unit, None], self._steps[unit]), change)
        return np.maximum(cells, 0, out=cells)

    def blended(self, shares: Floats) -> Floats:
        """The track's cells with (units, codes) shares of each move made, for all of a unit's supply."""
        shares, cells = shares * self.supply[:, None], self.track.cells.copy()
        change = self._mass[..., None] * shares[:, None] - self._removed * shares.sum(axis=1)[:, None, None]
        np.add.at(cells, (self.student[:, None], self._steps), change)
        return cells

    def beside(self, values: Floats) -> Floats:
        """For (..., units, codes) values, the sum of the same student's just before and after."""
        total = np.zeros_like(values)
        total[..., 1:, :] += values[..., :-1, :] * self._follows
        total[..., :-1, :] += values[..., 1:, :] * self._follows
        return total

    def spans(self, taken: Floats) -> int:
        return round(float(taken.sum() - (taken * self.beside(taken)).sum() / 2))

    def edits(self, taken: Floats) -> list[Edit]:
        first = self._block * self._size
        return [
            Edit(int(self.student[u]), int(first[u]), int(first[u]) + self._size, int(k), int(self._old[u]))
            for u, k in np.argwhere(taken)
            for _ in range(int(taken[u, k]))
        ]

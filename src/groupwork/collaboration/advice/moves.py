"""The changes that advice may make to a track, within the rubric's limits."""

from collections.abc import Collection

import numpy as np

from groupwork.collaboration.advice.edits import Edit
from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.timeline import Track
from groupwork.data.words import normalise_name

MAX_BLOCKS = 60


class Moves:
    """All the moves that advice may make in one track. A move gives a new code to one unit.

    A unit is one student's observed step or, in a task of more than 60 steps, block of steps. In an event
    layer it is one student's events of one code in one step, and its `supply` says how many those are.

    A search tries several variants of the track at once. For each it holds the `cells` as changed so far,
    and the (units, codes) number of moves `taken`.

    Args:
        track: The track to change.
        students: The indices of the students who may change.
        better: Whether the rating should rise. Otherwise it should fall.
        known_codes: For each code, whether the model knows its effect. No other is asked for.
    """

    def __init__(self, track: Track, students: Collection[int], better: bool, known_codes: Mask) -> None:
        self.track, self.states = track, track.layer.kind == "state"
        cells = track.cells * np.array([s in students for s in range(track.students)])[:, None, None]
        self._block_steps = -(-track.steps // MAX_BLOCKS) if self.states else 1
        if self.states:
            padded = np.zeros(
                (track.students, track.steps + -track.steps % self._block_steps, cells.shape[2])
            )
            padded[:, : track.steps] = cells
            blocks = padded.reshape(track.students, -1, self._block_steps, cells.shape[2])
            self.student, self._block = np.nonzero(blocks.any(axis=(2, 3)))
            self._old = np.full(len(self.student), -1)
            self._removed, self.supply = blocks[self.student, self._block], np.ones(len(self.student))
        else:
            self.student, self._block, self._old = np.nonzero(cells)
            held = cells[self.student, self._block, self._old]
            self.supply = np.ceil(held - 1e-9)
            self._removed = (np.eye(cells.shape[2])[self._old] * (held / self.supply)[:, None])[:, None]
        self._steps = np.minimum(
            self._block[:, None] * self._block_steps + np.arange(self._block_steps), track.steps - 1
        )
        self._amount = self._removed.sum(axis=2)
        self._permitted = self._permitted_moves(better) & known_codes
        self._presence_threshold = np.maximum(track.cells.sum(axis=2) / 2 * self.states - 1e-9, 1e-9)
        self._unit_students = (self.student[:, None] == np.arange(track.students)).astype(float)
        codes, spellings = track.layer.codes, track.layer.spellings()
        open_codes = [(k, c) for k, c in enumerate(codes.values()) if self._permitted[:, k].any()]
        self._at_most = {k: c.at_most for k, c in open_codes if c.at_most}
        self._needs = {
            k: list(codes).index(spellings[normalise_name(c.needs)]) for k, c in open_codes if c.needs
        }
        # Between codes that help alike, ask for the one that anyone may take at any time.
        self.tie_breaker = np.array([1 - 1e-6 * bool(c.at_most or c.needs) for c in codes.values()])
        follows = (np.diff(self.student) == 0) & (np.diff(self._block) == 1) & self.states
        self._follows = follows[:, None]

    def _permitted_moves(self, better: bool) -> Mask:
        """(units, codes): the moves that the rubric permits and that go the right way in weight."""
        layer, held = self.track.layer, self._removed.sum(axis=1)
        permitted: Mask = held < held.sum(axis=1, keepdims=True) - 1e-9
        if better:
            permitted &= [code.suggest for code in layer.codes.values()]
        if layer.weights:
            rise = np.array(layer.weights) - (held @ layer.weights / held.sum(axis=1))[:, None]
            permitted &= rise >= -1e-9 if better else rise <= 1e-9
        return permitted

    def allowed(self, cells: Floats, taken: Floats) -> Mask:
        """(variants, units, codes): the moves still open, given the rubric's `at_most` and `needs`."""
        allowed: Mask = self._permitted & (taken.sum(axis=2) < self.supply)[..., None]
        for k, most in self._at_most.items():
            asked = taken[..., k] @ self._unit_students > 0
            free = asked[:, self.student] | (asked.sum(axis=1, keepdims=True) < most)
            allowed[..., k] &= free & (self._others_showing(cells, k) < most).all(axis=2)
        for k, needed in self._needs.items():
            allowed[..., k] &= ((self._others_showing(cells, needed) > 0) | (self._amount == 0)).all(axis=2)
            # Nor may a later move take away what an earlier one needed.
            for variant, unit in zip(*taken[..., k].nonzero(), strict=True):
                relied_on = (self._block == self._block[unit]) & self._removed[..., needed].any(axis=1)
                allowed[variant, relied_on] = False
        return allowed

    def _others_showing(self, cells: Floats, code: int) -> Ints:
        """(variants, units, steps of a unit): how many other students show the code then."""
        shows = cells[..., code] > self._presence_threshold
        others: Ints = (shows.sum(axis=1, keepdims=True) - shows)[:, self.student[:, None], self._steps]
        return others

    def gains(self, gradient: Floats) -> Floats:
        """(variants, units, codes): what each move would add to the score if the model were linear."""
        at = gradient[:, self.student[:, None], self._steps]
        lost = np.einsum("vusk,usk->vu", at, self._removed)
        gains: Floats = np.einsum("vusk,us->vuk", at, self._amount) - lost[..., None]
        return gains

    def apply(self, cells: Floats, unit: Ints, code: Ints) -> Floats:
        """Make one move in each variant of `cells`, in place."""
        change, variant = -self._removed[unit], np.arange(len(unit))
        change[variant, :, code] += self._amount[unit]
        np.add.at(cells, (variant[:, None], self.student[unit, None], self._steps[unit]), change)
        return np.maximum(cells, 0, out=cells)

    def blended(self, shares: Floats) -> Floats:
        """The track's cells with each move made in part, by (units, codes) shares from 0 to 1."""
        shares, cells = shares * self.supply[:, None], self.track.cells.copy()
        change = self._amount[..., None] * shares[:, None] - self._removed * shares.sum(axis=1)[:, None, None]
        np.add.at(cells, (self.student[:, None], self._steps), change)
        return cells

    def adjacent_sum(self, values: Floats) -> Floats:
        """For (..., units, codes) values, the sum of those of the same student's two adjacent units."""
        total = np.zeros_like(values)
        total[..., 1:, :] += values[..., :-1, :] * self._follows
        total[..., :-1, :] += values[..., 1:, :] * self._follows
        return total

    def spans(self, taken: Floats) -> int:
        """How many unbroken spans the moves come to. Fewer are easier to follow."""
        return round(float(taken.sum() - (taken * self.adjacent_sum(taken)).sum() / 2))

    def edits(self, taken: Floats) -> list[Edit]:
        """The moves taken, as edits to the track."""
        first = self._block * self._block_steps
        return [
            Edit(
                int(self.student[u]),
                int(first[u]),
                int(first[u]) + self._block_steps,
                int(k),
                int(self._old[u]),
            )
            for u, k in np.argwhere(taken)
            for _ in range(int(taken[u, k]))
        ]

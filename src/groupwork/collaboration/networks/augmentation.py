"""Student permutation and controlled mixup. An epoch is drawn as indices, and batches are made from them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from groupwork.data.arrays import Floats, Ints

MIXUP_ALPHA = 0.4
Floats32 = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Samples:
    """Augmented samples, each described as a weighted sum of parts: two with mixup, and else one.

    Attributes:
        cases: (samples, parts), the training case of each part.
        shares: (samples, parts), each part's weight. They sum to 1.
        seats: (samples, parts, seats), the order in which each part's students are seated.
    """

    cases: Ints
    shares: Floats
    seats: Ints

    def __getitem__(self, rows: slice) -> "Samples":
        return Samples(self.cases[rows], self.shares[rows], self.seats[rows])

    def mix(self, rows: Floats) -> Floats:
        """(samples, columns) mixtures of (cases, columns) rows, such as one-hot ratings."""
        mixture: Floats = (rows[self.cases] * self.shares[..., None]).sum(axis=1)
        return mixture

    def mix_inputs(self, inputs: Floats32) -> Floats32:
        """The samples of (cases, codes) histograms, or of (cases, steps, seats, channels) grids.

        This is fastest for grids that come from `by_seat`.
        """
        shares = self.shares.astype(np.float32)[:, None]
        if inputs.ndim == 2:
            return (shares @ inputs[self.cases])[:, 0]
        parts = inputs.swapaxes(1, 2)[self.cases[..., None], self.seats]
        mixed = shares @ parts.reshape(*self.cases.shape, -1)
        return mixed.reshape(len(parts), *parts.shape[2:]).swapaxes(1, 2)


def by_seat(inputs: Floats32) -> Floats32:
    """The same grids, with each seat's steps together in memory, so that a seat is copied in one piece."""
    return np.ascontiguousarray(inputs.swapaxes(1, 2)).swapaxes(1, 2) if inputs.ndim == 4 else inputs


def draw_epoch(rng: Generator, levels: Ints, seats: int, per_rating: int, threshold: float) -> Samples:
    """Draw one epoch's samples, in random order and with their students seated at random.

    Args:
        rng: The source of randomness.
        levels: Each training case's rating, from 0.
        seats: How many students a sample has room for.
        per_rating: How many mixup samples each rating gets. With 0, each case is one sample, unmixed.
        threshold: The least share of a mixup sample that its main case has.
    """
    if per_rating:
        cases = rng.permutation(mixup_pairs(rng, levels, per_rating))
        share = beta_above(rng, threshold, len(cases))
        shares = np.column_stack([share, 1 - share])
    else:
        cases, shares = rng.permutation(len(levels))[:, None], np.ones((len(levels), 1))
    return Samples(cases, shares, rng.permuted(np.tile(np.arange(seats), (*cases.shape, 1)), axis=-1))


def neighbours(level: int, occurring: Ints) -> Ints:
    """The ratings on both sides of this one, or at an end its two nearest, among those that occur."""
    first = int(np.clip(np.searchsorted(occurring, level) - 1, 0, max(len(occurring) - 3, 0)))
    near = occurring[first : first + 3]
    return near[near != level] if len(near) > 1 else near


def mixup_pairs(rng: Generator, levels: Ints, per_rating: int) -> Ints:
    """(samples, 2): `per_rating` cases of each rating, each beside a case of a neighbouring rating."""
    occurring = np.unique(levels)
    pools = [(levels == level, np.isin(levels, neighbours(level, occurring))) for level in occurring]
    return np.vstack(
        [np.column_stack([rng.choice(np.flatnonzero(p), per_rating) for p in two]) for two in pools]
    )


def beta_above(rng: Generator, threshold: float, n: int) -> Floats:
    """`n` draws from the part of Beta(0.4, 0.4) that lies above the threshold."""
    kept = np.empty(0)
    while len(kept) < n:
        draws = rng.beta(MIXUP_ALPHA, MIXUP_ALPHA, n + 64)
        # The distribution is symmetric, so its lower tail serves as well.
        draws = np.maximum(draws, 1 - draws) if threshold >= 0.5 else draws
        kept = np.r_[kept, draws[draws >= threshold]]
    return kept[:n]

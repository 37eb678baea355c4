"""Cross-validation folds that keep each unit, such as a group or a person, wholly on one side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from groupwork.data.arrays import Ints
from groupwork.data.errors import InputError

MAX_LEAVE_ONE_OUT = 25
DEFAULT_FOLDS = 10
Fold = tuple[Ints, Ints]
"""The indices of a fold's training cases, and of its test cases."""


def unit_folds(units: NDArray[Any], folds: int | None = None, seed: int = 0) -> list[Fold]:
    """Split cases into folds of whole units.

    Each run of `folds` units, in sorted order, is dealt out among the folds at random. `Cases.units` sorts
    units by their labels, so the folds are then stratified, and do not depend on the units' names.

    Args:
        units: Each case's unit.
        folds: How many folds. By default one for each unit up to 25 units, else 10.
        seed: The same seed gives the same folds.
    """
    names, unit = np.unique(units, return_inverse=True)
    if folds is None:
        folds = len(names) if len(names) <= MAX_LEAVE_ONE_OUT else DEFAULT_FOLDS
    if not 2 <= folds <= len(names):
        raise InputError(
            f"{folds} folds cannot be made by holding out {len(names)} units. Ask for 2 to {len(names)}."
        )
    runs = np.tile(np.arange(folds), (-(-len(names) // folds), 1))
    if len(runs) > 1:
        runs = np.random.default_rng(seed).permuted(runs, axis=1)
    fold = runs.ravel()[unit]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]


def inner_folds(units: NDArray[Any], most: int, seed: int) -> list[Fold]:
    """Up to `most` folds for tuning within the training data; none if it has a single unit."""
    count = len(np.unique(units))
    return unit_folds(units, min(most, count), seed) if count > 1 else []


def validation_split(units: NDArray[Any], seed: int, one_in: int = 5, labels: Ints | None = None) -> Fold:
    """(train, validation) indices for early stopping: one unit in `one_in`, or none of a single unit.

    Given each case's `labels`, the split is the one that takes the least of any label away from training.
    """
    everything = np.arange(len(units))
    folds = inner_folds(units, one_in, seed)
    if folds and labels is not None:
        totals = np.bincount(labels).clip(1)
        return min(
            folds, key=lambda fold: (np.bincount(labels[fold[1]], minlength=len(totals)) / totals).max()
        )
    return folds[seed % len(folds)] if folds else (everything, everything[:0])

"""The features of one moment of a session, which carry their own names so that data sets can be mixed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from groupwork.affect.features.signal_quality import usable
from groupwork.affect.features.window_statistics import Windows, rows_between
from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.signal import Signal
from groupwork.learning.estimator import Inputs

OBSERVED_S = 20.0
# A feature's modality, channel and statistic.
Name = tuple[str, str, str]
Describe = Callable[[Signal, Floats], Mapping[tuple[str, str], Floats]]


@dataclass(frozen=True, eq=False)
class Features:
    """A session's (moments, features) values, NaN where there was nothing to measure."""

    names: tuple[Name, ...]
    values: Floats


@dataclass(frozen=True, eq=False, slots=True)
class Moment:
    features: Features
    row: int


def moments_of(signals: Mapping[str, Signal], t_s: Floats, describe: Describe, live: bool) -> Inputs:
    """A `Moment` for each time. A modality with no usable reading in the 20 s before it gives no features."""
    names, blocks = [], [np.empty((len(t_s), 0))]
    for modality, raw in sorted(signals.items()):
        signal = usable(raw, live)
        read = Windows(signal.values, *rows_between(signal.t_s, t_s - OBSERVED_S, t_s)).count.sum(axis=1) > 0
        if found := describe(signal, t_s):
            names += [(modality, *name) for name in found]
            blocks.append(np.where(read[:, None], np.column_stack(list(found.values())), np.nan))
    features = Features(tuple(names), np.hstack(blocks))
    return np.fromiter((Moment(features, row) for row in range(len(t_s))), object, len(t_s))


def names_in(moments: Inputs) -> list[Name]:
    return sorted({name for features in {moment.features for moment in moments} for name in features.names})


def matrix(moments: Inputs, names: Sequence[Name]) -> Floats:
    """(moments, names), NaN where a session lacks a feature."""
    column = {name: j for j, name in enumerate(names)}
    places: dict[Features, list[tuple[int, int]]] = {}
    for i, moment in enumerate(moments):
        places.setdefault(moment.features, []).append((i, moment.row))
    found = np.full((len(moments), len(names)), np.nan)
    for features, rows in places.items():
        shared = [(column[name], j) for j, name in enumerate(features.names) if name in column]
        if shared:
            (into, source), (to_column, from_column) = np.array(rows).T, np.array(shared).T
            found[np.ix_(into, to_column)] = features.values[np.ix_(source, from_column)]
    return found


def modalities_in(names: Sequence[Name]) -> list[str]:
    return sorted({name[0] for name in names})


def columns_of(names: Sequence[Name], modality: str) -> Ints:
    return np.flatnonzero([name[0] == modality for name in names])


def modalities_read(moments: Inputs, names: Sequence[Name], modalities: Iterable[str]) -> dict[str, Mask]:
    """For each modality, the moments that have any of its named features."""
    known = ~np.isnan(matrix(moments, names))
    return {modality: known[:, columns_of(names, modality)].sum(axis=1) > 0 for modality in modalities}

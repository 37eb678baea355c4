"""The affect methods' inputs: one row of named features for each time that is to be classified.

Sessions may have different sensors. As every row carries its features' names, they can be mixed all the same.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from groupwork.affect.features.signal_quality import without_unusable
from groupwork.affect.features.window_statistics import WindowStatistics, rows_between
from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.data.signal import Signal
from groupwork.learning.estimator import Inputs

OBSERVED_S = 20.0
"""An observation describes this many seconds before its time."""
FeatureName = tuple[str, str, str]
"""A feature's modality, channel and statistic."""
Extractor = Callable[[Signal, Floats], Mapping[tuple[str, str], Floats]]
"""From a signal and some times to each (channel, statistic) feature's value at those times."""


@dataclass(frozen=True, eq=False)
class SessionFeatures:
    """One session's (times, features) values, NaN where there was nothing to measure."""

    names: tuple[FeatureName, ...]
    values: Floats


@dataclass(frozen=True, eq=False, slots=True)
class FeatureRow:
    """One case: a row of a session's features."""

    features: SessionFeatures
    row: int


def feature_rows(signals: Mapping[str, Signal], t_s: Floats, extract: Extractor, live: bool) -> Inputs:
    """A `FeatureRow` for each of the times `t_s` in one session.

    A modality with no usable reading in the 20 s before a time has NaN for all its features there.
    """
    names, blocks = [], [np.empty((len(t_s), 0))]
    for modality, raw in sorted(signals.items()):
        signal = without_unusable(raw, live)
        has_readings = (
            WindowStatistics(signal.values, *rows_between(signal.t_s, t_s - OBSERVED_S, t_s)).count.sum(
                axis=1
            )
            > 0
        )
        if found := extract(signal, t_s):
            names += [(modality, *name) for name in found]
            blocks.append(np.where(has_readings[:, None], np.column_stack(list(found.values())), np.nan))
    features = SessionFeatures(tuple(names), np.hstack(blocks))
    return np.fromiter((FeatureRow(features, row) for row in range(len(t_s))), object, len(t_s))


def feature_names(inputs: Inputs) -> list[FeatureName]:
    """The sorted names of all features that any of these rows has."""
    return sorted({name for features in {item.features for item in inputs} for name in features.names})


def feature_matrix(inputs: Inputs, names: Sequence[FeatureName]) -> Floats:
    """The rows as a (rows, names) array, NaN where a session lacks a feature."""
    column = {name: j for j, name in enumerate(names)}
    places: dict[SessionFeatures, list[tuple[int, int]]] = {}
    for i, item in enumerate(inputs):
        places.setdefault(item.features, []).append((i, item.row))
    found = np.full((len(inputs), len(names)), np.nan)
    for features, rows in places.items():
        shared = [(column[name], j) for j, name in enumerate(features.names) if name in column]
        if shared:
            (to_row, from_row), (to_column, from_column) = np.array(rows).T, np.array(shared).T
            found[np.ix_(to_row, to_column)] = features.values[np.ix_(from_row, from_column)]
    return found


def modalities_in(names: Sequence[FeatureName]) -> list[str]:
    """The modalities of these features, sorted."""
    return sorted({name[0] for name in names})


def columns_of(names: Sequence[FeatureName], modality: str) -> Ints:
    """The positions of one modality's features among `names`."""
    return np.flatnonzero([name[0] == modality for name in names])


def modalities_present(
    inputs: Inputs, names: Sequence[FeatureName], modalities: Iterable[str]
) -> dict[str, Mask]:
    """For each modality, which rows have a value for any of its features."""
    present = ~np.isnan(feature_matrix(inputs, names))
    return {modality: present[:, columns_of(names, modality)].sum(axis=1) > 0 for modality in modalities}

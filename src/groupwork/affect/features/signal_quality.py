"""Finding the parts of a signal that do not measure the person. They are marked, and never filled in."""

from dataclasses import replace

import numpy as np
import polars as pl

from groupwork.affect.features.window_statistics import sampling_step
from groupwork.affect.sessions import CONDUCTANCE, Sessions, joint_of
from groupwork.data.arrays import Mask
from groupwork.data.signal import GAP_STEPS, Signal

DETACHED_US = 0.05
# A wrist or a thermometer can truly be constant for a while; skin conductance and skeletons cannot.
FLAT_S, FLAT_RESTING_S, FLAT_SAMPLES = 10.0, 120.0, 5
MISSING_S = 1.0
STATES = ("usable", "flat", "detached", "untracked", "missing")
COVERAGE_COLUMNS = {
    **dict.fromkeys(["session", "modality", "state"], pl.String),
    **dict.fromkeys(["start_s", "end_s"], pl.Float64),
}


def is_detached(signal: Signal) -> Mask:
    """(samples, channels): where the conductance is too low for the sensor to be on the skin."""
    skin = np.array([unit == CONDUCTANCE for unit in signal.units])
    return (signal.values < DETACHED_US) & skin if skin.any() else np.zeros(signal.values.shape, bool)


def is_flat(signal: Signal, live: bool) -> Mask:
    """The samples at which every channel is stuck at one value.

    With `live`, a sample counts only once the stretch has already lasted long enough.
    """
    values, stuck = signal.values, np.zeros(len(signal), bool)
    same = np.ones(len(signal) - 1, bool)
    for column in values.T:
        same &= ~(np.abs(np.diff(column)) > 0)
    edges = np.flatnonzero(np.diff(np.r_[False, same, False]))
    always_varies = CONDUCTANCE in signal.units or any(map(joint_of, signal.channels))
    min_length_s = FLAT_S if always_varies else FLAT_RESTING_S
    runs = edges.reshape(-1, 2)
    for first, last in runs[signal.t_s[runs[:, 1]] - signal.t_s[runs[:, 0]] >= min_length_s]:
        # Rows with nothing read compare as equal, so only a run of true repeats counts.
        read = first + np.flatnonzero(~np.isnan(values[first : last + 1]).all(axis=1))
        if len(read) >= FLAT_SAMPLES:
            steady = np.logical_and.accumulate(~(np.abs(values[read] - values[read[0]]) > 0).any(axis=1))
            read = read[steady]
            lasted = signal.t_s[read] - signal.t_s[read[0]] >= min_length_s
            lasted[: FLAT_SAMPLES - 1] = False
            stuck[read] = lasted if live else lasted.any()
    return stuck


def without_unusable(signal: Signal, live: bool = False) -> Signal:
    """The signal with NaN in place of flat and detached readings."""
    unusable = is_detached(signal) | is_flat(signal, live)[:, None]
    return replace(signal, values=np.where(unusable, np.nan, signal.values)) if unusable.any() else signal


def coverage_table(sessions: Sessions) -> pl.DataFrame:
    """A row for each stretch of each session and modality: usable, flat, detached, untracked or missing."""
    observed = dict(sessions.observations.group_by("session").agg(pl.col("t_s").max()).rows())
    rows = []
    for session in dict.fromkeys([*sessions.signals, *sorted(observed)]):
        signals = sessions.signals.get(session, {})
        start = min([0.0, *(signal.t_s[0] for signal in signals.values())])
        end = max([observed.get(session, 0.0), *(signal.t_s[-1] for signal in signals.values())])
        for modality in sessions.modalities:
            found = _coverage_of(signals[modality], start, end) if modality in signals else None
            rows += [(session, modality, *row) for row in found or [("missing", start, end)]]
    return pl.DataFrame(rows, COVERAGE_COLUMNS, orient="row")


def _coverage_of(signal: Signal, start_s: float, end_s: float) -> list[tuple[str, float, float]]:
    """The state, start and end of each stretch of one signal, from `start_s` to `end_s`.

    A sample stands for the time since the one before it, or for one step after a gap.
    """
    unread = "untracked" if any(map(joint_of, signal.channels)) else "missing"
    names = ["usable", unread, "detached", "flat"]
    unusable = [
        np.isnan(signal.values).all(axis=1),
        is_detached(signal).any(axis=1),
        is_flat(signal, live=False),
    ]
    state, t, step = np.select(unusable, [1, 2, 3], 0), signal.t_s, sampling_step(signal.t_s)
    gap_s = max(MISSING_S, min(GAP_STEPS * step, 1.5 * step + MISSING_S))
    after_gap = np.diff(t, prepend=start_s) > gap_s
    firsts = np.flatnonzero(after_gap | (np.diff(state, prepend=-1) != 0))
    found, reached = [], start_s
    for first, last in zip(firsts, np.r_[firsts[1:], len(t)] - 1, strict=True):
        if after_gap[first]:
            found.append(("missing", reached, t[first] - step))
            reached = t[first] - step
        found.append((names[state[first]], reached, t[last]))
        reached = t[last]
    return found + [("missing", reached, end_s)] * bool(end_s - reached > gap_s)

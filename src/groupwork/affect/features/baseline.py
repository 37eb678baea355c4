"""The default method's features: how each signal differs from what is usual for the person.

Every window has a fixed length, so no feature can grow with the session.
"""

import numpy as np

from groupwork.affect.features.window_statistics import Windows, rows_between, sampling_step
from groupwork.data.arrays import Floats
from groupwork.data.sessions import CONDUCTANCE
from groupwork.data.signal import Signal
from groupwork.learning.metrics import ratio

# Seconds from the moment described.
BEFORE, AFTER = ((-20, 0), (-60, 0), (-180, 0)), ((0, 60), (0, 180))
LEAST_COVERED = 0.25
BASELINE_S, BASELINE_STEP_S, BASELINE_POINTS = 1800.0, 5.0, 3
MOST_SDS = 3.0
# Conductance thresholds are absolute, so that one spike cannot hide the responses around it.
RESPONSE_US, ARTEFACT_US_PER_S = 0.01, 2.0
Series = dict[tuple[str, str], Floats]


def person_features(signal: Signal, t_s: Floats, live: bool) -> Series:
    """Window statistics at each time, in standard deviations from the person's baseline.

    The baseline is the whole session, or live the last half hour. It is taken on a regular grid, so that
    when an observer chose to look changes nothing.
    """
    step = sampling_step(signal.t_s)
    seconds, series = _each_second(signal) if step < 1 else (signal.t_s, _levels(signal, signal.values))
    step, values = max(step, 1.0), np.column_stack(list(series.values()))
    grid = seconds[np.unique(seconds // BASELINE_STEP_S, return_index=True)[1]]
    spans = [BEFORE[0], *(span for span in BEFORE[1:] if -span[0] > step), *(() if live else AFTER)]
    at, names, blocks = np.r_[t_s, grid], [], []
    for start, end in spans:
        window = Windows(values, *rows_between(seconds, at + start, at + end, step))
        covered = window.count * step >= LEAST_COVERED * (end - start)
        statistics = {"mean": window.mean}
        if 4 * step <= end - start:
            statistics["spread"] = window.variance**0.25
        for statistic, block in statistics.items():
            names += [(channel, f"{kind} {statistic} {start} to {end} s") for channel, kind in series]
            blocks.append(np.where(covered, block, np.nan))
    wanted, usual = np.split(np.hstack(blocks), [len(t_s)])
    rows = rows_between(grid, t_s - BASELINE_S, t_s, 0) if live else (np.array([0]), np.array([len(grid)]))
    baseline = Windows(usual, *rows)
    # What is left of rounding in a constant series is no spread.
    spread = np.sqrt(baseline.variance) + 1e-6 * np.abs(baseline.mean)
    scores = ratio(wanted - baseline.mean, spread).clip(-MOST_SDS, MOST_SDS)
    return dict(zip(names, np.where(baseline.count >= BASELINE_POINTS, scores, np.nan).T, strict=True))


def _levels(signal: Signal, values: Floats) -> Series:
    return {
        (channel, "level"): np.log(column) if unit == CONDUCTANCE else column
        for channel, unit, column in zip(signal.channels, signal.units, values.T, strict=True)
    }


def _each_second(signal: Signal) -> tuple[Floats, Series]:
    """Level and movement in each second that has samples, stamped with that second's end."""
    stop = np.flatnonzero(np.diff(np.ceil(signal.t_s), append=np.inf)) + 1
    seconds, second = np.ceil(signal.t_s[stop - 1]), Windows(signal.values, np.r_[0, stop[:-1]], stop)
    mean, variance = second.mean, np.where(second.count > 1, second.variance, np.nan)
    change = np.diff(mean, axis=0, prepend=np.nan)
    change[np.diff(seconds, prepend=0) != 1] = np.nan
    series = _levels(signal, mean)
    for i, (channel, unit) in enumerate(zip(signal.channels, signal.units, strict=True)):
        if unit == CONDUCTANCE:
            found = _skin(mean[:, i], variance[:, i], change[:, i])
        else:
            # Roots tame the bursts and, unlike a logarithm, need no floor in the channel's unit.
            found = {"tremor": variance[:, i] ** 0.125, "shift": np.abs(change[:, i]) ** 0.25}
        series |= {(channel, kind): values for kind, values in found.items()}
    return seconds, series


def _skin(mean: Floats, variance: Floats, change: Floats) -> dict[str, Floats]:
    change = np.where(np.abs(change) > ARTEFACT_US_PER_S, np.nan, change)
    amplitude = response_amplitudes(change)
    return {
        "slope": (change / mean).clip(-0.05, 0.05),
        "rise": np.log(change.clip(0) + 0.002),
        "roughness": np.log(np.sqrt(variance) + 0.001),
        "responses": np.sign(amplitude),
        "amplitude": np.log1p(amplitude / RESPONSE_US),
    }


def response_amplitudes(change_us: Floats) -> Floats:
    """From each second's change, the trough-to-peak rise of a response that has just peaked; else 0.

    A response is counted in the second after its peak, when it is first known to be over. A rise that a
    gap cuts short is none.
    """
    rising = change_us > 0
    climbed = np.cumsum(np.where(rising, change_us, 0))
    since_trough = climbed - np.maximum.accumulate(np.where(rising, 0, climbed))
    risen = np.r_[0, since_trough[:-1]]
    return np.where(np.isnan(change_us), np.nan, np.where(~rising & (risen >= RESPONSE_US), risen, 0))

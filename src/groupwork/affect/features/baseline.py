"""The default method's features: window statistics as z-scores from the person's own baseline.

Every window has a fixed length, so no feature can grow with the session and stand in for the clock.
Stored models find their features by the names given here.
"""

import numpy as np

from groupwork.affect.features.window_statistics import WindowStatistics, rows_between, sampling_step
from groupwork.affect.sessions import CONDUCTANCE
from groupwork.data.arrays import Floats
from groupwork.data.signal import Signal
from groupwork.learning.metrics import ratio

# The start and end of each window, in seconds from the time that is classified.
WINDOWS_BEFORE, WINDOWS_AFTER = ((-20, 0), (-60, 0), (-180, 0)), ((0, 60), (0, 180))
MIN_COVERAGE = 0.25
BASELINE_S, BASELINE_STEP_S, BASELINE_POINTS = 1800.0, 5.0, 3
MAX_Z_SCORE = 3.0
# Conductance thresholds are absolute, so that one spike cannot hide the responses around it.
RESPONSE_US, ARTEFACT_US_PER_S = 0.01, 2.0
ChannelSeries = dict[tuple[str, str], Floats]


def baseline_features(signal: Signal, t_s: Floats, live: bool) -> ChannelSeries:
    """Window statistics at each time, in standard deviations from the person's baseline.

    The baseline is the whole session, or live the last half hour. It is taken on a regular grid, so that
    when an observer chose to look changes nothing.
    """
    step = sampling_step(signal.t_s)
    seconds, series = _per_second(signal) if step < 1 else (signal.t_s, _levels(signal, signal.values))
    step, values = max(step, 1.0), np.column_stack(list(series.values()))
    grid = seconds[np.unique(seconds // BASELINE_STEP_S, return_index=True)[1]]
    spans = [
        WINDOWS_BEFORE[0],
        *(span for span in WINDOWS_BEFORE[1:] if -span[0] > step),
        *(() if live else WINDOWS_AFTER),
    ]
    at, names, blocks = np.r_[t_s, grid], [], []
    for start, end in spans:
        window = WindowStatistics(values, *rows_between(seconds, at + start, at + end, step))
        covered = window.count * step >= MIN_COVERAGE * (end - start)
        statistics = {"mean": window.mean}
        if 4 * step <= end - start:
            statistics["spread"] = window.variance**0.25
        for statistic, block in statistics.items():
            names += [(channel, f"{kind} {statistic} {start} to {end} s") for channel, kind in series]
            blocks.append(np.where(covered, block, np.nan))
    at_times, on_grid = np.split(np.hstack(blocks), [len(t_s)])
    rows = rows_between(grid, t_s - BASELINE_S, t_s, 0) if live else (np.array([0]), np.array([len(grid)]))
    baseline = WindowStatistics(on_grid, *rows)
    # The small term keeps rounding errors in a constant series from becoming large z-scores.
    spread = np.sqrt(baseline.variance) + 1e-6 * np.abs(baseline.mean)
    scores = ratio(at_times - baseline.mean, spread).clip(-MAX_Z_SCORE, MAX_Z_SCORE)
    return dict(zip(names, np.where(baseline.count >= BASELINE_POINTS, scores, np.nan).T, strict=True))


def _levels(signal: Signal, values: Floats) -> ChannelSeries:
    """Each channel's value, with skin conductance on a log scale."""
    return {
        (channel, "level"): np.log(column) if unit == CONDUCTANCE else column
        for channel, unit, column in zip(signal.channels, signal.units, values.T, strict=True)
    }


def _per_second(signal: Signal) -> tuple[Floats, ChannelSeries]:
    """The end of each second that has samples, and each channel's level and movement in it."""
    stop = np.flatnonzero(np.diff(np.ceil(signal.t_s), append=np.inf)) + 1
    seconds, second = (
        np.ceil(signal.t_s[stop - 1]),
        WindowStatistics(signal.values, np.r_[0, stop[:-1]], stop),
    )
    mean, variance = second.mean, np.where(second.count > 1, second.variance, np.nan)
    change = np.diff(mean, axis=0, prepend=np.nan)
    change[np.diff(seconds, prepend=0) != 1] = np.nan
    series = _levels(signal, mean)
    for i, (channel, unit) in enumerate(zip(signal.channels, signal.units, strict=True)):
        if unit == CONDUCTANCE:
            found = _conductance_series(mean[:, i], variance[:, i], change[:, i])
        else:
            # Roots compress bursts as a logarithm would, but need no floor in the channel's unit.
            found = {"tremor": variance[:, i] ** 0.125, "shift": np.abs(change[:, i]) ** 0.25}
        series |= {(channel, kind): values for kind, values in found.items()}
    return seconds, series


def _conductance_series(mean: Floats, variance: Floats, change: Floats) -> dict[str, Floats]:
    """Each second's slope, rise and roughness of skin conductance, and its responses (SCRs)."""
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
    total_rise = np.cumsum(np.where(rising, change_us, 0))
    since_trough = total_rise - np.maximum.accumulate(np.where(rising, 0, total_rise))
    amplitude = np.r_[0, since_trough[:-1]]
    return np.where(np.isnan(change_us), np.nan, np.where(~rising & (amplitude >= RESPONSE_US), amplitude, 0))

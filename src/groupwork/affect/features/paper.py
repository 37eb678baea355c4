"""The features of Henderson, Rowe, Mott and Lester: short windows, net changes and the session so far."""

import numpy as np

from groupwork.affect.features.window_statistics import WindowStatistics, rows_between, sampling_step
from groupwork.affect.sessions import CONDUCTANCE, joint_of
from groupwork.data.arrays import Floats
from groupwork.data.signal import Signal

WINDOWS_S, CHANGES_S = (5, 10, 20), (3, 20)
_LATEST_S = 1.0


def paper_features(signal: Signal, t_s: Floats) -> dict[tuple[str, str], Floats]:
    """Seventeen features of skin conductance, and twenty of any other channel, at each time.

    Of a skeleton, only the head, top of skull and shoulder centre are used. A modality slower than every
    window gives its latest row and the session so far.
    """
    joints = [channel for channel in signal.channels if joint_of(channel)]
    columns = [signal.channels.index(channel) for channel in joints] or slice(None)
    values, step = signal.values[:, columns], sampling_step(signal.t_s)
    first, stop = rows_between(signal.t_s, t_s - np.array([*WINDOWS_S, np.inf])[:, None], t_s)
    windows = WindowStatistics(values, first, stop)
    mean, variance = windows.mean, windows.variance
    statistics = {"minimum": windows.minimum, "maximum": windows.maximum, "variance": variance}
    found = {f"{name} so far": rows[-1] for name, rows in statistics.items()}
    if step > max(WINDOWS_S):
        found["latest"] = mean[0]
    else:
        for name, rows in {"mean": mean, **statistics, "sd": np.sqrt(variance)}.items():
            found |= {f"{name} {width} s": rows[i] for i, width in enumerate(WINDOWS_S)}
        now = _latest(signal.t_s, values, t_s)
        found |= {f"change {ago} s": now - _latest(signal.t_s, values, t_s - ago) for ago in CHANGES_S}
    return {
        (channel, name): block[:, j]
        for j, channel in enumerate(joints or signal.channels)
        for name, block in found.items()
        if not (name.startswith("sd") and signal.units[signal.channels.index(channel)] == CONDUCTANCE)
    }


def _latest(times: Floats, values: Floats, t_s: Floats) -> Floats:
    """The last reading in the second up to each time, or NaN if there is none."""
    first, stop = rows_between(times, t_s - _LATEST_S, t_s)
    return np.where((stop > first)[:, None], values[stop - 1], np.nan)

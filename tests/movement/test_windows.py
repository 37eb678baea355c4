import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groupwork.data.errors import InputError
from groupwork.data.signal import Signal
from groupwork.movement.events.live import Stream
from groupwork.movement.windows import (
    HOP_S,
    SAMPLES,
    STEP_S,
    WINDOW_S,
    resampled_runs,
    segment_windows,
    sliding_windows,
)


def signal(t_s, xyz):
    return Signal.of(t_s, dict(zip("xyz", np.transpose(xyz), strict=True)))


def wave(t_s, hertz=2):
    return np.outer(np.sin(2 * np.pi * hertz * t_s), [1, 0, 0])


def test_repeated_times_are_averaged_and_empty_rows_dropped():
    found = Signal.of([0, 1, 1, 2, np.nan], {"a": [1, 2, 4, None, 9]}, "g")
    assert (found.t_s.tolist(), found["a"].tolist()) == ([0, 1], [1, 3])
    with pytest.raises(InputError, match="no readings"):
        Signal.of([0], {"a": [None]})


def test_a_restarted_clock_is_a_break_even_at_a_slow_rate():
    found = Signal.of([0, 60, 120, 0, 60], {"a": range(5)})
    assert found["a"].tolist() == [0, 1, 2, 3, 4]
    assert found.runs() == [slice(0, 3), slice(3, 5)]


@given(st.lists(st.floats(0, 100), min_size=1, max_size=40))
def test_time_always_rises_and_runs_cover_every_sample(times):
    found = Signal.of(times, {"a": np.ones(len(times))})
    assert (np.diff(found.t_s) > 0).all()
    assert [i for run in found.runs() for i in range(run.start, run.stop)] == list(range(len(found)))


@pytest.mark.parametrize("rate", [20, 50, 60, 100, 500])
def test_any_rate_gives_the_same_wave(rate):
    t_s = np.arange(0, 10, 1 / rate)
    [(start_s, run)] = resampled_runs(signal(t_s, wave(t_s)))
    expected = wave(start_s + np.arange(run.shape[1]) * STEP_S)[:, 0]
    assert np.abs(run[0] - expected)[10:-10].max() < 0.06


def test_a_fast_vibration_does_not_fold_down_into_a_movement():
    t_s = np.arange(0, 10, 0.002)
    [(_, run)] = resampled_runs(signal(t_s, wave(t_s, 1 / STEP_S - 2)))
    assert np.abs(run[0, 20:-20]).max() < 0.02


def test_no_window_crosses_a_gap():
    t_s = np.concatenate([np.arange(0, 5, 0.02), np.arange(6, 9, 0.02), np.arange(10, 15, 0.02)])
    spans, windows = segment_windows(signal(t_s, np.outer(t_s, [1, 1, 1])))
    assert spans.round().tolist() == [[0, 5], [10, 15]]
    assert windows[0].max() < 5
    assert windows[1].min() >= 10


@pytest.mark.parametrize(("segment_s", "at_s"), [(6, 2.5), (6, 3.6), (10, 7.5)])
def test_the_window_is_found_around_the_movement(segment_s, at_s):
    t_s = np.arange(0, segment_s, 0.02)
    burst = wave(t_s, 5) * np.exp(-(((t_s - at_s) / 0.3) ** 2))[:, None]
    _, [window] = segment_windows(signal(t_s, burst), segment_s)
    assert abs(np.abs(window[0]).argmax() - SAMPLES / 2) < 8


@given(st.integers(0, 1000))
def test_a_stream_gives_a_whole_recordings_windows_however_it_is_delivered(seed):
    rng, t_s = np.random.default_rng(seed), np.arange(0, 12, 1 / 60)
    xyz = rng.normal(size=(len(t_s), 3))
    parts = np.array_split(np.arange(len(t_s)), rng.integers(12, 40))
    parts[5], parts[6] = parts[6], parts[5]
    stream = Stream()
    found = [window for part in [*parts, parts[-1]] for window in stream.add(t_s[part], xyz[part])]
    [(_, run)] = resampled_runs(signal(t_s, xyz))
    assert [start_s for start_s, _ in found] == pytest.approx(np.arange(0, t_s[-1] - WINDOW_S, HOP_S))
    assert np.allclose([window for _, window in found], sliding_windows(run)[: len(found)], atol=1e-4)

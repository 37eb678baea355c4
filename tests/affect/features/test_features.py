from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groupwork.affect.features.baseline import response_amplitudes
from groupwork.affect.features.feature_rows import feature_matrix, feature_names
from groupwork.affect.features.paper import paper_features
from groupwork.affect.features.signal_quality import coverage_table, without_unusable
from groupwork.affect.features.window_statistics import WindowStatistics
from groupwork.affect.methods.discriminant import AffectDetector
from groupwork.affect.methods.fusion import EarlyFusion1
from groupwork.affect.sessions import Sessions
from groupwork.data.signal import Signal


def features(detector, signals, t_s):
    moments = detector.extract_features(signals, np.array(t_s, float))
    return feature_matrix(moments, feature_names(moments))


@given(st.integers(0, 10_000), st.integers(1, 60))
def test_windows_agree_with_pandas(seed, samples):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((samples, 2)) < 0.3, np.nan, rng.normal(1e6, 1, (samples, 2)))
    first, stop = np.sort(rng.integers(samples + 1, size=(2, 6)), axis=0)
    windows = WindowStatistics(values, first, stop)
    for i in range(6):
        part = pd.DataFrame(values[first[i] : stop[i]])
        found = [
            windows.count[i],
            windows.mean[i],
            windows.variance[i],
            windows.minimum[i],
            windows.maximum[i],
        ]
        expected = [part.count(), part.mean(), part.var(ddof=0), part.min(), part.max()]
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6)


def test_the_papers_seventeen_skin_features():
    t_s = np.arange(100.0)
    found = {
        name: v[0]
        for (_, name), v in paper_features(Signal.of(t_s, {"eda": t_s**2}, "µS"), np.array([50.0])).items()
    }
    assert len(found) == 17
    assert found["mean 5 s"] == pytest.approx(np.mean(np.arange(46, 51) ** 2))
    assert found["variance so far"] == pytest.approx(np.var(np.arange(51) ** 2))
    assert (found["minimum 20 s"], found["maximum so far"]) == (31**2, 50**2)
    assert (found["change 3 s"], found["change 20 s"]) == (50**2 - 47**2, 50**2 - 30**2)


def test_the_paper_uses_three_joints_of_a_skeleton():
    t_s = np.arange(30.0)
    skeleton = Signal.of(
        t_s, dict.fromkeys(["Head_X", "Shoulder_Center_Z", "top_skull_y", "Foot_Left_X"], t_s)
    )
    assert {channel for channel, _ in paper_features(skeleton, t_s[-1:])} == set(skeleton.channels[:3])


def test_a_slow_modality_gives_its_latest_row_until_the_next_is_overdue():
    signal = Signal.of([60, 120, 180, 240], {"lean": [1, 2, 3, 4]})
    latest = paper_features(signal, np.array([30.0, 120, 179, 600]))["lean", "latest"]
    np.testing.assert_array_equal(latest, [np.nan, 2, 2, np.nan])


@pytest.mark.parametrize("detector", [AffectDetector(mode="live"), EarlyFusion1()])
@given(cut=st.floats(15, 230))
def test_live_features_cannot_see_the_future(detector, cut):
    rng = np.random.default_rng(0)
    t_s = np.cumsum(rng.uniform(0.2, 0.3, 1000))
    eda = np.where((t_s > 100) & (t_s < 130), 2, rng.uniform(1, 3, 1000))
    signals = {
        "eda": Signal.of(t_s, {"eda": eda}, "µS"),
        "acc": Signal.of(t_s, {"x": rng.normal(size=1000)}),
        "slow": Signal.of(np.arange(0, 250, 7), {"v": rng.normal(size=36)}),
    }
    past = {name: signal.between(0, np.nextafter(cut, np.inf)) for name, signal in signals.items()}
    expected = features(detector, signals, [cut / 2, cut])
    assert not np.isnan(expected[1]).all()
    np.testing.assert_allclose(features(detector, past, [cut / 2, cut]), expected, atol=1e-4)


def test_only_after_the_fact_predictions_change_with_the_future(simulated):
    sessions = simulated()
    signals, t_s = sessions.signals["p0"], np.arange(20.0, 301, 20)
    changed = {
        m: replace(s, values=np.where(s.t_s[:, None] > 300, 9 * s.values, s.values))
        for m, s in signals.items()
    }
    for mode, same in (("live", True), ("after-the-fact", False)):
        model = AffectDetector(mode=mode)
        labels = sessions.observations.filter(session="p1")
        model.fit(model.extract_features(sessions.signals["p1"], labels["t_s"].to_numpy()), labels["label"])
        before, after = (model.predict_proba(model.extract_features(s, t_s)) for s in (signals, changed))
        assert np.allclose(before, after, atol=1e-9) == same


@pytest.mark.parametrize("mode", ["live", "after-the-fact"])
def test_no_default_feature_grows_with_the_session(simulated, mode):
    sessions, t_s = simulated(labels=("calm",), people=12, minutes=40), np.arange(20, 2400, 20)

    def likeness(detector):
        values = np.stack([features(detector, signals, t_s) for signals in sessions.signals.values()])
        ranks = pd.DataFrame(values.transpose(1, 0, 2).reshape(len(t_s), -1)).rank()
        of_each = ranks.loc[:, ranks.std() > 0].corrwith(pd.Series(t_s)).reindex(ranks.columns).fillna(0)
        return np.abs(of_each.to_numpy().reshape(12, -1).mean(axis=0)).max()

    assert likeness(AffectDetector(mode=mode)) < 0.35 < 0.7 < likeness(EarlyFusion1())


def test_the_default_adjusts_for_the_persons_own_level(simulated):
    signals = simulated().signals["p0"]
    shifted = {"posture": replace(signals["posture"], values=1000 * signals["posture"].values + 5)}
    usual, other = (
        features(AffectDetector(), s, [100, 300]) for s in ({"posture": signals["posture"]}, shifted)
    )
    np.testing.assert_allclose(usual, other, atol=1e-3)


def test_responses_are_counted_by_absolute_size_and_not_across_gaps():
    level = [1, 1, 1.1, 1.3, 1.2, 1.205, 1.2, 9, 1.2, 1.3, np.nan, 1.5, 1.4]
    found = response_amplitudes(np.diff(level, prepend=np.nan))
    np.testing.assert_allclose(found, [np.nan, 0, 0, 0, 0.3, 0, 0, 0, 7.8, 0, np.nan, np.nan, 0])


def test_bad_stretches_are_marked_and_never_filled_in():
    t_s = np.r_[np.arange(0, 90, 0.25), np.arange(120, 150, 0.25)]
    eda = np.select([(t_s > 20) & (t_s <= 40), (t_s > 60) & (t_s <= 70)], [3, 0], 2 + np.sin(t_s))
    skin = Signal.of(t_s, {"eda": eda}, "µS")
    head = Signal(t_s, np.where(t_s > 130, np.nan, np.cos(t_s))[:, None], ("head_x",), ("m",))
    found = coverage_table(Sessions({"a": {"eda": skin, "posture": head}})).filter(
        pl.col("state") != "usable"
    )
    assert found.drop("session").rows() == [
        ("eda", "flat", 20, 40),
        ("eda", "detached", 60, 70),
        ("eda", "missing", 89.75, 119.75),
        ("posture", "missing", 89.75, 119.75),
        ("posture", "untracked", 130, 149.75),
    ]
    assert np.isnan(without_unusable(skin).values).sum() == 4 * 30
    assert np.isnan(features(AffectDetector(), {"eda": skin}, [115])).all()

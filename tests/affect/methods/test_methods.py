from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import multivariate_normal
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.svm import SVC

from groupwork.affect.methods.discriminant import _fit_gaussian, _log_likelihoods
from groupwork.affect.methods.forward_selection import forward_selection
from groupwork.affect.methods.fusion import oversampled
from groupwork.affect.methods.network import build_network
from groupwork.api import affect
from groupwork.data.errors import InputError
from groupwork.learning.experiment import save_model
from groupwork.learning.folds import unit_folds


def fitted(sessions, method, **options):
    experiment = affect.experiment(sessions, method, **options)
    cases = experiment.cases
    train = cases.units > 0
    model = experiment.estimator.fit(cases.inputs[train], cases.names[train], cases.units[train])
    return model, cases.inputs[~train], cases.names[~train]


@pytest.mark.parametrize("method", affect.METHODS.names)
def test_every_method_learns_repeats_and_survives_a_file(simulated, method, tmp_path):
    sessions = simulated(("bored", "confused", "engaged")[: 2 + (method != "network")], people=5)
    model, inputs, truth = fitted(sessions, method)
    assert cohen_kappa_score(truth, model.predict(inputs)) > 0.6
    path = save_model(model, tmp_path / "m.safetensors")
    assert b"p1" not in path.read_bytes().split(b"}}")[0]
    for other in (affect.load_model(path), fitted(sessions, method)[0]):
        np.testing.assert_allclose(other.predict_proba(inputs), model.predict_proba(inputs))
        assert other.rested_on(inputs) == model.rested_on(inputs)
    np.testing.assert_allclose(model.predict_proba(inputs).sum(axis=1), 1)


def test_the_three_fusions_differ_as_the_paper_says(simulated):
    def modalities(method):
        model = fitted(simulated(), method)[0]
        return [{model.names_[column][0] for column in member.columns} for member in model.classifiers_]

    assert len(modalities("early-fusion-1")) == 1
    assert modalities("early-fusion-2") == [{"eda", "posture"}]
    assert modalities("late-fusion") == [{"eda"}, {"posture"}]


def test_late_fusion_takes_the_most_confident_vote(simulated):
    late, inputs, _ = fitted(simulated(), "late-fusion")
    alone = [
        fitted(simulated(), "svm", modalities=[m])[0].predict_proba(inputs)[:, 1] for m in ("eda", "posture")
    ]
    expected = np.where(np.abs(alone[0] - 0.5) > np.abs(alone[1] - 0.5), *alone)
    np.testing.assert_allclose(late.predict_proba(inputs)[:, 1], expected, atol=1e-6)


def test_one_label_makes_no_detector(simulated):
    with pytest.raises(InputError, match="two or more labels"):
        affect.train(simulated(("calm",), people=2, minutes=2))


def test_the_network_has_the_papers_layers():
    assert [layer.out_features for layer in build_network(10)[::2]] == [800, 800, 500, 100, 50, 1]


def test_cloning_evens_the_classes_and_loses_no_row():
    positive = np.arange(23) < 4
    rows = oversampled(positive, 0)
    assert positive[rows].sum() == 19 == (~positive[rows]).sum()
    assert set(rows) == set(range(23))


def test_selection_finds_what_scikit_learn_finds():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(300, 8))
    positive = X[:, 2] + X[:, 5] ** 2 > 1
    folds = unit_folds(np.arange(300) % 6, 3)
    svm = SVC(kernel="poly", degree=2, gamma=1, coef0=1)
    peer = SequentialFeatureSelector(
        svm, n_features_to_select=2, scoring=make_scorer(cohen_kappa_score), cv=folds
    )
    assert (
        set(forward_selection(X, positive, folds)[:2])
        == set(peer.fit(X, positive).get_support(indices=True))
        == {2, 5}
    )
    assert len(forward_selection(X, X.sum(axis=1) > 0, folds, max_features=3)) == 3


def test_a_missing_feature_is_left_out_of_the_normal_model_exactly():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    values = rng.normal(size=(200, 4)) @ rng.normal(size=(4, 4)) + y[:, None]
    normal, has = _fit_gaussian(values, y, 2), [0, 2]
    row = np.where([True, False, True, False], values[:1], np.nan)
    spread = normal["covariance"][np.ix_(has, has)] + 0.1 * np.eye(2)
    expected = [
        multivariate_normal((normal["centre"] + m)[has], spread).logpdf(row[0, has]) for m in normal["means"]
    ]
    assert np.diff(_log_likelihoods(normal, row, 0.1)[0]) == pytest.approx(np.diff(expected))


def test_the_default_scores_what_the_paper_drops(simulated):
    sessions = simulated()
    halved = {name: s | {"eda": s["eda"].between(0, 340)} for name, s in sessions.signals.items()}
    sessions = replace(sessions, signals={name: s for name, s in halved.items() if name != "p5"})
    ours, theirs = affect.evaluate(sessions, jobs=1), affect.experiment(sessions, "svm").cases
    assert set(ours.predictions()["rested_on"]) == {"eda+posture", "posture", "nothing"}
    assert len(ours.tested) == 6 * 36
    covered = ours.predictions().filter(pl.col("rested_on") != "nothing")
    assert cohen_kappa_score(covered["truth"], covered["predicted"]) > 0.8
    assert len(theirs.truth) == 5 * 17
    assert any("131 of 216 observations are left out" in note for note in theirs.notes)


def test_the_clock_wins_only_where_the_order_is_fixed(simulated):
    mixed, fixed = (affect.evaluate(simulated(fixed_order=order), jobs=1) for order in (False, True))
    assert mixed.beats_controls
    assert not fixed.beats_controls
    assert "fixed order" in fixed.verdict


@pytest.mark.parametrize("method", ["discriminant", "early-fusion-2"])
def test_shuffled_labels_do_not_beat_the_controls(simulated, method):
    experiment = affect.experiment(simulated(people=9), method)
    found = replace(experiment, cases=experiment.cases.shuffled(0)).evaluate(folds=3, jobs=1)
    assert not found.beats_controls
    assert abs(found.scores()["kappa"].value) < 0.15
    assert "fixed order" not in found.verdict


def test_a_held_out_persons_labels_change_nothing(simulated):
    sessions = simulated(people=4)
    flipped = pl.when(session="p0").then(pl.col("label").reverse().over("session")).otherwise("label")
    other = replace(sessions, observations=sessions.observations.with_columns(flipped.alias("label")))
    for method in ("discriminant", "svm"):
        a, b = (affect.evaluate(s, method, jobs=1).probabilities[:36] for s in (sessions, other))
        np.testing.assert_array_equal(a, b)


def test_real_data_reaches_the_targets_and_loses_to_the_clock(shared):
    sessions = affect.read_sessions(shared / "data/affect/stress_predict")
    for mode, least in (("after-the-fact", 0.46), ("live", 0.35)):
        found = affect.evaluate(sessions, mode=mode, jobs=1)
        assert least < found.scores()["kappa"].value < found.scores("elapsed time")["kappa"].value
        assert "fixed order" in found.verdict

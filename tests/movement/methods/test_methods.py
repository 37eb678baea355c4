from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.signal import periodogram
from scipy.spatial.transform import Rotation
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_ridge import KernelRidge

from groupwork.api import movement
from groupwork.data.errors import InputError
from groupwork.learning.experiment import save_model
from groupwork.learning.folds import unit_folds
from groupwork.movement.events.rule import EventRule
from groupwork.movement.labels import CASUAL, COMMUNICATIVE, chosen_labels
from groupwork.movement.methods import spectrum
from groupwork.movement.methods.features import extract_features, kernel_weights
from groupwork.movement.methods.kernel import KernelRecogniser
from groupwork.movement.methods.kernel_classifier import KernelClassifier
from groupwork.movement.methods.preprocessing import downsampled
from groupwork.movement.windows import SAMPLES, STEP_S

METHODS = [
    KernelRecogniser(),
    KernelRecogniser(any_orientation=True),
    spectrum.SpectrumCNN(steps=250),
    spectrum.SpectrumEnsemble(steps=150, people=2),
]


@pytest.fixture(scope="module")
def cases(samples):
    return movement.experiment(samples).cases


def turned(windows, seed):
    return Rotation.random(len(windows), np.random.default_rng(seed)).as_matrix() @ windows


def fitted(method, cases, rows=slice(None)):
    return replace(method).fit(cases.inputs[rows], cases.names[rows], cases.units[rows])


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_each_method_learns_repeats_and_is_saved_whole(method, cases, tmp_path):
    train, test = unit_folds(cases.units)[0]
    model = fitted(method, cases, train)
    assert model.score(cases.inputs[test], cases.names[test]) > 0.9
    expected = model.predict_proba(cases.inputs)
    assert np.allclose(expected.sum(axis=1), 1)
    assert np.array_equal(fitted(method, cases, train).predict_proba(cases.inputs), expected)
    loaded = movement.load_model(save_model(model, tmp_path / "m.safetensors"))
    assert np.allclose(loaded.predict_proba(cases.inputs), expected, atol=1e-5)
    assert loaded.predict(cases.inputs[:0]).shape == (0,)
    with pytest.raises(InputError, match="shape"):
        loaded.predict(cases.inputs[:, :2])


def test_the_papers_spectrum_is_scipys(cases):
    norm = np.linalg.norm(cases.inputs.astype(float), axis=1)
    hertz, power = periodogram(norm, 1 / STEP_S, np.hanning(SAMPLES))
    power[:, 0] *= 2  # scipy doubles every other bin.
    power = power[:, hertz <= 25]
    assert np.allclose(spectrum.power_spectra(cases.inputs), power / power.max(axis=1, keepdims=True))


def test_on_real_gestures_any_orientation_ignores_the_angle_and_both_settings_learn(shared):
    real = movement.experiment(shared / "data/movement/utd_mhad").cases
    train, test = unit_folds(real.units, 4)[0]
    windows, names = real.inputs[test], real.names[test]
    assert fitted(METHODS[0], real, train).score(windows, names) > 0.75
    model = fitted(METHODS[1], real, train)
    assert np.allclose(model.predict_proba(turned(windows, 1)), model.predict_proba(windows), atol=0.01)
    assert model.score(turned(windows, 2), names) > 0.7


def test_shuffled_labels_do_not_beat_the_controls(samples):
    evaluation = movement.evaluate(samples, folds=2)
    assert evaluation.beats_controls
    assert str(evaluation).startswith("<kernel: Kappa ")
    experiment = movement.experiment(samples)
    assert not replace(experiment, cases=experiment.cases.shuffled(0)).evaluate(jobs=1).beats_controls


def test_the_default_says_nothing_of_what_it_has_never_seen(model):
    rng = np.random.default_rng(0)
    unseen = [rng.normal(0, 8, (3, SAMPLES)), np.zeros((3, SAMPLES)), np.full((3, SAMPLES), 5.66)]
    assert EventRule().votes(model, np.array(unseen)) == [None] * 3


def test_ordinary_activity_is_learned_but_never_reported(cases):
    names = np.where(cases.names == "Nodding", "other", cases.names)
    model = KernelRecogniser().fit(cases.inputs, names, cases.units)
    assert set(model.predict(cases.inputs[names == "other"])) == {"other"}
    assert set(EventRule().votes(model, cases.inputs[names == "other"])) == {None}


def test_an_ensemble_grows_and_keeps_its_members(samples, tmp_path):
    early = movement.experiment(samples.filter(pl.col("subject") < "P2")).cases
    first = fitted(spectrum.SpectrumCNN(steps=60), early)
    grown, evaluation = movement.grow(first, samples.filter(pl.col("subject") >= "P2"), jobs=1)
    loaded = movement.load_model(save_model(grown, tmp_path / "m.safetensors"))
    assert (loaded.method, len(loaded.members_), evaluation.units) == ("spectrum-ensemble", 2, 2)
    assert all(np.array_equal(loaded.state()[0][name], kept) for name, kept in first.state()[0].items())
    with pytest.raises(InputError, match="own labels"):
        movement.grow(first, samples.filter(label="Nodding"))


def test_the_papers_sets_go_by_name_or_number():
    found = ["M01", "clapping", "raising_hand", "M4", "Turning Around", *CASUAL, "Writing"]
    assert chosen_labels(found, "Communicative") == found[:5]
    assert chosen_labels(found, "casual") == list(CASUAL)
    assert chosen_labels(found, "all") == found[:10]
    assert chosen_labels(found, "writing, Nodding") == ["M4", "Writing"]
    with pytest.raises(InputError, match="needs Stretching"):
        chosen_labels(COMMUNICATIVE, "casual")


def test_compare_has_a_table_for_each_of_the_papers_sets(samples):
    ten = pl.concat(samples.head(300).with_columns(label=pl.lit(f"M{n:02}")) for n in range(1, 11))
    sizes = {title: len(rows["spectrum-cnn"]().cases.labels) for title, rows in movement.plan(ten).items()}
    assert sizes == {"Communicative movements": 5, "Casual movements": 5, "All movements": 10}


def test_the_classifier_is_scikit_learns_discriminant_and_kernel_ridge():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    features = (rng.normal(size=(120, 800)) + rng.normal(size=(3, 800))[np.arange(120) % 3]).astype("float32")
    classifier = KernelClassifier.fit(features[None, :90], y, 3, 0)
    train, test = np.split((features - classifier.mean) / classifier.scale, [90])
    weights = kernel_weights() / np.linalg.norm(kernel_weights())
    ridge = KernelRidge(0.1, kernel="rbf", gamma=0.5).fit(train * weights, np.eye(3)[y])
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3).fit(train, y)
    expected = ridge.predict(test * weights) + 0.03 * (lda.decision_function(test) - np.log(1 / 3))
    assert classifier.decision_function(features[90:])[0] == pytest.approx(expected, abs=0.01)


def test_windows_that_repeat_exactly_are_learned(cases):
    rows = np.tile([0, 5, 10], 8)
    model = KernelRecogniser().fit(cases.inputs[rows], cases.names[rows], np.arange(24) // 6)
    assert model.score(cases.inputs, cases.names) > 0.9
    assert (
        np.abs(model.classifier_.decision_function(extract_features(downsampled(cases.inputs)))[1]).max()
        < 1.5
    )

import numpy as np
import pytest
from sklearn.svm import SVC

from groupwork.learning.methods.svm import KernelSVM
from groupwork.learning.model_file import load_model, save_model


def blobs(labels, cases=150):
    rng = np.random.default_rng(labels)
    y = rng.integers(labels, size=cases)
    return rng.normal(size=(cases, 4)) + 1.5 * np.eye(4)[y], y


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("labels", [2, 4])
def test_arrays_answer_as_scikit_learn_does(kernel, labels, tmp_path):
    X, y = blobs(labels)
    peer = SVC(kernel=kernel, coef0=1, decision_function_shape="ovo").fit(X[:100], y[:100])
    fitted = KernelSVM(kernel=kernel).fit(X[:100], y[:100])
    model = load_model(save_model(fitted, tmp_path / "m.safetensors"), "", lambda _: KernelSVM)
    expected = peer.decision_function(X[100:]).reshape(50, -1) * (1 if labels == 2 else -1)
    np.testing.assert_allclose(model.decision_function(X[100:]), expected, atol=1e-9)
    predicted, probabilities = model.predict_with_proba(X[100:])
    assert (predicted == peer.predict(X[100:])).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[np.arange(50), y[100:]].mean() > 1.2 / labels


def test_noise_gets_modest_probabilities():
    rng = np.random.default_rng(0)
    model = KernelSVM(C=100).fit(rng.normal(size=(200, 10)), rng.integers(2, size=200))
    assert np.abs(model.predict_proba(rng.normal(size=(100, 10))) - 0.5).mean() < 0.12


@pytest.mark.parametrize("y", [["b"] * 6, ["b"] * 5 + ["c"]])
def test_labels_that_are_rare_or_never_seen(y):
    X = np.arange(12.0).reshape(6, 2)
    model = KernelSVM(labels=["a", "b", "c"]).fit(X, y)
    assert model.predict(X)[0] == "b"
    assert (model.predict_proba(X)[:, 0] == 0).all()

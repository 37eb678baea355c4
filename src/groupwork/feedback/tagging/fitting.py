"""Fit the ready classifier on the examples, and write the file that ships with the package.

python -m groupwork.feedback.tagging.fitting
"""

from hashlib import sha256
from typing import Any

import numpy as np
from safetensors.numpy import save
from sklearn.kernel_ridge import KernelRidge

from groupwork.feedback.tagging import features
from groupwork.feedback.tagging.classifier import WEIGHTS_FILE, example_views, standardise
from groupwork.feedback.tagging.themes import BUILT_IN
from groupwork.feedback.tagging.training_examples import named_changes, read_examples
from groupwork.feedback.text import spell_out
from groupwork.learning.cache import Vectors
from groupwork.learning.estimator import Arrays

PENALTY = 0.2


def fit_classifier() -> Arrays:
    """The examples' encodings as 8-bit integers, and the dual coefficients of each output."""
    examples = read_examples()
    texts = [spell_out(example.text) for example in examples]
    encodings = {view: features.encode_view(view, texts) for view in features.ENCODERS}
    weights = {"intent_mean": encodings["intent"].mean(axis=0), "intent_std": encodings["intent"].std(axis=0)}
    for view, raw in encodings.items():
        vectors = standardise(view, raw, weights)
        weights[view] = np.round(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)).astype(np.int8)
    views = example_views(weights)
    similarities = features.cosines(views, views)
    subject, statement, close = (features.rbf_kernel(name, similarities) for name in features.KERNELS)
    themes = [None if e.themes is None else [key in e.themes for key in BUILT_IN] for e in examples]
    # A request on a theme that names no change is an example of "none of these".
    changes = [
        [e.change == name for name in named_changes()] if e.change or (e.is_request and e.themes) else None
        for e in examples
    ]
    concerns = [e.is_concern for e in examples]
    return weights | {
        "themes": _solve(subject, themes),
        "changes": _solve(subject, changes),
        "request": _solve(statement, [None if e.is_concern else e.is_request for e in examples]),
        "possible_concern": _solve(statement, concerns),
        "concern": _solve(close, concerns),
    }


def _solve(kernel: Vectors, targets: list[Any]) -> Vectors:
    """Kernel ridge coefficients for every example. One whose target is None is left out, and gets zeros."""
    rows = [i for i, target in enumerate(targets) if target is not None]
    known = np.array([targets[i] for i in rows], float)
    ridge = KernelRidge(alpha=PENALTY, kernel="precomputed").fit(
        kernel[np.ix_(rows, rows)].astype(float), known
    )
    coefficients = np.zeros((len(targets), *known.shape[1:]), np.float32)
    coefficients[rows] = ridge.dual_coef_
    return coefficients


def examples_checksum() -> str:
    """What the file records of the examples, so that a test can tell when it is out of date."""
    return sha256(repr((read_examples(), list(BUILT_IN))).encode()).hexdigest()


if __name__ == "__main__":
    WEIGHTS_FILE.write_bytes(save(fit_classifier(), {"examples": examples_checksum()}))

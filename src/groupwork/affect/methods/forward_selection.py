"""Forward selection by the held-out kappa of a polynomial-kernel SVM."""

import warnings

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from groupwork.data.arrays import Floats, Ints, Mask
from groupwork.learning import metrics
from groupwork.learning.folds import Fold

MAX_FEATURES = 10
SHORTLIST = 3
_BATCH_CELLS = 4_000_000


def forward_selection(
    X: Floats, positive: Mask, folds: list[Fold], max_features: int = MAX_FEATURES, shortlist: int = SHORTLIST
) -> list[int]:
    """Columns of z-scores, in the order chosen. One is added only while it raises kappa on the folds.

    The kernel is (x.y + 1)², written out as its terms so that the cost is linear in the cases. At each step
    its least-squares SVM, which has a closed form, ranks every candidate at once; the SVM proper then
    decides among the best few. The two classes weigh the same, as if the minority had been cloned.
    """
    sign = np.where(positive, 1.0, -1.0)
    weight = np.where(positive, 1 / positive.sum(), 1 / (~positive).sum()) * max(
        positive.sum(), (~positive).sum()
    )
    chosen: list[int] = []
    terms, best = np.ones((len(X), 1)), 0.0
    while len(chosen) < min(max_features, X.shape[1]):
        candidates = np.setdiff1d(np.arange(X.shape[1]), chosen)
        # A candidate's new terms are its products with these, and its own square.
        cross_factors = np.sqrt(2) * np.column_stack([np.ones(len(X)), X[:, chosen]])
        batches = np.array_split(candidates, 1 + len(candidates) * cross_factors.size // _BATCH_CELLS)
        screened = [
            _least_squares_predictions(terms, _new_terms(cross_factors, X[:, b]), sign, weight, folds)
            for b in batches
            if len(b)
        ]
        ranked = candidates[np.argsort(-_kappas(positive, np.vstack(screened)), kind="stable")[:shortlist]]
        candidate_terms = [np.hstack([terms, new.T]) for new in _new_terms(cross_factors, X[:, ranked])]
        kappas = _kappas(
            positive,
            np.array([_svm_predictions(expanded, sign, weight, folds) for expanded in candidate_terms]),
        )
        if kappas.max() <= best and chosen:
            break
        winner = int(kappas.argmax())
        terms, best = candidate_terms[winner], kappas[winner]
        chosen.append(int(ranked[winner]))
    return chosen


def _new_terms(cross_factors: Floats, columns: Floats) -> Floats:
    """The (candidates, terms, cases) polynomial terms that each candidate column would add."""
    terms = np.empty((columns.shape[1], cross_factors.shape[1] + 1, len(columns)))
    own = np.ascontiguousarray(columns.T)
    np.multiply(own[:, None], np.ascontiguousarray(cross_factors.T), out=terms[:, :-1])
    terms[:, -1] = own**2
    return terms


def _least_squares_predictions(
    terms: Floats, new: Floats, sign: Floats, weight: Floats, folds: list[Fold]
) -> Mask:
    """(candidates, cases) held-out predictions of a least-squares SVM with each candidate's terms added.

    The terms already chosen are solved once for each fold, and each candidate by its Schur complement.
    """
    candidates, width, _ = new.shape
    old, predicted = np.column_stack([terms, sign]), np.zeros((candidates, len(terms)), bool)
    parts, sums = [], []
    for _, test in folds:
        a, b = old[test], new.take(test, axis=2)
        weighted = a * weight[test, None]
        cross = (b.reshape(-1, len(test)) @ weighted).reshape(candidates, width, -1)
        parts.append((a[:, :-1], b))
        sums.append((a.T @ weighted, cross, (b * weight[test]) @ b.transpose(0, 2, 1)))
    totals = [sum(of_folds) for of_folds in zip(*sums, strict=True)]
    for (_, test), (a, b), held in zip(folds, parts, sums, strict=True):
        gram, cross, own = (total - part for total, part in zip(totals, held, strict=True))
        inverse = np.linalg.inv(gram[:-1, :-1] + np.eye(len(gram) - 1) / 2)
        old_weights, explained = inverse @ gram[:-1, -1], cross[..., :-1] @ inverse
        schur = own + np.eye(width) / 2 - explained @ cross[..., :-1].transpose(0, 2, 1)
        new_weights = np.linalg.solve(
            schur, (cross[..., -1] - cross[..., :-1] @ old_weights)[..., None]
        ).transpose(0, 2, 1)
        predicted[:, test] = (old_weights - (new_weights @ explained)[:, 0]) @ a.T + (new_weights @ b)[
            :, 0
        ] > 0
    return predicted


def _svm_predictions(terms: Floats, sign: Floats, weight: Floats, folds: list[Fold]) -> Mask:
    """Each case's held-out prediction by a linear SVM on the polynomial terms."""
    predicted = np.zeros(len(terms), bool)
    with config_context(assume_finite=True, skip_parameter_validation=True), warnings.catch_warnings():
        # An outlier's square can stall the solver. Its candidate is then judged by what was reached.
        warnings.simplefilter("ignore", ConvergenceWarning)
        for train, test in folds:
            if np.ptp(sign[train]):
                svm = LinearSVC(dual=False, fit_intercept=False, tol=1e-2)
                predicted[test] = terms[test] @ svm.fit(terms[train], sign[train], weight[train]).coef_[0] > 0
    return predicted


def _kappas(positive: Mask, predicted: Mask) -> Floats:
    """Cohen's kappa of each row of (candidates, cases) predictions."""
    hits: Ints = (predicted & positive).sum(axis=1)
    false_alarms, positives = predicted.sum(axis=1) - hits, positive.sum()
    cells = [len(positive) - positives - false_alarms, false_alarms, positives - hits, hits]
    return np.nan_to_num(metrics.kappa(np.stack(cells, axis=1).reshape(-1, 2, 2).astype(float)))

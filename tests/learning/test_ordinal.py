import numpy as np
import pytest
from statsmodels.miscmodels.ordinal_model import OrderedModel

from groupwork.learning.methods.ordinal import even_thresholds, fit_ordinal, level_probabilities, matched_cuts


def test_a_flat_prior_gives_the_fit_of_statsmodels():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 3))
    y = np.searchsorted([-1, 0.3, 1.5], X @ [1, -0.5, 0] + random.logistic(size=600))
    theirs = OrderedModel(y, X, distr="logit").fit(method="bfgs", disp=False)
    ours = fit_ordinal(X, y, np.r_[np.zeros(3), even_thresholds(4)], np.full(6, 1e4))
    assert ours.coefficients == pytest.approx(theirs.params[:3], abs=0.005)
    assert level_probabilities(X @ ours.coefficients, ours.thresholds) == pytest.approx(
        theirs.predict(X), abs=0.002
    )
    assert np.sqrt(np.diag(np.linalg.inv(ours.precision)))[:3] == pytest.approx(theirs.bse[:3], rel=0.01)


def test_levels_that_never_occur_keep_their_order_and_are_unlikely():
    y = np.array([1, 3] * 20)
    fit = fit_ordinal(np.zeros((40, 1)), y, np.r_[0, even_thresholds(5)], np.full(5, 2.0))
    assert (np.diff(fit.thresholds) > 0).all()
    assert level_probabilities(np.zeros(1), fit.thresholds)[0, [0, 2, 4]].max() < 0.05


def test_doubt_about_a_score_widens_its_probabilities():
    sure, unsure = (
        level_probabilities(np.array([3.0]), np.array([0.0]), variance)[0, 1] for variance in (0, 4)
    )
    assert 0.5 < unsure < sure


def test_matched_cuts_give_each_level_as_often_as_it_occurred():
    y = np.repeat([0, 1, 2], [30, 150, 20])
    scores = y + np.random.default_rng(0).normal(size=200)
    given = np.searchsorted(matched_cuts(scores, y, np.array([-1.0, 3.0])), scores)
    assert np.bincount(given) == pytest.approx([30, 150, 20], abs=2)

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import groupwork
from groupwork import InputError
from groupwork.learning.cases import Cases, Control
from groupwork.learning.comparison import ComparedMethods
from groupwork.learning.controls import OrdinalRegression
from groupwork.learning.evaluation import evaluate
from groupwork.learning.experiment import Experiment
from groupwork.learning.folds import unit_folds
from groupwork.learning.metrics import interval, resamples


def cases(levels=3, groups=12, signal=2.0):
    random = np.random.default_rng(0)
    truth = random.integers(levels, size=groups * 10)
    inputs = np.column_stack([signal * truth + random.normal(size=len(truth)), np.arange(len(truth)) // 10])
    ids = pl.DataFrame({"group": inputs[:, 1].astype(int).astype(str)})
    noise = {"noise": Control(OrdinalRegression(), random.normal(size=(len(truth), 1)))}
    return Cases(inputs, truth, tuple("abc"[:levels]), ids, "group", ordered=True, controls=noise)


@pytest.mark.parametrize("levels", [2, 3])
def test_scores_are_those_of_scikit_learn(levels):
    found = evaluate(OrdinalRegression(), cases(levels, signal=1))
    pair, record = (found.truth, found.predicted), found.record()
    assert record["accuracy"] == pytest.approx(metrics.accuracy_score(*pair))
    assert record["kappa"] == pytest.approx(metrics.cohen_kappa_score(*pair))
    assert record["quadratic_kappa"] == pytest.approx(metrics.cohen_kappa_score(*pair, weights="quadratic"))
    assert record["log_loss"] == pytest.approx(metrics.log_loss(found.truth, found.probabilities))
    for average in ("weighted", "macro"):
        assert record[f"{average}_f1"] == pytest.approx(metrics.f1_score(*pair, average=average))
    if levels == 2:
        assert record["auc"] == pytest.approx(metrics.roc_auc_score(found.truth, found.probabilities[:, 1]))


def test_no_group_is_on_both_sides():
    @dataclass(eq=False, kw_only=True)
    class Remembering(OrdinalRegression):
        def _fit(self, X, y, groups):
            self.seen = set(X[:, 1])
            super()._fit(X, y, groups)

        def predict_with_proba(self, X):
            assert not self.seen & set(X[:, 1])
            return super().predict_with_proba(X)

    assert evaluate(Remembering(), cases(), jobs=1).folds == 12


@pytest.mark.parametrize(("units", "folds"), [(25, 25), (26, 10)])
def test_units_are_held_out_singly_up_to_25(units, folds):
    splits = unit_folds(np.arange(units).repeat(2))
    assert len(splits) == folds
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(2 * units))


def test_only_a_real_gain_over_every_control_counts():
    real = cases()
    assert evaluate(OrdinalRegression(), real).beats_controls
    assert not evaluate(OrdinalRegression(), real.shuffled(0)).beats_controls
    matched = evaluate(
        OrdinalRegression(), replace(real, controls={"clock": Control(OrdinalRegression(), real.inputs)})
    )
    assert not matched.beats_controls
    assert "does not clearly beat clock" in matched.verdict


def test_three_groups_are_too_few_to_claim_anything():
    assert not evaluate(OrdinalRegression(), cases(groups=3)).beats_controls
    with pytest.raises(InputError, match="more than one group"):
        evaluate(OrdinalRegression(), cases(groups=1))


def test_a_person_on_both_sides_is_mentioned():
    found = evaluate(OrdinalRegression(), replace(cases(), people=[["same"]] * 120))
    assert "1 person" in found.notes[0]


def test_a_split_through_the_groups_is_not_called_held_out():
    real = cases()
    split = real.ids.with_columns(split=pl.Series(["train", "test"] * 60))
    found = evaluate(OrdinalRegression(), replace(real, ids=split))
    assert not found.beats_controls
    assert "not held out: 100%" in found.verdict


def test_noise_seldom_wins_with_four_groups():
    few = cases(groups=4)
    assert evaluate(OrdinalRegression(), few).beats_controls
    assert sum(evaluate(OrdinalRegression(), few.shuffled(seed)).beats_controls for seed in range(40)) <= 1


def test_a_perfect_score_claims_no_interval_of_no_width():
    ids = pl.DataFrame({"group": np.arange(36) // 6})
    truth = np.arange(36) % 2
    found = evaluate(OrdinalRegression(), Cases(truth[:, None] * 1.0, truth, ("a", "b"), ids, "group"))
    assert str(found.scores()["accuracy"]) == "1.00"
    assert found.beats_controls


@pytest.mark.parametrize(("groups", "convincing"), [(4, False), (6, False), (8, True), (10, True)])
def test_all_groups_right_beats_chance_only_where_guessing_seldom_does_it(groups, convincing):
    truth = np.arange(groups) % 2  # Guessing which half is which succeeds 1 in 6, 20, 70 and 252 times.
    ids = pl.DataFrame({"group": np.arange(groups).astype(str)})
    perfect = Cases(truth[:, None] * 1.0, truth, ("a", "b"), ids, "group", ordered=True)
    found = evaluate(OrdinalRegression(), perfect)
    assert (found.record()["accuracy"], found.beats_controls) == (1, convincing)


@pytest.mark.parametrize("groups", [8, 12, 40])
def test_an_interval_over_few_groups_holds_the_truth_about_as_often_as_it_says(groups):
    studies = np.random.default_rng(0).normal(size=(1000, groups))
    low, high = np.array([interval(means, groups) for means in studies @ resamples(groups, 0).T / groups]).T
    assert np.mean((low < 0) & (high > 0)) == pytest.approx(0.95, abs=0.02)


def test_renaming_groups_changes_no_score():
    random = np.random.default_rng(0)
    rows = [
        (group, "t", student, "role", code, 60.0 * minute, 60.0 * minute + 60)
        for group in range(30)
        for student in "AB"
        for minute, code in enumerate(random.choice(["C", "F", "OT"], 4).tolist())
    ]
    events = pl.DataFrame(
        rows, ["group", "task", "student", "layer", "code", "start_s", "end_s"], orient="row"
    )
    quality = random.choice(["Effective", "Progressing"], 30)
    ratings = pl.DataFrame({"group": range(30), "task": "t", "quality": quality})

    def scores(names):
        renamed = pl.col("group").replace_strict(dict(enumerate(map(str, names))))
        study = groupwork.build_study(events.with_columns(renamed), ratings.with_columns(renamed))
        return groupwork.evaluate(study, jobs=1).to_polars().select("value", "low", "high").to_numpy()

    np.testing.assert_allclose(scores(range(30)), scores(random.permutation(30)), atol=1e-6)


def test_folds_are_stratified():
    ids = pl.DataFrame({"group": np.arange(40)})
    labelled = Cases(np.zeros((40, 1)), np.arange(40) % 4 // 3, ("a", "b"), ids, "group")
    assert [labelled.truth[test].sum() for _, test in unit_folds(labelled.units)] == [1] * 10


def test_the_commonest_label_scores_what_chance_does():
    truth = np.arange(12) % 3
    ids = pl.DataFrame({"group": np.arange(12)})
    found = evaluate(OrdinalRegression(), Cases(truth[:, None] * 1.0, truth, tuple("abc"), ids, "group"))
    scores = found.scores("commonest label")
    assert (scores["accuracy"].value, scores["kappa"].value) == pytest.approx((1 / 3, 0))


@pytest.mark.parametrize("ordered", [True, False])
def test_a_column_that_gives_the_labels_away_is_a_control_that_is_not_beaten(ordered):
    real = cases()
    columns = {
        "mission": np.array(["2", "10", "1"])[real.truth],
        "noise": np.arange(120) % 7,
        "same": pl.lit("x"),
    }
    experiment = Experiment(
        OrdinalRegression(), replace(real, ids=real.ids.with_columns(**columns), ordered=ordered)
    )
    assert experiment.evaluate(folds=4, control="noise").beats_controls
    assert '"mission" alone predicts the labels' in experiment.evaluate(folds=4, control=["Mission"]).verdict
    for column, message in {
        "group": "is held out",
        "same": "cannot be a control",
        "missoin": "mission",
    }.items():
        with pytest.raises(InputError, match=message):
            experiment.evaluate(control=column)


def test_a_column_with_fewer_values_than_levels_scores_what_it_predicts():
    first, second = [0] * 20 + [1] * 18 + [2] * 6, [0] * 10 + [1] * 14 + [2] * 22
    truth, mission = np.array(first + second), np.repeat([1, 2], [len(first), len(second)])
    ids = pl.DataFrame({"group": np.arange(len(truth)) % 22, "mission": mission}).cast(pl.String)
    noise = np.random.default_rng(0).normal(size=(len(truth), 1))
    experiment = Experiment(
        OrdinalRegression(), Cases(noise, truth, tuple("abc"), ids, "group", ordered=True)
    )
    found = experiment.evaluate(control="mission").scores('the column "mission"')["quadratic_kappa"]
    low_then_high = metrics.cohen_kappa_score(truth, 2 * (mission - 1), weights="quadratic")
    assert found.value == pytest.approx(low_then_high)


def test_the_methods_paragraphs_have_the_real_numbers():
    found = evaluate(OrdinalRegression(seed=3), cases())
    kappa, control = (found.scores(name)["quadratic_kappa"] for name in (None, "noise"))
    for part in ["120 cases from 12 groups", "12-fold", "seed 3", f"kappa was {kappa}", f"noise, {control}"]:
        assert part in found.methods_paragraph()
    compared = ComparedMethods({"All": {"ours": found}}, {}).methods_paragraph()
    assert "ours. There were 120 cases from 12 groups, in 12 folds" in compared
    assert str(kappa) in compared

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.svm import SVC

import groupwork
from groupwork.api.collaboration import experiment
from groupwork.collaboration.advice.edits import Edit, apply_edits
from groupwork.collaboration.advice.result import advise
from groupwork.collaboration.advice.search import search
from groupwork.collaboration.networks import raters
from groupwork.collaboration.networks.codings import with_shuffled_ratings
from groupwork.collaboration.networks.descent import descend, gradient
from groupwork.collaboration.networks.network_rater import fit_with_test_epoch
from groupwork.collaboration.rating.explanation import explain
from groupwork.learning.evaluation import fit_and_predict, outer_folds
from groupwork.learning.jobs.parallel import on_cores

every_method = pytest.mark.parametrize("method", ["svm", "mlp", "resnet", "cnn"])
ROLES = groupwork.Selection(["role"])


@every_method
def test_a_model_file_and_the_same_seed_give_the_same_answers(fitted, method, tmp_path):
    model, cases = fitted(method)
    expected = model.predict_proba(cases.inputs)
    loaded = groupwork.load_model(groupwork.save_model(model, tmp_path / "m.safetensors"))
    assert (loaded.predict_proba(cases.inputs) == expected).all()
    assert (fitted(method, fresh=True)[0].predict_proba(cases.inputs) == expected).all()
    assert expected.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("method", ["mlp", "cnn"])
def test_networks_learn(fitted, method):
    model, cases = fitted(method)
    assert np.corrcoef(model.rate(cases.inputs).scores, cases.truth)[0, 1] > 0.7


def test_the_svm_is_scikit_learns(fitted):
    model, cases = fitted("svm")
    histograms = np.concatenate([model.representation_.encode(task) for task in cases.inputs])
    assert (model.predict(cases.inputs) == SVC().fit(histograms, cases.names).predict(histograms)).all()


@every_method
def test_a_variant_is_rated_as_the_changed_task_is(fitted, method):
    model, cases = fitted(method)
    after, _ = apply_edits(task := cases.inputs[0], "role", [Edit(0, 0, 4, 5), Edit(1, 2, 3, 0)])
    variant = model.rate_cells(task, "role", after.tracks["role"].cells[None])
    assert variant.scores == pytest.approx(model.rate([after]).scores, abs=1e-5)
    assert variant.scores != model.rate([task]).scores


@pytest.mark.parametrize("method", ["svm", "mlp", "cnn"])
def test_the_gradient_matches_finite_differences(fitted, method):
    model, cases = fitted(method)
    cells = (task := cases.inputs[0]).tracks["role"].cells
    way = cells.sum(axis=2, keepdims=True) / 7 - cells
    scores = model.rate_cells(task, "role", np.array([cells + 0.499 * way, cells + 0.501 * way])).scores
    slope = (model.gradient(task, "role", (cells + way / 2)[None])[0] * way).sum()
    assert slope == pytest.approx(np.diff(scores)[0] / 0.002, rel=0.05, abs=1e-3)


@every_method
def test_students_minutes_add_up_to_the_score(fitted, method):
    model, cases = fitted(method)
    why = explain(model, task := cases.inputs[1])
    total = why.reference + sum(cells.sum() for cells in why.cells.values())
    assert total == pytest.approx(model.rate([task]).scores[0], abs=1e-5)


def test_the_effects_of_integer_codes_need_no_remainder(fitted):
    model, cases = fitted("resnet")
    assert model.integers_ == ["role"]
    cells = (task := cases.inputs[1]).tracks["role"].cells
    usual = cells.sum(axis=2, keepdims=True) * model.baseline_mix("role")
    whole = np.diff(model.rate_cells(task, "role", np.array([usual, cells])).scores)[0]
    assert model.attributions(task, "role", usual).sum() == pytest.approx(whole, rel=0.1, abs=2e-3)


def test_grad_cam_is_the_class_activation_map(fitted):
    model, cases = fitted("resnet")
    task, maps = cases.inputs[0], []
    with model.network_.maps.register_forward_hook(lambda *seen: maps.append(seen[2])):
        level = model.rate([task]).levels[0]
    # Under average pooling, a map's mean gradient is its weight in the last layer.
    expected = torch.relu(model.network_.head.weight[level].detach() @ maps[0][0]).numpy()
    step_s, weights = model.attention(task)
    assert (step_s, len(weights)) == (60, task.tracks["role"].steps)
    assert weights == pytest.approx(expected[: len(weights)] / expected[: len(weights)].max(), abs=1e-4)


@pytest.mark.parametrize("method", ["resnet", "cnn"])
def test_a_longer_task_and_a_larger_group_are_read_whole(fitted, method):
    model, cases = fitted(method)
    layer, students, steps = cases.inputs[0].tracks["role"].layer, model.seats_ + 2, model.steps_ + 9
    seats = np.arange(students)
    track = replace(cases.inputs[0].tracks["role"], layer=layer, students=students, steps=steps, coder=None)
    track = replace(
        track, student=seats, code=seats * 0 + 1, start_s=seats * 0.0, end_s=seats * 0 + steps * 60.0
    )
    task = replace(
        cases.inputs[0], students=tuple(map(str, seats)), duration_s=steps * 60, tracks={"role": track}
    )
    last_minute_of_last_student = apply_edits(task, "role", [Edit(students - 1, steps - 1, steps, 5)])[0]
    assert np.diff(model.rate([task, last_minute_of_last_student]).scores) != 0
    assert len(model.remarks(task)) == 2
    assert len(model.attention(task)[1]) == steps
    assert not model.remarks(cases.inputs[0])


def test_sizes_come_from_the_data(fitted):
    model, cases = fitted("cnn")
    assert model.seats_ == max(len(task.students) for task in cases.inputs)
    assert model.steps_ == max(task.tracks["role"].steps for task in cases.inputs)


def test_a_study_too_large_is_refused(fitted, monkeypatch):
    monkeypatch.setattr(raters, "MAX_NUMBERS", 1000)
    model, cases = fitted("cnn")
    with pytest.raises(groupwork.InputError, match="Raise step_s"):
        replace(model).fit(cases.inputs, cases.names)


def test_each_coders_coding_is_a_case_with_every_layer(small_study):
    pooled, each = (experiment(small_study, each_coder=flag).cases for flag in (False, True))
    assert each.truth.tolist() == pooled.truth.repeat(3).tolist()
    assert all(t.tracks["role"].coders == 1 and "behaviour" in t.tracks for t in each.inputs)
    shuffled = each.ids.with_columns(level=with_shuffled_ratings(each, 0).truth)
    assert shuffled.select(pl.col("level").n_unique().over("group", "task")).max().item() == 1
    assert (shuffled["level"].to_numpy() != each.truth).any()


def test_only_the_optimistic_figure_sees_the_test_ratings(small_study):
    trial = experiment(small_study, "cnn", ROLES, epochs=8, mixup=30, learning_rate=0.03)
    cases, method = trial.cases, replace(trial.estimator, labels=trial.cases.labels)
    fold, other = outer_folds(cases, None, 0)[0], cases.names.copy()
    other[fold[1]] = cases.labels[0]
    for run, same in ((fit_and_predict, True), (fit_with_test_epoch, False)):
        first, second = (
            run(method, cases.inputs, names, cases.units, fold)[1] for names in (cases.names, other)
        )
        assert (first == second).all() == same


def test_an_evaluation_searches_as_a_fit_does(small_study, tmp_path):
    trial = experiment(
        small_study, "cnn", ROLES, epochs=2, mixup=20, search={"filters": [1, 6], "height": [4]}
    )
    cases = trial.cases
    train, test = outer_folds(cases, 2, 0)[0]
    with on_cores(1):
        model = replace(trial.estimator).fit(cases.inputs[train], cases.names[train], cases.units[train])
    loaded = groupwork.load_model(groupwork.save_model(model, tmp_path / "m.safetensors"))
    assert loaded.chosen_["height"] == loaded.network_.height == 4
    assert (
        trial.evaluate(folds=2, jobs=1).probabilities[test]
        == loaded.predict_with_proba(cases.inputs[test])[1]
    ).all()


def test_the_papers_settings_yield_to_those_given(small_study):
    full = experiment(small_study, "cnn", papers=True).estimator
    assert (len(full.candidates()), full.epochs * -(-5 * full.mixup // full.batch)) == (12, 195_400)
    assert {
        m.filters for m in experiment(small_study, "cnn", papers=True, filters=3).estimator.candidates()
    } == {3}


@pytest.mark.parametrize(("method", "finder"), [("mlp", search), ("cnn", search), ("cnn", gradient)])
@pytest.mark.parametrize("way", [1, -1])
def test_advice_reaches_a_better_or_worse_rating(fitted, method, finder, way):
    model, cases = fitted(method)
    levels = model.rate(cases.inputs).levels
    task = cases.inputs[(way * levels).argmin()]
    advice = advise(model, task, target=2 + 2 * way if finder is gradient else 2, method=finder)
    assert way * advice.level < way * advice.target <= way * advice.reached
    assert advice.reached == model.rate([advice.after]).levels[0]
    for name, track in task.tracks.items():
        assert advice.after.tracks[name].cells.sum(axis=2) == pytest.approx(track.cells.sum(axis=2))


def test_the_descent_changes_only_the_named_student_and_lowers_the_loss(fitted):
    model, cases = fitted("cnn")
    task = cases.inputs[model.rate(cases.inputs).levels.argmin()]
    descent = descend(model, task, "role", 4, [1])
    assert {edit.student for edit in descent.edits} <= {1}
    assert descent.losses[-1] < descent.losses[0]
    assert descent.probabilities[0] == pytest.approx(model.rate([task]).probabilities[0], abs=1e-6)
    assert not descend(model, task, "role", 4, []).edits


@pytest.mark.parametrize("method", ["resnet", "cnn"])
def test_pseudonyms_change_neither_a_rating_nor_its_explanation(fitted, small_study, method):
    study = groupwork.build_study(small_study.events.filter(group="Group 2", task="Task 1"))
    named, unnamed = (
        groupwork.assess(study, fitted(method)[0], pseudonymise=p).tasks[0] for p in (False, True)
    )
    seats = list(unnamed.timeline.seats)
    assert seats != sorted(seats)
    assert unnamed.score == pytest.approx(named.score)
    assert unnamed.explanation.cells["role"][seats] == pytest.approx(
        named.explanation.cells["role"], abs=1e-6
    )

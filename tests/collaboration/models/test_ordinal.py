from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_val_score

from groupwork import (
    InputError,
    OrdinalRater,
    Selection,
    assess,
    build_study,
    evaluate,
    load_model,
    save_model,
    train,
)
from groupwork.api.collaboration import experiment
from groupwork.collaboration.models.features import Feature, Features
from groupwork.data.rubric import Layer, parse_rubric


@pytest.mark.parametrize("kind", ["state", "event"])
@pytest.mark.parametrize("codes", [3, 12])
def test_gradients_match_finite_differences(kind, codes):
    random = np.random.default_rng(0)
    features = Features(Layer(kind=kind, codes={f"c{k}": {"weight": k} for k in range(codes)}))
    cells = random.random((1, 3, 5, codes)) * (random.random((1, 3, 5, 1)) > 0.3)
    way = random.normal(size=cells.shape) * cells.any(axis=3, keepdims=True)
    way -= way.mean(axis=3, keepdims=True)
    coefficients = random.normal(size=len(features.listed))
    rise = (features.values(cells + 1e-6 * way) - features.values(cells - 1e-6 * way)) @ coefficients / 2e-6
    assert (features.gradient(cells, coefficients) * way).sum() == pytest.approx(rise[0], rel=1e-5)


def test_features_mean_what_they_say():
    features = Features(Layer(codes={"a": {}, "b": {}}))

    def value(grid, family, *codes):
        return features.values(np.eye(2)[np.array([grid])])[0, features.listed.index(Feature(family, codes))]

    assert value([[0, 0], [0, 1]], "share", "a") == 0.75
    assert (value([[0, 0], [1, 1]], "spread", "a"), value([[0, 1], [1, 0]], "spread", "a")) == (0.25, 0)
    assert value([[1, 0], [1, 0]], "trend", "a") == 0.125
    assert (value([[0, 1], [0, 1]], "together", "a", "a"), value([[0, 1], [1, 0]], "together", "a", "a")) == (
        0.25,
        -0.25,
    )


def test_it_starts_at_the_rule_and_moves_to_the_ratings(simulated_study):
    cases = experiment(simulated_study, selection=Selection(["role"])).cases
    rule = OrdinalRater.rule(simulated_study.rubric).rate(cases.inputs)
    harsh = np.array(cases.labels)[np.maximum(rule.levels - 1, 0)]
    drops = []
    for rated in (1, 5, len(harsh)):
        model = OrdinalRater().fit(cases.inputs[:rated], harsh[:rated]).rate(cases.inputs)
        assert np.corrcoef(model.scores, rule.scores)[0, 1] > 0.95
        drops.append((rule.levels - model.levels).mean())
    assert drops[0] < 0.5 < 0.75 < drops[2]
    assert drops == sorted(drops)


def test_ratings_that_contradict_the_rule_win(simulated_study):
    cases = experiment(simulated_study, selection=Selection(["role"])).cases
    model = OrdinalRater().fit(cases.inputs, np.array(cases.labels)[4 - cases.truth])
    assert np.corrcoef(model.rate(cases.inputs).scores, cases.truth)[0, 1] < -0.6


def test_probabilities_cover_ratings_that_never_occurred(simulated_study):
    middling = simulated_study.ratings.filter(pl.col("quality").is_in(["Progressing", "Satisfactory"]))
    for task in assess(simulated_study, train(replace(simulated_study, ratings=middling))).tasks:
        assert len(task.probabilities) == 5
        assert sum(task.probabilities.values()) == pytest.approx(1)
        assert task.quality in task.plausible
        assert sum(task.probabilities[name] for name in task.plausible) >= 0.8


def test_it_works_in_scikit_learn(simulated_study):
    cases = experiment(simulated_study).cases
    assert clone(OrdinalRater(seed=3)).seed == 3
    scores = cross_val_score(OrdinalRater(), cases.inputs, cases.names, groups=cases.units, cv=GroupKFold(2))
    assert scores.mean() > 0.5


def test_a_model_file_gives_the_same_ratings_and_holds_no_names(simulated_study, role_model, tmp_path):
    path = save_model(role_model, tmp_path / "m.safetensors")
    assert assess(simulated_study, path).record() == assess(simulated_study, role_model).record()
    assert load_model(path).basis_ == "simulated"
    for column in ("group", "student", "coder"):
        assert not any(
            f'"{name}'.encode() in path.read_bytes() for name in simulated_study.events[column].unique()
        )


@pytest.mark.parametrize(
    "spoil", [lambda b: b[:-9], lambda b: b[:-1] + bytes([b[-1] ^ 1]), lambda b: b"\x80\x04."]
)
def test_a_spoilt_model_file_is_refused(role_model, tmp_path, spoil):
    path = save_model(role_model, tmp_path / "m.safetensors")
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=r"cut off|damaged"):
        load_model(path)


def test_a_rubric_with_the_codes_in_another_order_gives_the_same_rating(study_of, role_model):
    settings = role_model.rubric.settings()
    settings["layers"]["role"]["codes"] = dict(reversed(settings["layers"]["role"]["codes"].items()))
    rows = {"A": "C OT F", "B": "LS LS GG"}
    usual, reordered = (
        assess(study_of(r, **rows), role_model).tasks[0] for r in (None, parse_rubric(settings, "r"))
    )
    assert reordered.score == pytest.approx(usual.score)
    settings["layers"]["role"]["codes"]["Scribe"] = {}
    with pytest.raises(InputError, match=r"never seen.*Scribe"):
        assess(study_of(parse_rubric(settings, "r"), A="Scribe C C"), role_model)


def test_a_further_dimension_is_learned_from_its_own_ratings(simulated_study):
    rubric = simulated_study.rubric.model_copy(update={"dimensions": {"focus": ("loose", "tight")}})
    tight = pl.col("quality").is_in(["Satisfactory", "Effective"])
    ratings = simulated_study.ratings.with_columns(
        focus=pl.when(tight).then(pl.lit("tight")).otherwise(pl.lit("loose"))
    )
    study, focus = replace(simulated_study, rubric=rubric, ratings=ratings), Selection(dimension="Focus")
    assert assess(study, selection=focus).model is None
    found = assess(study, train(study, selection=focus))
    assert {task.quality for task in found.tasks} == {"loose", "tight"}
    assert "focus: loose, tight" in found.html()


def random_study(groups, tasks, codes, layers=1, repeats=1, seed=0):
    """Ratings unrelated to the codes. Both are steady within a group. Each task stands `repeats` times."""
    random, names = np.random.default_rng(seed), [f"c{k}" for k in range(codes)]
    events, ratings = [], []
    for group in range(groups):
        mix, level = random.dirichlet(np.full(codes, 2)), random.normal()
        for task in range(tasks):
            quality = "abc"[np.digitize(level + random.normal(0, 0.3), [-0.45, 0.45])]
            coded = random.choice(names, (layers, 2, 8), p=mix)
            for copy in range(repeats):
                key = (f"g{group}", f"t{task}-{copy}")
                ratings.append((*key, quality))
                events += [
                    (*key, f"s{s}", f"l{n}", code, t * 60.0, t * 60.0 + 60)
                    for (n, s, t), code in np.ndenumerate(coded)
                ]
    scheme = {f"l{n}": {"codes": {name: {} for name in names}} for n in range(layers)}
    return build_study(
        pl.DataFrame(events, ["group", "task", "student", "layer", "code", "start_s", "end_s"], orient="row"),
        pl.DataFrame(ratings, ["group", "task", "quality"], orient="row"),
        rubric=parse_rubric({"quality": list("abc"), "layers": scheme}, "random"),
    )


def fitted(study):
    trial = experiment(study)
    return trial.estimator.fit(trial.cases.inputs, trial.cases.names, trial.cases.units), trial.cases


def test_repeating_each_groups_tasks_finds_nothing_new():
    tables = [fitted(random_study(16, 3, 3, repeats=4, seed=seed))[0].coefficients() for seed in range(5)]
    intervals = pl.concat(tables)
    assert len(intervals.filter(pl.col("low") * pl.col("high") > 0)) <= 0.05 * len(intervals)


def test_a_model_of_many_codes_and_few_tasks_stays_small():
    model, cases = fitted(random_study(6, 2, 200, layers=2))
    features = len(model.arrays_["coefficients"])
    assert max(array.size for array in model.arrays_.values()) < 2 * features * len(cases.truth)
    assert model.rate(cases.inputs).probabilities.sum(axis=1) == pytest.approx(1)


def test_a_layer_coded_only_in_bad_tasks_does_not_beat_the_controls():
    study = random_study(12, 3, 3, layers=2)
    ratings = study.ratings.with_columns(pl.col("quality").shuffle(0).replace("b", "c"))
    low = study.events.join(ratings.filter(quality="a"), on=["group", "task"], how="semi").filter(layer="l1")
    rubric = study.rubric.with_layers({"l1": study.rubric.layers["l1"].model_copy(update={"kind": "event"})})
    events = pl.concat([study.events.filter(layer="l0"), low])
    leaky = build_study(events, ratings, rubric=rubric)
    result = evaluate(leaky, folds=3)
    assert result.scores()["quadratic_kappa"].value > 0.8
    assert not result.beats_controls
    assert "which layers were coded" in result.verdict
    assert "which layers were coded" in evaluate(leaky, test=replace(study, rubric=rubric)).controls


def test_real_groups_held_out(shared):
    cotrack, delidata = (
        evaluate(shared / "data/studies" / name).record() for name in ("cotrack", "delidata")
    )
    assert cotrack["quadratic_kappa"] >= 0.35
    assert cotrack["beats_controls"]
    assert delidata["auc"] >= 0.62


def test_ratings_that_the_codes_do_not_explain_are_not_spread_over_the_scale(shared):
    real = experiment(shared / "data/studies/cotrack")
    noise = real.cases.shuffled(0)
    levels = real.estimator.fit(noise.inputs, noise.names).rate(noise.inputs).levels
    assert np.bincount(levels).max() > 0.8 * len(levels)

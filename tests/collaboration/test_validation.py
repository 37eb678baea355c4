from dataclasses import replace

import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

from groupwork import InputError, assess, export, save_model, simulate_study, validate
from groupwork.collaboration.validation import validate_ratings


@pytest.fixture(scope="module")
def study():
    simulated = simulate_study(seed=1, groups=8)
    return replace(simulated, events=simulated.events.filter(layer="role"))


def test_the_rule_is_scored_as_scikit_learn_scores_it(study):
    table, scale = assess(study).table(), list(study.rubric.quality)
    expected = cohen_kappa_score(table["people"], table["quality"], labels=scale, weights="quadratic")
    result = validate(study)
    assert result.scores["quadratic_kappa"].value == pytest.approx(expected)
    assert result.beats_controls
    assert "The people agree with each other at" in result.summary[-1]


def test_ratings_at_random_seldom_pass(study):
    ratings = study.ratings.unique(["group", "task"], maintain_order=True)
    rated = assess(study)
    shuffled = (ratings.with_columns(pl.col("quality").shuffle(seed)) for seed in range(10))
    results = [validate_ratings(replace(rated, study=replace(study, ratings=table))) for table in shuffled]
    assert sum(result.beats_controls for result in results) <= 1
    assert all(result.beats_controls or "do not rely on them" in result.summary[0] for result in results)


def test_a_model_is_not_passed_on_the_tasks_that_it_was_fitted_on(study, simulated_study, role_model):
    assert validate(study, role_model).beats_controls
    own = validate(simulated_study, role_model)
    assert not own.beats_controls
    assert "no test of it" in own.summary[0]


def test_the_command_checks_roles_drafted_from_talk(run, study, role_model, tmp_path):
    events = study.events.filter(coder="Coder A").with_columns(coder=pl.lit("talk"), source=pl.lit("model"))
    export(replace(study, events=events), "xlsx", tmp_path / "study")
    record = run("validate", tmp_path / "study", "--json", "--report", tmp_path / "r.html").json
    assert (record["basis"], record["units"], record["beats_controls"]) == ("talk", 8, True)
    model = save_model(role_model, tmp_path / "m.safetensors")
    assert "The ratings of the model agree" in run("validate", tmp_path / "study", "--model", model).out


def test_it_asks_for_peoples_ratings(study):
    with pytest.raises(InputError, match=r"Add a ratings\.csv"):
        validate(replace(study, ratings=study.ratings.clear()))

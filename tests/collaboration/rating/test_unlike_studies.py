"""A model meets tasks and studies that differ from those it learned from."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import GroupKFold, cross_val_score

import groupwork
from groupwork import InputError
from groupwork.api.collaboration import experiment
from groupwork.data.rubric import parse_rubric
from groupwork.formats.output import write_file

SCALE = ["Low", "Mid", "High"]
COLUMNS = ["group", "task", "student", "layer", "code", "start_s", "end_s"]


def rubric(codes=("Works", "Away", "Fights")):
    layers = {
        "role": {"codes": {code: {} for code in codes}},
        "trouble": {"kind": "event", "codes": {"Shout": {}}},
    }
    return parse_rubric({"quality": SCALE, "layers": layers}, "own")


def study(roles, shouts=lambda level: 0, name="g", scheme=None, groups=9):
    """Three tasks a group, one of each rating. `roles` gives a minute's code from the rating and a draw."""
    random, events, ratings = np.random.default_rng(0), [], []
    for group in (f"{name}{g}" for g in range(groups)):
        for task, level in zip("abc", random.permutation(3), strict=True):
            ratings.append((group, task, SCALE[level]))
            for student, t in ((s, m * 60.0) for s in "AB" for m in range(8)):
                events.append((group, task, student, "role", roles(level, random.random()), t, t + 60))
            events += [(group, task, "A", "trouble", "Shout", 9.0 * n, 9.0 * n) for n in range(shouts(level))]
    return groupwork.build_study(
        pl.DataFrame(events, COLUMNS, orient="row"),
        ratings=pl.DataFrame(ratings, ["group", "task", "quality"], orient="row"),
        rubric=scheme or rubric(),
    )


def telling(level, draw):
    return "Works" if draw < 0.05 + 0.45 * level else "Away"


def noise(level, draw):
    return "Works" if draw < 0.5 else "Away"


@pytest.mark.parametrize("method", ["ordinal", "svm"])
def test_no_events_of_a_sparse_layer_is_evidence(method):
    quiet = study(noise, lambda level: (12, 3, 0)[level])
    result = groupwork.assess(quiet, groupwork.train(quiet, method))
    best = [task for task in result.tasks if result.people_ratings[task.group, task.task] == "High"]
    assert {task.quality for task in best} == {"High"}
    why = best[0].explanation
    assert why.reference + sum(cells.sum() for cells in why.cells.values()) == pytest.approx(best[0].score)
    assert 'In 9 tasks "trouble" has no events, so none are taken to have happened.' in result.notes
    assert "has no events" in result.html()


def test_no_events_of_a_busy_layer_is_a_task_that_was_not_coded():
    tasks = groupwork.assess(study(noise, lambda level: (40, 30, 0)[level])).tasks
    assert sum("trouble" in task.timeline.tracks for task in tasks) == 18


@pytest.mark.parametrize("codes", [("Fights", "Away", "Works"), ("Sleeps", "Works", "Away", "Fights")])
def test_a_test_study_is_read_by_the_names_of_its_codes(codes):
    alike, unlike = (study(telling, name="h", scheme=scheme) for scheme in (rubric(), rubric(codes)))
    first, second = (groupwork.evaluate(study(telling), test=test) for test in (alike, unlike))
    assert first.scores()["quadratic_kappa"].value > 0.9
    assert (first.probabilities == second.probabilities).all()


def test_a_test_study_without_a_rubric_has_that_of_the_first(run, tmp_path):
    for name in "gh":
        groupwork.export(study(telling, name=name), "eaf", tmp_path / name)
    (tmp_path / "h" / "rubric.toml").unlink()
    found = json.loads(run("evaluate", tmp_path / "g", "--test", tmp_path / "h", "--json").out)
    assert found["quadratic_kappa"] > 0.9


@pytest.mark.parametrize("method", ["ordinal", "svm"])
def test_a_code_without_examples_is_neither_rated_nor_advised(method):
    model = groupwork.train(study(telling), method)
    fighting = groupwork.assess(study(lambda *_: "Fights", groups=1), model).tasks[0]
    assert fighting.quality is None
    assert '"Fights"' in fighting.unrated
    some = groupwork.assess(study(lambda _, draw: "Fights" if draw < 0.2 else "Away", groups=1), model)
    assert any('cannot weigh "Fights"' in note for note in some.notes)
    harm = groupwork.recommend(study(telling, groups=2), model, target="Low")
    assert set(harm.changes()["to"]) == {"Away"}


def test_a_papers_method_does_not_rate_without_a_layer_that_it_always_had():
    model = groupwork.train(study(noise, lambda level: 25 + level), "svm")
    assert {task.quality for task in groupwork.assess(study(noise, groups=1), model).tasks} == {None}


def test_holding_out_tasks_leaves_the_groups_seen():
    found = groupwork.evaluate(study(telling), hold_out="task")
    assert not found.beats_controls
    assert "100% of the test cases are of groups that the model learned from" in found.verdict


def test_another_scale_is_said_to_be_one():
    model, other = groupwork.train(study(telling)), rubric().settings() | {"quality": ["Poor", "Good"]}
    own = study(telling, groups=1)
    rated = own.ratings.select("group", "task", quality=pl.lit("Good"))
    result = groupwork.assess(groupwork.build_study(own.events, rated, rubric=parse_rubric(other, "")), model)
    assert "cannot be compared" in result.cautions[-1]


def test_pseudonyms_and_intervals_are_the_same_in_every_output():
    whole = study(telling)
    partly = groupwork.build_study(
        whole.events, whole.ratings.filter(pl.col("group") != "g3"), rubric=rubric()
    )
    found = groupwork.evaluate(partly)
    people = groupwork.assess(partly, pseudonymise=True).people_ratings
    unnamed = found.pseudonymised()
    assert {(g, t): q for g, t, q in unnamed.predictions().select("group", "task", "truth").rows()} == people
    assert unnamed.scores() == found.scores()


def test_a_report_never_replaces_data(tmp_path):
    (events := tmp_path / "events.csv").write_text("mine")
    with pytest.raises(InputError, match=r"\.html"):
        groupwork.assess(study(telling, groups=1)).save_report(events)
    assert events.read_text() == "mine"


def test_figures_of_an_earlier_run_do_not_stay(tmp_path):
    for name in ("grad-cam.csv", "timeline-12.png"):
        write_file(tmp_path / name, "g0")
    (tmp_path / "timeline-2026.png").write_text("a person's own")
    saved = groupwork.assess(study(telling, groups=1), pseudonymise=True).save_figures(tmp_path)
    assert {path.name for path in set(tmp_path.glob("[!.]*")) - set(saved)} == {"timeline-2026.png"}


def test_scikit_learns_scorers_read_the_probabilities_rightly():
    trial = experiment(study(telling))
    X, y, groups = trial.cases.inputs, trial.cases.names, trial.cases.units
    scores = cross_val_score(trial.estimator, X, y, groups=groups, cv=GroupKFold(3), scoring="roc_auc_ovr")
    assert scores.min() > 0.9

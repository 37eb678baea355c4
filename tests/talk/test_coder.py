import numpy as np
import polars as pl
import pympi
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score

from groupwork import Selection, save_model
from groupwork.api import talk
from groupwork.talk.coding import features
from groupwork.talk.coding.coder import LengthCoder


@pytest.mark.parametrize("method", ["context", "cues", "tfidf"])
def test_fit_save_load_and_same_seed(study, coded, tmp_path, method):
    experiment = talk.experiment(study(coded), method)
    inputs, names = experiment.cases.inputs, experiment.cases.names
    model = experiment.estimator.fit(inputs[:150], names[:150])
    assert model.score(inputs[150:], names[150:]) > 0.95
    saved = save_model(model, tmp_path / "m.safetensors").read_bytes()
    assert np.array_equal(
        talk.load_model(tmp_path / "m.safetensors").predict_proba(inputs), model.predict_proba(inputs)
    )
    assert save_model(model.fit(inputs[:150], names[:150]), tmp_path / "m.safetensors").read_bytes() == saved
    assert not [word for word in (b"Zebedee", b"magnet") if word in saved]


def test_the_fit_is_scikit_learns_logistic_regression():
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 20, 2500)
    texts, y = ["a " * n for n in sizes], np.digitize(sizes + rng.normal(0, 4, 2500), [5, 12])
    peer = LogisticRegression(C=2).fit(features.lengths(texts), y).predict_proba(features.lengths(texts))
    assert np.abs(LengthCoder().fit(texts, y).predict_proba(texts) - peer).mean() < 0.005


def test_context_tells_the_same_words_apart(study):
    rng, rows = np.random.default_rng(0), []
    for i in range(120):
        asked = rng.random() < 0.5
        place = (f"g{i % 4}", "1")
        rows.append(
            (
                *place,
                "A",
                "move",
                "Question" if asked else "Idea",
                i * 9,
                i * 9 + 2,
                "is it wet?" if asked else "use the lamp",
            )
        )
        rows.append((*place, "B", "move", "Idea" if asked else "Praise", i * 9 + 3, i * 9 + 5, "yes"))
    folder = study(
        pl.DataFrame(
            rows, ["group", "task", "student", "layer", "code", "start_s", "end_s", "text"], orient="row"
        )
    )
    accuracy = {
        m: talk.evaluate(folder, method=m, curve=False).scores()["accuracy"].value
        for m in ("context", "tfidf")
    }
    assert accuracy["context"] > 0.97 > 0.85 > accuracy["tfidf"]


def test_evaluate_shows_the_people_and_the_curve(run, study, coded):
    second = coded.with_columns(
        code=pl.when(pl.int_range(pl.len()) % 4 == 0).then(pl.lit("Idea")).otherwise("code")
    )
    drafts = coded.with_columns(code=pl.lit("Praise"), coder=pl.lit("talk-model"), source=pl.lit("model"))
    both = [coded.with_columns(coder=pl.lit("A")), second.head(120).with_columns(coder=pl.lit("B")), drafts]
    folder = study(pl.concat(both, how="diagonal"))
    found = run("talk", "evaluate", folder, "--method", "tfidf", "--folds", 4, "--json").json
    assert (found["cases"], found["kappa"], found["beats_controls"]) == (192, 1, True)
    assert found["human_kappa"] == pytest.approx(cohen_kappa_score(coded["code"][:120], second["code"][:120]))
    assert [point["groups"] for point in found["learning_curve"]] == [1, 3, 6]
    assert found["learning_curve"][0]["kappa"] < 1
    shown = run("talk", "evaluate", folder, "--method", "tfidf", "--folds", 2).out
    assert "agree with each other" in shown
    assert "As more groups are coded" in shown


def test_shuffled_codes_do_not_beat_the_controls(study, coded):
    model, evaluation = talk.experiment(study(coded.with_columns(pl.col("code").shuffle(1))), "tfidf").train()
    assert not evaluation.beats_controls
    assert "Do not rely" in model.caution


def test_several_codes_an_utterance_or_none(run, study, coded, tmp_path):
    twice = pl.col("text").str.contains("lamp|cup")
    events = coded.with_columns(text=pl.when(twice).then("great job, " + pl.col("text")).otherwise("text"))
    silent = coded.filter(pl.col("start_s") % 24 == 0).with_columns(
        pl.col("start_s", "end_s") + 3,
        layer=pl.lit("utterance"),
        code=pl.lit("Other"),
        source=pl.lit("model"),
        text=pl.lit("um"),
    )
    folder = study(
        pl.concat(
            [events, events.filter(twice).with_columns(code=pl.lit("Praise"), text=None), silent],
            how="diagonal_relaxed",
        )
    )
    assert (
        run(
            "talk", "train", folder, "--method", "tfidf", "--folds", 2, "--out", tmp_path / "m.safetensors"
        ).code
        == 0
    )
    (tmp_path / "new.csv").write_text(
        "speaker,text\nA,great job where is the lamp?\nB,um\nA,maybe add the ruler\n"
    )
    found = talk.predict(tmp_path / "new.csv", tmp_path / "m.safetensors").events
    assert found["code"].to_list() == ["Question", "Praise", "Idea"]
    assert found["start_s"][0] == found["start_s"][1]


def test_a_task_coded_in_part_gives_no_false_negatives(study, coded):
    late = pl.when(pl.col("start_s") > 70).then(pl.lit("model")).otherwise(pl.lit("human"))
    cases = talk.experiment(study(coded.with_columns(source=late)), "tfidf").cases
    assert (len(cases.truth), cases.labels) == (96, ("Idea", "Question", "Praise"))
    assert cases.inputs[11].after == coded["text"][12]


def test_codes_beside_speech_tiers_in_elan(study, coded):
    folder = study(None)
    for (group,), events in coded.group_by("group"):
        elan = pympi.Elan.Eaf()
        elan.add_tier("task")
        elan.add_annotation("task", 10_000, 400_000, "1")
        for student in ("Zebedee", "Ottilie"):
            elan.add_tier(f"speech@{student}")
            elan.add_tier(f"move@{student}")
        for student, code, start, text in events.select("student", "code", "start_s", "text").rows():
            at = int(start * 1000) + 10_000
            elan.add_annotation(f"speech@{student}", at, at + 2500, text)
            elan.add_annotation(f"move@{student}", at + 200, at + 2700, code)
        elan.to_file(folder / f"{group}.eaf")
    cases = talk.experiment(folder, "tfidf").cases
    assert [one.text for one in cases.inputs] == coded["text"].to_list()
    assert (cases.names.tolist(), cases.notes) == (coded["code"].to_list(), ())


def test_a_second_study_compare_and_faults(run, study, coded, shared):
    first, second = study(coded.head(96)), study(coded.tail(96), "second")
    found = run("talk", "evaluate", first, "--test", second, "--method", "tfidf", "--json").json
    assert (found["cases"], sum(code["utterances"] for code in found["codes"])) == (96, 96)
    assert "cues" in run("talk", "compare", first, "--folds", 2).out
    assert "has text" in run("talk", "evaluate", study(coded.drop("text"), "mute")).err
    assert "Choose one with --layer" in run("talk", "evaluate", shared / "data/studies/delidata").err


def test_real_utterances_are_counted_once(shared):
    cases = talk.experiment(shared / "data/studies/multicat", "tfidf", Selection(["act"])).cases
    assert len(cases.truth) == cases.ids.n_unique(["group", "task", "student", "start_s", "end_s"]) > 10_000
    assert {"aa", "aa + cc", "(no code)"} <= set(cases.labels)


def test_one_group_with_three_utterances_gives_an_untested_model(run, study, coded, teams, tmp_path):
    folder = study(
        coded.head(3).with_columns(
            code=pl.Series(["Idea", "Praise", "Idea"]), text=pl.Series(["q", "z", "j"])
        )
    )
    assert (
        "not been tested"
        in run("talk", "train", folder, "--method", "tfidf", "--out", tmp_path / "m.safetensors").out
    )
    assert "not been tested" in talk.predict(teams, tmp_path / "m.safetensors").html()

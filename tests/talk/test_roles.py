import random

import polars as pl
import pytest

from groupwork import read_study, save_model
from groupwork.api import talk
from groupwork.data.transcript import UTTERANCES, Transcript
from groupwork.talk.roles.features import student_steps

# The guide and the contributor talk equally long, so only their words tell them apart.
LINES = {
    "Group guide/Coordinator": ["Right everyone, let's move on to the next part.", "Dev, what do you think?"],
    "Contributor (Active)": [
        "I think the lamp is too weak because of the wire.",
        "We could add a second battery.",
    ],
    "Follower": [],
}
COLUMNS = ["group", "task", "student", "layer", "code", "start_s", "end_s", "text", "source"]


def lesson(groups, minutes=5, seed=0):
    """Events of talk, drafted, and of roles that a person gave for each minute."""
    rng, rows = random.Random(seed), []
    for group in groups:
        for start in range(0, 60 * minutes, 60):
            for seat, (student, role) in enumerate(
                zip(["Ana", "Ben", "Cai"], rng.sample(list(LINES), 3), strict=True)
            ):
                rows.append((group, "1", student, "role", role, start, start + 60.0, None, "human"))
                for i, line in enumerate(LINES[role]):
                    at = start + 30.0 * i + 10 * seat
                    rows.append((group, "1", student, "utterance", "Other", at, at + 8, line, "model"))
    return pl.DataFrame(rows, COLUMNS, orient="row", strict=False)


@pytest.fixture(scope="module")
def detector():
    return talk.train(lesson(["g1", "g2", "g3", "g4"]), layer="role", jobs=1)


def test_roles_are_learned_on_held_out_groups(detector):
    assert detector.held_out_["kappa"] > 0.9
    assert (detector.held_out_["beats_controls"], detector.features_) == (True, "acts")


def test_drafted_roles_from_a_file_with_a_silent_member_and_a_silent_minute(run, detector, tmp_path):
    events = lesson(["new"], seed=1).filter(~pl.col("start_s").is_between(120, 179))
    events.filter(layer="utterance").select("student", "start_s", "end_s", "text").write_csv(
        tmp_path / "new.csv"
    )
    model = save_model(detector, tmp_path / "m.safetensors")
    assert b"Ana" not in model.read_bytes()
    outputs = ["--elan", tmp_path / "drafts", "--report", tmp_path / "r.html"]
    done = run("talk", "predict", tmp_path / "new.csv", "--model", model, "--member", "Dee", *outputs)
    assert "On groups it had not seen" in done.out
    key = ["student", "start_s", "code"]
    drafts = read_study(tmp_path / "drafts").events
    assert sorted(drafts.filter(pl.col("student") != "Dee")[key].rows()) == sorted(
        events.filter(layer="role")[key].rows()
    )
    assert drafts.filter(student="Dee")["code"].to_list() == ["Follower"] * 4
    # Once checked, they keep their talk, and so can be learned from.
    assert (
        run("talk", "confirm", tmp_path / "drafts", "--coder", "Kim", "--out", tmp_path / "study").code == 0
    )
    assert len(talk.experiment(tmp_path / "study").cases.truth) == 16


def test_shuffled_roles_do_not_beat_the_controls():
    events = lesson(["g1", "g2", "g3", "g4"]).with_columns(pl.col("code").shuffle(0).over("layer"))
    assert not talk.evaluate(events, folds=2, jobs=1).beats_controls


def test_an_utterance_is_shared_among_the_steps_that_it_crosses():
    rows = [
        ("g", "1", "A", 50.0, 80.0, "so"),
        ("g", "1", "B", 0.0, 30.0, "yes"),
        ("g", "1", "B", 200.0, 220.0, "no"),
    ]
    table, steps = student_steps(Transcript("test", pl.DataFrame(rows, UTTERANCES, orient="row")), 60)
    assert table.filter(student="A")["start_s", "end_s"].rows() == [(0, 60), (60, 120), (180, 220)]
    assert [step.amount[0] for step in steps] == [0.25, 1, 0, 0.75, 0, 1]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (pl.col("student"), ["--method", "tfidf"], "codes stretches of time"),
        (
            pl.when(layer="role").then("x" + pl.col("student") + "yz").otherwise("student").alias("student"),
            [],
            "ever speaks",
        ),
        (pl.when(layer="role").then(pl.lit("2")).otherwise("task").alias("task"), [], "No time with talk"),
    ],
)
def test_talk_and_roles_that_do_not_fit(run, tmp_path, change, options, message):
    lesson(["g1", "g2"]).with_columns(change).write_csv(tmp_path / "events.csv")
    assert message in run("talk", "evaluate", tmp_path, "--layer", "role", *options).err


def test_silence_is_never_called_off_task():
    events = lesson(["g1"]).with_columns(pl.col("code").replace("Follower", "Off-task/Disinterested"))
    drafts = talk.predict(talk.read_talk(read_study(events)), talk.train(events))
    assert "Off-task/Disinterested" not in drafts.events["code"]

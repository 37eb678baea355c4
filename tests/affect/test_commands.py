import subprocess
import sys

import polars as pl
import pytest

from groupwork.affect.readers.folder import affect_files
from groupwork.api import affect
from groupwork.formats.output import write_new_files


@pytest.fixture
def model(folder, run, tmp_path):
    assert run("affect", "train", folder, "--out", tmp_path / "m.safetensors", "--jobs", 1, "--json").json[
        "beats_controls"
    ]
    return tmp_path / "m.safetensors"


@pytest.mark.parametrize("command", [[], ["import"], ["train"], ["evaluate"], ["compare"], ["predict"]])
def test_help_says_that_it_is_for_research(run, command):
    assert "For research only: the EU AI Act" in " ".join(run("affect", *command, "--help").out.split())


def test_evaluate_shows_both_controls_and_what_each_case_rested_on(folder, run, tmp_path):
    out = run(
        "affect", "evaluate", folder, "--mode", "LIVE", "--predictions", tmp_path / "p.csv", "--jobs", 1
    ).out
    assert all(
        said in out for said in ("elapsed time", "commonest label", "Live:", "no top_skull", "research only")
    )
    assert {"session", "t_s", "rested_on", "truth", "predicted", "p_calm"} <= set(
        pl.read_csv(tmp_path / "p.csv").columns
    )


def test_one_persons_sessions_are_held_out_together(folder):
    table = pl.read_csv(folder / "observations.csv")
    table.with_columns(subject=pl.col("session").str.slice(1).cast(int) // 2).write_csv(
        folder / "observations.csv"
    )
    assert affect.evaluate(folder, jobs=1).folds == 3
    assert any("3 people" in note for note in affect.evaluate(folder, hold_out="session", jobs=1).notes)


def test_a_second_data_set_may_have_other_sensors(folder, run, simulated, tmp_path):
    write_new_files(tmp_path / "other", affect_files(affect.read_sessions(simulated(seed=5), ["eda"])))
    assert (
        run("affect", "evaluate", folder, "--test", tmp_path / "other", "--jobs", 1, "--json").json["kappa"]
        > 0.8
    )


def test_compare_gives_the_papers_three_tables_for_each_state(folder, run, simulated):
    tables = run("affect", "compare", folder, "--no-networks", "--folds", 2, "--jobs", 1, "--json").json[
        "tables"
    ]
    assert list(tables)[:3] == ["eda alone: tense", "posture alone: tense", "Fusion: tense"]
    assert list(tables["Fusion: tense"]) == ["Early fusion 1", "Early fusion 2", "Late fusion", "Default"]
    assert all(row["kappa"] > 0.5 for rows in tables.values() for row in rows.values())
    plan = affect.plan(simulated(("a", "b", "c")))
    assert len(plan) == 3 * 3 + 1
    assert "fixed order" in plan["Fusion: a"]["Late fusion"]().cases.notes[0]
    assert plan["eda alone: b"]["Network"]().cases.labels == ("not b", "b")


def test_predict_writes_events_and_a_timeline_and_leaves_gaps_empty(folder, model, run, tmp_path, page):
    labels = pl.read_csv(folder / "observations.csv")
    (folder / "observations.csv").unlink()
    for name, lost in (("eda", (100, 300)), ("posture", (200, 300))):
        table = pl.read_parquet(folder / f"{name}.parquet").filter(~pl.col("t_s").is_between(*lost))
        table.with_columns(pl.col("session").replace("p5", "<b>$p5$")).write_parquet(
            folder / f"{name}.parquet"
        )
    found = run(
        "affect", "predict", folder, "--model", model, "--out", tmp_path / "e.csv", "--group", "g", "--json"
    ).json
    assert found["rested_on"] == {"eda+posture": 6 * 26, "posture": 6 * 5}
    events = pl.read_csv(tmp_path / "e.csv")
    assert events.select("group", "layer", "source").unique().rows() == [("g", "affect", "model")]
    both = events.join(labels, left_on=["student", "end_s"], right_on=["session", "t_s"])
    assert (both["code"] == both["label"]).mean() > 0.85
    page.goto((tmp_path / "e.html").as_uri())
    assert "EU AI Act" in page.inner_text("main")
    assert page.locator("img.chart").evaluate("image => image.naturalWidth") > 0
    assert not page.locator("main b").count()
    run("affect", "predict", folder, "--model", model, "--out", tmp_path / "e.csv", "--pseudonymise")
    assert "p5" not in (tmp_path / "e.csv").read_text()


def test_predict_reads_a_raw_recording_and_names_what_it_lacks(devices, model, run, tmp_path):
    out = tmp_path / "e.csv"
    outcome = run("affect", "predict", devices / "S02", "--model", model, "--out", out, "--student", "Ada")
    assert "also reads posture head_x and posture head_z" in outcome.out
    assert set(pl.read_csv(out).select("student", "rested_on").rows()) == {("Ada", "eda")}
    assert (
        "no usable readings"
        in run("affect", "predict", devices / "S02/HR.csv", "--model", model, "--out", out).err
    )


def test_a_second_student_adds_to_the_table_and_gets_a_chart(devices, model, run, tmp_path):
    out = tmp_path / "e.csv"
    for name, recording in [("Ada", "S02"), ("Bo", "qsensor.csv")] * 2:
        assert (
            run(
                "affect", "predict", devices / recording, "--model", model, "--out", out, "--student", name
            ).code
            == 0
        )
    assert pl.read_csv(out)["student"].to_list() == ["Ada"] * 9 + ["Bo"] * 3
    assert sorted(path.name for path in tmp_path.glob("*.html")) == ["e-Ada.html", "e-Bo.html"]


def test_a_model_that_lost_to_the_clock_says_so_with_its_predictions(simulated):
    sessions = simulated(fixed_order=True)
    prediction = affect.predict(sessions, affect.train(sessions, jobs=1))
    assert all(
        "fixed order" in text
        for text in (prediction.html(), repr(prediction), prediction.record()["caution"])
    )


def test_predict_needs_a_model_and_spares_its_input(folder, model, run):
    assert "affect train" in run("affect", "predict", folder, "--out", folder / "e.csv").err
    assert (
        "would be lost"
        in run("affect", "predict", folder, "--model", model, "--out", folder / "eda.parquet").err
    )


def test_no_rating_accepts_affect(folder, model, run, tmp_path):
    events = tmp_path / "study/events.csv"
    run("affect", "predict", folder, "--model", model, "--out", events)
    for options in ([], ["--layer", "affect"]):
        outcome = run("assess", events, *options)
        assert outcome.code == 2
        assert "research" in outcome.err


def test_the_default_and_the_svm_need_no_pytorch(folder):
    script = "import sys; from groupwork.api import affect\n"
    script += "for m in (None, 'svm'): affect.evaluate(sys.argv[1], m, folds=2, jobs=1)\n"
    script += "print('torch' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True).stdout
        == "False\n"
    )


def test_predict_may_be_repeated_into_the_affect_folder(folder, model, run):
    written = []
    for _ in range(2):
        assert run("affect", "predict", folder, "--model", model, "--out", folder / "events.csv").code == 0
        written.append((folder / "events.csv").read_bytes())
    assert written[0] == written[1]


@pytest.mark.parametrize(
    ("session", "start", "reading", "samples"),
    [
        ("A", 0, "5,", None),
        ("a", 0.1, "5,", None),
        ("A", 0, "2,", 40),  # A copy.
        ("A", 0, ",30", 40),  # Another channel.
        ("A", -40, "5,", 80),  # An earlier part.
    ],
)
def test_two_recordings_under_one_name_are_not_blended(run, tmp_path, session, start, reading, samples):
    rows = [f"A,{t},2," for t in range(40)] + [f"{session},{start + t},{reading}" for t in range(40)]
    (tmp_path / "eda.csv").write_text("\n".join(["session,t_s,eda,temperature", *rows]))
    done = run("inspect", tmp_path, "--json")
    if samples:
        assert done.json["modalities"][0]["samples"] == samples
    else:
        assert 'row 42: session "A" goes over the same seconds again' in " ".join(done.err.split())


def test_a_rerun_spares_a_corrected_table_and_an_edited_chart(folder, model, run, tmp_path):
    table, chart = tmp_path / "e.csv", tmp_path / "e.html"
    command = ("affect", "predict", folder, "--model", model, "--out", table)
    assert run(*command).code == 0
    for path, old, new in ((table, ",calm,", ",tense,"), (chart, "</main>", "<p>My note</p></main>")):
        original = path.read_bytes()
        path.write_bytes(edited := original.replace(old.encode(), new.encode(), 1))
        assert (run(*command).code, path.read_bytes()) == (2, edited)
        path.write_bytes(original)

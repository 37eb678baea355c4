import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groupwork import InputError, read_study
from groupwork.api import movement
from groupwork.data.signal import Signal

STARTED = 1772442300  # 2026-03-02 09:05:00 UTC


def save(path, t_s, xyz, time="t_s"):
    pl.DataFrame({time: t_s, **{f"{axis} (m/s²)": xyz[:, i] for i, axis in enumerate("xyz")}}).write_csv(path)
    return path


@pytest.fixture
def predict(run, model_file, lesson, tmp_path):
    def invoke(*options, t_s=lesson[0], xyz=lesson[1], afresh=True):
        if afresh:
            (tmp_path / "events.csv").unlink(missing_ok=True)
        recording = save(tmp_path / "phone.csv", t_s, xyz)
        return run(
            "movement",
            "predict",
            recording,
            "--model",
            model_file,
            "--out",
            tmp_path / "events.csv",
            "--json",
            *options,
        )

    return invoke


def middles(outcome):
    return {e["code"]: round((e["start_s"] + e["end_s"]) / 10) * 5 for e in outcome.json["events"]}


def test_a_recording_becomes_events_of_a_study_with_silence_between(predict, tmp_path):
    report = tmp_path / "report.html"
    outcome = predict("--group", "G", "--task", "T", "--student", "<b>Ana", "--report", report)
    assert middles(outcome) == {"Nodding": 15, "Clapping": 45}
    events = read_study(tmp_path / "events.csv").events
    assert (
        events.select("group", "student", "layer", "source").rows()
        == [("G", "<b>Ana", "movement", "model")] * 2
    )
    assert (events["end_s"] - events["start_s"]).is_between(4, 12).all()
    assert "&lt;b&gt;Ana" in report.read_text()
    predict("--student", "Anastasia", "--report", report, "--pseudonymise", afresh=False)
    assert "Anastasia" not in report.read_text() + (tmp_path / "events.csv").read_text()


def test_events_are_aligned_by_an_offset_a_clock_time_or_a_study(predict, lesson, tmp_path):
    later, dated = {"Nodding": 75, "Clapping": 105}, {"t_s": lesson[0] + STARTED}
    assert middles(predict("--offset", 60)) == later
    assert middles(predict("--started-at", "2026-03-02T10:04:00+01:00", **dated)) == later
    (study := tmp_path / "study").mkdir()
    (study / "events.csv").write_text("group,task,student,layer,code,start_s,end_s\nG,T,Ana,role,C,0,60")
    (study / "tasks.csv").write_text("group,task,duration_s,started_at\nG,T,90,2026-03-02T09:04:00Z")
    assert middles(predict("--study", study, "--group", "g", "--task", "t", **dated)) == {"Nodding": 75}
    assert middles(predict("--offset", -30)) == {"Clapping": 15}
    assert "no time zone" in predict("--started-at", "2026-03-02 10:04", **dated).err
    assert "outside it" in predict("--started-at", "2026-03-02T10:04Z", **dated).err
    assert "--offset" in predict("--started-at", "2026-03-02T10:04Z").err


def test_nothing_is_reported_in_a_gap_or_after_the_clock_restarts(predict, lesson):
    t_s, xyz = lesson
    kept = (t_s < 9) | (t_s > 21)
    assert middles(predict(t_s=t_s[kept], xyz=xyz[kept])) == {"Clapping": 45}
    restarted = predict(t_s=t_s % 30)
    assert middles(restarted) == {"Nodding": 15}
    assert "was left out" in " ".join(restarted.json["notes"])
    assert "without a gap" in predict(t_s=t_s[:200], xyz=xyz[:200]).err


def test_ten_second_segments_as_in_the_paper(predict):
    found = [
        (e["code"], round(e["start_s"]), round(e["end_s"])) for e in predict("--segment", 10).json["events"]
    ]
    assert found == [("Nodding", 10, 20), ("Clapping", 40, 50)]


def test_predict_needs_a_model_and_spares_its_input(run, model_file, lesson, tmp_path):
    recording = save(tmp_path / "phone.csv", *lesson)
    assert "no ready-made" in run("movement", "predict", recording, "--out", tmp_path / "e.csv").err
    assert run("movement", "predict", recording, "--model", model_file, "--out", recording).code == 2


def test_train_and_evaluate_hold_people_out(run, data, tmp_path):
    found = run("movement", "evaluate", data, "--predictions", tmp_path / "p.csv", "--json").json
    assert (found["method"], found["folds"], found["beats_controls"]) == ("kernel", 4, True)
    assert np.trace(found["confusion"]) == len(pl.read_csv(tmp_path / "p.csv")) == 60
    out = tmp_path / "m.safetensors"
    trained = run("movement", "train", data, "--out", out, "--any-orientation", "--labels", "nodding,M02")
    assert ["2", "Nodding", ".", "20", "100%"] in map(str.split, trained.out.splitlines())
    assert movement.load_model(out).labels_.tolist() == ["Clapping", "Nodding"]
    assert b"P0" not in out.read_bytes().partition(b"}}")[0]
    assert run("inspect", data, "--json").json["people"] == 4


def test_samples_in_g_are_refused(run, samples, tmp_path):
    samples.with_columns(pl.col("x", "y", "z") / 9.81).write_csv(tmp_path / "samples.csv")
    assert "must be in m/s² with gravity" in run("movement", "evaluate", tmp_path).err


def test_import_adds_recordings_once_and_all_or_none(run, lesson, tmp_path):
    t_s, xyz = lesson
    out, files = (
        tmp_path / "data",
        [
            save(tmp_path / f"{n}.csv", t_s, xyz + i)
            for i, n in enumerate(("ana_nodding2", "ben_raising_hand_1"))
        ],
    )
    for _ in range(2):
        assert run("movement", "import", *files, "--out", out, "--json").json["samples"] == 2 * len(t_s)
    before = (out / "samples.parquet").read_bytes()
    assert pl.read_parquet(before)["label"].unique().sort().to_list() == ["nodding", "raising hand"]
    fresh, unnamed = save(tmp_path / "cy_nodding.csv", *lesson), save(tmp_path / "phone.csv", *lesson)
    assert "--subject and --label" in run("movement", "import", fresh, unnamed, "--out", out).err
    assert 'same readings as "ana_nodding2" of ana' in run("movement", "import", fresh, "--out", out).err
    assert "another recording" in run("movement", "import", save(files[0], t_s, -xyz), "--out", out).err
    assert (out / "samples.parquet").read_bytes() == before


def test_labelled_segments_of_real_work_test_a_model(run, data, lesson, tmp_path):
    (spans := tmp_path / "spans.csv").write_text("Start;End;Code\n0:10;0:20;Nodding\n40;50;Clapping")
    recording, work = save(tmp_path / "phone.csv", *lesson), tmp_path / "work"
    assert run("movement", "import", recording, "--subject", "Ana", "--spans", spans, "--out", work).code == 0
    found = run("movement", "evaluate", data, "--test", work, "--segment", 10, "--json").json
    assert (found["cases"], found["accuracy"]) == (2, 1)


def test_the_default_needs_no_pytorch(data):
    code = "import sys; from groupwork.api import movement as m; "
    check = "m.experiment(sys.argv[1]).train(folds=2, jobs=1); assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code + check, data], check=False).returncode == 0


def test_a_rating_model_learns_from_movement_events(run, model, lesson, tmp_path):
    events = movement.predict(save(tmp_path / "phone.csv", *lesson), model).events
    events = pl.concat(events.with_columns(pl.col("start_s", "end_s") + 60 * minute) for minute in range(5))
    (study := tmp_path / "study").mkdir()
    codes = {f"G{i}": ("Nodding", "Effective") if i % 2 else ("Clapping", "Satisfactory") for i in range(12)}
    parts = (events.filter(code=code).with_columns(group=pl.lit(g)) for g, (code, _) in codes.items())
    pl.concat(parts).write_csv(study / "events.csv")
    ratings = (f"{group},1,{quality}" for group, (_, quality) in codes.items())
    (study / "ratings.csv").write_text("\n".join(["group,task,quality", *ratings]))
    (study / "tasks.csv").write_text("\n".join(["group,task,duration_s", *(f"{g},1,300" for g in codes)]))
    assert run("evaluate", study, "--layer", "movement", "--folds", 3, "--json").json["accuracy"] == 1


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_students_share_a_table_and_none_loses_drafts(run, model_file, lesson, tmp_path, suffix):
    (t_s, xyz), out = lesson, tmp_path / f"events{suffix}"
    ana, ben = save(tmp_path / "ana.csv", t_s, xyz), save(tmp_path / "007.csv", t_s, xyz[::-1])

    def add(recording, *options):
        return run("movement", "predict", recording, "--model", model_file, "--out", out, *options)

    def held():
        events = read_study(out).events
        return sorted((who, round(s / 10) * 10) for who, s in events.select("student", "start_s").rows())

    assert (add(ben).code, add(ana).code) == (0, 0)
    assert held() == [("007", 10), ("007", 40), ("ana", 10), ("ana", 40)]
    add(ana, "--offset", 100)
    assert held() == [("007", 10), ("007", 40), ("ana", 110), ("ana", 140)]
    add(ben, "--student", "ana")  # Another recording of hers, earlier in the task.
    assert len(held()) == 6
    assert "from another input" in add(ana, "--student", "007").err
    assert "export --pseudonymise" in add(ana, "--pseudonymise").err
    add(ana, "--offset", -55)  # Nothing is found now.
    assert held() == [("007", 10), ("007", 40), ("ana", 10), ("ana", 40)]


@pytest.mark.parametrize(
    ("old", "new", "said"), [("Nodding", "Clapping", "corrected"), (",model,", ",human,", "more than")]
)
def test_corrected_drafts_are_never_replaced(predict, tmp_path, old, new, said):
    predict()
    (tmp_path / "events.csv").write_text(text := (tmp_path / "events.csv").read_text().replace(old, new))
    assert said in predict(afresh=False).err
    assert (tmp_path / "events.csv").read_text() == text


def test_drafts_can_gather_in_the_study_that_aligns_them(run, model, model_file, lesson, tmp_path):
    (study := tmp_path / "study").mkdir()
    (study / "events.csv").write_text("group,task,student,layer,code,start_s,end_s\nG,T,Ana,role,C,0,60")
    (study / "tasks.csv").write_text("group,task,duration_s,started_at\nG,T,90,2026-03-02T09:05:00Z")
    options = ["--model", model_file, "--study", study, "--group", "g", "--task", "t"]
    for i, name in enumerate(("Ana", "Ben")):
        recording = save(tmp_path / f"{name}.csv", lesson[0] + STARTED, lesson[1] + i / 100)
        assert run("movement", "predict", recording, *options, "--out", study / "movement.csv").code == 0
    assert sorted(read_study(study).events.filter(layer="movement")["student"]) == [
        "Ana",
        "Ana",
        "Ben",
        "Ben",
    ]
    assert "<img" in movement.predict(recording, model)._repr_html_()
    with pytest.raises(InputError, match="html"):
        movement.predict(recording, model).save_report(study / "events.csv")


def test_times_that_begin_late_need_an_offset(predict, lesson):
    assert "--offset 5000 if" in predict(t_s=lesson[0] + 5000).err
    assert middles(predict("--offset", 0, t_s=lesson[0] + 5000)) == {"Nodding": 15, "Clapping": 45}


def test_import_sees_through_the_names_that_apps_give(run, lesson, tmp_path):
    (tmp_path / "cy_M04").mkdir()
    names = ["ana_nodding-2026-03-02_10-05-00", "cy_M04/Raw Data", "Acceleration with g 2026-03-02_10-05-00"]
    files = [save(tmp_path / f"{name}.csv", lesson[0], lesson[1] + i) for i, name in enumerate(names)]
    held = movement.import_files(files[:2], tmp_path / "data")
    assert held.select("subject", "label").unique().sort("subject").rows() == [
        ("ana", "nodding"),
        ("cy", "M04"),
    ]
    assert movement.experiment(held).cases.labels == ("nodding",)
    assert "--subject and --label" in run("movement", "import", files[2], "--out", tmp_path / "data").err


def test_a_table_in_memory_is_checked_as_a_file_is(samples):
    with pytest.raises(InputError, match='no column "z"'):
        movement.experiment(samples.drop("z"))
    assert (
        movement.evaluate(samples.rename({"subject": "Student"}), test=samples, jobs=1).record()["accuracy"]
        == 1
    )


@settings(max_examples=6)
@given(st.floats(0, 5000), st.permutations(["Ana", "Ben", "Cy"]))
def test_a_shift_moves_events_and_the_students_order_changes_nothing(
    model, lesson, tmp_path_factory, by, names
):
    signal, out = (
        Signal.of(lesson[0], dict(zip("xyz", lesson[1].T, strict=True))),
        tmp_path_factory.mktemp("e"),
    )
    for name in names:
        movement.predict(signal, model, student=name, offset_s=by).save(out / "events.csv")
    events, unshifted = (
        pl.read_csv(out / "events.csv").sort("student", "start_s"),
        movement.predict(signal, model).events,
    )
    assert events["student"].to_list() == ["Ana", "Ana", "Ben", "Ben", "Cy", "Cy"]
    assert events["start_s"].to_numpy() - by == pytest.approx(np.tile(unshifted["start_s"], 3), abs=0.002)


def test_imports_at_the_same_time_lose_nothing(lesson, tmp_path):
    files = [
        save(tmp_path / f"p{i}_nodding.csv", lesson[0][:500], lesson[1][:500] + i / 10) for i in range(4)
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda file: movement.import_files(file, tmp_path / "data"), files))
    assert pl.read_parquet(tmp_path / "data/samples.parquet")["subject"].n_unique() == 4


def test_predictions_at_the_same_time_lose_nothing_and_spare_an_edited_report(model, lesson, tmp_path):
    recording, names = save(tmp_path / "phone.csv", *lesson), ["Ana", "Ben", "Cy"]
    predictions = [movement.predict(recording, model, student=name) for name in names]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda prediction: prediction.save(tmp_path / "events.csv"), predictions))
    assert sorted(set(pl.read_csv(tmp_path / "events.csv")["student"])) == names
    report = predictions[0].save_report(tmp_path / "report.html")
    report.write_text(edited := report.read_text().replace("</main>", "<p>My note</p></main>"))
    with pytest.raises(InputError, match=r"report\.html"):
        predictions[1].save_report(report)
    assert report.read_text() == edited

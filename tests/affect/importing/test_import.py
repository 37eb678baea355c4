import re
import shutil
from base64 import b64decode

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

from groupwork.affect.importing.observers import merge_observers
from groupwork.api import affect
from groupwork.data.errors import InputError

FIRST = ["BORED", "CONCENTRATING", "CONFUSED", "BORED", "CONCENTRATING", "BORED"]
SECOND = ["bored", "Concentrating", "bored", "bored", "concentrating"]


def bromp(path, labels, late_ms=0):
    rows = (f"S02,{20_000 * (i + 1) + late_ms},{label}" for i, label in enumerate(labels))
    path.write_text("\n".join(["studentid,msoffsetfromstart,affect", *rows]))


@pytest.fixture
def raw(devices, tmp_path):
    shutil.copytree(devices / "S02", tmp_path / "raw/S02", copy_function=shutil.copyfile)
    shutil.copyfile(devices / "kinect_v2.csv", tmp_path / "raw/kinect_s02.csv")
    bromp(tmp_path / "raw/ann.csv", FIRST)
    bromp(tmp_path / "raw/bo.csv", SECOND, 2000)
    return tmp_path / "raw"


def test_raw_files_become_an_aligned_folder(raw, run, tmp_path):
    out = tmp_path / "out"
    command = (
        "affect",
        "import",
        raw,
        "--out",
        out,
        "--start",
        "2022-02-07T10:52:44+01:00",
        "--offset",
        "kinect_s02.csv=30",
    )
    found = run(*command, "--json").json
    kappa = cohen_kappa_score([label.lower() for label in FIRST[:5]], [label.lower() for label in SECOND])
    assert found["observers"] == [{"observers": ["ann", "bo"], "moments": 5, "kappa": pytest.approx(kappa)}]
    assert (found["sessions"], found["agreed"], found["disagreed"], found["dropped"]) == (["S02"], 4, 1, 2)
    sessions = affect.read_sessions(out)
    assert {m: s.t_s[0] for m, s in sessions.signals["S02"].items()} == {
        "acc": 10,
        "bvp": 10,
        "eda": 10,
        "hr": 20,
        "posture": 30,
        "temperature": 10,
    }
    assert sessions.observations.select("t_s", "label").rows() == [
        (21, "bored"),
        (41, "engaged"),
        (81, "bored"),
        (101, "engaged"),
    ]
    coverage = pl.read_csv(out / "checks/coverage.csv").filter(modality="eda")
    assert coverage["state"].to_list() == ["missing", "detached", "usable"]
    assert len(pl.read_csv(out / "checks/observers.csv")) == 11
    assert "data:image/svg+xml" in (out / "coverage.html").read_text()
    assert run("inspect", out, "--json").json["format"] == "affect folder"
    assert "kappa 0.67" in run(*command).out


def test_clocks_that_cannot_be_matched_are_refused(raw, run, tmp_path):
    def said(*options):
        outcome = run("affect", "import", raw, "--out", tmp_path / "out", *options)
        assert outcome.code == 2
        assert not (tmp_path / "out").exists()
        return outcome.err

    assert "kinect_s02.csv does not say when it began" in said()
    assert "--start 2022-02-07T09:52:54+00:00" in said("--offset", "kinect_s02=0")
    assert "time zone" in said("--together", "--start", "2022-02-07 10:52:44")
    assert "more than a day" in said("--together", "--start", "2021-02-07T10:52:44Z")
    assert "not a date" in said("--start", "noon")
    assert 'No recording is called "nobody"' in said("--offset", "nobody=1")
    assert run("affect", "import", raw, "--out", tmp_path / "out", "--together").code == 0


def hart(path, observer, started_ms, rows):
    """The layout that published scripts for HART's files read: titles one column right of their values."""
    lines = ["FILE HEADER KEY:,classname,username,ntptimestamp_ms", f"7b,{observer},{started_ms}"]
    lines += ["FILE DATA KEY:,studentid,msoffsetfromstart,behavior,affect,intervention"]
    path.write_text("\n".join([*lines, *(f"S02,{ms},ON TASK,{label},NONE" for ms, label in rows)]))


def test_raw_hart_files_are_placed_by_their_own_clocks(raw):
    e4_ms = 1644227574000
    hart(raw / "ann.csv", "Ann", e4_ms - 10_000, [(60_000, "BORED"), (90_000, "CONFUSED"), (99_000, "?")])
    hart(raw / "bo.csv", "Bo", e4_ms + 20_000, [(32_000, "BORED"), (60_000, "BORED")])

    def placed(**options):
        found = affect.import_files([raw / "S02", raw / "ann.csv", raw / "bo.csv"], **options)
        assert (found.merged.pairs[0]["observers"], found.merged.disagreed) == (["Ann", "Bo"], 1)
        return found.sessions.observations.select("t_s", "label").rows(), found.sessions.signals["S02"][
            "eda"
        ].t_s[0]

    assert placed() == ([(61, "bored")], 10)
    assert placed(start="2022-02-07T10:52:54+01:00") == ([(51, "bored")], 0)
    hart(raw / "bo.csv", "Bo", "NTPFAIL", [(32_000, "BORED"), (60_000, "BORED")])
    with pytest.raises(InputError, match=r"bo\.csv does not say when it began"):
        placed()
    assert placed(offset={"bo.csv": 30}) == ([(61, "bored")], 10)
    hart(raw / "bo.csv", "Bo", e4_ms + 86_000_000, [(32_000, "BORED")])
    with pytest.raises(InputError, match="another id for each day"):
        placed()


def test_harts_utc_is_not_taken_for_a_kinects_local_time(devices, tmp_path):
    hart(tmp_path / "ann.csv", "Ann", 1565183600000, [(60_000, "BORED")])
    with pytest.raises(InputError, match="time zone"):
        affect.import_files([tmp_path, devices / "kinect_v1.tsv"], session="S02")


def test_a_pseudonymised_import_names_nobody_and_keeps_its_numbers(raw, run, tmp_path):
    said = run("affect", "import", raw, "--out", tmp_path / "out", "--together", "--pseudonymise").out
    tables = [pl.read_parquet(path).write_csv() for path in (tmp_path / "out").glob("*.parquet")]
    texts = [path.read_text() for path in (tmp_path / "out").rglob("*.csv")]
    page = (tmp_path / "out/coverage.html").read_text()
    charts = [b64decode(chart).decode() for chart in re.findall(r'base64,([^"]+)', page)]
    everything = " ".join([said, *tables, *texts, *charts, re.sub(r'base64,[^"]+', "", page)])
    assert not re.search(r"(?i)\b(s02|ann|bo)\b", everything)
    assert "Observer 1 and Observer 2 coded 5 moments together: kappa 0.67" in said
    sessions = affect.read_sessions(tmp_path / "out")
    assert (list(sessions.signals), sessions.observations["session"].to_list()) == (
        ["Session 1"],
        ["Session 1"] * 4,
    )


def test_a_sensor_that_stopped_and_began_again_leaves_a_gap(devices, tmp_path):
    text = (devices / "qsensor.csv").read_text()
    for name, start in (("a", "15:06:28"), ("b", "15:08:28"), ("c", "15:06:58")):
        (tmp_path / f"{name}.csv").write_text(text.replace("15:06:28", start))
    found = affect.import_files([tmp_path / "b.csv", tmp_path / "a.csv"], session="p1").coverage
    assert found.filter(modality="eda", state="missing").select(
        pl.col("start_s", "end_s").round()
    ).rows() == [(60, 120)]
    with pytest.raises(InputError, match="overlap"):
        affect.import_files(tmp_path, session="p1")


def test_all_real_samples_import_at_once(body, run, tmp_path):
    found = run("affect", "import", body, "--out", tmp_path, "--json").json
    assert (len(found["sessions"]), found["observations"]) == (50 + 10, 4349)


def test_an_import_overwrites_nothing(devices, run, tmp_path):
    imported = affect.import_files(devices / "S02")
    before = (imported.save(tmp_path) / "eda.parquet").read_bytes()
    assert run("affect", "import", devices / "qsensor.csv", "--out", tmp_path).code == 2
    assert (tmp_path / "eda.parquet").read_bytes() == before
    assert "detached" in imported.to_pandas()["state"].tolist()


def test_a_flickering_sensor_is_marked_exactly_and_drawn_briefly(tmp_path):
    (tmp_path / "EDA.csv").write_text("1644227574\n4\n" + "0.5\n0\n" * 10_000)
    found = affect.import_files(tmp_path)
    assert len(found.coverage.filter(state="detached")) == 10_000
    assert len(found.html()) < 500_000


def test_observers_pair_with_their_nearest_and_lone_observers_are_kept():
    rows = [
        ("a", 0, "x", "1"),
        ("a", 9, "y", "2"),
        ("a", 10, "y", "1"),
        ("b", 5, "x", "1"),
        ("b", 60, "y", "2"),
    ]
    merged = merge_observers(
        pl.DataFrame(rows, ["session", "t_s", "label", "observer"], orient="row").cast({"t_s": float})
    )
    assert merged.observations.drop("observer").rows() == [("a", 9.5, "y"), ("b", 5, "x"), ("b", 60, "y")]
    assert merged.unpaired == 1
    assert "undefined" in merged.notes[0]


def test_a_folder_as_people_save_it_gives_the_same_features(folder):
    clean = affect.experiment(folder).cases
    table = pl.read_parquet(folder / "eda.parquet").reverse()
    table = table.with_columns(
        pl.col("session").str.to_uppercase(), frame=pl.col("t_s") * 4, remark=pl.lit("ok")
    ).rename({"eda_us": "EDA (µS)"})
    (folder / "eda.parquet").unlink()
    (folder / "EDA.csv").write_text(
        "Wristbands\n\n" + table.write_csv(separator=";", decimal_comma=True), "cp1252"
    )
    (folder / "observations.csv").write_text(
        (folder / "observations.csv").read_text().replace("p3,", " P3 ,") + "p0,5,\n"
    )
    clean.ids.with_columns(truth=clean.names).write_csv(folder / "predictions.csv")
    messy = affect.experiment(folder).cases
    order = np.argsort(messy.ids["session"].str.to_lowercase().to_numpy(), kind="stable")
    for a, b in zip(clean.inputs[::36], messy.inputs[order][::36], strict=True):
        assert a.features.names == b.features.names
        np.testing.assert_allclose(a.features.values, b.features.values)
    assert all(
        any(said in note for note in messy.notes)
        for said in ("left out frame", "left out remark", "give the labels away", "no label")
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("session,t_s,label\np0,20,calm\np0,20,tense\n", "two labels at 00:20"),
        ("session,t_s,label\np0,1644227574,calm\n", "more than a day"),
        ("session,t_s,label\nzz,20,calm\nzz,40,tense\n", "spell the sessions alike"),
        ("session,t_s\np0,20\n", 'no column "label"'),
        ("session,t_s,label,subject\np0,20,calm,a\np0,40,calm,b\n", "more than one subject"),
    ],
)
def test_bad_observations_are_explained(folder, run, text, said):
    (folder / "observations.csv").write_text(text)
    outcome = run("affect", "evaluate", folder)
    assert outcome.code == 2
    assert said in outcome.err

"""Every kind of output, through the command that writes it."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from groupwork import export, save_model

TALK = "speaker,text,start,end\nAna,Why does it fall?,0,3\nBen,Because it is too heavy.,3,6\nAna,Yes.,6,7\n"


@pytest.fixture
def study(tmp_path, study_of):
    export(study_of(Ann="C C F C", Bo="F OT OT F"), "csv", tmp_path / "study")
    return tmp_path / "study"


def at_once(*commands):
    runs = [subprocess.Popen([sys.executable, "-m", "groupwork", *command]) for command in commands]
    assert [process.wait() for process in runs] == [0] * len(runs)


def test_two_imports_at_once_keep_both_recordings(tmp_path):
    for seed, name in enumerate(["ana_nodding", "ben_nodding"]):
        x, y, z = np.random.default_rng(seed).normal(size=(3, 500))
        table = pl.DataFrame(
            {"time (s)": np.arange(500) / 50, "x (m/s2)": x, "y (m/s2)": y, "z (m/s2)": z + 9.81}
        )
        table.write_csv(tmp_path / f"{name}.csv")
    at_once(*(["movement", "import", file, "--out", tmp_path / "data"] for file in tmp_path.glob("*.csv")))
    assert set(pl.read_parquet(tmp_path / "data/samples.parquet")["subject"]) == {"ana", "ben"}


def test_talk_predict_keeps_corrected_text(run, tmp_path):
    (tmp_path / "talk.csv").write_text(TALK)
    command = ("talk", "predict", tmp_path / "talk.csv", "--out", out := tmp_path / "drafts.csv")
    assert (run(*command).code, run(*command).code) == (0, 0)
    out.write_text(corrected := out.read_text().replace("heavy", "wobbly"))
    assert "would be lost" in run(*command).err
    assert out.read_text() == corrected


def test_feedback_predict_keeps_corrections(run, tmp_path):
    (tmp_path / "survey.csv").write_text("text\nThe lessons were far too long\n")
    (out := tmp_path / "out.csv").write_text("text,predicted\nThe lessons were far too long,corrected\n")
    assert "would be lost" in run("feedback", "predict", tmp_path / "survey.csv", "--out", out).err
    assert "corrected" in out.read_text()


def test_figures_leave_a_persons_files_alone(run, study, tmp_path):
    (folder := tmp_path / "figures").mkdir()
    own = [folder / name for name in ("coefficients.csv", "timeline-2026.png", "advice.csv")]
    for path in own:
        path.write_text("mine")
    assert "advice.csv would be lost" in run("assess", study, "--figures", folder).err
    assert sorted(folder.iterdir()) == sorted(own)
    own.pop().unlink()
    assert run("assess", study, "--figures", folder).code == 0
    assert [path.read_text() for path in own] == ["mine", "mine"]


def test_a_report_keeps_its_mode_and_its_edits(run, study, tmp_path):
    command = ("assess", study, "--report", report := tmp_path / "report.html")
    run(*command)
    report.chmod(0o600)
    assert run(*command, "--pseudonymise").code == 0
    assert (report.stat().st_mode & 0o777, "Student 1" in report.read_text()) == (0o600, True)
    report.write_text("with my remarks")
    assert "would be lost" in run(*command).err


def test_a_model_replaces_only_a_model(role_model, tmp_path, monkeypatch):
    save_model(role_model, path := tmp_path / "model.safetensors")
    monkeypatch.setenv("GROUPWORK_STATE", str(tmp_path / "another machine"))
    save_model(role_model, path)
    path.write_bytes(b"another program's weights")
    with pytest.raises(ValueError, match="would be lost"):
        save_model(role_model, path)

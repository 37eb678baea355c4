import subprocess
import sys

import polars as pl
import pytest

from groupwork.formats.output import write_new_files
from groupwork.formats.study.writer import table_files


@pytest.fixture(scope="module")
def folder(simulated_study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_new_files(folder, table_files(simulated_study))
    return folder


def test_assess_and_recommend_print_the_promised_keys(run, folder):
    assert {"group", "task", "quality", "score", "basis", "probabilities"} <= set(
        run("assess", folder, "--json").json["tasks"][0]
    )
    tasks = run("recommend", folder, "--json", "--student", "s1", "--target", "effective").json["tasks"]
    changes = [change for task in tasks for change in task["changes"]]
    assert {"group", "task", "quality", "reached"} <= set(tasks[0])
    assert set(changes[0]) == {"student", "layer", "start_s", "end_s", "from", "to"}
    assert {change["student"] for change in changes} == {"S1"}


def test_text_says_what_it_rests_on(run, folder):
    for command in ("assess", "recommend"):
        first, second = run(command, folder).out.splitlines()[:2]
        assert "rubric's own rule" in first
        assert "simulated" in second


def test_evaluate_is_repeatable_and_writes_every_held_out_case(run, folder, tmp_path):
    one, other = (
        run("evaluate", folder, "--json", "--predictions", tmp_path / "p.csv").json for _ in range(2)
    )
    assert {
        "method",
        "accuracy",
        "weighted_f1",
        "macro_f1",
        "kappa",
        "quadratic_kappa",
        "beats_controls",
    } <= set(one)
    assert {**one, "seconds": 0} == {**other, "seconds": 0}
    cases = pl.read_csv(tmp_path / "p.csv")
    assert (cases["truth"] == cases["predicted"]).mean() == pytest.approx(one["accuracy"])
    assert cases.select(pl.sum_horizontal("^p_.*$")).to_series().to_list() == pytest.approx(
        [1] * one["cases"]
    )


def test_holding_out_by_class_and_testing_on_a_second_study(run, shared, folder):
    assert (
        run("evaluate", shared / "data/studies/cotrack", "--hold-out", "Class", "--json").json["folds"] == 6
    )
    assert (
        "Both the training and the test data hold 6 groups" in run("evaluate", folder, "--test", folder).out
    )


def test_pseudonymise_leaves_no_name(run, study_of, tmp_path):
    events = study_of(Quillon="OT OT C", Zephyr="F F C").events
    events.with_columns(group=pl.lit("Otters"), coder=pl.lit("Marlowe"), text=pl.lit("secret")).write_csv(
        tmp_path / "e.csv"
    )
    options = ["--report", tmp_path / "out/r.html", "--figures", tmp_path / "out", "--coder", "marlowe"]
    found = run("recommend", tmp_path / "e.csv", "--pseudonymise", "--student", "Quillon", *options)
    written = "".join(
        f"{p.name}{p.read_text()}"
        for p in (tmp_path / "out").iterdir()
        if p.suffix not in (".png", ".pdf", ".xlsx")
    )
    assert "might rise" in found.out
    assert not any(
        name in found.out + written for name in ("Quillon", "Zephyr", "Otters", "Marlowe", "secret")
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["recommend", "--target", "Efective"], 'Did you mean "Effective"?'),
        (["assess", "--layer", "rol"], 'Did you mean "role"?'),
        (["assess", "--model", "nowhere"], "There is no model file"),
        (["evaluate", "--method", "ordnal"], 'Did you mean "ordinal"?'),
        (["evaluate", "--folds", "99"], "Ask for 2 to 6"),
        (["evaluate", "--hold-out", "school"], "not a column to hold out by"),
    ],
)
def test_a_wrong_choice_names_its_mend(run, folder, arguments, message):
    found = run(*arguments, folder)
    assert (found.code, found.out) == (2, "")
    assert message in found.err


@pytest.mark.parametrize(
    "option", [("assess", "--report"), ("train", "--out"), ("evaluate", "--predictions")]
)
def test_no_command_overwrites_an_input(run, folder, option):
    before = (folder / "events.csv").read_bytes()
    assert run(*option, folder / "events.csv", folder).code == 2
    assert (folder / "events.csv").read_bytes() == before


def test_help_imports_nothing_heavy():
    heavy = {"numpy", "polars", "pydantic", "torch", "sklearn", "matplotlib", "fastapi"}
    code = "import sys; from groupwork.cli import build_app; build_app(); print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


@pytest.mark.parametrize("option", [("assess", "--report"), ("train", "--out")])
def test_a_report_or_model_replaces_no_other_kind_of_file(run, folder, tmp_path, option):
    (tmp_path / "marks.csv").write_text("precious")
    assert run(*option, tmp_path / "marks.csv", folder).code == 2
    assert (tmp_path / "marks.csv").read_text() == "precious"

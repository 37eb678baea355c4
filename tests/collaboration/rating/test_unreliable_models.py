"""A model that has not beaten its controls ranks no groups, gives no advice, and says so wherever it goes."""

from copy import copy
from dataclasses import replace

import polars as pl
import pytest

from groupwork import assess, export, save_model

VERDICT = "The model does not clearly beat chance. Do not rely on its answers."


@pytest.fixture(scope="module")
def failed(role_model):
    model = copy(role_model)
    model.basis_, model.held_out_ = "fitted", model.held_out_ | {"beats_controls": False, "verdict": VERDICT}
    return model


@pytest.fixture(scope="module")
def study(simulated_study):
    return replace(simulated_study, events=simulated_study.events.filter(task="Task 1", layer="role"))


def test_it_gives_no_advice_and_singles_out_no_student(run, study, failed, tmp_path):
    export(study, "xlsx", tmp_path / "study")
    command = ["recommend", tmp_path / "study", "--model", save_model(failed, tmp_path / "m.safetensors")]
    assert not any(task["changes"] for task in run(*command, "--json").json["tasks"])
    printed = run(*command).out
    assert "ranks no groups and gives no advice" in printed
    assert "might rise" not in printed
    assert not any("stretch" in " ".join(task.explanation.sentences) for task in assess(study, failed).tasks)


def test_its_report_keeps_the_groups_in_their_own_order_and_its_tables_warn(study, failed, tmp_path):
    result = assess(study, failed)
    page = result.html()
    assert not any(
        words in page for words in ("Look first", "Where to start", "most need help", "might rise")
    )
    places = [page.index(f'<tr data-group="Group {n}"') for n in range(1, 7)]
    assert places == sorted(places)
    tables = [
        path
        for path in replace(result, tasks=result.tasks[:1]).save_figures(tmp_path)
        if path.suffix == ".csv"
    ]
    assert len(tables) > 5
    for path in tables:
        assert pl.read_csv(path, infer_schema=False)["caution"].str.contains(VERDICT, literal=True).all()

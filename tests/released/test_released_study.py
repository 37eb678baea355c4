"""A small invented study, as commit 071f38e exported it in each form, with what that commit read back."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from groupwork import InputError, features, read_study
from groupwork.formats.study.draft_table import add_drafts

FOLDER = Path(__file__).parent / "study"


@pytest.mark.parametrize("form", ["csv", "xlsx", "eaf"])
def test_a_stored_study_opens_whole(form):
    answers = json.loads((FOLDER / "answers.json").read_text(encoding="utf-8"))
    study = read_study(FOLDER / form)
    shares = features(study)["task_features"].select("group", "role_leads_share", "move_asks_count")
    tables = {name: table.sort("*") for name, table in study.tables().items()} | {"shares": shares}
    assert study.rubric.settings() == answers["rubric"]
    assert {name: table.write_csv().splitlines() for name, table in tables.items()} == answers[form]
    assert study.notes == ()


def test_stored_drafts_can_be_added_to_and_lose_no_correction(tmp_path):
    path = Path(shutil.copy(FOLDER / "drafts.csv", tmp_path))
    events = pl.read_csv(path, schema_overrides={"task": pl.String}).drop("draft")
    add_drafts(events.with_columns(student=pl.lit("Bo")), path, {("g", "1", "Bo", "move"): "another"})
    with pytest.raises(InputError, match="may have corrected"):
        add_drafts(events.with_columns(text=pl.lit("else")), path, {("g", "1", "Al", "move"): "input"})
    add_drafts(events, path, {("g", "1", "Al", "move"): "input"})
    assert sorted(pl.read_csv(path)["student"]) == ["Al", "Bo"]

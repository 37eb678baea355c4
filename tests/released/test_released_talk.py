"""Talk models and drafts that release 0.1 stored, with the answers that it gave."""

import json
import shutil
from pathlib import Path

import pytest

from groupwork import read_study
from groupwork.api import talk

STORED = Path(__file__).with_name("talk")
ANSWERS = json.loads((STORED / "answers.json").read_text())


@pytest.mark.parametrize("method", ["context", "cues", "tfidf", "ready"])
def test_a_stored_coder_answers_as_it_did(method):
    events = talk.predict(STORED / "group 1.csv", STORED / f"{method}.safetensors").events
    codes, confidences = zip(*ANSWERS[method], strict=True)
    assert tuple(events["code"]) == codes
    assert events["confidence"].to_list() == pytest.approx(confidences, abs=0.005)


def test_stored_drafts_with_estimated_times_have_no_silences():
    task = talk.participation(STORED / "drafts").record()["tasks"][0]
    shares = [speaker["share"] for speaker in task["speakers"]]
    assert {"measured": task["measured"], "silences": task["silences"], "shares": shares} == ANSWERS["drafts"]


def test_drafts_with_the_new_code_join_a_stored_folder(run, tmp_path):
    folder = shutil.copytree(STORED / "drafts", tmp_path / "study")
    (tmp_path / "group 2.csv").write_text("speaker,text\nAna,Right everyone let's move on.\nBen,Okay.\n")
    draft = talk.predict(tmp_path / "group 2.csv").to_elan(folder)[0]
    assert read_study(folder).events.filter(group="group 2")["code"].to_list() == ["Steer", "Agree"]
    assert 'no code "Steer"' in run("talk", "confirm", draft, "--coder", "Kim", "--out", folder).err
    draft.write_text(draft.read_text().replace(">Agree</ANN", ">Agre</ANN"))
    assert 'Did you mean "Agree"' in run("talk", "participation", folder).err

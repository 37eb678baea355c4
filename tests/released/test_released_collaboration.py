"""A default model that release 0.1 stored still opens, and rates, explains and advises as it did."""

import json
from pathlib import Path

import pytest

import groupwork

FOLDER = Path(__file__).parent / "collaboration"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("rater", ANSWERS)
def test_the_stored_model_and_the_rule_answer_as_they_did(rater):
    model = None if rater == "rule" else groupwork.load_model(FOLDER / rater)
    tasks = groupwork.assess(FOLDER / "events.csv", model).tasks
    for task, then in zip(tasks, ANSWERS[rater], strict=True):
        assert (task.quality, task.plausible) == (then["quality"], then["plausible"])
        assert task.score == pytest.approx(then["score"])
        assert task.probabilities == (then["probabilities"] and pytest.approx(then["probabilities"]))
        # The words to say to a student come from the rubric, and are no part of a model's answer.
        sentences = (task.explanation.sentences + task.advice.sentences, then["sentences"])
        now, before = ([s for s in some if not s.startswith("You could try")] for some in sentences)
        assert now == before


def test_the_stored_model_still_fills_its_report():
    result = groupwork.assess(FOLDER / "events.csv", FOLDER / "ordinal.safetensors")
    assert result.model.held_out_["beats_controls"]
    assert len(result.model.coefficients()) > 10

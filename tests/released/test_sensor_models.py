"""Models that commit 071f38e fitted on simulated data and stored, with the answers that it gave."""

import json
from pathlib import Path

import pytest

from groupwork.api import affect, movement

MOVEMENT, AFFECT = Path(__file__).parent / "movement", Path(__file__).parent / "affect"
OPTIONS = {"default": {}, "confidence": {"confidence": 0.5}, "segments": {"segment_s": 10}}


def answers(folder, name):
    return json.loads((folder / "answers.json").read_text())[name]


def close_to(rows):
    return [pytest.approx(tuple(row), abs=0.002) for row in rows]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("name", ["kernel", "any-orientation", "spectrum-cnn"])
def test_a_movement_model_finds_the_events_that_it_found(name, options):
    model = MOVEMENT / f"{name}.safetensors"
    events = movement.predict(MOVEMENT / "recording.parquet", model, **OPTIONS[options]).events
    found = events.select("code", "start_s", "end_s", "confidence").rows()
    assert found == close_to(answers(MOVEMENT, name)[options])


@pytest.mark.parametrize("name", ["discriminant", "late-fusion"])
def test_an_affect_model_gives_the_probabilities_that_it_gave(name):
    events = affect.predict(AFFECT / "session", AFFECT / f"{name}.safetensors").events
    found = events.select("code", "rested_on", "end_s", "p_bored", "p_calm", "p_tense").rows()
    assert found == close_to(answers(AFFECT, name))

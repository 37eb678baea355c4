"""Feedback models that commit 071f38e trained on invented posts and stored, with the answers it gave."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from groupwork.api import feedback

FOLDER = Path(__file__).parent / "feedback"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_stored_feedback_model_answers_as_it_did(name, tmp_path):
    path = tmp_path / "model.safetensors"
    path.write_bytes(gzip.decompress((FOLDER / f"{name}.safetensors.gz").read_bytes()))
    table = feedback.predict(FOLDER / "posts.csv", path).table
    for column, then in ANSWERS[name].items():
        if column == "predicted":
            assert table[column].to_list() == then
        else:
            # The release rounded its text encoder to 8-bit integers, on x86 only. It now runs unrounded.
            np.testing.assert_allclose(table[column], then, atol=0.07)

"""Models stored by the released version, fitted on simulated data, rate tasks as they did.

The large layers of the MLP and the ResNet were pruned before they were stored, to keep the files small.
"""

import json
import lzma
from pathlib import Path

import pytest

import groupwork

FOLDER = Path(__file__).parent / "networks"


@pytest.mark.parametrize("method", ["svm", "mlp", "resnet", "cnn"])
def test_a_stored_model_gives_the_ratings_that_it_gave(method, tmp_path):
    path = tmp_path / "model.safetensors"
    path.write_bytes(lzma.decompress((FOLDER / f"{method}.safetensors.xz").read_bytes()))
    tasks = groupwork.assess(FOLDER / "events.csv", groupwork.load_model(path)).record()["tasks"]
    for task, before in zip(tasks, json.loads((FOLDER / "answers.json").read_text())[method], strict=True):
        assert task["quality"] == before["quality"]
        assert task["probabilities"] == pytest.approx(before["probabilities"], abs=1e-5)

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
import torch

from groupwork import InputError
from groupwork.learning import text
from groupwork.learning.cache import cached_vectors
from groupwork.learning.cases import Cases
from groupwork.learning.controls import OrdinalRegression
from groupwork.learning.evaluation import train
from groupwork.learning.pretrained import (
    fingerprint,
    folder_fingerprint,
    load_pretrained,
    model_files,
    model_folder,
)
from groupwork.learning.text import MINILM, encode_texts
from groupwork.learning.text_encoders import load_encoder


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUPWORK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("name", [MINILM, "google/flan-t5-small"])
def test_batches_give_what_the_model_gives_for_each_text_alone(name):
    texts = [
        "Short",
        "A rather longer comment about the labs and the exam.",
        "",
        "Short",
        "Medium length here",
        "Caf\u00e9 talks were far apart. " * 22,
    ]
    tokenizer, network = load_pretrained(name, "AutoTokenizer"), load_pretrained(name)
    network = network.get_encoder() if network.config.is_encoder_decoder else network
    with torch.inference_mode():
        alone = [network(tokenizer(t, return_tensors="pt").input_ids)[0][0].mean(0).numpy() for t in texts]
    np.testing.assert_allclose(encode_texts(texts, name), alone, atol=1e-4)
    assert encode_texts([], name).shape == (0, len(alone[0]))


def test_a_prompt_adds_the_mean_of_its_own_tokens():
    name = "google/flan-t5-small"
    tokenizer, network = load_pretrained(name, "AutoTokenizer"), load_pretrained(name, "T5EncoderModel")
    with torch.inference_mode():
        hidden = network(tokenizer("Good? The lab was fun", return_tensors="pt").input_ids)[0][0]
    found = encode_texts(
        ["The lab was fun", "A longer text, which makes the first one padded"], name, prompt="Good?"
    )
    np.testing.assert_allclose(found[0], torch.cat([hidden.mean(0), hidden[:2].mean(0)]), atol=1e-4)


def test_threads_share_one_encoder_and_neighbours_change_nothing(monkeypatch):
    monkeypatch.setenv("GROUPWORK_CACHE", "off")
    texts = [f"The lab was {'very ' * n}fun" for n in range(8)]
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(lambda one: encode_texts([one]), texts)))
        assert len(set(map(id, pool.map(load_encoder, [MINILM] * 4)))) == 1
    np.testing.assert_allclose(encode_texts(texts), alone, atol=1e-5)


def test_the_export_has_the_fingerprint_of_the_weights_that_released_models_recorded():
    assert fingerprint(MINILM) == folder_fingerprint(model_folder(MINILM))


def test_with_the_cache_off_folds_share_their_encodings(monkeypatch):
    monkeypatch.setenv("GROUPWORK_CACHE", "off")
    encoded = []

    class Encoding(OrdinalRegression):
        def _fit(self, X, y, groups):
            rows = [row.tobytes() for row in X]
            cached_vectors("m", rows, lambda missing: ((i, encoded.append(rows[i]) or X[i]) for i in missing))
            super()._fit(X, y, groups)

    ids = pl.DataFrame({"group": np.arange(12) // 3})
    cases = Cases(np.arange(12.0)[:, None], np.arange(12) % 2, ("a", "b"), ids, "group")
    train(Encoding(), cases, jobs=1)
    assert len(encoded) == 12
    train(Encoding(), cases, jobs=1)
    assert len(encoded) == 24


def test_a_long_text_is_read_to_its_end():
    start = "the lab " * 300
    first, second = encode_texts([start + "was wonderful", start + "was dreadful"])
    assert np.abs(first - second).max() > 1e-3


def test_the_cache_spares_the_model_and_holds_no_text(cache, monkeypatch):
    first = encode_texts(["Zebedee was late", "Other"])
    monkeypatch.setattr(text, "_encode", None)
    np.testing.assert_array_equal(encode_texts(["Other", "Zebedee was late"]), first[::-1])
    assert b"Zebedee" not in (cache / "encodings.sqlite").read_bytes()
    assert cache.stat().st_mode & 0o077 == 0


def test_the_cache_goes_by_content_and_model_and_survives_damage(cache, monkeypatch):
    asked = []

    def run(model, *contents):
        def encode(missing):
            asked.append([contents[i] for i in missing])
            return ((i, [len(contents[i])]) for i in missing)

        return [float(vector[0]) for vector in cached_vectors(model, contents, encode)]

    assert run("a", b"x", b"yy", b"x") == [1, 2, 1]
    assert run("a", b"yy", b"zzz") == [2, 3]
    assert run("b", b"x") == [1]
    assert asked == [[b"x", b"yy"], [b"zzz"], [b"x"]]
    (cache / "encodings.sqlite").write_text("damaged " * 100)
    assert run("a", b"x") == [1]
    shutil.rmtree(cache)
    monkeypatch.setenv("GROUPWORK_CACHE", "off")
    assert run("a", b"x") == [1]
    assert not cache.exists()


def test_a_model_from_a_folder(tmp_path, monkeypatch):
    folder = shutil.copytree(model_folder(MINILM), tmp_path / "models" / "all-MiniLM-L6-v2")
    assert fingerprint(str(folder)) == fingerprint(MINILM)
    monkeypatch.setenv("GROUPWORK_MODELS", str(folder.parent))
    assert model_folder(MINILM) == folder
    (folder / "model.safetensors").write_text("cut off")
    with pytest.raises(InputError, match="cannot be loaded"):
        encode_texts(["Hello"])
    with pytest.raises(InputError, match=r"no config\.json"):
        model_folder(str(tmp_path / "nowhere"))


def test_named_files_come_from_a_folder_or_the_hub(tmp_path, monkeypatch):
    export = "Xenova/all-MiniLM-L6-v2"
    assert (model_files(export, "onnx/model.onnx", "config.json") / "onnx/model.onnx").stat().st_size > 9e7
    with pytest.raises(InputError, match=r"has no other\.onnx"):
        model_files(export, "other.onnx")
    (folder := tmp_path / "all-MiniLM-L6-v2").mkdir()
    (folder / "other.onnx").touch()
    monkeypatch.setenv("GROUPWORK_MODELS", str(tmp_path))
    assert model_files(export, "other.onnx") == folder
    with pytest.raises(InputError, match=r"no third\.onnx"):
        model_files(str(folder), "other.onnx", "third.onnx")


def first_use(tmp_path, **environment):
    code = (
        "import sys; from groupwork.learning.text import encode_texts as e; e(['a']); e(['b']);"
        "sys.exit('torch' in sys.modules or 'transformers' in sys.modules)"
    )
    environment = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub")} | environment
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_a_first_download_says_its_size_and_the_default_encoder_needs_no_pytorch(tmp_path):
    done = first_use(tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Downloading Xenova/all-MiniLM-L6-v2 (91 MB)") == 1


def test_offline_the_message_says_how_to_use_a_folder(tmp_path):
    assert "set GROUPWORK_MODELS to its path" in first_use(tmp_path, HF_HUB_OFFLINE="1").stderr

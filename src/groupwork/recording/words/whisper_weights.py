"""OpenAI's Whisper weights in CTranslate2's 8-bit format, converted once and without PyTorch."""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from groupwork.data.errors import InputError
from groupwork.data.extras import require
from groupwork.learning.cache import cache_folder
from groupwork.learning.pretrained import fingerprint, load_tokenizer, model_folder


def load_whisper(name: str, threads: int) -> Any:
    """The model as a `ctranslate2.models.Whisper`. The conversion is kept in the cache, if there is one."""
    load = require("ctranslate2", "speech").models.Whisper
    cache = cache_folder()
    kept = cache / "whisper" / fingerprint(name) if cache else None
    if kept and kept.is_dir():
        return load(str(kept), compute_type="int8", intra_threads=threads)
    try:
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
    except OSError:
        kept = None
    usable = kept and os.access(kept.parent, os.W_OK)
    with tempfile.TemporaryDirectory(dir=kept.parent if kept and usable else None) as temporary:
        converted = Path(temporary, "model")
        convert(name, converted)
        model = load(str(converted), compute_type="int8", intra_threads=threads)
        if kept and usable and not kept.exists():
            converted.rename(kept)
        return model


def convert(name: str, target: Path) -> None:
    """Write a model in the layout of `transformers` to a new folder, for CTranslate2."""
    folder = model_folder(name, "generation_config.json")
    config = json.loads((folder / "config.json").read_text())
    if config.get("model_type") != "whisper":
        raise InputError(f'"{name}" is not a Whisper model. Choose one such as openai/whisper-small.')
    generation = json.loads((folder / "generation_config.json").read_text())
    if not generation.get("alignment_heads"):
        raise InputError(f'"{name}" does not say how its words line up with sound. Try openai/whisper-small.')
    if sys.stderr.isatty():
        print(f"Preparing {name} for this computer, once.", file=sys.stderr)
    sizes = (
        config[f"{part}_{size}"] for part in ("encoder", "decoder") for size in ("layers", "attention_heads")
    )
    spec = require("ctranslate2.specs", "speech").WhisperSpec(*sizes)
    _Weights(folder).fill(spec)
    tokenizer = load_tokenizer(name)
    tokens = map(tokenizer.id_to_token, range(config["vocab_size"]))  # Some tokenizers lack the timestamps.
    spec.register_vocabulary([f"<|{i}|>" if token is None else token for i, token in enumerate(tokens)])
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.alignment_heads = generation["alignment_heads"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())
    spec.validate()
    spec.optimize(quantization="int8")
    target.mkdir()
    spec.save(str(target))


class _Weights:
    """A checkpoint's arrays, and where each belongs in a `WhisperSpec`."""

    def __init__(self, folder: Path) -> None:
        self._arrays = {
            name.removeprefix("model."): array
            for file in folder.glob("model*.safetensors")
            for name, array in load_file(file).items()
        }

    def fill(self, spec: Any) -> None:
        self._linear(spec.encoder.conv1, "encoder.conv1")
        self._linear(spec.encoder.conv2, "encoder.conv2")
        embeddings = self._take("decoder.embed_tokens.weight")
        spec.decoder.embeddings.weight = spec.decoder.projection.weight = embeddings
        spec.decoder.scale_embeddings = 1.0
        for name, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
            stack.position_encodings.encodings = self._take(f"{name}.embed_positions.weight")
            self._norm(stack.layer_norm, f"{name}.layer_norm")
            for i, layer in enumerate(stack.layer):
                prefix = f"{name}.layers.{i}"
                self._attention(layer.self_attention, f"{prefix}.self_attn", "q k v", "out")
                if name == "decoder":
                    self._attention(layer.attention, f"{prefix}.encoder_attn", "q", "k v", "out")
                self._norm(layer.ffn.layer_norm, f"{prefix}.final_layer_norm")
                self._linear(layer.ffn.linear_0, f"{prefix}.fc1")
                self._linear(layer.ffn.linear_1, f"{prefix}.fc2")

    def _attention(self, spec: Any, name: str, *fused: str) -> None:
        """`fused` lists, for each of the spec's linear layers, the projections that are stacked in it."""
        self._norm(spec.layer_norm, f"{name}_layer_norm")
        for linear, projections in zip(spec.linear, fused, strict=True):
            self._linear(linear, *(f"{name}.{part}_proj" for part in projections.split()))

    def _linear(self, spec: Any, *names: str) -> None:
        weights = [self._take(f"{name}.weight") for name in names]
        biases = [self._arrays.get(f"{name}.bias", np.zeros(len(weights[0]))) for name in names]
        spec.weight, spec.bias = np.concatenate(weights), np.concatenate(biases).astype(np.float32)

    def _norm(self, spec: Any, name: str) -> None:
        spec.gamma, spec.beta = self._take(f"{name}.weight"), self._take(f"{name}.bias")

    def _take(self, name: str) -> Any:
        return self._arrays.pop(name).astype(np.float32, copy=False)

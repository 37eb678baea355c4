"""Loading a text encoder: with ONNX Runtime where it has ONNX weights, else with `transformers`."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from groupwork.data.arrays import Ints
from groupwork.data.errors import InputError
from groupwork.data.extras import require
from groupwork.learning.cache import Vectors
from groupwork.learning.pretrained import (
    MINILM,
    ONNX_WEIGHTS,
    encoder_folder,
    failing_clearly,
    folder_fingerprint,
    load_pretrained,
    onnx_session,
)

MAX_TOKENS = 256
_ONNX_INPUTS = {"input_ids", "attention_mask", "token_type_ids"}
_ONNX_OUTPUTS = ("last_hidden_state", "token_embeddings")
_LOADING = Lock()


@dataclass(frozen=True)
class TextEncoder:
    """A loaded encoder. Nothing in it changes once it is loaded, so threads may share it.

    Attributes:
        tokenizer: A `tokenizers.Tokenizer` that neither pads nor truncates.
        hidden_states: Maps (texts, tokens) ids and attention mask to the last layer, (texts, tokens, width).
        max_tokens: The most tokens that are encoded at once. A longer text is cut into chunks.
    """

    tokenizer: Any
    hidden_states: Callable[[Ints, Ints], Vectors]
    max_tokens: int


def load_encoder(name: str = MINILM) -> TextEncoder:
    """The encoder of this name or folder. It is loaded once, however many threads ask for it."""
    with _LOADING:
        folder = encoder_folder(name)
        return _load(name, folder, folder_fingerprint(folder))


@lru_cache(maxsize=4)
def _load(name: str, folder: Path, _fingerprint: str) -> TextEncoder:
    """The fingerprint is part of the cache's key, so that changed weights are loaded again."""
    encoder = _onnx_encoder(name, folder) or _transformers_encoder(name)
    encoder.tokenizer.no_padding()
    encoder.tokenizer.no_truncation()
    return encoder


def _onnx_encoder(name: str, folder: Path) -> TextEncoder | None:
    """None unless the folder has ONNX weights that take tokens and give hidden states."""
    if not all(
        (folder / file).is_file() for file in (ONNX_WEIGHTS, "tokenizer.json", "tokenizer_config.json")
    ):
        return None
    session = onnx_session(folder / ONNX_WEIGHTS)
    inputs = {node.name for node in session.get_inputs()}
    outputs = [node.name for node in session.get_outputs() if node.name in _ONNX_OUTPUTS]
    if not outputs or not inputs <= _ONNX_INPUTS:
        return None

    def hidden_states(ids: Ints, mask: Ints) -> Vectors:
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states: Vectors = session.run(outputs[:1], {key: given[key] for key in inputs})[0]
        return states

    with failing_clearly(name):
        tokenizer = require("tokenizers", "text").Tokenizer.from_file(str(folder / "tokenizer.json"))
        limit = json.loads((folder / "tokenizer_config.json").read_bytes()).get(
            "model_max_length", MAX_TOKENS
        )
    return TextEncoder(tokenizer, hidden_states, int(min(MAX_TOKENS, limit)))


def _transformers_encoder(name: str) -> TextEncoder:
    torch = require("torch", "language")
    tokenizer = load_pretrained(name, "AutoTokenizer")
    config = load_pretrained(name, "AutoConfig")
    # T5's decoder is most of the model, and is never run.
    kind = "T5EncoderModel" if config.model_type == "t5" else "AutoModel"
    if getattr(config, "dense_act_fn", None) == "gelu_new":
        config.dense_act_fn = "gelu_pytorch_tanh"  # The same function, in one pass where that takes seven.
    network = load_pretrained(name, kind, config=config, dtype="float32")
    if network.main_input_name != "input_ids" or not tokenizer.is_fast:
        raise InputError(f'"{name}" is not a text encoder. Choose one such as {MINILM}.')
    network = network.get_encoder() if network.config.is_encoder_decoder else network
    _multiply_with_onednn(network)

    def hidden_states(ids: Ints, mask: Ints) -> Vectors:
        with torch.inference_mode():
            output = network(input_ids=torch.from_numpy(ids), attention_mask=torch.from_numpy(mask))
        states: Vectors = output.last_hidden_state.numpy()
        return states

    return TextEncoder(
        tokenizer.backend_tokenizer, hidden_states, min(MAX_TOKENS, tokenizer.model_max_length)
    )


def _multiply_with_onednn(network: Any) -> None:
    """Run the linear layers on oneDNN, where PyTorch has it. They are nine tenths of an encoder's work.

    PyTorch chooses the library by the layout of a layer's input. Its default, MKL, leaves the widest
    instructions of AMD's processors unused. The arithmetic is in 32-bit floats either way.
    """
    torch = require("torch", "language")
    if not torch.backends.mkldnn.is_available():
        return
    for layer in network.modules():
        if type(layer) is torch.nn.Linear:
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].to_mkldnn())
            layer.register_forward_hook(lambda _, _inputs, output: output.to_dense())

"""Text as vectors: the mean of a pretrained encoder's last layer over each text's tokens."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from groupwork.learning.cache import Vectors, cached_vectors
from groupwork.learning.jobs.parallel import progress
from groupwork.learning.pretrained import MINILM, encoder_folder, folder_fingerprint
from groupwork.learning.text_encoders import load_encoder

__all__ = ["MINILM", "encode_texts", "unit_length"]

BATCH_TOKENS = 256
# What one more call of the encoder costs, in tokens. A batch takes no more padding than it saves.
CALL_TOKENS = 24


class _Chunk(NamedTuple):
    """A text, or a part of a long one, as the encoder takes it. `text` is its position among the texts."""

    text: int
    ids: list[int]


def encode_texts(texts: Sequence[str], model: str = MINILM, *, prompt: str = "") -> Vectors:
    """Encode each text as one vector. Threads may call this at the same time.

    A text's vector does not depend on the other texts, beyond rounding. A long text is encoded whole, in
    chunks of equal length. The model is loaded only if some text is not in the cache.

    Args:
        texts: The texts, of any length.
        model: The encoder's name on Hugging Face, or its folder. The default needs no PyTorch.
        prompt: A question to put before each text. The mean over its own tokens, which have attended to
            the text, is appended to the vector and doubles its width.

    Returns:
        (texts, width) means of the last layer, not normalised.
    """
    if not len(texts):
        return encode_texts([""], model, prompt=prompt)[:0]

    def encode(missing: list[int]) -> Iterator[tuple[int, Vectors]]:
        return ((missing[i], vector) for i, vector in _encode([texts[i] for i in missing], model, prompt))

    key = f"text 2 {folder_fingerprint(encoder_folder(model))} {prompt}"
    return np.array(
        cached_vectors(key, [text.encode(errors="replace") for text in texts], encode), np.float32
    )


def unit_length(vectors: Vectors) -> Vectors:
    """Each row scaled to length 1, so that a dot product is a cosine. Zero stays zero."""
    scaled: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)
    return scaled


def _encode(texts: list[str], model: str, prompt: str) -> Iterator[tuple[int, Vectors]]:
    """Each text's position and vector, as soon as all its chunks are encoded."""
    encoder = load_encoder(model)
    prefix, suffix = _special_tokens(encoder.tokenizer)
    prefix += encoder.tokenizer.encode(prompt, add_special_tokens=False).ids
    chunks = list(_chunks(texts, encoder.tokenizer, prefix, suffix, encoder.max_tokens))
    owners = [chunk.text for chunk in chunks]
    chunks_left, tokens = np.bincount(owners), np.bincount(owners, [len(chunk.ids) for chunk in chunks])
    sums: dict[int, Vectors] = {}
    batches = _batches(chunks)
    for batch in progress(batches, len(batches), "Reading text"):
        lengths = np.array([len(chunk.ids) for chunk in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate([chunk.ids for chunk in batch])
        for chunk, states in zip(batch, encoder.hidden_states(ids, mask.astype(np.int64)), strict=True):
            total = states[: len(chunk.ids)].sum(axis=0)
            if prompt:
                total = np.concatenate([total, states[: len(prefix)].mean(axis=0) * len(chunk.ids)])
            sums[chunk.text] = sums.get(chunk.text, 0) + total
            chunks_left[chunk.text] -= 1
            if not chunks_left[chunk.text]:
                yield chunk.text, sums.pop(chunk.text) / tokens[chunk.text]


def _special_tokens(tokenizer: Any) -> tuple[list[int], list[int]]:
    """The tokens that the model expects before and after a text, such as [CLS] and [SEP]."""
    example = tokenizer.encode("a")
    ordinary = [i for i, special in enumerate(example.special_tokens_mask) if not special]
    return example.ids[: ordinary[0]], example.ids[ordinary[-1] + 1 :]


def _chunks(
    texts: list[str], tokenizer: Any, prefix: list[int], suffix: list[int], max_tokens: int
) -> Iterator[_Chunk]:
    """Each text's tokens between `prefix` and `suffix`, a long text cut into chunks of equal length."""
    room = max_tokens - len(prefix) - len(suffix)
    for position, text in enumerate(texts):
        ids = tokenizer.encode(text.strip().encode(errors="replace").decode(), add_special_tokens=False).ids
        for part in np.array_split(np.array(ids, np.int64), max(1, -(-len(ids) // room))):
            yield _Chunk(position, prefix + part.tolist() + suffix or [0])


def _batches(chunks: list[_Chunk]) -> list[list[_Chunk]]:
    """Chunks of like length together, the longest first, so that little work goes on padding."""
    batches: list[list[_Chunk]] = []
    width = padding = 0
    for chunk in sorted(chunks, key=lambda chunk: -len(chunk.ids)):
        padding += width - len(chunk.ids)
        if batches and padding <= CALL_TOKENS and (len(batches[-1]) + 1) * width <= BATCH_TOKENS:
            batches[-1].append(chunk)
        else:
            batches.append([chunk])
            width, padding = len(chunk.ids), 0
    return batches

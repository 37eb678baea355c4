"""Pictures as vectors, of the whole scene and of its key regions. Nothing here looks for faces."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from groupwork.data.errors import InputError
from groupwork.data.extras import require
from groupwork.feedback.readers.picture import read_picture
from groupwork.formats.text import read_bytes
from groupwork.learning.cache import Vectors, cached_vectors
from groupwork.learning.jobs.parallel import progress
from groupwork.learning.pretrained import fingerprint, load_pretrained, load_tokenizer, loading, model_folder

SIGLIP = "google/siglip-base-patch16-224"
DETR = "facebook/detr-resnet-50"
SCENE_PIXELS, REGION_PIXELS = 160, 192
MAX_REGIONS = 8
_BATCH = 8
_IMAGENET_MEAN_STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])  # type: ignore[arg-type]
# DETR's backbone is saved under timm's names, and timm needs torchvision. These are transformers' own.
_RESNET_NAMES: list[tuple[str, Any]] = [
    (r"model\.conv1\.", "model.embedder.embedder.convolution."),
    (r"model\.bn1\.", "model.embedder.embedder.normalization."),
    (r"layer(\d)\.(\d+)\.", lambda m: f"encoder.stages.{int(m[1]) - 1}.layers.{m[2]}."),
    (r"\.conv(\d)\.", lambda m: f".layer.{int(m[1]) - 1}.convolution."),
    (r"\.bn(\d)\.", lambda m: f".layer.{int(m[1]) - 1}.normalization."),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
]


def encode_scenes(paths: Sequence[Path], model: str = SIGLIP) -> Vectors:
    """(pictures, width): the pooled output of SigLIP, CLIP, DINOv2, a ViT or a ResNet."""

    def scenes(pixels: Vectors) -> Any:
        network = _scene_network(model, fingerprint(model))
        kind = network.config.model_type
        mean, std = (0.5, 0.5) if kind.startswith(("siglip", "vit")) else _IMAGENET_MEAN_STD
        resized = {"interpolate_pos_encoding": True} if kind.startswith(("siglip", "vit", "clip")) else {}
        output = network(pixel_values=_channels_first((pixels - mean) / std), **resized)
        # A ViT that was saved as a classifier has no trained pooler.
        return output.last_hidden_state[:, 0] if kind == "vit" else output.pooler_output

    return _encode(paths, f"scene 1 {fingerprint(model)}", SCENE_PIXELS, scenes)


def encode_regions(paths: Sequence[Path], model: str = DETR) -> Vectors:
    """(pictures, MAX_REGIONS, width): the features of the detector's objects, most confident first."""

    def regions(pixels: Vectors) -> Any:
        output = detect(pixels, model)
        most_confident = output.logits.softmax(-1)[..., :-1].amax(-1).topk(MAX_REGIONS).indices
        return output.last_hidden_state.take_along_dim(most_confident[..., None], 1)

    flat = _encode(paths, f"regions 1 {fingerprint(model)}", REGION_PIXELS, regions)
    return flat.reshape(len(paths), MAX_REGIONS, -1)


def detect(pixels: Vectors, model: str = DETR) -> Any:
    """DETR's output for (pictures, height, width, 3) values from 0 to 1."""
    return _detector(model, fingerprint(model))(
        pixel_values=_channels_first((pixels - _IMAGENET_MEAN_STD[0]) / _IMAGENET_MEAN_STD[1])
    )


def encode_descriptions(texts: Sequence[str], model: str = SIGLIP) -> Vectors:
    """Encode written descriptions into the space of `encode_scenes`. Only a SigLIP model can."""
    folder = model_folder(model)
    if not re.search(r'"model_type":\s*"siglip"', (folder / "config.json").read_text(encoding="utf-8")):
        raise InputError(f'"{model}" cannot read pictures untrained. Use {SIGLIP}, or label more pictures.')

    def encode(missing: list[int]) -> Iterator[tuple[int, Vectors]]:
        torch = require("torch", "language")
        network = load_pretrained(model, "SiglipTextModel")
        tokenizer = load_tokenizer(model)
        # SigLIP learned from texts that were padded with their end token to the full length.
        length, end = network.config.max_position_embeddings, tokenizer.token_to_id("</s>")
        ids = [(tokenizer.encode(texts[i]).ids + [end] * length)[:length] for i in missing]
        with torch.inference_mode():
            vectors = network(input_ids=torch.tensor(ids)).pooler_output.numpy()
        return zip(missing, vectors, strict=True)

    return np.array(
        cached_vectors(f"description 1 {fingerprint(model)}", [t.encode() for t in texts], encode)
    )


def _encode(paths: Sequence[Path], key: str, size: int, network: Callable[[Vectors], Any]) -> Vectors:
    """Run `network` on batches of pictures, `size` pixels a side, except those cached under `key`."""

    def encode(missing: list[int]) -> Iterator[tuple[int, Vectors]]:
        torch, starts = require("torch", "language"), range(0, len(missing), _BATCH)
        for start in progress(starts, len(starts), "Reading pictures"):
            batch = missing[start : start + _BATCH]
            pixels = np.stack([_pixels(paths[i], size) for i in batch]).astype(np.float32) / np.float32(255)
            with torch.inference_mode():
                vectors = network(pixels).numpy()
            yield from zip(batch, vectors, strict=True)

    contents = {path: sha256(read_bytes(path)).digest() for path in set(paths)}
    return np.array(cached_vectors(f"{key} {size}", [contents[path] for path in paths], encode), np.float32)


def _pixels(path: Path, size: int) -> Any:
    try:
        return read_picture(path, size)
    except InputError as error:
        raise InputError(f"The picture {path} {error}") from None


def _channels_first(pixels: Any) -> Any:
    return require("torch", "language").from_numpy(pixels).permute(0, 3, 1, 2)


@lru_cache(maxsize=1)
def _scene_network(name: str, _fingerprint: str) -> Any:
    network = load_pretrained(name, dtype="float32")
    network = getattr(network, "vision_model", network)
    if (
        "pixel_values" not in network.forward.__code__.co_varnames
        and network.main_input_name != "pixel_values"
    ):
        raise InputError(f'"{name}" is not a picture encoder. Choose one such as {SIGLIP}.')
    return network


@lru_cache(maxsize=1)
def _detector(name: str, _fingerprint: str) -> Any:
    """Load a DETR. The fingerprint is part of the cache's key, so that changed weights are loaded again."""
    folder = model_folder(name)
    with loading(name) as transformers:
        config = transformers.DetrConfig.from_pretrained(folder, local_files_only=True)
        weights = require("safetensors.torch", "language").load_file(folder / "model.safetensors")
        if config.backbone_config.model_type == "timm_backbone":
            config.backbone_config = transformers.ResNetConfig(out_features=["stage4"])
            weights = {_transformers_name(key): value for key, value in weights.items()}
        network, report = transformers.DetrForObjectDetection.from_pretrained(
            None, config=config, state_dict=weights, output_loading_info=True
        )
    if report["missing_keys"]:
        raise InputError(f'"{name}" is not a DETR with a ResNet-50. Choose one such as {DETR}.')
    return network.eval()


def _transformers_name(key: str) -> str:
    for old, new in _RESNET_NAMES if "backbone" in key else ():
        key = re.sub(old, new, key)
    return key

"""Finding and loading pretrained models, by their Hugging Face name or from a folder.

A model is looked for in a folder of that name, then under $GROUPWORK_MODELS, then in Hugging Face's cache.
Only if it is in none of them is it downloaded. Weights are safetensors or ONNX, so loading runs no code.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from groupwork.data.errors import InputError
from groupwork.data.extras import require

FOLDER_VARIABLE = "GROUPWORK_MODELS"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_WEIGHTS = "onnx/model.onnx"
_SAFETENSORS = "model*.safetensors"
_SETTINGS = ("*.json", "*.txt", "*.model")
_OTHER_RUNTIMES = ("onnx/", "openvino/")
# Models that are run from an ONNX export: its name on the hub, and the fingerprint of the weights that it was
# exported from. Model files record that fingerprint, so they open with either form of the weights.
_ONNX_EXPORTS = {MINILM: ("Xenova/all-MiniLM-L6-v2", "f318d79d3b36a9c4")}


def model_files(name: str, *files: str, extra: str = "text") -> Path:
    """Get the named files of a model, downloading them once if need be. This needs no PyTorch.

    Args:
        name: The model's name on Hugging Face, or a folder that holds the files.
        *files: Paths within the model, such as "onnx/model.onnx" and "tokenizer.json".
        extra: The install extra to name if the hub's client is missing.

    Returns:
        A folder that holds all the files, each at its own path.
    """

    def is_complete(folder: Path) -> bool:
        return all((folder / file).is_file() for file in files)

    def select(available: list[str]) -> list[str]:
        if missing := [file for file in files if file not in available]:
            raise InputError(f'The model "{name}" has no {missing[0]}. Choose one that has.')
        return list(files)

    if folder := next(filter(is_complete, _own_folders(name)), None):
        return folder
    if _is_path(name):
        missing = next(file for file in files if not Path(name, file).is_file())
        raise InputError(f"{name} is not this model's folder: it has no {missing}. Check the path.")
    return _from_hub(name, files[0], is_complete, select, extra, " ".join(files))


def model_folder(name: str, needed: str = "config.json") -> Path:
    """Get a whole model in the layout of `transformers`: its settings, tokenizer and weights.

    Other programs download parts of models, so a cached one that lacks the `needed` file is completed.
    """

    def is_complete(folder: Path) -> bool:
        return (folder / needed).is_file() and bool(_weight_files(folder))

    def select(available: list[str]) -> list[str]:
        own = [file for file in available if not file.startswith(_OTHER_RUNTIMES)]
        weights = [file for file in own if fnmatch(file, _SAFETENSORS)]
        if (
            not weights or "modules.json" in own
        ):  # That file marks a sentence encoder, which ONNX runs faster.
            weights += [file for file in available if file.startswith(ONNX_WEIGHTS)]
        if not weights:
            raise InputError(f'The model "{name}" has no model.safetensors. Choose one that has.')
        return [file for file in own if any(fnmatch(file, kind) for kind in _SETTINGS)] + weights

    for folder in _own_folders(name):
        if (folder / "config.json").is_file():
            if not _weight_files(folder):
                raise InputError(f"{folder} has no model.safetensors. Save the model in that format.")
            return folder
    if _is_path(name):
        raise InputError(f"{name} is not a model's folder: it has no config.json. Check the path.")
    return _from_hub(name, "config.json", is_complete, select, "text")


def encoder_folder(name: str) -> Path:
    """Get a text encoder's files: its ONNX export if it has one, unless the user has a folder for it."""
    if _runs_from_export(name):
        return model_files(
            _ONNX_EXPORTS[name][0], "config.json", "tokenizer.json", "tokenizer_config.json", ONNX_WEIGHTS
        )
    return model_folder(name, "tokenizer_config.json")


def is_downloaded(name: str, weights: str = "model.safetensors") -> bool:
    """Whether a model is on this computer. Its `weights` are the last file of a download."""
    if _runs_from_export(name):
        name, weights = _ONNX_EXPORTS[name][0], ONNX_WEIGHTS
    if any((folder / weights).is_file() for folder in _own_folders(name)):
        return True
    hub = require("huggingface_hub", "text")
    return not _is_path(name) and isinstance(hub.try_to_load_from_cache(name, weights), str)


def _runs_from_export(name: str) -> bool:
    return name in _ONNX_EXPORTS and not any(any(own.glob(_SAFETENSORS)) for own in _own_folders(name))


def _own_folders(name: str) -> list[Path]:
    """Where a user may have put the model, in the order in which to look."""
    models = os.environ.get(FOLDER_VARIABLE)
    return [Path(name), *([Path(models, name), Path(models, Path(name).name)] if models else [])]


def _is_path(name: str) -> bool:
    return Path(name).is_absolute() or name.startswith(".") or name.count("/") > 1 or Path(name).is_dir()


def _weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob(_SAFETENSORS)) or list(folder.glob(ONNX_WEIGHTS))


def _from_hub(
    name: str,
    known_file: str,
    is_complete: Callable[[Path], bool],
    select: Callable[[list[str]], list[str]],
    extra: str,
    offline_files: str = "",
) -> Path:
    """The model's folder in the hub's cache. Unless it `is_complete`, the `select`ed files are fetched."""
    hub = require("huggingface_hub", extra)
    try:
        cached = hub.try_to_load_from_cache(name, known_file)
        if isinstance(cached, str) and is_complete(folder := Path(cached).parents[known_file.count("/")]):
            return folder
        return _download(hub, name, select)
    except InputError:
        raise
    except Exception as error:  # The hub's client raises its own errors, and those of its HTTP library.
        command = " ".join(filter(None, ["hf download", name, offline_files]))
        raise InputError(
            f'The model "{name}" could not be downloaded ({_first_line(error)}). '
            f"Check the name and the connection. To work offline, run `{command} --local-dir "
            f"models/{Path(name).name}` on a connected computer, copy the models folder here, "
            f"and set {FOLDER_VARIABLE} to its path."
        ) from None


def _download(hub: Any, name: str, select: Callable[[list[str]], list[str]]) -> Path:
    """Say how large the download is, then fetch each file. The hub's client draws the progress bars."""
    files = [hub.hf_hub_download(name, file, dry_run=True) for file in select(hub.list_repo_files(name))]
    if size := sum(file.file_size for file in files if file.will_download):
        print(f"Downloading {name} ({size / 1e6:,.0f} MB), once. Your data stays here.", file=sys.stderr)
    # The weights come last, so that finding them means that the download was finished.
    for file in sorted(files, key=lambda file: file.file_size):
        path = Path(hub.hf_hub_download(name, file.filename))
    return path.parents[len(Path(file.filename).parts) - 1]


def fingerprint(name: str) -> str:
    """A short hash that tells a model from any other, wherever it is kept. Model files record it."""
    return _ONNX_EXPORTS[name][1] if _runs_from_export(name) else folder_fingerprint(model_folder(name))


def folder_fingerprint(folder: Path) -> str:
    """A short hash of the settings in a model's folder, and of 512 samples of each file of weights."""
    files = [folder / "config.json", *_weight_files(folder)]
    return _sampled_hash(*((file, file.stat().st_size, file.stat().st_mtime_ns) for file in files))


@lru_cache(maxsize=32)
def _sampled_hash(*files: tuple[Path, int, int]) -> str:
    """Each file comes with its size and the time of its last change, so that a changed one is read again."""
    digest = sha256()
    for path, size, _ in files:
        with path.open("rb") as file:
            for start in range(0, size, max(size // 512, 4096)):
                file.seek(start)
                digest.update(file.read(4096))
    return digest.hexdigest()[:16]


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200]


@contextmanager
def failing_clearly(name: str) -> Iterator[None]:
    """Turn any failure of a block that loads the model `name` into an `InputError` that says what to do."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # A damaged or unsuitable folder fails in too many ways to list.
        raise InputError(
            f'The model "{name}" cannot be loaded ({_first_line(error)}). '
            "Download it again, or choose another."
        ) from None


def onnx_session(path: Path, extra: str = "text", *, one_thread: bool = False) -> Any:
    """Load an ONNX file as an `onnxruntime.InferenceSession` on the CPU. Threads may share it.

    It sends no telemetry, and keeps to $OMP_NUM_THREADS as the other numeric libraries do.
    """
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    runtime = require("onnxruntime", extra)
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    threads = "1" if one_thread else os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    options.log_severity_level = 3
    # Idle threads would otherwise keep their cores busy, which a server needs for other work.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with failing_clearly(str(path)):
        return runtime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


@contextmanager
def loading(name: str) -> Iterator[Any]:
    """The `transformers` module, kept quiet, for a block that loads `name`."""
    require("torch", "language")
    transformers = require("transformers", "language")
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with failing_clearly(name):
            yield transformers
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def load_pretrained(name: str, kind: str = "AutoModel", **options: Any) -> Any:
    """`transformers.KIND.from_pretrained` on the model's folder. `kind` may also be "AutoTokenizer"."""
    folder = model_folder(name, "tokenizer_config.json" if "Tokenizer" in kind else "config.json")
    with loading(name) as transformers:
        return getattr(transformers, kind).from_pretrained(
            folder, local_files_only=True, trust_remote_code=False, **options
        )


def load_tokenizer(name: str) -> Any:
    """The model's `tokenizers.Tokenizer`, which loads without `transformers`."""
    path = model_folder(name, "tokenizer.json") / "tokenizer.json"
    with failing_clearly(name):
        return require("tokenizers", "text").Tokenizer.from_file(str(path))

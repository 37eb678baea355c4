"""A model as one safetensors file: plain arrays and a JSON header. Loading runs no code."""

import json
from collections.abc import Callable
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from groupwork.data.errors import InputError
from groupwork.data.rubric import Naming, Rubric, parse_rubric
from groupwork.formats.output import updating, write_file
from groupwork.formats.transaction import would_be_lost
from groupwork.learning.model import Arrays

if TYPE_CHECKING:
    from groupwork.learning.estimator import Estimator


FORMAT = 1
Method = TypeVar("Method", bound="Estimator")


def model_bytes(model: "Estimator") -> bytes:
    """The content of a model's file."""
    arrays, facts = model.state()
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    settings = model.get_params()
    rubric = settings.pop("rubric", None)
    header = {
        "format": FORMAT,
        "version": version("groupwork"),
        "analysis": model.analysis,
        "method": model.method,
        "settings": settings,
        # Patterns for file and tier names may spell out people's names, and a model has no use for them.
        "rubric": rubric.model_copy(update={"elan": Naming()}).settings()
        if isinstance(rubric, Rubric)
        else None,
        "labels": model.labels_.tolist(),
        "basis": model.basis_,
        "held_out": model.held_out_,
        "facts": facts,
        "checksum": _checksum(arrays),
    }
    return save(arrays, {"groupwork": json.dumps(header, allow_nan=False)})


def save_model(model: "Estimator", path: Path) -> Path:
    """Write a model. It replaces another model, but no other file."""
    with updating(path):  # A model's own checksum shows that it is unchanged, wherever it was made.
        check_model_path(path)
        return write_file(path, model_bytes(model))


def check_model_path(path: Path) -> None:
    """Refuse to save a model over anything but another of groupwork's models."""
    if path.is_file() and path.stat().st_size:
        try:
            header, arrays = _open(path)
        except InputError:
            raise InputError(f"{path} is not a model, and would be lost. Choose another name.") from None
        if header.get("checksum") != _checksum(arrays):
            raise would_be_lost([path])


def read_header(path: Path) -> dict[str, Any]:
    """A model file's header: its analysis, method, settings, labels and held-out scores."""
    return _open(path)[0]


def load_model(path: Path, analysis: str, method: Callable[[str], type[Method]]) -> Method:
    """Read a model of this analysis. `method` gives the analysis's class for a method's name."""
    header, arrays = _open(path)
    try:
        if header["analysis"] != analysis:
            raise InputError(
                f"{path.name} is a model for {header['analysis']}, not for {analysis}. Choose another file."
            )
        if header["checksum"] != _checksum(arrays):
            raise ValueError("its numbers have changed")
        rubric: dict[str, Any] = (
            {"rubric": parse_rubric(header["rubric"], path.name)} if header["rubric"] else {}
        )
        model = method(header["method"])(**header["settings"], **rubric)
        model.labels_, model.basis_, model.held_out_ = (
            np.array(header["labels"]),
            header["basis"],
            header["held_out"],
        )
        model.restore(arrays, header["facts"])
    except InputError:
        raise
    except (LookupError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path.name} is damaged ({error}). Train the model again.") from None
    return model


def _open(path: Path) -> tuple[dict[str, Any], Arrays]:
    """A model file's header and arrays."""
    if not path.is_file():
        raise InputError(f"There is no model file {path}. Check the path, or make one with `train`.")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()["groupwork"])
            newer = header["format"] > FORMAT
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError, KeyError, TypeError, ValueError, RecursionError):
        raise InputError(
            f"{path.name} is cut off, or is not a groupwork model. Make one with `train`."
        ) from None
    if newer:
        raise InputError(
            f"{path.name} was made by a newer groupwork ({header.get('version')}). Upgrade to open it."
        )
    return header, arrays


def _checksum(arrays: Arrays) -> str:
    return sha256(b"".join(arrays[name].tobytes() for name in sorted(arrays))).hexdigest()

"""Finished folds, kept on disk until their run is over, so that an interrupted run carries on."""

import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from groupwork.data.errors import InputError
from groupwork.data.words import count
from groupwork.formats.output import write_private_file
from groupwork.learning.cache import cache_folder

WORTH_KEEPING_S = 0.5
_RUN: ContextVar[list["Checkpoint"] | None] = ContextVar("the run's finished folds", default=None)


def folds_folder() -> Path | None:
    """Where checkpoints are kept; None if the cache is off."""
    return (folder := cache_folder()) and folder / "folds"


@cache
def _source_hash() -> bytes:
    """A hash of the package's source, so that folds from before an upgrade or an edit are not reused."""
    sources = sorted(Path(__file__).parents[2].rglob("*.py"))
    return sha256(b"".join(map(Path.read_bytes, sources))).digest()


class Checkpoint:
    """The finished results of one list of jobs, on disk. Each result is a tuple of numeric arrays.

    `dependencies` are all that the results depend on. Their hash names the folder, so a run with other data
    or settings never finds them.
    """

    def __init__(self, *dependencies: Any) -> None:
        self.dependencies, self.kept, self._root = dependencies, 0, folds_folder()
        if (run := _RUN.get()) is not None:
            run.append(self)

    @cached_property
    def folder(self) -> Path:
        return Path(self._root or "", sha256(_source_hash() + _digest(self.dependencies, {})).hexdigest())

    def load(self) -> dict[int, Any]:
        """The results of an interrupted run, by the position of their job."""
        results = {}
        # Most runs find nothing kept, and need not read all of their data to name a folder.
        for path in self.folder.glob("*.safetensors") if self._root and any(self._root.glob("*")) else ():
            with suppress(SafetensorError, OSError):
                arrays = load_file(path)
                results[int(path.stem)] = tuple(arrays[str(i)] for i in range(len(arrays)))
        if results:
            print(f"Carrying on after {count(len(results), 'finished fold')}.", file=sys.stderr)
        self.kept = len(results)
        return results

    def add(self, position: int, result: Any, seconds: float) -> None:
        """Keep a result, if it took long enough to be worth keeping."""
        if self._root and seconds >= WORTH_KEEPING_S:
            arrays = {str(i): np.array(array, order="C") for i, array in enumerate(result)}
            # A full or read-only cache costs only the chance to resume.
            with suppress(InputError, OSError):
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                write_private_file(self.folder / f"{position}.safetensors", save(arrays))
                self.kept += 1


@contextmanager
def resumable() -> Iterator[None]:
    """Mark one run. Its checkpoints are kept until the outermost such block has ended without an error."""
    if _RUN.get() is not None:
        yield
        return
    run: list[Checkpoint] = []
    token = _RUN.set(run)
    try:
        yield
    except KeyboardInterrupt:
        if kept := sum(checkpoint.kept for checkpoint in run):
            print(f"Kept {count(kept, 'finished fold')}. Run the same command to carry on.", file=sys.stderr)
        raise
    finally:
        _RUN.reset(token)
    for checkpoint in run:
        if checkpoint.kept:
            shutil.rmtree(checkpoint.folder, ignore_errors=True)


def _digest(value: Any, known: dict[int, tuple[Any, bytes]]) -> bytes:
    """A hash of a value that is the same in every process. A pickle's would also depend on cached state.

    `known` has the hashes made so far, by id, so that a shared part is read once.
    """
    if id(value) not in known:
        digest = sha256(f"<{type(value).__module__}.{type(value).__qualname__}>".encode())
        for part in _contents(value, known):
            digest.update(part)
        known[id(value)] = value, digest.digest()
    return known[id(value)][1]


def _contents(value: Any, known: dict[int, tuple[Any, bytes]]) -> Iterator[bytes]:
    """The bytes that stand for a value in its hash."""
    if isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype}{value.shape}".encode()
        yield value.tobytes()
    elif is_dataclass(value):
        yield from (_digest(getattr(value, f.name), known) for f in fields(value) if f.name != "memo")
    elif isinstance(value, Mapping | list | tuple | np.ndarray):
        yield from (_digest(item, known) for item in (value.items() if isinstance(value, Mapping) else value))
    elif isinstance(value, Path) and value.is_file():
        yield f"{value}{value.stat().st_size} {value.stat().st_mtime_ns}".encode()
    elif isinstance(value, str | int | float | None):
        yield repr(value).encode()
    elif hasattr(value, "model_dump_json"):
        yield value.model_dump_json().encode()
    else:
        from joblib import hash as pickled_hash

        yield pickled_hash(value).encode()

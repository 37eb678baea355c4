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
_RUN: ContextVar[list["Finished"] | None] = ContextVar("the run's finished folds", default=None)


def folds_folder() -> Path | None:
    return (folder := cache_folder()) and folder / "folds"


@cache
def _code() -> bytes:
    """A digest of the package's source: folds from before an upgrade or an edit are not those of today."""
    sources = sorted(Path(__file__).parents[2].rglob("*.py"))
    return sha256(b"".join(map(Path.read_bytes, sources))).digest()


class Finished:
    """The results of one list of jobs: tuples of numeric arrays. `given` is all that they depend on."""

    def __init__(self, *given: Any) -> None:
        self.given, self.kept, self._home = given, 0, folds_folder()
        if (run := _RUN.get()) is not None:
            run.append(self)

    @cached_property
    def folder(self) -> Path:
        return Path(self._home or "", sha256(_code() + _digest(self.given, {})).hexdigest())

    def load(self) -> dict[int, Any]:
        found = {}
        # Most runs find nothing kept, and need not read all of their data to name a folder.
        for path in self.folder.glob("*.safetensors") if self._home and any(self._home.glob("*")) else ():
            with suppress(SafetensorError, OSError):
                arrays = load_file(path)
                found[int(path.stem)] = tuple(arrays[str(i)] for i in range(len(arrays)))
        if found:
            print(f"Carrying on after {count(len(found), 'finished fold')}.", file=sys.stderr)
        self.kept = len(found)
        return found

    def add(self, at: int, result: Any, seconds: float) -> None:
        if self._home and seconds >= WORTH_KEEPING_S:
            arrays = {str(i): np.array(array, order="C") for i, array in enumerate(result)}
            # A full or read-only cache costs only the chance to resume.
            with suppress(InputError, OSError):
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
                write_private_file(self.folder / f"{at}.safetensors", save(arrays))
                self.kept += 1


@contextmanager
def resumable() -> Iterator[None]:
    """One run: the folds finished within it are kept until the outermost such block has ended well."""
    if _RUN.get() is not None:
        yield
        return
    run: list[Finished] = []
    token = _RUN.set(run)
    try:
        yield
    except KeyboardInterrupt:
        if kept := sum(finished.kept for finished in run):
            print(f"Kept {count(kept, 'finished fold')}. Run the same command to carry on.", file=sys.stderr)
        raise
    finally:
        _RUN.reset(token)
    for finished in run:
        if finished.kept:
            shutil.rmtree(finished.folder, ignore_errors=True)


def _digest(value: Any, known: dict[int, tuple[Any, bytes]]) -> bytes:
    """The same in every process, where a pickle would also hold what is cached. Each part is read once."""
    if id(value) not in known:
        digest = sha256(f"<{type(value).__module__}.{type(value).__qualname__}>".encode())
        for part in _contents(value, known):
            digest.update(part)
        known[id(value)] = value, digest.digest()
    return known[id(value)][1]


def _contents(value: Any, known: dict[int, tuple[Any, bytes]]) -> Iterator[bytes]:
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

"""Encodings of texts and pictures, kept by content and model so that nothing is encoded twice."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

CACHE_VARIABLE = "GROUPWORK_CACHE"
Vectors = NDArray[np.float32]
_ROWS_PER_COMMIT = 256
_RUN: ContextVar[str | None] = ContextVar("the run whose encodings are kept in memory", default=None)
_OFF_DISK = ContextVar("whether encodings are kept off the disk", default=False)


@contextmanager
def off_disk() -> Iterator[None]:
    """Within this block and in this thread, no encoding is read from the disk or written to it."""
    token = _OFF_DISK.set(True)
    try:
        yield
    finally:
        _OFF_DISK.reset(token)


def cache_folder() -> Path | None:
    """$GROUPWORK_CACHE, or ~/.cache/groupwork. None if the variable is "off": nothing is kept on disk."""
    chosen = os.environ.get(CACHE_VARIABLE)
    if chosen == "off":
        return None
    return Path(chosen) if chosen else Path.home() / ".cache" / "groupwork"


@contextmanager
def encoding_once(run: str | None = None) -> Iterator[None]:
    """Within this block, keep encodings in memory where the cache is off, so that folds share them.

    A worker process passes its parent's `current_run()`, and so keeps encodings between its jobs.
    """
    run = _RUN.get() or run
    token = _RUN.set(run or uuid4().hex)
    try:
        yield
    finally:
        _RUN.reset(token)
        if run is None:
            _in_memory.cache_clear()


def current_run() -> str | None:
    """The name of the outermost `encoding_once` block, if one is open."""
    return _RUN.get()


@lru_cache(maxsize=1)
def _in_memory(run: str) -> dict[bytes, Vectors]:
    return {}


def cached_vectors(
    model: str, contents: Sequence[bytes], encode: Callable[[list[int]], Iterable[tuple[int, Vectors]]]
) -> list[Vectors | None]:
    """A vector for each content, from the cache or else from `encode`.

    Only hashes and vectors are stored, as they come, so an interrupted run resumes. A cache that cannot be
    read or written is done without.

    Args:
        model: Names all that a vector depends on besides its content.
        contents: The texts or pictures, as bytes.
        encode: Gets the positions of the contents that are not cached, and yields (position, vector) in
            any order. The result is None for those that it leaves out.
    """
    keys = [sha256(model.encode() + b"\0" + content).digest() for content in contents]
    first_position = {key: i for i, key in reversed(list(enumerate(keys)))}
    run = _RUN.get()
    vectors = _in_memory(run) if run and not cache_folder() else {}
    with closing(_connect()) as store:
        with suppress(sqlite3.Error):
            for key in first_position:
                if row := store.execute("SELECT vector FROM vectors WHERE key = ?", (key,)).fetchone():
                    vectors[key] = np.frombuffer(row[0], np.float32)
        unsaved: list[tuple[bytes, bytes]] = []
        try:
            missing = sorted(i for key, i in first_position.items() if key not in vectors)
            for i, vector in encode(missing) if missing else ():
                vectors[keys[i]] = vector = np.asarray(vector, np.float32).ravel()
                unsaved.append((keys[i], vector.tobytes()))
                if len(unsaved) >= _ROWS_PER_COMMIT:
                    _flush(store, unsaved)
        finally:
            _flush(store, unsaved)
    return [vectors.get(key) for key in keys]


def _flush(store: sqlite3.Connection, rows: list[tuple[bytes, bytes]]) -> None:
    with suppress(sqlite3.Error), store:
        store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
    rows.clear()


def _connect() -> sqlite3.Connection:
    if not _OFF_DISK.get() and (folder := cache_folder()):
        with suppress(OSError, sqlite3.Error):
            # A vector tells something of the text it came from, so other users may not read the folder.
            folder.mkdir(0o700, parents=True, exist_ok=True)
            store = sqlite3.connect(folder / "encodings.sqlite", timeout=30)
            with suppress(sqlite3.Error):
                store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            return store
    return sqlite3.connect(":memory:")

"""Writing files: whole or not at all, never over an input, and with text that stays text."""

import errno
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from uuid import uuid4

import polars as pl
import polars.selectors as cs

from groupwork.data.errors import InputError
from groupwork.formats.tables.workbook_writer import workbook_bytes

_FORMULA = r"^('*[=+\-@])"
_WAITING = ContextVar[dict[Path, Path] | None]("partial files, and their final names", default=None)


@contextmanager
def all_or_none() -> Iterator[dict[Path, Path]]:
    """The files written in this block appear at its end, all or none. Until then the earlier ones stand."""
    if (waiting := _WAITING.get()) is not None:
        yield waiting
        return
    waiting = {}
    token = _WAITING.set(waiting)
    try:
        yield waiting
        try:
            _move(waiting)
        except KeyboardInterrupt:  # Too late to go back, so the set is completed.
            _move(waiting)
            raise
    finally:
        _WAITING.reset(token)
        for partial in waiting:
            with suppress(OSError):
                partial.unlink()


def _move(waiting: Mapping[Path, Path]) -> None:
    for partial, path in waiting.items():
        with _writing(path), suppress(FileNotFoundError):
            partial.replace(path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        mend = "Make room, or choose" if error.errno == errno.ENOSPC else "Choose"
        raise InputError(f"{path} cannot be written: {error.strerror}. {mend} another place.") from None


def write_file(path: Path, content: bytes | str) -> Path:
    """Replace `path` in one step, so that a full disk or Ctrl-C leaves what was there."""
    with all_or_none() as waiting, _writing(path):
        if path.is_dir():
            raise InputError(f"{path} cannot be written, since it is a folder. Give the name of a file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid4().hex}.partial")
        waiting[partial] = path
        with partial.open("xb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
    return path


def write_new_files(folder: Path, files: Mapping[str, bytes | str]) -> list[Path]:
    """Write files that users go on to edit: all or none, and none over a file that holds something else."""
    contents = {folder / name: c.encode() if isinstance(c, str) else c for name, c in files.items()}
    new = {path: content for path, content in contents.items() if not path.exists()}
    for path, content in contents.items():
        if path not in new and (not path.is_file() or path.read_bytes() != content):
            raise InputError(
                f"{path} is already there and would be lost. Move it away, or choose another folder."
            )
    with all_or_none():
        for path, content in new.items():
            write_file(path, content)
    return list(contents)


def protect_inputs(inputs: Iterable[Path | None], *outputs: Path | None) -> None:
    """Refuse outputs that would replace an input, or a data file in an input folder."""
    for source in filter(None, inputs):
        for output in filter(None, outputs):
            if not (output.exists() and source.exists()):
                continue
            inside = source.is_dir() and source.resolve() in output.resolve().parents
            if output.samefile(source) or (inside and output.suffix.lower() not in (".html", ".safetensors")):
                raise InputError(f"{output} is part of the input and would be lost. Choose another name.")


def file_name(text: str) -> str:
    """Users' text as part of a file name that every system accepts."""
    return re.sub(r"[^\w+-]+", "-", text).strip("-_")[:50] or "x"


def table_bytes(table: pl.DataFrame, suffix: str) -> bytes:
    """A table as .csv, .tsv, .xlsx or .parquet."""
    suffix = suffix.lower()
    if suffix == ".xlsx":
        return workbook_bytes({"table": table})
    buffer = io.BytesIO()
    if suffix == ".parquet":
        table.write_parquet(buffer)
    elif suffix in (".csv", ".tsv"):
        # A leading quote keeps a spreadsheet from running the cell; the table reader takes it off again.
        safe = table.with_columns(cs.string().str.replace(_FORMULA, "'$1"))
        safe.columns = [re.sub(_FORMULA, r"'\1", title) for title in safe.columns]
        safe.write_csv(buffer, separator="," if suffix == ".csv" else "\t")
    else:
        raise InputError(
            f'A table cannot be saved as "{suffix}". End its name in .csv, .tsv, .xlsx or .parquet.'
        )
    return buffer.getvalue()


def write_table(table: pl.DataFrame, path: Path) -> Path:
    return write_file(path, table_bytes(table, path.suffix))

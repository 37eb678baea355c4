"""Writing files: whole or not at all, never over a person's work, and with text that stays text.

| To write | Use | An existing file is |
|---|---|---|
| A result, such as a report | `write_file`, `write_table` | Replaced if it is an unchanged earlier result |
| Files that people go on to edit | `write_new_files` | Never replaced |
| A table that runs add to | `write_table` within `updating` | Read and carried over by the caller |
| A cache or a key of groupwork's own | `write_private_file` | Replaced |
"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import polars as pl
import polars.selectors as cs

from groupwork.data.errors import InputError
from groupwork.formats.provenance import is_unchanged_output
from groupwork.formats.tables.reader import SUFFIXES, WORKBOOKS, parse_sheets
from groupwork.formats.tables.workbook_writer import workbook_bytes
from groupwork.formats.transaction import Transaction, existing_content, replace_files, would_be_lost

_FORMULA = r"^('*[=+\-@])"
_TRANSACTION = ContextVar[Transaction | None]("the open transaction", default=None)


@contextmanager
def all_or_none() -> Iterator[Transaction]:
    """The files written in this block appear at its end, all or none. Until then the earlier ones stand."""
    if (transaction := _TRANSACTION.get()) is not None:
        yield transaction
        return
    transaction = Transaction()
    token = _TRANSACTION.set(transaction)
    try:
        with transaction.locks:
            yield transaction
            transaction.commit()
    finally:
        _TRANSACTION.reset(token)


def write_file(path: Path, content: bytes | str) -> Path:
    """Write a result. It replaces only an earlier result that nobody has changed, and keeps its mode."""
    content = content.encode() if isinstance(content, str) else content
    with all_or_none() as transaction:
        if transaction.contents.setdefault(path, content) != content:
            raise InputError(f"Two of the outputs are both {path}. Give each its own name.")
    return path


def write_table(table: pl.DataFrame, path: Path) -> Path:
    """`write_file` for a table, in the format that the path's suffix names."""
    return write_file(path, table_bytes(table, path.suffix))


def write_new_files(folder: Path, files: Mapping[str, bytes | str]) -> list[Path]:
    """Write files that users go on to edit: all or none, and none over a file that holds something else."""
    with all_or_none() as transaction:
        paths = [write_file(folder / name, content) for name, content in files.items()]
        transaction.new_only.update(paths)
    return paths


def write_private_file(path: Path, content: bytes) -> Path:
    """Replace a file that only groupwork uses, such as a cache or a key. A new one gets mode 600."""
    replace_files({path: content}, new_mode=0o600)
    return path


@contextmanager
def updating(path: Path) -> Iterator[None]:
    """A block that reads `path` and writes it again. Other runs wait, so none loses another's additions.

    The caller must carry over whatever a person has put in the file, or refuse. A table is refused here if
    it holds more than reading it would give the caller.
    """
    with all_or_none() as transaction:
        transaction.lock()
        transaction.updated[path] = existing_content(path)
        yield
        if path in transaction.contents:
            check_updatable(path)


def check_updatable(path: Path) -> None:
    """Refuse a table that cannot be written again without losing something that a person added."""
    suffix = path.suffix.lower()
    content = existing_content(path) if suffix in SUFFIXES and suffix != ".parquet" else None
    if not content or is_unchanged_output(path, content, "update"):
        return
    if suffix in WORKBOOKS:
        raise InputError(
            f"{path} has been saved by another program, and any formatting, formulas or further sheets "
            "would be lost. Choose another name, or save it as CSV and add to that."
        )
    sheet = parse_sheets(content, path.name)[0]
    titles = sheet.top()[0] if sheet.top() else ()
    if any(not title and sheet.cells[:, i + 1].count() for i, title in enumerate(titles)):
        raise InputError(
            f"{path} has cells above its titles or under no title, and they would be lost. "
            "Choose another name, or give every column a title in the first row."
        )


def remove_earlier_results(paths: Iterable[Path]) -> None:
    """Delete those of the files that are unchanged earlier results. The others are a person's, and stay."""
    with all_or_none() as transaction:
        transaction.stale.update(paths)


def check_replaceable(*paths: Path | None) -> None:
    """Refuse now, before slow work, the results that `write_file` would refuse at its end."""
    contents = {path: existing_content(path) for path in paths if path}
    if theirs := [path for path, held in contents.items() if held and not is_unchanged_output(path, held)]:
        raise would_be_lost(theirs)


def protect_inputs(inputs: Iterable[Path | None], *outputs: Path | None) -> None:
    """Refuse outputs that would replace an input, or a data file in an input folder. None is skipped."""
    for source in filter(None, inputs):
        for output in filter(None, outputs):
            if not (output.exists() and source.exists()):
                continue
            inside = source.is_dir() and source.resolve() in output.resolve().parents
            if output.samefile(source) or (inside and output.suffix.lower() not in (".html", ".safetensors")):
                raise InputError(f"{output} is part of the input and would be lost. Choose another name.")


def file_name(text: str) -> str:
    """Turn a user's text into part of a file name that every system accepts."""
    return re.sub(r"[^\w+-]+", "-", text).strip("-_")[:50] or "x"


def table_bytes(table: pl.DataFrame, suffix: str) -> bytes:
    """A table as the contents of a .csv, .tsv, .xlsx or .parquet file. No text can become a formula."""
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

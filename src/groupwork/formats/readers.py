"""The one way of choosing a reader for a file, from a registry of named readers.

A registry is a plain list. To add a format, add a `Reader` to its analysis's list; for `groupwork inspect`
to know it too, add a `Describer` to `DESCRIBERS` in that analysis's `inspection.py`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, Generic, TypeVar

from groupwork.data.errors import InputError

Input = TypeVar("Input")
Result = TypeVar("Result")
Description = dict[str, Any]
"""What a file holds, as JSON values. It always has a `format`."""


class UnknownFormatError(InputError):
    """No reader recognises the file. Other faults mean that its format is known, but it is damaged."""


class Evidence(IntEnum):
    """What a reader recognises its format by. Of two readers that recognise a file, the stronger wins."""

    SIGNATURE = 4
    """A suffix, header or title that only this format has."""
    COLUMNS = 3
    """The titles of the columns that it needs."""
    LAYOUT = 2
    """The arrangement of cells or files."""
    WEAK = 1
    """Something that many other files have too."""


@dataclass(frozen=True)
class Reader(Generic[Input, Result]):
    """One format: `recognises` tests an input, such as a path or a sheet, and `read` then reads it."""

    name: str
    recognises: Callable[[Input], bool]
    read: Callable[..., Result]
    evidence: Evidence = Evidence.SIGNATURE


@dataclass(frozen=True)
class Describer:
    """What an analysis offers to `inspect`. `describe` returns None for a file or folder of another kind."""

    name: str
    describe: Callable[[Path], Description | None]
    evidence: Evidence


def choose_reader(
    readers: Sequence[Reader[Input, Result]], source: Input, name: str
) -> Reader[Input, Result] | None:
    """The reader that recognises `source` on the strongest evidence, or None if none does.

    The order of `readers` does not matter: a tie is refused. `name` is the file's, for that message.
    """
    for evidence in sorted(Evidence, reverse=True):
        matches = [reader for reader in readers if reader.evidence == evidence and reader.recognises(source)]
        if len(matches) > 1:
            formats = " or as ".join(sorted(f'"{reader.name}"' for reader in matches))
            raise InputError(
                f"{name} could be read as {formats}. Keep only the columns or files of one of them."
            )
        if matches:
            return matches[0]
    return None

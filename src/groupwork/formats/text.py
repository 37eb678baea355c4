"""Reading a file's bytes within the size limit, and turning them into text."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from pathlib import Path

from groupwork.data.errors import InputError
from groupwork.data.words import listing

MAX_BYTES = 500_000_000
_NOTES = ContextVar[list[str] | None]("notes on guessed encodings", default=None)


def check_size(name: str, size: int, most: int | None = None) -> None:
    """Refuse `size` bytes if that is more than `most`, which is 500 MB by default."""
    if size > (most := most or MAX_BYTES):
        raise InputError(f"{name} holds {size / 1e6:,.0f} MB; the limit is {most // 10**6} MB. Split it up.")


def read_bytes(path: Path, most: int | None = None) -> bytes:
    """A file's contents. One that is missing, unreadable or over `most` bytes raises InputError."""
    try:
        check_size(path.name, path.stat().st_size, most)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def read_text(path: Path, most: int | None = None) -> str:
    """`decode` of `read_bytes`."""
    return decode(read_bytes(path, most), path.name)


def decode(data: bytes, name: str) -> str:
    """Text in whichever encoding chardet finds, with plain line ends. `name` is the file's, for messages.

    Any encoding but Unicode is a guess, so the user is told: by a warning on the logger "groupwork", or
    through `encoding_notes`.
    """
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data) + 1, prefer_superset=True)["encoding"] or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{name} is not a text file that can be read. Save it again as UTF-8.")
    if not text.isascii() and not encoding.lower().startswith("utf"):
        _report_guess(name, encoding, text)
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def encoding_notes() -> Iterator[list[str]]:
    """Collect the notes on guessed encodings that this block gives rise to, in place of logging them."""
    notes: list[str] = []
    token = _NOTES.set(notes)
    try:
        yield notes
    finally:
        _NOTES.reset(token)


def _report_guess(name: str, encoding: str, text: str) -> None:
    words = islice(re.finditer(r"[A-Za-z]{0,15}[^\0-\x7f](?:[A-Za-z]|[^\0-\x7f]){0,15}", text), 200)
    examples = list(dict.fromkeys(f'"{word[0]}"' for word in words))[:3]
    note = (
        f"{name} is not saved as UTF-8, so its encoding was guessed to be {encoding}. That reads "
        f'{listing(examples)}. If this looks wrong, save the file as UTF-8 (in Excel, as "CSV UTF-8").'
    )
    if (notes := _NOTES.get()) is None:
        logging.getLogger("groupwork").warning("%s", note)
    else:
        notes.append(note)

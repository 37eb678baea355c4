"""Formatting times, counts and lists for messages, and normalising names and titles for comparison."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_PLAIN_PUNCTUATION = str.maketrans(
    "\u2018\u2019\u2010\u2013\u2014", "''---", "\u200b\ufeff"
)  # What word processors put in.
# Latin letters that Unicode does not split into a plain letter and an accent.
_PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ð": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})


def clock(seconds: float) -> str:
    """Format seconds as a clock time: 65 becomes 01:05, and 3725 becomes 1:02:05."""
    minutes, second = divmod(int(abs(seconds) + 1e-6), 60)
    hour, minute = divmod(minutes, 60)
    return f"{'-' if seconds < 0 else ''}{f'{hour}:' if hour else ''}{minute:02}:{second:02}"


def count(n: float, noun: str, plural: str | None = None) -> str:
    """A number with its noun in the right form: "1 task", "2 tasks"."""
    return f"{n:,.10g} {noun if n == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], most: int = 6) -> str:
    """Join items as "A, B and C". A list of over `most` items ends with how many more there are."""
    names = list(items)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


@lru_cache(maxsize=65536)
def normalise_name(name: str) -> str:
    """A key for comparing names, which ignores letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).translate(_PLAIN_PUNCTUATION).casefold().split())


@lru_cache(maxsize=65536)
def column_key(title: str) -> str:
    """A key for comparing column titles: "Start (s)", "start_s" and "START S" all give "start_s"."""
    return re.sub(r"[\W_]+", "_", normalise_name(title)).strip("_")


def natural_key(name: str) -> list[tuple[int, str]]:
    """A sort key that puts "group 2" before "group 10", and "Álvaro" among the As."""
    name, tie_break = name.casefold(), []
    if not name.isascii():
        tie_break = [(-1, name)]
        name = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name)).translate(_PLAIN_LETTERS)
    parts = re.split(r"([0-9]+)", name)
    return [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else (0, p) for i, p in enumerate(parts)] + tie_break


def software() -> str:
    """This program's name and version, for a methods paragraph."""
    from importlib.metadata import version

    return f"groupwork {version('groupwork')}"

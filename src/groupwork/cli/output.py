"""Printing: results to standard output, all else to standard error, and users' text as plain text."""

import io
import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class _WarnOnce(logging.Handler):
    """Prints each logged message once: a file may be read several times in one command."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := self.format(record)) not in self._printed:
            self._printed.add(message)
            warn(message)


@contextmanager
def terminal_output() -> Iterator[None]:
    """Make any name printable, and show the package's logged warnings while the block runs."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives redirected output a code page that lacks most of the world's letters.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    logger, handler = logging.getLogger("groupwork"), _WarnOnce()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def say(*lines: str | None) -> None:
    """Print the lines that are not None. A name in a file cannot steer the terminal."""
    for line in lines:
        if line is not None:
            print(_CONTROL.sub("?", line))


def warn(*lines: str | None) -> None:
    """As `say`, but to standard error, and leaving out empty lines."""
    for line in filter(None, lines):
        print(_CONTROL.sub("?", line), file=sys.stderr)


def say_json(record: dict[str, Any]) -> None:
    """Print one JSON object on one line."""
    print(json.dumps(record, allow_nan=False))


def say_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. No cell is cut short, however narrow the terminal."""
    cells = [list(titles), *(["" if cell is None else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    say(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))

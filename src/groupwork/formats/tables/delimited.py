"""Splitting the text of a CSV or TSV file into cells."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import dropwhile, zip_longest

import polars as pl

from groupwork.data.errors import InputError
from groupwork.formats.tables.limits import MAX_ROWS, MAX_TABLE_CELLS, check_shape

SEPARATORS = ("\t", ";", ",", "|")
SAMPLE_LINES, SAMPLE_CHARACTERS = 100, 20_000


def split_cells(text: str, name: str) -> tuple[pl.DataFrame, pl.Series]:
    """The cells as text, and how many each row has. `name` is the file's, for messages."""
    csv.field_size_limit(2**31 - 1)
    if stated := re.match(r'"?sep=(.)"?.*', text):  # Excel's way of naming the separator.
        text = text[stated.end() :]
    separator = stated[1] if stated else _detect_separator(text)
    # Counted first, since a row that has been split takes many times the memory of its text.
    lines, separators = text.count("\n"), text.count(separator)
    if lines > MAX_ROWS or lines + separators > MAX_TABLE_CELLS:
        check_shape(name, lines + 1, -(-separators // (lines + 1)) + 1)
    if '"' not in text:
        split = pl.Series([text]).str.split("\n").explode().str.split(separator)
        widths = split.list.len()
        width = int(widths.to_numpy().max())
        check_shape(name, len(split), width, len(text))
        return split.list.to_struct([str(i) for i in range(width)]).struct.unnest(), widths
    rows = _split_quoted(text, separator, name)
    check_shape(name, len(rows), max(map(len, rows)), len(text))
    columns = [pl.Series(str(i), c, pl.String) for i, c in enumerate(zip_longest(*rows))]
    return pl.DataFrame(columns), pl.Series(list(map(len, rows)))


def _split_quoted(text: str, separator: str, name: str) -> list[list[str]]:
    def read(strict: bool) -> list[list[str]]:
        lines = io.StringIO(text + "\n\0")  # The last row shows whether a quotation ran to the end.
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))

    with suppress(csv.Error):
        return read(strict=True)[:-1]
    # Text may follow a closing quote. But a stray quote swallows rows, up to the next one or the file's end.
    rows = read(strict=False)
    for number, row in enumerate(rows, 1):
        if any("\n" in cell and (separator in cell or "\0" in cell) for cell in row):
            raise InputError(
                f'{name}, row {number}: a quotation mark (") is never closed. Close or remove it.'
            )
    return rows[:-1]


def _detect_separator(text: str) -> str:
    """The usual separator that gives the first lines the most regular rows, by CleverCSV's pattern score.

    CleverCSV's full detection also guesses the quotation mark and each cell's type, and cells full of
    punctuation mislead it. For a single column the answer is a tab, which splits nothing.
    """
    from clevercsv.detect_pattern import pattern_score
    from clevercsv.dialect import SimpleDialect

    sample = "\n".join(text[:SAMPLE_CHARACTERS].split("\n")[:SAMPLE_LINES])
    below_title = re.sub(r'\A[^\t;,|"]*\n', "", sample)
    separator = max(SEPARATORS, key=lambda each: pattern_score(below_title, SimpleDialect(each, '"', "")))
    return "\t" if _is_one_column(sample, separator) else separator


def _is_one_column(sample: str, separator: str) -> bool:
    """Whether this is a list of comments or names under one title, only some of which have punctuation."""
    widths = [len(row) for row in csv.reader(io.StringIO(sample), delimiter=separator) if row]
    below_titles = Counter(dropwhile(lambda width: width == 1, widths))
    undivided = below_titles.pop(1, 0)
    return widths[:1] == [1] and max(below_titles.values(), default=0) <= max(undivided, 1)

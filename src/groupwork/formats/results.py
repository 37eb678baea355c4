"""Writing a table of results, which may replace an earlier one but nobody's own work."""

import re
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError
from groupwork.formats.output import write_table
from groupwork.formats.tables.reader import read_sheets


def write_result(table: pl.DataFrame, path: Path, own: str = "p_.*") -> Path:
    """`own` matches the titles of columns that an earlier result may have had, and this one has not."""
    if path.is_file() and path.stat().st_size and (lost := _added(path, table.columns, own)):
        raise InputError(
            f"{path} holds more than earlier results, and {lost[0]} would be lost. Choose another name."
        )
    return write_table(table, path)


def _added(path: Path, columns: list[str], own: str) -> list[str]:
    """What a person has put in the file: all of it, a sheet, or a filled column."""
    try:
        first, *others = [sheet for sheet in read_sheets(path) if sheet.top()]
    except ValueError:
        return ["what it holds"]
    titles = first.top()[0]
    if ("predicted" if "predicted" in columns else columns[-1]) not in titles:
        return ["what it holds"]
    # A `label` is always a person's, even where the input had one.
    return [f'the sheet "{sheet.tab}"' for sheet in others] + [
        f'the column "{title or i + 1}"'
        for i, title in enumerate(titles)
        if (title == "label" or not (title in columns or re.fullmatch(own, title)))
        and first.cells[:, i + 1].count() > bool(title and not first.titles)
    ]

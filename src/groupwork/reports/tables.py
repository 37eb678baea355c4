"""Saving any table for a spreadsheet or a paper: as CSV, Excel or LaTeX."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import polars as pl

from groupwork.data.errors import InputError
from groupwork.data.frames import Tabular
from groupwork.formats.output import all_or_none, file_name, write_file, write_table
from groupwork.reports.latex import latex_table

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".tex")


def table_path(path: str | PathLike[str]) -> Path:
    """The path, if `save_table` knows its ending. Call this before slow work, to refuse a wrong one early."""
    if (path := Path(path)).suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(
            f'A table cannot be saved as "{path.name}". End its name in {", ".join(TABLE_SUFFIXES)}.'
        )
    return path


def save_table(
    table: pl.DataFrame | Tabular, path: str | PathLike[str], caption: str = "", caution: str = ""
) -> Path:
    """Write a table, or a result's main table, in the format that the file's ending names.

    Args:
        table: A Polars table, or any result that has `to_pandas()`.
        path: A file ending in .csv, .tsv, .xlsx, .parquet or .tex.
        caption: The caption of a LaTeX table. The other formats have none.
        caution: A warning that must go with the table: in the caption of LaTeX, and else in a column.

    Returns:
        The path that was written.

    Example:
        >>> groupwork.save_table(groupwork.evaluate("my-study"), "scores.tex", "Held-out scores")
    """
    path, frame = table_path(path), table.to_polars() if isinstance(table, Tabular) else table
    if path.suffix.lower() == ".tex":
        return write_file(
            path,
            latex_table(
                frame.drop("caution", strict=False) if caution else frame, f"{caption} {caution}".strip()
            ),
        )
    return write_table(frame.with_columns(caution=pl.lit(caution)) if caution else frame, path)


def save_tables(
    folder: Path,
    tables: Mapping[str, pl.DataFrame],
    captions: Mapping[str, str] | None = None,
    caution: str = "",
) -> list[Path]:
    """Write each table as NAME.csv, NAME.xlsx and NAME.tex, all or none. `captions` go by the same names."""
    with all_or_none():
        return [
            save_table(table, folder / f"{file_name(name)}{suffix}", (captions or {}).get(name, ""), caution)
            for name, table in tables.items()
            for suffix in (".csv", ".xlsx", ".tex")
        ]

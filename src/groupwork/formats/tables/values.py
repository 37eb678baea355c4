"""Parsing numbers and times as people type them, and refusing those that could be read in two ways."""

import re
from collections.abc import Sequence
from typing import cast

import polars as pl

from groupwork.data.errors import Faults, InputError

_CLOCK = r"^(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)$"
_EXCEL_DAY = r"^(?:1899-12-3[01]|1900-01-00|1904-01-01) "
_EXCEL_DAYS = r"^1900-01-0[1-9] "  # What Excel makes of 25:10.
HOURS_OR_MINUTES = (
    "the spreadsheet has stored the times as hours and minutes, so 1:05 could mean 65 seconds or 65 minutes. "
    "Write them as seconds, or format the cells as text."
)
_WITH_THOUSANDS = {",": r"^-?[1-9]\d{0,2}(,\d{3})+$", ".": r"^-?[1-9]\d{0,2}(\.\d{3})+$"}


def parse_numbers(table: pl.DataFrame, columns: Sequence[str], name: str) -> pl.DataFrame:
    """The table with `columns` as floats. Empty cells and NA are null. `name` is the file's, for faults."""
    return _parse(table, columns, name, times=False)


def parse_times(table: pl.DataFrame, columns: Sequence[str], name: str) -> pl.DataFrame:
    """The table with `columns` in seconds, from 65.25, 65,25, 65 s, 1:05 or 00:01:05.250."""
    return _parse(table, columns, name, times=True)


def _parse(table: pl.DataFrame, columns: Sequence[str], name: str, times: bool) -> pl.DataFrame:
    """Try a plain cast first. If any cell fails it, allow for decimal commas, thousands marks and clock
    times.
    """
    columns = [c for c in columns if c in table]
    plain = [_cast_to_float(table[c]) for c in columns]
    if all(p.null_count() == table[p.name].null_count() and p.is_finite().all() for p in plain) and not (
        _point_may_mark_thousands([table[p.name] for p in plain], plain)
    ):
        return table.with_columns(plain)

    # The columns share one decimal mark, so they are read as one.
    given = pl.concat(
        (p if table[p.name].dtype.is_temporal() else table[p.name]).cast(pl.String).alias("") for p in plain
    )
    text = (
        given.str.normalize("NFKC")
        .str.replace_all("\u2212", "-")
        .str.replace_all(r"^'|\s*(s|sec|secs|seconds)$" if times else "^'", "")
    )
    missing = text.is_null() | text.str.to_lowercase().is_in(["", "na", "n/a", "#n/a", "nan", "null", "none"])

    def place(i: int) -> str:
        return f'{name}, row {table["_row"][i % len(table)]}: "{given[i]}" in "{columns[i // len(table)]}"'

    clocks = _parse_clock_times(text, name) if times else pl.Series([None] * len(text), dtype=pl.Float64)
    digits = text.set(clocks.is_not_null(), None).str.replace_all(r"\b[ '\u2019](\d{3})", "$1")
    mark = _decimal_mark(digits.drop_nulls())
    if mark is None or (
        mark == "." and _point_may_mark_thousands([digits], [digits.cast(pl.Float64, strict=False)])
    ):
        at = int(digits.str.contains(_WITH_THOUSANDS["." if mark else ","]).arg_max() or 0)
        whole, decimal = re.sub("[,.]", "", digits[at]), digits[at].replace(",", ".").rstrip("0").rstrip(".")
        raise InputError(
            f"{place(at)} could be {whole} or {decimal}. "
            "Save the numbers without thousands separators, and give all of them the same decimals."
        )
    if mark == "." and (mangled := digits.str.contains(r"^-?\d{1,3}(\.\d{3}){2,}$")).any():
        raise InputError(
            f"{place(int(mangled.arg_max() or 0))} has several points. A spreadsheet that expects decimal "
            "commas does this to numbers with a decimal point, and their values are lost. Use the file as it "
            "was before. If the points do mark thousands, save the numbers without them."
        )
    other = "," if mark == "." else "."
    grouped = digits.str.split(mark).list.first().str.contains(_WITH_THOUSANDS[other])
    # Where the other mark is not grouping thousands, someone typed it as the decimal mark.
    digits = digits.str.replace_all(other, "", literal=True).zip_with(grouped.fill_null(False), digits)
    values = digits.str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(clocks).set(missing, None)
    mend = (
        "a time. Write seconds, such as 65.5, or 1:05."
        if times
        else "a number. Correct it or leave it empty."
    )
    wrong = ~missing & ~values.is_finite().fill_null(False)
    Faults(f"{place(i)} is not {mend}" for i in wrong.arg_true()).raise_any()
    return table.with_columns(
        values.slice(i * len(table), len(table)).alias(c) for i, c in enumerate(columns)
    )


def _cast_to_float(column: pl.Series) -> pl.Series:
    """A column as floats, with durations and times of day in seconds, and null where the cast fails."""
    if column.dtype == pl.Duration:
        return (column.dt.total_microseconds() / 1e6).round(6)
    if column.dtype == pl.Time:
        return (column.cast(pl.Int64) / 1e9).round(9)
    if column.dtype in (pl.Categorical, pl.Enum):
        column = column.cast(pl.String)
    return column.cast(pl.Float64, strict=False).fill_nan(None)


def _point_may_mark_thousands(texts: list[pl.Series], numbers: list[pl.Series]) -> bool:
    """Whether "1.200" could mean 1200 here.

    That is so if it stands beside "600": someone who wrote three decimals would have written "600.000".
    """
    if not texts or any(column.dtype != pl.String for column in texts):
        return False
    if not 100 <= max(cast(float, column.abs().max() or 0) for column in numbers) < 1000:
        return False
    text = pl.concat(texts).drop_nulls()
    pointed = text.filter(text.str.contains(".", literal=True))
    grouped = pointed.str.ends_with("0").any() and pointed.str.contains(_WITH_THOUSANDS["."]).all()
    return grouped and pointed.str.starts_with("1.").any() and text.str.contains(r"^\d{3}$").any()


def _parse_clock_times(text: pl.Series, name: str) -> pl.Series:
    """The seconds of each text such as 1:05 or 00:01:05.250, and null for the others."""
    parts = text.str.replace(_EXCEL_DAY, "").str.extract_groups(_CLOCK).struct.unnest()
    hours, minutes, seconds = (part.str.replace(",", ".").cast(pl.Float64) for part in parts)
    clocks = hours.fill_null(0) * 3600 + minutes * 60 + seconds
    typed = clocks.filter(text.str.contains(_EXCEL_DAY)).drop_nulls()
    # 1:05.5 is stored as minutes and seconds, and beside it 1:05 as hours and minutes.
    hours, rest = typed.filter(typed >= 3600), typed.filter(typed % 60 > 0)
    doubtful = len(hours) > (len(rest) > 0) and (hours % 60 == 0).all() and (rest % 1 > 0).all()
    if doubtful or text.str.contains(_EXCEL_DAYS).any():
        raise InputError(f"{name}: {HOURS_OR_MINUTES}")
    return clocks


def _decimal_mark(digits: pl.Series) -> str | None:
    """The decimal mark of a column, or None where 1,234 could be read either way."""
    commas = digits.filter(digits.str.contains(r"^[-+\d.,eE]*,[-+\d.eE]*$"))
    if not len(commas) or commas.str.contains(r",.*[.,]").any():
        return "."
    if not commas.str.contains(_WITH_THOUSANDS[","]).all():
        points = digits.filter(digits.str.contains(r"^[^,]*\.[^,]*$"))
        return "," if points.str.contains(_WITH_THOUSANDS["."]).all() else "."
    if digits.str.contains(".", literal=True).any():
        return "."
    return "," if len(commas) == (digits != "0").sum() else None

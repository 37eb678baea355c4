"""Handing tables of results to pandas, with no need for pyarrow."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import polars as pl

if TYPE_CHECKING:
    import pandas as pd


def to_pandas(table: pl.DataFrame) -> "pd.DataFrame":
    """Copy a Polars table into a pandas data frame. Unlike Polars's own method, this needs no pyarrow.

    Args:
        table: Any Polars table, such as `study.events`.

    Returns:
        The same columns and rows. Whole numbers and truth values with gaps get pandas's nullable types.

    Example:
        >>> groupwork.to_pandas(study.events).groupby("code").size()
    """
    import pandas as pd

    def convert(column: pl.Series) -> Any:
        if column.dtype.is_nested():
            return pd.Series(column.to_list(), dtype=object)
        if column.null_count() and column.dtype.is_integer():
            return pd.Series(column.to_list(), dtype=str(column.dtype))
        if column.null_count() and column.dtype == pl.Boolean:
            return pd.Series(column.to_list(), dtype="boolean")
        values = pd.Series(column.to_numpy(writable=True))
        if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
            return values.dt.tz_localize("UTC").dt.tz_convert(column.dtype.time_zone)
        return values

    return pd.DataFrame({column.name: convert(column) for column in table})


class ResultTable(pl.DataFrame):
    """A Polars table whose `to_pandas()` needs no pyarrow.

    A public method that returns a table wraps it: `return ResultTable(table)`.
    """

    def to_pandas(self) -> "pd.DataFrame":  # type: ignore[override]
        """The table as a pandas data frame."""
        return to_pandas(self)


class Tabular(ABC):
    """A result that has one main table. A subclass writes `to_polars`, and gains `to_pandas`."""

    @abstractmethod
    def to_polars(self) -> pl.DataFrame:
        """The result's main table, as a Polars data frame."""

    def to_pandas(self) -> "pd.DataFrame":
        """The result's main table, as a pandas data frame."""
        return to_pandas(self.to_polars())

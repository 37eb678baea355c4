"""Unifying the spelling of names in one column of a table."""

import polars as pl

from groupwork.data.names import map_distinct
from groupwork.data.words import normalise_name


def unify_spelling(names: pl.Series) -> pl.Series:
    """Give names that differ only in letter case, spacing or a final full stop the spelling of the first."""
    names, first = names.cast(pl.String), dict[str, str]()
    for name in names.rle().struct.field("value").drop_nulls().unique(maintain_order=True):
        first.setdefault(_key(name), name.strip())
    return map_distinct(names, lambda name: first[_key(name)] or None)


def _key(name: str) -> str:
    return normalise_name(name).rstrip(".")

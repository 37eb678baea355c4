"""One spelling for each name in a column of a sensor's table."""

import polars as pl

from groupwork.data.names import respelt
from groupwork.data.words import normalise_name


def unify_spelling(names: pl.Series) -> pl.Series:
    """Names that differ only in letter case, spacing or a last full stop, spelt as the first of them."""
    names, first = names.cast(pl.String), dict[str, str]()
    for name in names.rle().struct.field("value").drop_nulls().unique(maintain_order=True):
        first.setdefault(_key(name), name.strip())
    return respelt(names, lambda name: first[_key(name)] or None)


def _key(name: str) -> str:
    return normalise_name(name).rstrip(".")

"""Codes that occur close together, and the tables that the ENA and TNA packages for R read."""

import polars as pl

from groupwork.collaboration.sequences.transitions import CELL, clustered_shares
from groupwork.data.study import TASK


def cooccurrence_table(events: pl.DataFrame, codes: list[str], window: int) -> pl.DataFrame:
    """Count connections as epistemic network analysis does with a moving stanza window.

    Each of the `ordered_events` is connected once to each other code among the `window` - 1 events before it.

    Returns:
        A row for each pair of codes that was connected: code, other, count, and its `share` of all
        connections with the interval `low` to `high`.
    """
    rows = events.with_row_index("row").with_columns(pl.col("code").cast(pl.Enum(codes)).to_physical())
    earlier = [
        rows.select("row", "group", "code", "weight", other=pl.col("code").shift(back).over("sequence"))
        for back in range(1, window)
    ]
    links = pl.concat(earlier).filter(pl.col("other") != pl.col("code")).unique(["row", "other"])
    ends = [pl.min_horizontal("code", "other").alias("from"), pl.max_horizontal("code", "other").alias("to")]
    by_group = links.group_by("group", *ends).agg(count=pl.sum("weight"))
    table = clustered_shares(by_group.select(CELL).unique().sort(CELL), by_group, None)
    names = pl.Series(codes, dtype=pl.String)
    return table.select(
        names.gather(table["from"]).alias("code"), names.gather(table["to"]).alias("other"), pl.exclude(CELL)
    )


def ena_table(events: pl.DataFrame, codes: list[str]) -> pl.DataFrame:
    """A row for each event in order, with a 0 or 1 column `code_NAME` for each code, as rENA reads it."""
    indicators = ((pl.col("code") == code).cast(pl.Int8).alias(f"code_{code}") for code in codes)
    return events.select(pl.exclude("code", "weight"), *indicators)


def tna_table(events: pl.DataFrame) -> pl.DataFrame:
    """A row for each sequence, with its codes in the columns T1, T2..., as tna and TraMineR read it."""
    about = [name for name in (*TASK, "condition") if name in events]
    sequences = events.group_by("sequence", maintain_order=True).agg(pl.col(about).first(), "code")
    steps = [f"T{step}" for step in range(1, max(sequences["code"].list.len()) + 1)]
    return sequences.with_columns(pl.col("code").list.to_struct(fields=steps)).unnest("code")

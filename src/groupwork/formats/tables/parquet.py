"""Reading a Parquet file, once its metadata shows that it is within the limits."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from groupwork.data.errors import InputError
from groupwork.formats.tables.limits import MAX_TABLE_CELLS, check_shape
from groupwork.formats.text import check_size

_SIZES = "SELECT sum(total_uncompressed_size), sum(num_values) FROM parquet_metadata(?)"


def read_parquet(data: bytes, name: str) -> pl.DataFrame:
    """The table with its own types, except that binary columns become text."""
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        schema = scan.collect_schema()
        check_shape(name, scan.select(pl.len()).collect().item(), len(schema))
        if not all(kind.is_numeric() or kind.is_temporal() for kind in schema.dtypes()):
            _check_unpacked_size(data, name)
        table = scan.with_columns(pl.col(pl.Binary).cast(pl.String, strict=False)).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise _unreadable(name) from None
    # A text is stored once, however many rows have it.
    sizes = (column.str.len_bytes().cast(pl.Int64).sum() for column in table if column.dtype == pl.String)
    check_size(f"{name}, unpacked,", int(sum(sizes)))
    return table


def _check_unpacked_size(data: bytes, name: str) -> None:
    """Texts and lists may be of any length. DuckDB reports their stated sizes, which Polars does not."""
    import duckdb

    with TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as database:
        (path := Path(folder, "table.parquet")).write_bytes(data)
        try:
            size, values = database.execute(_SIZES, [str(path)]).fetchall()[0]
        except duckdb.Error:
            raise _unreadable(name) from None
    check_size(f"{name}, unpacked,", size or 0)
    if (values or 0) > MAX_TABLE_CELLS:
        raise InputError(f"{name} holds {values:,} values; the limit is {MAX_TABLE_CELLS:,}. Split it up.")


def _unreadable(name: str) -> InputError:
    return InputError(f"{name} is not a Parquet file that can be read. Export it again.")

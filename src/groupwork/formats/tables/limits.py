"""How large a table may be."""

from groupwork.data.errors import InputError
from groupwork.data.words import count
from groupwork.formats.text import MAX_BYTES

MAX_ROWS, MAX_COLUMNS, MAX_TABLE_CELLS = 15_000_000, 5_000, 60_000_000
SPARSE_CELLS, MAX_CELLS_PER_BYTE = 2_000_000, 4


def check_shape(name: str, height: int, width: int, size: int = MAX_BYTES) -> None:
    """Refuse a table that is too large, or that spans far more cells than its file's `size` in bytes.

    Empty cells take memory too, so one stray cell far from the rest could fill it.
    """
    if height > MAX_ROWS or width > MAX_COLUMNS or height * width > MAX_TABLE_CELLS:
        raise InputError(
            f"{name} has {count(height, 'row')} and {count(width, 'column')}; the limits are "
            f"{MAX_COLUMNS:,} columns, {MAX_ROWS:,} rows and {MAX_TABLE_CELLS:,} cells. "
            "Split it up, or delete stray cells."
        )
    if height * width > max(SPARSE_CELLS, MAX_CELLS_PER_BYTE * size):
        raise InputError(
            f"{name} spans over {SPARSE_CELLS:,} cells, nearly all of them empty. "
            "Delete the stray cells far to the right or far down."
        )

"""Checks and conversions for the time column of a sensor's table."""

from datetime import UTC, datetime

import numpy as np

from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError

MAX_DAYS = 7
_YEAR_2001, _YEAR_2100 = 1e9, 4.1e9
_COARSE_S = 0.09
_MAX_RATE_HZ = 5000


def from_unix(seconds: float) -> datetime | None:
    """The UTC time of a Unix timestamp; None outside the years 2001 to 2100, where it cannot be one."""
    return datetime.fromtimestamp(seconds, UTC) if _YEAR_2001 < seconds < _YEAR_2100 else None


def check_times(t_s: Floats, rows: Floats, name: str) -> None:
    """Refuse a time far from the rest, and times that are rounded or too dense. `rows` numbers them."""
    known = np.unique(t_s[~np.isnan(t_s)])
    if len(known) and known[-1] / 2 - known[0] / 2 > MAX_DAYS * 43_200:
        stray = rows[np.nanargmax(np.abs(t_s / 2 - known[len(known) // 2] / 2))]
        raise InputError(
            f"{name}, row {stray}: this time makes the recording last over {MAX_DAYS} days, which is the "
            "limit. Correct or remove the row, or check the unit of time."
        )
    if 0 < 2 * len(known) < (~np.isnan(t_s)).sum() - 2 and (np.diff(known) > _COARSE_S).all():
        raise InputError(
            f"{name} has only {len(known):,} different times in {len(t_s):,} rows. A spreadsheet may have "
            "rounded them: use the file as the device wrote it."
        )
    if len(known) > 10 and np.median(np.diff(known)) < 1 / _MAX_RATE_HZ:
        raise InputError(
            f"{name} would hold over {_MAX_RATE_HZ:,} readings a second. Check the unit of time, and write "
            "the times without thousands separators."
        )

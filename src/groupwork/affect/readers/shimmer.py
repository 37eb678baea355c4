"""Shimmer exports from Consensys: a row of titles, a row of units, then calibrated readings."""

from pathlib import Path

import polars as pl

from groupwork.affect.sessions import CONDUCTANCE, Recording
from groupwork.data.errors import InputError
from groupwork.data.signal import ACCELERATION, Signal
from groupwork.formats.tables.reader import Sheet, column_key
from groupwork.formats.tables.timestamps import check_times, from_unix
from groupwork.formats.tables.values import parse_numbers


def _title_row(sheet: Sheet) -> int | None:
    for position, row in enumerate(sheet.top()[:20]):
        titles = " ".join(row).lower()
        if "timestamp" in titles and ("gsr" in titles or "shimmer" in titles):
            return position
    return None


def is_shimmer(sheet: Sheet) -> bool:
    return _title_row(sheet) is not None and not sheet.titles


def read_shimmer(sheet: Sheet, path: Path) -> list[Recording]:
    """Skin conductance (from resistance where there is none) and acceleration."""
    position = _title_row(sheet) or 0
    titles, *below = sheet.top()[position:]
    keys, units = (
        [column_key(title) for title in titles],
        [unit.lower() for unit in below[0]] if below else [],
    )

    def column(part: str, *accepted: str) -> int | None:
        """The position of the column whose title contains `part` and whose unit is one of those accepted."""
        found = [i for i, unit in enumerate(units) if part in keys[i] and unit in accepted]
        if len(found) > 1 and part != "timestamp":
            raise InputError(
                f"{sheet.name} holds {titles[found[0]]} and {titles[found[1]]}. Export one Shimmer to a file."
            )
        return next((i for i in found if "unix" in keys[i]), found[0] if found else None)

    columns = {
        "time": column("timestamp", "ms", "msecs"),
        "eda": column("conductance", "us", "µs", "μs", "usiemens"),
        "kohm": column("gsr", "kohms"),
    }
    for kind in ("ln", "wr"):  # The wide-range accelerometer, where there is one, does not clip at 2 g.
        axes = {axis: column(f"accel_{kind}_{axis}", "m/(s^2)", "m/(sec^2)") for axis in "xyz"}
        columns |= axes if None not in axes.values() else {}
    found = {name: i for name, i in columns.items() if i is not None}
    if "time" not in found or len(found) < 2:
        raise InputError(
            f"{sheet.name} lacks a timestamp in ms, or calibrated GSR or acceleration, with units in the row "
            "below the titles. Export it from Consensys as calibrated data with Unix timestamps."
        )
    table = (
        sheet.below(position)
        .slice(1)
        .select("_row", *(pl.nth(i + 1).alias(titles[i]) for i in found.values()))
    )
    table = parse_numbers(table, table.columns[1:], sheet.name).rename(
        {titles[i]: n for n, i in found.items()}
    )
    first = next(iter(table["time"].drop_nulls()), 0.0)
    t_s, signals = (table["time"] - first) / 1000, {}
    check_times(t_s.to_numpy(), table["_row"].to_numpy(), sheet.name)
    if "eda" in found or "kohm" in found:
        eda = table["eda"] if "eda" in found else 1000 / table["kohm"]
        signals["eda"] = Signal.of(t_s, {"eda": eda}, CONDUCTANCE, name=sheet.name)
    if "x" in found:
        signals["acc"] = Signal.of(t_s, table.select(*"xyz").to_dict(), ACCELERATION, name=sheet.name)
    return [Recording(path, "shimmer", signals, from_unix(first / 1000))]

"""One modality's table in an affect folder: `session`, `t_s`, then its channels."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl

from groupwork.affect.sessions import CONDUCTANCE, check_sessions
from groupwork.data.errors import InputError
from groupwork.data.signal import ACCELERATION, STANDARD_GRAVITY, Signal, check_readings
from groupwork.data.study import MAX_TASK_S
from groupwork.data.words import column_key, listing
from groupwork.formats.tables.name_column import unify_spelling
from groupwork.formats.tables.reader import read_sheets
from groupwork.formats.tables.values import parse_numbers, parse_times

MAX_CHANNELS = 150
KEYS = {"session": (), "t_s": ("time", "time_s", "seconds")}
_LABEL_COLUMNS = {"label", "truth", "predicted"}
_NOT_CHANNELS = {"row", "session", "t_s", "subject", "person", "student", "participant", "observer"}
_CONDUCTANCE_TITLES = {"eda", "eda_us", "gsr_us"}
_CLOCK_STEPS, _MAX_STACKED_RECORDINGS = 20, 5


def with_checked_times(table: pl.DataFrame, name: str) -> pl.DataFrame:
    """The table with `t_s` in seconds. A row with no session or time, or a time beyond a day, is refused."""
    table = parse_times(table, ["t_s"], name).with_columns(unify_spelling(table["session"]))
    check_sessions(table["session"].rle().struct.field("value").n_unique(), name)
    for column in ("session", "t_s"):
        if table[column].null_count():
            row = table.filter(pl.col(column).is_null())["_row"][0]
            raise InputError(f'{name}, row {row}: "{column}" is empty. Fill it in or remove the row.')
    for row, t_s in table.select("_row", "t_s").filter(pl.col("t_s").abs() > MAX_TASK_S).head(1).rows():
        raise InputError(
            f'{name}, row {row}: {t_s:.10g} in "t_s" is more than a day. Give seconds from the '
            "session's start."
        )
    return table


def read_modality(path: Path, notes: list[str]) -> dict[str, Signal]:
    """Each session's signal. What is left out is added to `notes`."""
    sheets = read_sheets(path)
    if not any(sheet.header(KEYS, [key]) is not None for sheet in sheets for key in KEYS):
        notes.append(f"{path.name} is not used: a sensor table has the columns session and t_s.")
        return {}
    sheet = next((sheet for sheet in sheets if sheet.header(KEYS, list(KEYS)) is not None), sheets[0])
    table = sheet.table(KEYS, list(KEYS), others=True)
    if label_columns := [title for title in table.columns if column_key(title) in _LABEL_COLUMNS]:
        notes.append(f'{path.name} is not used: its column "{label_columns[0]}" would give the labels away.')
        return {}
    titles = [title for title in table.columns if column_key(title) not in _NOT_CHANNELS]
    if text_columns := [t for t in titles if table[t].dtype == pl.String and _is_text(table[t])]:
        notes.append(f"{path.name}: left out {listing(text_columns)}, which holds no numbers.")
    titles = [title for title in titles if title not in text_columns]
    if len(table) and column_key(str(table["session"][-1])) in ("total", "totals", "sum"):
        table = table.head(-1)
    if len(titles) > MAX_CHANNELS:
        raise InputError(
            f"{path.name} has {len(titles):,} channels; the limit is {MAX_CHANNELS}. Remove some."
        )
    table = parse_numbers(with_checked_times(table, path.name), titles, path.name)
    parts = [_sorted_by_time(part, titles, path.name) for part in table.partition_by("session")]
    if clocks := [
        title for title in titles if not _is_conductance(title) and _is_clock([part[title] for part in parts])
    ]:
        notes.append(
            f"{path.name}: left out {listing(clocks)}, which only ever rises or falls, as a clock does."
        )
    kept = [title for title in titles if title not in clocks]
    return {part["session"][0]: signal for part in parts if (signal := _signal(part, kept, path.name))}


def _sorted_by_time(part: pl.DataFrame, titles: list[str], name: str) -> pl.DataFrame:
    """One session's rows by time. Two recordings under one name are refused, as they would be blended."""
    if part["t_s"].is_sorted():
        return part
    runs = part.with_columns(_run=(pl.col("t_s").diff() < 0).fill_null(False).cum_sum())
    if runs["_run"][-1] >= _MAX_STACKED_RECORDINGS:  # The rows are merely out of order.
        return part.sort("t_s")
    runs = runs.filter(pl.len().over("_run") >= _CLOCK_STEPS)
    for title in titles:  # Channels may be stacked one below another, and a copy of a recording is harmless.
        spans = (
            runs.drop_nulls(title)
            .group_by("_run")
            .agg(pl.col("_row").first(), start=pl.min("t_s"), end=pl.max("t_s"), mean=pl.mean(title))
        )
        spans = spans.unique(["start", "end", "mean"]).sort("start", "_row")
        overlap = pl.min_horizontal("end", pl.col("end").cum_max().shift().fill_null(-np.inf)) - pl.col(
            "start"
        )
        for row in spans.filter(overlap > 0.5 * (pl.col("end") - pl.col("start")))["_row"].head(1):
            raise InputError(
                f'{name}, row {row}: session "{part["session"][0]}" goes over the same seconds again, as if '
                "from two recordings. Give each a name that differs by more than letter case."
            )
    return part.sort("t_s")


def _is_text(column: pl.Series) -> bool:
    """Whether a column has values, and none of them begins with a number."""
    return bool(column.count()) and not column.str.contains(r"^\W*\d").any()


def _is_clock(of_sessions: list[pl.Series]) -> bool:
    """Whether a column only ever rises or only falls, as a frame number or a battery's charge does."""
    rises = falls = 0
    for column in of_sessions:
        steps = column.drop_nulls().diff()
        rises, falls = rises + int((steps > 0).sum()), falls + int((steps < 0).sum())
        if rises and falls:
            return False
    return rises + falls >= _CLOCK_STEPS


def _signal(part: pl.DataFrame, titles: list[str], name: str) -> Signal | None:
    """One session's rows as a signal, or None if it has no readings.

    Rows with no reading are kept, since they show where a tracker had lost the person.
    """
    titles = [title for title in titles if part[title].null_count() < len(part)]
    if not titles:
        return None
    if (np.diff(part["t_s"].to_numpy()) == 0).any():
        part = part.group_by("t_s", maintain_order=True).agg(pl.col(titles).mean())
    channels, units, values = [], [], np.empty((len(part), len(titles)), order="F")
    for j, title in enumerate(titles):
        channel, unit, factor = _channel_and_unit(title)
        channels.append(title if channel in channels else channel)
        units.append(unit)
        values[:, j] = part[title].to_numpy() * factor
    check_readings(values, name)
    return Signal(part["t_s"].to_numpy(), values, tuple(channels), tuple(units))


def _is_conductance(title: str) -> bool:
    """Whether a column is skin conductance in µS. Outside Unicode, the µ may be read as any other letter."""
    return column_key(re.sub(r"[^\0-\x7f](?=[sS])", "u", title)) in _CONDUCTANCE_TITLES


def _channel_and_unit(title: str) -> tuple[str, str, float]:
    """A column's name and unit as the readers of raw files give them, and the factor to that unit."""
    key = column_key(title)
    if _is_conductance(title):
        return "eda", CONDUCTANCE, 1.0
    if key in ("x_g", "y_g", "z_g"):
        return key[0], ACCELERATION, STANDARD_GRAVITY
    return key or title, "", 1.0


def modality_table(signals: Mapping[str, Signal]) -> pl.DataFrame:
    """One modality's signals, by session, as the table that `read_modality` reads."""
    return pl.concat((_session_rows(session, signal) for session, signal in signals.items()), how="diagonal")


def _session_rows(session: str, signal: Signal) -> pl.DataFrame:
    titles = [
        f"{c}_us" if unit == CONDUCTANCE else c for c, unit in zip(signal.channels, signal.units, strict=True)
    ]
    values = pl.DataFrame(signal.values, titles, orient="row").fill_nan(None)
    return values.select(pl.lit(session).alias("session"), pl.Series("t_s", signal.t_s), pl.all())

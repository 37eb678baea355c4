"""Affectiva Q-Sensor logs: a header with the rate and start time, then rows with no times."""

import re
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import polars as pl

from groupwork.affect.sessions import CONDUCTANCE, Recording
from groupwork.data.errors import InputError
from groupwork.data.signal import ACCELERATION, STANDARD_GRAVITY, Signal
from groupwork.formats.tables.reader import WORKBOOKS, Sheet
from groupwork.formats.tables.values import parse_numbers
from groupwork.formats.text import read_text

_HEADER_ROWS = 20
_TITLES = {"x": "x-axis", "y": "y-axis", "z": "z-axis", "temperature": "celsius", "eda": "eda"}
_START = r"start time: *(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)(?: *offset: *([+-]?\d\d?)(?::?(\d\d))?)?"


def _header_lines(sheet: Sheet) -> list[str]:
    """The first rows as lower-case text, with "|" between cells."""
    return ["|".join(filter(None, row)).casefold() for row in sheet.top()[:_HEADER_ROWS]]


def is_qsensor(sheet: Sheet) -> bool:
    return any(line.startswith("log file created by q") for line in _header_lines(sheet))


def read_qsensor(sheet: Sheet, path: Path) -> list[Recording]:
    """Skin conductance, acceleration and temperature, timed by the header's rate."""
    lines = _header_lines(sheet)
    header = "\n".join(lines)
    rate, title_rows = (
        re.search(r"sampling rate: *([1-9]\d{0,3})\b", header),
        [i for i, s in enumerate(lines) if "z-axis" in s],
    )
    if not rate or not title_rows or not all(title in lines[title_rows[0]] for title in _TITLES.values()):
        raise InputError(
            f"{sheet.name} lacks the Q-Sensor's sampling rate or its line of column titles. Export it again."
        )
    titles = lines[title_rows[0]].split("|")
    columns = {name: next(i for i, t in enumerate(titles) if title in t) for name, title in _TITLES.items()}
    last = title_rows[0] + any(
        line.startswith("---") for line in lines[title_rows[0] + 1 : title_rows[0] + 2]
    )
    if len(sheet.cells) <= last + 1 or sheet.cells.width <= max(columns.values()) + 1:
        raise InputError(f"{sheet.name} holds no readings. Check that the sensor was switched on.")
    table = sheet.cells.slice(last + 1).select("_row", *(pl.nth(i + 1).alias(n) for n, i in columns.items()))
    table = parse_numbers(table, list(columns), sheet.name)
    t_s = np.arange(len(table)) / int(rate[1])
    # A row of bare commas is a press of the button, and takes no time. An empty line is neither.
    pressed = np.diff(rows := table["_row"].to_numpy()) > 1
    if pressed.any() and path.suffix.lower() not in WORKBOOKS:
        written = np.cumsum([bool(line.strip()) for line in read_text(path).split("\n")])
        pressed = np.diff(written[rows.clip(max=len(written)) - 1]) > 1
    marks = t_s[1:][pressed]
    signals = {
        "eda": Signal.of(t_s, {"eda": table["eda"]}, CONDUCTANCE, name=sheet.name),
        "acc": Signal.of(
            t_s, {axis: table[axis] * STANDARD_GRAVITY for axis in "xyz"}, ACCELERATION, name=sheet.name
        ),
        "temperature": Signal.of(t_s, {"temperature": table["temperature"]}, "°C", name=sheet.name),
    }
    return [Recording(path, "q-sensor", signals, _started_at(header), marks_s=tuple(marks.tolist()))]


def _started_at(header: str) -> datetime | None:
    """The header's start time, with its offset from UTC if it gives one."""
    if not (found := re.search(_START, header)):
        return None
    day, hours, minutes = found.groups()
    try:
        if hours is None:
            return datetime.fromisoformat(day)
        offset = timedelta(hours=abs(int(hours)), minutes=int(minutes or 0))
        return datetime.fromisoformat(day).replace(tzinfo=timezone(-offset if hours[0] == "-" else offset))
    except ValueError:
        return None

"""Dates as people and spreadsheets write them, turned into ISO dates where only one reading fits."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import product

from groupwork.data.study import ISO_DATE

_READINGS = [
    ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", *own]
    for own in (["%d %m %Y", "%d %m %y"], ["%m %d %Y", "%m %d %y"])
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def iso_dates(texts: Iterable[str]) -> dict[str, str]:
    """The ISO form of each text that is not one yet. Nothing if day and month cannot be told apart."""
    typed = {text for text in texts if not re.match(ISO_DATE, text)}
    readings = [{text: iso for text in typed if (iso := _iso(text, days))} for days in _READINGS]
    if any(re.match(r"\d+\.\d+\.", text) for text in typed):  # Nobody who writes dots puts the month first.
        return readings[0]
    fullest = [reading for reading in readings if len(reading) == max(map(len, readings))]
    return fullest[0] if fullest[0] == fullest[-1] else {}


def _iso(text: str, days: list[str]) -> str | None:
    if re.fullmatch(r"[3-6]\d{4}(\.\d+)?", text):  # A spreadsheet's count of days.
        when = datetime(1899, 12, 30) + timedelta(seconds=round(float(text) * 86_400))
        return when.isoformat() if "." in text else when.date().isoformat()
    words = re.sub(r"[ ,./-]+", " ", text[:50])
    for day, time in product(days, _TIMES[1:] if ":" in words else _TIMES[:1]):
        with suppress(ValueError):
            when = datetime.strptime(words, day + time)
            return when.isoformat() if time else when.date().isoformat()
    return None

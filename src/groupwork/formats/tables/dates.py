"""Dates as people and spreadsheets write them, turned into ISO dates where only one reading fits."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import product

from groupwork.data.study import ISO_DATE

_DATE_FORMATS = [
    ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", *own]
    for own in (["%d %m %Y", "%d %m %y"], ["%m %d %Y", "%m %d %y"])
]
_TIME_FORMATS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def iso_dates(texts: Iterable[str]) -> dict[str, str]:
    """From each text that is not yet an ISO date to its ISO form.

    The whole column is read both day first and month first, and the order that fits more texts wins. If both
    fit equally and disagree, the result is empty.
    """
    typed = {text for text in texts if not re.match(ISO_DATE, text)}
    readings = [
        {text: iso for text in typed if (iso := _parse_date(text, formats))} for formats in _DATE_FORMATS
    ]
    if any(re.match(r"\d+\.\d+\.", text) for text in typed):  # Nobody who writes dots puts the month first.
        return readings[0]
    best = [reading for reading in readings if len(reading) == max(map(len, readings))]
    return best[0] if best[0] == best[-1] else {}


def _parse_date(text: str, formats: list[str]) -> str | None:
    """The ISO form of one text under the first of the formats that fits; None if none does."""
    if re.fullmatch(r"[3-6]\d{4}(\.\d+)?", text):  # A spreadsheet's count of days.
        when = datetime(1899, 12, 30) + timedelta(seconds=round(float(text) * 86_400))
        return when.isoformat() if "." in text else when.date().isoformat()
    words = re.sub(r"[ ,./-]+", " ", text[:50])
    for day, time in product(formats, _TIME_FORMATS[1:] if ":" in words else _TIME_FORMATS[:1]):
        with suppress(ValueError):
            when = datetime.strptime(words, day + time)
            return when.isoformat() if time else when.date().isoformat()
    return None

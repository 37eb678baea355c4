"""Spans and lengths of time, worded for sentences."""

from groupwork.data.words import clock, count


def stretch(start_s: float, end_s: float) -> str:
    """A span of time, such as "01:00 to 03:30"."""
    return f"{clock(start_s)} to {clock(end_s)}"


def length(seconds: float) -> str:
    """A length of time, rounded as people say it: "2.5 minutes" or "40 seconds"."""
    if seconds < 55:
        return count(max(round(seconds), 1), "second")
    return count(round(seconds / 30) / 2, "minute")

"""Putting raw recordings into sessions, and each session's recordings on one clock."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from groupwork.affect.readers.skeleton import USUAL_FPS
from groupwork.data.errors import Faults, InputError, choose
from groupwork.data.sessions import Recording, Sessions
from groupwork.data.signal import Signal
from groupwork.data.study import MAX_TASK_S
from groupwork.data.words import listing, natural_key, normalise_name

EVERY = ""
# Times worked out from a start and a rate drift a little, so one file can run just into the next.
MAX_OVERLAP_S = 1.0
MARKS = {"session": pl.String, "t_s": pl.Float64}
Value = TypeVar("Value")


@dataclass(frozen=True)
class Placing:
    """What the user says of whose files are whose and when they began. The key `EVERY` stands for all.

    `sessions` and `offsets` go by a file's or folder's name; an offset is the session's time at which that
    recording began. `starts` goes by session: the time of day of its second 0, when the observers began.
    `together` says that whatever has no time of day began at second 0.
    """

    sessions: Mapping[str, str] = field(default_factory=dict)
    starts: Mapping[str, datetime] = field(default_factory=dict)
    offsets: Mapping[str, float] = field(default_factory=dict)
    together: bool = False


def align(
    recordings: Sequence[Recording],
    observations: pl.DataFrame,
    began: Mapping[str, datetime],
    placing: Placing,
) -> tuple[Sessions, pl.DataFrame]:
    """The sessions, and their button presses. Clocks that cannot be matched are refused, not guessed.

    `began` has the time of day of second 0, by folded session, where the observers' files tell it.
    """
    for key in (*placing.sessions, *placing.offsets):
        if key != EVERY and not any(_is_within(recording.path, key) for recording in recordings):
            raise InputError(
                f'No recording is called "{key}" or lies in a folder of that name. Check the name.'
            )
    observed = {normalise_name(name): name for name in observations["session"].unique()}
    spelling, members = dict(observed), dict[str, list[Recording]]()
    for recording in recordings:
        name = _given(recording.path, placing.sessions) or _session(recording, observed)
        members.setdefault(spelling.setdefault(normalise_name(name), name), []).append(recording)
    starts = {
        key and choose(key, spelling.values(), "a session"): start for key, start in placing.starts.items()
    }
    signals, marks, notes, faults = {}, [], [], Faults()
    for session in sorted(members, key=natural_key):
        with faults.gather():
            own, watched = members[session], normalise_name(session) in observed
            start = starts.get(session, starts.get(EVERY))
            offsets = _offsets(session, own, start, began.get(normalise_name(session)), watched, placing)
            marks += [(session, t + offsets[r]) for r in own if r in offsets for t in r.marks_s]
            if found := _joined(session, offsets):
                signals[session] = found
            if any(recording.guessed_rate for recording in own):
                notes.append(
                    f"Frames with no times were taken at {USUAL_FPS:g} a second; change that with --fps."
                )
    faults.raise_any()
    for names, lack in (
        (set(observed.values()) - set(signals), "is no recording"),
        (set(signals) - set(observed.values()), "are no observations"),
    ):
        if names and signals and observed:
            notes.append(
                f"There {lack} of {listing(sorted(names, key=natural_key))}. Match files to students with "
                "--session FILE=NAME."
            )
    return Sessions(signals, observations, tuple(notes)), pl.DataFrame(marks, MARKS, orient="row")


def _is_within(path: Path, key: str) -> bool:
    if not Path(key).parts:
        return False
    return any(place.match(key) or place.stem == key for place in (path, *path.parents))


def _given(path: Path, by_name: Mapping[str, Value]) -> Value | None:
    keys = sorted(
        (key for key in by_name if key != EVERY and _is_within(path, key)),
        key=lambda key: not path.match(key),
    )
    return by_name[keys[0]] if keys else by_name.get(EVERY)


def _session(recording: Recording, observed: Mapping[str, str]) -> str:
    """The observed student whom the file, or the folder nearest it, is named after; else its own name."""
    own, path = recording.session or recording.path.stem, recording.path
    places = (
        [own]
        if recording.session and recording.format.startswith("kinect")
        else [own, path.stem, *(p.name for p in path.parents[:2])]
    )
    for place in map(normalise_name, places):
        named = [
            key
            for key in observed
            if key in place and re.search(rf"(?<![^\W_]){re.escape(key)}(?![^\W_])", place)
        ]
        if len(named := [key for key in named if not any(key in other != key for other in named)]) == 1:
            return observed[named[0]]
    return own


def _offsets(
    session: str,
    recordings: list[Recording],
    start: datetime | None,
    began: datetime | None,
    watched: bool,
    placing: Placing,
) -> dict[Recording, float]:
    """The session's time at which each recording's clock read 0."""
    given = {r: offset for r in recordings if (offset := _given(r.path, placing.offsets)) is not None}
    dated = {r: r.started_at for r in recordings if r.started_at and r not in given}
    undated = [r for r in recordings if r.signals and r not in given and r not in dated]
    sensors = [r for r in recordings if r.signals]
    if (watched or len(sensors) > 1) and (guessed := [r for r in sensors if r.guessed_rate]):
        raise InputError(
            f"The frames of {_names(guessed)} have no times. Give the video's frame rate with --fps."
        )
    if not placing.together:
        if undated and (watched or len(sensors) > 1):
            raise InputError(
                f'Session "{session}": {_names(undated)} does not say when it began. Give the '
                "session's time "
                f'then, as in --offset "{undated[0].path.name}=12.5", or --together if all began at once.'
            )
        if not (start or began) and any(r.signals for r in dated) and (watched or given):
            example = next(iter(dated.values())).isoformat(timespec="seconds")
            raise InputError(
                f'Session "{session}": the time of day at which it began is needed to line up '
                f"{_names(dated)}. Give it, as in --start {example}, or --together if all began at once."
            )
    times = _comparable(session, dated, start, began)
    zero = times.pop(None, None) or min((t for r, t in times.items() if r and r.signals), default=None)
    placed = {r: (t - zero).total_seconds() for r, t in times.items() if r and zero}
    return placed | given | dict.fromkeys(undated, 0.0)


def _comparable(
    session: str, dated: Mapping[Recording, datetime], start: datetime | None, began: datetime | None
) -> dict[Recording | None, datetime]:
    """A time with no zone is local, and takes the zone of the given start or of a device that knows it."""
    times: dict[Recording | None, datetime] = {None: zero} if (zero := start or began) else {}
    times.update(dated.items())
    if len({time.tzinfo is None for time in times.values()}) < 2:
        return times
    local = [start, *(time for recording, time in dated.items() if recording.format == "q-sensor")]
    zone = next((time.tzinfo for time in local if time and time.tzinfo), None)
    if zone is None:
        raise InputError(
            f'Session "{session}" mixes local times with UTC. Give --start with its time zone, as in '
            "2024-05-01T09:30:00+02:00."
        )
    return {r: time if time.tzinfo else time.replace(tzinfo=zone) for r, time in times.items()}


def _joined(session: str, offsets: Mapping[Recording, float]) -> dict[str, Signal]:
    """One signal for each modality. A device that stopped and began again leaves a gap."""
    parts: dict[str, list[tuple[Recording, Signal]]] = {}
    for recording, offset in offsets.items():
        for modality, signal in recording.signals.items():
            if signal.restarts_s:
                raise InputError(
                    f"The clock of {recording.path.name} starts again part-way, so the rest cannot be "
                    "placed. Split the file there."
                )
            if not np.abs(signal.t_s[[0, -1]] + offset).max() <= MAX_TASK_S:
                raise InputError(
                    f'{recording.path.name} runs more than a day from the start of session "{session}". '
                    "Check --start and --offset, or give it a session of its own."
                )
            parts.setdefault(modality, []).append((recording, replace(signal, t_s=signal.t_s + offset)))
    joined = {}
    for modality, listed in parts.items():
        listed.sort(key=lambda part: part[1].t_s[0])
        for (one, before), (other, after) in pairwise(listed):
            if after.t_s[0] <= max(before.t_s[-1] - MAX_OVERLAP_S, before.t_s[0]) or (
                before.channels,
                before.units,
            ) != (
                after.channels,
                after.units,
            ):
                raise InputError(
                    f'{one.path} and {other.path} both give {modality} for session "{session}", and overlap '
                    "or differ in kind. Leave one out, or give it its own session with --session FILE=NAME."
                )
        t_s, values = np.concatenate([s.t_s for _, s in listed]), np.vstack([s.values for _, s in listed])
        rising = np.diff(np.maximum.accumulate(t_s), prepend=-np.inf) > 0
        joined[modality] = replace(listed[0][1], t_s=t_s[rising], values=values[rising])
    return joined


def _names(recordings: Iterable[Recording]) -> str:
    return listing(dict.fromkeys(recording.path.name for recording in recordings), 3)

"""Assigning raw recordings to sessions, and putting each session's recordings on one clock."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from groupwork.affect.readers.skeleton import DEFAULT_FPS
from groupwork.affect.sessions import Recording, Sessions
from groupwork.data.errors import Faults, InputError, choose
from groupwork.data.signal import Signal
from groupwork.data.study import MAX_TASK_S
from groupwork.data.words import listing, natural_key, normalise_name

FOR_ALL = ""
# Times worked out from a start and a rate drift a little, so one file can run just into the next.
MAX_OVERLAP_S = 1.0
MARKS = {"session": pl.String, "t_s": pl.Float64}
Value = TypeVar("Value")


@dataclass(frozen=True)
class AlignmentOptions:
    """What the user says about which session a file belongs to and when it began.

    In each mapping, the key `FOR_ALL` gives the value for everything that is not named.

    Attributes:
        sessions: By a file's or folder's name, its session.
        starts: By session, the time of day of its second 0, when the observers began.
        offsets: By a file's or folder's name, the session's time at which that recording began.
        together: Whether whatever has no time of day began at second 0.
    """

    sessions: Mapping[str, str] = field(default_factory=dict)
    starts: Mapping[str, datetime] = field(default_factory=dict)
    offsets: Mapping[str, float] = field(default_factory=dict)
    together: bool = False


def align(
    recordings: Sequence[Recording],
    observations: pl.DataFrame,
    observers_began: Mapping[str, datetime],
    options: AlignmentOptions,
) -> tuple[Sessions, pl.DataFrame]:
    """The sessions, and a table of their button presses. Clocks that cannot be matched are refused.

    `observers_began` has the time of day of second 0, by normalised session name, where HART's files tell it.
    """
    for key in (*options.sessions, *options.offsets):
        if key != FOR_ALL and not any(_path_matches(recording.path, key) for recording in recordings):
            raise InputError(
                f'No recording is called "{key}" or lies in a folder of that name. Check the name.'
            )
    observed = {normalise_name(name): name for name in observations["session"].unique()}
    spelling, by_session = dict(observed), dict[str, list[Recording]]()
    for recording in recordings:
        name = _option_for(recording.path, options.sessions) or _session_name(recording, observed)
        by_session.setdefault(spelling.setdefault(normalise_name(name), name), []).append(recording)
    starts = {
        key and choose(key, spelling.values(), "a session"): start for key, start in options.starts.items()
    }
    signals, marks, notes, faults = {}, [], [], Faults()
    for session in sorted(by_session, key=natural_key):
        with faults.gather():
            own, has_observers = by_session[session], normalise_name(session) in observed
            start = starts.get(session, starts.get(FOR_ALL))
            offsets = _offsets(
                session, own, start, observers_began.get(normalise_name(session)), has_observers, options
            )
            marks += [(session, t + offsets[r]) for r in own if r in offsets for t in r.marks_s]
            if found := _join_modalities(session, offsets):
                signals[session] = found
            if any(recording.guessed_rate for recording in own):
                notes.append(
                    f"Frames with no times were taken at {DEFAULT_FPS:g} a second; change that with --fps."
                )
    faults.raise_any()
    for names, problem in (
        (set(observed.values()) - set(signals), "is no recording"),
        (set(signals) - set(observed.values()), "are no observations"),
    ):
        if names and signals and observed:
            notes.append(
                f"There {problem} of {listing(sorted(names, key=natural_key))}. Match files to students with "
                "--session FILE=NAME."
            )
    return Sessions(signals, observations, tuple(notes)), pl.DataFrame(marks, MARKS, orient="row")


def _path_matches(path: Path, key: str) -> bool:
    """Whether `key` names this file or a folder above it, by name, stem or glob pattern."""
    if not Path(key).parts:
        return False
    return any(candidate.match(key) or candidate.stem == key for candidate in (path, *path.parents))


def _option_for(path: Path, by_name: Mapping[str, Value]) -> Value | None:
    """The option's value for this file: one that names it, else one for its folder, else the one for all."""
    keys = sorted(
        (key for key in by_name if key != FOR_ALL and _path_matches(path, key)),
        key=lambda key: not path.match(key),
    )
    return by_name[keys[0]] if keys else by_name.get(FOR_ALL)


def _session_name(recording: Recording, observed: Mapping[str, str]) -> str:
    """The observed student who is named in the file's name or its two nearest folders; else its own name."""
    own, path = recording.session or recording.path.stem, recording.path
    candidates = (
        [own]
        if recording.session and recording.format.startswith("kinect")
        else [own, path.stem, *(p.name for p in path.parents[:2])]
    )
    for candidate in map(normalise_name, candidates):
        named = [
            key
            for key in observed
            if key in candidate and re.search(rf"(?<![^\W_]){re.escape(key)}(?![^\W_])", candidate)
        ]
        if len(named := [key for key in named if not any(key in other != key for other in named)]) == 1:
            return observed[named[0]]
    return own


def _offsets(
    session: str,
    recordings: list[Recording],
    start: datetime | None,
    observers_began: datetime | None,
    has_observers: bool,
    options: AlignmentOptions,
) -> dict[Recording, float]:
    """The session's time at which each recording's clock read 0."""
    given = {r: offset for r in recordings if (offset := _option_for(r.path, options.offsets)) is not None}
    dated = {r: r.started_at for r in recordings if r.started_at and r not in given}
    undated = [r for r in recordings if r.signals and r not in given and r not in dated]
    sensors = [r for r in recordings if r.signals]
    if (has_observers or len(sensors) > 1) and (guessed := [r for r in sensors if r.guessed_rate]):
        raise InputError(
            f"The frames of {_file_names(guessed)} have no times. Give the video's frame rate with --fps."
        )
    if not options.together:
        if undated and (has_observers or len(sensors) > 1):
            raise InputError(
                f'Session "{session}": {_file_names(undated)} does not say when it began. Give the '
                "session's time "
                f'then, as in --offset "{undated[0].path.name}=12.5", or --together if all began at once.'
            )
        if not (start or observers_began) and any(r.signals for r in dated) and (has_observers or given):
            example = next(iter(dated.values())).isoformat(timespec="seconds")
            raise InputError(
                f'Session "{session}": the time of day at which it began is needed to line up '
                f"{_file_names(dated)}. Give it, as in --start {example}, or --together if all began at once."
            )
    times = _in_one_time_zone(session, dated, start, observers_began)
    zero = times.pop(None, None) or min((t for r, t in times.items() if r and r.signals), default=None)
    placed = {r: (t - zero).total_seconds() for r, t in times.items() if r and zero}
    return placed | given | dict.fromkeys(undated, 0.0)


def _in_one_time_zone(
    session: str,
    dated: Mapping[Recording, datetime],
    start: datetime | None,
    observers_began: datetime | None,
) -> dict[Recording | None, datetime]:
    """The recordings' start times, and under the key None the session's, in a form that can be subtracted.

    A time with no zone is local, and takes the zone of the given start or of a device that knows it.
    """
    times: dict[Recording | None, datetime] = {None: zero} if (zero := start or observers_began) else {}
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


def _join_modalities(session: str, offsets: Mapping[Recording, float]) -> dict[str, Signal]:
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


def _file_names(recordings: Iterable[Recording]) -> str:
    return listing(dict.fromkeys(recording.path.name for recording in recordings), 3)

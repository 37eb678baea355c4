"""Reading raw sensor files and field observations, and aligning them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from groupwork.affect.importing.alignment import FOR_ALL, AlignmentOptions, align
from groupwork.affect.importing.imported import Imported
from groupwork.affect.importing.observation_times import gather_observations
from groupwork.affect.importing.observers import merge_observers
from groupwork.affect.readers.devices import FORMATS, read_sensor_files
from groupwork.affect.readers.skeleton import SkeletonOptions
from groupwork.data.errors import InputError
from groupwork.data.study import MAX_TASK_S
from groupwork.data.words import listing
from groupwork.formats.study.source import File


def import_files(
    files: File | Sequence[File],
    *,
    session: str | Mapping[str, str] | None = None,
    start: str | datetime | Mapping[str, str | datetime] | None = None,
    offset: float | Mapping[str, float] | None = None,
    together: bool = False,
    fps: float | None = None,
    joints: Mapping[str, str] | None = None,
    person: int | None = None,
) -> Imported:
    """Read raw sensor files and observers' files, and put each session's on one clock.

    Args:
        files: Files, or folders to search at any depth. docs/affect.md lists the formats.
        session: The session of all recordings, or of each by its file's or folder's name.
        start: The time of day at which the observers began, for all sessions or for each.
        offset: The session's time in seconds at which a file began, for all files or for each.
        together: Whatever has no time of day began with the session.
        fps: Frames a second, for skeletons whose frames have no times.
        joints: The recorder's name or number for "head", "top_skull" or "center_shoulder".
        person: Whom to follow in OpenPose frames, counting from 1 at the left.

    Returns:
        The sessions with their coverage and the observers' agreement. Nothing is written until `save`.

    Example:
        >>> affect.import_files("raw", together=True).save("data")
    """
    paths = [Path(files)] if isinstance(files, str | PathLike) else [Path(file) for file in files]
    raw = read_sensor_files(paths, SkeletonOptions(fps, joints or {}, person))
    unreadable = [path for path in raw.unknown if path in paths]
    if unreadable or not (raw.observed or any(recording.signals for recording in raw.recordings)):
        raise InputError(
            f"There are no {FORMATS} readings in {listing(map(str, unreadable or paths))}. Check the files "
            "with `groupwork inspect`."
        )
    starts = {name: _parse_time(time) for name, time in _by_name(start).items()}
    options = AlignmentOptions(_by_name(session), starts, _by_name(offset), together)
    if too_large := [seconds for seconds in options.offsets.values() if not abs(seconds) <= MAX_TASK_S]:
        raise InputError(f"--offset must be a number of seconds within a day, not {too_large[0]:g}.")
    observed, began = gather_observations(raw.observed, options)
    merged = merge_observers(observed)
    observer_files = {name for part in raw.observed for name in (part.path.name, part.path.stem)}
    options = replace(options, offsets={k: s for k, s in options.offsets.items() if k not in observer_files})
    sessions, marks = align(raw.recordings, merged.observations, began, options)
    notes = [
        *merged.notes,
        *(note for part in raw.observed for note in part.notes),
        *(
            note
            for r in raw.recordings
            for notes in (r.notes, *(s.notes for s in r.signals.values()))
            for note in notes
        ),
        *sessions.notes,
    ]
    if raw.unknown:
        notes.append(f"Not read, as they are in no known format: {listing(p.name for p in raw.unknown)}.")
    return Imported(replace(sessions, notes=tuple(dict.fromkeys(notes))), merged, observed, marks)


def _by_name(given: Any) -> dict[str, Any]:
    """An option as a mapping by name. A single value holds for all."""
    return dict(given) if isinstance(given, Mapping) else {} if given is None else {FOR_ALL: given}


def _parse_time(time: str | datetime) -> datetime:
    try:
        return datetime.fromisoformat(time.strip()) if isinstance(time, str) else time
    except ValueError:
        raise InputError(f'"{time}" is not a date and time. Write it as 2024-05-01T09:30:00+02:00.') from None

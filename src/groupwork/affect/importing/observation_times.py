"""Moving the times in observers' files onto their sessions' clocks."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import polars as pl

from groupwork.affect.importing.alignment import FOR_ALL, AlignmentOptions
from groupwork.affect.readers.bromp import ObservationFile
from groupwork.affect.sessions import OBSERVATIONS
from groupwork.data.errors import InputError
from groupwork.data.words import normalise_name
from groupwork.formats.tables.name_column import unify_spelling

MAX_SHIFT_S = 12 * 3600


def gather_observations(
    files: Sequence[ObservationFile], options: AlignmentOptions
) -> tuple[pl.DataFrame, dict[str, datetime]]:
    """Every observer's rows, and the time of day of second 0 in the sessions whose files tell it.

    Each HART file counts from its own start, so two observers' times match only once both are moved.
    """
    folders: defaultdict[str, set[Path]] = defaultdict(set)
    sessions: defaultdict[str, list[tuple[ObservationFile, pl.DataFrame]]] = defaultdict(list)
    for file in files:
        folders[file.path.stem].add(file.path.resolve().parent)
    for file in files:
        rows = file.rows
        if len(folders[file.path.stem]) > 1:  # Observers with files of one name are told apart by folder.
            rows = rows.with_columns(
                pl.col("observer").replace(file.path.stem, file.path.resolve().parent.name)
            )
        for part in rows.partition_by("session"):
            sessions[normalise_name(part["session"][0])].append((file, part))
    starts = {normalise_name(name): start for name, start in options.starts.items()}
    parts, began = [pl.DataFrame(schema=OBSERVATIONS)], {}
    for session, own in sessions.items():
        dated = [
            file.started_at for file, _ in own if file.started_at and _given_offset(file, options) is None
        ]
        start = starts.get(session, starts.get(FOR_ALL))
        if dated and start is None:
            began[session] = min(dated)
        for file, part in own:
            shift_s = _shift_s(file, part["session"][0], start, began.get(session), options)
            parts.append(part.with_columns(pl.col("t_s") + shift_s))
    rows = pl.concat(parts, how="diagonal")
    return rows.with_columns(unify_spelling(rows[c]) for c in ("session", "observer") if c in rows), began


def _given_offset(file: ObservationFile, options: AlignmentOptions) -> float | None:
    """The user's --offset for this file, if there is one."""
    return options.offsets.get(file.path.name, options.offsets.get(file.path.stem))


def _shift_s(
    file: ObservationFile,
    session: str,
    start: datetime | None,
    began: datetime | None,
    options: AlignmentOptions,
) -> float:
    """The session's time at which the file's own clock read 0."""
    if (offset := _given_offset(file, options)) is not None:
        return offset
    zero, name = start or began, file.path.name
    if file.started_at is None or zero is None:
        if began and not options.together:
            raise InputError(
                f'{name} does not say when it began, and another file of "{session}" does. Say how '
                f'much later it began, as in --offset "{name}=12.5", or --together if both began at once.'
            )
        return 0.0
    if zero.tzinfo is None:
        raise InputError(f"{name} began at {file.started_at.isoformat()}. Give --start with its time zone.")
    shift_s = (file.started_at - zero).total_seconds()
    if abs(shift_s) > MAX_SHIFT_S:
        raise InputError(
            f'{name} began at {file.started_at.isoformat()}, but session "{session}" at {zero.isoformat()}. '
            "Check --start. A student needs another id for each day."
        )
    return shift_s

"""Kinect skeletons: tables with a column for each joint's coordinate, and KinectReader's untitled rows."""

import re
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from groupwork.affect.readers.skeleton import DEFAULT_FPS, SkeletonOptions, posture_signal
from groupwork.affect.sessions import Recording, check_sessions, joint_of
from groupwork.data.arrays import Floats
from groupwork.data.errors import InputError, suggest
from groupwork.formats.tables.name_column import unify_spelling
from groupwork.formats.tables.reader import Sheet, column_key
from groupwork.formats.tables.timestamps import check_times
from groupwork.formats.tables.values import parse_numbers, parse_times

_V2_JOINTS, _V2_JOINT_NUMBERS, _TICKS_PER_S = 25, {"head": 3, "center_shoulder": 20}, 1e7
_SYNONYMS = {
    "t_s": ("time_s", "seconds", "time"),
    "ms": ("time_ms", "timestamp_ms", "milliseconds"),
    "frame": ("frame_number",),
    "subject": ("student", "participant", "person"),
}
_COUNT_AND_CLOCK = r"^(\d+)_([01]\d|2[0-3])([0-5]\d)([0-5]\d)$"


def _first_v2_row(sheet: Sheet) -> int | None:
    """The first row that has a time and then four cells for each joint, the last a tracking state."""
    for position, row in enumerate(sheet.top()[:10]):
        states = row[4 : 4 * _V2_JOINTS + 1 : 4]
        if sum(map(bool, row)) == 1 + 4 * _V2_JOINTS and all(
            re.fullmatch(r"[012]([.,]0+)?", s) for s in states
        ):
            return position
    return None


def is_kinect_v2(sheet: Sheet) -> bool:
    return _first_v2_row(sheet) is not None


def read_kinect_v2(sheet: Sheet, path: Path, options: SkeletonOptions) -> list[Recording]:
    """Read rows of a time in 100 ns ticks, then x, y, z and a state for each joint. State 0 is untracked."""
    numbers = _V2_JOINT_NUMBERS | options.numbered(_V2_JOINTS, sheet.name)
    columns = {
        joint: [f"column {2 + 4 * joint_number + i}" for i in range(4)]
        for joint, joint_number in numbers.items()
    }
    cells = sheet.cells.slice(_first_v2_row(sheet) or 0)
    cells.columns = ["_row", "ticks", *(f"column {i}" for i in range(2, cells.width))]
    table = parse_numbers(
        cells,
        ["ticks", *sorted({c for joint_columns in columns.values() for c in joint_columns})],
        sheet.name,
    )
    found = {joint: table.select(joint_columns).to_numpy() for joint, joint_columns in columns.items()}
    joints = {joint: np.where(v[:, 3:] > 0, v[:, :3], np.nan) for joint, v in found.items()}
    t_s = (table["ticks"] - table["ticks"][0]).to_numpy() / _TICKS_PER_S
    check_times(t_s, table["_row"].to_numpy(), sheet.name)
    return [Recording(path, "kinect-v2", {"posture": posture_signal(t_s, joints, "m", sheet.name)})]


def _title_row(sheet: Sheet, options: SkeletonOptions) -> tuple[str, ...]:
    """The first row that names a joint's coordinate, or an empty tuple."""
    named = {column_key(f"{name} x") for name in options.named.values()}
    return next(
        (row for row in sheet.top() if any(joint_of(t) or column_key(t) in named for t in row if t)), ()
    )


def is_kinect_table(sheet: Sheet, options: SkeletonOptions) -> bool:
    return bool(_title_row(sheet, options))


def read_kinect_table(sheet: Sheet, path: Path, options: SkeletonOptions) -> list[Recording]:
    """A recording for each subject in the table."""
    titles = _title_row(sheet, options)
    columns: dict[str, list[str]] = {}
    for title in sorted(titles, key=lambda title: column_key(title)[-1:]):
        if joint := joint_of(title):
            columns.setdefault(joint, []).append(title)
    keys = {column_key(title): title for title in titles}
    for joint, name in options.named.items():
        columns[joint] = [keys[key] for axis in "xyz" if (key := column_key(f"{name} {axis}")) in keys]
        if not columns[joint]:
            raise InputError(f'{sheet.name} has no column "{name}_X" for {joint}. {suggest(name, titles)}')
    coordinates = [title for axes in columns.values() for title in axes]
    table = sheet.table(_SYNONYMS | dict.fromkeys(coordinates, ()), coordinates)
    if "frame" in table:
        table = table.drop_nulls("frame")
    table = parse_numbers(table, list(dict.fromkeys(coordinates)), sheet.name)
    if not len(table):
        raise InputError(f"{sheet.name} holds no frames. Check that someone was tracked.")
    if "subject" in table:
        table = table.with_columns(unify_spelling(table["subject"]))
        check_sessions(table["subject"].n_unique(), sheet.name)
    recordings = []
    for part in table.partition_by("subject") if "subject" in table else [table]:
        subject = str(part["subject"][0]) if "subject" in part and part["subject"][0] else None
        t_s, started_at, guessed = _frame_times(part, subject or "", sheet.name, options)
        check_times(t_s, part["_row"].to_numpy(), sheet.name)
        if 4 * (np.diff(t_s) == 0).sum() > len(t_s) or (np.diff(t_s) < -1).any():
            raise InputError(
                f"{sheet.name} repeats its times, so it holds several people or cameras. Give each a file, "
                'or a name in a column "Subject".'
            )
        joints = {joint: part.select(axes).to_numpy() for joint, axes in columns.items()}
        signals = {"posture": posture_signal(t_s, joints, "m", sheet.name)}
        kind = "kinect-v2" if "spineshoulder" in "".join(keys).replace("_", "") else "kinect-v1"
        recordings.append(Recording(path, kind, signals, started_at, subject, guessed_rate=guessed))
    return recordings


def _frame_times(
    table: pl.DataFrame, subject: str, name: str, options: SkeletonOptions
) -> tuple[Floats, datetime | None, bool]:
    """Seconds from the first frame, when that was, and whether the frame rate had to be guessed."""
    if "frame" in table and table["frame"].cast(pl.String).str.contains(_COUNT_AND_CLOCK).all(
        ignore_nulls=False
    ):
        return *_clock_times(table["frame"], subject), False
    for column, per_second in (("t_s", 1.0), ("ms", 1000.0), ("frame", options.fps or DEFAULT_FPS)):
        if column in table:
            times = parse_times(table, [column], name)[column]
            t_s = (times - next(iter(times.drop_nulls()), 0.0)).to_numpy() / per_second
            if column == "t_s" and len(t_s) > 1 and (np.diff(t_s) >= 10).all():
                raise InputError(
                    f"{name} has frames 10 s or more apart. If its times are milliseconds, title them "
                    '"time_ms".'
                )
            return t_s, None, column == "frame" and not options.fps
    raise InputError(f'{name} has no column of times. Title one "t_s" (seconds), "time_ms" or "frame".')


def _clock_times(frames: pl.Series, subject: str) -> tuple[Floats, datetime | None]:
    """The times and start of frames named like 0001781_151353: a frame count and the time of day.

    The count places each frame within its second. A subject named like 20190807T… gives the date.
    """
    number, hour, minute, second = frames.str.extract_groups(_COUNT_AND_CLOCK).struct.unnest().cast(pl.Int64)
    table = pl.DataFrame({"number": number, "clock": hour * 3600 + minute * 60 + second})
    count, clock = pl.col("number"), pl.col("clock")
    frames_in_second = (count.max() - count.min() + 1).over("clock")
    has_second_before, has_second_after = ((clock + step).is_in(clock.implode()) for step in (-1, 1))
    # A whole second's frames fill it. A burst that begins part-way through one runs to that second's end.
    slots = (
        pl.when(has_second_before & has_second_after)
        .then(frames_in_second)
        .otherwise(pl.max_horizontal(frames_in_second, DEFAULT_FPS))
    )
    starts_late = has_second_after & ~has_second_before
    t_s = table.select(
        clock + (count - count.min().over("clock") + starts_late * (slots - frames_in_second)) / slots
    ).to_numpy()[:, 0]
    try:
        day = (
            datetime.strptime(re.sub(r"T.*", "", subject), "%Y%m%d") if re.match(r"\d{8}T", subject) else None
        )
    except ValueError:
        day = None
    return t_s - table["clock"][0], day and day.replace(hour=hour[0], minute=minute[0], second=second[0])

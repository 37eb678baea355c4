"""The paper sheet: a grid to type into, and the typed-up grid as taps and ratings of its activity."""

import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from groupwork.classroom.store.activities import has_live_records
from groupwork.classroom.store.database import Database, insert
from groupwork.classroom.store.lessons import LONGEST_S, Group, Lesson
from groupwork.classroom.store.taps import PAPER, next_serial, read_taps
from groupwork.classroom.store.teacher_input import rate_group
from groupwork.data.errors import Faults, InputError, choose
from groupwork.data.intervals import already_covered_s
from groupwork.data.selection import IS_DRAFT
from groupwork.data.study import EVENTS
from groupwork.data.words import clock, listing, normalise_name
from groupwork.formats.study.grid import is_grid, read_grid
from groupwork.formats.study.source import read_study
from groupwork.formats.study.tables import TITLES
from groupwork.formats.tables.reader import read_sheets

_BOXES = {"group_id": pl.String, "student_id": pl.String} | {
    c: EVENTS[c] for c in ("code", "start_s", "end_s")
}


@dataclass(frozen=True)
class TypedSheet:
    """What a sheet holds.

    Attributes:
        boxes: A row for each code: `group_id`, `student_id`, `code`, `start_s` and `end_s`.
        group_ids: The groups that have rows on it, filled in or blank.
        ratings: The teacher's ratings, by group id.
    """

    boxes: pl.DataFrame
    group_ids: set[str]
    ratings: dict[str, str]


def blank_grid(lesson: Lesson, minutes: int) -> pl.DataFrame:
    """The grid to type into. Whoever moved or left keeps a row in the earlier group, as on a printed one."""
    boxes = [*map(str, range(1, minutes + 1)), *(["Rating"] if lesson.rubric.quality else [])]
    rows = [
        (group.name, lesson.name, lesson.layer, student.name, *[None] * len(boxes))
        for group in lesson.groups.values()
        for student in group.members
    ]
    titles = ["Group", "Task", "Layer", "Student", *boxes]
    return pl.DataFrame(rows, dict.fromkeys(titles, pl.String), orient="row")


def read_sheet(db: Database, lesson: Lesson, path: Path) -> TypedSheet:
    """Read a typed-up sheet, and check that it is this activity's."""
    tables = [] if path.suffix.lower() == ".eaf" else read_sheets(path)
    grids = [sheet for sheet in tables if not sheet.hidden and is_grid(sheet)]
    contents = [read_grid(grid) for grid in grids]
    ratings = [table for _, table, _ in contents if table is not None]
    if grids and all(events.is_empty() for events, _, _ in contents):
        events = pl.DataFrame(schema=EVENTS)
    else:
        study = read_study(path, lesson.rubric)
        events, ratings = _codes_of_layer(lesson, study.events), [study.ratings]
    named = {column: events[column].unique(maintain_order=True).to_list() for column in ("group", "task")}
    for grid in grids:  # Its blank rows have no events, but say which groups it covers.
        for column, names in named.items():
            if grid.header(TITLES, [column]) is not None:
                cells = grid.table({column: TITLES[column]}, [column])[column]
                names.extend(cells.drop_nulls().cast(pl.String))
    _check_task(db, lesson, named["task"])
    group_ids = {_group(lesson, name).id for name in dict.fromkeys(named["group"])}
    return TypedSheet(_boxes(lesson, events), group_ids, _ratings(lesson, ratings))


def add_sheet(db: Database, lesson: Lesson, sheet: TypedSheet) -> int:
    """Store a sheet in place of any earlier one's codes for its groups. Returns how many it replaced."""
    last_s = max(sheet.boxes["end_s"], default=0)
    if last_s > LONGEST_S:
        raise InputError(f"The sheet runs to {clock(last_s)}, but an activity lasts eight hours at most.")
    elapsed_s = time.time() - lesson.started_at
    if has_live_records(db, lesson):
        if last_s > elapsed_s:
            raise InputError(
                f"The sheet runs to {clock(last_s)}, but this activity began only {clock(elapsed_s)} ago. "
                "Count the minutes from the start of the activity."
            )
        _check_seats(lesson, sheet.boxes)
    _check_one_group_at_a_time(db, lesson, sheet)
    with db.write() as connection:
        replaced = sum(_strike_out(connection, lesson, group_id) for group_id in sheet.group_ids)
        first_serial = next_serial(connection, lesson.id)
        for serial, (group_id, student_id, code, start_s, end_s) in enumerate(
            sheet.boxes.rows(), first_serial
        ):
            whose = {"activity_id": lesson.id, "group_id": group_id, "student_id": student_id}
            when = {"at": lesson.started_at + start_s, "lasts_s": end_s - start_s}
            insert(connection, "taps", observer=PAPER, code=code, revision=0, serial=serial, **whose, **when)
        # An activity that was started only to type a sheet in keeps its start, and ends with the sheet.
        if lesson.ended_at is not None or last_s > elapsed_s:
            ended_at = max(lesson.until(), lesson.started_at + last_s)
            connection.execute("UPDATE activities SET ended_at = ? WHERE id = ?", [ended_at, lesson.id])
    for group_id, quality in sheet.ratings.items():
        if quality != lesson.groups[group_id].own_rating:
            rate_group(db, lesson, lesson.groups[group_id], quality)
    return replaced


def _strike_out(connection: sqlite3.Connection, lesson: Lesson, group_id: str) -> int:
    """A group's boxes stay as rows with no code, so that restoring a backup cannot bring them back."""
    return connection.execute(
        "UPDATE taps SET code = NULL, serial = ? WHERE group_id = ? AND observer = ? AND code NOT NULL",
        [next_serial(connection, lesson.id), group_id, PAPER],
    ).rowcount


def _codes_of_layer(lesson: Lesson, events: pl.DataFrame) -> pl.DataFrame:
    events = events.filter(~IS_DRAFT, pl.col("rank").ne_missing("secondary"), layer=lesson.layer)
    if events.is_empty():
        raise InputError(f'The sheet has no codes of "{lesson.layer}", which is what this activity records.')
    for code in events["code"].unique():
        choose(code, lesson.scheme.codes, "a code of this activity")
    if events["coder"].n_unique() > 1:
        raise InputError("The sheet has the codes of several people. Keep one person's.")
    return events


def _check_task(db: Database, lesson: Lesson, names: list[str]) -> None:
    tasks = {normalise_name(name): f'"{name}"' for name in names}
    others = db.rows("SELECT name FROM activities WHERE class_id = ? AND id != ?", lesson.class_id, lesson.id)
    if len(tasks) > 1 or any(normalise_name(row["name"]) in tasks for row in others):
        raise InputError(
            f'The sheet is for {listing(tasks.values())}, but this activity is "{lesson.name}". '
            'Add it to its own activity, or change its column "Task".'
        )


def _group(lesson: Lesson, name: str) -> Group:
    groups = {group.name: group for group in lesson.groups.values()}
    return groups[choose(f"Group {name}" if name.isdigit() else name, groups, "a group here")]


def _boxes(lesson: Lesson, events: pl.DataFrame) -> pl.DataFrame:
    ids, faults = {}, Faults()
    for name, student in events.select("group", "student").unique(maintain_order=True).rows():
        with faults.gather():
            group = _group(lesson, name)
            members = {member.name: member.id for member in group.members}
            ids[name, student] = group.id, members[choose(student, members, f"recorded in {group.name}")]
    faults.raise_any()
    rows = events.select("group", "student", "code", "start_s", "end_s").rows()
    return pl.DataFrame([(*ids[row[:2]], *row[2:]) for row in rows], _BOXES, orient="row")


def _ratings(lesson: Lesson, tables: list[pl.DataFrame]) -> dict[str, str]:
    ratings: dict[str, str] = {}
    spellings = lesson.rubric.rating_spellings("quality")
    for table in (table for table in tables if "group" in table):
        for name, typed in table.select("group", "quality").cast(pl.String).drop_nulls().rows():
            group = _group(lesson, name)
            quality = choose(spellings.get(normalise_name(typed), typed), lesson.rubric.quality, "a rating")
            if ratings.setdefault(group.id, quality) != quality:
                raise InputError(f"The sheet gives {group.name} more than one rating. Keep one.")
    return ratings


def _check_seats(lesson: Lesson, boxes: pl.DataFrame) -> None:
    """Where there are taps too, the moves were made as they happened, and the sheet must agree with them."""
    faults = Faults()
    for group_id, student_id, _, start_s, end_s in boxes.rows():
        group, start_at, end_at = (
            lesson.groups[group_id],
            lesson.started_at + start_s,
            lesson.started_at + end_s,
        )
        if not any(stay.start_at <= end_at and start_at < stay.end_at for stay in group.stays[student_id]):
            faults.append(
                f"{lesson.students[student_id].name} was not in {group.name} at {clock(start_s)}. "
                "Type that box into the row of the group that they were in, or empty it."
            )
    faults.raise_any()


def _check_one_group_at_a_time(db: Database, lesson: Lesson, sheet: TypedSheet) -> None:
    earlier = [
        (
            tap.group_id,
            tap.student_id,
            tap.code,
            start_s := tap.at - lesson.started_at,
            start_s + (tap.lasts_s or 0),
        )
        for tap in read_taps(db, "activity_id = ? AND observer = ? AND code NOT NULL", lesson.id, PAPER)
        if tap.group_id not in sheet.group_ids
    ]
    boxes = pl.concat([sheet.boxes, pl.DataFrame(earlier, _BOXES, orient="row")])
    times = boxes["start_s"], boxes["end_s"]
    in_any_group = already_covered_s(*times, boxes["student_id"])
    in_same_group = already_covered_s(*times, boxes["student_id"] + boxes["group_id"])
    Faults(
        f"{lesson.students[student_id].name} has codes in two groups at {clock(start_s)}, on this sheet or "
        "an earlier one. Empty the box in the wrong group's row."
        for student_id, start_s in boxes.filter(in_any_group > in_same_group + 1)[
            "student_id", "start_s"
        ].rows()
    ).raise_any()

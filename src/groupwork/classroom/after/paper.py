"""The paper sheet: a grid to type into, and the typed-up grid as taps of its activity."""

import time

import polars as pl

from groupwork.classroom.store.database import Database, insert
from groupwork.classroom.store.lessons import LONGEST_S, Lesson
from groupwork.classroom.store.taps import PAPER
from groupwork.data.errors import Faults, InputError, choose
from groupwork.data.selection import IS_DRAFT
from groupwork.data.study import Study
from groupwork.data.words import clock, listing, normalise_name


def blank_grid(lesson: Lesson, minutes: int) -> pl.DataFrame:
    """Whoever moved or left keeps a row in the earlier group, as on a sheet that was printed before."""
    rows = [
        (group.name, lesson.name, lesson.layer, student.name, *[None] * minutes)
        for group in lesson.groups.values()
        for student in group.members
    ]
    titles = ["Group", "Task", "Layer", "Student", *map(str, range(1, minutes + 1))]
    return pl.DataFrame(rows, dict.fromkeys(titles, pl.String), orient="row")


def add_sheet(db: Database, lesson: Lesson, study: Study) -> int:
    """Store a sheet's codes in place of any earlier sheet's for the same groups. Returns how many."""
    events = _own_events(db, lesson, study)
    seats = _seats(lesson, events)
    last_s = float(events["end_s"].to_numpy().max())
    if last_s > LONGEST_S:
        raise InputError(f"The sheet runs to {clock(last_s)}, but an activity lasts eight hours at most.")
    with db.erase() as connection:
        for group_id in {group_id for group_id, _ in seats.values()}:
            connection.execute("DELETE FROM taps WHERE group_id = ? AND observer = ?", [group_id, PAPER])
        [(serial, timed)] = connection.execute(
            "SELECT coalesce(max(serial), 0), max(observer != :paper) "
            "OR EXISTS (SELECT 1 FROM phones WHERE activity_id = :id) FROM taps WHERE activity_id = :id",
            {"id": lesson.id, "paper": PAPER},
        )
        # An activity that was started only to type a sheet in moves back, so that the sheet is past.
        early_s = max(0, lesson.started_at + last_s - time.time())
        if early_s and timed:
            raise InputError(
                f"The sheet runs to {clock(last_s)}, but this activity began only {clock(last_s - early_s)} "
                "ago. Count the minutes from the start of the activity."
            )
        started_at = lesson.started_at - early_s
        connection.execute("UPDATE taps SET at = at - ? WHERE activity_id = ?", [early_s, lesson.id])
        connection.execute(
            "UPDATE activities SET started_at = ?, ended_at = max(ended_at, ?) WHERE id = ?",
            [started_at, started_at + last_s, lesson.id],
        )
        rows = events.select("group", "student", "code", "start_s", "end_s").rows()
        for number, (group, student, code, start_s, end_s) in enumerate(rows, serial + 1):
            group_id, student_id = seats[group, student]
            whose = {"activity_id": lesson.id, "group_id": group_id, "student_id": student_id}
            when = {"at": started_at + start_s, "lasts_s": end_s - start_s}
            insert(connection, "taps", observer=PAPER, code=code, revision=0, serial=number, **whose, **when)
    return len(events)


def _own_events(db: Database, lesson: Lesson, study: Study) -> pl.DataFrame:
    events = study.events.filter(~IS_DRAFT, pl.col("rank").ne_missing("secondary"), layer=lesson.layer)
    if events.is_empty():
        raise InputError(f'The sheet has no codes of "{lesson.layer}", which is what this activity records.')
    for code in events["code"].unique():
        choose(code, lesson.scheme.codes, "a code of this activity")
    tasks = events["task"].unique(maintain_order=True).to_list()
    others = db.rows("SELECT name FROM activities WHERE class_id = ? AND id != ?", lesson.class_id, lesson.id)
    if len(tasks) > 1 or normalise_name(tasks[0]) in {normalise_name(row["name"]) for row in others}:
        named = listing(f'"{task}"' for task in tasks)
        raise InputError(
            f'The sheet is for {named}, but this activity is "{lesson.name}". '
            'Add it to its own activity, or change its column "Task".'
        )
    if events["coder"].n_unique() > 1:
        raise InputError("The sheet has the codes of several people. Keep one person's.")
    return events


def _seats(lesson: Lesson, events: pl.DataFrame) -> dict[tuple[str, str], tuple[str, str]]:
    """The ids of each group and student, by their names as the sheet spells them."""
    groups, seats, faults = {group.name: group for group in lesson.groups.values()}, {}, Faults()
    for name, student in events.select("group", "student").unique(maintain_order=True).rows():
        with faults.gather():
            group = groups[choose(f"Group {name}" if name.isdigit() else name, groups, "a group here")]
            members = {member.name: member.id for member in group.members}
            seats[name, student] = group.id, members[choose(student, members, f"recorded in {group.name}")]
    faults.raise_any()
    return seats

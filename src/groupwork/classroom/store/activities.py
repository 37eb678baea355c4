"""Starting an activity, moving its students, ending it and setting its date."""

import time
from collections.abc import Mapping

from groupwork.classroom.store.database import Database, NotFoundError, insert
from groupwork.classroom.store.lessons import Lesson
from groupwork.classroom.store.roster import clean_name, students_of, unused_name
from groupwork.classroom.store.rubrics import stored_rubric
from groupwork.classroom.store.taps import PAPER
from groupwork.data.errors import InputError, choose
from groupwork.data.words import normalise_name

# How long a tap counts for by default, and the shortest and longest time that a teacher may choose.
HOLD_S = 90
HOLD_LIMITS_S = (10, 600)


def start_lesson(
    db: Database,
    class_id: str,
    name: str,
    seating: Mapping[str, str],
    rubric_id: str,
    layer: str,
    hold_s: float = HOLD_S,
    rate_first: bool = False,
    started_at: float | None = None,
) -> str:
    """Start an activity. `seating` gives the name of each student's group; the others are absent."""
    layer = choose(layer, stored_rubric(db.get("rubrics", rubric_id)["settings"]).layers, "a layer")
    if not HOLD_LIMITS_S[0] <= hold_s <= HOLD_LIMITS_S[1]:
        raise InputError(
            "A tap can count for {} to {} seconds. Choose a time between.".format(*HOLD_LIMITS_S)
        )
    started_at = time.time() if started_at is None else started_at
    with db.write() as connection:
        students = students_of(connection, class_id)
        seating = {s: clean_name(g, "group") for s, g in seating.items() if s in students and g.strip()}
        if not seating:
            raise InputError("Nobody is in a group. Choose a group for each student who is here.")
        taken = [
            row[0] for row in connection.execute("SELECT name FROM activities WHERE class_id = ?", [class_id])
        ]
        activity_id = insert(
            connection,
            "activities",
            class_id=class_id,
            name=unused_name(clean_name(name, "activity's name"), taken),
            rubric_id=rubric_id,
            layer=layer,
            hold_s=hold_s,
            rate_first=rate_first,
            started_at=started_at,
        )
        groups: dict[str, str] = {}
        for student_id, group in seating.items():
            if normalise_name(group) not in groups:
                groups[normalise_name(group)] = insert(
                    connection, "groups", activity_id=activity_id, name=group
                )
            seat = {"student_id": student_id, "group_id": groups[normalise_name(group)], "at": started_at}
            insert(connection, "seats", activity_id=activity_id, **seat)
        # What was prepared is used up.
        connection.execute("UPDATE students SET planned_group = NULL WHERE class_id = ?", [class_id])
        connection.execute("UPDATE classes SET plan = '{}' WHERE id = ?", [class_id])
    return activity_id


def rename_lesson(db: Database, lesson: Lesson, name: str) -> None:
    """Rename an activity. Exports tell a class's activities apart by their names, so each has its own."""
    name = clean_name(name, "activity's name")
    with db.write() as connection:
        others = connection.execute(
            "SELECT name FROM activities WHERE class_id = ? AND id != ?", [lesson.class_id, lesson.id]
        )
        if unused_name(name, [row[0] for row in others]) != name:
            raise InputError(f'The class already has an activity called "{name}". Choose another name.')
        connection.execute("UPDATE activities SET name = ? WHERE id = ?", [name, lesson.id])


def move(db: Database, lesson: Lesson, student_id: str, group_id: str | None) -> None:
    """From now on the student is in this group or, with no group, absent."""
    _check_running(lesson)
    if student_id not in lesson.students:
        raise NotFoundError("student")
    if group_id:
        lesson.group(group_id)
    if lesson.seats.get(student_id) != group_id:
        with db.write() as connection:
            seat = {"student_id": student_id, "group_id": group_id, "at": time.time()}
            insert(connection, "seats", activity_id=lesson.id, **seat)


def add_group(db: Database, lesson: Lesson) -> None:
    """Add an empty group, named by the next number."""
    _check_running(lesson)
    name = unused_name(f"Group {len(lesson.groups) + 1}", [group.name for group in lesson.groups.values()])
    with db.write() as connection:
        insert(connection, "groups", activity_id=lesson.id, name=name)


def _check_running(lesson: Lesson) -> None:
    if lesson.over():
        raise InputError("This activity has ended, so its groups stay as they were.")


def set_end(db: Database, lesson: Lesson, ended_at: float | None) -> None:
    """End the activity at that time or, with None, carry on with it."""
    db.run("UPDATE activities SET ended_at = ? WHERE id = ?", ended_at, lesson.id)


def has_live_records(db: Database, lesson: Lesson) -> bool:
    """Whether a tap, a phone or a microphone ties the activity to the clock, as a paper sheet does not."""
    [(found,)] = db.rows(
        "SELECT EXISTS (SELECT 1 FROM taps WHERE activity_id = ? AND observer != ? AND code NOT NULL) "
        "OR EXISTS (SELECT 1 FROM phones WHERE activity_id = ?) OR EXISTS (SELECT 1 FROM microphones "
        "JOIN groups ON id = group_id WHERE activity_id = ? AND state != 'recording')",
        *(lesson.id, PAPER, lesson.id, lesson.id),
    )
    return bool(found)


def set_start(db: Database, lesson: Lesson, started_at: float) -> None:
    """Move an activity that was observed on paper to the time when it took place, and end it."""
    if has_live_records(db, lesson):
        raise InputError("This activity was observed live, so its date is the day of those taps.")
    if started_at > time.time():
        raise InputError("That time is in the future. Give the day and time at which the lesson began.")
    shift_s = started_at - lesson.started_at
    with db.write() as connection:
        connection.execute(
            "UPDATE activities SET started_at = ?, ended_at = ? WHERE id = ?",
            [started_at, lesson.until() + shift_s, lesson.id],
        )
        for table in ("seats", "taps"):
            connection.execute(f"UPDATE {table} SET at = at + ? WHERE activity_id = ?", [shift_s, lesson.id])

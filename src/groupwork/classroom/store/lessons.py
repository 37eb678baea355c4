"""A lesson as it is read from the database: its groups, who sat where and when, and the teacher's input.

The pages call a lesson an activity, as the database does. `activities.py` has the changes to one.
"""

import sqlite3
import time
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import inf
from typing import NamedTuple

from groupwork.classroom.store.database import Database, NotFoundError
from groupwork.classroom.store.roster import Student, students_of
from groupwork.classroom.store.rubrics import Button, buttons, stored_rubric
from groupwork.data.rubric import Layer, Rubric
from groupwork.data.words import natural_key

# An activity that nobody ends stops by itself after this long.
LONGEST_S = 8 * 3600
# Taps are read back with rounded times, which must not put one just before the stay that it opens.
ROUNDING_S = 1e-4
# A rubric's id, a layer's name and whether the class is simulated.
SchemeId = tuple[str, str, bool]


class Stay(NamedTuple):
    """A time for which a student sat in one group. `end_at` is infinite while they still do."""

    start_at: float
    end_at: float


class TeacherRating(NamedTuple):
    """A rating that the teacher gave, or with no `quality` took back. `blind`: before she saw the app's."""

    quality: str | None
    blind: bool
    at: float


class Reply(NamedTuple):
    """The teacher accepted or dismissed the advice to say `words` to a student, or (None) to the group."""

    id: str
    student_id: str | None
    words: str
    accepted: bool
    at: float


@dataclass
class Group:
    """One group of a lesson. Students who are never recorded are in none of its lists.

    Attributes:
        seen: Whether the teacher has been shown the app's rating.
        unveiled: Whether she asked for it without giving her own first.
        members: All who sat in the group at some time.
        present: Those who sit in it now, or did at the end.
        stays: Each member's stays, by student id and in order of time.
        teacher_ratings: Her ratings, the latest last.
        replies: What she made of the advice, the latest last.
    """

    id: str
    name: str
    seen: bool
    unveiled: bool
    members: list[Student] = field(default_factory=list)
    present: list[Student] = field(default_factory=list)
    stays: dict[str, list[Stay]] = field(default_factory=dict)
    teacher_ratings: list[TeacherRating] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)

    @property
    def own_rating(self) -> str | None:
        """The teacher's rating as it stands."""
        return self.teacher_ratings[-1].quality if self.teacher_ratings else None

    @property
    def dismissed_ids(self) -> set[str | None]:
        """The students about whom she has dismissed advice. None stands for advice to the whole group."""
        return {reply.student_id for reply in self.replies if not reply.accepted}

    def stay_at(self, student_id: str, at: float) -> Stay | None:
        """The student's stay in this group at that time, or None if they were elsewhere."""
        for stay in self.stays.get(student_id, ()):
            if stay.start_at <= at + ROUNDING_S < stay.end_at:
                return stay
        return None


@dataclass
class Lesson:
    """One activity of a class. Times are seconds since 1970 on the server's clock.

    Attributes:
        layer: The name of the rubric's layer that is tapped.
        hold_s: How long a tap counts for in a layer of states.
        rate_first: Whether the app hides its rating of a group until the teacher has given hers.
        students: The whole class, by id.
        seats: The id of the group that each student is in now, or was in at the end; None for the absent.
    """

    id: str
    class_id: str
    name: str
    rubric_id: str
    layer: str
    hold_s: float
    rate_first: bool
    started_at: float
    ended_at: float | None
    class_name: str
    simulated: bool
    rubric: Rubric
    students: dict[str, Student]
    groups: dict[str, Group]
    seats: dict[str, str | None] = field(default_factory=dict)

    @property
    def scheme(self) -> Layer:
        """The layer that is tapped."""
        return self.rubric.layers[self.layer]

    @cached_property
    def has_states(self) -> bool:
        """Whether its codes last for a time. In an event layer each is a moment."""
        return self.scheme.kind == "state"

    @property
    def scheme_id(self) -> SchemeId:
        """The same for lessons whose codes mean the same, so that one model serves them."""
        return self.rubric_id, self.layer, bool(self.simulated)

    @cached_property
    def buttons(self) -> dict[str, Button]:
        """How the pages show each code, by its name."""
        return buttons(self.scheme)

    def until(self, now: float | None = None) -> float:
        """The last moment that counts: the end if there is one, and otherwise now."""
        if self.ended_at is not None:
            return self.ended_at
        return min(time.time() if now is None else now, self.started_at + LONGEST_S)

    def over(self, now: float | None = None) -> bool:
        """Whether the activity was ended, or has stopped by itself."""
        now = time.time() if now is None else now
        return self.ended_at is not None or now >= self.started_at + LONGEST_S

    def group(self, group_id: str | None) -> Group:
        """The group with this id. An unknown id raises `NotFoundError`."""
        if group_id not in self.groups:
            raise NotFoundError("group")
        return self.groups[group_id]

    def group_at(self, student_id: str, at: float) -> Group | None:
        """The group in which a student sat at that time, if any."""
        return next((group for group in self.groups.values() if group.stay_at(student_id, at)), None)

    def hides_app_rating(self, group: Group) -> bool:
        """Whether the app's rating of a group waits for the teacher's."""
        return bool(self.rate_first and not (group.teacher_ratings or group.unveiled or group.seen))


def load_lesson(db: Database, activity_id: str | None) -> Lesson:
    """The lesson as it stands. Callers share it until the next edit, so they must not change it."""
    return _load_lesson(db, activity_id, db.edits)


def class_lessons(db: Database, class_id: str) -> list[Lesson]:
    """A class's lessons, the earliest first."""
    rows = db.rows("SELECT id FROM activities WHERE class_id = ? ORDER BY started_at, rowid", class_id)
    return [load_lesson(db, row["id"]) for row in rows]


def running_activities(db: Database) -> list[sqlite3.Row]:
    """The `id`, `class_id` and `name` of each activity that is not over, the earliest first."""
    return db.rows(
        "SELECT id, class_id, name FROM activities "
        "WHERE ended_at IS NULL AND started_at > ? ORDER BY started_at",
        time.time() - LONGEST_S,
    )


@lru_cache(maxsize=16)
def _load_lesson(db: Database, activity_id: str | None, _edits: int) -> Lesson:
    with db.read() as connection:
        row = connection.execute(
            "SELECT a.*, c.name AS class_name, c.simulated, r.settings FROM activities a "
            "JOIN classes c ON c.id = a.class_id JOIN rubrics r ON r.id = a.rubric_id WHERE a.id = ?",
            [activity_id],
        ).fetchone()
        if row is None:
            raise NotFoundError("activity")
        columns = dict(row)
        rubric, students = stored_rubric(columns.pop("settings")), students_of(connection, row["class_id"])
        rows = connection.execute(
            "SELECT id, name, seen, unveiled FROM groups WHERE activity_id = ?", [activity_id]
        )
        groups = {g["id"]: Group(*g) for g in sorted(rows, key=lambda g: natural_key(g["name"]))}
        lesson = Lesson(**columns, rubric=rubric, students=students, groups=groups)
        _read_seats(connection, lesson)
        of_groups = "WHERE group_id IN (SELECT id FROM groups WHERE activity_id = ?) ORDER BY at, rowid"
        for group_id, *values in connection.execute(
            f"SELECT group_id, quality, blind, at FROM judgements {of_groups}", [activity_id]
        ):
            groups[group_id].teacher_ratings.append(TeacherRating(*values))
        for group_id, *values in connection.execute(
            f"SELECT group_id, id, student_id, words, accepted, at FROM replies {of_groups}", [activity_id]
        ):
            groups[group_id].replies.append(Reply(*values))
    return lesson


def _read_seats(connection: sqlite3.Connection, lesson: Lesson) -> None:
    """Fill in the lesson's `seats`, and its groups' `stays`, `members` and `present`."""
    moves = connection.execute(
        "SELECT student_id, group_id, at FROM seats WHERE activity_id = ? ORDER BY at, rowid", [lesson.id]
    ).fetchall()
    stays: dict[str, list[tuple[str, Stay]]] = {}
    for student_id, group_id, at in moves:
        # In databases of version 3, a paper sheet may have moved the start back before the first seating.
        at = lesson.started_at if at == moves[0]["at"] and group_id else at
        if at > lesson.until(inf):
            break
        own = stays.setdefault(student_id, [])
        if earlier_group_id := lesson.seats.get(student_id):
            own[-1] = earlier_group_id, own[-1][1]._replace(end_at=at)
        if group_id:
            own.append((group_id, Stay(at, inf)))
        lesson.seats[student_id] = group_id
    for student in lesson.students.values():
        for group_id, stay in () if student.unrecorded else stays.get(student.id, ()):
            group = lesson.groups[group_id]
            if student.id not in group.stays:
                group.members.append(student)
            group.stays.setdefault(student.id, []).append(stay)
            if stay.end_at == inf:
                group.present.append(student)

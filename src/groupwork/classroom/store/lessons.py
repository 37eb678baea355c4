"""An activity with its groups, seats and the teacher's own verdicts."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from groupwork.classroom.store.class_list import clean_name
from groupwork.classroom.store.database import Database, NotFoundError, insert
from groupwork.classroom.store.roster import Student, students_of, unused_name
from groupwork.classroom.store.rubrics import Button, buttons, stored_rubric
from groupwork.data.errors import InputError, choose
from groupwork.data.rubric import Layer, Rubric
from groupwork.data.words import natural_key, normalise_name

HOLD_S = 90
HOLD_LIMITS_S = (10, 600)
LONGEST_S = 8 * 3600


class Judgement(NamedTuple):
    quality: str | None
    blind: bool
    at: float


class Reply(NamedTuple):
    student_id: str
    words: str
    accepted: bool
    at: float


@dataclass
class Group:
    """`members` are all who sat in it and may be recorded; `present` those of them who do so now.

    `left` has the times at which a member moved away.
    """

    id: str
    name: str
    seen: bool
    unveiled: bool
    members: list[Student] = field(default_factory=list)
    present: list[Student] = field(default_factory=list)
    left: dict[str, list[float]] = field(default_factory=dict)
    judgements: list[Judgement] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)

    @property
    def own_rating(self) -> str | None:
        return self.judgements[-1].quality if self.judgements else None

    def taking_part(self, observed_ids: Collection[str]) -> list[Student]:
        """The members, less those who left unobserved, as when an absence is marked late."""
        return [s for s in self.members if s.id in observed_ids or s in self.present]


@dataclass
class Lesson:
    """One activity. `seats` gives the group that each student is in now, or None for the absent."""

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

    @property
    def scheme_id(self) -> tuple[str, str, bool]:
        """The same for lessons whose codes mean the same, so that one model serves them."""
        return self.rubric_id, self.layer, bool(self.simulated)

    @cached_property
    def buttons(self) -> dict[str, Button]:
        return buttons(self.scheme)

    def until(self, now: float | None = None) -> float:
        """The last moment that counts. An activity that nobody ends stops by itself."""
        return min(time.time() if now is None else now, self.ended_at or self.started_at + LONGEST_S)

    def over(self, now: float | None = None) -> bool:
        now = time.time() if now is None else now
        return self.ended_at is not None or now >= self.started_at + LONGEST_S

    def group(self, group_id: str | None) -> Group:
        if group_id not in self.groups:
            raise NotFoundError("group")
        return self.groups[group_id]

    def veiled(self, group: Group) -> bool:
        """Whether the app's rating waits for the teacher's."""
        return bool(self.rate_first and not (group.judgements or group.unveiled or group.seen))


def load_lesson(db: Database, activity_id: str | None) -> Lesson:
    """The lesson as it stands. Callers share it until the next edit, so they must not change it."""
    return _load_lesson(db, activity_id, db.edits)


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
        about = dict(row)
        rubric, students = stored_rubric(about.pop("settings")), students_of(connection, row["class_id"])
        found = connection.execute(
            "SELECT id, name, seen, unveiled FROM groups WHERE activity_id = ?", [activity_id]
        )
        groups = {g["id"]: Group(*g) for g in sorted(found, key=lambda g: natural_key(g["name"]))}
        lesson = Lesson(**about, rubric=rubric, students=students, groups=groups)
        ever: dict[str, set[str]] = {}
        for student_id, group_id, at in connection.execute(
            "SELECT student_id, group_id, at FROM seats WHERE activity_id = ? ORDER BY at, rowid",
            [activity_id],
        ):
            if before := lesson.seats.get(student_id):
                groups[before].left.setdefault(student_id, []).append(at)
            lesson.seats[student_id] = group_id
            ever.setdefault(student_id, set()).update([group_id] if group_id else [])
        of_groups = "WHERE group_id IN (SELECT id FROM groups WHERE activity_id = ?) ORDER BY at, rowid"
        for group_id, *values in connection.execute(
            f"SELECT group_id, quality, blind, at FROM judgements {of_groups}", [activity_id]
        ):
            groups[group_id].judgements.append(Judgement(*values))
        for group_id, *values in connection.execute(
            f"SELECT group_id, student_id, words, accepted, at FROM replies {of_groups}", [activity_id]
        ):
            groups[group_id].replies.append(Reply(*values))
    for student in students.values():
        for group_id in () if student.unrecorded else ever.get(student.id, ()):
            groups[group_id].members.append(student)
            if lesson.seats[student.id] == group_id:
                groups[group_id].present.append(student)
    return lesson


def class_lessons(db: Database, class_id: str) -> list[Lesson]:
    """A class's activities, the earliest first."""
    rows = db.rows("SELECT id FROM activities WHERE class_id = ? ORDER BY started_at", class_id)
    return [load_lesson(db, row["id"]) for row in rows]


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
    return activity_id


def move(db: Database, lesson: Lesson, student_id: str, group_id: str | None) -> None:
    """From now on the student is in this group, or absent."""
    if student_id not in lesson.students:
        raise NotFoundError("student")
    if group_id:
        lesson.group(group_id)
    if lesson.seats.get(student_id) != group_id:
        with db.write() as connection:
            seat = {"student_id": student_id, "group_id": group_id, "at": time.time()}
            insert(connection, "seats", activity_id=lesson.id, **seat)


def add_group(db: Database, lesson: Lesson) -> None:
    name = unused_name(f"Group {len(lesson.groups) + 1}", [group.name for group in lesson.groups.values()])
    with db.write() as connection:
        insert(connection, "groups", activity_id=lesson.id, name=name)


def judge(db: Database, lesson: Lesson, group: Group, quality: str | None) -> None:
    """Keep the teacher's own rating; None takes it back."""
    quality = choose(quality, lesson.rubric.quality, "a rating") if quality else None
    with db.write() as connection:
        [(seen,)] = connection.execute("SELECT seen FROM groups WHERE id = ?", [group.id])
        insert(connection, "judgements", group_id=group.id, quality=quality, blind=not seen, at=time.time())


def mark_seen(db: Database, groups: list[Group]) -> None:
    """Call before the app's rating of these groups is shown: her later ratings are no fair test of it."""
    if unseen := [[group.id] for group in groups if not group.seen]:
        with db.write() as connection:
            connection.executemany("UPDATE groups SET seen = 1 WHERE id = ?", unseen)


def reply(db: Database, group: Group, student_id: str, words: str, accepted: bool) -> None:
    if all(student.id != student_id for student in group.members):
        raise NotFoundError("student")
    about = {"student_id": student_id, "words": words, "at": time.time()}
    with db.write() as connection:
        insert(connection, "replies", group_id=group.id, accepted=accepted, **about)

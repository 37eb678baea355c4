"""What a teacher has prepared for a class's next activity: its groups, absences and settings."""

import json
from collections import Counter
from collections.abc import Mapping
from datetime import date
from typing import Literal

from pydantic import BaseModel

from groupwork.classroom.store.activities import HOLD_S
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Lesson
from groupwork.classroom.store.roster import Student, clean_name
from groupwork.data.words import natural_key

Origin = Literal["none", "random", "list", "last", "own"]
ORIGINS: dict[Origin, str] = {
    "none": "",
    "random": "These groups were made at random.",
    "list": "These groups are from the class list.",
    "last": "These groups are from the last activity.",
    "own": "These are the groups that you prepared.",
}


class Plan(BaseModel):
    """The next activity's settings.

    Attributes:
        size: The size of random groups.
        rubric: A rubric's id, a slash, and a layer's name.
        origin: Where the groups come from; "none" while there are none.
    """

    name: str = ""
    day: date | None = None
    size: int = 4
    rubric: str = ""
    hold_s: float = HOLD_S
    rate_first: bool = False
    origin: Origin = "none"


def load_plan(
    db: Database, class_id: str, students: Mapping[str, Student], last: Lesson | None
) -> tuple[Plan, dict[str, str], list[str]]:
    """The settings, each student's group ("" if absent), and the names of those who had to be given one.

    What she has not prepared is as in the `last` activity, or else as on the class list. Whoever still has
    no group, as they are new or were absent, joins the smallest.
    """
    seating = {student.id: student.listed_group for student in students.values() if student.listed_group}
    plan = Plan(origin="list" if seating else "none")
    if last:
        seating = {student: last.groups[group].name for student, group in last.seats.items() if group}
        scheme = f"{last.rubric_id}/{last.layer}"
        plan = Plan(rubric=scheme, hold_s=last.hold_s, rate_first=last.rate_first, origin="last")
    plan = Plan.model_validate(plan.model_dump() | json.loads(db.get("classes", class_id)["plan"]))
    seating |= {s.id: s.planned_group for s in students.values() if s.planned_group is not None}
    sizes, placed = Counter(filter(None, seating.values())), []
    for student in students.values():
        if student.id not in seating and sizes:
            seating[student.id] = min(sizes, key=lambda group: (sizes[group], natural_key(group)))
            sizes[seating[student.id]] += 1
            placed.append(student.name)
    return plan if seating else plan.model_copy(update={"origin": "none"}), seating, placed


def save_plan(db: Database, class_id: str, plan: Plan, seating: Mapping[str, str]) -> None:
    """Keep the settings and each student's group until an activity starts. A blank group is an absence."""
    groups = [
        (clean_name(group, "group") if group.strip() else "", student_id, class_id)
        for student_id, group in seating.items()
    ]
    with db.write() as connection:
        connection.execute("UPDATE classes SET plan = ? WHERE id = ?", [plan.model_dump_json(), class_id])
        connection.executemany("UPDATE students SET planned_group = ? WHERE id = ? AND class_id = ?", groups)


def replace_planned_rubric(db: Database, old_id: str, new_id: str) -> None:
    """Give the new version of a rubric to each class whose next activity would have had the old."""
    with db.write() as connection:
        for class_id, rubric in connection.execute(
            "SELECT id, coalesce(json_extract(plan, '$.rubric'), (SELECT rubric_id || '/' || layer "
            "FROM activities WHERE class_id = classes.id ORDER BY started_at DESC)) FROM classes"
        ).fetchall():
            if rubric and rubric.startswith(old_id):
                connection.execute(
                    "UPDATE classes SET plan = json_set(plan, '$.rubric', ?) WHERE id = ?",
                    [new_id + rubric.removeprefix(old_id), class_id],
                )

"""A class over its activities: each student's roles and the groups' ratings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from groupwork.api.assessment import assess_timeline
from groupwork.classroom.participation import Amounts, amounts, commonest
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Group, Lesson, mark_seen
from groupwork.classroom.studies import observations, timeline
from groupwork.classroom.teacher_model import Learner
from groupwork.data.words import listing


@dataclass
class Step:
    """One activity. `ratings` holds the teacher's where she gave one; `roles` is by student id."""

    lesson: Lesson
    ratings: list[tuple[Group, str | None]] = field(default_factory=list)
    roles: dict[str, Amounts] = field(default_factory=dict)

    def most_often(self, student_id: str) -> str:
        return listing(self.lesson.buttons[code].short for code in commonest(self.roles[student_id]))


def steps(db: Database, learner: Learner, lessons: Sequence[Lesson]) -> list[Step]:
    found, shown = [], []
    for lesson in lessons:
        step, until, model = Step(lesson), lesson.until(), learner.model(lesson)
        for group, observed in observations(db, lesson, until):
            rating = group.own_rating
            if observed and not rating and not lesson.veiled(group):
                rating = assess_timeline(
                    timeline(lesson, group, observed, until), lesson.rubric, model
                ).quality
                shown += [group] * bool(rating)
            step.ratings += [(group, rating)] * bool(group.members)
            for student, own in amounts(observed).items():
                step.roles[student] = dict(Counter(step.roles.get(student)) + Counter(own))
        found.append(step)
    mark_seen(db, shown)
    return found

"""A class over its activities: each student's roles and the groups' ratings."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from groupwork.classroom.after.cards import lesson_cards
from groupwork.classroom.observations import Amounts, observe_lesson
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.teacher_input import mark_seen
from groupwork.classroom.teacher_model import TeacherModels
from groupwork.data.words import listing

# Equally many taps differ by the seconds between them, so a code with this share of the most is a tie.
TIE = 0.9
# A student who missed the last activity keeps the role suggested by one of the few before it.
ROLES_FROM = 3


@dataclass
class LessonSummary:
    """One activity. `ratings` holds the teacher's where she gave one, and `amounts` is by student id.

    `sources` says what the app's rating rests on, by the id of each group that was heard.
    """

    lesson: Lesson
    ratings: list[tuple[Group, str | None]] = field(default_factory=list)
    amounts: dict[str, Amounts] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)

    def most_often(self, student_id: str) -> str:
        """The short form of the code that the student had most, and of any that tie with it."""
        own = self.amounts[student_id]
        return listing(
            self.lesson.buttons[code].short for code in own if own[code] >= TIE * max(own.values())
        )


def summarise(db: Database, teacher_models: TeacherModels, lessons: Sequence[Lesson]) -> list[LessonSummary]:
    """Summarise each lesson for the Progress page, and note which of the app's ratings that shows her."""
    summaries, shown = [], []
    for lesson in lessons:
        summary = LessonSummary(lesson)
        for observed in observe_lesson(db, lesson):
            group, rating = observed.group, observed.group.own_rating
            if not rating and not lesson.hides_app_rating(group):
                task = observed.rate(teacher_models.model(lesson))
                if task and (rating := task.quality):
                    shown.append(group)
            summary.ratings.append((group, rating))
            if observed.source:
                summary.sources[group.id] = observed.source
            for student_id, amounts in observed.amounts.items():
                total = summary.amounts.setdefault(student_id, {})
                total |= {code: total.get(code, 0) + amount for code, amount in amounts.items()}
        summaries.append(summary)
    mark_seen(db, shown)
    return summaries


def next_roles(db: Database, summaries: Sequence[LessonSummary]) -> dict[str, str]:
    """The role that each student's latest card suggests, by student id."""
    lessons = [summary.lesson for summary in summaries if summary.amounts][-ROLES_FROM:]
    return {
        key: card.role for lesson in lessons for key, card in lesson_cards(db, lesson).items() if card.role
    }

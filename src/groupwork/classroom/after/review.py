"""A lesson looked back on: its assessment, and the students' cards as the teacher has edited them."""

from collections.abc import Collection
from dataclasses import replace

from groupwork.api.assessment import assess
from groupwork.classroom.room import Room
from groupwork.classroom.store.database import Database, NotFoundError
from groupwork.classroom.store.lessons import Lesson
from groupwork.classroom.studies import lesson_study
from groupwork.collaboration.assessment import Assessment
from groupwork.collaboration.rating.cards import Card


def dismissed(lesson: Lesson) -> set[tuple[str, str]]:
    """The (group, student) pairs about whom the teacher has turned advice down."""
    replies = ((group, reply) for group in lesson.groups.values() for reply in group.replies)
    return {(group.name, lesson.students[r.student_id].name) for group, r in replies if not r.accepted}


def assess_lesson(room: Room, lesson: Lesson, spared: Collection[tuple[str, str]] = ()) -> Assessment:
    """Advice leaves alone the students who are exempt, and the (group, student) pairs in `spared`."""
    exempt = {(g.name, s.name) for g in lesson.groups.values() for s in g.members if s.exempt}.union(spared)
    return assess(lesson_study(room.db, [lesson], room.extensions), room.learner.model(lesson), exempt=exempt)


def lesson_cards(db: Database, lesson: Lesson, assessment: Assessment) -> dict[str, Card]:
    """One card for each student who was observed, by id. Whoever moved gets that of the last group."""
    made = {(card.group, card.student): card for card in assessment.cards()}
    cards: dict[str, Card] = {}
    for group in lesson.groups.values():
        for student in group.members:
            card = made.get((group.name, student.name))
            if card and (student in group.present or student.id not in cards):
                cards[student.id] = card
    for row in db.rows("SELECT * FROM cards WHERE activity_id = ?", lesson.id):
        if card := cards.get(row["student_id"]):
            cards[row["student_id"]] = replace(
                card, strength=row["strength"], next_step=row["next_step"] or None
            )
    return cards


def edit_card(db: Database, lesson: Lesson, student_id: str, strength: str, next_step: str) -> None:
    """With no words at all, the card goes back to the app's own."""
    if student_id not in lesson.students or lesson.students[student_id].unrecorded:
        raise NotFoundError("student")
    key = (lesson.id, student_id)
    if strength.strip() or next_step.strip():
        db.run("INSERT OR REPLACE INTO cards VALUES (?, ?, ?, ?)", *key, strength.strip(), next_step.strip())
    else:
        db.run("DELETE FROM cards WHERE activity_id = ? AND student_id = ?", *key)

"""Students' cards: the app's words from all that was seen of each student, and the teacher's edits."""

from collections import defaultdict
from dataclasses import replace

from groupwork.classroom.observations import GroupObservations, Span, observe_lesson
from groupwork.classroom.store.database import Database, NotFoundError
from groupwork.classroom.store.lessons import Lesson
from groupwork.classroom.store.roster import Student
from groupwork.collaboration.rating.cards import Card, student_cards
from groupwork.data.timeline import Timeline


def lesson_cards(db: Database, lesson: Lesson) -> dict[str, Card]:
    """A card for each student who took part, by id, with the teacher's words where she has changed them.

    The card of a student who was seen too briefly has no words until she writes some.
    """
    cards = _drafted_cards(db, lesson)
    for row in db.rows("SELECT * FROM cards WHERE activity_id = ?", lesson.id):
        if card := cards.get(row["student_id"]):
            next_step = None if lesson.students[row["student_id"]].exempt else row["next_step"] or None
            strength = row["strength"] or card.strength
            cards[row["student_id"]] = replace(card, strength=strength, next_step=next_step)
    return cards


def is_blank(card: Card) -> bool:
    """Whether a card has nothing to print."""
    return not (card.strength or card.next_step)


def _drafted_cards(db: Database, lesson: Lesson) -> dict[str, Card]:
    """A student who moved gets one card, under the last group, from what was seen in every group."""
    groups = observe_lesson(db, lesson)
    spans: dict[str, list[Span]] = defaultdict(list)
    confirmed: dict[str, list[Span]] = defaultdict(list)
    last_group: dict[str, tuple[bool, float, str]] = {}
    for observed in groups:
        for span in observed.spans:
            spans[span.student_id].append(span)
        for span in observed.confirmed_spans:
            confirmed[span.student_id].append(span)
        for student in observed.students:
            here = (student in observed.group.present, observed.joined_s[student.id], observed.group.id)
            last_group[student.id] = max(here, last_group.get(student.id, here))
    cards: dict[str, Card] = {}
    for observed in groups:
        group = observed.group
        students = [student for student in observed.students if last_group[student.id][-1] == group.id]
        timelines, evidence = (_timelines(observed, students, own) for own in (spans, confirmed))
        exempt = {(group.name, student.name) for student in students if student.exempt}
        drafts = student_cards(timelines, lesson.layer, lesson.scheme, exempt, evidence)
        by_name = {card.student: card for card in drafts}
        cards |= {s.id: by_name.get(s.name, Card(group.name, s.name, "", None, None)) for s in students}
    return cards


def _timelines(
    observed: GroupObservations, students: list[Student], spans: dict[str, list[Span]]
) -> list[Timeline]:
    """These students' spans as a timeline of the group, or none if they have no spans."""
    own = [span for student in students for span in spans[student.id]]
    timeline = GroupObservations(observed.lesson, observed.group, own, observed.until).timeline
    return [timeline] if timeline else []


def edit_card(db: Database, lesson: Lesson, student_id: str, strength: str, next_step: str) -> Card:
    """Store the teacher's words, and return the card as it now stands.

    An empty strength brings back the app's. With no words at all, the whole card is the app's again.
    """
    if student_id not in _drafted_cards(db, lesson):
        raise NotFoundError("student")
    key = (lesson.id, student_id)
    if strength.strip() or next_step.strip():
        db.run("INSERT OR REPLACE INTO cards VALUES (?, ?, ?, ?)", *key, strength.strip(), next_step.strip())
    else:
        db.run("DELETE FROM cards WHERE activity_id = ? AND student_id = ?", *key)
    return lesson_cards(db, lesson)[student_id]

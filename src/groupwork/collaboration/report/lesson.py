"""What the classroom app knows of a lesson beyond its study, for the lesson's report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class SeatChange:
    """A student joined or left a group, `at_s` seconds into the task. `text` says so in words."""

    student: str
    at_s: float
    text: str


@dataclass(frozen=True)
class LessonDetails:
    """With these, the report is a teacher's: her ratings lead it, and it draws every layer of each group.

    Attributes:
        title: The class and the activity.
        date: When it took place, in words.
        basis: A sentence on what the app's ratings rest on.
        teacher_ratings: Her rating or None, by the name of every group, observed or not.
        seat_changes: Each group's comings and goings.
        without_cards: The students who were seen too briefly for a card.
    """

    title: str
    date: str
    basis: str
    teacher_ratings: Mapping[str, str | None]
    seat_changes: Mapping[str, Sequence[SeatChange]]
    without_cards: Sequence[str]

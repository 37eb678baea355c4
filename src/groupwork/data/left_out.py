"""The one definition of "may be left out", for observed roles and for talk.

A wrong "left out" is worse than none, so a student is named only for taking a far smaller part than the
rest of a group that is otherwise working together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median_low
from typing import Literal

Reason = Literal["silent", "quiet", "unanswered"]

# A student is "quiet" below this fraction of the group's mean part.
QUIET_FRACTION = 0.4
# A student is "unanswered" after this many turns, if answered less than a third as often as the others.
FEWEST_TURNS = 6


@dataclass(frozen=True)
class Involvement:
    """How much one student took part.

    Attributes:
        part: Any measure that is 0 for no part at all and is the same for the whole group, such as the
            share of the talk, or the fraction of the observed time that was spent with the group.
        well_observed: False if too little was seen or heard of the student to say.
        turns: For talk, the student's turns.
        answered: For talk, the turns that another student replied to.
    """

    part: float
    well_observed: bool = True
    turns: int = 0
    answered: int = 0


def left_out_reasons(group: Sequence[Involvement], least_part: float = 0) -> list[Reason | None]:
    """For each student of a group, why they may be left out, or None.

    Nobody is named if that would name more than half of the group, or unless most of the others have
    `least_part` or more. Then the whole group needs help, and nobody is left out of it.
    """
    reasons = [_reason(student, group) for student in group]
    others = [student.part for student, reason in zip(group, reasons, strict=True) if reason is None]
    if not others or 2 * len(others) < len(group) or median_low(others) < least_part:
        return [None] * len(group)
    return reasons


def _reason(student: Involvement, group: Sequence[Involvement]) -> Reason | None:
    if not student.well_observed or len(group) < 2:
        return None
    if student.part < QUIET_FRACTION * fmean(member.part for member in group):
        return "quiet" if student.part else "silent"
    others_turns = sum(member.turns for member in group) - student.turns
    reply_rate = (sum(member.answered for member in group) - student.answered) / (others_turns or 1)
    seldom_answered = reply_rate >= 0.5 and student.answered < reply_rate * student.turns / 3
    return "unanswered" if student.turns >= FEWEST_TURNS and seldom_answered else None

"""How well talk agrees with the teacher, where she both tapped or rated a group and had it heard.

This is the only check that ratings from talk get in her own room. So the talk is taken as the models judged
it, before any of her reviews.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Literal, NamedTuple

import polars as pl

from groupwork.classroom.observations import GroupObservations, counts_until, observe_group
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Group, Lesson, load_lesson
from groupwork.classroom.store.taps import read_taps
from groupwork.classroom.table_talk import TableTalk, read_table_talk

# The page counts this many of the latest groups, and the export has them all.
GROUPS_ON_THE_PAGE = 100


class Comparison(NamedTuple):
    """One answer of the teacher's or an observer's, beside talk's answer to the same question.

    A "role" is a tap. A "rating from taps" is the rubric's rule on a group's taps alone. A "rating" is her
    own, given before she saw the app's. A "moment" is one that she reviewed, and hers is "none" if rejected.
    """

    what: Literal["role", "rating from taps", "rating", "moment"]
    at_s: float
    yours: str
    from_talk: str


@dataclass(frozen=True)
class Agreement:
    """The `comparisons` of one kind."""

    comparisons: list[Comparison]

    @property
    def same(self) -> int:
        """How many gave the same answer."""
        return sum(c.yours == c.from_talk for c in self.comparisons)

    @property
    def commonest(self) -> int:
        """How many would be met by always giving her commonest answer."""
        answers = [c.yours for c in self.comparisons]
        return max(map(answers.count, set(answers)))


def talk_agreement(db: Database) -> dict[str, Agreement] | None:
    """The agreement in the latest groups, by kind of comparison. None if no table has been heard."""
    if not db.rows("SELECT 1 FROM microphones LIMIT 1"):
        return None
    found: dict[str, Agreement] = {}
    for *_, comparisons in _compared_groups(db, GROUPS_ON_THE_PAGE):
        for comparison in comparisons:
            found.setdefault(comparison.what, Agreement([])).comparisons.append(comparison)
    return found


def comparison_table(db: Database) -> pl.DataFrame:
    """Every comparison, with its day and a number for its group. It has no names and no words."""
    rows = [
        (date.fromtimestamp(lesson.started_at).isoformat(), number, *comparison)
        for number, (lesson, comparisons) in enumerate(_compared_groups(db), 1)
        for comparison in comparisons
    ]
    return pl.DataFrame(rows, ["date", "group", *Comparison._fields], orient="row")


def _compared_groups(db: Database, most: int = -1) -> Iterator[tuple[Lesson, list[Comparison]]]:
    for activity_id, group_id in db.rows(
        "SELECT a.id, g.id FROM microphones m JOIN groups g ON g.id = m.group_id "
        "JOIN activities a ON a.id = g.activity_id JOIN classes c ON c.id = a.class_id "
        "WHERE NOT c.simulated AND (EXISTS (SELECT 1 FROM taps WHERE group_id = g.id) "
        "OR g.id IN (SELECT group_id FROM judgements UNION SELECT group_id FROM reviews)) "
        "ORDER BY a.started_at DESC, g.rowid LIMIT ?",
        most,
    ):
        lesson = load_lesson(db, activity_id)
        if talk := read_table_talk(db, lesson, lesson.group(group_id)):
            yield lesson, list(_compare(db, lesson, talk.group, talk))


def _compare(db: Database, lesson: Lesson, group: Group, talk: TableTalk) -> Iterator[Comparison]:
    taps, until, unreviewed = (
        read_taps(db, "group_id = ?", group.id),
        lesson.until(),
        replace(talk, reviews=[]),
    )
    heard = observe_group(lesson, group, [], until, unreviewed)
    for tap in (tap for tap in taps if counts_until(lesson, tap) is not None):
        at_s = round(tap.at - lesson.started_at, 1)
        for span in heard.spans:
            if span.student_id == tap.student_id and span.start_s <= at_s < span.end_s:
                yield Comparison("role", at_s, tap.code or "", span.code)
    tapped, from_talk = _quality(observe_group(lesson, group, taps, until)), _quality(heard)
    if tapped and from_talk:
        yield Comparison("rating from taps", round(until - lesson.started_at, 1), tapped, from_talk)
    blind = [rating for rating in group.teacher_ratings if rating.blind]
    if blind and blind[-1].quality:
        at = min(blind[-1].at, until)
        if then := _quality(observe_group(lesson, group, [], at, unreviewed)):
            yield Comparison("rating", round(at - lesson.started_at, 1), blind[-1].quality, then)
    for review in talk.reviews:
        yield Comparison("moment", review.start_s, review.kind if review.confirmed else "none", review.kind)


def _quality(observed: GroupObservations) -> str | None:
    task = observed.rate(None)
    return task.quality if task else None

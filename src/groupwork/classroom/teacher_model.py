"""Fitting the rating to the teacher's own ratings, and measuring how well the two agree."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from groupwork.classroom.observations import GroupObservations, observe_group
from groupwork.classroom.store.database import Database, NotFoundError
from groupwork.classroom.store.lessons import Lesson, SchemeId, load_lesson
from groupwork.classroom.store.taps import PAPER, read_taps
from groupwork.classroom.studies import StudyBuilder
from groupwork.classroom.table_talk import read_table_talk
from groupwork.collaboration.coverage import without_sparse_layers
from groupwork.data.words import count

if TYPE_CHECKING:
    from groupwork.collaboration.models.estimators import RaterEstimator

FEWEST_RATINGS = 8
_log = logging.getLogger("groupwork.classroom")


@dataclass(frozen=True)
class Fit:
    """What came of the teacher's ratings under one layer of one rubric.

    Attributes:
        ratings: How many of her ratings could be learned from.
        too_early: How many could not, since too little of the group had been observed by then.
        outcome: "too few" ratings, "failed", "unproven" (it does not beat its controls) or "in use".
        model: The fitted model if it is in use. Otherwise the rubric's rule applies.
        tests: For each rating that she gave before seeing the app's, her level and the level from a model
            that had not seen those students together.
        groups: The number of different groups among the tests.
    """

    title: str
    scale: tuple[str, ...]
    simulated: bool
    ratings: int
    too_early: int
    outcome: str = "too few"
    model: "RaterEstimator | None" = None
    tests: tuple[tuple[int, int], ...] = ()
    groups: int = 0

    def within(self, steps: int) -> int:
        """How many tests came within so many steps of her rating."""
        return sum(abs(teacher - app) <= steps for teacher, app in self.tests)

    @property
    def commonest(self) -> int:
        """How many tests would be met by always giving her commonest rating."""
        levels = [level for level, _ in self.tests]
        return max(map(levels.count, range(len(self.scale))))


class TeacherModels:
    """A model for each rubric and layer that she has rated.

    They live in memory only, and none outlasts a deletion, so nothing learned from a deleted student stays.
    """

    def __init__(self, db: Database) -> None:
        self._db, self._lock = db, threading.Lock()
        self._fits: dict[SchemeId, Fit] = {}
        self._fitted_on: dict[SchemeId, object] = {}
        self._erasures = db.erasures

    def _fit_for(self, lesson: Lesson) -> Fit | None:
        return self._fits.get(lesson.scheme_id) if self._erasures == self._db.erasures else None

    def model(self, lesson: Lesson) -> "RaterEstimator | None":
        """The model that rates a lesson, or None where the rubric's rule applies."""
        fit = self._fit_for(lesson)
        return fit.model if fit else None

    def basis(self, lesson: Lesson) -> str:
        """A sentence on what the app's ratings of a lesson rest on."""
        fit = self._fit_for(lesson)
        if fit and fit.model:
            return f"Ratings come from a model fitted to {count(fit.ratings, 'rating')} of your own."
        if not lesson.rubric.quality:
            return "This rubric lists no ratings, so the app only records."
        if lesson.scheme.weights:
            return "Ratings come from the rubric's own rule, which has not been checked by teachers."
        return (
            "These codes have no weights, so the app rates groups only once it has learned to match your "
            f"ratings. That takes {FEWEST_RATINGS} of them at the least."
        )

    def refit(self) -> list[Fit]:
        """Fit again wherever ratings, taps, talk or seats have changed, and return all the fits."""
        with self._lock:
            erasures, versions = self._db.erasures, defaultdict(list)
            for rubric_id, layer, simulated, *version in self._db.rows(
                "SELECT a.rubric_id, a.layer, c.simulated, a.id, a.ended_at, count(*), "
                "(SELECT max(serial) FROM taps WHERE activity_id = a.id), "
                "(SELECT sum(serial) FROM microphones JOIN groups ON id = group_id "
                "WHERE activity_id = a.id), "
                "(SELECT count(*) FROM seats WHERE activity_id = a.id) FROM judgements j "
                "JOIN groups g ON g.id = j.group_id JOIN activities a ON a.id = g.activity_id "
                "JOIN classes c ON c.id = a.class_id GROUP BY a.id ORDER BY a.started_at"
            ):
                versions[rubric_id, layer, bool(simulated)].append(version)
            fits = {}
            for scheme_id, activities in versions.items():
                if erasures == self._erasures and self._fitted_on.get(scheme_id) == activities:
                    fits[scheme_id] = self._fits[scheme_id]
                elif lessons := list(self._lessons([activity_id for activity_id, *_ in activities])):
                    fits[scheme_id] = _fit(self._db, lessons)
            self._fitted_on = {scheme_id: versions[scheme_id] for scheme_id in fits}
            self._fits, self._erasures = fits, erasures
            return list(fits.values())

    def _lessons(self, activity_ids: Sequence[str]) -> Iterator[Lesson]:
        for activity_id in activity_ids:
            try:
                yield load_lesson(self._db, activity_id)
            except NotFoundError:  # It was deleted a moment ago, and another refit follows.
                continue


def _as_rated(db: Database, lesson: Lesson) -> Iterator[GroupObservations]:
    """Each group that she rated, as it had been observed when she did."""
    for group in (group for group in lesson.groups.values() if group.own_rating):
        taps, until = read_taps(db, "group_id = ?", group.id), lesson.until()
        # What is on paper she had seen before she rated, whenever it was typed in.
        if not any(tap.observer == PAPER and tap.code for tap in taps):
            until = min(until, group.teacher_ratings[-1].at)
        yield observe_group(lesson, group, taps, until, read_table_talk(db, lesson, group))


def _fit(db: Database, lessons: Sequence[Lesson]) -> Fit:
    last, rule = lessons[-1], lessons[-1].rubric.rule
    rated = [observed for lesson in lessons for observed in _as_rated(db, lesson)]
    usable = [o for o in rated if o.timeline and without_sparse_layers(o.timeline, rule).tracks]
    title = f"{last.rubric.name}: {last.layer}"
    fit = Fit(title, last.rubric.quality, bool(last.simulated), len(usable), len(rated) - len(usable))
    if len(usable) < FEWEST_RATINGS or len({observed.group.own_rating for observed in usable}) < 2:
        return fit
    try:
        return _train(fit, usable)
    except Exception as error:  # Whatever goes wrong here, the pages must still open, under the rule.
        _log.error("The model was not fitted: %s", type(error).__name__)
        return replace(fit, outcome="failed")


def _train(fit: Fit, rated: Sequence[GroupObservations]) -> Fit:
    builder, blind_levels = StudyBuilder(), {}
    for observed in rated:
        # The same students are one group, whatever it was called on the day.
        builder.add(
            observed, "+".join(sorted(student.id for student in observed.students)), observed.group.id
        )
        blind = [rating.quality for rating in observed.group.teacher_ratings if rating.blind]
        if blind and blind[-1]:
            blind_levels[observed.group.id] = fit.scale.index(blind[-1])
    study = builder.study(rated[0].lesson.rubric)
    assert study is not None
    from groupwork.api.collaboration import experiment  # The app starts without scikit-learn.

    model, evaluation = experiment(study).train(jobs=1)
    held_out = evaluation.predictions().select("group", "task", "predicted").rows() if evaluation else []
    fair = [(group, task, predicted) for group, task, predicted in held_out if task in blind_levels]
    proven = evaluation is not None and evaluation.beats_controls
    return replace(
        fit,
        outcome="in use" if proven else "unproven",
        model=model if proven else None,
        tests=tuple((blind_levels[task], fit.scale.index(predicted)) for _, task, predicted in fair),
        groups=len({group for group, _, _ in fair}),
    )

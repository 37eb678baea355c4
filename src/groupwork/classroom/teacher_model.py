"""Fitting the rating to the teacher's own, and how well the two agree."""

import logging
import threading
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from groupwork.api.assessment import assess_timeline
from groupwork.api.collaboration import experiment
from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Lesson, load_lesson
from groupwork.classroom.store.taps import read_taps, spans
from groupwork.classroom.studies import StudyRows, timeline
from groupwork.collaboration.models.rater import Rater
from groupwork.data.words import count

FEWEST_RATINGS = 8
Scheme = tuple[str, str, bool]


@dataclass(frozen=True)
class Fit:
    """A model of one layer of one rubric. `model` is None until there are enough ratings.

    `tests` pairs each level that she gave before seeing the app's with the level given by a model that
    had not seen those students together. `groups` is the number of different groups among the tests.
    """

    title: str
    scale: tuple[str, ...]
    simulated: bool
    ratings: int
    model: Rater | None = None
    tests: tuple[tuple[int, int], ...] = ()
    groups: int = 0

    def within(self, steps: int) -> int:
        return sum(abs(hers - its) <= steps for hers, its in self.tests)

    @property
    def commonest(self) -> int:
        """How many tests would be met by always giving her commonest rating."""
        hers = [level for level, _ in self.tests]
        return max(map(hers.count, range(len(self.scale))))


class Learner:
    """Models live in memory only, so that nothing learned from a deleted student is left behind."""

    def __init__(self, db: Database) -> None:
        self.db, self._lock, self._worker = db, threading.Lock(), ThreadPoolExecutor(1)
        self._fits: dict[Scheme, Fit] = {}
        self._fitted_on: dict[Scheme, object] = {}

    def model(self, lesson: Lesson) -> Rater | None:
        """The latest model for a lesson, or None where the rubric's rule applies."""
        fit = self._fits.get(lesson.scheme_id)
        return fit.model if fit else None

    def basis(self, lesson: Lesson) -> str:
        fit = self._fits.get(lesson.scheme_id)
        if fit and fit.model:
            return f"Ratings come from a model fitted to {count(fit.ratings, 'rating')} of your own."
        if lesson.scheme.weights and lesson.rubric.quality:
            return "Ratings come from the rubric's own rule, which has not been checked by teachers."
        if lesson.rubric.quality:
            return (
                f"These codes have no weights, so the app rates groups once you have rated {FEWEST_RATINGS}."
            )
        return "This rubric lists no ratings, so the app only records."

    def refit_soon(self) -> None:
        self._worker.submit(self.refit).add_done_callback(_log_failure)

    def refit(self) -> list[Fit]:
        """Fit again wherever ratings or taps have changed."""
        with self._lock:
            rated: dict[Scheme, list[tuple[str, int, int]]] = defaultdict(list)
            for *scheme, activity_id, ratings, serial in self.db.rows(
                "SELECT a.rubric_id, a.layer, c.simulated, a.id, count(*), "
                "(SELECT max(serial) FROM taps WHERE activity_id = a.id) FROM judgements j "
                "JOIN groups g ON g.id = j.group_id JOIN activities a ON a.id = g.activity_id "
                "JOIN classes c ON c.id = a.class_id GROUP BY a.id ORDER BY a.started_at"
            ):
                rated[scheme[0], scheme[1], bool(scheme[2])].append((activity_id, ratings, serial))
            fits = {}
            for key, activities in rated.items():
                state = (self.db.erasures, activities)
                same = key in self._fits and self._fitted_on[key] == state
                fits[key] = self._fits[key] if same else self._fit([row[0] for row in activities])
                self._fitted_on[key] = state
            self._fits = fits
            return list(fits.values())

    def _fit(self, activity_ids: list[str]) -> Fit:
        rows, blind, levels = StudyRows(), {}, []
        for activity_id in activity_ids:
            lesson = load_lesson(self.db, activity_id)
            for group in (group for group in lesson.groups.values() if group.own_rating):
                # She rated what had happened by then.
                until = lesson.until(group.judgements[-1].at)
                observed = spans(lesson, group, read_taps(self.db, "group_id = ?", group.id), until)
                if not observed:
                    continue
                # The same students are one group, whatever it was called on the day.
                together = "+".join(sorted(student.id for student in group.members))
                rows.add(lesson, group, observed, until, (together, group.id))
                levels.append(group.own_rating)
                if before := [j.quality for j in group.judgements if j.blind][-1:]:
                    blind[group.id] = before[0], timeline(lesson, group, observed, until)
        scale = lesson.rubric.quality
        about = (f"{lesson.rubric.name}: {lesson.layer}", scale, bool(lesson.simulated), len(levels))
        if len(levels) < FEWEST_RATINGS or len(set(levels)) < 2:
            return Fit(*about)
        model, evaluation = experiment(rows.study(lesson)).train(jobs=1)
        held_out = evaluation.predictions().select("group", "task", "predicted").rows() if evaluation else []
        # Where the app would have said "too little observed", there is nothing to agree with.
        ratable = {
            t: hers
            for t, (hers, seen) in blind.items()
            if assess_timeline(seen, lesson.rubric, model).quality
        }
        fair = [(group, hers, its) for group, task, its in held_out if (hers := ratable.get(task))]
        tests = tuple((scale.index(hers), scale.index(its)) for _, hers, its in fair)
        return Fit(*about, model, tests, len({group for group, _, _ in fair}))

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)


def _log_failure(future: Future[list[Fit]]) -> None:
    if not future.cancelled() and (error := future.exception()):
        logging.getLogger("groupwork.classroom").error("The model was not refitted: %s", type(error).__name__)

"""A made-up lesson, for trying the app and for its benchmarks. It is no evidence about real classes."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from groupwork.classroom.store.activities import start_lesson
from groupwork.classroom.store.database import Database, new_id
from groupwork.classroom.store.lessons import Lesson, load_lesson
from groupwork.classroom.store.links import TEACHER
from groupwork.classroom.store.roster import create_class, students_of
from groupwork.classroom.store.rubrics import store_rubric
from groupwork.data.arrays import Ints
from groupwork.data.rubric import Layer, builtin_rubric

LESSON_S = 45 * 60
ROLE_S = 60
_NAMES = (
    "Amara Ben Chloe Dev Elif Finn Grace Hugo Imani Jonas Keiko Luis "
    "Maya Noor Oscar Priya Quinn Rosa Sami Tariq Uma Viktor Wen Yara"
)


class Sighting(NamedTuple):
    """A tap of the simulated observer, by index. `visit` counts her visits to this group from 1."""

    at_s: float
    group: int
    student: int
    code: int
    visit: int


def simulate_group(layer: Layer, students: int, level: float, rng: np.random.Generator) -> Ints:
    """(students, seconds) codes. `level` runs from about -1, little work together, to 1.

    Students differ, the group's mood drifts over some minutes, and a role lasts a minute on average.
    Codes are drawn by how near their weight is to the student's mood.
    """
    weights = np.array(layer.weights)
    usual = np.array([0.2 if code.needs or code.at_most else 1.0 for code in layer.codes.values()])
    drift = np.interp(np.arange(LESSON_S), np.linspace(0, LESSON_S, 7), rng.normal(0, 0.2, 7))
    codes = np.empty((students, LESSON_S), np.int64)
    for student, bias in enumerate(rng.normal(0, 0.2, students)):
        second = 0
        while second < LESSON_S:
            mood = 0.5 + 0.8 * level + bias + drift[second]
            odds = usual * np.exp(-((weights - mood) ** 2) / 0.5)
            length = 5 + int(rng.exponential(ROLE_S - 5))
            codes[student, second : second + length] = rng.choice(len(odds), p=odds / odds.sum())
            second += length
    return codes


def walk(
    groups: Sequence[Ints], rng: np.random.Generator, stay_s: tuple[int, int] = (30, 60), slips: float = 0.1
) -> Iterator[Sighting]:
    """One observer goes round. She taps each student on arriving, and again on seeing a change.

    In a share `slips` of her taps she gives a code that the student had at some other time.
    """
    second, stop = 10, 0
    while True:
        visit, group = divmod(stop, len(groups))
        leaves = second + int(rng.integers(*stay_s))
        if leaves >= LESSON_S:
            return
        for student, codes in enumerate(groups[group]):
            first = second + 3 * student
            for at in [first, *(np.flatnonzero(np.diff(codes[first:leaves])) + first + 1)]:
                code = rng.choice(codes) if rng.random() < slips else codes[at]
                yield Sighting(float(at), group, student, int(code), visit + 1)
        second, stop = leaves + int(rng.integers(10, 30)), stop + 1


def start_simulated_lesson(db: Database, seed: int = 3, elapsed_s: float = 16 * 60) -> str:
    """A lesson that is under way. Its later taps are stored with their times, and count as those come."""
    rubric, rng, names = builtin_rubric(), np.random.default_rng(seed), _NAMES.split()
    layer = next(iter(rubric.layers))
    db.run("DELETE FROM classes WHERE simulated")
    class_id = create_class(db, "Simulated class", [(name, None) for name in names], simulated=True)
    with db.read() as connection:
        seating = {s: f"Group {i // 4 + 1}" for i, s in enumerate(students_of(connection, class_id))}
    started_at = time.time() - elapsed_s
    activity_id = start_lesson(
        db, class_id, "Bridge building", seating, store_rubric(db, rubric), layer, started_at=started_at
    )
    scheme = rubric.layers[layer]
    truth = [simulate_group(scheme, 4, level, rng) for level in (0.6, -0.2, 1.6, 1.3, 0.7, -1.8)]
    truth[3][2] = simulate_group(scheme, 1, -0.9, rng)[0]  # One student drifts out of a good group.
    store_sightings(db, load_lesson(db, activity_id), walk(truth, rng, (20, 35)))
    return activity_id


def store_sightings(db: Database, lesson: Lesson, sightings: Iterable[Sighting]) -> None:
    """Store them as the teacher's taps, in a lesson that has none yet."""
    groups, codes = list(lesson.groups.values()), list(lesson.scheme.codes)
    rows = (
        (new_id(), groups[g].id, groups[g].members[s].id, codes[code], lesson.started_at + at_s, serial)
        for serial, (at_s, g, s, code, _) in enumerate(sightings, 1)
    )
    with db.write() as connection:
        connection.executemany(
            "INSERT INTO taps VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?, NULL)",
            ((tap, lesson.id, group, student, TEACHER, *rest) for tap, group, student, *rest in rows),
        )

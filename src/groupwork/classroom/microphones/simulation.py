"""A made-up lesson with microphones, which needs no device and no model. It is no evidence of anything.

Its talk and the judgements of it are drawn at random, apart from two scripted episodes. From there on it
takes the same way to the board as real talk does.
"""

import time
from collections.abc import Iterator, Sequence
from importlib.resources import files

import numpy as np
import polars as pl

from groupwork.classroom.microphones.words import with_text
from groupwork.classroom.simulation import LESSON_S
from groupwork.classroom.store.activities import start_lesson
from groupwork.classroom.store.database import Database, new_id
from groupwork.classroom.store.lessons import Group, load_lesson
from groupwork.classroom.store.microphones import Settings, set_consent, store_settings
from groupwork.classroom.store.roster import create_class, students_of
from groupwork.classroom.store.rubrics import store_rubric
from groupwork.classroom.store.talk import StoredUtterance, add_heard, store_utterances, touch
from groupwork.data.rubric import builtin_rubric
from groupwork.data.transcript import WORD_S

ELAPSED_S = 7 * 60
# Each table's students with their shares of the talk.
_TABLES = {
    "Blue table": {"Ivy": 0.3, "Omar": 0.25, "Pia": 0.25, "Sol": 0.2},
    "Green table": {"Eli": 0.8, "Bo": 0.08, "Una": 0.12},
    "Red table": {"Rex": 0.4, "Dot": 0.3, "Abi": 0.3},
    "Yellow table": {"Gus": 0.3, "Amy": 0.25, "Nat": 0.25, "Dina": 0.2},
    "Purple table": {"Lea": 0.3, "Max": 0.4, "Zoe": 0.3},
}
# The tables that act out a script from the listening demo, what its words are judged to be, and when.
_EPISODES = {"Red table": ("p_hostile", 290), "Yellow table": ("p_off_topic", 300)}
_SILENT_TABLE, _SILENT_S = "Purple table", (240, 600)
_CODES = {"Contribute": 0.4, "Ask": 0.15, "Agree": 0.25, "Disagree": 0.1, "Steer": 0.1}


def start_simulated_listening(db: Database, seed: int = 1) -> str:
    """A lesson that is under way, and its id. Its later talk is stored too, and counts as its time comes."""
    rubric, rng = builtin_rubric(), np.random.default_rng(seed)
    for row in db.rows("SELECT id FROM classes WHERE simulated"):
        db.delete("classes", row["id"])
    entries = [(name, table) for table, shares in _TABLES.items() for name in shares]
    class_id = create_class(db, "Simulated class", entries, simulated=True)
    with db.read() as connection:
        students = students_of(connection, class_id).values()
    set_consent(db, students, given=True)
    seating = {student.id: student.listed_group or "" for student in students}
    layer, started_at = next(iter(rubric.layers)), time.time() - ELAPSED_S
    activity_id = start_lesson(
        db, class_id, "Science projects", seating, store_rubric(db, rubric), layer, started_at=started_at
    )
    lesson = load_lesson(db, activity_id)
    store_settings(db, lesson, Settings(turned_on=True, topic="Plan and build your science project."))
    with db.write() as connection:
        for group in lesson.groups.values():
            episode = list(_episode(group))
            gap_s = (episode[0].start_s - 5, episode[-1].end_s) if episode else (0, 0)
            talk = _ordinary_talk(group, _SILENT_S if group.name == _SILENT_TABLE else gap_s, rng)
            store_utterances(connection, group.id, [*talk, *episode])
            add_heard(connection, group.id, group.stays, 0, LESSON_S)
            touch(connection, group.id)
    return lesson.id


def _ordinary_talk(
    group: Group, gap_s: Sequence[float], rng: np.random.Generator
) -> Iterator[StoredUtterance]:
    """Talk about the task, with no words, at all times but `gap_s`."""
    shares, start_s = [_TABLES[group.name][student.name] for student in group.members], 1.0
    while start_s < LESSON_S - 10:
        speaker, words = group.members[rng.choice(len(shares), p=shares)], int(rng.integers(3, 14))
        end_s, code = start_s + words * WORD_S, str(rng.choice(list(_CODES), p=list(_CODES.values())))
        if not gap_s[0] <= start_s < gap_s[1]:
            judgements = (words, True, code, bool(rng.random() < 0.2), 0.0, 0.0)
            yield StoredUtterance(new_id(), speaker.id, round(start_s, 2), round(end_s, 2), *judgements)
        start_s = end_s + 0.3 + rng.exponential(1.2)


def _episode(group: Group) -> Iterator[StoredUtterance]:
    if group.name not in _EPISODES:
        return
    judgement, offset_s = _EPISODES[group.name]
    script = files("groupwork.talk.listening").joinpath("demo", f"{group.name}.csv").read_bytes()
    ids = {student.name: student.id for student in group.members}
    for speaker, start_s, end_s, text in (
        pl.read_csv(script).select("speaker", "start_s", "end_s", "text").rows()
    ):
        said = StoredUtterance(new_id(), ids[speaker], offset_s + start_s, offset_s + end_s, code="Other")
        yield with_text(said, text, english=True)._replace(**{judgement: 0.98})  # type: ignore[arg-type]

"""The guided recording: everyone makes one movement on a cue every five seconds, for a minute."""

import time
from dataclasses import dataclass
from typing import Any

import polars as pl

from groupwork.classroom.phones.models import keep_model
from groupwork.classroom.phones.storage import stored_signal
from groupwork.classroom.store.database import Database, insert
from groupwork.classroom.store.lessons import Lesson
from groupwork.data.errors import InputError, choose
from groupwork.learning.model_file import model_bytes
from groupwork.movement import SEGMENT_S
from groupwork.movement.labels import MOVEMENTS, OTHER, STATIONARY
from groupwork.movement.readers.samples import as_samples
from groupwork.movement.windows import WINDOW_S

LABELS = (*MOVEMENTS, OTHER)
CUE_S, CUES, READY_S = 5, 12, 6
TAKE_S = CUE_S * CUES
# A segment begins just before its cue, so that the whole movement lies within it.
LEAD_S = 1.0
FOLDS = 5
_UNCUED = {STATIONARY: "Sit still", OTHER: "Work as usual: write, read, talk"}


@dataclass(frozen=True)
class Take:
    """A minute in which everyone made the movement `label`, from `start_s` seconds into the activity."""

    id: str
    label: str
    start_s: float

    @property
    def end_s(self) -> float:
        return self.start_s + TAKE_S

    def cue(self, lesson: Lesson) -> dict[str, Any]:
        """What a page needs to show the cues by the server's clock."""
        return {
            "words": _UNCUED.get(self.label, self.label),
            "starts_at": lesson.started_at + self.start_s,
            "lasts_s": TAKE_S,
            "every_s": None if self.label in _UNCUED else CUE_S,
        }


def takes_of(db: Database, activity_id: str) -> list[Take]:
    """An activity's takes, the earliest first."""
    rows = db.rows("SELECT id, label, start_s FROM takes WHERE activity_id = ? ORDER BY start_s", activity_id)
    return [Take(*row) for row in rows]


def running(takes: list[Take], lesson: Lesson) -> Take | None:
    """The take that is being recorded now, if any."""
    return takes[-1] if takes and time.time() - lesson.started_at < takes[-1].end_s else None


def start_take(db: Database, lesson: Lesson, label: str) -> None:
    """Begin a take after a few seconds to get ready."""
    label = choose(label, LABELS, "a movement")
    with db.write() as connection:
        if take := running(takes_of(db, lesson.id), lesson):
            raise InputError(f'"{take.label}" is still being recorded. Wait for it, or discard it.')
        start_s = time.time() - lesson.started_at + READY_S
        insert(connection, "takes", activity_id=lesson.id, label=label, start_s=start_s)


def guided_samples(db: Database, class_id: str) -> tuple[pl.DataFrame, set[str]]:
    """The class's guided recordings as labelled samples, with numbers for names; and the phones in them."""
    rows = db.rows(
        "SELECT t.label, t.start_s, p.id, p.student_id FROM takes t JOIN phones p USING (activity_id) "
        "JOIN activities a ON a.id = t.activity_id WHERE a.class_id = ? "
        "ORDER BY p.student_id, a.started_at, t.start_s",
        class_id,
    )
    parts: list[pl.DataFrame] = []
    numbers: dict[str, int] = {}
    phones = set()
    for label, start_s, phone, student in rows:
        if signal := stored_signal(db, phone, start_s - LEAD_S, start_s + TAKE_S):
            for cue_s in (start_s + CUE_S * cue for cue in range(CUES)):
                segment = signal.between(cue_s - LEAD_S, cue_s - LEAD_S + SEGMENT_S)
                if segment.duration_s >= WINDOW_S:
                    subject = f"Student {numbers.setdefault(student, len(numbers) + 1)}"
                    parts.append(as_samples(segment, subject, f"cue {len(parts) + 1}", label))
                    phones.add(phone)
    if not parts:
        raise InputError("No phone has sent a guided recording yet. Record at least two movements first.")
    return pl.concat(parts), phones


def train(db: Database, class_id: str) -> None:
    """Fit the class's model on its guided recordings, and score it on students held out."""
    from groupwork.api import movement

    samples, phones = guided_samples(db, class_id)
    if samples["label"].n_unique() < 2:
        raise InputError("Only one movement has been recorded. Record at least one more.")
    experiment = movement.experiment(samples, any_orientation=True)
    folds = FOLDS if experiment.cases.units.max() >= FOLDS else None
    model, _ = experiment.train(folds=folds, jobs=1)
    keep_model(db, class_id, model_bytes(model), phones)


def refit(db: Database) -> None:
    """Train again for each class whose model was deleted with a student's readings."""
    for (class_id,) in db.rows("SELECT class_id FROM movement_refits WHERE outcome IS NULL"):
        try:
            train(db, class_id)
        except InputError:
            outcome = "Too few recordings are left to train it again."
            db.run("UPDATE movement_refits SET outcome = ? WHERE class_id = ?", outcome, class_id)
        else:
            # If more was deleted a moment ago, the class has a row again, and another refit follows.
            outcome = "It has been trained again on the recordings that are left."
            db.run("INSERT OR IGNORE INTO movement_refits VALUES (?, ?)", class_id, outcome)


def refit_notice(db: Database, class_id: str) -> str | None:
    """What the teacher is told once a deletion has taken the class's model, until she trains again."""
    for (outcome,) in db.rows("SELECT outcome FROM movement_refits WHERE class_id = ?", class_id):
        outcome = outcome or "It is being trained again, which can take a minute."
        return f"Movement data that the model had learned from was deleted, so the model went too. {outcome}"
    return None


def erase_lesson_readings(db: Database, lesson: Lesson) -> None:
    """Delete the activity's readings, except the guided recording's. Movements that were found stay."""
    with db.erase() as connection:
        connection.execute(
            "DELETE FROM readings WHERE phone_id IN (SELECT id FROM phones WHERE activity_id = :id) "
            "AND NOT EXISTS (SELECT 1 FROM takes WHERE activity_id = :id "
            "AND last_s >= start_s - :lead AND first_s < start_s + :take)",
            {"id": lesson.id, "lead": LEAD_S, "take": TAKE_S},
        )

"""Recordings and transcripts that the teacher adds to an activity afterwards.

A file is heard in the background and then deleted. Its talk waits in memory, with a sample of each voice,
until she has said whose the voices are.
"""

import logging
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from groupwork.classroom.microphones.models import SpeechModels
from groupwork.classroom.microphones.words import judged, store_words, with_text
from groupwork.classroom.store import activities
from groupwork.classroom.store.database import Database, NotFoundError, new_id
from groupwork.classroom.store.lessons import Group, Lesson, load_lesson
from groupwork.classroom.store.microphones import settings_of, without_consent
from groupwork.classroom.store.talk import StoredUtterance, add_heard, erase_talk, store_utterances, touch
from groupwork.data.errors import InputError
from groupwork.data.transcript import UNKNOWN_SPEAKER
from groupwork.data.words import listing
from groupwork.learning.pretrained import MINILM, is_downloaded
from groupwork.recording.audio import check_audio
from groupwork.recording.turns import MAX_SPEAKERS, Turn
from groupwork.talk.readers.files import is_audio
from groupwork.talk.source import read_talk

# What the teacher can say of a voice, besides whose it is.
UNNAMED, NOT_A_STUDENT = "unnamed", "outsider"
# A turn, with its words and their language.
Said = tuple[Turn, tuple[str, str]]


class _CancelledError(Exception):
    """The teacher discarded a recording, or the app is closing."""


@dataclass(eq=False)
class Recording:
    """A file on its way into an activity.

    Attributes:
        offset_s: How long after the activity's start it begins.
        done: The share of the work that is done. It is None while the file waits for its turn.
        said: Each utterance with the name of its voice, once the file has been heard.
        samples: An MP3 of each voice, if the file had sound.
        voices_distinct: Whether the voices differ enough to be given students' names.
        failure: Why it could not be heard, as a sentence.
    """

    activity_id: str
    group_id: str
    file_name: str
    offset_s: float
    id: str = field(default_factory=new_id)
    done: float | None = None
    duration_s: float = 0
    said: list[tuple[str, StoredUtterance]] = field(default_factory=list)
    samples: dict[str, bytes] = field(default_factory=dict)
    voices_distinct: bool = True
    failure: str | None = None
    cancelled: bool = False

    @property
    def voices(self) -> dict[str, list[StoredUtterance]]:
        """Each voice's utterances, in the order in which the voices were first heard."""
        voices: dict[str, list[StoredUtterance]] = {}
        for voice, utterance in self.said:
            voices.setdefault(voice, []).append(utterance)
        return voices

    def advance(self, share: float) -> None:
        """Note that a further share of the work is done, and stop the work if it is no longer wanted."""
        if self.cancelled:
            raise _CancelledError
        self.done = min((self.done or 0) + share, 0.99)


class Recordings:
    """The files that are being heard or wait for names, by id. They are heard one at a time."""

    def __init__(self, db: Database, models: SpeechModels) -> None:
        self._db, self._models, self._worker = db, models, ThreadPoolExecutor(1)
        self._pending: dict[str, Recording] = {}

    def of_activity(self, activity_id: str) -> list[Recording]:
        """An activity's pending files, the earliest first."""
        return [own for own in list(self._pending.values()) if own.activity_id == activity_id]

    def find(self, activity_id: str, recording_id: str) -> Recording:
        """The pending file with this id. An unknown id raises `NotFoundError`."""
        if (found := self._pending.get(recording_id)) and found.activity_id == activity_id:
            return found
        raise NotFoundError("recording")

    def add(self, lesson: Lesson, group: Group, path: Path, offset_s: float, upload: ExitStack) -> None:
        """Check a file and queue it. From then on, `upload` is closed as soon as the file has been heard."""
        _check_consent(self._db, lesson, group)
        recording = Recording(lesson.id, group.id, path.name, offset_s)
        if is_audio(path):
            self._models.check()
            recording.duration_s = check_audio(path).duration_s
        self._pending[recording.id] = recording
        self._worker.submit(self._hear, recording, path, len(group.members), upload.pop_all())

    def discard(self, recording: Recording) -> None:
        """Stop hearing a file, and forget what was heard."""
        recording.cancelled = True
        self._pending.pop(recording.id, None)

    def discard_unwanted(self) -> None:
        """Discard the files of activities that were deleted, and of groups that may no longer be heard."""
        for recording in list(self._pending.values()):
            try:
                lesson = load_lesson(self._db, recording.activity_id)
                _check_consent(self._db, lesson, lesson.group(recording.group_id))
            except InputError:
                self.discard(recording)

    def close(self) -> None:
        """Discard everything, and wait until the files are gone."""
        for recording in list(self._pending.values()):
            self.discard(recording)
        self._worker.shutdown()

    def store(self, lesson: Lesson, recording: Recording, whose: Mapping[str, str]) -> None:
        """Add a heard file to its group, in place of any talk that the group has for the same time.

        `whose` gives each voice a student's id, `UNNAMED` or `NOT_A_STUDENT`.
        """
        db, group, erasures = self._db, lesson.group(recording.group_id), self._db.erasures
        allowed = {UNNAMED, NOT_A_STUDENT, *(group.stays if recording.voices_distinct else ())}
        if not recording.said or not {whose.get(voice) for voice in recording.voices} <= allowed:
            raise InputError("Say whose each voice is. If the students have changed, reload the page.")
        _check_consent(db, lesson, group)
        start_s, end_s = recording.offset_s, recording.offset_s + recording.duration_s
        lesson = _long_enough(db, lesson, start_s, end_s)
        utterances = [
            u._replace(
                student_id=None if whose[voice] == UNNAMED else whose[voice],
                start_s=start_s + u.start_s,
                end_s=start_s + u.end_s,
            )
            for voice, u in recording.said
            if whose[voice] != NOT_A_STUDENT
        ]
        named = {u.student_id for u in utterances if u.student_id}
        # While a voice has no name, any student who was not named may be that voice.
        known = named if any(u.student_id is None for u in utterances) or not named else group.stays
        with db.write(edit=False) as connection:
            erase_talk(connection, group.id, start_s, end_s)
            store_utterances(connection, group.id, [u._replace(text=None) for u in utterances])
            add_heard(connection, group.id, known, start_s, end_s)
            touch(connection, group.id, "recording")
        store_words(db, lesson, lesson.group(group.id), utterances, erasures)
        self.discard(recording)

    def _hear(self, recording: Recording, path: Path, students: int, upload: ExitStack) -> None:
        try:
            with upload:
                recording.advance(0)
                heard = (
                    self._from_sound(recording, path, students) if is_audio(path) else _read(recording, path)
                )
            utterances = [
                with_text(StoredUtterance(new_id(), None, turn.start_s, turn.end_s), text, language == "en")
                for turn, (text, language) in heard
            ]
            if self._models.installed and is_downloaded(MINILM):
                utterances = judged(utterances, settings_of(self._db, recording.activity_id).topic)
            else:  # A transcript still gives the shares of talk.
                utterances = [utterance._replace(words=None) for utterance in utterances]
            recording.said = [(turn.speaker, u) for (turn, _), u in zip(heard, utterances, strict=True)]
        except _CancelledError:
            return
        except InputError as error:
            recording.failure = str(error)
        except Exception as error:  # Its message may quote a student, so only its kind is logged.
            logging.getLogger("groupwork.classroom").error("A file was not heard: %s", type(error).__name__)
            recording.failure = "Something went wrong on the laptop. Add the file again."

    def _from_sound(self, recording: Recording, path: Path, students: int) -> Sequence[Said]:
        from groupwork.classroom.microphones.hearing import hear_file

        heard = hear_file(path, self._models, students, recording.duration_s, recording.advance)
        recording.duration_s, recording.voices_distinct = heard.duration_s, heard.voices_distinct
        recording.samples = heard.samples
        return heard.said


def _read(recording: Recording, path: Path) -> Sequence[Said]:
    """The turns and words of one group's transcript."""
    from groupwork.talk.coding.ready import is_english

    utterances = read_talk(path).utterances
    if utterances.n_unique(["group", "task"]) != 1:
        raise InputError(f"{path.name} must hold the talk of one group in one task. Make a file for each.")
    if utterances["student"].n_unique() > MAX_SPEAKERS:
        raise InputError(f"{path.name} has more than {MAX_SPEAKERS} speakers. Make a file for each group.")
    rows = utterances.select("student", "start_s", "end_s", "text").rows()
    language = "en" if is_english([text or "" for *_, text in rows]) else ""
    recording.duration_s = max(row[2] for row in rows)
    recording.voices_distinct = any(row[0] != UNKNOWN_SPEAKER for row in rows)
    return [(Turn(*turn), (text or "", language)) for *turn, text in rows]


def _check_consent(db: Database, lesson: Lesson, group: Group) -> None:
    if students := without_consent(db, lesson, group, ever=True):
        raise InputError(
            f"{listing(student.name for student in students)} sat in {group.name} and may not be recorded, "
            "so its talk cannot be added. If they have consented, tick their names first."
        )


def _long_enough(db: Database, lesson: Lesson, start_s: float, end_s: float) -> Lesson:
    """The lesson, made long enough for talk up to `end_s` if nothing ties it to the clock, as for paper."""
    if end_s > lesson.until() - lesson.started_at and not activities.has_live_records(db, lesson):
        started_at = min(lesson.started_at, time.time() - end_s)
        activities.set_start(db, lesson, started_at)
        activities.set_end(db, lesson, started_at + end_s)
        lesson = load_lesson(db, lesson.id)
    if start_s >= lesson.until() - lesson.started_at:
        raise InputError("This file begins after the activity's end. Add it again with an earlier start.")
    return lesson

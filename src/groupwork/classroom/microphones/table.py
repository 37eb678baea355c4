"""One table's live sound, in two stages: who spoke, a step at a time, and then the words of the latest talk.

Sound, voices and words are held here in memory, and every store of them has a limit. Times that end in `_s`
are seconds from the activity's start.
"""

import threading
import time
from collections import deque
from math import inf
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from groupwork.classroom.microphones.models import SpeechModels
from groupwork.classroom.microphones.words import judged, store_words, with_text
from groupwork.classroom.store.database import Database, new_id
from groupwork.classroom.store.lessons import Group, Lesson, load_lesson
from groupwork.classroom.store.microphones import settings_of, without_consent
from groupwork.classroom.store.talk import (
    State,
    StoredUtterance,
    add_heard,
    read_heard,
    store_utterances,
    touch,
)
from groupwork.recording.audio import RATE, Samples
from groupwork.recording.turns import PAUSE_S, Turn, join_turns

if TYPE_CHECKING:
    from groupwork.recording.live import LiveDiariser

# Sound is analysed once this much waits. When more does, a longer step takes less work for each second.
STEP_S, LONGEST_STEP_S = 5.0, 10.0
# Beyond this much waiting sound, the oldest is dropped, and its time counts as not heard.
MOST_WAITING_S = 25.0
# Talk is transcribed once its oldest turn is this old. Turns that are older than the second are passed over.
WORDS_AFTER_S, WORDS_WITHIN_S = 14.0, 28.0
# With no sound for this long, what is waiting is finished off, and another device may take over.
IDLE_S = 4.0
# Whether talk is off the topic depends on the talk around it, so this many utterances are judged again.
CONTEXT = 16
_JITTER_S, _MARGIN_S = 0.25, 0.15
# The peak of a muted microphone, and the longest turn that waits for its end before it is transcribed.
_MUTED_PEAK, _UNFINISHED_S = 1e-4, 6.0


class Chunk(NamedTuple):
    """Unbroken mono sound at `RATE`."""

    start_s: float
    samples: Samples

    @property
    def end_s(self) -> float:
        return self.start_s + len(self.samples) / RATE


class LiveTable:
    """One table's microphone. `find_speakers` and `find_words` may run in two threads beside `receive`.

    Attributes:
        device: The id of the page that is sending.
        paused: Whether the students have pressed Pause.
        words_at: When its talk was last transcribed, on the monotonic clock.
    """

    def __init__(self, db: Database, models: SpeechModels, activity_id: str, group_id: str) -> None:
        self._db, self._models, self.activity_id, self.group_id = db, models, activity_id, group_id
        self.device: str | None = None
        self.paused = False
        self.words_at = self._received_at = self._dropped_at = -inf
        self._lock, self._voices_lock = threading.Lock(), threading.Lock()
        self._diariser: LiveDiariser | None = None
        self._waiting: deque[Chunk] = deque()
        self._analysed: deque[Chunk] = deque()
        self._untranscribed: dict[Turn, StoredUtterance] = {}
        self._context: list[StoredUtterance] = []
        self._erasures = db.erasures
        with db.read() as connection:
            self._received_s = max((end_s for *_, end_s in read_heard(connection, group_id)), default=-inf)

    @property
    def enrolled_ids(self) -> list[str]:
        """The students whose voices are known."""
        return self._diariser.enrolled if self._diariser else []

    @property
    def idle(self) -> bool:
        """Whether sound has stopped coming."""
        return self.paused or time.monotonic() - self._received_at > IDLE_S

    @property
    def waiting_s(self) -> float:
        """How much sound waits for `find_speakers`."""
        with self._lock:
            return sum(len(chunk.samples) for chunk in self._waiting) / RATE

    @property
    def speakers_due(self) -> bool:
        """Whether `find_speakers` has work to do."""
        return self.waiting_s >= STEP_S or (self.idle and bool(self._waiting))

    @property
    def words_due(self) -> bool:
        """Whether `find_words` has work to do."""
        with self._lock:
            if not self._untranscribed:
                return False
            age_s = self._analysed[-1].end_s - next(iter(self._untranscribed)).start_s
            return age_s >= WORDS_AFTER_S or (self.idle and not self._waiting)

    def receive(self, chunk: Chunk, device: str) -> None:
        """Queue sound. Sound of a time that has been received already is a repeat, and is ignored."""
        self.device, self.paused, self._received_at = device, False, time.monotonic()
        if chunk.start_s < self._received_s - _JITTER_S:
            return
        self._received_s = chunk.end_s
        with self._lock:
            self._waiting.append(chunk)
            while sum(len(own.samples) for own in self._waiting) > MOST_WAITING_S * RATE:
                self._waiting.popleft()
                self._dropped_at = self._received_at

    def enrol(self, student_id: str, samples: Samples) -> bool:
        """Learn a student's voice from a sentence. False if too little speech was heard."""
        with self._voices_lock:
            return self._live_diariser().enrol(student_id, samples)

    def follow_seating(self) -> tuple[Lesson, Group]:
        """Forget the voices of those who have left the table, and all talk if anyone's data was erased."""
        lesson = load_lesson(self._db, self.activity_id)
        group = lesson.group(self.group_id)
        gone = set(self.enrolled_ids) - {student.id for student in group.present}
        gone |= {student.id for student in without_consent(self._db, lesson, group)}
        if gone := gone.intersection(self.enrolled_ids):
            with self._voices_lock:
                for student_id in gone:
                    self._live_diariser().forget(student_id)
        if self._erasures != self._db.erasures:
            with self._lock:
                self._erasures, self._untranscribed, self._context = self._db.erasures, {}, []
                self._analysed.clear()
        return lesson, group

    def release_sound(self) -> None:
        """Once sound has stopped coming and all of it has been heard, keep none."""
        with self._lock:
            if self.idle and not (self._waiting or self._untranscribed):
                self._analysed.clear()

    def find_speakers(self) -> None:
        """Analyse the next step of sound, and store who spoke when."""
        step, (_, group) = self._take_step(), self.follow_seating()
        if np.abs(step.samples).max() < _MUTED_PEAK:
            with self._db.write(edit=False) as connection:
                touch(connection, self.group_id, None if self.paused else "muted")
            return
        with self._voices_lock:
            diariser = self._live_diariser()
            diariser.speakers = len(group.present) or None
            turns = diariser.feed(step.samples, step.start_s) + diariser.flush()
            distinct, enrolled = diariser.voices_distinct, diariser.enrolled
        state: State = "unclear" if turns and len(enrolled) > 1 and not distinct else "listening"
        if time.monotonic() - self._dropped_at < MOST_WAITING_S:
            state = "overloaded"
        # Where the voices cannot be told apart, the talk is the group's and no one student's.
        self._store_turns(step, turns, enrolled if distinct else [], state)

    def find_words(self) -> None:
        """Transcribe and judge the latest talk."""
        from groupwork.recording.words.transcription import Passage

        lesson, group = self.follow_seating()
        with self._lock:
            self.words_at, erasures, context = time.monotonic(), self._erasures, self._context
            if not (utterances := self._take_finished()):
                return
            start_s = utterances[0].start_s - _MARGIN_S
            samples = self._sound_between(start_s, max(u.end_s for u in utterances) + _MARGIN_S)
        spans = [(u.start_s - start_s, u.end_s - start_s) for u in utterances]
        texts = self._models.whisper.transcribe_passages([Passage(samples, spans)])
        new = [
            with_text(u, text, language == "en")
            for u, (text, language) in zip(utterances, texts, strict=True)
        ]
        recent = judged([*context, *new], settings_of(self._db, lesson.id).topic)
        store_words(self._db, lesson, group, recent, erasures)
        with self._lock:
            self._context = recent[-CONTEXT:] if erasures == self._erasures else []

    def _live_diariser(self) -> "LiveDiariser":
        self._diariser = self._diariser or self._models.live_diariser(LONGEST_STEP_S)
        return self._diariser

    def _take_step(self) -> Chunk:
        """The oldest sound that waits, up to the first break in it."""
        with self._lock:
            step = self._waiting.popleft()
            while self._waiting and abs(self._waiting[0].start_s - step.end_s) <= _JITTER_S:
                if len(step.samples) + len(self._waiting[0].samples) > LONGEST_STEP_S * RATE:
                    break
                step = Chunk(step.start_s, np.concatenate([step.samples, self._waiting.popleft().samples]))
            return step

    def _store_turns(self, step: Chunk, turns: list[Turn], known_ids: list[str], state: State) -> None:
        with self._db.write(edit=False) as connection:
            # Read while no one else can write, so that nothing is stored of a student who was just erased.
            lesson = load_lesson(self._db, self.activity_id)
            group = lesson.group(self.group_id)
            if without_consent(self._db, lesson, group):
                return
            known_ids = [key for key in known_ids if key in group.stays]
            turns = [t if t.speaker in known_ids else t._replace(speaker=f"? {t.speaker}") for t in turns]
            with self._lock:
                changed = self._add_turns(step, turns)
            store_utterances(
                connection, group.id, [u for u in changed if u.student_id in (None, *group.stays)]
            )
            add_heard(connection, group.id, known_ids, step.start_s, step.end_s)
            touch(connection, group.id, None if self.paused else state)

    def _add_turns(self, step: Chunk, turns: list[Turn]) -> list[StoredUtterance]:
        """Join new turns to those that they continue, and return the utterances that are new or longer."""
        earlier = self._untranscribed
        ids = {turn[:2]: utterance.id for turn, utterance in earlier.items()}
        # Only the latest turns can go on, and joining the others again might cut them elsewhere.
        open_turns = [turn for turn in earlier if turn.end_s > step.start_s - PAUSE_S]
        joined = {
            turn: StoredUtterance(
                ids.get(turn[:2]) or new_id(),
                None if turn.speaker.startswith("?") else turn.speaker,
                turn.start_s,
                turn.end_s,
            )
            for turn in join_turns([*open_turns, *turns])
        }
        closed = {turn: utterance for turn, utterance in earlier.items() if turn not in open_turns}
        oldest_s = step.end_s - WORDS_WITHIN_S
        in_order = sorted((closed | joined).items(), key=lambda entry: entry[0].start_s)
        self._untranscribed = {turn: utterance for turn, utterance in in_order if turn.start_s >= oldest_s}
        self._analysed.append(step)
        while self._analysed[0].end_s < oldest_s - _MARGIN_S:
            self._analysed.popleft()
        return list(joined.values())

    def _take_finished(self) -> list[StoredUtterance]:
        """The utterances that wait for words, less any short one that may still be going on."""
        waiting = self._untranscribed
        end_s = inf if self.idle or not waiting else self._analysed[-1].end_s
        self._untranscribed = {
            turn: utterance
            for turn, utterance in waiting.items()
            if turn.end_s > end_s - PAUSE_S and turn.start_s > end_s - _UNFINISHED_S
        }
        return [utterance for turn, utterance in waiting.items() if turn not in self._untranscribed]

    def _sound_between(self, start_s: float, end_s: float) -> Samples:
        """The analysed sound of this time, with silence where there was none."""
        samples = np.zeros(round((end_s - start_s) * RATE), np.float32)
        for chunk in self._analysed:
            offset = round((chunk.start_s - start_s) * RATE)
            part = chunk.samples[max(0, -offset) :][: max(0, len(samples) - max(0, offset))]
            samples[max(0, offset) :][: len(part)] = part
        return samples

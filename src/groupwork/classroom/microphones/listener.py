"""Sharing the laptop among the tables: who spoke comes first, and the tables take turns for their words."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from groupwork.classroom.microphones.models import SpeechModels
from groupwork.classroom.microphones.table import LONGEST_STEP_S, LiveTable
from groupwork.classroom.store.database import Database, NotFoundError
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.microphones import settings_of
from groupwork.data.errors import InputError

_NAP_S = 0.1
_log = logging.getLogger("groupwork.classroom")


class Listener:
    """The live tables, and the two threads that work on them. `announce` is called after each result."""

    def __init__(self, db: Database, models: SpeechModels, announce: Callable[[], object]) -> None:
        self._db, self._models, self._announce = db, models, announce
        self._tables: dict[str, LiveTable] = {}
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._threads: list[threading.Thread] = []

    def existing_table(self, group_id: str) -> LiveTable | None:
        """A group's table, if it has sent anything since the app started."""
        return self._tables.get(group_id)

    def table(self, lesson: Lesson, group: Group) -> LiveTable:
        """A group's table. The first one starts the threads."""
        with self._lock:
            if group.id not in self._tables:
                self._models.check()
                self._tables[group.id] = LiveTable(self._db, self._models, lesson.id, group.id)
            if not self._threads:
                # The arrays are small, and idle threads of the matrix library would keep the cores busy.
                threadpool_limits(1, "blas")
                for work in (self._find_speakers, self._find_words):
                    self._threads.append(threading.Thread(target=self._repeat, args=[work], daemon=True))
                    self._threads[-1].start()
            return self._tables[group.id]

    def close(self) -> None:
        """Finish the work in hand, and forget all sound and voices."""
        self._closing.set()
        for thread in self._threads:
            thread.join()
        self._tables.clear()

    def _repeat(self, work: Callable[[list[LiveTable]], bool]) -> None:
        while not self._closing.is_set():
            if work(list(self._tables.values())):
                self._announce()
            else:
                self._closing.wait(_NAP_S)

    def _find_speakers(self, tables: list[LiveTable]) -> bool:
        """Serve the table with the most sound waiting. False if none had enough."""
        for table in tables:
            with self._surviving(table):
                table.release_sound()
                self._close_if_finished(table)
        if due := [table for table in tables if table.speakers_due]:
            with self._surviving(table := max(due, key=lambda table: table.waiting_s)):
                table.find_speakers()
        return bool(due)

    def _find_words(self, tables: list[LiveTable]) -> bool:
        """Serve the table whose words were read longest ago, unless diarisation has fallen behind."""
        due = [table for table in tables if table.words_due]
        if not due or any(table.waiting_s > LONGEST_STEP_S for table in tables):
            return False
        with self._surviving(table := min(due, key=lambda table: table.words_at)):
            table.find_words()
        return True

    def _close_if_finished(self, table: LiveTable) -> None:
        """Forget a table's voices once microphones are off, or its activity has ended and all is stored."""
        lesson, _ = table.follow_seating()
        finished = lesson.over() and table.idle and not (table.speakers_due or table.words_due)
        if finished or not settings_of(self._db, lesson.id).turned_on:
            self._tables.pop(table.group_id, None)

    @contextmanager
    def _surviving(self, table: LiveTable) -> Iterator[None]:
        """A fault loses one table's step, and the threads go on."""
        try:
            yield
        except NotFoundError:  # The activity has been deleted.
            self._tables.pop(table.group_id, None)
        except InputError as error:
            self._models.failure = str(error)
        except Exception as error:  # Its message may quote a student, so only its kind is logged.
            _log.error("A step of listening failed: %s", type(error).__name__)

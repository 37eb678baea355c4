"""Judging words in memory, and storing only those that may be kept."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Group, Lesson
from groupwork.classroom.store.microphones import settings_of
from groupwork.classroom.store.talk import StoredUtterance, erase_expired_words, touch, update_words
from groupwork.classroom.table_talk import read_table_talk
from groupwork.data.transcript import UNKNOWN_SPEAKER, UTTERANCES
from groupwork.learning.cache import off_disk
from groupwork.talk.listening.text import plain_words
from groupwork.talk.listening.utterances import judge_utterances

_JUDGEMENTS = ("code", "gives_reason", "p_off_topic", "p_hostile")


def with_text(utterance: StoredUtterance, text: str | None, english: bool) -> StoredUtterance:
    """The utterance with the words that were found in it, which may be none."""
    words = len(plain_words(text).split())
    return utterance._replace(words=words, english=english, text=text if words else None)


def judged(utterances: Sequence[StoredUtterance], topic: str) -> list[StoredUtterance]:
    """One table's utterances, in order of time, with judgements of those whose words are English."""
    task = ("table", "lesson")
    rows = [
        (*task, u.student_id or UNKNOWN_SPEAKER, u.start_s, u.end_s, u.text if u.english else None)
        for u in utterances
    ]
    # An encoding tells something of its words, so it is not cached as the commands' are.
    with off_disk():
        table = judge_utterances(pl.DataFrame(rows, UTTERANCES, orient="row"), {task: topic or None})
    judgements = table.select(_JUDGEMENTS).to_dicts()
    return [utterance._replace(**own) for utterance, own in zip(utterances, judgements, strict=True)]


def store_words(
    db: Database, lesson: Lesson, group: Group, utterances: Sequence[StoredUtterance], erasures: int
) -> None:
    """Store the judgements of utterances that are stored already, and the text of those that are quotes.

    `erasures` is the database's count from before the words were read. If it has risen, a student may have
    been deleted meanwhile, so no text is stored.
    """
    if (talk := read_table_talk(db, lesson, group)) is None:
        return
    changed = {utterance.id: utterance for utterance in utterances}
    if not settings_of(db, lesson.id).keep_transcripts:
        talk = replace(talk, stored=[changed.get(u.id, u) for u in talk.stored])
        quoted = {u.id for moment in talk.word_moments for u in moment.quoted}
        # As a moment grows, other utterances may become its quote.
        superseded = {u.id: u for u in talk.stored if u.text and u.id not in quoted}
        changed = {k: u if k in quoted else u._replace(text=None) for k, u in (superseded | changed).items()}
    with db.write(edit=False) as connection:
        if db.erasures != erasures:
            changed = {key: utterance._replace(text=None) for key, utterance in changed.items()}
        update_words(connection, changed.values())
        erase_expired_words(connection)
        touch(connection, group.id)

"""A lesson's talk as tables: events for its study, and a transcript that `groupwork listen` reads."""

import polars as pl

from groupwork.classroom.store.database import Database
from groupwork.classroom.store.lessons import Lesson
from groupwork.classroom.store.microphones import settings_of
from groupwork.classroom.table_talk import TableTalk, read_table_talk
from groupwork.data.study import TALK_CODER

# The layer of a study that has who spoke when, and what each utterance did.
LAYER = "speech"
_TIMES = dict.fromkeys(["start_s", "end_s"], pl.Float64)


def _tables(db: Database, lesson: Lesson) -> list[TableTalk]:
    return [talk for group in lesson.groups.values() if (talk := read_table_talk(db, lesson, group))]


def lesson_events(db: Database, lesson: Lesson) -> pl.DataFrame:
    """The students' utterances as events, with no words. Their roles come with the taps."""
    rows = [
        (talk.group.id, u.student_id, u.code or "Other", max(u.start_s, 0), min(u.end_s, talk.end_s))
        for talk in _tables(db, lesson)
        for u in talk.stored
        if u.student_id and u.start_s < talk.end_s
    ]
    events = pl.DataFrame(
        rows, dict.fromkeys(["group_id", "student_id", "code"], pl.String) | _TIMES, orient="row"
    )
    return events.with_columns(
        pl.col(*_TIMES).round(3), layer=pl.lit(LAYER), coder=pl.lit(TALK_CODER), source=pl.lit("model")
    )


def transcript_table(db: Database, lesson: Lesson) -> pl.DataFrame:
    """A row for every utterance. It has words only where the teacher keeps transcripts."""
    keeps = settings_of(db, lesson.id).keep_transcripts
    rows = [
        (
            talk.group.name,
            lesson.name,
            talk.speaker(u),
            u.start_s,
            u.end_s,
            u.text if keeps else None,
            u.code,
            u.p_off_topic,
            u.p_hostile,
        )
        for talk in _tables(db, lesson)
        for u in talk.stored
    ]
    schema = {
        **dict.fromkeys(["group", "task", "speaker"], pl.String),
        **_TIMES,
        **dict.fromkeys(["text", "code"], pl.String),
        **dict.fromkeys(["p_off_topic", "p_hostile"], pl.Float64),
    }
    return pl.DataFrame(rows, schema, orient="row")

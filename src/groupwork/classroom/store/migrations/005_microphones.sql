-- Times in these tables whose names end in _s are seconds from the activity's start.
-- No table holds sound, or anything from which a voice could be recognised.

-- Each time that the teacher ticked or unticked a student's consent to microphones. The latest row
-- applies, so that backups can be restored in any order.
CREATE TABLE microphone_consents (
    id TEXT PRIMARY KEY,
    student_id TEXT NOT NULL REFERENCES students ON DELETE CASCADE,
    given INTEGER NOT NULL,
    at REAL NOT NULL
) STRICT;
CREATE INDEX microphone_consents_student ON microphone_consents (student_id, at);

-- The teacher's settings for an activity's microphones. `topic` is the task, as she typed it.
CREATE TABLE listening (
    activity_id TEXT PRIMARY KEY REFERENCES activities ON DELETE CASCADE,
    turned_on INTEGER NOT NULL,
    topic TEXT NOT NULL,
    show_balance INTEGER NOT NULL,
    keep_transcripts INTEGER NOT NULL
) STRICT;

-- The state that a table's microphone was last in, and when. `serial` rises with every change to the
-- table's talk, so that the board reads it again only then.
CREATE TABLE microphones (
    group_id TEXT PRIMARY KEY REFERENCES groups ON DELETE CASCADE,
    state TEXT,
    at REAL NOT NULL,
    serial INTEGER NOT NULL
) STRICT;

-- A time in which a table was heard or, with a student, in which that student's voice was known there.
CREATE TABLE heard (
    id TEXT PRIMARY KEY,
    group_id TEXT NOT NULL REFERENCES groups ON DELETE CASCADE,
    student_id TEXT REFERENCES students ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL
) STRICT;
CREATE INDEX heard_group ON heard (group_id);
CREATE INDEX heard_student ON heard (student_id);

-- A stretch of speech; with no student, the speaker is unknown. `words` counts its words, and is NULL if
-- it was never transcribed. `text` is kept only for a quote, or where the teacher keeps transcripts.
CREATE TABLE utterances (
    id TEXT PRIMARY KEY,
    group_id TEXT NOT NULL REFERENCES groups ON DELETE CASCADE,
    student_id TEXT REFERENCES students ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    stored_at REAL NOT NULL,
    words INTEGER,
    english INTEGER,
    code TEXT,
    gives_reason INTEGER,
    p_off_topic REAL,
    p_hostile REAL,
    text TEXT
) STRICT;
CREATE INDEX utterances_group ON utterances (group_id, start_s);
CREATE INDEX utterances_student ON utterances (student_id);
CREATE INDEX utterances_with_text ON utterances (group_id) WHERE text NOT NULL;

-- The teacher confirmed or rejected a moment that the app pointed out in a table's talk.
CREATE TABLE reviews (
    id TEXT PRIMARY KEY,
    group_id TEXT NOT NULL REFERENCES groups ON DELETE CASCADE,
    kind TEXT NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    confirmed INTEGER NOT NULL
) STRICT;
CREATE INDEX reviews_group ON reviews (group_id);

-- An unknown speaker's words may be those of any student at the table, so they go with each of them.
CREATE TRIGGER erase_words_of_deleted BEFORE DELETE ON students
BEGIN
    UPDATE utterances SET text = NULL WHERE student_id IS NULL AND text NOT NULL
    AND group_id IN (SELECT group_id FROM seats WHERE student_id = old.id);
END;
CREATE TRIGGER erase_words_of_unrecorded AFTER UPDATE OF unrecorded ON students
WHEN new.unrecorded AND NOT old.unrecorded
BEGIN
    UPDATE utterances SET text = NULL WHERE student_id IS NULL AND text NOT NULL
    AND group_id IN (SELECT group_id FROM seats WHERE student_id = old.id);
END;

-- Ids are random text, so that a backup can be merged in and a late tap can never hit a reused id.
-- Times are seconds since 1970 on the server's clock.

CREATE TABLE classes (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    simulated INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE students (
    id TEXT PRIMARY KEY,
    class_id TEXT NOT NULL REFERENCES classes ON DELETE CASCADE,
    name TEXT NOT NULL,
    listed_group TEXT,
    exempt INTEGER NOT NULL DEFAULT 0,
    unrecorded INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX students_class ON students (class_id);

CREATE TABLE rubrics (id TEXT PRIMARY KEY, settings TEXT NOT NULL) STRICT;

CREATE TABLE activities (
    id TEXT PRIMARY KEY,
    class_id TEXT NOT NULL REFERENCES classes ON DELETE CASCADE,
    name TEXT NOT NULL,
    rubric_id TEXT NOT NULL REFERENCES rubrics,
    layer TEXT NOT NULL,
    hold_s REAL NOT NULL,
    rate_first INTEGER NOT NULL,
    started_at REAL NOT NULL,
    ended_at REAL
) STRICT;
CREATE INDEX activities_class ON activities (class_id);

-- seen: the teacher has been shown the app's rating. unveiled: she asked for it without rating first.
CREATE TABLE groups (
    id TEXT PRIMARY KEY,
    activity_id TEXT NOT NULL REFERENCES activities ON DELETE CASCADE,
    name TEXT NOT NULL,
    seen INTEGER NOT NULL DEFAULT 0,
    unveiled INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX groups_activity ON groups (activity_id);

-- From `at`, the student sits in this group; with no group, the student is absent.
CREATE TABLE seats (
    id TEXT PRIMARY KEY,
    activity_id TEXT NOT NULL REFERENCES activities ON DELETE CASCADE,
    student_id TEXT NOT NULL REFERENCES students ON DELETE CASCADE,
    group_id TEXT REFERENCES groups ON DELETE CASCADE,
    at REAL NOT NULL
) STRICT;
CREATE INDEX seats_activity ON seats (activity_id);
CREATE INDEX seats_student ON seats (student_id, group_id);
CREATE INDEX seats_group ON seats (group_id);

-- An undone tap keeps its row, with no code, so that a repeated delivery cannot bring it back.
-- serial rises with every change in an activity, so that the board reads only what is new.
CREATE TABLE taps (
    id TEXT PRIMARY KEY,
    activity_id TEXT NOT NULL REFERENCES activities ON DELETE CASCADE,
    group_id TEXT NOT NULL REFERENCES groups ON DELETE CASCADE,
    student_id TEXT NOT NULL REFERENCES students ON DELETE CASCADE,
    observer TEXT NOT NULL,
    code TEXT,
    at REAL NOT NULL,
    revision INTEGER NOT NULL,
    serial INTEGER NOT NULL
) STRICT;
CREATE INDEX taps_activity ON taps (activity_id, serial);
CREATE INDEX taps_group ON taps (group_id, observer, at);
CREATE INDEX taps_student ON taps (student_id);

-- The teacher's ratings. With no quality, she took hers back. blind: she had not yet seen the app's.
CREATE TABLE judgements (
    id TEXT PRIMARY KEY,
    group_id TEXT NOT NULL REFERENCES groups ON DELETE CASCADE,
    quality TEXT,
    blind INTEGER NOT NULL,
    at REAL NOT NULL
) STRICT;
CREATE INDEX judgements_group ON judgements (group_id);

-- What the teacher made of the advice to say `words` to a student.
CREATE TABLE replies (
    id TEXT PRIMARY KEY,
    group_id TEXT NOT NULL REFERENCES groups ON DELETE CASCADE,
    student_id TEXT NOT NULL REFERENCES students ON DELETE CASCADE,
    words TEXT NOT NULL,
    accepted INTEGER NOT NULL,
    at REAL NOT NULL
) STRICT;
CREATE INDEX replies_group ON replies (group_id);

CREATE TABLE cards (
    activity_id TEXT NOT NULL REFERENCES activities ON DELETE CASCADE,
    student_id TEXT NOT NULL REFERENCES students ON DELETE CASCADE,
    strength TEXT NOT NULL,
    next_step TEXT NOT NULL,
    PRIMARY KEY (activity_id, student_id)
) STRICT;

-- Only a hash of each token is kept. Revoking a link deletes its row.
CREATE TABLE links (
    id TEXT PRIMARY KEY,
    token_hash TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    activity_id TEXT REFERENCES activities ON DELETE CASCADE,
    group_id TEXT REFERENCES groups ON DELETE CASCADE,
    student_id TEXT REFERENCES students ON DELETE CASCADE,
    expires_at REAL NOT NULL
) STRICT;

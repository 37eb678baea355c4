-- Times in these tables whose names end in _s are seconds from the activity's start.

-- The activities in which the teacher has phones turned on.
CREATE TABLE phone_activities (
    activity_id TEXT PRIMARY KEY REFERENCES activities ON DELETE CASCADE
) STRICT;

-- A student who agreed. The id is the activity's and the student's joined, so that a backup merges cleanly.
CREATE TABLE phones (
    id TEXT PRIMARY KEY,
    activity_id TEXT NOT NULL REFERENCES activities ON DELETE CASCADE,
    student_id TEXT NOT NULL REFERENCES students ON DELETE CASCADE,
    ios INTEGER NOT NULL,
    agreed_at REAL NOT NULL,
    stopped INTEGER NOT NULL DEFAULT 0,
    received INTEGER NOT NULL DEFAULT 0,
    heard_at REAL
) STRICT;
CREATE INDEX phones_activity ON phones (activity_id);
CREATE INDEX phones_student ON phones (student_id);

-- One delivery of readings: for each, little-endian milliseconds (int32) and x, y, z in cm/s² (int16).
CREATE TABLE readings (
    phone_id TEXT NOT NULL REFERENCES phones ON DELETE CASCADE,
    first_s REAL NOT NULL,
    last_s REAL NOT NULL,
    packed BLOB NOT NULL,
    UNIQUE (phone_id, first_s, last_s)
) STRICT;

-- proven: the model that found it had beaten its controls.
CREATE TABLE movements (
    phone_id TEXT NOT NULL REFERENCES phones ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    group_id TEXT NOT NULL REFERENCES groups ON DELETE CASCADE,
    code TEXT NOT NULL,
    confidence REAL NOT NULL,
    proven INTEGER NOT NULL,
    PRIMARY KEY (phone_id, start_s)
) STRICT;
CREATE INDEX movements_group ON movements (group_id, code, end_s, proven);

-- A minute of the guided recording, in which everyone made one movement on cue.
CREATE TABLE takes (
    id TEXT PRIMARY KEY,
    activity_id TEXT NOT NULL REFERENCES activities ON DELETE CASCADE,
    label TEXT NOT NULL,
    start_s REAL NOT NULL
) STRICT;
CREATE INDEX takes_activity ON takes (activity_id);

CREATE TABLE movement_models (
    id TEXT PRIMARY KEY,
    class_id TEXT NOT NULL UNIQUE REFERENCES classes ON DELETE CASCADE,
    file BLOB NOT NULL
) STRICT;

-- Whose readings a model learned from. When any of them is deleted, the model goes too.
CREATE TABLE movement_sources (
    model_id TEXT NOT NULL,
    phone_id TEXT NOT NULL REFERENCES phones ON DELETE CASCADE,
    PRIMARY KEY (phone_id, model_id)
) STRICT;
CREATE TRIGGER forget_movement_model AFTER DELETE ON movement_sources
BEGIN
    DELETE FROM movement_models WHERE id = old.model_id;
END;

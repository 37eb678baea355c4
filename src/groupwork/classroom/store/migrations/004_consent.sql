-- A reply with no student is about advice to the whole group.
CREATE TABLE new_replies (
    id TEXT PRIMARY KEY,
    group_id TEXT NOT NULL REFERENCES groups ON DELETE CASCADE,
    student_id TEXT REFERENCES students ON DELETE CASCADE,
    words TEXT NOT NULL,
    accepted INTEGER NOT NULL,
    at REAL NOT NULL
) STRICT;
INSERT INTO new_replies SELECT * FROM replies;
DROP TABLE replies;
ALTER TABLE new_replies RENAME TO replies;
CREATE INDEX replies_group ON replies (group_id);

-- When Never record was last ticked or unticked, so that a restore can tell which choice is the later.
ALTER TABLE students ADD unrecorded_changed_at REAL NOT NULL DEFAULT 0;

-- A withdrawn link of an activity keeps its row, so that taps made under it afterwards can be refused.
ALTER TABLE links ADD issued_at REAL NOT NULL DEFAULT 0;
ALTER TABLE links ADD withdrawn_at REAL;
CREATE INDEX links_group ON links (group_id);

-- From a Stop until the student agrees again. Readings dated in between are never stored.
CREATE TABLE phone_pauses (
    phone_id TEXT NOT NULL REFERENCES phones ON DELETE CASCADE,
    from_at REAL NOT NULL,
    until_at REAL,
    PRIMARY KEY (phone_id, from_at)
) STRICT;
INSERT INTO phone_pauses SELECT id, coalesce(heard_at, agreed_at), NULL FROM phones WHERE stopped;

-- A class whose movement model went with a student's readings. `outcome` is NULL until it has been
-- trained again, and then holds the sentence that tells the teacher.
CREATE TABLE movement_refits (
    class_id TEXT PRIMARY KEY REFERENCES classes ON DELETE CASCADE,
    outcome TEXT
) STRICT;
DROP TRIGGER forget_movement_model;
CREATE TRIGGER forget_movement_model AFTER DELETE ON movement_sources
BEGIN
    DELETE FROM movement_refits WHERE class_id IN (SELECT class_id FROM movement_models WHERE id = old.model_id);
    INSERT INTO movement_refits
    SELECT class_id, NULL FROM movement_models WHERE id = old.model_id AND class_id IN (SELECT id FROM classes);
    DELETE FROM movement_models WHERE id = old.model_id;
END;

-- The class's year or term, as the teacher typed it.
ALTER TABLE classes ADD term TEXT NOT NULL DEFAULT '';

-- What she has prepared for the class's next activity: its settings as JSON, and each student's group.
-- The group is '' for a student who will be absent, and NULL where nothing is prepared.
ALTER TABLE classes ADD plan TEXT NOT NULL DEFAULT '{}';
ALTER TABLE students ADD planned_group TEXT;

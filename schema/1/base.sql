-- Recordings and classes, which all other tables refer to.

CREATE TABLE recordings (
    recording_id INTEGER PRIMARY KEY AUTOINCREMENT,
    pid INTEGER,
    process_key TEXT,
    started_at TEXT NOT NULL,
    clock_origin_ns INTEGER,
    clock_frequency INTEGER NOT NULL,
    ended_by TEXT,
    started_unix_ns INTEGER NOT NULL
);

CREATE TABLE metadata (
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    key TEXT NOT NULL,
    value TEXT,
    PRIMARY KEY (recording_id, key)
) WITHOUT ROWID;

CREATE TABLE checkpoints (
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    name TEXT NOT NULL,
    time_ns INTEGER NOT NULL
);

-- The checksum covers the four columns before it, and so also finds a class by them.
CREATE TABLE classes (
    class_id INTEGER PRIMARY KEY,
    class TEXT NOT NULL,
    module TEXT,
    load_context TEXT,
    variant INTEGER NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE INDEX classes_by_checksum ON classes (checksum);

CREATE TABLE class_layouts (
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    class_id INTEGER NOT NULL,
    array_start INTEGER NOT NULL,
    element_size INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    PRIMARY KEY (recording_id, class_id)
) WITHOUT ROWID;

CREATE TABLE class_fields (
    recording_id INTEGER NOT NULL,
    class_id INTEGER NOT NULL,
    byte_offset INTEGER NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (recording_id, class_id, byte_offset),
    FOREIGN KEY (recording_id, class_id) REFERENCES class_layouts ON DELETE CASCADE
) WITHOUT ROWID;

-- Written when a recorder closes the file. Covers the recording's row, checkpoints and profile.
CREATE TABLE recording_checksums (
    recording_id INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE,
    checksum INTEGER NOT NULL
);

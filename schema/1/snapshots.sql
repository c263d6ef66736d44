-- Snapshots, with their per-class figures, roots and chunks. See doc/file-format.md.

CREATE TABLE snapshot_rows (
    snapshot_id INTEGER PRIMARY KEY AUTOINCREMENT,
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    label TEXT,
    time_ns INTEGER NOT NULL,
    "trigger" TEXT,
    is_full INTEGER NOT NULL,
    after_full_gc INTEGER NOT NULL,
    has_all_roots INTEGER NOT NULL,
    gc_generation INTEGER,
    pause_ns INTEGER,
    object_count INTEGER,
    total_bytes INTEGER,
    working_set_bytes INTEGER,
    method TEXT,
    gc_number INTEGER,
    freed_count INTEGER,
    freed_bytes INTEGER,
    free_bytes INTEGER,
    gc_resident_bytes INTEGER,
    stored_object_count INTEGER,
    ref_count INTEGER,
    has_strings INTEGER NOT NULL,
    has_freed INTEGER NOT NULL,
    is_background_gc INTEGER NOT NULL,
    is_estimate INTEGER NOT NULL,
    note TEXT,
    uuid BLOB NOT NULL,
    census_checksum INTEGER NOT NULL,
    roots_checksum INTEGER NOT NULL,
    chunks_checksum INTEGER NOT NULL,
    checksum INTEGER NOT NULL
);
CREATE INDEX snapshots_by_recording ON snapshot_rows (recording_id);
CREATE INDEX full_snapshots ON snapshot_rows (snapshot_id) WHERE is_full;

CREATE VIEW snapshots AS
SELECT snapshot_id, recording_id, label, time_ns, "trigger", is_full, after_full_gc, has_all_roots,
    gc_generation, pause_ns, object_count, total_bytes, working_set_bytes, method, gc_number,
    freed_count AS total_freed_count, freed_bytes AS total_freed_bytes, free_bytes,
    gc_resident_bytes, stored_object_count, ref_count, has_strings, has_freed, is_background_gc, is_estimate, note
FROM snapshot_rows;

-- The classes that have rows in class_changes.
CREATE TABLE recording_classes (
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    class_id INTEGER NOT NULL,
    PRIMARY KEY (recording_id, class_id)
) WITHOUT ROWID;

-- Live figures hold from this snapshot, which may have been dropped since, until the class's next
-- row. Freed figures belong to this snapshot alone.
CREATE TABLE class_changes (
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    class_id INTEGER NOT NULL,
    snapshot_id INTEGER NOT NULL,
    live_count INTEGER NOT NULL,
    live_bytes INTEGER NOT NULL,
    freed_count INTEGER,
    freed_bytes INTEGER,
    PRIMARY KEY (recording_id, class_id, snapshot_id)
) WITHOUT ROWID;

-- Each unary plus keeps the planner from visiting class_changes before it has the whole key.
CREATE VIEW class_stats AS
SELECT s.snapshot_id AS snapshot_id, k.class_id AS class_id, k.class AS class,
    CASE WHEN s.object_count IS NOT NULL THEN c.live_count END AS live_count,
    CASE WHEN s.object_count IS NOT NULL THEN c.live_bytes END AS live_bytes,
    CASE WHEN c.snapshot_id = s.snapshot_id THEN c.freed_count
        WHEN s.has_freed THEN 0 END AS freed_count,
    CASE WHEN c.snapshot_id = s.snapshot_id THEN c.freed_bytes
        WHEN s.has_freed THEN 0 END AS freed_bytes
FROM snapshot_rows AS s
JOIN recording_classes AS m ON m.recording_id = s.recording_id
JOIN classes AS k ON k.class_id = m.class_id
JOIN class_changes AS c ON c.recording_id = +s.recording_id AND c.class_id = +k.class_id
    AND c.snapshot_id = (
        SELECT max(x.snapshot_id) FROM class_changes AS x
        WHERE x.recording_id = s.recording_id AND x.class_id = k.class_id
            AND x.snapshot_id <= s.snapshot_id)
WHERE c.live_count > 0 OR c.live_bytes > 0
    OR (+c.snapshot_id = +s.snapshot_id
        AND coalesce(c.freed_count > 0 OR c.freed_bytes > 0, s.has_freed));

CREATE TABLE root_rows (
    snapshot_id INTEGER NOT NULL
        REFERENCES snapshot_rows ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    object_id INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (snapshot_id, object_id, kind, name)
) WITHOUT ROWID;

CREATE VIEW roots AS
SELECT snapshot_id, object_id,
    CASE kind WHEN 0 THEN 'static' WHEN 1 THEN 'thread static' WHEN 2 THEN 'strong'
        WHEN 3 THEN 'pinned' WHEN 4 THEN 'finalizer queue' WHEN 5 THEN 'stack'
        ELSE 'other' END AS kind,
    nullif(name, '') AS name
FROM root_rows;

CREATE TABLE chunks (
    chunk_id INTEGER PRIMARY KEY,
    snapshot_id INTEGER NOT NULL
        REFERENCES snapshot_rows ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    kind INTEGER NOT NULL,
    position INTEGER NOT NULL,
    first_id INTEGER NOT NULL,
    last_id INTEGER NOT NULL,
    row_count INTEGER NOT NULL,
    first_address INTEGER NOT NULL,
    raw_size INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL
);
CREATE UNIQUE INDEX chunks_in_order ON chunks (snapshot_id, kind, position);

-- The proportions of a long recording, so that plans suit one without an ANALYZE.
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('classes', 'classes_by_checksum', '2000 1'),
    ('snapshot_rows', 'snapshots_by_recording', '10000 5000'),
    ('snapshot_rows', 'full_snapshots', '4 1'),
    ('recording_classes', 'recording_classes', '4000 2000 1'),
    ('class_changes', 'class_changes', '10000000 5000000 2500 1'),
    ('root_rows', 'root_rows', '8000 2000 1 1 1');
ANALYZE sqlite_schema;

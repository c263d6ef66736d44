-- What a full snapshot knows of its tasks, async methods and delegates besides their references.

CREATE TABLE call_blocks (
    snapshot_id INTEGER NOT NULL
        REFERENCES snapshot_rows ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    position INTEGER NOT NULL,
    row_count INTEGER NOT NULL,
    raw_size INTEGER NOT NULL,
    checksum INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (snapshot_id, position)
);

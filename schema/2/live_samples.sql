-- The sampled objects that a full snapshot contains, garbage included. See doc/allocations.md.

CREATE TABLE live_samples (
    snapshot_id INTEGER NOT NULL
        REFERENCES snapshot_rows ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    object_id INTEGER NOT NULL,
    stack_id INTEGER NOT NULL,
    time_ns INTEGER NOT NULL, -- of its allocation
    count INTEGER NOT NULL,   -- the objects that it stands for, and their bytes
    bytes INTEGER NOT NULL,
    PRIMARY KEY (snapshot_id, object_id)
) WITHOUT ROWID;

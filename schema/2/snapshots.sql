-- The limits that a process had at each snapshot, and whether its fields' values are stored.

ALTER TABLE snapshot_rows ADD COLUMN gc_limit_bytes INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN memory_limit_bytes INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN has_values INTEGER NOT NULL DEFAULT 0;

-- Its rows in live_samples; NULL when objects were not followed.
ALTER TABLE snapshot_rows ADD COLUMN live_sample_count INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN live_samples_checksum INTEGER;

DROP VIEW snapshots;
CREATE VIEW snapshots AS
SELECT snapshot_id, recording_id, label, time_ns, "trigger", is_full, after_full_gc, has_all_roots,
    gc_generation, pause_ns, object_count, total_bytes, working_set_bytes, method, gc_number,
    freed_count AS total_freed_count, freed_bytes AS total_freed_bytes, free_bytes,
    gc_resident_bytes, stored_object_count, ref_count, has_strings, has_freed, is_background_gc,
    is_estimate, note, gc_limit_bytes, memory_limit_bytes, live_sample_count, has_values
FROM snapshot_rows;

-- The limits and counts that a process had at each snapshot, and what else is stored of it.

ALTER TABLE snapshot_rows ADD COLUMN gc_limit_bytes INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN memory_limit_bytes INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN has_values INTEGER NOT NULL DEFAULT 0;

-- Its rows in live_samples; NULL when objects were not followed.
ALTER TABLE snapshot_rows ADD COLUMN live_sample_count INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN live_samples_checksum INTEGER;

-- What goes with its rows in memory_rows. The checksum is NULL when it has none.
ALTER TABLE snapshot_rows ADD COLUMN has_parts INTEGER NOT NULL DEFAULT 0;
ALTER TABLE snapshot_rows ADD COLUMN memory_checksum INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN thread_count INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN assembly_count INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN handle_count INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN fd_count INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN dynamic_assembly_count INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN dynamic_method_count INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN container_bytes INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN container_anonymous_bytes INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN container_file_bytes INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN container_shared_bytes INTEGER;
ALTER TABLE snapshot_rows ADD COLUMN malloc_note TEXT;

DROP VIEW snapshots;
CREATE VIEW snapshots AS
SELECT snapshot_id, recording_id, label, time_ns, "trigger", is_full, after_full_gc, has_all_roots,
    gc_generation, pause_ns, object_count, total_bytes, working_set_bytes, method, gc_number,
    freed_count AS total_freed_count, freed_bytes AS total_freed_bytes, free_bytes,
    gc_resident_bytes, stored_object_count, ref_count, has_strings, has_freed, is_background_gc,
    is_estimate, note, gc_limit_bytes, memory_limit_bytes, live_sample_count, has_values, has_parts,
    thread_count, assembly_count, handle_count, fd_count, dynamic_assembly_count,
    dynamic_method_count, container_bytes, container_anonymous_bytes, container_file_bytes,
    container_shared_bytes, malloc_note
FROM snapshot_rows;

-- Roots that are stack words which only look like references.

ALTER TABLE root_rows ADD COLUMN is_conservative INTEGER NOT NULL DEFAULT 0;

DROP VIEW roots;
CREATE VIEW roots AS
SELECT snapshot_id, object_id,
    CASE kind WHEN 0 THEN 'static' WHEN 1 THEN 'thread static' WHEN 2 THEN 'strong'
        WHEN 3 THEN 'pinned' WHEN 4 THEN 'finalizer queue' WHEN 5 THEN 'stack'
        ELSE 'other' END AS kind,
    nullif(name, '') AS name, is_conservative
FROM root_rows;

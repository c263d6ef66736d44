-- Where a process's resident memory was at a snapshot, and what else it held. The numbers of
-- `list` are in src/store/memory_rows.c, and those of `item` in src/wire/memory_kinds.h.

CREATE TABLE memory_rows (
    snapshot_id INTEGER NOT NULL
        REFERENCES snapshot_rows ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    list INTEGER NOT NULL,
    item INTEGER NOT NULL,
    figure INTEGER NOT NULL,
    second_figure INTEGER,
    PRIMARY KEY (snapshot_id, list, item)
) WITHOUT ROWID;

CREATE TABLE image_paths (
    path_id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE
);

CREATE VIEW memory AS
SELECT snapshot_id,
    CASE item WHEN 0 THEN 'objects' WHEN 1 THEN 'gc free' WHEN 2 THEN 'gc bookkeeping'
        WHEN 3 THEN 'malloc' WHEN 4 THEN 'malloc used' WHEN 5 THEN 'malloc free'
        WHEN 6 THEN 'jit code' WHEN 7 THEN 'loader heaps' WHEN 8 THEN 'stacks'
        WHEN 9 THEN 'images' ELSE 'other' END AS part,
    figure AS resident_bytes
FROM memory_rows WHERE list = 0;

CREATE VIEW gc_handles AS
SELECT snapshot_id,
    CASE item WHEN 0 THEN 'weak' WHEN 1 THEN 'weak long' WHEN 2 THEN 'strong' WHEN 3 THEN 'pinned'
        WHEN 4 THEN 'ref counted' WHEN 5 THEN 'dependent' ELSE 'other' END AS kind,
    figure AS count
FROM memory_rows WHERE list = 1;

CREATE VIEW open_files AS
SELECT snapshot_id,
    CASE item WHEN 0 THEN 'file' WHEN 1 THEN 'socket' WHEN 2 THEN 'pipe' ELSE 'other' END AS kind,
    figure AS count
FROM memory_rows WHERE list = 2;

CREATE VIEW images AS
SELECT snapshot_id, path, figure AS resident_bytes
FROM memory_rows JOIN image_paths ON path_id = item WHERE list = 3;

CREATE VIEW malloc_sizes AS
SELECT snapshot_id, item AS size, figure AS count, second_figure AS unowned_count
FROM memory_rows WHERE list = 4;

CREATE VIEW native_owners AS
SELECT snapshot_id, class_id, class, figure AS count, second_figure AS bytes
FROM memory_rows JOIN classes ON class_id = item WHERE list = 5;

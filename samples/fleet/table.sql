-- One row for each snapshot. A snapshot that is loaded again replaces its row, so read it with FINAL.
CREATE TABLE IF NOT EXISTS heapdb_snapshots (
    process String,               -- heapdb's process_key
    pid Nullable(Int64),
    host Nullable(String),
    service Nullable(String),     -- --meta service=..., or else the process's name
    version Nullable(String),     -- --meta version=...
    metadata Nested(key String, value Nullable(String)),
    taken_ns Int64,               -- since 1970
    label Nullable(String),
    note Nullable(String),
    object_count Int64,
    working_set_bytes Nullable(Int64),
    is_estimate UInt8,
    knows_reachable UInt8,        -- otherwise the reachable figures are NULL
    classes Nested(
        name String, module Nullable(String),
        live_count Nullable(Int64), live_bytes Nullable(Int64), -- with any garbage
        reachable_count Nullable(Int64), reachable_bytes Nullable(Int64)),
    parts Nested(name String, resident_bytes Int64),
    has_verdict UInt8,            -- suspects is what `heapdb leaks` says of the series that ends here
    suspects Nested(
        holder Nullable(String), class Nullable(String), verdict String, is_conservative Nullable(UInt8),
        count_delta Nullable(Int64), bytes_delta Nullable(Int64), bytes_per_hour Nullable(Int64),
        path Nullable(String), allocated_at Nullable(String)),
    series_length UInt32          -- the process's snapshots in the file; the row of the longest series stays
) ENGINE = ReplacingMergeTree(series_length) ORDER BY (process, taken_ns, object_count)

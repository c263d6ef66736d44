-- Allocation summaries and the code map. See doc/allocations.md.

CREATE TABLE methods (
    method_id INTEGER PRIMARY KEY AUTOINCREMENT,
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    name TEXT NOT NULL,
    signature TEXT,
    module TEXT,
    token INTEGER,
    is_wrapper INTEGER NOT NULL DEFAULT 0,
    is_dynamic INTEGER NOT NULL DEFAULT 0,
    is_collectible INTEGER NOT NULL DEFAULT 0,
    ended_ns INTEGER
);

CREATE TABLE code_ranges (
    range_id INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    method_id INTEGER NOT NULL REFERENCES methods ON DELETE CASCADE,
    start INTEGER NOT NULL,
    size INTEGER NOT NULL,
    kind TEXT,                      -- 'jit', 'precompiled' or 'stub'
    loaded_ns INTEGER,              -- NULL for code that a rundown found
    unloaded_ns INTEGER,
    known_from_ns INTEGER NOT NULL, -- when the addresses are known to mean this method:
    known_until_ns INTEGER,         -- from, and up to but not including (NULL: no end)
    il_map TEXT                     -- JSON: [[native offset, IL offset], ...]
);
CREATE INDEX code_ranges_by_address ON code_ranges (recording_id, start, known_from_ns);
CREATE INDEX code_ranges_by_method ON code_ranges (method_id);

CREATE TABLE stacks (
    stack_id INTEGER PRIMARY KEY,
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    hash INTEGER -- of its frames, for the recorder to find it again
);
CREATE INDEX stacks_by_hash ON stacks (recording_id, hash);

-- Depth 0 is the method that allocated.
CREATE TABLE frames (
    stack_id INTEGER NOT NULL REFERENCES stacks ON DELETE CASCADE,
    depth INTEGER NOT NULL,
    method_id INTEGER, -- NULL when unknown
    address INTEGER,   -- these two only while the method is unknown
    time_ns INTEGER,
    PRIMARY KEY (stack_id, depth)
) WITHOUT ROWID;
CREATE INDEX frames_unknown ON frames (address) WHERE address IS NOT NULL;

-- A row sums up the allocations of about a second, up to time_ns.
CREATE TABLE allocation_samples (
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    time_ns INTEGER NOT NULL,
    class_id INTEGER, -- NULL when unknown
    stack_id INTEGER NOT NULL,
    count INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    is_estimate INTEGER NOT NULL
);

-- What is missing from the tables above, summed up by cause.
CREATE TABLE profile_losses (
    recording_id INTEGER NOT NULL REFERENCES recordings ON DELETE CASCADE,
    -- 'overflow': the agent had no room; 'ring': dropped for --ring; 'cut-off': the agent could
    -- not send its last second, whose amounts are NULL
    cause TEXT NOT NULL,
    time_ns INTEGER NOT NULL, -- the latest that it touches
    count INTEGER,            -- allocations
    bytes INTEGER,
    code_events INTEGER,
    PRIMARY KEY (recording_id, cause)
) WITHOUT ROWID;

-- The method that a stack's allocations are charged to: the nearest that is no wrapper. An unknown
-- frame might be that one, so it makes the answer NULL.
CREATE VIEW stack_callers AS
SELECT s.stack_id, s.recording_id,
       (SELECT f.method_id
        FROM frames f LEFT JOIN methods m USING (method_id)
        WHERE f.stack_id = s.stack_id AND m.is_wrapper IS NOT 1
        ORDER BY f.depth LIMIT 1) AS method_id
FROM stacks s;

CREATE VIEW allocations AS
SELECT a.recording_id, c.class, m.name AS method,
       sum(a.count) AS count, sum(a.bytes) AS bytes, max(a.is_estimate) AS is_estimate
FROM (SELECT recording_id, class_id, stack_id,
             sum(count) AS count, sum(bytes) AS bytes, max(is_estimate) AS is_estimate
      FROM allocation_samples GROUP BY recording_id, class_id, stack_id) a
LEFT JOIN classes c ON c.class_id = a.class_id
LEFT JOIN stack_callers s ON s.stack_id = a.stack_id
LEFT JOIN methods m ON m.method_id = s.method_id
GROUP BY a.recording_id, c.class, m.name;

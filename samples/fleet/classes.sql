-- Which class grows in which version? Compares each process's first and last snapshot of those that
-- tell reachable objects from garbage, and adds up the processes.
SELECT service, version, class, module,
    countIf(bytes > 0) AS growing_processes,
    sum(objects) AS more_objects,
    sum(bytes) AS more_bytes,
    round(sum(bytes / hours)) AS bytes_per_hour
FROM (
    SELECT service, version, process, hours, class, module,
        sum(count_change) AS objects, sum(byte_change) AS bytes
    FROM (
        -- The first snapshot's figures are negated, so a class that one of the two lacks counts as 0 there.
        SELECT process, max(known_service) AS service, max(known_version) AS version,
            (max(taken_ns) - min(taken_ns)) / 3.6e12 AS hours,
            arrayConcat(argMin(names, taken_ns), argMax(names, taken_ns)) AS both_names,
            arrayConcat(argMin(modules, taken_ns), argMax(modules, taken_ns)) AS both_modules,
            arrayConcat(arrayMap(n -> -n, argMin(counts, taken_ns)), argMax(counts, taken_ns)) AS both_counts,
            arrayConcat(arrayMap(n -> -n, argMin(sizes, taken_ns)), argMax(sizes, taken_ns)) AS both_sizes
        FROM (
            SELECT process, service AS known_service, version AS known_version, taken_ns,
                classes.name AS names, classes.module AS modules,
                classes.reachable_count AS counts, classes.reachable_bytes AS sizes
            FROM heapdb_snapshots FINAL WHERE knows_reachable AND NOT is_estimate)
        GROUP BY process HAVING hours > 0)
    ARRAY JOIN both_names AS class, both_modules AS module,
        both_counts AS count_change, both_sizes AS byte_change
    GROUP BY service, version, process, hours, class, module)
GROUP BY service, version, class, module HAVING more_bytes > 0
ORDER BY more_bytes DESC, class, module LIMIT 20 BY service, version

-- Which part of the memory grows in which version? Compares each process's first and last snapshot,
-- and adds up the processes. The part `objects` includes garbage.
SELECT service, version, part,
    countIf(bytes > 0) AS growing_processes,
    sum(bytes) AS more_bytes,
    round(sum(bytes / hours)) AS bytes_per_hour
FROM (
    SELECT service, version, process, hours, part, sum(change) AS bytes
    FROM (
        SELECT process, max(known_service) AS service, max(known_version) AS version,
            (max(taken_ns) - min(taken_ns)) / 3.6e12 AS hours,
            arrayConcat(argMin(names, taken_ns), argMax(names, taken_ns)) AS both_names,
            arrayConcat(arrayMap(n -> -n, argMin(sizes, taken_ns)), argMax(sizes, taken_ns)) AS both_sizes
        FROM (
            -- Only --native splits malloc into used and free.
            SELECT process, service AS known_service, version AS known_version, taken_ns,
                arrayMap(part_name -> replaceRegexpOne(part_name, '^malloc .*', 'malloc'), parts.name) AS names,
                parts.resident_bytes AS sizes
            FROM heapdb_snapshots FINAL WHERE notEmpty(parts.name))
        -- A part that was not measured lies in `other`, so only snapshots with the same parts compare.
        GROUP BY process, arraySort(arrayDistinct(names)) HAVING hours > 0
        ORDER BY hours DESC LIMIT 1 BY process)
    ARRAY JOIN both_names AS part, both_sizes AS change
    GROUP BY service, version, process, hours, part)
GROUP BY service, version, part
ORDER BY more_bytes DESC, part

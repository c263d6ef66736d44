-- Which holder leaks in which version? Takes the latest verdict of `heapdb leaks` on each process.
-- Like `heapdb check --no-leaks`, it leaves out what only conservative roots reach.
SELECT service, version, holder, class, verdict,
    uniqExact(process) AS processes,
    sum(count_delta) AS more_objects,
    sum(bytes_delta) AS more_bytes,
    sum(rate) AS bytes_per_hour,
    -- Processes can differ in their first line, so all of those are listed.
    arraySort(groupUniqArrayIf(ifNull(line, ''), isNotNull(line))) AS allocated_at
FROM (
    SELECT process, service, version, suspects.holder AS holders, suspects.class AS class_names,
        suspects.verdict AS verdicts, suspects.is_conservative AS doubts, suspects.count_delta AS counts,
        suspects.bytes_delta AS sizes, suspects.bytes_per_hour AS rates, suspects.allocated_at AS lines
    FROM heapdb_snapshots FINAL WHERE has_verdict
    ORDER BY taken_ns DESC LIMIT 1 BY process)
ARRAY JOIN holders AS holder, class_names AS class, verdicts AS verdict, doubts AS is_conservative,
    counts AS count_delta, sizes AS bytes_delta, rates AS rate, lines AS line
WHERE ifNull(is_conservative, 0) = 0
GROUP BY service, version, holder, class, verdict
ORDER BY more_bytes DESC, holder

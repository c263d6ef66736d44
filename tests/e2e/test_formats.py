"""Files of each format version, made by tests/formats/make, stay readable."""
import re
import shutil

import pytest

from runtimes import SOURCE

VERSIONS = sorted(folder.name for folder in (SOURCE / "schema").iterdir())


@pytest.fixture(params=VERSIONS)
def file(heapdb, request):
    return shutil.copy(SOURCE / "tests" / "formats" / f"{request.param}.heapdb", heapdb.folder)


def rows(heapdb, file, query):
    return [tuple(row.values()) for row in heapdb.sql(file, query)]


def assert_is_whole(heapdb, file):
    assert rows(heapdb, file, """
        SELECT label, live_count FROM snapshots JOIN class_stats USING (snapshot_id)
        WHERE class = 'Shop.Visitor' AND label NOT NULL ORDER BY snapshot_id""") == [("few", 700), ("many", 40000)]
    assert rows(heapdb, file, """
        SELECT snapshot_id, class_id, count(*), sum(size) FROM objects GROUP BY 1, 2 ORDER BY 1, 2""") == rows(heapdb, file, """
        SELECT snapshot_id, class_id, live_count, live_bytes FROM class_stats JOIN snapshots USING (snapshot_id)
        WHERE is_full ORDER BY 1, 2""")
    assert rows(heapdb, file, """
        SELECT list.field, count(DISTINCT item.field), count(DISTINCT address), sum(retained_bytes) = sum(size)
        FROM roots r
        JOIN refs list ON list.snapshot_id = r.snapshot_id AND list.from_id = r.object_id
        JOIN refs item ON item.snapshot_id = r.snapshot_id AND item.from_id = list.to_id
        JOIN objects o ON o.snapshot_id = r.snapshot_id AND o.object_id = item.to_id
        JOIN retention t ON t.snapshot_id = r.snapshot_id AND t.object_id = item.to_id
        WHERE r.name = 'Shop.Checkpoints.visitors' AND class = 'Shop.Visitor'""") == [("_items", 40000, 40000, 1)]
    ((method, count),) = rows(heapdb, file, "SELECT method, count FROM allocations WHERE class = 'Shop.Visitor'")
    assert re.match(r"Shop\.Checkpoints\.Serve\b", method) and count == 40000
    assert (method,) in rows(heapdb, file, "SELECT method_at(recording_id, start, known_from_ns) FROM code_ranges")
    assert {("Started",), ("Filled",)} <= set(rows(heapdb, file, "SELECT name FROM checkpoints"))
    assert heapdb.value(file, "SELECT value FROM metadata WHERE key = 'runtime.flavor'") == "mono"
    assert heapdb.value(file, "SELECT sum(total_freed_count) FROM snapshots WHERE trigger = 'gc'") > 0

    kinds = ["static", "thread static", "strong", "pinned", "finalizer queue", "stack", "other"]
    spaces = ["small", "large", "pinned", "frozen", None]
    fields = {0: "<loader>", 1: "<dependent>"}
    assert rows(heapdb, file, """
        SELECT address, generation, space, kind, value, length, hash, to_id, field
        FROM objects o JOIN roots USING (snapshot_id, object_id) JOIN strings USING (snapshot_id, object_id)
        JOIN refs r ON r.snapshot_id = o.snapshot_id AND from_id = o.object_id ORDER BY o.object_id""") == [
        (hex(0xFFFF800000000000 + (i << 33)), [0, 1, 2, None][i % 4], spaces[i % 5], kinds[i], "grüß", 300, -1, 7 - i, fields.get(i))
        for i in range(7)]
    assert rows(heapdb, file, """
        SELECT live_count, live_bytes, freed_count, freed_bytes FROM class_stats WHERE class = 'Rare'
        ORDER BY snapshot_id""") == [(7, 35 << 30, None, None), (None, None, 2, 48)]


def test_a_file_of_each_version_is_read_whole(heapdb, file):
    assert_is_whole(heapdb, file)


def test_a_file_of_each_version_is_as_whole_after_a_merge(heapdb, file):
    heapdb("merge", file, "-o", "merged.heapdb")
    assert_is_whole(heapdb, "merged.heapdb")

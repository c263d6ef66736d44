"""Roots on Mono: with no collection, at the program's next one, and after a forced one."""
import re
from subprocess import TimeoutExpired

import pytest

from harness import HEAPDB
from mono_routes import collect, each_route, tuples
from profiling import FILE

HEAP = "programs/MonoHeap.cs"

EXPECTED = {
    ("Known.ByStatic", "static", "Known.Heap.Static", 1),
    ("Known.ByStructStatic", "static", "Known.Heap.Slot.Value", 1),
    ("Known.ByGenericStatic", "static", "Known.Cache<System.String>.Value", 1),
    ("Known.ByThreadStatic", "thread static", "Known.Heap.PerThread", 1),
    ("Known.ByLateThreadStatic", "thread static", "Known.Late.Value", 1),
    ("Known.ByStack", "stack", None, 1),
    ("Known.ByStackAndStatic", "stack", None, 1),
    ("Known.ByStackAndStatic", "static", "Known.Heap.Shared", 1),
    ("Known.ByStrongHandle", "strong", None, 1),
    ("Known.ByPinnedHandle[]", "pinned", None, 1),
    ("Known.LiveKey", "static", "Known.Heap.Key", 1),
    ("Known.Finalizable", "finalizer queue", None, 1000),
}
GARBAGE = {"Known.ByWeakHandle", "Known.ByAddressOnly", "Known.DeadKey", "Known.DeadValue"}


def collect_at_next_gc(heapdb, spawn, process, line):
    recorder = spawn([HEAPDB, "collect", "-p", process.pid, "-o", FILE, "--next-gc"])
    while recorder.is_alive():
        process.ask(line)
        try:
            recorder.popen.wait(timeout=0.1)
        except TimeoutExpired:
            pass
    assert recorder.wait() == 0
    return heapdb.sql(FILE, "SELECT * FROM snapshots")[0]


def unreached_classes(heapdb):
    query = (
        "WITH RECURSIVE reached(id) AS (SELECT object_id FROM roots"
        " UNION SELECT to_id FROM reached JOIN refs ON snapshot_id = 1 AND from_id = id)"
        " SELECT DISTINCT class FROM objects WHERE object_id NOT IN reached"
    )
    return {name for (name,) in tuples(heapdb, query)}


@each_route
@pytest.mark.parametrize("way", ["--full", "--next-gc", "--gc"])
def test_each_kind_of_root_is_found_and_named(heapdb, spawn, target, runtime, env, way):
    process = target(runtime, HEAP, env=env)
    if way == "--next-gc":
        snapshot = collect_at_next_gc(heapdb, spawn, process, "allocate")
        assert (snapshot["method"], snapshot["gc_generation"]) == ("own-gc", 0)
    else:
        snapshot = collect(heapdb, process, "--full", way)
    assert snapshot["has_all_roots"] == (way != "--full")

    roots = tuples(
        heapdb,
        "SELECT class, kind, iif(kind = 'stack', NULL, name) AS name, count(DISTINCT object_id)"
        " FROM roots JOIN objects USING (snapshot_id, object_id)"
        " WHERE class GLOB 'Known.By*' OR class GLOB 'Known.*Key' OR class GLOB 'Known.*Value'"
        " OR class = 'Known.Finalizable' GROUP BY 1, 2, 3",
    )
    # A parked thread's dead frames may still name what it stored in its thread statics.
    assert {root for root in roots if not (root[1] == "stack" and "ThreadStatic" in root[0])} == EXPECTED

    holders = tuples(
        heapdb,
        "SELECT a.class FROM objects b JOIN refs r ON r.snapshot_id = b.snapshot_id AND r.to_id = b.object_id"
        " JOIN objects a ON a.snapshot_id = b.snapshot_id AND a.object_id = r.from_id WHERE b.class = 'Known.LiveValue'",
    )
    assert holders == [("Known.LiveKey",)]
    unreached = unreached_classes(heapdb)
    if way == "--gc":
        assert unreached == set()
    else:
        assert {name for name in unreached if re.fullmatch(r"Known\.\w+", name)} == GARBAGE


def test_next_gc_takes_a_full_collection_too(heapdb, spawn, target):
    snapshot = collect_at_next_gc(heapdb, spawn, target("mono", HEAP), "collect")
    assert (snapshot["gc_generation"], snapshot["after_full_gc"]) == (2, 1)
    assert unreached_classes(heapdb) == set()


def test_next_gc_gives_up_without_forcing_one(heapdb, target):
    process = target("mono", HEAP)
    before = process.ask("count")
    result = heapdb("collect", "-p", process.pid, "-o", FILE, "--next-gc=200ms", status=1)
    assert "--gc" in result.stderr.splitlines()[-1]
    assert process.ask("count") == before
    assert collect(heapdb, process)["method"] == "suspend"

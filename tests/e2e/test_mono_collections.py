"""Live and freed counts for each of Mono's collections, against a program that knows what it drops."""
import pytest

from mono_routes import PUBLIC, attach, each_route, tuples
from profiling import FILE, launch, stop

SAMPLE = ["programs/MonoFreeing.cs"]


def freed(heapdb, name):
    """The generation, count and bytes of each collection that freed some."""
    return tuples(
        heapdb,
        "SELECT gc_generation, c.freed_count, c.freed_bytes FROM class_stats c JOIN snapshots USING (snapshot_id)"
        f" WHERE class = '{name}' AND c.freed_count > 0 ORDER BY snapshot_id",
    )


def collections(heapdb):
    return heapdb.sql(FILE, "SELECT * FROM snapshots WHERE trigger = 'gc' ORDER BY snapshot_id")


def live(heapdb, snapshot):
    query = f"SELECT class_id, live_count, live_bytes FROM class_stats WHERE snapshot_id = {snapshot['snapshot_id']} AND live_count"
    return set(tuples(heapdb, query))


# For each case: the class, the generation that frees it, how many were dropped, and their size.
DROPS = {
    "young": ("Freeing.Brief", 0, 700, 24),
    "old": ("Freeing.Aged", 2, 1200, 24),
    "large": ("Freeing.Page[]", 2, 7, 40032),
    "finalizable": ("Freeing.Finalizable", 2, 400, 24),
}


def assert_drops_are_exact(heapdb, runtime, env):
    _, _, *answers = launch(heapdb, runtime, SAMPLE, ["--every-gc"], ["ballast", "major", *DROPS, "threads"], env)
    for answer, (name, generation, dropped, size) in zip(answers, DROPS.values()):
        gone = int(answer.split()[1])
        assert gone >= dropped - 2
        assert freed(heapdb, name)[0] == (generation, gone, gone * size)
    assert freed(heapdb, "Freeing.Lasting") == []
    shared = tuples(
        heapdb, "SELECT live_count, freed_count FROM class_stats WHERE class = 'Freeing.Shared' AND freed_count IS NOT NULL ORDER BY snapshot_id"
    )
    assert sum(count for _, count in shared) + shared[-1][0] == 1000000
    rows = collections(heapdb)
    assert rows[-1]["gc_number"] >= int(answers[-1].split()[0])
    assert all(row["total_freed_count"] is not None for row in rows)


@each_route
def test_each_collection_frees_exactly_what_was_dropped(heapdb, runtime, env):
    assert_drops_are_exact(heapdb, runtime, env)


@pytest.mark.parametrize("parameters", ["major=marksweep", "minor=split", "minor=simple-par,nursery-size=16m"])
def test_other_collectors_give_the_same_counts(heapdb, parameters):
    assert_drops_are_exact(heapdb, "mono", {"MONO_GC_PARAMS": parameters})


@each_route
def test_concurrent_majors_are_counted(heapdb, runtime, env):
    launch(heapdb, runtime, SAMPLE, ["--every-gc"], ["ballast", "concurrent"], env)
    assert freed(heapdb, "Freeing.Floating") == [(2, 5000, 5000 * 24)]
    assert heapdb.value(
        FILE,
        "SELECT is_background_gc FROM class_stats c JOIN snapshots USING (snapshot_id)"
        " WHERE class = 'Freeing.Floating' AND c.freed_count",
    )
    assert all(row["total_freed_count"] is not None for row in collections(heapdb))


@pytest.mark.parametrize("runtime", ["mono", "mono612"])
def test_live_counts_after_nursery_collections_equal_a_walk_of_the_whole_heap(heapdb, spawn, target, runtime):
    process = target(runtime, *SAMPLE)
    recorder = attach(heapdb, spawn, process, "--every-gc")
    for line in ("ballast", "minor", "direct", "young", "direct", "minor"):
        process.ask(line)
    stop(recorder)
    heapdb("collect", "-p", process.pid, "-o", FILE, "--full")

    last = collections(heapdb)[-1]
    assert last["gc_generation"] == 0
    # Since that collection the program has only answered a line, which made a few young objects.
    walked = tuples(
        heapdb,
        "SELECT class_id, count(*), sum(size) FROM objects WHERE generation = 2 AND class_id NOT IN"
        " (SELECT class_id FROM objects WHERE generation = 0) GROUP BY class_id",
    )
    assert len(walked) > 50
    assert set(walked) <= live(heapdb, last)
    names = dict(tuples(heapdb, "SELECT class, class_id FROM classes"))
    assert {names["System.Threading.InternalThread"], names["Freeing.Page[]"]} <= {row[0] for row in walked}


def test_on_an_unknown_build_live_counts_are_exact_or_missing_with_a_reason(heapdb):
    launch(heapdb, "mono", SAMPLE, ["--every-gc"], ["ballast", "major", *["minor"] * 20], PUBLIC)
    rows = collections(heapdb)[-20:]
    assert any(row["object_count"] is None and "old space" in row["note"] for row in rows)
    counts = tuples(
        heapdb,
        f"SELECT DISTINCT live_count FROM class_stats WHERE class = 'Freeing.Ballast' AND snapshot_id >= {rows[0]['snapshot_id'] - 1}",
    )
    assert set(counts) == {(300000,), (None,)}


def test_arrays_of_over_four_gibibytes_keep_their_size(heapdb):
    launch(heapdb, "mono", SAMPLE, ["--every-gc", "--alloc=exact"], ["huge", "major"])
    sizes = {"Freeing.Page[]": 32 + 8 * 540_000_000, "Freeing.Page[,]": 32 + 8 * 6 + 2 * 8}
    where = "WHERE class GLOB 'Freeing.Page?*'"
    assert dict(tuples(heapdb, f"SELECT class, bytes FROM allocations {where}")) == sizes
    assert dict(tuples(heapdb, f"SELECT class, max(live_bytes) FROM class_stats {where} GROUP BY 1")) == sizes


@pytest.mark.parametrize("env", [{}, PUBLIC], ids=["known", "public"])
def test_a_count_of_the_old_objects_is_given_up_at_the_pause_limit(heapdb, env):
    options = ["--every-gc", "--max-pause", "1ms"]
    launch(heapdb, "mono", ["programs/BigHeap.cs"], options, ["collect", "young"], env, arguments=["linked", "3000000"])
    rows = collections(heapdb)
    major, minor = [row for row in rows if row["gc_generation"] == 2][-1], rows[-1]
    assert (major["gc_generation"], major["object_count"], major["has_freed"]) == (2, None, 0)
    assert (minor["gc_generation"], minor["object_count"], minor["has_freed"]) == (0, None, 1)
    assert major["note"] == minor["note"] == "counting the old objects reached the pause limit"


def test_a_count_is_given_up_inside_a_long_array(heapdb):
    options = ["--every-gc", "--max-pause", "5ms"]
    launch(heapdb, "mono", ["programs/BigHeap.cs"], options, ["collect"], PUBLIC, arguments=["array", "30000000"])
    assert [row["object_count"] for row in collections(heapdb) if row["gc_generation"] == 2][-1] is None

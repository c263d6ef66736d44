"""Censuses and full snapshots on Mono, against a program that knows its heap and Mono's own profiler."""
import re
import subprocess
from pathlib import Path

import pytest

from mono_routes import PUBLIC, census, collect, each_route, tuples
from profiling import FILE
from runtimes import MONO, compile_sample, program, runtime_environment

HEAP = "programs/MonoHeap.cs"
BUSY = "programs/MonoBusy.cs"

# A header takes 16 bytes, and an array's 32; each dimension's bounds take 16 more.
KNOWN = {
    "Known.Node": (1000, 32000),
    "Known.Young": (500, 500 * 20),
    "Known.Odd": (1, 72),
    "Known.Big[]": (1, 32 + 5000 * 8),
    "Known.Cell[,]": (1, 32 + 32 + 2 * 8),
    "Known.Cell[][]": (1, 32 + 2 * 8),
    "Known.Outer<System.Int32>+Inner<System.String>": (1, 16),
    "System.Collections.Generic.Dictionary<System.String, System.Collections.Generic.List<Known.Leaf>>+Entry[]": (1, 32 + 3 * 24),
    "Made.Up": (100, 1600),
}


def collections(process):
    return tuple(map(int, process.ask("count").split()))


@each_route
def test_counts_and_sizes_are_exact_and_the_method_says_whether_it_collected(heapdb, target, runtime, env):
    process = target(runtime, HEAP, env=env)
    minors, majors = collections(process)
    snapshot = collect(heapdb, process)

    counted = census(heapdb, snapshot)
    assert {name: counted.get(name) for name in KNOWN} == KNOWN
    assert snapshot["method"] == ("nursery-gc" if env else "suspend")
    assert collections(process) == (minors + (1 if env else 0), majors)
    assert (snapshot["after_full_gc"], snapshot["has_all_roots"]) == (0, 0)
    assert 0 < snapshot["free_bytes"] < 8 << 20
    metadata = dict(tuples(heapdb, "SELECT key, value FROM metadata"))
    version = subprocess.check_output([program(runtime), "--version"], text=True).split()[4]
    assert (metadata["runtime.flavor"], metadata["runtime.version"]) == ("mono", version)
    assert metadata["gc.mode"] == "sgen, concurrent"
    assert tuples(heapdb, "SELECT module FROM classes WHERE class IN ('Known.Node', 'Made.Up') ORDER BY class") == [
        ("MonoHeap.exe",),
        ("Emitted",),
    ]


@each_route
def test_a_full_snapshot_has_every_space_and_names_every_reference(heapdb, target, runtime, env):
    process = target(runtime, HEAP, env=env)
    snapshot = collect(heapdb, process, "--strings")

    assert heapdb.value(FILE, "SELECT count(*) FROM objects") == snapshot["object_count"]
    assert tuples(
        heapdb,
        "SELECT class, generation, space, count(*), sum(size) FROM objects"
        " WHERE class IN ('Known.Young', 'Known.Odd', 'Known.Big[]') GROUP BY 1, 2, 3",
    ) == [("Known.Big[]", 2, "large", 1, 40032), ("Known.Odd", 2, "small", 1, 72), ("Known.Young", 0, "small", 500, 10000)]
    # The first is interned, and so in a pinned block.
    assert tuples(
        heapdb, "SELECT size, space FROM objects JOIN strings USING (snapshot_id, object_id)"
        " WHERE value GLOB 'iiiii*' OR value GLOB 'lllll*' ORDER BY size"
    ) == [(22 + 2 * 33, "small"), (22 + 2 * 200000, "large")]

    references = tuples(
        heapdb,
        "SELECT a.class, r.field, b.class AS target FROM objects a"
        " JOIN refs r ON r.snapshot_id = a.snapshot_id AND r.from_id = a.object_id"
        " JOIN objects b ON b.snapshot_id = a.snapshot_id AND b.object_id = r.to_id"
        " WHERE a.class IN ('Known.Holder', 'Known.Entry[]', 'Known.Leaf[]', 'Known.Two[]', 'Known.Node')",
    )
    assert sorted(references) == sorted(
        [
            ("Known.Holder", "Inherited", "Known.Leaf"),
            ("Known.Holder", "Entry.Pair.Key", "Known.Leaf"),
            ("Known.Holder", "Entries", "Known.Entry[]"),
            ("Known.Holder", "Wide", "Known.Leaf[]"),
            ("Known.Holder", "Twos", "Known.Two[]"),
            ("Known.Two[]", "[0].First", "Known.Leaf"),
            ("Known.Two[]", "[599].Second", "Known.Leaf"),
            ("Known.Entry[]", "[2].Pair.Key", "Known.Leaf"),
            *[("Known.Leaf[]", f"[{i}]", "Known.Leaf") for i in range(0, 700, 2)],
            *[("Known.Node", "Next", "Known.Node")] * 999,
        ]
    )


@pytest.mark.parametrize("runtime", MONO)
@pytest.mark.parametrize("suspend", ["preemptive", "coop"])
def test_threads_that_block_after_one_allocation_are_counted_in_each_suspend_mode(heapdb, target, runtime, suspend):
    process = target(runtime, HEAP, env={"MONO_THREADS_SUSPEND": suspend})
    process.ask("markers")
    assert census(heapdb, collect(heapdb, process, "--full"))["Known.Outer<System.Byte>"] == (64, 64 * 16)


def test_gc_frees_garbage_and_leaves_sizes_alone(heapdb, target):
    process = target("mono", HEAP)
    assert "Known.ByWeakHandle" in census(heapdb, collect(heapdb, process))
    minors, majors = collections(process)
    snapshot = collect(heapdb, process, "--gc")

    counted = census(heapdb, snapshot)
    assert "Known.ByWeakHandle" not in counted
    assert {name: counted.get(name) for name in KNOWN} == KNOWN
    assert (snapshot["method"], snapshot["after_full_gc"], snapshot["gc_generation"]) == ("forced-gc", 1, 2)
    assert collections(process) == (minors, majors + 1)


def comparable(name):
    """Mono's own spelling puts all type arguments last, and a dot before a nested class."""
    return tuple(sorted(re.findall(r"\w+|\[,*\]", name)))


@pytest.mark.parametrize("runtime", MONO)
def test_live_counts_equal_those_of_the_log_profiler(heapdb, spawn, runtime):
    mono = Path(program(runtime))
    command = [mono, "--profile=heapdb", "--profile=log:nodefaults,heapshot,output=log.mlpd", compile_sample(runtime, HEAP)]
    process = spawn(command, runtime_environment(runtime))
    process.wait_until_ready()
    _, majors = collections(process)
    assert collect(heapdb, process)["method"] == "suspend"  # which the other profiler sees too
    ours = {}
    for name, (count, _) in census(heapdb, collect(heapdb, process, "--gc")).items():
        ours[comparable(name)] = ours.get(comparable(name), 0) + count
    assert process.finish() == 0

    report = subprocess.check_output(
        [mono.with_name("mprof-report"), "--reports=heapshot", "--verbose", heapdb.folder / "log.mlpd"], text=True
    )
    shot = report.split("Heap shot ")[2 + majors]  # after the title, one for each major collection
    theirs = {}
    for count, name in re.findall(r"^\s+\d+\s+(\d+)\s+\d+ (.+?)(?: \(bytes: .*)?$", shot, re.MULTILINE):
        theirs[comparable(name)] = theirs.get(comparable(name), 0) + int(count)
    assert len(theirs) > 100
    assert ours == theirs


@pytest.mark.parametrize("env", [{}, PUBLIC], ids=["known", "public"])
def test_a_walk_is_abandoned_at_the_pause_limit_and_the_next_one_works(heapdb, target, env):
    process = target("mono", BUSY, args=[500000], env=env)
    for options in ([], ["--full"]):
        assert "--max-pause" in heapdb.error("collect", "-p", process.pid, "-o", FILE, "--max-pause", "1ms", *options)
    assert census(heapdb, collect(heapdb, process, "--max-pause", "60s"))["Busy.Marker"] == (500000, 500000 * 24)


@pytest.mark.parametrize("runtime", MONO)
@pytest.mark.parametrize("shape", ["nulls", "null-grid", "null-pairs"])
def test_the_pause_limit_holds_inside_a_long_array_of_nulls(heapdb, target, runtime, shape):
    process = target(runtime, "programs/BigHeap.cs", args=[shape, 100_000_000])
    assert "abandoned" in heapdb.error("collect", "-p", process.pid, "-o", FILE, "--full", "--max-pause", "10ms")


def test_a_heap_that_is_known_to_be_too_large_is_refused_before_any_pause(heapdb, target):
    process = target("mono", BUSY, args=[3000000])
    collect(heapdb, process, "--gc", "--max-pause", "60s")
    assert "too large" in heapdb.error("collect", "-p", process.pid, "-o", FILE, "--max-pause", "1ms")


def test_fork_falls_back_and_a_dry_run_takes_nothing(heapdb, target):
    process = target("mono", HEAP, env=PUBLIC)
    before = collections(process)
    assert "pause" in heapdb("collect", "-p", process.pid, "--dry-run").stdout
    assert collections(process) == before
    assert "cannot be forked" in heapdb("collect", "-p", process.pid, "-o", FILE, "--fork").stderr
    assert heapdb.value(FILE, "SELECT method FROM snapshots") == "nursery-gc"


@pytest.mark.parametrize("runtime", MONO)
def test_classes_of_domains_stay_apart_and_go_with_their_domain(heapdb, target, runtime):
    process = target(runtime, BUSY, args=[1])

    def plugins():
        snapshot = collect(heapdb, process)
        return tuples(
            heapdb,
            "SELECT s.class, load_context, live_count FROM class_stats s JOIN classes USING (class_id)"
            f" WHERE snapshot_id = {snapshot['snapshot_id']} AND s.class GLOB 'Plugins.*' ORDER BY 1",
        )

    for line in ("load First", "load First", "load Second"):
        process.ask(line)
    assert plugins() == [("Plugins.First", "First", 10)] * 2 + [("Plugins.Second", "Second", 10)]
    for line in ("unload", "unload", "load Third"):
        process.ask(line)
    assert plugins() == [("Plugins.First", "First", 10), ("Plugins.Third", "Third", 10)]

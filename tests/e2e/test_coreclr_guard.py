"""A walk never overlaps a background collection, and leaves the GC as it was."""
import signal
import subprocess

import pytest

from coreclr import FILE, GC_MODES, OTHER_PROFILER, WALKED_WITHOUT_GC, WITH_HEAP_WALK, assert_whole_snapshots, collect
from coreclr import one_mode_each, thread_names, wait_for_detach
from harness import HEAPDB, SERVER_GC, wait_until
from runtimes import BUILD, DOTNET_VERSIONS

STRESS = "programs/Stress.cs"
# Beside one that it knows of, the agent would force a collection on .NET 8.
UNSEEN_PROFILER = {**OTHER_PROFILER, "OTHER_PROFILER_HIDES_ITSELF": "1"}


def wait_for_background_collection(process):
    before = process.ask("background-index")
    wait_until(lambda: process.ask("background-index") != before, "a background collection")


@pytest.mark.parametrize(
    "runtime, mode, attaches",
    [
        pytest.param(runtime, mode, attaches, id=f"{name}-{attaches}", marks=[pytest.mark.slow] * (attaches == many))
        for name, runtime, mode, few, many in [
            ("server", "dotnet", SERVER_GC, 16, 200),
            ("server-11", "dotnet11", SERVER_GC, 6, 20),
            ("server-9", "dotnet9", SERVER_GC, 6, 40),
            ("server-8", "dotnet8", SERVER_GC, 6, 20),
            ("workstation", "dotnet", {}, 6, 40),
        ]
        for attaches in (few, many)
    ],
)
def test_fresh_attaches_amid_background_collections_are_all_whole(heapdb, target, runtime, mode, attaches):
    process = target(runtime, STRESS, args=["background"], env=mode)
    for attach in range(attaches):
        # Each attach turns background GC off, so let it get going again.
        wait_for_background_collection(process)
        collect(heapdb, process, *(["--full"] if attach % 4 == 0 else []))
    assert_whole_snapshots(heapdb, attaches)
    assert heapdb.sql(FILE, "select distinct method from snapshots") == [{"method": "suspend"}]
    assert process.finish() == 0


@pytest.mark.parametrize("runtime, mode", one_mode_each(WALKED_WITHOUT_GC))
def test_an_attach_waits_for_a_background_collection_that_is_only_decided_on(heapdb, target, runtime, mode):
    holder = {**UNSEEN_PROFILER, "OTHER_PROFILER_IS_GUEST": "1", "OTHER_PROFILER_HOLDS_BACKGROUND": "1"}
    # A nursery that holds the ballast keeps the program from starting one itself. The JIT's tiers
    # would pause it too.
    quiet = {"DOTNET_GCgen0size": "20000000", "DOTNET_GCgen0MaxBudget": "20000000", "DOTNET_TieredCompilation": "0"}
    process = target(runtime, STRESS, args=["4000000"], env={**mode, **holder, **quiet})
    # The first one also starts the GC's background threads.
    for _ in range(2):
        assert process.ask("start-background") == "decided"
        collect(heapdb, process)
        assert {process.read_line(), process.read_line()} == {"started", "ended"}
        wait_for_detach(process)
    assert_whole_snapshots(heapdb, 2)
    assert heapdb.sql(FILE, "select distinct method from snapshots") == [{"method": "suspend"}]
    assert process.finish() == 0


@pytest.mark.parametrize("mode", GC_MODES)
@pytest.mark.parametrize("count", [5, pytest.param(25, marks=pytest.mark.slow)])
@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8"])
def test_beside_another_profiler_the_walk_waits_for_background_collections(heapdb, target, runtime, count, mode):
    process = target(runtime, STRESS, args=["background"], env={**mode, **UNSEEN_PROFILER})
    wait_for_background_collection(process)
    for _ in range(count):
        assert "forced" not in collect(heapdb, process, "--full").stderr
    assert_whole_snapshots(heapdb, count)
    assert process.finish() == 0


def test_another_tools_trace_that_ends_is_not_taken_for_a_collection(heapdb, target, spawn):
    process = target("dotnet", STRESS)
    recorder = spawn([HEAPDB, "record", "-p", process.pid, "-o", FILE, "--interval", "0"], stderr=subprocess.STDOUT)
    assert "recording" in recorder.read_line()
    heapdb("record", "-p", process.pid, "-o", "other.heapdb", "--duration", "100ms")
    recorder.popen.send_signal(signal.SIGUSR1)
    wait_until(lambda: heapdb.value(FILE, "select count(*) from snapshots") or not recorder.is_alive(), "the snapshot")
    assert_whole_snapshots(heapdb, 1)


@pytest.mark.parametrize("mode", GC_MODES)
@pytest.mark.parametrize("runtime", [*DOTNET_VERSIONS, pytest.param("dotnet7", marks=pytest.mark.slow)])
def test_background_collections_run_on_threads_of_the_name_that_the_guard_looks_for(target, runtime, mode):
    process = target(runtime, STRESS, args=["300000"], env=mode)
    wait_until(lambda: process.ask("try-background") == "True", "a background collection")
    assert {".NET BGC", ".NET Finalizer"} <= set(thread_names(process))


@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8"])
def test_when_a_background_collection_cannot_be_ruled_out_only_a_child_walks(heapdb, target, runtime):
    process = target(runtime, STRESS, args=["300000"], env={**SERVER_GC, **UNSEEN_PROFILER})
    wait_until(lambda: process.ask("try-background") == "True", "a background collection")
    before = process.ask("collections")
    collect(heapdb, process, "--full")
    assert heapdb.value(FILE, "select method from snapshots") == "fork"
    assert_whole_snapshots(heapdb, 1)
    assert process.ask("collections") == before


@pytest.mark.parametrize("runtime", DOTNET_VERSIONS)
def test_background_collection_is_back_after_a_collect(heapdb, target, runtime):
    process = target(runtime, STRESS, args=["300000"])
    collect(heapdb, process, "--full")
    wait_until(lambda: process.ask("try-background") == "True", "a background collection")
    wait_until(lambda: "heapdb" not in thread_names(process), "the agent's thread to end")


@pytest.mark.parametrize("mode", GC_MODES)
@pytest.mark.parametrize("work", [["compacting"], ["allocating"] * 8], ids=["collections", "allocations"])
@pytest.mark.parametrize("captures", [8, pytest.param(25, marks=pytest.mark.slow)])
def test_a_walk_that_races_the_program_waits_and_succeeds(heapdb, target, mode, work, captures):
    small_nursery = {"DOTNET_GCgen0size": "400000", "DOTNET_GCgen0MaxBudget": "400000"}
    process = target("dotnet", STRESS, args=work, env={**mode, **small_nursery})
    for _ in range(captures):
        collect(heapdb, process, "--full")
    assert_whole_snapshots(heapdb, captures)


@pytest.mark.parametrize("runtime", WITH_HEAP_WALK)
def test_a_walk_that_races_another_profilers_suspension_waits_and_succeeds(heapdb, target, runtime):
    process = target(runtime, STRESS, env={**OTHER_PROFILER, "OTHER_PROFILER_SUSPENDS": "1"})
    for _ in range(8):
        collect(heapdb, process)
    assert_whole_snapshots(heapdb, 8)


def start_probe(heapdb, spawn, process):
    """Returns a recorder with tests/agent/walk_probe.c for its agent, and a reader of its reports."""
    heapdb.install_with_agent(BUILD / ".libs/libwalk-probe.so")
    recorder = spawn([heapdb.program, "record", "-p", process.pid, "-o", FILE, "--every-gc"], stderr=subprocess.STDOUT)

    def outcome(place):
        return wait_until(lambda: recorder.read_line().partition(f"{place}: ")[2], place)

    return recorder, outcome


@pytest.mark.parametrize("searches", ["40000", pytest.param("200000", marks=pytest.mark.slow)])
def test_the_regions_are_found_at_any_moment_of_a_collection(heapdb, target, spawn, searches):
    process = target("dotnet", STRESS, args=["unloading"], env={**SERVER_GC, "WALK_PROBE_SEARCHES": searches})
    _, outcome = start_probe(heapdb, spawn, process)
    assert outcome("regions found") == searches


@pytest.mark.parametrize("mode", GC_MODES)
def test_a_walk_works_in_our_own_suspension_and_is_refused_in_a_gc_callback(heapdb, target, spawn, mode):
    process = target("dotnet", "programs/Exact.cs", env=mode)
    recorder, outcome = start_probe(heapdb, spawn, process)
    first = outcome("in our suspension")
    assert int(first.split()[0]) > 1500 and outcome("still in it") == first
    wait_until(lambda: "recording" in recorder.read_line(), "the recording to start")
    assert process.ask("collect 0") == "ok"
    assert "cannot be walked from inside a collection's callback" in outcome("in a GC callback")
    recorder.popen.send_signal(signal.SIGINT)
    assert recorder.wait() == 0 and process.finish() == 0

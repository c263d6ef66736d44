"""All roots with no collection: by what the program made, and by what a collection then keeps."""

from collections import Counter

import pytest

from coreclr import FILE, OTHER_PROFILER, SEGMENTS, WALKED_WITHOUT_GC, collect, proc
from harness import SERVER_GC
from recorded import record_until
from rooted import EACH, ROOTED, Graph, assert_handles, assert_named, assert_threads, missed, take
from storefront import Storefront

DROPPED = 10_000
# Server GC with a count of one would turn into Workstation GC. This one starts with one heap.
FEWER_HEAPS = {"DOTNET_gcServer": "1", "DOTNET_GCDynamicAdaptationMode": "1"}
GC_MODES = {"workstation": {}, "server": SERVER_GC, "fewer-heaps": FEWER_HEAPS}
QUICK_MODES = {
    "dotnet11": "server",
    "dotnet": "fewer-heaps",
    "dotnet9": "workstation",
    "dotnet8": "server",
}
SMALL_NURSERY = {"DOTNET_GCgen0size": "100000", "DOTNET_GCgen0MaxBudget": "100000"}
slow = pytest.mark.slow


def cases():
    for runtime in "dotnet10.0.0", "dotnet8.0.0":
        yield pytest.param(runtime, "server", "main", marks=slow)
    for runtime in WALKED_WITHOUT_GC:
        for mode in GC_MODES:
            is_quick = mode == QUICK_MODES[runtime]
            yield pytest.param(runtime, mode, "main", marks=[] if is_quick else [slow])
            # Beside another profiler, .NET 8 gets a collection. The soak has its guest.
            if runtime != "dotnet8":
                is_quick = is_quick and mode == "server"
                yield pytest.param(runtime, mode, "guest", marks=[] if is_quick else [slow])


@pytest.mark.parametrize(("runtime", "mode", "role"), list(cases()))
def test_a_plain_full_snapshot_has_every_root_that_a_collection_finds(
    heapdb, target, runtime, mode, role
):
    process = target(
        runtime, *ROOTED, env={**GC_MODES[mode], **(OTHER_PROFILER if role == "guest" else {})}
    )
    assert ("libother-profiler" in proc(process, "maps").read_text()) == (role == "guest")
    process.ask("plugin")
    collections = process.ask("threads 40")
    forked, plain = take(heapdb, process, "--fork"), take(heapdb, process)
    assert process.ask("count") == collections
    collected = Graph(heapdb, take(heapdb, process, "--gc"))

    first = Graph(heapdb, forked)
    for graph in first, Graph(heapdb, plain):
        assert_handles(graph)
        assert_threads(graph)
        reached = graph.count(graph.reached())
        assert (reached["Rooted.ByWaiter"], reached["Rooted.ByComReference"]) == (40, 1)
        assert reached["Rooted.ByRunningPlugin"] == reached["Rooted.ByPluginThreadStatic"] == 1
        assert graph.count(graph.classes)["Rooted.Dropped"] == DROPPED or collections != "0"
        assert reached["Rooted.Dropped"] <= 2
        for name in "ByWeakHandle", "ByFreedHandle", "ByLostKey", "ByEndedThread":
            assert reached[f"Rooted.{name}"] == 0, name
    # .NET 11 makes an object for each thread on which a guest starts or ends its events.
    made_by_guest = (
        graph.count(graph.classes) - first.count(first.classes) if role == "guest" else {}
    )
    assert missed(graph, collected).keys() - made_by_guest.keys() == set()


@pytest.mark.parametrize("runtime", WALKED_WITHOUT_GC)
def test_a_stack_root_names_its_thread_and_no_wrong_method(heapdb, target, runtime):
    process = target(runtime, *ROOTED, env={"DOTNET_TieredCompilation": "0"})
    process.ask("threads 300")
    process.ask("busy")
    for _ in range(20):
        graph = Graph(heapdb, take(heapdb, process))
        assert_named(graph, "ByBusyLoop", "HoldWhileBusy", "busy")
        assert not assert_named(graph, "ByDynamicMethod", "Emitted", "dynamic")
        named = [
            assert_named(graph, "ByLocal", "HoldInLocal", "local"),
            assert_named(graph, "ByRegister", "HoldInRegister", "register"),
            assert_named(graph, "ByInteriorPointer", "HoldByInteriorPointer", "interior"),
            assert_named(graph, "ByWaiter", "HoldAsWaiter", "waiter"),
            # Far more than there is time to walk.
            graph.stack_names("Rooted.ByWaiter")
            == ["Rooted.Program.HoldAsWaiter on thread N (waiter)"] * 300,
        ]
        if all(named):
            break
    assert all(named)


@pytest.mark.parametrize("runtime", WALKED_WITHOUT_GC)
def test_a_stuck_finalizer_leaves_its_queue_and_native_threads_that_have_ended(
    heapdb, target, runtime
):
    process = target(runtime, *ROOTED, env=SERVER_GC)
    process.ask("stuck")
    process.ask("native 40")
    for options in [], ["--fork"]:
        graph = Graph(heapdb, take(heapdb, process, *options))
        kinds = Counter(root["kind"] for root in graph.roots_of("Rooted.Queued"))
        assert kinds["finalizer queue"] == EACH
        reached = graph.count(graph.reached())
        assert reached["Rooted.Stuck"] == reached["Rooted.ByThreadStatic"] == 1


def test_a_stack_with_more_references_than_the_agent_keeps_loses_none(heapdb, target):
    frames = 140_000  # over MAX_KEPT_WORDS
    process = target("dotnet", *ROOTED)
    process.ask(f"deep {frames}")
    take(heapdb, process)
    query = (
        "select count(distinct object_id) from roots join objects using (snapshot_id, object_id)"
    )
    assert heapdb.value(FILE, f"{query} where class = 'Rooted.ByDeepFrame'") == frames


def test_the_pause_limit_covers_handles_and_a_forked_child_reads_them_outside_it(heapdb, target):
    process = target("dotnet", *ROOTED)
    process.ask("handles 200000")
    assert (
        "--max-pause" in collect(heapdb, process, "--full", "--max-pause", "1ms", status=1).stderr
    )
    take(heapdb, process, "--fork")
    query = "select count(*) from roots join objects using (snapshot_id, object_id)"
    query += " where kind = 'strong'"
    assert heapdb.value(FILE, f"{query} and class = 'Rooted.ByStrongHandle'") == 200_000 + EACH


def test_with_a_gc_whose_roots_were_not_tried_none_are_claimed(heapdb, target):
    collect(heapdb, target("dotnet", *ROOTED, env=SEGMENTS), "--full")
    (row,) = heapdb.sql(FILE, "select has_all_roots, note from snapshots")
    assert row["has_all_roots"] == 0
    assert "only statics are roots" in row["note"]
    assert {row["kind"] for row in heapdb.sql(FILE, "select kind from roots")} == {
        "static",
        "thread static",
    }


@pytest.mark.parametrize("mode", [pytest.param("workstation", marks=slow), "fewer-heaps"])
def test_all_that_survives_in_a_web_service_was_reachable(heapdb, spawn, mode):
    service = Storefront(spawn, env={"DOTNET_gcServer": "0", **GC_MODES[mode]})
    service.run_round()
    # It has timers, which may allocate between the snapshots. A missed root would show every time.
    for _ in range(4):
        take(heapdb, service.process, "--gc")
        with service.requests_in_flight():
            pass
        before, after = take(heapdb, service.process), take(heapdb, service.process, "--gc")
        before, after = Graph(heapdb, before), Graph(heapdb, after)
        if not missed(before, after):
            break
    assert missed(before, after) == Counter()
    assert len(before.reached()) < 1.2 * len(after.classes)


@pytest.mark.parametrize("count", [8, pytest.param(200, marks=slow)])
@pytest.mark.parametrize("mode", [pytest.param("workstation", marks=slow), "server"])
@pytest.mark.parametrize("runtime", WALKED_WITHOUT_GC)
def test_roots_stay_whole_while_threads_and_contexts_come_and_go(
    heapdb, spawn, target, runtime, mode, count
):
    process = target(runtime, *ROOTED, env={**GC_MODES[mode], **SMALL_NURSERY})
    process.ask("churn")
    for last, options in (count, []), (2 * count, ["--fork"]):
        record_until(heapdb, spawn, process, FILE, last, "--full", "--interval", "20ms", *options)
    take(heapdb, process)
    rows = heapdb.sql(FILE, "select snapshot_id, has_all_roots, note from snapshots")
    assert {(row["has_all_roots"], row["note"]) for row in rows} == {(1, None)}
    query = "select count(distinct snapshot_id) from roots"
    query += " join objects using (snapshot_id, object_id)"
    assert heapdb.value(FILE, f"{query} where class = 'Rooted.ByRestlessThread'") == len(rows)
    for row in rows[:: len(rows) // 3]:
        graph = Graph(heapdb, row["snapshot_id"])
        assert_handles(graph)
        assert_threads(graph)
    assert process.finish() == 0

"""All roots with no collection: by what the program made, and by what a collection then keeps."""

import re
from collections import Counter, defaultdict

import pytest

from coreclr import FILE, OTHER_PROFILER, SEGMENTS, WALKED_WITHOUT_GC, collect, proc
from harness import SERVER_GC
from storefront import Storefront

ROOTED = ("programs/Rooted.cs", "-unsafe")
EACH = 300  # as in that program
DROPPED = 10_000
# Server GC with a count of one would turn into Workstation GC. This one starts with one heap.
FEWER_HEAPS = {"DOTNET_gcServer": "1", "DOTNET_GCDynamicAdaptationMode": "1"}
GC_MODES = {"workstation": {}, "server": SERVER_GC, "fewer-heaps": FEWER_HEAPS}
slow = pytest.mark.slow


class Graph:
    """A snapshot's objects and references, with a search of the test's own."""

    def __init__(self, heapdb, snapshot):
        where = f"where snapshot_id = {snapshot}"
        objects = heapdb.sql(FILE, f"select object_id, class, space from objects {where}")
        self.classes = {row["object_id"]: row["class"] for row in objects}
        self.frozen = [row["object_id"] for row in objects if row["space"] == "frozen"]
        self.roots = heapdb.sql(
            FILE, f"select object_id, kind, name, is_conservative from roots {where}"
        )
        self.targets = defaultdict(list)
        for row in heapdb.sql(FILE, f"select from_id, to_id from refs {where}"):
            self.targets[row["from_id"]].append(row["to_id"])

    def reached(self, but_for=None):
        pending = self.frozen + [
            root["object_id"] for root in self.roots if root["kind"] != but_for
        ]
        seen = set(pending)
        while pending:
            fresh = set(self.targets[pending.pop()]) - seen
            seen |= fresh
            pending += fresh
        return seen

    def count(self, ids):
        return Counter(self.classes[each] for each in ids)

    def roots_of(self, name):
        return [root for root in self.roots if self.classes[root["object_id"]] == name]

    def stack_names(self, name):
        roots = [root for root in self.roots_of(name) if root["kind"] == "stack"]
        assert all(root["is_conservative"] for root in roots)
        return [re.sub(r"thread \d+", "thread N", root["name"]) for root in roots]


def take(heapdb, process, *options):
    collect(heapdb, process, "--full", *options)
    (row,) = heapdb.sql(FILE, "select * from snapshots order by snapshot_id desc limit 1")
    assert (row["has_all_roots"], row["note"]) == (1, None)
    assert row["after_full_gc"] == ("--gc" in options)
    return row["snapshot_id"]


def missed(before, collected):
    """What survived and had been called garbage; by class, as objects move.

    The dead survive for their finalizers, and the events of a collection make the runtime allocate.
    """
    finalizable = collected.reached() - collected.reached(but_for="finalizer queue")
    survivors = collected.count(collected.classes.keys() - finalizable)
    assert survivors.total() > 1000
    reached = before.reached()
    return (survivors - before.count(reached)) & before.count(before.classes.keys() - reached)


def assert_handles(graph, strong=EACH):
    def kinds(name):
        return Counter(root["kind"] for root in graph.roots_of(name) if not root["is_conservative"])

    assert kinds("Rooted.ByStrongHandle") == {"strong": strong}
    assert kinds("Rooted.Pinned[]") == {"pinned": EACH}
    assert kinds("Rooted.ByWeakHandle") == kinds("Rooted.ByKey") == {}
    keys = [each for each, name in graph.classes.items() if name == "Rooted.Key"]
    assert graph.count(value for key in keys for value in graph.targets[key]) == {
        "Rooted.ByKey": EACH
    }


def assert_threads(graph):
    reached = graph.count(graph.reached())
    for name in "ByLocal", "ByRegister", "ByInteriorPointer", "ByDynamicMethod", "ByThreadStatic":
        assert reached[f"Rooted.{name}"] == 1, name
    assert reached["Rooted.BeingHandled"] == reached["Rooted.BeingThrown"] == 1


def assert_named(graph, name, method, thread):
    """A busy machine can use up the time for methods; but no other method may be blamed."""
    names = set(graph.stack_names(f"Rooted.{name}"))
    with_method = f"Rooted.Program.{method} on thread N ({thread})"
    assert names and names <= {with_method, f"thread N ({thread})"}
    return with_method in names


def cases():
    for runtime in WALKED_WITHOUT_GC:
        for mode in GC_MODES:
            yield pytest.param(runtime, mode, "main")
            # Beside another profiler, .NET 8 gets a collection. The soak has its guest.
            if runtime != "dotnet8":
                yield pytest.param(runtime, mode, "guest", marks=[] if mode == "server" else [slow])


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

    for graph in Graph(heapdb, forked), Graph(heapdb, plain):
        assert_handles(graph)
        assert_threads(graph)
        reached = graph.count(graph.reached())
        assert (reached["Rooted.ByWaiter"], reached["Rooted.ByComReference"]) == (40, 1)
        assert reached["Rooted.ByRunningPlugin"] == reached["Rooted.ByPluginThreadStatic"] == 1
        assert graph.count(graph.classes)["Rooted.Dropped"] == DROPPED or collections != "0"
        assert reached["Rooted.Dropped"] <= 2
        for name in "ByWeakHandle", "ByFreedHandle", "ByLostKey", "ByEndedThread":
            assert reached[f"Rooted.{name}"] == 0, name
    assert missed(graph, collected) == Counter()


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


@pytest.mark.parametrize("mode", ["workstation", "fewer-heaps"])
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


@pytest.mark.parametrize("time", ["500ms", pytest.param("15s", marks=slow)])
@pytest.mark.parametrize("mode", ["workstation", "server"])
@pytest.mark.parametrize("runtime", WALKED_WITHOUT_GC)
def test_roots_stay_whole_while_threads_and_contexts_come_and_go(
    heapdb, target, runtime, mode, time
):
    process = target(runtime, *ROOTED, env=GC_MODES[mode])
    process.ask("churn")
    for options in [], ["--fork"]:
        heapdb(
            "record",
            "-p",
            process.pid,
            "-o",
            FILE,
            "--full",
            "--interval",
            "20ms",
            "--duration",
            time,
            *options,
        )
    take(heapdb, process)
    rows = heapdb.sql(FILE, "select snapshot_id, has_all_roots, note from snapshots")
    assert {(row["has_all_roots"], row["note"]) for row in rows} == {(1, None)}
    for row in rows[:: len(rows) // 3]:
        graph = Graph(heapdb, row["snapshot_id"])
        assert_handles(graph)
        assert_threads(graph)
    assert process.finish() == 0

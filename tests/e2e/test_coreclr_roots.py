"""The roots that the CoreCLR agent finds, in each of the three ways."""
import subprocess

import pytest

from coreclr import FILE, GC_MODES, OTHER_PROFILER, WALKED_WITHOUT_GC, collect
from harness import HEAPDB, wait_until
from runtimes import CORECLR, compile_sample

HELD = "programs/Held.cs"


def roots_of(heapdb, name):
    rows = heapdb.sql(FILE, f"select distinct kind, name from roots join objects using (snapshot_id, object_id) where class = '{name}'")
    return {(row["kind"], row["name"]) for row in rows}


def holders_of(heapdb, name):
    rows = heapdb.sql(
        FILE,
        "select o.class, r.field from objects t join refs r on r.snapshot_id = t.snapshot_id and r.to_id = t.object_id"
        f" join objects o on o.snapshot_id = r.snapshot_id and o.object_id = r.from_id where t.class = '{name}'",
    )
    return {(row["class"], row["field"]) for row in rows}


def assert_statics(heapdb):
    assert roots_of(heapdb, "Held.ByStatic") == {("static", "Held.Program.Static")}
    assert roots_of(heapdb, "Held.Holder") == {("static", "Held.Program.Struct")}
    assert holders_of(heapdb, "Held.ByStructStatic") == {("Held.Holder", "Inner")}
    assert roots_of(heapdb, "Held.ByThreadStatic") == {("thread static", "Held.Program.PerThread")}
    assert roots_of(heapdb, "Held.ByGenericStatic") == {("static", "Held.Generic<System.Int32>.Value")}
    assert roots_of(heapdb, "Held.BySharedGenericStatic") == {("static", "Held.Generic<System.String>.Value")}


def assert_all_roots(heapdb):
    assert_statics(heapdb)
    assert heapdb.value(FILE, "select has_all_roots from snapshots") == 1
    assert roots_of(heapdb, "Held.ByLocal") == {("stack", "Held.Program.Main")}
    assert roots_of(heapdb, "Held.ByLocalAndStatic") == {("stack", "Held.Program.Main"), ("static", "Held.Program.Shared")}
    assert roots_of(heapdb, "Held.ByStrongHandle") == {("strong", None)}
    assert ("pinned", None) in roots_of(heapdb, "System.Int64[]")
    assert roots_of(heapdb, "Held.ByKey") == set()
    assert holders_of(heapdb, "Held.ByKey") == {("Held.Key", "<dependent>")}
    queued = "from roots join objects using (snapshot_id, object_id) where class = 'Held.Queued' and kind = 'finalizer queue'"
    assert heapdb.value(FILE, f"select count(*) {queued}") == 1000


@pytest.mark.parametrize("runtime", WALKED_WITHOUT_GC)
def test_without_a_collection_every_static_has_its_name_and_no_class_is_initialised(heapdb, target, runtime):
    process = target(runtime, HELD)
    collect(heapdb, process, "--full")
    assert_statics(heapdb)
    assert heapdb.value(FILE, "select has_all_roots from snapshots") == 1
    assert process.ask("touched") == "False"


@pytest.mark.parametrize("slot", [pytest.param({}, id="free"), pytest.param(OTHER_PROFILER, id="taken")])
@pytest.mark.parametrize("mode", GC_MODES)
@pytest.mark.parametrize("runtime", CORECLR)
def test_a_forced_collection_gives_all_roots(heapdb, target, runtime, mode, slot):
    collect(heapdb, target(runtime, HELD, env={**mode, **slot}), "--full", "--gc")
    assert_all_roots(heapdb)


@pytest.mark.parametrize("mode", GC_MODES)
@pytest.mark.parametrize("runtime", CORECLR)
def test_the_programs_own_young_collection_gives_all_roots(heapdb, target, spawn, runtime, mode):
    process = target(runtime, HELD, env=mode)
    young, full = map(int, process.ask("count").split())
    recorder = spawn([HEAPDB, "collect", "-p", process.pid, "-o", FILE, "--next-gc"], stderr=subprocess.PIPE)
    asked = []
    wait_until(lambda: not recorder.is_alive() or asked.append(process.ask("young")), "the snapshot")
    assert recorder.wait() == 0
    assert "background" in recorder.popen.stderr.read()
    assert process.ask("count") == f"{young + len(asked)} {full}"

    assert_all_roots(heapdb)
    assert heapdb.value(FILE, "select gc_generation < 2 and not after_full_gc from snapshots") == 1
    garbage = heapdb.sql(
        FILE,
        "select class from objects o where class like 'Held.%' and not exists"
        " (select 1 from retention r where r.snapshot_id = o.snapshot_id and r.object_id = o.object_id) order by 1",
    )
    assert [row["class"] for row in garbage] == ["Held.ByLostKey", "Held.ByWeakHandle"]


def test_waiting_for_a_collection_that_never_comes_forces_none(heapdb, target):
    process = target("dotnet", HELD)
    before = process.ask("count")
    assert "--gc" in collect(heapdb, process, "--next-gc=300ms", status=1).stderr.splitlines()[-1]
    assert process.ask("count") == before


def test_next_gc_is_refused_when_another_profiler_holds_the_main_slot(heapdb, target):
    result = collect(heapdb, target("dotnet", HELD, env=OTHER_PROFILER), "--next-gc", status=1)
    assert "another profiler" in result.stderr and "--gc" in result.stderr


@pytest.mark.parametrize("runtime", CORECLR)
def test_a_context_that_will_not_unload_is_held_through_its_instance(heapdb, target, runtime):
    plugin = compile_sample(runtime, "programs/Plugin.cs", "-target:library")
    process = target(runtime, "programs/Plugins.cs")
    process.ask(f"load\ta\t{plugin}\tPlugin.Widget\t1")
    assert process.ask("unload-but-keep\ta") == "stuck"
    collect(heapdb, process, "--full", "--gc")
    path = heapdb("paths", FILE, "--full-paths", "--class", "System.Reflection.LoaderAllocator").stdout
    assert path.index("Plugins.Instances") < path.index("Plugin.Widget") < path.rindex("LoaderAllocator")

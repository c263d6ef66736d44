"""What the CoreCLR agent finds on the heap, against what the program and other tools say."""
import re
import subprocess
from pathlib import Path

import pytest

from coreclr import FILE, GC_MODES, SEGMENTS, WALKED_WITHOUT_GC, WITH_HEAP_WALK, census, collect, graph, one_mode_each
from harness import PATIENCE, SERVER_GC
from runtimes import CORECLR, compile_sample, program, runtime_environment

EXACT = "programs/Exact.cs"


def references_from(heapdb, name):
    rows = heapdb.sql(
        FILE,
        "select r.field, t.class, count(*) n from objects o"
        " join refs r on r.snapshot_id = o.snapshot_id and r.from_id = o.object_id"
        " join objects t on t.snapshot_id = r.snapshot_id and t.object_id = r.to_id"
        f" where o.snapshot_id = 2 and o.class = '{name}' group by 1, 2",
    )
    return {(row["field"], row["class"]): row["n"] for row in rows}


@pytest.mark.parametrize("mode", GC_MODES)
@pytest.mark.parametrize("runtime", ["dotnet11", *CORECLR])
def test_counts_sizes_and_references_are_those_that_the_program_made(heapdb, target, runtime, mode):
    process = target(runtime, EXACT, env=mode)
    collect(heapdb, process)
    collect(heapdb, process, "--full")
    node, leaf, pairs = map(int, process.ask("sizes").split())

    for snapshot in (1, 2):
        found = census(heapdb, snapshot)
        assert found["Exact.Node"] == (1000, 1000 * node)
        assert found["Exact.Leaf"] == (500, 500 * leaf)
        assert found["Exact.Pair[]"] == (1, pairs)
        assert found["Exact.Cell[]"] == (1, 24 + 5 * 4)
        assert found["Made.Up"][0] == 100
    assert references_from(heapdb, "Exact.Node") == {("Next", "Exact.Node"): 999, ("Leaf", "Exact.Leaf"): 500}
    assert references_from(heapdb, "Exact.Derived") == {("Next", "Exact.Node"): 1, ("Extra", "Exact.Pair[]"): 1}
    assert references_from(heapdb, "Exact.Leaf[]") == {("[19999]", "Exact.Leaf"): 1}
    assert references_from(heapdb, "Exact.Leaf[,]") == {("[6]", "Exact.Leaf"): 1}
    assert references_from(heapdb, "Exact.Pair") == {("Second", "Exact.Leaf"): 1}
    assert set(references_from(heapdb, "Exact.Embedding")) == {
        ("Pair.Second", "Exact.Leaf"),
        ("Nested.value.Second", "Exact.Leaf"),
    }
    fields = {field for field, _ in references_from(heapdb, "Exact.Pair[]")}
    assert fields == {f"[{i}].First" for i in range(100)} | {"[7].Second"}

    rows = heapdb.sql(FILE, "select distinct class, space from objects where snapshot_id = 2")
    places = {(row["class"], row["space"]) for row in rows}
    assert {
        ("Exact.Node", "small"),
        ("Exact.Leaf[]", "large"),
        ("Exact.PinnedCell[]", "pinned"),
        ("System.String", "frozen"),
    } <= places
    assert heapdb.value(FILE, "select distinct value from metadata where key = 'gc.mode'") == (
        "server" if mode else "workstation"
    )


@pytest.mark.parametrize("runtime", ["dotnet11", *CORECLR])
def test_class_names_are_complete(heapdb, target, runtime):
    collect(heapdb, target(runtime, EXACT))
    rows = heapdb.sql(FILE, "select class, module from classes")
    assert {
        ("Exact.Outer<System.Int32>+Inner<System.String>", "Exact.dll"),
        ("Exact.Outer<Exact.Leaf[]>+Plain", "Exact.dll"),
        ("Exact.Leaf[,]", "Exact.dll"),
        ("Exact.Cell[*]", "Exact.dll"),
        ("Exact.Größe", "Exact.dll"),
        ("System.Int32*[]", "System.Private.CoreLib.dll"),
        ("Made.Up", "Emitted"),
        (
            "System.Collections.Generic.Dictionary<System.String, "
            "System.Collections.Generic.List<System.Int32>>+Entry[]",
            "System.Private.CoreLib.dll",
        ),
    } <= {(row["class"], row["module"]) for row in rows}
    assert [row["module"] for row in rows if row["class"].startswith("generatedProxy")] == ["ProxyBuilder"]
    assert [row["class"] for row in rows if re.fullmatch(r"System.String\b[^[+]*", row["class"])] == ["System.String"]
    assert [row for row in rows if "<unknown>" in row["class"] or "`" in row["class"]] == []


@pytest.mark.parametrize("mode", GC_MODES)
@pytest.mark.parametrize("runtime", WALKED_WITHOUT_GC)
def test_no_collection_happens_unless_one_is_asked_for(heapdb, target, runtime, mode):
    process = target(runtime, EXACT, env=mode)
    process.ask("litter 777")
    before = int(process.ask("collections"))
    collect(heapdb, process)
    collect(heapdb, process, "--full")
    assert int(process.ask("collections")) == before
    collect(heapdb, process, "--gc")
    assert int(process.ask("collections")) == before + 1

    assert [census(heapdb, n).get("Exact.Garbage", (0,))[0] for n in (1, 2, 3)] == [777, 777, 0]
    assert [row["after_full_gc"] for row in heapdb.sql(FILE, "select * from snapshots")] == [0, 0, 1]


@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8"])
def test_generations_follow_the_collections(heapdb, target, runtime):
    process = target(runtime, EXACT)
    for _ in range(3):
        collect(heapdb, process, "--full")
        process.ask("collect 2")
    rows = heapdb.sql(FILE, "select distinct snapshot_id, generation from objects where class = 'Exact.Node'")
    assert [(row["snapshot_id"], row["generation"]) for row in rows] == [(1, 0), (2, 1), (3, 2)]


def exact_shapes(heapdb, snapshot):
    return heapdb.sql(
        FILE,
        "select o.class, o.size, r.field, count(*) from objects o left join refs r"
        " on r.snapshot_id = o.snapshot_id and r.from_id = o.object_id"
        f" where o.snapshot_id = {snapshot} and o.class like '%Exact%' group by 1, 2, 3",
    )


@pytest.mark.parametrize("mode", GC_MODES)
@pytest.mark.parametrize("runtime", WITH_HEAP_WALK)
def test_a_gc_whose_regions_are_not_known_is_walked_by_the_runtime_and_says_so(heapdb, target, runtime, mode):
    for environment in (mode, {**mode, **SEGMENTS}):
        collect(heapdb, target(runtime, EXACT, env=environment), "--full")
    assert exact_shapes(heapdb, 1) == exact_shapes(heapdb, 2)
    own, runtimes = (row["note"] for row in heapdb.sql(FILE, "select note from snapshots"))
    assert own is None and "walked by the runtime" in runtimes


@pytest.mark.parametrize("runtime", ["dotnet11", *CORECLR])
def test_asking_the_api_gives_what_reading_directly_does(heapdb, target, runtime):
    for environment in ({}, {"HEAPDB_AGENT_USE_API": "1"}):
        collect(heapdb, target(runtime, EXACT, env=environment), "--full")
    assert exact_shapes(heapdb, 1) == exact_shapes(heapdb, 2) and len(exact_shapes(heapdb, 1)) > 100
    direct, through_api = (row["note"] for row in heapdb.sql(FILE, "select note from snapshots"))
    assert direct is None and "API" in through_api


@pytest.mark.parametrize("runtime, mode", one_mode_each(WALKED_WITHOUT_GC))
def test_a_forked_walk_finds_the_same_objects_and_references(heapdb, target, runtime, mode):
    process = target(runtime, EXACT, env=mode)
    process.ask("litter 20000")
    process.ask("collections")
    for options in (["--full"], ["--full"], ["--full", "--fork"], ["--fork"]):
        collect(heapdb, process, *options)
    methods = [row["method"] for row in heapdb.sql(FILE, "select method from snapshots")]
    assert methods == ["suspend", "suspend", "fork", "fork"]
    assert graph(heapdb, 3) == graph(heapdb, 2)
    assert census(heapdb, 4) == census(heapdb, 2)


@pytest.mark.parametrize("runtime", CORECLR)
def test_the_walk_after_a_collection_can_be_forked_too(heapdb, target, runtime):
    process = target(runtime, EXACT)
    collect(heapdb, process, "--full", "--gc")
    result = collect(heapdb, process, "--full", "--gc", "--fork")
    assert "whole walk" not in result.stderr
    assert census(heapdb, 2, "Exact%") == census(heapdb, 1, "Exact%")
    assert heapdb.value(FILE, "select count(*) from roots where snapshot_id = 2 and name = 'Exact.Program.List'") == 1


@pytest.mark.parametrize("mode", GC_MODES)
@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8"])
def test_the_gaps_in_blocked_threads_allocation_buffers_do_not_derail_the_walk(heapdb, target, runtime, mode):
    process = target(runtime, EXACT, env=mode)
    process.ask("threads 64")
    collect(heapdb, process, "--full")
    assert census(heapdb, 1)["Exact.PerThread"][0] == 64


def resident_bytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) << 10


def test_pages_that_the_program_never_touched_stay_untouched(heapdb, target):
    process = target("dotnet", EXACT)
    process.ask("untouched")
    before = resident_bytes(process)
    collect(heapdb, process, "--strings")
    assert census(heapdb, 1)["System.Byte[]"][1] > 800 << 20
    assert before < 200 << 20 and resident_bytes(process) - before < 32 << 20


@pytest.mark.parametrize("options", [[], ["--fork"], ["--gc"]], ids=str)
def test_the_gcs_resident_memory_has_its_empty_regions_and_no_native_memory(heapdb, target, options):
    process = target("dotnet", EXACT, env={"DOTNET_GCgen0size": "8000000", "DOTNET_GCgen0MaxBudget": "8000000"})
    for command in ("native", "litter 3000000", "collect 0"):
        process.ask(command)
    collect(heapdb, process, *options)
    (snapshot,) = heapdb.sql(FILE, "select * from snapshots")
    assert snapshot["total_bytes"] < 2 << 20 and snapshot["working_set_bytes"] > 150 << 20
    assert snapshot["gc_resident_bytes"] == pytest.approx(int(process.ask("committed")), rel=0.15)


def test_a_loaded_class_with_no_instance_left_is_known_to_check(heapdb, target):
    process = target("dotnet", EXACT)
    process.ask("litter 5")
    collect(heapdb, process, "--full", "--gc")
    heapdb("check", FILE, "--max-count", "Exact.Garbage=0")
    heapdb("check", FILE, "--max-count", "Exact.Garbaeg=0", status=1)


def test_string_values_are_stored_only_on_request(heapdb, target):
    process = target("dotnet", EXACT)
    collect(heapdb, process, "--full")
    collect(heapdb, process, "--strings")
    rows = heapdb.sql(FILE, "select snapshot_id, length, value from strings where value glob '[xyz][xyz][xyz]*' order by length")
    assert [tuple(row.values()) for row in rows] == [(2, 10, "x" * 10), (2, 2000, "y" * 256), (2, 200000, "z" * 256)]


@pytest.mark.parametrize("runtime", ["dotnet11", *CORECLR])
def test_copies_of_a_plugin_stay_apart_and_an_unloaded_one_leaves_no_name(heapdb, target, runtime):
    plugin = compile_sample(runtime, "programs/Plugin.cs", "-target:library")
    process = target(runtime, "programs/Plugins.cs")
    for name, count, kind in (("a", 1, ""), ("b", 2, ""), ("c", 3, "\tlasting"), ("d", 4, "\tlasting")):
        process.ask(f"load\t{name}\t{plugin}\tPlugin.Widget\t{count}{kind}")
    collect(heapdb, process)
    assert process.ask("unload\ta") == "gone"
    process.ask(f"load\te\t{plugin}\tPlugin.Gadget\t5")
    collect(heapdb, process)
    rows = heapdb.sql(FILE, "select snapshot_id, class, live_count from class_stats where class like 'Plugin.%' and live_count order by 1, 3")
    assert [tuple(row.values()) for row in rows] == [
        *[(1, "Plugin.Widget", count) for count in (1, 2, 3, 4)],
        *[(2, "Plugin.Widget", count) for count in (2, 3, 4)],
        (2, "Plugin.Gadget", 5),
    ]


def dumpheap(folder, pid):
    """Maps class names to count and bytes, as dotnet-dump finds them."""
    run = dict(cwd=folder, check=True, capture_output=True, encoding="utf-8", timeout=PATIENCE)
    subprocess.run([program("dotnet-dump"), "collect", "-p", str(pid), "--type", "Heap", "-o", "core"], **run)
    text = subprocess.run([program("dotnet-dump"), "analyze", "core", "-c", "dumpheap -stat", "-c", "exit"], **run).stdout
    (folder / "core").unlink()
    found = {}
    for count, size, name in re.findall(r"^[0-9a-f]{8,} +([\d,]+) +([\d,]+) (.+)$", text, re.MULTILINE):
        before = found.get(name, (0, 0))
        found[name] = (before[0] + int(count.replace(",", "")), before[1] + int(size.replace(",", "")))
    found.pop("Free", None)
    return found


@pytest.mark.parametrize(
    "runtime, mode",
    [
        *one_mode_each(["dotnet8", "dotnet"]),
        pytest.param("dotnet", SEGMENTS, id="segments", marks=pytest.mark.slow),
    ],
)
def test_every_class_has_the_count_and_bytes_that_dotnet_dump_finds(heapdb, target, runtime, mode):
    process = target(runtime, EXACT, env=mode)
    process.ask("threads 8")
    process.ask("litter 500000")
    collect(heapdb, process)
    collect(heapdb, process, "--full")
    assert census(heapdb, 2) == census(heapdb, 1)
    # dotnet-dump garbles these two names.
    spelling = {"Exact.Cell[*]": "Exact.Cell<*>", "Exact.Größe": "Exact.Gre"}
    ours = {spelling.get(name, name): figures for name, figures in census(heapdb, 1).items()}
    assert ours == dumpheap(heapdb.folder, process.pid)


def test_powershell_can_be_collected_reported_compared_and_queried(heapdb, spawn):
    script = (
        "'ready'; [void][Console]::ReadLine();"
        "$kept = 1..3000 | ForEach-Object { [Version]::new(7, $_) }; 'grown'; [void][Console]::ReadLine()"
    )
    environment = {**runtime_environment("dotnet"), "POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    process = spawn([program("pwsh"), "-NoProfile", "-NonInteractive", "-Command", script], environment)
    assert process.read_line() == "ready"
    collect(heapdb, process, "--full", "--gc")
    assert process.ask("") == "grown"
    collect(heapdb, process, "--full")

    assert "System.Management.Automation." in heapdb("report", FILE).stdout
    (row,) = heapdb.rows("diff", f"{FILE}@1", f"{FILE}@2", "--class", "System.Version")
    assert 3000 <= row["count_delta"] < 3100
    assert heapdb.value(FILE, "select count(*) from objects where snapshot_id = 2") == heapdb.value(
        FILE, "select sum(live_count) from class_stats where snapshot_id = 2"
    )
    assert heapdb.value(FILE, "select count(*) from refs where snapshot_id = 2 and field is null") == 0
    assert heapdb.value(FILE, "select count(note) from snapshots") == 0
    assert process.finish() == 0

"""Pending async calls and the methods of delegates, against what programs/Waiting.cs made."""

import collections
import contextlib
import json
import re
import shutil
import sqlite3
import subprocess

import pytest

from coreclr import FILE, LATER_RUNTIME, collect
from harness import HEAPDB, PATIENCE
from recorded import record_until
from runtimes import BUILD, SOURCE, is_mono, program

PROGRAM = "programs/Waiting.cs"
RUNTIME_ASYNC = ("-features:runtime-async=on", "-nowarn:SYSLIB5007")
DEBUG_BUILD = ("-optimize-",)

# What the innermost call waits on, then the stack.
STACKS = {
    ("Task", "Inner", "Outer"): 100,
    ("TaskNode", "Part", "WhenAll", "All"): 60,
    ("Delay", "Sleeper", "WhenAny", "Any"): 30,
    ("WhenAny", "Race"): 7,
    ("Task", "Recurse x 50"): 2,
    ("Deadlocked", "Deadlocked x 2"): 1,
}
VALUE_TASK_STACKS = {
    ("Task", "Pooled", "AbovePooled"): 11,
    ("Channels", "Produce", "Consume"): 13,
}
UNNAMED = {"Multicast", "Dynamic", "Native"}


def word_for(step):
    """The part of a step's full name that is the same on every runtime."""
    if method := re.match(r"Waiting\.Calls(?:\+<|\.)(\w+)", step):
        repeats = re.search(r"\((x \d+)\)", step)
        return method[1] + (f" {repeats[1]}" if repeats else "")
    step = step.replace("CompleteOnInvoke", "WhenAny")
    words = ["WhenAll", "WhenAny", "TaskNode", "Delay", "Channels", "Task"]
    return next((word for word in words if word in step), step)


def stacks_of(rows):
    stacks = collections.Counter()
    for row in rows:
        if "Waiting." in row["stack"]:
            steps = [str(row["waits_on"]), *row["stack"].split(" <- ")]
            # A runtime-async method awaits a plain one through a frame that the runtime makes.
            steps = [step for step in steps if step != "System.Threading.SemaphoreSlim.WaitAsync"]
            stacks[tuple(map(word_for, steps))] += row["count"]
    return stacks


def methods_of(heapdb, file=FILE, snapshot=1):
    rows = heapdb.sql(
        file,
        "select r.field, d.method from objects o"
        " join refs r on r.snapshot_id = o.snapshot_id and r.from_id = o.object_id"
        " join delegates d on d.snapshot_id = o.snapshot_id and d.object_id = r.to_id"
        f" where o.snapshot_id = {snapshot} and o.class = 'Waiting.Held'",
    )
    return {row["field"]: row["method"] for row in rows}


def reflected_methods(process):
    pairs = (pair.split("=") for pair in process.ask("methods").split())
    return {
        field: None if field in UNNAMED else re.sub(r"`1\[(.*)\]", r"<\1>", method)
        for field, method in pairs
    }


@pytest.mark.parametrize(
    ("runtime", "flags", "options"),
    [
        pytest.param("dotnet", (), [], id="10"),
        pytest.param("dotnet11", RUNTIME_ASYNC, ["--fork"], id="11-runtime-async"),
        pytest.param("dotnet8", DEBUG_BUILD, ["--gc", "--values"], id="8-debug"),
        pytest.param("mono", (), [], id="mono"),
        pytest.param("dotnet11", (), [], id="11", marks=pytest.mark.slow),
        pytest.param("dotnet9", (), ["--fork"], id="9", marks=pytest.mark.slow),
        pytest.param("dotnet8", (), [], id="8", marks=pytest.mark.slow),
        pytest.param("dotnet7", (), ["--gc"], id="7", marks=pytest.mark.slow),
        pytest.param("mono612", (), ["--gc", "--values"], id="mono612", marks=pytest.mark.slow),
    ],
)
def test_stacks_and_methods_are_those_of_the_program(heapdb, target, runtime, flags, options):
    process = target(runtime, PROGRAM, *flags)
    collect(heapdb, process, "--full", *options)
    rows = heapdb.rows("async", FILE)
    assert stacks_of(rows) == STACKS | ({} if is_mono(runtime) else VALUE_TASK_STACKS)
    (inner,) = (row for row in rows if "Inner" in row["stack"])
    assert 100 * 10_000 < inner["bytes"] < 100 * 11_000
    if flags != RUNTIME_ASYNC:
        assert re.findall(r"await (\d)", inner["stack"]) == ["1", "2"]
    text = heapdb("async", FILE).stdout
    assert "60 calls waiting on SemaphoreSlim.WaitAsync" in text
    assert "  Task.WhenAll, 20 calls\n  Waiting.Calls.All" in text

    # Reflection fills the delegates' caches, which must not change their names.
    expected = reflected_methods(process) | ({"Virtual": None} if is_mono(runtime) else {})
    collect(heapdb, process, "--full", *options)
    assert methods_of(heapdb) == methods_of(heapdb, snapshot=2) == expected


@pytest.mark.parametrize(
    "environment", [{"DOTNET_TieredCompilation": "0"}, {"HEAPDB_AGENT_USE_API": "1"}]
)
def test_methods_reach_show_merge_and_export(heapdb, target, environment):
    process = target("dotnet", PROGRAM, env=environment)
    expected = reflected_methods(process)
    collect(heapdb, process, "--full")
    heapdb("merge", "-o", "merged.heapdb", FILE)
    assert methods_of(heapdb) == methods_of(heapdb, "merged.heapdb") == expected
    assert heapdb.rows("async", "merged.heapdb") == heapdb.rows("async", FILE)

    closure = heapdb.value(FILE, "select to_id from refs where field = 'Closure'")
    text = heapdb("show", FILE, f"id:{closure}").stdout
    assert "  method      lambda in Waiting.Held..ctor\n" in text
    assert re.search("Closure: Func<int> (→|->) lambda in Waiting.Held..ctor\n", text)
    assert heapdb.rows("show", FILE, f"id:{closure}")[0]["method"] == expected["Closure"]

    heapdb("export", FILE, "-o", "plain.sqlite", "--to", "sqlite")
    with contextlib.closing(sqlite3.connect(heapdb.folder / "plain.sqlite")) as plain:
        query = f"select method from delegates where object_id = {closure}"
        assert plain.execute(query).fetchall() == [(expected["Closure"],)]


@pytest.mark.parametrize("runtime", ["dotnet", "mono", "dotnet11"])
def test_leaks_says_which_code_the_objects_will_run(heapdb, target, runtime):
    process = target(runtime, PROGRAM)
    for _ in range(3):
        process.ask("leak")
        collect(heapdb, process, "--full")
    text = heapdb("leaks", FILE, status=None).stdout.replace("→", "->")
    assert "600 timers -> lambda in Waiting.Session" in text
    assert "600 token registrations -> Waiting.Session.Abort\n" in text
    assert "600 event handlers -> Waiting.Session.Refresh\n" in text
    assert re.search(
        r"600 async calls waiting on SemaphoreSlim.WaitAsync:\n +Waiting.Calls.Forgotten", text
    )

    # Each runtime keeps an event's handlers in a field of another name.
    assert "An event keeps its subscribers" in text
    assert not re.search(r"_invocationList|_helperObject|Wrapper|delegates:", text)
    wastes = [row for row in heapdb.rows("inspect", FILE) if row["kind"] == "event handlers"]
    assert any("Waiting.Session.Changed" in str(row) and row["count"] == 600 for row in wastes)


@pytest.mark.parametrize("runtime", ["dotnet", "mono"])
def test_the_programs_own_collection_gives_the_numbers(heapdb, spawn, target, runtime):
    process = target(runtime, PROGRAM)
    recorder = spawn([HEAPDB, "collect", "-p", process.pid, "-o", FILE, "--full", "--next-gc"])
    while recorder.is_alive():
        process.ask("collect")
    assert recorder.wait() == 0
    rows = heapdb.rows("async", FILE)
    assert stacks_of(rows) == STACKS | ({} if is_mono(runtime) else VALUE_TASK_STACKS)
    assert any("(await 2)" in row["stack"] for row in rows)
    with contextlib.closing(sqlite3.connect(heapdb.folder / FILE)) as file:
        file.enable_load_extension(True)  # noqa: FBT003
        file.load_extension(str(BUILD / ".libs/heapdb"))
        query = "select count(*) from delegates where method = 'Waiting.Held.Hash'"
        assert file.execute(query).fetchall() == [(1,)]


def test_odd_stubs_get_no_wrong_name_and_a_long_chain_is_answered(heapdb, target):
    process = target("dotnet", PROGRAM)
    process.ask("bound 2000")
    collect(heapdb, process, "--full")
    rows = heapdb.sql(
        FILE,
        "select method from delegates join objects using (snapshot_id, object_id)"
        " where class glob 'System.Func<System.Collections.Generic.KeyValuePair<System.Decimal*'",
    )
    assert len(rows) == 2000
    assert all(re.fullmatch(r"Bound\d+\.Run", row["method"]) for row in rows if row["method"])

    # Each of these stacks has another depth, and all together have 900 million steps.
    process.ask("chain 30000")
    collect(heapdb, process, "--full")
    text = heapdb("async", f"{FILE}@2").stdout
    assert int(re.match(r"([\d,]+) pending", text)[1].replace(",", "")) > 60_000
    assert re.search(r"30,?00\d rarer stacks|29,?99\d rarer stacks", text)


def test_a_ring_drops_the_numbers_with_their_snapshot(heapdb, spawn, target):
    process = target("dotnet", PROGRAM)
    record_until(heapdb, spawn, process, FILE, 30, "--full", "--interval", "20ms", "--ring", "1MiB")
    kept = heapdb.sql(FILE, "select snapshot_id from snapshots where is_full order by 1")
    assert kept[-1]["snapshot_id"] > len(kept)
    assert heapdb.sql(FILE, "select distinct snapshot_id from call_blocks order by 1") == kept
    assert methods_of(heapdb, snapshot=kept[-1]["snapshot_id"]) == reflected_methods(process)


def test_a_file_without_the_numbers_gives_what_its_graph_allows(heapdb, target):
    collect(heapdb, target("dotnet", PROGRAM), "--full")
    heapdb("export", FILE, "--to", "gcdump", "-o", "heap.gcdump")
    heapdb("import", "heap.gcdump", "-o", "imported.heapdb")
    result = heapdb("async", "imported.heapdb", "--format", "json")
    counts = stacks_of(json.loads(result.stdout))
    assert counts["None", "Outer"] == 100 and counts["None", "All"] == 20
    assert ("None", "Finished") not in counts
    assert "calls are not joined into stacks" in result.stderr

    def change(statement):
        with contextlib.closing(sqlite3.connect(heapdb.folder / FILE)) as file, file:
            file.execute(statement)

    change("delete from call_blocks where row_count = 0")
    assert "damaged" in heapdb.error("async", FILE)
    change("delete from call_blocks")
    result = heapdb("async", FILE, "--format", "json")
    assert stacks_of(json.loads(result.stdout)) == STACKS | VALUE_TASK_STACKS
    assert "lacks the states of tasks" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["dotnet11", "dotnet8", "mono"])
def test_code_that_comes_and_goes_harms_nothing_and_gets_no_wrong_name(heapdb, target, runtime):
    process = target(runtime, PROGRAM)
    expected = reflected_methods(process)
    process.ask("churn")
    heapdb(
        "record", "-p", process.pid, "-o", FILE, "--full", "--interval", "50ms", "--duration", "4s"
    )
    rows = heapdb.sql(
        FILE,
        "select distinct r.field, d.method from objects o"
        " join refs r on r.snapshot_id = o.snapshot_id and r.from_id = o.object_id"
        " join delegates d on d.snapshot_id = o.snapshot_id and d.object_id = r.to_id"
        " where o.class = 'Waiting.Held' and d.method not null",
    )
    assert rows and all(row["method"] == expected[row["field"]] for row in rows), rows
    assert process.ask("tasks 1") == "done"


def test_a_file_of_the_first_format_has_no_delegates(heapdb):
    shutil.copy(SOURCE / "tests/formats/1.heapdb", heapdb.folder / FILE)
    assert heapdb.value(FILE, "select count(*) from delegates") == 0


def test_an_unknown_runtime_gets_no_numbers(heapdb, target):
    collect(heapdb, target("dotnet11", PROGRAM, env=LATER_RUNTIME), "--full", "--gc")
    assert heapdb.value(FILE, "select count(*) from delegates") == 0
    assert "lacks the states of tasks" in heapdb("async", FILE).stderr


@pytest.mark.slow
def test_counts_agree_with_dumpasync(heapdb, target):
    process = target("dotnet", PROGRAM)
    collect(heapdb, process, "--full", "--gc")

    def dotnet_dump(*arguments):
        command = [program("dotnet-dump"), *map(str, arguments)]
        return subprocess.run(
            command, cwd=heapdb.folder, check=True, capture_output=True, text=True, timeout=PATIENCE
        ).stdout

    dotnet_dump("collect", "-p", process.pid, "--type", "Heap", "-o", "dump")
    text = dotnet_dump("analyze", "dump", "-c", "dumpasync --stats", "-c", "exit")
    rows = re.findall(r"^\w+ +([\d,]+) +Waiting\.Calls\+<(\w+)>", text, re.MULTILINE)
    theirs = {method: int(count.replace(",", "")) for count, method in rows}

    ours = collections.Counter()
    for (_, *steps), count in stacks_of(heapdb.rows("async", FILE)).items():
        for step in steps:
            method, _, repeats = step.partition(" x ")
            ours[method] += count * int(repeats or 1)
    # Three calls of Part share each call of All, and SOS looks only at boxes that are tasks.
    ours["All"] //= 3
    for other in "WhenAll", "WhenAny", "Pooled":
        del ours[other]
    assert ours == theirs, text

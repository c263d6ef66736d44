"""Resident memory by part, and the counts, against a program that knows what it took."""

import ctypes.util
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from coreclr import SEGMENTS, proc, thread_names, wait_for_detach
from harness import HEAPDB, SERVER_GC, wait_until
from recorded import wait_for_rows
from runtimes import is_mono, missing, program, runtime_environment
from storefront import Storefront

PROGRAM = "programs/Occupying.cs"
MIB = 1 << 20
PARTS = [
    *["objects", "gc free", "gc bookkeeping", "malloc", "jit code"],
    *["loader heaps", "stacks", "images", "other"],
]
COUNTS = ["thread", "assembly", "dynamic_assembly", "dynamic_method"]
# Threads that compile and collect in the background come and go.
STEADY = {"DOTNET_TieredCompilation": "0", "DOTNET_gcConcurrent": "0"}
# The thread that compiles in the background ends as soon as it has no work.
BRIEF_JIT_THREAD = {"DOTNET_TC_BackgroundWorkerTimeoutMs": "0"}
WRITABLE_CODE = {"DOTNET_EnableWriteXorExecute": "0"}


def case(name, runtime, env=None, is_slow=True):
    return pytest.param(runtime, env or {}, id=name, marks=[pytest.mark.slow] * is_slow)


RUNTIMES = [
    case("dotnet", "dotnet", is_slow=False),
    case("dotnet6-server", "dotnet6", SERVER_GC, is_slow=False),
    case("mono", "mono", is_slow=False),
    *(case(name, name) for name in ["dotnet11", "dotnet9", "dotnet8", "dotnet7", "mono612"]),
    case("server", "dotnet", SERVER_GC),
    case("segments", "dotnet", SEGMENTS),
    case("writable-code", "dotnet", WRITABLE_CODE),
]


def figures(heapdb, file):
    """Those of the last snapshot. Handles and open files go by their kinds."""
    last = "WHERE snapshot_id = (SELECT max(snapshot_id) FROM snapshots)"
    rows = heapdb.sql(
        file,
        f"SELECT part AS name, resident_bytes AS figure FROM memory {last}"
        f" UNION ALL SELECT kind || ' handles', count FROM gc_handles {last}"
        f" UNION ALL SELECT kind || 's open', count FROM open_files {last}"
        f" UNION ALL SELECT 'total', working_set_bytes FROM snapshots {last}"
        + "".join(f" UNION ALL SELECT '{c}', {c}_count FROM snapshots {last}" for c in COUNTS),
    )
    found = Counter({row["name"]: row["figure"] for row in rows if row["figure"] is not None})
    assert min(found.values()) >= 0
    assert sum(found[part] for part in [*PARTS, "malloc used", "malloc free"]) == found["total"]
    return found


def resident_bytes(process):
    return int(re.search(r"Rss:\s*(\d+)", proc(process, "smaps_rollup").read_text())[1]) << 10


def resident_mib_of_files(process):
    return int(re.search(r"RssFile:\s*(\d+)", proc(process, "status").read_text())[1]) / 1024


class Occupant:
    """The running program, and how the figures change with what it is told to do."""

    def __init__(self, heapdb, process):
        self.heapdb, self.process = heapdb, process
        self.last = Counter()

    def do(self, *lines):
        for line in lines:
            assert self.process.ask(line) == "done"

    def change(self, *lines, options=()):
        self.do(*lines)
        self.heapdb("collect", "-p", self.process.pid, "-o", "a", *options)
        before, self.last = self.last, figures(self.heapdb, "a")
        return Counter({name: self.last[name] - before[name] for name in self.last})


def assert_mib(change, expected, tolerance=2):
    """No part but the expected ones has changed."""
    found = {part: change[part] / MIB for part in PARTS}
    assert found == pytest.approx(dict.fromkeys(PARTS, 0) | expected, abs=tolerance)


@pytest.mark.parametrize(("runtime", "env"), RUNTIMES)
def test_what_a_program_takes_shows_in_its_part_and_count(heapdb, target, runtime, env):
    occupant = Occupant(heapdb, target(runtime, PROGRAM, env={**STEADY, **env}))
    mapped = heapdb.folder / "mapped file"
    mapped.write_bytes(bytes(28 * MIB))
    kinds = {"Weak": 9000, "WeakTrackResurrection": 700, "Normal": 300, "Pinned": 50}
    handles = [f"handles {count} {kind}" for kind, count in kinds.items()]
    # Once before, for what the runtime makes on first use.
    occupant.do("files 1", "sockets 1", "emit 1", "threads 1", "pairs 1", *handles)
    occupant.change("free-handles 1", *["collect 1"] * 4)

    counted = ["weak handles", "weak long handles", "strong handles", "pinned handles"]

    def settled_handles():
        """On .NET 6, a snapshot now and then counts a weak and a strong handle more."""
        seen = []
        for _ in range(8 if runtime == "dotnet6" else 0):
            seen.append(occupant.last)
            occupant.change("collect 1")
        return [min(last[name] for last in [*seen, occupant.last]) for name in counted]

    before = settled_handles()
    # The weak handles' objects die, and 40 pinned handles are freed again.
    change = occupant.change(*handles, "free-handles 40", "files 30", "sockets 20", "collect 2")
    added = [now - then for now, then in zip(settled_handles(), before, strict=True)]
    assert added == [9000, 700, 300, 10]
    assert (change["files open"], change["sockets open"], change["pipes open"]) == (30, 20, 0)

    taken = ["small-chunks 12", "large-chunks 8", "array 24", "threads 16", f"map-file 1 {mapped}"]
    change = occupant.change(*taken, "untouched-chunk 100", "zeros 100")
    assert_mib(change, {"malloc": 20, "objects": 24, "stacks": 16, "images": 28})
    assert change["thread"] == 16
    assert {"path": str(mapped), "resident_bytes": 28 * MIB} in heapdb.sql(
        "a", "SELECT path, resident_bytes FROM images"
    )
    assert occupant.last["total"] == pytest.approx(resident_bytes(occupant.process), abs=2 * MIB)

    change = occupant.change("emit 100", "pairs 500", "dynamic-methods 70")
    assert (change["assembly"] - change["dynamic_assembly"]) in range(4)
    # The first dynamic method brings an assembly to host them all.
    assert change["dynamic_assembly"] in (100, 101)
    # Each of their thousand calls takes five bytes or more.
    assert change["jit code"] >= 100 * 1000 * 5
    if not is_mono(runtime):
        assert (change["dependent handles"], change["dynamic_method"]) == (500, 70)
        assert change["loader heaps"] > 0 and occupant.last["other"] < MIB


def test_only_resident_pages_count_and_unknown_ones_are_other(heapdb, target):
    occupant = Occupant(heapdb, target("dotnet", PROGRAM))
    occupant.change("collect 1")
    assert_mib(occupant.change("untouched-array 500"), {})
    assert heapdb.value("a", "SELECT max(total_bytes) FROM snapshots") > 500 * MIB
    # The kernel joins these into one mapping.
    mixed = ["large-chunks 4", "mapping 10", "large-chunks 4", "mapping 10"]
    change = occupant.change(*mixed, "huge-pages 16", options=["--full", "--fork"])
    assert_mib(change, {"malloc": 8, "other": 36})
    assert_mib(occupant.change("unreadable 20", options=["--gc"]), {"other": 20})

    assembly = next(
        line.split()[-1]
        for line in proc(occupant.process, "maps").read_text().splitlines()
        if line.endswith("/System.Console.dll")
    )
    change = occupant.change(f"load 20 {assembly}")
    assert (change["assembly"], change["dynamic_assembly"]) == (20, 0)
    assert change["images"] >= 20 * Path(assembly).stat().st_size and change["other"] < MIB


def test_a_process_with_terabytes_mapped_is_measured_without_its_page_map(heapdb, target):
    occupant = Occupant(heapdb, target("dotnet", PROGRAM))
    occupant.change("threads 1")
    change = occupant.change("reserve-gib 4000", "large-chunks 20", "array 24", "threads 8")
    assert_mib(change, {"malloc": 20, "objects": 24, "stacks": 8})
    # A look into an untouched part of the mapping would leave a page table behind.
    status = proc(occupant.process, "status").read_text()
    assert int(re.search(r"VmPTE:\s*(\d+)", status)[1]) << 10 < 4 * MIB


def test_used_and_free_take_the_place_of_malloc(heapdb, target):
    occupant = Occupant(heapdb, target("dotnet", PROGRAM))
    whole = occupant.change("small-chunks 12", "large-chunks 8", "untouched-chunk 100")["malloc"]
    occupant.change(options=["--native"])
    assert "malloc" not in occupant.last and occupant.last["malloc used"] >= 20 * MIB
    split = occupant.last["malloc used"] + occupant.last["malloc free"]
    assert split == pytest.approx(whole, abs=MIB)


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc_minimal"])
def test_another_allocator_has_its_total(heapdb, target, allocator):
    library = ctypes.util.find_library(allocator) or missing(allocator)
    occupant = Occupant(heapdb, target("dotnet", PROGRAM, env={"LD_PRELOAD": library}))
    occupant.change("threads 1")
    change = occupant.change("small-chunks 20", "large-chunks 20", "array 24", "threads 8")
    assert_mib(change, {"malloc": 40, "objects": 24, "stacks": 8}, tolerance=4)


@pytest.mark.parametrize("runtime", ["dotnet", "mono"])
def test_the_agent_is_not_taken_for_the_program(heapdb, target, spawn, runtime):
    env = {**STEADY, "HEAPDB_AGENT": "alloc"}
    occupant = Occupant(heapdb, target(runtime, PROGRAM, env=env))
    occupant.change("array 1", "collect 1")
    if not is_mono(runtime):
        wait_for_detach(occupant.process)
    files_before = resident_mib_of_files(occupant.process)
    options = ["--values", "--alloc", "--interval", 0]
    command = [HEAPDB, "record", "-p", occupant.process.pid, "-o", "b", *options]
    recorder = spawn(command, stderr=subprocess.STDOUT)
    wait_until(lambda: "heapdb: recording" in recorder.read_line(), "the recording to start")

    def take(number):
        recorder.popen.send_signal(signal.SIGUSR1)
        wait_for_rows(heapdb.folder / "b", "SELECT 1 FROM snapshots", number)
        return figures(heapdb, "b")

    # The runtime makes handles of its own when its events are first switched on.
    occupant.do(*["collect 1"] * 4)
    first = take(1)
    occupant.do(*["array 1"] * 40)
    recorded = take(2)
    assert heapdb.value("b", "SELECT max(live_sample_count) FROM snapshots") > 20
    for name in "weak handles", "weak long handles":
        assert recorded[name] == first[name], name

    recorded.subtract(occupant.last)
    # The runtime's code for events is paged in, in pieces whose size is up to the page cache.
    paged_in = resident_mib_of_files(occupant.process) - files_before
    assert_mib(recorded, {"objects": 40, "images": paged_in})
    assert recorded["other"] < MIB / 4
    for name in "thread", "files open", "sockets open", "pipes open", "others open":
        assert recorded[name] == 0, name


@pytest.mark.parametrize(
    ("runtime", "rounds"),
    [
        ("dotnet", 10),
        pytest.param("dotnet", 300, marks=pytest.mark.slow),
        pytest.param("dotnet6", 30, marks=pytest.mark.slow),
    ],
)
def test_memory_and_handles_may_go_while_they_are_measured(heapdb, target, spawn, runtime, rounds):
    occupant = Occupant(heapdb, target(runtime, PROGRAM))
    at_rest = occupant.change()["strong handles"]
    occupant.do("churn 2")
    command = [HEAPDB, "record", "-p", occupant.process.pid, "-o", "b", "--interval", "10ms"]
    recorder = spawn(command, stderr=subprocess.STDOUT)
    wait_for_rows(heapdb.folder / "b", "SELECT 1 FROM snapshots", rounds)
    recorder.popen.send_signal(signal.SIGINT)
    assert recorder.wait() == 0
    totals = "SELECT working_set_bytes - total(resident_bytes) AS rest FROM snapshots"
    rows = heapdb.sql("b", f"{totals} LEFT JOIN memory USING (snapshot_id) GROUP BY snapshot_id")
    assert {row["rest"] for row in rows} == {0}
    rows = heapdb.sql("b", "SELECT count FROM gc_handles WHERE kind = 'strong'")
    assert len(rows) > rounds / 2
    assert all(at_rest <= row["count"] <= at_rest + 2 * 30000 + 500 for row in rows)
    assert occupant.process.finish() == 0


def assert_explained(heapdb, process):
    """While the JIT works in the background, the process would grow between the two totals."""
    wait_until(lambda: ".NET Tiered Com" not in thread_names(process), "the JIT to rest")
    heapdb("collect", "-p", process.pid, "-o", "a")
    found = figures(heapdb, "a")
    assert found["other"] <= 0.03 * found["total"]
    assert found["total"] == pytest.approx(resident_bytes(process), rel=0.03)


@pytest.mark.parametrize(
    "env",
    [
        pytest.param(SERVER_GC, id="server"),
        pytest.param({"DOTNET_gcServer": "0"}, id="workstation", marks=pytest.mark.slow),
        pytest.param(WRITABLE_CODE, id="writable-code", marks=pytest.mark.slow),
    ],
)
def test_little_of_a_web_service_is_other(heapdb, spawn, env):
    service = Storefront(spawn, env={**env, **BRIEF_JIT_THREAD})
    service.run_round()
    assert_explained(heapdb, service.process)


@pytest.mark.parametrize("env", [{}, WRITABLE_CODE], ids=["default", "writable-code"])
def test_little_of_powershell_is_other(heapdb, spawn, env):
    script = "Get-Process | Out-Null; 'ready'; [void][Console]::ReadLine()"
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    command = [program("pwsh"), "-NoProfile", "-NonInteractive", "-Command", script]
    process = spawn(command, {**runtime_environment("dotnet"), **quiet, **env, **BRIEF_JIT_THREAD})
    assert process.read_line() == "ready"
    assert_explained(heapdb, process)

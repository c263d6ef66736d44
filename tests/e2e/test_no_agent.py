"""collect --no-agent: the agent's own results, and a target that notices only the pause.

tests/unit/traced_test.c has the stop itself, and test_containers.py other users and namespaces.
"""

import random
import re
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest

from coreclr import (
    FILE,
    GC_MODES,
    SEGMENTS,
    WALKED_WITHOUT_GC,
    census,
    collect,
    one_mode_each,
    overwrite,
    proc,
)
from harness import SERVER_GC, read_if_there, wait_until
from recorded import SAMPLE, column, links, metadata
from rooted import ROOTED, Graph, assert_handles, assert_threads
from runtimes import SOURCE, compile_sample

CLOSED = {"DOTNET_EnableDiagnostics": "0"}
NOTE = "its memory by part is missing, as only the agent measures that"
BUSY = "programs/Busy.cs"
TOKENS, MOVERS, BEADS = 1000, 2, 2000  # as in that program
slow = pytest.mark.slow


def rows(heapdb, query):
    return [tuple(row.values()) for row in heapdb.sql(FILE, query)]


def thread_states(process):
    stats = map(read_if_there, proc(process, "task").glob("*/stat"))
    return {stat.rpartition(") ")[2][0] for stat in stats if stat}


def is_held(process):
    return read_if_there(proc(process, "stat")).rpartition(") ")[2].startswith("t")


def start_collect(heapdb, spawn, process, *options, file=FILE):
    command = [heapdb.program, "collect", "--no-agent", "-p", process.pid, "-o", file, *options]
    return spawn(command, stderr=subprocess.STDOUT, process_group=0)


def catch_in_pause(heapdb, spawn, process, *options, file=FILE):
    """A recorder that has just been seen to hold the process, or None if it was too quick."""
    recorder = start_collect(heapdb, spawn, process, *options, file=file)
    while recorder.is_alive():
        if is_held(process):
            return recorder
        time.sleep(0.0002)
    assert recorder.wait() == 0, recorder.read_line()
    return None


@pytest.mark.parametrize(("runtime", "gc_mode"), one_mode_each(WALKED_WITHOUT_GC))
def test_an_idle_process_gives_what_the_agent_finds(heapdb, target, runtime, gc_mode):
    process = target(runtime, *ROOTED, env={**gc_mode, "DOTNET_TieredCompilation": "0"})
    collections = process.ask("threads 3")
    for options in ["--no-agent"], ["--no-agent", "--values"], ["--values"]:
        collect(heapdb, process, *options)
    assert process.ask("threads 0") == collections
    assert (
        rows(heapdb, "SELECT method, note, pause_ns > 0 FROM snapshots LIMIT 2")
        == [("ptrace", NOTE, 1)] * 2
    )
    assert census(heapdb, 1) == census(heapdb, 2) == census(heapdb, 3)

    def same(query):
        outside, inside = (Counter(rows(heapdb, query.format(each))) for each in (2, 3))
        assert inside and (outside - inside, inside - outside) == ({}, {}), query

    same("SELECT object_id, address, class, size FROM objects WHERE snapshot_id = {}")
    same("SELECT from_id, to_id, field FROM refs WHERE snapshot_id = {}")
    same("SELECT object_id, kind, name FROM roots WHERE snapshot_id = {} AND NOT is_conservative")
    same("SELECT object_id, value FROM strings WHERE snapshot_id = {}")
    same(
        "SELECT object_id, field, value FROM field_values"
        " WHERE snapshot_id = {} AND class LIKE 'System.Collections.%'"
    )
    graph = Graph(heapdb, 2)
    assert_handles(graph)
    assert_threads(graph)


def test_a_process_without_diagnostics_is_told_the_way_and_read(heapdb, target):
    process = target("dotnet", SAMPLE, env={**CLOSED, "DOTNET_TieredCompilation": "0"})
    assert "collect --no-agent" in heapdb.error("collect", "-p", process.pid)
    (listed,) = (row for row in heapdb.rows("ps", "--all") if row["pid"] == process.pid)
    assert "--no-agent" in listed["obstacle"]
    for option in "--gc", "--next-gc", "--fork", "--native", "--dry-run", "--agent-dir=/tmp":
        line = heapdb.error("collect", "-p", process.pid, "--no-agent", option, status=2)
        assert f"{option.partition('=')[0]} needs the agent" in line

    said = collect(heapdb, process, "--no-agent", "--full", "--label=first", "--meta=build=7")
    assert re.search(r"was paused for [\d.]+ .?s", said.stdout)
    assert {"build": "7", "runtime.flavor": "coreclr"}.items() <= metadata(heapdb, FILE).items()
    assert "static Recorded.head" in heapdb("paths", f"{FILE}@first", "--class", "Link").stdout

    assert "--no-agent does not measure" in heapdb.error("memory", FILE)
    assert column(heapdb, FILE, "thread_count") == [len(list(proc(process, "task").iterdir()))]

    process.popen.send_signal(signal.SIGSTOP)
    wait_until(lambda: thread_states(process) == {"T"}, "the stop")
    collect(heapdb, process, "--no-agent")
    wait_until(lambda: thread_states(process) == {"T"}, "the process to be stopped as before")
    process.popen.send_signal(signal.SIGCONT)
    assert links(heapdb, FILE) == [1000, 1000]
    assert "libheapdb" not in proc(process, "maps").read_text() and process.finish() == 0


def test_a_tracer_or_a_filter_in_the_way_is_named(heapdb, spawn, target):
    process = target("dotnet", SAMPLE, env=CLOSED)
    denier = heapdb.folder / "deny_call"
    subprocess.run(["cc", "-o", denier, SOURCE / "tests/e2e/deny_call.c"], check=True)
    arguments = ["collect", "--no-agent", "-p", process.pid, "-o", FILE]
    for call in "ptrace", "process_vm_readv":
        for action in "fail", "kill":
            # LeakSanitizer itself uses ptrace.
            command = [denier, call, action, heapdb.program, *arguments]
            denied = spawn(command, {"ASAN_OPTIONS": "detect_leaks=0"}, stderr=subprocess.STDOUT)
            assert f"seccomp filter or sandbox denies heapdb {call};" in denied.read_line()
            assert denied.wait() == 1

    ptrace_seize = 0x4206
    seize = (
        f"print(ctypes.CDLL(None).ptrace({ptrace_seize}, {process.pid}, None, None), flush=True)"
    )
    debugger = spawn([sys.executable, "-c", f"import ctypes, sys; {seize}; sys.stdin.read()"])
    assert debugger.read_line() == "0"
    assert re.search(rf"already traced by python.* \({debugger.pid}\)", heapdb.error(*arguments))
    debugger.finish()

    recorders = [start_collect(heapdb, spawn, process) for _ in range(3)]
    assert [recorder.wait() for recorder in recorders] == [0] * 3
    assert links(heapdb, FILE) == [1000] * 3 and process.finish() == 0


@pytest.mark.parametrize(
    ("runtime", "variables", "words"),
    [("dotnet", SEGMENTS, "regions"), ("mono", {}, "only CoreCLR")],
)
def test_a_heap_that_cannot_be_read_is_refused(heapdb, target, runtime, variables, words):
    process = target(runtime, SAMPLE, env=variables)
    assert words in heapdb.error("collect", "--no-agent", "-p", process.pid, "-o", FILE)
    assert process.finish() == 0


def test_a_long_pause_ends_at_the_limit_or_with_either_process(heapdb, spawn, target):
    process = target("dotnet", "programs/BigHeap.cs", args=["linked", 3_000_000], env=CLOSED)
    arguments = ["collect", "--no-agent", "-p", process.pid, "-o", FILE, "--full"]
    assert "reached the pause limit" in heapdb.error(*arguments, "--max-pause=5ms")

    def catch():
        return wait_until(
            lambda: catch_in_pause(heapdb, spawn, process, "--full", "--max-pause=0"), "a pause"
        )

    recorder = catch()
    recorder.popen.send_signal(signal.SIGTSTP)
    assert process.ask("pause").isdigit() and recorder.is_alive()
    recorder.popen.send_signal(signal.SIGCONT)
    assert recorder.wait() == 0
    count = len(column(heapdb, FILE, "snapshot_id"))
    assert census(heapdb, count, "BigHeap.Node") == {"BigHeap.Node": (3_000_000, 96_000_000)}

    recorder = catch()
    recorder.popen.send_signal(signal.SIGINT)
    assert "interrupted" in recorder.read_line() and recorder.wait() == 1
    assert process.ask("pause").isdigit()

    recorder = catch()
    process.kill()
    assert "ended or began another program" in recorder.read_line() and recorder.wait() == 1
    assert len(column(heapdb, FILE, "snapshot_id")) == count


@pytest.mark.parametrize("runtime", ["dotnet", pytest.param("dotnet8", marks=slow)])
def test_emitted_metadata_that_is_gone_is_waited_for(heapdb, target, runtime):
    plugin = compile_sample(runtime, "programs/Plugin.cs", "-target:library")
    process = target(runtime, "programs/Modules.cs", args=[plugin], env=CLOSED)
    collect(heapdb, process, "--no-agent", "--full")
    # As free() does to the runtime's copy, just before that is replaced.
    assert overwrite(
        process, b"BSJB", bytes(4), lambda line: re.search(r" rw-p .* 0 *(\[heap])?$", line)
    )
    said = collect(heapdb, process, "--no-agent", "--full")
    assert int(re.search(r"it took (\d+) stops", said.stderr)[1]) >= 8
    whole, lacking = column(heapdb, FILE, "note")
    assert whole == NOTE and "the metadata of <unknown module" in lacking


def test_a_module_that_was_empty_before_the_stop_is_named(heapdb, target):
    process = target("dotnet", "programs/NewAssemblies.cs", env=CLOSED)
    for _ in range(6):
        collect(heapdb, process, "--no-agent")
    query = "SELECT DISTINCT module FROM classes WHERE class LIKE 'Passing.%'"
    assert rows(heapdb, query) == [("Passing",)]
    assert column(heapdb, FILE, "note") == [NOTE] * 6


RULES = """
WITH RECURSIVE ring(id) AS (
  SELECT object_id FROM roots WHERE snapshot_id = {0} AND name = 'Busy.Program.ring' UNION
  SELECT to_id FROM ring CROSS JOIN refs ON snapshot_id = {0} AND from_id = id AND field = 'Next'),
tokens(id) AS MATERIALIZED (
  SELECT object_id FROM objects WHERE snapshot_id = {0} AND class = 'Busy.Token'),
shelved(id) AS MATERIALIZED (
  SELECT to_id FROM objects o CROSS JOIN refs r ON r.snapshot_id = {0} AND from_id = object_id
  WHERE o.snapshot_id = {0} AND class = 'Busy.Token[]')
SELECT (SELECT count(*) FROM ring), (SELECT count(*) - count(DISTINCT id) FROM shelved),
  (SELECT count(*) FROM tokens WHERE id NOT IN shelved
     AND id NOT IN (SELECT object_id FROM roots WHERE snapshot_id = {0} AND kind = 'stack')),
  (SELECT count(*) FROM shelved)
"""


def assert_exact(heapdb, count):
    assert (
        rows(
            heapdb,
            "SELECT live_count, live_bytes, note FROM snapshots JOIN class_stats"
            " USING (snapshot_id) WHERE class = 'Busy.Token'",
        )
        == [(TOKENS, TOKENS * 24, NOTE)] * count
    )
    assert rows(heapdb, "SELECT class FROM classes WHERE class LIKE '%<unknown%'") == []
    emitted = rows(heapdb, "SELECT class FROM classes WHERE module = 'Passing'")
    assert emitted and all(re.fullmatch(r"Passing\.Guest\d+", name) for (name,) in emitted)
    assert rows(heapdb, "SELECT class FROM classes WHERE module LIKE '<unknown%'") == []
    for (snapshot,) in rows(heapdb, "SELECT snapshot_id FROM snapshots WHERE is_full"):
        ((beads, doubled, lost, shelved),) = rows(heapdb, RULES.format(snapshot))
        assert (beads, doubled, lost) == (BEADS, 0, 0) and shelved >= TOKENS - MOVERS


@pytest.mark.parametrize(
    ("runtime", "gc_mode", "count"),
    [
        pytest.param("dotnet", SERVER_GC, 8, id="dotnet-server-short"),
        pytest.param("dotnet8", {}, 8, id="dotnet8-workstation-short"),
        # A thousand in all.
        *(
            pytest.param(runtime, *mode.values, 125, id=f"{runtime}-{mode.id}", marks=slow)
            for runtime in WALKED_WITHOUT_GC
            for mode in GC_MODES
        ),
    ],
)
def test_snapshots_of_a_busy_process_are_exact(heapdb, spawn, target, runtime, gc_mode, count):
    # Where classes can be unloaded, they are listed during the pause, and else before it.
    process = target(
        runtime, BUSY, args=[] if gc_mode else ["unloading"], env={**CLOSED, **gc_mode}
    )
    chance = random.Random(1)
    for number in range(count):
        collect(heapdb, process, "--no-agent", *(["--full"] if number % 4 == 1 else []))
        if number % 10 == 0:
            recorder = wait_until(
                lambda: catch_in_pause(heapdb, spawn, process, "--full", file="killed"), "a pause"
            )
            time.sleep(chance.uniform(0, 0.002))
            recorder.kill()
            assert process.ask("check") == "working"
    assert process.ask("check") == "working" and process.finish() == 0
    assert_exact(heapdb, count)

"""A CoreCLR target survives whatever happens to its recorder, and is left as it was found."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from coreclr import FILE, GC_MODES, OTHER_PROFILER, assert_whole_snapshots, census, collect
from coreclr import proc, stopped_in_mid_walk, wait_for_detach
from harness import HEAPDB, SERVER_GC, read_if_there, wait_until
from recorded import children, wait_for_rows
from runtimes import CORECLR, DOTNET_VERSIONS

BIG = "programs/BigHeap.cs"
STRESS = "programs/Stress.cs"
NO_LIMIT = ["--max-pause", "1h"]
OBJECTS = 3_000_000
TOO_BIG_TO_BUFFER = ["dictionary", 2 * OBJECTS]


def status_of(process, key):
    return re.search(rf"^{key}:\s*(\S+)", proc(process, "status").read_text(), re.MULTILINE)[1]


def start_and_stop_in_mid_walk(heapdb, spawn, process, *options, walkers=4):
    command = [HEAPDB, "collect", "-p", process.pid, "-o", FILE, "--full", *NO_LIMIT, *options]
    return stopped_in_mid_walk(heapdb, spawn, command, {"HEAPDB_WALKERS": str(walkers)})


def record_on_request(heapdb, spawn, process, snapshots, *options):
    """Has one recorder add that many snapshots to the file, one after the other."""
    before = heapdb.value(FILE, "select count(*) from snapshots")
    command = [HEAPDB, "record", "-p", process.pid, "-o", FILE, "--interval", "0", *options]
    recorder = spawn(command, stderr=subprocess.STDOUT)
    wait_until(lambda: "heapdb: recording" in recorder.read_line(), "the recording to start")
    for taken in range(snapshots):
        recorder.popen.send_signal(signal.SIGUSR1)
        wait_for_rows(heapdb.folder / FILE, "select 1 from snapshots", before + taken + 1)
    recorder.popen.send_signal(signal.SIGINT)
    assert recorder.wait() == 0


@pytest.mark.parametrize(
    "options, walkers",
    [
        pytest.param([], 4, id="full"),
        pytest.param([], 1, id="one-walker", marks=pytest.mark.slow),
        pytest.param(["--values"], 1, id="values", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGINT, signal.SIGSTOP], ids=lambda fate: fate.name)
def test_the_target_resumes_when_the_recorder_fails_in_mid_walk(heapdb, target, spawn, fate, options, walkers):
    process = target("dotnet", BIG, args=TOO_BIG_TO_BUFFER)
    recorder = start_and_stop_in_mid_walk(heapdb, spawn, process, *options, walkers=walkers)
    recorder.popen.send_signal(fate)
    if fate == signal.SIGINT:
        recorder.popen.send_signal(signal.SIGCONT)
    # Managed code answers, so this returns only if the runtime has resumed.
    longest_pause_ns = int(process.ask("pause"))
    if fate == signal.SIGSTOP:
        assert longest_pause_ns > 2e9
        recorder.popen.send_signal(signal.SIGCONT)
        assert recorder.wait() == 1 and "stalled" in recorder.popen.stderr.read()
    assert recorder.wait() != 0

    collect(heapdb, process, *NO_LIMIT)
    assert heapdb.value(FILE, "select count(*) from snapshots") == 1
    assert heapdb.value(FILE, "select live_count from class_stats where class = 'BigHeap.Item'") == OBJECTS


def test_a_recorder_that_is_stopped_while_it_waits_does_not_keep_background_gc_off(target, spawn):
    process = target("dotnet", STRESS, args=["300000"])
    recorder = spawn([HEAPDB, "collect", "-p", process.pid, "--next-gc"], stderr=subprocess.STDOUT)
    assert "waiting" in recorder.read_line()
    recorder.popen.send_signal(signal.SIGSTOP)
    wait_until(lambda: process.ask("try-background") == "True", "a background collection")


def test_a_forked_child_holds_nothing_of_the_targets_and_ends_with_the_recorder(heapdb, target, spawn):
    if os.geteuid() != 0:
        pytest.skip("only root can list the child's files")
    process = target("dotnet", BIG, args=TOO_BIG_TO_BUFFER)
    recorder = start_and_stop_in_mid_walk(heapdb, spawn, process, "--fork")
    assert int(process.ask("pause")) > 0
    (child,) = children(process.pid)
    assert Path(f"/proc/{child}/oom_score_adj").read_text() == "1000\n"
    (held,) = [os.readlink(path) for path in Path(f"/proc/{child}/fd").iterdir()]
    assert held.startswith("socket:")
    assert held not in [os.readlink(path) for path in proc(process, "fd").iterdir()]
    recorder.kill()
    wait_until(lambda: not children(process.pid), "the child to end")
    assert process.finish() == 0


def test_a_forked_child_that_is_killed_costs_only_the_snapshot(heapdb, target, spawn):
    process = target("dotnet", BIG, args=TOO_BIG_TO_BUFFER)
    recorder = start_and_stop_in_mid_walk(heapdb, spawn, process, "--fork")
    os.kill(*children(process.pid), signal.SIGKILL)
    recorder.popen.send_signal(signal.SIGCONT)
    assert recorder.wait() == 1 and "without --fork" in recorder.popen.stderr.read()
    collect(heapdb, process, *NO_LIMIT)
    assert children(process.pid) == [] and process.finish() == 0


def test_where_forking_is_forbidden_the_plain_walk_is_taken_and_says_so(heapdb, target):
    process = target("dotnet", "programs/NoFork.cs")
    assert "may not fork" in collect(heapdb, process, "--full", "--fork").stderr
    assert heapdb.value(FILE, "select method from snapshots") == "suspend"


def test_the_pause_limit_refuses_or_abandons_a_walk_and_names_the_ways_out(heapdb, target):
    process = target("dotnet", BIG, args=["linked", OBJECTS])
    (estimate,) = heapdb.rows("collect", "-p", process.pid, "--full", "--dry-run")
    assert 0.75 * OBJECTS < estimate["object_count"] < 1.5 * OBJECTS
    assert estimate["pause_ns"] and estimate["file_bytes"] and estimate["target_memory_bytes"] <= 32 << 20

    refusal = heapdb.error("collect", "-p", process.pid, "-o", FILE, "--full", "--max-pause", "1ms")
    assert "was not paused" in refusal and "--fork" in refusal and "--max-pause" in refusal
    # One array is too few objects to be refused, and too many references to fit.
    process = target("dotnet", BIG, args=["array", 10 * OBJECTS])
    abandonment = heapdb.error("collect", "-p", process.pid, "-o", FILE, "--full", "--max-pause", "10ms")
    assert "abandoned" in abandonment and "--fork" in abandonment and "--max-pause" in abandonment
    assert not (heapdb.folder / FILE).exists()
    collect(heapdb, process, "--fork", "--max-pause", "10ms")
    assert process.finish() == 0


def test_walkers_excuse_no_pause_for_the_runtimes_own_walk(heapdb, target):
    """A guest's --gc has the runtime walk the heap, on one thread and with no way to end it."""
    process = target("dotnet", BIG, args=["linked", OBJECTS], env=OTHER_PROFILER)
    arguments = ["collect", "-p", process.pid, "-o", FILE, "--full", "--gc", "--max-pause", "30ms"]
    assert "was not paused" in heapdb.error(*arguments, env={"HEAPDB_WALKERS": "4"})


def test_the_pause_limit_holds_inside_a_long_array_of_nulls(heapdb, target):
    process = target("dotnet", BIG, args=["nulls", 100_000_000])
    assert "abandoned" in heapdb.error("collect", "-p", process.pid, "-o", FILE, "--full", "--max-pause", "10ms")


@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8"])
def test_collects_that_run_at_once_all_succeed(heapdb, target, spawn, runtime):
    process = target(runtime, STRESS)
    command = [HEAPDB, "collect", "-p", process.pid, "-o", FILE, "--full"]
    assert [recorder.wait() for recorder in [spawn(command) for _ in range(3)]] == [0] * 3
    assert_whole_snapshots(heapdb, 3)


@pytest.mark.parametrize("options", [[], ["--fork"]], ids=["plain", "fork"])
def test_a_target_that_exits_during_a_snapshot_keeps_its_status(heapdb, target, spawn, options):
    process = target("dotnet", BIG, args=TOO_BIG_TO_BUFFER, stderr=subprocess.PIPE)
    recorder = start_and_stop_in_mid_walk(heapdb, spawn, process, *options)
    process.popen.stdin.close()
    recorder.popen.send_signal(signal.SIGCONT)
    assert process.wait() == 0 and process.popen.stderr.read() == ""
    if recorder.wait() == 0:
        assert census(heapdb, 1)["BigHeap.Item"][0] == OBJECTS
    else:
        assert len(recorder.popen.stderr.read().splitlines()) == 1


@pytest.mark.parametrize(
    "mode, work, snapshots",
    [
        pytest.param({}, [], 10, id="workstation-10"),
        pytest.param(SERVER_GC, ["background", "large"], 300, id="server-300", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("runtime", ["dotnet11", *CORECLR])
def test_assemblies_and_threads_may_come_and_go_during_snapshots(heapdb, target, spawn, runtime, mode, work, snapshots):
    process = target(runtime, STRESS, args=["unloading", "threads", *work], env=mode)
    for options in (["--full"], ["--full", "--fork"], ["--next-gc"], ["--gc", "--full"]):
        collect(heapdb, process, *options)
    record_on_request(heapdb, spawn, process, snapshots, "--full-every", "2", "--alloc", "--values")
    assert_whole_snapshots(heapdb, 4 + snapshots)
    assert heapdb.value(FILE, "select count(live_sample_count) from snapshots where has_values") == snapshots // 2
    rows = heapdb.sql(FILE, "select class, module from classes where class like '%Passing%' or class like '%unknown%'")
    assert rows and all(re.fullmatch(r"Passing\.Type\d+", row["class"]) and row["module"] == "Passing" for row in rows)
    assert process.finish() == 0


@pytest.mark.parametrize("runtime", CORECLR)
def test_another_notification_only_profiler_still_hears_after_collects(heapdb, target, runtime):
    process = target(runtime, "programs/Exact.cs", env={**OTHER_PROFILER, "OTHER_PROFILER_IS_GUEST": "1"})
    for _ in range(2):
        collect(heapdb, process)
    wait_for_detach(process)
    process.tell("collect 0")
    heard = list(iter(process.read_line, "ok"))
    assert heard == ["heard"] * (3 if runtime == "dotnet8" else 1)


def footprint(process):
    return {
        "handlers": status_of(process, "SigCgt"),
        "ignored": status_of(process, "SigIgn"),
        "descriptors": len(list(proc(process, "fd").iterdir())),
    }


@pytest.mark.parametrize("runtime", DOTNET_VERSIONS)
def test_the_agent_leaves_no_trace_and_prints_nothing(heapdb, target, runtime):
    process = target(runtime, STRESS, stderr=subprocess.PIPE)
    process.ask("ping")
    before = footprint(process)
    collect(heapdb, process, "--full")
    collect(heapdb, process, "--full", "--fork", "--gc")
    wait_for_detach(process)
    assert footprint(process) == before
    assert process.ask("ping") == "alive" and process.finish() == 0
    assert process.popen.stderr.read() == ""


def anonymous_bytes_outside_gc_heap(process, heap_start):
    """The GC fills one reservation from its start. What is left of it is the largest mapping."""
    pattern = r"^([0-9a-f]+)-([0-9a-f]+) .*?^Anonymous: +(\d+) kB"
    found = re.findall(pattern, proc(process, "smaps").read_text(), re.MULTILINE | re.DOTALL)
    mappings = [(int(start, 16), int(end, 16), int(size) << 10) for start, end, size in found]
    _, heap_end, _ = max(mappings, key=lambda mapping: mapping[1] - mapping[0])
    assert 0 < heap_end - heap_start < 1 << 40
    return sum(size for start, end, size in mappings if end <= heap_start or start >= heap_end)


SERVICE_MODES = [*GC_MODES, pytest.param({**SERVER_GC, "DOTNET_gcConcurrent": "0"}, id="server-blocking", marks=pytest.mark.slow)]


@pytest.mark.parametrize("snapshots", [30, pytest.param(1000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("mode", SERVICE_MODES)
def test_a_service_under_load_is_unharmed_by_many_snapshots(heapdb, target, spawn, mode, snapshots):
    # Without tiers, code that is compiled late does not pass for growth.
    process = target("dotnet", "programs/Service.cs", env={**mode, "DOTNET_TieredCompilation": "0"})
    ways = [[], ["--full"], ["--full", "--fork"], ["--next-gc"], ["--full", "--gc"], ["--values"]]

    def take(fresh_attaches, recorded):
        for attach in range(fresh_attaches):
            collect(heapdb, process, *ways[attach % len(ways)], *NO_LIMIT)
        for way in [], ["--fork"]:
            options = ["--full-every", "5", "--values", "--alloc", *way, *NO_LIMIT]
            record_on_request(heapdb, spawn, process, recorded // 2, *options)
        wait_for_detach(process)
        answered, failed, live, heap_start = map(int, process.ask("state").split())
        assert failed == 0
        return answered, live, anonymous_bytes_outside_gc_heap(process, heap_start)

    answered, live, native = take(len(ways), 10)
    answered_later, live_later, native_later = take(snapshots // 5, snapshots - snapshots // 5)
    assert answered_later > answered
    assert live_later - live < 2 << 20 and native_later - native < 4 << 20
    assert heapdb.sql(FILE, "select note from snapshots") == [{"note": None}] * (len(ways) + 10 + snapshots)
    followed = heapdb.sql(FILE, "select has_values, live_sample_count from snapshots where live_sample_count is not null")
    assert len(followed) >= snapshots * 4 // 25 and all(row["has_values"] for row in followed)
    assert any(row["live_sample_count"] for row in followed)
    assert process.finish() == 0


@pytest.mark.slow
def test_twelve_million_objects_are_all_there_with_a_path_to_the_last(heapdb, target):
    collect(heapdb, target("dotnet", BIG, args=["linked", 12_000_000]), "--full", *NO_LIMIT)
    assert census(heapdb, 1)["BigHeap.Node"][0] == 12_000_000
    last = heapdb.value(
        FILE,
        "select address from objects o where class = 'BigHeap.Node' and not exists"
        " (select 1 from refs r where r.snapshot_id = 1 and r.from_id = o.object_id)",
    )
    path = heapdb("paths", FILE, "--address", last).stdout
    assert "BigHeap.Program.Kept" in path and len(path.splitlines()) < 20

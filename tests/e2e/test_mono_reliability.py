"""A Mono program survives whatever happens to its recorder, and whatever it does during a snapshot."""
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from harness import HEAPDB, wait_until
from mono_routes import PUBLIC, attach, census, collect, each_route, tuples
from profiling import FILE, stop
from recorded import wait_for_rows
from runtimes import MONO

BUSY = "programs/MonoBusy.cs"
MANY = 12_000_000  # objects, whose stream fits neither the agent's buffer nor the socket's


def agent_threads(process):
    """How often each has slept. One listens, one calls the runtime, and each session has another."""
    sleeps = []
    for task in Path(f"/proc/{process.pid}/task").iterdir():
        with suppress(OSError):
            status = (task / "status").read_text()
            if status.startswith("Name:\theapdb\n"):
                sleeps.append(int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", status, re.MULTILINE)[1]))
    return sleeps


def await_waiting_session(process):
    """A session that waits for a collection wakes every millisecond."""
    wait_until(lambda: max(agent_threads(process)) > 200, "the agent to wait for a collection")


def stopped_recorder(spawn, process, *options):
    """Returns one that has asked for a snapshot at the next collection, and will read none of it."""
    recorder = spawn([HEAPDB, "collect", "-p", process.pid, "-o", "cut.heapdb", "--next-gc", "--max-pause", "1h", *options])
    await_waiting_session(process)
    recorder.popen.send_signal(signal.SIGSTOP)
    return recorder


def assert_next_collect_works(heapdb, process, count):
    assert census(heapdb, collect(heapdb, process, "--max-pause", "60s"))["Busy.Marker"][0] == count


@pytest.mark.parametrize("options", [pytest.param([], id="full"), pytest.param(["--values"], id="values", marks=pytest.mark.slow)])
@pytest.mark.parametrize("fate", ["stopped", "killed"])
def test_the_program_resumes_when_its_recorder_is_lost_in_mid_walk(heapdb, spawn, target, fate, options):
    process = target("mono", BUSY, args=[MANY])
    recorder = stopped_recorder(spawn, process, *options)
    process.tell("collect")
    if fate == "killed":
        wait_until(lambda: re.search("poll|nanosleep", Path(f"/proc/{process.pid}/wchan").read_text()) or not process.lines.empty(), "the walk")
        recorder.kill()
    process.read_line()
    if fate == "stopped":
        recorder.popen.send_signal(signal.SIGCONT)
        assert recorder.wait() == 1
    assert_next_collect_works(heapdb, process, MANY)
    wait_until(lambda: len(agent_threads(process)) == 2, "the sessions to end")
    assert process.finish() == 0


@each_route
def test_several_collects_at_once_all_succeed(heapdb, spawn, target, runtime, env):
    process = target(runtime, BUSY, args=[50000, "allocate"], env=env)
    ways = [[], ["--full"], ["--full", "--gc"], ["--next-gc"], ["--next-gc"], ["--full"]]
    recorders = [spawn([HEAPDB, "collect", "-p", process.pid, "-o", f"{i}.heapdb", "--max-pause", "60s", *way]) for i, way in enumerate(ways)]
    for i, recorder in enumerate(recorders):
        assert recorder.wait() == 0
        assert census(heapdb, {"snapshot_id": 1}, f"{i}.heapdb")["Busy.Marker"][0] == 50000
    assert process.finish() == 0


@pytest.mark.parametrize("runtime", MONO)
@pytest.mark.parametrize("ending, status", [(None, 0), ("exit", 7), ("throw", 1)])
def test_the_program_can_end_during_snapshots(heapdb, spawn, target, runtime, ending, status):
    process = target(runtime, BUSY, args=[100000, "allocate"], stderr=subprocess.DEVNULL)
    recorder = attach(heapdb, spawn, process, "--interval", "1ms", "--full-every", "2", "--every-gc", "--max-pause", "60s")
    if ending:
        process.tell(ending)
    assert (process.wait() if ending else process.finish()) == status
    assert recorder.wait() == 0
    query = "SELECT DISTINCT live_count FROM class_stats WHERE class = 'Busy.Marker'"
    assert tuples(heapdb, query) == [(100000,)]
    assert heapdb.value(FILE, "SELECT count(*) FROM classes WHERE class = '<unknown>'") == 0


def test_the_program_can_end_while_its_next_collection_is_awaited(spawn, target):
    process = target("mono", BUSY, args=[1])
    recorder = spawn([HEAPDB, "collect", "-p", process.pid, "-o", FILE, "--next-gc=1h"])
    await_waiting_session(process)
    assert process.finish() == 0
    assert recorder.wait() == 1


@pytest.mark.parametrize(
    "runtime, env",
    [
        ("mono", {}),
        ("mono612", {}),
        ("mono", PUBLIC),
        ("mono", {"MONO_THREADS_SUSPEND": "preemptive"}),
        ("mono612", {"MONO_THREADS_SUSPEND": "coop"}),
    ],
    ids=["mono", "mono612", "public", "preemptive", "coop"],
)
@pytest.mark.parametrize("snapshots", [40, pytest.param(1000, marks=pytest.mark.slow)])
def test_a_busy_program_with_domains_coming_and_going_is_counted_and_named_rightly(heapdb, spawn, target, runtime, env, snapshots):
    process = target(runtime, BUSY, args=[1000, "allocate", "threads", "domains"], env={**env, "HEAPDB_AGENT": "alloc"})
    options = ["--interval", "5ms", "--full-every", "4", "--values", "--every-gc", "--alloc", "--max-pause", "60s"]
    recorder = attach(heapdb, spawn, process, *options)
    for goal in range(20, snapshots + 1, 20):
        wait_for_rows(heapdb.folder / FILE, "SELECT 1 FROM snapshots WHERE trigger != 'gc'", goal)
    wait_for_rows(heapdb.folder / FILE, "SELECT 1 FROM classes WHERE class GLOB 'Plugins.*'", 3)
    stop(recorder)
    assert process.finish() == 0

    query = "SELECT DISTINCT live_count FROM class_stats WHERE class = 'Busy.Marker' AND live_count"
    assert tuples(heapdb, query) == [(1000,)]
    plugins = tuples(heapdb, "SELECT class, module, load_context FROM classes WHERE class GLOB 'Plugins.*'")
    assert plugins and all(name == "Plugins." + module == "Plugins." + domain for name, module, domain in plugins)
    assert heapdb.value(FILE, "SELECT max(live_count) FROM class_stats WHERE class GLOB 'Plugins.*'") <= 10
    assert heapdb.value(FILE, "SELECT count(*) FROM classes WHERE class = '<unknown>'") == 0
    assert heapdb.value(FILE, "SELECT count(*) FROM snapshots WHERE is_full AND live_sample_count IS NULL") == 0
    assert heapdb.value(FILE, "SELECT count(*) FROM live_samples") > 0


@pytest.mark.parametrize("collects", [20, pytest.param(1000, marks=pytest.mark.slow)])
def test_collects_leave_nothing_behind_in_the_program(heapdb, target, collects):
    process = target("mono", BUSY, args=[1000])

    def footprint(rounds):
        for i in range(rounds):
            heapdb("collect", "-p", process.pid, "-o", FILE, *[[], ["--full"], [], ["--values"]][i % 4])
        wait_until(lambda: len(agent_threads(process)) == 2, "the sessions to end")
        resident = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        return resident, len(os.listdir(f"/proc/{process.pid}/fd"))

    resident, descriptors = footprint(4)
    resident_after, descriptors_after = footprint(collects)
    assert descriptors_after == descriptors
    assert resident_after - resident < 1 << 20

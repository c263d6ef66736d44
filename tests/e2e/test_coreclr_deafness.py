"""An agent that the runtime stops calling harms nothing, and claims nothing."""

import shutil
import signal
import subprocess

import pytest

from coreclr import FILE, thread_names
from harness import HEAPDB, PATIENCE, holds_socket, wait_until
from profiling import GUEST_CLASS_ID
from runtimes import BUILD

SAMPLE = "Allocations.cs"
FAULTY = "bin/heapdb"
AGENT = "lib/heapdb/libheapdb-coreclr.so"


@pytest.fixture(autouse=True)
def agent_without_its_repair(heapdb):
    for folder in ("bin", "lib/heapdb"):
        (heapdb.folder / folder).mkdir(parents=True)
    shutil.copy(HEAPDB, heapdb.folder / FAULTY)
    shutil.copy(BUILD / ".libs/libno-repair.so", heapdb.folder / AGENT)


def faulty(heapdb, *arguments):
    command = [FAULTY, *map(str, arguments), "-o", "other.heapdb"]
    options = {"capture_output": True, "encoding": "utf-8", "timeout": PATIENCE}
    return subprocess.run(command, cwd=heapdb.folder, env=heapdb.environment, **options)


def start_with_agent(heapdb, target):
    environment = {
        "HEAPDB_AGENT": "alloc=exact",
        "CORECLR_ENABLE_NOTIFICATION_PROFILERS": "1",
        "CORECLR_NOTIFICATION_PROFILERS": f"{heapdb.folder / AGENT}={GUEST_CLASS_ID};",
    }
    return target("dotnet11", SAMPLE, env=environment)


def deafen(heapdb, process):
    """The runtime counts a guest out when a main profiler detaches."""
    assert faulty(heapdb, "collect", "-p", process.pid).returncode == 0
    wait_until(lambda: not holds_socket(process.pid, "@heapdb-main-"), "the main profiler to leave")


def record_until_deaf(heapdb, spawn, process, option):
    command = [FAULTY, "record", "-p", process.pid, "-o", FILE, option]
    recorder = spawn(command, stderr=subprocess.STDOUT)
    assert recorder.read_line().startswith("heapdb: recording")
    deafen(heapdb, process)
    return recorder


def assert_healthy(process):
    assert process.ask("few") == "done"
    assert process.finish() == 0


def test_a_runtime_whose_count_is_not_found_is_refused(heapdb, target):
    process = target("dotnet", SAMPLE, env={"COUNT_IS_MISSING": "1"})
    for command in ("collect", "record"):
        result = faulty(heapdb, command, "-p", process.pid)
        assert result.returncode == 1 and "does not know well enough" in result.stderr
    assert_healthy(process)


@pytest.mark.parametrize("runtime", ["dotnet11", "dotnet8"])
def test_a_guest_that_goes_deaf_says_so_and_its_target_lives(heapdb, spawn, target, runtime):
    process = target(runtime, SAMPLE)
    recorder = record_until_deaf(heapdb, spawn, process, "--alloc")
    recorder.popen.send_signal(signal.SIGTERM)
    wait_until(lambda: "stopped telling the agent" in recorder.read_line(), "the warning")
    recorder.wait()
    wait_until(lambda: "heapdb" not in " ".join(thread_names(process)), "the agent's end")
    assert_healthy(process)


@pytest.mark.parametrize("ending", ["exit", "signal"])
def test_an_agent_that_goes_deaf_does_not_claim_every_allocation(heapdb, spawn, target, ending):
    process = start_with_agent(heapdb, target)
    recorder = record_until_deaf(heapdb, spawn, process, "--alloc=exact")
    assert process.ask("few") == "done"
    if ending == "exit":
        assert process.finish() == 0
    else:
        recorder.popen.send_signal(signal.SIGTERM)
    recorder.wait()
    result = heapdb("allocs", FILE)
    assert "Every allocation" not in result.stdout and "missing" in result.stderr
    cause = heapdb.value(FILE, "SELECT cause FROM profile_losses")
    assert cause == {"exit": "cut-off", "signal": "unheard"}[ending]

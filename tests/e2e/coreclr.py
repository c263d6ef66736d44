"""What the tests of the CoreCLR agent share."""
import re
import resource
import subprocess
from pathlib import Path

import pytest

from harness import SERVER_GC, holds_socket, read_if_there, wait_until
from runtimes import BUILD, SOURCE

WITH_HEAP_WALK = ["dotnet11", "dotnet", "dotnet9"]
WALKED_WITHOUT_GC = [*WITH_HEAP_WALK, "dotnet8"]
GC_MODES = [pytest.param({}, id="workstation"), pytest.param(SERVER_GC, id="server")]
# The runtime's other GC, which has segments in place of regions.
SEGMENTS = {"DOTNET_GCName": "libclrgc.so"}

OTHER_PROFILER = {
    "CORECLR_ENABLE_PROFILING": "1",
    "CORECLR_PROFILER": "{0A0B0C0D-0000-4000-8000-000000000001}",
    "CORECLR_PROFILER_PATH": str(BUILD / ".libs/libother-profiler.so"),
}
# See tests/agent/api_meddler.c.
MEDDLER = {**OTHER_PROFILER, "CORECLR_PROFILER_PATH": str(BUILD / ".libs/libapi-meddler.so")}
LATER_RUNTIME = {**MEDDLER, "MEDDLER_VERSION": "99"}
UNKNOWN_RUNTIME = {**LATER_RUNTIME, "MEDDLER_HIDES_DESCRIPTOR": "1"}

# For Emitting.cs: 16 MB from List<T>'s own code, which has no sample with a chance of e^-156.
GROW_A_LIST = "reserve 2000000"
FILE = "heap.heapdb"


def one_mode_each(runtimes):
    """Every runtime with every GC mode. Without --slow, the runtimes take the modes in turn."""
    return [
        pytest.param(runtime, *mode.values, id=f"{runtime}-{mode.id}", marks=[pytest.mark.slow] * is_slow)
        for turn, runtime in enumerate(runtimes)
        for mode in GC_MODES
        for is_slow in [mode is not GC_MODES[turn % len(GC_MODES)] or runtime == "dotnet7"]
    ]


def limit_address_space():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 40, 1 << 40))


# The runtime hands out its first gigabyte of code addresses only once. Under a limit on address
# space it can be told to reserve none, and then reuses an unloaded assembly's at once.
REUSING = {"env": {"DOTNET_InitialExecMemoryPercent": "0"}, "preexec_fn": limit_address_space}


def collect(heapdb, process, *options, **more):
    return heapdb("collect", "-p", process.pid, "-o", FILE, *options, **more)


def proc(process, name):
    return Path(f"/proc/{process.pid}/{name}")


def stopped_in_mid_walk(heapdb, spawn, command, env=None):
    """Starts a recorder, and returns once it has stopped itself. The walk must outgrow all buffers."""
    library = heapdb.folder / "stop.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, SOURCE / "tests/e2e/stop_in_mid_walk.c"], check=True)
    stopping = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    recorder = spawn(command, {**stopping, **(env or {})}, stderr=subprocess.PIPE)

    def is_stopped():
        assert recorder.is_alive(), recorder.popen.stderr.read()
        return "State:\tT" in proc(recorder, "status").read_text()

    wait_until(is_stopped, "the recorder to stop")
    return recorder


def overwrite(process, old, new, is_chosen):
    """Replaces bytes in the mappings whose line of /proc/PID/maps is chosen, and says where."""
    places = []
    with proc(process, "mem").open("r+b", buffering=0) as memory:
        for line in filter(is_chosen, proc(process, "maps").read_text().splitlines()):
            start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
            memory.seek(start)
            for found in re.finditer(re.escape(old), memory.read(end - start)):
                places.append(memory.seek(start + found.start()))
                memory.write(new)
    return places


def thread_names(process):
    return [read_if_there(path).strip() for path in proc(process, "task").glob("*/comm")]


def wait_for_detach(process):
    def has_agent():
        return any("heapdb" in name for name in thread_names(process))

    wait_until(lambda: not has_agent() and "libheapdb" not in proc(process, "maps").read_text(), "the agent to leave")


def wait_for_release(process):
    """For a process with a main profiler, whose runtime keeps a library that it once turned away.

    The agent closes its socket as the runtime lets go of it.
    """
    wait_until(lambda: not holds_socket(process.pid, "@heapdb-"), "the agent to leave")


def census(heapdb, snapshot, pattern="%"):
    """Maps the names of classes to their live count and bytes."""
    rows = heapdb.sql(
        FILE,
        "select class, sum(live_count) n, sum(live_bytes) b from class_stats"
        f" where snapshot_id = {snapshot} and class like '{pattern}' and live_count group by class",
    )
    return {row["class"]: (row["n"], row["b"]) for row in rows}


def graph(heapdb, snapshot):
    """Every object and reference of a snapshot."""
    where = f"where snapshot_id = {snapshot}"
    return (
        heapdb.sql(FILE, f"select object_id, address, class, size, generation, space from objects {where}"),
        heapdb.sql(FILE, f"select from_id, to_id, field from refs {where} order by 1, 2, 3"),
    )


def assert_whole_snapshots(heapdb, count):
    """For Stress.cs: each has all markers, and no reference that leads to no object."""
    rows = heapdb.sql(
        FILE,
        "select live_count, note from snapshots join class_stats using (snapshot_id)"
        " where class = 'Stress.Marker'",
    )
    assert rows == [{"live_count": 5000, "note": None}] * count

"""The GC's own limit, the room that a fork needs, and the runtime's settings behind them."""

import json
import os
import re
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from coreclr import stopped_in_mid_walk
from harness import HEAPDB, SERVER_GC, wait_until
from recorded import children, column, metadata, wait_for_rows
from runtimes import SOURCE, compile_sample, program, runtime_environment, sample_command
from test_containers import under_limit

LIMITED = SOURCE / "tests/programs/Limited.cs"
MIB = 1 << 20
SNAPSHOTS = "SELECT 1 FROM snapshots"
GIGABYTE_MACHINE = {"DOTNET_GCTotalPhysicalMemory": "40000000"}


def started(process):
    assert process.read_line() == "ready"
    return process


def stored_limit(heapdb, process):
    heapdb("collect", "-p", process.pid, "-o", "a")
    return column(heapdb, "a", "gc_limit_bytes")[-1]


@pytest.mark.parametrize(
    ("runtime", "variables", "properties"),
    [
        (
            "dotnet",
            {"COMPlus_GCHeapHardLimit": "9000000", "DOTNET_GCHeapHardLimit": "0x8000000"},
            {},
        ),
        (
            "dotnet",
            {"COMPlus_GCHeapHardLimit": "9000000", "DOTNET_GCHeapHardLimit": ""},
            {"HeapHardLimit": 1 << 28},
        ),
        ("dotnet", {"DOTNET_GCHeapHardLimitPercent": "1E", **GIGABYTE_MACHINE}, {}),
        ("dotnet", {"DOTNET_GCHeapHardLimitPercent": "1E"}, {"HeapHardLimit": "0xC800000"}),
        ("dotnet", GIGABYTE_MACHINE, {}),
        ("dotnet11", {}, {"HeapHardLimitPercent": 30}),
        (
            "dotnet8",
            {"DOTNET_GCHeapHardLimitSOH": "8000000"},
            {"HeapHardLimitLOH": 1 << 26, "HeapHardLimitPOH": 1 << 25},
        ),
        ("dotnet6", {}, {"HeapHardLimit": 209715200}),
    ],
)
def test_the_stored_limit_is_the_one_that_the_gc_reports(
    heapdb, spawn, runtime, variables, properties
):
    assembly = compile_sample(runtime, LIMITED)
    config = json.loads(assembly.with_suffix(".runtimeconfig.json").read_text())
    config["runtimeOptions"]["configProperties"] = {
        f"System.GC.{key}": value for key, value in properties.items()
    }
    (heapdb.folder / "Limited.runtimeconfig.json").write_text(
        json.dumps(config), encoding="utf-8-sig"
    )
    shutil.copy(assembly, heapdb.folder)
    process = started(
        spawn([program(runtime), assembly.name], {**runtime_environment(runtime), **variables})
    )
    assert stored_limit(heapdb, process) == int(process.ask("limit"))


def test_a_limit_is_not_guessed_when_the_file_that_may_set_it_is_gone(heapdb, spawn):
    assembly = compile_sample("dotnet", LIMITED)
    config = Path(
        shutil.copy(assembly.with_suffix(".runtimeconfig.json"), heapdb.folder / "other.json")
    )
    process = started(
        spawn([program("dotnet"), "exec", "--runtimeconfig", config, assembly], GIGABYTE_MACHINE)
    )
    assert stored_limit(heapdb, process) == int(process.ask("limit"))
    config.unlink()
    assert stored_limit(heapdb, process) is None


def test_monos_variable_wins_over_its_option_and_the_programs_arguments_do_not_count(heapdb, spawn):
    host, *rest = sample_command("mono", LIMITED, agent=True)
    command = [
        host,
        "--gc-params=max-heap-size=200m,major=marksweep",
        *rest,
        "--gc-params=major=marksweep-conc",
    ]
    process = started(
        spawn(command, {**runtime_environment("mono"), "MONO_GC_PARAMS": "max-heap-size=64M"})
    )
    assert stored_limit(heapdb, process) == 64 * MIB
    assert metadata(heapdb, "a")["gc.mode"] == "sgen"
    assert process.ask("leak 40") == "done"
    assert process.ask("leak 40") != "done"


def watch(heapdb, spawn, process, thresholds):
    options = ["--interval", 0, "--when-memory-exceeds", thresholds]
    recorder = spawn(
        [HEAPDB, "record", "-p", process.pid, *options, "-o", "a"], stderr=subprocess.STDOUT
    )
    assert "recording" in recorder.read_line()
    return recorder


def wait_for_a_look(recorder):
    """Or for its word that the threshold fired, after which it looks no more."""
    io = Path(f"/proc/{recorder.pid}/io")
    before = io.read_text()
    wait_until(lambda: io.read_text() != before or not recorder.lines.empty(), "another look")


def leak_until_it_fires(heapdb, process, recorder):
    """Returns how many megabytes that took. Each step waits for heapdb's look at it."""
    for leaked in range(8, 1000, 8):
        assert process.ask("leak 8") == "done", "the GC gave up first"
        for _ in range(2):
            wait_for_a_look(recorder)
        if not recorder.lines.empty():
            wait_for_rows(heapdb.folder / "a", SNAPSHOTS, 2)
            return leaked
    raise AssertionError("there is no limit")


@pytest.mark.parametrize(
    ("runtime", "variables"),
    [
        ("dotnet", {"DOTNET_GCHeapHardLimit": "6000000"}),
        ("dotnet11", {"DOTNET_GCHeapHardLimit": "6000000", **SERVER_GC}),
        ("dotnet6", {"DOTNET_GCHeapHardLimit": "6000000"}),
        ("mono", {"MONO_GC_PARAMS": "max-heap-size=96m"}),
    ],
)
def test_a_percentage_of_the_gcs_limit_counts_managed_memory_alone(
    heapdb, target, spawn, runtime, variables
):
    process = target(runtime, LIMITED, env=variables)
    recorder = watch(heapdb, spawn, process, "70%")
    process.ask("native 100")
    # 70% of 96 is 67. A collection that copies the leak commits up to twice its size.
    assert 67 / 2 < leak_until_it_fires(heapdb, process, recorder) <= 80
    assert column(heapdb, "a", "note")[0] == "memory exceeded 70% of the GC's limit"
    assert column(heapdb, "a", "gc_limit_bytes") == [96 * MIB] * 2


@pytest.fixture
def container(spawn):
    """Starts the program in a new version 1 group, with 400 MiB on it or on its new parent."""
    own = re.search(r":memory:(.*)", Path("/proc/self/cgroup").read_text())
    pod = Path(f"/sys/fs/cgroup/memory{own[1] if own else '/none'}/heapdb-test-{uuid.uuid4().hex}")
    if not os.access(pod.parent, os.W_OK):
        pytest.skip("needs to make a memory control group of version 1")
    (pod / "app").mkdir(parents=True)
    processes = []

    def start(runtime, limited):
        (pod / limited / "memory.limit_in_bytes").write_text(str(400 * MIB))
        enter = ["sh", "-c", 'echo $$ >"$0"; exec "$@"', pod / "app/cgroup.procs"]
        processes.append(
            spawn([*enter, *sample_command(runtime, LIMITED)], runtime_environment(runtime))
        )
        return started(processes[-1])

    yield start
    for process in processes:
        process.kill()
    (pod / "app").rmdir()
    pod.rmdir()


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["dotnet11", "dotnet", "dotnet8", "dotnet6"])
def test_a_managed_leak_in_a_real_control_group_passes_80_percent_before_the_gc_gives_up(
    heapdb, spawn, container, runtime
):
    process = container(runtime, "app")
    assert stored_limit(heapdb, process) == int(process.ask("limit")) == 300 * MIB
    (heapdb.folder / "a").unlink()
    assert (
        240 / 2 < leak_until_it_fires(heapdb, process, watch(heapdb, spawn, process, "80%")) <= 256
    )
    assert column(heapdb, "a", "memory_limit_bytes") == [400 * MIB] * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "runtime", ["dotnet11", "dotnet", "dotnet9", "dotnet8", "dotnet7", "dotnet6"]
)
def test_a_parents_limit_is_the_gcs_only_where_the_runtime_sees_it(heapdb, container, runtime):
    process = container(runtime, ".")
    told = int(process.ask("limit"))  # without a limit, the machine's memory
    assert stored_limit(heapdb, process) == (told if told < 400 * MIB else None)
    assert column(heapdb, "a", "memory_limit_bytes") == [400 * MIB]


def test_the_snapshot_at_exit_does_not_fork_without_room(heapdb, spawn):
    said = []
    for used in (100 * MIB, 1020 * MIB):
        start = under_limit(heapdb.folder / "group", 1024 * MIB, used)
        recorder = spawn(
            [*start, "record", "-o", "a", "--", *sample_command("dotnet", LIMITED)],
            stderr=subprocess.PIPE,
        )
        assert started(recorder).finish() == 0
        said.append(recorder.popen.stderr.read())
    assert heapdb.sql(
        "a",
        "SELECT recording_id, trigger, method, gc_limit_bytes, memory_limit_bytes FROM snapshots",
    ) == [
        {
            "recording_id": 1,
            "trigger": "exit",
            "method": "fork",
            "gc_limit_bytes": 768 * MIB,
            "memory_limit_bytes": 1024 * MIB,
        }
    ]
    assert ["no room to fork" in text for text in said] == [False, True]


def test_a_process_that_outgrows_the_room_while_a_snapshot_waits_is_not_forked(
    heapdb, target, spawn
):
    process = target("dotnet", LIMITED)
    for native in (1, 100):
        start = under_limit(heapdb.folder / "group", 1024 * MIB, 824 * MIB)
        command = [*start, "collect", "-p", process.pid, "--next-gc", "--fork", "-o", "a"]
        collect = spawn(command, stderr=subprocess.PIPE)
        assert "waiting" in collect.popen.stderr.readline()
        process.ask(f"native {native}")
        wait_until(lambda: process.ask("gc") and not collect.is_alive(), "the snapshot")  # noqa: B023
        assert collect.wait() == 0
        assert ("may not fork" in collect.popen.stderr.read()) == (native == 100)


def test_where_the_group_dies_as_one_a_fork_needs_more_room(heapdb, target, spawn):
    process = target("dotnet", LIMITED)
    process.ask("native 100")
    start = under_limit(heapdb.folder / "group", 1024 * MIB, 824 * MIB)
    for setting in ("0", "1"):
        (heapdb.folder / "group/memory.oom.group").write_text(setting)
        collect = spawn(
            [*start, "collect", "-p", process.pid, "--fork", "-o", "a"], stderr=subprocess.PIPE
        )
        assert collect.wait() == 0
    assert "memory.oom.group" in collect.popen.stderr.read()
    assert column(heapdb, "a", "method") == ["fork", "suspend"]


def test_where_the_group_dies_as_one_the_child_does_not_draw_the_oom_killer(heapdb, target, spawn):
    process = target("dotnet", "programs/Recorded.cs")
    process.ask(
        "links 8000000"
    )  # more than the agent's buffers hold, so the child waits for the recorder
    start = under_limit(heapdb.folder / "group", 4096 * MIB, 100 * MIB)
    (heapdb.folder / "group/memory.oom.group").write_text("1")
    command = [*start, "collect", "-p", process.pid, "--full", "--fork", "-o", "a"]
    stopped_in_mid_walk(heapdb, spawn, command)
    (forked,) = children(process.pid)
    child = Path(f"/proc/{forked}")
    assert (child / "comm").read_text() == "heapdb-walk\n"
    assert (child / "oom_score_adj").read_text() == Path(
        f"/proc/{process.pid}/oom_score_adj"
    ).read_text()


@pytest.mark.parametrize(
    ("runtime", "variables", "cause"),
    [
        ("dotnet", {"DOTNET_EnableDiagnostics": "1", "COMPlus_EnableDiagnostics": "0"}, None),
        (
            "dotnet",
            {"DOTNET_EnableDiagnostics_IPC": "1", "COMPlus_EnableDiagnostics_IPC": "0"},
            None,
        ),
        (
            "dotnet",
            {"DOTNET_EnableDiagnostics_Profiler": "1", "COMPlus_EnableDiagnostics_Profiler": "0"},
            None,
        ),
        ("dotnet", {"DOTNET_EnableDiagnostics": "false", "COMPlus_EnableDiagnostics": "0"}, None),
        ("dotnet6", {"DOTNET_EnableDiagnostics_IPC": "0"}, None),
        (
            "dotnet",
            {"DOTNET_EnableDiagnostics": "0x0", "COMPlus_EnableDiagnostics": "1"},
            "DOTNET_EnableDiagnostics",
        ),
        (
            "dotnet",
            {"DOTNET_EnableDiagnostics": "", "COMPlus_EnableDiagnostics": "00"},
            "COMPlus_EnableDiagnostics",
        ),
    ],
)
def test_diagnostics_count_as_disabled_exactly_when_the_runtime_has_no_socket(
    heapdb, target, runtime, variables, cause
):
    process = target(runtime, LIMITED, env={**variables, "TMPDIR": str(heapdb.folder)})
    assert bool(list(heapdb.folder.glob("dotnet-diagnostic-*"))) == (cause is None)
    if cause:
        assert f"by {cause}=0" in heapdb.error("collect", "-p", process.pid)
    else:
        heapdb("collect", "-p", process.pid, "-o", "a")
        assert len(column(heapdb, "a", "snapshot_id")) == 1


def test_the_containers_own_count_is_stored(heapdb, container):
    process = container("dotnet", "app")
    heapdb("collect", "-p", process.pid, "-o", "charged")
    (row,) = heapdb.sql("charged", "SELECT * FROM snapshots")
    status = Path(f"/proc/{process.pid}/status").read_text()
    anonymous = int(re.search(r"RssAnon:\s*(\d+)", status)[1]) << 10
    # The agent's buffers are charged too, and have gone since.
    assert row["container_anonymous_bytes"] == pytest.approx(anonymous, abs=4 * MIB)
    kinds = [row[f"container_{kind}_bytes"] for kind in ("anonymous", "file", "shared")]
    assert sum(kinds) == pytest.approx(row["container_bytes"], abs=4 * MIB)

"""ps and collect as commands: what they print, store and refuse."""
import os
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import HEAPDB, wait_until
from recorded import SAMPLE, column, copy_sample, links, mapped_agents, metadata
from runtimes import BOTH, program, sample_command


def started(process):
    assert process.read_line() == "ready"
    return process


@pytest.mark.parametrize("runtime", BOTH)
def test_a_process_is_listed_and_collected_without_its_arguments(heapdb, target, runtime):
    process = target(runtime, SAMPLE, args=["--password", "hunter2"])
    flavor = "mono" if runtime == "mono" else "coreclr"
    (row,) = [row for row in heapdb.rows("ps") if row["pid"] == process.pid]
    assert (row["name"], row["runtime"]) == ("Recorded", flavor)
    assert "hunter2" not in row["command_line"]

    printed = heapdb("collect", "-p", process.pid, "--meta", "build=1=2").stdout
    file = f"Recorded-{process.pid}.heapdb"
    assert file in printed and "paused for" in printed and "Link" in printed and "heapdb diff" in printed
    assert [path.name for path in heapdb.folder.glob("*heapdb*")] == [file]
    assert stat.S_IMODE((heapdb.folder / file).stat().st_mode) == 0o600
    assert b"hunter2" not in (heapdb.folder / file).read_bytes()
    keys = metadata(heapdb, file)
    assert (keys["runtime.flavor"], keys["os"], keys["profile.scope"]) == (flavor, "linux", "app")
    assert keys["build"] == "1=2" and keys["command_line"] == row["command_line"]
    assert all(keys[key] for key in ("runtime.version", "gc.mode", "arch", "heapdb.version"))

    process.ask("links 234")
    heapdb("collect", "-p", process.pid, "--label", "later", "--keep-args", "--meta", "profile.scope=common")
    assert links(heapdb, file) == [1000, 1234]
    assert column(heapdb, file, "label") == [None, "later"]
    assert column(heapdb, file, "ended_by", "recordings") == ["collect", "collect"]
    assert len(set(column(heapdb, file, "process_key", "recordings"))) == 1
    assert min(column(heapdb, file, "working_set_bytes")) > 1 << 20
    keys = metadata(heapdb, f"{file}")
    assert keys["command_line"].endswith("--password hunter2") and keys["profile.scope"] == "common"


@pytest.mark.parametrize("runtime", BOTH)
def test_a_full_snapshot_that_outgrows_the_spools_memory_has_every_link(heapdb, target, runtime):
    process = target(runtime, SAMPLE)
    process.ask("links 2999000")
    heapdb("collect", "-p", process.pid, "--strings", "--max-pause", 0, "-o", "a")
    assert links(heapdb, "a") == [3_000_000]
    assert heapdb.value("a", "SELECT count(*) FROM refs WHERE field = 'Next'") == 2_999_999
    assert heapdb.value("a", "SELECT count(*) FROM strings WHERE value = 'ééé😀 kept'") == 1


def test_a_name_finds_one_process_and_refuses_several(heapdb, spawn):
    assembly = copy_sample(heapdb.folder)
    assert "no .NET process is named" in heapdb.error("collect", "-n", assembly.stem)
    first = started(spawn([program("dotnet"), "exec", "--roll-forward", "Major", assembly]))
    heapdb("collect", "-n", assembly.stem, "-o", "a")
    heapdb("collect", "-n", assembly.name, "-o", "a")
    assert column(heapdb, "a", "pid", "recordings") == [first.pid, first.pid]
    assert f"did you mean {assembly.stem}?" in heapdb.error("collect", "-n", assembly.stem.upper())
    second = started(spawn([program("dotnet"), assembly]))
    line = heapdb.error("collect", "-n", assembly.stem)
    assert str(first.pid) in line and str(second.pid) in line and "-p" in line


def test_each_process_that_cannot_be_collected_has_its_own_cause_and_cure(heapdb, spawn, target):
    def refusal(pid):
        return heapdb.error("collect", "-p", pid)

    gone = subprocess.Popen(["true"])
    gone.wait()
    assert "no such process" in refusal(gone.pid)
    assert "not a .NET process" in refusal(os.getpid())

    closed = target("dotnet", SAMPLE, env={"DOTNET_EnableDiagnostics": "0"})
    assert "DOTNET_EnableDiagnostics=0" in refusal(closed.pid)
    bare = started(spawn(sample_command("mono", SAMPLE)))
    assert "--profile=heapdb" in refusal(bare.pid)
    assert not {closed.pid, bare.pid} & {row["pid"] for row in heapdb.rows("ps")}
    obstacles = {row["pid"]: row["obstacle"] for row in heapdb.rows("ps", "--all")}
    assert "diagnostics" in obstacles[closed.pid] and "--profile" in obstacles[bare.pid]

    cleaned = target("dotnet", SAMPLE, env={"TMPDIR": str(heapdb.folder)})
    next(heapdb.folder.glob("dotnet-diagnostic-*")).unlink()
    assert "was deleted" in refusal(cleaned.pid)
    os.kill(cleaned.pid, signal.SIGSTOP)
    wait_until(lambda: "(stopped)" in Path(f"/proc/{cleaned.pid}/status").read_text(), "the stop")
    assert "kill -CONT" in refusal(cleaned.pid)
    assert not list(heapdb.folder.glob("*heapdb*"))


def test_a_bad_output_is_refused_before_the_agent_is_attached(heapdb, target):
    process = target("dotnet", SAMPLE)
    (heapdb.folder / "notes.txt").write_text("precious")
    assert "notes.txt" in heapdb.error("collect", "-p", process.pid, "-o", "notes.txt")
    assert (heapdb.folder / "notes.txt").read_text() == "precious"
    for command in ("collect", "record"):
        assert "cannot write in" in heapdb.error(command, "-p", process.pid, "-o", "missing/a")
        assert "cannot write in" in heapdb.error(command, "-p", process.pid, "-o", "/proc/a")
    assert mapped_agents(process.pid) == []


@pytest.mark.parametrize(
    "words, cause",
    [
        ("collect", "-p PID"),
        ("collect -p 0", "no process id"),
        ("collect -p 99999999999", "no process id"),
        ("collect -p 1 -n a", "one of them"),
        ("collect -n a --gc --next-gc", "one of them"),
        ("collect -n a --label 12", "all digits"),
        ("collect -n a --label " + "x" * 128, "too long"),
        ("collect -n a --meta novalue", "KEY=VALUE"),
        ("collect -n a --meta profile.scope=mine", "app or common"),
        ("collect -n a --agent-dir relative", "absolute"),
        ("record", "-- COMMAND"),
        ("record -n a -- true", "one of them"),
        ("record --follow -- true", "-n NAME"),
        ("record -n a --full-every 0", "cannot be 0"),
        ("collect --process-id=0", "no process id"),
        ("collect -n a --next-gc 90s", "write --next-gc=90s"),
        ("record --alloc exact -- true", "write --alloc=exact"),
        ("record dotnet run --no-build", "put -- before the command"),
        ("record -o - -- true", "cannot go to stdout"),
        ("record -n a --when-memory-exceeds 60,80%", "write 60% or 60MB"),
        ("record -n a --when-memory-exceeds 120%", "between"),
        ("record -n a --when-memory-exceeds 60%,,80%", "60%,80%"),
    ],
)
def test_wrong_usage_is_one_line(heapdb, words, cause):
    assert cause in heapdb.error(*words.split(), status=2)


@pytest.mark.parametrize("runtime", BOTH)
def test_a_dry_run_and_the_benchmarks_floor_write_nothing(heapdb, target, runtime):
    process = target(runtime, SAMPLE)
    (estimate,) = heapdb.rows("collect", "-p", process.pid, "--full", "--dry-run")
    assert estimate["method"] in ("suspend", "nursery-gc") and "pause_ns" in estimate
    assert int(heapdb("collect", "-p", process.pid, env={"HEAPDB_BENCH_FLOOR": "1"}).stdout) > 0
    assert not list(heapdb.folder.glob("*heapdb*"))


def test_collects_that_run_at_once_take_turns_and_share_a_file_and_one_library(heapdb, target):
    folder = heapdb.folder / "tmp ü@"
    folder.mkdir()
    process = target("dotnet", SAMPLE, env={"TMPDIR": str(folder)})
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: heapdb("collect", "-p", process.pid, "--full", "-o", "a"), range(4)))
    assert links(heapdb, "a") == [1000] * 4
    assert len(mapped_agents(process.pid)) <= 1


def test_waiting_for_a_collection_is_announced_and_can_be_interrupted(heapdb, target, spawn):
    process = target("dotnet", SAMPLE)
    collect = spawn([HEAPDB, "collect", "-p", process.pid, "--next-gc"], stderr=subprocess.STDOUT)
    assert "background GC is off" in collect.read_line()
    collect.popen.send_signal(signal.SIGINT)
    assert "interrupted" in collect.read_line() and collect.wait() == 1
    heapdb("collect", "-p", process.pid, "--next-gc=50ms", status=1)
    assert not list(heapdb.folder.glob("*heapdb*"))
    heapdb("collect", "-p", process.pid)


def test_a_forced_collection_that_was_not_asked_for_is_announced(heapdb, target):
    process = target("dotnet6", SAMPLE)
    assert "forced GC" in heapdb("collect", "-p", process.pid).stderr
    assert heapdb("collect", "-p", process.pid, "--gc").stderr == ""

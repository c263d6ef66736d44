"""record: when it takes snapshots, how it ends, and what a launched program keeps."""
import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from harness import HEAPDB, wait_until
from recorded import SAMPLE, column, copy_sample, has_resident_agent, links, metadata, wait_for_rows, write_project
from runtimes import BOTH, BUILD, CORECLR, program, sample_command, source_path

SNAPSHOTS = "SELECT 1 FROM snapshots"


@pytest.fixture
def record(spawn):
    """Starts a recorder into the file "a", and waits until it records."""

    def start(*arguments):
        recorder = spawn([HEAPDB, "record", "-o", "a", *arguments], stderr=subprocess.STDOUT)
        while "recording" not in recorder.read_line():
            pass
        return recorder

    return start


def launched(spawn, runtime, *options, **more):
    recorder = spawn([HEAPDB, "record", "-o", "a", *options, "--", *sample_command(runtime, SAMPLE)], **more)
    assert recorder.read_line() == "ready"
    return recorder


def ended_by(heapdb):
    assert sorted(path.name for path in heapdb.folder.glob("a-*")) == []
    return column(heapdb, "a", "ended_by", "recordings")


@pytest.mark.parametrize("runtime", BOTH)
def test_every_nth_snapshot_on_the_interval_is_full(heapdb, target, record, runtime):
    process = target(runtime, SAMPLE)
    recorder = record("-p", process.pid, "--interval", "50ms", "--full-every", 3, "--strings")
    wait_for_rows(heapdb.folder / "a", SNAPSHOTS, 6)
    recorder.popen.terminate()
    assert recorder.wait() == 0 and ended_by(heapdb) == ["signal"]
    assert column(heapdb, "a", "is_full")[:6] == [0, 0, 1, 0, 0, 1]
    assert set(column(heapdb, "a", "trigger")) == {"interval"} and set(links(heapdb, "a")) == {1000}
    times = column(heapdb, "a", "time_ns")
    assert 0 < times[0] and times == sorted(times)


@pytest.mark.parametrize("runtime", BOTH)
def test_sigusr1_takes_a_snapshot_and_the_targets_death_ends_the_recording(heapdb, target, record, runtime):
    process = target(runtime, SAMPLE)
    recorder = record("-p", process.pid, "--gc", "--full", "--meta", "gc.mode=mine")
    wait_for_rows(heapdb.folder / "a", SNAPSHOTS)
    process.ask("links 5")
    recorder.popen.send_signal(signal.SIGUSR1)
    wait_for_rows(heapdb.folder / "a", SNAPSHOTS, 2)
    heapdb("collect", "-p", process.pid, "-o", "beside")
    process.kill()
    assert recorder.wait() == 1 and ended_by(heapdb) == ["target-exit"]
    assert column(heapdb, "a", "trigger") == ["interval", "signal"] and links(heapdb, "a") == [1000, 1005]
    assert column(heapdb, "a", "after_full_gc") == column(heapdb, "a", "has_all_roots") == [1, 1]
    assert metadata(heapdb, "a")["gc.mode"] == "mine"
    assert heapdb.value("a", "SELECT count(*) FROM checkpoints WHERE name = 'RuntimeInit'") == 1


def test_the_duration_ends_a_recording_even_while_it_waits_for_a_collection(heapdb, target):
    process = target("dotnet", SAMPLE)
    heapdb("record", "-p", process.pid, "--duration", "1s", "-o", "a")
    heapdb("record", "-p", process.pid, "--duration", "1s", "--next-gc=1h", "-o", "a")
    assert ended_by(heapdb) == ["duration", "duration"] and links(heapdb, "a") == [1000]


def test_a_duration_that_is_over_at_once_still_has_its_first_snapshot(heapdb, target):
    heapdb("record", "-p", target("mono", SAMPLE).pid, "--duration", "1us", "-o", "a")
    assert ended_by(heapdb) == ["duration"] and links(heapdb, "a") == [1000]


def test_snapshots_over_the_pause_limit_are_skipped_with_one_warning(heapdb, target):
    process = target("dotnet", SAMPLE)
    process.ask("links 500000")
    result = heapdb("record", "-p", process.pid, "--interval", "50ms", "--duration", "1s", "--max-pause", "1us",
                    status=1)
    assert "a snapshot was skipped" in result.stderr and "--fork" in result.stderr
    assert "no snapshot could be taken" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("runtime", BOTH)
def test_no_collection_is_lost_while_the_file_is_locked(heapdb, target, record, runtime):
    process = target(runtime, SAMPLE)
    recorder = record("-p", process.pid, "--every-gc")
    with closing(sqlite3.connect(heapdb.folder / "a", timeout=60)) as database:
        database.execute("BEGIN IMMEDIATE")
        process.ask("gc 500")
    recorder.popen.send_signal(signal.SIGINT)
    assert recorder.wait() == 0
    assert column(heapdb, "a", "trigger") == ["gc"] * 500


def test_without_an_interval_a_full_snapshot_follows_every_nth_collection(heapdb, target, record):
    process = target("mono", SAMPLE)
    recorder = record("-p", process.pid, "--every-gc", "--full-every", 2, "--gc")
    process.ask("gc 2")
    wait_for_rows(heapdb.folder / "a", "SELECT 1 FROM snapshots WHERE is_full")
    process.ask("gc 1")
    process.finish()
    assert recorder.wait() == 0 and sum(column(heapdb, "a", "is_full")) == 1


@pytest.mark.parametrize("runtime", BOTH)
def test_each_memory_threshold_gives_a_census_then_a_full_snapshot_once(heapdb, target, record, runtime):
    process = target(runtime, SAMPLE)
    recorder = record("-p", process.pid, "--interval", 0, "--when-memory-exceeds", "80MiB,150MiB,99%")
    for count in (2, 4):
        process.ask("touch 70")
        wait_for_rows(heapdb.folder / "a", SNAPSHOTS, count)
        process.ask("links 1")
    recorder.popen.terminate()
    assert recorder.wait() == 0
    assert column(heapdb, "a", "trigger") == ["memory"] * 4 and links(heapdb, "a") == [1000, 1000, 1001, 1001]
    assert column(heapdb, "a", "is_full") == [0, 1, 0, 1]


def test_an_announced_full_snapshot_is_stored_or_said_to_be_dropped(heapdb, target, spawn):
    process = target("dotnet", SAMPLE)
    process.ask("links 3000")
    options = ["--interval", 0, "--when-memory-exceeds", "10MB", "-o", "a"]
    recorder = spawn([HEAPDB, "record", "-p", process.pid, *options], stderr=subprocess.STDOUT)
    while "taking a census and a full snapshot" not in recorder.read_line():
        pass
    recorder.popen.terminate()
    recorder.wait()
    said = "".join(iter(recorder.lines.get, None))
    is_stored = (heapdb.folder / "a").exists() and 1 in column(heapdb, "a", "is_full")
    assert ("that full snapshot was not stored" in said) != is_stored


def test_follow_waits_for_the_process_and_attaches_again_after_a_restart(heapdb, spawn):
    assembly = copy_sample(heapdb.folder)
    recorder = spawn([HEAPDB, "record", "-n", assembly.stem, "--follow", "-o", "a"], stderr=subprocess.STDOUT)
    assert "waiting for" in recorder.read_line()
    pids = []
    for count in (1, 2):
        process = spawn([program("dotnet"), assembly])
        pids.append(process.pid)
        wait_for_rows(heapdb.folder / "a", SNAPSHOTS, count)
        if count == 1:
            process.kill()
    recorder.popen.terminate()
    assert recorder.wait() == 1 and ended_by(heapdb) == ["target-exit", "signal"]
    assert column(heapdb, "a", "pid", "recordings") == pids


@pytest.mark.parametrize("runtime", BOTH)
def test_a_launched_program_keeps_its_input_output_and_status(heapdb, runtime):
    command = sample_command(runtime, SAMPLE)
    result = heapdb("record", "--", *command, input="links 7\npid\nexit 42\n", status=42)
    ready, done, pid = result.stdout.splitlines()
    assert (ready, done) == ("ready", "done")
    file = f"Recorded-{pid}.heapdb"
    if runtime == "mono":
        assert column(heapdb, file, "trigger") == ["exit"] and links(heapdb, file) == [1007]
    assert column(heapdb, file, "ended_by", "recordings") == ["target-exit"]


def test_a_launched_program_gets_our_signals_and_its_death_is_our_status(heapdb, spawn):
    recorder = launched(spawn, "mono")
    recorder.popen.send_signal(signal.SIGUSR1)
    wait_for_rows(heapdb.folder / "a", SNAPSHOTS)
    assert recorder.ask("links 1") == "done"
    recorder.popen.terminate()
    assert recorder.wait() == 128 + signal.SIGTERM and ended_by(heapdb) == ["signal"]


def test_a_launched_program_outlives_the_duration_and_a_killed_recorder(heapdb, spawn):
    recorder = launched(spawn, "dotnet", "--duration", "100ms")
    wait_for_rows(heapdb.folder / "a", "SELECT 1 FROM recordings WHERE ended_by = 'duration'")
    assert recorder.ask("links 1") == "done" and recorder.finish() == 0

    recorder = launched(spawn, "dotnet")
    recorder.kill()
    assert recorder.ask("links 1") == "done"
    recorder.popen.stdin.close()


def test_launching_keeps_the_profilers_and_options_that_were_set(spawn):
    other = "/nowhere/other.so={11111111-2222-3333-4444-555555555555};"
    variables = {"CORECLR_ENABLE_NOTIFICATION_PROFILERS": "1", "CORECLR_NOTIFICATION_PROFILERS": other,
                 "MONO_ENV_OPTIONS": "--debug", "LD_LIBRARY_PATH": "/nowhere"}
    recorder = launched(spawn, "dotnet", env=variables)
    assert other in recorder.ask("env CORECLR_NOTIFICATION_PROFILERS")
    assert recorder.ask("env LD_LIBRARY_PATH").startswith("/nowhere:")
    assert recorder.ask("env MONO_ENV_OPTIONS").startswith("--debug ")
    assert recorder.finish() == 0


def test_a_command_that_runs_no_program_is_an_error(heapdb):
    assert "cannot run" in heapdb.error("record", "--", "./missing")
    assert "nothing was recorded" in heapdb.error("record", "-o", "a", "--", "true")
    assert "nothing was recorded" in heapdb.error("record", "--", "sh", "-c", "exit 9", status=9)
    assert "cannot write in" in heapdb.error("record", "-o", "missing/a", "--", "touch", "ran")
    assert os.listdir(heapdb.folder) == []


def test_a_script_has_its_compiler_skipped_and_its_programs_recorded_in_turn(heapdb):
    script = 'mcs -out:One.exe "$0" && cp One.exe Two.exe && mono One.exe && mono Two.exe'
    program("mono")
    heapdb("record", "-o", "a", "--", "sh", "-c", script, source_path(SAMPLE))
    names = heapdb.sql("a", "SELECT value FROM metadata WHERE key = 'process.name' ORDER BY recording_id")
    assert [row["value"] for row in names] == ["One", "Two"]


def test_dotnet_run_records_the_program_and_not_the_sdk(heapdb):
    write_project(heapdb.folder)
    heapdb("record", "-o", "a", "--", "dotnet", "run", "--disable-build-servers")
    assert ended_by(heapdb) == ["target-exit"]
    assert metadata(heapdb, "a")["process.name"] == "Shop"


@pytest.mark.parametrize("runtime", BOTH)
@pytest.mark.parametrize("command", ["collect", "record"])
def test_a_program_that_waits_at_start_up_is_let_go(heapdb, spawn, runtime, command):
    libraries = BUILD / ".libs"
    process = spawn(sample_command(runtime, SAMPLE, agent=True), {
        "HEAPDB_AGENT": "wait",
        "LD_LIBRARY_PATH": str(libraries),
        "CORECLR_ENABLE_NOTIFICATION_PROFILERS": "1",
        "CORECLR_NOTIFICATION_PROFILERS":
            f"{libraries}/libheapdb-coreclr.so={{6865A9DB-7C31-4E0B-9D52-3F8B1A6C4E02}};",
    })
    wait_until(lambda: has_resident_agent(process.pid), "the agent")
    heapdb(command, "-p", process.pid, "-o", "a", *(["--duration", "100ms"] if command == "record" else []))
    assert process.read_line() == "ready"
    assert heapdb.value("a", "SELECT count(*) FROM checkpoints WHERE name = 'RuntimeSuspend'") == 1


@pytest.mark.parametrize("runtime", CORECLR)
def test_a_process_can_be_recorded_after_it_was_collected(heapdb, target, record, runtime):
    process = target(runtime, SAMPLE)
    for _ in range(2):
        heapdb("collect", "-p", process.pid, "-o", "before")
    recorder = record("-p", process.pid)
    wait_for_rows(heapdb.folder / "a", SNAPSHOTS)
    recorder.popen.terminate()
    assert recorder.wait() == 0 and links(heapdb, "a") == [1000]


@pytest.mark.slow
def test_dotnet_test_records_the_test_host(heapdb):
    write_project(heapdb.folder, """<ItemGroup>
      <PackageReference Include="Microsoft.NET.Test.Sdk" Version="17.12.0" />
      <PackageReference Include="xunit" Version="2.9.2" />
      <PackageReference Include="xunit.runner.visualstudio" Version="2.8.2" /></ItemGroup>""", sample=False)
    (heapdb.folder / "Tests.cs").write_text(
        "public class Tests { [Xunit.Fact] public void Collects() { System.GC.Collect(); } }")
    heapdb("record", "--every-gc", "-o", "a", "--", "dotnet", "test", "--disable-build-servers", timeout=600)
    assert ended_by(heapdb) == ["target-exit"] and metadata(heapdb, "a")["process.name"] == "testhost"
    assert heapdb.value("a", "SELECT max(live_count) FROM class_stats WHERE class = 'Tests'") == 1


def test_a_short_program_gets_its_last_snapshot_although_it_can_no_longer_collect(heapdb):
    result = heapdb("record", "--gc", "-o", "a", "--", *sample_command("dotnet", SAMPLE))
    assert "may include garbage" in result.stderr
    assert heapdb.sql("a", "SELECT trigger, after_full_gc FROM snapshots") == [{"trigger": "exit", "after_full_gc": 0}]


def test_follow_goes_on_after_a_start_that_cannot_be_attached_to(heapdb, spawn):
    assembly = copy_sample(heapdb.folder)
    command = [program("dotnet"), assembly]
    first = spawn(command)
    recorder = spawn([HEAPDB, "record", "-n", assembly.stem, "--follow", "-o", "a"], stderr=subprocess.STDOUT)
    wait_for_rows(heapdb.folder / "a", SNAPSHOTS)
    first.kill()
    closed = spawn(command, {"DOTNET_EnableDiagnostics": "0"})
    while "was not recorded" not in (line := recorder.read_line()):
        pass
    assert "diagnostics are disabled" in line
    closed.kill()
    last = spawn(command)
    wait_for_rows(heapdb.folder / "a", SNAPSHOTS, 2)
    recorder.popen.terminate()
    assert recorder.wait() == 1 and column(heapdb, "a", "pid", "recordings") == [first.pid, last.pid]


@pytest.mark.parametrize("options", [[], ["--ring", "100MB"]])
def test_an_idle_recorders_file_has_its_snapshots_without_the_log(heapdb, target, record, options):
    record("-p", target("dotnet", SAMPLE).pid, "--interval", "1h", *options)

    def is_in_a_copy():
        shutil.copy(heapdb.folder / "a", heapdb.folder / "copy")
        return heapdb("report", "copy", status=None).returncode == 0

    wait_until(is_in_a_copy, "the snapshot to reach the file itself")
    assert (heapdb.folder / "a-wal").exists() and links(heapdb, "copy") == [1000]


def test_a_refusal_is_not_repeated_for_a_heap_that_has_grown(heapdb, target, record):
    process = target("dotnet", SAMPLE)
    recorder = record("-p", process.pid, "--interval", 0, "--max-pause", "1us", "--when-memory-exceeds", "1MB,80MiB")
    lines = [recorder.read_line(), recorder.read_line()]
    assert "1MB" in lines[0] and "skipped" in lines[1]
    process.ask("links 3000000")
    assert "80MiB" in recorder.read_line()
    recorder.popen.terminate()
    assert "no snapshot could be taken" in recorder.read_line()

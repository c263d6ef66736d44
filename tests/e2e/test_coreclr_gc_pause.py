"""What a snapshot at a collection adds to its pause, against the target's own measurements.

A busy machine cannot fail these: they compare a time with one that contains it, or processor times.
"""

import socket
import struct
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from coreclr import FILE, census, collect, proc
from harness import HEAPDB, SERVER_GC
from runtimes import DOTNET_VERSIONS, SOURCE

PROGRAM = SOURCE / "tests/programs/Nursery.cs"
RUNTIMES = [*DOTNET_VERSIONS, pytest.param("dotnet7", marks=pytest.mark.slow)]
# Room for all the garbage, so that the only collections are those asked for.
ROOMY = {
    "DOTNET_GCgen0size": "10000000",
    "DOTNET_GCgen0MaxBudget": "10000000",
    "DOTNET_gcConcurrent": "0",
}
FILL = "fill 4000000"


def collect_at_next_gc(spawn, process, *options):
    """Returns heapdb's status, and the processor and passed times of the collections meanwhile."""
    recorder = spawn([HEAPDB, "collect", "-p", process.pid, "-o", FILE, "--next-gc", *options])
    collections = []
    while recorder.is_alive():
        process.ask(FILL)
        collections.append([int(word) for word in process.ask("collect").split()])
    return recorder.wait(), *zip(*collections, strict=True)


def reported_pause(heapdb):
    assert census(heapdb, 1)["Nursery.Keepsake"] == (2, 48)
    return heapdb.value(FILE, "select pause_ns from snapshots where has_all_roots")


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_programs_own_collection_does_not_walk_its_garbage(heapdb, spawn, target, runtime):
    process = target(runtime, PROGRAM, env=ROOMY)
    # The runtime's walk of the garbage costs more than making it did.
    making = int(process.ask(FILL))
    process.ask("collect")
    status, cpu_times, passed_times = collect_at_next_gc(spawn, process)
    assert status == 0
    assert max(cpu_times) < making / 2
    assert reported_pause(heapdb) < max(passed_times)
    assert heapdb.value(FILE, "select note from snapshots") is None
    assert process.finish() == 0


@pytest.mark.parametrize("mode", [{}, SERVER_GC], ids=["workstation", "server"])
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_forced_collection_is_reported_with_all_that_the_runtime_measured(
    heapdb, target, runtime, mode
):
    process = target(runtime, PROGRAM, env={**ROOMY, **mode})
    process.ask(FILL)
    collect(heapdb, process, "--gc", "--full")
    assert reported_pause(heapdb) >= int(process.ask("pause")) > 0
    assert census(heapdb, 1)["Nursery.Scrap"] == (1, 24)
    assert process.finish() == 0


@pytest.fixture
def without_events(target):
    """A target whose 64 EventPipe sessions are all taken."""
    process = target("dotnet", PROGRAM, env=ROOMY)
    # A killed process leaves its socket behind. The start time tells ours from one of the same pid.
    started = proc(process, "stat").read_text().rpartition(")")[2].split()[19]
    path = Path(tempfile.gettempdir(), f"dotnet-diagnostic-{process.pid}-{started}-socket")
    name = "Unused\0".encode("utf-16-le")
    # CollectTracing2: a buffer of 1 MB, the nettrace format, no rundown, and one provider.
    body = (
        struct.pack("<II?IQII", 1, 1, False, 1, 0, 0, len(name) // 2) + name + struct.pack("<I", 0)
    )
    with ExitStack() as sessions:
        for _ in range(64):
            session = sessions.enter_context(socket.socket(socket.AF_UNIX))
            session.connect(str(path))
            session.sendall(
                b"DOTNET_IPC_V1\0" + struct.pack("<HBBH", 20 + len(body), 2, 3, 0) + body
            )
            assert session.recv(28, socket.MSG_WAITALL)[16:18] == b"\xff\x00"
        yield process


def test_without_events_the_walk_of_the_garbage_is_counted(heapdb, spawn, without_events):
    status, cpu_times, passed_times = collect_at_next_gc(spawn, without_events)
    assert status == 0
    assert max(cpu_times) * 0.8 < reported_pause(heapdb) < max(passed_times)
    assert "includes the collection" in heapdb.value(FILE, "select note from snapshots")


def test_without_events_a_forked_walk_keeps_the_note(heapdb, spawn, without_events):
    status, _, _ = collect_at_next_gc(spawn, without_events, "--fork")
    assert status == 0
    assert "includes the collection" in heapdb.value(FILE, "select note from snapshots")


def test_without_events_the_walk_of_the_garbage_counts_towards_the_limit(
    heapdb, spawn, without_events
):
    _, cpu_times, _ = collect_at_next_gc(spawn, without_events)
    status, _, _ = collect_at_next_gc(
        spawn, without_events, "--max-pause", f"{max(cpu_times) // 3_000_000}ms"
    )
    assert status == 1
    assert heapdb.value(FILE, "select count(*) from snapshots") == 1

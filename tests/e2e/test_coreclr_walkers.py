"""Several threads that walk the heap side by side find what one does."""

import signal
import subprocess
from collections.abc import Callable
from typing import Any

import pytest

from coreclr import (
    FILE,
    MEDDLER,
    assert_whole_snapshots,
    census,
    collect,
    proc,
    wait_for_detach,
)
from harness import HEAPDB, SERVER_GC, Heapdb, Process, read_if_there, wait_until
from recorded import wait_for_rows

Starter = Callable[..., Process]

SCATTERED = "programs/Scattered.cs"
STRETCHES, CELLS, ELEMENTS = 20, 10_000, 60_000
ODD_SIZE = 8000
SLOW = pytest.mark.slow


def walkers(count: object) -> dict[str, str]:
    return {"HEAPDB_WALKERS": str(count)}


def own_objects(heapdb: Heapdb, snapshot: int) -> list[dict[str, Any]]:
    """The program's objects, each with all that the snapshot says of it and of its references."""
    return heapdb.sql(
        FILE,
        "with o as materialized (select object_id, address, class, size, generation, space"
        f" from objects where snapshot_id = {snapshot})"
        " select o.address, o.class, o.size, o.generation, o.space, count(t.address) refs,"
        " sum(t.address - o.address) distances, min(r.field) first, max(r.field) last from o"
        f" left join refs r on r.snapshot_id = {snapshot} and r.from_id = o.object_id"
        " left join o t on t.object_id = r.to_id"
        " where o.class like 'Scattered.%' group by o.address",
    )


def assert_as_made(heapdb: Heapdb, snapshot: int) -> list[dict[str, Any]]:
    objects = own_objects(heapdb, snapshot)
    cells = [row["refs"] for row in objects if row["class"] == "Scattered.Cell"]
    assert (len(cells), sum(cells)) == (CELLS, 2 * CELLS - 1)
    assert [row["refs"] for row in objects if row["class"] == "Scattered.Cell[]"] == [ELEMENTS]
    parts = [row["first"] for row in objects if row["class"].startswith("Scattered.Part")]
    assert parts == ["<loader>"] * STRETCHES
    calls = f"from delegates where snapshot_id = {snapshot} and method like 'Scattered.Rare%.Run'"
    assert heapdb.value(FILE, f"select count(*) {calls}") == STRETCHES
    return objects


@pytest.mark.parametrize(
    ("runtime", "mode"),
    [
        pytest.param("dotnet", {}, id="dotnet"),
        pytest.param("dotnet8", SERVER_GC, id="dotnet8-server"),
        pytest.param("dotnet8", {}, id="dotnet8", marks=SLOW),
        pytest.param("dotnet9", {}, id="dotnet9", marks=SLOW),
        pytest.param("dotnet11", SERVER_GC, id="dotnet11-server", marks=SLOW),
    ],
)
def test_any_number_of_walkers_gives_the_same_snapshot(
    heapdb: Heapdb, target: Starter, runtime: str, mode: dict[str, str]
) -> None:
    process = target(runtime, SCATTERED, env=mode)
    process.ask("collect")
    for count in (1, 2, 8):
        collect(heapdb, process, "--strings", env=walkers(count))
    collect(heapdb, process, env=walkers(8))

    assert assert_as_made(heapdb, 1) == assert_as_made(heapdb, 2) == assert_as_made(heapdb, 3)
    texts = "select count(distinct value) n from strings where value like 'cell % %'"
    assert heapdb.sql(FILE, f"{texts} group by snapshot_id") == [{"n": CELLS // 2}] * 3
    assert census(heapdb, 4, "Scattered.%") == census(heapdb, 1, "Scattered.%")
    assert heapdb.value(FILE, "select distinct note from snapshots") is None
    # A thread that allocates in between takes a few kilobytes for its next objects.
    gaps = [row["free_bytes"] for row in heapdb.sql(FILE, "select free_bytes from snapshots")]
    assert min(gaps) > 1_000_000 and max(gaps) - min(gaps) < 100_000


def test_helpers_wait_deaf_to_signals_walk_in_a_collection_and_leave(
    heapdb: Heapdb, target: Starter, spawn: Starter
) -> None:
    process = target("dotnet", SCATTERED)

    def count_helpers() -> int:
        # All but SIGKILL, SIGSTOP and the C library's own two.
        deaf = "SigBlk:\tfffffffe7ffbfeff"
        threads = [read_if_there(path) for path in proc(process, "task").glob("*/status")]
        return sum("Name:\theapdb\n" in status and deaf in status for status in threads)

    command = [HEAPDB, "collect", "-p", process.pid, "-o", FILE, "--next-gc=10m"]
    recorder = spawn(command, walkers(8), stderr=subprocess.DEVNULL)
    wait_until(lambda: count_helpers() == 3, "the helpers of a full snapshot")
    wait_until(lambda: process.ask("collect") and not recorder.is_alive(), "the snapshot")
    assert recorder.wait() == 0
    assert_as_made(heapdb, 1)
    wait_for_detach(process)

    ignored = collect(heapdb, process, env=walkers("many")).stderr
    assert "HEAPDB_WALKERS is ignored; set it to a number from 1 to 8" in ignored


def test_once_the_api_disagrees_the_helpers_leave_the_rest_to_it(
    heapdb: Heapdb, target: Starter
) -> None:
    process = target("dotnet", SCATTERED, env={**MEDDLER, "MEDDLER_SLIPS_AT": str(ODD_SIZE)})
    collect(heapdb, process, "--full", env=walkers(4))
    assert "API" in heapdb.value(FILE, "select note from snapshots")
    objects = assert_as_made(heapdb, 1)
    assert [row["refs"] for row in objects if row["class"] == "Scattered.Odd"] == [1]


@SLOW
@pytest.mark.parametrize("options", [[], ["--full"]], ids=["census", "full"])
@pytest.mark.parametrize("mode", [{}, SERVER_GC], ids=["workstation", "server"])
@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8", "dotnet11"])
def test_many_walks_of_a_busy_program_are_whole(
    heapdb: Heapdb, target: Starter, runtime: str, mode: dict[str, str], options: list[str]
) -> None:
    work = ["allocating", "large", "unloading", "threads", "300000"]
    process = target(runtime, "programs/Stress.cs", args=work, env=mode)
    command = [HEAPDB, "record", "-p", process.pid, "-o", FILE, "--interval", "10ms", *options]
    recorder = Process(command, {**heapdb.environment, **walkers(4)}, heapdb.folder)
    try:
        wait_for_rows(heapdb.folder / FILE, "select 1 from snapshots", 25)
        recorder.popen.send_signal(signal.SIGINT)
        assert recorder.wait() == 0
    finally:
        recorder.kill()
    assert_whole_snapshots(heapdb, heapdb.value(FILE, "select count(*) from snapshots"))
    assert process.finish() == 0

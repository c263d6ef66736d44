"""Measures what the roots other than statics add to a pause, for doc/internals/benchmarks.md."""

import argparse
import contextlib
import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import add_row, harness, print_tables

# isort: split
from rooted import ROOTED
from runtimes import runtime_environment, sample_command
from storefront import Storefront

THREADS = 500
HANDLES = 1_000_000
FILE = "roots.heapdb"


def pause_ms(heapdb: harness.Heapdb, pid: int, *, has_all_roots: bool) -> float:
    (heapdb.folder / FILE).unlink(missing_ok=True)
    variables = {} if has_all_roots else {"HEAPDB_BENCH_ONLY_STATICS": "1"}
    heapdb("collect", "-p", pid, "-o", FILE, "--full", env=variables)
    (row,) = heapdb.sql(FILE, "select pause_ns, has_all_roots from snapshots")
    assert row["has_all_roots"] == has_all_roots
    return row["pause_ns"] / 1e6


def compare(heapdb: harness.Heapdb, pid: int, name: str, allowed_ms: float, runs: int) -> None:
    """The two take turns, as the machine's speed drifts."""
    turns = [
        [pause_ms(heapdb, pid, has_all_roots=each) for each in (False, True)] for _ in range(runs)
    ]
    without, with_roots = map(statistics.median, zip(*turns, strict=True))
    added = with_roots - without
    cells = {
        "process": name,
        "roots": f"{heapdb.value(FILE, 'select count(*) from roots'):,}",
        "statics only": f"{without:.2f}",
        "all roots": f"{with_roots:.2f}",
        "ratio": f"{with_roots / without:.2f}",
        "added": f"{added:.2f}" + (" **miss**" if added > allowed_ms else ""),
        "target": f"{allowed_ms:g}",
    }
    add_row("Pause of a full snapshot with and without all roots, ms", cells)


@contextlib.contextmanager
def blocked_requests(service: Storefront) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for _ in range(THREADS):
            connection = stack.enter_context(service.connect())
            connection.request("GET", "/sales/blocked")
            assert stack.enter_context(connection.getresponse()).status == 200
        yield


def measure(heapdb: harness.Heapdb, stack: contextlib.ExitStack, runs: int) -> None:
    def spawn(command: list[object], variables: dict[str, str]) -> harness.Process:
        process = harness.Process(command, {**os.environ, **variables}, heapdb.folder)
        stack.callback(process.kill)
        return process

    pool = {
        "DOTNET_ThreadPool_ForceMinWorkerThreads": f"{THREADS + 20:#x}",
        "DOTNET_ThreadPool_ThreadTimeoutMs": "0x7fffffff",
    }
    service = Storefront(spawn, env=pool)
    service.run_round()
    pid = service.process.pid
    with blocked_requests(service):
        heapdb("collect", "-p", pid, "-o", FILE, "--gc")
        compare(heapdb, pid, f"a web service, {THREADS} threads blocked in requests", 2, runs)
    compare(heapdb, pid, "the same, its threads idle", 2, runs)
    assert len(list(Path(f"/proc/{pid}/task").iterdir())) > THREADS

    holder = spawn(sample_command("dotnet", *ROOTED), runtime_environment("dotnet"))
    assert holder.read_line() == "ready"
    holder.ask(f"handles {HANDLES}")
    compare(heapdb, holder.pid, f"{HANDLES:,} strong handles", 30, min(runs, 5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15, help="of each kind of snapshot")
    runs = parser.parse_args().runs
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="heapdb-bench-", dir="."))
        stack.callback(print_tables)
        measure(harness.Heapdb(Path(folder).resolve()), stack, runs)


if __name__ == "__main__":
    main()

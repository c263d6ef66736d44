"""Measures the pause of `collect --no-agent` beside the agent's, for doc/internals/no-agent.md."""

import argparse
import statistics
import tempfile
from pathlib import Path

from measure import add_row, harness, print_tables, run, started

FILE = "no-agent.heapdb"
WAYS = {
    "census": [],
    "census, no agent": ["--no-agent"],
    "full": ["--full"],
    "full, no agent": ["--full", "--no-agent"],
}


def take(heapdb: harness.Heapdb, pid: int, options: list[str]) -> tuple[float, float]:
    """The pause in ms, and heapdb's own peak memory in MiB."""
    (heapdb.folder / FILE).unlink(missing_ok=True)
    cost = run([heapdb.program, "collect", "-p", pid, "-o", FILE, *options], heapdb.folder)
    return heapdb.value(FILE, "select pause_ns from snapshots") / 1e6, cost.own_bytes / 2**20


def compare(heapdb: harness.Heapdb, shape: str, millions: int, runs: int) -> None:
    """The ways take turns, as the machine's speed drifts."""
    with started(
        "dotnet", "programs/BigHeap.cs", [shape, millions * 10**6], heapdb.folder
    ) as target:
        turns = [[take(heapdb, target.pid, each) for each in WAYS.values()] for _ in range(runs)]
    cells = {"heap": f"{shape} {millions}M"}
    for way, costs in zip(WAYS, zip(*turns, strict=True), strict=True):
        pauses, sizes = zip(*costs, strict=True)
        cells[way] = f"{statistics.median(pauses):.1f} ms, {max(sizes):.0f} MiB"
    add_row("The pause, and heapdb's own memory", cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each kind of snapshot")
    parser.add_argument("--millions", type=int, nargs="+", default=[1, 10], help="of objects")
    parser.add_argument("--shapes", nargs="+", default=["linked"], help="as in BigHeap.cs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="heapdb-bench-", dir=".") as folder:
        heapdb = harness.Heapdb(Path(folder).resolve())
        for millions in options.millions:
            for shape in options.shapes:
                compare(heapdb, shape, millions, options.runs)
    print_tables()


if __name__ == "__main__":
    main()

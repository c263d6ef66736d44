"""Measures what --values adds to --full's pause and file, for doc/internals/benchmarks.md."""

import argparse
import statistics
import tempfile
from pathlib import Path

from measure import add_row, harness, print_tables, started

ALLOWED_RATIO = 1.5
SHAPES = ["linked", "dictionary", "classes", "orders"]


def take(heapdb: harness.Heapdb, pid: int, option: str) -> tuple[float, float]:
    """The pause in ms, and the file's size in MiB."""
    file = heapdb.folder / "values.heapdb"
    file.unlink(missing_ok=True)
    heapdb("collect", "-p", pid, "-o", file, "--max-pause", 0, option)
    return heapdb.value(file, "select pause_ns from snapshots") / 1e6, file.stat().st_size / 2**20


def compare(heapdb: harness.Heapdb, pid: int, name: str, runs: int) -> None:
    """The two take turns, as the machine's speed drifts."""
    turns = [(*take(heapdb, pid, "--full"), *take(heapdb, pid, "--values")) for _ in range(runs)]
    full_ms, full_size, values_ms, values_size = map(statistics.median, zip(*turns, strict=True))
    ratio = values_ms / full_ms
    cells = {
        "heap": name,
        "`--full`, ms": f"{full_ms:.1f}",
        "`--values`, ms": f"{values_ms:.1f}",
        f"ratio ({ALLOWED_RATIO})": f"{ratio:.2f}" + (" **miss**" if ratio > ALLOWED_RATIO else ""),
        "`--full`, MiB": f"{full_size:.1f}",
        "`--values`, MiB": f"{values_size:.1f}",
    }
    add_row("Pause and file with and without values", cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="of each kind of snapshot")
    parser.add_argument("--millions", type=int, nargs="+", default=[1, 10], help="of objects")
    parser.add_argument("--shapes", nargs="+", default=SHAPES, choices=SHAPES)
    parser.add_argument("--runtimes", nargs="+", default=["dotnet", "mono"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="heapdb-bench-", dir=".") as name:
        heapdb = harness.Heapdb(Path(name).resolve())
        for runtime in options.runtimes:
            agent = ["--profile=heapdb"] if runtime.startswith("mono") else []
            for millions in options.millions:
                for shape in options.shapes:
                    arguments = [shape, millions * 1_000_000]
                    with started(
                        runtime, "programs/BigHeap.cs", arguments, heapdb.folder, agent
                    ) as target:
                        label = f"{runtime}, {shape} {millions}M"
                        compare(heapdb, target.pid, label, options.runs)
    print_tables()


if __name__ == "__main__":
    main()

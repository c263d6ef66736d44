"""Measures reading a dump beside dotnet-dump, for doc/internals/benchmarks.md."""

import argparse
import tempfile
from pathlib import Path

from measure import Cost, add_row, harness, in_turns, print_tables, program, run, started

# isort: split
from dumps import createdump

MIB = 1 << 20
LEAST_SPEEDUP = 10
MOST_MIB = 256


def mebibytes(cost: Cost) -> str:
    size = cost.own_bytes / MIB
    return f"{size:.0f}" + (" **miss**" if size > MOST_MIB else "")


def measure(shape: str, millions: int, folder: Path, runs: int) -> None:
    with started("dotnet", "programs/BigHeap.cs", [shape, millions * 10**6], folder) as target:
        dump = createdump(target, folder / "core")
    peer = run(
        [program("dotnet-dump"), "analyze", dump, "-c", "dumpheap -stat", "-c", "exit"], folder
    )
    (report,) = in_turns([lambda: run([harness.HEAPDB, "report", dump], folder)], runs)
    imported = run([harness.HEAPDB, "import", dump, "-o", f"{shape}{millions}.heapdb"], folder)
    speedup = peer.seconds / report.seconds
    cells = {
        "heap": f"{shape} {millions}M",
        "dump, MiB": f"{dump.stat().st_size / MIB:,.0f}",
        "`dumpheap -stat`, s": f"{peer.seconds:.2f}",
        "`report`, s": f"{report.seconds:.3f}",
        f"times as fast ({LEAST_SPEEDUP})": f"{speedup:.1f}"
        + (" **miss**" if speedup < LEAST_SPEEDUP else ""),
        f"`report`, MiB ({MOST_MIB})": mebibytes(report),
        "`import`, s": f"{imported.seconds:.2f}",
        f"`import`, MiB ({MOST_MIB})": mebibytes(imported),
    }
    add_row("Reading a dump", cells)
    dump.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, nargs="+", default=[10], help="of objects")
    parser.add_argument("--shapes", nargs="+", default=["linked", "dictionary", "classes"])
    parser.add_argument("--runs", type=int, default=5, help="of `report`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="heapdb-bench-", dir=".") as folder:
        for millions in options.millions:
            for shape in options.shapes:
                measure(shape, millions, Path(folder).resolve(), options.runs)
    print_tables()


if __name__ == "__main__":
    main()

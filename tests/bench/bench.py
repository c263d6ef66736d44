"""Measures pauses on Mono, .NET 8 beside .NET 10, and what a busy target copies, for doc/internals/benchmarks.md."""
import argparse
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Callable, Optional

from measure import Cost, add_row, harness, in_turns, print_tables, proc_bytes, run_against, started

SAMPLE = "programs/BigHeap.cs"
SHAPES = ["linked", "dictionary", "classes"]
RUNTIMES = ["dotnet", "dotnet8", "mono"]
KINDS = {"floor": [], "census": [], "full": ["--full"], "fork": ["--full", "--fork"]}
OPTIONS = {**KINDS, "gc": ["--full", "--gc"]}
MIB = 1 << 20
# Mono's log profiler takes too long beyond that.
MOST_OBJECTS_FOR_PEERS = 10_000_000


def ratio(ours: float, theirs: Optional[float], target: float) -> str:
    if theirs is None:
        return "-"
    return f"{ours / theirs:.3f}" + (" **miss**" if ours / theirs > target else "")


def bounded(size: float, limit_mib: int) -> str:
    return f"{size / MIB:.0f}" + (" **miss**" if size > limit_mib * MIB else "")


def shown(value: Optional[float], digits: int = 1) -> str:
    return "-" if value is None else f"{value:,.{digits}f}"


def collector(target: harness.Process, folder: Path, kind: str) -> Callable[[], Cost]:
    def collect() -> Cost:
        (folder / f"{kind}.heapdb").unlink(missing_ok=True)
        command = [harness.HEAPDB, "collect", "-p", target.pid, "-o", f"{kind}.heapdb", "--max-pause", "1h", *OPTIONS[kind]]
        return run_against(target, command, folder, **({"HEAPDB_BENCH_FLOOR": "1"} if kind == "floor" else {}))

    return collect


def measure_dotnet_8(heap: str, shape: str, objects: int, folder: Path, runs: int) -> None:
    with started("dotnet8", SAMPLE, [shape, objects], folder) as old, started("dotnet", SAMPLE, [shape, objects], folder) as new:
        costs = in_turns([collector(target, folder, kind) for kind in ("census", "full") for target in (old, new)], runs)
        (forced,) = in_turns([collector(old, folder, "gc")], runs)
    census, new_census, full, new_full = (cost.pause_ms for cost in costs)
    add_row("Pause on .NET 8", {
        "heap": heap,
        "`--full --gc`, ms": shown(forced.pause_ms),
        "census / on .NET 10 (1.25)": ratio(census, new_census, 1.25),
        "full / on .NET 10 (1.25)": ratio(full, new_full, 1.25),
    })


def measure_mono(heap: str, shape: str, objects: int, folder: Path, options: argparse.Namespace) -> None:
    with started("mono", SAMPLE, [shape, objects], folder, ["--profile=heapdb"]) as target:
        floor, census, full = in_turns([collector(target, folder, kind) for kind in KINDS if kind != "fork"], options.runs)
    heapshot = None
    if options.peers:
        # It takes a heapshot at each major collection.
        with started("mono", SAMPLE, [shape, objects], folder, ["--profile=log:heapshot,output=-peer.mlpd"]) as target:
            target.ask("reset")
            heapshot = statistics.median(int(target.ask("collect")) for _ in range(options.runs)) / 1e6
    add_row("Pause on Mono, ms", {
        "heap": heap,
        "floor": shown(floor.pause_ms),
        "census": shown(census.pause_ms),
        "full": shown(full.pause_ms),
        "heapshot": shown(heapshot, 0),
        "census / floor (1.25)": ratio(census.pause_ms, floor.pause_ms, 1.25),
        "full / floor (3)": ratio(full.pause_ms, floor.pause_ms, 3),
        "full / heapshot (0.2)": ratio(full.pause_ms, heapshot, 0.2),
        "MiB in the target (32)": bounded(full.target_bytes, 32),
    })


def copied_bytes(pid: int) -> int:
    """The pages of which the target and its forked child no longer share one copy."""
    try:
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
        return sum(proc_bytes(f"/proc/{child}/smaps_rollup", "Private_Dirty") for child in children.split())
    except OSError:
        return 0


def measure_busy_fork(heap: str, objects: int, folder: Path) -> None:
    with started("dotnet", SAMPLE, ["linked", objects], folder) as target:
        target.ask("work")
        time.sleep(1)
        resident = proc_bytes(f"/proc/{target.pid}/status", "VmRSS")
        recorder = threading.Thread(target=collector(target, folder, "fork"))
        recorder.start()
        copied = 0
        while recorder.is_alive():
            copied = max(copied, copied_bytes(target.pid))
            time.sleep(0.005)
    add_row("`--fork` under a target that allocates flat out and writes all over its old heap, MiB", {
        "heap": heap,
        "resident": shown(resident / MIB, 0),
        "copied": shown(copied / MIB, 0),
    })


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, nargs="+", default=[1, 10], help="heap sizes, in millions of objects")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--runtimes", nargs="+", choices=RUNTIMES, default=RUNTIMES)
    parser.add_argument("--runs", type=int, default=5, help="of each heapdb command")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = parser.parse_args()
    try:
        for millions in options.millions:
            for shape in options.shapes:
                heap, objects = f"{shape} {millions}M", millions * 10**6
                with tempfile.TemporaryDirectory(prefix="heapdb-bench-", dir=".") as name:
                    folder = Path(name).resolve()
                    print(f"measuring {heap}", file=sys.stderr, flush=True)
                    if "dotnet" in options.runtimes and shape == "linked":
                        measure_busy_fork(heap, objects, folder)
                    if "dotnet8" in options.runtimes and objects <= MOST_OBJECTS_FOR_PEERS:
                        measure_dotnet_8(heap, shape, objects, folder, options.runs)
                    if "mono" in options.runtimes and objects <= MOST_OBJECTS_FOR_PEERS:
                        measure_mono(heap, shape, objects, folder, options)
    finally:
        print_tables()


if __name__ == "__main__":
    main()

"""Measures a loaded web service's latency under gcdumps, under `diagnose`, and with no tool."""

import argparse
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import compile_sample, harness, run
from peers import gcdump_command, objects_in_gcdump
from steady_load import under_load
from tables import MIB, NOT_MEASURED, Results, add_results_option, shown

# isort: split
from storefront import Storefront  # on the path that `measure` adds

FILE = "diagnose.heapdb"
GCDUMP_TIMEOUT_SECONDS = 30  # its default
MOST_SNAPSHOTS = 16  # of `diagnose`


def take_gcdumps(pid: int, folder: Path, count: int, seconds: float) -> None:
    """At even intervals. On a large heap one may lose events and fail, after its pause."""
    start = time.monotonic()
    for number in range(count):
        time.sleep(max(0, start + seconds * number / count - time.monotonic()))
        try:
            run(gcdump_command(pid, f"{number}.gcdump", GCDUMP_TIMEOUT_SECONDS), folder)
        except RuntimeError as error:
            print(error, file=sys.stderr)


def diagnose(heapdb: harness.Heapdb, pid: int, snapshots: int) -> None:
    """Presses Ctrl-C after so many snapshots, and waits for the verdict."""
    with subprocess.Popen(
        [heapdb.program, "diagnose", "-p", str(pid), "-o", FILE],
        cwd=heapdb.folder,
        env=heapdb.environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as child:
        output = ""
        for line in child.stdout:
            output += line
            if re.match(rf"heapdb: \d+ of \d+ s: {snapshots} snapshot", line):
                child.send_signal(signal.SIGINT)
    if child.returncode:
        raise RuntimeError(f"diagnose failed: {output}")


def measure(service: Storefront, folder: Path, options: argparse.Namespace, results: Results):
    """A tool that outlasts its window makes the later ones as long. gcdump is likeliest to."""
    pid, heapdb = service.process.pid, harness.Heapdb(folder)
    rate, snapshots, window = options.rate, options.snapshots, options.window

    def add_row(tool: str, latencies: list[float], stored: str, objects: int | None) -> None:
        percentiles = statistics.quantiles(latencies, n=100)
        cells = {
            "tool": tool,
            "window, s": shown(len(latencies) / rate),
            "p50, ms": shown(percentiles[49] * 1e3, 1),
            "p99, ms": shown(percentiles[98] * 1e3, 1),
            "longest, ms": shown(max(latencies) * 1e3),
            "snapshots stored": stored,
            "objects in the last, millions": shown(objects and objects / 1e6, 1),
        }
        results.add("Latency of a loaded web service", cells)

    under_load(service, rate, options.warm_up)
    latencies = under_load(
        service, rate, window, lambda: take_gcdumps(pid, folder, snapshots, window)
    )
    files = sorted(folder.glob("*.gcdump"), key=lambda file: int(file.stem))
    objects = objects_in_gcdump(files[-1], folder) if files else None
    add_row("dotnet-gcdump", latencies, f"{len(files)} of {snapshots}", objects)

    # The load has stopped meanwhile, and taking it up again is no cost of a tool.
    under_load(service, rate, options.warm_up / 5)
    window = len(latencies) / rate
    latencies = under_load(service, rate, window, lambda: diagnose(heapdb, pid, snapshots))
    taken = heapdb.sql(FILE, "SELECT object_count, total_bytes FROM snapshots WHERE is_full")
    stored = f"{len(taken)} of {snapshots}"
    add_row("`heapdb diagnose`", latencies, stored, taken[-1]["object_count"])

    add_row("none", under_load(service, rate, len(latencies) / rate), NOT_MEASURED, None)
    print(f"The heap had {taken[-1]['total_bytes'] / MIB:,.0f} MiB.", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heap-mib", type=int, default=2048)
    parser.add_argument("--rate", type=int, default=500, help="requests a second")
    parser.add_argument("--warm-up", type=float, default=10, help="seconds, for the JIT")
    parser.add_argument("--snapshots", type=int, default=3, help="for each tool")
    parser.add_argument("--window", type=float, default=60, help="seconds, for each tool")
    add_results_option(parser)
    options = parser.parse_args()
    if min(options.heap_mib, options.rate, options.snapshots, options.window) < 1:
        parser.error("sizes, rates and counts start at 1")
    if options.snapshots > MOST_SNAPSHOTS:
        parser.error(f"diagnose takes {MOST_SNAPSHOTS} snapshots at most")
    results = Results(options.results)
    hook = compile_sample("dotnet", "programs/CustomerCache.cs", "-target:library")
    variables = {"DOTNET_STARTUP_HOOKS": str(hook), "CACHE_MIB": str(options.heap_mib)}
    with tempfile.TemporaryDirectory(prefix="heapdb-bench-", dir=".") as name:
        folder = Path(name).resolve()
        service = Storefront(
            lambda command, _: harness.Process(command, os.environ | variables, folder),
            ["dictionary"],
        )
        try:
            measure(service, folder, options, results)
        finally:
            service.process.kill()
            print(results.text)


if __name__ == "__main__":
    main()

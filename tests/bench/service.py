"""Measures what `record --alloc`, which also follows the sampled objects, costs a web service."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from measure import SETTLE_SECONDS, add_row, harness, print_tables
from overhead import recorded

# isort: split
import storefront  # on the path that `measure` adds

TURNS = int(sys.argv[1]) if len(sys.argv) > 1 else 30
# The JIT takes that long to settle.
WARM_UP_ROUNDS, ROUNDS = 100, 4
REQUESTS = ROUNDS * storefront.SHOPPERS * (storefront.ORDERS_PER_SHOPPER + 4)
TARGET = 0.02


def serve(service):
    """Returns the service's CPU time for a request, and the requests a second."""
    # What clock_getcpuclockid gives on Linux.
    clock = ~service.process.pid << 3 | 2
    cpu_start, start = time.clock_gettime(clock), time.perf_counter()
    for _ in range(ROUNDS):
        service.run_round()
    cpu, elapsed = time.clock_gettime(clock) - cpu_start, time.perf_counter() - start
    return cpu / REQUESTS, REQUESTS / elapsed


def take_turns(service, folder):
    """The first round after an attach pays for naming the code on its stacks, and is left out."""
    for _ in range(WARM_UP_ROUNDS):
        service.run_round()
    for _ in range(TURNS):
        time.sleep(SETTLE_SECONDS)
        service.run_round()
        alone = serve(service)
        with recorded(service.process, folder, "--alloc"):
            service.run_round()
            yield alone, serve(service)


def add_figure(name, pairs, scale, is_more_better):
    changes = [recorded_figure / alone - 1 for alone, recorded_figure in pairs]
    low, middle, high = statistics.quantiles(changes, n=4)
    is_miss = (-middle if is_more_better else middle) > TARGET
    add_row(
        "`record --alloc` on a loaded web service",
        {
            "figure": name,
            "alone": f"{statistics.median(alone for alone, _ in pairs) * scale:.0f}",
            "recorded": f"{statistics.median(figure for _, figure in pairs) * scale:.0f}",
            "median change (2%)": f"{middle:+.1%}" + (" **miss**" if is_miss else ""),
            "middle half of the turns": f"{low:+.1%} to {high:+.1%}",
        },
    )


def main():
    with tempfile.TemporaryDirectory(prefix="heapdb-bench-", dir=".") as name:
        folder = Path(name).resolve()
        service = storefront.Storefront(
            lambda command, _: harness.Process(command, os.environ, folder), ["dictionary"]
        )
        try:
            turns = list(take_turns(service, folder))
        finally:
            service.process.kill()
    add_figure("CPU time, µs a request", [(a[0], b[0]) for a, b in turns], 1e6, False)
    add_figure("requests a second", [(a[1], b[1]) for a, b in turns], 1, True)
    print_tables()


if __name__ == "__main__":
    main()

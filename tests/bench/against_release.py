"""Measures this build beside the release and the peers, on one process for each heap."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from analysis_costs import measure_answers, measure_dominators, measure_leaks
from heaps import RUNTIMES, SHAPES, Heap, Side
from measure import harness
from peers import MOST_OBJECTS_IN_GCDUMP, measure_dump, measure_gcdump
from release import build_release
from snapshot_costs import (
    add_dump_row,
    add_gcdump_row,
    add_reading_row,
    add_snapshot_rows,
    take_snapshots,
)
from tables import Results, add_results_option

PARTS = ["snapshots", "gcdump", "dump", "answers", "leaks", "dominators"]
PARTS_WITH_SNAPSHOTS = {"snapshots", "gcdump", "dump", "answers"}


class Run:
    def __init__(self, options: argparse.Namespace):
        self.options = options
        self.parts = set(options.parts)
        self.results = Results(options.results)
        self.release_build = build_release()
        self.failures: list[str] = []

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """A command that fails, or a target that ends, costs only this step's rows."""
        start = time.monotonic()
        try:
            yield
        except (RuntimeError, AssertionError) as error:
            self.failures.append(name)
            print(error, file=sys.stderr)
        print(f"{name}: {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)

    @contextmanager
    def sides(self) -> Iterator[tuple[Side, Side]]:
        """This build and the release, with no files yet."""
        with tempfile.TemporaryDirectory(prefix="heapdb-bench-", dir=".") as name:
            folder = Path(name).resolve()
            yield (
                Side(harness.HEAPDB.parent, folder / "ours"),
                Side(self.release_build, folder / "release"),
            )

    def measure_snapshots(
        self, heap: Heap, target: harness.Process, ours: Side, release: Side
    ) -> None:
        """The other parts compare with these snapshots, or read them."""
        results, runs = self.results, self.options.runs
        taken = take_snapshots(heap, target, ours, release, runs)
        add_snapshot_rows(results, heap, taken)
        add_reading_row(results, heap, taken, ours, runs)
        if "answers" in self.parts:
            with self.step(f"  {heap.name}, answers"):
                measure_answers(results, heap, taken, ours, release, self.options.analysis_runs)
        suits_peers = heap.millions * 10**6 <= MOST_OBJECTS_IN_GCDUMP
        if "dump" in self.parts and suits_peers:
            with self.step(f"  {heap.name}, dump"):
                add_dump_row(results, heap, taken, measure_dump(target, ours.folder))
        if "gcdump" in self.parts and suits_peers:
            with self.step(f"  {heap.name}, gcdump"):
                gcdump = measure_gcdump(target, ours.folder, taken.objects)
                add_gcdump_row(results, heap, taken, gcdump or "did not finish")
        elif "gcdump" in self.parts:
            add_gcdump_row(results, heap, taken, "stops at 10M objects")

    def measure_heap(self, heap: Heap) -> None:
        with self.sides() as (ours, release), heap.started(ours.folder) as target:
            if self.parts & PARTS_WITH_SNAPSHOTS:
                self.measure_snapshots(heap, target, ours, release)
            if "leaks" in self.parts:
                with self.step(f"  {heap.name}, leaks"):
                    measure_leaks(self.results, heap, target, ours, self.options.analysis_runs)

    def measure_size(self, millions: float, runtimes: list[str]) -> None:
        shapes = self.options.shapes if self.parts != {"dominators"} else []
        for heap in (Heap(shape, millions, runtime) for runtime in runtimes for shape in shapes):
            if heap.can_run:
                with self.step(heap.name):
                    self.measure_heap(heap)
        if "dominators" in self.parts:
            with self.step(f"dominators {millions:g}M"), self.sides() as sides:
                measure_dominators(self.results, millions, *sides, self.options.analysis_runs)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_list = partial(parser.add_argument, nargs="+")
    add_list("--millions", type=float, default=[10, 100], help="of objects")
    add_list("--shapes", choices=SHAPES, default=list(SHAPES))
    add_list(
        "--runtimes",
        choices=RUNTIMES,
        default=list(RUNTIMES),
        help="the first at every size, and the others at the first size",
    )
    add_list("--parts", choices=PARTS, default=PARTS)
    parser.add_argument("--runs", type=int, default=3, help="of each kind of snapshot")
    parser.add_argument("--analysis-runs", type=int, default=1, help="of each analysis")
    add_results_option(parser)
    options = parser.parse_args()
    if min(options.runs, options.analysis_runs, *options.millions) <= 0:
        parser.error("sizes and runs must be above 0")
    return options


def main() -> None:
    options = read_options()
    run = Run(options)
    first_size, *other_sizes = options.millions
    try:
        run.measure_size(first_size, options.runtimes)
        for millions in other_sizes:
            run.measure_size(millions, options.runtimes[:1])
    finally:
        print(run.results.text)
    if run.failures:
        sys.exit("not measured: " + "; ".join(name.strip() for name in run.failures))


if __name__ == "__main__":
    main()

"""Measures this build beside the last release, in turns, for doc/performance.md."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measure import Cost, add_row, harness, in_turns, print_tables, run, run_against, started

RELEASE = "d85564f"
SOURCE = Path(__file__).resolve().parents[2]
BUILD = harness.HEAPDB.parent
SHAPES = {"linked": "BigHeap.*", "dictionary": "BigHeap.*", "classes": "Kinds.Kind7"}  # for `paths`
RUNTIMES = {"dotnet": ".NET 10", "dotnet11": ".NET 11", "dotnet8": ".NET 8"}
PARTS = ["answers", "pauses", "leaks", "dominators"]
GROUP_BY = "SELECT class, count(*), sum(size) FROM objects GROUP BY 1"
BYTES_AN_OBJECT = 28
SERIES_LENGTH = 8


def build_release() -> Path:
    """Its build folder, which is made once."""
    folder = BUILD / f"release-{RELEASE}"
    if (folder / "done").exists():
        return folder / "build"
    archive = shutil.which("git") and subprocess.run(
        ["git", "-C", SOURCE, "archive", RELEASE], capture_output=True, check=False
    )
    if not archive or archive.returncode:
        sys.exit(f"git finds no commit {RELEASE}, the release; run this in a full clone")
    print(f"building the release in {folder}", file=sys.stderr, flush=True)
    (folder / "build").mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    make = f"make -j{os.cpu_count()}"  # with one goal at a time, as two would race
    steps = f"./autogen.sh && cd build && ../configure && {make} && {make} analysis-bench"
    with (folder / "log").open("w") as log:
        result = subprocess.run(
            ["sh", "-c", steps], cwd=folder, stdout=log, stderr=log, check=False
        )
    if result.returncode:
        sys.exit(f"the release does not build; see {folder / 'log'}")
    (folder / "done").touch()
    return folder / "build"


@dataclass
class Side:
    """A build, and the folder of its files and its cache."""

    build: Path
    folder: Path

    def ask(self, *arguments: str) -> Cost:
        return run([self.build / "heapdb", *arguments], self.folder)

    def collect(self, target: harness.Process, file: str, *options: str, **variables: str) -> Cost:
        command = [self.build / "heapdb", "collect", "-p", target.pid, "--max-pause", "1h"]
        return run_against(target, [*command, "-o", file, *options], self.folder, **variables)

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()


@dataclass
class Bench:
    release: Side
    current: Side
    rounds: int

    def on_both(self, steps: Callable[[Side], list[Cost]]) -> tuple[list[Cost], list[Cost]]:
        """The release's costs and ours, step by step. Each round starts with no file or cache."""
        sides = (self.release, self.current)
        rounds: tuple[list[list[Cost]], ...] = ([], [])
        for _ in range(self.rounds):
            for side, costs in zip(sides, rounds, strict=True):
                side.clear()
                costs.append(steps(side))
        old, new = ([summary(step) for step in zip(*costs, strict=True)] for costs in rounds)
        return old, new


def summary(costs: tuple[Cost, ...]) -> Cost:
    (cost,) = in_turns([iter(costs).__next__], len(costs))
    return cost


def judged(value: float, target: float, digits: int = 2) -> str:
    return f"{value:.{digits}f}" + (" **miss**" if value > target else "")


def beside(ours: float, theirs: float, target: float, digits: int = 2) -> str:
    return f"{ours:.{digits}f} / {theirs:.{digits}f} = {judged(ours / theirs, target)}"


def measure_answers(
    bench: Bench, heap: str, target: harness.Process, shape: str, count: int
) -> None:
    def steps(side: Side) -> list[Cost]:
        return [
            side.collect(target, "full.heapdb", "--full"),
            side.ask("retained", "full.heapdb"),
            side.ask("paths", "full.heapdb", "--class", SHAPES[shape]),
            side.ask("sql", "full.heapdb", GROUP_BY),
        ]

    old, new = bench.on_both(steps)
    (old_collect, old_retained, old_paths, old_sql), (collect, retained, paths, sql) = old, new
    add_row(
        "Time, as this build / the release",
        {
            "heap": heap,
            "`collect --full`, s": f"{collect.seconds:.2f} / {old_collect.seconds:.2f}",
            "with the first `retained`, s (0.33)": beside(
                collect.seconds + retained.seconds,
                old_collect.seconds + old_retained.seconds,
                1 / 3,
            ),
            "`paths` after that, s (0.1)": beside(paths.seconds, old_paths.seconds, 0.1),
            "`GROUP BY`, ns a row (0.25)": beside(
                sql.seconds * 1e9 / count, old_sql.seconds * 1e9 / count, 0.25, 0
            ),
        },
    )
    add_row(
        "Peak memory",
        {
            "heap": heap,
            "`retained`, bytes an object (28)": judged(
                retained.own_bytes / count, BYTES_AN_OBJECT, 0
            ),
            "the release's": f"{old_retained.own_bytes / count:.0f}",
            "`paths` after that (28)": judged(paths.own_bytes / count, BYTES_AN_OBJECT, 0),
            "the release's `paths`": f"{old_paths.own_bytes / count:.0f}",
            "in the target, MiB (32)": judged(collect.target_bytes / 2**20, 32, 0),
            "recorder, MiB (256)": judged(collect.own_bytes / 2**20, 256, 0),
        },
    )


def measure_pauses(bench: Bench, heap: str, target: harness.Process) -> None:
    def steps(side: Side) -> list[Cost]:
        costs = [
            side.collect(target, "census.heapdb"),
            side.collect(target, "full.heapdb", "--full"),
        ]
        if side is bench.current:
            costs.append(side.collect(target, "floor.heapdb", HEAPDB_BENCH_FLOOR="1"))
        return costs

    (old_census, old_full), (census, full, floor) = (
        [cost.pause_ms for cost in costs] for costs in bench.on_both(steps)
    )
    add_row(
        "Pause, ms",
        {
            "heap": heap,
            "full / the release's (0.67)": beside(full, old_full, 2 / 3, 0),
            "full / floor (1.25)": beside(full, floor, 1.25, 0),
            "census / the release's": f"{census:.0f} / {old_census:.0f}",
            "census / floor (0.4)": beside(census, floor, 0.4, 0),
        },
    )


def measure_leaks(bench: Bench, heap: str, target: harness.Process, count: int) -> None:
    """The release is not run: the target compares `leaks` with storing."""
    side, stored, costs = bench.current, [], []
    for _ in range(bench.rounds):
        side.clear()
        collect = ["collect", "-p", str(target.pid), "--max-pause", "1h", "--full"]
        series = [side.ask(*collect, "-o", "series.heapdb") for _ in range(SERIES_LENGTH)]
        stored.append(sum(cost.seconds for cost in series))
        costs.append(side.ask("leaks", "series.heapdb"))
    leaks = summary(tuple(costs))
    add_row(
        "`leaks` over eight snapshots",
        {
            "heap": heap,
            "`leaks` / storing them, s (1)": beside(leaks.seconds, statistics.median(stored), 1),
            "bytes an object (28)": judged(leaks.own_bytes / count, BYTES_AN_OBJECT, 0),
        },
    )


def measure_dominators(bench: Bench, millions: int) -> None:
    def steps(side: Side) -> list[Cost]:
        run([side.build / "analysis-bench", side.folder, millions * 10**6, "random"], side.folder)
        row = (side.folder / "output").read_text().splitlines()[-1]
        _shape, _objects, cpu_ns, bytes_an_object, *_ = row.split()
        return [Cost(float(cpu_ns) / 1e9, float(bytes_an_object))]

    (old,), (new,) = bench.on_both(steps)
    add_row(
        "Dominators of a random graph with 2.5 references an object",
        {
            "objects": f"{millions}M",
            "CPU ns an object / the release's (0.33)": beside(
                new.seconds * 1e9, old.seconds * 1e9, 1 / 3, 0
            ),
            "bytes an object (28)": judged(new.own_bytes, BYTES_AN_OBJECT, 0),
            "the release's": f"{old.own_bytes:.0f}",
        },
    )


def measure_heap(
    bench: Bench, runtime: str, shape: str, millions: int, options: argparse.Namespace
) -> None:
    parts = set(options.parts) - {"dominators"}
    if millions not in options.millions:
        parts &= {"leaks"}
    if millions not in options.leaks_millions:
        parts -= {"leaks"}
    if not parts:
        return
    heap = f"{shape} {millions}M, {RUNTIMES[runtime]}" + (
        ", Server GC" if options.server_gc else ""
    )
    print(f"measuring {heap}", file=sys.stderr, flush=True)
    count = millions * 10**6
    with started(
        runtime, "programs/BigHeap.cs", [shape, count], bench.current.folder.parent
    ) as target:
        if "answers" in parts:
            measure_answers(bench, heap, target, shape, count)
        if "pauses" in parts:
            measure_pauses(bench, heap, target)
        if "leaks" in parts:
            measure_leaks(bench, heap, target, count)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add_list = partial(parser.add_argument, nargs="+")
    add_list("--millions", type=int, default=[10], help="heap sizes, in millions of objects")
    add_list("--leaks-millions", type=int, help="the same for `leaks`, if they differ")
    add_list("--shapes", choices=SHAPES, default=list(SHAPES))
    add_list("--runtimes", choices=RUNTIMES, default=["dotnet"])
    add_list("--parts", choices=PARTS, default=PARTS)
    parser.add_argument("--server-gc", action="store_true")
    parser.add_argument("--runs", type=int, default=3, help="rounds, of which the median counts")
    options = parser.parse_args()
    options.leaks_millions = options.leaks_millions or options.millions
    if min(options.runs, *options.millions, *options.leaks_millions) < 1:
        parser.error("sizes and runs start at 1")
    return options


def main() -> None:
    options = read_options()
    release = build_release()
    if options.server_gc:
        os.environ.update(harness.SERVER_GC)
    with tempfile.TemporaryDirectory(prefix="heapdb-bench-", dir=".") as name:
        folder = Path(name).resolve()
        bench = Bench(
            Side(release, folder / "release"), Side(BUILD, folder / "current"), options.runs
        )
        try:
            for millions in sorted({*options.millions, *options.leaks_millions}):
                for runtime in options.runtimes:
                    for shape in options.shapes:
                        measure_heap(bench, runtime, shape, millions, options)
                if "dominators" in options.parts and millions in options.millions:
                    measure_dominators(bench, millions)
        finally:
            print_tables()


if __name__ == "__main__":
    main()

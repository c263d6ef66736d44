"""What a snapshot costs the target, beside the floor, the release and the peers."""

from dataclasses import dataclass

from heaps import Heap, Side
from measure import Cost, harness, in_turns
from peers import Gcdump
from tables import MIB, Results, judged, ratio, shown

FULL_FILE, CENSUS_FILE, FORK_FILE = "full.heapdb", "census.heapdb", "fork.heapdb"


@dataclass
class Snapshots:
    census: Cost
    full: Cost
    released_full: Cost
    fork_ms: float | None  # None where heapdb had no room to fork
    floor_ms: float | None
    objects: int
    references: int
    file_bytes: int


def take_snapshots(
    heap: Heap, target: harness.Process, ours: Side, release: Side, runs: int
) -> Snapshots:
    """Leaves each side's last full snapshot in FULL_FILE."""
    takes = [
        lambda: ours.collect(target, CENSUS_FILE),
        lambda: ours.collect(target, FULL_FILE, "--full"),
        lambda: release.collect(target, FULL_FILE, "--full"),
        lambda: ours.collect(target, FORK_FILE, "--full", "--fork"),
    ]
    if heap.has_floor:
        takes.append(lambda: ours.collect(target, "floor.heapdb", HEAPDB_BENCH_FLOOR="1"))
    census, full, released_full, fork, *floor = in_turns(takes, runs)
    has_forked = ours.last_snapshot(FORK_FILE, "method") == ["fork"]
    return Snapshots(
        census,
        full,
        released_full,
        fork.pause_ms if has_forked else None,
        floor[0].pause_ms if floor else None,
        *ours.counts(FULL_FILE),
        (ours.folder / FULL_FILE).stat().st_size,
    )


def add_snapshot_rows(results: Results, heap: Heap, taken: Snapshots) -> None:
    census, full, released = (
        taken.census.pause_ms,
        taken.full.pause_ms,
        taken.released_full.pause_ms,
    )
    floor = taken.floor_ms
    results.add(
        "Pause, ms",
        {
            "heap": heap.name,
            "floor": shown(floor),
            "census": shown(census),
            "full": shown(full),
            "the release's full": shown(released),
            "`--fork`": shown(taken.fork_ms, 1),
            "census / floor (0.4)": ratio(census, floor, 0.4),
            "full / floor (1.25)": ratio(full, floor, 1.25),
            "full / the release's (0.67)": ratio(full, released, 2 / 3),
        },
    )
    results.add(
        "Size of a full snapshot",
        {
            "heap": heap.name,
            "objects, millions": shown(taken.objects / 1e6, 1),
            "references an object": shown(taken.references / taken.objects, 1),
            "memory in the target, MiB (32)": judged(taken.full.target_bytes / MIB, 32),
            "in the recorder, MiB (256)": judged(taken.full.own_bytes / MIB, 256),
            "file, MiB": shown(taken.file_bytes / MIB, 1),
        },
    )


def add_reading_row(results: Results, heap: Heap, taken: Snapshots, ours: Side, runs: int) -> None:
    report, diff = in_turns(
        [lambda: ours.ask("report", FULL_FILE), lambda: ours.ask("diff", CENSUS_FILE, FULL_FILE)],
        runs,
    )
    results.add(
        "Time to a per-class report, ms",
        {
            "heap": heap.name,
            "`collect`, a census": shown(taken.census.seconds * 1e3),
            "`report`": shown(report.seconds * 1e3),
            "`diff`": shown(diff.seconds * 1e3),
        },
    )


def add_gcdump_row(results: Results, heap: Heap, taken: Snapshots, gcdump: Gcdump | str) -> None:
    """In place of the measurement, `gcdump` may say why there is none."""
    columns = {
        "pause, ms": lambda: shown(gcdump.cost.pause_ms),
        "full / that (0.1)": lambda: ratio(taken.full.pause_ms, gcdump.cost.pause_ms, 0.1),
        "`--fork` / that (0.01)": lambda: ratio(taken.fork_ms, gcdump.cost.pause_ms, 0.01),
        "to a report, s": lambda: shown(gcdump.cost.seconds, 1),
        "census / that (0.1)": lambda: ratio(taken.census.seconds, gcdump.cost.seconds, 0.1),
        "in the target, MiB": lambda: shown(gcdump.cost.target_bytes / MIB),
        "in the tool, MiB": lambda: shown(gcdump.cost.own_bytes / MIB),
        "file, MiB": lambda: shown(gcdump.file_bytes / MIB),
        "ours / that (0.33)": lambda: ratio(taken.file_bytes, gcdump.file_bytes, 1 / 3),
    }
    if isinstance(gcdump, str):
        cells = dict.fromkeys(columns, shown(None)) | {"pause, ms": gcdump}
    else:
        cells = {column: cell() for column, cell in columns.items()}
    results.add("Beside dotnet-gcdump", {"heap": heap.name, **cells})


def add_dump_row(results: Results, heap: Heap, taken: Snapshots, dump: Cost) -> None:
    results.add(
        "Beside dotnet-dump",
        {
            "heap": heap.name,
            "pause, ms": shown(dump.pause_ms),
            "to a report, s": shown(dump.seconds, 1),
            "census / that (0.1)": ratio(taken.census.seconds, dump.seconds, 0.1),
            "in the target, MiB": shown(dump.target_bytes / MIB),
        },
    )

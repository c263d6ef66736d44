"""What the answers cost: `retained`, `paths`, SQL, `leaks` and dominators."""

import json
from functools import partial

from heaps import SHAPES, Heap, Side
from measure import Cost, harness, in_turns, run
from snapshot_costs import FULL_FILE, Snapshots
from tables import Results, beside, judged, shown

GROUP_BY = "SELECT class, count(*), sum(size) FROM objects GROUP BY 1"
SERIES_FILE, SERIES_LENGTH = "series.heapdb", 8
BYTES_AN_OBJECT = 28
MOST_REFERENCES_AN_OBJECT = 2.5  # beyond which that target does not hold


def bytes_an_object(cost: Cost, objects: int, references: int) -> str:
    if references > objects * MOST_REFERENCES_AN_OBJECT:
        return f"{shown(cost.own_bytes / objects)} (no target)"
    return judged(cost.own_bytes / objects, BYTES_AN_OBJECT)


def first_retained(side: Side) -> Cost:
    side.forget_analyses()
    return side.ask("retained", FULL_FILE)


def measure_answers(
    results: Results, heap: Heap, taken: Snapshots, ours: Side, release: Side, runs: int
) -> None:
    def on_both(step) -> list[Cost]:
        return in_turns([partial(step, ours), partial(step, release)], runs)

    retained, old_retained = on_both(first_retained)
    paths, old_paths = on_both(
        lambda side: side.ask("paths", FULL_FILE, "--class", SHAPES[heap.shape])
    )
    query, old_query = on_both(lambda side: side.ask("sql", FULL_FILE, GROUP_BY))
    stored, old_stored = taken.full.seconds, taken.released_full.seconds
    objects, references = taken.objects, taken.references
    # On .NET 8 the release collects the garbage first, and so may have fewer rows.
    old_objects, _ = release.counts(FULL_FILE)
    results.add(
        "Time, as this build / the release",
        {
            "heap": heap.name,
            "`collect --full`, s": f"{stored:.2f} / {old_stored:.2f}",
            "with the first `retained`, s (0.33)": beside(
                stored + retained.seconds, old_stored + old_retained.seconds, 1 / 3
            ),
            "`paths` after that, s (0.1)": beside(paths.seconds, old_paths.seconds, 0.1),
            "`GROUP BY`, ns a row (0.25)": beside(
                query.seconds * 1e9 / objects, old_query.seconds * 1e9 / old_objects, 0.25, 0
            ),
        },
    )
    results.add(
        "Peak resident memory, bytes an object",
        {
            "heap": heap.name,
            "`retained` (28)": bytes_an_object(retained, objects, references),
            "the release's `retained`": shown(old_retained.own_bytes / old_objects),
            "`paths` after that (28)": bytes_an_object(paths, objects, references),
            "the release's `paths`": shown(old_paths.own_bytes / old_objects),
        },
    )


def measure_leaks(
    results: Results, heap: Heap, target: harness.Process, ours: Side, runs: int
) -> None:
    """Grows the target's heap. The release is not run, as the target is the time of storing."""

    def leaks() -> Cost:
        ours.forget_analyses()
        return ours.ask("leaks", SERIES_FILE, "--format", "json")

    collect = ["collect", "-p", target.pid, "--max-pause", "1h", "--full", "-o", SERIES_FILE]
    storing = ours.ask(*collect).seconds
    for _ in range(SERIES_LENGTH - 1):
        target.ask("grow")
        storing += ours.ask(*collect).seconds
    (cost,) = in_turns([leaks], runs)
    output = ours.last_output()
    suspects, _ = json.JSONDecoder().raw_decode(output, output.index("["))
    if not suspects:
        raise RuntimeError("`leaks` found nothing in a heap that grows")
    results.add(
        "`leaks` over eight snapshots",
        {
            "heap": heap.name,
            "`leaks` / storing them, s (1)": beside(cost.seconds, storing, 1, 1),
            "peak bytes an object (28)": bytes_an_object(cost, *ours.counts(SERIES_FILE)),
        },
    )


def measure_dominators(
    results: Results, millions: float, ours: Side, release: Side, runs: int
) -> None:
    def cost_of_an_object(side: Side) -> Cost:
        command = [side.build / "analysis-bench", side.folder, round(millions * 10**6), "random"]
        run(command, side.folder)
        row = side.last_output().splitlines()[-1].split()
        _shape, _objects, cpu_ns, peak_bytes, _cached_ns = row[:5]
        # The release gives no wall time. It has one thread, so its CPU time stands for that.
        wall_ns = cpu_ns if side is release else row[5]
        return Cost(float(wall_ns) / 1e9, float(peak_bytes))

    new, old = in_turns([partial(cost_of_an_object, side) for side in (ours, release)], runs)
    results.add(
        "Dominators of a random graph",
        {
            "objects": f"{millions:g}M",
            "wall time, ns an object, as this build / the release (0.33)": beside(
                new.seconds * 1e9, old.seconds * 1e9, 1 / 3, 0
            ),
            "peak bytes an object (28)": judged(new.own_bytes, BYTES_AN_OBJECT),
            "the release's": shown(old.own_bytes),
        },
    )

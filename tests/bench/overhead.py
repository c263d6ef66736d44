"""Measures how much `record --alloc` and `--every-gc` slow a program that does little but allocate."""
import json
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Dict, Iterator

from measure import add_row, harness, print_tables, started
from runtimes import CORECLR

TURNS = 5
FILE = "overhead.heapdb"


@contextmanager
def recorded(target: harness.Process, folder: Path, *options: str) -> Iterator[None]:
    (folder / FILE).unlink(missing_ok=True)
    command = [harness.HEAPDB, "record", "-p", target.pid, "-o", FILE, "--interval", "0", *options]
    recorder = harness.Process(command, None, folder, stderr=subprocess.STDOUT)
    while "recording" not in recorder.read_line():
        pass
    yield
    recorder.popen.send_signal(signal.SIGTERM)
    assert recorder.wait() == 0


def measure_coreclr_sampling(runtime: str, folder: Path) -> None:
    alone, sampled = [], []
    with started(runtime, "programs/Allocating.cs", [], folder) as target:
        for _ in range(TURNS):
            alone.append(float(target.ask("60")))
            with recorded(target, folder, "--alloc"):
                sampled.append(float(target.ask("60")))
    add_row("`record --alloc` on CoreCLR, ns an object", {
        "runtime": {"dotnet": ".NET 10"}.get(runtime, runtime.replace("dotnet", ".NET ")),
        "alone": f"{min(alone):.2f}",
        "sampled": f"{min(sampled):.2f}",
        "slowdown (5%)": f"{min(sampled) / min(alone) - 1:.1%}" + (" **miss**" if min(sampled) > 1.05 * min(alone) else ""),
    })


def measure_mono_sampling(folder: Path) -> None:
    def time_with(*options: str) -> float:
        with started("mono", "programs/Allocating.cs", [], folder, options) as target:
            return float(target.ask("5"))

    alone, idle = time_with(), time_with("--profile=heapdb")
    # A file of our own: the profiler, perhaps run as root, is not trusted with a shared device.
    log = time_with("--profile=log:alloc,output=allocations.mlpd")
    (folder / "allocations.mlpd").unlink()
    with started("mono", "programs/Allocating.cs", [], folder, ["--profile=heapdb:alloc"]) as target:
        with recorded(target, folder, "--alloc"):
            sampled = float(target.ask("5"))
    with started("mono", "programs/Allocating.cs", [], folder, ["--profile=heapdb"]) as target:
        with recorded(target, folder, "--every-gc"):
            counted = float(target.ask("5"))
    share = (sampled - alone) / (log - alone)
    add_row("Mono, ns an object", {
        "no agent": f"{alone:.1f}",
        "idle agent": f"{idle:.1f}",
        "`--every-gc`": f"{counted:.1f}",
        "`--alloc`": f"{sampled:.1f}",
        "log profiler": f"{log:.0f}",
        "our overhead / its (0.05)": f"{share:.3f}" + (" **miss**" if share > 0.05 else ""),
    })


def measure_every_gc(name: str, old_objects: int, folder: Path) -> None:
    def serve() -> Dict[str, int]:
        words = target.ask("3000000").split()
        return dict(zip(words[::2], map(int, words[1::2])))

    with started("dotnet", "programs/Churning.cs", [old_objects, old_objects // 5000], folder) as target:
        alone = min(serve()["elapsed_us"] for _ in range(TURNS))
        with recorded(target, folder, "--every-gc"):
            counted = min(serve()["elapsed_us"] for _ in range(TURNS))
    query = "select pause_ns, total_freed_count freed_count from snapshots order by snapshot_id"
    output = subprocess.run([harness.HEAPDB, "sql", "--format", "json", folder / FILE, query], capture_output=True, check=True)
    first, *rest = json.loads(output.stdout)
    typical = sorted(rest, key=lambda row: row["pause_ns"])[len(rest) // 2]
    add_row("`record --every-gc` on .NET 10", {
        "old objects": name,
        "first collection, ms": f"{first['pause_ns'] / 1e6:.1f}",
        "median added pause, ms": f"{typical['pause_ns'] / 1e6:.2f}",
        "ns a young object": f"{typical['pause_ns'] / typical['freed_count']:.1f}",
        "slowdown": f"{counted / alone - 1:.0%}",
        "file bytes a collection": f"{(folder / FILE).stat().st_size / len(rest):.0f}",
    })


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="heapdb-bench-", dir=".") as name:
        folder = Path(name).resolve()
        try:
            measure_every_gc("none", 0, folder)
            measure_every_gc("10M", 10_000_000, folder)
            for runtime in CORECLR:
                measure_coreclr_sampling(runtime, folder)
            measure_mono_sampling(folder)
        finally:
            print_tables()


if __name__ == "__main__":
    main()

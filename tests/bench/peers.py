"""What dotnet-gcdump and dotnet-dump cost on a heap."""

import re
from dataclasses import dataclass
from pathlib import Path

from measure import Cost, harness, program, run, run_against

# It leaves the objects beyond these out of its file.
MOST_OBJECTS_IN_GCDUMP = 10_000_000


@dataclass
class Gcdump:
    cost: Cost
    file_bytes: int


def gcdump_command(pid: int, file: str, timeout: int) -> list[object]:
    return [program("dotnet-gcdump"), "collect", "-p", pid, "-o", file, "-t", timeout]


def objects_in_gcdump(file: Path, folder: Path) -> int:
    run([program("dotnet-gcdump"), "report", file], folder)
    found = re.search(r"([\d,]+)\s+GC Heap objects", (folder / "output").read_text())
    return int(found[1].replace(",", ""))


def measure_gcdump(target: harness.Process, folder: Path, objects: int) -> Gcdump | None:
    """It sometimes never sees the end of its collection, and then waits for its timeout."""
    file, timeout = folder / "peer.gcdump", 10 + objects // 400_000
    for _ in range(2):
        file.unlink(missing_ok=True)
        try:
            cost = run_against(target, gcdump_command(target.pid, file.name, timeout), folder)
        except RuntimeError:
            continue
        if cost.seconds < timeout:
            cost.seconds += run([program("dotnet-gcdump"), "report", file], folder).seconds
            return Gcdump(cost, file.stat().st_size)
    return None


def measure_dump(target: harness.Process, folder: Path) -> Cost:
    tool = program("dotnet-dump")
    collect = [tool, "collect", "-p", target.pid, "--type", "Heap", "-o", "core"]
    cost = run_against(target, collect, folder)
    analyze = [tool, "analyze", "core", "-c", "dumpheap -stat", "-c", "exit"]
    cost.seconds += run(analyze, folder).seconds
    (folder / "core").unlink()
    return cost

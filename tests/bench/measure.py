"""Running a command against a target, and measuring what it costs both."""
import os
import re
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Callable, Dict, Iterator, List, Sequence

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import harness  # noqa: E402
from runtimes import compile_sample, program, runtime_environment  # noqa: E402

harness.PATIENCE = 1800
# Long enough for the runtime to let the last agent go.
SETTLE_SECONDS = 0.5


@dataclass
class Cost:
    seconds: float
    own_bytes: float  # the command's peak resident memory
    pause_ms: float = 0  # the longest gap in the target's heartbeat, which is 1 ms or more at rest
    target_bytes: float = 0  # how far the target's resident memory rose


def run(command: Sequence[object], folder: Path, **variables: str) -> Cost:
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache"), **variables}
    with open(folder / "output", "wb") as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        # A command is timed to its last output: `collect` then still waits for the agent to leave.
        answered = None
        while text := child.stdout.read1():
            answered = time.perf_counter()
            output.write(text)
        _, status, usage = os.wait4(child.pid, 0)
    seconds = (answered or time.perf_counter()) - start
    child.returncode = status
    if status:
        raise RuntimeError(f"{command} failed: {(folder / 'output').read_text()[-500:]}")
    return Cost(seconds, usage.ru_maxrss << 10)


def proc_bytes(path: str, key: str) -> int:
    found = re.search(rf"^{key}:\s*(\d+)", Path(path).read_text(), re.MULTILINE)
    return int(found[1]) << 10 if found else 0


def run_against(target: harness.Process, command: Sequence[object], folder: Path, **variables: str) -> Cost:
    time.sleep(SETTLE_SECONDS)
    target.ask("reset")
    Path(f"/proc/{target.pid}/clear_refs").write_text("5")
    before = proc_bytes(f"/proc/{target.pid}/status", "VmRSS")
    cost = run(command, folder, **variables)
    answer = target.ask("pause")
    while answer.startswith("[createdump]"):
        answer = target.read_line()
    cost.pause_ms = int(answer) / 1e6
    cost.target_bytes = proc_bytes(f"/proc/{target.pid}/status", "VmHWM") - before
    return cost


def in_turns(measures: Sequence[Callable[[], Cost]], runs: int) -> List[Cost]:
    """The median times and the greatest memory of each. They take turns, as the machine's speed drifts."""
    turns = [[astuple(measure()) for measure in measures] for _ in range(runs)]
    columns = (zip(*costs) for costs in zip(*turns))
    return [
        Cost(statistics.median(seconds), max(own_bytes), statistics.median(pause_ms), max(target_bytes))
        for seconds, own_bytes, pause_ms, target_bytes in columns
    ]


@contextmanager
def started(
    runtime: str, sample: str, arguments: Sequence[object], folder: Path, options: Sequence[str] = ()
) -> Iterator[harness.Process]:
    command = [program(runtime), *options, compile_sample(runtime, sample), *arguments]
    target = harness.Process(command, {**os.environ, **runtime_environment(runtime)}, folder)
    try:
        assert target.read_line() == "ready"
        yield target
    finally:
        target.kill()


tables: Dict[str, List[Dict[str, str]]] = {}


def add_row(table: str, cells: Dict[str, str]) -> None:
    tables.setdefault(table, []).append(cells)


def print_tables() -> None:
    for title, rows in tables.items():
        print(f"\n### {title}\n\n| {' | '.join(rows[0])} |\n|---|{'--:|' * (len(rows[0]) - 1)}")
        for row in rows:
            print(f"| {' | '.join(row.values())} |")

#!/usr/bin/python3
"""Measures how much `record --alloc` slows a CoreCLR program that does nothing but allocate."""
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from harness import HEAPDB, Process
from runtimes import CORECLR, runtime_environment, sample_command

TURNS = 5


def time_turns(runtime: str, folder: str) -> tuple[float, float]:
    """The best nanoseconds an object without and with a recorder, which take turns on one process."""
    environment = {**os.environ, **runtime_environment(runtime)}
    target = Process(sample_command(runtime, "testing/Allocating.cs"), environment, folder)
    target.read_line()
    alone, recorded = [], []
    for _ in range(TURNS):
        alone.append(float(target.ask("run")))
        command = [HEAPDB, "record", "-p", target.pid, "--alloc"]
        recorder = Process(command, environment, folder, stderr=subprocess.STDOUT)
        recorder.read_line()
        recorded.append(float(target.ask("run")))
        recorder.popen.send_signal(signal.SIGTERM)
        recorder.wait()
    target.finish()
    return min(alone), min(recorded)


def main() -> None:
    for runtime in CORECLR:
        with tempfile.TemporaryDirectory() as folder:
            alone, recorded = time_turns(runtime, folder)
        print(f"{runtime}: {alone:.2f} ns an object, {recorded:.2f} with --alloc ({recorded / alone - 1:+.1%})")


if __name__ == "__main__":
    main()

"""What the tests of allocations, the code map, the ring and checkpoints share."""
import signal
import subprocess

from harness import HEAPDB, wait_until
from runtimes import BUILD, is_mono, runtime_environment, sample_command

FILE = "run.heapdb"
GUEST_CLASS_ID = "{6865A9DB-7C31-4E0B-9D52-3F8B1A6C4E02}"


def launch(heapdb, runtime, sources, options, lines, env=None, arguments=(), **more):
    """Records a sample from start to end, and returns its answers to the lines."""
    result = heapdb(
        "record", "-o", FILE, *options, "--", *sample_command(runtime, *sources), *arguments,
        input="".join(line + "\n" for line in lines),
        env={**runtime_environment(runtime), **(env or {})},
        **more,
    )
    ready, *answers = result.stdout.splitlines()[: len(lines) + 1]
    assert ready == "ready"
    return answers


def attach(heapdb, spawn, process, *options, file=FILE, warning=None):
    """Starts a recorder, and waits for its first snapshot, by when it follows all it was asked to."""
    recorder = spawn([HEAPDB, "record", "-p", process.pid, "-o", file, *options], stderr=subprocess.STDOUT)
    line = recorder.read_line()
    if "--rundown" in options and "can crash a program" in line:
        line = recorder.read_line()
    if warning:
        assert warning in line
        line = recorder.read_line()
    assert line.startswith("heapdb: recording")
    wait_until(lambda: heapdb.value(file, "SELECT count(*) FROM snapshots"), "the first snapshot")
    return recorder


def stop(recorder):
    recorder.popen.send_signal(signal.SIGTERM)
    assert recorder.wait() == 0


def resident_environment(runtime, options=""):
    """Loads the agent at start-up, as doc/agent.md says. Mono also needs --profile=heapdb."""
    environment = {**runtime_environment(runtime), "HEAPDB_AGENT": options}
    if not is_mono(runtime):
        agent = BUILD / ".libs/libheapdb-coreclr.so"
        environment["CORECLR_ENABLE_NOTIFICATION_PROFILERS"] = "1"
        environment["CORECLR_NOTIFICATION_PROFILERS"] = f"{agent}={GUEST_CLASS_ID};"
    return environment

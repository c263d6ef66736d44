"""`diagnose`, and the lines that it, `leaks` and `paths` name."""

import re
import signal
import subprocess

import pytest

from coreclr import OTHER_PROFILER
from runtimes import is_mono

FILE = "watch.heapdb"
PROGRAM = "programs/Makers.cs"
slow = pytest.mark.slow


class Watch:
    """A running `diagnose`. Its progress and its verdict come through one pipe."""

    def __init__(self, heapdb, spawn, process, *options):
        command = [heapdb.program, "diagnose", "-p", process.pid, "-o", FILE, *options]
        self.process = spawn(command, stderr=subprocess.STDOUT)
        self.lines = []

    def await_snapshots(self, count):
        """Waits for so many that have not been reported yet."""
        while not self.process.lines.empty():
            self.lines.append(self.process.read_line())
        while count:
            self.lines.append(self.process.read_line())
            count -= bool(re.match(r"heapdb: \d+ of \d+ s: \d+ snapshot", self.lines[-1]))

    def output(self, status=0):
        ended_with = self.process.wait()
        text = "\n".join([*self.lines, *iter(self.process.lines.get, None)])
        assert ended_with == status, text
        return text

    def interrupt(self):
        self.process.popen.send_signal(signal.SIGINT)
        return self.output()


def start(target, runtime, *args, env=None):
    flags = [] if is_mono(runtime) else ["-debug:portable"]
    return target(runtime, PROGRAM, *flags, args=args, env=env)


def methods(heapdb):
    return {row["method"] for row in heapdb.sql(FILE, "SELECT method FROM snapshots")}


HEADLINE = "1. static Makers.Ledger.Entries keeps growing"


def test_without_growth_it_says_what_is_biggest(heapdb, target):
    process = start(target, "dotnet", "idle")
    result = heapdb("diagnose", "-p", process.pid, "--duration", "1s")
    assert "Nothing on the managed heap kept growing." in result.stdout
    assert "longer --duration" in result.stdout
    assert "Catalog.Products" in result.stdout.split("What is biggest:")[1]
    assert "heapdb:" not in result.stdout
    assert "\r" not in result.stderr
    assert len(list(heapdb.folder.glob(f"*-{process.pid}.heapdb"))) == 1


def test_a_pause_over_the_limit_is_avoided_by_forking(heapdb, target):
    process = start(target, "dotnet", "idle", "3000000")
    heapdb("diagnose", "-p", process.pid, "-o", FILE, "--duration", "0.5s", "--max-pause", "30ms")
    assert methods(heapdb) == {"fork"}


def test_mono_without_samples_gets_the_rest(heapdb, target):
    process = start(target, "mono", "leak")
    screen = heapdb("diagnose", "-p", process.pid, "-o", FILE, "--duration", "1s").stdout
    assert HEADLINE in screen
    assert re.search("No allocating lines: .*--profile=heapdb:alloc", screen)
    assert "No sample fell" not in screen
    assert methods(heapdb) == {"suspend"}


@slow
def test_beside_another_profiler_on_8_no_collection_is_forced(heapdb, target):
    process = start(target, "dotnet8", "idle", env=OTHER_PROFILER)
    before = process.ask("collections")
    result = heapdb("diagnose", "-p", process.pid, "--duration", "1s", status=1)
    assert "another profiler is loaded" in result.stderr
    assert "diagnose forces none" in result.stdout
    assert process.ask("collections") == before


def test_on_6_it_waits_for_the_programs_own_collections(heapdb, spawn, target):
    process = start(target, "dotnet6", "leak", env={"DOTNET_GCgen0size": "100000"})
    watch = Watch(heapdb, spawn, process, "--duration", "6s")
    watch.await_snapshots(3)
    assert HEADLINE in watch.interrupt()
    assert methods(heapdb) == {"own-gc"}


def test_on_6_a_program_that_never_collects_is_left_alone(heapdb, target):
    process = start(target, "dotnet6", "idle")
    before = process.ask("collections")
    result = heapdb("diagnose", "-p", process.pid, "--duration", "0.5s", status=1)
    assert "diagnose forces none" in result.stdout
    assert "there is no verdict" in result.stderr
    assert process.ask("collections") == before


def test_bad_options_are_refused_before_the_watch(heapdb):
    (heapdb.folder / "notes.txt").write_text("mine")
    assert "give -p PID or -n NAME" in heapdb.error("diagnose", status=2)
    assert "cannot be 0" in heapdb.error("diagnose", "-n", "absent", "--duration", "0", status=2)
    for page in "notes.txt", "absent/page.html":
        assert "give --html another" in heapdb.error("diagnose", "-n", "absent", "--html", page)
    assert (heapdb.folder / "notes.txt").read_text() == "mine"

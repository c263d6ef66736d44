"""Driving tests/programs/Matrix.cs, and what each mode must find in it."""

import signal
import subprocess

import pytest

from coreclr import wait_for_detach, wait_for_release
from harness import wait_until
from runtimes import SOURCE

PROGRAM = [SOURCE / "tests/programs/Matrix.cs", "Heapdb.cs"]
LINKS = 1000
# Of a link and of a piece of litter: the least that an object takes.
OBJECT_SIZE = 24
# Room for all the litter that is counted exactly, so that only the test starts collections.
ROOMY_NURSERY = {"DOTNET_GCgen0size": "2000000", "DOTNET_GCgen0MaxBudget": "2000000"}


class Subject:
    """The running program, and a new file for each mode that is tried on it."""

    def __init__(self, heapdb, spawn, process, other_profiler=None):
        """`other_profiler` is "main" or "guest", where tests/agent/other_profiler.c listens."""
        self.heapdb, self.spawn, self.process = heapdb, spawn, process
        self.other_profiler = other_profiler
        self.file_count = 0
        self.heard = 0  # the collections that the other profiler has told of
        assert process.read_line() == "ready"

    def ask(self, line):
        self.process.tell(line)
        while (answer := self.process.read_line()) == "heard":
            self.heard += 1
        return answer

    @property
    def file(self):
        return f"{self.file_count}.heapdb"

    def rows(self, query):
        return [tuple(row.values()) for row in self.heapdb.sql(self.file, query)]

    def command(self, name, *options):
        self.file_count += 1
        return [name, "-p", self.process.pid, "-o", self.file, *options]

    def collect(self, *options):
        return self.heapdb(*self.command("collect", *options))

    def refusal(self, name, *options):
        return self.heapdb(*self.command(name, *options), status=1).stderr

    def start(self, name, *options, until):
        """Starts heapdb, and waits for a word in its messages."""
        tool = self.spawn(
            [self.heapdb.program, *self.command(name, *options)], stderr=subprocess.STDOUT
        )
        while until not in tool.read_line():
            pass
        return tool

    def record(self, *options):
        """Returns after the first snapshot, by when the agent follows all it was asked to."""
        recorder = self.start("record", "--interval", "1h", *options, until="heapdb: recording")
        wait_until(lambda: self.rows("SELECT 1 FROM snapshots"), "the first snapshot")
        return recorder

    def assert_working(self):
        """The program works, and the other profiler, if there is one, still hears of it."""
        self.ask("collections")
        before = self.heard
        assert self.ask("exercise") == str(LINKS)
        assert (self.heard > before) == bool(self.other_profiler)

    def assert_healthy_after_detach(self):
        (wait_for_release if self.other_profiler == "main" else wait_for_detach)(self.process)
        self.assert_working()

    def assert_ends_well(self):
        """Only a heapdb that launched it may have written to its standard error."""
        assert self.process.finish() == 0
        messages = self.process.popen.stderr.read().splitlines()
        assert [line for line in messages if not line.startswith("heapdb: ")] == []


def stop(recorder):
    recorder.popen.send_signal(signal.SIGINT)
    assert recorder.wait() == 0


def collect_at_next_gc(subject):
    collector = subject.start("collect", "--next-gc", until="waiting")
    wait_until(lambda: subject.ask("collect 0") and not collector.is_alive(), "the snapshot")
    assert collector.wait() == 0
    assert subject.rows("SELECT method FROM snapshots") == [("own-gc",)]


def assert_memory_parts(subject, knows_runtime=True):
    """test_memory_parts.py checks the sizes."""
    parts = dict(subject.rows("SELECT part, resident_bytes FROM memory WHERE snapshot_id = 1"))
    ((total, threads, assemblies, files, handles),) = subject.rows(
        "SELECT working_set_bytes, thread_count, assembly_count, fd_count, handle_count"
        " FROM snapshots WHERE snapshot_id = 1"
    )
    assert sum(parts.values()) == total and parts["other"] <= 0.03 * total
    assert parts["objects"] > LINKS * OBJECT_SIZE and parts["gc free"] >= 0
    assert min(parts[name] for name in ("jit code", "loader heaps", "stacks", "images")) > 0
    assert min(threads, assemblies, files) > 1
    assert ("gc bookkeeping" in parts, handles is not None) == (knows_runtime, knows_runtime)


def assert_census(subject):
    """A note would tell of a slower walk, or of something missing."""
    assert subject.rows(
        "SELECT class, live_count, live_bytes, note FROM class_stats JOIN snapshots USING"
        " (snapshot_id) WHERE snapshot_id = 1 AND class IN ('Matrix.Anchor',"
        " 'Matrix.Link') ORDER BY 1"
    ) == [
        ("Matrix.Anchor", 1, OBJECT_SIZE, None),
        ("Matrix.Link", LINKS, LINKS * OBJECT_SIZE, None),
    ]


def assert_graph(subject, after_gc):
    assert_census(subject)
    assert subject.rows(
        "SELECT field, count(DISTINCT to_id) FROM objects o JOIN refs r ON r.snapshot_id ="
        " o.snapshot_id AND from_id = object_id WHERE class = 'Matrix.Link' GROUP BY 1"
    ) == [("Next", LINKS - 1)]
    assert subject.rows("SELECT DISTINCT has_all_roots FROM snapshots WHERE is_full") == [(1,)]
    roots = "FROM roots JOIN objects USING (snapshot_id, object_id) WHERE class"
    precise = subject.rows(
        f"SELECT DISTINCT class, kind, name {roots} IN ('Matrix.Anchor', 'Matrix.Link')"
        " AND NOT is_conservative ORDER BY 1"
    )
    on_stack = [("Matrix.Anchor", "stack", "Matrix.Program.Main")] if after_gc else []
    assert precise == [*on_stack, ("Matrix.Link", "static", "Matrix.Program.head")]
    conservative = f"SELECT DISTINCT kind {roots} = 'Matrix.Anchor' AND is_conservative"
    assert subject.rows(conservative) == ([] if after_gc else [("stack",)])


def assert_string(subject):
    query = "SELECT length, value FROM strings WHERE value GLOB 'größeg*'"
    assert subject.rows(query) == [(15, "größe" * 3)]


def assert_malloc(subject, has_owners):
    """The anchor has a chunk of 50,000 bytes, to which malloc adds 16."""
    query = "SELECT count, unowned_count FROM malloc_sizes WHERE size = 50016"
    assert subject.rows(query) == [(1, 0 if has_owners else None)]
    owners = subject.rows("SELECT count FROM native_owners WHERE class = 'Matrix.Anchor'")
    assert owners == ([(1,)] if has_owners else [])
    assert subject.rows("SELECT malloc_note IS NULL FROM snapshots") == [(has_owners,)]


def free_litter(subject):
    """Returns the number of each collection, and how much litter it must have freed."""
    subject.ask("collect 2")
    expected = []
    for generation, count in enumerate((700, 800, 900)):
        subject.ask(f"litter {count}")
        number = int(subject.ask(f"collect {generation}"))
        expected.append((number, LINKS, count, count * OBJECT_SIZE))
    return expected


def assert_freed(subject, expected):
    numbers = tuple(number for number, *_ in expected)
    assert expected == subject.rows(
        "SELECT gc_number, kept.live_count, litter.freed_count, litter.freed_bytes FROM snapshots"
        " JOIN class_stats kept USING (snapshot_id) JOIN class_stats litter USING (snapshot_id)"
        " WHERE kept.class = 'Matrix.Link' AND litter.class = 'Matrix.Litter'"
        f" AND trigger = 'gc' AND gc_number IN {numbers} ORDER BY 1"
    )


def litter_allocations(subject):
    (row,) = subject.heapdb.rows("allocs", subject.file, "--class", "Matrix.Litter")
    assert row["method"] == "Matrix.Program.MakeLitter"
    return row["count"], row["bytes"], row["is_estimate"]


# About 1,400 samples, so the estimate's standard deviation is under 3%, and its bound is 5 of them.
SAMPLED_LITTER = 6_000_000


def assert_sampled(subject):
    count, size, is_estimate = litter_allocations(subject)
    assert (count, size / OBJECT_SIZE) == pytest.approx((SAMPLED_LITTER,) * 2, rel=0.14)
    assert is_estimate


def load_code(subject):
    """Runs MakeLitter for the first time, and returns the times before and after."""
    before = int(subject.ask("clock"))
    subject.ask("litter 0")
    return before, int(subject.ask("clock"))


def assert_code_map(subject, before, after):
    """Main was compiled before those times, and MakeLitter between them."""
    (main, made) = subject.rows(
        "SELECT name, loaded_ns + clock_origin_ns FROM code_ranges JOIN methods USING (method_id)"
        " JOIN recordings r ON r.recording_id = code_ranges.recording_id"
        " WHERE name IN ('Matrix.Program.Main', 'Matrix.Program.MakeLitter') ORDER BY 1"
    )
    assert main[0] == "Matrix.Program.Main" and (main[1] is None or main[1] < before)
    assert made[0] == "Matrix.Program.MakeLitter" and before < made[1] < after

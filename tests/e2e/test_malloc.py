"""--native: the walk of malloc's heap, against glibc's totals and what the program allocated."""

import ctypes.util
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import SERVER_GC, wait_until
from recorded import children
from runtimes import compile_sample, missing, program, runtime_environment, sample_command
from test_memory_limits import under_limit

PROGRAM = "programs/Mallocs.cs"
MIB = 1 << 20
PAGE = 4096
NOT_WALKED = "malloc's heap was not walked: "
# glibc counts what is in a thread's cache as used.
NO_CACHES = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
# Also, each new chunk is all zeros. The padding in the runtime's record of a thread would otherwise
# keep the upper bytes of an old pointer, which then lead into any chunk at a multiple of 16 MiB.
CLEARED_CHUNKS = {"GLIBC_TUNABLES": NO_CACHES["GLIBC_TUNABLES"] + ":glibc.malloc.perturb=255"}
# Otherwise the JIT takes memory in the background, and gives it back on a timer.
QUIET_JIT = {"DOTNET_TieredCompilation": "0", "DOTNET_JitHostMaxSlabCache": "0"}


def chunk_size(request):
    return (request + 8 + 15) // 16 * 16


def mapped_size(request):
    return -(-(chunk_size(request) + 8) // PAGE) * PAGE


class Native:
    """One snapshot."""

    def __init__(self, heapdb, process, *options):
        self.heapdb = heapdb
        (heapdb.folder / "a").unlink(missing_ok=True)
        self.said = heapdb("collect", "-p", process.pid, "-o", "a", "--native", *options).stderr
        self.note = heapdb.value("a", "SELECT malloc_note FROM snapshots")
        self.parts = self.pairs("part, resident_bytes FROM memory")
        self.sizes = self.pairs("size, count FROM malloc_sizes")
        self.unowned = self.pairs("size, unowned_count FROM malloc_sizes")
        self.owner_counts = self.pairs("class, count FROM native_owners")
        self.owner_bytes = self.pairs("class, bytes FROM native_owners")
        self.used_bytes = sum(size * count for size, count in self.sizes.items())

    def pairs(self, query):
        return dict(row.values() for row in self.heapdb.sql("a", f"SELECT {query}"))


def run(process, *commands):
    for command in commands:
        assert process.ask(command) == "ok"


def books(process):
    """mallinfo's bytes in use, free, and free in fast bins."""
    return [int(word) for word in process.ask("books").split()]


@pytest.fixture
def on_glibc(heapdb, spawn, target):
    """Starts the program under another glibc, through a `dotnet` that names its loader."""

    def start(name, env):
        if not name:
            return target("dotnet", PROGRAM, env=env)
        loader, host = Path(program(name)), Path(program("dotnet")).resolve()
        usual = b"/lib64/ld-linux-x86-64.so.2"
        copy = heapdb.folder / "dotnet"
        copy.write_bytes(host.read_bytes().replace(usual, b"./loader".ljust(len(usual), b"\0")))
        copy.chmod(0o755)
        # Debian's C++ libraries need Debian's glibc.
        libraries = Path(program("dotnet8")).parents[1]
        links = [host.parent / "host", host.parent / "shared"]
        for source in [*links, libraries / "libstdc++.so.6", libraries / "libgcc_s.so.1"]:
            (heapdb.folder / source.name).symlink_to(source)
        (heapdb.folder / "loader").symlink_to(loader)
        search = {"LD_LIBRARY_PATH": f"{loader.parent}:{heapdb.folder}"}
        process = spawn(
            [copy, compile_sample("dotnet", PROGRAM)],
            {**runtime_environment("dotnet"), **search, **env},
        )
        assert process.read_line() == "ready"
        assert f"glibc{process.ask('version')}" == name
        return process

    return start


@pytest.mark.parametrize("glibc", [None, "glibc2.28", "glibc2.39"])
def test_the_walk_agrees_with_glibcs_own_totals(heapdb, on_glibc, glibc):
    process = on_glibc(glibc, {**CLEARED_CHUNKS, **QUIET_JIT})
    run(process, "leak 700 5000", "leak 9 3000000", "leak-untouched 5 7000000")
    run(process, "leak-aligned 3 1000000", "leak-on-thread 800 90000")  # more than one heap
    run(process, "block-brk", "leak 600 7000", "free 500 60000", "free 200000 72")
    books(process)  # which itself allocates, the first time
    used, free, fast = books(process)
    found = Native(heapdb, process)
    assert found.note is None
    assert fast > 15 * MIB
    # The runtime allocates a little to load the agent.
    assert found.used_bytes == pytest.approx(used, abs=MIB / 4)
    expected = {
        chunk_size(5000): 700,
        chunk_size(7000): 600,
        chunk_size(60000): 1,
        chunk_size(90000): 800,
        mapped_size(3000000): 9,
        mapped_size(7000000): 5,
    }
    assert {size: found.sizes.get(size) for size in expected} == expected
    assert {size: found.unowned.get(size) for size in expected} == expected, found.owner_bytes
    # Not all that is free was ever touched.
    assert 500 * 60000 + 15 * MIB < found.parts["malloc free"] <= free
    assert found.parts["malloc used"] == pytest.approx(used - 5 * 7000000, abs=3 * MIB)
    assert process.finish() == 0


@pytest.mark.parametrize("glibc", [None, "glibc2.28", "glibc2.39"])
def test_chunks_in_a_threads_cache_are_free(heapdb, on_glibc, glibc):
    tunables = "glibc.malloc.tcache_count=100:glibc.malloc.arena_max=1"
    process = on_glibc(glibc, {"GLIBC_TUNABLES": tunables})
    run(process, *["free 100 936"] * 20)
    assert 20 <= Native(heapdb, process).sizes[chunk_size(936)] < 40


@pytest.mark.parametrize(
    ("runtime", "env", "options"),
    [
        ("dotnet", {}, []),
        ("dotnet8", SERVER_GC, ["--full"]),
        ("dotnet6", {}, ["--values"]),
        pytest.param("dotnet11", SERVER_GC, ["--full", "--gc"], marks=pytest.mark.slow),
    ],
)
def test_owners(heapdb, target, runtime, env, options):
    process = target(runtime, PROGRAM, env={**env, **QUIET_JIT})
    before = books(process)[0]
    run(process, "deflate 100")
    deflating = books(process)[0] - before
    run(process, "trees 300 3000", "share 2000 4000", "reuse 50 600")
    found = Native(heapdb, process, *options)
    assert found.note is None
    assert found.owner_counts["Mallocs.Tree"] == pytest.approx(300, abs=6)
    assert found.owner_bytes["Mallocs.Tree"] == pytest.approx(300 * 6 * chunk_size(3000), rel=0.03)
    assert found.owner_bytes["Mallocs.Bystander"] <= 3 * chunk_size(4000)
    assert found.unowned[chunk_size(4000)] >= 1990
    assert "Mallocs.Disposed" not in found.owner_counts

    (zlib,) = [name for name in found.owner_counts if name.endswith("ZLibStreamHandle")]
    assert found.owner_counts[zlib] == 100
    owned = sum(
        size * (count - found.unowned[size]) for size, count in found.sizes.items() if size > 60000
    )
    assert owned == pytest.approx(deflating, rel=0.1)
    assert deflating / 2 < found.owner_bytes[zlib] <= deflating
    assert process.finish() == 0


def test_mono_gets_totals_and_sizes(heapdb, target):
    process = target("mono", PROGRAM, env=NO_CACHES)
    run(process, "leak 700 5000", "free 500 60000")
    used, free, _ = books(process)
    found = Native(heapdb, process, "--fork")
    assert "objects cannot be read in a forked child" in found.note
    assert found.sizes[chunk_size(5000)] == 700
    assert found.used_bytes == pytest.approx(used, abs=MIB / 4)
    assert 499 * 60000 < found.parts["malloc free"] <= free
    assert set(found.unowned.values()) == {None} and not found.owner_counts
    assert "owners of malloc's chunks are not known" in found.note and found.note in found.said
    assert process.finish() == 0


@pytest.mark.parametrize("runtime", ["dotnet", "mono"])
def test_the_snapshot_at_exit_walks_it_too(heapdb, runtime):
    command = ["record", "-o", "a", "--native", "--", *sample_command(runtime, PROGRAM)]
    heapdb(*command, input="leak 700 5000\n", env=runtime_environment(runtime))
    query = "SELECT count FROM malloc_sizes JOIN snapshots USING (snapshot_id)"
    assert heapdb.value("a", f"{query} WHERE trigger = 'exit' AND size = {chunk_size(5000)}") == 700


def assert_only_a_total(found, reason):
    assert found.note.startswith(NOT_WALKED) and reason in found.note and found.note in found.said
    assert not found.sizes and not found.owner_counts
    assert "malloc free" not in found.parts and found.parts["malloc"] > 20 * MIB


@pytest.mark.parametrize("allocator", ["jemalloc", "tcmalloc_minimal"])
def test_another_allocator_is_named(heapdb, target, allocator):
    library = ctypes.util.find_library(allocator) or missing(allocator)
    process = target("dotnet", PROGRAM, env={"LD_PRELOAD": library})
    run(process, "leak 5000 5000")
    assert_only_a_total(Native(heapdb, process), f"comes from {library}, not from glibc")
    assert process.finish() == 0


def test_a_heap_that_fails_the_checks_gives_no_figures(heapdb, target):
    process = target("dotnet", PROGRAM)
    run(process, "leak 5000 5000", "spoil 1 20000")
    assert_only_a_total(Native(heapdb, process), "not laid out as")


def test_a_walk_that_stays_torn_is_repeated_and_then_given_up(heapdb, target):
    process = target("dotnet", PROGRAM)
    run(process, "leak 5000 5000", f"feign 1 {3 * PAGE}")
    found = Native(heapdb, process)
    assert found.note is None and found.sizes[chunk_size(5000)] == 5000
    run(process, f"feign 20 {3 * PAGE}")
    assert_only_a_total(Native(heapdb, process, "--full"), "in each attempt")
    assert "the pause was repeated" in heapdb.value("a", "SELECT note FROM snapshots")
    assert process.finish() == 0


def test_a_target_that_may_not_fork(heapdb, target):
    found = Native(heapdb, target("dotnet", "programs/NoFork.cs"))
    assert found.note == NOT_WALKED + "the process may not fork" and not found.sizes


def test_a_fork_that_would_pass_the_pause_limit_is_not_made(heapdb, target):
    process = target("dotnet", PROGRAM)
    run(process, "leak 300 2000000")
    # On a busy machine, the wait for a second walker could use up so short a limit.
    heapdb.environment["HEAPDB_WALKERS"] = "1"
    found = Native(heapdb, process, "--max-pause", "11ms")
    assert found.note == NOT_WALKED + "the fork would pass the pause limit" and not found.sizes
    assert "raise --max-pause" in found.said
    assert heapdb.value("a", "SELECT method FROM snapshots") == "suspend"


def test_the_childs_own_memory_counts_towards_the_room(heapdb, target, spawn):
    process = target("dotnet", PROGRAM)
    run(process, "leak 20000 5000")
    status = Path(f"/proc/{process.pid}/status").read_text()
    anonymous = int(status.split("RssAnon:")[1].split()[0]) << 10
    # Enough for --fork, which wants 32 MiB beyond the copy.
    start = under_limit(heapdb.folder / "group", 1024 * MIB, (1024 - 50) * MIB - anonymous)
    said = []
    for command in (["collect", "--native", "--fork"], ["diagnose", "--duration", "0.2s"]):
        tool = spawn([*start, *command, "-p", process.pid, "-o", "a"], stderr=subprocess.PIPE)
        assert tool.wait() == 0
        said.append(tool.popen.stderr.read().count("no room to fork: a walk of malloc's heap"))
    assert said == [1, 1]
    note = NOT_WALKED + "the memory limit leaves no room to fork"
    assert heapdb.sql("a", "SELECT DISTINCT method, malloc_note FROM snapshots ORDER BY 1") == [
        {"method": method, "malloc_note": note} for method in ("fork", "suspend")
    ]


@pytest.mark.parametrize("count", [10, pytest.param(1000, marks=pytest.mark.slow)])
def test_threads_that_malloc_meanwhile_are_unharmed_and_mislead_no_walk(
    heapdb, target, spawn, count
):
    process = target("dotnet", PROGRAM)
    run(process, "leak 3 3000000", "leak 40 700000", "churn 16")
    recorder = spawn(
        [heapdb.program, "record", "-p", process.pid, "-o", "a", "--native", "--interval", "10ms"],
        stderr=subprocess.STDOUT,
    )
    while "heapdb: recording" not in recorder.read_line():
        pass
    while heapdb.value("a", "SELECT count(*) FROM snapshots") < count:
        assert recorder.is_alive()
        time.sleep(count / 500)
    recorder.popen.send_signal(signal.SIGINT)
    assert recorder.wait() == 0
    rounds = process.ask("rounds")
    wait_until(lambda: process.ask("rounds") != rounds, "the threads to go on")
    assert not children(process.pid)
    assert process.finish() == 0

    notes = heapdb.sql("a", "SELECT malloc_note, count(*) AS count FROM snapshots GROUP BY 1")
    print(notes, "torn:", heapdb.value("a", "SELECT total(note LIKE '%repeated%') FROM snapshots"))
    assert notes[0]["malloc_note"] is None and notes[0]["count"] >= 0.9 * count
    walks = heapdb.sql(
        "a",
        f"SELECT sum(count * (size = {mapped_size(3000000)})) AS large,"
        f" sum(count * (size = {mapped_size(700000)})) AS small"
        " FROM malloc_sizes GROUP BY snapshot_id",
    )
    assert {tuple(walk.values()) for walk in walks} == {(3, 40)}

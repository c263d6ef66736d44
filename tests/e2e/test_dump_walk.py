"""The roots of a dump, and what becomes of one that is damaged or was taken inside a collection."""

import json
import mmap
import os
import re
import shutil
import signal
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from coreclr import FILE, SEGMENTS
from dumps import DUMPED_RUNTIMES, createdump
from harness import PATIENCE, SERVER_GC
from rooted import EACH, ROOTED, Graph, assert_handles, assert_threads
from runtimes import BUILD, compile_sample

DROPPED = 10_000  # as in Rooted.cs
SMALLEST_OBJECT = 24
slow = pytest.mark.slow


def import_dump(heapdb, dump):
    (heapdb.folder / FILE).unlink(missing_ok=True)
    heapdb("import", dump, "-o", FILE)
    (row,) = heapdb.sql(FILE, "select * from snapshots")
    return row


def count_of(heapdb, name):
    return heapdb.value(FILE, f"select sum(live_count) from class_stats where class = '{name}'")


def cases():
    for runtime in DUMPED_RUNTIMES:
        is_quick = runtime in ("dotnet11", "dotnet8")
        yield pytest.param(
            runtime, SERVER_GC, id=f"{runtime}-server", marks=[] if is_quick else [slow]
        )
        yield pytest.param(
            runtime, {}, id=f"{runtime}-workstation", marks=[] if runtime == "dotnet" else [slow]
        )


@pytest.mark.parametrize(("runtime", "mode"), list(cases()))
def test_a_dump_has_every_kind_of_root(heapdb, target, runtime, mode):
    process = target(runtime, *ROOTED, env=mode)
    for command in "stuck", "native 40", "plugin", "threads 5", "busy":
        process.ask(command)
    snapshot = import_dump(heapdb, createdump(process, heapdb.folder / "core"))
    assert snapshot["has_all_roots"] == 1, snapshot["note"]
    assert "dangling" not in (snapshot["note"] or "")

    graph = Graph(heapdb, snapshot["snapshot_id"])
    assert_handles(graph)
    assert_threads(graph)
    assert (
        Counter(root["kind"] for root in graph.roots_of("Rooted.Queued"))["finalizer queue"] == EACH
    )
    assert set(graph.stack_names("Rooted.ByWaiter")) == {"thread N"}
    reached = graph.count(graph.reached())
    assert reached["Rooted.ByWaiter"] == 5
    for name in "ByBusyLoop", "ByComReference", "ByRunningPlugin", "ByPluginThreadStatic", "Stuck":
        assert reached[f"Rooted.{name}"] == 1, name


@pytest.mark.parametrize(
    "runtime",
    [pytest.param(each, marks=[] if each == "dotnet8" else [slow]) for each in DUMPED_RUNTIMES],
)
def test_an_instance_holds_its_collectible_loader(heapdb, target, runtime):
    plugin = compile_sample(runtime, "programs/Plugin.cs", "-target:library")
    process = target(runtime, "programs/Plugins.cs")
    process.ask(f"load\ta\t{plugin}\tPlugin.Widget\t1")
    assert process.ask("unload-but-keep\ta") == "stuck"
    dump = createdump(process, heapdb.folder / "core")
    path = heapdb(
        "paths", dump, "--full-paths", "--class", "System.Reflection.LoaderAllocator"
    ).stdout
    assert (
        path.index("Plugins.Instances")
        < path.index("Plugin.Widget")
        < path.rindex("LoaderAllocator")
    )


def test_the_gc_with_segments_is_refused(heapdb, target):
    process = target("dotnet", *ROOTED, env=SEGMENTS)
    assert "segments" in heapdb.error("report", createdump(process, heapdb.folder / "core"))


class Damaged:
    """A copy of a dump, whose memory can be changed."""

    def __init__(self, dump):
        self.path = shutil.copy(dump, dump.with_name("damaged"))
        with self.path.open("r+b") as file:
            self.bytes = mmap.mmap(file.fileno(), 0)
        (table,), (count,) = (
            struct.unpack_from("Q", self.bytes, 32),
            struct.unpack_from("H", self.bytes, 56),
        )
        headers = [struct.unpack_from("IIQQQQ", self.bytes, table + 56 * i) for i in range(count)]
        self.segments = [
            (start, size, offset) for kind, _, offset, start, _, size in headers if kind == 1
        ]
        self.offset_places = [
            table + 56 * i + 8 for i, header in enumerate(headers) if header[0] == 1
        ]

    def offset(self, address):
        (found,) = (
            at + address - start for start, size, at in self.segments if 0 <= address - start < size
        )
        return found

    def word(self, address):
        return struct.unpack_from("Q", self.bytes, self.offset(address))[0]

    def write(self, address, *words):
        struct.pack_into(f"{len(words)}Q", self.bytes, self.offset(address), *words)

    def gc_variable(self, index):
        """From the GC's table for debuggers, which starts with its version, a size and a 5."""
        (table,) = re.finditer(
            rb"(?s)\x02.\0{6}.[\0-\3]\0{6}\x05\0{7}(?:.{6}\0\0){3}.{5}[\x70-\x7f]\0\0", self.bytes
        )
        return struct.unpack_from("Q", self.bytes, table.start() + 8 * index)[0]


def assert_not_compared(heapdb, damaged, whole):
    """Both are of one moment, so any growth is false. FILE holds the damaged one."""
    for command in (
        ["diff", damaged, whole],
        ["diff", whole, FILE],
        ["check", FILE, "--max-count", f"Rooted.Dropped={DROPPED - 1}"],
        ["check", whole, FILE, "--max-bytes", "1GB"],
    ):
        done = heapdb(*command, status=1)
        assert (done.stdout, "lacks objects, so it cannot" in done.stderr) == ("", True), command
    os.utime(damaged, (1, 1))
    done = heapdb("leaks", damaged, whole, whole, "--min-growth", "1", "--format", "json")
    assert f"leaving out {damaged}@1" in done.stderr
    assert json.loads(done.stdout) == []


def test_damage_is_measured_and_every_reader_is_warned(heapdb, target):
    process = target("dotnet", *ROOTED)
    dump = createdump(process, heapdb.folder / "core")
    process.kill()
    whole = import_dump(heapdb, dump)
    assert (count_of(heapdb, "Rooted.Dropped"), heapdb("report", FILE).stderr) == (DROPPED, "")
    query = "select address from objects where class = 'Rooted.Dropped' order by object_id"
    address = int(heapdb.value(FILE, f"{query} limit 1 offset 5000"), 16)
    old_count = heapdb.value(
        FILE, "select count(*) from objects where generation = 2 or space = 'frozen'"
    )
    copy = Damaged(dump)
    class_word = copy.word(address)

    copy.write(address, class_word | 1)
    marked = import_dump(heapdb, copy.path)
    assert (marked["total_bytes"], marked["ref_count"]) == (
        whole["total_bytes"],
        whole["ref_count"],
    )
    assert marked["note"].startswith("taken inside a collection")

    copy.write(address, 0)
    half_made = import_dump(heapdb, copy.path)
    assert half_made["total_bytes"] == whole["total_bytes"] - SMALLEST_OBJECT
    assert f"lacks {SMALLEST_OBJECT} B where an object was being made" in half_made["note"]
    heapdb("diff", dump, copy.path)

    copy.write(address, class_word + 8)
    damaged = import_dump(heapdb, copy.path)
    assert (count_of(heapdb, "Rooted.Dropped"), damaged["has_all_roots"]) == (5000, 0)
    lost_kib = float(
        re.match(r"incomplete: .* lacks ([\d.]+) KiB where memory is damaged", damaged["note"])[1]
    )
    assert lost_kib == pytest.approx(
        (whole["total_bytes"] - damaged["total_bytes"]) / 1024, rel=0.1
    )
    for command in ["report"], ["retained"], ["list"], ["sql", "select 1"]:
        for file in FILE, copy.path:
            warnings = heapdb(command[0], file, *command[1:]).stderr
            assert re.search(rf"warning: {file}\S*: incomplete: .* damaged", warnings), command
    assert_not_compared(heapdb, copy.path, dump)
    copy.write(address, class_word)

    handle_map = copy.gc_variable(29)
    copy.write(handle_map + 8, handle_map)
    ring = import_dump(heapdb, copy.path)
    assert (ring["total_bytes"], ring["has_all_roots"]) == (whole["total_bytes"], 0)
    assert ring["note"].startswith("incomplete: the roots lack handles")
    heapdb("diff", dump, copy.path)

    changes_under_way = copy.gc_variable(24)
    copy.write(changes_under_way, copy.word(changes_under_way) + 1)
    moving = import_dump(heapdb, copy.path)
    assert (moving["is_full"], moving["object_count"]) == (0, old_count)
    assert re.match(r"incomplete: .* that a collection was moving", moving["note"])


def test_a_long_run_of_zeros_is_not_taken_for_a_harmless_new_object(heapdb, target):
    process = target("dotnet", "programs/BigHeap.cs", args=["nulls", 100_000])
    copy = Damaged(createdump(process, heapdb.folder / "core"))
    import_dump(heapdb, copy.path)
    address = int(heapdb.value(FILE, "select address from objects order by size desc limit 1"), 16)
    copy.write(address, 0, 0)
    snapshot = import_dump(heapdb, copy.path)
    assert re.match(r"incomplete: .* lacks 781.* KiB where an object", snapshot["note"])
    assert snapshot["has_all_roots"] == 0


def test_a_dump_that_changes_while_it_is_read_gives_one_line(heapdb, target):
    process = target("dotnet", "programs/BigHeap.cs", args=["linked", 3_000_000])
    dump = createdump(process, heapdb.folder / "core")
    process.kill()
    for added_size, message in (1, "changed while it was read"), (-dump.stat().st_size, "shrank"):
        command = [heapdb.program, "retained", dump]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as reader:
            while str(dump) not in Path(f"/proc/{reader.pid}/maps").read_text():
                assert reader.poll() is None
            reader.send_signal(signal.SIGSTOP)
            os.truncate(dump, dump.stat().st_size + added_size)
            reader.send_signal(signal.SIGCONT)
            (line,) = reader.communicate(timeout=PATIENCE)[1].splitlines()
        assert (reader.returncode, message in line) == (1, True), line


@pytest.mark.parametrize(
    ("runtime", "trials"),
    [("dotnet", 30), *(pytest.param(each, 300, marks=slow) for each in DUMPED_RUNTIMES)],
)
def test_damage_to_what_is_read_never_crashes_or_hangs(heapdb, target, runtime, trials):
    process = target(runtime, *ROOTED)
    process.ask("plugin")
    dump = createdump(process, heapdb.folder / "core")
    process.kill()
    command = [BUILD / "dump-fuzz", dump, str(trials)]
    done = subprocess.run(
        command, check=False, capture_output=True, text=True, timeout=5 * PATIENCE
    )
    assert done.returncode == 0, done.stderr
    places, whole, incomplete, refused, wrong = map(int, re.findall(r"\d+", done.stdout))
    assert (whole + incomplete + refused, wrong) == (trials, 0)
    assert places > 100
    assert incomplete + refused > 0


@slow
@pytest.mark.parametrize("mode", [{}, SERVER_GC], ids=["workstation", "server"])
@pytest.mark.parametrize(
    ("command", "signs"),
    [("collect", ["before it moved", "was moving"]), ("background", ["background"])],
)
def test_a_dump_inside_a_collection_is_exact_or_says_that_it_is_not(
    heapdb, target, mode, command, signs
):
    nodes = 3_000_000
    process = target("dotnet", "programs/BigHeap.cs", args=["linked", nodes], env=mode)
    process.tell("\n".join([command] * 4000))
    for _ in range(60):
        snapshot = import_dump(heapdb, createdump(process, heapdb.folder / "core"))
        note = snapshot["note"] or ""
        if not note.startswith("incomplete: "):
            assert count_of(heapdb, "BigHeap.Node") == nodes
            assert snapshot["has_all_roots"] == 1
        assert snapshot["is_full"] == ("was moving" not in note)
        signs = [sign for sign in signs if sign not in note]
        if not signs:
            break
    assert not signs


@slow
def test_a_long_array_is_whole_also_in_a_dump_that_is_not_aligned(heapdb, target):
    length = 10_000_000
    process = target("dotnet", "programs/BigHeap.cs", args=["array", length])
    copy = Damaged(createdump(process, heapdb.folder / "core"))
    first = min(offset for _, _, offset in copy.segments)
    for place in copy.offset_places:
        struct.pack_into("Q", copy.bytes, place, struct.unpack_from("Q", copy.bytes, place)[0] + 4)
    shifted = heapdb.folder / "shifted"
    shifted.write_bytes(copy.bytes[:first] + bytes(4) + copy.bytes[first:])
    snapshot = import_dump(heapdb, shifted)
    assert (snapshot["note"], snapshot["has_all_roots"]) == (None, 1)
    assert length < snapshot["ref_count"] < length + 10_000

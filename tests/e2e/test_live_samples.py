"""Following sampled objects: `live_samples`, `allocs --live`, and what is left in the target."""

import contextlib
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest

from coreclr import OTHER_PROFILER, wait_for_detach
from harness import HEAPDB, SERVER_GC, Heapdb, Process, wait_until
from profiling import FILE, launch, stop
from recorded import wait_for_rows
from runtimes import compile_sample, is_mono, runtime_environment, sample_command, source_path
from test_export import read_pprof, read_pprof_places

PROGRAM = "programs/Survivors.cs"
SITE = "Survivors.Program."
ORDERS, ORDER_SIZE = 110_000, 1000
PHOTOS, PHOTO_SIZE = 200, 300_000
# The orders get about 1,100 samples, so this is five standard deviations. Most photos get one.
TOLERANCE = 0.15
WAYS = {
    "suspend": ["--full"],
    "fork": ["--full", "--fork"],
    "own-gc": ["--next-gc"],
    "forced-gc": ["--full", "--gc"],
}
MONO_ALLOC = {"HEAPDB_AGENT": "alloc"}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def follow(spawn, process, file, *options):
    command = [HEAPDB, "record", "-p", process.pid, "-o", file, "--alloc", "--interval", 0]
    recorder = spawn([*command, *options], stderr=subprocess.STDOUT)
    wait_until(lambda: "heapdb: recording" in recorder.read_line(), "the recording to start")
    return recorder


def take(heapdb, recorder, file, number=1):
    recorder.popen.send_signal(signal.SIGUSR1)
    wait_for_rows(heapdb.folder / file, "SELECT 1 FROM snapshots", number)


def take_at_next_gc(heapdb, recorder, file, process):
    recorder.popen.send_signal(signal.SIGUSR1)
    assert "waiting" in recorder.read_line()
    wait_until(
        lambda: process.ask("collect 1") and heapdb.value(file, "SELECT count(*) FROM snapshots"),
        "the snapshot",
    )


def fill(process):
    """The garbage comes after a collection, so that it is still there."""
    for step in (f"keep-order {ORDERS}", f"keep-photo {PHOTOS}", "collect 1"):
        process.ask(step)
    for step in ("drop-order 2000", "drop-photo 8"):
        process.ask(step)


def live(heapdb, file, method):
    """The sums of what is still held from that method or below it."""
    rows = heapdb.rows("allocs", file, "--live", "--by", "class", "--method", SITE + method)
    return {key: sum(row[key] for row in rows) for key in ("count", "bytes", "samples")}


def assert_estimates(heapdb, file):
    for method, count, size in ("KeepOrder", ORDERS, ORDER_SIZE), ("KeepPhoto", PHOTOS, PHOTO_SIZE):
        found = live(heapdb, file, method)
        assert (found["count"], found["bytes"] / size) == pytest.approx(
            (count, count), rel=TOLERANCE
        ), (file, method)
    assert live(heapdb, file, "Drop*")["samples"] == 0


def garbage_samples(heapdb, file):
    return heapdb.value(
        file,
        "SELECT count(*) FROM live_samples WHERE stack_id IN (SELECT stack_id FROM frames"
        f" JOIN methods USING (method_id) WHERE name = '{SITE}DropPhoto')",
    )


def assert_line(heapdb, file):
    source = source_path(PROGRAM)
    lines = source.read_text().splitlines()
    (line,) = [number for number, text in enumerate(lines, 1) if "void KeepOrder()" in text]
    (orders,) = heapdb.rows("allocs", file, "--live", "--class", "Survivors.Order")
    assert (Path(orders["file"]).name, orders["line"]) == (source.name, line)
    assert f"  Survivors.cs:{line}\n" in heapdb("allocs", file, "--live").stdout
    stacks = heapdb("allocs", file, "--live", "--by", "stack").stdout
    assert f"at {SITE}KeepOrder (Survivors.cs:{line})" in stacks

    heapdb("export", file, "--to", "pprof", "-o", "lines.pb.gz")
    places = read_pprof_places(heapdb.folder / "lines.pb.gz")
    assert (SITE + "KeepOrder", orders["file"], line) in places


def assert_callers_line_stands_in_only_for_the_framework(heapdb, file):
    (photos,) = heapdb.rows("allocs", file, "--live", "--method", SITE + "KeepPhoto")
    assert (
        "GC.AllocateUninitializedArray"
        in (source_path(PROGRAM).read_text().splitlines()[photos["line"] - 1])
    )
    hidden = ["allocs", file, "--live", "--class", "System.Decimal[]"]
    stacks = heapdb(*hidden, "--by", "stack").stdout
    assert f"at {SITE}KeepHidden\n" in stacks and "(Survivors.cs:" in stacks
    assert [row["line"] for row in heapdb.rows(*hidden)] == [None]


@pytest.mark.parametrize(
    ("runtime", "env"),
    [
        pytest.param("dotnet", SERVER_GC, id="dotnet-server"),
        pytest.param("dotnet11", {}, id="dotnet11"),
        pytest.param("dotnet8", {}, id="dotnet8"),
        pytest.param("dotnet9", {}, id="dotnet9", marks=pytest.mark.slow),
    ],
)
def test_each_way_to_take_a_snapshot_tells_what_was_kept(heapdb, spawn, target, runtime, env):
    process = target(runtime, PROGRAM, env=env)
    recorders = {way: follow(spawn, process, way, *options) for way, options in WAYS.items()}
    process.ask("keep-hidden 1")
    fill(process)
    for way, recorder in recorders.items():
        if way == "own-gc":
            take_at_next_gc(heapdb, recorder, way, process)
        else:
            take(heapdb, recorder, way)
    for way, recorder in recorders.items():
        stop(recorder)
        assert heapdb.value(way, "SELECT method FROM snapshots WHERE snapshot_id = 1") == way
        assert_estimates(heapdb, f"{way}@1")
    assert garbage_samples(heapdb, "suspend") > 0 and garbage_samples(heapdb, "fork") > 0
    assert_line(heapdb, "forced-gc")
    assert_callers_line_stands_in_only_for_the_framework(heapdb, "forced-gc")
    assert process.finish() == 0


@pytest.mark.parametrize(
    ("runtime", "way"),
    [("mono", "own-gc"), ("mono612", "forced-gc"), slow("mono612", "suspend")],
)
def test_mono_tells_what_was_kept(heapdb, spawn, target, runtime, way):
    process = target(runtime, PROGRAM, env=MONO_ALLOC)
    recorder = follow(spawn, process, FILE, *WAYS[way])
    fill(process)
    if way == "own-gc":
        take_at_next_gc(heapdb, recorder, FILE, process)
    else:
        take(heapdb, recorder, FILE)
    stop(recorder)
    assert_estimates(heapdb, FILE)


@pytest.mark.parametrize("runtime", ["dotnet", "mono"])
def test_exact_counting_follows_a_sample(heapdb, runtime):
    launch(heapdb, runtime, [PROGRAM], ["--alloc=exact", "--full"], ["keep-order 80000"])
    found = live(heapdb, FILE, "KeepOrder")
    assert found["count"] == pytest.approx(80_000, rel=TOLERANCE) and found["samples"] < 2000


@pytest.mark.parametrize("runtime", ["dotnet", "mono", slow("dotnet8"), slow("dotnet11")])
def test_handles_hold_nothing_and_go_with_the_recorder(heapdb, spawn, target, runtime):
    process = target(runtime, PROGRAM, env=MONO_ALLOC)
    # The runtime's own handles come and go by a few.
    at_rest = int(process.ask("handles")) + 30

    for fate in (signal.SIGTERM, signal.SIGKILL):
        file = fate.name
        recorder = follow(spawn, process, file, "--full")
        process.ask("keep-order 30000")
        assert int(process.ask("handles")) > at_rest + 150
        recorder.popen.send_signal(fate)
        recorder.wait()
        if not is_mono(runtime):
            wait_for_detach(process)
        wait_until(lambda: int(process.ask("handles")) < at_rest, "the handles to go")

    recorder = follow(spawn, process, FILE, "--full")
    process.ask("keep-order 30000")
    process.ask("clear 1")
    take(heapdb, recorder, FILE)
    orders = "FROM objects WHERE snapshot_id = 1 AND class = 'Survivors.Order'"
    sampled = f"SELECT object_id FROM live_samples WHERE object_id IN (SELECT object_id {orders})"
    held = f"SELECT count(*) FROM retention WHERE snapshot_id = 1 AND object_id IN ({sampled})"
    assert len(heapdb.sql(FILE, sampled)) > 150 and heapdb.value(FILE, held) == 0
    process.ask("collect 1")
    take(heapdb, recorder, FILE, 2)
    left = "SELECT total(live_count) FROM class_stats WHERE snapshot_id = 2"
    assert heapdb.value(FILE, f"{left} AND class = 'Survivors.Order'") < 3

    process.ask("keep-order 30000")
    assert process.finish() == 0 and recorder.wait() == 0


def test_handles_are_swept_and_thinned_and_the_sums_stay_right(heapdb, spawn, target):
    """.NET 8 reports every large object, so these need 40,000 handles to be followed all."""
    process = target("dotnet8", PROGRAM)
    recorder = follow(spawn, process, FILE, "--full")
    process.ask("drop-photo 5000")
    assert int(process.ask("handles")) < 2000
    process.ask("keep-thumbnail 40000")
    assert 10_000 < int(process.ask("handles")) < 25_000
    process.ask("keep-photo 3000")
    take(heapdb, recorder, FILE)
    stop(recorder)
    assert live(heapdb, FILE, "KeepThumbnail")["count"] == pytest.approx(40_000, rel=0.05)
    assert live(heapdb, FILE, "KeepPhoto")["count"] == pytest.approx(3000, rel=0.1)


def test_a_context_unloads_while_its_objects_are_followed(heapdb, spawn, target):
    plugin = compile_sample("dotnet", "programs/Plugin.cs", "-target:library")
    process = target("dotnet", "programs/Plugins.cs")
    recorder = follow(spawn, process, FILE, "--full")
    assert process.ask(f"load\tone\t{plugin}\tPlugin.Widget\t200000") == "ok"
    take(heapdb, recorder, FILE)
    assert process.ask("unload\tone") == "gone"
    take(heapdb, recorder, FILE, 2)
    stop(recorder)
    widgets = ["--live", "--by", "class", "--class", "Plugin.Widget"]
    (row,) = heapdb.rows("allocs", f"{FILE}@1", *widgets)
    assert row["samples"] > 10 and heapdb.rows("allocs", f"{FILE}@2", *widgets) == []


def test_a_domain_unloads_while_its_objects_are_followed(heapdb, spawn, target):
    process = target("mono", PROGRAM, env=MONO_ALLOC)
    at_rest = int(process.ask("handles")) + 30
    recorder = follow(spawn, process, FILE, "--full", "--gc")
    process.ask("load-domain 1")
    take(heapdb, recorder, FILE)
    process.ask("unload-domain 1")
    assert int(process.ask("handles")) < at_rest
    take(heapdb, recorder, FILE, 2)
    stop(recorder)
    assert live(heapdb, f"{FILE}@1", "KeepOrder")["samples"] > 100
    assert live(heapdb, f"{FILE}@2", "KeepOrder")["samples"] == 0
    assert process.finish() == 0


@pytest.mark.parametrize("runtime", ["dotnet", slow("dotnet8"), slow("dotnet9"), slow("dotnet11")])
def test_a_profiler_that_looks_at_new_handles_gets_none_of_ours(heapdb, spawn, target, runtime):
    process = target(runtime, PROGRAM, env={**OTHER_PROFILER, "OTHER_PROFILER_READS_HANDLES": "1"})
    recorder = follow(spawn, process, FILE, "--full")
    process.ask("keep-order 10000")
    take(heapdb, recorder, FILE)
    wait_until(lambda: "another profiler watches" in recorder.read_line(), "the notice")
    stop(recorder)
    assert "another profiler" in heapdb.error("allocs", FILE, "--live")
    assert heapdb.rows("allocs", FILE, "--class", "Survivors.Order") and process.finish() == 0


@pytest.mark.slow
def test_beside_any_other_profiler_objects_are_followed(heapdb, spawn, target):
    process = target("dotnet", PROGRAM, env=OTHER_PROFILER)
    recorder = follow(spawn, process, FILE, "--full", "--gc")
    fill(process)
    take(heapdb, recorder, FILE)
    stop(recorder)
    assert_estimates(heapdb, FILE)


@pytest.mark.parametrize("runtime", ["dotnet6", slow("dotnet7")])
def test_an_older_runtime_says_that_it_cannot(heapdb, spawn, target, runtime):
    process = target(runtime, PROGRAM)
    recorder = follow(spawn, process, FILE, "--full", "--gc")
    take(heapdb, recorder, FILE)
    assert "takes .NET 8 to 11" in recorder.read_line()
    stop(recorder)
    assert ".NET 8 to 11" in heapdb.error("allocs", FILE, "--live")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Holds a recording of Mono with two snapshots: of the orders, and of all."""
    heapdb = Heapdb(tmp_path_factory.mktemp("survivors"))
    environment = {**heapdb.environment, **runtime_environment("mono"), **MONO_ALLOC}
    with contextlib.ExitStack() as stack:

        def spawn(command, **options):
            process = Process(command, environment, heapdb.folder, **options)
            stack.callback(process.kill)
            return process

        process = spawn(sample_command("mono", PROGRAM, agent=True))
        assert process.read_line() == "ready"
        recorder = follow(spawn, process, FILE, "--full")
        process.ask("keep-order 5000")
        take(heapdb, recorder, FILE)
        process.ask("clear-orders 1")
        fill(process)
        take(heapdb, recorder, FILE, 2)
        stop(recorder)
    return heapdb


def test_the_table_gives_samples_and_age_and_no_garbage(shop):
    assert_estimates(shop, FILE)
    assert garbage_samples(shop, FILE) > 0
    orders, photos = shop.rows("allocs", FILE, "--live", "--top", 2)
    assert (orders["class"], orders["method"]) == ("Survivors.Order", SITE + "KeepOrder")
    first, second = (row["time_ns"] for row in shop.sql(FILE, "SELECT time_ns FROM snapshots"))
    assert 0 < photos["age_ns"] < orders["age_ns"] < second - first
    assert (photos["count"], photos["samples"]) == (PHOTOS, PHOTOS)
    text = shop("allocs", FILE, "--live", "--by", "stack", "--class", "Survivors.Order").stdout
    assert f"from {orders['samples']:,} samples\n    at {SITE}KeepOrder" in text
    assert f"has {ORDERS:,} reachable objects" in text
    assert live(shop, f"{FILE}@1", "KeepPhoto")["samples"] == 0


def test_a_class_with_no_sample_is_not_said_to_have_no_objects(shop):
    text = shop("allocs", FILE, "--live", "--class", "Survivors.Rare").stdout
    assert "has 40 reachable objects" in text and "None was sampled" in text
    text = shop("allocs", FILE, "--class", "Survivors.Rare").stdout
    assert "No sample matches" in text and "No allocations" not in text


def test_pprof_has_what_is_in_use_after_what_was_allocated(shop):
    shop("export", FILE, "--to", "pprof", "-o", "shop.pb.gz")
    types, samples = read_pprof(shop.folder / "shop.pb.gz")
    names = ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space"]
    assert [name for name, _ in types] == names
    photos = {
        stack[-3]: (values[0], values[2])
        for stack, values in samples.items()
        if stack[-2] == SITE + "NewPhoto"
    }
    assert photos == {SITE + "KeepPhoto": (PHOTOS, PHOTOS), SITE + "DropPhoto": (8, 0)}


def test_samples_keep_their_stacks_through_a_merge_and_an_export(shop, heapdb):
    launch(heapdb, "mono", [PROGRAM], ["--alloc"], ["keep-order 500"])
    assert "--alloc --full" in heapdb.error("allocs", FILE, "--live")
    heapdb("merge", shop.folder / FILE, "-o", FILE)
    assert heapdb.rows("allocs", FILE, "--live") == shop.rows("allocs", FILE, "--live")
    heapdb("export", FILE, "--to", "sqlite", "-o", "plain.db")
    with contextlib.closing(sqlite3.connect(heapdb.folder / "plain.db")) as plain:
        query = "SELECT count(*) FROM live_samples JOIN frames USING (stack_id) WHERE depth = 0"
        (count,) = plain.execute(query).fetchone()
    assert count == shop.value(FILE, "SELECT max(live_sample_count) FROM snapshots")


@pytest.mark.parametrize(
    "damage",
    ["UPDATE live_samples SET bytes = bytes + 1", "DELETE FROM live_samples WHERE object_id % 2"],
)
def test_damaged_samples_are_refused(shop, heapdb, damage):
    shutil.copy(shop.folder / FILE, heapdb.folder)
    with contextlib.closing(sqlite3.connect(heapdb.folder / FILE)) as database, database:
        database.execute(damage)
    assert "live samples" in heapdb.error("allocs", FILE, "--live")
    assert "live samples" in heapdb.error("sql", FILE, "SELECT sum(bytes) FROM live_samples")


def test_the_ring_keeps_the_stacks_of_survivors(heapdb, spawn, target):
    process = target("mono", PROGRAM, env=MONO_ALLOC)
    recorder = follow(spawn, process, FILE, "--full", "--ring", "1MiB")
    process.ask("keep-order 20000")
    dropped = "SELECT count(*) FROM profile_losses WHERE cause = 'ring' AND count > 10000"
    latest = "SELECT coalesce(max(snapshot_id), 0) FROM snapshots"

    def take_another():
        before = heapdb.value(FILE, latest)
        process.ask("drop-photo 1")
        recorder.popen.send_signal(signal.SIGUSR1)
        wait_for_rows(heapdb.folder / FILE, f"SELECT 1 FROM snapshots WHERE snapshot_id > {before}")
        return heapdb.value(FILE, dropped)

    wait_until(take_another, "the ring to drop the orders' allocations")
    stop(recorder)
    for snapshot in heapdb.sql(FILE, "SELECT snapshot_id FROM snapshots"):
        assert live(heapdb, f"{FILE}@{snapshot['snapshot_id']}", "KeepOrder")["samples"] > 200


def test_a_recorder_is_killed_while_a_second_agent_has_the_samples(spawn, target):
    process = target("dotnet", PROGRAM)
    at_rest = int(process.ask("handles")) + 30
    recorder = follow(spawn, process, FILE, "--next-gc")
    process.ask("keep-order 30000")
    recorder.popen.send_signal(signal.SIGUSR1)
    assert "waiting" in recorder.read_line()
    recorder.kill()
    wait_for_detach(process)
    assert int(process.ask("handles")) < at_rest and process.finish() == 0


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["dotnet11", "dotnet", "dotnet8"])
def test_contexts_and_threads_come_and_go_under_every_way(heapdb, spawn, target, runtime):
    work = ["unloading", "threads", "compacting"]
    process = target(runtime, "programs/Stress.cs", args=work, env=SERVER_GC)
    for way, options in WAYS.items():
        recorder = follow(spawn, process, way, *options)
        for number in range(1, 6):
            take(heapdb, recorder, way, number)
        stop(recorder)
        assert heapdb.value(way, "SELECT count(live_sample_count) FROM snapshots") >= 5
        classes = heapdb.rows("allocs", way, "--live", "--method", "Stress.Program.Age")
        assert "Stress.Link" in {row["class"] for row in classes}
    wait_for_detach(process)
    assert process.finish() == 0

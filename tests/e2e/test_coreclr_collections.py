"""record --every-gc on CoreCLR: what each collection freed, and what it left."""
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from coreclr import GC_MODES, OTHER_PROFILER, REUSING, SEGMENTS, one_mode_each
from harness import HEAPDB, SERVER_GC, wait_until
from recorded import wait_for_rows
from runtimes import DOTNET_VERSIONS, runtime_environment, sample_command

SAMPLE = "programs/Collecting.cs"
RUNTIMES = [*DOTNET_VERSIONS, pytest.param("dotnet7", marks=pytest.mark.slow)]
# Small enough that the churn has young collections during its background ones.
SMALL_NURSERY = {"DOTNET_GCgen0size": "400000", "DOTNET_GCgen0MaxBudget": "400000"}
# The sample's cases then meet no collection but their own, and each ends before the next step.
OWN_COLLECTIONS = {"DOTNET_GCgen0size": "4000000", "DOTNET_gcConcurrent": "0"}
ADAPTIVE_SERVER_GC = {"DOTNET_gcServer": "1", "DOTNET_GCDynamicAdaptationMode": "1"}
PROVISIONAL_MODE = {"DOTNET_GCProvModeStress": "1", "DOTNET_gcConcurrent": "0"}
SWEEPING_LARGE = "a background collection was sweeping the large objects"
BEGAN_EARLIER = {
    "a background collection from before the recording was still running",
    "this background collection began before the recording",
}


class Recording:
    def __init__(self, spawn, heapdb, process, *options, file="a"):
        self.path = heapdb.folder / file
        command = [HEAPDB, "record", "--every-gc", "-o", file, "-p", process.pid, *options]
        self.recorder = spawn(command, stderr=subprocess.STDOUT)
        line = self.recorder.read_line()
        assert line.startswith("heapdb: recording"), line

    def end(self):
        self.recorder.popen.terminate()
        assert self.recorder.wait() == 0
        return self.path


def query(path, text, *values):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(text, values).fetchall()


def freed(path, name):
    """The number, count and bytes of each collection that freed some of a class."""
    return query(
        path,
        "SELECT gc_number, c.freed_count, c.freed_bytes FROM class_stats c JOIN snapshots USING (snapshot_id)"
        " WHERE class = ? AND c.freed_count ORDER BY snapshot_id",
        name,
    )


def last_collection(path):
    return query(path, "SELECT max(snapshot_id) FROM snapshots WHERE trigger = 'gc'")[0][0]


def live(path, snapshot):
    rows = query(
        path,
        "SELECT class, sum(live_count), sum(live_bytes) FROM class_stats"
        " WHERE snapshot_id = ? AND live_count GROUP BY class",
        snapshot,
    )
    return {name: (count, size) for name, count, size in rows}


def own(census):
    return {name: figures for name, figures in census.items() if name.startswith("Collecting.")}


def notes(path):
    return {note for (note,) in query(path, "SELECT note FROM snapshots WHERE trigger = 'gc' AND note IS NOT NULL")}


def run_cases(process):
    """Returns what the sample saw: each collection's generation, and in which each group went."""
    for case in ["collect 2", "young", "middle", "old 0", "old 1", "large", "pinned-heap", "finalizable", "pinned"]:
        process.ask(case)
    generations, deaths = ([int(word) for word in process.ask(what).split()] for what in ["generations", "deaths"])
    process.ask("threads")
    return generations, deaths


def assert_cases(path, seen):
    generations, (brief, middling, swept, compacted, pages, slabs, finalizable, loose, pinned) = seen
    assert freed(path, "Collecting.Brief") == [(brief, 700, 700 * 24)]
    assert freed(path, "Collecting.Lasting") == []
    assert freed(path, "Collecting.Middling") == [(middling, 900, 900 * 24)]
    assert freed(path, "Collecting.Aged") == [(swept, 1200, 1200 * 24), (compacted, 1200, 1200 * 24)]
    assert freed(path, "Collecting.Page[]") == [(pages, 7, 7 * 160024)]
    assert freed(path, "Collecting.Slab[]") == [(slabs, 11, 11 * 424)]
    assert freed(path, "Collecting.Finalizable") == [(finalizable, 400, 400 * 24)]
    assert freed(path, "Collecting.Nail[]") == [(loose, 900, 900 * 48), (pinned, 100, 100 * 48)]
    assert sum(count for _, count, _ in freed(path, "Collecting.Shared")) == 1_000_000
    assert live(path, last_collection(path))["Collecting.Lasting"] == (300, 300 * 24)
    rows = query(
        path,
        "SELECT gc_number, gc_generation, after_full_gc FROM snapshots WHERE trigger = 'gc' AND has_freed"
        " AND pause_ns > 0 AND working_set_bytes > total_bytes AND note IS NULL ORDER BY snapshot_id",
    )
    assert set(generations) == {0, 1, 2}
    assert rows[: len(generations)] == [(i + 1, gen, gen == 2) for i, gen in enumerate(generations)]


def end_churn(process, background_count):
    """Returns the count and bytes of each marker that the churn made."""
    process.ask(f"await {background_count}")
    words = process.ask("stop").split()
    return {"Collecting." + words[i]: (int(words[i + 1]), int(words[i + 2])) for i in range(0, len(words), 3)}


def assert_balance(path, made):
    """Whatever was made is either live at the last collection, or was freed by exactly one."""
    assert notes(path) <= {SWEEPING_LARGE}
    left = live(path, last_collection(path))
    for name, (count, size) in made.items():
        rows = [(0, *left.get(name, (0, 0))), *freed(path, name)]
        assert (name, sum(row[1] for row in rows), sum(row[2] for row in rows)) == (name, count, size)


def start_with_old_heap(target, runtime, env):
    """The GC makes no background collection of a small heap."""
    process = target(runtime, SAMPLE, env={**SMALL_NURSERY, **env})
    for case in ["ballast 400000", "collect 2", "collect 2"]:
        process.ask(case)
    return process


@pytest.mark.parametrize("mode", GC_MODES)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_each_collection_frees_exactly_what_was_dropped_before_it(heapdb, spawn, target, runtime, mode):
    process = target(runtime, SAMPLE, env={**OWN_COLLECTIONS, **mode})
    recording = Recording(spawn, heapdb, process)
    seen = run_cases(process)
    assert_cases(recording.end(), seen)
    assert process.finish() == 0


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_launched_program_is_followed_from_its_first_collection_to_its_last(heapdb, spawn, runtime):
    command = [HEAPDB, "record", "--every-gc", "-o", "a", "--", *sample_command(runtime, SAMPLE)]
    process = spawn(command, {**runtime_environment(runtime), **OWN_COLLECTIONS})
    assert process.read_line() == "ready"
    seen = run_cases(process)
    assert process.finish() == 0
    assert_cases(heapdb.folder / "a", seen)


@pytest.mark.parametrize("env", [SEGMENTS, OTHER_PROFILER], ids=["segments", "other-profiler"])
def test_the_counts_hold_without_regions_and_beside_another_profiler(heapdb, spawn, target, env):
    process = target("dotnet", SAMPLE, env={**OWN_COLLECTIONS, **env})
    recording = Recording(spawn, heapdb, process)
    seen = run_cases(process)
    assert_cases(recording.end(), seen)


def check_churn(heapdb, spawn, process, background_count):
    recording = Recording(spawn, heapdb, process)
    process.ask("churn")
    made = end_churn(process, background_count)
    process.ask("collect 1")
    path = recording.end()
    assert_balance(path, made)
    swept = query(
        path,
        "SELECT DISTINCT class FROM class_stats c JOIN snapshots USING (snapshot_id)"
        " WHERE is_background_gc AND c.freed_count",
    )
    assert {"Collecting.Spark", "Collecting.Ember", "Collecting.Log[]", "Collecting.Post[]"} <= {c for (c,) in swept}
    return path


@pytest.mark.parametrize("runtime, mode", one_mode_each([*DOTNET_VERSIONS, "dotnet7"]))
def test_all_that_is_made_is_live_or_freed_through_background_collections(heapdb, spawn, target, runtime, mode):
    process = start_with_old_heap(target, runtime, mode)
    check_churn(heapdb, spawn, process, 12)
    assert process.finish() == 0


@pytest.mark.parametrize("env", [SEGMENTS, ADAPTIVE_SERVER_GC], ids=["segments", "adaptive"])
def test_the_balance_holds_without_regions_and_as_server_gc_changes_its_heaps(heapdb, spawn, target, env):
    check_churn(heapdb, spawn, start_with_old_heap(target, "dotnet", env), 12)


@pytest.mark.parametrize("mode", GC_MODES)
def test_two_collections_in_one_pause_are_counted_apart(heapdb, spawn, target, mode):
    """Short of memory, the GC follows a collection of generation 1 with a full one at once."""
    process = target("dotnet", SAMPLE, env={**mode, **SMALL_NURSERY, **PROVISIONAL_MODE})
    recording = Recording(spawn, heapdb, process)
    process.ask("age 150")
    path = recording.end()
    assert_balance(path, {"Collecting.Ember": (150 * 500, 150 * 500 * 32)})
    # The sample allocates before each collection that it asks for.
    assert query(
        path,
        "SELECT 1 FROM snapshots a JOIN snapshots b ON b.gc_number = a.gc_number + 1"
        " WHERE a.gc_generation = 1 AND b.after_full_gc AND a.object_count = b.object_count + b.total_freed_count",
    )


@pytest.mark.slow
@pytest.mark.parametrize("mode", GC_MODES)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_balance_holds_through_hundreds_of_background_collections(heapdb, spawn, target, runtime, mode):
    check_churn(heapdb, spawn, start_with_old_heap(target, runtime, mode), 300)


@pytest.mark.parametrize("mode", GC_MODES)
def test_live_counts_after_many_collections_equal_a_fresh_snapshot(heapdb, spawn, target, mode):
    process = start_with_old_heap(target, "dotnet", mode)
    recording = Recording(spawn, heapdb, process)
    process.ask("churn")
    end_churn(process, 8)
    for case in ["background", "young", "middle", "collect 0"]:
        process.ask(case)
    path = recording.end()
    heapdb("collect", "-p", process.pid, "-o", "fresh")
    followed, fresh = live(path, last_collection(path)), live(heapdb.folder / "fresh", 1)
    assert own(followed) == own(fresh) and len(own(fresh)) > 5 and len(fresh) > 100
    # Since that collection the program has printed its answer, run finalizers, and seen events end.
    added = {name: fresh[name][0] - followed.get(name, (0, 0))[0] for name in {*fresh, *followed}}
    assert min(added.values()) == 0 and sum(added.values()) <= 20
    assert all(followed[name] == fresh[name] for name, count in added.items() if count == 0)


OTHER_GUEST = {
    "CORECLR_ENABLE_NOTIFICATION_PROFILERS": "1",
    "CORECLR_NOTIFICATION_PROFILERS": "{CORECLR_PROFILER_PATH}={CORECLR_PROFILER};".format(**OTHER_PROFILER),
    "OTHER_PROFILER_IS_GUEST": "1",
}


@pytest.mark.parametrize("env", [OTHER_PROFILER, OTHER_GUEST], ids=["main", "notification"])
def test_before_dotnet_9_another_profiler_is_a_reason_to_refuse(heapdb, target, env):
    process = target("dotnet8", SAMPLE, env=env)
    result = heapdb("record", "--every-gc", "-o", "a", "-p", process.pid, status=1)
    assert "has another profiler" in result.stderr and "without --every-gc" in result.stderr
    assert process.finish() == 0


@pytest.mark.parametrize("runtime", ["dotnet", "dotnet9"])
def test_a_recording_that_begins_amid_background_collections_is_exact_or_says_why(heapdb, spawn, target, runtime):
    # With the main profiler slot taken, nothing can wait for a running collection to end.
    process = start_with_old_heap(target, runtime, {**SERVER_GC, **OTHER_PROFILER})
    process.ask("churn")
    for attempt in range(4):
        recording = Recording(spawn, heapdb, process, file=f"a{attempt}")
        process.ask("await 3")
        path = recording.end()
        assert notes(path) <= {SWEEPING_LARGE, *BEGAN_EARLIER}
        rows = query(
            path,
            "SELECT live_count, note IS NULL FROM snapshots JOIN class_stats USING (snapshot_id)"
            " WHERE trigger = 'gc' AND class = 'Collecting.Ballast'",
        )
        assert (400000, 1) in rows and set(rows) <= {(400000, 1), (None, 0)}
    process.ask("stop")
    assert process.finish() == 0


def test_two_recorders_get_each_others_events_and_count_them_once(heapdb, spawn, target):
    process = target("dotnet", SAMPLE, env={**OWN_COLLECTIONS, **SERVER_GC})
    recordings = [Recording(spawn, heapdb, process, file=file) for file in "ab"]
    seen = run_cases(process)
    for recording in recordings:
        assert_cases(recording.end(), seen)


@pytest.mark.parametrize("options", [[], ["--gc", "--full"]], ids=["census", "heap-dump"])
def test_snapshots_taken_meanwhile_leave_the_balance_alone(heapdb, spawn, target, options):
    process = start_with_old_heap(target, "dotnet", SERVER_GC)
    recording = Recording(spawn, heapdb, process, *options)
    process.ask("churn")
    for count in [1, 2]:
        process.ask("await 2")
        recording.recorder.popen.send_signal(signal.SIGUSR1)
        wait_for_rows(recording.path, "SELECT 1 FROM snapshots WHERE trigger = 'signal'", count)
    made = end_churn(process, 2)
    process.ask("collect 1")
    assert_balance(recording.end(), made)


def test_unloaded_classes_keep_their_own_names_and_counts_when_ids_are_reused(heapdb, spawn, target):
    process = target("dotnet", SAMPLE, **REUSING)
    recording = Recording(spawn, heapdb, process)
    assert int(process.ask("unload 12")) < 12, "no class id was used twice"
    path = recording.end()
    assert notes(path) == set()
    for round in range(12):
        assert [row[1:] for row in freed(path, f"Plugin.Part{round}")] == [(100 + round, (100 + round) * 24)]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_objects_whose_assembly_dies_in_a_background_collection_are_counted(heapdb, spawn, target, runtime):
    process = start_with_old_heap(target, runtime, {})
    recording = Recording(spawn, heapdb, process)
    process.ask("shed 8")
    process.ask("collect 2")
    path = recording.end()
    assert notes(path) == set()
    for round in range(8):
        assert [row[1:] for row in freed(path, f"Plugin.Part{round}")] == [(100 + round, (100 + round) * 24)]
    assert query(
        path,
        "SELECT 1 FROM class_stats c JOIN snapshots USING (snapshot_id)"
        " WHERE is_background_gc AND c.freed_count AND class LIKE 'Plugin.%'",
    )
    assert process.finish() == 0


@pytest.mark.parametrize("mode", GC_MODES)
def test_a_collection_whose_survivors_are_not_all_reported_has_no_figures(heapdb, spawn, target, mode):
    env = {**OWN_COLLECTIONS, **mode, **OTHER_PROFILER, "OTHER_PROFILER_HIDES_SURVIVORS": "1"}
    process = target("dotnet", SAMPLE, env=env)
    recording = Recording(spawn, heapdb, process)
    for case in ["young", "collect 2", "young"]:
        process.ask(case)
    path = recording.end()
    rows = query(path, "SELECT has_freed, object_count NOT NULL, note FROM snapshots WHERE trigger = 'gc'")
    assert rows == [(0, 0, "the survivors differ from the GC's own total"), (1, 1, None), (1, 1, None)]
    assert freed(path, "Collecting.Brief") == [(3, 700, 700 * 24)]
    assert live(path, last_collection(path))["Collecting.Lasting"] == (600, 600 * 24)


@pytest.mark.parametrize("mode", [{}, SEGMENTS], ids=["regions", "segments"])
def test_a_count_of_the_old_objects_is_given_up_at_the_pause_limit(heapdb, spawn, target, mode):
    process = target("dotnet", "programs/BigHeap.cs", args=["linked", 10_000_000], env=mode)
    recording = Recording(spawn, heapdb, process, "--max-pause", "1ms")
    for line in ("collect", "young", "young"):
        process.ask(line)
    path = recording.end()
    rows = query(path, "SELECT gc_generation, object_count, has_freed FROM snapshots WHERE trigger = 'gc'")
    assert rows == [(2, None, 0), (0, None, 1), (0, None, 1)]
    assert notes(path) == {"counting the old objects reached the pause limit"}
    assert sum("lack live counts" in line for line in iter(recording.recorder.lines.get, None)) == 1


@pytest.mark.parametrize("mode", GC_MODES)
def test_a_background_collection_is_not_followed_on_a_heap_too_large_for_the_pause_limit(heapdb, spawn, target, mode):
    process = target("dotnet", "programs/BigHeap.cs", args=["linked", 10_000_000], env=mode)
    recording = Recording(spawn, heapdb, process, "--max-pause", "1ms")

    def is_given_up():
        process.ask("background")
        return any("no longer recorded" in line for line in list(recording.recorder.lines.queue))

    wait_until(is_given_up, "a background collection")
    process.ask("young")
    assert query(recording.end(), "SELECT * FROM snapshots WHERE gc_generation = 0 OR is_background_gc") == []
    assert process.finish() == 0

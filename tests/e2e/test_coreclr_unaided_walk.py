""".NET 8 has no walk of its own outside a collection, so the agent finds its way without one."""

import os
import subprocess

import pytest

from coreclr import (
    FILE,
    GC_MODES,
    OTHER_PROFILER,
    SEGMENTS,
    assert_whole_snapshots,
    census,
    collect,
)
from recorded import record_until
from runtimes import BUILD, runtime_environment, sample_command

EXACT = "programs/Exact.cs"
STRESS = "programs/Stress.cs"
# It starts with one heap, and adds more only on a machine with over two processors.
ADAPTING_GC = {"DOTNET_gcServer": "1", "DOTNET_GCDynamicAdaptationMode": "1"}


def methods(heapdb):
    return [row["method"] for row in heapdb.sql(FILE, "select method from snapshots")]


@pytest.mark.parametrize(
    ("runtime", "env"),
    [("dotnet6", {}), ("dotnet7", {}), ("dotnet8", SEGMENTS), ("dotnet8", OTHER_PROFILER)],
    ids=["6", "7", "segments", "another-profiler"],
)
def test_where_it_cannot_there_is_one_forced_collection_and_a_note(heapdb, target, runtime, env):
    process = target(runtime, EXACT, env=env)
    before = int(process.ask("collections"))
    assert "forced" in collect(heapdb, process).stderr
    assert int(process.ask("collections")) == before + 1
    assert methods(heapdb) == ["forced-gc"]
    assert census(heapdb, 1)["Exact.Node"][0] == 1000


def test_a_walk_that_misses_is_tried_again_and_at_last_in_a_collection(heapdb, target):
    heapdb.install_with_agent(BUILD / ".libs/libwalk-probe.so")
    letters = heapdb.folder / "letters"
    # Enough objects for a part of a full snapshot to have left before the miss.
    process = target("dotnet8", STRESS, args=["3000000"], env={"WALK_MISLEADS": str(letters)})
    before = process.ask("collections")
    for options in ([], ["--full"], ["--full", "--fork"]):
        letters.write_text("st")
        assert collect(heapdb, process, *options).stderr == ""
        assert letters.read_text() == ""
    assert process.ask("collections") == before

    letters.write_text("ttst")
    assert "forced GC" in collect(heapdb, process, "--full").stderr
    assert letters.read_text() == "t"
    assert methods(heapdb) == ["suspend", "suspend", "fork", "forced-gc"]
    assert [census(heapdb, n)["Stress.Link"][0] for n in (1, 2, 3, 4)] == [3000000] * 4
    assert_whole_snapshots(heapdb, 4)
    assert process.finish() == 0


@pytest.mark.parametrize("mode", GC_MODES)
def test_native_threads_that_ended_behind_a_blocked_finalizer_do_not_derail_it(
    heapdb, target, mode
):
    process = target("dotnet8", STRESS, env=mode)
    assert process.ask("strand-native-threads") == "20"
    collect(heapdb, process, "--full")
    assert methods(heapdb) == ["suspend"]
    assert census(heapdb, 1)["Stress.Visit"][0] == 20


def test_on_one_processor(heapdb, target):
    def confine():
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    process = target("dotnet8", EXACT, preexec_fn=confine)
    process.ask("threads 8")
    collect(heapdb, process)
    assert methods(heapdb) == ["suspend"]
    assert census(heapdb, 1)["Exact.PerThread"][0] == 8


@pytest.mark.parametrize("mode", GC_MODES)
def test_a_launched_program_is_walked_at_its_exit(heapdb, mode):
    command = sample_command("dotnet8", STRESS)
    heapdb(
        *("record", "-o", FILE, "--interval", "1h", "--full", "--", *command),
        env={**runtime_environment("dotnet8"), **mode},
        stdin=subprocess.DEVNULL,
    )
    assert methods(heapdb) == ["fork"]
    assert_whole_snapshots(heapdb, 1)


@pytest.mark.parametrize("count", [10, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("mode", [*GC_MODES, pytest.param(ADAPTING_GC, id="adapting")])
def test_every_walk_of_a_program_that_allocates_in_every_way_is_whole(
    heapdb, spawn, target, mode, count
):
    work = ["allocating", "large", "threads", "native-threads", "freezing", "background"]
    process = target("dotnet8", STRESS, args=work, env=mode)
    record_until(heapdb, spawn, process, FILE, count, "--interval", "20ms", "--full-every", "10")
    collect(heapdb, process, "--full", "--fork")
    taken = methods(heapdb)
    assert len(taken) > count and set(taken) <= {"suspend", "fork"}
    assert_whole_snapshots(heapdb, len(taken))
    assert process.finish() == 0

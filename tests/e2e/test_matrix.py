"""Every mode on every .NET: the right result or the documented refusal, and a healthy target.

doc/internals/testing.md has the table of what runs here.
"""

import subprocess

import pytest

import matrix
from coreclr import OTHER_PROFILER
from harness import HEAPDB, SERVER_GC
from matrix import OBJECT_SIZE, PROGRAM, ROOMY_NURSERY, SAMPLED_LITTER, Subject
from profiling import resident_environment
from runtimes import (
    DOTNET_VERSIONS,
    OLDEST_PATCHES,
    major_version,
    runtime_environment,
    sample_command,
)

SETTINGS = {
    "workstation": {},
    "server": SERVER_GC,
    "beside-main": {**OTHER_PROFILER, "OTHER_PROFILER_LISTENS": "1"},
    "beside-guest": {**OTHER_PROFILER, "OTHER_PROFILER_IS_GUEST": "1"},
}
# Without --slow each version runs with Workstation GC, and these with one more setting.
QUICK = {
    *((runtime, "workstation") for runtime in DOTNET_VERSIONS),
    ("dotnet11", "server"),
    ("dotnet", "beside-main"),
    ("dotnet9", "beside-guest"),
    ("dotnet8", "beside-guest"),
    ("dotnet6", "beside-main"),
}

pytestmark = pytest.mark.parametrize(
    ("runtime", "setting"),
    [
        pytest.param(
            runtime, setting, marks=[] if (runtime, setting) in QUICK else [pytest.mark.slow]
        )
        for runtime in [*DOTNET_VERSIONS, "dotnet7", *OLDEST_PATCHES]
        for setting in SETTINGS
    ],
)


@pytest.fixture
def can_walk(runtime, allows_every_gc):
    """Whether the heap can be walked outside a collection. Both take a pause of the agent's own."""
    return major_version(runtime) >= 8 and allows_every_gc


@pytest.fixture
def allows_every_gc(runtime, setting):
    return major_version(runtime) >= 9 or not setting.startswith("beside-")


@pytest.fixture
def start(heapdb, spawn, runtime, setting):
    """Starts the program, behind the words of a launcher if there are any."""

    def start_subject(*launcher, env=None):
        environment = {**runtime_environment(runtime), **ROOMY_NURSERY, **SETTINGS[setting]}
        command = [*launcher, *sample_command(runtime, *PROGRAM)]
        process = spawn(command, {**environment, **(env or {})}, stderr=subprocess.PIPE)
        subject = Subject(heapdb, spawn, process, setting.partition("beside-")[2])
        version, gc_mode = subject.ask("runtime").split()
        assert version.startswith(f"{major_version(runtime)}.")
        assert (gc_mode == "server") == (setting == "server")
        return subject

    return start_subject


def test_collect(start, setting, can_walk):
    subject = start()
    version, gc_mode = subject.ask("runtime").split()

    for options in (
        [],
        ["--full"],
        ["--values", "--fork", "--native"],
        ["--full", "--gc"],
        ["--gc", "--native"],
    ):
        is_forced = "--gc" in options or not can_walk
        subject.ask("litter 777")
        before = int(subject.ask("collections"))
        assert "may not fork" not in subject.collect(*options).stderr
        assert int(subject.ask("collections")) == before + is_forced, options

        method = "forced-gc" if is_forced else "fork" if "--fork" in options else "suspend"
        assert subject.rows("SELECT method FROM snapshots") == [(method,)], options
        assert subject.rows(
            "SELECT total(live_count) FROM class_stats WHERE class = 'Matrix.Litter'"
        ) == [(0 if is_forced else 777,)], options
        matrix.assert_census(subject)
        matrix.assert_memory_parts(subject)
        if "--full" in options or "--values" in options:
            matrix.assert_graph(subject, after_gc=is_forced)
        if "--values" in options:
            matrix.assert_string(subject)
        if "--native" in options:
            matrix.assert_malloc(subject, has_owners=True)
        subject.assert_healthy_after_detach()

    assert subject.rows(
        "SELECT value FROM metadata WHERE key IN ('runtime.version', 'gc.mode') ORDER BY key"
    ) == [(gc_mode,), (version,)]

    if int(version.partition(".")[0]) < 8:
        assert "only .NET 8 to 11" in subject.refusal("collect", "--no-agent")
    else:
        subject.collect("--no-agent", "--full")
        assert subject.rows(
            "SELECT live_count, has_all_roots FROM class_stats JOIN snapshots USING (snapshot_id)"
            " WHERE class = 'Matrix.Link'"
        ) == [(matrix.LINKS, 1)]

    if setting == "beside-main":
        assert "needs the main profiler slot" in subject.refusal("collect", "--next-gc")
    else:
        matrix.collect_at_next_gc(subject)
        matrix.assert_memory_parts(subject)
        matrix.assert_graph(subject, after_gc=True)
    subject.assert_healthy_after_detach()
    subject.assert_ends_well()


def test_record_attached(start, can_walk, allows_every_gc):
    subject = start()

    subject.heapdb(*subject.command("record", "--duration", "100ms"))
    matrix.assert_census(subject)
    subject.assert_healthy_after_detach()

    recorder = subject.record("--rundown", "start", "--full")
    times = matrix.load_code(subject)
    matrix.stop(recorder)
    matrix.assert_graph(subject, after_gc=not can_walk)
    matrix.assert_code_map(subject, *times)
    subject.assert_healthy_after_detach()

    if not allows_every_gc:
        assert "has another profiler" in subject.refusal("record", "--every-gc")
    else:
        recorder = subject.record("--every-gc")
        freed = matrix.free_litter(subject)
        matrix.stop(recorder)
        matrix.assert_freed(subject, freed)
    subject.assert_healthy_after_detach()

    recorder = subject.record("--alloc")
    subject.ask(f"litter {SAMPLED_LITTER}")
    matrix.stop(recorder)
    matrix.assert_census(subject)
    matrix.assert_sampled(subject)
    subject.assert_healthy_after_detach()

    assert "launch" in subject.refusal("record", "--alloc=exact")
    subject.assert_healthy_after_detach()
    subject.assert_ends_well()


def test_diagnose(start, can_walk):
    subject = start()
    before = subject.ask("collections")
    # The program is idle, so where a snapshot needs one of its collections there is none.
    verdict = subject.heapdb(
        *subject.command("diagnose", "--duration", "500ms"), status=0 if can_walk else 1
    ).stdout
    assert subject.ask("collections") == before
    if can_walk:
        matrix.assert_census(subject)
        assert "Matrix.Program.head" in verdict and "keeps growing" not in verdict
    else:
        assert "diagnose forces none" in " ".join(verdict.split())
    subject.assert_healthy_after_detach()
    subject.assert_ends_well()


def launch(start, *options):
    return start(HEAPDB, "record", "-o", "0.heapdb", "--interval", "0", *options, "--")


def test_record_launched_with_exact_allocations_and_checkpoints(start, can_walk):
    subject = launch(start, "--alloc=exact")
    before, after = matrix.load_code(subject)
    subject.ask("litter 57000")
    assert subject.ask("mark warm") == "True"
    end = int(subject.ask("clock"))
    subject.assert_working()
    subject.assert_ends_well()

    assert matrix.litter_allocations(subject) == (57000, 57000 * OBJECT_SIZE, 0)
    matrix.assert_code_map(subject, before, after)
    assert subject.rows("SELECT label FROM snapshots WHERE snapshot_id = 1") == [("warm",)]
    matrix.assert_graph(subject, after_gc=not can_walk)
    ((time,),) = subject.rows(
        "SELECT time_ns + clock_origin_ns FROM checkpoints JOIN recordings USING (recording_id)"
        " WHERE name = 'warm'"
    )
    assert after < time < end


def test_record_launched_with_samples_and_collections(start, allows_every_gc):
    subject = launch(start, "--alloc", *(["--every-gc"] if allows_every_gc else []))
    subject.ask(f"litter {SAMPLED_LITTER}")
    freed = matrix.free_litter(subject)
    subject.assert_working()
    subject.assert_ends_well()
    matrix.assert_sampled(subject)
    if allows_every_gc:
        matrix.assert_freed(subject, freed)


def test_an_agent_from_start_up(start, runtime):
    subject = start(env=resident_environment(runtime))
    assert subject.ask("mark early") == "False"
    subject.collect("--full", "--gc")
    matrix.assert_graph(subject, after_gc=True)
    matrix.stop(subject.record())
    matrix.assert_census(subject)
    assert subject.rows("SELECT time_ns < 0 FROM checkpoints WHERE name = 'early'") == [(1,)]
    subject.assert_working()
    subject.assert_ends_well()

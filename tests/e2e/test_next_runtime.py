"""A .NET that heapdb has never met: the target survives every mode, and no number is wrong.

.NET 11 plays it, with its contract descriptor, without, and with one that lies.
"""

import subprocess

import pytest

import matrix
from coreclr import FILE, GC_MODES, LATER_RUNTIME, UNKNOWN_RUNTIME, collect, overwrite
from descriptors import Descriptors, keys_in_use
from harness import HEAPDB, SERVER_GC
from matrix import LINKS, OBJECT_SIZE, PROGRAM, ROOMY_NURSERY, SAMPLED_LITTER, Subject
from runtimes import runtime_environment, sample_command
from test_diagnose import watch_snapshots

RUNTIME = "dotnet11"
WITH_AND_WITHOUT = pytest.mark.parametrize(
    "is_described", [True, False], ids=["described", "undescribed"]
)
ONLY_STATICS = "; also, with this runtime or GC only statics are roots"
UNTRIED = "heapdb has not been tried on this version of .NET"


@pytest.fixture
def start(heapdb, spawn):
    def start_subject(is_described, gc_mode, *launcher):
        environment = {
            **runtime_environment(RUNTIME),
            **ROOMY_NURSERY,
            **(LATER_RUNTIME if is_described else UNKNOWN_RUNTIME),
            **gc_mode,
        }
        command = [*launcher, *sample_command(RUNTIME, *PROGRAM)]
        process = spawn(command, environment, stderr=subprocess.PIPE)
        return Subject(heapdb, spawn, process)

    return start_subject


def assert_census(subject, is_described, more_note=""):
    assert subject.rows(
        "SELECT class, live_count, live_bytes FROM class_stats WHERE snapshot_id = 1"
        " AND class IN ('Matrix.Anchor', 'Matrix.Link') ORDER BY 1"
    ) == [("Matrix.Anchor", 1, OBJECT_SIZE), ("Matrix.Link", LINKS, LINKS * OBJECT_SIZE)]
    ((note,),) = subject.rows("SELECT note FROM snapshots WHERE snapshot_id = 1")
    assert note == UNTRIED + more_note if is_described else note.startswith(UNTRIED)
    assert ("through the runtime's API" in note) != is_described


def assert_graph(subject, is_described, had_collection):
    assert_census(subject, is_described, "" if had_collection else ONLY_STATICS)
    assert subject.rows(
        "SELECT field, count(DISTINCT to_id) FROM objects o JOIN refs r ON r.snapshot_id ="
        " o.snapshot_id AND from_id = object_id WHERE class = 'Matrix.Link' AND o.snapshot_id = 1"
        " GROUP BY 1"
    ) == [("Next" if is_described else None, LINKS - 1)]
    statics = subject.rows("SELECT name FROM roots WHERE snapshot_id = 1 AND kind = 'static'")
    assert (("Matrix.Program.head",) in statics) if is_described else statics == []
    ((has_all_roots, note),) = subject.rows(
        "SELECT has_all_roots, note FROM snapshots WHERE snapshot_id = 1"
    )
    assert ("statics were not looked for" in note) != is_described
    assert has_all_roots == had_collection


@WITH_AND_WITHOUT
@pytest.mark.parametrize("gc_mode", GC_MODES)
def test_collect(start, is_described, gc_mode):
    subject = start(is_described, gc_mode)
    for options in ([], ["--full"], ["--full", "--native"], ["--gc"], ["--full", "--gc"]):
        is_forced = "--gc" in options
        subject.ask("litter 777")
        before = int(subject.ask("collections"))
        assert UNTRIED in subject.collect(*options).stdout
        assert int(subject.ask("collections")) == before + is_forced
        assert subject.rows(
            "SELECT method, (SELECT total(live_count) FROM class_stats WHERE class ="
            " 'Matrix.Litter') FROM snapshots"
        ) == [("forced-gc", 0) if is_forced else ("fork", 777)]
        matrix.assert_memory_parts(subject, knows_runtime=False)
        if "--full" in options:
            assert_graph(subject, is_described, is_forced)
        else:
            assert_census(subject, is_described)
        if "--native" in options:
            matrix.assert_malloc(subject, has_owners=False)
        subject.assert_healthy_after_detach()

    matrix.collect_at_next_gc(subject)
    assert_graph(subject, is_described, had_collection=True)
    if is_described:
        subject.collect("--strings")
        matrix.assert_string(subject)
    else:
        assert "how this runtime stores strings" in subject.refusal("collect", "--strings")
    assert "how this runtime stores fields" in subject.refusal("collect", "--values")
    subject.collect("--dry-run")
    subject.assert_healthy_after_detach()
    subject.assert_ends_well()


@WITH_AND_WITHOUT
def test_record_attached(start, is_described):
    subject = start(is_described, SERVER_GC)
    recorder = subject.record("--alloc", "--full")
    times = matrix.load_code(subject)
    subject.ask(f"litter {SAMPLED_LITTER}")
    matrix.stop(recorder)
    assert_graph(subject, is_described, had_collection=False)
    matrix.assert_sampled(subject)
    assert subject.rows("SELECT DISTINCT line FROM frames") == [(None,)]
    assert subject.rows("SELECT DISTINCT live_sample_count FROM snapshots") == [(None,)]
    matrix.assert_code_map(subject, *times)
    subject.assert_healthy_after_detach()

    # With no roots it waits for the program's own collections, of which there are none.
    if is_described:
        verdict = watch_snapshots(subject.heapdb, subject.spawn, subject.process, 2)
    else:
        watch = subject.command("diagnose", "--duration", "500ms")
        verdict = subject.heapdb(*watch, status=1).stdout
    verdict = " ".join(verdict.split())
    assert ("some roots are unknown" if is_described else "diagnose forces none") in verdict
    subject.assert_healthy_after_detach()

    assert "record without --every-gc" in subject.refusal("record", "--every-gc")
    subject.assert_healthy_after_detach()
    subject.assert_ends_well()


@WITH_AND_WITHOUT
def test_record_launched(start, is_described):
    launcher = [HEAPDB, "record", "-o", "0.heapdb", "--interval", "0", "--alloc=exact", "--"]
    subject = start(is_described, {}, *launcher)
    subject.ask("litter 57000")
    assert subject.ask("mark warm") == "True"
    subject.assert_working()
    subject.assert_ends_well()
    assert matrix.litter_allocations(subject) == (57000, 57000 * OBJECT_SIZE, 0)
    assert subject.rows("SELECT trigger FROM snapshots") == [("program",), ("exit",)]
    assert_graph(subject, is_described, had_collection=False)


@WITH_AND_WITHOUT
def test_a_target_that_may_not_fork_is_not_walked_at_its_own_risk(heapdb, target, is_described):
    environment = LATER_RUNTIME if is_described else UNKNOWN_RUNTIME
    process = target(RUNTIME, "programs/NoFork.cs", env=environment)
    command = ["collect", "-p", process.pid, "-o", FILE]
    refusal = heapdb.error(*command)
    assert "only a forked child may walk" in refusal and ("--gc" in refusal) == is_described
    if is_described:
        heapdb(*command, "--gc")
    else:
        assert "only a forked child may walk" in heapdb.error(*command, "--gc")
    assert process.finish() == 0


@WITH_AND_WITHOUT
def test_an_api_that_lists_no_references_gives_no_graph(start, is_described):
    subject = start(is_described, {"MEDDLER_REFUSES_REFERENCES": "1"})
    for options in ["--full"], ["--full", "--gc"]:
        assert "use a newer heapdb" in subject.refusal("collect", *options)
    subject.collect()
    assert_census(subject, is_described)
    subject.assert_ends_well()


def test_it_is_not_read_without_an_agent(start):
    subject = start(True, {})
    # From outside, the version is that of the library's stamp.
    assert overwrite(
        subject.process,
        b"@(#)Version 11.",
        b"@(#)Version 99.",
        lambda line: line.endswith("/libcoreclr.so") and " rw-p " in line,
    )
    refusal = subject.refusal("collect", "--no-agent", "--full")
    assert "holds .NET 99.0.0, and only .NET 8 to 11" in refusal
    subject.assert_working()
    subject.assert_ends_well()


FACTS = {
    "census": "SELECT class, live_count, live_bytes FROM class_stats WHERE snapshot_id = {0}"
    " AND class NOT GLOB '*<unknown>*' AND class NOT GLOB '*[*]*'",
    "statics": "SELECT kind, name, address FROM roots JOIN objects USING (snapshot_id, object_id)"
    " WHERE snapshot_id = {0} AND name GLOB 'Awkward.*' AND kind GLOB '*static'",
    "fields": "SELECT address, field FROM objects o JOIN refs r ON r.snapshot_id = o.snapshot_id"
    " AND to_id = object_id WHERE o.snapshot_id = {0} AND class = 'Awkward.Mark'"
    " AND field NOT NULL",
    "roots": "SELECT kind, address FROM roots JOIN objects USING (snapshot_id, object_id)"
    " WHERE snapshot_id = {0} AND kind NOT GLOB '*static'",
}


def facts_of(heapdb, snapshot):
    return {
        name: {tuple(row.values()) for row in heapdb.sql(FILE, query.format(snapshot))}
        for name, query in FACTS.items()
    }


# Parts that only the reader of dumps needs, from .NET 9 on.
NOT_THE_AGENTS = "ALLOCATION|CODE|LOADERS|NAMES|THREAD_LIST"
READ_NOW = rf"(?!{NOT_THE_AGENTS})\w+"
# A later runtime's roots are not read, whatever it says of them.
READ_LATER = rf"(?!ROOTS|{NOT_THE_AGENTS})\w+"


def lies(changes, only_checked, part):
    keys = keys_in_use(part)
    return [(key, change) for key in keys for change in changes if keys[key] or not only_checked]


@pytest.mark.parametrize(
    ("environment", "tried_lies"),
    [
        # The others can only switch a part off, which the unit tests show for each.
        pytest.param({**LATER_RUNTIME, **SERVER_GC}, lies([8], True, READ_LATER), id="later"),
        pytest.param(SERVER_GC, lies([8], True, "ROOTS"), id="roots"),
        *(
            pytest.param(
                {**version, **gc_mode},
                lies([-8, 1, 8, 16, 1 << 40], False, READ_NOW if name == "known" else READ_LATER),
                marks=pytest.mark.slow,
                id=f"{name}-{'server' if gc_mode else 'workstation'}-all",
            )
            for name, version in {"later": LATER_RUNTIME, "known": {}}.items()
            for gc_mode in ({}, SERVER_GC)
        ),
    ],
)
def test_a_wrong_offset_harms_nothing_and_costs_only_what_the_note_owns_to(
    heapdb, target, environment, tried_lies
):
    process = target(RUNTIME, "programs/Awkward.cs", args=["emit nothing"], env=environment)
    descriptors = Descriptors(process)
    collect(heapdb, process, "--full", "--gc")
    collect(heapdb, process, "--full")
    truth = facts_of(heapdb, 2)
    assert truth["census"] and truth["statics"] and truth["fields"]
    usual_note = heapdb.value(FILE, "SELECT note FROM snapshots WHERE snapshot_id = 2")
    told = noticed = 0
    for lie in tried_lies:
        if not descriptors.falsify(*lie):
            continue
        told += 1
        (heapdb.folder / FILE).unlink()
        collect(heapdb, process, "--full")
        found = facts_of(heapdb, 1)
        (snapshot,) = heapdb.sql(FILE, "SELECT note, has_all_roots FROM snapshots")
        noticed += snapshot["note"] != usual_note
        assert found["census"] == truth["census"], lie
        for name in FACTS:
            assert found[name] <= truth[name], (lie, name)
            assert found[name] == truth[name] or snapshot["note"] != usual_note, (lie, name)
        assert found["roots"] == truth["roots"] or not snapshot["has_all_roots"], lie
    assert told > len(tried_lies) / 2 and noticed > told / 2
    assert process.finish() == 0

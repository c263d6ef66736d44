"""The code map on CoreCLR, against a program that reports where and when its own code ran."""
import json
import re
import signal

import pytest

from coreclr import GROW_A_LIST, REUSING, wait_for_detach
from harness import wait_until
from profiling import FILE, attach, launch, stop
from runtimes import CORECLR, program, runtime_environment, sample_command

SAMPLE = ["programs/Emitting.cs"]


def parse(*answers):
    words = (word.split(":") for answer in answers for word in answer.split())
    return [(name, int(address), int(time)) for name, address, time in words]


def names_at(heapdb, runs):
    """What the recording says was running at each address and time."""
    names = []
    for start in range(0, len(runs), 2000):
        places = json.dumps([run[1:] for run in runs[start : start + 2000]])
        rows = heapdb.sql(
            FILE,
            "SELECT method_at(recording_id, value ->> 0, (value ->> 1) - clock_origin_ns) AS name"
            f" FROM recordings, json_each('{places}') ORDER BY key",
        )
        names += [row["name"] for row in rows]
    return names


def assert_addresses_were_reused(runs):
    for kind in ("Dynamic", "Plugins."):
        addresses = [address for name, address, _ in runs if name.startswith(kind)]
        assert len(set(addresses)) < len(addresses) / 2, kind


def expected_allocations(runs):
    expected = set()
    for name, _, _ in runs:
        number = int(re.search(r"\d+", name)[0])
        expected.add((name, "System.Int64[]", 1, 24 + 8 * (number % 500 + 1)))
        if name.startswith("Plugins."):
            expected.add((name, f"Plugins.Plugin{number}", 1, 24))
    return expected


def emitted_allocations(heapdb):
    rows = heapdb.sql(
        FILE,
        "SELECT method, class, count, bytes FROM allocations"
        " WHERE (method GLOB 'Dynamic[1-9]*' OR method GLOB 'Plugins.*')"
        " AND (class = 'System.Int64[]' OR class GLOB 'Plugins.*')",
    )
    return {tuple(row.values()) for row in rows}


@pytest.mark.parametrize("rundown", ["start", "end"])
def test_thousands_of_unloaded_methods_and_assemblies_keep_their_names(heapdb, rundown):
    options = ["--alloc=exact", "--rundown", rundown]
    runs = parse(*launch(heapdb, "dotnet", SAMPLE, options, ["methods 2000", "assemblies 1000"], **REUSING))
    assert len(runs) == 3000
    assert_addresses_were_reused(runs)
    assert names_at(heapdb, runs) == [name for name, _, _ in runs]
    assert emitted_allocations(heapdb) == expected_allocations(runs)
    assert heapdb.sql(
        FILE,
        "SELECT is_dynamic, is_collectible, is_wrapper, count(*) > 900 AS many"
        " FROM methods m JOIN code_ranges r USING (method_id)"
        " WHERE (name GLOB 'Dynamic[0-9]*' OR name GLOB 'Plugins.*.Run') AND r.unloaded_ns > loaded_ns"
        " GROUP BY 1, 2, 3",
    ) == [
        {"is_dynamic": 0, "is_collectible": 1, "is_wrapper": 0, "many": 1},
        {"is_dynamic": 1, "is_collectible": 0, "is_wrapper": 0, "many": 1},
    ]


@pytest.mark.parametrize("rundown", ["start", "end"])
@pytest.mark.parametrize("runtime", CORECLR)
def test_code_from_before_an_attach_is_named_until_its_unload(heapdb, spawn, target, runtime, rundown):
    process = target(runtime, *SAMPLE, **REUSING)
    older = parse(process.ask("keep 20"))
    recorder = attach(heapdb, spawn, process, "--rundown", rundown)
    (first,) = parse(process.ask("keep 1"))[:1]
    process.ask("drop")
    newer = parse(process.ask("methods 200"), process.ask("assemblies 100"))
    stop(recorder)

    assert {address for _, address, _ in older} & {address for _, address, _ in newer}
    runs = [(name, address, first[2]) for name, address, _ in older] + newer
    assert names_at(heapdb, runs) == [name for name, _, _ in runs]
    assert names_at(heapdb, older) == [None] * 40, "nothing is known of the time before the attach"
    kinds = "SELECT DISTINCT kind FROM code_ranges WHERE loaded_ns IS NULL"
    assert {"jit", "precompiled"} <= {row["kind"] for row in heapdb.sql(FILE, kinds)}
    il_map = "SELECT il_map, size FROM code_ranges JOIN methods USING (method_id) WHERE name = 'Emitting.{}'"
    for method in ("Main", "Churn"):  # one listed, one seen loading
        code = heapdb.sql(FILE, il_map.format(method))[0]
        offsets = json.loads(code["il_map"])
        assert len({il for _, il in offsets if il >= 0}) > 3
        assert code["size"] / 2 < max(native for native, _ in offsets) < code["size"]


@pytest.mark.parametrize("rundown", ["start", "end"])
def test_names_are_right_or_unknown_after_the_ring_has_wrapped(heapdb, rundown):
    options = ["--alloc=exact", "--rundown", rundown, "--ring", "2MiB"]
    runs = parse(*launch(heapdb, "dotnet", SAMPLE, options, ["methods 400", "assemblies 100"] * 8, **REUSING))
    assert_addresses_were_reused(runs)
    assert (heapdb.folder / FILE).stat().st_size <= 2 << 20
    found = names_at(heapdb, runs)
    assert all(name in (None, run[0]) for name, run in zip(found, runs))
    assert found[0] is None and None not in found[-100:]
    kept = emitted_allocations(heapdb)
    assert kept and kept < expected_allocations(runs)
    assert heapdb.value(FILE, "SELECT count(*) FROM frames WHERE method_id NOT IN (SELECT method_id FROM methods)") == 0
    assert "--ring dropped" in heapdb("allocs", FILE).stderr


@pytest.mark.parametrize("runtime", CORECLR)
def test_a_dynamic_method_shows_on_the_stack(heapdb, runtime):
    launch(heapdb, runtime, SAMPLE, ["--alloc"], ["nested"])
    stacks = {row["class"]: row["stack"].split("\n") for row in heapdb.rows("allocs", FILE, "--by", "stack")}
    assert stacks["System.Guid[]"] == ["Middle", "Emitting.Outer", "Emitting.Main"]
    assert stacks["System.Decimal[]"] == ["Emitting.Inner", "Middle", "Emitting.Outer", "Emitting.Main"]


@pytest.mark.slow
def test_what_a_stopped_recorder_misses_is_counted_and_never_misnamed(heapdb, spawn, target):
    process = target("dotnet", *SAMPLE)
    recorder = attach(heapdb, spawn, process, "--alloc")
    recorder.popen.send_signal(signal.SIGSTOP)
    missed = parse(process.ask("keep-methods 100000"), process.ask("drop"), process.ask("methods 500"))
    recorder.popen.send_signal(signal.SIGCONT)
    wait_until(lambda: heapdb.value(FILE, "SELECT count(*) FROM profile_losses"), "the report of the loss")
    later = parse(process.ask("methods 500"))
    stop(recorder)

    found = names_at(heapdb, missed)
    assert None in found and all(name in (None, run[0]) for name, run in zip(found, missed))
    assert names_at(heapdb, later) == [name for name, _, _ in later]
    assert "code events were dropped" in heapdb("allocs", FILE).stderr


def test_jitted_generic_code_is_not_named_after_the_recording(heapdb, spawn, target):
    process = target("dotnet", *SAMPLE, env={"DOTNET_ReadyToRun": "0"})
    recorder = attach(heapdb, spawn, process, "--rundown", "start")
    stop(recorder)

    def is_named_later(pattern):
        rows = heapdb.sql(
            FILE,
            "SELECT DISTINCT method_at(r.recording_id, start, 3600e9) IS NOT NULL AS named"
            f" FROM code_ranges r JOIN methods USING (method_id) WHERE kind = 'jit' AND name GLOB '{pattern}'",
        )
        return [row["named"] for row in rows]

    assert is_named_later("System.Collections.Generic.Dictionary<*>.*") == [0]
    assert is_named_later("Emitting.Main") == [1]


ALL_VERSIONS = ["dotnet11", "dotnet", "dotnet9", "dotnet8", "dotnet6"]


@pytest.mark.parametrize("runtime", ALL_VERSIONS)
def test_older_code_is_named_from_the_stacks_without_a_rundown(heapdb, spawn, target, runtime):
    process = target(runtime, *SAMPLE)
    older = parse(process.ask("keep 3"))
    recorder = attach(heapdb, spawn, process, "--alloc")
    process.ask("rerun 100000")
    process.ask("drop")
    process.ask("keep-methods 5000")
    process.ask(GROW_A_LIST)
    stop(recorder)

    callers = {row["method"] for row in heapdb.rows("allocs", FILE, "--top", 0)}
    assert {name for name, _, _ in older} <= callers
    # The runtime's own threads can allocate with no managed frame, and so with no caller.
    with_frames = "SELECT method_id FROM stack_callers WHERE stack_id IN (SELECT stack_id FROM frames)"
    assert None not in {row["method_id"] for row in heapdb.sql(FILE, with_frames)}
    unknown = {row["class"] for row in heapdb.sql(FILE, "SELECT class FROM allocations WHERE method IS NULL")}
    assert not any(name == "System.Int64[]" or name.startswith("Plugins.") for name in unknown)
    assert heapdb.value(FILE, "SELECT count(*) FROM frames WHERE method_id IS NULL") == 0
    names = {row["name"] for row in heapdb.sql(FILE, "SELECT name FROM methods")}
    assert "Emitting.Main" in names and "Emitting.RunAssembly" not in names, "only what ran is named"
    assert any(name.startswith("System.Collections.Generic.List<System.__Canon>.") for name in names)
    assert heapdb.value(FILE, "SELECT value FROM metadata WHERE key = 'profile.rundown'") == "sampled"


def test_a_rundown_warns_unless_the_program_is_yet_to_start(heapdb, target):
    process = target("dotnet", *SAMPLE)
    attached = ["-p", process.pid, "--duration", "100ms"]
    launched = ["--", *sample_command("dotnet", *SAMPLE)]
    for options, warns in [
        (["--alloc", *attached], False),
        (["--rundown", "start", *attached], True),
        (["--rundown", "end", *attached], True),
        (["--rundown", "start", *launched], False),
        (["--rundown", "end", *launched], True),
    ]:
        result = heapdb("record", "-o", FILE, *options, env=runtime_environment("dotnet"))
        assert ("can crash a program" in result.stderr) == warns, options


@pytest.mark.parametrize("attaches", [10, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("runtime", ["dotnet11", "dotnet", "dotnet8"])
def test_a_program_that_unloads_code_all_the_time_survives_attaches(heapdb, target, runtime, attaches):
    for _ in range(attaches // 10):
        process = target(runtime, *SAMPLE)
        process.ask("storm")
        for _ in range(10):
            heapdb("record", "-p", process.pid, "-o", FILE, "--alloc", "--interval", 0, "--duration", "100ms")
        wait_for_detach(process)
        assert process.finish() == 0
        assert heapdb.value(FILE, "SELECT count(*) FROM allocations WHERE method = 'Passing'") > 0
        (heapdb.folder / FILE).unlink()


def test_code_that_allocates_at_once_keeps_the_time_of_its_load(heapdb):
    """Its frames show on a stack before the agent has told of its load."""
    script = "1..5 | ForEach-Object { @{ a = $_ } | ConvertTo-Json }"
    command = [program("pwsh"), "-NoProfile", "-NonInteractive", "-Command", script]
    options = ["--alloc=exact", "--interval", 0]
    environment = {**runtime_environment("dotnet"), "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    heapdb("record", "-o", FILE, *options, "--", *command, env=environment)
    # Only the core library runs before the recording starts. Code that first runs as the process
    # exits has no event, and so no signature.
    (ranges,) = heapdb.sql(
        FILE,
        "SELECT count(loaded_ns) AS timed, sum(loaded_ns IS NULL) AS untimed"
        " FROM code_ranges JOIN methods USING (method_id)"
        " WHERE module <> 'System.Private.CoreLib.dll' AND signature IS NOT NULL",
    )
    assert ranges["timed"] > 1000 and ranges["untimed"] == 0

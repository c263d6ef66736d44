"""`leaks` on tests/programs/Growing.cs, which counts what it adds, and on PowerShell."""

import subprocess

import pytest

from runtimes import BOTH, program

FILE = "growing.heapdb"
WITH_GC = ["--full", "--gc"]


@pytest.fixture
def record(heapdb, target):
    """Takes a snapshot after each round, and gives how many items were added since the first."""

    def take(runtime, kind, rounds=4, options=WITH_GC, **more):
        process = target(runtime, "programs/Growing.cs", args=[kind], **more)
        added = []
        for _ in range(rounds):
            added.append(int(process.ask("work")))
            heapdb("collect", "-p", process.pid, "-o", FILE, *options)
        return added[-1] - added[0]

    return take


def only_suspect(heapdb, *arguments):
    (suspect,) = heapdb.rows("leaks", *(arguments or [FILE]))
    return suspect["field"], suspect["class"], suspect["count_delta"]


@pytest.mark.parametrize("runtime", BOTH)
def test_a_concurrent_queue_is_found_in_a_series_of_any_length(heapdb, record, runtime):
    each_round = record(runtime, "queue", rounds=7, options=["--full"]) // 6
    for last in range(3, 8):
        expected = "Growing.Depot.Waiting", "Growing.Parcel", (last - 1) * each_round
        assert only_suspect(heapdb, FILE, "--to", last) == expected
    text = heapdb("leaks", FILE).stdout
    assert "bound the queue" in text and "(6 of the 7 figures)" in text
    assert f"from {FILE}@1 to @7" in text


@pytest.mark.parametrize("runtime", BOTH)
def test_a_list_that_doubles_is_found(heapdb, record, runtime):
    record(runtime, "numbers", rounds=6)
    for last in range(4, 7):
        assert only_suspect(heapdb, FILE, "--to", last) == (
            "Growing.Depot.Weights",
            "System.Int32[]",
            0,
        )


@pytest.mark.parametrize("runtime", BOTH)
def test_an_event_of_the_core_library_is_named(heapdb, record, runtime):
    added = record(runtime, "process-exit", rounds=3)
    assert only_suspect(heapdb) == ("System.AppDomain.ProcessExit", "Growing.Parcel", added)


def test_what_only_a_conservative_root_reaches_says_so_and_fails_no_check(heapdb, record):
    added = record("mono", "local", rounds=3)
    (suspect,) = heapdb.rows("leaks", FILE)
    assert (suspect["class"], suspect["count_delta"]) == ("Growing.Parcel", added)
    assert suspect["is_conservative"]
    assert "Only a conservative root reaches these" in heapdb("leaks", FILE).stdout
    assert "1 more that only conservative roots reach" in heapdb("check", FILE, "--no-leaks").stdout


def test_a_rise_in_steps_is_found_with_a_flat_end(heapdb, record):
    added = record("dotnet", "steps", rounds=5)
    assert only_suspect(heapdb) == ("Growing.Depot.Shelf", "Growing.Parcel", added)


def test_what_levelled_off_is_mentioned_and_no_suspect(heapdb, record):
    record("dotnet", "fills")
    assert heapdb.rows("leaks", FILE) == []
    assert "static Growing.Depot.Shelf: grew, and levelled off" in heapdb("leaks", FILE).stdout
    heapdb("check", FILE, "--no-leaks")


def test_a_small_rise_in_every_snapshot_is_accounted_for(heapdb, record):
    record("dotnet", "creeps")
    text = heapdb("leaks", FILE).stdout
    assert "what is reachable rose in every snapshot" in text
    assert "in static Growing.Depot.Shelf" in text


@pytest.mark.parametrize("runtime", BOTH)
def test_linked_sources_are_counted_on_their_parent(heapdb, record, runtime):
    added = record(runtime, "linked")
    source = "System.Threading.CancellationTokenSource+Linked1CancellationTokenSource"
    assert only_suspect(heapdb) == ("Growing.Depot.Closing", source, added)
    assert "A linked source stays registered" in heapdb("leaks", FILE).stdout


@pytest.mark.parametrize("runtime", ["dotnet11", "dotnet", "dotnet8"])
def test_abandoned_waits_are_one_suspect_in_the_quiet_channel(heapdb, record, runtime):
    added = record(runtime, "channel")
    field, _, count = only_suspect(heapdb)
    assert field.endswith(".orders") and count == pytest.approx(added, abs=2)
    text = heapdb("leaks", FILE).stdout
    assert "1. orders in async Program.Listen keeps" in text and "wait on a channel" in text


def test_a_chain_under_a_thread_static_is_named_by_its_async_local(heapdb, record):
    added = record("dotnet", "activities")
    activity = "System.Diagnostics.Activity"
    assert only_suspect(heapdb) == (f"{activity}.s_current", activity, added)
    assert "each holds the next as its Parent" in heapdb("leaks", FILE).stdout


def test_ever_more_requests_in_flight_are_no_suspect(heapdb, record):
    record("dotnet", "in-flight")
    assert heapdb.rows("leaks", FILE) == []
    assert "static Growing.Depot.InFlight: comes and goes" in heapdb("leaks", FILE).stdout


@pytest.mark.parametrize("runtime", BOTH)
def test_what_our_own_gc_queues_for_finalizers_is_no_suspect(heapdb, record, runtime):
    record(runtime, "finalizers-busy")
    assert heapdb.rows("leaks", FILE) == []
    assert "finalizer queue: put there by heapdb's own forced GC" in heapdb("leaks", FILE).stdout


@pytest.mark.parametrize("runtime", BOTH)
def test_a_stuck_finalizer_is_named(heapdb, record, runtime):
    added = record(runtime, "finalizers-stuck")
    (suspect,) = heapdb.rows("leaks", FILE)
    assert (suspect["holder"], suspect["class"]) == ("finalizer queue", "Growing.Ticket")
    # Mono takes stale words on a stack for references, which keeps a few out of the queue.
    assert suspect["count_delta"] == pytest.approx(added, abs=0 if runtime == "dotnet" else 20)
    where = " in Growing.Turnstile.Finalize" if runtime == "dotnet" else ", or too slow"
    assert f"The finalizer thread is stuck{where}" in heapdb("leaks", FILE).stdout


def test_the_runtimes_handles_to_stuck_contexts_are_no_second_suspect(heapdb, record):
    added = record("dotnet", "contexts")
    assert only_suspect(heapdb) == ("Growing.Depot.Ranks", "Growing.Extension", added)


def test_dumps_blame_what_keeps_a_context_and_not_its_statics(heapdb, target):
    process = target("dotnet", "programs/Growing.cs", args=["context"])
    dumps = [f"{number}.gcdump" for number in range(3)]
    for dump in dumps:
        process.ask("work")
        command = [program("dotnet-gcdump"), "collect", "-p", str(process.pid), "-o", dump]
        subprocess.run(command, cwd=heapdb.folder, check=True, capture_output=True)
    # A dump does not say which class a static is of.
    assert only_suspect(heapdb, *dumps) == ("?.Ranks", "Growing.Extension", 2)
    assert "AssemblyLoadContext from unloading" in heapdb("leaks", *dumps).stdout


def test_the_time_to_the_gcs_limit_is_given(heapdb, record):
    record("dotnet", "queue", env={"DOTNET_GCHeapHardLimit": hex(512 << 20)})
    (suspect,) = heapdb.rows("leaks", FILE)
    first, last = (
        heapdb.value(
            FILE, f"SELECT {end}(started_unix_ns + time_ns) FROM snapshots NATURAL JOIN recordings"
        )
        for end in ("min", "max")
    )
    hours = (last - first) / 3600e9
    assert suspect["bytes_per_hour"] == pytest.approx(suspect["bytes_delta"] / hours, rel=0.001)
    assert "the GC's limit of 512 MiB is reached in" in heapdb("leaks", FILE).stdout


def test_powershells_unread_events_are_found_in_its_queue(heapdb, spawn):
    script = (
        "while ([Console]::ReadLine()) {"
        " 1..300 | ForEach-Object { $null = New-Event -SourceIdentifier tick -MessageData $_ };"
        " [Console]::WriteLine(@(Get-Event).Count) }"
    )
    environment = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    process = spawn([program("pwsh"), "-NoProfile", "-Command", script], environment)
    counts = []
    for _ in range(4):
        counts.append(int(process.ask("work")))
        heapdb("collect", "-p", process.pid, "-o", FILE, *WITH_GC)
    assert only_suspect(heapdb) == (
        "System.Management.Automation.PSEventArgsCollection._eventCollection",
        "System.Management.Automation.PSEventArgs",
        counts[-1] - counts[0],
    )

"""`record --alloc` and `allocs` on CoreCLR."""
import signal

import pytest

from harness import wait_until
from profiling import FILE, attach, launch, resident_environment, stop
from runtimes import CORECLR

SAMPLE = ["Allocations.cs"]
SITE = "Shop.Allocations."

# Class and size of what each site allocates, and how many under "few" and "many".
SITES = {
    "NewOrder": ("Shop.Order", 40, 20_777, 6_250_000),
    "NewLine": ("Shop.Line", 24, 40_000, 12_500_000),
    "NewReceipt": ("System.Byte[]", 1_024, 30, 250_000),
    "NewThumbnail": ("System.Int32[]", 90_024, 0, 2_500),
    "NewPhoto": ("System.Int64[]", 300_024, 3, 1_000),
}


def by_site(heapdb, file=FILE):
    return {(row["method"], row["class"]): row for row in heapdb.rows("allocs", file)}


def check_estimates(heapdb, file=FILE):
    found = by_site(heapdb, file)
    for site, (name, size, _, count) in SITES.items():
        row = found[SITE + site, name]
        assert row["is_estimate"] == 1
        assert row["bytes"] == pytest.approx(count * size, rel=0.1), site
        assert row["count"] == pytest.approx(count, rel=0.1), site


@pytest.mark.parametrize("runtime", CORECLR)
def test_exact_mode_counts_every_object_by_class_and_caller(heapdb, runtime):
    launch(heapdb, runtime, SAMPLE, ["--alloc=exact"], ["few"])
    found = {
        (row["method"], row["class"]): (row["count"], row["bytes"], row["is_estimate"])
        for row in heapdb.sql(FILE, f"SELECT * FROM allocations WHERE method LIKE '{SITE}New%'")
    }
    assert found == {
        (SITE + site, name): (count, count * size, 0) for site, (name, size, count, _) in SITES.items() if count
    }
    callers = {}
    for row in heapdb.rows("allocs", FILE, "--by", "stack", "--class", "Shop.Order"):
        caller = row["stack"].split("\n")[1]
        callers[caller] = callers.get(caller, 0) + row["count"]
    assert callers == {SITE + "Buy": 20_000, SITE + "Refund": 777}
    below_main = heapdb.rows("allocs", FILE, "--by", "stack", "--method", SITE + "Main")
    assert len(below_main) > 20 and not [row for row in below_main if "<unknown>" in row["stack"]]


@pytest.mark.parametrize("runtime", CORECLR)
def test_estimates_of_an_attached_program_are_within_a_tenth(heapdb, spawn, target, runtime):
    process = target(runtime, *SAMPLE)
    recorder = attach(heapdb, spawn, process, "--alloc")
    assert process.ask("many") == "done"
    stop(recorder)
    check_estimates(heapdb)
    assert process.ask("few") == "done"


@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8"])
def test_two_recorders_at_once_each_count_an_allocation_once(heapdb, spawn, target, runtime):
    process = target(runtime, *SAMPLE)
    recorders = {file: attach(heapdb, spawn, process, "--alloc", file=file) for file in (FILE, "second.heapdb")}
    assert process.ask("many") == "done"
    for file, recorder in recorders.items():
        stop(recorder)
        check_estimates(heapdb, file)


@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8"])
def test_estimates_of_a_launched_program_are_within_a_tenth(heapdb, runtime):
    launch(heapdb, runtime, SAMPLE, ["--alloc", "--rundown", "end"], ["many"])
    check_estimates(heapdb)
    assert "Estimated" in heapdb("allocs", FILE).stdout


@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8"])
def test_arrays_of_middling_size_do_not_take_bytes_from_small_objects(heapdb, runtime):
    (answer,) = launch(heapdb, runtime, SAMPLE, ["--alloc"], ["pages 10000 80000"])
    page_bytes, orders, _ = answer.split()
    found = by_site(heapdb)
    assert found[SITE + "NewPage", "System.Int16[]"]["bytes"] == pytest.approx(int(page_bytes), rel=0.1)
    assert found[SITE + "NewOrder", "Shop.Order"]["count"] == pytest.approx(int(orders), rel=0.1)
    assert ("regular pattern" in heapdb("allocs", FILE).stderr) == (runtime == "dotnet8")


@pytest.mark.parametrize("runtime", ["dotnet11", "dotnet", "dotnet9", "dotnet8"])
def test_uninitialized_arrays_are_estimated_well_or_warned_of(heapdb, runtime):
    (true_bytes,) = launch(heapdb, runtime, ["programs/Uninitialized.cs"], ["--alloc"], ["50000"])
    found = heapdb.value(FILE, "SELECT sum(bytes) FROM allocations WHERE class = 'System.Byte[]'")
    is_right = found == pytest.approx(int(true_bytes), rel=0.1)
    assert is_right == (runtime in ("dotnet11", "dotnet")), found / int(true_bytes)
    assert ("AllocateUninitializedArray" in heapdb("allocs", FILE).stderr) != is_right


def test_allocs_groups_filters_and_names_methods_fully(heapdb):
    launch(heapdb, "dotnet", SAMPLE, ["--alloc=exact"], ["few"])
    assert heapdb.rows("allocs", FILE, "--by", "class", "--method", "*.Buy", "--class", "Shop.*") == [
        {"class": "Shop.Line", "count": 40_000, "bytes": 960_000, "is_estimate": 0},
        {"class": "Shop.Order", "count": 20_000, "bytes": 800_000, "is_estimate": 0},
    ]
    assert heapdb.rows("allocs", FILE, "--by", "method", "--top", "1") == [
        {"method": SITE + "NewLine", "count": 40_000, "bytes": 960_000, "is_estimate": 0}
    ]
    assert f"    at {SITE}Refund (Allocations.cs:" in heapdb("allocs", FILE, "--by", "stack").stdout
    result = heapdb("allocs", FILE)
    assert "Every allocation was counted" in result.stdout and not result.stderr

    (buy,) = heapdb.sql(FILE, f"SELECT * FROM methods WHERE name = '{SITE}Buy'")
    assert (buy["module"], buy["token"] >> 24) == ("Allocations.dll", 6)
    assert "int32" in buy["signature"]
    assert (buy["is_wrapper"], buy["is_dynamic"], buy["is_collectible"]) == (0, 0, 0)


def test_the_runtimes_stubs_are_shown_only_on_request(heapdb):
    launch(heapdb, "dotnet", ["programs/Emitting.cs"], ["--alloc=exact"], ["marshal"])

    def callers(*options):
        rows = heapdb.rows("allocs", FILE, "--class", "Emitting+Token", *options)
        return [(row["method"], row["count"]) for row in rows]

    assert callers() == [("Emitting.CallNative", 100)]
    assert callers("--show-wrappers") == [("IL_STUB_PInvoke", 100)]


def test_snapshots_are_taken_beside_allocations(heapdb):
    launch(heapdb, "dotnet", ["Checkpoints.cs", "Heapdb.cs"], ["--alloc"], ["keep 9", "snapshot warm"])
    assert heapdb.rows("report", f"{FILE}@warm", "--class", "Shop.Visitor")[0]["live_count"] == 9


@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8"])
def test_following_collections_too_changes_neither_them_nor_the_estimates(heapdb, runtime):
    launch(heapdb, runtime, SAMPLE, ["--alloc", "--every-gc"], ["many"], env={"DOTNET_GCgen0size": "4000000"})
    check_estimates(heapdb)
    numbers = [row["gc_number"] for row in heapdb.sql(FILE, "SELECT gc_number FROM snapshots WHERE trigger = 'gc'")]
    assert len(set(numbers)) == len(numbers) > 10


def test_a_stopped_recorder_costs_no_exact_counts_and_does_not_hold_the_program(heapdb, spawn, target):
    process = target("dotnet", *SAMPLE, env=resident_environment("dotnet", "alloc=exact"))
    recorder = attach(heapdb, spawn, process, "--alloc=exact")
    recorder.popen.send_signal(signal.SIGSTOP)
    assert process.ask("few") == "done"
    recorder.popen.send_signal(signal.SIGCONT)
    stop(recorder)
    assert by_site(heapdb)[SITE + "NewLine", "Shop.Line"]["count"] == 40_000


def test_a_killed_target_keeps_what_was_sent_and_says_what_may_be_missing(heapdb, spawn, target):
    process = target("dotnet", *SAMPLE)
    recorder = attach(heapdb, spawn, process, "--alloc")
    process.ask("few")
    wait_until(lambda: SITE in heapdb("allocs", FILE).stdout, "the first samples")
    process.kill()
    recorder.wait()
    result = heapdb("allocs", FILE)
    assert SITE in result.stdout and "cut off" in result.stderr


def test_allocations_are_off_unless_asked_for(heapdb, spawn, target):
    process = target("dotnet", *SAMPLE)
    assert "launch" in heapdb.error("record", "-p", process.pid, "-o", FILE, "--alloc=exact", status=None)
    stop(attach(heapdb, spawn, process))
    assert "record --alloc" in heapdb.error("allocs", FILE)
    assert heapdb.value(FILE, "SELECT count(*) FROM methods") == 0

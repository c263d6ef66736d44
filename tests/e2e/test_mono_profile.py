"""Allocations and the code map on Mono, against programs that know what they allocated and ran."""
import json
import re

import pytest

from mono_routes import attach, tuples
from profiling import FILE, launch, stop
from runtimes import MONO

ALLOCATIONS = ["Allocations.cs"]
EMITTING = ["programs/MonoEmitting.cs"]


def sites(heapdb):
    query = "SELECT method, class, count, bytes FROM allocations WHERE method GLOB 'Shop.Allocations.New*'"
    return {(method.split(".")[-1], name): (count, size) for method, name, count, size in tuples(heapdb, query)}


@pytest.mark.parametrize("runtime", MONO)
def test_exact_mode_counts_every_object_by_class_and_caller(heapdb, runtime):
    launch(heapdb, runtime, ALLOCATIONS, ["--alloc=exact"], ["few"])
    assert sites(heapdb) == {
        ("NewOrder", "Shop.Order"): (20777, 20777 * 40),
        ("NewLine", "Shop.Line"): (40000, 40000 * 24),
        ("NewReceipt", "System.Byte[]"): (30, 30 * 1032),
        ("NewPhoto", "System.Int64[]"): (3, 3 * 300032),
    }
    assert heapdb.value(FILE, "SELECT max(is_estimate) FROM allocations") == 0
    assert heapdb.value(FILE, "SELECT count(*) FROM frames WHERE method_id IS NULL") == 0
    assert heapdb.value(FILE, "SELECT count(*) FROM frames JOIN methods USING (method_id) WHERE is_wrapper") > 0
    assert tuples(heapdb, "SELECT signature, module, token >> 24 FROM methods WHERE name = 'Shop.Allocations.Buy'") == [
        ("(System.Int32)", "Allocations.exe", 6)
    ]
    # The thread that happens to compile NewOrder also allocates the class's RuntimeType.
    assert heapdb.value(
        FILE,
        "SELECT sum(count) FROM allocation_samples JOIN frames USING (stack_id) JOIN methods USING (method_id)"
        " JOIN classes USING (class_id) WHERE methods.name = 'Shop.Allocations.Refund' AND class = 'Shop.Order'",
    ) == 777


@pytest.mark.parametrize("runtime", MONO)
def test_estimates_of_a_running_program_are_within_a_tenth(heapdb, spawn, target, runtime):
    process = target(runtime, *ALLOCATIONS, env={"HEAPDB_AGENT": "alloc"})
    recorder = attach(heapdb, spawn, process, "--alloc")
    process.ask("many")
    stop(recorder)
    assert {site: size for (site, _), (_, size) in sites(heapdb).items()} == pytest.approx(
        {
            "NewOrder": 6250000 * 40,
            "NewLine": 12500000 * 24,
            "NewReceipt": 250000 * 1032,
            "NewThumbnail": 2500 * 90032,
            "NewPhoto": 1000 * 300032,
        },
        rel=0.1,
    )
    assert heapdb.value(FILE, "SELECT min(is_estimate) FROM allocations") == 1


def test_allocations_need_the_option_at_start_up(heapdb, target):
    process = target("mono", *ALLOCATIONS)
    result = heapdb("record", "-p", process.pid, "-o", FILE, "--alloc", status=1)
    assert "--profile=heapdb:alloc" in result.stderr.splitlines()[-1]


def parse(*answers):
    """The name, address and time of each method that ran."""
    return [(name, int(address), int(time)) for name, address, time in re.findall(r"(\S+):(\d+):(\d+)", " ".join(answers))]


def names_at(heapdb, runs):
    places = ", ".join(f"({i}, {address}, {time})" for i, (_, address, time) in enumerate(runs))
    query = f"SELECT method_at(1, column2, column3 - clock_origin_ns) AS name FROM recordings, (VALUES {places}) ORDER BY column1"
    return [row["name"] for row in heapdb.rows("sql", FILE, input=query)]


def assert_dynamic_addresses_were_reused(runs):
    addresses = [address for name, address, _ in runs if name.startswith("Dynamic")]
    assert len(set(addresses)) < len(addresses) / 2


@pytest.mark.parametrize("runtime, rundown", [("mono", "start"), ("mono612", "end")])
def test_thousands_of_freed_methods_and_unloaded_domains_keep_their_names(heapdb, runtime, rundown):
    answers = launch(heapdb, runtime, EMITTING, ["--alloc=exact", "--rundown", rundown], ["methods 2000", "domains 4"])
    runs = parse(*answers)
    assert len(runs) == 2004
    assert_dynamic_addresses_were_reused(runs)
    assert names_at(heapdb, runs) == [name for name, _, _ in runs]

    expected = set()
    for name, _, _ in runs:
        number = int(re.search(r"\d+", name)[0])
        expected.add((name, "System.Int64[]", 1, 32 + 8 * (number % 500 + 1)))
        if name.startswith("Plugins."):
            expected.add((name, f"Plugins.Plugin{number}", 1, 16))
    query = (
        "SELECT method, class, count, bytes FROM allocations WHERE (method GLOB 'Dynamic[0-9]*' OR method GLOB 'Plugins.*')"
        " AND (class = 'System.Int64[]' OR class GLOB 'Plugins.*')"
    )
    assert set(tuples(heapdb, query)) == expected
    assert tuples(
        heapdb,
        "SELECT is_dynamic, is_collectible, is_wrapper, count(*) FROM methods"
        " WHERE name GLOB 'Dynamic[0-9]*' OR name GLOB 'Plugins.*.Run' GROUP BY 1, 2, 3",
    ) == [(0, 1, 0, 4), (1, 1, 0, 2000)]


@pytest.mark.parametrize("rundown", ["start", "end"])
def test_code_from_before_the_recording_is_named_until_it_is_freed(heapdb, spawn, target, rundown):
    process = target("mono", *EMITTING)
    older = parse(process.ask("keep 3"))
    recorder = attach(heapdb, spawn, process, "--rundown", rundown)
    (during,) = parse(process.ask("keep 1"))[:1]
    process.ask("drop")
    after = parse(process.ask("methods 200"))
    stop(recorder)

    assert names_at(heapdb, [(name, address, during[2]) for name, address, _ in older]) == [name for name, _, _ in older]
    later = names_at(heapdb, [(name, address, after[-1][2]) for name, address, _ in older])
    assert not set(later) & {name for name, _, _ in older}
    assert names_at(heapdb, after) == [name for name, _, _ in after]
    assert tuples(
        heapdb, "SELECT kind, loaded_ns FROM code_ranges JOIN methods USING (method_id) WHERE name = 'MonoEmitting.Main'"
    ) == [("jit", None)]


def test_names_survive_the_ring(heapdb):
    runs = parse(*launch(heapdb, "mono", EMITTING, ["--alloc=exact", "--every-gc", "--ring", "1MiB"], ["methods 6000"]))
    assert heapdb.value(FILE, "SELECT min(snapshot_id) FROM snapshots") > 1
    assert_dynamic_addresses_were_reused(runs)
    names = names_at(heapdb, runs)
    assert all(found in (name, None) for found, (name, _, _) in zip(names, runs))
    assert names[-50:] == [name for name, _, _ in runs[-50:]]


def test_the_il_map_is_kept_when_mono_has_one(heapdb):
    launch(heapdb, "mono", ALLOCATIONS, ["--rundown", "start"], ["few"], {"MONO_ENV_OPTIONS": "--debug"})
    ((size, il_map),) = tuples(
        heapdb, "SELECT size, il_map FROM code_ranges JOIN methods USING (method_id) WHERE name = 'Shop.Allocations.Buy'"
    )
    pairs = json.loads(il_map)
    assert len(pairs) > 1 and all(0 <= native < size for native, _ in pairs)

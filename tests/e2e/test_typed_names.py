"""Classes, addresses and choices are taken as people type them."""

import pytest

from exchange import gcdump, gcdump_report
from runtimes import BOTH, SOURCE, sample_command

PROGRAM = SOURCE / "tests/programs/Spellings.cs"
FILE = "heap.heapdb"

# Each spelling, and how many objects of its class the program keeps.
COUNTS = {
    "Order": 101,
    "depot.order": 101,
    "Returns.Parcel": 103,
    "returns.parcel": 103,
    "Label": 104,
    "LABEL": 105,
    "Crate<int>.Lid": 106,
    "Depot.Crate`1+Lid[[System.String, mscorlib, Version=4.0.0.0]]": 107,
    "Dictionary<string,Order>": 108,
    "Dictionary<*, Order>": 108,
    "Dictionary<string?, Depot.Order>": 108,
    "System.Collections.Generic.Dictionary<System.String,Depot.Order>": 108,
    "List<Order>": 109,
    "List`1[Depot.Order]": 109,
    "List<int>": 110,
    "int?[]": 111,
    "Nullable<Int32>[]": 111,
    "int[,]": 112,
    "List<(int, string)>": 114,
    "List<(int id, string name)>": 114,
    "Weight?[]": 115,
    "Order[][]": 116,
    "async Courier.Deliver": 117,
    "async Depot.Courier.Deliver": 117,
    "Crate<int>": 118,
    "Crate": 118,
    "Crate<>": 118,
}


@pytest.fixture(params=[*BOTH, "gcdump"])
def snapshot(request, heapdb, target):
    is_dump = request.param == "gcdump"
    process = target("dotnet" if is_dump else request.param, PROGRAM)
    if is_dump:
        gcdump("collect", "-p", process.pid, "-o", heapdb.folder / "heap.gcdump")
        heapdb("import", "heap.gcdump", "-o", FILE)
    else:
        heapdb("collect", "-p", process.pid, "-o", FILE, "--full", "--gc")
    return FILE


def counts(heapdb, name):
    return {row["class"]: row["live_count"] for row in heapdb.rows("report", FILE, "--class", name)}


def assert_each_spelling_finds_its_class(heapdb):
    found = {name: list(counts(heapdb, name).values()) for name in COUNTS}
    assert found == {name: [count] for name, count in COUNTS.items()}
    assert list(counts(heapdb, "string")) == ["System.String"]
    assert list(counts(heapdb, "byte[]")) == ["System.Byte[]"]
    dictionaries = counts(heapdb, "Dictionary`2")
    assert 108 in dictionaries.values()
    assert all(".Dictionary<" in name and name.endswith(">") for name in dictionaries)


def assert_each_command_takes_a_name(heapdb):
    def rows(*command):
        return heapdb.rows(*command, "--class", "List<Order>")

    assert [row["count_after"] for row in rows("diff", FILE, FILE)] == [109]
    assert [row["live_count"] for row in rows("timeline", FILE)] == [109]
    assert sum(row["count"] for row in rows("paths", FILE)) == 109
    assert len(rows("retained", FILE)) == 109
    assert [row["count"] for row in rows("retained", FILE, "--by", "class")] == [109]
    heapdb("check", FILE, "--max-count", "List<Order>=109")
    (breach,) = heapdb.rows("check", FILE, "--max-count", "List<Order>=108", status=3)
    assert breach["measured"] == 109


def assert_several_are_listed(heapdb):
    both = {"Depot.Parcel": 102, "Returns.Parcel": 103}
    assert counts(heapdb, "Parcel") == both
    note = heapdb("timeline", FILE, "--class", "Parcel").stderr
    refusal = heapdb.error("check", FILE, "--max-count", "Parcel=999", "--allow-missing")
    assert all(name in note and name in refusal for name in both)
    assert sorted(counts(heapdb, "label").values()) == [104, 105]


def assert_patterns_stay_patterns(heapdb):
    assert counts(heapdb, "Depot.L*l") == {"Depot.Label": 104}
    assert counts(heapdb, "Depot.Orde?") == {"Depot.Order": 101}
    assert heapdb("check", FILE, "--max-count", "*.Parcel=205").stderr == ""


def assert_the_nearest_is_suggested(heapdb):
    for name, advice in {
        "Ordre": "try 'Depot.Order'",
        "Shop.Order": "try 'Depot.Order'",
        "List<Ordre>": "try 'System.Collections.Generic.List<Depot.Order>'",
        "Parc*": "try '*Parc*'",
        "Zebra": "check its spelling",
    }.items():
        assert counts(heapdb, name) == {}
        assert advice in heapdb.error("report", FILE, "--class", name, status=0)
        assert advice in heapdb.error("paths", FILE, "--class", name)
        assert advice in heapdb.error("retained", FILE, "--class", name)
        assert advice in heapdb.error("check", FILE, "--max-count", f"{name}=0")


def assert_nonsense_finds_nothing(heapdb):
    deep = "List<" * 5000 + "int" + ">" * 5000
    many = "List<" + "," * 99 + ">"
    for name in "", "[]", "]", "<", "(", "List<int", "List`9999999999", ".", "a." * 99, deep, many:
        assert counts(heapdb, name) == {}


def assert_an_address_may_have_a_backtick(heapdb):
    (row,) = heapdb.rows("retained", FILE, "--class", "Order", "--top", 1)
    digits = f"{int(row['address'], 16):016x}"
    assert heapdb.rows("retained", FILE, "--address", f"{digits[:8]}`{digits[8:]}") == [row]


def assert_choices_ignore_case(heapdb):
    for command, options in (
        ("report", ["--format", "JSON", "--sort", "Live_Count"]),
        ("retained", ["--by", "Class", "--format", "CSV"]),
    ):
        expected = heapdb(command, FILE, *map(str.lower, options)).stdout
        assert heapdb(command, FILE, *options).stdout == expected


@pytest.mark.usefixtures("snapshot")
def test_names_are_taken_as_typed(heapdb):
    assert_each_spelling_finds_its_class(heapdb)
    assert_each_command_takes_a_name(heapdb)
    assert_several_are_listed(heapdb)
    assert_patterns_stay_patterns(heapdb)
    assert_the_nearest_is_suggested(heapdb)
    assert_nonsense_finds_nothing(heapdb)
    assert_an_address_may_have_a_backtick(heapdb)
    assert_choices_ignore_case(heapdb)


def test_a_name_from_dotnet_gcdump_finds_its_class_in_a_recording(heapdb, target):
    process = target("dotnet", PROGRAM)
    heapdb("collect", "-p", process.pid, "-o", FILE, "--gc")
    gcdump("collect", "-p", process.pid, "-o", heapdb.folder / "heap.gcdump")
    _, _, theirs = gcdump_report(heapdb.folder / "heap.gcdump")
    kept = {name: n for name, n in theirs.items() if 101 <= n <= 118 and name != "System.String"}
    assert len(kept) == 18
    assert {name: sum(counts(heapdb, name).values()) for name in kept} == kept


@pytest.mark.parametrize("runtime", BOTH)
def test_allocs_takes_a_name(heapdb, runtime):
    heapdb("record", "-o", FILE, "--alloc=EXACT", "--", *sample_command(runtime, PROGRAM))
    (row,) = heapdb.rows("allocs", FILE, "--by", "class", "--class", "Crate<int>.Lid")
    assert row["count"] == 106
    assert "try 'Depot.Order'" in heapdb("allocs", FILE, "--class", "Ordre").stderr

"""What people see of `paths`, `retained`, `show` and `inspect`."""

import re

import pytest

from exchange import gcdump, with_names
from runtimes import BOTH, SOURCE, program

FILE = "heap.heapdb"
MANGLED = re.compile(r"k__BackingField|d__\d|DisplayClass|<>4__this|StateMachineBox")


def snapshot(heapdb, process):
    heapdb("collect", "-p", process.pid, "-o", FILE, "--full", "--gc", "--strings")


@pytest.fixture(params=BOTH)
def shapes(request, heapdb, target):
    snapshot(heapdb, target(request.param, SOURCE / "tests/programs/Shapes.cs"))


def groups(heapdb, name, *options, file=FILE):
    """Each group of `paths` as its count and its lines."""
    text = heapdb("paths", file, "--class", name, *options).stdout
    found = re.findall(r"^([\d,]+) objects?, .*\n((?:  .*\n)+)", text, re.MULTILINE)
    return [
        (int(count.replace(",", "")), [line.strip() for line in lines.splitlines()])
        for count, lines in found
    ]


def cells(text):
    return [re.split(r" {2,}", line.strip()) for line in text.splitlines()]


def one_of(heapdb, name):
    return f"id:{heapdb.value(FILE, f'SELECT min(object_id) FROM objects WHERE class = {name!r}')}"


@pytest.mark.usefixtures("shapes")
def test_a_collection_is_one_step_with_its_count_where_that_is_known(heapdb):
    expected = {
        "InList": (2900, ["Listed: List<InList> of 2,900", "[]: InList"]),
        "InDictionary": (
            2990,
            ["ById: Dictionary<int, InDictionary> of 2,990", "[].value: InDictionary"],
        ),
        "InTable": (3000, ["Table: ConcurrentDictionary<int, InTable>", "[].value: InTable"]),
        "InQueue": (3000, ["Waiting: ConcurrentQueue<InQueue>", "[]: InQueue"]),
        "InLinkedList": (3000, ["Chain: LinkedList<InLinkedList>", "[]: InLinkedList"]),
        "InSorted": (10, ["Sorted: SortedDictionary<int, InSorted>", "[].value: InSorted"]),
        "InInnerList": (
            20,
            [
                "Lists: Dictionary<int, List<InInnerList>> of 10",
                "[].value: List<InInnerList>",
                "[]: InInnerList",
            ],
        ),
    }
    for name, (count, (first, *rest)) in expected.items():
        assert groups(heapdb, f"Shapes.{name}") == [
            (count, [f"static Shapes.Program.{first}", *rest])
        ]
    # A queue is entered from both its ends.
    assert len(groups(heapdb, "Shapes.InQueue", "--full-paths")) > 1
    ((count, lines),) = groups(heapdb, "Shapes.Subscriber")
    event = "static Shapes.Program.Changed: EventHandler -> Shapes.Subscriber.OnChanged, for one"
    assert (count, lines[0].replace("→", "->"), len(lines)) == (10, event, 2)

    heapdb("export", FILE, "--to", "gcdump", "-o", "heap.gcdump")
    assert groups(heapdb, "Shapes.InTable", file="heap.gcdump") == [
        (3000, ["static Shapes.Program.Table: ConcurrentDictionary<int, InTable>", "[]: InTable"])
    ]
    assert groups(heapdb, "Shapes.InList", file="heap.gcdump")[0][1][0].endswith("List<InList>")


@pytest.mark.usefixtures("shapes")
def test_names_read_as_in_the_source_but_only_for_people(heapdb):
    def lines(name):
        ((_, found),) = groups(heapdb, f"Shapes.{name}")
        return found

    assert lines("InAsyncMethod")[-2].endswith(": async Program.Send")
    assert lines("InAsyncMethod")[-1] == "payload: InAsyncMethod"
    assert lines("InIterator") == [
        "static Shapes.Program.walk: iterator Program.Walk",
        "position: InIterator",
    ]
    assert ": closure of Program" in lines("InClosure")[1]
    assert lines("Billing.Address")[-1] == "[0]: Shapes.Billing.Address"
    (row,) = heapdb.rows("paths", FILE, "--class", "Shapes.InList")
    assert row["holder"] == "static Shapes.Program.<Listed>k__BackingField"
    ((_, full),) = groups(heapdb, "Shapes.InList", "--full-paths")
    assert " ".join(full) == row["path"]


@pytest.mark.usefixtures("shapes")
def test_retained_gives_one_row_to_what_two_collections_share(heapdb):
    text = heapdb("retained", FILE).stdout
    assert text.startswith(f"{FILE}@1: ")
    _, orders, lines, *_ = cells(text[text.index("Retained") :])
    assert (orders[2], orders[4], lines[2:5]) == ("3,000", "Order", ["3,000", "Lines", "byte[]"])
    assert orders[3].startswith("shared, under static Shapes.Program.")
    (by_class,) = heapdb.rows("retained", FILE, "--by", "class", "--class", "Shapes.Order")
    assert orders[0] == f"{by_class['retained_bytes'] / 2**20:.1f} MiB"
    assert re.search(r"Not shown: [\d.]+ KiB", text)
    assert ["3,000", "[].value", "InTable"] in [row[2:5] for row in cells(text)]
    assert "_tables" in heapdb("retained", FILE, "--full-paths").stdout
    assert (
        "Not shown: 2,998 more objects"
        in heapdb("retained", FILE, "--class", "Shapes.Order", "--top", 2).stdout
    )


@pytest.mark.usefixtures("shapes")
def test_retained_of_a_class_gives_one_row_to_each_linked_list(heapdb):
    text = heapdb("retained", FILE, "--class", "Shapes.Link").stdout
    assert [row[2] for row in cells(text) if "Link" in row] == ["7", "3"]
    assert "rows overlap" in text
    rows = heapdb.rows("retained", FILE, "--class", "Shapes.Link", "--depth", 1)
    assert len(rows) == 10


@pytest.mark.usefixtures("shapes")
def test_show_groups_referrers_and_prints_strings(heapdb):
    currency = one_of(heapdb, "Shapes.Currency")
    last = cells(heapdb("show", FILE, currency).stdout)[-1]
    assert (last[0], last[1], last[-1]) == ("3,000", "Currency", "Order")
    assert heapdb("show", FILE, currency, "--top", 0).stdout.count("  Order\n") == 3000
    assert 'string "nnn\\tend"\n' in heapdb("show", FILE, one_of(heapdb, "Shapes.Customer")).stdout


def test_show_says_which_referrer_is_the_table_of_statics(heapdb, target):
    snapshot(heapdb, target("dotnet", SOURCE / "tests/programs/Shapes.cs"))
    text = heapdb("show", FILE, one_of(heapdb, "Shapes.Customer")).stdout
    assert cells(text)[-1][-1] == "object[] (the runtime's table of statics)"


def test_the_dumps_of_dotnet_gcdump_fold_too(heapdb, target):
    process = target("dotnet", SOURCE / "tests/programs/Shapes.cs")
    gcdump("collect", "-p", process.pid, "-o", heapdb.folder / "heap.gcdump")
    expected = {
        "InTable": (3000, ["static ?.Table: ConcurrentDictionary<int, InTable>", "[]: InTable"]),
        "InQueue": (3000, ["static ?.Waiting: ConcurrentQueue<InQueue>", "[]: InQueue"]),
        "InAsyncMethod": (
            1,
            [
                "static ?.Never: TaskCompletionSource<int>",
                "Task<int>",
                "async Program.Send",
                "InAsyncMethod",
            ],
        ),
    }
    for name, group in expected.items():
        assert groups(heapdb, f"Shapes.{name}", file="heap.gcdump") == [group]


def test_a_path_through_a_web_host_starts_at_the_singleton(heapdb, target):
    snapshot(heapdb, target("dotnet", SOURCE / "tests/programs/Hosted.cs"))
    ((count, lines),) = groups(heapdb, "Hosted.Order")
    hidden = heapdb.rows("paths", FILE, "--class", "Hosted.History")[0]["length"] - 1
    assert count == 4000
    assert lines == [
        f"singleton Hosted.History   ({hidden} steps from the root hidden; --full-paths)",
        "Orders: List<Order> of 4,000",
        "[]: Order",
    ]
    assert re.search(
        r"^Also reached from", heapdb("paths", FILE, "--class", "Hosted.Order").stdout, re.MULTILINE
    )
    ((_, lines),) = groups(heapdb, "Hosted.Mailer")
    assert len(lines) <= 6
    assert lines[-2].startswith("_disposables: List<object>")
    text = heapdb("retained", FILE).stdout
    assert cells(text[text.index("Retained") :])[1][3] == "singleton Hosted.History"


def test_a_worker_that_only_knows_the_container_does_not_own_its_singletons(heapdb, target):
    snapshot(heapdb, target("dotnet", SOURCE / "tests/programs/Hosted.cs", args=["worker"]))
    assert "<Work>d__" in heapdb.rows("paths", FILE, "--class", "Hosted.Order")[0]["path"]
    ((_, lines),) = groups(heapdb, "Hosted.Order")
    assert lines[0].startswith("singleton Hosted.History ")


def test_powershell_reads_in_short_lines_that_add_up(heapdb, spawn):
    script = """$seen = [Collections.ArrayList]::new()
        1..3000 | ForEach-Object { [void]$seen.Add([pscustomobject]@{ Id = $_ }) }
        'ready'; [Console]::ReadLine()"""
    process = spawn(
        [program("pwsh"), "-NoProfile", "-Command", script],
        {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"},
    )
    assert process.read_line() == "ready"
    snapshot(heapdb, process)
    for command in (
        ["paths", "--class", "*", "--top", 200],
        ["retained", "--top", 50],
        ["inspect", "--top", 0],
    ):
        text = heapdb(*command, FILE).stdout
        assert max(map(len, text.splitlines())) <= 170
        assert not MANGLED.search(text)
    (_, lines), *_ = groups(heapdb, "System.Management.Automation.PSNoteProperty")
    assert "_value: ArrayList of 3,000" in lines

    text = heapdb("paths", FILE, "--class", "System.String").stdout
    counts = [int(count.replace(",", "")) for count in re.findall(r"([\d,]+) objects?, ", text)]
    assert (
        counts[0]
        == sum(counts[1:])
        == heapdb.value(FILE, "SELECT count(*) FROM objects WHERE class = 'System.String'")
    )


def test_a_dump_that_lacks_most_names_gets_a_warning_on_each_command(heapdb, target):
    snapshot(heapdb, target("dotnet", SOURCE / "tests/programs/Shapes.cs"))
    query = "SELECT DISTINCT class FROM objects WHERE class NOT GLOB '*[^A-Za-z0-9.+]*'"
    names = {
        row["class"]: f"UNKNOWN 0x7f{index:010x}"
        for index, row in enumerate(heapdb.sql(FILE, query))
    }
    most = with_names(heapdb, FILE, "most.gcdump", names)
    few = with_names(heapdb, FILE, "few.gcdump", dict(list(names.items())[:3]))
    for command in (
        ["report"],
        ["retained"],
        ["paths", "--class", "*"],
        ["inspect"],
        ["leaks", few],
        ["import"],
    ):
        assert "have no name" in heapdb(*command, most).stderr
    assert "have no name" in heapdb("report", "most.heapdb").stderr
    assert "have no name" not in heapdb("report", few).stderr

"""`retained`, `paths`, `show`, `inspect` and `retention` on tests/programs/Holders.cs."""
import resource

import pytest

from coreclr import SEGMENTS
from runtimes import BOTH

FILE = "holders.heapdb"


@pytest.fixture
def collect(heapdb, target):
    def take(runtime, *options, length=1000, blocks_finalizers=False, env=None):
        process = target(runtime, "programs/Holders.cs", args=[length], env=env)
        if blocks_finalizers:
            assert process.ask("block") == "blocked"
        heapdb("collect", "-p", process.pid, "-o", FILE, "--full", *options)

    return take


def paths(heapdb, name):
    rows = heapdb.rows("paths", FILE, "--class", f"Holders.{name}")
    return [row["path"].replace("Holders.", "") for row in rows]


@pytest.mark.parametrize("runtime", BOTH)
@pytest.mark.parametrize("options", [[], ["--gc"]], ids=["no gc", "gc"])
def test_paths_start_at_the_static_field(heapdb, collect, runtime, options):
    collect(runtime, *options)
    assert paths(heapdb, "ByStatic") == ["static Program.Static -> ByStatic"]
    assert paths(heapdb, "ByThreadStatic")[0] == "thread static Program.PerThread -> ByThreadStatic"
    assert paths(heapdb, "ByGenericStatic") == ["static Generic<System.String>.Field -> ByGenericStatic"]
    assert paths(heapdb, "InStruct") == ["static Program.Embedding -> WithPair -> Pair.Second: InStruct"]
    assert paths(heapdb, "LastNode") == ["static Program.List -> Node -> Next: Node (x 999) -> Next: LastNode"]


@pytest.mark.parametrize("runtime", BOTH)
def test_with_all_roots_locals_weak_tables_and_finalizers_are_told_apart(heapdb, collect, runtime):
    collect(runtime, "--gc", blocks_finalizers=True)
    first, second, *_ = paths(heapdb, "ByLocalAndStatic")
    assert first == "static Program.Shared -> ByLocalAndStatic" and second.startswith("stack")
    assert paths(heapdb, "InsideLocal")[0].startswith("stack")
    assert paths(heapdb, "OfLiveKey") == ["static Program.LiveKey -> Key -> <dependent>: OfLiveKey"]
    for name in "OfDeadKey", "ByWeakHandle":
        assert "has no object" in heapdb.error("paths", FILE, "--class", f"Holders.{name}")
    (waiting,) = heapdb.rows("paths", FILE, "--class", "Holders.Finalizable")
    assert (waiting["root_kind"], waiting["count"]) == ("finalizer queue", 1000)
    backlog = [row for row in heapdb.rows("inspect", FILE) if row["kind"] == "finalizer backlog"]
    assert (backlog[0]["subject"], backlog[0]["count"]) == ("Holders.Finalizable", 1000)
    assert "waits for a finalizer" in heapdb.error("check", FILE, "--max-count", "Holders.Finalizable=0")


@pytest.mark.parametrize("runtime", BOTH)
def test_without_all_roots_nothing_is_called_garbage(heapdb, collect, runtime):
    # On .NET, that takes a GC whose roots heapdb does not read.
    collect(runtime, env=SEGMENTS)
    label = "garbage, or held by a stack or handle"
    assert paths(heapdb, "InsideDropped") == [f"{label} -> Dropped -> Inside: InsideDropped"]
    assert paths(heapdb, "OfDeadKey")[0].startswith(label)
    for command in ["retained"], ["retained", "--by", "class"], ["paths", "--class", "*", "--top", 0]:
        text = heapdb(*command, FILE).stdout
        assert text.count("garbage") == text.count(label) > 0


@pytest.mark.parametrize("runtime", BOTH)
def test_retained_sizes_agree_with_the_objects_and_with_sql(heapdb, collect, runtime):
    collect(runtime, "--gc")
    boxes = heapdb.value(
        FILE, "SELECT sum(size) FROM objects WHERE class = 'Holders.Box' OR size BETWEEN 1000000 AND 1000100"
    )
    top, inner, *_ = heapdb.rows("retained", FILE, "--depth", 2, "--top", 2)
    assert (top["holder"], top["retained_bytes"]) == ("static Holders.Program.Boxes", boxes)
    assert (inner["depth"], inner["field"], inner["retained_bytes"]) == (1, "Inner", boxes * 2 // 3)
    assert heapdb("retained", FILE).stdout.startswith("static Holders.Program.Boxes keeps 2.9 MiB\n")
    (by_class,) = heapdb.rows("retained", FILE, "--by", "class", "--class", "Holders.Box")
    assert (by_class["count"], by_class["retained_bytes"]) == (3, boxes)
    assert heapdb.rows("retained", FILE, "--address", inner["address"])[0]["dominator_id"] == top["object_id"]
    query = "SELECT retained_bytes FROM roots JOIN retention USING (snapshot_id, object_id) WHERE name = '%s'"
    assert heapdb.value(FILE, query % "Holders.Program.Boxes") == boxes

    shown = {(row["relation"], row["field"]): row for row in heapdb.rows("show", FILE, inner["address"])}
    assert set(shown) == {("self", None), ("refers to", "Bytes"), ("refers to", "Inner"), ("referred to by", "Inner")}
    assert shown["referred to by", "Inner"]["address"] == top["address"]
    assert "static Holders.Program.Boxes" in heapdb("show", FILE, f"id:{top['object_id']}").stdout


@pytest.mark.parametrize("runtime", BOTH)
def test_inspect_finds_each_waste_with_its_holder(heapdb, collect, runtime):
    collect(runtime, "--gc", "--strings")
    found = {row["kind"]: row for row in reversed(heapdb.rows("inspect", FILE))}

    def facts(kind):
        return found[kind]["root_name"], found[kind]["count"], found[kind]["bytes"]

    def size(condition):
        return heapdb.value(FILE, f"SELECT DISTINCT size FROM objects WHERE {condition}")

    copy = heapdb.rows("paths", FILE, "--class", "System.String", "--top", 0)
    (copy,) = (row for row in copy if row["root_name"] == "Holders.Program.Copies")
    assert facts("duplicate strings") == ("Holders.Program.Copies", 300, copy["bytes"] // 300 * 299)
    assert found["duplicate strings"]["subject"] == "d" * 50
    assert facts("sparse arrays") == ("Holders.Program.Oversized", 1, 8 * 49998)
    subscriber = size("class = 'Holders.Subscriber'") + (1024 if runtime == "dotnet" else 1032)
    assert facts("event handlers") == ("Holders.Program.Ticked", 40, 40 * subscriber)
    if runtime == "dotnet":
        assert facts("large object heap fragmentation") == ("Holders.Program.Large", 10, pytest.approx(1e6, 0.01))


def test_bad_questions_get_one_line(heapdb, target):
    process = target("dotnet", "programs/Holders.cs", args=[1])
    heapdb("collect", "-p", process.pid, "-o", FILE)
    assert "--full" in heapdb.error("retained", FILE)
    heapdb("collect", "-p", process.pid, "-o", FILE, "--full")
    assert "no object at 0x10" in heapdb.error("show", FILE, "0x10")
    assert "ids run from 1" in heapdb.error("show", FILE, "id:4294967297")
    assert "matches 'Nope'" in heapdb.error("retained", FILE, "--class", "Nope")
    assert "--class" in heapdb.error("paths", FILE, status=2)
    assert "--depth" in heapdb.error("retained", FILE, "--depth", 0, status=2)
    assert "--strings" in heapdb("inspect", FILE).stdout


def test_with_too_little_memory_files_are_used_or_the_amount_is_named(heapdb, collect):
    collect("dotnet", length=2_000_000)
    limit = lambda: resource.setrlimit(resource.RLIMIT_DATA, (32 << 20, 32 << 20))
    no_cache = {"XDG_CACHE_HOME": str(heapdb.folder / FILE)}
    line = heapdb.error("retained", FILE, preexec_fn=limit, env=no_cache)
    assert "objects needs 65" in line and "MiB of memory" in line
    for question in (["retained", FILE], ["paths", FILE, "--class", "Holders.LastNode"]):
        in_files = heapdb(*question, preexec_fn=limit, env={"XDG_CACHE_HOME": str(heapdb.folder / question[0])})
        assert in_files.stdout == heapdb(*question, env=no_cache).stdout
        assert in_files.stderr.count("which is slower") == 1


@pytest.mark.slow
@pytest.mark.parametrize("runtime", BOTH)
def test_the_last_of_twelve_million_nodes_has_a_path_to_the_static(heapdb, collect, runtime):
    collect(runtime, "--max-pause", "5s", length=12_000_000)
    assert paths(heapdb, "LastNode") == [
        "static Program.List -> Node -> Next: Node (x 11,999,999) -> Next: LastNode"
    ]

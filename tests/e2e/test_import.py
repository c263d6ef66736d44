"""Dumps that dotnet-gcdump takes of a real process."""
import os

import pytest

from exchange import ORDER_BYTES, RECEIPT_BYTES, SAMPLE, class_counts, gcdump, gcdump_report
from harness import Process
from runtimes import runtime_environment, sample_command


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    """One with 1,000 orders, and one with 2,000."""
    folder = tmp_path_factory.mktemp("dumps")
    environment = {**os.environ, **runtime_environment("dotnet")}
    process = Process(sample_command("dotnet", SAMPLE), environment, folder)
    try:
        process.wait_until_ready()
        gcdump("collect", "-p", process.pid, "-o", folder / "before.gcdump")
        assert process.ask("more") == "2000"
        gcdump("collect", "-p", process.pid, "-o", folder / "after.gcdump")
    finally:
        process.kill()
    return folder / "before.gcdump", folder / "after.gcdump"


def test_totals_agree_with_the_report_of_dotnet_gcdump(heapdb, dumps):
    total, nodes, counts = gcdump_report(dumps[0])
    assert "before.heapdb@1" in heapdb("import", dumps[0]).stdout
    (snapshot,) = heapdb.sql("before.heapdb", "SELECT * FROM snapshots")
    no_objects = heapdb.value(
        "before.heapdb",
        "SELECT sum(value) FROM metadata WHERE key IN ('import.root_groups', 'import.undefined_nodes')",
    )
    assert snapshot["total_bytes"] == total
    assert snapshot["object_count"] == sum(counts.values()) == nodes - no_objects
    assert snapshot["is_full"] and snapshot["after_full_gc"] and snapshot["pause_ns"] is None
    ours = class_counts(heapdb, "before.heapdb")
    assert {name: ours[name] for name in counts if "<" not in name and "[]c" not in name}.items() <= counts.items()


def test_classes_are_spelled_as_in_a_recording_and_have_no_size_bands(heapdb, dumps):
    rows = heapdb.rows("report", dumps[0])
    (strings,) = (row for row in rows if row["class"].startswith("System.String") and "[" not in row["class"])
    assert strings["live_bytes"] > 2 * (200000 + 2000)
    assert class_counts(heapdb, dumps[0]).items() >= {
        "Shop.Order": 1000,
        "Shop.Link[,]": 1,
        "Shop.Größe": 1,
        "System.Collections.Generic.Dictionary<System.String, System.Collections.Generic.List<Shop.Link>>": 1,
    }.items()


def test_roots_and_retained_sizes_come_along(heapdb, dumps):
    (orders,) = heapdb.sql(
        dumps[0],
        "SELECT class, retained_bytes FROM roots JOIN objects USING (snapshot_id, object_id) "
        "JOIN retention USING (snapshot_id, object_id) WHERE kind = 'static' AND name LIKE '%.Orders'",
    )
    assert orders["class"] == "System.Collections.Generic.List<Shop.Order>"
    list_and_array = 32 + 24 + 1024 * 8
    assert orders["retained_bytes"] == list_and_array + 1000 * (ORDER_BYTES + RECEIPT_BYTES)
    reached = heapdb.value(dumps[0], "SELECT count(*) FROM retention")
    assert reached == heapdb.value(dumps[0], "SELECT count(*) FROM objects"), "all survived a collection"


def test_a_static_is_never_named_after_the_class_of_its_value(heapdb, dumps):
    name = heapdb.value(dumps[0], "SELECT name FROM roots WHERE name LIKE '%.Chain'")
    assert name in ("?.Chain", "Shop.Program.Chain")


def test_diff_and_leaks_take_dumps_directly_or_imported(heapdb, dumps):
    heapdb("import", *dumps, "-o", "both.heapdb")
    for operands in (dumps, ["both.heapdb"]):
        (row,) = heapdb.rows("diff", *operands, "--class", "Shop.Order")
        assert (row["count_before"], row["count_after"]) == (1000, 2000)
        assert ".Orders" in heapdb("leaks", *operands).stdout


def test_a_dump_compares_with_a_recording_class_by_class(heapdb, dumps, target):
    heapdb("collect", "-p", target("dotnet", SAMPLE).pid, "-o", "own.heapdb")
    (row,) = heapdb.rows("diff", "own.heapdb", dumps[1], "--class", "Shop.Order")
    assert (row["count_before"], row["count_after"]) == (1000, 2000)
    assert "nested class" in heapdb("diff", "own.heapdb", dumps[1]).stderr
    assert "nested class" not in heapdb("diff", dumps[0], dumps[1]).stderr


def test_one_bad_file_leaves_the_recording_as_it_was(heapdb, dumps, tmp_path):
    (tmp_path / "cut.gcdump").write_bytes(dumps[0].read_bytes()[:9000])
    assert "cut.gcdump is damaged" in heapdb.error("import", dumps[0], "cut.gcdump", "-o", "a.heapdb")
    assert not (tmp_path / "a.heapdb").exists()
    heapdb("import", dumps[0], "-o", "a.heapdb", "--label", "first")
    heapdb.error("import", dumps[1], "cut.gcdump", "-o", "a.heapdb")
    assert heapdb.sql("a.heapdb", "SELECT label FROM snapshots") == [{"label": "first"}]
    assert "cut.gcdump is damaged" in heapdb.error("report", "cut.gcdump")


def test_what_is_no_dump_is_refused_in_one_line(heapdb, dumps, tmp_path):
    (tmp_path / "notes").write_text("not a dump")
    (tmp_path / "empty").touch()
    assert "is not a heapdb file, a .gcdump or a core dump" in heapdb.error("import", "notes")
    assert "is empty" in heapdb.error("import", "empty")
    assert "No such file" in heapdb.error("import", "missing.gcdump")
    assert "all digits" in heapdb.error("import", dumps[0], "--label", "12", status=2)
    heapdb.error("import", dumps[0], "-o", "notes")
    assert (tmp_path / "notes").read_text() == "not a dump"
    assert not list(tmp_path.glob("*.heapdb"))


def test_a_dump_has_no_allocations_or_checkpoints_but_is_no_bad_file(heapdb, dumps):
    assert "holds no allocations" in heapdb.error("allocs", dumps[0])
    assert heapdb.rows("checkpoints", dumps[0]) == []

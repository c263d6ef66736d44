"""Files of each format version, made by tests/formats/make, stay readable."""
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from runtimes import BUILD, SOURCE

VERSIONS = sorted(int(folder.name) for folder in (SOURCE / "schema").iterdir())
LIMITS = "SELECT gc_limit_bytes, memory_limit_bytes FROM snapshots WHERE stored_object_count = 7 ORDER BY snapshot_id"


def released(version):
    return SOURCE / "tests" / "formats" / f"{version}.heapdb"


def version_of(file):
    with closing(sqlite3.connect(file)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def limits_of(version):
    return (48 << 30, 64 << 30) if version >= 2 else (None, None)


@pytest.fixture(params=VERSIONS)
def file(heapdb, request):
    return shutil.copy(released(request.param), heapdb.folder)


def rows(heapdb, file, query):
    return [tuple(row.values()) for row in heapdb.sql(file, query)]


def assert_is_whole(heapdb, file):
    assert rows(heapdb, file, """
        SELECT label, live_count FROM snapshots JOIN class_stats USING (snapshot_id)
        WHERE class = 'Shop.Visitor' AND label NOT NULL ORDER BY snapshot_id""") == [("few", 700), ("many", 40000)]
    assert rows(heapdb, file, """
        SELECT snapshot_id, class_id, count(*), sum(size) FROM objects GROUP BY 1, 2 ORDER BY 1, 2""") == rows(heapdb, file, """
        SELECT snapshot_id, class_id, live_count, live_bytes FROM class_stats JOIN snapshots USING (snapshot_id)
        WHERE is_full ORDER BY 1, 2""")
    assert rows(heapdb, file, """
        SELECT list.field, count(DISTINCT item.field), count(DISTINCT address), sum(retained_bytes) = sum(size)
        FROM roots r
        JOIN refs list ON list.snapshot_id = r.snapshot_id AND list.from_id = r.object_id
        JOIN refs item ON item.snapshot_id = r.snapshot_id AND item.from_id = list.to_id
        JOIN objects o ON o.snapshot_id = r.snapshot_id AND o.object_id = item.to_id
        JOIN retention t ON t.snapshot_id = r.snapshot_id AND t.object_id = item.to_id
        WHERE r.name = 'Shop.Checkpoints.visitors' AND class = 'Shop.Visitor'""") == [("_items", 40000, 40000, 1)]
    ((method, count),) = rows(heapdb, file, "SELECT method, count FROM allocations WHERE class = 'Shop.Visitor'")
    assert re.match(r"Shop\.Checkpoints\.Serve\b", method) and count == 40000
    assert (method,) in rows(heapdb, file, "SELECT method_at(recording_id, start, known_from_ns) FROM code_ranges")
    assert {("Started",), ("Filled",)} <= set(rows(heapdb, file, "SELECT name FROM checkpoints"))
    assert heapdb.value(file, "SELECT value FROM metadata WHERE key = 'runtime.flavor'") == "mono"
    assert heapdb.value(file, "SELECT sum(total_freed_count) FROM snapshots WHERE trigger = 'gc'") > 0

    kinds = ["static", "thread static", "strong", "pinned", "finalizer queue", "stack", "other"]
    spaces = ["small", "large", "pinned", "frozen", None]
    fields = {0: "<loader>", 1: "<dependent>"}
    assert rows(heapdb, file, """
        SELECT address, generation, space, kind, value, length, hash, to_id, field
        FROM objects o JOIN roots USING (snapshot_id, object_id) JOIN strings USING (snapshot_id, object_id)
        JOIN refs r ON r.snapshot_id = o.snapshot_id AND from_id = o.object_id ORDER BY o.object_id""") == [
        (hex(0xFFFF800000000000 + (i << 33)), [0, 1, 2, None][i % 4], spaces[i % 5], kinds[i], "grüß", 300, -1, 7 - i, fields.get(i))
        for i in range(7)]
    assert rows(heapdb, file, """
        SELECT live_count, live_bytes, freed_count, freed_bytes FROM class_stats WHERE class = 'Rare'
        ORDER BY snapshot_id""") == [(7, 35 << 30, None, None), (None, None, 2, 48)]


def test_a_file_of_each_version_is_read_whole(heapdb, file):
    assert_is_whole(heapdb, file)


def test_a_file_of_each_version_is_as_whole_after_a_merge(heapdb, file):
    heapdb("merge", file, "-o", "merged.heapdb")
    assert_is_whole(heapdb, "merged.heapdb")


def test_the_memory_of_a_process_survives_a_merge_and_an_export(heapdb):
    names = ["objects", "gc free", "gc bookkeeping", "malloc", "malloc used", "malloc free", "jit code", "loader heaps",
             "stacks", "images", "other"]
    expected = {
        "part, resident_bytes FROM memory": {(name, i << 30) for i, name in enumerate(names, 1) if name != "malloc"},
        "count, kind FROM gc_handles": set(enumerate(["weak", "weak long", "strong", "pinned", "ref counted", "dependent", "other"], 10)),
        "count, kind FROM open_files": set(enumerate(["file", "socket", "pipe", "other"], 20)),
        "path, resident_bytes FROM images": {("/app/Rare.dll", 8192)},
        "size, count, unowned_count FROM malloc_sizes": {(48, 9, 2)},
        "class, count, bytes FROM native_owners": {("Rare", 7, 336)},
        "working_set_bytes, thread_count, handle_count, fd_count, container_bytes, malloc_note FROM (SELECT * FROM snapshots WHERE has_parts)":
            {(62 << 30, 1, 91, 86, 99, "one arena")},
    }
    rare = "SELECT max(snapshot_id) FROM snapshots WHERE stored_object_count = 7"
    heapdb("merge", released(1), released(2), "-o", "merged.heapdb")
    heapdb("export", f"merged.heapdb@{heapdb.value('merged.heapdb', rare)}", "--to", "sqlite", "-o", "plain.db")
    with closing(sqlite3.connect(heapdb.folder / "plain.db")) as plain:
        for selection, answer in expected.items():
            query = f"SELECT {selection} WHERE snapshot_id = ({rare})"
            assert set(rows(heapdb, "merged.heapdb", query)) == set(plain.execute(query)) == answer
            assert rows(heapdb, released(1), query) == []


@pytest.mark.parametrize("damage", ["UPDATE memory_rows SET figure = figure + 1", "DELETE FROM memory_rows WHERE list = 5",
                                    "UPDATE image_paths SET path = path || 'x'"])
def test_damaged_figures_of_memory_are_refused(heapdb, damage):
    file = shutil.copy(released(2), heapdb.folder)
    with closing(sqlite3.connect(file)) as db, db:
        db.execute(damage)
    assert "memory figures" in heapdb.error("sql", file, "SELECT * FROM images")


@pytest.mark.parametrize("version", VERSIONS)
def test_reading_shows_the_newest_columns_and_changes_nothing(heapdb, version):
    file = shutil.copy(released(version), heapdb.folder / "old.heapdb")
    assert version_of(file) == version
    assert rows(heapdb, file, LIMITS) == [limits_of(version)]
    conservative = rows(heapdb, file, "SELECT DISTINCT is_conservative FROM roots WHERE kind = 'stack' AND name IS NULL")
    assert conservative == [(int(version >= 2),)]
    assert heapdb.sql(file, ".schema") == heapdb.sql(released(VERSIONS[-1]), ".schema")
    load = f".load {BUILD / '.libs' / 'heapdb'}"
    visitors = "SELECT count(*) FROM objects WHERE class = 'Shop.Visitor'"

    def shell(*commands):
        # No file can grow, so there is no copy either.
        return subprocess.run(["prlimit", "--fsize=0", "sqlite3", "-bail", "-nullvalue", "None", file, *commands],
                              env=heapdb.environment, stdout=subprocess.PIPE, text=True, check=True).stdout

    assert shell(load, LIMITS, visitors) == "{}|{}\n40000\n".format(*limits_of(version))
    assert shell("PRAGMA query_only = ON", load, visitors) == "40000\n"
    assert file.read_bytes() == released(version).read_bytes()
    assert list(heapdb.folder.glob("old*")) == [file]


@pytest.mark.parametrize("version", VERSIONS)
def test_the_shell_can_vacuum_with_the_extension_loaded(heapdb, version):
    file = shutil.copy(released(version), heapdb.folder / "old.heapdb")
    file.chmod(0o600)
    commands = [f".load {BUILD / '.libs' / 'heapdb'}", "VACUUM", f"VACUUM INTO '{heapdb.folder / 'copy.heapdb'}'", LIMITS]
    shown = subprocess.run(["sqlite3", "-bail", "-nullvalue", "None", file, *commands],
                           env=heapdb.environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert shown == "{}|{}\n".format(*limits_of(version))
    for vacuumed in (file, heapdb.folder / "copy.heapdb"):
        assert version_of(vacuumed) == version
        assert rows(heapdb, vacuumed, "SELECT count(*) FROM objects WHERE class = 'Shop.Visitor'") == [(40000,)]


def test_a_merge_takes_files_of_mixed_versions(heapdb):
    heapdb("merge", *map(released, VERSIONS), "-o", "new.heapdb")
    shutil.copy(released(1), heapdb.folder / "old.heapdb")
    heapdb("merge", *map(released, VERSIONS[1:]), "-o", "old.heapdb")
    for file in ("new.heapdb", "old.heapdb"):
        assert version_of(heapdb.folder / file) == VERSIONS[-1]
        assert rows(heapdb, file, LIMITS) == [limits_of(version) for version in VERSIONS]
        assert rows(heapdb, file, "SELECT is_conservative FROM roots WHERE kind = 'stack' AND name IS NULL ORDER BY snapshot_id") == [
            (int(version >= 2),) for version in VERSIONS]
        assert rows(heapdb, file, "SELECT count FROM allocations WHERE class = 'Shop.Visitor'") == [(40000,)] * len(VERSIONS)
        assert heapdb.value(file, "SELECT count(*) FROM objects WHERE class = 'Shop.Visitor'") == 40000 * len(VERSIONS)


def test_only_an_append_that_succeeds_changes_an_older_file(heapdb, target):
    file = shutil.copy(released(1), heapdb.folder / "old.heapdb")
    (heapdb.folder / "bad.gcdump").write_text("no dump")
    heapdb("export", f"{file}@many", "--to", "gcdump", "-o", "good.gcdump")
    closed = target("dotnet", "Checkpoints.cs", "Heapdb.cs", env={"DOTNET_EnableDiagnostics_Profiler": "0"})
    for command in (["merge", released(2), "bad.gcdump"], ["import", "good.gcdump", "bad.gcdump"],
                    ["collect", "-p", closed.pid], ["record", "-p", closed.pid, "--duration", "1s"]):
        heapdb(*command, "-o", file, status=1)
        assert file.read_bytes() == released(1).read_bytes(), command
        assert list(heapdb.folder.glob("old*")) == [file]
    process = target("dotnet", "Checkpoints.cs", "Heapdb.cs")
    heapdb("collect", "-p", process.pid, "-o", file)
    assert version_of(file) == VERSIONS[-1] and list(heapdb.folder.glob("old*")) == [file]
    assert rows(heapdb, file, "SELECT recording_id FROM snapshots WHERE trigger = 'collect'") == [(3,)]
    assert rows(heapdb, file, "SELECT count FROM allocations WHERE class = 'Shop.Visitor'") == [(40000,)]

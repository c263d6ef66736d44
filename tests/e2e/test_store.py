"""The file itself: other programs reading it, merging, exporting, and disks that fail."""
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from harness import HEAPDB, Heapdb, wait_until
from recordings import Recording
from runtimes import BUILD, runtime_environment, sample_command

EXTENSION = BUILD / ".libs" / "heapdb"
VISITORS = "SELECT count(*) FROM objects WHERE class = 'Shop.Visitor'"


def record_shop(heapdb, file, visitors):
    """A real recording with every kind of data, and one full snapshot."""
    lines = f"keep {visitors}\nmark Filled\nsnapshot filled full gc\n"
    command = sample_command("mono", "Checkpoints.cs", "Heapdb.cs")
    heapdb("record", "--alloc=exact", "--every-gc", "-o", file, "--", *command,
           input=lines, env=runtime_environment("mono"))


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shops")
    record_shop(Heapdb(folder), "one.heapdb", 700)
    record_shop(Heapdb(folder), "two.heapdb", 300)
    return folder / "one.heapdb", folder / "two.heapdb"


def shell(heapdb, file, *commands):
    return subprocess.run(["sqlite3", "-json", "-bail", file, *commands], cwd=heapdb.folder,
                          env=heapdb.environment, capture_output=True, text=True)


def plain_rows(file, query):
    with closing(sqlite3.connect(file)) as db:
        return db.execute(query).fetchall()


def test_the_stock_shell_reads_censuses_and_roots_with_no_extension(heapdb, shops):
    result = shell(heapdb, shops[0], """
        SELECT live_count, (SELECT kind FROM roots WHERE name = 'Shop.Checkpoints.visitors') AS kind
        FROM class_stats JOIN snapshots USING (snapshot_id)
        WHERE label = 'filled' AND class = 'Shop.Visitor'""")
    assert json.loads(result.stdout) == [{"live_count": 700, "kind": "static"}]


def test_the_extension_gives_the_stock_shell_every_table(heapdb, shops):
    load = f".load {EXTENSION}"
    result = shell(heapdb, shops[0], load, load, """
        SELECT count(*) AS visitors, count(DISTINCT field) AS fields, sum(retained_bytes) AS retained,
            (SELECT count(*) FROM strings) AS strings,
            (SELECT method_at(recording_id, start, known_from_ns) FROM code_ranges
                WHERE method_id IN (SELECT method_id FROM methods WHERE name LIKE '%.Serve%')) AS method
        FROM objects o JOIN retention USING (snapshot_id, object_id)
        JOIN refs r ON r.snapshot_id = o.snapshot_id AND r.to_id = o.object_id
        WHERE class = 'Shop.Visitor'""")
    assert result.stderr == ""
    (row,) = json.loads(result.stdout)
    assert row.pop("method").startswith("Shop.Checkpoints.Serve")
    assert row == {"visitors": 700, "fields": 700, "retained": 700 * 16, "strings": 0}


def test_the_extension_serves_several_python_connections(heapdb, shops):
    program = f"""
import sqlite3, sys
connections = [sqlite3.connect(file) for file in sys.argv[1:]]
for db in connections:
    db.enable_load_extension(True)
    db.load_extension({str(EXTENSION)!r})
for db in connections:
    db.execute("BEGIN")
    print(*db.execute({VISITORS!r}).fetchone())
    db.close()
"""
    result = subprocess.run([sys.executable, "-c", program, *shops], env=heapdb.environment,
                            capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("700\n300\n", "")


def test_the_extension_calls_only_its_hosts_sqlite():
    symbols = subprocess.run(["nm", "-D", f"{EXTENSION}.so"], capture_output=True, text=True).stdout
    assert re.findall(r"\w sqlite3\w+", symbols) == ["T sqlite3_heapdb_init"]


def test_the_extension_refuses_another_database(heapdb):
    result = shell(heapdb, "other.db", "CREATE TABLE t (x)", f".load {EXTENSION}")
    assert result.returncode != 0 and "not a heapdb file" in result.stderr


# Everything about a recording, with names in the place of the ids that a merge changes.
CONTENTS = [
    "SELECT pid, process_key, started_at, clock_origin_ns, ended_by FROM recordings WHERE {}",
    "SELECT key, value FROM metadata WHERE {}",
    "SELECT name, time_ns FROM checkpoints WHERE {}",
    "SELECT label, time_ns, trigger, is_full, has_all_roots, pause_ns, total_bytes, total_freed_bytes FROM snapshots WHERE {}",
    "SELECT time_ns, class, live_count, live_bytes, c.freed_count FROM snapshots JOIN class_stats c USING (snapshot_id) WHERE {}",
    "SELECT object_id, address, class, size, generation, space FROM snapshots JOIN objects USING (snapshot_id) WHERE {}",
    "SELECT from_id, to_id, field FROM snapshots JOIN refs USING (snapshot_id) WHERE {}",
    "SELECT object_id, kind, name FROM snapshots JOIN roots USING (snapshot_id) WHERE {}",
    "SELECT class, method, count, bytes, is_estimate FROM allocations WHERE {}",
    "SELECT name, start, size, loaded_ns, il_map FROM methods JOIN code_ranges USING (recording_id, method_id) WHERE {}",
    "SELECT name, depth FROM stacks JOIN frames USING (stack_id) JOIN methods USING (recording_id, method_id) WHERE {}",
]


def contents(heapdb, file, recording_id):
    tables = [heapdb.sql(file, query.format(f"recording_id = {recording_id}")) for query in CONTENTS]
    assert all(tables)
    return [sorted(map(json.dumps, rows)) for rows in tables]


def test_a_merged_file_holds_each_recording_as_it_was(heapdb, shops):
    with Recording(heapdb.folder / "fleet.heapdb") as recording:
        recording.snapshot({"Shifts.ClassIds": (1, 24)})
    assert "added 2 recordings" in heapdb("merge", *shops, "-o", "fleet.heapdb").stderr
    for recording_id, file in enumerate(shops, 2):
        assert contents(heapdb, "fleet.heapdb", recording_id) == contents(heapdb, file, 1)
    assert heapdb.value("fleet.heapdb", VISITORS) == 1000
    assert [path.name for path in heapdb.folder.glob("fleet*")] == ["fleet.heapdb"]


def test_a_merge_leaves_no_table_behind(heapdb, shops):
    record_shop(heapdb, "lossy.heapdb", 100_000)  # so many that some are sure to be live samples
    with closing(sqlite3.connect(heapdb.folder / "lossy.heapdb")) as db, db:
        db.execute("INSERT OR IGNORE INTO profile_losses VALUES (1, 'ring', 1, 2, 3, 4)")
        db.execute("UPDATE snapshot_rows SET label = 'renamed' WHERE label = 'filled'")
        db.execute("DELETE FROM recording_checksums")
    heapdb("merge", "lossy.heapdb", "-o", "copy.heapdb")
    for (table,) in plain_rows(shops[0], "SELECT name FROM sqlite_schema WHERE type = 'table'"):
        assert plain_rows(heapdb.folder / "copy.heapdb", f"SELECT 1 FROM {table} LIMIT 1"), table
    assert heapdb.rows("report", "copy.heapdb@renamed")


def test_a_recording_is_merged_once_however_often_it_is_named(heapdb):
    for pid in (1, 2):
        with Recording(heapdb.folder / f"{pid}.heapdb", pid=pid) as recording:
            recording.snapshot({"Shop.Order": (pid, 24 * pid)})
    heapdb("merge", "1.heapdb", "-o", "all.heapdb")
    result = heapdb("merge", "1.heapdb", "2.heapdb", "2.heapdb", "all.heapdb", "-o", "all.heapdb")
    assert "left out 2 recordings" in result.stderr
    assert heapdb.sql("all.heapdb", "SELECT class_id, sum(live_count) AS n FROM class_stats GROUP BY 1") == [
        {"class_id": 1, "n": 3}]


def test_a_merge_that_fails_changes_nothing(heapdb):
    for name, count in (("short", 1), ("long", 2)):
        with Recording(heapdb.folder / f"{name}.heapdb") as recording:
            for _ in range(count):
                recording.snapshot({"Shop.Order": (1, 24)})
    (heapdb.folder / "notes.txt").write_text("mine")
    assert "already there" in heapdb.error("merge", "short.heapdb", "long.heapdb", "-o", "all.heapdb")
    assert "notes.txt" in heapdb.error("merge", "short.heapdb", "notes.txt", "-o", "all.heapdb")
    assert not list(heapdb.folder.glob("all*"))
    assert "not a heapdb file" in heapdb.error("merge", "short.heapdb", "-o", "notes.txt")
    assert (heapdb.folder / "notes.txt").read_text() == "mine"
    assert "-o" in heapdb.error("merge", "short.heapdb", status=2)


def test_an_export_has_the_same_rows_in_plain_indexed_tables(heapdb, shops):
    heapdb("export", f"{shops[0]}@filled", "--to", "sqlite", "-o", "plain.db")
    plain = heapdb.folder / "plain.db"
    snapshot = "snapshot_id = (SELECT snapshot_id FROM snapshots WHERE label = 'filled')"
    for table in ["snapshots", "class_stats", "objects", "refs", "roots", "retention", "allocations"]:
        rows = heapdb.sql(shops[0], f"SELECT * FROM {table} WHERE {'1' if table == 'allocations' else snapshot}")
        expected = [tuple(int(v, 16) if k == "address" else v for k, v in row.items()) for row in rows]
        assert rows and sorted(plain_rows(plain, f"SELECT * FROM {table}"), key=repr) == sorted(expected, key=repr)
    for lookup in ["objects WHERE address", "objects WHERE class", "refs WHERE to_id", "retention WHERE dominator_id"]:
        assert "SEARCH" in str(plain_rows(plain, f"EXPLAIN QUERY PLAN SELECT * FROM {lookup} = 1"))


def test_totals_beyond_32_bits_are_exact_in_reports_json_and_sql(heapdb):
    count, size = 2**31 + 5, 2**53 + 1
    with Recording(heapdb.folder / "big.heapdb") as recording:
        recording.snapshot({"A": (count, size), "B": (count, size)})
    assert {(row["live_count"], row["live_bytes"]) for row in heapdb.rows("report", "big.heapdb")} == {(count, size)}
    assert f"{2 * count:,}" in heapdb("report", "big.heapdb").stdout
    assert heapdb.sql("big.heapdb", "SELECT object_count, total_bytes FROM snapshots") == [
        {"object_count": 2 * count, "total_bytes": 2 * size}]


def test_a_killed_recorder_leaves_what_a_reader_had_already_seen(heapdb, target, spawn):
    process = target("dotnet", "Checkpoints.cs", "Heapdb.cs")
    process.ask("keep 50")
    recorder = spawn([HEAPDB, "record", "-p", process.pid, "--interval", "20ms", "--full-every", "2", "-o", "live.heapdb"])

    def visitors():
        query = f"{VISITORS} GROUP BY snapshot_id"
        result = heapdb("sql", "--format", "json", "live.heapdb", query, status=None)
        return [row["count(*)"] for row in json.loads(result.stdout)] if result.returncode == 0 else []

    wait_until(lambda: len(visitors()) >= 3, "three full snapshots")
    recorder.kill()
    kept = visitors()
    assert len(kept) >= 3 and set(kept) == {50}
    heapdb("collect", "-p", process.pid, "--full", "-o", "live.heapdb")
    assert visitors() == [*kept, 50]
    assert [path.name for path in heapdb.folder.glob("live*")] == ["live.heapdb"]


def test_a_disk_that_fills_is_named_and_keeps_every_finished_snapshot(heapdb, shops):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("a small file system needs a mount namespace")
    with Recording(heapdb.folder / "first.heapdb") as recording:
        recording.snapshot({"Shop.Order": (7, 168)})
    (heapdb.folder / "disk").mkdir()
    script = """mount -t tmpfs -o size=250k none disk && cp first.heapdb disk/all.heapdb &&
        { "$0" merge "$@" -o disk/all.heapdb; echo $?; cp disk/* .; }"""
    result = subprocess.run([*unshare, "sh", "-c", script, HEAPDB, *shops], cwd=heapdb.folder,
                            env=heapdb.environment, capture_output=True, text=True)
    assert result.stdout == "1\n" and "the disk is full" in result.stderr
    assert heapdb.sql("all.heapdb", "SELECT class, live_count FROM class_stats") == [
        {"class": "Shop.Order", "live_count": 7}]

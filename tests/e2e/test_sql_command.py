"""The sql command: from an argument, from a pipe, and at the prompt."""
import shutil
import subprocess

import pytest

from harness import HEAPDB, wait_until
from recordings import Recording
from runtimes import BUILD, SOURCE, missing
from terminal import terminal  # noqa: F401

FILE = "shop.heapdb"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n;"


@pytest.fixture(autouse=True)
def shop(heapdb):
    with Recording(heapdb.folder / FILE) as recording:
        recording.snapshot({"Shop.Order": (1200, 4_800_000)})


@pytest.fixture
def prompt(terminal):
    terminal.start(HEAPDB, "sql", FILE, width=120)
    terminal.wait_for_end("heapdb>")
    return terminal


@pytest.fixture
def editor(prompt):
    if "-DHAVE_EDITLINE=1" not in (BUILD / "Makefile").read_text():
        missing("libedit")
    return prompt


def test_values_keep_their_types(heapdb):
    query = "SELECT 0.1 + 0.2 AS r, -9e999 AS i, NULL AS n, '' AS e, x'00ff' AS b, 'a' || char(0) || 'b' AS t, 1 AS r"
    assert heapdb.sql(FILE, query) == [
        {"r": 0.1 + 0.2, "i": float("-inf"), "n": None, "e": "", "b": "00ff", "t": "a\0b", "r:1": 1}
    ]
    assert heapdb("sql", FILE, "SELECT NULL AS n, '' AS e, '-5' AS t", "--format", "csv").stdout == 'n,e,t\n,"",-5\n'
    assert heapdb.sql(FILE, "SELECT 1 WHERE 0") == []


def test_addresses_are_unsigned_hex_and_sizes_are_plain(heapdb):
    query = "SELECT 0xffff800000000010 AS address, 4096 AS start, live_bytes FROM class_stats"
    assert heapdb.sql(FILE, query) == [{"address": "0xffff800000000010", "start": "0x1000", "live_bytes": 4_800_000}]
    assert heapdb("sql", FILE, query).stdout.split()[3:] == ["0xffff800000000010", "0x1000", "4800000"]
    assert heapdb.value(FILE, f"SELECT max(address) FROM ({query})") == "0xffff800000000010"


def test_a_query_may_start_with_a_comment(heapdb):
    assert heapdb.value(FILE, "-- how many = ?\nSELECT live_count FROM class_stats -- that many") == 1200


@pytest.mark.parametrize("query, words", [
    ("SELEC 1", 'near "SELEC": syntax error'),
    ("SELECT * FROM snapshot", "did you mean 'snapshots'?"),
    ("SELECT s.live_byte FROM class_stats s", "did you mean 'live_bytes'?"),
    ("SELECT zzz FROM classes", "'.schema' lists them"),
    ("SELECT class FROM classes, class_stats", "class; put its table's name"),
    ("SELECT 'open", "unrecognized token"),
    (".nonsense", "'.help' lists them"),
    (".schema nothing", "no table matches"),
])
def test_bad_sql_gets_one_line(heapdb, query, words):
    assert words in heapdb.error("sql", FILE, query)


def test_no_query_changes_the_file(heapdb):
    before = (heapdb.folder / FILE).read_bytes()
    for query in ["DELETE FROM metadata", "DROP VIEW roots", "CREATE TABLE t (x)", "VACUUM", "PRAGMA user_version = 7",
                  "PRAGMA query_only = 0; UPDATE classes SET class = 'x'", "DELETE FROM snapshots", "DELETE FROM objects",
                  f"ATTACH '{FILE}' AS again; DELETE FROM again.metadata", "PRAGMA journal_mode = WAL"]:
        assert "cannot change the recording" in heapdb.error("sql", FILE, query), query
    assert (heapdb.folder / FILE).read_bytes() == before
    assert [path.name for path in heapdb.folder.iterdir()] == [FILE]


@pytest.mark.parametrize("file", [FILE, SOURCE / "tests/formats/1.heapdb"], ids=["newest", "format 1"])
def test_vacuum_into_makes_a_private_copy(heapdb, file):
    query = "SELECT * FROM snapshot_rows"
    rows = heapdb.sql(file, query)
    assert rows and heapdb.sql(file, f"/* a copy */ vacuum INTO 'copy'; {query}") == rows
    assert heapdb.sql("copy", query) == rows
    assert (heapdb.folder / "copy").stat().st_mode & 0o777 == 0o600
    assert "already exists" in heapdb.error("sql", file, "VACUUM INTO 'copy'")


def test_queries_come_from_a_pipe_until_one_fails(heapdb):
    script = "CREATE TEMP TABLE t AS\n  SELECT 'a;\n.b' AS x;\n-- next\n.format csv\nSELECT * FROM t;\nSELECT 2 AS y"
    assert heapdb("sql", FILE, input=script).stdout == 'x\n"a;\n.b"\ny\n2\n'
    result = heapdb("sql", FILE, input="SELECT 11;\n\nSELECT\nnope;\nSELECT 33;\n", status=1)
    assert "11" in result.stdout and "33" not in result.stdout and "line 3: no such column" in result.stderr


def test_tables_and_schema_show_what_can_be_queried(heapdb):
    tables = heapdb("sql", FILE, ".tables").stdout.split()
    assert {"snapshots", "class_stats", "objects", "refs", "retention"} <= set(tables) and "chunks" not in tables
    assert heapdb("sql", FILE, ".schema refs").stdout == "refs(snapshot_id, from_id, to_id, field)\n"


def test_the_prompt_takes_several_lines_and_survives_errors(prompt):
    prompt.type("SELECT nope;\r")
    prompt.wait_for("no such column: nope")
    prompt.wait_for_end("heapdb>")
    prompt.type("SELECT live_count + 1\r")
    prompt.wait_for_end("...>")
    prompt.type("FROM class_stats;\r")
    prompt.wait_for_end("1201\nheapdb>")
    prompt.press("C-d")
    prompt.wait_for("[exit 0]")


def test_ctrl_c_stops_a_query_or_drops_a_line_but_not_the_prompt(prompt):
    prompt.type(ENDLESS + "\r")
    prompt.wait_for("running the query")
    prompt.press("C-c")
    prompt.wait_for_end("the query was stopped\nheapdb>")
    prompt.type("SELECT half\r")
    prompt.wait_for_end("...>")
    # A press just before the read begins is lost, as in any shell.
    wait_until(lambda: prompt.screen().endswith("heapdb>") or prompt.press("C-c"), "a fresh prompt")
    prompt.type("SELECT 6 * 7;\r")
    prompt.wait_for_end("42\nheapdb>")


def test_tab_completes_tables_and_columns(editor):
    editor.type("SELECT live_\t")
    editor.wait_for("live_count  live_bytes")
    editor.type("b\t FROM class_s\t;\r")
    editor.wait_for_end("4800000\nheapdb>")


def test_history_is_private_and_outlives_the_prompt(heapdb, editor):
    editor.type("SELECT length('größe') * 111;\r")
    editor.wait_for_end("555\nheapdb>")
    editor.press("C-d")
    editor.wait_for("[exit 0]")
    assert (heapdb.folder / ".local/state/heapdb/sql_history").stat().st_mode & 0o077 == 0
    editor.start(HEAPDB, "sql", FILE, env={"LANG": "C"})
    editor.wait_for_end("heapdb>")
    editor.press("Up", "Enter")
    editor.wait_for_end("555\nheapdb>")


def test_a_quoted_address_means_the_same_in_every_plan(heapdb):
    file = SOURCE / "tests/formats/1.heapdb"
    one, two = "0xffff800200000000", "0xFFFF800400000000"
    rare = "snapshot_id = (SELECT snapshot_id FROM snapshots WHERE stored_object_count = 7)"
    cases = {
        f"address = '{one}'": [2],
        f"address = '{one}' AND object_id = 2": [2],
        f"address = '{one}' OR size = 1": [2],
        f"address = '{one}' OR object_id = 5": [2, 5],
        f"'{one}' = o.address AND class = 'Rare'": [2],
        f"address BETWEEN '{one}' AND '{two}'": [2, 3],
        f"address NOT BETWEEN (0 AND 0) + {one} AND /* ' */ '{two}'": [1, 4, 5, 6, 7],
        f"address IN ('{one}', max(1, 2), '{two}', '0x')": [2, 3],
        f"+address < '{two}' AND \"address\" IS NOT '{one}'": [1],
        "address = as_address('0xffff8002' || '00000000')": [2],
        f"printf('0x%x', address) = '{one}'": [2],
    }
    for condition, ids in cases.items():
        for table in ("objects", "plain"):
            found = heapdb.sql(file, f"""CREATE TEMP TABLE plain AS SELECT * FROM objects WHERE {rare};
                SELECT object_id FROM {table} o WHERE {rare} AND ({condition}) ORDER BY 1""")
            assert [row["object_id"] for row in found] == ids, condition


def test_text_of_the_users_own_stays_text(heapdb):
    file = SOURCE / "tests/formats/1.heapdb"
    for start in ("CREATE TEMP TABLE t (address); INSERT INTO t VALUES ('0x10');",
                  "WITH t(address) AS (VALUES ('0x10'))", "WITH t AS (SELECT '0x10' AS address)"):
        assert heapdb.value(file, f"{start} SELECT count(*) FROM t WHERE address = '0x10'") == 1
    annotated = shutil.copy(file, heapdb.folder)
    subprocess.run(["sqlite3", annotated, "CREATE TABLE notes (address TEXT); INSERT INTO notes VALUES ('0x10')"], check=True)
    assert heapdb.value(annotated, "SELECT count(*) FROM notes WHERE address = '0x10'") == 1
    assert heapdb.value(file, "SELECT 'address = ''0x10'''") == "address = '0x10'"
    join = "WITH t(a) AS (VALUES ('0xffff800200000000')) SELECT count(*) FROM t JOIN objects ON address = {}"
    assert heapdb.value(file, join.format("as_address(a)")) == 1
    assert heapdb.value(file, join.format("a")) == 1
    assert "as_address()" in heapdb("sql", file, join.format("a")).stderr

"""Queries that a program sends through its own SQLite, with the extension loaded."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from runtimes import BUILD, SOURCE

RARE = "snapshot_id = (SELECT snapshot_id FROM snapshots WHERE stored_object_count = 7)"
SECOND, THIRD = "0xffff800200000000", "0xFFFF800400000000"


@pytest.fixture
def db(tmp_path):
    file = shutil.copy(SOURCE / "tests/formats/1.heapdb", tmp_path)
    with closing(sqlite3.connect(file)) as connection:
        connection.enable_load_extension(True)
        connection.load_extension(str(BUILD / ".libs/heapdb"))
        yield connection


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("address = :second", [2]),
        ("address = :second AND object_id = 2", [2]),
        ("address = :second AND object_id = 3", []),
        ("address = :second AND class = 'Rare'", [2]),
        ("address = :second OR object_id = 5", [2, 5]),
        ("address = :second OR address = :third", [2, 3]),
        ("address IS :second", [2]),
        ("address IN (:second, :third) AND object_id IN (1, 3)", [3]),
        ("address IN (SELECT :third)", [3]),
        ("address BETWEEN :second AND :third", [2, 3]),
        ("address BETWEEN :second AND :third AND object_id = 3", [3]),
        ("address < :third AND address != :second AND class = 'Rare'", [1]),
        ("address = as_address(:second) OR size = 1", [2]),
    ],
)
def test_text_in_hex_finds_its_address_whatever_the_key(db, condition, ids):
    query = f"SELECT object_id FROM objects WHERE {RARE} AND ({condition}) ORDER BY 1"
    quoted = query.replace(":second", f"'{SECOND}'").replace(":third", f"'{THIRD}'")
    for rows in (db.execute(query, {"second": SECOND, "third": THIRD}), db.execute(quoted)):
        assert [object_id for (object_id,) in rows] == ids


@pytest.mark.parametrize("view", ["stack_callers", "class_stats", "allocations"])
def test_an_older_file_leaves_the_names_of_unchanged_views_to_the_user(db, view):
    db.execute(f"CREATE TEMP TABLE {view} AS SELECT * FROM main.{view} LIMIT 1")
    assert db.execute(f"SELECT count(*) FROM {view}").fetchall() == [(1,)]


def test_an_older_file_shows_its_roots_as_precise(db):
    (count,) = db.execute("SELECT count(*) FROM main.roots").fetchone()
    kinds = db.execute("SELECT is_conservative, count(*) FROM roots GROUP BY 1").fetchall()
    assert kinds == [(0, count)]


TOTALS = "SELECT class, count(*), sum(size) FROM objects"


@pytest.mark.parametrize(
    ("query", "is_sorted"),
    [
        (f"{TOTALS} GROUP BY @class", False),
        (f"{TOTALS} WHERE {RARE} GROUP BY @class", False),
        (f"{TOTALS} WHERE snapshot_id = 99 GROUP BY @class", False),
        (f"{TOTALS} WHERE size > 24 GROUP BY @class HAVING count(*) > 1 ORDER BY 3, 1", False),
        (f"{TOTALS} GROUP BY @class ORDER BY class LIMIT 2 OFFSET 1", False),
        (f"{TOTALS} GROUP BY @class ORDER BY class DESC", True),
        (
            f"{TOTALS} WHERE snapshot_id IN (SELECT snapshot_id FROM snapshots) GROUP BY @class",
            True,
        ),
        (f"{TOTALS} WHERE class = 'Rare' OR class_id = 1 GROUP BY @class", True),
        (f"{TOTALS} GROUP BY @class COLLATE NOCASE", True),
        (f"{TOTALS} GROUP BY @class, generation", True),
        ("SELECT class, count(*) FROM snapshots CROSS JOIN objects GROUP BY @class", True),
        ("SELECT class, sum(object_id), max(address) FROM objects GROUP BY @class", True),
        ("SELECT (SELECT class FROM objects GROUP BY @class), label FROM snapshots", False),
        (
            "SELECT group_concat(printf('%d %d %d %d %s %s', rowid, snapshot_id, class_id, size,"
            " generation, space)) FROM objects GROUP BY @class",
            False,
        ),
    ],
)
def test_groups_of_classes_are_those_that_sqlite_sorts(db, query, is_sorted):
    direct, hidden = query.replace("@", ""), query.replace("@", "+")  # + hides a column's order
    assert db.execute(direct).fetchall() == db.execute(hidden).fetchall()
    plan = str(db.execute(f"EXPLAIN QUERY PLAN {direct}").fetchall())
    assert ("B-TREE FOR GROUP BY" in plan) == is_sorted

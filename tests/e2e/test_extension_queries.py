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

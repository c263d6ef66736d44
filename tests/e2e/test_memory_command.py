"""`heapdb memory`, and the parts in `timeline` and on the page, on files with chosen figures."""

import re
import sqlite3
from contextlib import closing

import pytest

from recordings import Recording
from runtimes import SOURCE
from terminal import terminal  # noqa: F401
from test_html import make_page, visit

FILE = "shop.heapdb"
MIB = 1 << 20
PARTS = ["objects", "gc free", "gc bookkeeping", "malloc", "malloc used", "malloc free"]
PARTS += ["jit code", "loader heaps", "stacks", "images", "other"]
STRONG, PINNED = 2, 3
HOSTILE_PATH = "/app/\x1b[2J.so"


def add_snapshot(recording, mebibytes, *rows, **options):
    for part, size in mebibytes.items():
        recording.say("memory", "part", PARTS.index(part), size * MIB)
    for row in rows:
        recording.say("memory", *row)
    recording.snapshot({"Shop.Handle": (1, 24)}, **options)


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def cells_before(text, name):
    lines = [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]
    (line,) = [line for line in lines if name in line]
    return line[: line.index(name)]


@pytest.fixture
def shop(heapdb):
    """@1 is of a collection; @2 and @4 walked malloc's heap; @3 is the peak."""
    with Recording(heapdb.folder / FILE) as recording:
        add_snapshot(recording, {}, generation=0)
        add_snapshot(
            recording,
            {"objects": 10, "gc free": 5, "malloc": 20, "malloc free": 4, "images": 14, "other": 1},
            ("handles", STRONG, 7),
            ("image", "/app/a.so", 3 * MIB),
            ("image", "/app/gone.so", MIB),
            ("size", 4096, 100, 10),
            ("owner", 0, 2, MIB),
        )
        add_snapshot(recording, {"objects": 200, "gc free": 5, "malloc": 30, "other": 1})
        add_snapshot(
            recording,
            {"objects": 8, "gc free": 7, "malloc": 70, "malloc free": 6, "images": 14, "other": 1},
            ("handles", STRONG, 9),
            ("handles", PINNED, 1),
            ("image", "/app/a.so", MIB),
            ("image", "/app/a.so", 3 * MIB),
            ("image", HOSTILE_PATH, 5 * MIB),
            ("size", 4096, 300, 50),
            ("size", 32, 1000, -1),
            ("owner", 0, 50, 40 * MIB),
            ("container", 120 * MIB, 80 * MIB, 30 * MIB, 6 * MIB),
        )


def test_a_snapshot_shows_its_parts_and_what_stands_beside_them(heapdb, shop):
    text = heapdb("memory", f"{FILE}@4").stdout
    assert cells_before(text, "malloc used") == ["64.0 MiB", "64.0%"]
    assert cells_before(text, "working set") == ["100 MiB", "100.0%"]
    assert cells_before(text, "container") == ["120 MiB"]
    assert cells_before(text, "kernel") == ["4.0 MiB"]
    assert cells_before(text, "gc handles") == ["10"]
    assert cells_before(text, "/app/a.so") == ["4.0 MiB"]
    assert cells_before(text, "4,096 bytes") == ["300", "1.2 MiB", "50"]
    assert cells_before(text, "Shop.Handle") == ["50", "40.0 MiB"]
    assert "estimate" in text
    assert "stacks" not in text
    assert "\x1b" not in text
    assert "--native" in heapdb("memory", f"{FILE}@3").stdout


def test_a_file_shows_the_change_from_its_first_parts_to_its_last(heapdb, shop):
    result = heapdb("memory", FILE)
    assert "leaving out 1 snapshot" in result.stderr
    assert cells_before(result.stdout, "malloc used") == ["16.0 MiB", "64.0 MiB", "+48.0 MiB"]
    assert cells_before(result.stdout, "working set") == ["50.0 MiB", "100 MiB", "+50.0 MiB"]
    assert "highest at @3: 236 MiB" in result.stdout

    def only(listing, *keys):
        return pick(heapdb.rows("memory", FILE, "--only", listing), *keys)

    assert only("images", "path", "resident_bytes_delta") == [
        (HOSTILE_PATH, None),
        ("/app/a.so", MIB),
    ]
    assert only("owners", "class", "count_delta", "bytes", "is_estimate") == [
        ("Shop.Handle", 48, 40 * MIB, 1)
    ]
    assert only("sizes", "size", "count", "unowned_count") == [(4096, 300, 50), (32, 1000, None)]
    assert ("strong handles", 7, 9) in only("counts", "name", "count_before", "count")


def test_malloc_is_compared_whole_unless_both_snapshots_split_it(heapdb, shop):
    rows = heapdb.rows("memory", f"{FILE}@3", f"{FILE}@4")
    assert pick(rows, "part", "resident_bytes_delta") == [
        ("objects", -192 * MIB),
        ("gc free", 2 * MIB),
        ("malloc", 40 * MIB),
        ("images", None),
        ("other", 0),
    ]
    assert rows[0].keys() == heapdb.rows("memory", f"{FILE}@3")[0].keys()


def test_each_process_is_compared_with_itself_across_recordings(heapdb):
    for start, (pid, other) in enumerate([(7, 1), (8, 20), (7, 4), (8, 50)]):
        with Recording(heapdb.folder / FILE, pid=pid, start=10 * start) as recording:
            add_snapshot(recording, {"other": other})
    keys = "pid", "snapshot_id_before", "snapshot_id", "resident_bytes_delta"
    assert pick(heapdb.rows("memory", FILE), *keys) == [(7, 1, 3, 3 * MIB), (8, 2, 4, 30 * MIB)]
    assert pick(heapdb.rows("memory", FILE, "--pid", 8), "pid") == [(8,)]


def test_a_snapshot_without_parts_gets_one_line(heapdb, shop):
    old = SOURCE / "tests/formats/1.heapdb"
    heapdb("export", f"{old}@many", "--to", "gcdump", "-o", "a.gcdump")
    assert "--every-gc does not" in heapdb.error("memory", f"{FILE}@1")
    assert "older heapdb" in heapdb.error("memory", old)
    assert "imported dump" in heapdb.error("memory", "a.gcdump")


def test_altered_parts_are_refused(heapdb, shop):
    with closing(sqlite3.connect(heapdb.folder / FILE)) as db, db:
        db.execute("UPDATE memory_rows SET figure = figure + 1 WHERE snapshot_id = 4 AND list = 0")
    for command in ("memory", "timeline", "report"):
        assert "damaged" in heapdb.error(command, f"{FILE}@4")


def test_the_timeline_has_the_parts_and_report_the_same_free_space(heapdb, shop, terminal):  # noqa: F811
    assert pick(
        heapdb.rows("timeline", FILE), "gc_free_bytes", "malloc_bytes", "malloc_free_bytes"
    ) == [
        (None, None, None),
        (5 * MIB, 20 * MIB, 4 * MIB),
        (5 * MIB, 30 * MIB, None),
        (7 * MIB, 70 * MIB, 6 * MIB),
    ]
    (malloc,) = [line for line in terminal.run("timeline", FILE) if "malloc" in line]
    assert malloc.split() == ["malloc", "▁▂█", "20.0", "MiB", "to", "70.0", "MiB"]
    assert "free space in the GC heap (7.0 MiB)" in heapdb("report", FILE).stdout
    for operand in (FILE, f"{FILE}@4"):
        assert not any(
            "…" in line or len(line) > 78 for line in terminal.run("memory", operand)[3:-4]
        )


def test_the_page_stacks_the_parts(heapdb, shop):
    seen = visit(
        make_page(heapdb, FILE),
        """
        seen.rows = rows("memory").map(([part, , ...figures]) => [part, ...figures.map(Number)]);
        seen.heights = all("#memory polygon").map(({points}) => points[3].y - points[2].y);
        """,
    )
    assert seen["rows"][0] == ["malloc", 20 * MIB, 70 * MIB, 50 * MIB]
    shares = [100 * height / sum(seen["heights"]) for height in seen["heights"]]
    assert shares == pytest.approx([8, 7, 70, 14, 1], abs=0.01)

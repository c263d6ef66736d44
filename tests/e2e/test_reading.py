"""info, list, report, diff and timeline, and how they choose snapshots."""
import random
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from recordings import SECOND, START, Recording
from terminal import terminal  # noqa: F401

FILE = "shop.heapdb"


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) if len(keys) > 1 else row[keys[0]] for row in rows]


def cells(line):
    return re.split(r"\s{2,}", line.strip())


def row_of(text, name):
    (line,) = [line for line in text.splitlines() if line.endswith(name)]
    return cells(line)[:-1]


@pytest.fixture
def shop(heapdb):
    with Recording(heapdb.folder / FILE, metadata={"build": "417", "pid": "mine"}) as recording:
        recording.snapshot({"Shop.Order": (10, 1024), "System.String": (300, 3072), "Gone": (1, 512)})
        recording.snapshot({"Shop.Order": (20, 2048), "System.String": (300, 3072)}, label="warm")
        recording.snapshot({"Shop.Order": (1200, 12288), "System.String": (300, 3072), "Shop.New": (2000, 1024)})


def test_report_sorts_and_sums_in_human_units(heapdb, shop):
    text = heapdb("report", FILE, "--top", 1).stdout
    assert "shop.heapdb@3: Shop.dll (pid 4211), 2026-01-01 00:00:03 UTC" in text
    assert row_of(text, "Shop.Order") == ["1,200", "12.0 KiB", "75.0%"]
    assert row_of(text, "(2 more classes)") == ["2,300", "4.0 KiB", "25.0%"]
    assert row_of(text, "total of 3 classes") == ["3,500", "16.0 KiB", "100.0%"]
    assert "garbage may be included" in text and "Left out: free space" in text and "50.0 MiB" in text
    assert "Freed" not in text


def test_report_filters_and_sorts_as_asked(heapdb, shop):
    def classes(*options):
        return pick(heapdb.rows("report", FILE, *options), "class")

    assert classes() == ["Shop.Order", "System.String", "Shop.New"]
    assert classes("--sort", "live_count") == classes("--sort=count") == ["Shop.New", "Shop.Order", "System.String"]
    assert classes("--sort", "class", "--top", 2) == ["Shop.New", "Shop.Order"]
    assert classes("--class", "Shop.*") == ["Shop.Order", "Shop.New"]
    assert "try '*rde*'" in heapdb("report", FILE, "--class", "rde").stderr
    assert "live_count" in heapdb.error("report", FILE, "--sort", "weight", status=2)


def test_programs_get_every_row_and_null_for_what_was_not_measured(heapdb):
    with Recording(heapdb.folder / FILE) as recording:
        recording.snapshot({f"C{i}": (i, 8 * i) for i in range(1, 101)})
    rows = heapdb.rows("report", FILE)
    assert pick(rows, "live_count") == list(range(100, 0, -1))
    assert set(pick(rows, "freed_count", "freed_bytes")) == {(None, None)}
    result = heapdb("report", FILE, "--format", "csv")
    assert len(result.stdout.splitlines()) == 101 and "garbage" in result.stderr


def test_report_shows_what_a_collection_freed(heapdb):
    with Recording(heapdb.folder / FILE) as recording:
        recording.snapshot({"Kept": (5, 500), "Brief": (0, 0, 7000, 2048)}, generation=2)
    text = heapdb("report", FILE).stdout
    assert row_of(text, "Brief") == ["0", "0 B", "0.0%", "7,000", "2.0 KiB"]
    assert "garbage is not included" in text
    rows = heapdb.rows("report", FILE, "--sort", "freed_bytes")
    assert pick(rows, "class", "freed_count") == [("Brief", 7000), ("Kept", 0)]


def test_classes_of_one_name_stay_apart(heapdb):
    with Recording(heapdb.folder / FILE) as recording:
        recording.snapshot({("P", "a.dll", "one"): (1, 8), ("P", "a.dll", "two"): (2, 16), ("P", "b.dll", ""): (3, 24)})
    text = heapdb("report", FILE).stdout
    assert [row_of(text, n)[0] for n in ("P [a.dll, one]", "P [a.dll, two]", "P [b.dll]")] == ["1", "2", "3"]
    assert pick(heapdb.rows("report", FILE), "class", "load_context") == [("P", None), ("P", "two"), ("P", "one")]


def test_a_snapshot_is_named_by_id_or_label(heapdb, shop):
    def orders(snapshot):
        return pick(heapdb.rows("report", snapshot, "--class", "Shop.Order"), "live_count")

    assert (orders(FILE), orders(f"{FILE}@1"), orders(f"{FILE}@warm")) == ([1200], [10], [20])
    for unknown in ("9", "cold", "0", "99999999999999999999", ""):
        assert f"no snapshot '{unknown}'; 'heapdb list'" in heapdb.error("report", f"{FILE}@{unknown}")
    assert "collect --full" in heapdb.error("diff", FILE, "--retained")
    assert "leave out '@1'" in heapdb.error("list", f"{FILE}@1", status=2)


def test_an_existing_path_wins_over_splitting(heapdb, shop):
    with Recording(heapdb.folder / f"{FILE}@1") as recording:
        recording.snapshot({"Other": (1, 8)}, label="v@2")
        recording.snapshot({"Later": (1, 8)})
    assert pick(heapdb.rows("report", f"{FILE}@1"), "class") == ["Later"]
    assert pick(heapdb.rows("report", f"{FILE}@1@v@2"), "class") == ["Other"]


def test_snapshots_without_live_figures_are_skipped_with_a_notice(heapdb):
    with Recording(heapdb.folder / FILE) as recording:
        recording.snapshot({"A": (1, 8)})
        recording.snapshot({"A": (2, 16)})
        recording.snapshot({"A": (-1, -1, 4, 32)}, generation=1)
    assert "using shop.heapdb@2" in heapdb("report", FILE).stderr
    assert pick(heapdb.rows("report", f"{FILE}@3"), "live_count", "freed_count") == [(None, 4)]
    assert pick(heapdb.rows("diff", FILE), "count_delta") == [1]
    assert "no live counts" in heapdb.error("diff", f"{FILE}@1", f"{FILE}@3")
    rows = heapdb.rows("timeline", FILE, "--class", "A")
    assert pick(rows, "live_count", "freed_count") == [(1, None), (2, None), (None, 4)]


@pytest.mark.parametrize("command", ["info", "list", "report", "diff", "timeline", "memory", "sql"])
def test_a_bad_file_gets_one_line_and_is_left_alone(heapdb, shop, command):
    (heapdb.folder / "notes.txt").write_text("not a recording\n" * 100)
    shutil.copy(heapdb.folder / FILE, heapdb.folder / "new.heapdb")
    with closing(sqlite3.connect(heapdb.folder / "new.heapdb")) as db:
        db.execute("PRAGMA user_version = 999")
    assert "not a heapdb file" in heapdb.error(command, "notes.txt")
    assert "newer" in heapdb.error(command, "new.heapdb")
    assert "cannot open nothing.heapdb" in heapdb.error(command, "nothing.heapdb")
    assert sorted(path.name for path in heapdb.folder.iterdir()) == ["new.heapdb", "notes.txt", FILE]


def test_diff_of_a_file_compares_first_and_last(heapdb, shop):
    keys = ["class", "count_before", "count_after", "count_delta", "bytes_before", "bytes_after", "bytes_delta"]
    rows = heapdb.rows("diff", FILE)
    assert list(rows[0])[:7] == keys
    assert pick(rows, *keys) == [
        ("Shop.Order", 10, 1200, 1190, 1024, 12288, 11264),
        ("Shop.New", 0, 2000, 2000, 0, 1024, 1024),
        ("System.String", 300, 300, 0, 3072, 3072, 0),
        ("Gone", 1, 0, -1, 512, 0, -512),
    ]
    text = heapdb("diff", FILE).stdout
    assert row_of(text, "Gone") == ["1", "0", "-1", "512 B", "0 B", "-512 B"]
    assert row_of(text, "total of 4 classes") == ["311", "3,500", "+3,189", "4.5 KiB", "16.0 KiB", "+11.5 KiB"]
    assert "System.String" not in text and "(1 unchanged class)" in text


def test_diff_shows_a_large_fall_below_many_rises(heapdb):
    with Recording(heapdb.folder / FILE) as recording:
        recording.snapshot({"Fell": (1, 1 << 30)})
        recording.snapshot({f"Rose{i}": (1, 8) for i in range(30)})
    text = heapdb("diff", FILE).stdout
    assert row_of(text, "Fell")[-1] == "-1.0 GiB" and row_of(text, "(10 more classes)")[-1] == "+80 B"


@pytest.mark.parametrize("since", ["warm", "2", "1s"])
def test_diff_starts_since_a_label_an_id_or_a_duration(heapdb, shop, since):
    assert heapdb.rows("diff", FILE, "--since", since)[0]["count_before"] == 20


def test_diff_needs_two_snapshots(heapdb, shop):
    assert "only one snapshot" in heapdb.error("diff", FILE, "--since", 3)
    assert "no snapshot 'cold'" in heapdb.error("diff", FILE, "--since", "cold")


def test_diff_prefers_snapshots_after_a_full_gc(heapdb):
    with Recording(heapdb.folder / FILE) as recording:
        for count, generation in [(900, -1), (10, 2), (500, 0), (15, 2), (700, -1)]:
            recording.snapshot({"A": (count, count * 8)}, generation=generation)
    assert pick(heapdb.rows("diff", FILE), "count_delta") == [5]
    assert "comparing @2 with @4" in heapdb("diff", FILE).stderr


def test_diff_never_mixes_processes_silently(heapdb, shop):
    with Recording(heapdb.folder / FILE, pid=77, start=START + 60) as recording:
        recording.snapshot({"Shop.Order": (1, 8)})
    line = heapdb.error("diff", FILE)
    assert "pid 4211" in line and "pid 77" in line and "--pid" in line
    assert heapdb.rows("diff", FILE, "--pid", 4211)[0]["count_delta"] == 1190
    assert pick(heapdb.rows("diff", f"{FILE}@1", f"{FILE}@4", "--class", "*Order"), "count_delta") == [-9]
    assert pick(heapdb.rows("timeline", FILE), "pid") == [4211, 4211, 4211, 77]


def test_a_reused_pid_is_another_process(heapdb, shop):
    with Recording(heapdb.folder / FILE, key="restarted", start=START + 60) as recording:
        recording.snapshot({"A": (1, 8)})
        recording.snapshot({"A": (4, 32)})
    assert "several processes" in heapdb.error("diff", FILE)
    assert pick(heapdb.rows("diff", FILE, "--pid", 4211), "class", "count_delta") == [("A", 3)]
    assert "using the latest" in heapdb("diff", FILE, "--pid", 4211).stderr


def test_diff_matches_classes_across_files_by_name_and_module(heapdb):
    with Recording(heapdb.folder / "a") as recording:
        recording.snapshot({("P", "/v1/a.dll", "one"): (1, 8), ("P", "b.dll", ""): (5, 40), ("S", "mscorlib.dll", ""): (1, 8)})
    with Recording(heapdb.folder / "b", pid=9) as recording:
        recording.snapshot(
            {("S", "System.Private.CoreLib.dll", ""): (2, 16), ("P", "a.dll", "two"): (2, 16), ("P", "a.dll", "three"): (4, 32)}
        )
    assert pick(heapdb.rows("diff", "a", "b"), "class", "count_before", "count_after") == [("P", 1, 6), ("S", 1, 2), ("P", 5, 0)]
    assert "warning" not in heapdb("diff", "a", "b").stderr


@pytest.mark.parametrize("key, ours, theirs", [
    ("runtime.flavor", "coreclr", "mono"), ("runtime.version", "10.0.1", "8.0.5"), ("os", "Linux", "Windows"), ("arch", "x64", "arm64")
])
def test_diff_across_platforms_warns_and_still_runs(heapdb, shop, key, ours, theirs):
    with Recording(heapdb.folder / "other", metadata={key: theirs}) as recording:
        recording.snapshot({"Shop.Order": (1, 8)})
    result = heapdb("diff", FILE, "other")
    assert re.search(f"warning: comparing .*{ours}.* with .*{theirs}", result.stderr)
    assert row_of(result.stdout, "Shop.Order")[2] == "-1,199"


def test_info_says_how_each_recording_ended(heapdb, shop):
    with Recording(heapdb.folder / FILE, pid=5, ended_by="target-exit"):
        pass
    with Recording(heapdb.folder / FILE, pid=6, ended_by=None):
        pass
    text = heapdb("info", FILE).stdout
    assert re.search("its time was up.*build +417.*the process ended.*recorder was killed", text, re.S)
    assert pick(heapdb.rows("info", FILE), "pid", "ended_by", "snapshot_count", "build", "metadata.pid") == [
        (4211, "duration", 3, "417", "mine"), (5, "target-exit", 0, None, None), (6, None, 0, None, None)
    ]


def test_list_has_a_row_for_each_snapshot(heapdb, shop):
    assert pick(heapdb.rows("list", FILE), "snapshot_id", "label", "time_ns", "total_bytes", "taken_at") == [
        (1, None, SECOND, 4608, "2026-01-01T00:00:01.000Z"),
        (2, "warm", 2 * SECOND, 5120, "2026-01-01T00:00:02.000Z"),
        (3, None, 3 * SECOND, 16384, "2026-01-01T00:00:03.000Z"),
    ]
    assert row_of(heapdb("list", FILE).stdout, "warm")[3:6] == ["census", "320", "5.0 KiB"]


def test_a_timeline_of_classes_equals_their_plain_sums(heapdb):
    chance, expected = random.Random(3), []
    for start in (START, START + 1000):
        stats = {}
        with Recording(heapdb.folder / FILE, start=start) as recording:
            for _ in range(150):
                stats = {name: (*figures[:2], 0, 0) for name, figures in stats.items()}
                for name in chance.sample(["A.x", "A.y", "A.z", "B"], chance.randrange(3)):
                    live, freed = chance.randrange(4), chance.randrange(4)
                    stats[name] = (live, live * 24, freed, freed * 24)
                recording.snapshot(stats, generation=0)
                expected.append(tuple(sum(f[i] for n, f in stats.items() if n != "B") for i in range(4)))
    keys = ("live_count", "live_bytes", "freed_count", "freed_bytes")
    assert pick(heapdb.rows("timeline", FILE, "--class", "A.*"), *keys) == expected
    assert pick(heapdb.rows("timeline", FILE, "--class", "A.*", "--since", 100, "--to", 200), *keys) == expected[99:200]


def test_a_timeline_of_classes_refuses_altered_figures(heapdb, shop):
    with closing(sqlite3.connect(heapdb.folder / FILE)) as db, db:
        db.execute("UPDATE class_changes SET live_count = 21 WHERE live_count = 20")
    assert "damaged" in heapdb.error("timeline", FILE, "--class", "Shop.Order")


@pytest.mark.parametrize("count", [3000, pytest.param(99_000, marks=pytest.mark.slow)])
def test_a_long_timeline_fits_a_screen_and_has_sparklines(heapdb, terminal, count):
    with Recording(heapdb.folder / FILE) as recording:
        for i in range(count):
            recording.snapshot({"A": (i + 1, i + 1, 1, 2)}, generation=0)
    lines = terminal.run("timeline", FILE)
    assert len(lines) < 45
    (heap,) = [line.split()[1] for line in lines if line.startswith("Heap")]
    assert list(heap) == sorted(heap) and (heap[0], heap[-1]) == ("▁", "█")
    if count == 3000:
        assert cells(lines[4]) == ["101", "00:01:41.000", "101 B", "200 B", "200 B", "50.0 MiB", "1.5 ms"]
    piped = heapdb("timeline", FILE, "--top", 0, env={"LANG": "C.UTF-8"}).stdout
    assert piped.count("gen 0 GC") == count and "▁" not in piped
    assert pick(heapdb.rows("timeline", FILE), "total_bytes") == list(range(1, count + 1))


def test_diff_warns_when_the_full_gcs_cover_little_of_the_recording(heapdb):
    with Recording(heapdb.folder / FILE) as recording:
        for count, generation in enumerate([2, 2, 0, 0, 0, 0], 1):
            recording.snapshot({"A": (count, 8 * count)}, generation=generation)
    warning = heapdb("diff", FILE).stderr
    assert "only 1.0 s of 5.0 s" in warning and f"{FILE}@1 and {FILE}@6" in warning
    assert heapdb("diff", f"{FILE}@1", f"{FILE}@6").stderr == ""


def test_info_gives_the_time_from_the_first_snapshot_to_the_last(heapdb, shop):
    assert "(@1 to @3), over 2.0 s" in heapdb("info", FILE).stdout
    assert pick(heapdb.rows("info", FILE), "first_time_ns", "last_time_ns") == [(SECOND, 3 * SECOND)]

"""Reachable objects, garbage and conservative roots in the commands that read a snapshot."""

import pytest

from runtimes import runtime_environment, sample_command

FILE = "app.heapdb"
ORDER = "Reachable.Order"
MOST_STALE = 5  # dropped objects that a left-over stack word may still point at
NO_GC_OF_ITS_OWN = {"DOTNET_GCgen0size": "4000000"}


def row_of(rows, name):
    (row,) = [row for row in rows if row["class"] == name]
    return row


@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8"])
def test_a_plain_full_snapshot_tells_garbage_apart(heapdb, target, runtime):
    process = target(runtime, "programs/Reachable.cs", env=NO_GC_OF_ITS_OWN)
    for kept, dropped in (99, 1000), (200, 5000):
        process.ask(f"keep {kept}")
        process.ask(f"drop {dropped}")
        heapdb("collect", "-p", process.pid, "--full", "-o", FILE)
    assert heapdb.value(FILE, "SELECT min(has_all_roots AND NOT after_full_gc) FROM snapshots") == 1

    orders = row_of(heapdb.rows("report", FILE), ORDER)
    assert orders["live_count"] == orders["reachable_count"] + orders["garbage_count"] == 6300
    assert 300 <= orders["reachable_count"] <= 300 + MOST_STALE
    assert orders["garbage_bytes"] == orders["garbage_count"] * 24
    change = row_of(heapdb.rows("diff", FILE), ORDER)
    assert change["count_delta"] == 5200
    assert abs(change["reachable_count_delta"] - 200) <= MOST_STALE
    table = heapdb("diff", FILE, "--class", ORDER).stdout
    assert f"+{change['reachable_count_delta']} " in table and "5,200" not in table

    heapdb("check", FILE, "--max-count", f"{ORDER}=300", "--max-growth", f"{ORDER}={200 * 24}")
    breach = heapdb("check", FILE, "--max-count", f"{ORDER}=299", status=3).stdout
    assert "300 live objects" in breach and "static Reachable.Program.Orders" in breach
    assert "conservative" not in breach
    for command in "report", "diff", "retained", "inspect":
        output = heapdb(command, FILE)
        assert "-gc" not in output.stdout + output.stderr, command
    assert_stack_words_get_only_the_rest(heapdb, 300)
    assert_pins_are_reported(heapdb)


def test_stack_words_are_conservative_on_mono(heapdb, target):
    process = target("mono", "programs/Reachable.cs")
    heapdb("collect", "-p", process.pid, "--full", "--gc", "-o", FILE)
    assert_stack_words_get_only_the_rest(heapdb, 1)
    assert_pins_are_reported(heapdb)


def assert_stack_words_get_only_the_rest(heapdb, orders_kept):
    path = heapdb.rows("paths", FILE, "--class", "Reachable.Local")[0]
    assert (path["root_kind"], path["is_conservative"]) == ("stack", 1)
    assert "(conservative)" in heapdb("paths", FILE, "--class", "Reachable.Local").stdout
    assert (
        "Not counted: 1 object" in heapdb("check", FILE, "--max-count", "Reachable.Local=0").stdout
    )
    # The local also refers to one of these, which its list retains all the same.
    dominated = f"""
        SELECT count(*) FROM objects o JOIN retention t USING (snapshot_id, object_id)
        JOIN objects h ON h.snapshot_id = o.snapshot_id AND h.object_id = dominator_id
        WHERE o.snapshot_id = (SELECT max(snapshot_id) FROM snapshots)
        AND o.class = '{ORDER}' AND h.class = '{ORDER}[]'
        AND h.size = (SELECT max(size) FROM objects WHERE class = '{ORDER}[]')"""
    assert heapdb.value(FILE, dominated) == orders_kept


def assert_pins_are_reported(heapdb):
    pins = [row for row in heapdb.rows("inspect", FILE) if row["subject"] == "Reachable.Pixel[]"]
    assert {row["kind"] for row in pins} == {"pinning"}
    assert sum(row["count"] for row in pins) == 8
    assert 8 * 4000 < sum(row["bytes"] for row in pins) < 8 * 4100


def test_a_census_of_dotnet_8_passes_what_its_garbage_leaves_no_doubt_about(heapdb, target):
    process = target("dotnet8", "programs/Reachable.cs", env=NO_GC_OF_ITS_OWN)
    for line in "drop 1000", "keep 10":
        process.ask(line)
        heapdb("collect", "-p", process.pid, "-o", FILE)
    rows = heapdb.rows(
        "check", FILE, "--max-count", f"{ORDER}=1011", "--max-growth", f"{ORDER}=240"
    )
    assert [(row["measured"], row["is_upper_bound"]) for row in rows] == [(1011, 1), (240, 1)]
    assert "--full" in heapdb.error("check", FILE, "--max-count", f"{ORDER}=1010")
    assert "cannot tell" in heapdb.error("report", FILE, "--reachable")
    assert row_of(heapdb.rows("report", FILE), ORDER)["garbage_count"] is None

    for line in "collect", "keep 500":
        process.ask(line)
    heapdb("collect", "-p", process.pid, "-o", FILE)
    assert "could hide growth" in heapdb.error("check", FILE, "--max-growth", f"{ORDER}=240")


def record_checkpoints(heapdb, runtime, script):
    command = sample_command(runtime, "Checkpoints.cs", "Heapdb.cs")
    heapdb("record", "-o", FILE, "--", *command, input=script, env=runtime_environment(runtime))


def test_a_recording_of_dotnet_8_ends_with_the_programs_own_snapshot(heapdb):
    script = "keep 1\nsnapshot warm full\nkeep 5\nsnapshot done full gc\nkeep 70\n"
    record_checkpoints(heapdb, "dotnet8", script)
    assert heapdb.sql(FILE, "select label from snapshots") == [{"label": "warm"}, {"label": "done"}]
    assert row_of(heapdb.rows("report", FILE), "Shop.Visitor")["live_count"] == 6


def test_the_snapshot_at_exit_does_not_displace_the_programs_own(heapdb):
    record_checkpoints(heapdb, "dotnet9", "keep 5\nsnapshot done full\nkeep 5\n")
    result = heapdb("check", FILE, "--max-count", "Shop.Visitor=5")
    assert "has 5 live objects" in result.stdout and "at the exit" in result.stderr
    heapdb("check", FILE, "--max-count", "Shop.Visitor=4", status=3)
    assert "over its budget" in heapdb.error(
        "check", FILE, "--to", "2", "--max-count", "Shop.Visitor=5"
    )

"""Checkpoints, the C# wrapper, loading the agent at start-up, and the ring, on both runtimes."""
import time
from datetime import datetime

import pytest

from harness import HEAPDB, wait_until
from profiling import FILE, attach, launch, resident_environment, stop
from recorded import has_resident_agent
from runtimes import BOTH, runtime_environment, sample_command

SAMPLE = ["Checkpoints.cs", "Heapdb.cs"]
VISITORS = "SELECT label, is_full, after_full_gc, live_count FROM snapshots JOIN class_stats USING (snapshot_id) WHERE class = 'Shop.Visitor' AND label NOT NULL"


@pytest.mark.parametrize("runtime", BOTH)
def test_the_wrapper_does_nothing_without_an_agent(spawn, runtime):
    process = spawn(sample_command(runtime, *SAMPLE), runtime_environment(runtime))
    assert process.read_line() == "ready"
    assert [process.ask(line) for line in ("loaded", "mark a", "snapshot b")] == ["False", "marked", "False"]
    with open(f"/proc/{process.pid}/maps") as maps:
        assert not [line for line in maps if "heapdb" in line and ".so" in line.rsplit("/", 1)[-1]]
    assert process.finish() == 0


@pytest.mark.parametrize("runtime", BOTH)
def test_a_program_marks_moments_and_asks_for_snapshots(heapdb, runtime):
    lines = ["keep 5", "snapshot warm gc", "mark größe", "keep 7", "snapshot after full"]
    assert launch(heapdb, runtime, SAMPLE, [], lines) == ["5", "True", "marked", "12", "True"]
    assert [tuple(row.values()) for row in heapdb.sql(FILE, VISITORS + " ORDER BY snapshot_id")] == [
        ("warm", 0, 1, 5),
        ("after", 1, 0, 12),
    ]
    names = [row["name"] for row in heapdb.rows("checkpoints", FILE)]
    assert names == ["RuntimeInit", "RuntimeSuspend", "RuntimeResumed", "Started", "größe"]
    assert "--rundown" in heapdb.error("checkpoints", FILE, "--to-method", "*.Main")


@pytest.mark.parametrize("runtime", BOTH)
def test_checkpoints_from_before_a_recorder_are_replayed_in_wall_time(heapdb, spawn, target, runtime):
    process = target(runtime, *SAMPLE, env=resident_environment(runtime))
    before = time.time()
    process.ask("mark early")
    after = time.time()
    assert [process.ask("loaded"), process.ask("snapshot unheard")] == ["True", "False"]
    recorder = attach(heapdb, spawn, process)
    process.ask("mark late")
    stop(recorder)

    rows = heapdb.rows("checkpoints", FILE)
    assert [row["name"] for row in rows] == ["RuntimeInit", "Started", "early", "late"]
    init, started, early, late = rows
    assert early["time_ns"] < 0 < late["time_ns"]
    assert late["since_previous_ns"] == late["time_ns"] - early["time_ns"]
    assert started["since_init_ns"] == started["time_ns"] - init["time_ns"]
    assert before - 0.05 < datetime.fromisoformat(early["wall_time"].replace("Z", "+00:00")).timestamp() < after + 0.05


@pytest.mark.parametrize("runtime", BOTH)
def test_holding_the_start_for_two_seconds_does_not_count_as_start_up_time(heapdb, spawn, runtime):
    def start_up(hold_seconds):
        (heapdb.folder / FILE).unlink(missing_ok=True)
        process = spawn(sample_command(runtime, *SAMPLE, agent=True), resident_environment(runtime, "wait"))
        wait_until(lambda: has_resident_agent(process.pid), "the agent")
        time.sleep(hold_seconds)
        assert process.lines.empty()
        recorder = spawn([HEAPDB, "record", "-p", process.pid, "-o", FILE, "--rundown", "start"])
        assert process.read_line() == "ready"
        assert process.finish() == 0 and recorder.wait() == 0
        (row,) = heapdb.rows("checkpoints", FILE, "--to-method", "Shop.Checkpoints.Main")
        times = {row["name"]: row["time_ns"] for row in heapdb.rows("checkpoints", FILE)}
        assert times["RuntimeResumed"] < row["loaded_ns"] < times["Started"]
        assert row["suspended_ns"] == times["RuntimeResumed"] - times["RuntimeSuspend"] >= hold_seconds * 1e9
        assert row["startup_ns"] == row["loaded_ns"] - times["RuntimeInit"] - row["suspended_ns"]
        return row["startup_ns"]

    # Half of the hold: far above the noise of a busy machine, and far below what a fault would add.
    assert abs(start_up(2) - start_up(0)) < 1e9
    assert "*.Main" in heapdb.error("checkpoints", FILE, "--to-method", "Nowhere")


@pytest.mark.parametrize("runtime", BOTH)
def test_the_ring_drops_old_snapshots_and_keeps_checkpoints_and_metadata(heapdb, runtime):
    lines = ["keep 20000", "mark early", *(f"snapshot s{number} full" for number in range(40))]
    launch(heapdb, runtime, SAMPLE, ["--ring", "1MiB", "--meta", "build=7"], lines)
    assert (heapdb.folder / FILE).stat().st_size <= 1 << 20
    kept = heapdb.sql(FILE, VISITORS + " ORDER BY snapshot_id")
    assert 1 < len(kept) < 40
    assert [(row["label"], row["live_count"]) for row in kept] == [(f"s{n}", 20000) for n in range(40 - len(kept), 40)]
    assert "early" in [row["name"] for row in heapdb.rows("checkpoints", FILE)]
    assert heapdb.value(FILE, "SELECT value FROM metadata WHERE key = 'build'") == "7"

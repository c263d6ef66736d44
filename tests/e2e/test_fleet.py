"""samples/fleet, against a real ClickHouse server."""

import json
import os
import shlex
import shutil
import subprocess
import uuid

import pytest

from clickhouse import client_options, query, reserved_port, running_server
from dumps import createdump
from harness import HEAPDB, PATIENCE, Heapdb, Process
from manual import GUIDE, commands_in
from runtimes import SOURCE, missing, program, runtime_environment, sample_command
from test_dump_walk import Damaged

FLEET = SOURCE / "samples/fleet"
ORDERS = 500  # that Leaks.cs makes in each round
RECENT = 100  # orders that its catalog keeps
HOUR = 3600 * 10**9
ODD = "it's \"2\"\t\\N\n\\ é 日本 😀'); --"


def record(heapdb, name, kind, version, steps):
    """A round of work before each step's snapshot. NAME.early is the file after two of them."""
    environment = {**heapdb.environment, **runtime_environment("dotnet")}
    process = Process([*sample_command("dotnet", "Leaks.cs"), kind], environment, heapdb.folder)
    meta = ["--meta", f"version={version}"] if version else []
    try:
        process.wait_until_ready()
        for number, options in enumerate(steps, 1):
            process.ask("work")
            heapdb("collect", "-p", process.pid, "-o", name, *meta, *options)
            if number == 2:
                heapdb("merge", name, "-o", f"{name}.early")
    finally:
        process.kill()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Version 1 only makes garbage. Version 2 leaks, in two processes."""
    heapdb = Heapdb(tmp_path_factory.mktemp("recordings"))
    # Without --gc, a stale stack word can add an order or two to the reachable ones.
    full, census, after_gc = ["--full", "--gc"], [], ["--gc"]
    record(heapdb, "sound", "churn", "1", [full, full, full, census])
    record(heapdb, "leaking", "dictionary", "2", [full, full, full, census])
    record(heapdb, "leaking too", "dictionary", "2", [full, full, full])
    record(heapdb, "censuses", "dictionary", ODD, [after_gc, after_gc, after_gc, census])
    record(heapdb, "garbage", "churn", None, [census, census])
    record(heapdb, "uncollected", "churn", None, [["--full"]])
    return heapdb.folder


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("clickhouse")) as port:
        yield port


def load(files, options):
    program("clickhouse-client")
    result = subprocess.run(
        [FLEET / "load", *files, "--", *options],
        env={**os.environ, "HEAPDB": HEAPDB, "XDG_CACHE_HOME": files[0].parent / "cache"},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    return result.returncode, result.stderr.splitlines()


class Fleet:
    """An empty database."""

    def __init__(self, options):
        name = f"fleet_{uuid.uuid4().hex}"
        query(options, f"CREATE DATABASE {name}")
        self.options = [*options, f"--database={name}"]

    def load(self, *files):
        assert load(files, self.options) == (0, [])

    def insert(self, table, columns, **others):
        """One snapshot's row, with the columns of one nested table."""
        row = {**others, **{f"{table}.{name}": values for name, values in columns.items()}}
        query(self.options, (FLEET / "table.sql").read_text())
        query(self.options, f"INSERT INTO heapdb_snapshots FORMAT JSONEachRow {json.dumps(row)}")

    def ask(self, name):
        return query(self.options, (FLEET / f"{name}.sql").read_text())

    def select(self, columns, rest=""):
        return query(self.options, f"SELECT {columns} FROM heapdb_snapshots FINAL {rest}")

    def orders(self):
        """By version: in how many processes they grow, and by how many."""
        rows = [row for row in self.ask("classes") if row["class"] == "Shop.Order"]
        return {row["version"]: (row["growing_processes"], row["more_objects"]) for row in rows}

    def holders(self):
        columns = "version", "holder", "class", "processes", "more_objects"
        return [tuple(row[column] for column in columns) for row in self.ask("holders")]


@pytest.fixture
def fleet(port, tmp_path):
    return Fleet(client_options(tmp_path, port))


def leak(processes, rounds):
    return ("2", "static Shop.Cache.Entries", "Shop.Order", processes, rounds * ORDERS)


def stale_orders(heapdb, file):
    """Those that only a stack word holds."""
    rows = heapdb.rows("paths", file, "--class", "Shop.Order")
    return sum(row["count"] for row in rows if row["is_conservative"])


def check_versions(heapdb, fleet, files):
    assert fleet.orders() == {"2": (2, 4 * ORDERS)}
    assert fleet.holders() == [leak(processes=2, rounds=4)]
    parts = {row["part"]: row["more_bytes"] for row in fleet.ask("parts") if row["version"] == "2"}
    series = [heapdb.rows("list", files / name) for name in ("leaking", "leaking too")]
    rise = sum(rows[-1]["working_set_bytes"] - rows[0]["working_set_bytes"] for rows in series)
    assert sum(parts.values()) == rise
    assert parts["objects"] > 5 * ORDERS * 400


def test_the_leaking_version_is_found_and_loading_again_changes_nothing(heapdb, fleet, files):
    for _ in range(2):
        fleet.load(files / "sound", files / "leaking", files / "leaking too")
        check_versions(heapdb, fleet, files)
        assert fleet.select("count() AS n") == [{"n": 11}]


def test_a_merged_file_counts_like_its_parts(heapdb, fleet, files):
    names = "leaking.early", "sound", "leaking too", "leaking"
    heapdb("merge", *(files / name for name in names), "-o", "merged")
    for file in heapdb.folder / "merged", files / "leaking":
        fleet.load(file)
        check_versions(heapdb, fleet, files)


def test_processes_with_one_pid_are_told_apart(heapdb, fleet, spawn):
    """As in containers. They run at the same time, so their snapshots alternate."""
    container = ["unshare", "-r", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if subprocess.run([*container, "true"], capture_output=True).returncode:
        missing("the right to mount")
    shop = sample_command("mono", "Checkpoints.cs", "Heapdb.cs")
    visitors = {"a": 2000, "b": 3000}
    processes = {}
    for name in visitors:
        recorder = [HEAPDB, "record", "--interval=0", f"--meta=version={name}", "-o", name]
        processes[name] = spawn([*container, *recorder, "--", *shop])
        assert processes[name].read_line() == "ready"
    for _ in range(3):
        for name, process in processes.items():
            process.ask(f"keep {visitors[name]}")
            process.ask("snapshot round full gc")
    assert [process.finish() for process in processes.values()] == [0, 0]
    heapdb("merge", "b", "a", "-o", "merged")
    fleet.load(heapdb.folder / "merged")
    assert fleet.select("uniqExact(pid) AS n") == [{"n": 1}]
    assert sorted(fleet.holders()) == [
        (name, "static Shop.Checkpoints.visitors", "Shop.Visitor", 1, 2 * count)
        for name, count in visitors.items()
    ]


def test_a_file_that_has_grown_counts_once_and_an_old_copy_undoes_nothing(fleet, files):
    for name, rounds in ("leaking.early", 1), ("leaking", 2), ("leaking.early", 2):
        fleet.load(files / name)
        assert fleet.orders() == {"2": (1, rounds * ORDERS)}
        assert fleet.holders() == [leak(1, rounds)]


def test_garbage_is_no_growth_and_what_is_unknown_is_null(fleet, files):
    fleet.load(files / "garbage")
    assert fleet.ask("classes") == fleet.ask("holders") == []
    rows = fleet.select(
        "version, c.live_count AS live, c.reachable_count AS reachable",
        "ARRAY JOIN classes AS c WHERE c.name = 'Shop.Order' ORDER BY taken_ns",
    )
    assert [(row["version"], row["reachable"]) for row in rows] == [(None, None)] * 2
    assert all(row["live"] >= RECENT for row in rows)


def test_a_full_snapshot_tells_garbage_apart_with_no_collection(heapdb, fleet, files):
    fleet.load(files / "uncollected")
    rows = fleet.select(
        "c.reachable_count AS n", "ARRAY JOIN classes AS c WHERE c.name = 'Shop.Order'"
    )
    assert rows == [{"n": RECENT + stale_orders(heapdb, files / "uncollected")}]


def test_classes_of_one_name_stay_apart_by_their_assembly(fleet):
    for hour, counts in enumerate([[10, 50], [40, 20]]):
        classes = {"name": ["Row"] * 2, "module": ["A.dll", "B.dll"]}
        for column in "live_count", "live_bytes", "reachable_count", "reachable_bytes":
            classes[column] = counts
        fleet.insert("classes", classes, process="p", taken_ns=hour * HOUR, knows_reachable=1)
    rows = [
        (row["module"], row["more_objects"], row["bytes_per_hour"]) for row in fleet.ask("classes")
    ]
    assert rows == [("A.dll", 30, 30)]


def test_a_holder_lists_the_line_of_each_process(fleet):
    common, rare = "Add (A.cs:7)", "Retry (Z.cs:9)"
    for process, line in enumerate([common, rare, common, None]):
        suspect = {"holder": "static Cache.All", "class": "Row", "verdict": "grew", "path": ""}
        suspect |= dict.fromkeys(["count_delta", "bytes_delta", "bytes_per_hour"], 1)
        suspect |= {"is_conservative": 0, "allocated_at": line}
        columns = {name: [value] for name, value in suspect.items()}
        fleet.insert("suspects", columns, process=str(process), has_verdict=1)
    (row,) = fleet.ask("holders")
    assert (row["processes"], row["allocated_at"]) == (4, [common, rare])


def test_the_commands_of_the_guide(heapdb, fleet, files):
    """The server's address is added to each. test_guide.py checks the options of `record`."""
    shutil.copy(files / "leaking", heapdb.folder / "web-1.heapdb")
    (heapdb.folder / "samples").symlink_to(SOURCE / "samples")
    address = shlex.join(option for option in fleet.options if "--config-file" not in option)
    _record, *commands = commands_in(GUIDE / "fleet.md")
    result = subprocess.run(
        ["bash", "-ec", "\n".join(f"{command.text} {address}" for command in commands)],
        cwd=heapdb.folder,
        env={**heapdb.environment, "HEAPDB": HEAPDB},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert result.returncode == 0, result.stderr
    (line,) = (line for line in result.stdout.splitlines() if " Shop.Order " in line)
    assert " Leaks.dll " in line and f" {2 * ORDERS} " in line


def test_censuses_after_a_gc_give_classes_and_text_stays_text(fleet, files, tmp_path):
    fleet.load(shutil.copy(files / "censuses", tmp_path / f"{ODD}@1"))
    assert fleet.orders() == {ODD: (1, 2 * ORDERS)}
    assert (ODD, None, "Shop.Order", 1, 2 * ORDERS) in fleet.holders()


@pytest.mark.parametrize("version", [1, 2])
def test_every_format_loads(fleet, tmp_path, version):
    fleet.load(shutil.copy(SOURCE / f"tests/formats/{version}.heapdb", tmp_path / "old"))
    grown = {row["class"]: row["more_objects"] for row in fleet.ask("classes")}
    assert grown["Shop.Visitor"] == 39_300  # see tests/formats/make
    assert bool(fleet.ask("parts")) == (version > 1)


def test_a_dump_loads_and_a_damaged_one_has_nothing_reachable(heapdb, fleet, target, tmp_path):
    process = target("dotnet", "Leaks.cs")
    process.ask("work")
    dump = createdump(process, tmp_path / "core")
    orders = "c.reachable_count AS n", "ARRAY JOIN classes AS c WHERE c.name = 'Shop.Order'"
    fleet.load(dump, dump)
    reachable = ORDERS + RECENT + stale_orders(heapdb, dump)
    assert fleet.select(*orders) == [{"n": reachable}]
    assert fleet.ask("classes") == fleet.ask("parts") == fleet.ask("holders") == []

    damaged = Damaged(dump)
    last_order = "SELECT max(address) FROM objects WHERE class = 'Shop.Order'"
    address = int(heapdb.value(dump, last_order), 16)
    damaged.write(address, damaged.word(address) + 8)
    fleet.load(damaged.path)
    assert {row["n"] for row in fleet.select(*orders)} == {reachable, None}
    assert fleet.ask("classes") == []


def test_a_bad_file_gets_one_line_and_the_others_load(fleet, files, tmp_path):
    (tmp_path / "text").write_text("no recording\n")
    whole = (files / "sound").read_bytes()
    (tmp_path / "cut").write_bytes(whole[: len(whole) // 2])
    bad = [tmp_path / name for name in ("text", "cut", "absent")]
    status, lines = load([*bad, files / "leaking too"], fleet.options)
    assert status == 1
    for file, line in zip(bad, lines, strict=True):
        assert line.startswith(f"load: left out '{file}': heapdb: ")
    assert fleet.select("version") == [{"version": "2"}] * 3


def test_no_server_or_a_wrong_password_gets_one_line(port, tmp_path):
    with reserved_port() as closed:
        status, (line,) = load([tmp_path / "a"], client_options(tmp_path, closed))
    assert status == 1 and "refused" in line and "start the server" in line
    status, (line,) = load([tmp_path / "a"], client_options(tmp_path, port, "wrong"))
    assert status == 1 and "password" in line

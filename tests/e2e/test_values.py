"""--values: what is stored equals what a program set, and what ClrMD reads from a dump."""

import base64
import csv
import io
import math
import re
import shutil
import sqlite3
import struct
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

import pytest

from coreclr import FILE, collect
from harness import Heapdb, Process
from runtimes import (
    BOTH,
    BUILD,
    SOURCE,
    is_mono,
    major_version,
    program,
    runtime_environment,
    sample_command,
)

Starter = Callable[..., Process]
PROGRAM = "programs/Values.cs"
HOSTILE = "=1+\x1b[2J',\"é\n"

# By field of Values.Sample: its value in SQL, and its text.
SAMPLE = {
    "Inherited": (11, "11"),
    "<Property>k__BackingField": (5, "5"),
    "Yes": (1, "true"),
    "Letter": (0xE9, "'é'"),
    "Tiny": (-128, "-128"),
    "Octet": (255, "255"),
    "Small": (-32768, "-32768"),
    "Port": (65535, "65535"),
    "Number": (-123456789, "-123456789"),
    "Unsigned": (4000000000, "4000000000"),
    "Large": (-(2**63), str(-(2**63))),
    "Huge": (-1, str(2**64 - 1)),
    "Tenth": (struct.unpack("f", struct.pack("f", 0.1))[0], "0.1"),
    "Third": (-1 / 3, "-0.3333333333333333"),
    "Handle": (-5, "-5"),
    "Pointer": (0x1234, "0x1234"),
    "Status": (-2, "Lost"),
    "Nameless": (100, "100"),
    "Rights": (1 - 2**63, f"Read | Top ({2**63 + 1})"),
    "Weekday": (5, "Friday"),
    "Price": (-19.9, "-19.90"),
    "Most": (float(2**96 - 1), str(2**96 - 1)),
    "Least": (1e-28, "0.0000000000000000000000000001"),
    "Placed": ("2026-03-01 09:30:00.25Z",) * 2,
    "Never": ("0001-01-01 00:00:00",) * 2,
    "Due": ("2026-12-31 23:00:00-03:30",) * 2,
    "Late": ("-1.02:03:04.005",) * 2,
    "Id": ("00112233-4455-6677-8899-aabbccddeeff",) * 2,
    "Some.hasValue": (1, "true"),
    "Some.value": (42, "42"),
    "Nested.Tag": ("outer",) * 2,
    "Nested.Item.Item": (1, "Paid"),
    "Nested.Item.Place.X": (-3, "-3"),
    "Nested.Item.Place.Y": (4, "4"),
    "Nested.Place.X": (0, "0"),
    "Nested.Place.Y": (0, "0"),
    "Padded.Whole": (0x10002, "65538"),
    "Padded.Half": (2, "2"),
    "Plain": ("hunter2-secret",) * 2,
    "Hostile": (HOSTILE,) * 2,
    "Long": ("x" * 256,) * 2,
}
# These are private to the runtime, which names them as it likes.
PARTS = re.compile(r"(Price|Most|Least|Placed|Never|Due|Late|Id|Day|Time)\.")


def connect(file: Path) -> "closing[sqlite3.Connection]":
    db = sqlite3.connect(file)
    db.enable_load_extension(True)  # noqa: FBT003
    db.load_extension(str(BUILD / ".libs/heapdb"))
    return closing(db)


def assert_has_values(file: Path, snapshot: int, runtime: str) -> None:
    with connect(file) as db:

        def values(where: str) -> dict[str, tuple[object, str]]:
            rows = db.execute(
                f"SELECT field, value, text FROM field_values WHERE snapshot_id = ?1 AND {where}",
                [snapshot],
            )
            return {
                field.replace("has_value", "hasValue"): (value, text)
                for field, value, text in rows
                if not PARTS.match(field)
            }

        def held_in(field: str) -> dict[str, object]:
            found = values(
                "object_id = (SELECT to_id FROM objects o JOIN refs r ON from_id = o.object_id"
                " AND r.snapshot_id = ?1 WHERE o.snapshot_id = ?1 AND class = 'Values.Sample'"
                f" AND field = '{field}')"
            )
            return {name: value for name, (value, _) in found.items()}

        assert values("class = 'Values.Sample'") == SAMPLE
        assert held_in("Boxed") == {"m_value": 2.5}
        assert held_in("BoxedStatus") == {"value__": 2}
        assert held_in("BoxedPrice")["<value>"] == 1.5
        assert held_in("Numbers") == {f"[{i}]": i * i for i in range(16)}
        assert held_in("States") == {f"[{i}]": 0 for i in range(16)}
        assert held_in("Grid") == {f"[{i}]": i + 1 for i in range(4)}
        assert held_in("Points") == {
            f"[{i}].{name}": value
            for i in range(20000)
            for name, value in (("X", -i), ("Y", i % 256))
        }
        entries = values("class GLOB '*Dictionary<System.Int64, System.String>+Entry[[]]'")
        assert (entries["[0].key"][0], entries["[0].value"][0]) == (-7, "minus seven")
        if not is_mono(runtime) and major_version(runtime) >= 8:
            assert {
                name: text for name, (_, text) in values("class = 'Values.Recent'").items()
            } == {
                "Three.Item[0]": "7",
                "Three.Item[1]": "-8",
                "Three.Item[2]": "9",
                "Day": "2024-02-29",
                "Time": "23:59:58.5",
            }
        rows = db.execute(
            """SELECT max(iif(field = 'Index', value, NULL)), max(iif(field = 'Wide', value, NULL)),
                max(iif(field = 'Name', value, NULL)),
                (SELECT value FROM refs r JOIN field_values b ON b.object_id = to_id
                 WHERE r.snapshot_id = ?1 AND b.snapshot_id = ?1 AND from_id = v.object_id
                 AND r.field = 'Bytes')
            FROM field_values v WHERE snapshot_id = ?1 AND class = 'Values.Row'
            GROUP BY object_id ORDER BY 1""",
            [snapshot],
        )
        assert rows.fetchall() == [
            (
                i,
                ((i << i % 52) + 2**63) % 2**64 - 2**63,
                ("r" if i % 7 else "ü") * (i % 150) + str(i),
                i % 256,
            )
            for i in range(5000)
        ]


@pytest.fixture(scope="module", params=BOTH)
def recorded(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[tuple[Heapdb, Process, str]]:
    """The file has three snapshots with values, and the tables grow from each to the next."""
    runtime = request.param
    heapdb = Heapdb(tmp_path_factory.mktemp("values"))
    environment = {**heapdb.environment, **runtime_environment(runtime)}
    process = Process(sample_command(runtime, PROGRAM, agent=True), environment, heapdb.folder)
    try:
        process.wait_until_ready()
        for options in ([], ["--fork"], ["--gc"]):
            process.ask("")
            collect(heapdb, process, "--values", *options)
        yield heapdb, process, runtime
    finally:
        process.kill()


Recorded = tuple[Heapdb, Process, str]


def test_values_are_what_the_program_set(recorded: Recorded) -> None:
    heapdb, _, runtime = recorded
    assert_has_values(heapdb.folder / FILE, 1, runtime)
    assert_has_values(heapdb.folder / FILE, 2, runtime)
    heapdb("merge", FILE, "-o", "merged.heapdb")
    assert_has_values(heapdb.folder / "merged.heapdb", 3, runtime)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runtime", "environment"),
    [
        *((name, {}) for name in ("dotnet11", "dotnet9", "dotnet8", "dotnet6", "mono612")),
        ("dotnet", {"HEAPDB_AGENT_USE_API": "1"}),
        ("dotnet", {"DOTNET_GCName": "libclrgc.so"}),
    ],
)
def test_each_runtime_and_walk_gives_them(
    heapdb: Heapdb, target: Starter, runtime: str, environment: dict[str, str]
) -> None:
    collect(heapdb, target(runtime, PROGRAM, env=environment), "--values")
    assert_has_values(heapdb.folder / FILE, 1, runtime)


def test_strings_and_references_are_as_without_values(recorded: Recorded) -> None:
    heapdb, process, _ = recorded
    for option in ("--strings", "--values"):
        heapdb("collect", "-p", process.pid, option, "-o", "pair.heapdb")
    for query in (
        "SELECT object_id, value, length, hash FROM strings",
        "SELECT from_id, to_id, field FROM refs",
    ):
        one, other = (f"{query} WHERE snapshot_id = {snapshot}" for snapshot in (1, 2))
        assert heapdb.sql("pair.heapdb", f"{one} EXCEPT {other}") == []


def test_show_prints_them_and_text_stays_text(recorded: Recorded) -> None:
    heapdb, _, _ = recorded

    def find(name: str) -> str:
        query = f"SELECT object_id FROM objects WHERE snapshot_id = 3 AND class = '{name}'"
        return f"id:{heapdb.value(FILE, query)}"

    sample = find("Values.Sample")
    shown = heapdb("show", FILE, sample).stdout
    lines = {" ".join(line.split()) for line in shown.splitlines()}
    assert {
        "Status Values.Status Lost",
        "Price decimal -19.90",
        "Placed DateTime 2026-03-01 09:30:00.25Z",
        "Id Guid 00112233-4455-6677-8899-aabbccddeeff",
        "Property int 5",
    } <= lines
    assert not PARTS.search(shown)
    assert re.search(r"^BoxedStatus .* Status Shipped$", shown, re.MULTILINE)
    query = "SELECT value FROM field_values WHERE class = 'Values.Sample' AND field = 'Hostile'"
    assert "\x1b" not in shown + heapdb("sql", FILE, query).stdout
    rows = csv.DictReader(io.StringIO(heapdb("show", FILE, sample, "--format", "csv").stdout))
    cells = {row["field"]: (row["relation"], row["class"], row["value"]) for row in rows}
    assert cells["Weekday"] == ("value", "System.DayOfWeek", "Friday")
    assert not cells["Hostile"][2].startswith("=")
    assert "19,980 more elements left out" in heapdb("show", FILE, find("Values.Point[]")).stdout


def test_leaks_shows_keys(recorded: Recorded) -> None:
    heapdb, _, _ = recorded
    suspects = re.split(r"\n\d+\. ", heapdb("leaks", FILE, "--top", 0).stdout)

    def keys_of(table: str) -> str:
        (text,) = (text for text in suspects if text.startswith(f"static Values.Program.{table} "))
        (keys,) = re.findall("Some of its keys: (.*)", text)
        return keys

    assert keys_of("ByName") == r'"session\t5997", "session\t5998", "session\t5999"'
    assert keys_of("ByNumber") == "-5996, -5997, -5998"
    assert keys_of("Seen").endswith(f", {8999:08x}-0000-0000-0000-000000000000")
    assert re.fullmatch(r"700[0-5]\d{3}(, 700[0-5]\d{3}){2}", keys_of("Shared"))
    assert re.fullmatch(r"\d{1,4}(, \d{1,4}){2}", keys_of("Old"))


@pytest.mark.parametrize("recorded", ["dotnet"], indirect=True)
def test_contents_go_only_where_they_are_asked_for(recorded: Recorded) -> None:
    heapdb, process, _ = recorded
    assert "field values and strings in 1 snapshot," in heapdb("info", FILE).stdout
    heapdb("collect", "-p", process.pid, "--full", "-o", "plain.heapdb")
    assert "contents" not in heapdb("info", "plain.heapdb").stdout
    assert heapdb.value("plain.heapdb", "SELECT count(*) FROM chunks WHERE kind IN (2, 3, 4)") == 0
    assert heapdb.value("plain.heapdb", "SELECT count(*) FROM field_values") == 0

    log = heapdb("check", FILE, "--no-leaks", status=3).stdout
    assert "Values.Program.ByName" in log
    assert not re.search(r"its keys|session.{1,3}599", log)

    heapdb("html", FILE, "-o", "page")
    heapdb("export", FILE, "--to", "gcdump", "-o", "gcdump")
    assert "--values" in heapdb("export", FILE, "--to", "sqlite", "-o", "bare.db").stderr
    for name in ("page", "gcdump", "bare.db"):
        assert not re.search(
            rb"hunter2|session.{1,3}599|00112233", (heapdb.folder / name).read_bytes()
        )
    heapdb("export", FILE, "--to", "sqlite", "--values", "-o", "whole.db")
    with closing(sqlite3.connect(heapdb.folder / "whole.db")) as db:
        rows = db.execute("SELECT field, value FROM field_values WHERE class = 'Values.Sample'")
        assert {("Plain", "hunter2-secret"), ("Third", -1 / 3), ("Port", 65535)} <= set(rows)


Fields = dict[tuple[int, str], set[object]]


def by_field(rows: Iterable[tuple[int, str, object]]) -> Fields:
    """A class and its parent may each have a field of one name."""
    fields: Fields = {}
    for address, field, value in rows:
        # ClrMD sees only the first element of an inline array; and SQL has NULL for NaN.
        name = re.sub(r"(?<=.)\[0]", "", field or "")
        is_nan = isinstance(value, float) and math.isnan(value)
        fields.setdefault((address, name), set()).add(None if is_nan else value)
    return fields


def read_with_clrmd(folder: Path, pid: int) -> Fields:
    tool = Path(program("dotnet-dump"))
    dump = folder / "dump"
    subprocess.run([tool, "collect", "-p", str(pid), "--type", "Heap", "-o", dump], check=True)
    (library,) = tool.parent.glob(".store/**/Microsoft.Diagnostics.Runtime.dll")
    reader = folder / "reader/DumpedValues.dll"
    source = SOURCE / "tests/programs/DumpedValues.cs"
    compiler = [SOURCE / "samples/compile", program("dotnet"), reader, source]
    subprocess.run([*compiler, f"-reference:{library}", "-nowarn:1701"], check=True)
    for needed in library.parent.glob("*.dll"):
        if needed.name.startswith(("Microsoft.", "Azure.")):
            shutil.copy(needed, reader.parent)
    output = subprocess.check_output([program("dotnet"), reader, dump], encoding="utf-8")
    dump.unlink()
    decoders = {
        "integer": int,
        "real": lambda bits: struct.unpack("d", struct.pack("q", int(bits)))[0],
        "string": lambda text: base64.b64decode(text).decode(),
    }
    rows = (line.split("\t") for line in output.splitlines())
    return by_field(
        (int(address), field, decoders[kind](text)) for address, field, kind, text in rows
    )


def idle_powershell(spawn):
    script = (
        "$kept = Get-ChildItem /; Get-Date | Out-String > $null; 'ready'; [Console]::ReadLine()"
    )
    environment = {
        **runtime_environment("dotnet"),
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
    }
    process = spawn([program("pwsh"), "-NoProfile", "-Command", script], environment)
    assert process.read_line() == "ready"
    return process


@pytest.mark.slow
def test_values_of_powershell_are_what_clrmd_reads(heapdb: Heapdb, spawn: Starter) -> None:
    process = idle_powershell(spawn)
    collect(heapdb, process, "--values")
    theirs = read_with_clrmd(heapdb.folder, process.pid)
    collect(heapdb, process, "--values")
    with connect(heapdb.folder / FILE) as db:
        query = (
            "SELECT address, field, value FROM field_values JOIN objects"
            " USING (snapshot_id, object_id) WHERE snapshot_id = ?"
        )
        before, after = (by_field(db.execute(query, [snapshot])) for snapshot in (1, 2))
    # Even an idle program has timers, so only what held still around the dump is compared.
    still = {key: value for key, value in theirs.items() if before.get(key) == after.get(key)}
    assert len(still) > max(100_000, 0.99 * len(theirs))
    assert {key: after.get(key) for key in still} == still

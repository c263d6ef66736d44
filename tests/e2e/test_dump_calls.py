"""Async chains, delegates' methods and values from a dump equal those of the live, idle process."""

import random
import struct

import pytest

from coreclr import FILE, collect, proc
from dumps import createdump, dotnet_dump, qemu_core
from test_arm64 import emulate  # noqa: F401
from test_async import (
    DEBUG_BUILD,
    RUNTIME_ASYNC,
    STACKS,
    VALUE_TASK_STACKS,
    methods_of,
    reflected_methods,
    stacks_of,
)
from test_values import assert_has_values, connect, idle_powershell

DUMPED = "dumped.heapdb"
ALONE = "alone.heapdb"  # from the dump without the files that the process had
SLOW = pytest.mark.slow
# A method's first code is then its last.
UNTIERED = {"DOTNET_TieredCompilation": "0"}

NOTE = "SELECT note FROM snapshots"
NO_NAMES = "some methods of delegates or async calls have no name"
DELEGATES = "SELECT address, method FROM delegates JOIN objects USING (snapshot_id, object_id)"
VALUES = (
    "SELECT address, field, type, value, text"
    " FROM field_values JOIN objects USING (snapshot_id, object_id)"
)


def import_between_snapshots(heapdb, process, *options, make_dump=createdump):
    collect(heapdb, process, "--full", *options)
    dump = make_dump(process, heapdb.folder / "dump")
    collect(heapdb, process, "--full", *options)
    heapdb("import", dump, "-o", DUMPED, *options)
    (heapdb.folder / "empty").mkdir()
    heapdb("import", dump, "-o", ALONE, "--sysroot", "empty")
    dump.unlink()


def assert_as_live(heapdb, query, least_count):
    """Even an idle program has timers, so only what held still around the dump is compared."""

    def rows(file, snapshot):
        with connect(heapdb.folder / file) as db:
            return set(db.execute(f"{query} WHERE snapshot_id = ?", [snapshot]))

    before, dumped, after = rows(FILE, 1), rows(DUMPED, 1), rows(FILE, 2)
    changed = {row[0] for row in before ^ after}
    still = {row for row in before if row[0] not in changed}
    assert len(still) > max(least_count, 0.99 * len(before))
    assert {row for row in dumped if row[0] not in changed} == still


def chains(heapdb, selection):
    columns = "stack", "waits_on", "count", "bytes"
    return sorted(
        tuple(row[column] for column in columns) for row in heapdb.rows("async", selection)
    )


@pytest.mark.parametrize(
    ("runtime", "flags", "environment"),
    [
        pytest.param("dotnet", (), {}, id="10"),
        pytest.param("dotnet11", RUNTIME_ASYNC, {}, id="11-runtime-async"),
        pytest.param("dotnet", DEBUG_BUILD, UNTIERED, id="10-debug-untiered", marks=SLOW),
        pytest.param("dotnet11", (), UNTIERED, id="11-untiered", marks=SLOW),
        pytest.param("dotnet9", (), UNTIERED, id="9-untiered", marks=SLOW),
        pytest.param("dotnet8", (), UNTIERED, id="8-untiered", marks=SLOW),
        pytest.param("dotnet8", DEBUG_BUILD, {}, id="8-debug", marks=SLOW),
    ],
)
def test_stacks_and_methods(heapdb, target, runtime, flags, environment):
    process = target(runtime, "programs/Waiting.cs", *flags, env=environment)
    import_between_snapshots(heapdb, process)
    assert stacks_of(heapdb.rows("async", DUMPED)) == STACKS | VALUE_TASK_STACKS
    assert chains(heapdb, DUMPED) == chains(heapdb, ALONE) == chains(heapdb, f"{FILE}@1")
    assert methods_of(heapdb, DUMPED) == methods_of(heapdb, ALONE) == reflected_methods(process)
    assert heapdb.value(DUMPED, NOTE) is None
    assert_as_live(heapdb, DELEGATES, 20)
    assert heapdb.value(DUMPED, "SELECT count(*) FROM field_values") == 0


@pytest.mark.parametrize(
    "runtime",
    ["dotnet11", *(pytest.param(name, marks=SLOW) for name in ("dotnet", "dotnet9", "dotnet8"))],
)
def test_methods_are_found_by_their_code(heapdb, target, runtime):
    import_between_snapshots(heapdb, target(runtime, "programs/Prepared.cs", env=UNTIERED))
    rows = heapdb.sql(
        DUMPED,
        "SELECT field, method FROM refs JOIN delegates d ON d.object_id = to_id"
        " WHERE from_id = (SELECT object_id FROM objects WHERE class = 'Prepared.Held')",
    )
    assert {row["field"]: row["method"] for row in rows} == {
        "Compiled": "Prepared.Label.ToString",
        "Precompiled": "System.Version.ToString",
    }
    assert_as_live(heapdb, DELEGATES, 10)
    assert chains(heapdb, DUMPED) == chains(heapdb, f"{FILE}@1")
    (stack,) = (stack for stack, *_ in chains(heapdb, DUMPED) if "Prepared." in stack)
    assert "ReadToEndAsync" in stack
    assert heapdb.value(DUMPED, NOTE) is None

    # Only the file says where a precompiled runtime-async method resumes.
    (bare,) = (stack for stack, *_ in chains(heapdb, ALONE) if "Prepared." in stack)
    if runtime == "dotnet11":
        *inner, own = stack.split(" <- ")
        assert bare.split(" <- ") == ["?"] * len(inner) + [own]
        assert NO_NAMES in heapdb.value(ALONE, NOTE)
    else:
        assert bare == stack


def code_segments(dump, process):
    """The header's place, the offset and the size of each segment of code that the runtime made."""
    lines = proc(process, "maps").read_text().splitlines()
    made = [
        range(*(int(bound, 16) for bound in line.split()[0].split("-")))
        for line in lines
        if "doublemapper" in line and "x" in line.split()[1]
    ]
    dump.seek(0)
    table, count = struct.unpack("<32xQ16xH", dump.read(58))
    for place in range(table, table + 56 * count, 56):
        dump.seek(place)
        kind, offset, address, size = struct.unpack("<I4xQQ8xQ", dump.read(40))
        if kind == 1 and any(address in mapping for mapping in made):
            yield place, offset, size


def test_code_that_is_damaged_or_missing_gives_no_wrong_name(heapdb, target):
    process = target("dotnet11", "programs/Waiting.cs", *RUNTIME_ASYNC)
    path = createdump(process, heapdb.folder / "dump")
    heapdb("import", path, "-o", DUMPED)
    choices = random.Random(0)
    with path.open("r+b", buffering=0) as dump:
        segments = list(code_segments(dump, process))
        for _, offset, size in segments:
            for place in choices.sample(range(offset, offset + size), size // 32):
                dump.seek(place)
                dump.write(choices.randbytes(1))
        heapdb("import", path, "-o", DUMPED)
        for place, _, _ in segments:
            dump.seek(place + 32)
            dump.write(bytes(8))
        heapdb("import", path, "-o", DUMPED)
    path.unlink()

    def named(snapshot):
        rows = heapdb.sql(DUMPED, f"{DELEGATES} WHERE snapshot_id = {snapshot} AND method NOT NULL")
        return {(row["address"], row["method"]) for row in rows}

    assert named(3) < named(2) < named(1)
    whole, _, missing = (row["note"] for row in heapdb.sql(DUMPED, NOTE))
    assert whole is None
    assert NO_NAMES in missing


@pytest.mark.parametrize(
    "runtime",
    ["dotnet", *(pytest.param(name, marks=SLOW) for name in ("dotnet11", "dotnet9", "dotnet8"))],
)
def test_values(heapdb, target, runtime):
    import_between_snapshots(heapdb, target(runtime, "programs/Values.cs"), "--values")
    assert_has_values(heapdb.folder / DUMPED, 1, runtime)
    assert_as_live(heapdb, VALUES, 50_000)


@SLOW
def test_powershell(heapdb, spawn):
    process = idle_powershell(spawn)
    import_between_snapshots(heapdb, process, "--values", make_dump=dotnet_dump)
    assert_as_live(heapdb, DELEGATES, 500)
    assert_as_live(heapdb, VALUES, 100_000)


@SLOW
def test_arm64(heapdb, emulate):  # noqa: F811
    process = emulate(["programs/Waiting.cs", *RUNTIME_ASYNC])
    assert process.read_line() == "ready"
    expected = reflected_methods(process)
    dump = qemu_core(process, heapdb.folder)
    heapdb("import", dump, "-o", DUMPED)
    dump.unlink()
    assert stacks_of(heapdb.rows("async", DUMPED)) == STACKS | VALUE_TASK_STACKS
    assert methods_of(heapdb, DUMPED) == expected

"""A dump gives the names that the agent gives, with no other file, and says where it cannot."""

import struct

import pytest

from coreclr import FILE, collect
from dumps import DUMPED_RUNTIMES, createdump
from runtimes import compile_sample, program, runtime_environment

DUMPED = "dumped.heapdb"
SLOW = pytest.mark.slow
# These two differ most.
QUICK_RUNTIMES = [
    name if name in ("dotnet11", "dotnet8") else pytest.param(name, marks=SLOW)
    for name in DUMPED_RUNTIMES
]

QUERIES = {
    "classes": "select class, module, load_context, live_count, live_bytes from classes"
    " left join (select class_id, live_count, live_bytes from class_stats) using (class_id)",
    "fields": "select o.class, o.address, r.field, t.address target from refs r"
    " join objects o on o.object_id = r.from_id join objects t on t.object_id = r.to_id",
    "statics": "select kind, name, address from roots join objects using (object_id)"
    " where kind like '%static'",
}


def read(heapdb, file):
    return {
        part: {tuple(row.values()) for row in heapdb.sql(file, query)}
        for part, query in QUERIES.items()
    }


def import_alone(heapdb, dump):
    """Returns the snapshot's note."""
    (heapdb.folder / DUMPED).unlink(missing_ok=True)
    (heapdb.folder / "empty").mkdir(exist_ok=True)
    heapdb("import", dump, "-o", DUMPED, "--sysroot", "empty")
    return heapdb.value(DUMPED, "select note from snapshots")


def take_both(heapdb, process):
    """Returns what a live snapshot has, and a dump."""
    collect(heapdb, process, "--full")
    dump = createdump(process, heapdb.folder / "dump")
    process.kill()
    return read(heapdb, FILE), dump


def assert_same_names(heapdb, process):
    """Returns what both have."""
    live, dump = take_both(heapdb, process)
    note = import_alone(heapdb, dump)
    dump.unlink()
    for part, rows in read(heapdb, DUMPED).items():
        assert (part, rows - live[part], live[part] - rows) == (part, set(), set())
    assert note is None
    return live


def names(rows, column=0):
    return {row[column] for row in rows}


@pytest.mark.parametrize("runtime", DUMPED_RUNTIMES)
def test_awkward_statics_and_fields(heapdb, target, runtime):
    process = target(runtime, "programs/Awkward.cs")
    holders = set(process.ask("").split())
    found = assert_same_names(heapdb, process)
    assert holders < names(found["statics"], 1)
    assert "Rows._row[1]._item[2].Key" in names(found["fields"], 2)
    assert "Awkward.Throws**[]" in names(found["classes"])


@pytest.mark.parametrize("runtime", QUICK_RUNTIMES)
def test_emitted_collectible_and_copied_modules(heapdb, target, runtime):
    plugin = compile_sample(runtime, "programs/Plugin.cs", "-target:library")
    found = assert_same_names(heapdb, target(runtime, "programs/Modules.cs", args=[plugin]))
    for name, module in (("Emitted.Outer+Inner", "Twin"), ("Plugin.Widget", "Plugin.dll")):
        contexts = [row[2] or "" for row in found["classes"] if row[:2] == (name, module)]
        assert sorted(context[:11] for context in contexts) == ["", "collectible", "copy 2"]
    assert f"Emitted.Outer.Shared{'x' * 249}" in names(found["statics"], 1)
    assert "System.String[*]" in names(found["classes"])


@pytest.mark.parametrize("runtime", QUICK_RUNTIMES)
@pytest.mark.parametrize("name", ["Deep", pytest.param("Spellings", marks=SLOW), "OneThreadStatic"])
def test_other_programs(heapdb, target, runtime, name):
    found = assert_same_names(heapdb, target(runtime, f"programs/{name}.cs"))
    assert f"{name}.dll" in names(found["classes"], 1)


def test_continuations(heapdb, target):
    process = target(
        "dotnet11", "programs/Awaiting.cs", "-features:runtime-async=on", "-nowarn:SYSLIB5007"
    )
    assert "<saved 2>" in names(assert_same_names(heapdb, process)["fields"], 2)


@SLOW
@pytest.mark.parametrize("runtime", DUMPED_RUNTIMES)
def test_classes_whose_row_needs_over_16_bits(heapdb, target, runtime):
    source = heapdb.folder / "Many.cs"
    source.write_text(
        "".join(f"class A{i} {{ }}\n" for i in range(66000))
        + "class Late { public object Own = new object(); }"
        " class LateGeneric<T> { public static object Shared = new Late(); }"
        " class Program { static object[] Kept; static void Main() {"
        " Kept = new object[] { new LateGeneric<int>(), LateGeneric<string>.Shared };"
        ' System.Console.WriteLine("ready"); System.Console.ReadLine(); } }'
    )
    found = assert_same_names(heapdb, target(runtime, source))
    assert "LateGeneric<System.String>.Shared" in names(found["statics"], 1)


@SLOW
def test_powershell(heapdb, spawn):
    script = (
        "class Order { [object]$Buyer = 'someone'; };"
        " $order = [Order]::new(); $null = 1 | ConvertTo-Json;"
        " 'ready'; [void][Console]::ReadLine()"
    )
    quiet = {
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
        "DOTNET_TieredCompilation": "0",  # in the background, the JIT makes objects too
    }
    process = spawn(
        [program("pwsh"), "-NoProfile", "-NonInteractive", "-Command", script],
        {**runtime_environment("dotnet"), **quiet},
    )
    process.wait_until_ready()
    found = assert_same_names(heapdb, process)
    assert ("Order", "<Buyer>k__BackingField") in {(row[0], row[2]) for row in found["fields"]}


class Memory:
    """The words of a dump, by their addresses in the process."""

    def __init__(self, path):
        self.path = path
        self.bytes = bytearray(path.read_bytes())
        (table,) = struct.unpack_from("<Q", self.bytes, 32)
        (count,) = struct.unpack_from("<H", self.bytes, 56)
        headers = [
            struct.unpack_from("<I4xQQ8xQ", self.bytes, table + 56 * i) for i in range(count)
        ]
        self.segments = [header[1:] for header in headers if header[0] == 1]

    def offset(self, address):
        return next(
            at + address - start for at, start, size in self.segments if 0 <= address - start < size
        )

    def __getitem__(self, address):
        return struct.unpack_from("<Q", self.bytes, self.offset(address))[0]

    def import_with(self, heapdb, offset, replacement):
        """Imports it with other bytes at an offset in the file. Returns the note."""
        with self.path.open("r+b", buffering=0) as file:
            file.seek(offset)
            file.write(replacement)
            note = import_alone(heapdb, self.path)
            file.seek(offset)
            file.write(self.bytes[offset : offset + len(replacement)])
        return note

    def import_with_word(self, heapdb, address, word):
        return self.import_with(heapdb, self.offset(address), struct.pack("<Q", word))


def count_objects(heapdb, file, pattern):
    return heapdb.value(file, f"select count(*) from objects where class like '{pattern}'")


def test_what_a_damaged_dump_cannot_name_is_counted_and_noted(heapdb, target):
    live, dump = take_both(heapdb, target("dotnet", "programs/Awkward.cs"))
    memory = Memory(dump)
    total = count_objects(heapdb, FILE, "%")
    marks = count_objects(heapdb, FILE, "Awkward.Mark")

    def class_named(name):
        return memory[next(int(row[1], 16) for row in live["fields"] if row[0] == name)]

    def assert_all_counted(pattern, count):
        assert count_objects(heapdb, DUMPED, "%") == total
        assert count_objects(heapdb, DUMPED, pattern) == count

    # The metadata of the program loses its signature, and then that of the core library.
    own = memory.bytes.rindex(b"BSJB", 0, memory.bytes.index(b"\0MakeStatics\0"))
    assert "the metadata of Awkward.dll could not" in memory.import_with(heapdb, own, b"none")
    assert count_objects(heapdb, DUMPED, "Awkward.%") == 0
    assert (marks,) in {
        (row[3],)
        for row in read(heapdb, DUMPED)["classes"]
        if row[0].startswith("<unknown type 0x")
    }
    assert_all_counted("System.String", count_objects(heapdb, FILE, "System.String"))
    core = memory.bytes.rindex(b"BSJB\1\0\1\0", 0, memory.bytes.index(b"\0m_stateFlags\0"))
    assert "of System.Private.CoreLib.dll could" in memory.import_with(heapdb, core, b"none")
    assert_all_counted("Awkward.Mark", marks)
    assert "Awkward.Threw.PerThread" in names(read(heapdb, DUMPED)["statics"], 1)

    # A class has the token of the next one.
    mark = class_named("Awkward.Mark")
    assert "have no names" in memory.import_with_word(heapdb, mark + 8, memory[mark + 8] + 256)
    assert_all_counted("<unknown>", marks)

    # A class is its own type argument.
    holders = class_named("System.Collections.Generic.List<System.String>")
    memory.import_with_word(heapdb, memory[memory[holders + 48]], holders)
    assert_all_counted(
        "System.Collections.Generic.List<" * 40 + "...%",
        count_objects(heapdb, FILE, "System.Collections.Generic.List<System.String>"),
    )

    # A class is its own parent, or has a reference beyond its end: neither is a class.
    for address, word in ((mark + 16, mark), (mark - 16, 1 << 20)):
        assert memory.import_with_word(heapdb, address, word)
        assert count_objects(heapdb, DUMPED, "Awkward.Mark") == 0

    # The module's table of classes leads back to itself.
    table = memory[mark + 24] + 416
    assert "some statics were not found" in memory.import_with_word(heapdb, table, table)
    assert_all_counted("Awkward.Mark", marks)


def test_thread_statics_that_are_not_found_are_noted(heapdb, target):
    live, dump = take_both(heapdb, target("dotnet", "programs/OneThreadStatic.cs"))
    memory = Memory(dump)
    roots = [row for row in live["statics"] if row[0] == "thread static"]
    assert any(names(roots, 1))
    # A root with no name is a thread's array of storages.
    for array in (int(address, 16) for _, name, address in roots if not name):
        start, size = memory.offset(array + 16), 8 * memory[array + 8]
        memory.bytes[start : start + size] = bytes(size)
    dump.write_bytes(memory.bytes)
    assert "no thread statics were found" in import_alone(heapdb, dump)
    dump.unlink()

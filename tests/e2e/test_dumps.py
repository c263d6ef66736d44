"""Each kind of dump, beside dotnet-dump and a live snapshot of the same process."""

import json
import os
import random
import shutil
import signal
import struct
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from coreclr import FILE, SEGMENTS, census, collect
from dumps import (
    DUMPED_RUNTIMES,
    createdump,
    dotnet_dump,
    dumpheap_rows,
    gcore,
    kernel_core,
    kernel_writes_cores,
    on_crash,
    qemu_core,
)
from harness import PATIENCE, SERVER_GC
from runtimes import compile_sample, program, runtime_environment, source_path
from storefront import Storefront
from test_arm64 import emulate  # noqa: F401
from test_coreclr_names import AWKWARD, SINGLE_FILE_PROJECT

HOLDERS, EXHAUSTING = "programs/Holders.cs", "programs/Exhausting.cs"
HELD = [
    "ByStatic",
    "ByThreadStatic",
    "ByGenericStatic",
    "ByLocalAndStatic",
    "InsideLocal",
    "InStruct",
    "OfLiveKey",
]
INVARIANT = runtime_environment("dotnet")
slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def _remove_dumps(heapdb):
    """They are large, and pytest keeps the folders of its last runs."""
    yield
    for file in heapdb.folder.iterdir():
        if file.is_file() and file.name != FILE and file.stat().st_size > 1 << 20:
            file.unlink()


def copy_runtime(runtime, folder):
    """Returns the `dotnet` of a private copy, with no SDK."""
    root = Path(program(runtime)).resolve().parent
    for part in "host", "shared/Microsoft.NETCore.App":
        shutil.copytree(root / part, folder / part)
    return shutil.copy(root / "dotnet", folder)


def start(spawn, *command, env=None, **options):
    process = spawn(command, {**INVARIANT, **(env or {})}, **options)
    process.wait_until_ready()
    return process


def system_core(process, path):
    """One that leaves the mapped files out."""
    return (kernel_core if kernel_writes_cores() else gcore)(process, path)


def holders(heapdb, snapshot, classes):
    """The paths to each class. Only a live process tells in which method a local is."""
    return {
        name: {
            (
                row["root_kind"],
                row["path"].partition(" -> ")[2] if row["root_kind"] == "stack" else row["path"],
            )
            for row in heapdb.rows("paths", f"{FILE}@{snapshot}", "--class", name)
        }
        for name in classes
    }


def assert_same_as_live(heapdb, snapshot):
    """For Holders.cs, whose live snapshot is the first."""
    assert census(heapdb, snapshot) == census(heapdb, 1)
    assert census(heapdb, snapshot)["Holders.Node"][0] == 100
    classes = [f"Holders.{name}" for name in HELD]
    assert holders(heapdb, snapshot, classes) == holders(heapdb, 1, classes)
    assert heapdb.value(FILE, f"select note from snapshots where snapshot_id = {snapshot}") is None
    rows = heapdb.sql(
        FILE,
        "select key, value, pid from snapshots join recordings using (recording_id)"
        f" join metadata using (recording_id) where snapshot_id in (1, {snapshot})"
        " and key in ('runtime.flavor', 'runtime.version', 'gc.mode')"
        " group by 1, 2, 3 having count(*) = 2",
    )
    assert len(rows) == 3


def figures(heapdb, snapshot):
    """Each class's count and bytes, with no names, which dotnet-dump spells in its own way."""
    where = f"snapshot_id = {snapshot} and live_count"
    query = f"select live_count, live_bytes from class_stats where {where}"
    return sorted(tuple(row.values()) for row in heapdb.sql(FILE, query))


@pytest.mark.parametrize(
    ("runtime", "mode", "kind"),
    [
        pytest.param(
            runtime,
            mode,
            kind,
            id=f"{runtime}-{name}-{kind}",
            marks=[] if (runtime, name, kind) == ("dotnet", "server", "Heap") else [slow],
        )
        for runtime in [*DUMPED_RUNTIMES, "dotnet8.0.0", "dotnet10.0.0"]
        for name, mode, kind in [
            ("workstation", {}, "Heap"),
            ("server", SERVER_GC, "Heap"),
            ("workstation", {}, "Full"),
        ]
        if "." not in runtime or name == "server"
    ],
)
def test_a_dump_gives_what_the_process_and_dotnet_dump_give_after_its_runtime_is_gone(
    heapdb, spawn, runtime, mode, kind
):
    dotnet = copy_runtime(runtime, heapdb.folder / "net")
    process = start(
        spawn, dotnet, compile_sample(runtime, HOLDERS), 100, "--password=secret", env=mode
    )
    collect(heapdb, process, "--full")
    dump = dotnet_dump(process, heapdb.folder / "dump", kind)
    theirs = dumpheap_rows(dump)
    process.kill()
    shutil.rmtree(heapdb.folder / "net")

    heapdb("import", dump, "-o", FILE)
    assert_same_as_live(heapdb, 2)
    assert census(heapdb, 2) == {name: (count, size) for name, count, size in theirs}
    keys = "key in ('command_line', 'process.name', 'arch')"
    names = f"select group_concat(value, '|') from metadata where {keys}"
    assert heapdb.value(FILE, f"{names} and recording_id = 2") == heapdb.value(
        FILE, f"{names} and recording_id = 1"
    )
    assert b"secret" not in (heapdb.folder / FILE).read_bytes()
    direct = {
        row["class"]: (row["live_count"], row["live_bytes"]) for row in heapdb.rows("report", dump)
    }
    assert direct == census(heapdb, 2)


@slow
@pytest.mark.parametrize("runtime", DUMPED_RUNTIMES)
@pytest.mark.parametrize(
    ("take", "mode"), [(kernel_core, SERVER_GC), (gcore, {})], ids=["kernel", "gcore"]
)
def test_a_core_gives_what_the_process_gives(heapdb, target, runtime, take, mode):
    process = target(runtime, HOLDERS, args=[100], env=mode)
    collect(heapdb, process, "--full")
    heapdb("import", take(process, heapdb.folder / "dump"), "-o", FILE)
    assert_same_as_live(heapdb, 2)


@slow
def test_threads_are_found_in_a_core_from_outside_their_namespace(heapdb, spawn):
    namespace = [program("unshare"), "--pid", "--fork", "--mount-proc", "--kill-child"]
    outer = spawn(
        [*namespace, program("dotnet"), compile_sample("dotnet", HOLDERS), 100], INVARIANT
    )
    assert outer.read_line() == "ready"
    pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
    dump = gcore(SimpleNamespace(pid=pid), heapdb.folder / "dump")
    assert {row["root_name"] for row in heapdb.rows("paths", dump, "--class", "InsideLocal")} == {
        f"thread {pid}"
    }


@slow
def test_a_dump_does_not_stay_resident(heapdb, target):
    process = target("dotnet", EXHAUSTING, env={"DOTNET_GCgen0size": "10000000"})
    assert process.ask("600000") == "kept"
    assert kernel_core(process, heapdb.folder / "dump").stat().st_size > 600e6
    for command in "report", "import":
        reader = subprocess.Popen(
            [heapdb.program, command, "dump"], cwd=heapdb.folder, stdout=subprocess.DEVNULL
        )
        _, reader.returncode, usage = os.wait4(reader.pid, 0)
        assert reader.returncode == 0
        assert usage.ru_maxrss < 256 << 10


def test_a_core_takes_only_its_own_files_and_only_from_the_sysroot(heapdb, spawn):
    here, root = heapdb.folder, heapdb.folder / "root"
    dotnet = copy_runtime("dotnet", here / "net")
    built = compile_sample("dotnet", HOLDERS)
    shutil.copytree(built.parent, here / "app")
    process = start(spawn, dotnet, here / "app/Holders.dll", 100)
    collect(heapdb, process, "--full")
    system_core(process, here / "dump")
    process.kill()
    inside = root / here.relative_to("/")
    inside.mkdir(parents=True)
    for name in "net", "app":
        (here / name).rename(inside / name)

    assert "System.Private.CoreLib.dll, which is not in this machine's" in heapdb.error(
        "report", "dump"
    )
    assert "cannot use nowhere as the sysroot" in heapdb.error(
        "report", "dump", "--sysroot", "nowhere"
    )
    heapdb("import", "dump", "--sysroot", root, "-o", FILE)
    assert_same_as_live(heapdb, 2)

    def report(sysroot=root):
        done = heapdb("report", "dump", "--sysroot", sysroot, "--format", "json")
        assert sorted(
            (row["live_count"], row["live_bytes"]) for row in json.loads(done.stdout)
        ) == figures(heapdb, 1)
        assert ("Holders.Node" in done.stdout) == ("Holders.dll" not in done.stderr)
        return done.stderr

    next(inside.glob("net/shared/*/*/libcoreclr.so")).unlink()
    assert "needs" not in report(inside)
    assembly = inside / "app/Holders.dll"
    assembly.unlink()
    assembly.symlink_to(os.path.relpath(built, assembly.parent))
    assert assembly.exists()
    assert "needs the process's own Holders.dll: give --sysroot" in report()
    assembly.unlink()
    os.mkfifo(assembly)
    assert "needs the process's own Holders.dll: give --sysroot" in report()
    assembly.unlink()
    shutil.copy(compile_sample("dotnet", HOLDERS, "-optimize-"), assembly)
    assert "needs the process's own Holders.dll (another build is here)" in report()

    (library,) = inside.glob("net/shared/*/*/System.Private.CoreLib.dll")
    shutil.copy(next(Path(program("dotnet9")).parent.glob(f"shared/*/*/{library.name}")), library)
    assert f"{library.name}, which is another build in {root}" in heapdb.error(
        "report", "dump", "--sysroot", root
    )


@slow
def test_a_runtime_that_describes_itself_is_checked_by_its_build_id(heapdb, spawn):
    dotnet = copy_runtime("dotnet11", heapdb.folder / "net")
    process = start(spawn, dotnet, compile_sample("dotnet11", HOLDERS), 100)
    kernel_core(process, heapdb.folder / "dump")
    (library,) = heapdb.folder.glob("net/shared/*/*/libcoreclr.so")
    content = bytearray(library.read_bytes())
    content[content.index(b"\x03\0\0\0GNU\0") + 8] ^= 1
    library.write_bytes(content)
    assert "libcoreclr.so, which is another build in this machine's" in heapdb.error(
        "report", "dump"
    )


def test_dumps_of_one_process_are_a_series_that_ends_in_its_crash(heapdb, target):
    here = heapdb.folder
    environment = {"DOTNET_GCHeapHardLimit": "0x2000000", **on_crash(here / "crash")}
    process = target("dotnet", EXHAUSTING, env=environment, stderr=subprocess.DEVNULL)
    for name in "first", "second":
        assert process.ask("5000") == "kept"
        createdump(process, here / name)
    process.tell("all")
    assert process.wait() == -signal.SIGABRT

    assert "static Exhausting.Archive.Receipts" in heapdb("retained", "crash").stdout
    heapdb("import", "second", "crash", "first", "-o", FILE)
    (leak,) = heapdb.rows("leaks", FILE)
    assert (leak["field"], leak["class"]) == ("Exhausting.Archive.Receipts", "Exhausting.Receipt")
    rows = heapdb.sql(
        FILE,
        "select pid, live_count from class_stats join snapshots using (snapshot_id) join recordings"
        " using (recording_id) where class = 'Exhausting.Receipt' order by started_unix_ns",
    )
    first, second, last = (row["live_count"] for row in rows)
    assert (first, second) == (5000, 10000)
    assert 25000 < last < 0x2000000 / 1000
    assert {row["pid"] for row in rows} == {process.pid}
    assert heapdb.value(FILE, "select count(distinct process_key) from recordings") == 1
    assert "may be garbage; --reachable tells it apart" in heapdb("diff", "first", "second").stdout
    (row,) = heapdb.rows("diff", "first", "second", "--class", "Receipt", "--reachable")
    assert row["count_delta"] == 5000

    heapdb("import", "first", "--values", "-o", "values.heapdb")
    sizes = "select value from field_values where field = '_size'"
    assert (
        heapdb.value("values.heapdb", f"{sizes} and class like '%List<Exhausting.Receipt>'") == 5000
    )
    assert heapdb.value(FILE, "select count(*) from field_values") == 0

    # A copy has the time of its making, but dotnet-dump's name for it tells the true one.
    (here / "first").rename(here / "core_20240229_235958")
    assert "2024-02-29 23:59:58 UTC" in heapdb("report", "core_20240229_235958").stdout


def test_a_dump_that_lacks_the_heap_or_its_end_says_so(heapdb, target):
    process = target("dotnet", HOLDERS, args=[100])
    createdump(process, heapdb.folder / "mini", "Mini")
    assert "mini is a Mini or Triage dump" in heapdb.error("report", "mini")

    dump = createdump(process, heapdb.folder / "dump")
    size, whole = dump.stat().st_size, heapdb.rows("report", dump)
    os.truncate(dump, size - 100)
    done = heapdb("report", "dump", "--format", "csv")
    assert f"cut off: it lacks the last 100 of its {size:,} bytes" in done.stderr
    assert heapdb.rows("report", dump) == whole
    os.truncate(dump, size // 2)
    assert f"cut off: it lacks the last {size - size // 2:,} of its {size:,} bytes" in heapdb.error(
        "report", "dump"
    )
    os.truncate(dump, 2000)
    assert "is cut off after 2.0 KiB, before its list of threads" in heapdb.error("import", "dump")
    assert not (heapdb.folder / "dump.heapdb").exists()


def test_a_core_of_another_program_is_refused(heapdb, spawn):
    process = spawn([program("cat")])
    assert process.ask("there") == "there"
    system_core(process, heapdb.folder / "dump")
    assert "dump holds no .NET runtime" in heapdb.error("report", "dump")


@slow
@pytest.mark.parametrize(
    ("runtime", "env", "take", "message"),
    [
        ("dotnet6", {}, createdump, "holds .NET 6.0.36, and only .NET 8 to 11"),
        ("dotnet7", {}, createdump, "holds .NET 7.0.20, and only .NET 8 to 11"),
        ("dotnet", SEGMENTS, createdump, "holds a GC without regions"),
        ("dotnet11", SEGMENTS, createdump, "holds a GC without regions"),
        ("dotnet8", {}, lambda *where: createdump(*where, "Mini"), "is a Mini or Triage dump"),
        ("dotnet11", {}, lambda *where: createdump(*where, "Triage"), "is a Mini or Triage dump"),
        ("mono", {}, kernel_core, "holds Mono"),
    ],
    ids=["6", "7", "segments", "segments-11", "mini-8", "triage-11", "mono"],
)
def test_what_cannot_be_read_is_named(heapdb, target, runtime, env, take, message):
    take(target(runtime, HOLDERS, args=[100], env=env), heapdb.folder / "dump")
    assert message in heapdb.error("report", "dump")


@slow
def test_damaged_headers_and_notes_give_a_result_or_one_line(heapdb, target):
    dump = kernel_core(target("dotnet", HOLDERS, args=[100]), heapdb.folder / "dump")
    choices, outcomes = random.Random(0), set()
    with dump.open("r+b", buffering=0) as file:
        # The first program header is that of the notes, which follow the others.
        notes_offset, _, _, notes_size = struct.unpack_from("<4Q", file.read(128), 64 + 8)
        for _ in range(150):
            place = (
                choices.randrange(choices.choice([128, notes_offset, notes_offset + notes_size]))
                // 4
                * 4
            )
            saved = os.pread(file.fileno(), 4, place)
            os.pwrite(
                file.fileno(), choices.choice([bytes(4), b"\xff" * 4, choices.randbytes(4)]), place
            )
            done = heapdb("report", dump, status=None)
            assert done.returncode == 0 or (done.returncode, len(done.stderr.splitlines())) == (
                1,
                1,
            ), place
            outcomes.add(done.returncode)
            os.pwrite(file.fileno(), saved, place)
    assert outcomes == {0, 1}


@slow
def test_a_later_runtime_is_refused(heapdb, target):
    dump = createdump(target("dotnet11", HOLDERS, args=[100]), heapdb.folder / "dump")
    dump.write_bytes(dump.read_bytes().replace(b"@(#)Version 11.", b"@(#)Version 12."))
    assert "holds .NET 12.0.0, and only .NET 8 to 11" in heapdb.error("report", "dump")


@slow
def test_a_core_that_reached_its_limit_says_so(heapdb, target):
    dump = kernel_core(target("dotnet", HOLDERS, args=[100]), heapdb.folder / "dump", limit=4 << 20)
    line = heapdb.error("report", dump)
    assert "the dump is cut off: it lacks the last" in line
    assert "ulimit -c" in line


@slow
def test_a_restart_with_the_same_pid_is_another_process(heapdb, target):
    pids = []
    for name in "first", "second":
        process = target("dotnet", EXHAUSTING)
        createdump(process, heapdb.folder / name)
        pids.append(process.pid.to_bytes(4, "little"))
    # In NT_PRPSINFO, 24 bytes after the note's name.
    content = bytearray((heapdb.folder / "second").read_bytes())
    place = content.index(b"CORE\0PRP") + 8 + 24
    assert content[place : place + 4] == pids[1]
    content[place : place + 4] = pids[0]
    (heapdb.folder / "second").write_bytes(content)
    assert "of several processes" in heapdb.error("leaks", "first", "second")


@slow
@pytest.mark.parametrize("compresses", ["false", "true"], ids=["plain", "compressed"])
def test_a_single_file_app_is_read(heapdb, spawn, compresses):
    project = SINGLE_FILE_PROJECT.replace(str(AWKWARD), str(source_path(HOLDERS)))
    (heapdb.folder / "Holders.csproj").write_text(project)
    publish = [
        program("dotnet"),
        "publish",
        f"-p:EnableCompressionInSingleFile={compresses}",
        "--use-current-runtime",
        "--disable-build-servers",
        "-o",
        "app",
    ]
    subprocess.run(publish, cwd=heapdb.folder, check=True, timeout=5 * PATIENCE)
    process = start(spawn, heapdb.folder / "app/Holders", 100)
    collect(heapdb, process, "--full")
    dotnet_dump(process, heapdb.folder / "dump", "Full")
    kernel_core(process, heapdb.folder / "kernel")
    (heapdb.folder / "app").rename(heapdb.folder / "moved")
    heapdb("import", "dump", "-o", FILE)
    assert_same_as_live(heapdb, 2)
    assert "needs the process's own" in heapdb.error("report", "kernel")
    heapdb("import", "kernel", "--sysroot", "moved", "-o", FILE)
    assert_same_as_live(heapdb, 3)


@slow
@pytest.mark.parametrize("mode", [{}, SERVER_GC], ids=["workstation", "server"])
def test_an_arm64_core_is_read_on_this_machine(heapdb, emulate, mode):  # noqa: F811
    process = emulate([HOLDERS], "sh", "-c", 'exec "$@" 100', "sh", env=mode)
    assert process.read_line() == "ready"
    collect(heapdb, process, "--full")
    dump = qemu_core(process, heapdb.folder)
    heapdb("import", dump, "-o", FILE)
    assert_same_as_live(heapdb, 2)
    assert (
        heapdb.value(FILE, "select value from metadata where key = 'arch' and recording_id = 2")
        == "arm64"
    )


def assert_real_program(heapdb, process, held):
    """Such a program is never quite idle, so the dump lies between two live snapshots."""
    collect(heapdb, process, "--full", "--gc")
    collect(heapdb, process, "--full")
    dump = dotnet_dump(process, heapdb.folder / "dump")
    collect(heapdb, process)
    process.kill()
    heapdb("import", dump, "-o", FILE)
    assert heapdb.value(FILE, "select note from snapshots where snapshot_id = 4") is None
    assert figures(heapdb, 4) == sorted((count, size) for _, count, size in dumpheap_rows(dump))
    before, after, dumped = (census(heapdb, snapshot) for snapshot in (2, 3, 4))
    assert before.keys() <= dumped.keys() <= after.keys()
    assert [
        name for name in dumped if not before.get(name, (0, 0)) <= dumped[name] <= after[name]
    ] == []
    assert sum(before.get(name) == after[name] for name in after) > 0.95 * len(after) > 1000
    # The further paths lead through timers and stacks, which change meanwhile.
    live, from_dump = (
        [
            (row["root_kind"], row["holder"].partition(" (")[0], row["count"])
            for row in heapdb.rows("paths", f"{FILE}@{snapshot}", "--class", held)
            if not row["is_further"]
        ]
        for snapshot in (2, 4)
    )
    assert from_dump == live != []


@slow
def test_powershell_is_read(heapdb, spawn):
    script = (
        '$kept = 1..3000 | ForEach-Object { [Uri]::new("item:$_") };'
        " 'ready'; [void][Console]::ReadLine()"
    )
    environment = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
    process = start(
        spawn, program("pwsh"), "-NoProfile", "-NonInteractive", "-Command", script, env=environment
    )
    assert_real_program(heapdb, process, "System.Uri")


@slow
def test_a_web_service_is_read(heapdb, spawn):
    service = Storefront(spawn, ["dictionary", "event"], env=SERVER_GC)
    service.run_round()
    assert_real_program(heapdb, service.process, "Storefront.TaxCalculator")

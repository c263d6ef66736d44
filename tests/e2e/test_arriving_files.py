"""Files as they arrive: packed, piped, or of a kind that heapdb does not read."""

import os
import random
import shutil
import signal
import sqlite3
import struct
import subprocess
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from dumps import createdump
from exchange import SAMPLE, class_counts, gcdump
from harness import HEAPDB, PATIENCE, Heapdb, Process, wait_until
from recordings import Recording
from runtimes import missing, program, runtime_environment, sample_command

MIB = 1 << 20
# A runtime that is killed leaves its sockets in TMPDIR, which the tests want empty.
ELSEWHERE = {**runtime_environment("dotnet"), "TMPDIR": "/tmp"}
PACKERS = {
    "gz": "gzip -c $IN >$OUT",
    "zst": "zstd -q $IN -o $OUT",
    "xz": "xz -0 -c $IN >$OUT",
    "bz2": "bzip2 -c $IN >$OUT",
    "lz4": "lz4 -q -B5 -BD --no-frame-crc $IN $OUT",  # with linked blocks, as systemd writes it
    "zip": "zip -q $OUT $IN",
    "7z": "7z a -mx=1 $OUT $IN",
    "tar": "tar -cf $OUT $IN",
    "tar.gz": "tar -czf $OUT $IN",
    "tar.zst": "tar --zstd -cf $OUT $IN",
}
ORDERS = "SELECT live_count FROM class_stats WHERE class = 'Shop.Order' ORDER BY snapshot_id"


def shell(heapdb, script, status=0, **variables):
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=heapdb.folder,
        env={**heapdb.environment, "PATH": f"{HEAPDB.parent}:{os.environ['PATH']}", **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
        check=False,
    )
    assert done.returncode == status, done.stderr
    return done


def pack(heapdb, name, extension):
    shell(heapdb, PACKERS[extension], IN=name, OUT=f"{name}.{extension}")
    return f"{name}.{extension}"


def orders(heapdb, file):
    return [row["live_count"] for row in heapdb.sql(file, ORDERS)]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """2.gcdump and app.heapdb have 1,000 orders, and 10.gcdump has 2,000."""
    heapdb = Heapdb(tmp_path_factory.mktemp("originals"))
    environment = {**os.environ, **runtime_environment("dotnet")}
    process = Process(sample_command("dotnet", SAMPLE), environment, heapdb.folder)
    try:
        process.wait_until_ready()
        heapdb("collect", "-p", process.pid, "--full", "-o", "app.heapdb")
        gcdump("collect", "-p", process.pid, "-o", heapdb.folder / "2.gcdump")
        assert process.ask("more") == "2000"
        gcdump("collect", "-p", process.pid, "-o", heapdb.folder / "10.gcdump")
    finally:
        process.kill()
    return heapdb.folder


@pytest.fixture
def heapdb(tmp_path, originals):
    for name in ("app.heapdb", "2.gcdump", "10.gcdump"):
        shutil.copy2(originals / name, tmp_path)
    (tmp_path / "tmp").mkdir()
    heapdb = Heapdb(tmp_path)
    heapdb.environment["TMPDIR"] = str(tmp_path / "tmp")
    yield heapdb
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize("extension", PACKERS)
def test_each_wrapper_gives_what_is_in_it_with_no_other_program(heapdb, extension):
    for name in ("2.gcdump", "app.heapdb"):
        packed = pack(heapdb, name, extension)
        assert heapdb.rows("report", packed, env={"PATH": "/nowhere"}) == heapdb.rows(
            "report", name
        )
    assert heapdb("import", f"2.gcdump.{extension}").stdout.startswith("2.heapdb@1: ")
    whole = (heapdb.folder / packed).read_bytes()
    (heapdb.folder / "cut").write_bytes(whole[: len(whole) // 2])
    assert "cut off or damaged" in heapdb.error("report", "cut")


COMMANDS = [
    ["report"],
    ["report", "--reachable"],
    ["list"],
    ["timeline"],
    ["memory"],
    ["retained"],
    ["paths", "--class", "Shop.Order"],
    ["inspect"],
    ["async"],
    ["checkpoints"],
    ["sql", "SELECT count(*), sum(size) FROM objects"],
]


def test_every_command_reads_a_packed_recording_from_a_pipe(heapdb):
    packed = heapdb.folder / pack(heapdb, "app.heapdb", "gz")

    def piped(command, operand, *rest, **options):
        with subprocess.Popen(["cat", packed], stdout=subprocess.PIPE) as cat:
            return heapdb(command, operand, *rest, stdin=cat.stdout, **options)

    for command, *rest in COMMANDS:
        plain = heapdb(command, "app.heapdb", *rest, status=None)
        found = piped(command, "-", *rest, status=plain.returncode)
        assert found.stdout.replace("/dev/stdin", "app.heapdb").split() == plain.stdout.split()
    assert piped("info", "-").stdout.startswith("/dev/stdin: 1 recording, 1 snapshot\n")
    assert "Shop.Order" in piped("export", "/dev/stdin@1", "--to", "folded").stdout
    piped("export", "-", "--to", "sqlite", "-o", "plain.db")
    assert sqlite3.connect(heapdb.folder / "plain.db").execute(ORDERS).fetchall() == [(1000,)]
    piped("html", "-")
    assert "Shop.Order" in (heapdb.folder / "stdin.html").read_text()
    piped("merge", "-", "-o", "merged.heapdb")
    piped("import", "-")
    assert orders(heapdb, "merged.heapdb") == orders(heapdb, "stdin.heapdb") == [1000]
    assert "give the query" in piped("sql", "-", status=2).stderr
    piped("sql", "-", "DELETE FROM metadata", status=1)


def test_pipes_of_all_kinds_are_read_and_may_be_named_twice(heapdb):
    heapdb("import", "2.gcdump", "10.gcdump", "-o", "both.heapdb")
    expected = shell(heapdb, "heapdb diff both.heapdb --format csv").stdout
    assert "Shop.Order" in expected
    for script in (
        "heapdb diff <(cat 2.gcdump) <(gzip -c 10.gcdump)",
        "cat both.heapdb | heapdb diff /dev/stdin@1 /dev/stdin@2",
        "heapdb diff - <both.heapdb",
        "cp both.heapdb gone; exec <gone; rm gone; heapdb diff -",
        "mkfifo fifo; cat both.heapdb >fifo & heapdb diff fifo@1 fifo@2",
        "zip -q - 2.gcdump 10.gcdump | heapdb diff -",
    ):
        assert shell(heapdb, f"{script} --format csv").stdout == expected, script
    assert "is not a heapdb file" in shell(heapdb, "yes | heapdb report -", status=1).stderr
    assert "is not a heapdb file" in heapdb.error("report", "/dev/zero")
    assert "/dev/stdin is empty" in shell(heapdb, "true | heapdb report -", status=1).stderr
    ours, theirs = os.openpty()
    assert "is a terminal" in heapdb.error("report", "-", stdin=theirs, status=2)
    os.close(ours)
    os.close(theirs)


AS_FROM_A_MAC = r"""
    mkdir -p Größe __MACOSX/Größe
    cp -p 2.gcdump Größe
    printf '\0\5\26\7\0\2\0\0Mac OS X' | tee Größe/._2.gcdump >__MACOSX/Größe/._2.gcdump
    echo 'It leaks.' >Größe/README.txt
    seq 100000 | gzip >Größe/app.log.gz
    touch Größe/empty.log
    cp /bin/true Größe/app
    ln -s 2.gcdump Größe/latest.gcdump
"""


@pytest.mark.parametrize("packer", ["zip -qry", "tar -czf", "7z a"])
def test_an_archive_as_people_make_it(heapdb, packer):
    shell(heapdb, f"{AS_FROM_A_MAC} {packer} one.x Größe __MACOSX", LC_ALL="C.UTF-8")
    assert class_counts(heapdb, "one.x@1")["Shop.Order"] == 1000
    assert heapdb("retained", "one.x").stderr == ""

    shell(
        heapdb,
        f"gzip -c 10.gcdump >Größe/10.gcdump.gz; {packer} two.x Größe __MACOSX",
        LC_ALL="C.UTF-8",
    )
    for command in ("report", "list", "timeline"):
        line = heapdb.error(command, "two.x")
        assert "two.x holds 2 files to read: Größe/2.gcdump, Größe/10.gcdump.gz; name one" in line
    assert "holds 2 files" in heapdb.error("diff", "two.x@1")
    for operand in ("two.x@10.gcdump.gz", "two.x@Größe/10.gcdump.gz", "two.x@Größe/10.gcdump.gz@1"):
        assert class_counts(heapdb, operand)["Shop.Order"] == 2000
    assert ".Orders" in heapdb("leaks", "two.x").stdout
    heapdb("import", "two.x")
    heapdb("merge", "two.x", "-o", "merged.heapdb")
    assert orders(heapdb, "two.x.heapdb") == orders(heapdb, "merged.heapdb") == [1000, 2000]
    assert "one snapshot" in heapdb.error("import", "two.x", "--label", "a", status=2)
    assert "is the input" in heapdb.error(
        "export", "two.x@2.gcdump", "--to", "gcdump", "-o", "two.x", "--force"
    )


def test_a_packed_dump_keeps_its_time(heapdb):
    os.utime(heapdb.folder / "2.gcdump", (1_500_000_000, 1_500_000_000))
    for extension in ("gz", "zip", "tar.gz"):
        packed = pack(heapdb, "2.gcdump", extension)
        assert (
            heapdb.value(packed, "SELECT started_unix_ns FROM recordings") == 1_500_000_000 * 10**9
        )


def test_import_takes_a_recording_once_and_never_into_itself(heapdb):
    shell(heapdb, "tar -czf all.tgz app.heapdb 10.gcdump")
    assert (
        "all.heapdb: 1 new snapshot, from all.tgz@app.heapdb" in heapdb("import", "all.tgz").stdout
    )
    assert "0 new snapshots" in heapdb("import", "app.heapdb", "-o", "all.heapdb").stdout
    assert orders(heapdb, "all.heapdb") == [2000, 1000]
    assert "is the output too" in heapdb.error("import", "app.heapdb")


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("core.1234", "core.1234"),
        ("x.dmp.gz", "x"),
        ("x.tar.gz", "x"),
        ("a.b.DMP.ZIP", "a.b"),
        ("tmp.gz", "tmp"),
    ],
)
def test_the_output_is_named_after_the_input(heapdb, name, output):
    shutil.copy(heapdb.folder / "2.gcdump", heapdb.folder / name)
    assert heapdb("import", name).stdout.startswith(f"{output}.heapdb@1")
    assert f"wrote {output}.html" in heapdb("html", f"{name}@1").stderr


def test_a_recording_of_format_1_and_one_that_was_still_being_written(heapdb):
    shutil.copy(Path(__file__).parents[1] / "formats/1.heapdb", heapdb.folder)
    assert heapdb.rows("list", pack(heapdb, "1.heapdb", "gz")) == heapdb.rows("list", "1.heapdb")
    shell(heapdb, "sqlite3 app.heapdb 'PRAGMA journal_mode = WAL'")
    result = heapdb("report", pack(heapdb, "app.heapdb", "zip"))
    assert "Shop.Order" in result.stdout and "may lack what was in its -wal file" in result.stderr


def test_a_changed_bit_in_a_gzip_file_is_noticed(heapdb):
    shell(
        heapdb,
        """(head -c 5000 2.gcdump | gzip; tail -c +5001 2.gcdump | gzip) >parts.gz
        head -c 700 /dev/zero >>parts.gz""",
    )
    assert class_counts(heapdb, "parts.gz")["Shop.Order"] == 1000
    whole = (heapdb.folder / pack(heapdb, "2.gcdump", "gz")).read_bytes()
    causes = []
    for place in random.Random(1).sample(range(len(whole) // 2, len(whole)), 20):
        (heapdb.folder / "bad.gz").write_bytes(
            whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]
        )
        if subprocess.run(
            ["gzip", "-tq", heapdb.folder / "bad.gz"], capture_output=True, check=False
        ).returncode:
            causes.append(heapdb.error("report", "bad.gz"))
    assert all("cannot unpack bad.gz" in cause for cause in causes)
    assert any("checksum is wrong" in cause for cause in causes)
    shell(heapdb, "head -c 9000 2.gcdump.gz >cut.gz; zip -q outer.zip cut.gz")
    assert "cannot unpack cut.gz in outer.zip" in heapdb.error("report", "outer.zip")


def test_what_is_unpacked_is_limited(heapdb):
    size = (heapdb.folder / "2.gcdump").stat().st_size
    for extension in ("gz", "zip"):
        packed = pack(heapdb, "2.gcdump", extension)
        heapdb("list", packed, env={"HEAPDB_UNPACK_LIMIT": str(size)})
        line = heapdb.error("list", packed, env={"HEAPDB_UNPACK_LIMIT": str(size - 1)})
        assert "raise HEAPDB_UNPACK_LIMIT" in line
    assert (
        "holds more than 128 GiB"
        in shell(
            heapdb,
            "cp 2.gcdump big; truncate -s 200G big; tar -cSf big.tar big; heapdb list big.tar",
            status=1,
        ).stderr
    )

    name = "2.gcdump"
    for extension in ("xz", "tar.gz", "zip"):
        name = pack(heapdb, name, extension)
    heapdb("list", name)
    assert "packed more than 4 times" in heapdb.error("list", pack(heapdb, name, "gz"))

    (heapdb.folder / "many.tar").write_bytes(tarfile.TarInfo("empty").tobuf() * 100_001)
    assert "more than 100,000 entries" in heapdb.error("list", "many.tar")
    with zipfile.ZipFile(heapdb.folder / "many.zip", "w") as archive:
        for number in range(501):
            archive.writestr(str(number), (heapdb.folder / "2.gcdump").read_bytes()[:100])
    assert "more than 500 files" in heapdb.error("list", "many.zip")
    assert (
        "is encrypted"
        in shell(heapdb, "zip -qP a secret.zip 2.gcdump; heapdb list secret.zip", status=1).stderr
    )


def test_zeros_take_no_room_and_the_disk_is_never_filled(heapdb):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True, check=False).returncode:
        missing("the right to mount")
    with Recording(heapdb.folder / "small.heapdb") as recording:
        recording.snapshot({"Shop.Order": (7, 168)})
    shell(
        heapdb,
        """cp small.heapdb zeros; truncate -s 64M zeros; zstd -q zeros; tar -cSf zeros.tar zeros
        cp small.heapdb once; head -c 9M /dev/urandom >>once; tar --zstd -cf once.tar.zst once
        head -c 6M /dev/urandom | cat once - | zstd -q >full.zst""",
    )

    def on_a_small_disk(file, status=0):
        script = f"mount -t tmpfs -o size=16M none tmp && heapdb report {file}"
        return shell(heapdb, f"unshare --mount sh -c '{script}'", status=status)

    for file in ("zeros.zst", "zeros.tar", "once.tar.zst"):
        assert "Shop.Order" in on_a_small_disk(file).stdout
    assert (
        "has no room for the contents of full.zst" in on_a_small_disk("full.zst", status=1).stderr
    )


def test_the_copy_is_private_and_has_no_name_to_leave_behind(heapdb):
    with subprocess.Popen(
        [HEAPDB, "report", "-"], stdin=subprocess.PIPE, env=heapdb.environment, umask=0
    ) as reader:
        reader.stdin.write((heapdb.folder / "app.heapdb").read_bytes() + bytes(MIB))
        reader.stdin.flush()

        def copies():
            links = Path(f"/proc/{reader.pid}/fd").iterdir()
            return [link for link in links if link.readlink().parent == heapdb.folder / "tmp"]

        wait_until(copies, "the copy")
        status = copies()[0].stat()
        reader.kill()
    assert (status.st_nlink, status.st_mode & 0o777) == (0, 0o600)


def test_the_name_of_an_entry_is_only_text(heapdb):
    names = ["../outside.gcdump", f"{heapdb.folder}/absolute.gcdump", "\x1b[2Jclear\n.gcdump"]
    with (
        tarfile.open(heapdb.folder / "odd.tar", "w") as archive,
        (heapdb.folder / "2.gcdump").open("rb") as dump,
    ):
        for name in names:
            entry = archive.gettarinfo(fileobj=dump)
            entry.name = name
            dump.seek(0)
            archive.addfile(entry, dump)
    before = set(heapdb.folder.rglob("*"))
    assert "\x1b" not in heapdb.error("report", "odd.tar")
    assert "\x1b" not in heapdb("import", "odd.tar").stdout
    heapdb("html", "odd.tar")
    assert {path.name for path in set(heapdb.folder.rglob("*")) - before} - {"cache"} == {
        "odd.heapdb",
        "odd.html",
    }


def test_only_a_recording_gets_entries_in_the_cache(heapdb):
    for file in ("2.gcdump", pack(heapdb, "2.gcdump", "gz")):
        heapdb("retained", file)
    assert not list(heapdb.folder.glob("cache/heapdb/*"))
    heapdb("retained", "app.heapdb")
    entries = set(heapdb.folder.glob("cache/heapdb/*"))
    heapdb("retained", pack(heapdb, "app.heapdb", "gz"))
    assert entries and entries == set(heapdb.folder.glob("cache/heapdb/*"))


def test_what_cannot_be_read_is_named_with_the_way_on(heapdb, spawn):
    folder = heapdb.folder
    tracing = {"DOTNET_EnableEventPipe": "1", "DOTNET_EventPipeOutputPath": str(folder / "trace")}
    traced = spawn(sample_command("dotnet", SAMPLE), {**runtime_environment("dotnet"), **tracing})
    _, *sample = sample_command("mono", SAMPLE)
    logged = spawn(
        [program("mono"), "--profile=log:output=log", *sample], runtime_environment("mono")
    )
    for process in (traced, logged):
        process.popen.stdin.close()
        process.wait()
    # No tool here writes these two: a MINIDUMP_HEADER, and the mach_header_64 of an arm64 MH_CORE.
    (folder / "windows").write_bytes(struct.pack("<4sIIIIIQ", b"MDMP", 0xA061A793, 0, 32, 0, 0, 2))
    (folder / "macos").write_bytes(struct.pack("<8I", 0xFEEDFACF, 0x0100000C, 0, 4, 0, 0, 0, 0))
    (folder / "empty.gcdump").touch()
    (folder / "notes").write_text("It leaks.")
    shutil.copy("/bin/true", folder / "program")
    for name, what, way_on in [
        ("trace", "is a .nettrace", "dotnet-gcdump convert"),
        ("log", "(.mlpd)", "mprof-report"),
        ("windows", "is a Windows dump", "dotnet-gcdump collect"),
        ("macos", "is a macOS dump", "dotnet-gcdump collect"),
        ("program", "is a program", "core file"),
        ("empty.gcdump", "is empty", "again"),
    ]:
        for words in (
            ["report", name],
            ["import", name],
            ["merge", pack(heapdb, name, "gz"), "-o", "a.heapdb"],
        ):
            line = heapdb.error(*words)
            assert what in line and way_on in line
    shell(
        heapdb,
        """zip -q a.zip notes windows program; zip -q b.zip notes program
        zip -q c.zip windows 2.gcdump""",
    )
    assert "windows in a.zip is a Windows dump" in heapdb.error("report", "a.zip")
    assert "b.zip holds no heapdb file" in heapdb.error("report", "b.zip")
    assert "passed over: windows in c.zip" in heapdb("report", "c.zip").stderr
    assert [path.name for path in folder.glob("*.heapdb")] == ["app.heapdb"]


def test_each_command_takes_from_a_packed_core_what_it_needs(heapdb, target):
    process = target("dotnet", SAMPLE, env=ELSEWHERE)
    createdump(process, heapdb.folder / "core.1")
    assert process.ask("more") == "2000"
    createdump(process, heapdb.folder / "core.2")
    shell(heapdb, "tar --zstd -cf both.tar.zst core.1 core.2; lz4 -q -BD --rm core.2 x.dmp.lz4")

    for dump in ("core.1", "core.1@1", "both.tar.zst@core.1@1"):
        (row,) = heapdb.rows("report", dump, "--class", "Shop.Order")
        assert row["live_count"] == 1000 and row.get("reachable_count") is None
    assert "--reachable tells it apart" in heapdb("report", "core.1").stdout
    assert " census " in shell(heapdb, "cat core.1 | heapdb list -").stdout
    (row,) = heapdb.rows("report", "core.1", "--class", "Shop.Order", "--reachable")
    assert row["reachable_count"] == 1000
    for options in ([], ["--reachable"]):
        result = heapdb("diff", "core.1@1", "x.dmp.lz4", "--class", "Shop.Order", *options)
        assert "+1,000" in result.stdout
        assert ("--reachable tells it apart" in result.stdout) == (not options)

    for words in (
        ["retained", "core.1@1"],
        ["paths", "core.1@1", "--class", "Shop.Order"],
        ["diff", "--retained", "core.1", "x.dmp.lz4@1"],
        ["leaks", "both.tar.zst"],
        ["html", "both.tar.zst", "-o", "-"],
        ["export", "core.1@1", "--to", "folded"],
    ):
        assert ".Orders" in heapdb(*words).stdout
    budget = heapdb("check", "both.tar.zst", "--max-count", "Shop.Order=1500", status=3)
    assert "2,000" in budget.stdout
    query = "SELECT address FROM objects WHERE class = 'System.String' LIMIT 1"
    address = heapdb.value("core.1", query)
    assert "import with --strings" in heapdb("show", "core.1@1", address).stdout
    assert "import with --strings" in heapdb("inspect", "core.1@1").stdout
    heapdb("async", "core.1@1")
    for options in ([], ["--values"]):
        heapdb("export", "core.1", "--to", "sqlite", "-o", "plain.db", "--force", *options)
        with closing(sqlite3.connect(heapdb.folder / "plain.db")) as plain:
            assert plain.execute("SELECT count(*) > 0 FROM strings").fetchone() == (bool(options),)
    assert not list(heapdb.folder.glob("cache/heapdb/*"))

    heapdb("import", "both.tar.zst")
    heapdb("merge", "core.1", "x.dmp.lz4", "-o", "merged.heapdb")
    for file in ("both.heapdb", "merged.heapdb"):
        assert orders(heapdb, file) == [1000, 2000]
        assert heapdb.value(file, "SELECT min(is_full) FROM snapshots")
    shell(heapdb, "rm core.1 x.dmp.lz4 both.tar.zst")


def test_allocations_with_no_snapshot_come_through_a_pipe(heapdb, spawn):
    command = ["record", "--alloc=exact", "--interval", "1h", "-o", "short.heapdb", "--"]
    recorder = spawn([HEAPDB, *command, *sample_command("dotnet", SAMPLE)], ELSEWHERE)
    assert recorder.read_line() == "ready"
    orders_made = "SELECT count(*) FROM allocations WHERE class = 'Shop.Order'"
    wait_until(lambda: heapdb.value("short.heapdb", orders_made), "the allocations")
    os.kill(heapdb.value("short.heapdb", "SELECT pid FROM recordings"), signal.SIGKILL)
    recorder.wait()
    assert heapdb.rows("list", "short.heapdb") == []
    for words in ("html - -o -", "export - --to folded"):
        assert "AddOrders" in shell(heapdb, f"gzip -c short.heapdb | heapdb {words}").stdout

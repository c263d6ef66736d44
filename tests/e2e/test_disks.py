"""Every command that writes, on a real file system that fills at many points."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from harness import Heapdb
from recorded import SAMPLE
from runtimes import SOURCE, runtime_environment, sample_command

KIB = 1024
FORMATS = SOURCE / "tests" / "formats"
SNAPSHOTS = "SELECT snapshot_id, object_count FROM snapshots ORDER BY 1"
OBJECTS = "SELECT snapshot_id, count(*) AS n FROM objects GROUP BY 1 ORDER BY 1"
STORED = "SELECT snapshot_id, stored_object_count AS n FROM snapshots WHERE is_full ORDER BY 1"


@pytest.fixture
def disk(heapdb):
    """An empty tmpfs."""
    folder = heapdb.folder / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "none", folder], check=False).returncode:
        pytest.skip("a small file system needs root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def leave_room(disk, kib):
    space = os.statvfs(disk)
    size = (space.f_blocks - space.f_bfree) * space.f_frsize + kib * KIB
    subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True)


def start_over(disk, original, kib):
    """Gives the only file on the disk: a copy of the original, with so much room beside it."""
    for path in disk.iterdir():
        path.unlink()
    leave_room(disk, 4096)
    file = shutil.copy(original, disk / "all.heapdb")
    leave_room(disk, kib)
    return file


def snapshots_alone(heapdb, file):
    """Those of a copy of the file without its log, after SQLite's checks and ours."""
    copy = shutil.copy(file, heapdb.folder / "alone.heapdb")
    with closing(sqlite3.connect(copy)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert heapdb.sql(copy, OBJECTS) == heapdb.sql(copy, STORED)
    return heapdb.sql(copy, SNAPSHOTS)


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    heapdb = Heapdb(tmp_path_factory.mktemp("dump"))
    heapdb("export", f"{FORMATS}/2.heapdb@many", "--to", "gcdump", "-o", "a.gcdump")
    return heapdb.folder / "a.gcdump"


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    heapdb = Heapdb(tmp_path_factory.mktemp("other"))
    command = sample_command("mono", "Checkpoints.cs", "Heapdb.cs")
    lines = "keep 9000\nsnapshot kept full gc\n"
    environment = runtime_environment("mono")
    heapdb("record", "--alloc=exact", "-o", "a", "--", *command, input=lines, env=environment)
    return heapdb.folder / "a"


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("command", ["merge", "import", "collect", "record"])
def test_the_file_alone_keeps_all_that_was_finished(heapdb, disk, request, command, version):
    if command in ("merge", "import"):
        arguments = [request.getfixturevalue("other" if command == "merge" else "dump")]
    else:
        arguments = ["-p", request.getfixturevalue("target")("mono", SAMPLE).pid, "--full"]
    if command == "record":
        arguments += ["--interval", "20ms", "--duration", "100ms"]
    original = FORMATS / f"{version}.heapdb"
    before = heapdb.sql(original, SNAPSHOTS)
    statuses = set()
    for kib in [0, 8, 16, 32, *range(48, 440, 28), 3000]:
        file = start_over(disk, original, kib)
        result = heapdb(command, *arguments, "-o", file, status=None)
        statuses.add(result.returncode)
        assert result.returncode == 0 or "the disk is full" in result.stderr, (kib, result.stderr)
        assert list(disk.iterdir()) == [file], (kib, result.stderr)
        after = snapshots_alone(heapdb, file)
        assert after[: len(before)] == before
        assert result.returncode != 0 or len(after) > len(before)
        assert file.stat().st_blocks * 512 == file.stat().st_size
        leave_room(disk, 0)
        assert heapdb.sql(file, SNAPSHOTS) == after
    assert statuses == {0, 1}


def test_a_new_file_is_whole_or_not_there(heapdb, disk, other):
    (disk / "ballast").write_text("a tmpfs of size 0 has no limit")
    outcomes = set()
    for kib in [*range(0, 500, 20), 3000]:
        leave_room(disk, kib)
        result = heapdb("merge", other, "-o", disk / "new", status=None)
        outcomes.add(result.returncode)
        if result.returncode == 0:
            assert snapshots_alone(heapdb, disk / "new") == heapdb.sql(other, SNAPSHOTS)
            (disk / "new").unlink()
        else:
            assert "the disk is full" in result.stderr
        assert os.listdir(disk) == ["ballast"], kib
    assert outcomes == {0, 1}


@pytest.mark.parametrize("command", ["html", "export --to sqlite", "export --to gcdump"])
def test_an_output_that_does_not_fit_leaves_the_earlier_one(heapdb, disk, command):
    name, *options = command.split()
    source = FORMATS / ("2.heapdb" if name == "html" else "2.heapdb@many")
    (disk / "out").write_text("earlier")
    for kib in (0, 8, 40):
        leave_room(disk, kib)
        result = heapdb(name, source, *options, "--force", "-o", disk / "out", status=1)
        line = result.stderr.splitlines()[-1]
        assert "disk is full" in line or "No space left" in line
        assert os.listdir(disk) == ["out"] and (disk / "out").read_text() == "earlier"


def test_a_log_that_finds_no_room_is_named_and_not_half_copied(heapdb, disk, dump):
    file = start_over(disk, FORMATS / "2.heapdb", 3000)
    before = heapdb.sql(file, SNAPSHOTS)
    # Another program dies with pages in the log that the file has no room for.
    sql = "PRAGMA journal_mode = WAL; INSERT INTO metadata VALUES (1, 'k', hex(zeroblob(200000)))"
    subprocess.run(["sqlite3", file, sql, ".system kill -9 $PPID"], check=False)
    leave_room(disk, 100)
    result = heapdb("import", dump, "-o", file, status=1)
    assert "the disk is full" in result.stderr and f"keep {file}-wal" in result.stderr
    assert snapshots_alone(heapdb, file) == before
    (disk / "all.heapdb-shm").unlink()
    leave_room(disk, 0)
    heapdb("merge", file, "-o", "saved")
    assert heapdb.value("saved", "SELECT length(value) FROM metadata WHERE key = 'k'") == 400000


def test_a_log_that_a_reader_holds_back_is_named(heapdb, dump):
    heapdb("import", dump, "-o", "a")
    with closing(sqlite3.connect(heapdb.folder / "a")) as db:
        db.executescript("PRAGMA journal_mode = WAL; BEGIN; SELECT count(*) FROM snapshots")
        assert "keep a-wal" in heapdb("import", dump, "-o", "a").stderr
        db.execute("COMMIT")
        assert heapdb("import", dump, "-o", "a").stderr == ""
        assert len(snapshots_alone(heapdb, heapdb.folder / "a")) == 3


def test_a_log_on_a_network_file_system_gets_a_warning(heapdb, dump):
    library = heapdb.folder / "nfs.so"
    source = SOURCE / "tests/e2e/pretend_nfs.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    on_nfs = {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}
    warning = "a is on a network file system (NFS)"
    assert warning in heapdb("import", dump, "-o", "a", env=on_nfs).stderr
    assert warning not in heapdb("list", "a", env=on_nfs).stderr
    with closing(sqlite3.connect(heapdb.folder / "a")) as db:
        db.executescript("PRAGMA journal_mode = WAL; SELECT count(*) FROM snapshots")
        assert warning in heapdb("list", "a", env=on_nfs).stderr

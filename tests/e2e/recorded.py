"""What the tests of ps, collect and record share."""
import shutil
import signal
import sqlite3
import subprocess
import uuid
from contextlib import closing
from pathlib import Path

from harness import holds_socket, read_if_there, wait_until
from runtimes import compile_sample, program, source_path

SAMPLE = "programs/Recorded.cs"


def links(heapdb, file):
    """How many links each snapshot has; the sample starts with 1,000."""
    query = "SELECT live_count FROM class_stats WHERE class = 'Link' ORDER BY snapshot_id"
    return [row["live_count"] for row in heapdb.sql(file, query)]


def metadata(heapdb, file):
    return {row["key"]: row["value"] for row in heapdb.sql(file, "SELECT key, value FROM metadata")}


def column(heapdb, file, name, table="snapshots"):
    return [row[name] for row in heapdb.sql(file, f"SELECT {name} FROM {table} ORDER BY {table[:-1]}_id")]


def wait_for_rows(path, query, count=1):
    """Waits until a file that is being recorded has that many rows."""

    def has_them():
        try:
            with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as database:
                return len(database.execute(query).fetchall()) >= count
        except sqlite3.OperationalError:
            return False

    wait_until(has_them, query)


def record_until(heapdb, spawn, process, file, last_snapshot, *options):
    """Records up to that snapshot or a little further. A --duration would hold any number of them."""
    recorder = spawn([heapdb.program, "record", "-p", process.pid, "-o", file, *options])
    for goal in [*range(20, last_snapshot, 20), last_snapshot]:
        wait_for_rows(heapdb.folder / file, f"SELECT 1 FROM snapshots WHERE snapshot_id >= {goal}")
    recorder.popen.send_signal(signal.SIGINT)
    assert recorder.wait() == 0


def copy_sample(folder, name=None):
    """The CoreCLR sample under a name that no other process has."""
    assembly = compile_sample("dotnet", SAMPLE)
    name = name or f"app{uuid.uuid4().hex[:12]}"
    for suffix in (".dll", ".runtimeconfig.json"):
        shutil.copy(assembly.with_suffix(suffix), folder / (name + suffix))
    return folder / (name + ".dll")


def mapped_agents(pid):
    """One entry for each copy of the CoreCLR agent in the process."""
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return [line.split(None, 5)[5] for line in lines if "libheapdb" in line and " r-xp " in line]


def children(pid):
    threads = Path(f"/proc/{pid}/task").iterdir()
    return [int(child) for thread in threads for child in read_if_there(thread / "children").split()]


def has_resident_agent(pid):
    return holds_socket(pid, "@heapdb-resident-")


def write_project(folder, settings="", sample=True):
    """Shop.csproj, for the SDK's own version of .NET."""
    major = subprocess.check_output([program("dotnet"), "--version"], text=True).split(".")[0]
    (folder / "Shop.csproj").write_text(f"""<Project Sdk="Microsoft.NET.Sdk">
      <PropertyGroup><OutputType>Exe</OutputType><TargetFramework>net{major}.0</TargetFramework>
        <EnableNETAnalyzers>false</EnableNETAnalyzers></PropertyGroup>{settings}</Project>""")
    if sample:
        shutil.copy(source_path(SAMPLE), folder)

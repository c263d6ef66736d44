"""Targets in their own namespaces, of other users, and published without an installed runtime."""
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import HEAPDB, PATIENCE, read_if_there, wait_until
from recorded import SAMPLE, children, column, copy_sample, links, mapped_agents, wait_for_rows, write_project
from runtimes import BUILD, program, sample_command

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
CONTAINER = ["unshare", "--pid", "--mount", "--net", "--ipc", "--fork", "--kill-child", "--mount-proc"]
HIDE_AGENT = f"mount -t tmpfs -o ro none {shlex.quote(str(BUILD / '.libs'))}"
READ_ONLY = "for m in $(awk '$5 !~ \"^/proc\" {print $5}' /proc/self/mountinfo); do mount -o remount,bind,ro $m; done"


def require(*command):
    if os.geteuid() != 0 or subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip(f"needs root and {' '.join(command)}")


@pytest.fixture
def public():
    """A folder that every user can read, which no test hides by mounting over /tmp."""
    require(*CONTAINER)
    with tempfile.TemporaryDirectory(dir="/run") as folder:
        os.chmod(folder, 0o755)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "none", folder], check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture
def contained(spawn, public):
    """Starts the sample after some shell lines in a container; gives its process and host's pid."""

    def start(*lines, wrapper=CONTAINER, user=(), command=None, env=None):
        require(*wrapper)
        command = command or [program("dotnet"), copy_sample(public)]
        script = "; ".join(["cd /", *lines, 'exec "$@"'])
        process = spawn([*wrapper, "sh", "-c", script, "sh", *user, *command], {"TMPDIR": "/tmp", **(env or {})})
        assert process.read_line() == "ready"
        return process, (children(process.pid) or [process.pid])[0]

    return start


def copies(pid, folder):
    return list(Path(f"/proc/{pid}/root{folder}").glob("*heapdb*"))


def test_a_read_only_container_of_another_user_is_reached_by_the_hosts_pid(heapdb, contained):
    process, pid = contained(HIDE_AGENT, READ_ONLY, "mount -t tmpfs none /tmp", user=NOBODY)
    assert process.ask("pid") == "1"
    assert pid in [row["pid"] for row in heapdb.rows("ps")]
    for _ in range(3):
        heapdb("collect", "-p", pid, "--full", "-o", "a")
    heapdb("record", "-p", pid, "--duration", "1s", "-o", "a")
    assert links(heapdb, "a") == [1000] * 4 and set(column(heapdb, "a", "pid", "recordings")) == {pid}
    assert copies(pid, "/tmp") == [] and len(mapped_agents(pid)) <= 1


def test_a_contained_target_that_is_not_dumpable_has_its_memory_by_part(heapdb, contained, public):
    built = Path(sample_command("dotnet", "programs/Occupying.cs")[-1])
    shutil.copytree(built.parent, public / "app")
    command = [program("dotnet"), public / "app" / built.name]
    process, pid = contained(HIDE_AGENT, "mount -t tmpfs none /tmp", user=NOBODY, command=command)
    for line in "large-chunks 40", "array 30", "threads 10", "files 10":
        assert process.ask(line) == "done"
    for is_dumpable in 1, 0:
        assert process.ask(f"dumpable {is_dumpable}") == "done"
        heapdb("collect", "-p", pid, "-o", "a")
    # That is what keeps the agent from reading it.
    assert Path(f"/proc/{pid}/pagemap").stat().st_uid == 0
    for part, least in {"malloc": 40, "objects": 30, "stacks": 10, "other": 0}.items():
        rows = heapdb.sql("a", f"SELECT resident_bytes >> 20 AS mib FROM memory WHERE part = '{part}'")
        assert [least <= row["mib"] <= least + 2 for row in rows] == [True, True], part
    for count in "thread_count", "fd_count":
        first, second = column(heapdb, "a", count)
        assert first > 10 and second > 10


def test_agent_dir_serves_where_nothing_else_may_hold_code(heapdb, contained, public):
    folder = public / "für agents 😀"
    folder.mkdir()
    _, pid = contained(HIDE_AGENT, READ_ONLY, "mount -t tmpfs -o noexec none /tmp",
                       f"mount -t tmpfs none {shlex.quote(str(folder))}")
    line = heapdb.error("collect", "-p", pid)
    assert "noexec" in line and "--agent-dir" in line
    assert "No such file" in heapdb.error("collect", "-p", pid, "--agent-dir", "/missing")
    heapdb("collect", "-p", pid, "--agent-dir", folder, "-o", "a")
    assert links(heapdb, "a") == [1000] and copies(pid, folder) == []


def test_a_link_in_the_container_never_leads_out_of_it(heapdb, contained, public):
    (public / "real").mkdir()
    (public / "link").symlink_to(public / "real")
    before = (public / "real").stat().st_mtime_ns
    _, pid = contained(HIDE_AGENT, f"mount -t tmpfs none {public}/real", env={"TMPDIR": str(public / "link")})
    heapdb("collect", "-p", pid, "--agent-dir", public / "link", "-o", "a")
    assert links(heapdb, "a") == [1000] and (public / "real").stat().st_mtime_ns == before


def test_a_sidecar_hands_the_agent_over_without_writing(heapdb, contained):
    _, pid = contained(HIDE_AGENT, READ_ONLY, "mount -t tmpfs -o noexec none /tmp", wrapper=["unshare", "--mount"])
    heapdb("collect", "-p", pid, "-o", "a")
    assert links(heapdb, "a") == [1000]


def test_a_container_with_its_own_users_and_clock_is_reached(heapdb, contained):
    wrapper = [*NOBODY, *CONTAINER, "--map-root-user", "--time", "--monotonic=86400", "--boottime=86400"]
    process, pid = contained(HIDE_AGENT, "mount -t tmpfs none /tmp", wrapper=wrapper)
    heapdb("collect", "-p", pid, "-o", "a")
    assert links(heapdb, "a") == [1000] and copies(pid, "/tmp") == []
    assert abs(column(heapdb, "a", "time_ns")[0]) < 3600e9
    process.finish()


def test_mono_in_a_container_is_reached(heapdb, contained):
    _, pid = contained(command=sample_command("mono", SAMPLE, agent=True), env={"LD_LIBRARY_PATH": str(BUILD / ".libs")})
    heapdb("collect", "-p", pid, "-o", "a")
    assert links(heapdb, "a") == [1000]


def test_a_user_can_collect_their_own_process_and_no_other(heapdb, spawn, public):
    (public / "bin").mkdir()
    (public / "lib/heapdb").mkdir(parents=True)
    (public / "out").mkdir()
    os.chown(public / "out", 65534, 65534)
    shutil.copy(HEAPDB, public / "bin")
    shutil.copy(BUILD / ".libs/libheapdb-coreclr.so", public / "lib/heapdb")
    assembly = copy_sample(public)

    def collect(*arguments):
        command = [*NOBODY, public / "bin/heapdb", "collect", *map(str, arguments)]
        return subprocess.run(command, cwd=public / "out", capture_output=True, text=True)

    roots = spawn([program("dotnet"), assembly])
    assert roots.read_line() == "ready"
    for choice in (["-p", roots.pid], ["-n", assembly.stem]):
        result = collect(*choice)
        assert result.returncode == 1 and "another user (root)" in result.stderr
    own = spawn([*NOBODY, program("dotnet"), assembly], {"TMPDIR": str(public / "out")})
    assert own.read_line() == "ready"
    assert collect("-n", assembly.stem, "-o", "a").returncode == 0
    assert column(heapdb, public / "out/a", "pid", "recordings") == [own.pid]


CALL = """import socket, sys
caller = socket.socket(socket.AF_UNIX)
caller.connect("\\0" + sys.argv[1])
print(len(caller.recv(100)))"""


def test_a_launching_recorder_hangs_up_on_other_users(spawn, public):
    (public / ".libs").mkdir()
    (public / "out").mkdir()
    os.chown(public / "out", 65534, 65534)
    shutil.copy(HEAPDB, public)
    shutil.copy(BUILD / ".libs/libheapdb-coreclr.so", public / ".libs")
    script = 'echo "${HEAPDB_AGENT#connect=}"; read -r _'
    recorder = spawn([*NOBODY, public / "heapdb", "record", "-o", public / "out/a", "--", "sh", "-c", script],
                     stderr=subprocess.PIPE)
    stranger = ["setpriv", "--reuid=65533", "/usr/bin/python3", "-c", CALL, recorder.read_line()]
    assert subprocess.check_output(stranger, timeout=PATIENCE, cwd="/") == b"0\n"
    recorder.finish()
    assert "nothing was recorded" in recorder.popen.stderr.read()


def test_a_full_disk_fails_one_snapshot_and_keeps_the_others(heapdb, target, public):
    subprocess.run(["mount", "-o", "remount,size=2m", public], check=True)
    process = target("dotnet", SAMPLE)
    heapdb("collect", "-p", process.pid, "-o", public / "a")
    process.ask("links 12000000")  # more than the recorder holds in memory
    assert "full" in heapdb.error("collect", "-p", process.pid, "--full", "--max-pause", 0, "-o", public / "a")
    heapdb("collect", "-p", process.pid, "-o", public / "a")
    assert links(heapdb, public / "a") == [1000, 12_001_000] and os.listdir(public) == ["a"]


def under_limit(folder, limit, used):
    """A command's start, under which every process seems to be in a group with these figures."""
    folder.mkdir(exist_ok=True)
    for name in ("memory.max", "memory.limit_in_bytes"):
        (folder / name).write_text(f"{limit}\n")
    for name in ("memory.current", "memory.usage_in_bytes"):
        (folder / name).write_text(f"{used}\n")
    script = 'for m in $(findmnt -rno TARGET -t cgroup,cgroup2); do mount --bind "$0" "$m"; done; exec "$@"'
    require("unshare", "--mount")
    return ["unshare", "--mount", "sh", "-c", script, folder, HEAPDB]


def test_a_fork_is_given_up_when_the_limit_leaves_no_room(heapdb, target, spawn):
    process = target("dotnet", SAMPLE)
    for used in (100 << 20, 1020 << 20):
        start = under_limit(heapdb.folder / "group", 1 << 30, used)
        collect = spawn([*start, "collect", "-p", process.pid, "--fork", "-o", "a"], stderr=subprocess.STDOUT)
        first_line = collect.read_line()
        assert collect.wait() == 0
    assert "no room to fork" in first_line and column(heapdb, "a", "method") == ["fork", "suspend"]


def test_a_percentage_is_of_the_groups_limit(heapdb, target, spawn):
    process = target("dotnet", SAMPLE)
    start = under_limit(heapdb.folder / "group", 1000, 700)
    recorder = spawn([*start, "record", "-p", process.pid, "--interval", 0, "--when-memory-exceeds", "60%,80%", "-o", "a"])
    wait_for_rows(heapdb.folder / "a", "SELECT 1 FROM snapshots", 2)
    process.finish()
    assert recorder.wait() == 0 and column(heapdb, "a", "note") == ["memory exceeded 60%"] * 2


def test_a_native_aot_executable_is_told_apart(heapdb, spawn):
    """Only its mark, a section for managed code; the slow test below has a real one."""
    source = '#include <stdio.h>\n__attribute__((section("__managedcode"))) int main(void) { return getchar(); }'
    subprocess.run(["cc", "-xc", "-o", heapdb.folder / "aot", "-"], input=source, text=True, check=True)
    process = spawn([heapdb.folder / "aot"])
    wait_until(lambda: Path(f"/proc/{process.pid}/cmdline").read_bytes(), "its start")
    assert "NativeAOT" in heapdb.error("collect", "-p", process.pid)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["SelfContained", "PublishSingleFile", "PublishAot"])
def test_a_published_program_is_collected_unless_it_is_native(heapdb, spawn, kind):
    write_project(heapdb.folder, f"""<PropertyGroup><SelfContained>true</SelfContained>
      <{kind}>true</{kind}><InvariantGlobalization>true</InvariantGlobalization></PropertyGroup>
      <ItemGroup><RuntimeHostConfigurationOption Include="System.GC.HeapHardLimit" Value="209715200" /></ItemGroup>""")
    publish = ["dotnet", "publish", "--disable-build-servers", "--use-current-runtime", "-o", "out"]
    subprocess.run(publish, cwd=heapdb.folder, check=True)
    process = spawn([heapdb.folder / "out/Shop"])
    assert process.read_line() == "ready"
    if kind == "PublishAot":
        assert "NativeAOT" in heapdb.error("collect", "-p", process.pid)
        return
    assert {"pid": process.pid, "name": "Shop"}.items() <= next(
        row for row in heapdb.rows("ps") if row["pid"] == process.pid).items()
    heapdb("collect", "-p", process.pid, "--full", "-o", "a")
    assert links(heapdb, "a") == [1000] and column(heapdb, "a", "gc_limit_bytes") == [209715200]
    other = heapdb.value("a", "SELECT resident_bytes FROM memory WHERE part = 'other'")
    assert other <= 0.03 * column(heapdb, "a", "working_set_bytes")[0]
    assert heapdb.value("a", "SELECT count(*) FROM roots WHERE name = 'Recorded.head'") == 1


def test_without_an_agent_a_hardened_container_is_read_from_the_host(heapdb, contained, public):
    assembly = copy_sample(public)
    process, pid = contained(
        READ_ONLY,
        user=NOBODY,
        command=[program("dotnet"), assembly],
        env={"DOTNET_EnableDiagnostics": "0"},
    )
    heapdb("collect", "--no-agent", "-p", pid, "-o", "a")
    heapdb("collect", "--no-agent", "-n", assembly.stem, "--full", "-o", "a")
    assert links(heapdb, "a") == [1000] * 2 and column(heapdb, "a", "has_all_roots") == [0, 1]
    stacks = heapdb.sql("a", "SELECT DISTINCT name FROM roots WHERE kind = 'stack'")
    assert "thread 1" in [row["name"].partition(" (")[0] for row in stacks]
    assert process.ask("pid") == "1"


def test_without_an_agent_the_missing_right_is_named(spawn, public):
    shutil.copy(HEAPDB, public)
    built = Path(sample_command("dotnet", "programs/Occupying.cs")[-1])
    shutil.copytree(built.parent, public / "app")
    (public / "out").mkdir()
    (public / "out").chmod(0o777)

    def start(*user):
        command = [*user, program("dotnet"), public / "app" / built.name]
        process = spawn(command, {"DOTNET_EnableDiagnostics": "0"})
        assert process.read_line() == "ready"
        return process

    def refusal(process, *user):
        command = [*user, public / "heapdb", "collect", "--no-agent", "-p", str(process.pid)]
        done = subprocess.run(command, cwd=public / "out", capture_output=True, text=True, check=False)
        return done.stderr if done.returncode else None

    own, roots = start(*NOBODY), start()
    assert "another user (root)" in refusal(roots, *NOBODY)
    assert "capabilities that heapdb lacks" in refusal(roots, "setpriv", "--bounding-set=-sys_ptrace")
    assert "another group" in refusal(own, "setpriv", "--reuid=65534", "--regid=1", "--clear-groups")
    scope = read_if_there(Path("/proc/sys/kernel/yama/ptrace_scope")).strip()
    if scope in ("", "0"):
        assert refusal(own, *NOBODY) is None
    else:
        assert f"ptrace_scope is {scope}" in refusal(own, *NOBODY)
    assert own.ask("dumpable 0") == "done"
    assert "is not dumpable" in refusal(own, *NOBODY)
    assert refusal(own) is None

"""What a recorder says when its target dies under the agent, or just after."""

import ctypes
import errno
import os
import resource
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import HEAPDB, wait_until
from recorded import SAMPLE, column, links, metadata, wait_for_rows
from runtimes import BOTH, sample_command

SNAPSHOTS = "SELECT 1 FROM snapshots"
# The runtime then keeps an agent for 4 s after its last word, in place of 0.3 s.
SLOW_DETACH = {"DOTNET_ProfAPI_DetachMinSleepMs": "FA0"}


def forbid_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def forbid_pidfd():
    """Makes pidfd_open fail as on an old kernel, which keeps no status once a process is reaped."""
    load_call_number, jump_if_equal, give, fail, allow, pidfd_open = (
        0x20,
        0x15,
        0x06,
        0x50000,
        0x7FFF0000,
        434,
    )
    steps = [
        (load_call_number, 0, 0, 0),
        (jump_if_equal, 0, 1, pidfd_open),
        (give, 0, 0, fail | errno.ENOSYS),
        (give, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    set_no_new_privileges, set_seccomp, with_filter = 38, 22, 2
    prctl = ctypes.CDLL(None).prctl
    assert prctl(set_no_new_privileges, 1, 0, 0, 0) == 0
    assert (
        prctl(set_seccomp, with_filter, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0)
        == 0
    )


def kernel_keeps_statuses():
    return tuple(int(part) for part in os.uname().release.split(".")[:2]) >= (6, 15)


def start_recorder(heapdb, spawn, process, **options):
    recorder = spawn(
        [HEAPDB, "record", "-p", process.pid, "-o", "a"], stderr=subprocess.PIPE, **options
    )
    wait_for_rows(heapdb.folder / "a", SNAPSHOTS)
    return recorder


def outcome(recorder):
    """Its exit status, and all that it said."""
    return recorder.wait(), recorder.popen.stderr.read()


def hold(process):
    process.popen.send_signal(signal.SIGSTOP)
    wait_until(lambda: "(stopped)" in Path(f"/proc/{process.pid}/status").read_text(), "the stop")


@pytest.mark.parametrize(("runtime", "fate"), [("dotnet", signal.SIGSYS), ("mono", signal.SIGKILL)])
def test_a_death_during_a_recording_is_named_and_what_was_recorded_stays(
    heapdb, target, spawn, runtime, fate
):
    process = target(runtime, SAMPLE, preexec_fn=forbid_cores)
    recorder = start_recorder(heapdb, spawn, process, preexec_fn=forbid_pidfd)
    os.kill(process.pid, fate)  # It stays a zombie, as we do not wait for it yet.
    status, said = outcome(recorder)
    assert process.wait() == -fate
    assert status == 1
    assert (
        f"process {process.pid} died of {fate.name} while the agent was in it"
        in said.splitlines()[-1]
    )
    assert links(heapdb, "a") == [1000]
    assert column(heapdb, "a", "ended_by", "recordings") == ["target-exit"]
    assert metadata(heapdb, "a")["process.signal"] == fate.name


@pytest.mark.parametrize("has_pidfd", [True, False])
def test_a_target_that_its_parent_reaped_first_is_no_success_either(
    heapdb, target, spawn, has_pidfd
):
    process = target("dotnet", SAMPLE)
    recorder = start_recorder(
        heapdb, spawn, process, preexec_fn=None if has_pidfd else forbid_pidfd
    )
    hold(recorder)
    process.kill()
    recorder.popen.send_signal(signal.SIGCONT)
    status, said = outcome(recorder)
    is_known = has_pidfd and kernel_keeps_statuses()
    assert status == 1
    assert ("died of SIGKILL" if is_known else "the kernel did not say how") in said
    assert metadata(heapdb, "a")["process.signal"] == ("SIGKILL" if is_known else "unknown")


@pytest.mark.parametrize("runtime", BOTH)
@pytest.mark.parametrize("has_pidfd", [True, False])
def test_an_exit_with_any_status_is_no_death(heapdb, target, spawn, runtime, has_pidfd):
    process = target(runtime, SAMPLE)
    recorder = start_recorder(
        heapdb, spawn, process, preexec_fn=None if has_pidfd else forbid_pidfd
    )
    if runtime == "dotnet":  # Mono would wait for the recorder.
        hold(recorder)
    process.tell("exit 139")
    assert process.wait() == 139
    recorder.popen.send_signal(signal.SIGCONT)
    status, said = outcome(recorder)
    assert status == 0
    assert [line.split()[1] for line in said.splitlines()] == ["recording", "the"]
    assert "process.signal" not in metadata(heapdb, "a")


def test_a_death_while_the_agent_leaves_fails_a_collect_that_has_printed_its_snapshot(
    heapdb, target, spawn
):
    process = target("dotnet", SAMPLE, env=SLOW_DETACH)
    collect = spawn([HEAPDB, "collect", "-p", process.pid, "-o", "a"], stderr=subprocess.PIPE)
    assert "Wrote snapshot 1" in collect.read_line()
    os.kill(process.pid, signal.SIGKILL)
    status, said = outcome(collect)
    assert status == 1
    assert "died of SIGKILL as the agent was leaving it" in said
    assert links(heapdb, "a") == [1000]


def test_a_death_while_the_agent_leaves_fails_a_recording_that_was_stopped(heapdb, target, spawn):
    process = target("dotnet", SAMPLE, env=SLOW_DETACH)
    recorder = start_recorder(heapdb, spawn, process)
    threads = Path(f"/proc/{recorder.pid}/task")
    recorder.popen.terminate()
    wait_until(lambda: len(os.listdir(threads)) == 1, "the recorder to hang up")
    os.kill(process.pid, signal.SIGKILL)
    status, said = outcome(recorder)
    assert status == 1
    assert "died of SIGKILL as the agent was leaving it" in said
    assert column(heapdb, "a", "ended_by", "recordings") == ["signal"]


@pytest.mark.parametrize("runtime", BOTH)
def test_a_death_during_a_collect_is_its_one_error(heapdb, target, spawn, runtime):
    process = target(runtime, SAMPLE)
    collect = spawn(
        [HEAPDB, "collect", "-p", process.pid, "--next-gc", "-o", "a"], stderr=subprocess.PIPE
    )
    assert "waiting" in collect.popen.stderr.readline()
    os.kill(process.pid, signal.SIGKILL)
    status, said = outcome(collect)
    (line,) = said.splitlines()
    assert status == 1
    assert "died of SIGKILL while the agent was in it" in line
    assert not (heapdb.folder / "a").exists()


@pytest.mark.parametrize("runtime", BOTH)
@pytest.mark.parametrize(
    ("script", "death", "expected"),
    [
        ('exec "$@"', signal.SIGKILL, 128 + signal.SIGKILL),
        ('"$@"; true', signal.SIGKILL, 0),
        ('"$@"; true', signal.SIGSYS, 1),
    ],
)
def test_a_launched_programs_death_is_named_even_if_its_script_succeeds(
    spawn, runtime, script, death, expected
):
    command = ["sh", "-c", script, "sh", *sample_command(runtime, SAMPLE)]
    recorder = spawn([HEAPDB, "record", "-o", "a", "--", *command], stderr=subprocess.PIPE)
    assert recorder.read_line() == "ready"
    pid = int(recorder.ask("pid"))
    os.kill(pid, death)
    status, said = outcome(recorder)
    is_known = script.startswith("exec") or kernel_keeps_statuses()
    named = said.count(f"process {pid} died of {death.name}")
    assert said.count(f"process {pid} ") == 1 and (named or not is_known)
    assert status == (expected if named else 0)

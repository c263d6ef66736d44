"""Making dumps with the tools that people use, and asking dotnet-dump about them."""

import re
import resource
import signal
import subprocess
from pathlib import Path

from harness import PATIENCE, wait_until
from runtimes import missing, program

DUMPED_RUNTIMES = ["dotnet11", "dotnet", "dotnet9", "dotnet8"]


def run(*command):
    done = subprocess.run(
        list(map(str, command)),
        check=False,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=PATIENCE,
    )
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def dotnet_dump(process, path, kind="Heap"):
    """`kind` is Full, Heap, Mini or Triage."""
    run(program("dotnet-dump"), "collect", "-p", process.pid, "--type", kind, "-o", path)
    return Path(path)


def createdump(process, path, kind="Heap"):
    """The same as `dotnet_dump`, but sooner: this is the tool that it has the process run."""
    library = re.search(r"/.*/libcoreclr\.so", Path(f"/proc/{process.pid}/maps").read_text())[0]
    option = {"Full": "--full", "Heap": "--withheap", "Mini": "--normal", "Triage": "--triage"}[
        kind
    ]
    tool = Path(library).with_name("createdump")
    run(tool, option, "--name", path, process.pid)
    return Path(path)


def on_crash(path):
    """The variables with which a runtime that crashes writes a Heap dump."""
    return {"DOTNET_DbgEnableMiniDump": "1", "DOTNET_DbgMiniDumpName": str(path)}


def gcore(process, path):
    run(program("gcore"), "-o", path, process.pid)
    return Path(f"{path}.{process.pid}").rename(path)


def kernel_writes_cores():
    """To the folder of the process, where a test can get at them."""
    pattern = Path("/proc/sys/kernel/core_pattern").read_text().strip()
    return (
        pattern in ("core", "core.%p")
        and resource.getrlimit(resource.RLIMIT_CORE)[1] == resource.RLIM_INFINITY
    )


def kernel_core(process, path, limit=resource.RLIM_INFINITY):
    """Ends the process, which runs in the folder of `path`. The core has at most `limit` bytes."""
    if not kernel_writes_cores():
        missing("a kernel that writes cores to the process's folder")
    resource.prlimit(process.pid, resource.RLIMIT_CORE, (limit, resource.RLIM_INFINITY))
    # The runtime has no handler for this signal, so the process ends just as it stands.
    process.popen.send_signal(signal.SIGXCPU)
    assert process.wait() == -signal.SIGXCPU
    (core,) = (
        file
        for name in ("core", f"core.{process.pid}")
        if (file := Path(path).with_name(name)).exists()
    )
    return core.rename(path)


def qemu_core(process, folder):
    """Ends the process. qemu writes its guest's core, as createdump cannot run under it."""
    resource.prlimit(process.pid, resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)

    def has_aborted():
        # The runtime's handler takes the first of these, and steps aside.
        process.popen.send_signal(signal.SIGABRT)
        return not process.is_alive()

    wait_until(has_aborted, "the abort")
    (dump,) = folder.glob("qemu_*.core")
    return dump


def analyze(path, *commands):
    """What dotnet-dump prints for the commands."""
    words = [word for command in (*commands, "exit") for word in ("-c", command)]
    return run(program("dotnet-dump"), "analyze", path, *words)


def dumpheap_rows(path):
    """The name, count and bytes of each class, as dotnet-dump finds them."""
    rows = re.findall(
        r"^[0-9a-f]{8,} +([\d,]+) +([\d,]+) (.+)$", analyze(path, "dumpheap -stat"), re.MULTILINE
    )
    return [
        (name, int(n.replace(",", "")), int(size.replace(",", "")))
        for n, size, name in rows
        if name != "Free"
    ]


def dumpheap_stat(path):
    """Maps class names to count and bytes."""
    found = {}
    for name, count, size in dumpheap_rows(path):
        before = found.get(name, (0, 0))
        found[name] = (before[0] + count, before[1] + size)
    return found

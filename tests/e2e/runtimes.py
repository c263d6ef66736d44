"""The real runtimes and peer tools that tests run, and compiling samples for them."""
import fcntl
import functools
import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HEAPDB_BUILD_DIR", SOURCE / "build")).resolve()
CACHE = Path(
    os.environ.get("HEAPDB_TEST_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "heapdb-tests"
)

# "dotnet" and "mono" are those on PATH; the others come from tests/provide.
CORECLR = ["dotnet", "dotnet9", "dotnet8"]
DOTNET_VERSIONS = ["dotnet11", *CORECLR, "dotnet6"]
# The oldest patch of each version that tests/provide could get. That of "dotnet11" is 11.0.0.
OLDEST_PATCHES = ["dotnet10.0.0", "dotnet9.0.4", "dotnet8.0.0", "dotnet7.0.2", "dotnet6.0.13"]
MONO = ["mono", "mono612"]
BOTH = ["dotnet", "mono"]
PROVIDED = {
    **{
        name: f"{name}/lib/dotnet/dotnet"
        for name in ["dotnet11", "dotnet11-arm64", "dotnet9", "dotnet8", "dotnet7", "dotnet6", *OLDEST_PATCHES]
    },
    **{
        name: f"{name}/x86_64-conda-linux-gnu/sysroot/lib64/ld-linux-x86-64.so.2"
        for name in ["glibc2.28", "glibc2.39"]
    },
    "clickhouse-server": "clickhouse/usr/sbin/clickhouse-server",
    "mono612": "mono612/bin/mono",
    "pwsh": "powershell/bin/pwsh",
    "geckodriver": "geckodriver/bin/geckodriver",
    "dotnet-dump": "dotnet-dump/dotnet-dump",
    "dotnet-gcdump": "dotnet-gcdump/dotnet-gcdump",
}


def missing(what):
    """Skips the test, which in CI is a failure: see conftest.py."""
    pytest.skip(f"{what} is missing; see tests/run")


def program(name):
    """The path of a runtime or tool."""
    path = shutil.which(str(CACHE / PROVIDED[name]) if name in PROVIDED else name)
    if name == "dotnet" and path and not has_sdk(path):
        path = None
    return path or missing(name)


@functools.cache
def has_sdk(dotnet):
    return bool(subprocess.run([dotnet, "--list-sdks"], capture_output=True).stdout)


def is_mono(runtime):
    return runtime.startswith("mono")


def major_version(runtime):
    """Of a CoreCLR runtime."""
    return int(re.match(r"dotnet(\d*)", runtime)[1] or 10)


def runtime_environment(runtime):
    if is_mono(runtime):
        return {"LD_LIBRARY_PATH": str(BUILD / ".libs")}
    return {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}


def source_path(name):
    """A name that starts with programs/ is under tests/, and any other relative one under samples/."""
    return SOURCE / ("tests" if str(name).startswith("programs/") else "samples") / name


@functools.lru_cache(maxsize=None)
def compile_sample(runtime, *sources):
    """Compiles source files (with any compiler flags among them), once for their paths and content.

    Returns the assembly, which is named after the first file.
    """
    arguments = [s if str(s).startswith("-") else source_path(s) for s in sources]
    files = [a for a in arguments if isinstance(a, Path)]
    content = b"".join(a.read_bytes() if a in files else a.encode() for a in arguments)
    # A PDB holds the paths of its sources.
    content += (SOURCE / "samples/compile").read_bytes() + b"".join(map(bytes, files))
    program("mcs" if is_mono(runtime) else "dotnet")  # the compiler
    host = program("mono" if is_mono(runtime) else runtime)
    folder = CACHE / "samples" / hashlib.sha256(host.encode() + content).hexdigest()[:16]
    is_exe = is_mono(runtime) and "-target:library" not in sources
    output = folder / (files[0].stem + (".exe" if is_exe else ".dll"))
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "done").exists():
            subprocess.run([SOURCE / "samples/compile", host, output, *arguments], check=True)
            (folder / "done").touch()
    return output


def sample_command(runtime, *sources, agent=False):
    """The command that runs a sample. `agent` starts Mono with heapdb's agent loaded."""
    options = ["--profile=heapdb"] if agent and is_mono(runtime) else []
    return [program(runtime), *options, str(compile_sample(runtime, *sources))]

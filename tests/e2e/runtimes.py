"""The real runtimes and peer tools that tests run, and compiling samples for them."""
import fcntl
import functools
import hashlib
import os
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
MONO = ["mono", "mono612"]
BOTH = ["dotnet", "mono"]
PROVIDED = {
    "dotnet11": "dotnet11/lib/dotnet/dotnet",
    "dotnet9": "dotnet9/lib/dotnet/dotnet",
    "dotnet8": "dotnet8/lib/dotnet/dotnet",
    "dotnet7": "dotnet7/lib/dotnet/dotnet",
    "dotnet6": "dotnet6/lib/dotnet/dotnet",
    "mono612": "mono612/bin/mono",
    "pwsh": "powershell/bin/pwsh",
    "dotnet-dump": "dotnet-dump/dotnet-dump",
    "dotnet-gcdump": "dotnet-gcdump/dotnet-gcdump",
}


def missing(what):
    """Skips the test on a developer's machine, and fails it in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing; see tests/run")


def program(name):
    """The path of a runtime or tool."""
    path = shutil.which(str(CACHE / PROVIDED[name]) if name in PROVIDED else name)
    return path or missing(name)


def is_mono(runtime):
    return runtime.startswith("mono")


def runtime_environment(runtime):
    if is_mono(runtime):
        return {"LD_LIBRARY_PATH": str(BUILD / ".libs")}
    return {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}


@functools.lru_cache(maxsize=None)
def compile_sample(runtime, *sources):
    """Compiles files under samples/ (or absolute paths, or compiler flags), once for their content.

    Returns the assembly, which is named after the first file.
    """
    arguments = [s if str(s).startswith("-") else SOURCE / "samples" / s for s in sources]
    files = [a for a in arguments if isinstance(a, Path)]
    content = b"".join(a.read_bytes() if a in files else a.encode() for a in arguments)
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

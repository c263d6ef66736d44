"""Building the last release, which the benchmarks measure beside this build."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import measure  # noqa: F401 (it adds tests/e2e to the path)

# isort: split
from runtimes import CACHE, SOURCE

COMMIT = "d85564f"


def build_release() -> Path:
    """Returns its build folder, which is kept in the tests' cache."""
    folder = CACHE / f"release-{COMMIT}"
    if (folder / "done").exists():
        return folder / "build"
    archive = shutil.which("git") and subprocess.run(
        ["git", "-C", SOURCE, "archive", COMMIT], capture_output=True, check=False
    )
    if not archive or archive.returncode:
        sys.exit(f"git finds no commit {COMMIT}, the release; run this in a full clone")
    print(f"building the release in {folder}", file=sys.stderr, flush=True)
    (folder / "build").mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    make = f"make -j{os.cpu_count()}"  # with one goal at a time, as two would race
    steps = f"./autogen.sh && cd build && ../configure && {make} && {make} analysis-bench"
    # Variables given to the make that runs us are not meant for the release's.
    environment = {**os.environ, "MAKEFLAGS": ""}
    with (folder / "log").open("w") as log:
        result = subprocess.run(
            ["sh", "-c", steps], cwd=folder, env=environment, stdout=log, stderr=log, check=False
        )
    if result.returncode:
        sys.exit(f"the release does not build; see {folder / 'log'}")
    (folder / "done").touch()
    return folder / "build"

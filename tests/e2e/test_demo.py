"""samples/demo, with which the README leads."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from guide_shell import pair_up
from harness import PATIENCE
from manual import README, commands_in
from runtimes import BUILD, SOURCE, missing, program, runtime_environment
from shop_work import ATTEMPTS, shows_a_trend

DEMO = SOURCE / "samples/demo"
NEEDS = 'install_packages() { dpkg -s "$@"; }; install_build_packages "$@"'


def require_packages(*further):
    """The demo would install those that are missing, and a test must not change the machine."""
    script = f'. "$0"; {NEEDS}'
    command = ["bash", "-c", script, SOURCE / "packaging/setup.sh", *further]
    if shutil.which("apt-get") and subprocess.run(command, capture_output=True).returncode:
        missing("a package that samples/demo needs")


def path_without_dotnet(folder):
    """A folder with links to all other programs."""
    folder.mkdir()
    programs = {p.name: p for top in reversed(os.get_exec_path()) for p in Path(top).glob("*")}
    for name in programs.keys() - {"dotnet"}:
        (folder / name).symlink_to(programs[name])
    return str(folder)


@pytest.mark.parametrize("runtime", ["dotnet", pytest.param("mono", marks=pytest.mark.slow)])
def test_the_demo_prints_what_the_readme_shows(heapdb, runtime):
    program(runtime)
    environment = {
        **heapdb.environment,
        **runtime_environment("dotnet"),
        "HEAPDB_BUILD_DIR": str(BUILD),
        "MAKEFLAGS": "-n",  # other tests are running this build
    }
    if runtime == "mono":
        require_packages("mono-mcs", "mono-runtime", "libmono-2.0-dev")
        environment["PATH"] = path_without_dotnet(heapdb.folder / "bin")
    else:
        require_packages()
    with DEMO.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # both runtimes write to one folder
        for _ in range(ATTEMPTS):
            result = subprocess.run(
                [DEMO], env=environment, capture_output=True, text=True, timeout=PATIENCE
            )
            assert result.returncode == 0, result.stderr
            if shows_a_trend(heapdb, BUILD / "demo/shop.heapdb"):
                break
        assert "Shop.Cache.Entries" in (BUILD / "demo/shop.html").read_text()
    assert ("this demo uses Mono" in result.stderr) == (runtime == "mono")

    diagnosis, _, paths = result.stdout.partition("$ heapdb paths")
    # The allocating method depends on what the JIT has inlined so far, and mcs writes no PDB.
    shown = [line for line in commands_in(README)[0].shown if "allocated at" not in line]
    assert [line for line, real in pair_up(shown, diagnosis.splitlines()) if not real] == [], (
        diagnosis
    )
    assert "allocated at Shop." in diagnosis
    assert "static Shop.Cache.Entries: Dictionary<int, Order>" in paths

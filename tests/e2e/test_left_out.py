"""The line with which a run ends when tests were skipped."""

import os
import subprocess
import sys
from pathlib import Path

from harness import PATIENCE

TESTS = """
from runtimes import missing, program
def test_passes(): assert program("sh")
def test_fails(): assert not program("sh")
def test_runtime(): program("dotnet8")
def test_same_runtime(): program("dotnet8")
def test_peer(): program("dotnet-dump")
def test_right(): missing("the right to make a PID namespace")
def test_arm64(): program("dotnet11-arm64")
"""


def run(folder, *options):
    """Runs TESTS with this suite's conftest.py and an empty test cache."""
    (folder / "test_some.py").write_text(TESTS)
    settings = {"CI": "", "HEAPDB_TEST_CACHE": folder, "PYTHONPATH": Path(__file__).parent}
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "conftest", *options],
        cwd=folder,
        env={**os.environ, **settings},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    return result.returncode, result.stdout.splitlines()


def test_the_last_line_says_what_is_missing_and_how_to_get_it(tmp_path):
    status, (*before, last) = run(tmp_path, "-n", "1")
    assert status == 1
    assert "1 failed, 1 passed, 5 skipped" in before[-1]
    assert last.startswith("Left out 5 tests.")
    assert "dotnet8 (put micromamba or conda on PATH)" in last
    assert "dotnet-dump (install the .NET 10 SDK" in last
    assert "PID namespace (run as root" in last
    assert "dotnet11-arm64 (apt-get install qemu-user-static" in last


def test_with_nothing_left_out_pytest_has_the_last_word(tmp_path):
    status, lines = run(tmp_path, "-k", "passes")
    assert status == 0
    assert "1 passed" in lines[-1]

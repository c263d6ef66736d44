import os

import pytest

pytest.register_assert_rewrite("coreclr", "harness", "matrix", "rooted")

from harness import Heapdb, Process
from left_out import LeftOut
from runtimes import runtime_environment, sample_command


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the slow tests")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist's workers report to the main process
        config.pluginmanager.register(LeftOut())


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        items[:] = [item for item in items if "slow" not in item.keywords]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """In CI a skip would pass for a success, so there it fails."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"CI skips no test: {report.longrepr}"


@pytest.fixture
def heapdb(tmp_path):
    return Heapdb(tmp_path)


@pytest.fixture
def spawn(heapdb):
    """Starts any command beside `heapdb`, and kills it after the test."""
    processes = []

    def start(command, env=None, **options):
        environment = {**heapdb.environment, **(env or {})}
        processes.append(Process(command, environment, heapdb.folder, **options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


@pytest.fixture
def target(spawn):
    """Starts a sample and waits until it is ready for input. Mono gets the agent."""

    def start(runtime, *sources, args=(), env=None, **options):
        command = [*sample_command(runtime, *sources, agent=True), *args]
        process = spawn(command, {**runtime_environment(runtime), **(env or {})}, **options)
        process.wait_until_ready()
        return process

    return start

"""The arm64 agent in the arm64 runtime, under qemu-user. The recorder is this machine's own."""

import subprocess

import pytest

import matrix
from coreclr import collect
from harness import SERVER_GC
from matrix import OBJECT_SIZE, PROGRAM, ROOMY_NURSERY, Subject
from rooted import ROOTED, Graph, assert_handles, assert_named, assert_threads, missed, take
from runtimes import BUILD, compile_sample, missing, program, runtime_environment
from test_async import methods_of, reflected_methods

AGENT = BUILD / "arm64/.libs/libheapdb-coreclr.so"
# For qemu's sake: code is written where it runs, and the GC does not reserve 256 GiB.
EMULATED = {"DOTNET_EnableWriteXorExecute": "0", "DOTNET_GCHeapHardLimit": "20000000"}


@pytest.fixture
def emulate(heapdb, spawn):
    """Starts a program under qemu, behind the words of a launcher if there are any."""
    if not AGENT.exists():
        missing("the arm64 agent")
    heapdb.install_with_agent(AGENT)

    def start_process(sources, *launcher, env=None):
        qemu = [program("qemu-aarch64-static"), "-L", "/usr/aarch64-linux-gnu"]
        command = [*qemu, program("dotnet11-arm64"), compile_sample("dotnet11", *sources)]
        environment = {
            **runtime_environment("dotnet11"),
            **EMULATED,
            **ROOMY_NURSERY,
            **(env or {}),
        }
        return spawn([*launcher, *command], environment, stderr=subprocess.PIPE)

    return start_process


@pytest.fixture
def start(heapdb, spawn, emulate):
    return lambda *launcher, env=None: Subject(heapdb, spawn, emulate(PROGRAM, *launcher, env=env))


@pytest.mark.parametrize("mode", [{}, SERVER_GC], ids=["workstation", "server"])
def test_an_attached_agent_counts_exactly(start, mode):
    subject = start(env=mode)
    subject.collect()
    matrix.assert_census(subject)
    subject.collect("--strings")
    matrix.assert_graph(subject, after_gc=False)
    matrix.assert_string(subject)
    subject.collect("--full", "--gc")
    matrix.assert_graph(subject, after_gc=True)
    matrix.collect_at_next_gc(subject)
    matrix.assert_graph(subject, after_gc=True)

    recorder = subject.record("--every-gc")
    freed = matrix.free_litter(subject)
    matrix.stop(recorder)
    matrix.assert_freed(subject, freed)
    subject.assert_healthy_after_detach()
    subject.assert_ends_well()


def test_delegates_have_their_methods(heapdb, emulate):
    process = emulate(["programs/Waiting.cs"])
    assert process.read_line() == "ready"
    collect(heapdb, process, "--full")
    assert methods_of(heapdb) == reflected_methods(process)


def test_a_launched_agent_counts_every_allocation(heapdb, start):
    subject = start(
        heapdb.program, "record", "-o", "0.heapdb", "--interval", "0", "--alloc=exact", "--"
    )
    times = matrix.load_code(subject)
    subject.ask("litter 5700")
    assert subject.ask("mark warm") == "True"
    subject.assert_working()
    subject.assert_ends_well()
    assert matrix.litter_allocations(subject) == (5700, 5700 * OBJECT_SIZE, 0)
    matrix.assert_code_map(subject, *times)
    matrix.assert_graph(subject, after_gc=False)


def test_all_roots_are_read_with_no_collection(heapdb, emulate):
    process = emulate(ROOTED)
    assert process.read_line() == "ready"
    for command in "busy", "plugin":
        process.ask(command)
    graph = Graph(heapdb, take(heapdb, process))
    assert_handles(graph)
    assert_threads(graph)
    assert_named(graph, "ByRegister", "HoldInRegister", "register")
    assert_named(graph, "ByBusyLoop", "HoldWhileBusy", "busy")
    assert missed(graph, Graph(heapdb, take(heapdb, process, "--gc"))) == {}

"""The variables that load profilers, which .NET 11 reads under DOTNET_ before CORECLR_."""

import subprocess

import pytest

import matrix
from coreclr import OTHER_PROFILER
from harness import HEAPDB
from matrix import PROGRAM, Subject
from profiling import resident_environment
from runtimes import runtime_environment, sample_command

OTHER = "{CORECLR_PROFILER_PATH}={CORECLR_PROFILER};".format(**OTHER_PROFILER)
OLD_SWITCH, OLD_LIST = "CORECLR_ENABLE_NOTIFICATION_PROFILERS", "CORECLR_NOTIFICATION_PROFILERS"
NEW_SWITCH, NEW_LIST = "DOTNET_ENABLE_NOTIFICATION_PROFILERS", "DOTNET_NOTIFICATION_PROFILERS"


def with_new_prefix(environment):
    return {name.replace("CORECLR_", "DOTNET_"): value for name, value in environment.items()}


# Each with the runtimes that load the other profiler from it.
ENVIRONMENTS = {
    "old": ({OLD_SWITCH: "1", OLD_LIST: OTHER}, {"dotnet11", "dotnet"}),
    "new": ({NEW_SWITCH: "1", NEW_LIST: OTHER}, {"dotnet11"}),
    "new-64": ({NEW_SWITCH: "1", NEW_LIST + "_64": OTHER}, {"dotnet11"}),
    "new-switch": ({NEW_SWITCH: "1", OLD_LIST: OTHER}, {"dotnet11"}),
    "new-list": ({OLD_SWITCH: "1", NEW_LIST: OTHER}, {"dotnet11"}),
    "new-off": ({NEW_SWITCH: "0", OLD_SWITCH: "1", OLD_LIST: OTHER}, {"dotnet"}),
    "no-switch": ({NEW_LIST: OTHER, OLD_LIST + "_64": OTHER}, set()),
    "complus": (
        {"COMPlus_ENABLE_NOTIFICATION_PROFILERS": "1", "COMPlus_NOTIFICATION_PROFILERS": OTHER},
        set(),
    ),
    "empty": (
        {OLD_SWITCH: "1", OLD_LIST: OTHER, NEW_LIST: "", OLD_LIST + "_64": ""},
        {"dotnet11", "dotnet"},
    ),
    "new-main": (with_new_prefix(OTHER_PROFILER), {"dotnet11"}),
}


@pytest.mark.parametrize("runtime", ["dotnet11", "dotnet"])
@pytest.mark.parametrize("case", ENVIRONMENTS)
def test_a_launch_adds_the_agent_and_no_other_profiler_comes_or_goes(heapdb, spawn, case, runtime):
    variables, loaded_by = ENVIRONMENTS[case]
    environment = {**runtime_environment(runtime), **variables, "OTHER_PROFILER_IS_GUEST": "1"}
    # The first run shows what the runtime does by itself.
    for launcher in ([], [HEAPDB, "record", "-o", "0.heapdb", "--interval", "0", "--"]):
        command = [*launcher, *sample_command(runtime, *PROGRAM)]
        process = spawn(command, environment, stderr=subprocess.PIPE)
        subject = Subject(heapdb, spawn, process, "guest" if runtime in loaded_by else None)
        assert subject.ask("mark here") == str(bool(launcher))
        subject.assert_working()
        subject.assert_ends_well()
    matrix.assert_census(subject)


def test_the_wrapper_finds_an_agent_that_the_new_names_loaded(heapdb, spawn):
    environment = with_new_prefix(resident_environment("dotnet11"))
    subject = Subject(heapdb, spawn, spawn(sample_command("dotnet11", *PROGRAM), environment))
    recorder = subject.record()
    assert subject.ask("mark here") == "True"
    matrix.stop(recorder)
    assert subject.rows("SELECT count(*) FROM snapshots WHERE label = 'here'") == [(1,)]

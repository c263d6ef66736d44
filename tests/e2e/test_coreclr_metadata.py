"""Our reader of metadata gives the same answers as the runtime's API."""

from collections import namedtuple
from pathlib import Path

import pytest

from coreclr import collect, proc
from harness import read_if_there, wait_until
from runtimes import BUILD, compile_sample, program, runtime_environment

Compared = namedtuple("Compared", "types references fields methods attributed not_utf8")

# Each takes the place of the start of a name: stray bytes, characters that are cut short, forms
# that are too long, a surrogate, and characters past U+10FFFF.
NOT_UTF8 = {
    b"Weight": b"\xff",  # a type
    b"AsyncTaskMethodBuilder": b"\xe2\x82",  # a reference to one
    b"Grams": b"\xed\xa0\x80\xff\x80",
    b"Deliver": b"\xf4\x90\x80\x80\xf0\x9f",
    b"MoveNext": b"\xc0\x80\xe0\x80\x80\xe2\x82",
    b"SetStateMachine": b"\xf0\x8f\x80\x80\xf5\x80\xc3\xb6\xf0\x9f\x93\xa6",
}


def probe_environment(heapdb):
    return {"METADATA_PROBE_LOG": str(heapdb.folder / "compared")}


def compare(heapdb, process):
    """Runs tests/agent/metadata_probe.c. Returns what it compared in each module."""
    heapdb.install_with_agent(BUILD / ".libs/libmetadata-probe.so")
    collect(heapdb, process)
    log = heapdb.folder / "compared"
    wait_until(lambda: read_if_there(log).endswith("end\n"), "the comparison")
    rows = [line.split("\t") for line in log.read_text().splitlines()[:-1]]
    assert [row for row in rows if row[0] != "compared"] == []
    return {row[1]: Compared(*map(int, row[2:])) for row in rows}


@pytest.mark.parametrize(
    "runtime",
    [
        "dotnet11",
        "dotnet8",
        "dotnet6",
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("dotnet", "dotnet9", "dotnet7")),
    ],
)
def test_every_assembly_of_the_runtime_and_one_with_broken_names(heapdb, target, runtime):
    image = compile_sample(runtime, "programs/Spellings.cs").read_bytes()
    for name, start in NOT_UTF8.items():
        image = image.replace(b"\0" + name + b"\0", b"\0" + start + name[len(start) :] + b"\0")
    broken = heapdb.folder / "broken"
    broken.write_bytes(image)
    process = target(
        runtime, "programs/Assemblies.cs", args=[broken], env=probe_environment(heapdb)
    )
    modules = compare(heapdb, process)
    (core,) = {
        Path(line.split()[-1])
        for line in proc(process, "maps").read_text().splitlines()
        if line.endswith("/System.Private.CoreLib.dll")
    }
    assert set(modules) >= {path.name for path in core.parent.glob("*.dll")}
    assert modules[core.name].methods > 20000
    assert modules[core.name].attributed > 100
    assert modules["Spellings.dll"].not_utf8 == len(NOT_UTF8)


def test_powershell(heapdb, spawn):
    script = "$null = 1 | ConvertTo-Json; 'ready'; [void][Console]::ReadLine()"
    process = spawn(
        [program("pwsh"), "-NoProfile", "-NonInteractive", "-Command", script],
        {
            **runtime_environment("dotnet"),
            **probe_environment(heapdb),
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
        },
    )
    assert process.read_line() == "ready"
    modules = compare(heapdb, process)
    assert all(modules["System.Management.Automation.dll"][:-1])
    assert modules["Newtonsoft.Json.dll"].types > 100

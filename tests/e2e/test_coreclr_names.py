"""Statics, fields and classes that the runtime's API does not name, on every version of .NET."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from coreclr import FILE, GROW_A_LIST, MEDDLER, UNKNOWN_RUNTIME, census, collect
from dumps import createdump
from harness import PATIENCE
from profiling import attach, stop
from runtimes import SOURCE, compile_sample, program, runtime_environment

PROGRAMS = SOURCE / "tests/programs"
AWKWARD = PROGRAMS / "Awkward.cs"
SINCE_8 = ["dotnet11", "dotnet", "dotnet9", "dotnet8"]
EVERY_VERSION = [*SINCE_8, pytest.param("dotnet7", marks=pytest.mark.slow), "dotnet6"]

REFERENCES = (
    "refs r join objects o on o.snapshot_id = r.snapshot_id and o.object_id = r.from_id"
    " join objects t on t.snapshot_id = r.snapshot_id and t.object_id = r.to_id"
)


def pairs(heapdb, query):
    return {tuple(row.values()) for row in heapdb.sql(FILE, query)}


def fields_of(heapdb, pattern):
    return pairs(
        heapdb, f"select r.field, t.class from {REFERENCES} where o.class like '{pattern}'"
    )


def note(heapdb, snapshot=1):
    return heapdb.value(FILE, f"select note from snapshots where snapshot_id = {snapshot}")


def marks_by_static(heapdb):
    """Each static that holds an Awkward.Mark, itself or in a struct, and what the Mark says."""
    return pairs(
        heapdb,
        "with held as (select kind, name, object_id from roots union"
        "  select kind, name, to_id from roots"
        "  join refs on from_id = object_id and field = 'Inner')"
        " select kind, name, value from held"
        " join refs on from_id = held.object_id and field = 'Holder'"
        " join strings on strings.object_id = to_id where kind like '%static'",
    )


def assert_awkward_statics(heapdb, process):
    holders = process.ask("").split()
    assert len(holders) == 18
    assert marks_by_static(heapdb) == {
        ("thread static" if name.endswith("PerThread") else "static", name, name)
        for name in holders
    }
    assert note(heapdb) is None


@pytest.mark.parametrize("runtime", EVERY_VERSION)
def test_statics_are_found_whether_the_constructor_returned_runs_or_threw(heapdb, target, runtime):
    process = target(runtime, AWKWARD)
    collect(heapdb, process, "--strings")
    assert_awkward_statics(heapdb, process)
    assert heapdb.value(FILE, "select count(*) from refs where field is null") == 0
    assert fields_of(heapdb, "Awkward.Wrapper[]") == {
        ("[0].Inner", "System.Collections.Generic.List<System.Object>")
    }


@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8"])
def test_a_generic_thread_static_is_found_when_it_is_the_only_one(heapdb, target, runtime):
    collect(heapdb, target(runtime, PROGRAMS / "OneThreadStatic.cs"), "--full")
    assert ("thread static", "Holder<System.Int32>.PerThread") in pairs(
        heapdb, "select kind, name from roots"
    )
    assert note(heapdb) is None


@pytest.mark.parametrize("runtime", EVERY_VERSION)
def test_pointer_types_have_names_and_no_metadata_is_converted(heapdb, target, runtime):
    log = heapdb.folder / "conversions"
    environment = {**MEDDLER, "MEDDLER_LOG": str(log)}
    collect(heapdb, target(runtime, AWKWARD, args=["emit nothing"], env=environment), "--full")
    assert log.read_text() == ""
    assert {"Awkward.Throws*[]", "Awkward.Throws**[]", "System.Void*[]"} <= set(census(heapdb, 1))


@pytest.mark.parametrize("runtime", SINCE_8)
def test_each_element_of_an_inline_array_has_its_index_and_its_own_fields(heapdb, target, runtime):
    collect(heapdb, target(runtime, AWKWARD), "--full")
    assert fields_of(heapdb, "Awkward.Table") == {
        *(
            (f"Entries._item[{i}].{name}", f"Awkward.{name}")
            for i in range(3)
            for name in ("Key", "Value")
        ),
        ("Keys._item[2]", "Awkward.Key"),
        ("Rows._row[1]._item[2].Key", "Awkward.Key"),
    }


def test_continuations_of_runtime_async_methods_and_their_fields_have_names(heapdb, target):
    process = target(
        "dotnet11", PROGRAMS / "Awaiting.cs", "-features:runtime-async=on", "-nowarn:SYSLIB5007"
    )
    collect(heapdb, process, "--full", "--gc")
    prefix = "System.Runtime.CompilerServices.Continuation_"
    holders = heapdb.sql(
        FILE,
        f"select o.class, o.size, r.field, count(*) n from {REFERENCES}"
        " where t.class = 'Awaiting.Local' group by 1, 2, 3",
    )
    assert [row["n"] for row in holders] == [100, 100, 100]
    assert len({row["class"] for row in holders}) == 2
    for row in holders:
        saved_bytes, *runs = map(int, row["class"].removeprefix(prefix).split("_"))
        assert row["size"] == 40 + saved_bytes
        words = [
            start // 8 + i
            for start, length in zip(runs[::2], runs[1::2], strict=True)
            for i in range(length)
        ]
        assert row["field"] in [f"<saved {word}>" for word in words]
    assert "Next" in {
        field for field, target in fields_of(heapdb, f"{prefix}%") if target.startswith(prefix)
    }
    assert pairs(heapdb, "select class from classes where class like '%<unknown>%'") == set()
    assert heapdb.value(FILE, "select count(*) from refs where field is null") == 0


def edited_source(loaded="", late="", generic="", run=""):
    return (
        "class Old { } class Added { } class Boxed { } class Late { } class InGeneric { }"
        " struct Box { public object Inner; }"
        f" class Loaded {{ public static object Old; {loaded} }} class NotYetLoaded {{ {late} }}"
        f" class Generic<T> {{ public static int Number; {generic} }}"
        f" public class Entry {{ public static void Run() {{"
        f" Loaded.Old = new Old(); Generic<int>.Number++; {run} }} }}"
    )


@pytest.fixture(scope="module")
def edits(tmp_path_factory):
    """A library and two hot-reload edits of it, made by the SDK's compiler."""
    folder = tmp_path_factory.mktemp("edits")
    sdk = max(Path(program("dotnet")).resolve().parent.glob("sdk/*/Roslyn")).parent
    compiler = [
        sdk / f"Roslyn/bincore/Microsoft.CodeAnalysis{part}.dll" for part in ("", ".CSharp")
    ]
    maker = compile_sample(
        "dotnet", PROGRAMS / "EditMaker.cs", *(f"-reference:{path}" for path in compiler)
    )
    for path in (maker, maker.with_suffix(".runtimeconfig.json"), *compiler):
        shutil.copy(path, folder)
    plain = {
        "loaded": "public static object Added, Unused;"
        " public static Box Struct; public static long Number;",
        "late": "public static object Added;",
    }
    run = "Loaded.Added = new Added(); Loaded.Struct.Inner = new Boxed(); Loaded.Number = 1;"
    sources = [
        edited_source(),
        edited_source(**plain, run=f"{run} NotYetLoaded.Added = new Late();"),
        edited_source(
            **plain,
            generic="public static object Added;",
            run="Generic<int>.Added = new InGeneric();",
        ),
    ]
    command = [
        program("dotnet"),
        folder / maker.name,
        folder,
        sdk / "ref/netstandard.dll",
        *sources,
    ]
    subprocess.run(
        command, check=True, timeout=PATIENCE, env={**os.environ, **runtime_environment("dotnet")}
    )
    return folder


@pytest.mark.parametrize("runtime", EVERY_VERSION)
def test_statics_that_hot_reload_added_are_found_or_noted(heapdb, target, edits, runtime):
    process = target(
        runtime,
        PROGRAMS / "Reloading.cs",
        args=[edits],
        env={"DOTNET_MODIFIABLE_ASSEMBLIES": "debug"},
    )
    assert process.ask("1") == "applied"
    collect(heapdb, process, "--full")
    query = "select name, class from roots join objects using (snapshot_id, object_id)"
    assert pairs(heapdb, f"{query} where name like '%Loaded.%'") == {
        ("Loaded.Old", "Old"),
        ("Loaded.Added", "Added"),
        ("Loaded.Struct", "Box"),
        ("NotYetLoaded.Added", "Late"),
    }
    assert note(heapdb) is None
    # Before .NET 8, a generic class cannot be edited.
    if runtime in SINCE_8:
        assert process.ask("2") == "applied"
        collect(heapdb, process, "--full")
        assert "hot reload added to a generic class" in note(heapdb, 2)
    assert process.finish() == 0


@pytest.mark.slow
@pytest.mark.parametrize("runtime", SINCE_8)
def test_a_dump_says_that_it_does_not_name_what_hot_reload_added(heapdb, target, edits, runtime):
    environment = {"DOTNET_MODIFIABLE_ASSEMBLIES": "debug"}
    process = target(runtime, PROGRAMS / "Reloading.cs", args=[edits], env=environment)
    assert process.ask("1") == "applied"
    heapdb("import", createdump(process, heapdb.folder / "dump"), "-o", FILE)
    assert "that hot reload added have no names" in note(heapdb)
    assert ("Loaded.Old",) in pairs(heapdb, "select name from roots")


def test_on_an_unknown_version_shared_code_is_named_through_the_api_alone(heapdb, spawn, target):
    # With tiers, the list's code could be replaced after the attach.
    environment = {**UNKNOWN_RUNTIME, "DOTNET_TieredCompilation": "0"}
    process = target("dotnet", "programs/Emitting.cs", env=environment)
    process.ask("keep 3")
    recorder = attach(
        heapdb, spawn, process, "--alloc", "--gc", file=FILE, warning="not been tried"
    )
    process.ask(GROW_A_LIST)
    stop(recorder)
    older = pairs(
        heapdb, "select name from methods where signature is null and name glob '*.Generic.List*'"
    )
    assert older
    assert [name for (name,) in older if "__Canon" in name] == []


@pytest.mark.parametrize(("runtime", "claimed"), [("dotnet", "8"), ("dotnet8", "11")])
def test_structures_that_are_not_as_expected_harm_nothing_and_give_no_wrong_root(
    heapdb, target, runtime, claimed
):
    process = target(runtime, AWKWARD, env={**MEDDLER, "MEDDLER_VERSION": claimed})
    collect(heapdb, process, "--strings", "--gc")
    assert "some statics were not found" in note(heapdb)
    assert [name for _, name, value in marks_by_static(heapdb) if name != value] == []
    assert heapdb.value(FILE, "select count(*) from roots where name = 'Awkward.Program.Kept'") == 1
    assert process.finish() == 0


SINGLE_FILE_PROJECT = f"""<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType>
    <TargetFramework>net10.0</TargetFramework>
    <AllowUnsafeBlocks>true</AllowUnsafeBlocks>
    <PublishSingleFile>true</PublishSingleFile>
    <SelfContained>true</SelfContained>
    <EnableSingleFileAnalyzer>false</EnableSingleFileAnalyzer>
    <DisableTransitiveFrameworkReferenceDownloads>true</DisableTransitiveFrameworkReferenceDownloads>
    <NuGetAudit>false</NuGetAudit>
  </PropertyGroup>
  <ItemGroup><Compile Include="{AWKWARD}" /></ItemGroup>
</Project>"""


def test_a_single_file_app_is_named_without_converting_its_metadata(heapdb, spawn):
    (heapdb.folder / "Awkward.csproj").write_text(SINGLE_FILE_PROJECT)
    publish = [
        program("dotnet"),
        "publish",
        "--use-current-runtime",
        "--disable-build-servers",
        "-o",
        "app",
    ]
    subprocess.run(publish, cwd=heapdb.folder, check=True, timeout=5 * PATIENCE)
    log = heapdb.folder / "conversions"
    environment = {**runtime_environment("dotnet"), **MEDDLER, "MEDDLER_LOG": str(log)}
    process = spawn([heapdb.folder / "app/Awkward", "emit nothing"], environment)
    assert process.read_line() == "ready"
    collect(heapdb, process, "--strings")
    assert log.read_text() == ""
    assert (
        heapdb.value(FILE, "select module from classes where class = 'Awkward.Mark'")
        == "Awkward.dll"
    )
    assert ("static", "Awkward.Threw.Shared", "Awkward.Threw.Shared") in marks_by_static(heapdb)
    assert note(heapdb) is None

"""The files and lines of allocation stacks, against the comments in tests/programs/Lines.cs."""

import os
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from coreclr import REUSING
from harness import PATIENCE
from profiling import FILE, attach, launch, stop
from runtimes import compile_sample, program, runtime_environment, source_path

LINES = "programs/Lines.cs"
PATH = str(source_path(LINES))
OPTIMISED = {"DOTNET_TieredCompilation": "0"}
ROUNDS = "run 20000"


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def read_marks():
    """For each class: the lines that may be given for it, and those that must be."""
    allowed, required = defaultdict(set), defaultdict(set)
    for number, text in enumerate(Path(PATH).read_text().splitlines(), 1):
        if mark := re.search(r"\S.* // (makes|may make): (.*)", text):
            for name in mark[2].split():
                allowed[name].add((PATH, number))
                if mark[1] == "makes":
                    required[name].add((PATH, number))
    for marks in allowed, required:
        marks["Elsewhere"].add(("/views/Größe.cshtml", 70000))
    return allowed, required


def line_with(code):
    lines = Path(PATH).read_text().splitlines()
    [number] = [number for number, text in enumerate(lines, 1) if code in text]
    return number


ALLOWED, REQUIRED = read_marks()
LOOPED = {"InLoop", "AlsoInLoop"}
UNLOOPED = ALLOWED.keys() - LOOPED
# The JIT of .NET 6 leaves its copy of a `finally` out of the map.
AROUND_FINALLY = {"Last", "Locked[]"}
# Their lines are found by following the jumps of CoreCLR's code.
UNMAPPED = {name for name, lines in ALLOWED.items() if (PATH, line_with("new T[")) in lines}
# These lines are in methods that the optimiser inlines.
INLINED = {(PATH, line_with(code)) for code in ["new Inlined(", "new Cold(", "new Returned["]}


def lines_by_class(heapdb):
    """What the frames of each of the program's classes say, apart from those of Main."""
    found = defaultdict(set)
    for row in heapdb.sql(
        FILE,
        "SELECT DISTINCT class, file, line FROM allocation_samples JOIN classes USING (class_id)"
        " JOIN frames USING (stack_id) JOIN methods USING (method_id)"
        " WHERE class LIKE 'Lines.%' AND name LIKE 'Lines.%' AND name <> 'Lines.Program.Main'",
    ):
        name = row["class"].removeprefix("Lines.")
        if name in ALLOWED:
            found[name] |= {(row["file"], row["line"])} - {(None, None)}
    return found


def check_lines(heapdb, classes=UNLOOPED):
    found = lines_by_class(heapdb)
    wrong = {name: lines - ALLOWED[name] for name, lines in found.items()}
    assert {name: lines for name, lines in wrong.items() if lines} == {}
    lacking = {name: REQUIRED[name] - INLINED - found[name] for name in classes}
    assert {name: lines for name, lines in lacking.items() if lines} == {}
    return found


def record(heapdb, *command, env=None):
    """Returns what the recorder said."""
    arguments = ["record", "-o", FILE, "--alloc", "--", *command]
    environment = {**runtime_environment("dotnet"), **(env or {})}
    return heapdb(*arguments, input=ROUNDS + "\n", env=environment).stderr


def copy_program(heapdb, *flags):
    shutil.copytree(compile_sample("dotnet", LINES, *flags).parent, heapdb.folder / "app")
    return heapdb.folder / "app/Lines.dll"


def check_no_lines(heapdb):
    assert heapdb.value(FILE, "SELECT count(file) + count(line) FROM frames") == 0
    query = "SELECT group_concat(method) FROM allocations WHERE class = 'Lines.First'"
    assert heapdb.value(FILE, query) == "Lines.Program.Plain"


MORE_RUNTIMES = ["dotnet11", "dotnet9", "dotnet7", "dotnet6"]


@pytest.mark.parametrize("runtime", ["dotnet", *slow("dotnet8", *MORE_RUNTIMES)])
def test_a_launched_program_has_lines_in_each_tier(heapdb, runtime):
    launch(heapdb, runtime, [LINES], ["--alloc"], ["loop 50000", ROUNDS])
    # .NET 6 optimises a method with a loop at once.
    check_lines(heapdb, ALLOWED.keys() - {"Locked[]"} if runtime == "dotnet6" else ALLOWED)


@pytest.mark.parametrize("runtime", ["dotnet", "dotnet8", *slow(*MORE_RUNTIMES)])
def test_optimised_code_from_before_the_attach_has_lines(heapdb, spawn, target, runtime):
    process = target(runtime, LINES, env=OPTIMISED)
    assert process.ask("run 20") == "done"
    recorder = attach(heapdb, spawn, process, "--alloc")
    assert process.ask(ROUNDS) == "done"
    stop(recorder)
    found = check_lines(heapdb, UNLOOPED - AROUND_FINALLY if runtime == "dotnet6" else UNLOOPED)
    assert not found["Inlined"] & INLINED, "an inlined method should give its call site"
    line = line_with("Keep(Call())")
    stacks = ["allocs", FILE, "--by", "stack", "--class", "Lines.Called"]
    assert f"    at Lines.Program.Plain (Lines.cs:{line})\n" in heapdb(*stacks).stdout
    [row] = heapdb.rows(*stacks)
    assert row["stack"].splitlines()[:2] == ["Lines.Program.Call", "Lines.Program.Plain"]


def test_code_that_was_replaced_on_the_stack_has_lines(heapdb):
    launch(heapdb, "dotnet", [LINES], ["--alloc"], ["loop 200000"])
    check_lines(heapdb, LOOPED)
    query = (
        "SELECT count(*) FROM code_ranges JOIN methods USING (method_id) WHERE name LIKE '%.Loop'"
    )
    assert heapdb.value(FILE, query) == 2
    placed = heapdb.value(
        FILE,
        "SELECT total(bytes * (line NOT NULL)) / total(bytes) FROM allocation_samples"
        " JOIN classes USING (class_id) JOIN frames USING (stack_id)"
        " WHERE depth = 0 AND class LIKE 'Lines.%InLoop'",
    )
    assert placed == 1


@pytest.mark.parametrize("option", ["--rundown=end", *slow("--rundown=start", "--alloc=exact")])
def test_other_modes_have_lines(heapdb, spawn, target, option):
    if option == "--alloc=exact":
        launch(heapdb, "dotnet", [LINES], [option], ["run 32"])
    else:
        process = target("dotnet", LINES, env=OPTIMISED)
        assert process.ask("run 20") == "done"
        recorder = attach(heapdb, spawn, process, "--alloc", *option.split("="))
        assert process.ask(ROUNDS) == "done"
        stop(recorder)
    check_lines(heapdb)


@pytest.mark.slow
def test_a_runtime_without_its_debugger_never_gives_a_wrong_line(heapdb):
    environment = {**OPTIMISED, "DOTNET_EnableDiagnostics_Debugger": "0"}
    launch(heapdb, "dotnet", [LINES], ["--alloc"], [ROUNDS], env=environment)
    check_lines(heapdb, ["InLambda"])


@pytest.mark.parametrize("flag", ["-debug:embedded", *slow("-optimize-")])
def test_other_builds_have_lines(heapdb, flag):
    launch(heapdb, "dotnet", [LINES, flag], ["--alloc"], [ROUNDS])
    check_lines(heapdb)


def remove(pdb):
    pdb.unlink()


def make_fifo(pdb):
    pdb.unlink()
    os.mkfifo(pdb)


def take_from_other_build(pdb):
    shutil.copy(compile_sample("dotnet", LINES, "-optimize-").with_suffix(".pdb"), pdb)


def change_file_name(pdb):
    pdb.write_bytes(pdb.read_bytes().replace(b"Lines.cs", b"Lanes.cs"))


@pytest.mark.parametrize(
    ("spoil", "warning"),
    [
        (remove, None),
        (make_fifo, None),
        (take_from_other_build, "its PDB is from another build"),
        (change_file_name, "its PDB is damaged"),
    ],
)
def test_a_bad_pdb_gives_the_method_alone(heapdb, spoil, warning):
    assembly = copy_program(heapdb)
    spoil(assembly.with_suffix(".pdb"))
    said = record(heapdb, program("dotnet"), assembly)
    assert said.count(warning or "get no lines") == bool(warning)
    check_no_lines(heapdb)


def test_a_build_that_replaced_the_loaded_one_is_not_believed(heapdb, spawn):
    assembly = copy_program(heapdb)
    process = spawn([program("dotnet"), assembly], runtime_environment("dotnet"))
    assert process.read_line() == "ready"
    other = compile_sample("dotnet", LINES, "-optimize-")
    for suffix in ".dll", ".pdb":
        assembly.with_suffix(suffix).unlink()
        shutil.copy(other.with_suffix(suffix), assembly.parent)
    recorder = attach(heapdb, spawn, process, "--alloc")
    assert process.ask(ROUNDS) == "done"
    assert "no longer the one that was loaded" in recorder.read_line()
    stop(recorder)
    check_no_lines(heapdb)


@pytest.mark.slow
def test_code_that_takes_the_address_of_unloaded_code_has_its_own_lines(heapdb):
    """Two builds differ only in their line numbers, and in the length of their arrays."""
    plugins = []
    for line in 100, 200:
        source = heapdb.folder / "Make.cs"
        source.write_text(
            "\n" * (line - 1) + "public class Make { static Make[] kept; public static void Many()"
            f" {{ for (int i = 0; i < 100; i++) kept = new Make[{line * 1000}]; }} }}"
        )
        plugins.append(str(compile_sample.__wrapped__("dotnet", source, "-target:library")))
    launch(heapdb, "dotnet", ["programs/Reloader.cs"], ["--alloc"], plugins * 3, **REUSING)
    made = heapdb.sql(
        FILE,
        "SELECT DISTINCT round(bytes / 800000.0 / count) AS hundreds, line FROM allocation_samples"
        " JOIN frames USING (stack_id) JOIN methods USING (method_id)"
        " WHERE name = 'Make.Many' AND depth = 0 AND line NOT NULL ORDER BY 2",
    )
    assert made == [{"hundreds": 1, "line": 100}, {"hundreds": 2, "line": 200}]
    reused = (
        "SELECT count(*) - count(DISTINCT start) FROM code_ranges JOIN methods USING (method_id)"
    )
    assert heapdb.value(FILE, reused + " WHERE name = 'Make.Many'") > 0


def test_files_are_those_of_the_targets_own_mounts(heapdb, spawn):
    """The PDB is reached by an absolute link, which must not lead into the recorder's files."""
    assembly = copy_program(heapdb)
    inner = heapdb.folder / "inner"
    inner.mkdir()
    script = """mount -t tmpfs none "$1" && cp app/* "$1" && mv "$1/Lines.pdb" "$1/real" &&
        ln -s "$1/real" "$1/Lines.pdb" && exec "$2" "$1/$3" """
    command = ["unshare", "-rm", "sh", "-c", script, "sh", inner, program("dotnet"), assembly.name]
    process = spawn(command, runtime_environment("dotnet"))
    assert process.read_line() == "ready"
    assert not list(inner.iterdir())
    recorder = attach(heapdb, spawn, process, "--alloc")
    assert process.ask(ROUNDS) == "done"
    stop(recorder)
    check_lines(heapdb)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        ["PublishReadyToRun=true", "SelfContained=false"],
        ["PublishSingleFile=true", "SelfContained=true"],
        [
            "PublishSingleFile=true",
            "SelfContained=true",
            "EnableCompressionInSingleFile=true",
            "DebugType=embedded",
        ],
    ],
    ids=["ready-to-run", "single-file", "compressed"],
)
def test_a_published_program_has_lines(heapdb, settings):
    (heapdb.folder / "Lines.csproj").write_text(
        f"""<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
        <OutputType>Exe</OutputType><TargetFramework>net10.0</TargetFramework>
        <AllowUnsafeBlocks>true</AllowUnsafeBlocks><NuGetAudit>false</NuGetAudit>
        <EnableSingleFileAnalyzer>false</EnableSingleFileAnalyzer>
        <DisableTransitiveFrameworkReferenceDownloads>true</DisableTransitiveFrameworkReferenceDownloads>
        </PropertyGroup><ItemGroup><Compile Include="{PATH}" /></ItemGroup></Project>"""
    )
    publish = [program("dotnet"), "publish", "--use-current-runtime", "--disable-build-servers"]
    options = ["-o", "app", *(f"-p:{setting}" for setting in settings)]
    subprocess.run([*publish, *options], cwd=heapdb.folder, check=True, timeout=5 * PATIENCE)
    if "PublishReadyToRun=true" in settings:
        record(heapdb, program("dotnet"), "app/Lines.dll", env=OPTIMISED)
        kinds = (
            "SELECT kind FROM code_ranges JOIN methods USING (method_id) WHERE name LIKE '%.Plain'"
        )
        assert heapdb.sql(FILE, kinds) == [{"kind": "precompiled"}]
    else:
        record(heapdb, "app/Lines")
    check_lines(heapdb)


@pytest.mark.parametrize("runtime", ["mono", *slow("mono612")])
def test_mono_has_lines_under_debug(heapdb, runtime):
    """Mono's own compiler writes no portable PDB, so that of .NET compiles against its library."""
    sdks = subprocess.check_output([program("dotnet"), "--list-sdks"], text=True)
    version, folder = re.findall(r"(\S+) \[(.*)\]", sdks)[-1]
    library = Path(program(runtime)).resolve().parents[1] / "lib/mono/4.5/mscorlib.dll"
    compiler = [program("dotnet"), "exec", f"{folder}/{version}/Roslyn/bincore/csc.dll"]
    options = [
        "-nologo",
        "-warn:0",
        "-optimize+",
        "-unsafe",
        "-nostdlib",
        "-debug:portable",
        f"-r:{library}",
    ]
    subprocess.run([*compiler, *options, "-out:Lines.exe", PATH], cwd=heapdb.folder, check=True)
    command = [program(runtime), "--debug", "Lines.exe"]
    record(heapdb, *command, env=runtime_environment(runtime))
    check_lines(heapdb, UNLOOPED - UNMAPPED - {"InGeneric"})

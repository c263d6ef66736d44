"""The heaps that are measured, and the builds of heapdb that look at them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import Cost, compile_sample, harness, program, run, run_against, runtime_environment

# Each shape, and the classes that `paths` is asked for.
SHAPES = {
    "linked": "BigHeap.*",
    "dictionary": "BigHeap.*",
    "classes": "Kinds.Kind7",
    "compiler": "Microsoft.CodeAnalysis.CSharp.Syntax.IdentifierNameSyntax",
}
# What each adds to a heap's name.
RUNTIMES = {"dotnet": "", "dotnet11": ", .NET 11", "dotnet8": ", .NET 8", "server": ", Server GC"}
COMPILER_LIBRARIES = ["Microsoft.CodeAnalysis.dll", "Microsoft.CodeAnalysis.CSharp.dll"]


def compile_with_compiler(runtime: str) -> Path:
    sdks = Path(program("dotnet")).resolve().parent.glob("sdk/*/Roslyn/bincore")
    newest = max(sdks, key=lambda folder: int(folder.parts[-3].split(".")[0]))
    flags = [f"-reference:{newest / name}" for name in COMPILER_LIBRARIES]
    # The warning is that the libraries were built for an older .NET than `runtime`.
    flags += ["-define:COMPILER", "-nowarn:1701"]
    assembly = compile_sample(runtime, "programs/BigHeap.cs", "programs/Compiler.cs", *flags)
    for name in COMPILER_LIBRARIES:
        shutil.copy(newest / name, assembly.parent)
    return assembly


@dataclass
class Heap:
    shape: str
    millions: float
    runtime: str

    @property
    def name(self) -> str:
        return f"{self.shape} {self.millions:g}M{RUNTIMES[self.runtime]}"

    @property
    def can_run(self) -> bool:
        """The SDK's compiler needs the SDK's version of .NET, or a later one."""
        return (self.shape, self.runtime) != ("compiler", "dotnet8")

    @property
    def has_floor(self) -> bool:
        """.NET 8 has no call that walks the heap outside a collection."""
        return self.runtime != "dotnet8"

    @contextmanager
    def started(self, folder: Path) -> Iterator[harness.Process]:
        is_server = self.runtime == "server"
        runtime = "dotnet" if is_server else self.runtime
        if self.shape == "compiler":
            assembly = compile_with_compiler(runtime)
        else:
            assembly = compile_sample(runtime, "programs/BigHeap.cs")
        variables = runtime_environment(runtime) | (harness.SERVER_GC if is_server else {})
        command = [program(runtime), assembly, self.shape, round(self.millions * 10**6)]
        target = harness.Process(command, os.environ | variables, folder)
        try:
            assert target.read_line() == "ready"
            yield target
        finally:
            target.kill()


@dataclass
class Side:
    """A build, and the folder of its files and its cache."""

    build: Path
    folder: Path

    def __post_init__(self) -> None:
        self.folder.mkdir()

    def ask(self, *arguments: object) -> Cost:
        return run([self.build / "heapdb", *arguments], self.folder)

    def last_output(self) -> str:
        return (self.folder / "output").read_text()

    def last_snapshot(self, file: str, columns: str) -> list[str]:
        query = f"SELECT {columns} FROM snapshots ORDER BY snapshot_id"
        self.ask("sql", "--format", "csv", file, query)
        return self.last_output().splitlines()[-1].split(",")

    def counts(self, file: str) -> tuple[int, int]:
        """The objects and references of the file's last snapshot."""
        objects, references = self.last_snapshot(file, "object_count, ref_count")
        return int(objects), int(references)

    def collect(self, target: harness.Process, file: str, *options: str, **variables: str) -> Cost:
        """Into a new file."""
        (self.folder / file).unlink(missing_ok=True)
        command = [self.build / "heapdb", "collect", "-p", target.pid, "--max-pause", "1h"]
        return run_against(target, [*command, "-o", file, *options], self.folder, **variables)

    def forget_analyses(self) -> None:
        shutil.rmtree(self.folder / "cache", ignore_errors=True)

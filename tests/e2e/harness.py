"""Running heapdb, and the processes that it looks at."""
import json
import os
import queue
import shutil
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from runtimes import BUILD

HEAPDB = BUILD / "heapdb"
PATIENCE = 120  # seconds; it only keeps a hang from stopping the whole run

READ_CALL = {"x86_64": "0", "aarch64": "63"}[os.uname().machine]
SERVER_GC = {"DOTNET_gcServer": "1", "DOTNET_GCHeapCount": "2", "DOTNET_GCDynamicAdaptationMode": "0"}


def wait_until(condition, what):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


def read_if_there(path):
    try:
        return path.read_text()
    except OSError:
        return ""


def open_files(pid):
    """What each descriptor leads to. One may be closed while they are listed."""
    files = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            files[int(link.name)] = os.readlink(link)
    return files


def holds_socket(pid, name):
    """Whether it has a Unix socket with this text in its name."""
    held = set(open_files(pid).values())
    rows = map(str.split, Path(f"/proc/{pid}/net/unix").read_text().splitlines())
    return any(name in row[-1] and f"socket:[{row[6]}]" in held for row in rows)


class Heapdb:
    """Runs the real binary in a test's own folder, with its own cache."""

    def __init__(self, folder):
        self.folder = folder
        self.program = HEAPDB
        self.environment = {**os.environ, "XDG_CACHE_HOME": str(folder / "cache")}

    def install_with_agent(self, agent):
        """From now on runs a copy of heapdb that has this library for its CoreCLR agent."""
        for source, copy in ((HEAPDB, "bin/heapdb"), (agent, "lib/heapdb/libheapdb-coreclr.so")):
            (self.folder / copy).parent.mkdir(parents=True)
            shutil.copy(source, self.folder / copy)
        self.program = self.folder / "bin/heapdb"

    def __call__(self, *arguments, status=0, env=None, **options):
        """Checks the exit status, unless that is None."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options.setdefault("timeout", PATIENCE)
        result = subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env={**self.environment, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            **options,
        )
        assert status in (None, result.returncode), f"{arguments}: {result.returncode}: {result.stderr}"
        return result

    def rows(self, command, *arguments, **options):
        return json.loads(self(command, "--format", "json", *arguments, **options).stdout)

    def sql(self, file, query):
        return self.rows("sql", file, query)

    def value(self, file, query):
        (row,) = self.sql(file, query)
        (value,) = row.values()
        return value

    def error(self, *arguments, status=1, **options):
        """The one line that a refused command prints."""
        (line,) = self(*arguments, status=status, **options).stderr.splitlines()
        return line


def may_see_calls(pid):
    """It takes the right to trace the process."""
    return bool(read_if_there(Path(f"/proc/{pid}/syscall")))


class Process:
    """A process of our own that is spoken to in lines."""

    def __init__(self, command, environment, folder, **options):
        self.popen = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            **options,
        )
        self.pid = self.popen.pid
        self.lines = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.popen.stdout:
            self.lines.put(line.rstrip("\n"))
        self.lines.put(None)

    def read_line(self):
        line = self.lines.get(timeout=PATIENCE)
        assert line is not None, f"the process ended with status {self.popen.wait()}"
        return line

    def tell(self, line):
        self.popen.stdin.write(line + "\n")
        self.popen.stdin.flush()

    def ask(self, line):
        self.tell(line)
        return self.read_line()

    def wait_until_ready(self):
        """After its line "ready", a program still allocates and loads code to read its first line."""
        assert self.read_line() == "ready"
        pipe = open_files(os.getpid())[self.popen.stdin.fileno()]

        def is_reading():
            reads = [[READ_CALL, hex(fd)] for fd, file in open_files(self.pid).items() if file == pipe]
            threads = Path(f"/proc/{self.pid}/task").iterdir()
            return any(read_if_there(thread / "syscall").split()[:2] in reads for thread in threads)

        if may_see_calls(self.pid):
            wait_until(is_reading, "the program to read its input")

    def is_alive(self):
        return self.popen.poll() is None

    def wait(self):
        return self.popen.wait(timeout=PATIENCE)

    def finish(self):
        """Closes its input, on which samples end, and returns its exit status."""
        self.popen.stdin.close()
        return self.wait()

    def kill(self):
        self.popen.kill()
        self.popen.wait()

"""A real terminal, tmux, whose screen tests can read."""
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import HEAPDB, read_if_there, wait_until
from runtimes import program


def is_asleep(pid):
    """With all its descendants."""
    return "(sleeping)" in read_if_there(Path(f"/proc/{pid}/status")) and all(
        map(is_asleep, read_if_there(Path(f"/proc/{pid}/task/{pid}/children")).split())
    )


class Terminal:
    def __init__(self, heapdb):
        self.folder = heapdb.folder
        self.private = tempfile.mkdtemp()  # a socket's path must be short
        self.environment = {
            "PATH": f"{HEAPDB.parent}:{heapdb.environment['PATH']}",
            "HOME": str(heapdb.folder),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/sh",
        }
        self.session = 0

    def tmux(self, *arguments, check=True):
        command = [program("tmux"), "-u", "-f", "/dev/null", "-S", f"{self.private}/socket", *arguments]
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, check=check, capture_output=True, encoding="utf-8"
        ).stdout

    def start(self, *command, width=80, env=None):
        """Runs the command on a new screen, which shows [exit STATUS] at its end."""
        self.session += 1
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        line = shlex.join(["env", *variables, *map(str, command)])
        script = f'trap : INT; {line}; echo "[exit $?]"; read -r line'
        self.tmux("new-session", "-d", "-s", f"s{self.session}", "-x", str(width), "-y", "200", script)

    def screen(self, *options):
        """Wrapped lines stay apart, and -e keeps the colours."""
        return self.tmux("capture-pane", "-p", "-t", f"s{self.session}:", *options).rstrip()

    def type(self, text):
        # A semicolon at an argument's end would be tmux's own, so the text goes as bytes.
        self.press("-H", *(f"{byte:02x}" for byte in text.encode()))

    def press(self, *keys):
        self.tmux("send-keys", "-t", f"s{self.session}:", *keys)

    def wait_for(self, text):
        wait_until(lambda: text in self.screen(), repr(text))
        return self.screen()

    def wait_for_end(self, text):
        """A prompt shows before the terminal's mode is set, so this also waits for the read."""
        wait_until(lambda: self.screen().endswith(text), f"{text!r} at the end")
        pid = int(self.tmux("display-message", "-p", "-t", f"s{self.session}:", "#{pane_pid}"))
        wait_until(lambda: is_asleep(pid), "the program to read")
        return self.screen()

    def run(self, *arguments, **options):
        """The lines that a successful heapdb command leaves on the screen."""
        self.start(HEAPDB, *arguments, **options)
        *lines, end = self.wait_for("[exit").splitlines()
        assert end == "[exit 0]", lines
        return lines


@pytest.fixture
def terminal(heapdb):
    terminal = Terminal(heapdb)
    yield terminal
    terminal.tmux("kill-server", check=False)
    shutil.rmtree(terminal.private)

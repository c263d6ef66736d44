"""A reader's shell, into which the guide's commands are typed, and judging what they print."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

from harness import read_if_there, wait_until
from runtimes import BUILD, SOURCE, missing, program, runtime_environment

ADDRESS = r"\b0x[0-9a-f]{9,}\b"
# What a reader copies from an answer into the next command: an address, or a pid of `heapdb ps`.
COPIED = re.compile(ADDRESS + r"|(?<= -p )\d+|\b\d+(?=  Shop )")
INTERRUPT = "^C"
LEFT_OUT = "..."
SHOP_IS_AT_WORK = "\n2000 orders\n"
UNTIL_SHOP_IS_GONE = "while heapdb ps --all | grep -q Shop; do sleep 0.02; done"

# What differs from one run to the next, and what stands for it. Lines of source are kept.
UNSTABLE = [
    (ADDRESS, "#"),
    (r"(?<![\w:.])[+-]?\d[\d,.:-]*(?<![,.:])(%| (B|[KMG]iB|[num]?s)\b|m \d+s|\b)", "#"),
    (r"#(, #)+( \(# of the # figures\))?", "#"),
    (r"-{3,}", "---"),
    (r"(?<=\S) +", " "),
    # A table's first column is as wide as its longest number.
    (r"^ +(?=#|---|bytes |pid )", ""),
    # A slow machine takes too few snapshots to leave out a warm-up.
    (r", and # more left out as a warm-up", ""),
    # Where chance gave a class no sample, another class stands in for it.
    (r"(allocated at .*\)), .*", r"\1"),
]


def stable_part(line):
    for pattern, replacement in UNSTABLE:
        line = re.sub(pattern, replacement, line)
    return line.rstrip()


def pair_up(shown, printed):
    """Each shown line with the printed one that it stands for, or with None. Order counts."""
    rest = iter(printed)
    return [
        (line, next((real for real in rest if stable_part(real) == stable_part(line)), None))
        for line in shown
        if line.strip() not in ("", LEFT_OUT)
    ]


def own_processes():
    """A wrapper under which `-n Shop` sees no other test's shop, and no job outlives the shell."""
    for user in ([], ["--map-root-user"]):
        wrapper = ["unshare", *user, "--pid", "--fork", "--kill-child", "--mount-proc"]
        if subprocess.run([*wrapper, "true"], capture_output=True, check=False).returncode == 0:
            return wrapper
    return missing("the right to make a PID namespace")


class Reader:
    """One bash with job control, in a folder that has what the guide uses of a built checkout."""

    def __init__(self, spawn, folder):
        shutil.copytree(
            SOURCE / "samples", folder / "samples", ignore=shutil.ignore_patterns("bin", "obj")
        )
        (folder / "samples/gate").chmod(0o755)  # a tarball's sources may be read-only
        for name in ("build", "tests", "tmp", "printed"):
            (folder / name).mkdir()
        (folder / "tests/programs").symlink_to(SOURCE / "tests/programs")
        self.folder = folder
        self.typed = 0
        self.real_values = {}
        program("dotnet")
        tools = f"{BUILD}:{Path(program('dotnet-dump')).parent}"
        variables = {
            **runtime_environment("dotnet"),
            # Sockets there are named by pid, and each namespace has the same pids.
            "TMPDIR": str(folder / "tmp"),
            # The pages show the methods that are left once the JIT has inlined the small ones.
            "DOTNET_TieredCompilation": "0",
        }
        self.bash = spawn([*own_processes(), "bash"], variables)
        self.bash.tell(f"set -m; ulimit -c 0; PATH={shlex.quote(tools)}:$PATH; status=0")

    def type(self, text, output):
        """Gives the exit status, which the next command sees as `$?`."""
        self.bash.tell(
            f"(exit $status); {{ {text}\n}} </dev/null >>{shlex.quote(str(output))} 2>&1"
        )
        return int(self.bash.ask("status=$?; echo $status"))

    def start_shop(self, text, output):
        """A reader takes a moment to type the next command. By then the shop is at work."""
        log = self.folder / "build/shop.log"
        log.unlink(missing_ok=True)
        status = self.type(text, output)
        wait_until(lambda: SHOP_IS_AT_WORK in read_if_there(log), f"orders from `{text}`")
        return status

    def interrupt(self, text, shown, output):
        """Presses Ctrl-C once the command has printed these lines."""

        def has_printed():
            return all(real for _, real in pair_up(shown, read_if_there(output).splitlines()))

        self.type(f"{text} &", output)
        wait_until(has_printed, f"`{text}` to print {shown}")
        return self.type("kill -INT $!; wait $!", output)

    def run(self, command):
        """Gives the command's exit status and the lines that it printed."""
        self.typed += 1
        output = self.folder / "printed" / str(self.typed)
        text = COPIED.sub(lambda shown: self.real_values[shown[0]], command.text)
        if text.endswith("&"):
            status = self.start_shop(text, output)
        elif INTERRUPT in command.shown:
            status = self.interrupt(text, command.shown[: command.shown.index(INTERRUPT)], output)
        else:
            status = self.type(text, output)
        if text.startswith("kill "):
            self.type("wait; " + UNTIL_SHOP_IS_GONE, output)
        return status, output.read_text().splitlines()

    def check(self, command, status, printed):
        """Also notes the real addresses and pids, for the commands that use the shown ones."""
        story = "\n".join([f"{command.page.name}: $ {command.text}", *printed])
        assert status == command.status, story
        shown = [line for line in command.shown if line != INTERRUPT]
        if command.text.startswith("heapdb allocs") and "--by stack" not in command.text:
            # Rows of about one size are ranked by chance.
            shown, printed = sorted(shown, key=stable_part), sorted(printed, key=stable_part)
        for line, real in pair_up(shown, printed):
            assert real, f"not printed, or not in this order: {line}\n{story}"
            self.real_values.update(zip(COPIED.findall(line), COPIED.findall(real), strict=False))

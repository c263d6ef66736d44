"""A reader's shell, into which the guide's commands are typed, and judging what they print."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

from harness import read_if_there, wait_until
from recorded import wait_for_rows
from runtimes import BUILD, SOURCE, missing, program, runtime_environment
from shop_work import ATTEMPTS, has_many_samples, shows_a_rise, shows_a_trend

ADDRESS = r"\b0x[0-9a-f]{9,}\b"
# What a reader copies from an answer into the next command: an address, or a pid of `heapdb ps`.
COPIED = re.compile(ADDRESS + r"|(?<= -p )\d+|\b\d+(?=  Shop )")
INTERRUPT = "^C"
LEFT_OUT = "..."
SHOP_IS_AT_WORK = "\n2000 orders\n"
UNTIL_SHOP_IS_GONE = "while heapdb ps --all | grep -q Shop; do sleep 0.02; done"
DURATION = re.compile(r"(?<=--duration )\d+(?=s)")
# The recordings that depend on how much the shop does meanwhile, and what each must hold.
TIMED = {
    "shop.heapdb": shows_a_trend,
    "night.heapdb": shows_a_rise,
    "churn.heapdb": has_many_samples,
}

# What differs from one run to the next, and what stands for it. Lines of source are kept.
UNSTABLE = [
    (ADDRESS, "#"),
    (r"(?<![\w:.])[+-]?\d[\d,.:-]*(?<![,.:])(%| (B|[KMG]iB|[num]?s)\b|m \d+s|h \d+m|\b)", "#"),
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

    def __init__(self, spawn, heapdb, temporary_folder):
        folder = heapdb.folder
        shutil.copytree(
            SOURCE / "samples", folder / "samples", ignore=shutil.ignore_patterns("bin", "obj")
        )
        (folder / "samples/gate").chmod(0o755)  # a tarball's sources may be read-only
        for name in ("build", "tests", "printed"):
            (folder / name).mkdir()
        (folder / "tests/programs").symlink_to(SOURCE / "tests/programs")
        self.folder = folder
        self.heapdb = heapdb
        self.typed = 0
        self.shop = None  # the command that started the latest one
        self.real_values = {}
        program("dotnet")
        tools = f"{BUILD}:{Path(program('dotnet-dump')).parent}"
        variables = {
            **runtime_environment("dotnet"),
            # Sockets there are named by pid, and each namespace has the same pids.
            "TMPDIR": temporary_folder,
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

    def stop_shop(self, text, output):
        status = self.type(text, output)
        self.type("wait; " + UNTIL_SHOP_IS_GONE, output)
        return status

    def interrupt(self, text, shown, output):
        """Presses Ctrl-C once it has printed these lines and stored the snapshots they announce."""

        def has_printed():
            return all(real for _, real in pair_up(shown, read_if_there(output).splitlines()))

        self.type(f"{text} &", output)
        wait_until(has_printed, f"`{text}` to print {shown}")
        announced = sum("full snapshot" in line for line in shown)
        wait_for_rows(self.recording_of(text), "SELECT 1 FROM snapshots WHERE is_full", announced)
        return self.type("kill -INT $!; wait $!", output)

    def recording_of(self, text):
        name = re.search(r" -o (\S+\.heapdb)", text)
        return name and self.folder / "build" / name[1]

    def run_once(self, text, shown=()):
        self.typed += 1
        output = self.folder / "printed" / str(self.typed)
        if text.endswith("&"):
            self.shop = text
            status = self.start_shop(text, output)
        elif INTERRUPT in shown:
            status = self.interrupt(text, shown[: shown.index(INTERRUPT)], output)
        elif text.startswith("kill "):
            status = self.stop_shop(text, output)
        else:
            status = self.type(text, output)
        return status, output.read_text().splitlines()

    def run(self, command):
        """Gives the command's exit status and the lines that it printed."""
        text = COPIED.sub(lambda shown: self.real_values[shown[0]], command.text)
        status, printed = self.run_once(text, command.shown)
        file = self.recording_of(text)
        if not file or file.name not in TIMED:
            return status, printed
        longer = DURATION.sub(lambda seconds: str(2 * int(seconds[0])), text)
        for _ in range(ATTEMPTS - 1):
            if status != 0 or TIMED[file.name](self.heapdb, file):
                break
            # A new shop, as the old one would reach its heap's limit.
            file.unlink()
            self.run_once("kill %shop")
            self.run_once(self.shop)
            status, printed = self.run_once(longer, command.shown)
        return status, printed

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

"""Reading the manual's Markdown: its pages, their code blocks, and the commands in those."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from runtimes import SOURCE

README = SOURCE / "README.md"
GUIDE = SOURCE / "doc/guide"
CODE_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass
class Command:
    page: Path
    text: str
    shown: list[str]  # the lines of output under it
    status: int = 0


def prose(page):
    return CODE_BLOCK.sub("", page.read_text())


def is_complete(text):
    """Whether a shell would run this, and not ask for another line."""
    parsed = subprocess.run(["bash", "-n"], input=text, text=True, capture_output=True, check=False)
    return parsed.returncode == 0 and not text.endswith("\\")


def commands_in(page):
    """Each line of an `sh` block, and each line after `$ ` in a `console` block."""
    commands = []
    for language, block in CODE_BLOCK.findall(page.read_text()):
        if language not in ("sh", "console"):
            assert language, f"{page.name} has a code block with no language:\n{block}"
            continue
        assert language == "sh" or block.startswith("$ "), f"output with no command:\n{block}"
        lines = iter(block.splitlines())
        for line in lines:
            if language == "console" and not line.startswith("$ "):
                commands[-1].shown.append(line)
            elif line:
                text = line.removeprefix("$ ")
                while not is_complete(text):
                    text += "\n" + next(lines)
                commands.append(Command(page, text, []))
    # A command has to succeed, unless the page goes on to show its status.
    for command, following in zip(commands, commands[1:], strict=False):
        if following.text == "echo $?":
            command.status = int(following.shown[0])
    return commands

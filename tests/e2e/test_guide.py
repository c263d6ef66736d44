"""The commands of the README and the guide, run as they are written.

Each must succeed, unless `echo $?` follows it. Each line of output that a page shows must be
printed, in that order, apart from its numbers. `^C` under a command interrupts it at that point.
"""

import re
import shlex
import tempfile

import pytest

from guide_shell import Reader
from manual import CODE_BLOCK, GUIDE, README, commands_in, prose
from runtimes import SOURCE

FIRST_PAGE = GUIDE / "find-a-leak.md"  # it sets up the shop, and makes shop.heapdb
FLEET = GUIDE / "fleet.md"  # test_fleet.py runs its commands, as they need a database server
PAGES = [FIRST_PAGE, *sorted(set(GUIDE.glob("*.md")) - {FIRST_PAGE, FLEET})]

# The commands that are not run here, each with its reason or the check that covers it.
NOT_RUN = {
    r"samples/demo .*": "test_demo.py",
    r"tests/run .*": "it runs this test",
    r"sudo apt-get install .*": "it changes the machine; the list is compared below",
    r"\./autogen\.sh|\./configure --prefix=\S+|make -j": "packaging/check",
    r"make (install|deb|relocatable|dist)": "packaging/check",
    r"sudo heapdb ps": "it needs a container; test_containers.py reaches one from the host",
    r"sudo heapdb diagnose -p \"\$\(docker .*": "it needs Docker",
    r"docker run .*|kubectl (debug|cp) .*": "packaging/check-sidecar makes the same namespaces",
    r"heapdb diagnose -p 1 .*": "it is typed in a pod; packaging/check-sidecar runs heapdb in one",
    r"mkdir rootfs && docker export .*": "it needs Docker",
    r"heapdb report core\.4211 --sysroot rootfs": "test_dumps.py reads a core with --sysroot",
}


def is_named(command, patterns=NOT_RUN):
    return any(re.fullmatch(pattern, command.text, re.DOTALL) for pattern in patterns)


def runnable(page):
    return [command for command in commands_in(page) if not is_named(command)]


@pytest.fixture
def short_folder():
    """A socket's path has at most 107 bytes, which one under `tmp_path` can pass."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield folder


def test_the_commands_print_what_the_pages_show(short_folder, spawn, heapdb):
    reader = Reader(spawn, heapdb, short_folder)
    results = {}
    for page in PAGES:
        for command in runnable(page):
            results[command.text] = reader.run(command)
            reader.check(command, *results[command.text])
    # The README starts no shop, so a command that the guide has too is judged by that run.
    for command in runnable(README):
        reader.check(command, *(results.get(command.text) or reader.run(command)))


@pytest.mark.slow
def test_each_usual_leak_reads_as_its_row_says(heapdb, target):
    section = prose(FIRST_PAGE).partition("| `shop` |")[2].partition("\n\n")[0]
    rows = re.findall(r"^\| `(.*?)` \|[^|`]*`(.*?)`", section, re.MULTILINE)
    cases = re.findall(r'case "(.*?)"', (SOURCE / "samples/Leaks.cs").read_text())
    assert sorted(kind for kind, _ in rows) == sorted(cases)
    for kind, text in rows:
        shop = target("dotnet", "Leaks.cs", args=[kind])
        for _ in range(3):
            shop.ask("work")
            heapdb("collect", "-p", shop.pid, "--full", "-o", f"{kind}.heapdb")
        assert text in heapdb("leaks", f"{kind}.heapdb").stdout


def test_each_exception_is_still_in_the_guide():
    commands = [command for page in [README, *PAGES] for command in commands_in(page)]
    assert [p for p in NOT_RUN if not any(is_named(command, [p]) for command in commands)] == []


def calls_of_heapdb(page):
    """The arguments of those that are not run: in named commands, in a sentence, or in YAML."""
    texts = [command.text for command in commands_in(page) if is_named(command)]
    for text in texts + re.findall(r"`([^`]+)`", prose(page)):
        if call := re.fullmatch(r"(?:sudo )?heapdb (.*?)(?: -- .*)?", text, re.DOTALL):
            yield shlex.split(re.sub(r"\$\(.*\)", "1", call[1]))  # it yields a pid
    for _, block in CODE_BLOCK.findall(page.read_text()):
        for items in re.findall(r"command: \[heapdb,([^]]*)\]", block):
            yield [item.strip() for item in items.split(",")]


def test_the_calls_that_are_not_run_have_real_options(heapdb):
    calls = [call for page in [README, *PAGES] for call in calls_of_heapdb(page)]
    calls += [shlex.split(c.text)[1:] for c in commands_in(FLEET) if c.text.startswith("heapdb ")]
    assert {"record", "diagnose", "report"} <= {call[0] for call in calls}
    for call in calls:
        # The options before --help are still read, with their values.
        assert heapdb(*call, "--help").stdout.startswith("Usage:"), call


def test_each_option_that_a_sentence_names_exists(heapdb):
    names = re.findall(r"^  (?!heapdb)([a-z]+)  ", heapdb("--help").stdout, re.MULTILINE)
    helps = "".join(heapdb(name, "--help").stdout for name in names)
    of_other_tools = {"--custom", "--cap-add", "--type"}
    known = {*re.findall(r"--[\w-]+", helps), *of_other_tools}
    # The options in install.md are those of configure.
    for page in {README, FLEET, *PAGES} - {GUIDE / "install.md"}:
        assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", prose(page))) <= known, page.name


def test_the_guide_installs_the_packages_that_the_scripts_do():
    script = (SOURCE / "packaging/setup.sh").read_text()
    listed = re.search(r'install_build_packages\(\) {\s+install_packages ([^"]*)"', script)[1]
    (command,) = (c for c in commands_in(GUIDE / "install.md") if "apt-get" in c.text)
    assert set(listed.split()) <= set(command.text.split())

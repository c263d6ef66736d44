"""Options, --help, the man page and shell completion."""
import re
import shlex
import subprocess

import pytest

from recordings import Recording
from runtimes import BUILD, program
from terminal import terminal  # noqa: F401


@pytest.fixture
def helps(heapdb):
    names = re.findall(r"^  (?!heapdb)([a-z]+)  ", heapdb("--help").stdout, re.M)
    assert {"collect", "report", "sql", "help"} <= set(names)
    return {name: heapdb(name, "--help").stdout for name in names}


@pytest.fixture
def installed(heapdb):
    """The root of a staged `make install`, of these files alone."""
    targets = ["install-man", "install-bashcompletionDATA", "install-zshcompletionDATA"]
    stage = heapdb.folder / "stage"
    subprocess.run(["make", "-s", "-C", BUILD, "-o", "heapdb", "-o", "Makefile", f"DESTDIR={stage}", *targets], check=True)
    return stage


def options_in(help):
    return re.findall(r"^  (?:-\w, |    )(--[\w-]+)", help, re.M)


def test_every_command_has_examples_that_parse(heapdb, helps):
    for name, help in helps.items():
        examples = help.partition("\nExamples:\n")[2].replace("\\\n", " ")
        assert f"heapdb {name}" in examples
        for line in re.findall(r"^  heapdb (.*)", examples, re.M):
            words = shlex.split(line, comments=True)
            end = next((i for i, word in enumerate(words) if word in ("--", "|", ">", "<", "&", "&&")), len(words))
            assert heapdb(*words[:end], "--help").stdout.startswith("Usage:")


def test_the_version_and_a_bare_call(heapdb):
    assert re.fullmatch(r"heapdb \d+\.\d+\.\d+\n", heapdb("--version").stdout)
    assert "Usage:" in heapdb(status=2).stderr
    assert heapdb("help", "diff").stdout == heapdb("diff", "-h").stdout


@pytest.mark.parametrize("words, message", [
    ("reprot f", "did you mean 'report'?"),
    ("timelines f", "did you mean 'timeline'?"),
    ("gcroot f", "did you mean 'paths'?"),
    ("xyzzy", "'heapdb --help' lists"),
    ("report f --fromat csv", "did you mean '--format'?"),
    ("report f -top 3", "did you mean '--top'?"),
    ("report f -z", "see 'heapdb report --help'"),
    ("report f --format xml", "use table|csv|json"),
    ("report f --top many", "--top: 'many' is not a count"),
    ("report f --top", "--top needs a value"),
    ("diff f --retained=yes", "takes no value"),
    ("diff f --s x", "ambiguous"),
    ("report", "an argument is missing"),
    ("report a b", "unexpected argument 'b'"),
])
def test_wrong_usage_gets_one_line_and_status_2(heapdb, words, message):
    assert message in heapdb.error(*words.split(), status=2)


def test_options_are_read_in_gnu_style(heapdb):
    with Recording(heapdb.folder / "f") as recording:
        recording.snapshot({"A": (1, 8)})
    expected = heapdb("timeline", "f", "--format", "csv", "--pid", 4211).stdout
    for words in ["--form=csv -p4211 f", "-p 1 --format json f --format=csv -p 4211", "--format csv -- f"]:
        assert heapdb("timeline", *words.split()).stdout == expected


def test_the_man_page_has_every_command_and_option(installed, helps):
    (page,) = installed.rglob("man1/heapdb.1")
    result = subprocess.run(
        [program("man"), "--warnings", "-l", page], capture_output=True, encoding="utf-8", check=True,
        env={"PATH": "/usr/bin:/bin", "MANWIDTH": "200", "LC_ALL": "C.UTF-8"},
    )
    assert result.stderr == ""
    sections = dict(re.findall(r"^   (\w+)\n((?:(?:    .*)?\n)+)", result.stdout, re.M))
    for name, help in helps.items():
        assert all(option in sections[name] for option in options_in(help)[:-1])
        assert help.splitlines()[-1].strip() in sections[name]


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_real_shell_completes_commands_options_values_and_files(heapdb, installed, terminal, helps, shell):
    (heapdb.folder / "my shop.heapdb").touch()
    if shell == "bash":
        (script,) = installed.rglob("bash-completion/completions/heapdb")
        (heapdb.folder / ".bashrc").write_text(f"source {shlex.quote(str(script))}; PS1='ready> '\n")
    else:
        (script,) = installed.rglob("_heapdb")
        (heapdb.folder / ".zshrc").write_text(
            f"fpath+=({shlex.quote(str(script.parent))}); autoload compinit; compinit -u -D; bindkey -e; PS1='ready> '\n"
        )
    terminal.start(program(shell), *(["-d"] if shell == "zsh" else []), width=200)
    cases = {
        "timel\t": "timeline",
        "help rep\t": "help report",
        "report my\t--fo\t": "report my\\ shop.heapdb --format",
        "report --format j\t": "report --format json",
        "diff --format=c\t": "diff --format=csv",
        "collect -o my\t": "collect -o my\\ shop.heapdb",
        **{f"{name} --hel\t": f"{name} --help" for name in helps},
    }
    for typed, completed in cases.items():
        terminal.wait_for_end("ready>")
        terminal.type(f"heapdb {typed}")
        assert terminal.wait_for(f"ready> heapdb {completed}").count("\n") == 0
        terminal.press("C-u")

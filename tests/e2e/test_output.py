"""Text stays text, numbers stay numbers, and a failed write is noticed."""
import csv
import io
import os
import re
import signal
import subprocess
import unicodedata

import pytest

from harness import HEAPDB
from recordings import Recording
from runtimes import program
from terminal import terminal  # noqa: F401

FILE = "names.heapdb"
ORDINARY = ["Dictionary<String, Int32[,]>", 'say "hi"', "O'Brien; x", "Größe.漢字.😀", "back\\slash", "%s%n", " padded "]
CONTROLS = ["line\nbreak", "cr\rtab\t", "\x1b[2J\x1b]0;title\x07", "\x9b31m", "abc\u202efed\u2066", "\u2028"]
FORMULAS = ["=cmd|' /c calc'!A0", "+SUM(A1)", "-2+3", "@x", "\t=1", " =1", "'=1"]
INVALID = "bad\udcff\udcc0"
NAMES = [*ORDINARY, *CONTROLS, *FORMULAS, INVALID]
HUGE = 3 * 2**40 + 1
READERS = [("report", FILE, "--top", 0), ("diff", FILE), ("list", FILE), ("timeline", FILE), ("info", FILE),
           ("sql", FILE, "SELECT class, module FROM classes")]


@pytest.fixture
def names(heapdb):
    metadata = {"command_line": CONTROLS[2], CONTROLS[0]: CONTROLS[4], "=key": INVALID}
    with Recording(heapdb.folder / FILE, metadata=metadata) as recording:
        recording.snapshot({"A": (1, 8)}, label=CONTROLS[2])
        recording.snapshot({name: (2**33 + i, HUGE - i) for i, name in enumerate(NAMES)}, label=INVALID)


def raw(heapdb, *arguments, env=None):
    """Output as strict UTF-8, with no translation of line ends."""
    environment = {**heapdb.environment, **(env or {})}
    return subprocess.check_output([HEAPDB, *map(str, arguments)], cwd=heapdb.folder, env=environment).decode()


def csv_rows(heapdb, *arguments, **options):
    return list(csv.DictReader(io.StringIO(raw(heapdb, *arguments, "--format", "csv", **options), newline="")))


def hidden_in(text):
    return {c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Cf", "Zl", "Zp")}


def test_json_gives_names_and_large_numbers_back(heapdb, names):
    rows = heapdb.rows("report", FILE)
    assert [row["class"] for row in rows] == [*NAMES[:-1], "bad\\xff\\xc0"]
    assert (rows[1]["live_count"], rows[1]["live_bytes"]) == (2**33 + 1, HUGE - 1)


def test_csv_gives_names_back_and_disarms_formulas(heapdb, names):
    expected = [*ORDINARY, *CONTROLS, *("'" + formula for formula in FORMULAS), "bad\\xff\\xc0"]
    assert [row["class"] for row in csv_rows(heapdb, "report", FILE)] == expected
    assert csv_rows(heapdb, "diff", FILE)[-1]["bytes_delta"] == "-8"
    assert "'=key" in csv_rows(heapdb, "info", FILE)[0]


@pytest.mark.parametrize("command", READERS, ids=lambda command: command[0])
def test_no_output_steers_a_terminal(heapdb, names, command):
    assert not hidden_in(raw(heapdb, *command))
    assert not hidden_in(raw(heapdb, *command, "--format", "json"))
    assert len(csv_rows(heapdb, *command)) == len(heapdb.rows(*command)) > 0


def test_messages_and_csv_on_a_terminal_are_escaped_too(heapdb, names, terminal):
    assert "'\\x1b[2J\\n'" in heapdb.error("report", f"{FILE}@\x1b[2J\n")
    assert any("\\x1b[2J\\x1b]0;title\\x07" in line for line in terminal.run("report", FILE, "--format", "csv", width=200))


def test_a_german_locale_changes_no_number(heapdb, names):
    subprocess.run([program("localedef"), "-i", "de_DE", "-f", "ISO-8859-1", heapdb.folder / "de_DE"], check=True)
    german = {"LOCPATH": str(heapdb.folder), "LC_ALL": "de_DE"}
    assert subprocess.check_output([program("printf"), "%.1f", "1"], env=german) == b"1,0"
    row = csv_rows(heapdb, "report", FILE, env=german)[0]
    assert (row["class"], int(row["live_bytes"])) == (NAMES[0], HUGE)
    assert heapdb.rows("sql", FILE, "SELECT 1234.5 AS x", env=german) == [{"x": 1234.5}]
    assert raw(heapdb, "report", FILE, env=german) == raw(heapdb, "report", FILE, env={"LC_ALL": "C"})


@pytest.mark.parametrize("locale", ["C", "C.UTF-8", "xx_NOWHERE"])
@pytest.mark.parametrize("path", ["my größe@home/漢 字.heapdb", "file:a?mode=rw#%41", "-dash", "bad\udcff"])
def test_any_path_works_in_any_locale(heapdb, locale, path):
    (heapdb.folder / path).parent.mkdir(exist_ok=True)
    with Recording(heapdb.folder / path) as recording:
        recording.snapshot({"Größe": (1, 8)}, label="früh")
        recording.snapshot({"Größe": (3, 24)})
    rows = heapdb.rows("diff", "--class", "Gr?ße", "--", f"{path}@früh", path, env={"LC_ALL": locale})
    assert [row["count_delta"] for row in rows] == [2]


@pytest.mark.parametrize("width", [60, 80])
def test_a_table_fits_the_terminal_with_wide_and_combining_characters(heapdb, terminal, width):
    with Recording(heapdb.folder / FILE) as recording:
        recording.snapshot({"A": (1, 8)})
        recording.snapshot({"漢字" * 40 + "End1": (3, 24), "e\u0301" * 90 + "End2": (2, 16), "x" * 300 + "End3": (1, 8)})
    for command in ("report", "diff"):
        lines = terminal.run(command, FILE, width=width)
        rows = [line for line in lines if "…" in line]
        assert [row[-4:] for row in rows] == ["End1", "End2", "End3"]
        cells = [sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) == "W") for c in row) for row in rows]
        assert all(width - 1 <= count <= width for count in cells)
    assert "x" * 300 in heapdb("report", FILE).stdout


def test_colour_follows_the_terminal_and_no_color(heapdb, names, terminal):
    terminal.run("diff", FILE)
    assert re.search("\x1b\\[31m *\\+", terminal.screen("-e"))
    for env in ({"NO_COLOR": "1"}, {"TERM": "dumb"}):
        terminal.run("diff", FILE, env=env)
        assert "\x1b" not in terminal.screen("-e")


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_a_full_disk_is_a_failure(heapdb, names, format):
    for command in READERS:
        with open("/dev/full", "w") as full:
            words = [HEAPDB, *map(str, command), "--format", format]
            result = subprocess.run(words, cwd=heapdb.folder, stdout=full, stderr=subprocess.PIPE, encoding="utf-8")
        assert result.returncode == 1 and "cannot write the output" in result.stderr.splitlines()[-1], command


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_a_closed_pipe_quietly_ends_an_endless_query(heapdb, names, format):
    query = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    reader, writer = os.pipe()
    os.close(reader)
    words = [HEAPDB, "sql", FILE, query, "--format", format]
    result = subprocess.run(words, cwd=heapdb.folder, stdout=writer, stderr=subprocess.PIPE, timeout=120)
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")

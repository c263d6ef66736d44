"""The HTML page in real browsers: its figures against the command line's, and its use."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import pytest
from selenium.webdriver.common.keys import Keys

from browsers import Browser
from dumps import createdump
from harness import Heapdb, Process, wait_until
from recordings import START, Recording
from rooted import ROOTED
from runtimes import SOURCE, runtime_environment, sample_command
from test_diagnose import FILE, Watch
from test_dump_walk import Damaged

TICKET = "Desk.Ticket"
ALL_ROWS = 100_000
DIFF_KEYS = [f"{n}_{side}" for n in ("count", "bytes") for side in ("before", "after", "delta")]
CHECKS = Path(__file__).with_name("page_checks.js").read_text()


@pytest.fixture(scope="module")
def browsers(tmp_path_factory):
    """Starts each browser once, when it is first asked for."""
    started = {}

    def browser_named(name):
        if name not in started:
            started[name] = Browser(name, tmp_path_factory.mktemp(name))
        return started[name]

    yield browser_named
    for browser in started.values():
        browser.driver.quit()


@pytest.fixture
def chromium(browsers):
    return browsers("chromium")


@pytest.fixture(params=["chromium", "firefox"])
def browser(browsers, request):
    return browsers(request.param)


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A heapdb whose folder has what `diagnose --html` made of a leaking program."""
    heapdb, processes = Heapdb(tmp_path_factory.mktemp("desk")), []

    def spawn(command, **options):
        processes.append(Process(command, heapdb.environment, heapdb.folder, **options))
        return processes[-1]

    try:
        target = spawn(sample_command("dotnet", "programs/Investigated.cs"))
        target.wait_until_ready()
        watch = Watch(heapdb, spawn, target, "--duration", "24s", "--html", "page.html")
        watch.await_snapshots(4)
        heapdb.screen = watch.interrupt()
    finally:
        for process in processes:
            process.kill()
    heapdb.page = heapdb.folder / "page.html"
    heapdb.last = heapdb.value(FILE, "SELECT max(snapshot_id) FROM snapshots")
    return heapdb


def url(values):
    return "#" + urlencode(values)


def lines_of(text):
    return [line.strip().replace("`", "") for line in text.splitlines() if line.strip()]


def words_of(browser, selector):
    return browser.texts(f"{selector} :is(h3, .sentence, .printed)")


def run_shown_command(heapdb, browser, selector, *more):
    return heapdb(*shlex.split(browser.text(f"{selector} .command"))[1:], *more).stdout


def page_of(heapdb, *arguments):
    heapdb("html", *arguments, "-o", "other.html")
    return heapdb.folder / "other.html"


def test_it_opens_with_the_words_of_diagnose(desk, chromium):
    verdict = lines_of(desk.screen[desk.screen.index("Watched") : desk.screen.index("For more")])
    chromium.open(desk.page)
    assert chromium.each("section", "it.id")[0] == "verdict"
    assert words_of(chromium, "#verdict") == verdict
    assert verdict[2].startswith("1. static Desk.Program.Open keeps growing")

    printed = lines_of(run_shown_command(desk, chromium, "#leaks"))
    suspects = chromium.texts("#leaks :is(.suspect > details > summary, .sentence, .printed)")
    assert suspects == printed[printed.index(verdict[2]) :]

    # Only the title differs: how long it was watched is not in the file.
    first = re.search(r"For more: .* --from (\d+)", desk.screen)[1]
    chromium.open(page_of(desk, FILE, "--from", first))
    assert words_of(chromium, "#verdict")[1:] == verdict[1:]


def test_classes_and_diffs_equal_the_command_lines(desk, chromium):
    chromium.open(desk.page, url({"classes.at": 2, "classes.rows": ALL_ROWS}))
    keys = "live_count", "live_bytes", "reachable_bytes", "garbage_bytes"
    report = [[row["class"], *map(row.get, keys)] for row in desk.rows("report", f"{FILE}@2")]
    shown = [[row[0], *row[-4:]] for row in chromium.rows("#classes tbody tr")]
    assert sorted(shown) == sorted(report) and any(row[-1] for row in report)

    for before, after in (1, 3), (3, 1), (2, 2):
        operands = f"{FILE}@{before}", f"{FILE}@{after}"
        expected = [
            [row["class"], *(row[f"reachable_{key}"] for key in DIFF_KEYS)]
            for row in desk.rows("diff", *operands)
        ]
        view = {"diff.from": before, "diff.to": after, "diff.rows": ALL_ROWS}
        chromium.open(desk.page, url(view))
        *changed, _ = chromium.rows("#diff tbody tr")
        assert sorted(changed) == sorted(row for row in expected if row[3] or row[6])
        printed = [re.split("  +", line) for line in lines_of(desk("diff", *operands).stdout)]
        for selector, name in ("#diff .sum td", "unchanged class"), ("#diff tfoot td", "total of"):
            (cells,) = [cells for cells in printed if name in cells[-1]]
            label, *figures = chromium.texts(selector)
            assert [*figures, label.lower()] == cells
        chromium.find("#diff input").send_keys("desk.agent")
        assert ["Desk.Agent", 60006, 60006, 0, 1440144, 1440144, 0] in chromium.rows("#diff tr")


def printed_groups(text):
    """Of `heapdb paths`: the figures of each group, and its lines."""
    groups = re.findall(r"^(\d.*), (?:at|such as) .*\n((?:  .*\n)+)", text, re.M)
    return [[head, *lines_of(body.replace("; --full-paths", ""))] for head, body in groups]


@pytest.mark.parametrize("name", [TICKET, "Desk.Red", "System.String", "System.Byte[]"])
def test_a_class_has_the_holders_of_paths(desk, chromium, name):
    chromium.open(desk.page, url({"class": name}))
    parts = ":scope > summary > .figure, :scope > .path > li, :scope > p"
    shown = chromium.each(
        "#class .group > details", f"[...it.querySelectorAll('{parts}')].map(it => it.textContent)"
    )
    printed = run_shown_command(desk, chromium, "#class .holders")
    expected = printed_groups(printed)
    assert expected and [len(group) for group in shown] == [len(group) for group in expected]
    for line, other in zip(sum(shown, []), sum(expected, []), strict=True):
        # The terminal shortens what is wider than it.
        assert line == other or len(line) > 130
    assert chromium.text("#class .holders .note").startswith(lines_of(printed)[0].split(": ")[1])
    rests = re.findall(r"Not shown: (.*, in other groups)", printed)
    assert re.findall(r"room for (.*, in other groups)", chromium.text("#class .holders")) == rests


def test_a_class_has_its_history_and_its_allocations(desk, chromium):
    chromium.open(desk.page, url({"class": TICKET}))
    history = [
        [row["live_count"], row["live_bytes"], row["reachable_bytes"]]
        for id in range(1, desk.last + 1)
        for row in desk.rows("report", f"{FILE}@{id}", "--class", TICKET)
    ]
    assert [row[1:] for row in chromium.rows("#class .history tbody tr")] == history

    everything = desk.rows("allocs", FILE, "--class", TICKET)
    expected = [[row["method"], row["count"], row["bytes"]] for row in everything]
    assert expected and chromium.rows("#class .sites tbody tr") == expected

    chromium.open(desk.page, url({"class": "System.Byte[]"}))
    live = desk.rows("allocs", FILE, "--live", "--class", "System.Byte[]")
    keys = "count", "bytes", "samples", "age_ns"
    shown = [[row[0], *row[-4:]] for row in chromium.rows("#class .survivors tbody tr")]
    assert live and shown == [[row["method"], *map(row.get, keys)] for row in live]

    chromium.open(desk.page, url({"class": "Desk.Agent"}))
    assert "No sample fell" in chromium.text("#class .sites")


def test_memory_async_and_methods_equal_the_command_lines(desk, chromium):
    chromium.open(desk.page, url({"memory.from": 2, "allocations.methods.rows": ALL_ROWS}))
    parts = desk.rows("memory", f"{FILE}@2", f"{FILE}@{desk.last}")
    expected = [
        [p["part"], *(p[f"resident_bytes{end}"] for end in ("_before", "", "_delta"))]
        for p in parts
    ]
    shown = [[part, *figures] for part, _, *figures in chromium.rows("#memory tbody tr")]
    assert sorted(shown) == sorted(expected)

    printed = desk("async", FILE).stdout
    stacks = re.findall(r"^(\d.* waiting on .*): (.*B), .*\n((?:  .*\n)+)", printed, re.M)
    assert [head.split()[0] for head, _, _ in stacks] == ["20", "10"]
    summaries = [f"{head} in {lines_of(steps)[0]}{size}" for head, size, steps in stacks]
    assert chromium.texts("#async summary") == summaries
    assert chromium.texts("#async li") == [s for _, _, steps in stacks for s in lines_of(steps)]
    assert chromium.text("#async .note") == printed.splitlines()[0].replace(FILE, "")

    ranking = chromium.rows("#allocations h3:first-of-type + .table tbody tr")
    by_method = desk.rows("allocs", FILE, "--by", "method")
    own = {row["method"] or "(unknown)": row["bytes"] for row in by_method}
    assert {name: bytes for name, bytes, _ in ranking if bytes} == own
    below = desk.rows("allocs", FILE, "--method", "Desk.Program.Work")
    (work,) = [row for row in ranking if row[0] == "Desk.Program.Work"]
    assert work[2] == sum(row["bytes"] for row in below)


def test_the_icicle_has_the_rows_and_fields_of_retained(desk, chromium):
    chromium.open(desk.page, url({"retained.rows": ALL_ROWS}))
    reachable = sum(row["reachable_bytes"] for row in desk.rows("report", FILE))
    *holders, total = [row[-2] for row in chromium.rows("#retained :is(tbody, tfoot) tr")]
    assert sum(holders) == total == reachable
    widths = chromium.each("#retained .frame[style*='top: 22px']", "parseFloat(it.style.width)")
    assert sum(widths) == pytest.approx(100, abs=0.1)
    assert re.search(r"sums up [\d,]+ smaller holders: \d", chromium.text("#retained"))
    shared = re.findall(r"shared, under (\S+ \S+)", desk("retained", FILE, "--top", 50).stdout)
    marks = {row[0]: row[1] for row in chromium.rows("#retained tbody tr")}
    assert not marks["static Desk.Program.Open"] and marks["static Desk.Program.Mine"]
    assert "static Desk.Program.Mine" in shared
    chromium.click("#retained td button", "Desk.Program.Open")
    shown = []
    for _ in range(2):
        shown.append(chromium.texts("#retained tbody tr:first-child td"))
        chromium.click("#retained td button", "Zoom in")
    shown.append(chromium.texts("#retained tbody tr:first-child td"))
    printed = [re.split("  +", line) for line in lines_of(desk("retained", FILE).stdout)]
    first = next(at for at, row in enumerate(printed) if row[3:4] == ["static Desk.Program.Open"])
    for cells, (size, share, count, *_) in zip(shown, printed[first:], strict=False):
        assert cells[-4:-1] == [count, size, share]
    assert [cells[:2] for cells in shown[1:]] == [[TICKET, "[].value"], ["System.Byte[]", "Text"]]
    assert any(text.startswith("Text: ") for text in chromium.texts("#retained .frame"))


def test_a_class_opens_wherever_it_is_named(desk, chromium):
    chromium.open(desk.page)
    for section in "verdict", "leaks", "classes", "diff", "allocations", "retained":
        chromium.click(f"#{section} a.class", "Ticket")
        assert "Ticket" in chromium.text("dialog[open] h2")
        chromium.click("#class header button")
    chromium.click("#classes a.class", "Desk.Agent")
    chromium.click("#class .path a", "List<Agent>")
    assert chromium.text("#class h2") == "System.Collections.Generic.List<Desk.Agent>"
    chromium.travel(-1)
    assert chromium.text("dialog[open] h2") == "Desk.Agent"


def look(browser):
    """All that is in the page, and the state of its controls."""
    shown = ":is(main, dialog[open])"
    state = "`${it.value} ${it.open} ${it.ariaSort}`"
    controls = browser.each(f"{shown} :is(input, select, details, th)", state)
    return "\n".join(browser.texts(shown) + controls)


def test_the_url_holds_the_view_and_back_undoes_each_step(desk, browser, tmp_path):
    browser.open(desk.page)
    steps = [
        lambda: browser.find("#diff select").send_keys(Keys.DOWN),
        lambda: browser.click("#diff th button", "Objects after"),
        lambda: browser.find("#classes input").send_keys("desk"),
        lambda: browser.click("#retained td button", "Desk.Program.Open"),
        lambda: browser.click("#classes a", TICKET),
    ]
    looks = [look(browser)]
    for step in steps:
        step()
        assert look(browser) not in looks
        looks.append(look(browser))
    for earlier in reversed(looks[:-1]):
        browser.travel(-1)
        assert look(browser) == earlier
    browser.travel(len(steps))
    assert look(browser) == looks[-1]

    browser.click("#class summary", "Every step")
    last, fragment = look(browser), browser.fragment()
    (tmp_path / "elsewhere.html").write_text("<!DOCTYPE html>elsewhere")
    browser.driver.get((tmp_path / "elsewhere.html").as_uri())
    browser.driver.back()
    assert look(browser) == last
    browser.open(desk.page, fragment)
    assert look(browser) == last != looks[-1]

    browser.open(desk.page)
    browser.click("nav a", "Diff")
    browser.open(desk.page, browser.fragment())
    assert 0 <= browser.each("#diff", "it.getBoundingClientRect().top")[0] < 100


def test_a_damaged_url_gives_the_usual_view(desk, chromium):
    chromium.open(desk.page)
    usual = look(chromium)
    keys = "section diff.from diff.to diff.sort classes.at classes.rows retained.zoom leaks.1"
    for value in "%E0%A4%A", "-1", "1.5", "__proto__", "length", "9e99":
        chromium.open(desk.page, "#&=&" + "&".join(f"{key}={value}" for key in keys.split()))
        assert look(chromium) == usual
    chromium.open(desk.page, url({"class": "<img src=x>"}))
    assert "No snapshot on this page has" in chromium.text("#class") and not chromium.texts("img")


def test_the_keyboard_keeps_its_place(desk, browser):
    browser.open(desk.page)
    browser.press(*[Keys.TAB] * 7, Keys.ENTER, *[Keys.TAB] * 5)
    assert browser.focused() == ["diff", "Objects before"]
    for order in "descending", "ascending":
        browser.press(Keys.ENTER)
        assert browser.focused() == ["diff", "Objects before"]
        assert browser.run("return document.activeElement.parentNode.ariaSort") == order

    browser.focus("#classes .more")
    while browser.texts("#classes .more"):
        browser.press(Keys.ENTER)
        assert browser.focused()[0] == "classes"
    _, name = browser.focused()
    browser.press(Keys.ENTER)
    assert browser.focused() == ["class", name]
    browser.press(Keys.TAB, Keys.TAB, Keys.SPACE)
    assert browser.focused() == ["class", "As a table"] and "class.table" in browser.fragment()
    browser.press(Keys.ESCAPE)
    assert browser.focused() == ["classes", name] and "class=" not in browser.fragment()

    browser.open(desk.page, url({"section": "diff", "class": TICKET}))
    browser.press(Keys.ESCAPE)
    assert browser.focused() == ["diff", TICKET]

    browser.focus("#retained td button", "Desk.Program.Open")
    browser.press(Keys.ENTER)
    assert browser.focused() == ["retained", "static Program.Open"]
    browser.travel(-1)
    assert browser.focused()[0] == "retained"

    browser.focus("#allocations input")
    browser.press("keep")
    assert browser.each("#allocations input", "it === document.activeElement") == [True]
    browser.press("less")
    assert "No method on this page matches" in browser.text("#allocations .empty")


def test_no_number_is_cut_in_a_narrow_window(desk, browser):
    view = {"timeline.table": "open", "leaks.1": "open", "leaks.split": "open", "retained.zoom": 1}
    for width in 800, 640, 360:
        for more in {}, {"class": "System.Byte[]", "class.table": "open"}:
            browser.open_framed(desk.page, width, url(view | more))
            assert browser.run("return innerWidth") == width
            found = browser.run(f"{CHECKS}; return cutNumbers()")
            assert found["cut"] == [] and found["checked"] > 30


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(desk, browser, scheme):
    zoomed = {"retained.zoom": 1, "allocations.zoom": 2, "allocations.search": "work"}
    for view in {}, zoomed, {"class": TICKET}:
        browser.open_framed(desk.page, 1200, url(view), scheme)
        assert browser.run(f"return matchMedia('(prefers-color-scheme: {scheme})').matches")
        found = browser.run(f"{CHECKS}; return faintTexts(4.5)")
        assert found["faint"] == [] and found["checked"] > 30


def test_sizes_round_as_on_the_command_line_and_a_sort_outlasts_its_column(heapdb, chromium):
    sizes = [1023, 1280, 1792, 102_349, 102_350, 1_048_063, 1_048_064, 5 << 28]
    with Recording(heapdb.folder / "made.heapdb") as recording:
        recording.snapshot({f"C{size}": (1, size) for size in sizes})
        recording.snapshot({"Kept": (9, 900, 1, 10), "Freed": (1, 8, 5, 500)}, generation=2)
    chromium.open(page_of(heapdb, "made.heapdb"))
    chromium.click("#classes th button", "Freed size")
    assert chromium.texts("#classes tbody a") == ["Freed", "Kept"]
    chromium.find("#classes select").send_keys(Keys.UP)
    assert chromium.texts("#classes th[aria-sort]") == ["Freed size"]
    assert {row[-1] for row in chromium.rows("#classes tbody tr")} == {"\N{EN DASH}"}
    printed = re.findall(r" (\S+ \w*B) .* C\d+$", heapdb("report", "made.heapdb@1").stdout, re.M)
    assert chromium.texts("#classes tbody td:nth-child(4)") == printed and len(printed) == 8
    chromium.find("#classes select").send_keys(Keys.DOWN)
    assert chromium.texts("#classes tbody a") == ["Freed", "Kept"]
    chromium.find("#classes input").send_keys("absent")
    assert "No class" in chromium.text("#classes .empty") and not chromium.texts("#classes th")


def test_what_has_no_room_is_named_and_still_counts(heapdb, chromium):
    names = [f"Long{number}" + "<" * 400 for number in range(4000)]
    with Recording(heapdb.folder / "wide.heapdb") as recording:
        for turn in 1, 2:
            recording.snapshot({name: (turn, turn * (24 + at)) for at, name in enumerate(names)})
    page = page_of(heapdb, "wide.heapdb")
    assert page.stat().st_size < 5_000_000
    chromium.open(page)
    total = sum(range(24, 4024))
    assert chromium.rows("#diff tfoot tr") == [["Total", 4000, 8000, 4000, total, 2 * total, total]]
    chromium.find("#diff input").send_keys("Long0<")
    assert not chromium.texts("#diff td") and "passes over" in chromium.text("#diff .left-out")
    assert "Long0<" in run_shown_command(heapdb, chromium, "#diff .left-out")
    chromium.open(page, url({"class": names[0]}))
    assert "24 B" in run_shown_command(heapdb, chromium, "#class .history .left-out")


def test_each_kind_of_file_has_an_opening(desk, heapdb, chromium):
    desk("export", f"{FILE}@1", "--to", "gcdump", "-o", heapdb.folder / "one.gcdump")
    shutil.copy(SOURCE / "tests/formats/1.heapdb", heapdb.folder)
    with Recording(heapdb.folder / "censuses.heapdb") as recording:
        for turn in 1, 2, 3:
            recording.snapshot({"Shop.Order": (turn, turn << 20)})
    openings = {
        ("one.gcdump",): ("One snapshot cannot show growth", "Desk.Agent"),
        ("censuses.heapdb",): ("cannot tell growth from garbage", "Shop.Order"),
        ("1.heapdb@1",): ("One snapshot cannot show growth", "What is biggest"),
    }
    for arguments, texts in openings.items():
        chromium.open(page_of(heapdb, *arguments))
        assert all(text in chromium.text("#verdict") for text in texts), chromium.text("#verdict")
        chromium.click("#verdict a.class")
        assert re.search(r"\d objects?, ", chromium.text("dialog[open] .history"))


@pytest.mark.parametrize(
    "arguments, growth",
    [
        (["a/even.heapdb"], 19),
        (["a/even.heapdb", "--from", 3], 17),
        (["a/even.heapdb@2", "a/even.heapdb@9"], 7),
        (["a/even.heapdb@20", "b/even.heapdb"], 1),
    ],
)
def test_the_suspects_are_those_of_leaks_with_the_same_arguments(
    heapdb, chromium, arguments, growth
):
    for folder, turns in ("a", range(1, 21)), ("b", [21]):
        (heapdb.folder / folder).mkdir()
        with Recording(heapdb.folder / folder / "even.heapdb", start=START + turns[0]) as recording:
            for turn in turns:
                recording.snapshot({"Shop.Order": (turn, turn << 20)}, generation=2)
    printed = lines_of(heapdb("leaks", *arguments).stdout)
    chromium.open(page_of(heapdb, *arguments))
    assert f"+{growth}.0 MiB" in chromium.text("#verdict h3") in printed
    # Only files of one name are named with their folders.
    shutil.copy(heapdb.folder / "a/even.heapdb", heapdb.folder)
    again = lines_of(run_shown_command(heapdb, chromium, "#leaks"))
    assert again[1:] == printed[1:] and again[0].split(",")[0] == printed[0].split(",")[0]
    names = [row[0] for row in chromium.rows("#timeline tbody tr")]
    assert len(set(names)) == len(names) > 1


def messages_of(result):
    return [re.sub("^heapdb: (warning: )?", "", line) for line in result.stderr.splitlines()]


def test_allocations_have_the_warnings_of_allocs(heapdb, spawn, target, chromium):
    process = target("dotnet8", "programs/RegularArrays.cs")
    watch = Watch(heapdb, spawn, process, "--duration", "24s")
    watch.await_snapshots(2)
    wait_until(lambda: "skew" in heapdb("allocs", FILE).stderr, "enough samples")
    process.kill()
    watch.process.wait()
    chromium.open(page_of(heapdb, FILE), url({"class": "System.Byte[]"}))
    everything, live = heapdb("allocs", FILE), heapdb("allocs", FILE, "--live")
    assert "cut off" in everything.stderr and "skew" in live.stderr
    for part, result in ("#allocations", everything), (".sites", everything), (".survivors", live):
        assert chromium.texts(f"{part} .warning") == [f"Warning: {m}." for m in messages_of(result)]
    assert lines_of(everything.stdout)[-1] in chromium.text("#allocations")


def test_commands_on_a_merged_file_stay_with_the_pages_process(desk, heapdb, chromium):
    later = sample_command("dotnet", "programs/RegularArrays.cs")
    heapdb("record", "--alloc=exact", "-o", "later.heapdb", "--", *later, input="")
    heapdb("merge", desk.folder / FILE, "later.heapdb", "-o", "all.heapdb")
    chromium.open(page_of(heapdb, "all.heapdb", "--to", desk.last), url({"class": TICKET}))
    for part, alone in (
        ("#allocations", ["allocs", FILE, "--by", "stack"]),
        ("#class .history", ["timeline", FILE, "--class", TICKET]),
    ):
        printed = run_shown_command(heapdb, chromium, part, "--format", "csv")
        assert printed == desk(*alone, "--format", "csv").stdout


def test_holders_and_survivors_say_that_roots_are_missing(heapdb, spawn, chromium):
    program, *rest = sample_command("mono", "Leaks.cs")
    target = spawn([program, "--profile=heapdb:alloc", *rest, "churn"], runtime_environment("mono"))
    target.wait_until_ready()
    watch = Watch(heapdb, spawn, target, "--html", "page.html")
    watch.await_snapshots(1)
    for _ in range(20):
        target.ask("work")
    watch.interrupt()
    groups = heapdb.rows("paths", FILE, "--class", "*Exception", "--top", 0)
    unrooted = next(group["class"] for group in groups if not group["root_kind"])
    chromium.open(heapdb.folder / "page.html", url({"class": unrooted}))
    printed = lines_of(run_shown_command(heapdb, chromium, "#class .holders"))
    assert chromium.texts("#class .remark")[-1] == printed[-1] and "no root" in printed[-1]
    assert "lacks some roots" in heapdb("allocs", FILE, "--live").stdout
    assert "lacks some roots" in chromium.text("#class .survivors")


def test_a_damaged_dump_that_is_left_out_is_named(heapdb, target, chromium):
    dump = createdump(target("dotnet", *ROOTED), heapdb.folder / "core")
    heapdb("import", dump, "-o", FILE)
    address = heapdb.value(FILE, "SELECT min(address) FROM objects WHERE class = 'Rooted.Dropped'")
    copy = Damaged(dump)
    copy.write(int(address, 16), copy.word(int(address, 16)) + 8)
    heapdb("import", copy.path, "-o", FILE)
    chromium.open(page_of(heapdb, FILE))
    (message,) = messages_of(heapdb("report", f"{FILE}@1"))
    assert "@2: incomplete" in message
    assert chromium.texts("#verdict .warning") == [f"Warning: {message}."]


def test_a_comparison_has_the_warnings_of_leaks_and_diff(desk, heapdb, chromium):
    with Recording(heapdb.folder / "early.heapdb") as recording:
        for turn in range(10):
            recording.snapshot({"Shop.Order": (1 + turn, 24)}, generation=2 if turn < 2 else -1)
    chromium.open(page_of(heapdb, "early.heapdb"))
    choice = re.search(r"the 2 of .* most, ", heapdb("leaks", "early.heapdb").stderr)[0]
    assert f"This compares {choice}from @1 to @2." in chromium.texts("#verdict .note")
    cover = re.search("cover only [^;]*", heapdb("diff", "early.heapdb").stderr)[0]
    assert cover in chromium.text("#diff .warning")
    chromium.find("#diff label + label select").send_keys(Keys.END)
    assert not chromium.texts("#diff .warning")

    desk("export", f"{FILE}@1", "--to", "gcdump", "-o", heapdb.folder / "one.gcdump")
    operands = heapdb.folder / "one.gcdump", f"{desk.folder / FILE}@2"
    chromium.open(page_of(heapdb, *operands))
    assert "a rise and a fall" in heapdb("diff", *operands).stderr
    assert "a rise and a fall" in chromium.text("#diff")


def test_a_name_that_was_cut_or_spelled_out_still_gives_a_command_that_finds_it(heapdb, chromium):
    name = "Long<It\u202eem[], \n" + "x" * 2000 + ">"
    with Recording(heapdb.folder / "long.heapdb") as recording:
        for turn in range(300):
            recording.snapshot({name: (1, 4321 + turn), "Short": (1, 24)})
    chromium.open(page_of(heapdb, "long.heapdb"))
    chromium.click("#classes a", "Long")
    printed = run_shown_command(heapdb, chromium, "#class .history .left-out", "--format", "csv")
    assert len(printed.splitlines()) == 301 and ",4321," in printed


def run_measured(heapdb, data_limit, *arguments):
    """The peak in KiB, and stderr. A child of pytest itself would start with pytest's peak."""
    script = """if True:
        import resource, subprocess, sys
        resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]), -1))
        subprocess.run(sys.argv[2:], check=True, stdout=subprocess.PIPE)
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    command = [sys.executable, "-c", script, str(data_limit), heapdb.program, *arguments]
    options = {"cwd": heapdb.folder, "env": heapdb.environment, "text": True}
    done = subprocess.run(command, capture_output=True, check=True, **options)
    return int(done.stdout), done.stderr


def test_a_large_heap_needs_no_references_and_makes_do_with_little_memory(heapdb, target):
    process = target("dotnet", "programs/BigHeap.cs", args=["dictionary", "3000000"])
    heapdb("collect", "-p", process.pid, "--full", "--max-pause", 0, "-o", FILE)
    process.kill()
    _, said = run_measured(heapdb, 64 << 20, "html", FILE, "-o", "short.html")
    assert "working in files" in said
    with_references, _ = run_measured(heapdb, -1, "async", FILE)
    peak, _ = run_measured(heapdb, -1, "html", FILE, "-o", "ample.html")
    assert peak < 0.9 * with_references
    assert (heapdb.folder / "short.html").read_text() == (heapdb.folder / "ample.html").read_text()

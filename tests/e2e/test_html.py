"""The page, as headless Chromium shows it."""
import html
import json
import os
import re
import subprocess

import pytest

from exchange import ORDER_BYTES, SAMPLE, with_names
from harness import PATIENCE
from runtimes import program, sample_command

# Goes before the page's own scripts. A visit's script can use these helpers.
PRELUDE = """<script>
const problems = [];
addEventListener("error", event => problems.push(event.message));
addEventListener("securitypolicyviolation", event => problems.push(event.blockedURI));
const all = selector => [...document.querySelectorAll(selector)];
const texts = selector => all(selector).map(found => found.textContent);
const rows = id => all(`#${id} tbody tr`).map(row => [...row.cells].map(cell => cell.title || cell.textContent));
const named = (selector, text) => all(selector).find(found => found.textContent.includes(text));
function set(selector, property, value, index = 0) {
    all(selector)[index][property] = value;
    for (const type of ["input", "change"]) all(selector)[index].dispatchEvent(new Event(type));
}
</script>"""


def visit(page, script):
    """Loads the page, runs the script, and returns what that put in `seen`."""
    finish = f"""<script>const seen = {{}}; {script}</script><script>
        const result = document.body.appendChild(document.createElement("output"));
        result.textContent = JSON.stringify({{problems, seen}});</script>"""
    copy = page.with_name("visited.html")
    copy.write_text(page.read_text("utf-8").replace("<body>", "<body>" + PRELUDE, 1) + finish, "utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --window-size=1280,900 --dump-dom"
    flags += " --no-sandbox" * (os.geteuid() == 0)
    dom = subprocess.run(
        [program("chromium"), *flags.split(), f"--user-data-dir={page.parent / 'browser'}", copy.as_uri()],
        capture_output=True,
        check=True,
        encoding="utf-8",
        timeout=PATIENCE,
    ).stdout
    result = json.loads(html.unescape(re.search("<output>(.*)</output>", dom, re.S)[1]))
    assert result["problems"] == []
    return result["seen"]


def make_page(heapdb, *arguments):
    heapdb("html", *arguments, "-o", "page.html")
    return heapdb.folder / "page.html"


@pytest.fixture
def leak(heapdb, target):
    """Three full snapshots, with 1,000, 2,000 and 3,000 orders."""
    process = target("dotnet", SAMPLE)
    for label in ("one", "two", "three"):
        heapdb("collect", "-p", process.pid, "--full", "--gc", "--label", label, "-o", "leak.heapdb")
        process.ask("more")
    return "leak.heapdb"


def test_every_view_of_a_leak_shows_it_and_answers_the_user(heapdb, leak):
    seen = visit(
        make_page(heapdb, leak),
        """
        seen.dots = all("#timeline circle").length;
        seen.marks = texts("#timeline .mark");
        seen.suspect = texts("#leaks .suspect")[0];
        seen.path = texts("#leaks .path li");
        seen.total = all("#classes tfoot td[title]").map(cell => +cell.title);
        set("#classes input", "value", "shop.");
        named("#classes th button", "Objects").click();
        seen.byCount = rows("classes");
        named("#classes th button", "Class").click();
        seen.byName = rows("classes").map(row => row[0]);
        set("#classes select", "selectedIndex", 0);
        seen.first = rows("classes").find(row => row[0] === "Shop.Order");
        seen.diff = rows("diff").find(row => row[0] === "Shop.Order");
        set("#diff select", "selectedIndex", 1, 1);
        seen.nearerDiff = rows("diff").find(row => row[0] === "Shop.Order");
        const width = () => named("#retained .frame", "Orders").offsetWidth / all("#retained .frames")[0].offsetWidth;
        seen.share = width();
        named("#retained .frame", "Orders").click();
        seen.zoomed = [width(), rows("retained")[0][0]];
        named("#retained .crumbs button", "Whole heap").click();
        seen.back = width();
        seen.licence = texts("footer pre")[0];
        """,
    )
    last = heapdb.sql(leak, "SELECT object_count, total_bytes FROM snapshots")[-1]
    assert seen["dots"] == 6 and seen["marks"] == ["one", "two", "three"]
    assert "keeps growing" in seen["suspect"] and seen["path"][0] == "static Shop.Program.Orders"
    assert seen["total"] == list(last.values())
    assert [(row[0], row[2]) for row in seen["byCount"][:2]] == [("Shop.Order", "3000"), ("Shop.Link", "500")]
    assert seen["byName"] == sorted(seen["byName"]) and "Shop.Größe" in seen["byName"]
    assert seen["first"][2:4] == ["1000", str(1000 * ORDER_BYTES)]
    assert seen["diff"][1:] == [str(n) for n in (1000, 3000, 2000, 24000, 72000, 48000)]
    assert seen["nearerDiff"][1:4] == ["1000", "2000", "1000"]
    retained = heapdb.value(
        leak,
        "SELECT retained_bytes FROM roots JOIN retention USING (snapshot_id, object_id) "
        "WHERE snapshot_id = 3 AND name = 'Shop.Program.Orders'",
    )
    assert seen["share"] == seen["back"] == pytest.approx(retained / last["total_bytes"], abs=0.002)
    assert seen["zoomed"] == [1, "System.Collections.Generic.List<Shop.Order>"]
    assert "Bostock" in seen["licence"] and "Redistribution" in seen["licence"]


def test_the_flame_graph_leads_from_main_to_the_class(heapdb):
    heapdb("record", "--alloc=exact", "-o", "a.heapdb", "--", *sample_command("dotnet", SAMPLE), input="more\n")
    seen = visit(
        make_page(heapdb, "a.heapdb"),
        """
        named("#allocations .frame", "AddOrders").click();
        seen.crumbs = texts("#allocations .crumbs button");
        seen.row = rows("allocations").find(row => row[0] === "Shop.Order");
        seen.retained = texts("#retained")[0];
        """,
    )
    assert seen["crumbs"][-2:] == ["Program.Main", "Program.AddOrders"]
    assert seen["row"][1:3] == ["2000", str(2000 * ORDER_BYTES)]
    assert "collect --full" in seen["retained"]


def test_hostile_names_stay_text(heapdb, leak):
    hostile = """</script><!--<script><img src=x onerror="problems.push('ran')">&amp;\\" ${1} 🛒"""
    names = {"Shop.Order": hostile, "Shop.Link": "A\u202e\n", "Exchange.dll": hostile.replace("/", "")}
    for id in (1, 3):
        dump = with_names(heapdb, f"{leak}@{id}", f"<img src={id}>.gcdump", names)
        heapdb("import", dump, "--label", f"{id}{hostile}", "-o", "<img>.heapdb")
    seen = visit(
        make_page(heapdb, "<img>.heapdb"),
        """
        seen.names = rows("classes").map(row => row[0]);
        seen.label = texts("#classes option")[0];
        seen.suspect = texts("#leaks .suspect")[0];
        named("#verdict a", "onerror").click();
        seen.panel = [texts("#class h2")[0], ...texts("#class .path a")];
        seen.images = all("img").length;
        """,
    )
    assert hostile in seen["names"] and r"A\u202e\n" in seen["names"]
    assert hostile in seen["label"] and hostile in seen["suspect"] and seen["images"] == 0
    assert seen["panel"][0] == hostile and hostile in seen["panel"][1:]


def test_tables_have_what_the_charts_show(heapdb, leak):
    seen = visit(
        make_page(heapdb, leak),
        """
        seen.timeline = rows("timeline").map(row => row[0]);
        named("#retained tbody button", "Orders").click();
        seen.held = rows("retained")[0][0];
        seen.diff = rows("diff").map(row => row[0]);
        """,
    )
    assert seen["timeline"] == ["@1 one", "@2 two", "@3 three"]
    assert seen["held"] == "System.Collections.Generic.List<Shop.Order>" and "Shop.Order" in seen["diff"]


def test_a_page_replaces_an_earlier_page_and_nothing_else(heapdb, leak, tmp_path):
    heapdb("html", leak)
    heapdb("html", leak, "--to", "two")
    assert '"total":2' in (tmp_path / "leak.html").read_text("utf-8")
    (tmp_path / "index.html").write_text("<!DOCTYPE html>\nmine")
    assert "--force" in heapdb.error("html", leak, "-o", "index.html")
    assert "is the input" in heapdb.error("html", leak, "-o", leak, "--force")
    assert (tmp_path / "index.html").read_text().endswith("mine")

"""doc/sql.md: its columns are the real ones, and its cookbook answers rightly on real recordings."""
import re

import pytest

from harness import HEAPDB, Heapdb, Process, wait_until
from recordings import Recording
from runtimes import SOURCE, runtime_environment, sample_command

MANUAL = (SOURCE / "doc/sql.md").read_text()
SECTIONS = dict(re.findall(r"^### (.*)\n((?:(?!##).*\n)*)", MANUAL, re.M))
QUERIES = {title: text.split("```")[1].removeprefix("sql") for title, text in SECTIONS.items() if "```sql" in text}

# On 64-bit CoreCLR, an object has a 16-byte header, an array 24 and a string 22.
ORDER, LINES, CITY, EMPTY = 16 + 2 * 8, 24 + 1000, 22 + 2 * len("Reykjavik"), 24
EMPTY_ON_MONO = 16


def column_cells():
    """A large table has a section of its own; the others have a row each, which names the table first."""
    for title, text in SECTIONS.items():
        if title.startswith("`"):
            yield from ((title.strip("`"), cell) for cell in re.findall(r"^\| (`.*?) \|", text, re.M))
        else:
            yield from re.findall(r"^\| `(\w+)` \| (`.*?) \|", text, re.M)


def test_every_column_of_every_table_is_documented(heapdb):
    with Recording(heapdb.folder / "f"):
        pass
    real = {(row["table"], row["column"]) for row in heapdb.sql("f", ".schema")}
    documented = {(table, column) for table, cell in column_cells() for column in re.findall(r"`(\w+)`", cell)}
    assert ("retention", "dominator_id") in real and documented == real


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Holds snapshots.heapdb, of CoreCLR, and timeline.heapdb, of Mono."""
    heapdb = Heapdb(tmp_path_factory.mktemp("cookbook"))
    command = sample_command("dotnet", "programs/Cookbook.cs")
    # The JIT's thread comes and goes, and old bytes in a new thread's record can claim a chunk.
    environment = {**runtime_environment("dotnet"), "DOTNET_TieredCompilation": "0"}
    processes = [Process(command, {**heapdb.environment, **environment}, heapdb.folder)]
    try:
        target = processes[0]
        assert target.read_line() == "ready"
        collect = ["collect", "-p", target.pid, "-o", "snapshots.heapdb"]
        for _ in range(2):
            target.ask("order")
            heapdb(*collect, "--gc", "--strings")
        target.ask("expire")
        processes.append(Process([HEAPDB, *collect, "--next-gc"], heapdb.environment, heapdb.folder))
        wait_until(lambda: target.ask("bill") and not processes[1].is_alive(), "the next collection")
        assert processes[1].wait() == 0
        target.ask("invoice")
        heapdb(*collect, "--values")
        target.ask("scan")
        heapdb(*collect, "--full", "--native")
    finally:
        for process in processes:
            process.kill()
    steps = "order\nbill\norder\nbill\nbill\n"
    record = ["record", "--every-gc", "--alloc=exact", "-o", "timeline.heapdb"]
    heapdb(*record, "--", *sample_command("mono", "programs/Cookbook.cs"), input=steps)
    return heapdb


def test_the_cookbook_answers_what_the_sample_knows(shop):
    unasked = dict(QUERIES)

    def ask(words, *columns, file="snapshots.heapdb"):
        (title,) = [title for title in unasked if words in title]
        return [tuple(row[column] for column in columns) for row in shop.sql(file, unasked.pop(title))]

    assert ("Shop.Order", 500, 500 * ORDER) in ask("grew", "class", "more_objects", "more_bytes")
    parts = dict(ask("part of the process", "part", "more_bytes"))
    first, second = shop.rows("timeline", "snapshots.heapdb")[:2]
    assert sum(parts.values()) == second["working_set_bytes"] - first["working_set_bytes"]
    assert parts["objects"] == pytest.approx(500 * (ORDER + LINES + CITY), rel=0.1)
    # A chunk has a header of 8 bytes, and is a multiple of 16.
    assert ask("own native", "class", "objects", "bytes_each")[0] == ("Shop.Scan", 20, pytest.approx(100_008, abs=8))
    assert (pytest.approx(70_012, abs=4), 30) in ask("no owner", "size", "chunks")
    # Besides the orders, there are the list's array and the empty one that it began with.
    assert 1000 <= dict(ask("assembly", "module", "objects"))["Cookbook.dll"] <= 1003
    assert ask("large object", "class", "size")[0] == ("System.Byte[]", 24 + 200_000)
    assert ask("fields point", "class", "field", "arrays", "bytes")[0] == ("Shop.Order", "Lines", 1000, 1000 * LINES)
    kept = 1000 * (ORDER + LINES + CITY) + (24 + 1024 * 8) + 32
    assert ask("static fields", "name", "retained_bytes")[0] == ("Shop.Cache.Entries", kept)
    chain = ask("holds this", "class", "root")
    assert [name for name, _ in chain[:2]] == ["Shop.Order", "Shop.Order[]"]
    assert chain[-1] == ("System.Collections.Generic.List<Shop.Order>", "Shop.Cache.Entries")
    assert ask("on average", "objects", "own_bytes", "retained_bytes") == [(1000, ORDER, ORDER + LINES + CITY)]
    # The literal is one more.
    assert ask("many times", "value", "copies", "wasted_bytes")[0] == ("Reykjavik", 1001, 1000 * CITY)
    assert ask("garbage in generation 2", "size") == [(EMPTY,)] * 300
    assert ask("does a field have", "value", "objects") == [("Open", 20), ("Paid", 10)]
    assert ask("certain value", "field", "text") == [
        ("Customer", "Ada"),
        ("Issued", "2026-03-07 00:00:00"),
        ("Status", "Open"),
        ("Total", "7.25"),
    ]
    assert ask("oldest", "issued", "total")[:2] == [("2026-03-01 00:00:00", 1.25), ("2026-03-02 00:00:00", 2.25)]
    assert ask("keys of a dictionary", "key") == [(1001 + i,) for i in range(30)]

    file = "timeline.heapdb"
    assert ask("collection to collection", "live_count", "freed_count", file=file) == [(500, 0), (1000, 0), (1000, 0)]
    # Mono scans stacks conservatively, so a stale slot may keep a receipt.
    freed = 6000 - shop.rows("timeline", file, "--class", "Shop.Receipt")[-1]["live_count"]
    assert ask("die young", "class", "objects", "bytes", file=file)[0] == ("Shop.Receipt", freed, freed * EMPTY_ON_MONO)
    assert ask("methods allocate", "method", "objects", "is_estimate", file=file) == [("Shop.Program.Bill", 6000, 0)]
    assert not unasked

    garbage = re.search(r"([\d.]+) KiB of the heap's .* is garbage", shop("report", "snapshots.heapdb@3").stdout)
    assert float(garbage[1]) * 1024 >= 300 * (EMPTY + 8)
    holder = shop.rows("diff", "snapshots.heapdb@1", "snapshots.heapdb@2", "--retained")[0]
    assert holder["holder"] == "static Shop.Cache.Entries"

"""What a snapshot of tests/programs/Rooted.cs must have, and the search that tells."""

import re
from collections import Counter, defaultdict

from coreclr import FILE, collect

ROOTED = ("programs/Rooted.cs", "-unsafe")
EACH = 300  # as in that program


class Graph:
    """A snapshot's objects and references, with a search of the test's own."""

    def __init__(self, heapdb, snapshot):
        where = f"where snapshot_id = {snapshot}"
        objects = heapdb.sql(FILE, f"select object_id, class, space from objects {where}")
        self.classes = {row["object_id"]: row["class"] for row in objects}
        self.frozen = [row["object_id"] for row in objects if row["space"] == "frozen"]
        self.roots = heapdb.sql(
            FILE, f"select object_id, kind, name, is_conservative from roots {where}"
        )
        self.targets = defaultdict(list)
        for row in heapdb.sql(FILE, f"select from_id, to_id from refs {where}"):
            self.targets[row["from_id"]].append(row["to_id"])

    def reached(self, but_for=None):
        pending = self.frozen + [
            root["object_id"] for root in self.roots if root["kind"] != but_for
        ]
        seen = set(pending)
        while pending:
            fresh = set(self.targets[pending.pop()]) - seen
            seen |= fresh
            pending += fresh
        return seen

    def count(self, ids):
        return Counter(self.classes[each] for each in ids)

    def roots_of(self, name):
        return [root for root in self.roots if self.classes[root["object_id"]] == name]

    def stack_names(self, name):
        roots = [root for root in self.roots_of(name) if root["kind"] == "stack"]
        assert all(root["is_conservative"] for root in roots)
        return [re.sub(r"thread \d+", "thread N", root["name"]) for root in roots]


def take(heapdb, process, *options):
    collect(heapdb, process, "--full", *options)
    (row,) = heapdb.sql(FILE, "select * from snapshots order by snapshot_id desc limit 1")
    assert (row["has_all_roots"], row["note"]) == (1, None)
    assert row["after_full_gc"] == ("--gc" in options)
    return row["snapshot_id"]


def missed(before, collected):
    """What survived and had been called garbage; by class, as objects move.

    The dead survive for their finalizers, and the events of a collection make the runtime allocate.
    """
    finalizable = collected.reached() - collected.reached(but_for="finalizer queue")
    survivors = collected.count(collected.classes.keys() - finalizable)
    assert survivors.total() > 1000
    reached = before.reached()
    return (survivors - before.count(reached)) & before.count(before.classes.keys() - reached)


def assert_handles(graph, strong=EACH):
    def kinds(name):
        return Counter(root["kind"] for root in graph.roots_of(name) if not root["is_conservative"])

    assert kinds("Rooted.ByStrongHandle") == {"strong": strong}
    assert kinds("Rooted.Pinned[]") == {"pinned": EACH}
    assert kinds("Rooted.ByWeakHandle") == kinds("Rooted.ByKey") == {}
    keys = [each for each, name in graph.classes.items() if name == "Rooted.Key"]
    assert graph.count(value for key in keys for value in graph.targets[key]) == {
        "Rooted.ByKey": EACH
    }


def assert_threads(graph):
    reached = graph.count(graph.reached())
    for name in "ByLocal", "ByRegister", "ByInteriorPointer", "ByDynamicMethod", "ByThreadStatic":
        assert reached[f"Rooted.{name}"] == 1, name
    assert reached["Rooted.BeingHandled"] == reached["Rooted.BeingThrown"] == 1


def assert_named(graph, name, method, thread):
    """A busy machine can use up the time for methods; but no other method may be blamed."""
    names = set(graph.stack_names(f"Rooted.{name}"))
    with_method = f"Rooted.Program.{method} on thread N ({thread})"
    assert names and names <= {with_method, f"thread N ({thread})"}
    return with_method in names

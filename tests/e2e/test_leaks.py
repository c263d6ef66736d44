"""`leaks` and `diff --retained` on the classic leaks of samples/Leaks.cs."""
import resource

import pytest

from harness import HEAPDB, wait_until
from runtimes import BOTH

ORDERS_EACH_ROUND = 500

# The holder, as far as both runtimes agree on it, and something on the path from there.
LEAKS = {
    "dictionary": ("static Shop.Cache.Entries", "[].value: Shop.Order"),
    "event": ("Shop.PriceFeed.Changed", "Changed: System.EventHandler"),
    "timer": ("static System.Threading.Timer", "target: Shop.Poller"),
    "closure": ("static Shop.Retries.Actions", "order: Shop.Order"),
    "task": ("static Shop.Payments.Connected", "Shop.Payments+<Charge>"),
    "thread-static": ("thread static Shop.Audit.Trail", "[]: Shop.Order"),
    "weak-table": ("static Shop.Customers.Regulars", "<dependent>: System.Collections.Generic.List"),
}


def record_rounds(heapdb, process, *options, files=("shop.heapdb",) * 4):
    """The first snapshot is from before the sample's cache has filled."""
    for number, file in enumerate(files):
        if number:
            process.ask("work")
        heapdb("collect", "-p", process.pid, "-o", file, *options)
    return files[0]


@pytest.mark.parametrize("runtime", BOTH)
@pytest.mark.parametrize("kind", LEAKS)
def test_the_true_holder_is_the_only_suspect(heapdb, target, runtime, kind):
    file = record_rounds(heapdb, target(runtime, "Leaks.cs", args=[kind]), "--full", "--gc")
    (suspect,) = heapdb.rows("leaks", file)
    holder, step = LEAKS[kind]
    assert suspect["holder"].startswith(holder)
    assert step in suspect["path"]
    assert suspect["verdict"] == "keeps growing"
    assert suspect["count_delta"] == 3 * ORDERS_EACH_ROUND


def test_a_context_that_will_not_unload_is_traced_to_the_kept_instance(heapdb, target):
    file = record_rounds(heapdb, target("dotnet", "Leaks.cs", args=["load-context"]), "--full", "--gc")
    first = heapdb.rows("leaks", file)[0]
    assert (first["holder"], first["class"]) == ("static Shop.Plugins.Started", "Shop.Plugin")
    loaders = heapdb.rows("paths", file, "--class", "System.Reflection.LoaderAllocator")[0]
    assert loaders["count"] == 30
    assert loaders["path"].endswith("Shop.Plugin -> <loader>: System.Reflection.LoaderAllocator")
    assert "AssemblyLoadContext from unloading" in heapdb("leaks", file).stdout


@pytest.mark.parametrize("runtime", BOTH)
@pytest.mark.parametrize("options", [["--full", "--gc"], ["--full"], ["--gc"], []], ids=" ".join)
def test_churn_and_a_cache_that_filled_once_are_no_suspects(heapdb, target, runtime, options):
    file = record_rounds(heapdb, target(runtime, "Leaks.cs", args=["churn"]), *options)
    assert heapdb.rows("leaks", file) == []
    assert ("No leak suspects" if options else "cannot tell growth from garbage") in heapdb("leaks", file).stdout


@pytest.mark.parametrize("runtime", BOTH)
def test_a_leak_is_found_across_files_with_no_collection(heapdb, target, runtime):
    files = ["a.heapdb", "b.heapdb", "c.heapdb"]
    record_rounds(heapdb, target(runtime, "Leaks.cs", args=["event"]), "--full", files=files)
    (suspect,) = heapdb.rows("leaks", *reversed(files))
    assert (suspect["field"], suspect["class"]) == ("Shop.PriceFeed.Changed", "Shop.Basket")
    text = heapdb("leaks", *files).stdout
    assert text.index("working set") < text.index("1. Shop.PriceFeed.Changed keeps growing")

    text = heapdb("leaks", *files[1:]).stdout
    assert "1. Shop.PriceFeed.Changed grew" in text and "keeps growing" not in text
    assert "two or more snapshots" in heapdb.error("leaks", files[0])

    largest = heapdb.rows("diff", "--retained", *files[1:])
    (change,) = (row for row in largest if row["holder"] == "Shop.PriceFeed.Changed")
    assert change["count_delta"] == 4 * ORDERS_EACH_ROUND  # a handler, basket, order and its lines


def test_censuses_after_collections_name_classes(heapdb, target):
    file = record_rounds(heapdb, target("dotnet", "Leaks.cs", args=["dictionary"]), "--gc")
    suspects = {row["class"]: row for row in heapdb.rows("leaks", file, "--since", 2)}
    assert suspects["Shop.Order"]["count_delta"] == 2 * ORDERS_EACH_ROUND
    assert suspects["Shop.Order"]["holder"] is None
    assert "System.String" not in suspects


def test_the_programs_own_collections_are_enough(heapdb, target, spawn):
    process = target("dotnet", "Leaks.cs", args=["weak-table"], env={"DOTNET_GCgen0size": "100000"})
    for _ in range(3):
        process.ask("work")
        collect = spawn([HEAPDB, "collect", "-p", process.pid, "-o", "shop.heapdb", "--next-gc"])
        wait_until(lambda: process.ask("work") and not collect.is_alive(), "a collection")
        assert collect.wait() == 0
    (suspect,) = heapdb.rows("leaks", "shop.heapdb")
    assert suspect["holder"] == "static Shop.Customers.Regulars"


def test_the_answer_is_the_same_in_files_with_no_cache_and_on_any_threads(heapdb, target):
    process = target("dotnet", "programs/BigHeap.cs", args=["linked", 1_000_000])
    for _ in range(2):
        process.ask("grow")
        heapdb("collect", "-p", process.pid, "-o", "big.heapdb", "--full")
    question = ["leaks", "big.heapdb", "--format", "json"]

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (40 << 20, 40 << 20))

    in_files = heapdb(*question, preexec_fn=limit, env={"HEAPDB_THREADS": "1"})
    assert in_files.stderr.count("which is slower") == 1
    no_cache = {"XDG_CACHE_HOME": str(heapdb.folder / "big.heapdb"), "HEAPDB_THREADS": "4"}
    assert heapdb(*question, env=no_cache).stdout == in_files.stdout
    suspect = heapdb.rows(*question[:2])[0]
    assert (suspect["holder"], suspect["count_delta"]) == ("static BigHeap.Program.Kept", 10_000)
    assert "MiB of memory" in heapdb.error(*question, preexec_fn=limit, env=no_cache)

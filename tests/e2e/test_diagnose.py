"""`diagnose`, and the lines that it, `leaks` and `paths` name."""

import contextlib
import re
import signal
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from coreclr import OTHER_PROFILER
from runtimes import is_mono, runtime_environment, sample_command, source_path
from storefront import ORDERS_PER_SHOPPER, PROJECT, SHOPPERS, Storefront
from test_leaks_in_a_service import LEAKS

FILE = "watch.heapdb"
PROGRAM = "programs/Makers.cs"
slow = pytest.mark.slow
# The load rises as the JIT warms up or the machine gets idle. With ever new customers the table of
# recent ones would truly grow, and only a forced GC tells that from a leak.
REGULARS = 32
# Otherwise the JIT may inline a whole step into Checkout.Place, which then counts as its maker.
NO_INLINED_STEPS = {"DOTNET_JitEnableGuardedDevirtualization": "0"}

# The statement that makes each leak's objects, or asks a library to: a file, and text in it.
STATEMENTS = {
    "event": ("Leak.cs", "provider.GetRequiredService(type)"),
    "timer": ("Leaks/Timer.cs", "new StockReservation(order)"),
    "token": ("Leaks/Token.cs", "new FraudQuery(order)"),
    "root-container": ("Leaks/RootContainer.cs", "GetRequiredService<ReceiptWriter>"),
    "memory-cache": ("Leaks/MemoryCache.cs", "new DeliveryQuote("),
    "channel": ("Leaks/Channel.cs", "new Webhook("),
    "waiters": ("Leaks/Waiters.cs", "interrupt.WaitAsync()"),
    "dictionary": ("Leaks/Dictionary.cs", "new SemaphoreSlim("),
    "metric-labels": ("Leaks/MetricLabels.cs", "created.WithLabels("),
    "change-tracker": ("Leaks/ChangeTracker.cs", "new OutboxMessage("),
    "log-context": ("Leaks/LogContext.cs", "using (new CompositeDisposable("),
    "gc-handle": ("Leaks/GcHandle.cs", "new SigningCall("),
    "string-builder": ("Leaks/StringBuilder.cs", "output.AppendLine("),
    "activity-source": ("Leaks/ActivitySource.cs", 'new("Storefront.Loyalty")'),
    "observable": ("Leaks/Observable.cs", "await requested.FirstAsync("),
}


def place_of(path, text):
    """As in "Checkout.cs:41", from the source."""
    (number,) = [n for n, line in enumerate(path.read_text().splitlines(), 1) if text in line]
    return f"{path.name}:{number}"


class Watch:
    """A running `diagnose`. Its progress and its verdict come through one pipe."""

    def __init__(self, heapdb, spawn, process, *options):
        command = [heapdb.program, "diagnose", "-p", process.pid, "-o", FILE, *options]
        self.process = spawn(command, stderr=subprocess.STDOUT)
        self.lines = []

    def await_snapshots(self, count):
        """Waits for so many that have not been reported yet."""
        while not self.process.lines.empty():
            self.lines.append(self.process.read_line())
        while count:
            self.lines.append(self.process.read_line())
            count -= bool(re.match(r"heapdb: \d+ of \d+ s: \d+ snapshot", self.lines[-1]))

    def output(self, status=0):
        ended_with = self.process.wait()
        text = "\n".join([*self.lines, *iter(self.process.lines.get, None)])
        assert ended_with == status, text
        return text

    def interrupt(self):
        self.process.popen.send_signal(signal.SIGINT)
        return self.output()


def watch_snapshots(heapdb, spawn, process, count):
    """How many snapshots fit into a short --duration would depend on the machine."""
    watch = Watch(heapdb, spawn, process, "--duration", "30s")
    watch.await_snapshots(count)
    return watch.interrupt()


@contextlib.contextmanager
def load(service):
    """Gives a list that gets an entry for each round of orders."""
    rounds, is_over = [], threading.Event()

    def shop():
        while not is_over.is_set():
            rounds.append(service.run_round())

    with ThreadPoolExecutor(1) as pool:
        shopping = pool.submit(shop)
        try:
            yield rounds
        finally:
            is_over.set()
        shopping.result()


def is_sampled(heapdb, truth):
    """Whether the latest snapshot has a few samples of the class, from after any warm-up."""
    rows = heapdb.rows("leaks", FILE, "--from", 3)
    classes = truth.class_name, truth.twin or truth.class_name
    return any(row["sampled_class"] in classes and row["sample_count"] >= 3 for row in rows)


def check_service(heapdb, spawn, names, orders, env=None, warm_up_orders=0):
    """A sample falls on every 100 KB, so smaller objects take more orders."""
    service = Storefront(spawn, names, {**NO_INLINED_STEPS, **(env or {})}, REGULARS)
    for _ in range(1 + warm_up_orders // (SHOPPERS * ORDERS_PER_SHOPPER)):
        service.run_round()
    with load(service) as rounds:
        watch = Watch(heapdb, spawn, service.process, "--duration", "10m")
        watch.await_snapshots(3)
        goal = len(rounds) + orders // (SHOPPERS * ORDERS_PER_SHOPPER)
        while len(rounds) < goal or not all(is_sampled(heapdb, LEAKS[name]) for name in names):
            watch.await_snapshots(1)
        screen = watch.interrupt()
    print(screen)
    blocks = re.findall(r"^\d\. .*?\n\n", screen, re.DOTALL | re.MULTILINE)
    rows = heapdb.rows(*re.search(r"For more: heapdb (.*)", screen)[1].split())
    # What only a stale word holds is listed last, and marked.
    blocks = [block for block in blocks if "(conservative) keeps" not in block]
    rows = [row for row in rows if not row["is_conservative"]]
    assert len(blocks) == len(rows) == len(names), [row["holder"] for row in rows]
    for name in names:
        truth, (file, text) = LEAKS[name], STATEMENTS[name]
        ((block, row),) = [
            pair
            for pair in zip(blocks, rows, strict=True)
            if pair[1]["class"] in (truth.class_name, truth.twin)
        ]
        assert row["field"] in (truth.fields or [None])
        if truth.fields:
            assert (
                re.findall(r"(\w+)(?:>k__BackingField)?$", row["field"])[0] in block.split("\n")[0]
            )
        place = place_of(PROJECT / file, text)
        line = re.search(r"allocated at Storefront\.[^<>]*?(?: \((\S+:\d+)\))?, \d+%", block)[1]
        assert line == place
        assert row["allocated_at"].endswith(f"/{place})")


def test_two_leaks_of_a_service_get_their_fields_and_lines(heapdb, spawn):
    check_service(heapdb, spawn, ["observable", "metric-labels"], orders=3_000)


@slow
@pytest.mark.parametrize("names", [list(LEAKS)[start::5] for start in range(5)], ids="+".join)
def test_each_leak_of_a_service_gets_its_field_and_line(heapdb, spawn, names):
    check_service(heapdb, spawn, names, orders=24_000)


@slow
@pytest.mark.parametrize(
    "names", [["memory-cache", "dictionary"], ["metric-labels", "change-tracker"]], ids="+".join
)
def test_code_that_is_optimised_without_a_profile_keeps_these_lines(heapdb, spawn, names):
    env = {"DOTNET_TieredCompilation": "0"}
    check_service(heapdb, spawn, names, orders=24_000, env=env)


@slow
@pytest.mark.parametrize(
    "names",
    [
        ["memory-cache", "metric-labels", "log-context"],
        ["dictionary", "change-tracker", "string-builder"],
    ],
    ids="+".join,
)
def test_a_warm_service_keeps_the_lines_that_its_map_lacks(heapdb, spawn, names):
    check_service(heapdb, spawn, names, orders=4_000, warm_up_orders=8_000)


@slow
def test_a_service_without_a_leak_has_no_suspect(heapdb, spawn):
    service = Storefront(spawn, customers=REGULARS)
    with load(service):
        screen = heapdb("diagnose", "-p", service.process.pid, "--duration", "30s").stdout
    assert "Nothing on the managed heap kept growing." in screen


def start(target, runtime, *args, env=None):
    flags = [] if is_mono(runtime) else ["-debug:portable"]
    return target(runtime, PROGRAM, *flags, args=args, env=env)


def methods(heapdb):
    return {row["method"] for row in heapdb.sql(FILE, "SELECT method FROM snapshots")}


HEADLINE = "1. static Makers.Ledger.Entries keeps growing"


def test_the_line_that_leaks_is_named_also_when_the_process_dies(heapdb, spawn, target):
    process = start(target, "dotnet", "leak", env={"DOTNET_GCHeapHardLimit": "20000000"})
    heapdb("collect", "-p", process.pid, "-o", FILE, "--full")
    watch = Watch(heapdb, spawn, process, "--html", "page.html", "--duration", "20s")
    watch.await_snapshots(4)
    process.kill()
    screen = watch.output(status=1)
    place = place_of(source_path(PROGRAM), "// kept")
    line = f"allocated at Makers.Ledger.Keep ({place}), 100%"
    assert HEADLINE in screen
    assert line in screen
    assert "the GC's limit of 512 MiB is reached in about" in screen
    assert f"process {process.pid} " in screen.splitlines()[-1]
    assert f"For more: heapdb leaks {FILE} --from 2\n" in screen
    watched = "SELECT DISTINCT method, malloc_note FROM snapshots WHERE recording_id = 2"
    assert heapdb.sql(FILE, watched) == [{"method": "fork", "malloc_note": None}]

    assert line in (heapdb.folder / "page.html").read_text()
    assert line in heapdb("leaks", FILE).stdout
    paths = heapdb("paths", FILE, "--class", "Makers.Entry").stdout
    assert line in paths
    assert "Ledger.Discard" not in screen + paths
    rows = heapdb.rows("paths", FILE, "--class", "Makers.Entry")
    (row,) = [row for row in rows if row["root_name"] == "Makers.Ledger.Entries"]
    assert row["allocated_at"].endswith(f"{place})")
    assert row["allocated_percent"] == pytest.approx(100)
    # The catalog was filled before anything was sampled.
    assert "no allocation sample" in heapdb("paths", FILE, "--class", "Makers.Product").stdout
    check_choice_of_frame(heapdb)


def check_choice_of_frame(heapdb):
    """Gives every sample each of these stacks in turn, nearest frame first."""
    framework = ("System.String.Concat", "System.Private.CoreLib.dll")
    resume = ("System.Threading.Tasks.Task.RunContinuations", "System.Private.CoreLib.dll")
    library, own = ("Acme.Table.Add", "Acme.dll"), ("Makers.Cart.Fill", "Makers.dll")
    for stack, expected in [
        ([framework, library, own, ("Makers.Program.Main", "Makers.dll")], own),
        ([framework, library, framework], library),
        ([framework, resume, own], framework),
        ([library, None, own], library),
    ]:
        with contextlib.closing(sqlite3.connect(heapdb.folder / FILE)) as db, db:
            db.execute("DELETE FROM frames")
            for depth, method in enumerate(stack):
                add = "INSERT INTO methods (recording_id, name, module) VALUES (2, ?, ?)"
                db.execute(
                    "INSERT INTO frames (stack_id, depth, method_id) "
                    "SELECT stack_id, ?, ? FROM stacks",
                    (depth, method and db.execute(add, method).lastrowid),
                )
        assert heapdb.rows("leaks", FILE)[0]["allocated_at"] == expected[0]


def test_native_memory_is_named_by_its_wrappers(heapdb, spawn, target):
    process = target("dotnet", "programs/Unmanaged.cs", args=["dropped-compressors"])
    process.ask("work")
    watch = Watch(heapdb, spawn, process, "--duration", "20s")
    for _ in range(3):
        watch.await_snapshots(1)
        process.ask("work")
    watch.await_snapshots(1)
    screen = watch.interrupt()
    assert re.search(r"^1\. Native memory of undisposed \S*ZLibStreamHandle ", screen, re.M), screen
    assert "What is biggest" not in screen


def test_without_growth_it_says_what_is_biggest(heapdb, spawn, target):
    process = start(target, "dotnet", "idle")
    command = [heapdb.program, "diagnose", "-p", process.pid, "--duration", "20s"]
    watch = spawn(command, stderr=subprocess.PIPE)
    progress = b""
    while b" 3 snapshots" not in progress:
        progress += (line := watch.popen.stderr.buffer.readline())
        assert line, progress
    watch.popen.send_signal(signal.SIGINT)
    assert watch.wait() == 0
    verdict = "\n".join(iter(watch.lines.get, None))
    assert "Nothing on the managed heap kept growing." in verdict
    assert "longer --duration" in verdict
    assert "Catalog.Products" in verdict.split("What is biggest:")[1]
    assert "heapdb:" not in verdict
    assert b"\r" not in progress
    assert len(list(heapdb.folder.glob(f"*-{process.pid}.heapdb"))) == 1


def test_a_pause_over_the_limit_is_avoided_by_forking(heapdb, target):
    process = start(target, "dotnet", "idle", "3000000")
    heapdb("diagnose", "-p", process.pid, "-o", FILE, "--duration", "0.5s", "--max-pause", "30ms")
    assert methods(heapdb) == {"fork"}


def test_mono_without_samples_gets_the_rest(heapdb, spawn, target):
    process = start(target, "mono", "leak")
    screen = watch_snapshots(heapdb, spawn, process, 3)
    assert HEADLINE in screen
    assert re.search("No allocating lines: .*--profile=heapdb:alloc", screen)
    assert "No sample fell" not in screen
    assert methods(heapdb) == {"suspend"}


@slow
def test_mono_with_samples_gets_the_method(heapdb, spawn):
    command = sample_command("mono", PROGRAM, agent=True)
    command = [re.sub("^--profile=heapdb$", r"\g<0>:alloc", str(word)) for word in command]
    process = spawn([*command, "leak"], runtime_environment("mono"))
    assert process.read_line() == "ready"
    screen = watch_snapshots(heapdb, spawn, process, 4)
    assert HEADLINE in screen
    assert "allocated at Makers.Ledger.Keep" in screen


@slow
@pytest.mark.parametrize("runtime", ["dotnet11", "dotnet9", "dotnet8"])
def test_other_versions_name_the_line(heapdb, spawn, target, runtime):
    process = start(target, runtime, "leak")
    screen = watch_snapshots(heapdb, spawn, process, 4)
    assert HEADLINE in screen
    assert f"Makers.Ledger.Keep ({place_of(source_path(PROGRAM), '// kept')})" in screen
    assert methods(heapdb) == {"fork"}


@slow
def test_beside_another_profiler_on_8_no_collection_is_forced(heapdb, target):
    process = start(target, "dotnet8", "idle", env=OTHER_PROFILER)
    before = process.ask("collections")
    result = heapdb("diagnose", "-p", process.pid, "--duration", "1s", status=1)
    assert "another profiler is loaded" in result.stderr
    assert "diagnose forces none" in result.stdout
    assert process.ask("collections") == before


@slow
def test_on_6_it_waits_for_the_programs_own_collections(heapdb, spawn, target):
    process = start(target, "dotnet6", "leak", env={"DOTNET_GCgen0size": "100000"})
    assert HEADLINE in watch_snapshots(heapdb, spawn, process, 3)
    assert methods(heapdb) == {"own-gc"}


def test_on_6_a_program_that_never_collects_is_left_alone(heapdb, target):
    process = start(target, "dotnet6", "idle")
    before = process.ask("collections")
    result = heapdb("diagnose", "-p", process.pid, "--duration", "0.5s", status=1)
    assert "diagnose forces none" in result.stdout
    assert "there is no verdict" in result.stderr
    assert process.ask("collections") == before


def test_bad_options_are_refused_before_the_watch(heapdb):
    (heapdb.folder / "notes.txt").write_text("mine")
    assert "give -p PID or -n NAME" in heapdb.error("diagnose", status=2)
    assert "cannot be 0" in heapdb.error("diagnose", "-n", "absent", "--duration", "0", status=2)
    assert "both name" in heapdb.error(
        "diagnose", "-n", "absent", "-o", "x", "--html", "x", status=2
    )
    for page in "notes.txt", "absent/page.html":
        assert "give --html another" in heapdb.error("diagnose", "-n", "absent", "--html", page)
    assert (heapdb.folder / "notes.txt").read_text() == "mine"

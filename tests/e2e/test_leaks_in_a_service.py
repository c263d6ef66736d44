"""`leaks` on tests/programs/Storefront, an ASP.NET Core service under load.

To add a leak, write a file in its Leaks/ folder and a row in LEAKS.
"""

from typing import NamedTuple

import pytest

from harness import SERVER_GC
from storefront import Storefront

FILE = "storefront.heapdb"


class Truth(NamedTuple):
    """From the source of the service and its libraries, never from heapdb's output."""

    class_name: str  # what multiplies
    fields: list[str]  # what holds it; any is right where several do; none if a GC handle does
    via: str | None = None  # the service's own field, if just one leads to a library's field
    twin: str | None = None  # a class that multiplies one for one with it, and is as right


CHANGE_TRACKING = "Microsoft.EntityFrameworkCore.ChangeTracking.Internal"
LEAKS = {
    "event": Truth("Storefront.TaxCalculator", ["Storefront.TaxRates.Changed"]),
    "timer": Truth(
        "Storefront.StockReservation", ["System.Threading.TimerQueue.<Instances>k__BackingField"]
    ),
    "token": Truth(
        "Storefront.FraudQuery",
        ["Microsoft.Extensions.Hosting.Internal.ApplicationLifetime._stoppingSource"],
        via="Storefront.FraudCheck.lifetime",
    ),
    "root-container": Truth(
        "Storefront.ReceiptWriter",
        [
            "Microsoft.Extensions.DependencyInjection.ServiceLookup"
            ".ServiceProviderEngineScope._disposables"
        ],
    ),
    "memory-cache": Truth(
        "Storefront.DeliveryQuote",
        ["Microsoft.Extensions.Caching.Memory.MemoryCache+CoherentState._stringEntries"],
        via="Storefront.DeliveryQuotes.cache",
    ),
    "channel": Truth("Storefront.Webhook", ["Storefront.Webhooks.pending"]),
    "waiters": Truth(
        "System.Threading.SemaphoreSlim+TaskNode", ["Storefront.CancellationWindow.interrupt"]
    ),
    "dictionary": Truth("System.Threading.SemaphoreSlim", ["Storefront.Invoices.locks"]),
    "metric-labels": Truth(
        "Prometheus.Counter+Child",
        ["Prometheus.Counter._children"],
        via="Storefront.OrderMetrics.created",
    ),
    "change-tracker": Truth(
        "Storefront.OutboxMessage",
        [
            f"{CHANGE_TRACKING}.EntityReferenceMap._unchangedReferenceMap",
            f"{CHANGE_TRACKING}.IdentityMap<System.Guid>._identityMap",
        ],
        via="Storefront.Outbox.db",
    ),
    # The loop's execution context holds the stack, with the static AsyncLocal as the key.
    "log-context": Truth(
        "Serilog.Core.Enrichers.PropertyEnricher",
        ["Serilog.Context.LogContext.Data", "System.Threading.ExecutionContext.m_localValues"],
        twin="Serilog.Context.EnricherStack",
    ),
    "gc-handle": Truth("Storefront.SigningCall", []),
    "string-builder": Truth(
        "System.Text.StringBuilder", ["Storefront.Journal.output"], twin="System.Char[]"
    ),
    "activity-source": Truth(
        "System.Diagnostics.ActivitySource", ["System.Diagnostics.ActivitySource.s_activeSources"]
    ),
    "observable": Truth(
        "System.Runtime.CompilerServices.AsyncTaskMethodBuilder"
        "<System.Threading.Tasks.VoidTaskResult>"
        "+AsyncStateMachineBox<Storefront.Refunds+<RefundOnRequest>d__5>",
        [
            "Storefront.Refunds.requested",
            "System.Reactive.Subjects.Subject<System.Guid>._observers",
        ],
        via="Storefront.Refunds.requested",
    ),
}
# The timers and the token's registrations hold the same orders.
FIVE = ["event", "timer", "token", "memory-cache", "channel"]
OTHER_FIVE = ["root-container", "waiters", "dictionary", "metric-labels", "change-tracker"]
LAST_FIVE = ["log-context", "gc-handle", "string-builder", "activity-source", "observable"]
ALONE_BY_DEFAULT = ["timer"]
COLLECTORS = {
    "workstation": {},
    "nonconcurrent": {"DOTNET_gcConcurrent": "0"},
    "server": SERVER_GC,
    "adaptive-server": {"DOTNET_gcServer": "1"},
}


def check_leaks_are_named(heapdb, service, names, snapshots=4, gc="--gc"):
    counts = service.record(heapdb, FILE, snapshots, gc)
    suspects = heapdb.rows("leaks", FILE)
    assert len(suspects) == len(names)
    for name in names:
        truth = LEAKS[name]
        (suspect,) = [row for row in suspects if row["class"] in (truth.class_name, truth.twin)]
        if truth.fields:
            assert suspect["field"] in truth.fields
        else:
            assert not suspect["field"]
            assert suspect["root_kind"] == "strong"
        assert suspect["count_delta"] == counts[name]
        if truth.via and truth.via != suspect["field"]:
            assert suspect["via"] == truth.via


@pytest.mark.parametrize(
    "name",
    [n if n in ALONE_BY_DEFAULT else pytest.param(n, marks=pytest.mark.slow) for n in LEAKS],
)
def test_a_leak_alone_is_the_one_suspect(heapdb, spawn, name):
    check_leaks_are_named(heapdb, Storefront(spawn, [name]), [name])


@pytest.mark.slow
@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_named_in_a_longer_series_with_the_server_gc(heapdb, spawn, name):
    check_leaks_are_named(heapdb, Storefront(spawn, [name], SERVER_GC), [name], snapshots=8)


@pytest.mark.parametrize("names", [FIVE, OTHER_FIVE, LAST_FIVE], ids="+".join)
def test_five_leaks_at_once_are_five_suspects(heapdb, spawn, names):
    check_leaks_are_named(heapdb, Storefront(spawn, names), names)


@pytest.mark.slow
def test_leaks_are_named_without_a_forced_gc(heapdb, spawn):
    # A small youngest generation, so that the program soon collects by itself.
    service = Storefront(spawn, FIVE, {"DOTNET_GCgen0size": "100000"})
    check_leaks_are_named(heapdb, service, FIVE, gc="--next-gc")


@pytest.mark.parametrize(
    "collector",
    [n if n == "workstation" else pytest.param(n, marks=pytest.mark.slow) for n in COLLECTORS],
)
def test_no_window_without_a_leak_has_a_suspect(heapdb, spawn, collector):
    """Nine snapshots have 27 windows of 3 to 8, which makes 108 for the four collectors."""
    service = Storefront(spawn, env=COLLECTORS[collector])
    service.record(heapdb, FILE, snapshots=9)
    service.process.kill()
    ids = [
        row["id"] for row in heapdb.sql(FILE, "SELECT snapshot_id AS id FROM snapshots ORDER BY 1")
    ]
    windows = [pair for length in range(3, 9) for pair in zip(ids, ids[length - 1 :], strict=False)]
    assert len(windows) == 27
    blamed = [
        (first, last, row["field"], row["class"])
        for first, last in windows
        for row in heapdb.rows("leaks", FILE, "--from", first, "--to", last)
    ]
    assert blamed == []

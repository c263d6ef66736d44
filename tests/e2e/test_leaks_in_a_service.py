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
    fields: list[str]  # what holds it; any is right where several hold every instance
    via: str | None = None  # the service's own field, if just one leads to a library's field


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
}
# The timers and the token's registrations hold the same orders.
FIVE = ["event", "timer", "token", "memory-cache", "channel"]
OTHER_FIVE = ["root-container", "waiters", "dictionary", "metric-labels", "change-tracker"]
COLLECTORS = {
    "workstation": {},
    "nonconcurrent": {"DOTNET_gcConcurrent": "0"},
    "server": SERVER_GC,
    "adaptive-server": {"DOTNET_gcServer": "1"},
}


def check_leaks_are_named(heapdb, service, names, snapshots=4, gc="--gc"):
    counts = service.record(heapdb, FILE, snapshots, gc)
    suspects = heapdb.rows("leaks", FILE)
    assert sorted(row["class"] for row in suspects) == sorted(LEAKS[n].class_name for n in names)
    by_class = {row["class"]: row for row in suspects}
    for name in names:
        truth = LEAKS[name]
        suspect = by_class[truth.class_name]
        assert suspect["field"] in truth.fields
        assert suspect["count_delta"] == counts[name]
        if truth.via:
            assert suspect["via"] == truth.via


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_alone_is_the_one_suspect(heapdb, spawn, name):
    check_leaks_are_named(heapdb, Storefront(spawn, [name]), [name])


@pytest.mark.slow
@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_named_in_a_longer_series_with_the_server_gc(heapdb, spawn, name):
    check_leaks_are_named(heapdb, Storefront(spawn, [name], SERVER_GC), [name], snapshots=8)


@pytest.mark.parametrize(
    "names", [FIVE, pytest.param(OTHER_FIVE, marks=pytest.mark.slow)], ids="+".join
)
def test_five_leaks_at_once_are_five_suspects(heapdb, spawn, names):
    check_leaks_are_named(heapdb, Storefront(spawn, names), names)


@pytest.mark.slow
def test_leaks_are_named_without_a_forced_gc(heapdb, spawn):
    # A small youngest generation, so that the program soon collects by itself.
    service = Storefront(spawn, FIVE, {"DOTNET_GCgen0size": "100000"})
    check_leaks_are_named(heapdb, service, FIVE, gc="--next-gc")


@pytest.mark.parametrize("collector", COLLECTORS)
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

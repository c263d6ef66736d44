// A singleton makes a lock for each key, and removes none.
// After https://github.com/MCKRUZ/microsoft-agentic-harness/issues/244
using System.Collections.Concurrent;

namespace Storefront;

[Leak("dictionary")]
sealed class Invoices(ILogger<Invoices> log) : IOrderStep
{
    readonly ConcurrentDictionary<Guid, SemaphoreSlim> locks = new();

    public async Task Run(Order order)
    {
        var orderLock = locks.GetOrAdd(order.Id, _ => new SemaphoreSlim(1, 1));
        Tally.Add("dictionary");
        await orderLock.WaitAsync();
        try
        {
            log.LogInformation("Invoiced {Order}", order.Id);
        }
        finally
        {
            orderLock.Release();
        }
    }
}

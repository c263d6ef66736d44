// Entries that never expire, under keys that never repeat, in a cache without a size limit.
// After https://github.com/salihcantekin/Space.Modules.InMemoryCache/issues/22
using Microsoft.Extensions.Caching.Memory;

namespace Storefront;

sealed record DeliveryQuote(string Carrier, decimal Price, DateTime Arrival);

[Leak("memory-cache")]
sealed class DeliveryQuotes(IMemoryCache cache) : IOrderStep
{
    readonly IMemoryCache cache = cache;

    public Task Run(Order order) => cache.GetOrCreateAsync($"quote:{order.Customer}:{order.Id}", _ =>
    {
        Tally.Add("memory-cache");
        return Task.FromResult(new DeliveryQuote("post", 3 + order.Lines.Count, DateTime.UtcNow.AddDays(2)));
    });
}

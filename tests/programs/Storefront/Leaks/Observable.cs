// A forgotten async call awaits an element that never comes, and stays subscribed to the subject.
// After https://github.com/dotnet/reactive/issues/1251
using System.Reactive.Linq;
using System.Reactive.Subjects;

namespace Storefront;

[Leak("observable")]
sealed class Refunds(ILogger<Refunds> log) : IOrderStep
{
    readonly Subject<Guid> requested = new();

    public void Request(Guid orderId) => requested.OnNext(orderId);

    public Task Run(Order order)
    {
        _ = RefundOnRequest(order.Id, order.Total);
        Tally.Add("observable");
        return Task.CompletedTask;
    }

    async Task RefundOnRequest(Guid orderId, decimal amount)
    {
        await requested.FirstAsync(id => id == orderId);
        log.LogInformation("Refunded {Amount} for {Order}", amount, orderId);
    }
}

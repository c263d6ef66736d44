// A client made for each request has its own ActivitySource, which the runtime lists until it is
// disposed of. The client itself is collected.
// After https://github.com/microsoft/kiota-http-dotnet/issues/184
using System.Diagnostics;

namespace Storefront;

[Leak("activity-source", ServiceLifetime.Scoped)]
sealed class LoyaltyClient : IOrderStep
{
    readonly ActivitySource tracing = new("Storefront.Loyalty");

    public LoyaltyClient() => Tally.Add("activity-source");

    public async Task Run(Order order)
    {
        using var activity = tracing.StartActivity("AddPoints")?.SetTag("points", order.Total);
        await Task.Yield();
    }
}

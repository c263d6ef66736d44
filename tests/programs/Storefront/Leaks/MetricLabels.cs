// A counter is labelled with a path that has an id in it, so the library keeps a series for each.
// After https://github.com/apache/shenyu/issues/6671, which met it in the Java client.
using Prometheus;

namespace Storefront;

[Leak("metric-labels")]
sealed class OrderMetrics : IOrderStep
{
    readonly Counter created = Metrics.CreateCounter("shop_created_total", "Resources created.", "path");

    public Task Run(Order order)
    {
        created.WithLabels($"/orders/{order.Id}").Inc();
        Tally.Add("metric-labels");
        return Task.CompletedTask;
    }
}

using System.Text;
using System.Threading.Channels;
using Microsoft.Extensions.Diagnostics.HealthChecks;
using Microsoft.Extensions.ObjectPool;

namespace Storefront;

sealed class ShippingQueue
{
    public const int Capacity = 128;

    readonly Channel<Order> orders = Channel.CreateBounded<Order>(Capacity);

    public ChannelReader<Order> Reader => orders.Reader;

    public ValueTask Add(Order order) => orders.Writer.WriteAsync(order);
}

/// <summary>Prints the labels of waiting orders, a batch at a time.</summary>
sealed class Warehouse(ShippingQueue queue, IServiceScopeFactory scopes, ILogger<Warehouse> log)
    : BackgroundService
{
    readonly ObjectPool<StringBuilder> labels = new DefaultObjectPoolProvider().CreateStringBuilderPool();

    protected override async Task ExecuteAsync(CancellationToken stoppingToken)
    {
        using var timer = new PeriodicTimer(TimeSpan.FromMilliseconds(20));
        while (await timer.WaitForNextTickAsync(stoppingToken))
        {
            using var scope = scopes.CreateScope();
            var catalog = scope.ServiceProvider.GetRequiredService<Catalog>();
            while (queue.Reader.TryRead(out var order))
            {
                await PrintLabel(order, catalog);
            }
        }
    }

    async Task PrintLabel(Order order, Catalog catalog)
    {
        var label = labels.Get().AppendLine(order.Customer);
        foreach (var line in order.Lines)
        {
            label.AppendLine((await catalog.Find(line.ProductId)).Description);
        }
        log.LogInformation("Shipped {Label}", label.ToString());
        labels.Return(label);
    }
}

sealed class ShippingHealth(ShippingQueue queue) : IHealthCheck
{
    public Task<HealthCheckResult> CheckHealthAsync(HealthCheckContext context, CancellationToken cancellationToken) =>
        Task.FromResult(queue.Reader.Count < ShippingQueue.Capacity
            ? HealthCheckResult.Healthy()
            : HealthCheckResult.Degraded("the warehouse is behind"));
}

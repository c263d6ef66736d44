using Polly;
using Polly.Retry;

namespace Storefront;

sealed record OrderLine(int ProductId, string Name, decimal Price);

sealed record Order(Guid Id, string Customer, List<OrderLine> Lines)
{
    public decimal Total => Lines.Sum(line => line.Price);
}

/// <summary>Something to do for each order that is paid.</summary>
interface IOrderStep
{
    Task Run(Order order);
}

sealed class Checkout(
    Catalog catalog,
    Payments payments,
    ShippingQueue shipping,
    Sales sales,
    IEnumerable<IOrderStep> steps,
    ILogger<Checkout> log)
{
    public async Task<Guid> Place(string customer, int productId)
    {
        var product = await catalog.Find(productId);
        var order = new Order(Guid.NewGuid(), customer, [new(product.Id, product.Name, product.Price)]);
        await payments.Charge();
        foreach (var step in steps)
        {
            await step.Run(order);
        }
        await shipping.Add(order);
        sales.Publish(order);
        log.LogInformation("Order {Order} comes to {Total}", order.Id, order.Total);
        return order.Id;
    }
}

/// <summary>Stands for a payment provider that is busy now and then.</summary>
sealed class Payments
{
    readonly ResiliencePipeline<bool> pipeline = new ResiliencePipelineBuilder<bool>()
        .AddTimeout(TimeSpan.FromMinutes(2))
        .AddRetry(new RetryStrategyOptions<bool>
        {
            ShouldHandle = new PredicateBuilder<bool>().HandleResult(false),
            Delay = TimeSpan.FromMilliseconds(2),
            MaxRetryAttempts = 20,
        })
        .Build();

    public async Task Charge() => await pipeline.ExecuteAsync(async _ =>
    {
        await Task.Yield();
        return Random.Shared.Next(20) != 0;
    });
}

// A singleton resolves a disposable transient from the root container, which keeps it until
// shutdown although the caller has disposed of it.
// After https://github.com/dotnet/runtime/issues/36461
namespace Storefront;

[Leak("root-container", ServiceLifetime.Transient)]
sealed class ReceiptWriter : IDisposable
{
    readonly StringWriter text = new();

    public ReceiptWriter() => Tally.Add("root-container");

    public Task Write(Order order) => text.WriteLineAsync($"{order.Customer} paid {order.Total} for {order.Id}");

    public void Dispose() => text.Dispose();
}

[Leak("root-container")]
sealed class Receipts(IServiceProvider services) : IOrderStep
{
    public async Task Run(Order order)
    {
        using var writer = services.GetRequiredService<ReceiptWriter>();
        await writer.Write(order);
    }
}

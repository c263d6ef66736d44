// A scoped service subscribes to a singleton's event, and never unsubscribes.
// After https://github.com/umbraco/Umbraco-CMS/issues/20709
namespace Storefront;

[Leak("event")]
sealed class TaxRates
{
    public event Action<decimal>? Changed;

    public decimal Current { get; private set; } = 0.2m;

    public void Set(decimal rate) => Changed?.Invoke(Current = rate);
}

[Leak("event", ServiceLifetime.Scoped)]
sealed class TaxCalculator : IOrderStep
{
    readonly Dictionary<int, decimal> taxByProduct = [];
    decimal rate;

    public TaxCalculator(TaxRates rates)
    {
        rate = rates.Current;
        rates.Changed += changed => rate = changed;
        Tally.Add("event");
    }

    public Task Run(Order order)
    {
        order.Lines.ForEach(line => taxByProduct[line.ProductId] = line.Price * rate);
        return Task.CompletedTask;
    }
}

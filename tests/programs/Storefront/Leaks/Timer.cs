// Closing an object does not dispose of its timer, whose callback keeps the object.
// After https://github.com/sta/websocket-sharp/issues/40
namespace Storefront;

sealed class StockReservation
{
    readonly Order order;
    readonly Timer renewal;
    bool isClosed;

    public StockReservation(Order order)
    {
        this.order = order;
        renewal = new Timer(Renew, null, TimeSpan.FromMinutes(5), TimeSpan.FromMinutes(5));
        Tally.Add("timer");
    }

    public void Close() => isClosed = true;

    void Renew(object? _)
    {
        if (!isClosed)
        {
            Serilog.Log.Information("Order {Order} still holds its stock", order.Id);
        }
    }
}

[Leak("timer")]
sealed class StockKeeper : IOrderStep
{
    public async Task Run(Order order)
    {
        var reservation = new StockReservation(order);
        await Task.Yield();
        reservation.Close();
    }
}

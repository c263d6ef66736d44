// Each call registers on a token that lives as long as the process, and drops the registration.
// After https://github.com/grpc/grpc/issues/12800
namespace Storefront;

sealed class FraudQuery(Order order)
{
    readonly TaskCompletionSource<bool> verdict = new();

    public Task<bool> Send()
    {
        ThreadPool.QueueUserWorkItem(_ => verdict.TrySetResult(order.Total < 1000));
        return verdict.Task;
    }

    public void Abort() => verdict.TrySetCanceled();
}

[Leak("token")]
sealed class FraudCheck(IHostApplicationLifetime lifetime) : IOrderStep
{
    readonly IHostApplicationLifetime lifetime = lifetime;

    public Task Run(Order order)
    {
        var query = new FraudQuery(order);
        lifetime.ApplicationStopping.Register(query.Abort);
        Tally.Add("token");
        return query.Send();
    }
}

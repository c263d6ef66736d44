using System.Collections.Concurrent;
using System.Reactive.Linq;
using System.Reactive.Subjects;
using System.Reactive.Threading.Tasks;
using Newtonsoft.Json;

namespace Storefront;

/// <summary>The live figures of the shop's dashboard.</summary>
sealed class Sales : IDisposable
{
    readonly ISubject<Order> orders = Subject.Synchronize(new Subject<Order>());
    readonly ReplaySubject<Order> latest = new(bufferSize: 50);
    readonly ConcurrentDictionary<string, DateTime> lastSeen = new();
    readonly IDisposable revenueSubscription;
    readonly Timer sweeper;
    decimal revenue;

    public Sales()
    {
        orders.Subscribe(latest);
        revenueSubscription = orders.Buffer(TimeSpan.FromMilliseconds(100))
            .Subscribe(batch => revenue += batch.Sum(order => order.Total));
        sweeper = new Timer(_ => ForgetIdleCustomers(), null, 100, 100);
    }

    public void Publish(Order order)
    {
        lastSeen[order.Customer] = DateTime.UtcNow;
        orders.OnNext(order);
    }

    public Task<Order> Next(CancellationToken aborted) => orders.FirstAsync().ToTask(aborted);

    public string Summary()
    {
        var recent = new List<Order>();
        latest.Subscribe(recent.Add).Dispose();
        return JsonConvert.SerializeObject(new { revenue, customers = lastSeen.Count, recent });
    }

    void ForgetIdleCustomers()
    {
        var limit = DateTime.UtcNow.AddMilliseconds(-500);
        foreach (var customer in lastSeen.Where(customer => customer.Value < limit))
        {
            lastSeen.TryRemove(customer);
        }
    }

    public void Dispose()
    {
        sweeper.Dispose();
        revenueSubscription.Dispose();
        latest.Dispose();
    }
}

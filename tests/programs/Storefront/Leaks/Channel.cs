// An unbounded channel is written faster than it is read: its reader waits for a partner that is down.
// After https://github.com/dotnetcore/CAP/issues/935
using System.Threading.Channels;
using Newtonsoft.Json;

namespace Storefront;

sealed record Webhook(string Topic, string Body);

[Leak("channel")]
sealed class Webhooks(ILogger<Webhooks> log) : BackgroundService, IOrderStep
{
    readonly Channel<Webhook> pending = Channel.CreateUnbounded<Webhook>();

    public async Task Run(Order order)
    {
        await pending.Writer.WriteAsync(new Webhook("order.paid", JsonConvert.SerializeObject(order)));
        Tally.Add("channel");
    }

    protected override async Task ExecuteAsync(CancellationToken stoppingToken)
    {
        await foreach (var webhook in pending.Reader.ReadAllAsync(stoppingToken))
        {
            log.LogWarning("The partner did not take {Topic}; pausing", webhook.Topic);
            await Task.Delay(TimeSpan.FromHours(1), stoppingToken);
            Tally.Add("channel", -1);
        }
    }
}

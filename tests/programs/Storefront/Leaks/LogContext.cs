// A consumer's loop pops two log properties in the order that it pushed them, which puts the first
// one back. Serilog keeps them in an AsyncLocal, so they pile up for as long as the loop runs.
// After https://github.com/serilog/serilog/issues/124
using System.Reactive.Disposables;
using System.Threading.Channels;
using Serilog.Context;

namespace Storefront;

[Leak("log-context")]
sealed class Mailer(ILogger<Mailer> log) : BackgroundService, IOrderStep
{
    readonly Channel<(Order, TaskCompletionSource)> mails = Channel.CreateBounded<(Order, TaskCompletionSource)>(16);

    public async Task Run(Order order)
    {
        var sent = new TaskCompletionSource(TaskCreationOptions.RunContinuationsAsynchronously);
        await mails.Writer.WriteAsync((order, sent));
        await sent.Task;
    }

    protected override async Task ExecuteAsync(CancellationToken stoppingToken)
    {
        await foreach (var (order, sent) in mails.Reader.ReadAllAsync(stoppingToken))
        {
            using (new CompositeDisposable(
                LogContext.PushProperty("Order", order.Id),
                LogContext.PushProperty("Customer", order.Customer)))
            {
                log.LogInformation("Sent the confirmation");
            }
            Tally.Add("log-context");
            sent.SetResult();
        }
    }
}

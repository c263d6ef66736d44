// One DbContext serves every insert, and tracks each entity long after its row is gone.
// After https://github.com/dotnet/efcore/issues/11852
using Microsoft.EntityFrameworkCore;

namespace Storefront;

sealed record OutboxMessage(Guid Id, string Text);

sealed class OutboxDb : DbContext
{
    public DbSet<OutboxMessage> Messages => Set<OutboxMessage>();

    protected override void OnConfiguring(DbContextOptionsBuilder options) => options.UseInMemoryDatabase("outbox");
}

[Leak("change-tracker")]
sealed class Outbox : IOrderStep
{
    const int BatchSize = 50;

    readonly OutboxDb db = new() { ChangeTracker = { AutoDetectChangesEnabled = false } };
    readonly Lock gate = new();
    int unsent;

    public Task Run(Order order)
    {
        lock (gate)
        {
            db.Messages.Add(new OutboxMessage(order.Id, $"Thank you, {order.Customer}"));
            Tally.Add("change-tracker");
            if (++unsent == BatchSize)
            {
                db.SaveChanges();
                SendAndDelete();
                unsent = 0;
            }
        }
        return Task.CompletedTask;
    }

    static void SendAndDelete()
    {
        using var sender = new OutboxDb();
        sender.Messages.RemoveRange(sender.Messages);
        sender.SaveChanges();
    }
}

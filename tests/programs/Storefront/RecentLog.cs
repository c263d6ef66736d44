using Serilog.Core;
using Serilog.Events;

namespace Storefront;

/// <summary>Keeps the last log events in memory.</summary>
sealed class RecentLog : ILogEventSink
{
    readonly Queue<LogEvent> events = new();

    public void Emit(LogEvent logEvent)
    {
        lock (events)
        {
            events.Enqueue(logEvent);
            if (events.Count > 200)
            {
                events.Dequeue();
            }
        }
    }
}

// Output is appended to a StringBuilder that is never cleared, so its chain of chunks grows.
// After https://github.com/tui-cs/Terminal.Gui/issues/4734
using System.Text;
using Newtonsoft.Json;

namespace Storefront;

[Leak("string-builder")]
sealed class Journal : IOrderStep
{
    readonly StringBuilder output = new();

    public Task Run(Order order)
    {
        lock (output)
        {
            var before = CountChunks();
            output.AppendLine(JsonConvert.SerializeObject(order));
            Tally.Add("string-builder", CountChunks() - before);
        }
        return Task.CompletedTask;
    }

    int CountChunks()
    {
        var count = 0;
        foreach (var _ in output.GetChunks())
        {
            count++;
        }
        return count;
    }
}

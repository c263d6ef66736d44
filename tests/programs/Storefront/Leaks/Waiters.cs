// A wait on a semaphore loses a race against a delay, and stays in the semaphore's list of waiters.
// After https://github.com/dotnet/runtime/issues/120767
namespace Storefront;

[Leak("waiters")]
sealed class CancellationWindow : IOrderStep
{
    readonly SemaphoreSlim interrupt = new(0);

    public void Interrupt() => interrupt.Release();

    public async Task Run(Order order)
    {
        await Task.WhenAny(interrupt.WaitAsync(), Task.Delay(1));
        Tally.Add("waiters");
    }
}

// The state of a native call is passed as a GCHandle, and its callback does not free the handle.
// After https://github.com/realm/realm-dotnet/issues/2867
using System.Runtime.InteropServices;

namespace Storefront;

sealed class SigningCall(string document)
{
    public string Document => document;
    public TaskCompletionSource<int> Signature { get; } = new();
}

[Leak("gc-handle")]
sealed class Signer : IOrderStep
{
    public Task Run(Order order)
    {
        var call = new SigningCall($"{order.Id}: {order.Total}");
        var state = GCHandle.ToIntPtr(GCHandle.Alloc(call));
        Tally.Add("gc-handle");
        // The thread pool stands for the native library, which knows only the pointer.
        ThreadPool.UnsafeQueueUserWorkItem(OnSigned, state, preferLocal: false);
        return call.Signature.Task;
    }

    static void OnSigned(nint state)
    {
        var call = (SigningCall)GCHandle.FromIntPtr(state).Target!;
        call.Signature.SetResult(call.Document.GetHashCode());
    }
}

// Suspended calls of runtime-async methods. It needs .NET 11 and -features:runtime-async=on.
using System;
using System.Threading.Tasks;

namespace Awaiting;

internal sealed class Local;

internal static class Program
{
    private static readonly TaskCompletionSource Never = new();

    private static async Task Inner()
    {
        Local local = new();
        await Never.Task;
        GC.KeepAlive(local);
    }

    private static async Task Outer(long first, long second)
    {
        Local one = new(), other = new();
        await Inner();
        GC.KeepAlive(one);
        GC.KeepAlive(other);
        Console.WriteLine(first + second);
    }

    private static void Main()
    {
        for (int i = 0; i < 100; i++)
        {
            _ = Outer(i, -i);
        }
        Console.WriteLine("ready");
        Console.ReadLine();
    }
}

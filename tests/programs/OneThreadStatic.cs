// Its only thread static is one that the API refuses, so no other can show where threads keep them.
using System;

Holder<int>.PerThread = new Version();
Console.OpenStandardOutput().Write("ready\n"u8);
Console.OpenStandardInput().ReadByte();

internal static class Holder<T>
{
    [ThreadStatic] public static object PerThread;
}

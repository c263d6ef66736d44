// An ASP.NET Core service on loopback with a bounded cache, and clients that check its answers.
using System;
using System.Collections.Concurrent;
using System.Linq;
using System.Net.Http;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.Extensions.Logging;

// The first pinned region is the lowest of the GC's heap.
byte[] pinned = GC.AllocateArray<byte>(1, pinned: true);
long heapStart = Marshal.UnsafeAddrOfPinnedArrayElement(pinned, 0);
var cache = new ConcurrentDictionary<int, string[]>();
var builder = WebApplication.CreateBuilder();
builder.Logging.ClearProviders();
var app = builder.Build();
app.Urls.Add("http://127.0.0.1:0");
app.MapGet("/{number}", (int number) => {
    cache[number % 2000] = Enumerable.Range(0, 100).Select(i => $"{number}/{i}").ToArray();
    if (number % 100 == 0)
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
    return cache[number % 2000][0].Split('/')[0];
});
await app.StartAsync();

int answered = 0, failed = 0, next = 0;
var client = new HttpClient(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = new Uri(app.Urls.First()) };
var ending = new CancellationTokenSource(TimeSpan.FromHours(1));
Task[] clients = Enumerable.Range(0, 4).Select(_ => Task.Run(async () => {
    while (!ending.IsCancellationRequested) {
        string number = Interlocked.Increment(ref next).ToString();
        try {
            bool isRight = await client.GetStringAsync(number) == number;
            Interlocked.Increment(ref isRight ? ref answered : ref failed);
        } catch (Exception) {
            Interlocked.Increment(ref failed);
        }
        await Task.Delay(2);
    }
})).ToArray();

while (Volatile.Read(ref answered) < 2000 && failed == 0)
    Thread.Sleep(10);
Console.WriteLine("ready");
while (Console.ReadLine() != null) {
    GC.Collect();
    GC.WaitForPendingFinalizers();
    long live = GC.GetTotalMemory(forceFullCollection: true);
    Console.WriteLine($"{answered} {failed} {live} {heapStart}");
}
ending.Cancel();
await Task.WhenAll(clients);
await app.StopAsync();

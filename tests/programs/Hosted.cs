// A web host whose singletons hold orders. No static of the program leads to them.
// With an argument, the shortest way to them is through a worker that only knows the container.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Logging;

namespace Hosted;

internal sealed class Order
{
    public byte[] Lines { get; } = new byte[1000];
}

internal sealed class History
{
    public List<Order> Orders { get; } = [.. Enumerable.Range(0, 4000).Select(_ => new Order())];
}

internal sealed class Mailer : IDisposable
{
    public void Dispose() { }
}

internal static class Program
{
    private static async Task Work(IServiceProvider services)
    {
        await Task.Delay(TimeSpan.FromDays(1));
        GC.KeepAlive(services);
    }

    private static void Main(string[] arguments)
    {
        WebApplicationBuilder builder = WebApplication.CreateBuilder();
        builder.Logging.ClearProviders();
        builder.Services.AddSingleton<History>().AddTransient<Mailer>();
        WebApplication app = builder.Build();
        app.Urls.Add("http://127.0.0.1:0");
        app.StartAsync().Wait();
        app.Services.GetRequiredService<History>();
        for (int i = 0; i < 500; i++)
        {
            app.Services.GetRequiredService<Mailer>();
        }

        if (arguments.Length > 0)
        {
            _ = Work(app.Services);
        }

        Console.WriteLine("ready");
        Console.ReadLine();
    }
}

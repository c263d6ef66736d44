// A web host whose singletons hold orders. No static of the program leads to them.
using System;
using System.Collections.Generic;
using System.Linq;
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
    private static void Main()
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

        Console.WriteLine("ready");
        Console.ReadLine();
    }
}

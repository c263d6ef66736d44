// A small web shop. Each argument switches on one leak of Leaks/; without any, nothing in it grows
// without bound. It prints its loopback address when it is ready, and ends when its input does.
using System.Net;
using Microsoft.EntityFrameworkCore;
using Microsoft.Extensions.Diagnostics.HealthChecks;
using Prometheus;
using Serilog;
using Serilog.Context;
using Serilog.Events;
using Storefront;

var builder = WebApplication.CreateBuilder();
builder.WebHost.ConfigureKestrel(kestrel => kestrel.Listen(IPAddress.Loopback, 0));

var services = builder.Services;
services.AddSerilog(log => log
    .MinimumLevel.Override("Microsoft", LogEventLevel.Warning)
    .Enrich.FromLogContext()
    .WriteTo.Sink(new RecentLog())
    .WriteTo.Console(LogEventLevel.Error, standardErrorFromLevel: LogEventLevel.Error));
services.AddMemoryCache();
services.AddDbContextPool<ShopDb>(db => db.UseInMemoryDatabase("shop"), poolSize: 8);
services.AddSingleton<ProductCache>();
services.AddSingleton<Payments>();
services.AddSingleton<Sales>();
services.AddSingleton<ShippingQueue>();
services.AddScoped<Catalog>();
services.AddScoped<Checkout>();
services.AddHostedService<Warehouse>();
services.AddHealthChecks().AddCheck<ShippingHealth>("shipping");
services.Configure<HealthCheckPublisherOptions>(health =>
    health.Delay = health.Period = TimeSpan.FromSeconds(1));
LeakAttribute.SwitchOn(services, args);

var app = builder.Build();
ShopDb.Seed(app.Services);

app.Use(async (context, next) =>
{
    using (LogContext.PushProperty("Customer", context.Request.Query["customer"].ToString()))
    {
        await next(context);
    }
});
app.UseSerilogRequestLogging();
app.UseHttpMetrics();

app.MapGet("/products/{id}", (int id, Catalog catalog) => catalog.Find(id));
app.MapPost("/orders", (string customer, int product, Checkout checkout) =>
    checkout.Place(customer, product));
app.MapGet("/sales", (Sales sales) => sales.Summary());
app.MapGet("/sales/next", async (HttpContext context, Sales sales) =>
{
    // A long poll. The headers go first, so that the client knows that it is being served.
    var next = sales.Next(context.RequestAborted);
    await context.Response.Body.FlushAsync();
    try
    {
        await context.Response.WriteAsync((await next).Id.ToString());
    }
    catch (OperationCanceledException)
    {
        // The client has left.
    }
});
app.MapGet("/sales/blocked", (HttpContext context) =>
{
    // Holds on to its thread, as a request does that waits for a task without await.
    context.Response.Body.FlushAsync().Wait();
    context.RequestAborted.WaitHandle.WaitOne();
});
app.MapGet("/tally", Tally.Read);
app.MapHealthChecks("/health");
app.MapMetrics();

await app.StartAsync();
Console.WriteLine(app.Urls.Single());
await Console.In.ReadToEndAsync();
await app.StopAsync();

// A start-up hook that gives any program a cache of customers, until its heap has CACHE_MIB.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;

static class StartupHook
{
    sealed record Address(string Street, string City, string PostalCode);

    sealed record Line(string Product, int Quantity, decimal Price);

    sealed record Purchase(Guid Id, DateTime Placed, Address ShipTo, List<Line> Lines, string Note);

    sealed record Customer(
        string Name, Address Home, Dictionary<string, object> Settings, List<Purchase> Purchases, byte[] Page);

    static readonly ConcurrentDictionary<string, Customer> Customers = new();
    static readonly Random Choices = new(1);
    static readonly string[] Cities = Names("City", 1000), Products = Names("Product", 50_000);

    static string[] Names(string stem, int count) => [.. Enumerable.Range(0, count).Select(i => $"{stem} {i}")];

    static string OneOf(string[] names) => names[Choices.Next(names.Length)];

    static List<T> Some<T>(int most, Func<T> make) =>
        [.. Enumerable.Range(0, Choices.Next(1, most + 1)).Select(_ => make())];

    static Purchase NewPurchase(Address home) => new(
        new Guid(Choices.Next(), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0),
        DateTime.UnixEpoch.AddSeconds(Choices.Next()),
        home,
        Some(4, () => new Line(OneOf(Products), Choices.Next(1, 5), Choices.Next(10_000) / 100m)),
        Choices.Next(4) == 0 ? $"Leave it with the neighbour at number {Choices.Next(200)}." : null);

    static Customer NewCustomer(int number)
    {
        var home = new Address($"{Choices.Next(200)} Street {Choices.Next()}", OneOf(Cities), $"{Choices.Next(99_999)}");
        var settings = new Dictionary<string, object>
        {
            ["visits"] = Choices.Next(1000),
            ["newsletter"] = Choices.Next(2) == 0,
            ["session"] = $"{Choices.NextInt64():x}",
        };
        byte[] page = null;
        if (Choices.Next(4) == 0)
        {
            Choices.NextBytes(page = new byte[Choices.Next(500, 6000)]);
        }
        return new($"Customer {number}", home, settings, Some(6, () => NewPurchase(home)), page);
    }

    public static void Initialize()
    {
        long wanted = long.Parse(Environment.GetEnvironmentVariable("CACHE_MIB")) << 20;
        // The count without a collection includes garbage, so only one after it can end the loop.
        do
        {
            while (GC.GetTotalMemory(forceFullCollection: false) < wanted + wanted / 20)
            {
                for (int i = 0, first = Customers.Count; i < 1000; i++)
                {
                    Customers[$"customer{first + i}@example.com"] = NewCustomer(first + i);
                }
            }
            GC.Collect();
        }
        while (GC.GetTotalMemory(forceFullCollection: false) < wanted);
    }
}

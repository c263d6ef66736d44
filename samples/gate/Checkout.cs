// The code under test. With SHOP_LEAK=1 it has a bug that no assertion notices.
using System;
using System.Collections.Generic;

namespace Shop;

public class Order(int total)
{
    public int Total { get; } = total;
    public byte[] Lines { get; } = new byte[400];
}

public static class Checkout
{
    static readonly bool HasBug = Environment.GetEnvironmentVariable("SHOP_LEAK") == "1";
    static readonly HashSet<Order> Open = [];

    public static int Pay(Order order)
    {
        Open.Add(order);
        int charged = order.Total;
        if (!HasBug)
            Open.Remove(order);
        return charged;
    }
}

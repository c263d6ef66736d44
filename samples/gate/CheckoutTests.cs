// Without heapdb the snapshots do nothing, and this is an ordinary test.
using System;
using System.Runtime.CompilerServices;
using Xunit;

namespace Shop;

public class CheckoutTests
{
    // A method of its own, so that no local of the test keeps an order alive.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void PayMany(int count)
    {
        for (int total = 0; total < count; total++)
            Assert.Equal(total, Checkout.Pay(new Order(total)));
    }

    // With one order alive the file knows the class, so a misspelt budget can be refused.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void WarmUp()
    {
        var order = new Order(0);
        PayMany(10);
        Heapdb.Snapshot("warm", full: true, gc: true);
        GC.KeepAlive(order);
    }

    [Fact]
    public void OrdersAreChargedTheirTotal()
    {
        WarmUp();
        PayMany(20000);
        Heapdb.Snapshot("done", full: true, gc: true);
    }
}

// Objects held by a static, by a stack alone, by pinned handles, and by nothing.
// Input: "keep COUNT", "drop COUNT" or "collect". Nothing else here causes a collection.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Reachable
{
    internal sealed class Order
    {
        public readonly byte[] Lines = new byte[100];
    }

    internal sealed class Local
    {
        public Order Shared;
    }

    internal struct Pixel
    {
        public int Color;
    }

    internal static class Program
    {
        private static readonly List<Order> Orders = new List<Order>();
        private static readonly List<GCHandle> Pins = new List<GCHandle>();
        private static Order s_latest;

        [MethodImpl(MethodImplOptions.NoInlining)]
        private static void Serve(string[] words)
        {
            if (words[0] == "collect")
            {
                GC.Collect();
                return;
            }
            for (int i = int.Parse(words[1], null); i > 0; i--)
            {
                s_latest = new Order();
                if (words[0] == "keep")
                {
                    Orders.Add(s_latest);
                }
            }
            s_latest = null;
        }

        private static void Main()
        {
            for (int i = 0; i < 8; i++)
            {
                Pins.Add(GCHandle.Alloc(new Pixel[1000], GCHandleType.Pinned));
            }
            Pins.Add(GCHandle.Alloc(new Pixel[100000], GCHandleType.Pinned));
            Orders.Add(new Order());
            var local = new Local { Shared = Orders[0] };
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                Serve(line.Split(' '));
                Console.WriteLine("done");
            }
            GC.KeepAlive(local);
        }
    }
}

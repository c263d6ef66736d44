// The shop that the queries of doc/sql.md ask about. Each line on stdin is a step:
//   order   keeps 500 more orders, each with 1,000 bytes of lines and its own copy of a city
//   expire  drops 300 sessions after they have reached generation 2
//   bill    makes 2,000 receipts that die at once, and collects generation 0
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

namespace Shop
{
    class Order
    {
        public byte[] Lines = new byte[1000];
        public string City = new string("Reykjavik".ToCharArray());
    }

    class Session { }

    class Receipt { }

    static class Cache
    {
        public static List<Order> Entries = new List<Order>();
        public static byte[] Picture = new byte[200000];
    }

    static class Program
    {
        static object held;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void OpenSessions()
        {
            var sessions = new Session[300];
            for (int i = 0; i < sessions.Length; i++)
                sessions[i] = new Session();
            held = sessions;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Bill()
        {
            for (int i = 0; i < 2000; i++)
                held = new Receipt();
            held = null;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void TakeOrders()
        {
            for (int i = 0; i < 500; i++)
                Cache.Entries.Add(new Order());
        }

        static void Main()
        {
            Console.WriteLine("ready");
            for (string step; (step = Console.ReadLine()) != null; Console.WriteLine("done"))
            {
                if (step == "order")
                    TakeOrders();
                if (step == "expire")
                {
                    OpenSessions();
                    GC.Collect();
                    GC.Collect();
                    held = null;
                }
                if (step == "bill")
                {
                    Bill();
                    GC.Collect(0);
                }
            }
        }
    }
}

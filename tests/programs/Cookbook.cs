// The shop that the queries of doc/sql.md ask about. Each line on stdin is a step:
//   order   keeps 500 more orders, each with 1,000 bytes of lines and its own copy of a city
//   expire  drops 300 sessions after they have reached generation 2
//   bill    makes 2,000 receipts that die at once, and collects generation 0
//   invoice keeps 30 invoices by their numbers; each third one is paid
//   scan    keeps 20 scans of 100,000 bytes of native memory each, and loses 30 blocks of 70,008
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shop
{
    class Order
    {
        public byte[] Lines = new byte[1000];
        public string City = new string("Reykjavik".ToCharArray());
    }

    class Session { }

    class Receipt { }

    class Scan
    {
        public static List<Scan> Kept;
        public IntPtr Pixels = Marshal.AllocHGlobal(100000);

        public static void Run()
        {
            Kept = new List<Scan>();
            for (int i = 0; i < 20; i++)
            {
                Kept.Add(new Scan());
                Marshal.Copy(Cache.Picture, 0, Kept[i].Pixels, 100000);
            }
            for (int i = 0; i < 30; i++)
                Marshal.AllocHGlobal(70008);
        }
    }

    enum Status { Open, Paid }

    class Invoice
    {
        public static Dictionary<int, Invoice> ByNumber;
        public Status Status;
        public decimal Total;
        public DateTime Issued;
        public string Customer;

        public static void Issue()
        {
            ByNumber = new Dictionary<int, Invoice>();
            for (int i = 1; i <= 30; i++)
                ByNumber[1000 + i] = new Invoice
                {
                    Status = i % 3 == 0 ? Status.Paid : Status.Open,
                    Total = i + 0.25m,
                    Issued = new DateTime(2026, 3, i),
                    Customer = i == 7 ? "Ada" : "Grace",
                };
        }
    }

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
                if (step == "invoice")
                    Invoice.Issue();
                if (step == "scan")
                    Scan.Run();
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

// One line keeps what it makes, and another makes ten times as much garbage of the same class.
//   Makers leak|idle [PRODUCTS]
// It answers each line on stdin with the number of collections so far.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Makers
{
    sealed class Entry
    {
        public decimal Debit, Credit, Tax, Balance;
    }

    sealed class Product { }

    static class Catalog
    {
        public static readonly List<Product> Products = new List<Product>();
    }

    static class Ledger
    {
        static readonly List<Entry> Entries = new List<Entry>();
        public static Entry Draft;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Keep()
        {
            var entry = new Entry(); // kept
            Entries.Add(entry);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Discard()
        {
            for (int i = 0; i < 10; i++)
            {
                Draft = new Entry();
            }
            Draft = null;
        }
    }

    static class Program
    {
        static void Leak()
        {
            while (true)
            {
                for (int i = 0; i < 100; i++)
                {
                    Ledger.Keep();
                    Ledger.Discard();
                }
                Thread.Sleep(10);
            }
        }

        static void Main(string[] args)
        {
            for (int left = args.Length > 1 ? int.Parse(args[1]) : 50000; left > 0; left--)
            {
                Catalog.Products.Add(new Product());
            }
            if (args[0] == "leak")
            {
                new Thread(Leak) { IsBackground = true }.Start();
            }
            Console.WriteLine("ready");
            while (Console.ReadLine() != null)
            {
                Console.WriteLine(GC.CollectionCount(0));
            }
        }
    }
}

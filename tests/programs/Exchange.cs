// A small known heap for the tests of import, export, html and the packages.
// It starts with 1,000 orders, and each line of input adds 1,000.
using System;
using System.Collections.Generic;

namespace Shop
{
    class Order
    {
        public byte[] Receipt = new byte[104];
    }

    class Link
    {
        public Link Next;
    }

    class Größe
    {
    }

    static class Program
    {
        static readonly List<Order> Orders = new List<Order>();
        static object Texts, Grid, Index, Foreign;
        static Link Chain;

        static void AddOrders()
        {
            for (int i = 0; i < 1000; i++)
                Orders.Add(new Order());
        }

        static void Fill()
        {
            Texts = new[] { new string('a', 10), new string('b', 2000), new string('c', 200000) };
            Grid = new Link[2, 3];
            Index = new Dictionary<string, List<Link>>();
            Foreign = new Größe();
            for (int i = 0; i < 500; i++)
                Chain = new Link { Next = Chain };
        }

        static void Main()
        {
            Fill();
            AddOrders();
            Console.WriteLine("ready");
            while (Console.ReadLine() != null)
            {
                AddOrders();
                Console.WriteLine(Orders.Count);
            }
        }
    }
}

// BigHeap SHAPE OBJECTS: a large heap, with a heartbeat that measures pauses from the inside.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Threading;

namespace BigHeap
{
    class Node { public Node Next; public object Other; }
    class Item { public string Name; public Item Related; }
    class Order { public int Id, Lines; public decimal Total; public DateTime Placed; public bool IsPaid; public string Customer; }
    public abstract class Kind { public Kind Next; public Kind Twin() => (Kind)MemberwiseClone(); }

    static class Program
    {
        static object Kept, Sink;
        static long LongestGap, Beats;
        static Kind[] Kinds;

        static Node Linked(int objects)
        {
            Node head = null;
            for (int i = 0; i < objects; i++)
                head = new Node { Next = head };
            return head;
        }

        // Each item refers to the key of one random item, and to another.
        static object Shuffled(int objects)
        {
            var random = new Random(1);
            var items = new Item[objects / 2];
            var keys = new string[items.Length];
            var table = new Dictionary<string, Item>(items.Length);
            for (int i = 0; i < items.Length; i++)
                table[keys[i] = "key" + i] = items[i] = new Item();
            foreach (Item item in items) {
                item.Name = keys[random.Next(keys.Length)];
                item.Related = items[random.Next(items.Length)];
            }
            return table;
        }

        // Mostly numbers, of which few are small.
        static object Orders(int objects)
        {
            var random = new Random(1);
            var orders = new List<Order>(objects);
            while (orders.Count < objects * 9L / 10)
                orders.Add(new Order {
                    Id = orders.Count, Lines = random.Next(9), Total = random.Next(100000) / 100m, IsPaid = random.Next(2) == 0,
                    Placed = new DateTime(2026, 1, 1).AddSeconds(random.Next(30000000)),
                    Customer = orders.Count % 9 == 0 ? "customer" + random.Next() : orders[orders.Count - 1].Customer,
                });
            return orders;
        }

        static Kind[] DefineKinds()
        {
            ModuleBuilder module = AssemblyBuilder
                .DefineDynamicAssembly(new AssemblyName("Kinds"), AssemblyBuilderAccess.Run).DefineDynamicModule("Kinds");
            var kinds = new Kind[2000];
            for (int i = 0; i < kinds.Length; i++) {
                TypeBuilder type = module.DefineType("Kinds.Kind" + i, TypeAttributes.Public, typeof(Kind));
                for (int field = 0; field < i % 4; field++)
                    type.DefineField("Field" + field, typeof(long), FieldAttributes.Public);
                kinds[i] = (Kind)Activator.CreateInstance(type.CreateType());
            }
            return kinds;
        }

        static Kind ManyClasses(int objects)
        {
            Kind[] kinds = Kinds ?? (Kinds = DefineKinds());
            var random = new Random(1);
            Kind head = null;
            for (int i = 0; i < objects; i++) {
                Kind next = kinds[random.Next(kinds.Length)].Twin();
                next.Next = head;
                head = next;
            }
            return head;
        }

        static void Beat()
        {
            for (long last = Stopwatch.GetTimestamp();;) {
                Thread.Sleep(1);
                long now = Stopwatch.GetTimestamp();
                if (now - last > Interlocked.Read(ref LongestGap))
                    Interlocked.Exchange(ref LongestGap, now - last);
                last = now;
                Interlocked.Increment(ref Beats);
            }
        }

        // Allocates flat out, and writes to one old object in each hundred.
        static void Work()
        {
            for (int step = 0;;)
                for (var node = (Node)Kept; node != null; node = node.Next) {
                    Sink = new Node();
                    if (++step % 100 == 0)
                        node.Other = node;
                }
        }

        static object Make(string shape, int objects)
        {
            switch (shape) {
            case "linked": return Linked(objects);
            case "dictionary": return Shuffled(objects);
            case "classes": return ManyClasses(objects);
            case "orders": return Orders(objects);
            case "array": return Enumerable.Repeat(new Node(), objects).ToArray();
            case "nulls": return new object[objects];
            case "null-grid": return new object[objects / 1000, 1000];
            case "null-pairs": return new KeyValuePair<long, object>[objects];
#if COMPILER
            case "compiler": return Compiler.Hold(objects);
#endif
            default: throw new ArgumentException("no shape is named " + shape);
            }
        }

        static void Main(string[] arguments)
        {
            int objects = int.Parse(arguments[1]);
            Kept = Make(arguments[0], objects);
            GC.Collect();
            new Thread(Beat) { IsBackground = true }.Start();
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;) {
                if (line == "collect")
                    GC.Collect();
                if (line == "young")
                    GC.Collect(0);
                if (line == "background")
                    GC.Collect(2, GCCollectionMode.Forced, blocking: false);
                if (line == "grow")
                    Kept = new[] { Kept, Make(arguments[0], objects / 100) };
                if (line == "work")
                    new Thread(Work) { IsBackground = true }.Start();
                // Every answer is the longest pause since the last one, in nanoseconds.
                for (long seen = Interlocked.Read(ref Beats); Interlocked.Read(ref Beats) < seen + 2;)
                    Thread.Sleep(1);
                Console.WriteLine((long)(Interlocked.Exchange(ref LongestGap, 0) * 1e9 / Stopwatch.Frequency));
            }
        }
    }
}

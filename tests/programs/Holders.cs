// Objects that are held in known ways, and known wastes. The argument is the length of a list.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Holders
{
    class ByStatic { }
    class ByThreadStatic { }
    class ByGenericStatic { }
    class ByLocalAndStatic { }
    class ByLocal { public InsideLocal Inside = new InsideLocal(); }
    class InsideLocal { }
    class ByWeakHandle { }
    class InStruct { }
    class Key { }
    class OfLiveKey { }
    class OfDeadKey { public object Table; }
    class Node { public Node Next; }
    class LastNode : Node { }
    class Dropped { public InsideDropped Inside = new InsideDropped(); }
    class InsideDropped { }
    class Box { public byte[] Bytes; public Box Inner; }
    class Slot { }
    struct Pair { public long Number; public InStruct Second; }
    class WithPair { public Pair Pair = new Pair { Number = 1, Second = new InStruct() }; }

    class Subscriber
    {
        public byte[] State = new byte[1000];
        public void Handle(object sender, EventArgs e) => State[0]++;
    }

    class Finalizable { ~Finalizable() { } }

    class Blocker
    {
        public static readonly ManualResetEvent Entered = new ManualResetEvent(false);
        public static readonly ManualResetEvent Released = new ManualResetEvent(false);
        ~Blocker() { Entered.Set(); Released.WaitOne(); }
    }

    static class Generic<T> { public static ByGenericStatic Field; }

    static class Program
    {
        static ByStatic Static;
        [ThreadStatic] static ByThreadStatic PerThread;
        static ByLocalAndStatic Shared;
        static WithPair Embedding;
        static Key LiveKey;
        static ConditionalWeakTable<Key, object> Table;
        static Node List;
        static Box Boxes;
        static string[] Copies;
        static List<Slot> Oversized;
        static List<Subscriber> StillUsed;
        static List<byte[]> Large;
        static event EventHandler Ticked;

        static void Build(int length)
        {
            Static = new ByStatic();
            Generic<string>.Field = new ByGenericStatic();
            Embedding = new WithPair();
            GCHandle.Alloc(new ByWeakHandle(), GCHandleType.Weak);
            Table = new ConditionalWeakTable<Key, object>();
            Table.Add(LiveKey = new Key(), new OfLiveKey());
            List = new LastNode();
            for (int i = 0; i < length; i++)
                List = new Node { Next = List };
            for (int i = 0; i < 3; i++)
                Boxes = new Box { Bytes = new byte[1000000], Inner = Boxes };
        }

        static void Waste()
        {
            Copies = new string[300];
            for (int i = 0; i < Copies.Length; i++)
                Copies[i] = new string('d', 50);
            Oversized = new List<Slot>(50000) { new Slot(), new Slot() };
            StillUsed = new List<Subscriber>();
            for (int i = 0; i < 50; i++)
            {
                var subscriber = new Subscriber();
                Ticked += subscriber.Handle;
                if (i < 10)
                    StillUsed.Add(subscriber);
            }
            Large = new List<byte[]>();
            for (int i = 0; i < 21; i++)
                Large.Add(new byte[100000]);
            for (int i = 1; i < 21; i += 2)
                Large[i] = null;
        }

        static void Drop()
        {
            new Dropped().Inside.GetHashCode();
            Table.Add(new Key(), new OfDeadKey { Table = Table });
        }

        // On a thread that ends, so that no stale stack slot holds what it made.
        static void Apart(Action action)
        {
            var thread = new Thread(() => action());
            thread.Start();
            thread.Join();
        }

        static void BlockFinalizers()
        {
            Apart(() => new Blocker());
            do
                GC.Collect();
            while (!Blocker.Entered.WaitOne(50));
            Apart(() => { for (int i = 0; i < 1000; i++) new Finalizable(); });
            GC.Collect();
        }

        static void Main(string[] args)
        {
            Apart(() => Build(int.Parse(args[0])));
            Apart(Waste);
            PerThread = new ByThreadStatic();
            var shared = Shared = new ByLocalAndStatic();
            var local = new ByLocal();
            GC.Collect();
            Apart(Drop);
            Console.WriteLine("ready");
            while (Console.ReadLine() != null)
            {
                BlockFinalizers();
                Console.WriteLine("blocked");
            }
            Blocker.Released.Set();
            GC.KeepAlive(shared);
            GC.KeepAlive(local);
            GC.KeepAlive(new object[] { Static, Shared, LiveKey, PerThread, Embedding, Copies, Oversized, Ticked });
        }
    }
}

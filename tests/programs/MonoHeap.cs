// A heap with known objects in each of SGen's spaces, held by each kind of root.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Known
{
    class Node { public Node Next; public long Value; } // 32 bytes
    class Young { public int Value; }                   // 20 bytes, in a slot of 24
    class Odd { public long A, B, C, D, E, F, G; }      // 72 bytes, promoted into a larger slot
    struct Big { public long Value; }
    struct Cell { public short Value; }
    class Outer<T> { public class Inner<U> { } }
    class Leaf { }
    struct Pair { public long Id; public Leaf Key; }
    struct Entry { public int Hash; public Pair Pair; }
    class Base { public Leaf Inherited; }
    class Holder : Base { public Entry Entry; public Entry[] Entries; public Leaf[] Wide; public Two[] Twos; }
    struct Two { public Leaf First, Second; }

    class ByStatic { }
    class ByStructStatic { }
    class ByGenericStatic { }
    class ByThreadStatic { }
    class ByLateThreadStatic { }
    class ByStack { }
    class ByStackAndStatic { }
    class ByStrongHandle { }
    struct ByPinnedHandle { public int Value; }
    class ByWeakHandle { }
    class ByAddressOnly { }
    class LiveKey { }
    class LiveValue { }
    class DeadKey { }
    class DeadValue { public object Table; }
    class Finalizable { ~Finalizable() { } }
    class Blocker { ~Blocker() { Heap.FinalizerIsBlocked.Set(); Heap.Ending.WaitOne(); } }

    static class Cache<T> { public static object Value; }
    struct Slot { public long Stamp; public object Value; }
    unsafe struct Padding { public fixed long Words[300]; }
    // Too large for a thread's first chunk of thread statics.
    static class Late { [ThreadStatic] public static Padding Padding; [ThreadStatic] public static object Value; }

    static class Heap
    {
        public static readonly ManualResetEvent FinalizerIsBlocked = new ManualResetEvent(false);
        public static readonly ManualResetEvent Ending = new ManualResetEvent(false);
        static readonly SemaphoreSlim parked = new SemaphoreSlim(0);
        static readonly List<object> kept = new List<object>();
        static readonly ConditionalWeakTable<object, object> table = new ConditionalWeakTable<object, object>();
        public static object Static, Shared, Key, Garbage;
        public static Slot Slot;
        public static long Address;
        [ThreadStatic] public static object PerThread;

        // SGen takes any word on a stack for a reference, so work is done on a thread that ends.
        static void Apart(Action work)
        {
            var thread = new Thread(() => { work(); Scrub(); });
            thread.Start();
            thread.Join();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static unsafe void Scrub()
        {
            long* words = stackalloc long[8192];
            for (int i = 0; i < 8192; i++)
                words[i] = 0;
        }

        static void Park(Func<object> make)
        {
            new Thread(() =>
            {
                object local = make();
                Scrub();
                parked.Release();
                Ending.WaitOne();
                GC.KeepAlive(local);
            }).Start();
            parked.Wait();
        }

        static void MakeObjects()
        {
            Node chain = null;
            for (int i = 0; i < 1000; i++)
                chain = new Node { Next = chain, Value = i };
            var holder = new Holder { Inherited = new Leaf(), Entries = new Entry[3], Wide = new Leaf[700], Twos = new Two[600] };
            holder.Twos[0].First = holder.Twos[599].Second = new Leaf();
            holder.Entry.Pair.Key = new Leaf();
            holder.Entries[2].Pair.Key = new Leaf();
            for (int i = 0; i < 700; i += 2)
                holder.Wide[i] = new Leaf();
            kept.AddRange(new object[]
            {
                chain, holder, new Odd(), new Big[5000], new Cell[3, 5], new Cell[2][], new Outer<int>.Inner<string>(),
                new Dictionary<string, List<Leaf>> { ["a"] = null }, string.Intern(new string('i', 33)), new string('l', 200000),
            });
            var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Emitted"), AssemblyBuilderAccess.Run);
            Type type = assembly.DefineDynamicModule("Emitted").DefineType("Made.Up", TypeAttributes.Public).CreateType();
            for (int i = 0; i < 100; i++)
                kept.Add(Activator.CreateInstance(type));
        }

        static void MakeRoots()
        {
            Static = new ByStatic();
            Slot.Value = new ByStructStatic();
            Cache<string>.Value = new ByGenericStatic();
            GCHandle.Alloc(new ByStrongHandle());
            GCHandle.Alloc(new ByPinnedHandle[1], GCHandleType.Pinned);
            table.Add(Key = new LiveKey(), new LiveValue());
            Park(() => new ByStack());
            Park(() => Shared = new ByStackAndStatic());
            Park(() => { PerThread = new ByThreadStatic(); Late.Padding = new Padding(); Late.Value = new ByLateThreadStatic(); return null; });
        }

        // These are old when they die, so only a major collection frees them.
        static void MakeGarbage()
        {
            var garbage = new object[] { new ByWeakHandle(), new ByAddressOnly(), new DeadKey() };
            GCHandle.Alloc(garbage[0], GCHandleType.Weak);
            table.Add(garbage[2], new DeadValue { Table = table });
            Garbage = garbage;
        }

        static unsafe void DropGarbage()
        {
            object target = ((object[])Garbage)[1];
            TypedReference reference = __makeref(target);
            Address = **((long**)&reference + 1);
            Garbage = null;
        }

        static void BlockFinalizers()
        {
            Apart(() => new Blocker());
            GC.Collect();
            FinalizerIsBlocked.WaitOne();
            Apart(() => { for (int i = 0; i < 1000; i++) new Finalizable(); });
            GC.Collect();
        }

        static void AllocateUntilCollected()
        {
            for (int before = GC.CollectionCount(0); GC.CollectionCount(0) == before;)
                Garbage = new byte[1000];
        }

        static void Main()
        {
            Apart(MakeObjects);
            Apart(MakeRoots);
            Apart(MakeGarbage);
            BlockFinalizers();
            Apart(DropGarbage);
            Apart(() => { for (int i = 0; i < 500; i++) kept.Add(new Young { Value = i }); });
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                if (line == "allocate")
                    AllocateUntilCollected();
                else if (line == "collect")
                    GC.Collect();
                else if (line == "markers")
                    for (int i = 0; i < 64; i++)
                        Park(() => new Outer<byte>());
                Console.WriteLine("{0} {1}", GC.CollectionCount(0), GC.CollectionCount(1));
            }
            Ending.Set();
        }
    }
}

// One class for each way in which CoreCLR can hold an object, or fail to.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Held
{
    class ByStatic { }
    class ByStructStatic { }
    class ByGenericStatic { }
    class BySharedGenericStatic { }
    class ByThreadStatic { }
    class ByLocal { }
    class ByLocalAndStatic { }
    class ByStrongHandle { }
    class ByWeakHandle { }
    class Key { }
    class ByKey { public object Table; }
    class ByLostKey { }
    class Queued { ~Queued() { } }
    class Blocker { public static readonly ManualResetEvent Running = new(false); ~Blocker() { Running.Set(); Thread.Sleep(Timeout.Infinite); } }
    struct Holder { public int Number; public object Inner; }
    static class Generic<T> { public static int Number = 1; [ThreadStatic] public static object Unused; public static object Value; }
    static class NeverTouched { public static object Value = Program.Touch(); }

    static class Program
    {
        static object Static, Shared, Key, Sink;
        static Holder Struct;
        [ThreadStatic] static object PerThread;
        static readonly ConditionalWeakTable<object, object> Table = new();
        static bool WasTouched;

        public static object Touch() => WasTouched = true;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Build()
        {
            Static = new ByStatic();
            Struct.Inner = new ByStructStatic();
            Generic<int>.Value = new ByGenericStatic();
            Generic<string>.Value = new BySharedGenericStatic();
            PerThread = new ByThreadStatic();
            GCHandle.Alloc(new ByStrongHandle());
            GCHandle.Alloc(new long[77], GCHandleType.Pinned);
            Table.Add(Key = new Key(), new ByKey { Table = Table });
            new Blocker();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void DropFinalizable()
        {
            for (int i = 0; i < 1000; i++)
                new Queued();
        }

        // Old and then dropped, so that a young collection leaves them on the heap.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void BuildGarbage()
        {
            object weak = new ByWeakHandle(), key = new object();
            GCHandle.Alloc(weak, GCHandleType.Weak);
            Table.Add(key, new ByLostKey());
            GC.Collect();
            GC.Collect();
            GC.KeepAlive(weak);
            GC.KeepAlive(key);
        }

        static void Main()
        {
            Build();
            GC.Collect();
            Blocker.Running.WaitOne();
            DropFinalizable();
            BuildGarbage();
            object local = new ByLocal(), shared = Shared = new ByLocalAndStatic();
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;) {
                if (line == "young")
                    GC.Collect(0);
                Console.WriteLine(line == "touched" ? WasTouched.ToString() : $"{GC.CollectionCount(0)} {GC.CollectionCount(2)}");
            }
            GC.KeepAlive(local);
            GC.KeepAlive(shared);
        }
    }
}

// Keeps the GC busy while 5,000 markers stay alive. Each argument starts one kind of work.
using System;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Threading;

namespace Stress
{
    class Marker { public Marker Next; }
    class Link { public Link Next; public object Payload; }
    class Visit { }
    class Blocker
    {
        public static readonly ManualResetEventSlim Blocks = new ManualResetEventSlim();
        ~Blocker() { Blocks.Set(); Thread.Sleep(Timeout.Infinite); }
    }

    static class Program
    {
        static Marker Markers;
        static Link Ballast;
        static readonly Link[] Aging = new Link[2000];
        [ThreadStatic] static object PerThread;

        static Link Chain(int length)
        {
            Link head = null;
            for (int i = 0; i < length; i++)
                head = new Link { Next = head, Payload = i % 16 == 0 ? new byte[i % 200] : null };
            return head;
        }

        // Replaces old objects, so that a background collection has something to sweep.
        static void Age()
        {
            for (int i = 0; i < 200; i++)
                Aging[Random.Shared.Next(Aging.Length)] = Chain(100);
            Aging[0] = new Link { Payload = new object[20000] };
        }

        static void EmitAndDrop()
        {
            var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Passing"), AssemblyBuilderAccess.RunAndCollect);
            string name = "Passing.Type" + Random.Shared.Next(1000000);
            PerThread = Activator.CreateInstance(assembly.DefineDynamicModule("m").DefineType(name).CreateType());
            GC.Collect();
            Thread.Sleep(1);
        }

        delegate IntPtr ThreadBody(IntPtr argument);
        [DllImport("libc")] static extern int pthread_create(out IntPtr thread, IntPtr attributes, ThreadBody body, IntPtr argument);
        [DllImport("libc")] static extern int pthread_join(IntPtr thread, IntPtr result);
        static readonly ThreadBody Visitor = argument => { PerThread = new Visit(); return argument; };

        static bool VisitFromNativeThread() =>
            pthread_create(out IntPtr thread, IntPtr.Zero, Visitor, IntPtr.Zero) == 0 && pthread_join(thread, IntPtr.Zero) == 0;

        // It is the finalizer thread that cleans up after them.
        static int StrandNativeThreads()
        {
            new Action(() => new Blocker())();
            GC.Collect();
            Blocker.Blocks.Wait();
            return Enumerable.Range(0, 20).Count(_ => VisitFromNativeThread());
        }

        static void AllocateLarge()
        {
            PerThread = new object[Random.Shared.Next(10000, 200000)];
            PerThread = GC.AllocateArray<byte>(Random.Shared.Next(100000), pinned: true);
            PerThread = GC.AllocateUninitializedArray<long>(Random.Shared.Next(20000));
        }

        static readonly Lazy<ModuleBuilder> Lasting = new Lazy<ModuleBuilder>(() =>
            AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Lasting"), AssemblyBuilderAccess.Run).DefineDynamicModule("m"));

        // The object that stands for a type is frozen.
        static void Freeze() => Lasting.Value.DefineType("Lasting.Type" + Guid.NewGuid().ToString("N")).CreateType();

        static void Work(string kind)
        {
            switch (kind)
            {
            case "background": Age(); GC.Collect(2, GCCollectionMode.Forced, blocking: false); Thread.Sleep(1); break;
            case "compacting": Age(); GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true); Thread.Sleep(2); break;
            case "allocating": PerThread = Chain(1000); break;
            case "large": AllocateLarge(); Thread.Sleep(1); break;
            case "native-threads": VisitFromNativeThread(); Thread.Sleep(1); break;
            case "freezing": Freeze(); Thread.Sleep(5); break;
            case "unloading": EmitAndDrop(); break;
            case "threads":
                var thread = new Thread(() => PerThread = Chain(10));
                thread.Start();
                thread.Join();
                Thread.Sleep(1);
                break;
            }
        }

        static long BackgroundIndex() => GC.GetGCMemoryInfo(GCKind.Background).Index;

        static bool CanCollectInBackground()
        {
            long before = BackgroundIndex();
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            GC.Collect();
            return BackgroundIndex() > before;
        }

        static string StartBackground()
        {
            // With a small generation 2, the runtime would block instead.
            while (GC.GetGeneration(Ballast) < 2)
                GC.Collect();
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            return "started";
        }

        static void Main(string[] kinds)
        {
            for (int i = 0; i < 5000; i++)
                Markers = new Marker { Next = Markers };
            foreach (string kind in kinds.Where(kind => !char.IsDigit(kind[0])))
                new Thread(() => { for (;;) Work(kind); }) { IsBackground = true }.Start();
            Ballast = Chain(kinds.Where(kind => char.IsDigit(kind[0])).Sum(int.Parse));
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;)
                Console.WriteLine(line switch {
                    "background-index" => BackgroundIndex(),
                    "try-background" => CanCollectInBackground(),
                    "start-background" => StartBackground(),
                    "strand-native-threads" => StrandNativeThreads(),
                    "collections" => GC.CollectionCount(0),
                    _ => (object)"alive",
                });
        }
    }
}

// Drops known numbers of objects before collections of each kind, or churns through background
// collections and keeps count. Each line names one case.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Collecting
{
    class Brief { public long Value; }   // 24 bytes, as are the next ones
    class Lasting { public long Value; }
    class Middling { public long Value; }
    class Aged { public long Value; }
    class Shared { public long Value; }
    class Finalizable { public long Value; ~Finalizable() { Value = 0; } }
    class Ballast { public Ballast Next; }
    struct Page { public long Value; }
    struct Slab { public long Value; }
    struct Nail { public long Value; }

    // The markers of the churn: what dies young, later, pinned, large, and on the pinned heap.
    class Spark { public long Value; }
    class Ember { public long Value, More; }
    struct Stake { public byte Value; }
    struct Log { public long Value; }
    struct Post { public long Value; }

    static class Program
    {
        static readonly List<object> kept = new List<object>();
        public static object Held;

        // On threads that end, so that no stack holds what was made.
        static void Apart(Action work, int threadCount = 1)
        {
            var threads = Enumerable.Range(0, threadCount).Select(_ => new Thread(() => work())).ToList();
            threads.ForEach(thread => thread.Start());
            threads.ForEach(thread => thread.Join());
        }

        static object[] Make(int count, Func<object> make) => Enumerable.Range(0, count).Select(_ => make()).ToArray();

        // The GC may collect more than it is asked to, so note what it did: the generation of each
        // collection, and the one in which each watched group went.
        static readonly int[] generations = new int[4096];
        static readonly List<WeakReference> watched = new List<WeakReference>();
        static readonly List<int> deaths = new List<int>();

        static object[] Watch(object[] group, int member = 0)
        {
            watched.Add(new WeakReference(group[member], trackResurrection: true));
            return group;
        }

        static void Collect(int generation, bool compacts = false)
        {
            int ones = GC.CollectionCount(1), twos = GC.CollectionCount(2);
            GC.Collect(generation, GCCollectionMode.Forced, true, compacts);
            int number = GC.CollectionCount(0);
            generations[number % generations.Length] = GC.CollectionCount(2) > twos ? 2 : GC.CollectionCount(1) > ones ? 1 : 0;
            while (deaths.Count < watched.Count && !watched[deaths.Count].IsAlive)
                deaths.Add(number);
        }

        static void Young()
        {
            Apart(() => { Watch(Make(700, () => new Brief())); kept.Add(Make(300, () => new Lasting())); });
            Collect(0);
        }

        // They live until they are in `generation`, outlast the younger collections, and then go.
        static void Drop(int generation, int count, Func<object> make, bool compacts = false)
        {
            Apart(() => Held = Watch(Make(count, make)));
            for (int i = 0; i < generation; i++)
                Collect(i, compacts);
            Held = null;
            Collect(0);
            Collect(generation, compacts);
            Collect(2);
        }

        static void Finalize(int count)
        {
            Apart(() => Watch(Make(count, () => new Finalizable())));
            Collect(0);
            GC.WaitForPendingFinalizers();
            Collect(2);
        }

        // Every tenth is pinned and survives, with dead ones packed around it.
        static void Pin(int count)
        {
            var handles = new List<GCHandle>();
            Apart(() => handles.AddRange(Watch(Watch(Make(count, () => new Nail[3]), 1), 0)
                .Where((_, i) => i % 10 == 0).Select(nail => GCHandle.Alloc(nail, GCHandleType.Pinned))));
            Collect(0, true);
            Collect(1, true);
            Apart(() => handles.ForEach(handle => handle.Free()));
            Collect(2, true);
        }

        static readonly HashSet<IntPtr> classIds = new HashSet<IntPtr>();

        [MethodImpl(MethodImplOptions.NoInlining)]
        static Type DefinePart(int round)
        {
            var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Plugin" + round), AssemblyBuilderAccess.RunAndCollect);
            return assembly.DefineDynamicModule("Plugin").DefineType("Plugin.Part" + round, TypeAttributes.Public).CreateType();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static WeakReference UsePlugin(int round)
        {
            Type type = DefinePart(round);
            classIds.Add(type.TypeHandle.Value);
            Held = Make(100 + round, () => RuntimeHelpers.GetUninitializedObject(type));
            Collect(round % 3);
            Held = null;
            return new WeakReference(type, true);
        }

        static void Unload(int rounds)
        {
            for (int round = 0; round < rounds; round++)
            {
                WeakReference type = null;
                Apart(() => type = UsePlugin(round));
                for (int i = 0; i < 3 || type.IsAlive; i++)
                {
                    Collect(2);
                    GC.WaitForPendingFinalizers();
                }
            }
        }

        // Each batch lives through several collections of generation 1.
        static void Age(int rounds)
        {
            var batches = new object[8];
            for (int round = 0; round < rounds; round++)
            {
                batches[round % batches.Length] = Make(500, () => new Ember());
                Collect(round % 7 == 0 ? 2 : 1, true);
            }
            kept.Add(batches);
        }

        static long BackgroundIndex() => GC.GetGCMemoryInfo(GCKind.Background).Index;

        static long sparks, embers, stakes, stakeBytes, logs, logBytes, posts;
        static volatile bool isChurning;

        static void Churn(int seed)
        {
            var random = new Random(seed);
            var recent = new object[20000];
            var big = new object[16];
            var pins = new GCHandle[32];
            for (int step = 0; isChurning; step++)
            {
                for (int i = 0; i < 400; i++)
                    Held = new Spark();
                for (int i = 0; i < 100; i++)
                    recent[random.Next(recent.Length)] = new Ember();
                Interlocked.Add(ref sparks, 400);
                Interlocked.Add(ref embers, 100);

                var stake = new Stake[random.Next(1, 300)];
                ref GCHandle pin = ref pins[random.Next(pins.Length)];
                if (pin.IsAllocated)
                    pin.Free();
                pin = GCHandle.Alloc(stake, GCHandleType.Pinned);
                Interlocked.Increment(ref stakes);
                Interlocked.Add(ref stakeBytes, 24 + stake.Length);
                if (step % 16 != 0)
                    continue;
                var log = new Log[random.Next(11000, 14000)];
                big[random.Next(big.Length)] = log;
                big[random.Next(big.Length)] = GC.AllocateArray<Post>(100, pinned: true);
                Interlocked.Increment(ref logs);
                Interlocked.Add(ref logBytes, 24 + 8 * log.Length);
                Interlocked.Increment(ref posts);
            }
            foreach (GCHandle pin in pins.Where(pin => pin.IsAllocated))
                pin.Free();
            lock (kept)
                kept.Add(new object[] { recent, big });
        }

        static List<Thread> churners;
        static int backgroundCount;

        // Asks for one background collection after another, on top of those that the churn causes.
        static void Prod()
        {
            for (long last = BackgroundIndex(); isChurning; Thread.Sleep(2))
            {
                GC.Collect(2, GCCollectionMode.Forced, false);
                for (int i = 0; i < 200 && isChurning && BackgroundIndex() == last; i++)
                    Thread.Sleep(1);
                if (BackgroundIndex() != last)
                    Interlocked.Increment(ref backgroundCount);
                last = BackgroundIndex();
            }
        }

        static void StartChurn()
        {
            isChurning = true;
            churners = new List<Thread> { new Thread(() => Churn(1)), new Thread(() => Churn(2)), new Thread(Prod) };
            churners.ForEach(thread => { thread.IsBackground = true; thread.Start(); });
        }

        static void AwaitBackground(int count)
        {
            for (int goal = Volatile.Read(ref backgroundCount) + count; Volatile.Read(ref backgroundCount) < goal;)
                Thread.Sleep(1);
        }

        // The count and bytes of each marker that was ever made.
        static string StopChurn()
        {
            isChurning = false;
            churners.ForEach(thread => thread.Join());
            return $"Spark {sparks} {sparks * 24} Ember {embers} {embers * 32} Stake[] {stakes} {stakeBytes} " +
                $"Log[] {logs} {logBytes} Post[] {posts} {posts * 824}";
        }

        static void Settle()
        {
            long before = BackgroundIndex();
            while (BackgroundIndex() == before)
            {
                GC.Collect(2, GCCollectionMode.Forced, false);
                for (int i = 0; i < 1000 && BackgroundIndex() == before; i++)
                    Thread.Sleep(1);
            }
        }

        // Each assembly is dead, with its objects still young, when a background collection begins.
        static void Shed(int rounds)
        {
            for (int round = 0; round < rounds; round++)
            {
                Apart(() => { Type type = DefinePart(round); Make(100 + round, () => RuntimeHelpers.GetUninitializedObject(type)); });
                Settle();
                GC.WaitForPendingFinalizers();
            }
        }

        static void Weigh(int count) => Apart(() =>
        {
            Ballast chain = null;
            for (int i = 0; i < count; i++)
                chain = new Ballast { Next = chain };
            kept.Add(chain);
        });

        static string Run(string name, int number)
        {
            switch (name)
            {
                case "collect": Collect(number); break;
                case "young": Young(); break;
                case "middle": Drop(1, 900, () => new Middling()); break;
                case "old": Drop(2, 1200, () => new Aged(), number == 1); break;
                case "large": Drop(2, 7, () => new Page[20000]); break;
                case "pinned-heap": Drop(2, 11, () => GC.AllocateArray<Slab>(50, pinned: true)); break;
                case "finalizable": Finalize(400); break;
                case "pinned": Pin(1000); break;
                case "threads": Apart(() => { for (int i = 0; i < 250000; i++) Held = new Shared(); }, 4); Held = null; Collect(2); break;
                case "deaths": return string.Join(" ", deaths);
                case "generations": return string.Join(" ", generations.Skip(1).Take(GC.CollectionCount(0)));
                case "age": Age(number); break;
                case "unload": Unload(number); return classIds.Count.ToString();
                case "shed": Shed(number); break;
                case "ballast": Weigh(number); break;
                case "churn": StartChurn(); break;
                case "await": AwaitBackground(number); break;
                case "stop": return StopChurn();
                case "background": Settle(); break;
                default: throw new ArgumentException(name);
            }
            return GC.CollectionCount(0).ToString();
        }

        static void Main()
        {
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                string[] words = line.Split(' ');
                Console.WriteLine(Run(words[0], words.Length > 1 ? int.Parse(words[1]) : 0));
            }
        }
    }
}

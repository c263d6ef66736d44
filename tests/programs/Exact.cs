// A heap whose every marker object is known, and the commands that change and describe it.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Exact
{
    class Node { public Node Next; public Leaf Leaf; public long Value; }
    class Leaf { public int Value; }
    class Derived : Node { public byte Flag; public object Extra; }
    class Garbage { }
    class PerThread { }
    struct Pair { public long Id; public Leaf First; public int Gap; public Leaf Second; }
    struct Cell { public int Value; }
    struct PinnedCell { public long Value; }
    class Embedding { public int Before; public Pair Pair; public KeyValuePair<int, Pair> Nested; }
    class Outer<T> { public class Inner<U> { } public class Plain { } }
    class Größe { }
    public interface IGreeter { void Greet(); }
    public class Proxy : DispatchProxy { protected override object Invoke(MethodInfo m, object[] a) => null; }

    static class Program
    {
        static Node List;
        static object[] Kept;
        static byte[][] Untouched;

        // What the runtime itself says that one allocation took.
        static long Measure(Func<object> allocate)
        {
            allocate();
            long before = GC.GetAllocatedBytesForCurrentThread();
            allocate();
            return GC.GetAllocatedBytesForCurrentThread() - before;
        }

        static unsafe void Build()
        {
            for (int i = 0; i < 1000; i++)
                List = new Node { Next = List, Leaf = i % 2 == 0 ? new Leaf() : null };
            var pairs = new Pair[100];
            for (int i = 0; i < pairs.Length; i++)
                pairs[i] = new Pair { First = List.Next.Leaf, Second = i == 7 ? List.Next.Leaf : null };
            var pair = new Pair { Second = List.Next.Leaf };
            var large = new Leaf[20000];
            large[19999] = List.Next.Leaf;
            var grid = new Leaf[3, 4];
            grid[1, 2] = List.Next.Leaf;
            Kept = new object[] {
                pairs, large, grid, pair, new Cell[5], GC.AllocateArray<PinnedCell>(10, pinned: true),
                new Derived { Next = List, Extra = pairs }, new Größe(), new int*[2],
                new Embedding { Pair = pair, Nested = new KeyValuePair<int, Pair>(1, pair) },
                new Outer<int>.Inner<string>(), new Outer<Leaf[]>.Plain(),
                Array.CreateInstance(typeof(Cell), new[] { 2 }, new[] { 1 }),
                new Dictionary<string, List<int>> { ["a frozen literal"] = new List<int>() },
                new string('x', 10), new string('y', 2000), new string('z', 200000),
                Emit(), DispatchProxy.Create<IGreeter, Proxy>(),
            };
        }

        static object[] Emit()
        {
            var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Emitted"), AssemblyBuilderAccess.Run);
            Type type = assembly.DefineDynamicModule("m").DefineType("Made.Up", TypeAttributes.Public).CreateType();
            var made = new object[100];
            for (int i = 0; i < made.Length; i++)
                made[i] = Activator.CreateInstance(type);
            return made;
        }

        static void BlockThreads(int count)
        {
            var started = new CountdownEvent(count);
            for (int i = 0; i < count; i++)
                new Thread(() => {
                    var marker = new PerThread();
                    started.Signal();
                    Thread.Sleep(Timeout.Infinite);
                    GC.KeepAlive(marker);
                }) { IsBackground = true }.Start();
            started.Wait();
        }

        [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
        static void Litter(int count)
        {
            for (int i = 0; i < count; i++)
                new Garbage();
        }

        static unsafe string Answer(string[] words)
        {
            switch (words[0])
            {
            case "collections": return GC.CollectionCount(0).ToString();
            case "sizes": return $"{Measure(() => new Node())} {Measure(() => new Leaf())} {Measure(() => new Pair[100])}";
            case "litter": Litter(int.Parse(words[1])); break;
            case "threads": BlockThreads(int.Parse(words[1])); break;
            case "collect": GC.Collect(int.Parse(words[1])); break;
            case "committed": return GC.GetGCMemoryInfo().TotalCommittedBytes.ToString();
            case "native": new Span<byte>((void*)Marshal.AllocHGlobal(100 << 20), 100 << 20).Fill(1); break;
            case "untouched":
                Untouched = new byte[8][];
                for (int i = 0; i < Untouched.Length; i++)
                    Untouched[i] = GC.AllocateUninitializedArray<byte>(100 << 20);
                break;
            }
            return "ok";
        }

        static void Main()
        {
            Build();
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;)
                Console.WriteLine(Answer(line.Split(' ')));
        }
    }
}

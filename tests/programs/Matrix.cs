// The target of tests/e2e/test_matrix.py. It keeps 1,000 links under a static field, and one anchor
// that only the stack holds. It answers each line of its input with one line.
using System;
using System.Diagnostics;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Matrix;

sealed class Link
{
    public Link Next;
}

sealed class Anchor
{
    public readonly nint Chunk = System.Runtime.InteropServices.Marshal.AllocHGlobal(50_000);
}

sealed class Litter;

static class Program
{
    const MethodImplOptions AsWritten = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    static Link head;
    static string text;
    static object latest;

    [MethodImpl(AsWritten)]
    static void Build()
    {
        for (int i = 0; i < 1000; i++)
            head = new Link { Next = head };
        text = string.Concat(Enumerable.Repeat("größe", 3));
    }

    [MethodImpl(AsWritten)]
    static string MakeLitter(int count)
    {
        for (int i = 0; i < count; i++)
            latest = new Litter();
        latest = null;
        return "done";
    }

    static string Collect(int generation)
    {
        GC.Collect(generation);
        return GC.CollectionCount(0).ToString();
    }

    static int CountLinks()
    {
        int count = 0;
        for (Link link = head; link != null; link = link.Next)
            count++;
        return count;
    }

    // Makes the runtime do each kind of thing that it tells profilers of, and counts the links.
    static string Exercise()
    {
        var method = new DynamicMethod("Fail", null, null);
        method.GetILGenerator().ThrowException(typeof(TimeoutException));
        int count = 0;
        var thread = new Thread(() =>
        {
            try
            {
                method.CreateDelegate<Action>()();
            }
            catch (TimeoutException)
            {
                count = CountLinks();
            }
        });
        AssemblyBuilder.DefineDynamicAssembly(new("Passing"), AssemblyBuilderAccess.RunAndCollect);
        GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        GC.WaitForPendingFinalizers();
        thread.Start();
        thread.Join();
        return count.ToString();
    }

    static string Mark(string name)
    {
        Heapdb.Checkpoint(name);
        return Heapdb.Snapshot(name, full: true).ToString();
    }

    static string Answer(string[] words) => words[0] switch
    {
        "runtime" => $"{Environment.Version} {(GCSettings.IsServerGC ? "server" : "workstation")}",
        "collections" => GC.CollectionCount(0).ToString(),
        "collect" => Collect(int.Parse(words[1])),
        "litter" => MakeLitter(int.Parse(words[1])),
        "clock" => Stopwatch.GetTimestamp().ToString(),
        "mark" => Mark(words[1]),
        "exercise" => Exercise(),
        _ => throw new ArgumentException(words[0]),
    };

    [MethodImpl(AsWritten)]
    static void Main()
    {
        var anchor = new Anchor();
        Build();
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null;)
            Console.WriteLine(Answer(line.Split(' ')));
        GC.KeepAlive(anchor);
        GC.KeepAlive(text);
    }
}

// Never rests, and keeps to rules that only a snapshot of one instant can show:
// there are 1,000 tokens, each in one slot or in the hands of one of two threads, and
// 2,000 beads form a ring, although each is soon replaced.
// It emits classes all the time; with the argument "unloading", into assemblies that soon go.
using System;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Busy;

internal sealed class Token
{
}

internal sealed class Bead
{
    public Bead Next;
    public object Payload;
}

internal static class Program
{
    private const int Tokens = 1000;
    private const int Beads = 2000;

    // Among the large objects and among the small ones, which a walk reads at different times.
    private static readonly Token[][] Shelves = [new Token[20000], new Token[2000]];
    private static readonly long[] Rounds = new long[6];
    private static Bead ring;
    private static Bead nothing;

    [ThreadStatic]
    private static object passing;

    // Each mover has the slots of one parity.
    private static void MoveTokens(int parity)
    {
        for (int moves = 0; moves < 20;)
        {
            ref Token from = ref AnySlot(parity);
            ref Token to = ref AnySlot(parity);
            if (from == null || to != null)
            {
                continue;
            }
            Token held = Interlocked.Exchange(ref from, null);
            Thread.SpinWait(20);
            if (++moves == 20)
            {
                Thread.Sleep(1);
            }
            Volatile.Write(ref to, held);
        }
    }

    private static ref Token AnySlot(int parity) =>
        ref Shelves[Random.Shared.Next(2)][(Random.Shared.Next(1000) * 2) + parity];

    private static void ReplaceBeads()
    {
        for (int i = 0; i < 500; i++)
        {
            object payload = (i % 4) switch { 0 => new byte[i], 1 => new string('x', i), 2 => new object[i % 50], _ => null };
            var fresh = new Bead { Next = ring.Next.Next, Payload = payload };
            Volatile.Write(ref ring.Next, fresh);
            Volatile.Write(ref ring, fresh);
        }
        Thread.Sleep(1);
    }

    // The processor's fault becomes a signal, and that an exception.
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void FollowNull()
    {
        try
        {
            passing = Volatile.Read(ref nothing).Next;
            Environment.FailFast("no exception");
        }
        catch (NullReferenceException)
        {
            Thread.Sleep(1);
        }
    }

    private static void StartThread()
    {
        var thread = new Thread(() => passing = new object[Random.Shared.Next(15000)]);
        thread.Start();
        thread.Join();
        Thread.Sleep(2);
    }

    private static ModuleBuilder NewModule(AssemblyBuilderAccess access) =>
        AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Passing"), access).DefineDynamicModule("m");

    private static void EmitAndCollect(ModuleBuilder module)
    {
        passing = Activator.CreateInstance(module.DefineType($"Passing.Guest{Rounds[^1]}").CreateType());
        GC.Collect(Random.Shared.Next(3), GCCollectionMode.Forced, blocking: Random.Shared.Next(2) == 0, compacting: Random.Shared.Next(2) == 0);
        Thread.Sleep(15);
    }

    // It answers only once every thread has done more work.
    private static string Check()
    {
        for (int i = 0; i < Rounds.Length; i++)
        {
            for (long seen = Interlocked.Read(ref Rounds[i]); Interlocked.Read(ref Rounds[i]) < seen + 2;)
            {
                Thread.Sleep(1);
            }
        }
        return "working";
    }

    private static void Fill()
    {
        for (int i = 0; i < Tokens; i++)
        {
            Shelves[0][i] = new Token();
        }
        Bead last = ring = new Bead();
        for (int i = 1; i < Beads; i++)
        {
            ring = new Bead { Next = ring };
        }
        last.Next = ring;
        nothing = null;
    }

    private static void Main(string[] options)
    {
        Fill();
        ModuleBuilder lasting = options is ["unloading"] ? null : NewModule(AssemblyBuilderAccess.Run);
        Action[] jobs = [
            () => MoveTokens(0), () => MoveTokens(1), ReplaceBeads, FollowNull, StartThread,
            () => EmitAndCollect(lasting ?? NewModule(AssemblyBuilderAccess.RunAndCollect)),
        ];
        for (int i = 0; i < jobs.Length; i++)
        {
            int job = i;
            new Thread(() =>
            {
                for (; ; Interlocked.Increment(ref Rounds[job]))
                {
                    jobs[job]();
                }
            })
            { IsBackground = true }.Start();
        }
        Check();
        Console.WriteLine("ready");
        while (Console.ReadLine() != null)
        {
            Console.WriteLine(Check());
        }
    }
}

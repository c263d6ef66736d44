// Holds objects in every way that a snapshot with no collection must find, and drops others.
// Commands:
//   handles N   N more strong handles, from every CPU      threads N   N more waiting threads
//   churn       threads and contexts come and go           busy        a thread that never waits
//   plugin      a thread that stays in an unloaded context
//   stuck       the finalizer thread stops, with a queue    native N    N threads of native code, which end
//   deep N      a thread with N frames, each holding an object
// Each, like any other line, is answered with the number of collections.
using System;
using System.Collections.Generic;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;

namespace Rooted;

internal sealed class ByStrongHandle;
internal sealed class ByFreedHandle;
internal sealed class ByWeakHandle;
internal sealed class Key;
internal sealed class ByKey;
internal sealed class ByLostKey;
internal sealed class ByLocal;
internal sealed class ByRegister;
internal sealed class ByDynamicMethod;
internal sealed class ByWaiter;
internal sealed class ByBusyLoop { public long Turns; }
internal sealed class ByRestlessThread;
internal sealed class ByInteriorPointer { public long First, Second; }
internal sealed class ByMonitorWait;
internal sealed class ByThreadStatic;
internal sealed class ByEndedThread;
internal sealed class ByComReference;
internal sealed class ByRunningPlugin;
internal sealed class ByPluginThreadStatic;
internal sealed class ByDeepFrame;
internal sealed class Dropped;
internal sealed class BeingHandled : Exception;
internal sealed class BeingThrown : Exception;
internal struct Pinned { public long Value; }

internal sealed class Stuck
{
    ~Stuck() => Program.Stay();
}

internal sealed class Queued
{
    ~Queued() => Program.Stay();
}

internal sealed unsafe class Wrappers : ComWrappers
{
    protected override ComInterfaceEntry* ComputeVtables(object obj, CreateComInterfaceFlags flags, out int count)
    {
        count = 0;
        return null;
    }

    protected override object CreateObject(IntPtr externalComObject, CreateObjectFlags flags) => null;
    protected override void ReleaseObjects(System.Collections.IEnumerable objects) { }
}

// Runs in a copy of this assembly, in a collectible context.
public static class Plugin
{
    [ThreadStatic] private static object s_perThread;
    private static object s_shared;

    public static void Run(Func<object> shared, Func<object> perThread, Action then)
    {
        s_shared = shared();
        s_perThread = perThread();
        then();
        GC.KeepAlive(s_shared);
        GC.KeepAlive(s_perThread);
    }
}

public static class Program
{
    private const MethodImplOptions Optimized = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;
    private const int Each = 300;

    [ThreadStatic] private static object s_perThread;
    private static readonly ConditionalWeakTable<object, object> s_table = [];
    private static readonly List<Key> s_keys = [];
    private static readonly Wrappers s_wrappers = new();
    private static readonly SemaphoreSlim s_arrivals = new(0);
    private static volatile bool s_isOver, s_isBusy;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Stay()
    {
        s_arrivals.Release();
        Thread.Sleep(Timeout.Infinite);
    }

    private static void Start(string name, ThreadStart body)
    {
        new Thread(body, 256 << 10) { Name = name, IsBackground = true }.Start();
        s_arrivals.Wait();
    }

    private static void RunToEnd(ThreadStart body)
    {
        Thread thread = new(body);
        thread.Start();
        thread.Join();
    }

    // Server GC gives each thread the handle table of its heap.
    private static void AddHandles(int count)
    {
        const int Threads = 4;
        for (int thread = 0; thread < Threads; thread++)
        {
            RunToEnd(() =>
            {
                for (int i = 0; i < count / Threads; i++)
                {
                    GCHandle.Alloc(new ByStrongHandle());
                }
            });
        }
    }

    private static void AddOtherHandles()
    {
        for (int i = 0; i < Each; i++)
        {
            GCHandle.Alloc(new Pinned[1], GCHandleType.Pinned);
            GCHandle.Alloc(new ByWeakHandle(), i % 2 == 0 ? GCHandleType.Weak : GCHandleType.WeakTrackResurrection);
            GCHandle.Alloc(new ByFreedHandle()).Free();
            s_keys.Add(new Key());
            s_table.Add(s_keys[i], new ByKey());
        }
        for (int i = 0; i < Each; i++)
        {
            s_table.Add(new object(), new ByLostKey());
        }
        s_wrappers.GetOrCreateComInterfaceForObject(new ByComReference(), CreateComInterfaceFlags.None);
        s_perThread = new ByEndedThread();
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static void HoldInLocal()
    {
        ByLocal held = new();
        s_perThread = new ByThreadStatic();
        Stay();
        GC.KeepAlive(held);
    }

    [MethodImpl(Optimized)]
    private static object Escape(object held) => held;

    [MethodImpl(Optimized)]
    private static void HoldInRegister()
    {
        object held = Escape(new ByRegister());
        Stay();
        GC.KeepAlive(held);
    }

    [MethodImpl(Optimized)]
    private static ref long PointInside() => ref ((ByInteriorPointer)Escape(new ByInteriorPointer())).Second;

    [MethodImpl(Optimized)]
    private static void HoldByInteriorPointer()
    {
        ref long inside = ref PointInside();
        Stay();
        inside++;
    }

    [MethodImpl(Optimized)]
    private static void HoldWhileBusy()
    {
        s_arrivals.Release();
        ByBusyLoop held = (ByBusyLoop)Escape(new ByBusyLoop());
        // A call here would move the object to a register that calls preserve.
        s_isBusy = true;
        while (!s_isOver)
        {
            held.Turns++;
        }
    }

    // A pause may find it anywhere: returning, allocating, in native code, or throwing.
    [MethodImpl(Optimized)]
    private static void HoldWhileRestless()
    {
        object held = Escape(new ByRestlessThread());
        s_arrivals.Release();
        for (long turn = 0; !s_isOver; turn++)
        {
            try
            {
                held = Escape(held);
                Escape(turn % 500 == 0 ? throw new InvalidOperationException() : $"{DateTime.UtcNow.Ticks}");
            }
            catch (InvalidOperationException)
            {
                Thread.Yield();
            }
        }
        GC.KeepAlive(held);
    }

    // After the call, only the runtime has the object.
    [MethodImpl(Optimized)]
    private static void HoldInMonitor()
    {
        object held = Escape(new ByMonitorWait());
        Monitor.Enter(held);
        s_arrivals.Release();
        Monitor.Wait(held);
    }

    private static void HoldInCatch()
    {
        try
        {
            throw new BeingHandled();
        }
        catch (BeingHandled)
        {
            Stay();
        }
    }

    private static void HoldInFinally()
    {
        try
        {
            try
            {
                throw new BeingThrown();
            }
            finally
            {
                Stay();
            }
        }
        catch (BeingThrown)
        {
            s_isOver = true;
        }
    }

    public static object MakeForDynamicMethod() => new ByDynamicMethod();

    private static ThreadStart EmitHolder()
    {
        DynamicMethod method = new("Emitted", null, null, typeof(Program).Module);
        ILGenerator code = method.GetILGenerator();
        code.Emit(OpCodes.Call, typeof(Program).GetMethod(nameof(MakeForDynamicMethod)));
        code.Emit(OpCodes.Call, typeof(Program).GetMethod(nameof(Stay)));
        code.Emit(OpCodes.Call, typeof(GC).GetMethod(nameof(GC.KeepAlive)));
        code.Emit(OpCodes.Ret);
        return method.CreateDelegate<ThreadStart>();
    }

    // The type keeps the context until its method runs. From then on, only the running method does.
    private static IntPtr LoadPlugin(StrongBox<Type> keeper)
    {
        AssemblyLoadContext context = new("plugin", isCollectible: true);
        keeper.Value = context.LoadFromAssemblyPath(typeof(Plugin).Assembly.Location).GetType("Rooted.Plugin");
        IntPtr run = keeper.Value.GetMethod(nameof(Plugin.Run)).MethodHandle.GetFunctionPointer();
        context.Unload();
        return run;
    }

    private static unsafe ThreadStart PreparePlugin(Func<object> shared, Func<object> perThread, Action then)
    {
        StrongBox<Type> keeper = new();
        IntPtr run = LoadPlugin(keeper);
        return () => ((delegate*<Func<object>, Func<object>, Action, void>)run)(shared, perThread, () =>
        {
            keeper.Value = null;
            then();
        });
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void HoldAsWaiter()
    {
        ByWaiter held = new();
        Stay();
        GC.KeepAlive(held);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Drop()
    {
        for (int i = 0; i < 10_000; i++)
        {
            Escape(new Dropped());
        }
    }

    private static void HoldInFrames(int count)
    {
        ByDeepFrame held = new();
        if (count > 1)
        {
            HoldInFrames(count - 1);
        }
        Stay();
        GC.KeepAlive(held);
    }

    private static void StopFinalizer()
    {
        RunToEnd(() => Escape(new Stuck()));
        GC.Collect();
        s_arrivals.Wait();
        RunToEnd(() =>
        {
            for (int i = 0; i < Each; i++)
            {
                Escape(new Queued());
            }
        });
        GC.Collect();
    }

    [DllImport("libc")]
    private static extern unsafe int pthread_create(out IntPtr thread, IntPtr attributes, delegate* unmanaged<IntPtr, IntPtr> body, IntPtr argument);

    [DllImport("libc")]
    private static extern int pthread_join(IntPtr thread, IntPtr result);

    [UnmanagedCallersOnly]
    private static IntPtr CallBack(IntPtr argument)
    {
        s_perThread = new ByEndedThread();
        return argument;
    }

    // The runtime lists such a thread until the finalizer thread gets to it. Its stack and its
    // thread-local variables are unmapped before that, as libc keeps only a few stacks.
    private static unsafe void RunNativeThreads(int count)
    {
        IntPtr[] threads = new IntPtr[count];
        for (int i = 0; i < count; i++)
        {
            _ = pthread_create(out threads[i], 0, &CallBack, 0);
        }
        foreach (IntPtr thread in threads)
        {
            _ = pthread_join(thread, 0);
        }
    }

    private static void Churn()
    {
        s_arrivals.Release();
        for (long round = 0; ; round++)
        {
            Thread unstarted = new(Stay);
            RunToEnd(() =>
            {
                s_perThread = new byte[2000];
                GCHandle handle = GCHandle.Alloc(new ByFreedHandle());
                try
                {
                    throw new InvalidOperationException();
                }
                catch (InvalidOperationException)
                {
                    handle.Free();
                }
            });
            if (round % 20 == 0)
            {
                RunToEnd(PreparePlugin(() => new byte[100], () => new byte[100], () => Thread.Sleep(1)));
            }
            if (round % 200 == 0)
            {
                GC.Collect(2, GCCollectionMode.Forced, blocking: round % 400 == 0);
            }
            GC.KeepAlive(unstarted);
        }
    }

    private static void Obey(string[] words)
    {
        int number = words.Length > 1 ? int.Parse(words[1], null) : 0;
        switch (words[0])
        {
            case "handles":
                AddHandles(number);
                break;
            case "threads":
                for (int i = 0; i < number; i++)
                {
                    Start("waiter", HoldAsWaiter);
                }
                break;
            case "busy":
                Start("busy", HoldWhileBusy);
                while (!s_isBusy)
                {
                    Thread.Sleep(1);
                }
                break;
            case "plugin":
                Start("plugin", PreparePlugin(() => new ByRunningPlugin(), () => new ByPluginThreadStatic(), Stay));
                break;
            case "stuck":
                StopFinalizer();
                break;
            case "native":
                RunNativeThreads(number);
                break;
            case "deep":
                new Thread(() => HoldInFrames(number), 64 << 20) { Name = "deep", IsBackground = true }.Start();
                s_arrivals.Wait();
                break;
            case "churn":
                Start("restless", HoldWhileRestless);
                Start("churn", Churn);
                Start("churn", Churn);
                break;
            default:
                break;
        }
    }

    private static void Main()
    {
        Start("local", HoldInLocal);
        Start("register", HoldInRegister);
        Start("interior", HoldByInteriorPointer);
        Start("dynamic", EmitHolder());
        Start("monitor", HoldInMonitor);
        Start("catch", HoldInCatch);
        Start("finally", HoldInFinally);
        AddHandles(Each);
        RunToEnd(AddOtherHandles);
        Drop();
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null;)
        {
            Obey(line.Split(' '));
            Console.WriteLine(GC.CollectionCount(0));
        }
    }
}

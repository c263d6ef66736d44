// Creates, runs and unloads dynamic methods and collectible assemblies on CoreCLR.
//
// Input: "methods COUNT" or "assemblies COUNT" (each batch is unloaded before the next); "keep COUNT"
// (of each kind) or "keep-methods COUNT", until "drop"; "rerun COUNT" (the kept ones); "nested";
// "marshal"; "storm"; "reserve COUNT" (room in a list). The answer lists "NAME:ADDRESS:NANOSECONDS" for each method that ran.
//
// Method number N allocates one long[N % 500 + 1]; that of an assembly also allocates one instance
// of the assembly's own class.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;

public static unsafe class Emitting
{
    const int BatchSize = 50;

    public static object Latest;
    static readonly List<string> report = new List<string>();
    static readonly List<Action> kept = new List<Action>();
    static readonly List<WeakReference> dying = new List<WeakReference>();
    static int made;

    static void EmitBody(ILGenerator il, int number)
    {
        il.Emit(OpCodes.Ldc_I4, number % 500 + 1);
        il.Emit(OpCodes.Newarr, typeof(long));
        il.Emit(OpCodes.Stsfld, typeof(Emitting).GetField(nameof(Latest)));
        il.Emit(OpCodes.Ret);
    }

    // An entry point is a stub that jumps through a slot, which holds the code once it is compiled.
    static long CodeOf(RuntimeMethodHandle method)
    {
        byte* entry = (byte*)method.GetFunctionPointer();
        bool isJump = entry[0] == 0xFF && entry[1] == 0x25;
        return isJump ? *(long*)(entry + 6 + *(int*)(entry + 2)) : (long)entry;
    }

    static Action Run(string name, MethodInfo method, Func<RuntimeMethodHandle> handle)
    {
        var action = method.CreateDelegate<Action>();
        action();
        report.Add($"{name}:{CodeOf(handle())}:{Stopwatch.GetTimestamp()}");
        return action;
    }

    static Action RunMethod()
    {
        int number = made++;
        var method = new DynamicMethod($"Dynamic{number}", null, null, typeof(Emitting));
        EmitBody(method.GetILGenerator(), number);
        var describe = typeof(DynamicMethod).GetMethod("GetMethodDescriptor", BindingFlags.Instance | BindingFlags.NonPublic);
        dying.Add(new WeakReference(method, trackResurrection: true));
        return Run(method.Name, method, () => (RuntimeMethodHandle)describe.Invoke(method, null));
    }

    static Action RunAssembly()
    {
        int number = made++;
        var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName($"Plugin{number}"), AssemblyBuilderAccess.RunAndCollect);
        TypeBuilder builder = assembly.DefineDynamicModule("Plugin").DefineType($"Plugins.Plugin{number}", TypeAttributes.Public);
        ConstructorBuilder constructor = builder.DefineDefaultConstructor(MethodAttributes.Public);
        ILGenerator il = builder.DefineMethod("Run", MethodAttributes.Public | MethodAttributes.Static).GetILGenerator();
        il.Emit(OpCodes.Newobj, constructor);
        il.Emit(OpCodes.Stsfld, typeof(Emitting).GetField(nameof(Latest)));
        EmitBody(il, number);
        Type type = builder.CreateType();
        MethodInfo method = type.GetMethod("Run");
        dying.Add(new WeakReference(type, trackResurrection: true));
        return Run(type.FullName + ".Run", method, () => method.MethodHandle);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RunBatch(Func<Action> run, int count)
    {
        for (int i = 0; i < count; i++)
            kept.Add(run());
    }

    // The runtime frees code a few collections after its last object has died.
    static void Drop()
    {
        kept.Clear();
        for (int afterDeath = 0, round = 0; afterDeath < 3 && round < 50; round++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
            afterDeath += dying.Exists(weak => weak.IsAlive) ? 0 : 1;
        }
        dying.Clear();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Rerun(int count)
    {
        foreach (Action action in kept)
            for (int i = 0; i < count; i++)
                action();
    }

    static void Churn(Func<Action> run, int count)
    {
        for (; count > 0; count -= BatchSize)
        {
            RunBatch(run, Math.Min(count, BatchSize));
            Drop();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Inner() => Latest = new decimal[200000];

    // Outer calls the dynamic method Middle, which calls Inner and then allocates for itself.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Outer()
    {
        var middle = new DynamicMethod("Middle", null, null, typeof(Emitting));
        ILGenerator il = middle.GetILGenerator();
        il.Emit(OpCodes.Call, typeof(Emitting).GetMethod(nameof(Inner)));
        il.Emit(OpCodes.Ldc_I4, 200000);
        il.Emit(OpCodes.Newarr, typeof(Guid));
        il.Emit(OpCodes.Stsfld, typeof(Emitting).GetField(nameof(Latest)));
        il.Emit(OpCodes.Ret);
        middle.CreateDelegate<Action>()();
    }

    class Token : SafeHandle
    {
        public Token() : base(IntPtr.Zero, ownsHandle: false) { }
        public override bool IsInvalid => false;
        protected override bool ReleaseHandle() => true;
    }

    // The runtime's stub for this call allocates the result.
    [DllImport("libc")]
    static extern Token getpid();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CallNative()
    {
        for (int i = 0; i < 100; i++)
            Latest = getpid();
    }

    static void Forever(Action step)
    {
        new Thread(() => { while (true) step(); }) { IsBackground = true }.Start();
    }

    // From now on, contexts are unloaded and dynamic methods made at once, which a listing of the
    // code heaps does not survive for long.
    static void Storm()
    {
        Forever(() =>
        {
            var context = new AssemblyLoadContext(null, isCollectible: true);
            Type copy = context.LoadFromAssemblyPath(typeof(Emitting).Assembly.Location).GetType(nameof(Emitting));
            copy.GetMethod(nameof(Outer), BindingFlags.Static | BindingFlags.NonPublic).Invoke(null, null);
            context.Unload();
            GC.Collect();
        });
        Forever(() =>
        {
            var method = new DynamicMethod("Passing", null, null, typeof(Emitting));
            EmitBody(method.GetILGenerator(), 499);
            // Often enough for each such method to get about one allocation sample.
            Action run = method.CreateDelegate<Action>();
            for (int i = 0; i < 25; i++)
                run();
        });
    }

    static void Main()
    {
        // While one dynamic method lives, its code heap stays, and gives out freed blocks again.
        Action anchor = RunMethod();
        dying.Clear();
        report.Clear();
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null; report.Clear())
        {
            string[] words = line.Split(' ');
            int count = words.Length > 1 ? int.Parse(words[1]) : 0;
            switch (words[0])
            {
                case "methods": Churn(RunMethod, count); break;
                case "assemblies": Churn(RunAssembly, count); break;
                case "keep": RunBatch(RunMethod, count); RunBatch(RunAssembly, count); break;
                case "keep-methods": RunBatch(RunMethod, count); break;
                case "rerun": Rerun(count); break;
                case "reserve": kept.Capacity = count; break;
                case "drop": Drop(); break;
                case "nested": Outer(); break;
                case "marshal": CallNative(); break;
                case "storm": Storm(); break;
            }
            Console.WriteLine(string.Join(" ", report));
        }
        GC.KeepAlive(anchor);
    }
}

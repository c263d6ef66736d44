// Statics, fields and classes that the runtime's API does not tell of, or tells of wrongly.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Awkward;

// Knows which static holds it: heapdb must give the same name.
internal sealed class Mark
{
    public readonly string Holder;

    public Mark(string holder)
    {
        Holder = holder;
        Program.Holders.Add(holder);
    }
}

internal struct Wrapper
{
    public long Number;
    public object Inner;
}

// Its constructor blocks, throws or returns, as TEnd says.
internal static class Generic<TEnd>
{
    public static object Shared;
    public static Wrapper Struct;
    [ThreadStatic] public static object PerThread;

    static Generic()
    {
        string name = $"Awkward.Generic<{typeof(TEnd)}>";
        Shared = new Mark($"{name}.Shared");
        Struct.Inner = new Mark($"{name}.Struct");
        PerThread = new Mark($"{name}.PerThread");
        Program.End(typeof(TEnd));
    }
}

internal static class Running
{
    public static object Shared;
    public static Wrapper Struct;
    [ThreadStatic] public static object PerThread;

    static Running()
    {
        Shared = new Mark("Awkward.Running.Shared");
        Struct.Inner = new Mark("Awkward.Running.Struct");
        PerThread = new Mark("Awkward.Running.PerThread");
        Program.End(typeof(Blocks));
    }
}

internal static class Threw
{
    public static object Shared;
    [ThreadStatic] public static object PerThread;

    static Threw()
    {
        Shared = new Mark("Awkward.Threw.Shared");
        PerThread = new Mark("Awkward.Threw.PerThread");
        Program.End(typeof(Throws));
    }
}

internal sealed class Blocks;

internal struct Throws;

#if !NET6 && !NET7
internal sealed class Key;

internal sealed class Value;

internal struct Entry
{
    public Key Key;
    public long Number;
    public Value Value;
}

[InlineArray(3)]
internal struct Three<T>
{
    private T _item;
}

[InlineArray(2)]
internal struct Rows
{
    private Three<Entry> _row;
}

internal sealed class Table
{
    public Three<Entry> Entries;
    public Three<Key> Keys;
    public Rows Rows;

    public Table()
    {
        for (int i = 0; i < 3; i++)
        {
            Entries[i] = new Entry { Key = new Key(), Value = new Value() };
        }
        Keys[2] = new Key();
        Rows[1][2].Key = new Key();
    }
}
#endif

internal static class Program
{
    public static readonly List<string> Holders = [];
    private static readonly List<object> Kept = [];
    private static readonly SemaphoreSlim Blocked = new(0);

    public static void End(Type how)
    {
        if (how == typeof(Throws))
        {
            throw new InvalidOperationException();
        }
        if (how == typeof(Blocks))
        {
            Blocked.Release();
            Thread.Sleep(Timeout.Infinite);
        }
    }

    private static void Construct(Type type)
    {
        try
        {
            RuntimeHelpers.RunClassConstructor(type.TypeHandle);
        }
        catch (TypeInitializationException)
        {
        }
    }

    // A class whose constructor sets a static, and then throws.
    private static Type Emit()
    {
        var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Emitted"), AssemblyBuilderAccess.Run);
        TypeBuilder type = assembly.DefineDynamicModule("Emitted").DefineType("Awkward.Emitted");
        FieldBuilder field = type.DefineField("Shared", typeof(object), FieldAttributes.Static);
        AppContext.SetData("mark", new Mark("Awkward.Emitted.Shared"));
        ILGenerator code = type.DefineTypeInitializer().GetILGenerator();
        code.Emit(OpCodes.Ldstr, "mark");
        code.Emit(OpCodes.Call, typeof(AppContext).GetMethod(nameof(AppContext.GetData)));
        code.Emit(OpCodes.Stsfld, field);
        code.ThrowException(typeof(InvalidOperationException));
        return type.CreateType();
    }

    private static void MakeStatics()
    {
        Array.ForEach([typeof(Generic<int>), typeof(Generic<string>), typeof(Generic<Throws>), typeof(Threw)], Construct);
        foreach (Type type in new[] { typeof(Running), typeof(Generic<Blocks>) })
        {
            new Thread(() => Construct(type)) { IsBackground = true }.Start();
            Blocked.Wait();
        }
    }

    private static unsafe void Main(string[] args)
    {
        MakeStatics();
        if (args is not ["emit nothing"])
        {
            Construct(Emit());
        }
        Kept.AddRange([new Wrapper[] { new() { Inner = Kept } }, new Throws*[1], new Throws**[1], new void*[1]]);
#if !NET6 && !NET7
        Kept.Add(new Table());
#endif
        Console.WriteLine("ready");
        while (Console.ReadLine() != null)
        {
            Console.WriteLine(string.Join(' ', Holders));
        }
    }
}

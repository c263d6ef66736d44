// A heap of many regions, each of which has a class and a delegate's method of its own.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;

namespace Scattered;

internal sealed class Cell(Cell next, object load)
{
    public Cell Next = next;
    public object Load = load;
}

internal sealed class Rare<T>
{
    public Action Callback;

    public void Run() => Callback = null;
}

// No other object has its size, by which tests/agent/api_meddler.c knows it.
internal sealed class Odd(object load)
{
    public object Load = load;
    public Padding Padding = default;
}

[System.Runtime.InteropServices.StructLayout(System.Runtime.InteropServices.LayoutKind.Sequential, Size = 7976)]
internal struct Padding;

internal static class Program
{
    private const int Stretches = 20;
    private const int CellsInStretch = 500;
    private static readonly List<object> Kept = [];

    private static object MakeCollectible(int number)
    {
        AssemblyBuilder assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName($"Part{number}"), AssemblyBuilderAccess.RunAndCollect);
        return Activator.CreateInstance(assembly.DefineDynamicModule("m").DefineType($"Scattered.Part{number}").CreateType());
    }

    private static void Main()
    {
        Cell last = null;
        Type rare = typeof(int);
        for (int stretch = 0; stretch < Stretches; stretch++)
        {
            // Few objects, which keeps the tests quick, but a region's worth of bytes.
            for (int i = 0; i < CellsInStretch; i++)
            {
                last = new Cell(last, i % 2 == 0 ? new byte[16000] : $"cell {stretch} {i}");
            }
            rare = typeof(Rare<>).MakeGenericType(rare);
            Kept.Add(Delegate.CreateDelegate(typeof(Action), Activator.CreateInstance(rare), "Run"));
            Kept.Add(MakeCollectible(stretch));
            if (stretch == Stretches / 2)
            {
                Kept.Add(new Odd(last));
            }
        }
        // Large objects are not compacted, so each that is dropped leaves a gap.
        byte[][] large = new byte[20][];
        for (int i = 0; i < large.Length; i++)
        {
            large[i] = new byte[200_000];
        }
        Array.Clear(large, 0, large.Length - 1);
        Kept.Add(large);
        Cell[] many = new Cell[1_200_000];
        for (int i = 0; i < many.Length; i += 20)
        {
            many[i] = last;
        }
        Kept.Add(many);
        Console.WriteLine("ready");
        while (Console.ReadLine() != null)
        {
            GC.Collect();
            Console.WriteLine("collected");
        }
    }
}

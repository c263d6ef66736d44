// Emits one assembly after another, without rest, and keeps objects of the latest classes.
using System;
using System.Reflection;
using System.Reflection.Emit;
using System.Threading;

namespace NewAssemblies;

internal static class Program
{
    private static readonly object[] Latest = new object[8];

    private static void EmitAssembly()
    {
        ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Passing"), AssemblyBuilderAccess.Run).DefineDynamicModule("m");
        // Until its first class, the runtime has no copy of its metadata.
        Thread.Sleep(5);
        for (int i = 0; i < Latest.Length; i++)
        {
            Latest[i] = Activator.CreateInstance(module.DefineType($"Passing.Guest{i}").CreateType());
        }
    }

    private static void Main()
    {
        EmitAssembly();
        new Thread(() =>
        {
            for (; ; )
            {
                EmitAssembly();
            }
        })
        { IsBackground = true }.Start();
        Console.WriteLine("ready");
        _ = Console.ReadLine();
    }
}

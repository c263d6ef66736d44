// Creates, runs and frees dynamic methods and domains on Mono.
//
// Input: "methods COUNT" or "domains COUNT" (each batch is freed before the next), "keep COUNT" (of
// each kind, until "drop"). The answer lists "NAME:ADDRESS:NANOSECONDS" for each method that ran.
// Method number N allocates one long[N % 500 + 1].
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Threading;

public class MonoEmitting : MarshalByRefObject
{
    const int BatchSize = 50;

    public static object Latest;
    static readonly List<string> report = new List<string>();
    static readonly List<Action> methods = new List<Action>();
    static readonly List<AppDomain> domains = new List<AppDomain>();
    static int made;

    [DllImport("libc")]
    static extern int clock_gettime(int clock, long[] time);

    static void EmitBody(ILGenerator il, int number)
    {
        il.Emit(OpCodes.Ldc_I4, number % 500 + 1);
        il.Emit(OpCodes.Newarr, typeof(long));
        il.Emit(OpCodes.Stsfld, typeof(MonoEmitting).GetField(nameof(Latest)));
        il.Emit(OpCodes.Ret);
    }

    static string Describe(string name, RuntimeMethodHandle method)
    {
        long address = (long)method.GetFunctionPointer();
        var time = new long[2];
        clock_gettime(1, time);
        return $"{name}:{address}:{time[0] * 1000000000 + time[1]}";
    }

    static void RunMethod()
    {
        int number = made++;
        var method = new DynamicMethod($"Dynamic{number}", null, null, typeof(MonoEmitting));
        EmitBody(method.GetILGenerator(), number);
        var action = (Action)method.CreateDelegate(typeof(Action));
        action();
        methods.Add(action);
        report.Add(Describe(method.Name, method.MethodHandle));
    }

    public string RunPlugin(int number)
    {
        var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName($"Plugin{number}"), AssemblyBuilderAccess.Run);
        TypeBuilder builder = assembly.DefineDynamicModule("Plugin").DefineType($"Plugins.Plugin{number}", TypeAttributes.Public);
        ConstructorBuilder constructor = builder.DefineDefaultConstructor(MethodAttributes.Public);
        ILGenerator il = builder.DefineMethod("Run", MethodAttributes.Public | MethodAttributes.Static).GetILGenerator();
        il.Emit(OpCodes.Newobj, constructor);
        il.Emit(OpCodes.Stsfld, typeof(MonoEmitting).GetField(nameof(Latest)));
        EmitBody(il, number);
        MethodInfo method = builder.CreateType().GetMethod("Run");
        method.Invoke(null, null);
        return Describe($"Plugins.Plugin{number}.Run", method.MethodHandle);
    }

    static void RunDomain()
    {
        AppDomain domain = AppDomain.CreateDomain("Plugin");
        domains.Add(domain);
        var plugin = (MonoEmitting)domain.CreateInstanceAndUnwrap(typeof(MonoEmitting).Assembly.FullName, nameof(MonoEmitting));
        report.Add(plugin.RunPlugin(made++));
    }

    // On a thread that ends, so that no stack keeps a method alive.
    static void RunBatch(Action run, int count)
    {
        var thread = new Thread(() => { for (int i = 0; i < count; i++) run(); });
        thread.Start();
        thread.Join();
    }

    static void Drop()
    {
        methods.Clear();
        domains.ForEach(AppDomain.Unload);
        domains.Clear();
        for (int round = 0; round < 2; round++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    static void Churn(Action run, int count, int batchSize)
    {
        for (; count > 0; count -= batchSize)
        {
            RunBatch(run, Math.Min(count, batchSize));
            Drop();
        }
    }

    static void Main()
    {
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null; report.Clear())
        {
            string[] words = line.Split(' ');
            int count = words.Length > 1 ? int.Parse(words[1]) : 0;
            switch (words[0])
            {
                case "methods": Churn(RunMethod, count, BatchSize); break;
                case "domains": Churn(RunDomain, count, 1); break;
                case "keep": RunBatch(RunMethod, count); RunBatch(RunDomain, count); break;
                case "drop": Drop(); break;
            }
            Console.WriteLine(string.Join(" ", report));
        }
    }
}

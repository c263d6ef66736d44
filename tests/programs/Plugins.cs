// Loads copies of Plugin.cs into contexts of their own, and unloads them.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

static class Plugins
{
    static readonly Dictionary<string, AssemblyLoadContext> Contexts = new();
    static readonly Dictionary<string, object> Instances = new();

    // load NAME PATH CLASS COUNT [lasting]
    static void Load(string[] words)
    {
        var context = Contexts[words[1]] = new AssemblyLoadContext(words[1], isCollectible: words.Length < 6);
        Type type = context.LoadFromAssemblyPath(words[2]).GetType(words[3]);
        var made = new object[int.Parse(words[4])];
        for (int i = 0; i < made.Length; i++)
            made[i] = Activator.CreateInstance(type);
        Instances[words[1]] = made;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference Release(string name, bool keepInstances)
    {
        Contexts.Remove(name, out var context);
        if (!keepInstances)
            Instances.Remove(name);
        context.Unload();
        return new WeakReference(context, trackResurrection: true);
    }

    static string Unload(string name, bool keepInstances)
    {
        WeakReference context = Release(name, keepInstances);
        for (int i = 0; i < 10; i++) {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
        return context.IsAlive ? "stuck" : "gone";
    }

    static void Main()
    {
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null;) {
            string[] words = line.Split('\t');
            if (words[0] == "load")
                Load(words);
            Console.WriteLine(words[0] == "load" ? "ok" : Unload(words[1], words[0] == "unload-but-keep"));
        }
    }
}

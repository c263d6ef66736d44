// Loads each assembly that a line names, has its Make.Many allocate, and unloads it.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading;

static class Reloader
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference Run(string path)
    {
        var context = new AssemblyLoadContext(null, isCollectible: true);
        context.LoadFromAssemblyPath(path).GetType("Make").GetMethod("Many").Invoke(null, null);
        // The agent asks nothing about code that is being unloaded, so it gets a moment first.
        Thread.Sleep(200);
        context.Unload();
        return new WeakReference(context, trackResurrection: true);
    }

    static void Main()
    {
        Console.WriteLine("ready");
        for (string path; (path = Console.ReadLine()) != null; Console.WriteLine("done"))
        {
            for (var context = Run(path); context.IsAlive; GC.WaitForPendingFinalizers())
            {
                GC.Collect();
            }
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }
}

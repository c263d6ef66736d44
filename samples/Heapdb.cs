// Copy this file into a program to name moments and ask for snapshots:
//
//     Heapdb.Checkpoint("warm");
//     Heapdb.Snapshot("after-work", full: true, gc: true);
//
// Both do nothing unless the program started with heapdb's agent; see doc/agent.md.
#if NET
#pragma warning disable CS8600, CS8603 // for projects with nullable references
#endif
using System;
using System.IO;
using System.Runtime.InteropServices;
using System.Text;

internal static class Heapdb
{
    /// <summary>Whether the program started with the agent.</summary>
    public static bool IsLoaded => checkpoint != null;

    /// <summary>Names this moment. A recorder that connects later still learns of it.</summary>
    public static void Checkpoint(string name)
    {
        if (checkpoint != null)
            checkpoint(Utf8(name));
    }

    /// <summary>Asks the connected recorder for a snapshot, and waits until it is taken.</summary>
    /// <param name="label">Its name, as in FILE@LABEL.</param>
    /// <param name="full">Store every object and reference too.</param>
    /// <param name="gc">Run a full collection first.</param>
    /// <returns>Whether a recorder answered.</returns>
    public static bool Snapshot(string label, bool full = false, bool gc = false)
    {
        return snapshot != null && snapshot(Utf8(label), (full ? 1u : 0u) | (gc ? 2u : 0u)) != 0;
    }

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    delegate void CheckpointCall(byte[] name);

    [UnmanagedFunctionPointer(CallingConvention.Cdecl)]
    delegate int SnapshotCall(byte[] label, uint flags);

    static readonly IntPtr agent = FindAgent();
    static readonly CheckpointCall checkpoint = Bind<CheckpointCall>("heapdb_checkpoint");
    static readonly SnapshotCall snapshot = Bind<SnapshotCall>("heapdb_snapshot");

    static byte[] Utf8(string text) => Encoding.UTF8.GetBytes(text + "\0");

    static T Bind<T>(string name) where T : class
    {
        IntPtr function = agent == IntPtr.Zero ? IntPtr.Zero : dlsym(agent, Utf8(name));
        return function == IntPtr.Zero ? null : Marshal.GetDelegateForFunctionPointer<T>(function);
    }

    static IntPtr FindAgent()
    {
        try
        {
            return Type.GetType("Mono.Runtime") != null ? FindInMono() : FindInCoreClr();
        }
        catch (Exception problem) when (problem is TypeLoadException || problem is IOException ||
                                        problem is UnauthorizedAccessException)
        {
            return IntPtr.Zero; // not Linux, or no /proc: there is no agent either
        }
    }

    static IntPtr FindInMono()
    {
        foreach (string line in File.ReadLines("/proc/self/maps"))
        {
            if (line.Contains("/libmono-profiler-heapdb.so"))
                return OpenIfLoaded(line.Substring(line.IndexOf('/')));
        }
        return IntPtr.Zero;
    }

    // The list reads "PATH={CLASS ID};...". An agent that was attached later is not on it, and is
    // of no use here: it may be unloaded at any time.
    static IntPtr FindInCoreClr()
    {
        foreach (string prefix in new[] { "DOTNET_", "CORECLR_" })
        foreach (string suffix in new[] { "", "_64", "_ARM64" })
        {
            string list = Environment.GetEnvironmentVariable(prefix + "NOTIFICATION_PROFILERS" + suffix);
            foreach (string entry in (list ?? "").Split(';'))
            {
                int end = entry.IndexOf("={6865A9DB-7C31-4E0B-9D52-", StringComparison.OrdinalIgnoreCase);
                IntPtr library = end > 0 ? OpenIfLoaded(entry.Substring(0, end)) : IntPtr.Zero;
                if (library != IntPtr.Zero)
                    return library;
            }
        }
        return IntPtr.Zero;
    }

    static IntPtr OpenIfLoaded(string path)
    {
        const int RTLD_LAZY = 1, RTLD_NOLOAD = 4;
        return dlopen(Utf8(path), RTLD_LAZY | RTLD_NOLOAD);
    }

    // glibc has this library in every version, and musl answers to its name.
    [DllImport("libdl.so.2")]
    static extern IntPtr dlopen(byte[] path, int flags);

    [DllImport("libdl.so.2")]
    static extern IntPtr dlsym(IntPtr library, byte[] name);
}

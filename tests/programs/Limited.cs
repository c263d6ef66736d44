// A target for the tests of memory limits. It obeys:
//   limit       prints the GC's own limit      leak MB   keeps that many managed megabytes
//   native MB   keeps as many from malloc      gc        collects
using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

internal static class Limited
{
    private const int Megabyte = 1 << 20;
    private const int PieceSize = 4000;
    private static readonly List<byte[]> Leaked = new List<byte[]>();

    private static void Leak(int megabytes)
    {
        for (int i = 0; i < megabytes * Megabyte / PieceSize; i++)
        {
            Leaked.Add(new byte[PieceSize]);
        }
    }

    private static void LeakNatively(int megabytes)
    {
        IntPtr memory = Marshal.AllocHGlobal(megabytes * Megabyte);
        for (int offset = 0; offset < megabytes * Megabyte; offset += 1024)
        {
            Marshal.WriteByte(memory, offset, 1);
        }
    }

    private static string Obey(string[] words)
    {
        switch (words[0])
        {
#if NET
            case "limit":
                GC.Collect();
                return GC.GetGCMemoryInfo().TotalAvailableMemoryBytes.ToString();
#endif
            case "leak":
                Leak(int.Parse(words[1]));
                return "done";
            case "native":
                LeakNatively(int.Parse(words[1]));
                return "done";
            case "gc":
                GC.Collect();
                return "done";
            default:
                return "unknown";
        }
    }

    private static void Main()
    {
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null;)
        {
            try
            {
                Console.WriteLine(Obey(line.Split(' ')));
            }
            catch (OutOfMemoryException)
            {
                Leaked.Clear();
                Console.WriteLine("full");
            }
        }
    }
}

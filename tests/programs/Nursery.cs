// Fills generation 0 with garbage, and measures the collections that remove it.
using System;
using System.Diagnostics;
using System.Runtime.InteropServices;

namespace Nursery;

internal sealed class Scrap
{
}

internal sealed class Keepsake
{
}

internal static class Program
{
    private const int ThreadCpuClock = 3;

    private static readonly object[] Kept = { new Keepsake(), new Keepsake(), null };

    [DllImport("libc", EntryPoint = "clock_gettime")]
    private static extern int ReadClock(int clock, long[] secondsAndNanoseconds);

    private static long CpuNanoseconds()
    {
        long[] time = new long[2];
        _ = ReadClock(ThreadCpuClock, time);
        return (time[0] * 1_000_000_000) + time[1];
    }

    // Answers with the processor time that it took.
    private static string Fill(int count)
    {
        long start = CpuNanoseconds();
        for (int i = 0; i < count; i++)
        {
            Kept[2] = new Scrap();
        }
        return $"{CpuNanoseconds() - start}";
    }

    // Workstation GC runs on this thread. Answers with its processor time and the time that passed.
    private static string Collect()
    {
        Stopwatch watch = Stopwatch.StartNew();
        long start = CpuNanoseconds();
        GC.Collect(0);
        return $"{CpuNanoseconds() - start} {watch.Elapsed.Ticks * 100}";
    }

    // The runtime's own figure for the last collection, which ends before a profiler's walk begins.
    private static string LastPause()
    {
        return $"{GC.GetGCMemoryInfo().PauseDurations[0].Ticks * 100}";
    }

    private static void Main()
    {
        Console.WriteLine("ready");
        for (string line = Console.ReadLine(); line != null; line = Console.ReadLine())
        {
            string[] words = line.Split(' ');
            Console.WriteLine(words[0] switch
            {
                "fill" => Fill(int.Parse(words[1], null)),
                "collect" => Collect(),
                _ => LastPause(),
            });
        }
    }
}

// Does nothing but allocate, 20 calls deep. Answers each line with the nanoseconds an object of the
// fastest of that many short rounds, which is the one that other work on the machine disturbed least.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

static class Allocating
{
    const int Pairs = 250000;

    class Small { public long A = 1; }
    class Larger { public long A = 1, B = 2, C = 3; }

    public static object Latest;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Round(int depth)
    {
        if (depth > 0)
            return Round(depth - 1) + 1;
        for (int i = 0; i < Pairs; i++)
        {
            Latest = new Small();
            Latest = new Larger();
        }
        return 0;
    }

    static void Main()
    {
        Console.WriteLine("ready");
        for (string line; (line = Console.ReadLine()) != null;)
        {
            double best = double.MaxValue;
            for (int round = 0; round < int.Parse(line); round++)
            {
                var watch = Stopwatch.StartNew();
                Round(20);
                best = Math.Min(best, watch.Elapsed.TotalMilliseconds * 1e6 / (2 * Pairs));
            }
            Console.WriteLine(best.ToString("F3", System.Globalization.CultureInfo.InvariantCulture));
        }
    }
}

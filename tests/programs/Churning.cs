// The workload for measuring `record --every-gc`: a large old heap that stays as it is, and
// requests that allocate short-lived objects of mixed sizes.
//   Churning [OLD_OBJECTS [LARGE_ARRAYS]]
// A line with a number serves that many requests, and answers with what they cost.
using System;
using System.Collections.Generic;
using System.Diagnostics;

namespace Churning
{
    class Record { public Record Next; public long Value; }
    class Line { public string Product; public int Quantity; public decimal Price; }
    class Order { public List<Line> Lines = new List<Line>(); public byte[] Payload; public object Key; }

    static class Program
    {
        static readonly List<object> old = new List<object>();
        static readonly Order[] recent = new Order[2000];
        static readonly Random random = new Random(1);

        static void Serve(int request)
        {
            var order = new Order { Payload = new byte[random.Next(16, 200)], Key = request };
            for (int i = random.Next(1, 8); i > 0; i--)
                order.Lines.Add(new Line { Product = new string('x', random.Next(4, 24)), Quantity = i });
            recent[request % recent.Length] = order;
        }

        static void Main(string[] args)
        {
            int oldCount = args.Length > 0 ? int.Parse(args[0]) : 10000000;
            for (int made = 0; made < oldCount; made += 1000)
            {
                Record chain = null;
                for (int i = 0; i < 1000; i++)
                    chain = new Record { Next = chain, Value = i };
                old.Add(chain);
            }
            for (int i = args.Length > 1 ? int.Parse(args[1]) : 0; i > 0; i--)
                old.Add(GC.AllocateUninitializedArray<byte>(90000));
            GC.Collect();
            GC.Collect();
            Console.WriteLine("ready");

            for (string line; (line = Console.ReadLine()) != null;)
            {
                int collections = GC.CollectionCount(0);
                TimeSpan paused = GC.GetTotalPauseDuration(), used = Process.GetCurrentProcess().TotalProcessorTime;
                var clock = Stopwatch.StartNew();
                for (int request = int.Parse(line); request > 0; request--)
                    Serve(request);
                Console.WriteLine($"elapsed_us {clock.Elapsed.Ticks / 10} " +
                    $"cpu_us {(Process.GetCurrentProcess().TotalProcessorTime - used).Ticks / 10} " +
                    $"paused_us {(GC.GetTotalPauseDuration() - paused).Ticks / 10} " +
                    $"collections {GC.CollectionCount(0) - collections}");
            }
        }
    }
}

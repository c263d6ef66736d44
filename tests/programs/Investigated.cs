// Something for each part of the HTML page: a leak with two holders, garbage, pending async calls,
// a class that never changes, an array that two roots share, and a chain too deep for its paths to
// be told apart.
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Desk
{
    sealed class Ticket
    {
        public decimal Opened, Closed, Cost, Tax;
        public byte[] Text = new byte[200];
    }

    sealed class Agent { }

    class Link { public Link Next; }
    sealed class Red : Link { }
    sealed class Green : Link { }
    sealed class Blue : Link { }

    static class Program
    {
        static readonly Dictionary<int, Ticket> Open = new Dictionary<int, Ticket>();
        static readonly List<Ticket> Urgent = new List<Ticket>();
        static readonly List<Agent> Agents = new List<Agent>();
        static readonly TaskCompletionSource<bool> Answer = new TaskCompletionSource<bool>();
        public static readonly object[] Mine = { new long[5000] }, Yours = { Mine[0] };
        static Link Chain;
        public static Ticket Draft;

        static async Task AwaitAnswer() => await Answer.Task;

        static async Task Serve() => await AwaitAnswer();

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Keep()
        {
            Open[Open.Count] = new Ticket();
            if (Open.Count % 10 == 0)
                Urgent.Add(new Ticket());
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Discard() => Draft = new Ticket();

        static void Work()
        {
            while (true)
            {
                for (int i = 0; i < 50; i++)
                {
                    Keep();
                    Discard();
                }
                Thread.Sleep(10);
            }
        }

        static void Main()
        {
            for (int i = 0; i < 60006; i++)
                Agents.Add(new Agent());
            var random = new Random(1);
            for (int i = 0; i < 600; i++)
            {
                Link link = random.Next(3) switch { 0 => new Red(), 1 => new Green(), _ => new Blue() };
                link.Next = Chain;
                Chain = link;
            }
            for (int i = 0; i < 30; i++)
                _ = i < 20 ? Serve() : AwaitAnswer();
            new Thread(Work) { IsBackground = true }.Start();
            Console.WriteLine("ready");
            Console.ReadLine();
        }
    }
}
